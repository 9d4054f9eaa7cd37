import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { describe } from "vitest";
import { admit, binding, KIND, MARKER, networking } from "../support/bindings.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const CLUSTER_TAG = { "kubernetes.io/cluster/sandbox": "owned" };
const theTargetGroup = (site) => site.aws.state().targetGroups[0];
const backendGroup = (site) =>
  site.aws.state().securityGroups.find(({ GroupName }) => GroupName.startsWith("k8s-traffic-"))?.GroupId;

function pod(name, annotations = {}, spec = {}) {
  const containers = [{ name: "app", image: "example.invalid/app", ports: [{ containerPort: 8080 }] }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, annotations, labels: { app: "web" } },
    spec: { containers, ...spec },
  };
}

async function addNode(site, outside, options) {
  const node = await site.cluster.addNode(options);
  outside.defer(() => site.cluster.removeNode(node.name));
  return node;
}

describe("node rules", () => {
  test("are merged for a security group, kept apart for a CIDR, and shrink", async ({ site, outside }) => {
    const source = outside.securityGroup();
    const rules = async (name, ...all) =>
      binding(name, { targetGroupARN: await outside.targetGroup(), ...networking(...all) });
    await outside.bind(
      app("web"),
      await rules("one", admit(source, "web", { protocol: "UDP", port: 53 }), admit("10.1.2.3/16", 80, 443)),
      await rules("two", admit(source, 9000), admit("2001:db8::/32", { protocol: "UDP" })),
    );
    const ofOne = ["tcp 443-443 10.1.0.0/16", "tcp 80-80 10.1.0.0/16", `udp 53-53 ${source}`];
    await expect
      .poll(() => outside.rules())
      .toEqual([...ofOne, `tcp 8080-9000 ${source}`, "udp 0-65535 2001:db8::/32"].toSorted());

    await site.delete(KIND, "two");
    await expect.poll(() => outside.rules()).toEqual([...ofOne, `tcp 8080-8080 ${source}`].toSorted());
  });

  test("from a source that AWS refuses harm only their own binding", async ({ site, outside }) => {
    const spec = {
      targetGroupARN: await outside.targetGroup(),
      ...networking(admit("sg-0123456789abcdef0", 80)),
    };
    await site.deploy(app("web"), binding("typo", spec));
    await outside.says("typo", /^FailedNetworkReconcile: .*sg-0123456789abcdef0/);
    await site.deploy(ingress("main", { "/": "web" }));
    expect(await site.lands("main")).toBe("web");
  });

  test("stay while a binding outside --watch-namespace may need them", async ({ site, outside }) => {
    const source = outside.securityGroup();
    const spec = async (port) => ({
      targetGroupARN: await outside.targetGroup(),
      ...networking(admit(source, port)),
    });
    await site.apply(binding("elsewhere", await spec(9000), { namespace: "default" }));
    await site.ec2.authorizeSecurityGroupIngress({
      GroupId: site.aws.network.nodeSecurityGroupId,
      IpPermissions: [
        {
          IpProtocol: "tcp",
          FromPort: 8000,
          ToPort: 9000,
          UserIdGroupPairs: [{ GroupId: source, Description: MARKER }],
        },
      ],
    });
    await site.start({ "watch-namespace": site.namespace });
    await outside.bind(app("web"), binding("here", await spec(8080)));
    await site.swept();
    expect(outside.rules()).toEqual([`tcp 8000-9000 ${source}`]);
    expect((await site.cluster.get(KIND, "default/elsewhere")).metadata.finalizers).toBeUndefined();

    await site.cluster.delete(KIND, "default/elsewhere");
    await expect.poll(() => outside.rules()).toEqual([`tcp 8080-8080 ${source}`]);
  });

  test("cover the target control port", async ({ site, outside }) => {
    await site.start();
    await site.apply(app("web"), ingress("main", { "/": "web" }, { "target-control-port.web.80": "9100" }));
    await expect.poll(() => outside.rules()).toEqual([expect.stringMatching(/^tcp 8080-9100 /)]);
  });
});

describe("the backend security group", () => {
  test("stays while a binding names it", async ({ site, outside }) => {
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    const shared = backendGroup(site);
    const targetGroupARN = await outside.targetGroup();
    await outside.bind(binding("nlb", { targetGroupARN, ...networking(admit(shared, 9000)) }));
    await site.delete("Ingress", "main");
    await site.isGone("main");
    expect([backendGroup(site), outside.rules()]).toEqual([shared, [`tcp 9000-9000 ${shared}`]]);

    await site.delete(KIND, "nlb");
    await expect.poll(() => backendGroup(site)).toBeUndefined();
  });

  test("is never changed when it is the operator's", async ({ site, outside }) => {
    const tags = { "elbv2.k8s.aws/cluster": "sandbox", "elbv2.k8s.aws/resource": "backend-sg" };
    const GroupId = outside.securityGroup({ tags });
    outside.defer(() => site.ec2.deleteSecurityGroup({ GroupId }));
    await site.start({
      "backend-security-group": GroupId,
      "disable-restricted-sg-rules": "true",
      "default-tags": "a=b",
    });
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    expect(await site.lands("main")).toBe("web");
    expect([backendGroup(site), outside.rules()]).toEqual([undefined, [`tcp 0-65535 ${GroupId}`]]);

    await site.delete("Ingress", "main");
    await site.isGone("main");
    expect(outside.rules()).toEqual([]);
    expect(site.aws.state().securityGroups.find((it) => it.GroupId === GroupId).tags).toEqual(tags);
  });
});

describe("on EKS", () => {
  test("requests reach pods on Fargate, in prefixes and behind their own groups", async ({
    site,
    outside,
  }) => {
    await addNode(site, outside, { fargate: true });
    const own = outside.securityGroup();
    const [chosen, other] = [{ role: "pod" }, {}].map((tags) =>
      outside.securityGroup({ tags: { ...CLUSTER_TAG, ...tags } }),
    );
    const apps = {
      fargate: {},
      prefix: { [POD_ANNOTATIONS.delegatedPrefix]: "true" },
      own: { [POD_ANNOTATIONS.securityGroups]: own },
      several: { [POD_ANNOTATIONS.securityGroups]: `${other},${chosen}` },
    };
    const names = Object.keys(apps);
    const objects = names.flatMap((name, at) =>
      app(name, { targetPort: 8080 + at, podAnnotations: apps[name] }),
    );
    objects[0].spec.template.spec.nodeSelector = { "eks.amazonaws.com/compute-type": "fargate" };
    await site.start({ "service-target-eni-security-group-tags": "role=pod" });
    await site.deploy(objects, ingress("main", Object.fromEntries(names.map((name) => [`/${name}`, name]))));

    expect(await Promise.all(names.map((name) => site.lands("main", `/${name}`)))).toEqual(names);
    const from = backendGroup(site);
    expect([undefined, own, chosen, other].map((group) => outside.rules(group))).toEqual([
      [`tcp 8080-8081 ${from}`],
      [`tcp 8082-8082 ${from}`],
      [`tcp 8083-8083 ${from}`],
      [],
    ]);
  });

  test("instance targets leave out Fargate, and nodes that Karpenter disrupts", async ({ site, outside }) => {
    const staying = site.cluster.nodes().map(({ instanceId }) => instanceId);
    await addNode(site, outside, { fargate: true });
    await site.deploy(
      app("web", { type: "NodePort" }),
      ingress("main", { "/": "web" }, { "target-type": "instance" }),
    );
    const targets = () => outside.targets(theTargetGroup(site).TargetGroupArn);
    const { name, instanceId } = await addNode(site, outside);
    await expect.poll(targets).toContain(instanceId);

    await site.cluster.patch("Node", name, {
      spec: { taints: [{ key: "karpenter.sh/disrupted", effect: "NoSchedule" }] },
    });
    await expect.poll(targets).toEqual(staying.toSorted());
    expect(await site.lands("main")).toBe("web");
  });

  test.for([
    { heir: "the same security groups", hasOwnGroup: false, fargate: false },
    { heir: "a branch interface", hasOwnGroup: true, fargate: false },
    { heir: "other groups, on Fargate", hasOwnGroup: true, fargate: true },
  ])("a draining address passes to a pod with $heir", async ({ hasOwnGroup, fargate }, { site, outside }) => {
    const spec = {
      nodeName: (fargate ? await addNode(site, outside, { fargate }) : site.cluster.nodes()[0]).name,
    };
    const slow = { "target-group-attributes": "deregistration_delay.timeout_seconds=3600" };
    // No sweep comes to the rescue of what the controller remembers about the address.
    await site.start({ "drift-interval": "1h" });
    await site.deploy(
      app("web", { replicas: 0 }),
      pod("first", {}, spec),
      ingress("main", { "/": "web" }, slow),
    );
    const [address] = await outside.addresses("web");
    await site.delete("Pod", "first");
    await expect.poll(() => theTargetGroup(site).targets).toMatchObject([{ id: address, state: "draining" }]);

    const group = hasOwnGroup ? outside.securityGroup() : undefined;
    const annotations = { [POD_ANNOTATIONS.address]: address, [POD_ANNOTATIONS.securityGroups]: group };
    await site.apply(pod("heir", { ...annotations, [POD_ANNOTATIONS.unready]: "true" }, spec));
    await outside.addresses("web");
    // Fargate does not name a pod's interface, so only the address leads to it.
    const unnamed = fargate ? { "vpc.amazonaws.com/pod-eni": null } : {};
    await site.patch("Pod", "heir", {
      metadata: { annotations: { ...unnamed, [POD_ANNOTATIONS.unready]: null } },
    });
    await expect.poll(() => theTargetGroup(site).targets).toMatchObject([{ id: address, state: "healthy" }]);
    expect(await site.lands("main")).toBe("heir");
    expect(outside.rules(group)).toEqual([`tcp 8080-8080 ${backendGroup(site)}`]);
    await site.delete("Pod", "heir");
  });
});

test("--max-targets-per-target-group counts draining targets", async ({ site, outside }) => {
  const arn = await outside.targetGroup({ drainSeconds: 30 });
  let most = 0;
  const stop = site.aws.onCall(() => void (most = Math.max(most, theTargetGroup(site)?.targets.length ?? 0)));
  outside.defer(async () => stop());
  await site.start({ "max-targets-per-target-group": "2" });
  await outside.bind(
    app("web", { replicas: 3 }),
    app("next", { replicas: 2 }),
    binding("main", { targetGroupARN: arn }),
  );
  await expect.poll(() => site.controller.output()).toContain("leaves 1 of the targets unregistered");

  await site.patch(KIND, "main", { spec: { serviceRef: { name: "next" } } });
  const addresses = await outside.addresses("next", 2);
  await expect.poll(() => outside.targets(arn)).toEqual(addresses);
  expect(most).toBe(2);
});

test.for([
  { gate: true, left: 1 },
  { gate: false, left: 0 },
])(
  "with EndpointsFailOpen=$gate, $left node of unknown state stays",
  async ({ gate, left }, { site, outside }) => {
    const arn = await outside.targetGroup({ TargetType: "instance" });
    const matchLabels = { pool: site.namespace };
    const { name } = await addNode(site, outside, { labels: matchLabels });
    await site.cluster.patch(
      "Node",
      name,
      { status: { conditions: [{ type: "Ready", status: "Unknown" }] } },
      { subresource: "status" },
    );
    await site.start({ "feature-gates": `EndpointsFailOpen=${gate}` });
    await outside.bind(
      app("web", { type: "NodePort" }),
      binding("main", { targetGroupARN: arn, nodeSelector: { matchLabels } }),
    );
    expect(outside.targets(arn)).toHaveLength(left);
  },
);
