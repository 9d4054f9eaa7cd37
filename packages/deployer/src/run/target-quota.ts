// All target groups on an ALB share its quota of targets. AWS hands it out first come, first served, so a backend with
// too many pods would take the room that another backend's rolling update frees for a moment. Albedo reserves that room.
import type { TargetHealth } from "@albedo/model";
import { sumBy } from "es-toolkit";
import type { CapUse } from "../plan/target-cap.ts";
import type { TargetSource } from "../plan/target-sources.ts";
import type { Room } from "../plan/targets.ts";
import type { Notice } from "../notice.ts";
import { quotas } from "../cache/catalogues.ts";
import type { Cloud } from "../cache/cloud.ts";
import { targetHealth } from "../cache/health.ts";
import { loadBalancers, targetGroups } from "../cache/inventory.ts";
import type { StateTable } from "../cache/process-state.ts";

const DEFAULT_QUOTA = 1000;
/** How long a backend that has fewer pods than before keeps its room: a Deployment's default progress deadline. */
const RESERVATION_MS = 10 * 60_000;

/** How many targets one target group has. */
interface Usage {
  /** Without draining targets. */
  readonly registered: number;
  readonly draining: number;
  /** The targets that a running pass is about to register. */
  readonly joining: number;
  readonly wanted: number;
  /** The highest recent count of registered targets. After `reservedUntil`, it falls to the count that is wanted. */
  readonly reserved: number;
  readonly reservedUntil: number;
  /** The ALB's quota as last read. The sweep drops the account's quotas from the cache for a moment. */
  readonly quota?: number;
}

type Known = readonly TargetHealth[];
type Planned = Pick<Usage, "wanted" | "joining">;

const UNUSED: Usage = { registered: 0, draining: 0, joining: 0, wanted: 0, reserved: 0, reservedUntil: 0 };

/** By target group ARN. */
const usages: StateTable<Usage> = {};

function countsOf(known: Known): Pick<Usage, "registered" | "draining"> {
  const draining = known.filter(({ state }) => state === "draining").length;
  return { registered: known.length - draining, draining };
}

/** A target group that has had no pass yet is counted from its last read, if there was one. */
function usageOf(cloud: Cloud, arn: string): Usage {
  const usage = cloud.state.get(usages, arn) ?? {
    ...UNUSED,
    ...countsOf(cloud.peek(targetHealth, arn) ?? []),
  };
  if (cloud.clock.now() < usage.reservedUntil) return usage;
  return { ...usage, reserved: Math.min(usage.reserved, usage.wanted), reservedUntil: Infinity };
}

/** Call before and after each change to a target group's targets. */
export function noteUsage(cloud: Cloud, arn: string, known: Known | undefined, news: Planned): void {
  const usage = { ...usageOf(cloud, arn), ...(known && countsOf(known)), ...news };
  const reserved = Math.max(usage.reserved, usage.registered);
  const reservedUntil =
    usage.wanted >= reserved ? Infinity : Math.min(usage.reservedUntil, cloud.clock.now() + RESERVATION_MS);
  cloud.state.set(usages, arn, { ...usage, reserved, reservedUntil, quota: quotaOf(cloud, usage) });
}

function quotaOf(cloud: Cloud, usage: Usage): number | undefined {
  return cloud.peek(quotas, cloud.vpcId)?.targets ?? usage.quota;
}

/** The ARNs of the other target groups on the same ALB. Undefined if the target group is not meant for an ALB. */
function neighboursOf(
  cloud: Cloud,
  source: TargetSource,
  stackSources: readonly TargetSource[],
): string[] | undefined {
  const listed = cloud.peek(targetGroups, cloud.vpcId) ?? [];
  let { loadBalancer } = source;
  if (source.stackId === undefined) {
    const attachedTo = listed.find(({ handle }) => handle === source.arn)?.LoadBalancerArns?.[0];
    const found = cloud.peek(loadBalancers, cloud.vpcId)?.find(({ handle }) => handle === attachedTo);
    if (found?.type !== "application") return undefined;
    loadBalancer = attachedTo;
  }
  // The listing may be minutes old, so it is asked only about target groups that were made elsewhere.
  const own = new Set(stackSources.map(({ arn }) => arn));
  return [
    ...stackSources.filter((it) => it.loadBalancer === loadBalancer && !it.leaving).map(({ arn }) => arn),
    ...listed
      .filter((it) => !own.has(it.handle) && it.LoadBalancerArns?.includes(loadBalancer ?? ""))
      .map(({ handle }) => handle),
  ].filter((arn) => arn !== source.arn);
}

/** `staying` counts the `known` targets that are wanted. */
export function roomFor(
  cloud: Cloud,
  source: TargetSource,
  stackSources: readonly TargetSource[],
  known: Known,
  staying: number,
): Room {
  const others = neighboursOf(cloud, source, stackSources)?.map((arn) => usageOf(cloud, arn));
  if (!others) return { allowed: Infinity, free: Infinity };
  const own = usageOf(cloud, source.arn);
  const total = (count: (usage: Usage) => number): number => sumBy(others, count);

  // AWS does not document whether draining targets count, and may not tell the quota. So Albedo normally just tries,
  // and lets AWS refuse. It counts instead while room is reserved, or while this target group is still unattached,
  // because AWS would then refuse another backend's targets, or the rule that attaches this target group.
  const isContested = others.some(({ registered, reserved }) => registered < reserved);
  const isAttached = known.some(({ state }) => state !== "initial" && state !== "unused");
  const mayTry = isAttached && !isContested;
  const isRaised = total(({ registered }) => registered) + countsOf(known).registered > DEFAULT_QUOTA;
  const quota = quotaOf(cloud, own) ?? (isRaised ? Infinity : undefined);

  const taken = total((it) => Math.max(it.registered + it.joining + it.draining, it.reserved)) + known.length;
  const free = Math.max(0, (quota ?? DEFAULT_QUOTA) - taken);
  const takenWithoutDraining = total((it) => Math.max(it.registered + it.joining, it.reserved)) + staying;
  const allowed = mayTry ? Math.max(0, (quota ?? Infinity) - takenWithoutDraining) : free;
  // With no target at all every request fails, so one target is always tried, unless it would take reserved room.
  const least = staying === 0 && (!isContested || own.reserved > 0) ? 1 : 0;
  return { allowed: Math.max(least, allowed), free };
}

/** Reserved room counts, so that a namespace's other backend does not take what a rolling update frees for a moment. */
export function capUseOf(cloud: Cloud, source: TargetSource, others: readonly TargetSource[]): CapUse {
  const countOf = ({ arn }: TargetSource): number => {
    const { registered, joining, reserved } = usageOf(cloud, arn);
    return Math.max(registered + joining, reserved);
  };
  return { own: usageOf(cloud, source.arn).reserved, others: sumBy(others, countOf) };
}

/** Undefined if all the wanted targets are registered. */
export function quotaNotice(cloud: Cloud, { arn, backend }: TargetSource): Notice | undefined {
  const { wanted, registered, draining, quota } = usageOf(cloud, arn);
  if (registered >= wanted) return undefined;
  const message = [
    `${wanted - registered} of the ${wanted} targets of Service ${backend.service}:${backend.port} are not registered,`,
    "because the load balancer or the target group has reached its AWS quota of targets.",
    ...(draining > 0 ? ["Draining targets may count until their deregistration delay ends."] : []),
    "Run fewer pods, use another load balancer, or raise the quota in AWS Service Quotas.",
    ...(quota === undefined
      ? ["Albedo sees a raised quota only if it may call elasticloadbalancing:DescribeAccountLimits."]
      : []),
  ].join(" ");
  return { code: "TargetQuotaExceeded", message, askedBy: [] };
}
