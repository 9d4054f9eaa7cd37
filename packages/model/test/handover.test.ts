// The decisions of running beside LBC: whose a group is, and what a move does next.
import { expect, test } from "vitest";
import { finalizersFor } from "../src/sources/ingress/finalizers.ts";
import { managerOf } from "../src/sources/ingress/handover/manager.ts";
import { obstaclesTo } from "../src/sources/ingress/handover/obstacles.ts";
import { decodeMoveRequest, moveOptionsOf } from "../src/sources/ingress/handover/request.ts";
import { nextMoveStep } from "../src/sources/ingress/handover/steps.ts";

const LBCS = "group.ingress.k8s.aws/shop";
const ALBEDOS = "group.albedo.ingress/shop";
const NOW = 1_800_000_000_000;
const MINUTE = 60_000;

const member = (finalizers, rest) => ({
  ingress: { namespace: "ns", name: "a", finalizers },
  state: "active",
  ...rest,
});
const ofLbc = member([LBCS]);
const ofBoth = member([LBCS, ALBEDOS]);
const newcomer = member([], { inAlbedoClass: true });
const leftLbc = member([LBCS], { inAlbedoClass: true });
const limited = member([LBCS], {
  ingressClass: { name: "alb", annotations: { "albedo.ingress/max-rules-per-namespace": "5" } },
});
const groupOf = (...members) => ({ id: "shop", members });
const lockOf = (state) => state && { handle: "sg-lock", state };

test.for([
  { why: "a new group in Albedo's class", members: [newcomer], isEmpty: true, is: "albedo" },
  { why: "a new group that LBC's class names", members: [newcomer, member([])], isEmpty: true, is: "lbc" },
  { why: "an empty group that LBC may still visit", members: [leftLbc], isEmpty: true, is: "lbc" },
  { why: "resources with no lock", members: [newcomer], is: "lbc" },
  { why: "a held lock", members: [ofLbc], lock: "held", is: "albedo" },
  { why: "a pending lock", members: [newcomer], lock: "pending", isEmpty: true, is: "lbc" },
  { why: "a released lock", members: [ofBoth], lock: "released", recorded: ["ns/a"], is: "lbc" },
  { why: "a lost lock, with record and finalizer", members: [ofBoth], recorded: ["ns/a"], is: "albedo" },
  { why: "a finalizer alone", members: [ofBoth], is: "lbc" },
  { why: "a record alone", members: [ofLbc], recorded: ["ns/a"], is: "lbc" },
])("$why is $is's", ({ members, lock, isEmpty = false, recorded = [], is }) => {
  expect(managerOf(groupOf(...members), { lock: lockOf(lock), isEmpty, recorded })).toBe(is);
});

test.for([
  { inAlbedoClass: true, besideLbc: false, isLocked: false, add: [ALBEDOS], remove: [LBCS] },
  { inAlbedoClass: false, besideLbc: true, isLocked: true, add: [ALBEDOS], remove: [] },
  { inAlbedoClass: false, besideLbc: false, isLocked: true, add: [LBCS, ALBEDOS], remove: [] },
  { inAlbedoClass: false, besideLbc: false, isLocked: false, add: [LBCS], remove: [ALBEDOS] },
])("finalizers for Albedo's class $inAlbedoClass, beside LBC $besideLbc, locked $isLocked", (row) => {
  expect(finalizersFor(row, "shop", row)).toEqual({ add: row.add, remove: row.remove });
});

/** `minutes` is how long ago the stage began. The result names the stage that follows. */
function stepOf(to, { stage, minutes = 0, isUnproven, members = [ofLbc], lock, ...rest }) {
  const progress = stage && { stage, since: NOW - minutes * MINUTE, messages: [] };
  const step = nextMoveStep(to && { group: "shop", to, isUnproven, progress }, {
    group: groupOf(...members),
    lock: lockOf(lock),
    isEmpty: false,
    recorded: [],
    besideLbc: true,
    now: NOW,
    settleMs: MINUTE,
    leadsSince: 0,
    failures: [],
    ...rest,
  });
  const { progress: next, nextAt: _nextAt, wakeUp, ...actions } = step;
  return { ...actions, stage: next?.stage, wakes: wakeUp && true, staysAway: step.staysAway || undefined };
}

const event = (reason, message, minutesAgo = 0) => ({ reason, message, at: NOW - minutesAgo * MINUTE });
const proof = event("FailedDeployModel", "unexpected securityGroup with no resourceID: sg-lock");
const proving = { stage: "proving", lock: "pending", minutes: 2 };
const adopts = { stage: "adopting", lock: "held" };
const givesUp = { stage: "refused", lock: "deleted" };
const wakes = { stage: "proving", wakes: true };

test.for([
  ["checks first", {}, { needs: "obstacles" }],
  ["refuses for an obstacle", { obstacles: ["no"] }, { stage: "refused" }],
  ["locks", { obstacles: [] }, { stage: "proving", lock: "pending" }],
  ["refuses while a released lock is left", { lock: "released" }, { stage: "refused" }],
  ["waits until every read shows the lock", { ...proving, minutes: 0.5, events: [proof] }, {}],
  ["then asks for Events", proving, { needs: "events" }],
  ["wakes LBC", { ...proving, events: [] }, wakes],
  ["adopts on proof", { ...proving, events: [proof] }, adopts],
  ["takes no early Event as proof", { ...proving, events: [{ ...proof, at: NOW - 1.5 * MINUTE }] }, wakes],
  ["takes no other failure as proof", { ...proving, events: [event("FailedDeployModel", "sg-x")] }, wakes],
  ["refuses a group that LBC cannot build", { ...proving, events: [event("FailedBuildModel", "")] }, givesUp],
  ["or takes it unproven", { ...proving, isUnproven: true, events: [event("FailedBuildModel", "")] }, adopts],
  ["gives up after ten minutes", { ...proving, minutes: 11, events: [] }, givesUp],
  [
    "keeps the lock if a member has left LBC's class",
    { ...proving, minutes: 11, events: [], members: [ofLbc, leftLbc] },
    { stage: "refused" },
  ],
  ["tags the lock again after a crash", { stage: "adopting", lock: "pending" }, { lock: "held" }],
  ["waits for the first pass", adopts, { stage: "adopting" }],
  ["ends", { ...adopts, convergedAt: NOW }, { deletesRequest: true }],
  ["stands without LBC", { ...adopts, convergedAt: NOW, besideLbc: false }, { stage: "standing" }],
])("a move to Albedo %s", ([, facts, expected]) => {
  expect(stepOf("albedo", facts)).toEqual(expected);
});

const held = { lock: "held", members: [ofBoth] };
const renumbered = { ...held, stage: "renumbering", minutes: 2, obstacles: [], convergedAt: 0 };
const forgets = { removesFinalizers: "always", deletesRecord: true, staysAway: true };

test.for([
  ["checks first", held, { needs: "obstacles" }],
  ["renumbers", { ...held, obstacles: [] }, { stage: "renumbering" }],
  ["waits until every read shows the numbers", { ...renumbered, minutes: 0.5 }, {}],
  ["waits again after an edit", { ...renumbered, convergedAt: NOW - 1000 }, {}],
  [
    "lets a new leader finish",
    { ...renumbered, convergedAt: undefined, leadsSince: NOW, obstacles: ["no"] },
    {},
  ],
  ["waits after a pass that failed", { ...renumbered, convergedAt: undefined }, {}],
  ["checks again", { ...renumbered, obstacles: ["no"] }, { stage: "refused" }],
  ["releases", renumbered, { stage: "releasing", removesFinalizers: "ifUnchanged", lock: "released" }],
  ["writes nothing while a read may hide the release", { ...held, stage: "releasing" }, { staysAway: true }],
  [
    "wakes LBC",
    { stage: "releasing", lock: "released", events: [] },
    { ...forgets, stage: "releasing", wakes: true },
  ],
  ["ends once LBC has deleted the lock", { stage: "releasing" }, { ...forgets, deletesRequest: true }],
  ["undoes an unfinished move to Albedo", { lock: "pending" }, { lock: "deleted" }],
  ["stands without LBC", { ...renumbered, besideLbc: false }, { stage: "standing" }],
])("a move to LBC %s", ([, facts, expected]) => {
  expect(stepOf("lbc", facts)).toEqual(expected);
});

test("a pending lock with no request is deleted, unless LBC would then drop a member's rules", () => {
  expect(stepOf(undefined, { lock: "pending" })).toEqual({ lock: "deleted" });
  expect(stepOf(undefined, { lock: "pending", members: [leftLbc] })).toEqual({});
});

test.for([
  { stage: "proving", lock: "pending", hadMembers: true, isDeleted: true },
  { stage: "proving", isEmpty: true, isDeleted: true },
  { stage: "proving", lock: "pending" },
  { stage: "standing", isEmpty: true, isDeleted: true },
  { stage: "standing", isEmpty: true, besideLbc: false },
])("a request whose group has no member %#: deleted $isDeleted", ({ isDeleted, ...facts }) => {
  expect(stepOf("albedo", { ...facts, members: [] })).toEqual({ deletesRequest: isDeleted });
});

const requestOf = (to, stage, since = NOW) => ({ group: "shop", to, progress: stage && { stage, since } });

test.for([
  ["lbc", "albedo", { lock: "always", hasDensePriorities: false }],
  ["albedo", "lbc", { lock: "keep", hasDensePriorities: true }],
])("a deleted group's standing request to %s yields to a later one to %s", ([before, after, expected]) => {
  const all = [requestOf(before, "standing", NOW - MINUTE), requestOf(after, "standing")];
  expect(moveOptionsOf(undefined, all, false)).toEqual(expected);
  expect(moveOptionsOf(all[0], all, false)).toEqual(expected);
});

test.for([
  { own: requestOf("lbc"), besideLbc: true, lock: "always", dense: false },
  { own: requestOf("lbc", "renumbering"), besideLbc: true, lock: "always", dense: true },
  { own: requestOf("lbc", "refused"), besideLbc: false, lock: "keep", dense: false },
  { own: requestOf("lbc", "standing"), besideLbc: false, lock: "never", dense: true },
  { other: requestOf("lbc", "standing"), besideLbc: false, lock: "keep", dense: true },
  { other: requestOf("albedo", "standing"), besideLbc: false, lock: "always", dense: false },
])("move options %#: lock $lock, dense priorities $dense", ({ own, other, besideLbc, lock, dense }) => {
  const all = [own, other].filter(Boolean);
  expect(moveOptionsOf(own, all, besideLbc)).toEqual({ lock, hasDensePriorities: dense });
});

test.for(["", "{", "null", '{"group":"shop","to":"nginx"}'])("the request %j is unreadable", (text) => {
  expect(decodeMoveRequest(text)).toBeUndefined();
});

const hold = { ingress: "ns/a", message: "A new scheme." };

test.for([
  { to: "albedo", says: [] },
  { to: "lbc", says: [] },
  { to: "albedo", steps: ["ModifyRule"], says: [/ModifyRule.*--accept-changes/] },
  { to: "albedo", steps: ["ModifyRule"], acceptsChanges: true, says: [] },
  { to: "albedo", members: [member([LBCS], { state: "deleted" })], says: [/ns\/a is leaving/] },
  { to: "albedo", holds: [hold], says: [/ns\/a is held/] },
  { to: "lbc", holds: [hold], inheritedHolds: [hold], says: [] },
  { to: "lbc", errors: ["Throttled."], says: [/Throttled/] },
  { to: "lbc", steps: ["DeleteRule"], says: [/work left: DeleteRule/] },
  { to: "lbc", members: [newcomer], says: [/Give it LBC's class/] },
  { to: "lbc", members: [member([ALBEDOS])], says: [/lacks LBC's finalizer/] },
  {
    to: "lbc",
    members: [limited],
    says: [/LBC would not enforce .*max-rules-per-namespace of IngressClass alb/],
  },
  { to: "lbc", members: [limited], acceptsChanges: true, says: [] },
  { to: "lbc", unbound: ["k8s-web"], says: [/k8s-web has no TargetGroupBinding/] },
])("obstacles %# of a move to $to: $says", ({ to, acceptsChanges, members = [ofLbc], says, ...row }) => {
  const { holds = [], ...facts } = row;
  const build = { holds, diagnostics: [], accepted: {} };
  const plan = { build, inheritedHolds: [], steps: [], errors: [], unbound: [], ...facts };
  expect(obstaclesTo({ to, acceptsChanges }, groupOf(...members), plan, true)).toEqual(
    says.map((it) => expect.stringMatching(it)),
  );
});
