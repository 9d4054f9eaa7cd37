import { readFileSync, writeFileSync } from "node:fs";
import { Agent } from "node:https";
import { startCluster } from "@albedo/sandbox";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { clientFor, CONFIG_MAPS, proxyTo } from "./fixtures.ts";

const PODS = { group: "", version: "v1", plural: "pods", kind: "Pod", namespaced: true };
const ref = (name) => ({ namespace: "default", name });
let cluster;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 0 });
});
afterAll(() => cluster.close());
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test("an object is created, replaced, patched and deleted over one connection", async () => {
  const client = clientFor(cluster.kubeconfig);
  const connections = vi.spyOn(Agent.prototype, "createConnection");
  const created = await client.create(CONFIG_MAPS, { metadata: ref("life"), data: { a: "é" } });
  await client.replace(CONFIG_MAPS, { ...created, data: { b: "2" } });
  await client.patch(CONFIG_MAPS, ref("life"), { data: { c: "3" } });
  expect((await client.get(CONFIG_MAPS, ref("life"))).data).toEqual({ b: "2", c: "3" });
  await client.delete(CONFIG_MAPS, ref("life"));
  await client.delete(CONFIG_MAPS, ref("life"));
  expect(await client.get(CONFIG_MAPS, ref("life"))).toBeUndefined();
  expect(connections).toHaveBeenCalledTimes(1);
});

test("a write from a stale version is a conflict that names the verb and the object", async () => {
  const client = clientFor(cluster.kubeconfig);
  const stale = await client.create(CONFIG_MAPS, { metadata: ref("stale") });
  await client.patch(CONFIG_MAPS, ref("stale"), { data: { a: "1" } });
  await expect(client.replace(CONFIG_MAPS, stale)).rejects.toMatchObject({
    status: 409,
    reason: "Conflict",
    message: expect.stringMatching(/^Cannot replace ConfigMap default\/stale: .*has been modified/),
  });
  const { uid, resourceVersion } = stale.metadata;
  await expect(client.delete(CONFIG_MAPS, ref("stale"), { uid, resourceVersion })).rejects.toMatchObject({
    status: 409,
  });
});

test("a repeated delete spares a newer object of the same name", async () => {
  const client = clientFor(cluster.kubeconfig);
  const { uid } = (await client.create(CONFIG_MAPS, { metadata: ref("twice") })).metadata;
  await client.delete(CONFIG_MAPS, ref("twice"), { uid });
  const newer = await client.create(CONFIG_MAPS, { metadata: ref("twice") });
  await client.delete(CONFIG_MAPS, ref("twice"), { uid });
  expect(await client.get(CONFIG_MAPS, ref("twice"))).toEqual(newer);
});

test.each([ref(""), ref("."), ref(".."), ref("a/b"), { name: "a" }])(
  "%j is refused as a name",
  async (bad) => {
    await expect(clientFor(cluster.kubeconfig).delete(CONFIG_MAPS, bad)).rejects.toThrow(
      /is not a valid name/,
    );
  },
);

test.each([
  { strategy: "strategic", kept: ["a", "b"] },
  { strategy: "merge", kept: ["b"] },
])("a $strategy patch of status leaves the conditions $kept", async ({ strategy, kept }) => {
  const client = clientFor(cluster.kubeconfig);
  await client.create(PODS, { metadata: ref(strategy), spec: { containers: [{ name: "c", image: "c" }] } });
  for (const type of ["a", "b"]) {
    const patch = { status: { conditions: [{ type, status: "True" }] } };
    await client.patch(PODS, ref(strategy), patch, { subresource: "status", strategy });
  }
  const { conditions } = (await client.get(PODS, ref(strategy))).status;
  expect(new Set(conditions.map(({ type }) => type))).toEqual(new Set(kept));
});

test("a rotated token is picked up", async () => {
  const read = (path) => JSON.parse(readFileSync(path, "utf8"));
  const path = await cluster.kubeconfigFor("default", "default");
  const config = read(path);
  const tokenFile = `${path}.token`;
  writeFileSync(tokenFile, config.users[0].user.token);
  config.users[0].user = { "auth-provider": { name: "tokenFile", config: { tokenFile } } };
  writeFileSync(path, JSON.stringify(config));

  const client = clientFor(path);
  await expect(client.get(PODS, ref("none"))).rejects.toMatchObject({ status: 403, reason: "Forbidden" });
  writeFileSync(tokenFile, read(cluster.kubeconfig).users[0].user.token);
  vi.setSystemTime(Date.now() + 120_000);
  expect(await client.get(PODS, ref("none"))).toBeUndefined();
});

test("a silent network costs one timeout, however many connections were idle", async () => {
  const proxy = await proxyTo(cluster);
  const client = clientFor(proxy.kubeconfig, { timeoutMs: 2000 });
  await Promise.all([1, 2, 3].map(() => client.get(PODS, ref("none"))));
  proxy.silence();
  proxy.restore();
  await expect(client.get(PODS, ref("none"))).rejects.toMatchObject({ status: 0, reason: "Timeout" });
  expect(await client.get(PODS, ref("none"))).toBeUndefined();
});

test("a read survives an idle connection that was closed under it", async () => {
  const proxy = await proxyTo(cluster);
  const client = clientFor(proxy.kubeconfig);
  await client.get(PODS, ref("none"));
  proxy.cut();
  proxy.restore();
  expect(await client.get(PODS, ref("none"))).toBeUndefined();
});

test("closing cancels the calls in flight and refuses new ones", async () => {
  const proxy = await proxyTo(cluster);
  const client = clientFor(proxy.kubeconfig);
  proxy.silence();
  const inFlight = client.get(PODS, ref("none"));
  client.close();
  await expect(inFlight).rejects.toMatchObject({ reason: "Closed" });
  await expect(client.get(PODS, ref("none"))).rejects.toMatchObject({ reason: "Closed" });
});
