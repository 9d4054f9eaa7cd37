import { defineKind, plan, type Move, type Plan } from "@albedo/engine";
import { hasCode, isNotFound } from "../aws/errors.ts";
import type { Binding } from "../group/bindings.ts";
import { chunks, isolateFailures, without, type Isolated } from "../lists.ts";
import type { Cloud, Table } from "../state/cloud.ts";
import { endpointKey, targetHealth, type Endpoint, type TargetHealth } from "../state/health.ts";
import { blocksOf, isInAny, subnets } from "../state/network.ts";
import { gatherBurst, noteRegistration } from "./target-bursts.ts";

interface Spec {
  readonly arn: string;
  /** The target group lies in another VPC than the targets. */
  readonly isRemote: boolean;
  readonly targets: readonly Endpoint[];
}

interface Delta extends Spec {
  readonly operation: "RegisterTargets" | "DeregisterTargets";
}

const TARGETS_PER_CALL = 200;
const REFUSALS_NAMED = 5;
// All target groups share 4 calls a second, so one full of bad targets must not spend them all.
const CALLS_TO_ISOLATE = 20;
const CALLS_TO_RETRY = 5;

/** By target group ARN. They are retried apart, so that they do not fail each new batch again. */
const refusedTargets: Table<readonly Endpoint[]> = { load: async () => [] };

export const targets = defineKind<Cloud, Spec, Delta>({
  name: "Targets",
  fields: { arn: { change: "replace" }, isRemote: { change: "ignore" }, targets: { change: "update" } },

  expand(live, { arn, isRemote, targets: wanted }) {
    const chains = (operation: Delta["operation"], side: string, all: readonly Endpoint[]): Move<Delta>[][] =>
      chunks(all, TARGETS_PER_CALL).map((some) => [
        {
          label: operation,
          changes: some.map((target) => ({ field: "target", [side]: endpointKey(target) })),
          input: { operation, arn, isRemote, targets: some },
        },
      ]);
    const leaving = without(live.targets, wanted, endpointKey);
    const [first = [], ...registrations] = chains(
      "RegisterTargets",
      "after",
      without(wanted, live.targets, endpointKey),
    );
    const deregistrations = chains("DeregisterTargets", "before", leaving);
    // The last targets may still work, so they go only once others have been let in.
    return leaving.length === live.targets.length
      ? [[...first, ...deregistrations.flat()], ...registrations]
      : [first, ...registrations, ...deregistrations];
  },

  async move(cloud, delta) {
    const attempt = (some: readonly Endpoint[], budget: number): Promise<Isolated<Endpoint>> =>
      isolateFailures(
        some,
        (part) => send(cloud, { ...delta, targets: part }),
        (error) => hasCode(error, "InvalidTarget", "ValidationError"),
        budget,
      );
    const known = await cloud.read(refusedTargets, delta.arn);
    const fresh = without(delta.targets, known, endpointKey);
    const asked = new Set(delta.targets.map(endpointKey));
    const again = known.filter((it) => asked.has(endpointKey(it)));
    const news = await attempt(fresh, CALLS_TO_ISOLATE);
    const retried = await attempt(again, CALLS_TO_RETRY);
    if (delta.operation === "RegisterTargets") noteRegistration(cloud, delta.arn);
    const error = news.error ?? retried.error;
    if (!error) return;

    // Those that were not reached go first next time, so that each gets its turn.
    const refused = [...retried.untried, ...retried.failed, ...news.failed];
    cloud.assume(refusedTargets, delta.arn, refused);
    // A subnet that is newer than the cache makes its addresses look foreign.
    cloud.drop(subnets, cloud.vpcId);
    const left = [...refused, ...news.untried].map(endpointKey).toSorted();
    const more = left.length > REFUSALS_NAMED ? ` and ${left.length - REFUSALS_NAMED} more` : "";
    throw new Error(`AWS refuses ${left.slice(0, REFUSALS_NAMED).join(", ")}${more}. ${error.message}`);
  },
});

async function send(cloud: Cloud, { operation, arn, isRemote, targets: some }: Delta): Promise<void> {
  const isRegistration = operation === "RegisterTargets";
  const hasAddresses = some.some(({ id }) => !id.startsWith("i-"));
  const blocks = hasAddresses
    ? await cloud.read(subnets, cloud.vpcId).then(blocksOf, () => undefined)
    : undefined;
  // AWS wants this zone for an address outside the VPC's subnets, and refuses it for one inside.
  const Targets = some.map(({ id, port }) => ({
    Id: id,
    Port: port,
    AvailabilityZone: hasAddresses && (isRemote || (blocks && !isInAny(blocks, id))) ? "all" : undefined,
  }));
  // Only a target's latest write is replayed: a deregistration and then a registration would reset it to "initial".
  const update = (all: readonly TargetHealth[], _: unknown, keys: ReadonlySet<string>): TargetHealth[] => {
    const isNamed = (target: Endpoint): boolean => keys.has(endpointKey(target));
    if (!isRegistration)
      return all.map((it) =>
        isNamed(it) && it.state !== "draining" ? { id: it.id, port: it.port, state: "draining" } : it,
      );
    const staying = all.filter((it) => !isNamed(it) || it.state !== "draining");
    const joining = without(some.filter(isNamed), staying, endpointKey);
    return [...staying, ...joining.map((it) => ({ ...it, state: "initial" }))];
  };
  const effect = { table: targetHealth, key: arn, parts: some.map(endpointKey), update };
  await cloud.write(operation, { TargetGroupArn: arn, Targets }, effect);
}

export interface TargetsInput {
  readonly wanted: readonly Endpoint[];
  /** In a target group that other clusters share, the only targets that may be deregistered. */
  readonly removable: readonly Endpoint[] | undefined;
  /** Nothing is registered past this many targets, draining ones included. Zero for no limit. */
  readonly limit: number;
}

export interface TargetsPlan extends Plan {
  /** How many wanted targets the limit leaves out. */
  readonly omitted: number;
}

/** A draining target counts as absent: it is registered again if it is wanted, and never waited for. */
export async function planTargets(
  cloud: Cloud,
  { arn, vpcId = cloud.vpcId, leaving }: Binding,
  { wanted, removable, limit }: TargetsInput,
): Promise<TargetsPlan> {
  const known = await cloud.read(targetHealth, arn).catch((error: unknown) => {
    if (leaving && isNotFound(error)) return [];
    throw error;
  });
  const registered = known.filter(({ state }) => state !== "draining");
  const others = removable ? without<Endpoint>(registered, removable, endpointKey) : [];
  const distinct = [...new Map([...wanted, ...others].map((it) => [endpointKey(it), it])).values()];
  const room = limit ? Math.max(0, limit - known.length) : Infinity;
  const omitted = without(distinct, known, endpointKey).slice(room);
  const resource = (endpoints: readonly Endpoint[]): { kind: string; id: string; spec: Spec } => ({
    kind: targets.name,
    id: arn,
    spec: { arn, isRemote: vpcId !== cloud.vpcId, targets: endpoints.map(({ id, port }) => ({ id, port })) },
  });
  const desired = resource(without(distinct, omitted, endpointKey));
  const steps = plan([targets], [desired], { live: [{ ...resource(registered), owned: true }] });
  return { ...gatherBurst(cloud, arn, steps), omitted: omitted.length };
}
