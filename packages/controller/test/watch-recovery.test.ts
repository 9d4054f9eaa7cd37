import { TestClock } from "@albedo/clock/testing";
import { KubeError, Reflector, types } from "@albedo/kube";
import { defaultSettings } from "@albedo/model";
import { expect, onTestFinished, test, vi } from "vitest";
import { dependenciesOf } from "../src/dependencies.ts";
import { gatewayTypes } from "../src/gateway-types.ts";
import { MemoryApi, memoryLog } from "./memory-api.ts";

const addPod = (api, name) => api.put(types.pod, { metadata: { namespace: "shop", name } });
const podsOf = (view) => view.podsIn("shop").map(({ name }) => name);
const count = (api, verb) => api.calls.filter((call) => call.startsWith(verb)).length;

async function watching(api = new MemoryApi()) {
  const clock = new TestClock();
  api.clock = clock;
  const options = { settings: defaultSettings, recordNamespace: "albedo", recheckMs: 30_000 };
  const { view, watches } = dependenciesOf(api, options, memoryLog());
  onTestFinished(() => watches.stop().finally(() => clock.stop()));
  await watches.start();
  await clock.sleep(1);
  api.calls.length = 0;
  return { api, view, watches, clock };
}

/** Makes every new call fail, until the result is called. */
function refuseConnections(api) {
  const error = new KubeError("call", 0, "ECONNREFUSED", "refused");
  const spies = ["listPage", "watch"].map((verb) => vi.spyOn(api, verb).mockRejectedValue(error));
  return () => spies.forEach((spy) => spy.mockRestore());
}

test("silent watches are replaced within 20 s, with no list", async () => {
  const { api, view, watches, clock } = await watching();
  api.silence();
  addPod(api, "new");
  await clock.sleep(20_000);
  expect([podsOf(view), count(api, "list"), watches.staleKinds()]).toEqual([["new"], 0, []]);
});

test("quiet watches stay current, for under a call a second", async () => {
  const { api, watches, clock } = await watching();
  for (let seconds = 0; seconds < 300; seconds++) {
    await clock.sleep(1000);
    expect(watches.staleKinds()).toEqual([]);
  }
  expect(count(api, "watch")).toBe(api.calls.length);
  expect(api.calls.length).toBeLessThan(300);
});

test("watches count as stale after 20 s without an answer, and until they have one", async () => {
  const { api, watches, clock } = await watching();
  api.silence();
  const accept = refuseConnections(api);
  await clock.sleep(20_000);
  expect(watches.staleKinds()).toEqual(expect.arrayContaining(["Ingress", "Pod", "EndpointSlice"]));
  accept();
  await clock.sleep(10_000);
  expect(watches.staleKinds()).toEqual([]);
});

test.for([
  { versions: "are behind those it saw", outageMs: 0, writes: 0 },
  { versions: "have passed those it saw by the time it connects", outageMs: 1000, writes: 9 },
])("after etcd is restored, the view follows although versions $versions", async ({ outageMs, writes }) => {
  const { api, view, clock } = await watching();
  addPod(api, "old");
  const restore = api.snapshot();
  for (const name of ["undone-1", "undone-2"]) addPod(api, name);
  const accept = refuseConnections(api);
  restore();
  addPod(api, "new");
  for (let write = 0; write < writes; write++) addPod(api, "old");
  await clock.sleep(outageMs);
  accept();
  await clock.sleep(5000);
  expect(podsOf(view)).toEqual(["old", "new"]);
});

test.for([
  { pods: 1, lists: ["list Pod"] },
  { pods: 2000, lists: [] },
])("a new leader catches up on $pods pods and on the nodes", async ({ pods, lists }) => {
  const api = new MemoryApi();
  for (let pod = 0; pod < pods; pod++) addPod(api, `old-${pod}`);
  const { view, watches } = await watching(api);
  api.silence();
  addPod(api, "new");
  api.put(types.node, { metadata: { name: "new" } });
  await watches.catchUp();
  expect([view.pod("shop", "new")?.name, view.node("new")?.name]).toEqual(["new", "new"]);
  expect(api.calls.filter((call) => call === "list Pod")).toEqual(lists);
});

test("a CRD whose older version is replaced by the newer one never looks empty", async () => {
  const api = new MemoryApi();
  const clock = (api.clock = new TestClock());
  let served = "v1beta1";
  for (const verb of ["listPage", "watch"]) {
    const call = api[verb].bind(api);
    api[verb] = (type, ...rest) =>
      type.version === served
        ? call(type, ...rest)
        : Promise.reject(new KubeError("call", 404, "NotFound", ""));
  }
  const type = gatewayTypes.ReferenceGrant;
  api.put(type, { metadata: { namespace: "shop", name: "grant" } });
  const onChange = vi.fn();
  const options = {
    type,
    olderVersion: "v1beta1",
    optional: true,
    project: (raw) => raw.metadata,
    onChange,
    onError: onChange,
  };
  const grants = new Reflector(api, options);
  onTestFinished(() => grants.stop().finally(() => clock.stop()));
  grants.start();
  await grants.synced;
  expect(grants.type.version).toBe("v1beta1");

  served = "v1";
  await clock.sleep(60_000);
  expect([grants.type.version, grants.list().length, onChange.mock.calls.length]).toEqual(["v1", 1, 1]);
});
