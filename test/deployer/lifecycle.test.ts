import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

test("by the time the last Ingress is gone, so is all that it had in AWS", async ({ site }) => {
  await site.deploy(app("web"), ingress("one", { "/": "web" }), ingress("two", { "/": "web" }));
  await site.delete("Ingress", "one");
  await site.isGone("one");
  expect(await site.lands("two")).toBe("web");

  await site.delete("Ingress", "two");
  await site.isGone("two");
  expect((await site.footprint()).filter((name) => !name.startsWith("albedo-"))).toEqual([]);
});

test("targets follow pods, one call for each change", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  site.mark();
  await site.apply(app("web", { replicas: 2 }));
  await expect.poll(() => site.status("main")).toMatchObject({ backends: { "web:80": { healthy: 2 } } });
  await site.apply(app("web", { replicas: 1 }));
  await expect.poll(() => site.written()).toEqual(["RegisterTargets", "DeregisterTargets"]);
  expect(site.writes().map(({ input }) => input.Targets.length)).toEqual([1, 1]);
});

test("instance targets follow nodes", async ({ site }) => {
  await site.deploy(
    app("web", { type: "NodePort" }),
    ingress("main", { "/": "web" }, { "target-type": "instance" }),
  );
  const serving = () =>
    site.aws
      .state()
      .targetGroups[0].targets.filter(({ state }) => state === "healthy")
      .map(({ id }) => id);
  const node = await site.cluster.addNode();
  await expect.poll(serving).toContain(node.instanceId);
  await site.cluster.removeNode(node.name);
  await expect.poll(() => site.written()).toContain("DeregisterTargets");
});

test("a path inserted at the top is one call", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/b": "web", "/c": "web" }));
  site.mark();
  await site.deploy(ingress("main", { "/a": "web", "/b": "web", "/c": "web" }));
  await site.swept();
  expect(site.written()).toEqual(["CreateRule"]);
  expect(await site.lands("main", "/a")).toBe("web");
});

test("two Services on port 80 with no node port stay two backends, each made before its rule", async ({
  site,
}) => {
  await site.deploy(app("red"), app("blue"), ingress("main", { "/red": "red", "/blue": "blue" }));
  expect([await site.lands("main", "/red"), await site.lands("main", "/blue")]).toEqual(["red", "blue"]);
  expect(site.calls("CreateTargetGroup")).toHaveLength(2);
  expect(site.calls().filter(({ error }) => error)).toEqual([]);
});

test("a new target type replaces the target group, and the node rule follows", async ({ site }) => {
  await site.deploy(app("web", { type: "NodePort" }), ingress("main", { "/": "web" }));
  await site.annotate("main", { "target-type": "instance" });
  await expect.poll(() => site.aws.state().targetGroups.map((it) => it.TargetType)).toEqual(["instance"]);
  await expect.poll(() => site.lands("main")).toBe("web");
  const { nodePort } = (await site.get("Service", "web")).spec.ports[0];
  await expect.poll(() => site.nodeRules()).toMatchObject([{ fromPort: nodePort, toPort: nodePort }]);
});

test("a pod whose address is on no interface of its node is found in the VPC", async ({ site }) => {
  await site.deploy(
    app("web", { podAnnotations: { [POD_ANNOTATIONS.ownInterface]: "true" } }),
    ingress("main", { "/": "web" }),
  );
  expect(await site.lands("main")).toBe("web");
  const filters = site
    .calls("DescribeNetworkInterfaces")
    .flatMap(({ input }) => input.Filters.map(({ Name }) => Name));
  expect(filters).toContain("addresses.private-ip-address");
});

test("inbound CIDRs and the user's own security groups decide who gets in", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }, { "inbound-cidrs": "198.51.100.0/24" }));
  const from = (sourceAddress) => site.lands("main", "/", { sourceAddress }).catch(() => "refused");
  expect([await from("198.51.100.9"), await from("192.0.2.9")]).toEqual(["web", "refused"]);

  site.aws.network.addSecurityGroup({
    name: "edge",
    tags: { Name: "edge" },
    ingress: [{ port: 80, from: "192.0.2.0/24" }],
  });
  await site.annotate("main", {
    "security-groups": "edge",
    "manage-backend-security-group-rules": "true",
    "inbound-cidrs": null,
  });
  await expect.poll(() => from("192.0.2.9")).toBe("web");
  expect(await from("198.51.100.9")).toBe("refused");
});

test("without the backend security group, nodes admit the ALB's own", async ({ site }) => {
  await site.start({ "enable-backend-security-group": "false" });
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  expect(site.nodeRules().map(({ source }) => source)).toEqual(site.loadBalancer().SecurityGroups);
});

test("tags follow their annotation, and other people's tags stay", async ({ site }) => {
  await site.start({ "default-tags": "cost=shared" });
  await site.deploy(app("web"), ingress("main", { "/": "web" }, { tags: "team=web,tier=front" }));
  await site.elb.addTags({
    ResourceArns: [site.loadBalancer().LoadBalancerArn],
    Tags: [{ Key: "owner", Value: "sec" }],
  });
  await site.swept();
  await site.stop();
  await site.annotate("main", { tags: "team=shop" });
  await site.start({ "default-tags": "cost=shared" });

  const userTags = ({ tags }) =>
    Object.fromEntries(Object.entries(tags).filter(([key]) => !key.includes("k8s.aws")));
  const tagged = () => {
    const {
      loadBalancers: [alb],
      targetGroups,
      securityGroups,
    } = site.aws.state();
    const managed = securityGroups.find(({ tags }) => tags["ingress.k8s.aws/resource"]);
    return [alb, alb.listeners[0], alb.listeners[0].rules[0], targetGroups[0], managed].map(userTags);
  };
  const ours = { cost: "shared", team: "shop" };
  await expect.poll(tagged).toEqual([{ ...ours, owner: "sec" }, ours, ours, ours, ours]);
});

test("every listing is read to its last page", async ({ site }) => {
  site.aws.quotas.pageSize = 1;
  const ports = { "listen-ports": '[{"HTTP":80},{"HTTP":81}]' };
  await site.deploy(
    app("a"),
    app("b"),
    ingress("one", { "/a": "a", "/b": "b" }, ports),
    ingress("two", { "/": "a" }),
  );
  site.mark();
  await site.restart();
  await site.swept();
  expect(site.written()).toEqual([]);
  expect(site.calls("DescribeRules").some(({ input }) => input.Marker)).toBe(true);
});

test("Ingresses of other classes and namespaces are not touched", async ({ site }) => {
  await site.start({ "watch-namespace": site.namespace });
  const elsewhere = ingress("elsewhere", { "/": "web" });
  await site.apply(ingress("theirs", { "/": "web" }, {}, { ingressClassName: "nginx" }), {
    ...elsewhere,
    metadata: { ...elsewhere.metadata, namespace: "default" },
  });
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await site.swept();
  expect(site.calls("CreateLoadBalancer")).toHaveLength(1);
  const touched = (await site.cluster.list("Ingress")).filter(({ metadata }) => metadata.finalizers);
  expect(touched.map(({ metadata }) => metadata.name)).toEqual(["main"]);
});
