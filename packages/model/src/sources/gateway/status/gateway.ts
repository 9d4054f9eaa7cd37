// The status of a Gateway and of its ListenerSets. The group pass writes a Gateway's addresses.

import { formatDiagnostic } from "../../../spec/diagnostic.ts";
import { INVALID_PARAMETERS } from "../fields.ts";
import { describe, idOf, type Gateway, type ListenerSet } from "../objects.ts";
import { condition, findCondition, unknown, updated, type Condition } from "./conditions.ts";
import {
  faultsOf,
  isListenerAccepted,
  isUsable,
  listenersIn,
  listenerStatusesOf,
  type ListenerStatus,
} from "./listeners.ts";
import { lookupsOf } from "./lookups.ts";
import { errorsOf, hasJudged, type GatewayProgress } from "./outcome.ts";
import {
  asObstacle,
  isProgrammedAt,
  mostTelling,
  notProgrammed,
  PENDING,
  programmed,
  unjudged,
  whyNoAddress,
  whyNotProgrammed,
} from "./programmed.ts";

export interface ListenerSetStatus {
  readonly conditions?: readonly Condition[];
  readonly listeners?: readonly ListenerStatus[];
}

export interface GatewayStatus extends ListenerSetStatus {
  readonly attachedListenerSets?: number;
}

const NOT_VALID = "ListenersNotValid";
const NONE_USABLE = "None of its listeners can be served. The status of each says why.";
const SET_ATTACHED = "Albedo has attached this ListenerSet to its Gateway.";

/** A field that is absent from the result stays as it is. */
export function gatewayStatusOf(
  report: GatewayProgress,
  before: GatewayStatus | undefined,
  now: string,
): GatewayStatus {
  const { id, gateway, sets, listeners: all } = report.gateway.group;
  const stored = (wanted: Condition[]): Condition[] =>
    updated(before?.conditions, wanted, gateway.generation, now);
  if (!hasJudged(report))
    return { conditions: stored(unjudged(before?.conditions, gateway.generation, report)) };

  const accepted = acceptanceOf(report);
  const listeners = listenerStatusesOf(gateway, report, before?.listeners, now);
  const wasProgrammed = isProgrammedAt(before?.conditions, gateway.generation);
  const invalid =
    accepted.status === "False" ? accepted.message : !all.some((it) => isUsable(it, report)) && NONE_USABLE;
  const progress = invalid
    ? notProgrammed("Invalid", invalid)
    : (mostTelling([
        whyNoAddress(report),
        whyNotProgrammed(id, { ...report, diagnostics: [] }, { wasProgrammed }),
        unfinishedAmong(listeners, gateway, report, wasProgrammed),
      ]) ??
      // LBC's Gateways for NLBs read the ARN from this message.
      programmed(report.gateway.loadBalancer?.arn ?? ""));
  const attached = sets.filter(({ set }) => !refusalOfSet(set, report));
  return {
    conditions: stored([accepted, progress]),
    listeners,
    ...((gateway.allowedListeners || before?.attachedListenerSets !== undefined) && {
      attachedListenerSets: attached.length,
    }),
  };
}

export function listenerSetStatusOf(
  set: ListenerSet,
  report: GatewayProgress,
  before: ListenerSetStatus | undefined,
  now: string,
): ListenerSetStatus {
  const stored = (wanted: Condition[]): Condition[] =>
    updated(before?.conditions, wanted, set.generation, now);
  if (!hasJudged(report) && isAllowed(set, report))
    return { conditions: stored(unjudged(before?.conditions, set.generation, report)) };

  const listeners = listenerStatusesOf(set, report, before?.listeners, now);
  const refusal = refusalOfSet(set, report);
  const conditions = refusal
    ? ["Accepted", "Programmed"].map((type) => condition(type, false, refusal.code, refusal.message))
    : [
        condition("Accepted", true, "Accepted", SET_ATTACHED),
        unfinishedAmong(listeners, set, report, isProgrammedAt(before?.conditions, set.generation)) ??
          programmed("The ALB has its valid listeners."),
      ];
  return { conditions: stored(conditions), listeners };
}

/** For a set that names none of Albedo's Gateways. Only the message tells whether its status is Albedo's to take back. */
export function detachedSetStatusOf(
  set: ListenerSet,
  before: ListenerSetStatus | undefined,
  now: string,
): ListenerSetStatus | undefined {
  if (findCondition(before?.conditions, "Accepted")?.message !== SET_ATTACHED) return undefined;
  const message = "spec.parentRef no longer names a Gateway that Albedo serves.";
  const conditions = ["Accepted", "Programmed"].map((type) => unknown(type, message));
  return { conditions: updated(before?.conditions, conditions, set.generation, now), listeners: [] };
}

/** Undefined if AWS matches each usable listener. */
function unfinishedAmong(
  statuses: readonly ListenerStatus[],
  object: Gateway | ListenerSet,
  report: GatewayProgress,
  wasProgrammed: boolean,
): Condition | undefined {
  // A listener can become usable long after the others, as when its Secret is issued.
  const ignoresPending = wasProgrammed && !whyNoAddress(report);
  const reasons = listenersIn(object, report)
    .flatMap(
      (it, at) => (isUsable(it, report) && findCondition(statuses[at]?.conditions, "Programmed")) || [],
    )
    .filter(({ status, reason }) => status === "False" && !(ignoresPending && reason === PENDING));
  const found = mostTelling(reasons);
  return found && notProgrammed(found.reason, found.message);
}

function acceptanceOf(report: GatewayProgress): Condition {
  const { id, gateway, listeners } = report.gateway.group;
  const errors = errorsOf(id, report).filter((it) => !asObstacle(it));
  if (errors.length > 0) {
    const reason = errors.some(({ code }) => code === "UnsupportedAddress")
      ? "UnsupportedAddress"
      : INVALID_PARAMETERS;
    return condition("Accepted", false, reason, errors.map(formatDiagnostic));
  }
  const faults = listenersIn(gateway, report).flatMap((it) => faultsOf(it, report));
  if (faults.length === 0) return condition("Accepted", true, "Accepted", "The Gateway is valid.");
  return condition(
    "Accepted",
    listeners.some((it) => isListenerAccepted(it, report)),
    NOT_VALID,
    faults,
  );
}

function isAllowed(set: ListenerSet, { gateway }: GatewayProgress): boolean {
  return lookupsOf(gateway.group).allowedSets.has(idOf(set));
}

function refusalOfSet(
  set: ListenerSet,
  report: GatewayProgress,
): { code: string; message: string } | undefined {
  const { group, results } = report.gateway;
  const parent = describe(group.gateway);
  if (!isAllowed(set, report)) {
    const fix = "Have its owner add the namespace to spec.allowedListeners.namespaces.";
    return {
      code: "NotAllowed",
      message: `${parent} admits no ListenerSet of namespace ${set.namespace}. ${fix}`,
    };
  }
  if (results.get(group.id) === "refused" && acceptanceOf(report).status === "False")
    return { code: "ParentNotAccepted", message: `${parent} is not accepted. Its status says why.` };
  if (listenersIn(set, report).some((it) => isUsable(it, report))) return undefined;
  return { code: NOT_VALID, message: NONE_USABLE };
}
