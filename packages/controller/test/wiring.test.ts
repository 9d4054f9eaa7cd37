import { defaultSettings } from "@albedo/model";
import { afterAll, expect, test, vi } from "vitest";
import { dependenciesOf } from "../src/dependencies.ts";
import { groupPass } from "../src/passes/group.ts";
import { wire } from "../src/wiring.ts";
import { MemoryApi, memoryLog } from "./memory-api.ts";

// Test files share their modules, and a mock reaches only the modules that are loaded after it.
vi.hoisted(() => vi.resetModules());
afterAll(() => vi.resetModules());
vi.mock("../src/passes/group.ts");

/** The queues only record their calls. */
function wired() {
  const calls = [];
  const dependencies = dependenciesOf(new MemoryApi(), { settings: defaultSettings }, memoryLog());
  const deployer = { knownHealth: (arn) => [{ state: arn === "arn:web" ? "unused" : "healthy" }] };
  const { context, queues } = wire(dependencies, deployer, ({ name, run }) => {
    const record = (verb) => (key) => void calls.push(`${verb} ${name} ${key}`);
    return {
      run,
      edit: record("edit"),
      resync: record("resync"),
      resyncAt: record("later"),
      flush: record("flush"),
    };
  });
  return {
    calls,
    queues,
    on: { ...dependencies.watches.observer, ...context.publish },
    results: context.results,
  };
}

const source = (name, targetType, set) => ({
  arn: `arn:${name}`,
  name,
  stackId: "shop",
  askedBy: [`ns/${name}`],
  backend: { namespace: "ns", service: name, targetType },
  ...set,
});
const [web, api] = [source("web", "ip"), source("api", "instance")];
const own = source("own", "ip", { stackId: undefined, askedBy: [] });
const needs = (...sources) => ({ sources, usesBackendSecurityGroup: false });
const report = (set) => ({ seen: new Map([["ns/web", {}]]), readSince: 0, ...set });
const targets = (grants, set) => ({ sources: [web], access: { grants }, ...set });
const binding = (generation, spec = {}) => ({ generation, spec });
const STATUS = "resync status ns/web";
const BINDING = "resync binding ns/web";
const CLUSTER = "edit cluster cluster";

// Before each row, the group has the target groups `web` and `api`, and `own` is a standalone binding's.
test.for([
  ["an edited group", ["group", "shop"], ["edit group shop"]],
  ["an edited record", ["record", "shop"], ["resync group shop"]],
  ["new endpoints", ["endpoints", "ns/web"], ["edit targets arn:web"]],
  ["the endpoints of an unused Service", ["endpoints", "ns/other"], []],
  ["an edited Service", ["service", "ns/own"], ["edit targets arn:own"]],
  ["a changed node", ["nodes"], ["edit targets arn:api"]],
  ["a pod at its gates", ["podAtGates", "ns"], ["resync gates ns"]],
  ["an edited status annotation", ["status", "ns/web"], [STATUS]],
  ["a binding's new status", ["binding", "ns/b", binding(1), binding(1)], ["resync binding ns/b"]],
  [
    "a deleted binding that had rules and a rival",
    ["binding", "ns/b", binding(1, { targetGroupARN: "arn:own", networking: {} }), undefined],
    ["edit binding ns/b", "resync binding ns/own", CLUSTER],
  ],
  ["unchanged needs", ["groupNeeds", "shop", needs(web, api)], []],
  ["a new target group", ["groupNeeds", "shop", needs(web, api, source("new"))], ["edit targets arn:new"]],
  ["a deleted target group", ["groupNeeds", "shop", needs(web)], [CLUSTER]],
  [
    "a need for the backend security group",
    ["groupNeeds", "shop", { ...needs(web, api), usesBackendSecurityGroup: true }],
    [CLUSTER],
  ],
  ["a group's progress", ["groupReport", "shop", report()], [STATUS]],
  ["a group's last member leaving", ["groupReport", "shop", report({ seen: new Map() })], [STATUS]],
  [
    "a converged group",
    ["groupReport", "shop", report({ convergedAt: 1 })],
    [STATUS, "resync health arn:web"],
  ],
  [
    "a refresh",
    ["groupReport", "shop", report({ readSince: 1 })],
    [STATUS, "edit health arn:web", "edit health arn:api", CLUSTER],
  ],
  ["an unchanged standalone binding", ["standaloneSource", "ns/own", { ...own }], []],
  [
    "a withdrawn standalone binding",
    ["standaloneSource", "ns/own", undefined],
    ["edit targets arn:own", CLUSTER],
  ],
  ["a change of targets", ["retargeting", "arn:web"], [BINDING]],
  ["unchanged access", ["targetsReport", "arn:web", targets(["old"])], [BINDING, STATUS]],
  ["a new grant", ["targetsReport", "arn:web", targets(["old", "new"])], [CLUSTER, BINDING, STATUS]],
  ["a dropped grant", ["targetsReport", "arn:web", targets([])], ["later cluster cluster", BINDING, STATUS]],
  [
    "unhealthy targets",
    ["targetsReport", "arn:web", targets(["old"], { poll: { at: 1 } })],
    [BINDING, STATUS, "later health arn:web"],
  ],
  ["a read of health", ["healthRead", "arn:web", 1], ["resync targets arn:web"]],
  ["a clean cluster pass", ["clusterReport", { failures: [] }], []],
  ["a failed cluster pass", ["clusterReport", { failures: ["denied"] }], ["resync binding ns/own", STATUS]],
  ["a finished group at startup", ["cachedPlan", "blog", { needs: needs(source("blog")) }], []],
  [
    "an interrupted edit at startup",
    ["cachedPlan", "blog", { needs: needs(source("a"), source("b")), unfinished: ["ns/b"] }],
    ["resync group blog", "edit targets arn:b"],
  ],
  ["a cached plan that a pass has overtaken", ["cachedPlan", "shop", { needs: needs() }], []],
  ["the sweep's read of a group", ["groupsRead", ["shop"]], ["resync group shop"]],
  ["the sweep's end", ["sweepEnded"], ["resync cluster cluster"]],
])("%s wakes the right passes", ([, [event, ...args], woken]) => {
  const { calls, on, results } = wired();
  on.groupNeeds("shop", needs(web, api));
  on.groupReport("shop", report());
  on.standaloneSource("ns/own", own);
  on.targetsReport("arn:web", targets(["old"]));
  results.countedGrants = new Set(['"old"']);
  calls.length = 0;
  on[event](...args);
  expect([...new Set(calls)]).toEqual(woken);
});

test("endpoints that change before their group is planned wake its targets afterwards, once", () => {
  const { calls, on } = wired();
  on.endpoints("ns/web");
  on.cachedPlan("shop", { needs: needs(web, api) });
  expect(calls).toEqual([]);
  on.cachedPlansEnded();
  on.cachedPlansEnded();
  expect(calls).toEqual(["edit targets arn:web"]);
});

test.for([
  [{ need: "backendSecurityGroup" }, ["flush cluster cluster"]],
  [{ need: "targetsWritten", arn: "arn:web" }, ["flush targets arn:web"]],
  [{ need: "bindingsReleased", keys: ["ns/a", "ns/b"] }, ["flush binding ns/a", "flush binding ns/b"]],
])(
  "a pass that waits for %o runs again after that work, and waits again the next time",
  async ([waitsFor, work]) => {
    const { calls, queues } = wired();
    groupPass.mockImplementation(async (_context, _id, isMet) => {
      calls.push("pass");
      return isMet({ need: waitsFor.need, arn: waitsFor.arn, keys: ["ns/newer"] })
        ? { retry: true }
        : { waitsFor };
    });
    expect(await queues.group.run("shop")).toEqual({ retry: true });
    await queues.group.run("shop");
    expect(calls).toEqual(["pass", ...work, "pass", "pass", ...work, "pass"]);
  },
);
