// Whether a pod's readiness gate may open.

import { nameOfMember } from "../spec/member.ts";
import { maxBy } from "es-toolkit";
import type { Pod } from "../spec/objects.ts";
import { endpointKey, type Endpoint, type TargetHealth } from "./health.ts";

export interface GateDecision {
  readonly reason: string;
  readonly message: string;
  /** The gate opens once the reason has stayed the same for this long. */
  readonly opensAfterMs: number;
}

export interface GatedTargetGroup {
  readonly name: string;
  readonly health: readonly TargetHealth[];
  /** The stack whose rules may not have existed yet when `health` was read. Until they do, every target is `unused`. */
  readonly unfinishedStack: string | undefined;
  /** The namespace's cap on targets keeps some pods out. */
  readonly isCapped?: boolean;
  targetOf(pod: Pod): Endpoint | undefined;
}

/** One port of a Service. */
export interface GatedBackend {
  /** The gates that are named after this backend's target groups. */
  readonly gates: readonly string[];
  /** Includes staged and retiring target groups. */
  readonly targetGroups: readonly GatedTargetGroup[];
  /** One decision for each target group that is asked for but does not exist. */
  readonly missing: readonly GateDecision[];
}

/** Long enough for the watches and the passes to catch up with objects that were applied a moment ago. */
const CATCH_UP_MS = 5000;
/** An ALB takes a few minutes to build. This is within a Deployment's default progress deadline of ten. */
const BUILD_MS = 5 * 60_000;

export const UNREAD = staysClosed("Unknown", "The pod's target groups have not been read from AWS yet.");

export function notBuilt(stackId: string): GateDecision {
  const message = `The ALB of ${nameOfMember(stackId)} does not route to this pod's Service yet.`;
  return { reason: "NotBuilt", message, opensAfterMs: BUILD_MS };
}

export function opensSoon(reason: string, message: string): GateDecision {
  return { reason, message, opensAfterMs: CATCH_UP_MS };
}

/** Requests may be flowing to the target group, so a rollout must not go on without the pod. */
function staysClosed(reason: string, message: string): GateDecision {
  return { reason, message, opensAfterMs: Infinity };
}

/**
 * A gate waits for every target group of the backend that it is named after. Replacing a target group changes that name,
 * so a gate that matches no backend waits for the backends that the pod's other gates do not cover.
 * `backends` are those that lead to the pod. `targetLimit` is 0 for no limit.
 */
export function decideGate(
  pod: Pod,
  gate: string,
  state: { backends: readonly GatedBackend[]; areStacksKnown: boolean; targetLimit: number },
): GateDecision {
  const { backends, areStacksKnown, targetLimit } = state;
  const own = backends.filter(({ gates }) => gates.includes(gate));
  const uncovered = backends.filter(({ gates }) => !pod.gates.some(({ type }) => gates.includes(type)));
  const decisions = (own.length > 0 ? own : uncovered).flatMap(({ targetGroups, missing }) => [
    ...targetGroups.map((targetGroup) => decideByHealth(pod, targetGroup, targetLimit)),
    ...missing,
  ]);
  return (
    maxBy(decisions, ({ opensAfterMs }) => opensAfterMs) ??
    (areStacksKnown
      ? opensSoon("NoTargetGroup", "No target group is left for this gate to wait for.")
      : UNREAD)
  );
}

function decideByHealth(pod: Pod, targetGroup: GatedTargetGroup, limit: number): GateDecision {
  const { name, health, unfinishedStack, isCapped } = targetGroup;
  const target = targetGroup.targetOf(pod);
  const registered = target && health.find((it) => endpointKey(it) === endpointKey(target));
  if (!registered) {
    const healthy = health.filter(({ state }) => state === "healthy").length;
    const isSettled = healthy > 0 && health.every(({ state }) => state === "healthy" || state === "draining");
    const isFull = (limit > 0 && healthy >= limit) || (isCapped && isSettled);
    if (!isFull) return staysClosed("NotRegistered", `The pod is not yet in ${name}.`);
    const message = `${name} is full of healthy targets, so an older pod has to make room for this one.`;
    return opensSoon("TargetGroupFull", message);
  }
  const { state, reason = "Elb.RegistrationInProgress" } = registered;
  const message = `The pod is ${state} in ${name}.`;
  if (state === "healthy") return { reason: "Healthy", message, opensAfterMs: 0 };
  if (reason === "Target.HealthCheckDisabled") return { reason, message, opensAfterMs: 0 };
  // A pod in a zone that the ALB lacks is also `unused`, while the other targets serve.
  if (state !== "unused" || health.some((it) => it.state !== "unused" && it.state !== "draining"))
    return staysClosed(reason, message);
  if (unfinishedStack !== undefined) return notBuilt(unfinishedStack);
  return opensSoon("NotInUse", `No rule sends requests to ${name}.`);
}
