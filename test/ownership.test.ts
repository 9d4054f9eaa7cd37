import { expect } from "vitest";
import { test } from "./support/fixture.ts";
import { albClass, app, ingress } from "./support/manifests.ts";

const wire = (tags) => Object.entries(tags).flatMap(([Key, Value]) => (Value ? [{ Key, Value }] : []));

test("lookalikes survive a group's whole life", async ({ site }) => {
  const { network, vpcId } = site.aws;
  const otherVpc = network.addVpc();
  const otherSubnets = network.zones.map((zone) => network.addSubnet({ vpcId: otherVpc, zone }));
  const stack = `${site.namespace}/main`;
  const lookalikes = [
    { cluster: undefined },
    { stack: undefined },
    { resource: () => undefined },
    { resource: () => "FrontendNlb" },
    { cluster: "another-cluster" },
    { stack: "another/stack" },
    { vpc: otherVpc, subnets: otherSubnets },
  ];
  const removals = [];
  for (const [at, difference] of lookalikes.entries()) {
    const it = {
      cluster: "sandbox",
      stack,
      resource: (id) => id,
      vpc: vpcId,
      subnets: network.privateSubnetIds,
      ...difference,
    };
    const tags = (id) =>
      wire({
        "elbv2.k8s.aws/cluster": it.cluster,
        "ingress.k8s.aws/stack": it.stack,
        "ingress.k8s.aws/resource": it.resource(id),
      });
    const Name = `lookalike-${at}`;
    const { LoadBalancers } = await site.elb.createLoadBalancer({
      Name,
      Scheme: "internal",
      Subnets: it.subnets,
      Tags: tags("LoadBalancer"),
    });
    const { TargetGroups } = await site.elb.createTargetGroup({
      Name,
      VpcId: it.vpc,
      Port: 80,
      Protocol: "HTTP",
      Tags: tags(`${stack}-old:80`),
    });
    const TagSpecifications = [{ ResourceType: "security-group", Tags: tags("ManagedLBSecurityGroup") }];
    const { GroupId } = await site.ec2.createSecurityGroup({
      GroupName: Name,
      Description: Name,
      VpcId: it.vpc,
      TagSpecifications,
    });
    removals.push(
      [
        LoadBalancers[0].LoadBalancerArn,
        (LoadBalancerArn) => site.elb.deleteLoadBalancer({ LoadBalancerArn }),
      ],
      [TargetGroups[0].TargetGroupArn, (TargetGroupArn) => site.elb.deleteTargetGroup({ TargetGroupArn })],
      [GroupId, () => site.ec2.deleteSecurityGroup({ GroupId })],
    );
  }
  const before = await site.footprint();

  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await site.delete("Ingress", "main");
  await site.isGone("main");
  await site.swept();
  expect(await site.footprint()).toEqual(before);
  const written = JSON.stringify(site.writes());
  expect(removals.filter(([handle]) => written.includes(handle))).toEqual([]);
  for (const [handle, remove] of removals) await remove(handle);
});

test("tags are read afresh before a delete", async ({ site }) => {
  await site.start({ "drift-interval": "1h" });
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const ResourceArns = [site.loadBalancer().LoadBalancerArn];
  await site.elb.removeTags({ ResourceArns, TagKeys: ["elbv2.k8s.aws/cluster"] });
  await site.delete("Ingress", "main");
  await site.hasEvent("main", /has lost Albedo's tags/);
  expect(site.calls("DeleteLoadBalancer")).toEqual([]);
  await site.elb.deleteLoadBalancer({ LoadBalancerArn: ResourceArns[0] });
  await site.restart();
});

test("someone else's ALB of the same name and settings is not adopted", async ({ site }) => {
  const { network } = site.aws;
  const group = network.addSecurityGroup({ name: "theirs" });
  const settings = {
    Name: "taken",
    Scheme: "internal",
    Subnets: network.privateSubnetIds,
    SecurityGroups: [group],
  };
  await site.elb.createLoadBalancer(settings);
  await site.start();
  await site.apply(
    app("web"),
    ingress("main", { "/": "web" }, { "load-balancer-name": "taken", "security-groups": group }),
  );
  await site.hasEvent("main", /name is taken by .*which this group does not own/);
  expect(site.loadBalancer()).toMatchObject({ listeners: [], tags: {} });
  await site.delete("Ingress", "main");
  await site.isGone("main");
  await site.elb.deleteLoadBalancer({ LoadBalancerArn: site.loadBalancer().LoadBalancerArn });
});

test("an ALB whose Ingress vanished is an orphan: it is reported, and keeps serving", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const hostname = await site.hostname("main");
  await site.stop();
  await site.patch("Ingress", "main", { metadata: { finalizers: null } });
  await site.delete("Ingress", "main");
  site.mark();
  await site.start();
  await site.swept();
  expect(await site.metric("albedo_orphans")).toBe(1);
  expect(site.written()).toEqual([]);
  expect((await site.aws.request(hostname)).status).toBe(200);
  await site.deploy(ingress("main", { "/": "web" }));
});

test.for([
  { record: "with its record", lose: false },
  { record: "with no record", lose: true },
])("a bad annotation is named and quoted, and costs nothing in AWS, $record", async ({ lose }, { site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await site.stop();
  await site.annotate("main", { "healthcheck-interval-seconds": "soon" });
  if (lose) await site.loseRecords();
  site.mark();
  await site.start();

  await site.hasEvent("main", /^Warning InvalidAnnotation: .*healthcheck-interval-seconds.*"soon"/);
  await site.reaches("main", "Invalid");
  await site.swept();
  expect(site.written()).toEqual([]);
  expect(await site.lands("main")).toBe("web");
});

test("an invalid Ingress keeps its routes and follows its pods, while its sibling changes", async ({
  site,
}) => {
  const group = { "group.name": "shared" };
  await site.deploy(
    app("a"),
    app("b"),
    ingress("one", { "/a": "a" }, group),
    ingress("two", { "/b": "b" }, group),
  );
  await site.annotate("one", { scheme: "public" });
  await site.reaches("one", "Invalid");
  await site.deploy(app("a", { replicas: 2 }), ingress("two", { "/c": "b" }, group));
  await expect.poll(() => site.status("one")).toMatchObject({ backends: { "a:80": { healthy: 2 } } });
  expect([
    await site.lands("one", "/a"),
    await site.lands("two", "/b"),
    await site.lands("two", "/c"),
  ]).toEqual(["a", 404, "b"]);
});

test("a missing IngressClass deletes nothing", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  site.mark();
  await site.cluster.delete("IngressClass", "alb");
  await site.reaches("main", "Invalid");
  await site.swept();
  expect(site.written()).toEqual([]);
  await site.cluster.apply(albClass);
  await site.reaches("main", "Ready");
});

test("a protected ALB outlives the deletion of its Ingress, until the protection is taken off", async ({
  site,
}) => {
  await site.deploy(
    app("web"),
    ingress("main", { "/": "web" }, { "load-balancer-attributes": "deletion_protection.enabled=true" }),
  );
  await site.delete("Ingress", "main");
  await site.reaches("main", "Held");
  expect(await site.lands("main")).toBe("web");
  await site.annotate("main", { "load-balancer-attributes": "deletion_protection.enabled=false" });
  await site.isGone("main");
});

test.for([
  { change: "scheme", annotations: { scheme: "internet-facing" } },
  { change: "group", annotations: { "group.name": "shared" } },
])(
  "a new $change is held until it is approved, and then replaces the ALB",
  async ({ annotations }, { site }) => {
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    const before = site.loadBalancer().LoadBalancerArn;
    site.mark();
    await site.annotate("main", annotations);
    await site.reaches("main", "Held");
    await site.swept();
    expect(site.written()).toEqual([]);

    await site.annotate("main", { "albedo.ingress/approve": (await site.status("main")).holds[0].token });
    await expect
      .poll(() => site.aws.state().loadBalancers.map((it) => it.LoadBalancerArn === before))
      .toEqual([false]);
    await site.reaches("main", "Ready");
    expect(await site.lands("main")).toBe("web");
  },
);
