// The status of the listeners of a Gateway or a ListenerSet.

import { formatDiagnostic, type Problem } from "../../../spec/diagnostic.ts";
import { AWAITS_CERTIFICATE } from "../../../spec/imports.ts";
import { findingsOf } from "../../common/status.ts";
import { UNSUPPORTED } from "../fields.ts";
import { isConflict, type GatewayListener } from "../listeners.ts";
import { GATEWAY_API, idOf, type Gateway, type ListenerSet } from "../objects.ts";
import { INVALID_CERTIFICATE } from "../resolve/listener.ts";
import { condition, messageOf, resolvedRefs, updated, type Condition } from "./conditions.ts";
import { lookupsOf } from "./lookups.ts";
import { ownErrorsOf, type GatewayProgress } from "./outcome.ts";
import {
  forChild,
  isProgrammedAt,
  mostTelling,
  notProgrammed,
  programmed,
  whyNoAddress,
  whyNotProgrammed,
} from "./programmed.ts";
import { isRouteAccepted } from "./route.ts";

export interface ListenerStatus {
  readonly name: string;
  readonly supportedKinds: readonly { readonly group: string; readonly kind: string }[];
  readonly attachedRoutes: number;
  readonly conditions: readonly Condition[];
}

export function listenersIn(object: Gateway | ListenerSet, { gateway }: GatewayProgress): GatewayListener[] {
  return lookupsOf(gateway.group).listeners.get(idOf(object)) ?? [];
}

/** What is wrong with the listener itself. */
export function faultsOf({ member, refusal }: GatewayListener, report: GatewayProgress): string[] {
  return refusal ? [messageOf(member, refusal)] : ownErrorsOf(member, report).map(formatDiagnostic);
}

/** external-dns deletes the records of a ListenerSet's listener that is not accepted, so a version that is kept counts. */
export function isListenerAccepted({ member, refusal }: GatewayListener, report: GatewayProgress): boolean {
  if (refusal) return false;
  return report.gateway.results.get(member) !== "refused" || ownErrorsOf(member, report).length === 0;
}

/** Whether the listener is accepted, and has a certificate if it needs one, or is about to. */
export function isUsable(listener: GatewayListener, report: GatewayProgress): boolean {
  return isListenerAccepted(listener, report) && !report.gateway.accepted[listener.member]?.opensNoPort;
}

export function listenerStatusesOf(
  object: Gateway | ListenerSet,
  report: GatewayProgress,
  before: readonly ListenerStatus[] | undefined,
  now: string,
): ListenerStatus[] {
  const { attachments } = lookupsOf(report.gateway.group);
  return listenersIn(object, report).map((listener) => {
    const { name, member, supportedKinds } = listener;
    const old = before?.find((it) => it.name === name)?.conditions;
    const wasProgrammed = isProgrammedAt(old, object.generation);
    return {
      name,
      supportedKinds: supportedKinds.map((kind) => ({ group: GATEWAY_API, kind })),
      attachedRoutes: (attachments.get(member) ?? []).filter(({ route }) =>
        isRouteAccepted(idOf(route), report),
      ).length,
      conditions: updated(old, conditionsOf(listener, report, wasProgrammed), object.generation, now),
    };
  });
}

function conditionsOf(
  listener: GatewayListener,
  report: GatewayProgress,
  wasProgrammed: boolean,
): Condition[] {
  const { member, refusal } = listener;
  const faults = faultsOf(listener, report);
  const conflict = isConflict(refusal) ? refusal.code : undefined;
  const references = resolvedRefs(member, [...listener.unresolved, ...unusableSecretsOf(listener, report)]);
  const awaited = findingsOf(member, report.diagnostics).filter(({ code }) => code === AWAITS_CERTIFICATE);
  const own = whyNotProgrammed(member, { ...report, diagnostics: awaited }, { wasProgrammed });
  const invalid = faults.length > 0 ? faults : isUsable(listener, report) ? undefined : references.message;
  return [
    isListenerAccepted(listener, report)
      ? condition("Accepted", true, "Accepted", "The listener is accepted.")
      : condition("Accepted", false, refusal?.code ?? UNSUPPORTED, faults),
    invalid
      ? notProgrammed(conflict ?? "Invalid", invalid)
      : (mostTelling([own, forChild(whyNoAddress(report), report)]) ??
        programmed("The ALB has this listener.")),
    references,
    conflict
      ? condition("Conflicted", true, conflict, faults)
      : condition("Conflicted", false, "NoConflicts", "The listener has no conflict."),
  ];
}

/** The references that are permitted, but give no certificate. */
function unusableSecretsOf(listener: GatewayListener, report: GatewayProgress): Problem[] {
  const { member, unresolved } = listener;
  // LBC ignores certificateRefs, so an ignored field matters only if nothing else gives the listener a certificate.
  const isIgnored = ({ field }: Problem): boolean =>
    field.at(-1) === "certificateRefs" && !isUsable(listener, report);
  return findingsOf(member, report.diagnostics)
    .filter((it) => it.code === INVALID_CERTIFICATE || isIgnored(it))
    .filter(({ field }) => !unresolved.some((it) => it.field.join() === field.join()))
    .map((it) => ({ ...it, code: INVALID_CERTIFICATE }));
}
