import { EC2 } from "@aws-sdk/client-ec2";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  GATEWAY_CRDS,
  installGatewayCrds,
  POD_ANNOTATIONS,
  startSandbox,
} from "../../../packages/sandbox/src/index.ts";

let sandbox;

beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox.close());

test.each([
  { type: "ip", port: 8080, nodePort: 30001 },
  { type: "instance", port: 30002, nodePort: 30002 },
])("AWS's health checks of an $type target reach the cluster's pod", async ({ type, port, nodePort }) => {
  const { aws, cluster } = sandbox;
  await cluster.apply(`
    apiVersion: v1
    kind: Pod
    metadata: { name: ${type}, labels: { app: ${type} } }
    spec: { containers: [{ name: web, image: web, ports: [{ containerPort: 8080 }] }] }
---
    apiVersion: v1
    kind: Service
    metadata: { name: ${type} }
    spec: { type: NodePort, selector: { app: ${type} }, ports: [{ port: 8080, nodePort: ${nodePort} }] }`);
  const podAddress = async () => (await cluster.get("Pod", type)).status.podIP;
  await expect.poll(podAddress).toBeDefined();

  const elb = new ElasticLoadBalancingV2(aws.clientConfig);
  const { LoadBalancers } = await elb.createLoadBalancer({
    Name: type,
    Subnets: aws.network.publicSubnetIds,
    SecurityGroups: [aws.network.nodeSecurityGroupId],
  });
  const { TargetGroups } = await elb.createTargetGroup({
    Name: type,
    TargetType: type,
    VpcId: aws.vpcId,
    Protocol: "HTTP",
    Port: port,
  });
  const [{ TargetGroupArn }] = TargetGroups;
  await elb.createListener({
    LoadBalancerArn: LoadBalancers[0].LoadBalancerArn,
    Protocol: "HTTP",
    Port: 80,
    DefaultActions: [{ Type: "forward", TargetGroupArn }],
  });
  const Id = type === "ip" ? await podAddress() : cluster.nodes()[0].instanceId;
  await elb.registerTargets({ TargetGroupArn, Targets: [{ Id }] });

  const health = async () =>
    (await elb.describeTargetHealth({ TargetGroupArn })).TargetHealthDescriptions[0].TargetHealth;
  await expect.poll(health).toMatchObject({ State: "healthy" });
  await cluster.patch("Pod", type, { metadata: { annotations: { [POD_ANNOTATIONS.status]: "503" } } });
  await expect.poll(health).toMatchObject({ State: "unhealthy", Reason: "Target.ResponseCodeMismatch" });
});

const create = (name, annotations = {}, spec = {}) =>
  sandbox.cluster.apply({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, annotations, labels: { app: name } },
    spec: { containers: [{ name: "web", image: "web" }], ...spec },
  });

async function running(name) {
  await expect.poll(async () => (await sandbox.cluster.get("Pod", name)).status.phase).toBe("Running");
  return sandbox.cluster.get("Pod", name);
}

const run = (name, annotations, spec) => create(name, annotations, spec).then(() => running(name));

async function interfacesWith(Name, value) {
  const Filters = [{ Name, Values: [value] }];
  return (await new EC2(sandbox.aws.clientConfig).describeNetworkInterfaces({ Filters })).NetworkInterfaces;
}

test.each([
  { name: "dual", ipFamilies: ["IPv4", "IPv6"], annotations: {} },
  { name: "six", ipFamilies: ["IPv6"], annotations: { [POD_ANNOTATIONS.ipv6Only]: "true" } },
])(
  "a pod behind a $ipFamilies Service is a healthy IPv6 target",
  async ({ name, ipFamilies, annotations }) => {
    const { aws, cluster } = sandbox;
    const { status } = await run(name, annotations);
    expect(status.podIPs).toHaveLength(ipFamilies.length);
    const ipFamilyPolicy = ipFamilies.length > 1 ? "RequireDualStack" : "SingleStack";
    const spec = { ipFamilies, ipFamilyPolicy, selector: { app: name }, ports: [{ port: 80 }] };
    await cluster.apply({ apiVersion: "v1", kind: "Service", metadata: { name }, spec });
    const endpoints = async () =>
      (await cluster.list("EndpointSlice", { labelSelector: `kubernetes.io/service-name=${name}` }))
        .flatMap((slice) => slice.endpoints ?? [])
        .flatMap(({ addresses }) => addresses);
    await expect.poll(endpoints).toEqual(expect.arrayContaining(status.podIPs.map(({ ip }) => ip)));
    const Id = status.podIPs.at(-1).ip;
    expect(await interfacesWith("ipv6-addresses.ipv6-address", Id)).toHaveLength(1);

    const elb = new ElasticLoadBalancingV2(aws.clientConfig);
    const { LoadBalancers } = await elb.createLoadBalancer({
      Name: name,
      IpAddressType: "dualstack",
      Subnets: aws.network.publicSubnetIds,
      SecurityGroups: [aws.network.nodeSecurityGroupId],
    });
    const http = { Protocol: "HTTP", Port: 80 };
    const group = { ...http, Name: name, TargetType: "ip", IpAddressType: "ipv6", VpcId: aws.vpcId };
    const [{ TargetGroupArn }] = (await elb.createTargetGroup(group)).TargetGroups;
    const DefaultActions = [{ Type: "forward", TargetGroupArn }];
    await elb.createListener({ ...http, LoadBalancerArn: LoadBalancers[0].LoadBalancerArn, DefaultActions });
    await elb.registerTargets({ TargetGroupArn, Targets: [{ Id }] });
    await expect.poll(() => aws.state().targetGroups.at(-1).targets).toMatchObject([{ state: "healthy" }]);
  },
);

test("a pod waits for a node that it selects and tolerates", async () => {
  const { cluster } = sandbox;
  const nodeSelector = { pool: "gpu" };
  await create("plain", {}, { nodeSelector });
  await create("tolerant", {}, { nodeSelector, tolerations: [{ key: "gpu", operator: "Exists" }] });
  const { name } = await cluster.addNode({
    labels: nodeSelector,
    taints: [{ key: "gpu", effect: "NoSchedule" }],
  });
  expect((await running("tolerant")).spec.nodeName).toBe(name);
  expect((await cluster.get("Pod", "plain")).spec.nodeName).toBeUndefined();
  await cluster.patch("Node", name, { spec: { taints: null } });
  expect((await running("plain")).spec.nodeName).toBe(name);
});

test("a Fargate pod has an interface of its own, and no instance", async () => {
  const { aws, cluster } = sandbox;
  const instances = async () => (await new EC2(aws.clientConfig).describeInstances({})).Reservations.length;
  const before = await instances();
  const { name } = await cluster.addNode({ fargate: true });
  const { status } = await run(
    "fargate",
    {},
    { nodeSelector: { "eks.amazonaws.com/compute-type": "fargate" } },
  );
  expect((await cluster.get("Node", name)).spec.providerID).toMatch(/^aws:\/\/\/[\w-]+\/[\w-]+\/fargate-ip-/);
  expect(await instances()).toBe(before);
  const [own] = await interfacesWith("addresses.private-ip-address", status.podIP);
  expect([own.PrivateIpAddress, own.Attachment]).toEqual([status.podIP, undefined]);
  await cluster.removeNode(name);
  expect(await interfacesWith("addresses.private-ip-address", status.podIP)).toEqual([]);
});

test("a pod with security groups names its branch interface", async () => {
  const GroupId = sandbox.aws.network.addSecurityGroup({ name: "pod" });
  const { metadata, status } = await run("guarded", { [POD_ANNOTATIONS.securityGroups]: GroupId });
  const [{ eniId, privateIp }] = JSON.parse(metadata.annotations["vpc.amazonaws.com/pod-eni"]);
  expect(privateIp).toBe(status.podIP);
  expect(await interfacesWith("network-interface-id", eniId)).toMatchObject([
    { InterfaceType: "branch", PrivateIpAddress: privateIp, Groups: [{ GroupId }] },
  ]);
});

test.each([
  { name: "secondary", annotations: {}, listed: 1 },
  { name: "delegated", annotations: { [POD_ANNOTATIONS.delegatedPrefix]: "true" }, listed: 0 },
])(
  "a $name address goes to the pod that asks for it, once it is free",
  async ({ name, annotations, listed }) => {
    const { cluster } = sandbox;
    const { podIP } = (await run(name, annotations)).status;
    expect(await interfacesWith("addresses.private-ip-address", podIP)).toHaveLength(listed);
    await create(`${name}-heir`, { [POD_ANNOTATIONS.address]: podIP });
    await cluster.delete("Pod", name);
    expect((await running(`${name}-heir`)).status.podIP).toBe(podIP);
    const reply = await fetch(`http://127.0.0.1:${cluster.locateTarget(podIP, 80)}`);
    expect((await reply.json()).pod).toBe(`${name}-heir`);
  },
);

test("the stand-ins for the Gateway API's CRDs keep any field, and keep status apart from spec", async () => {
  const { cluster } = sandbox;
  await installGatewayCrds(cluster);
  const spec = { any: ["field"] };
  for (const kind of GATEWAY_CRDS.map((crd) => crd.spec.names.kind)) {
    await cluster.apply({ apiVersion: "gateway.networking.k8s.io/v1", kind, metadata: { name: "a" }, spec });
    if (kind === "ReferenceGrant") continue;
    await cluster.patch(kind, "a", { spec: null, status: { seen: true } }, { subresource: "status" });
    expect(await cluster.get(kind, "a")).toMatchObject({
      metadata: { generation: 1 },
      spec,
      status: { seen: true },
    });
  }
  const apiVersion = "gateway.networking.k8s.io/v1beta1";
  await cluster.apply({ apiVersion, kind: "ReferenceGrant", metadata: { name: "b" }, spec });
  expect(await cluster.list("ReferenceGrant")).toMatchObject([{ spec }, { spec }]);
});
