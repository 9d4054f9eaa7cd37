// The chart's objects that only an API server can judge. This one has priority and fairness switched on.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { Election, types } from "@albedo/kube";
import { readManifests, startCluster } from "@albedo/sandbox";
import { afterAll, beforeAll, expect, test } from "vitest";
import { leaseNamesOf } from "../../packages/controller/src/leases.ts";
import { inProject, readData } from "../../scripts/support/project.ts";
import { clientFor } from "../cluster/kube/fixtures.ts";
import { gatewayCrds } from "../support/crds.ts";
import { CHART, helm } from "../support/helm.ts";

const controlPlane = [{ ipBlock: { cidr: "10.0.0.0/28" } }];
const prometheus = [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "monitoring" } } }];
const proxy = { to: [{ ipBlock: { cidr: "10.0.9.9/32" } }], ports: [{ port: 3128, protocol: "TCP" }] };

let cluster;
let notes;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 0, hasPriorityAndFairness: true });
  const values = {
    clusterName: "prod",
    leaderElectionId: "leader",
    enableGateways: true,
    resources: { limits: { memory: "128Mi" } },
    webhookBindPort: 10_260,
    networkPolicy: {
      enabled: true,
      webhookFrom: controlPlane,
      metricsFrom: prometheus,
      extraEgress: [proxy],
    },
  };
  const args = ["install", "albedo", CHART, "--namespace=albedo", "--create-namespace", "--skip-crds"];
  notes = await helm(args, { values, kubeconfig: cluster.kubeconfig });
});

afterAll(() => cluster?.close());

test("a memory limit below the default request is installed, with a warning in the notes", () => {
  expect(notes).toContain("Warning: resources.limits.memory is 128Mi.");
});

test("with Gateways on, the notes name the CRDs that the cluster lacks", () => {
  expect(notes).toContain("Gateways are off until you install the Gateway API's CRDs");
  const files = notes.match(/(?<=kubectl create -f ).*/g).map((path) => readData(path).spec.names.kind);
  expect(new Set(files)).toEqual(new Set(gatewayCrds.map(({ spec }) => spec.names.kind)));
});

test("every request that a renewal of the Lease waits for is in the chart's FlowSchema", async ({
  onTestFinished,
}) => {
  const schema = () => cluster.get("FlowSchema", "albedo-leader-election.albedo");
  await expect.poll(schema).toMatchObject({
    spec: { priorityLevelConfiguration: { name: "leader-election" } },
    status: { conditions: [{ type: "Dangling", status: "False" }] },
  });
  const names = new Map(
    (await cluster.list("FlowSchema")).map(({ metadata }) => [metadata.uid, metadata.name]),
  );
  const client = clientFor(await cluster.kubeconfigFor("albedo", "albedo"));

  const seen = new Set();
  const note = ({ request: { method, path }, response: { headers } }) => {
    const [, scope] = /coordination.k8s.io\/v1\/([^?]+)/.exec(path) ?? [];
    if (scope)
      seen.add(`${method} ${scope}: ${String(names.get(headers["x-kubernetes-pf-flowschema-uid"]))}`);
  };
  subscribe("http.client.response.finish", note);
  onTestFinished(() => unsubscribe("http.client.response.finish", note));

  const lease = { namespace: "albedo", ...leaseNamesOf("leader", false), peerNamespaces: ["kube-system"] };
  const log = { debug() {}, info() {}, warn: expect.unreachable };
  const stopping = new AbortController();
  const candidate = { prepare: async () => {}, lead: async () => stopping.abort() };
  await new Election(client, { ...lease, program: "albedo", onIgnoredLease: expect.unreachable }, log).run(
    candidate,
    stopping.signal,
  );

  await expect
    .poll(() => seen)
    .toEqual(
      new Set([
        "GET namespaces/albedo/leases/leader: albedo-leader-election.albedo",
        "GET namespaces/kube-system/leases: albedo-leader-election.albedo",
        "POST namespaces/albedo/leases: albedo-leader-election.albedo",
        "PUT namespaces/albedo/leases/leader: albedo-leader-election.albedo",
        "GET namespaces/albedo/leases/albedo-leader-leader: albedo-leader-election.albedo",
        "PUT namespaces/albedo/leases/albedo-leader-leader: albedo-leader-election.albedo",
        "GET leases: service-accounts",
      ]),
    );
});

test("the NetworkPolicy selects the pods, and admits the named peers to the ports that they serve", async () => {
  const { spec } = await cluster.get("NetworkPolicy", "albedo/albedo");
  const { template } = (await cluster.get("Deployment", "albedo/albedo")).spec;
  expect(spec.podSelector.matchLabels).toHaveProperty(["app.kubernetes.io/instance"], "albedo");
  expect(template.metadata.labels).toMatchObject(spec.podSelector.matchLabels);

  const nameOf = (port) => template.spec.containers[0].ports.find((it) => it.containerPort === port).name;
  expect(spec.ingress.map(({ ports: [{ port }], from }) => [nameOf(port), from])).toEqual([
    ["health", undefined],
    ["metrics", prometheus],
    ["webhook", controlPlane],
  ]);
  const reachable = spec.egress.flatMap(({ ports, to = [{ ipBlock: { cidr: "any" } }] }) =>
    ports.flatMap(({ protocol, port }) => to.map(({ ipBlock }) => `${protocol} ${port} ${ipBlock.cidr}`)),
  );
  expect(reachable).toEqual([
    "UDP 53 any",
    "TCP 53 any",
    "TCP 443 any",
    "TCP 6443 any",
    "TCP 80 169.254.170.23/32",
    "TCP 80 fd00:ec2::23/128",
    "TCP 3128 10.0.9.9/32",
  ]);
});

test("the example admission policy takes away the ConfigMap writes that the controller does not need", async () => {
  const client = clientFor(await cluster.kubeconfigFor("albedo", "albedo"));
  const write = async (namespace, name) => {
    const metadata = { namespace, name };
    await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata });
    await client.replace(types.configMap, { metadata, data: { key: "value" } });
    await client.delete(types.configMap, metadata);
    await client.create(types.configMap, { metadata });
    return "allowed";
  };
  expect(await write("kube-system", "aws-auth")).toBe("allowed");

  await cluster.apply(await readManifests(inProject("examples/security")));
  await expect.poll(() => write("kube-system", "aws-auth").catch(String)).toContain("Albedo may write only");
  expect(await write("albedo", "a-record")).toBe("allowed");
  expect(await write("default", "aws-lbc-targets-web")).toBe("allowed");
});
