// The status of the listeners of a Gateway or a ListenerSet.

import { formatDiagnostic } from "../../../spec/diagnostic.ts";
import { AWAITS_CERTIFICATE } from "../../../spec/imports.ts";
import { UNSUPPORTED } from "../fields.ts";
import { isConflict, type GatewayListener } from "../listeners.ts";
import { GATEWAY_API, idOf, type Gateway, type ListenerSet } from "../objects.ts";
import { INVALID_CERTIFICATE } from "../resolve/listener.ts";
import { condition, messageOf, notProgrammed, resolvedRefs, updated, type Condition } from "./conditions.ts";
import { errorsOf, progressOf, type GatewayProgress } from "./outcome.ts";
import { isRouteAccepted } from "./route.ts";

export interface ListenerStatus {
  readonly name: string;
  readonly supportedKinds: readonly { readonly group: string; readonly kind: string }[];
  readonly attachedRoutes: number;
  readonly conditions: readonly Condition[];
}

export function listenersIn(object: Gateway | ListenerSet, { gateway }: GatewayProgress): GatewayListener[] {
  return gateway.group.listeners.filter(({ declaredBy }) => idOf(declaredBy) === idOf(object));
}

/** Why the listener is not accepted. An error that keeps the whole Gateway out is not the listener's. */
export function refusalOf(
  { member, refusal }: GatewayListener,
  report: GatewayProgress,
): { code: string; messages: string[] } | undefined {
  if (refusal) return { code: refusal.code, messages: [messageOf(member, refusal)] };
  const ofGateway = new Set(errorsOf(report.gateway.group.id, report).map(({ code }) => code));
  const errors = errorsOf(member, report).filter(({ code }) => !ofGateway.has(code));
  return errors.length > 0 ? { code: UNSUPPORTED, messages: errors.map(formatDiagnostic) } : undefined;
}

/** Whether the listener has no certificate, and none is about to be imported. */
export function lacksCertificate({ member }: GatewayListener, { gateway }: GatewayProgress): boolean {
  return gateway.accepted[member]?.opensNoPort === true;
}

/** `ofGateway` is the Gateway's Programmed condition, if that is false. */
export function listenerStatusesOf(
  object: Gateway | ListenerSet,
  report: GatewayProgress,
  ofGateway: Condition | undefined,
  before: readonly ListenerStatus[] | undefined,
  now: string,
): ListenerStatus[] {
  const accepted = report.gateway.group.routes.filter((child) => isRouteAccepted(idOf(child.route), report));
  return listenersIn(object, report).map((listener) => {
    const { name, member, supportedKinds } = listener;
    const old = before?.find((it) => it.name === name)?.conditions;
    const wasProgrammed = isProgrammedAt(old, object.generation);
    return {
      name,
      supportedKinds: supportedKinds.map((kind) => ({ group: GATEWAY_API, kind })),
      attachedRoutes: accepted.filter(({ parents }) => parents.some((it) => it.listeners.includes(member)))
        .length,
      conditions: updated(
        old,
        conditionsOf(listener, report, ofGateway, wasProgrammed),
        object.generation,
        now,
      ),
    };
  });
}

/** An object that was programmed stays so while only its routes are being changed. */
export function isProgrammedAt(conditions: readonly Condition[] | undefined, generation: number): boolean {
  return Boolean(
    conditions?.some(
      (it) => it.type === "Programmed" && it.status === "True" && it.observedGeneration === generation,
    ),
  );
}

function conditionsOf(
  listener: GatewayListener,
  report: GatewayProgress,
  ofGateway: Condition | undefined,
  wasProgrammed: boolean,
): Condition[] {
  const { member, unresolved } = listener;
  const own = report.diagnostics.filter(({ ingress }) => ingress === member);
  const unusable = own.filter(
    ({ code, field }) =>
      code === INVALID_CERTIFICATE && !unresolved.some((it) => it.field.join() === field.join()),
  );
  const refusal = refusalOf(listener, report);
  const conflict = isConflict(listener.refusal) ? refusal : undefined;
  const references = resolvedRefs(member, [...unresolved, ...unusable]);

  const programmed = (): Condition => {
    if (refusal) return condition("Programmed", false, conflict?.code ?? "Invalid", refusal.messages);
    if (lacksCertificate(listener, report))
      return condition("Programmed", false, "Invalid", references.message);
    const progress = progressOf(member, {
      ...report,
      diagnostics: own.filter(({ code }) => code === AWAITS_CERTIFICATE),
    });
    const waiting = wasProgrammed && progress.state !== "Held" ? undefined : notProgrammed(progress);
    return waiting ?? ofGateway ?? condition("Programmed", true, "Programmed", "The ALB has this listener.");
  };
  return [
    condition(
      "Accepted",
      !refusal,
      refusal?.code ?? "Accepted",
      refusal?.messages ?? "The listener is valid.",
    ),
    programmed(),
    references,
    condition(
      "Conflicted",
      Boolean(conflict),
      conflict?.code ?? "NoConflicts",
      conflict?.messages ?? "The listener has no conflict.",
    ),
  ];
}
