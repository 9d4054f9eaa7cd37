// Works out what the cluster's ALBs serve, from the cluster. It reads AWS only for an ALB that another tool owns.
import { importsFor, planFor } from "@albedo/controller";
import { withStagedRules } from "@albedo/deployer";
import {
  adoptedGroupOf,
  assumedSecret,
  buildStack,
  describeMember,
  gatewayStackOf,
  isGatewayStack,
  isNamedByLbc,
  keyOf,
  kindOfMember,
  oidcSecretsOf,
  stackOf,
  summariseSecret,
  type Attached,
  type Build,
  type Diagnostic,
  type Group,
  type SecretReading,
} from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { locateCluster, withCluster } from "../connect/cluster.ts";
import { tellOfUnservedGateways } from "../connect/gateways.ts";
import { deployerOptionsOf, readingAws } from "../connect/online.ts";
import type { Setup } from "../connect/setup.ts";
import type { Note } from "../output/notes.ts";
import { albsOf, diagnosticsOf, type Built, type Desired, type Requested } from "./alb.ts";
import { withOwnersRules } from "./attached.ts";

export async function desiredByCluster(setup: Setup): Promise<Desired> {
  const { settings } = setup;
  return withCluster(await locateCluster(setup), {}, async (snapshot) => {
    const { view, ingresses, gateways, secrets, records } = snapshot;
    await tellOfUnservedGateways(snapshot);
    // Only AWS has the locks, but every group that Albedo serves has a record.
    const groups = [...ingresses.groups().values()].filter(
      (group) => !settings.besideLbc || records.get(group.id) || !isNamedByLbc(group),
    );
    const { attached, problems } = await readAttached(setup, snapshot, groups);
    const lookupsWith = (readings: ReadonlyMap<string, SecretReading>): Parameters<typeof stackOf>[1] => ({
      settings,
      service: view.service,
      secrets(namespace, name) {
        const reading = readings.get(keyOf({ namespace, name }));
        // The controller may be allowed to read a Secret that this user cannot.
        return reading && "error" in reading ? assumedSecret : summariseSecret(reading);
      },
    });
    const requested: Requested[] = await Promise.all([
      ...groups.map(async (group) => ({
        stack: stackOf(group, lookupsWith(await ingresses.secretsOf(group))),
      })),
      ...[...gateways.groups().values()].map(async (gateway) => {
        const readings = await secrets.follow(gateway.id, oidcSecretsOf(gateway));
        return { gateway, stack: gatewayStackOf(gateway, lookupsWith(readings)) };
      }),
    ]);
    const built = await Promise.all(
      withoutSharedAlbs(requested, snapshot).map((it) => asRecorded(it, snapshot, attached.get(it.stack.id))),
    );
    const notes = built.flatMap((each) => [...diagnosticsOf(each), ...unaccepted(each.build)]);
    const albs = albsOf(built).map((alb) => withOwnersRules(alb, attached.get(alb.group)));
    return { albs, notes: [...problems, ...notes], ignored: [], assumed: [] };
  });
}

/** A Gateway that adopts a group has that group's ALB. The group serves it until the Gateway's version is recorded. */
function withoutSharedAlbs(all: readonly Requested[], { records }: Snapshot): Requested[] {
  const idle = all.flatMap(({ gateway, stack: { id } }) => {
    const former = gateway && adoptedGroupOf(gateway);
    if (former === undefined) return [];
    if (!records.get(id)?.accepted[id]) return [id];
    const members = all.find(({ stack }) => stack.id === former)?.stack.members ?? [];
    return members.every(({ handsOverTo }) => handsOverTo === id) ? [former] : [];
  });
  return all.filter(({ stack }) => !idle.includes(stack.id));
}

async function asRecorded(
  requested: Requested,
  snapshot: Snapshot,
  attached: Attached | undefined,
): Promise<Built> {
  const { stack } = requested;
  const record = snapshot.records.get(stack.id);
  const { attachment } = record ?? stack;
  const present = stack.members.map(({ id }) => id);
  const moving = stack.members.filter(({ state }) => state === "moving").map(({ id }) => id);
  const build = buildStack(stack, snapshot.settings, {
    facts: {},
    imports: await importsFor(snapshot, snapshot.stacks.get(stack.id), record),
    live: [],
    attached: attached ?? (attachment && { attachment }),
    accepted: record?.accepted ?? {},
    hosts: {
      previous: record?.previous,
      unownedHosts: record?.unownedHosts,
      elsewhere: snapshot.hosts.lookupFor(stack.id)?.elsewhere,
    },
    compaction: record?.compaction,
    // Only AWS knows whether it would refuse an edit. So if the stack has a record, use the recorded versions.
    refused: new Set(record ? present : []),
    isFromRecord: true,
    // A member that is moving away or has vanished is served for as long as the record has it.
    waiting: new Set(moving.filter((key) => record?.accepted[key])),
    vanished: new Set(Object.keys(record?.accepted ?? {}).filter((key) => !present.includes(key))),
  });
  const spec = build.spec && withStagedRules(build.spec, record?.staged ?? []);
  return { ...requested, build: { ...build, spec }, retiring: record?.retiring };
}

/** By group id. If AWS cannot be read, the answer goes on without the owners' rules, and says so. */
async function readAttached(
  setup: Setup,
  snapshot: Snapshot,
  groups: readonly Group[],
): Promise<{ attached: Map<string, Attached | undefined>; problems: Note[] }> {
  const attached = new Map<string, Attached | undefined>();
  const wanted = groups.filter(({ id }) => snapshot.records.get(id)?.attachment);
  if (wanted.length === 0) return { attached, problems: [] };
  try {
    if (!setup.settings.clusterName) throw new Error("No controller has published the cluster's name.");
    await readingAws(setup, await deployerOptionsOf(setup), async ({ deployer }) => {
      for (const group of wanted) {
        const planned = await planFor({ ...snapshot, deployer }, snapshot.stacks.ofGroup(group), {
          cachedOnly: true,
          asRecorded: true,
        });
        attached.set(group.id, planned.attached);
      }
    });
    return { attached, problems: [] };
  } catch (error) {
    const message = `The rules of an attached ALB's owner could not be read, and one of them may take the request. ${(error as Error).message}`;
    const fix = "Use AWS credentials that may describe the cluster's load balancers.";
    return { attached, problems: [{ severity: "warning", code: "OwnersRulesUnread", message, fix }] };
  }
}

function unaccepted({ spec, results, diagnostics }: Build): Diagnostic[] {
  const explained = new Set(
    diagnostics.filter(({ severity }) => severity === "error").map(({ ingress }) => ingress),
  );
  // Without its Gateway no route is served, and the Gateway's error says why.
  if ([...explained].some(isGatewayStack) && !spec) return [];
  return [...results]
    .filter(([ingress, verdict]) => verdict === "refused" && !explained.has(ingress))
    .map(([ingress]) => ({
      severity: "error",
      code: "NotAccepted",
      ingress,
      object: describeMember(ingress),
      field: [],
      message: `The controller has accepted no version of this ${kindOfMember(ingress)}, so it has no rules.`,
      fix: "Read its status and Events with kubectl describe.",
    }));
}
