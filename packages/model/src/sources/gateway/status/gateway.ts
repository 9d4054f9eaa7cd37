// The status of a Gateway and of its ListenerSets. The group pass writes a Gateway's addresses.

import { formatDiagnostic } from "../../../spec/diagnostic.ts";
import { INVALID_PARAMETERS } from "../fields.ts";
import { DRY_RUN } from "../members.ts";
import { describe, type ListenerSet } from "../objects.ts";
import { condition, notProgrammed, updated, type Condition } from "./conditions.ts";
import {
  isProgrammedAt,
  lacksCertificate,
  listenersIn,
  listenerStatusesOf,
  refusalOf,
  type ListenerStatus,
} from "./listeners.ts";
import { errorsOf, progressOf, type GatewayProgress } from "./outcome.ts";

export interface ListenerSetStatus {
  readonly conditions?: readonly Condition[];
  readonly listeners?: readonly ListenerStatus[];
}

export interface GatewayStatus extends ListenerSetStatus {
  readonly attachedListenerSets?: number;
}

const NOT_VALID = "ListenersNotValid";

export function gatewayStatusOf(
  report: GatewayProgress,
  before: GatewayStatus | undefined,
  now: string,
): GatewayStatus {
  const { gateway, sets } = report.gateway.group;
  const accepted = acceptanceOf(report);
  const unserved = whyNotServed(report);
  const own = listenersIn(gateway, report).filter(
    (it) => !refusalOf(it, report) && !lacksCertificate(it, report),
  );
  const wasProgrammed = isProgrammedAt(before?.conditions, gateway.generation);
  const waiting = [report.gateway.group.id, ...own.map(({ member }) => member)]
    .map((member) => progressOf(member, { ...report, diagnostics: [] }))
    .find(({ state }) => state !== "Ready" && (state !== "Progressing" || !wasProgrammed));
  const programmed =
    (accepted.status === "False" ? condition("Programmed", false, "Invalid", accepted.message) : undefined) ??
    unserved ??
    (waiting && notProgrammed(waiting)) ??
    // LBC's Gateways for NLBs read the ARN from this message.
    condition("Programmed", true, "Programmed", report.gateway.loadBalancer?.arn ?? "");
  const attached = sets.filter(({ set, isAllowed }) => isAllowed && !refusalOfSet(set, report));
  return {
    conditions: updated(before?.conditions, [accepted, programmed], gateway.generation, now),
    listeners: listenerStatusesOf(gateway, report, unserved, before?.listeners, now),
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
  const unserved = whyNotServed(report);
  const listeners = listenerStatusesOf(set, report, unserved, before?.listeners, now);
  const refusal = refusalOfSet(set, report);
  const waiting = listeners
    .flatMap(({ conditions }) => conditions)
    .find(
      ({ type, status, reason }) =>
        type === "Programmed" && status === "False" && ["Pending", "Held", "Degraded"].includes(reason),
    );
  const conditions = refusal
    ? ["Accepted", "Programmed"].map((type) => condition(type, false, refusal.code, refusal.messages))
    : [
        condition("Accepted", true, "Accepted", "The Gateway has attached this ListenerSet."),
        waiting
          ? condition("Programmed", false, "Pending", waiting.message)
          : condition("Programmed", true, "Programmed", "The ALB has its valid listeners."),
      ];
  return { conditions: updated(before?.conditions, conditions, set.generation, now), listeners };
}

function acceptanceOf(report: GatewayProgress): Condition {
  const { id, gateway } = report.gateway.group;
  const errors = errorsOf(id, report).filter(({ code }) => code !== DRY_RUN);
  if (errors.length > 0) {
    const reason = errors.some(({ code }) => code === "UnsupportedAddress")
      ? "UnsupportedAddress"
      : INVALID_PARAMETERS;
    return condition("Accepted", false, reason, errors.map(formatDiagnostic));
  }
  const listeners = listenersIn(gateway, report);
  const refusals = listeners.flatMap((listener) => refusalOf(listener, report) ?? []);
  if (refusals.length === 0) return condition("Accepted", true, "Accepted", "The Gateway is valid.");
  return condition(
    "Accepted",
    refusals.length < listeners.length,
    NOT_VALID,
    refusals.flatMap(({ messages }) => messages),
  );
}

/** Undefined once an active ALB has the Gateway's address. */
function whyNotServed(report: GatewayProgress): Condition | undefined {
  const { group, loadBalancer } = report.gateway;
  if (loadBalancer?.isActive && group.gateway.published.includes(loadBalancer.hostname)) return undefined;
  const dryRun = errorsOf(group.id, report).find(({ code }) => code === DRY_RUN);
  if (dryRun) return condition("Programmed", false, "Pending", formatDiagnostic(dryRun));
  return (
    notProgrammed(progressOf(group.id, report)) ??
    condition("Programmed", false, "Pending", "The ALB has no address yet.")
  );
}

function refusalOfSet(
  set: ListenerSet,
  report: GatewayProgress,
): { code: string; messages: readonly string[] } | undefined {
  const { group, results } = report.gateway;
  const parent = describe(group.gateway);
  if (!group.sets.some((it) => it.set.uid === set.uid && it.set.name === set.name && it.isAllowed)) {
    const fix = "Have its owner add the namespace to spec.allowedListeners.namespaces.";
    return {
      code: "NotAllowed",
      messages: [`${parent} admits no ListenerSet of namespace ${set.namespace}. ${fix}`],
    };
  }
  if (results.get(group.id) === "refused" && acceptanceOf(report).status === "False")
    return { code: "ParentNotAccepted", messages: [`${parent} is not accepted. Its status says why.`] };
  const listeners = listenersIn(set, report);
  if (listeners.some((it) => !refusalOf(it, report) && !lacksCertificate(it, report))) return undefined;
  return { code: NOT_VALID, messages: ["None of its listeners can be served. The status of each says why."] };
}
