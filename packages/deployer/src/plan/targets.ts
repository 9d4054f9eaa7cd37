// Plans which targets of one target group to register and deregister.
import { plan, type Desired, type Plan } from "@albedo/engine";
import { endpointKey, memberOf, type Endpoint, type TargetHealth } from "@albedo/model";
import { TARGETS_PER_CALL, targetsKind } from "../kinds/targets/targets.ts";

export interface WantedTargets {
  readonly wanted: readonly Endpoint[];
  /** In a target group that other clusters share, the only targets that may be deregistered. */
  readonly removable: readonly Endpoint[] | undefined;
  /** Nothing is registered past this many targets, draining ones included. Zero for no limit. */
  readonly limit: number;
}

/** The room that the ALB's quota of targets leaves for one target group. */
export interface Room {
  /** How many new targets may be registered. */
  readonly allowed: number;
  /** How many new targets fit before any is deregistered. */
  readonly free: number;
}

interface LiveTargetGroup {
  readonly arn: string;
  /** The target group is in another VPC than the targets. */
  readonly isRemote: boolean;
  /** AWS last refused even a single target, for lack of quota. */
  readonly isFull: boolean;
  readonly known: readonly TargetHealth[];
  /** `staying` counts the known targets that are still wanted. */
  roomFor(staying: number): Room;
}

export interface TargetsPlan extends Plan {
  /** How many wanted targets the limit leaves out. */
  readonly omitted: number;
  /** How many targets are wanted, within the limit. */
  readonly wanted: number;
  /** How many new targets the plan registers. */
  readonly joining: number;
  /** The ALB's quota leaves some wanted targets out. */
  readonly lacksRoom: boolean;
  /** How many wanted targets the namespace's cap leaves out. */
  readonly overCap?: number;
}

/** A draining target counts as absent: it is registered again if it is wanted, and never waited for. */
export function planTargets({ wanted, removable, limit }: WantedTargets, live: LiveTargetGroup): TargetsPlan {
  const { arn, isRemote, isFull, known } = live;
  const registered = known.filter(({ state }) => state !== "draining");
  const isWanted = memberOf(wanted);
  const isRemovable = removable ? memberOf(removable) : () => true;
  const leaving = registered.filter((it) => !isWanted(it) && isRemovable(it));
  const staying = registered.length - leaving.length;
  const isRegistered = memberOf(registered);
  const unregistered = new Map(wanted.filter((it) => !isRegistered(it)).map((it) => [endpointKey(it), it]));
  const draining = new Set(known.filter(({ state }) => state === "draining").map(endpointKey));
  const absent = [...unregistered.keys()].filter((key) => !draining.has(key));
  const total = staying + unregistered.size;
  const asked = Math.min(absent.length, limit ? Math.max(0, limit - known.length) : Infinity);
  const omitted = absent.length - asked;

  const room = asked > 0 ? live.roomFor(total - absent.length) : { allowed: 0, free: 0 };
  // AWS would refuse every batch for a full target group, so only one batch is tried.
  const joining = Math.min(asked, room.allowed, isFull ? TARGETS_PER_CALL : Infinity);
  const isTight = asked > (isFull ? 0 : room.free);

  for (const key of absent.slice(joining)) unregistered.delete(key);

  // The engine is given only the targets that differ, because thousands may stay.
  const resource = (targets: readonly Endpoint[], yielding?: readonly Endpoint[]): Desired => ({
    kind: targetsKind.name,
    id: arn,
    spec: { arn, isRemote, staying, targets: targets.map(toEndpoint), yielding: yielding?.map(toEndpoint) },
  });
  const desired = resource([...unregistered.values()], isTight ? expendable(leaving, staying) : []);
  const steps = plan([targetsKind], [desired], { live: [{ ...resource(leaving), owned: true }] });
  return { ...steps, omitted, wanted: total - omitted, joining, lacksRoom: joining < asked };
}

function toEndpoint({ id, port, zone }: Endpoint): Endpoint {
  return { id, port, zone };
}

/** The leaving targets that may go first. If no target stays, one healthy target is left to answer requests. */
function expendable(leaving: readonly TargetHealth[], staying: number): Endpoint[] {
  const last = staying === 0 ? leaving.find(({ state }) => state === "healthy") : undefined;
  return leaving.filter((it) => it !== last);
}
