import { once } from "node:events";
import { existsSync } from "node:fs";
import { request } from "node:http";
import { dirname } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Api } from "../../../packages/sandbox/src/cluster/api.ts";
import { startCluster } from "../../../packages/sandbox/src/cluster/cluster.ts";
import { readKubeconfig } from "../../../packages/sandbox/src/cluster/kubeconfig.ts";
import { POD_ANNOTATIONS } from "../../../packages/sandbox/src/cluster/pod.ts";
import { standaloneCompute } from "../../../packages/sandbox/src/cluster/standalone-compute.ts";

const HOURS = 360_000;
const compute = standaloneCompute();
const assigned = vi.spyOn(compute, "assignPodAddress");
const released = vi.spyOn(compute, "releasePodAddress");
const terminated = vi.spyOn(compute, "terminateNode");
let cluster;

beforeAll(async () => {
  cluster = await startCluster({ compute, timeScale: 0.01 });
});
afterAll(() => cluster.close());

const web = { name: "web", image: "web", ports: [{ name: "http", containerPort: 8080 }] };
const pod = (name, { annotations = {}, container = {}, ...spec } = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, annotations, labels: { app: name } },
  spec: { containers: [{ ...web, ...container }], ...spec },
});
const deployment = (name, replicas) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: {
    replicas,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [web] } },
  },
});
const readyReplicas = async (name) => (await cluster.get("Deployment", name)).status.readyReplicas;
const conditionsOf = async (name) =>
  Object.fromEntries(
    (await cluster.get("Pod", name)).status.conditions.map(({ type, status }) => [type, status]),
  );
const fetchFrom = (target, port, path = "/") =>
  fetch(`http://127.0.0.1:${cluster.locateTarget(target, port)}${path}`);

async function run(name, options) {
  await cluster.apply(pod(name, options));
  await expect.poll(async () => (await cluster.get("Pod", name)).status.phase).toBe("Running");
  return (await cluster.get("Pod", name)).status.podIP;
}

/** A request that the pod has begun to read, and that lasts until it is ended. */
async function openRequest(address) {
  const port = cluster.locateTarget(address, 8080);
  const open = request({ host: "127.0.0.1", port, method: "POST", headers: { expect: "100-continue" } });
  await once(open, "continue");
  return open;
}

async function apiAs(kubeconfig) {
  const api = new Api(await readKubeconfig(kubeconfig));
  onTestFinished(() => api.close());
  return api;
}

describe("objects", () => {
  test("are applied after the namespaces and definitions they need", async () => {
    await cluster.apply(`
      { apiVersion: example.com/v1, kind: Widget, metadata: { name: w, namespace: shop, labels: { size: s } } }
---
      { apiVersion: v1, kind: Pod, metadata: { name: p, namespace: shop }, spec: { containers: [{ name: c, image: c }] } }
---
      { apiVersion: v1, kind: Namespace, metadata: { name: shop, uid: exported, resourceVersion: "7" } }
---
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: { name: widgets.example.com }
      spec:
        group: example.com
        scope: Namespaced
        names: { kind: Widget, plural: widgets }
        versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]`);
    expect(await cluster.list("Pod", { namespace: "shop" })).toMatchObject([{ kind: "Pod" }]);
    expect(await cluster.list("Widget", { labelSelector: "size=l" })).toEqual([]);
    await cluster.patch("Widget", "shop/w", { metadata: { labels: { size: "l" } } });
    expect(await cluster.list("Widget", { labelSelector: "size=l" })).toHaveLength(1);
    await cluster.delete("Widget", "shop/w");
    await cluster.delete("Widget", "shop/w");
    expect(await cluster.get("Widget", "shop/w")).toBeUndefined();
  });

  test.each([
    [
      { apiVersion: "extensions/v1beta1", kind: "Ingress" },
      /Ingress bad: .*Use apiVersion networking.k8s.io\/v1/,
    ],
    [{ apiVersion: "v1", kind: "Servise" }, /Servise bad: The cluster has no kind/],
    [{ apiVersion: "v1", kind: "ConfigMap", dta: {} }, /ConfigMap bad: .*dta/],
  ])("that are refused are named: %j", async (object, message) => {
    await expect(cluster.apply({ ...object, metadata: { name: "bad" } })).rejects.toThrow(message);
  });

  test("are closed to a ServiceAccount that has no role", async () => {
    const api = await apiAs(await cluster.kubeconfigFor("default", "default"));
    await expect(api.call("GET", "/api/v1/pods")).rejects.toThrow(
      /serviceaccount:default:default" cannot list/,
    );
  });
});

describe("pods", () => {
  test("of a Deployment spread over the nodes and answer as themselves", async () => {
    await cluster.apply(deployment("spread", 4));
    await expect.poll(() => readyReplicas("spread")).toBe(4);
    const pods = await cluster.list("Pod", { labelSelector: "app=spread" });
    expect(new Set(pods.map(({ spec }) => spec.nodeName)).size).toBe(2);
    for (const { metadata, status } of pods) {
      expect(await (await fetchFrom(status.podIP, 8080, "/a?b")).json()).toMatchObject({
        pod: metadata.name,
        namespace: "default",
        port: 8080,
        method: "GET",
        path: "/a?b",
        headers: { accept: "*/*" },
      });
      expect(cluster.locateTarget(status.podIP, 9090)).toBeUndefined();
    }
  });

  test("that declare no port listen on any", async () => {
    const address = await run("any-port", { container: { ports: [] } });
    for (const port of [80, 81, 82, 83, 84, 85, 80]) {
      expect(await (await fetchFrom(address, port)).json()).toMatchObject({ port });
    }
  });

  test("follow their annotations", async () => {
    const { status, unready, ownInterface } = POD_ANNOTATIONS;
    const address = await run("scripted", {
      annotations: { [status]: "503", [unready]: "true", [ownInterface]: "true" },
    });
    expect(assigned).toHaveBeenLastCalledWith(
      expect.any(String),
      expect.objectContaining({ ownInterface: true }),
    );
    expect(await conditionsOf("scripted")).toMatchObject({ ContainersReady: "False", Ready: "False" });
    expect((await fetchFrom(address, 8080)).status).toBe(503);
    await cluster.patch("Pod", "scripted", { metadata: { annotations: null } });
    await expect.poll(() => conditionsOf("scripted")).toMatchObject({ Ready: "True" });
    expect((await fetchFrom(address, 8080)).status).toBe(200);
  });

  test("are Ready only while their readiness gates are", async () => {
    const type = "example.com/gate";
    await run("gated", { readinessGates: [{ conditionType: type }] });
    expect(await conditionsOf("gated")).toMatchObject({ ContainersReady: "True", Ready: "False" });
    for (const status of ["True", "False"]) {
      await cluster.patch(
        "Pod",
        "gated",
        { status: { conditions: [{ type, status }] } },
        { subresource: "status" },
      );
      await expect.poll(() => conditionsOf("gated")).toMatchObject({ [type]: status, Ready: status });
    }
  });

  test("finish the requests in flight before they go", async () => {
    const address = await run("draining", { terminationGracePeriodSeconds: HOURS });
    const open = await openRequest(address);
    await cluster.delete("Pod", "draining");
    await expect.poll(() => cluster.locateTarget(address, 8080)).toBeUndefined();
    expect(released).not.toHaveBeenCalledWith(address);
    const [response] = await once(open.end(), "response");
    expect(await json(response)).toMatchObject({ pod: "draining" });
    await expect.poll(() => cluster.get("Pod", "draining")).toBeUndefined();
    expect(released).toHaveBeenCalledWith(address);
  });

  test("are killed when the grace period ends", async () => {
    const failure = once(await openRequest(await run("stuck")), "error");
    await cluster.delete("Pod", "stuck");
    expect(await failure).toMatchObject([{ code: "ECONNRESET" }]);
    await expect.poll(() => cluster.get("Pod", "stuck")).toBeUndefined();
  });

  test("keep serving through a preStop sleep", async () => {
    const container = { lifecycle: { preStop: { sleep: { seconds: HOURS } } } };
    const address = await run("sleepy", { container, terminationGracePeriodSeconds: HOURS });
    await cluster.delete("Pod", "sleepy");
    await cluster.patch("Pod", "sleepy", {
      metadata: { annotations: { [POD_ANNOTATIONS.unready]: "true" } },
    });
    await expect.poll(() => conditionsOf("sleepy")).toMatchObject({ Ready: "False" });
    expect((await fetchFrom(address, 8080)).status).toBe(200);
  });
});

describe("nodes", () => {
  test("forward a node port to ready pods, and only to their own under the Local policy", async () => {
    const [home, away] = cluster.nodes();
    const podPort = cluster.locateTarget(await run("behind", { nodeName: home.name }), 8080);
    const routes = () => [home, away].map(({ instanceId }) => cluster.locateTarget(instanceId, 30080));
    await cluster.apply({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "behind" },
      spec: {
        type: "NodePort",
        selector: { app: "behind" },
        ports: [{ port: 80, targetPort: "http", nodePort: 30080 }],
      },
    });
    await expect.poll(routes).toEqual([podPort, podPort]);
    await cluster.patch("Service", "behind", { spec: { externalTrafficPolicy: "Local" } });
    await expect.poll(routes).toEqual([podPort, undefined]);
    await cluster.patch("Pod", "behind", {
      metadata: { annotations: { [POD_ANNOTATIONS.unready]: "true" } },
    });
    await expect.poll(routes).toEqual([undefined, undefined]);
  });

  test("join as EC2 machines, and take their pods with them when they leave", async () => {
    const { name, zone, instanceId, address } = await cluster.addNode();
    const node = await cluster.get("Node", name);
    expect(node.spec).toEqual({ providerID: `aws:///${zone}/${instanceId}` });
    expect(node.metadata.labels["topology.kubernetes.io/zone"]).toBe(zone);
    expect(node.status.addresses).toContainEqual({ type: "InternalIP", address });
    expect(node.status.conditions).toMatchObject([{ type: "Ready", status: "True" }]);

    const podAddress = await run("resident", { nodeName: name });
    await cluster.removeNode(name);
    expect(cluster.locateTarget(podAddress, 8080)).toBeUndefined();
    expect(terminated).toHaveBeenCalledWith(instanceId);
    expect(await cluster.get("Node", name)).toBeUndefined();
    await expect.poll(() => cluster.get("Pod", "resident")).toBeUndefined();
  });
});

test("pods outlast the API server, and compaction expires old watches", async () => {
  const address = await run("survivor");
  const { resourceVersion } = (await cluster.get("Pod", "survivor")).metadata;
  await cluster.stopApiServer();
  expect((await fetchFrom(address, 8080)).status).toBe(200);
  await cluster.compact();
  await cluster.startApiServer();

  const api = await apiAs(cluster.kubeconfig);
  await expect
    .poll(() =>
      api.call("GET", `/api/v1/pods?watch=true&timeoutSeconds=1&resourceVersion=${resourceVersion}`),
    )
    .toMatchObject({ type: "ERROR", object: { code: 410 } });
  await cluster.apply(deployment("after", 1));
  await expect.poll(() => readyReplicas("after")).toBe(1);
});

test("closing stops the API server, removes its files and returns every address", async () => {
  const api = await apiAs(cluster.kubeconfig);
  await cluster.close();
  await expect(api.call("GET", "/version")).rejects.toThrow("ECONNREFUSED");
  expect(existsSync(dirname(cluster.kubeconfig))).toBe(false);
  expect(released).toHaveBeenCalledTimes(assigned.mock.calls.length);
});
