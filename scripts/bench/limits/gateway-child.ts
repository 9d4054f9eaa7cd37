// Runs one case of a Gateway in a process of its own, and prints the longest stretch of CPU in each phase as JSON.
import { setTimeout as sleep } from "node:timers/promises";
import { decodeRecord, type StackPlan, type StackRecord } from "@albedo/deployer";
import * as model from "@albedo/model";
import { cases } from "./cases.ts";
import { deployer, encoded, finish, job, longestStretch, settings } from "./harness.ts";

const NOW = "2030-01-01T00:00:00Z";
const secrets = new Map<string, never>();

function objectsOf(edition: number): model.GatewayObjects {
  const all = cases[job.index]?.gatewayObjects?.(edition) ?? [];
  const of = (kinds: RegExp): typeof all => all.filter(({ kind }) => kinds.test(kind));
  return {
    gatewayClasses: of(/^GatewayClass$/).map(model.projectGatewayClass),
    gateways: of(/^Gateway$/).map(model.projectGateway),
    listenerSets: of(/^ListenerSet$/).map(model.projectListenerSet),
    routes: of(/^HTTPRoute$/).map((raw) => model.projectRoute("HTTPRoute", raw)),
    grants: of(/^ReferenceGrant$/).map(model.projectReferenceGrant),
    configurations: of(/Configuration$/).map((raw) => model.projectConfiguration(raw.kind as never, raw)),
  };
}

function service(namespace: string, name: string): model.Service {
  const spec = { selector: { app: "web" }, ports: [{ port: 80, targetPort: 8080 }] };
  return model.projectService({ metadata: { uid: name, namespace, name }, spec });
}

let record: StackRecord | undefined;

async function plan(objects: model.GatewayObjects): Promise<[StackPlan, model.GatewayGroup]> {
  const [group] = model.assignGateways(objects).values();
  if (!group) throw new Error("The case has no Gateway.");
  const recorded = record && { ...record, isAwaited: () => false };
  const stack = model.gatewayStackOf(group, { settings, service, secrets, recorded });
  const planned = await deployer.planStack({ settings, secrets, record, stack });
  record = planned.record;
  return [planned, group];
}

/** The controller makes each object's status in a pass of its own. Here 1,000 are made in one stretch. */
async function makeStatuses({ build }: StackPlan, group: model.GatewayGroup): Promise<void> {
  const gateway = model.outcomeOf({ group, service }, secrets, { build });
  const { diagnostics, holds } = build;
  const nothing = { seen: new Map(), pending: new Map(), failures: [], delays: [], notices: [] };
  const report = { ...nothing, diagnostics, holds, convergedAt: 0, gateway };
  const facts = { reports: [report], awaited: [], watchNamespace: undefined, isPropagating: false };
  const objects = [
    group.gateway,
    ...group.sets.map(({ set }) => set),
    ...group.routes.map(({ route }) => route),
  ];
  for (const [at, object] of objects.entries()) {
    if (at % 1000 === 1) await sleep(2);
    if (!model.hasPlanned(gateway, object)) throw new Error(`${object.name} was not planned.`);
    if (object.kind === "Gateway") model.gatewayStatusOf(report, undefined, NOW);
    else if (object.kind === "ListenerSet") model.listenerSetStatusOf(object, report, undefined, NOW);
    else model.routeParentsOf(object, facts, undefined, NOW);
  }
}

let objects = objectsOf(0);
let last: [StackPlan, model.GatewayGroup] | undefined;
const deploy = await longestStretch(async () => {
  for (let round = 0; round < 2; round++) {
    last = undefined;
    last = await plan(objects);
    await deployer.applyStack(last[0]);
    await sleep(1);
  }
});
if (!last) throw new Error("Nothing was planned.");

const [planned, group] = last;
const { spec, accepted } = planned.build;
const status = await longestStretch(() => makeStatuses(planned, group));
const gates = await longestStretch(() =>
  model.routeClaimsIn("team0", { group, service }, settings, accepted),
);

// The edit is planned as after a restart, from the stored record.
const stored = encoded(record);
objects = objectsOf(1);
const edit = await longestStretch(async () => {
  record = stored === undefined ? undefined : decodeRecord(stored, model.gatewaySource);
  await sleep(1);
  await plan(objects);
});
encoded(record);
const rules = spec ? model.quotaUse(spec).rules : 0;
finish({ served: Object.keys(accepted).length, rules, longestMs: { deploy, edit, status, gates } });
