// A route's entries in status.parents.

import { isEqual, uniqWith } from "es-toolkit";
import type { MemberId } from "../../../spec/alb.ts";
import { formatDiagnostic, type Diagnostic } from "../../../spec/diagnostic.ts";
import { UNSUPPORTED } from "../fields.ts";
import type { GatewayGroup } from "../groups.ts";
import {
  describe,
  GATEWAY_API,
  GATEWAY_CONTROLLER,
  idOf,
  type GatewayRoute,
  type ParentReference,
} from "../objects.ts";
import type { Parent } from "../parents.ts";
import { NOT_FOUND } from "../routes/references.ts";
import { condition, messageOf, notProgrammed, resolvedRefs, updated, type Condition } from "./conditions.ts";
import { errorsOf, progressOf, type GatewayProgress } from "./outcome.ts";

export interface ParentStatus {
  readonly parentRef: ParentReference;
  readonly controllerName: string;
  readonly conditions?: readonly Condition[];
}

export interface RouteFacts {
  /** The reports of the route's Gateways that have planned this version of it. */
  readonly reports: readonly GatewayProgress[];
  /** Its other Gateways. Their entries stay as they are. */
  readonly awaited: readonly GatewayGroup[];
  /** The entries for parents outside this namespace are another Albedo's. */
  readonly watchNamespace: string | undefined;
  /** A change to its rules may not have reached every node of the ALB yet. */
  readonly isPropagating: boolean;
}

/** Keeps other controllers' entries. Albedo's own goes when its parentRef does. */
export function routeParentsOf(
  route: GatewayRoute,
  facts: RouteFacts,
  before: readonly ParentStatus[] | undefined,
  now: string,
): ParentStatus[] {
  const isSame = (one: ParentReference, other: ParentReference): boolean =>
    isEqual(
      ...([one, other].map((it) => ({ namespace: route.namespace, ...withDefaults(it) })) as [
        object,
        object,
      ]),
    );
  const isOwn = ({ controllerName }: ParentStatus): boolean => controllerName === GATEWAY_CONTROLLER;
  const awaited = facts.awaited.flatMap((group) => parentsIn(group, route));
  const isKept = (reference: ParentReference): boolean => {
    const { namespace = route.namespace } = reference;
    return (
      namespace !== (facts.watchNamespace ?? namespace) ||
      awaited.some((it) => isSame(it.reference, reference))
    );
  };
  const fresh = facts.reports.flatMap((report) => {
    return parentsIn(report.gateway.group, route).map((parent): ParentStatus => {
      const old = before?.find((it) => isOwn(it) && isSame(it.parentRef, parent.reference));
      const conditions = conditionsOf(route, parent, report, facts.isPropagating);
      return {
        parentRef: withDefaults(parent.reference),
        controllerName: GATEWAY_CONTROLLER,
        conditions: updated(old?.conditions, conditions, route.generation, now),
      };
    });
  });
  // Each entry keeps its position, or two controllers could reorder the list for ever.
  const inPlace = (before ?? []).flatMap((old) => {
    if (!isOwn(old)) return [old];
    return fresh.find((it) => isSame(it.parentRef, old.parentRef)) ?? (isKept(old.parentRef) ? old : []);
  });
  return uniqWith(
    [...inPlace, ...fresh],
    (one, other) => isOwn(one) && isOwn(other) && isSame(one.parentRef, other.parentRef),
  );
}

/**
 * external-dns deletes the records of a route that is not accepted. So a route stays accepted while any version of it is
 * served, while it is held, and while only its Gateway is at fault.
 */
export function isRouteAccepted(member: MemberId, report: GatewayProgress): boolean {
  const { results, accepted } = report.gateway;
  if (ownErrorsOf(member, report).length === 0) return true;
  if (results.get(member) === "accepted") return !accepted[member]?.dropped?.isAll;
  return results.get(member) !== "refused" || report.holds.some(({ ingress }) => ingress === member);
}

function parentsIn({ routes }: GatewayGroup, { uid }: GatewayRoute): readonly Parent[] {
  return routes.find(({ route }) => route.uid === uid)?.parents ?? [];
}

function ownErrorsOf(member: MemberId, report: GatewayProgress): Diagnostic[] {
  const gateway = describe(report.gateway.group.gateway);
  return errorsOf(member, report).filter(({ object }) => object !== gateway);
}

function conditionsOf(
  route: GatewayRoute,
  parent: Parent,
  report: GatewayProgress,
  isPropagating: boolean,
): Condition[] {
  const member = idOf(route);
  const { unresolved, results, accepted } = report.gateway;
  const errors = ownErrorsOf(member, report);
  const unknownGroups = errors
    .filter(({ code }) => code === "TargetGroupNotFound")
    .map((it) => ({ ...it, code: NOT_FOUND }));
  const references = resolvedRefs(member, [...(unresolved.get(member) ?? []), ...unknownGroups]);
  if (parent.refusal)
    return [condition("Accepted", false, parent.refusal.code, messageOf(member, parent.refusal)), references];

  const messages = errors.map(formatDiagnostic);
  const programmed =
    whyNotServed(parent, report) ??
    notProgrammed(progressOf(member, report, isPropagating)) ??
    condition("Programmed", true, "Programmed", "The ALB serves this version of the route.");
  if (!isRouteAccepted(member, report)) {
    const reason = errors.some(({ code }) => code === "IncompatibleFilters")
      ? "IncompatibleFilters"
      : UNSUPPORTED;
    return [condition("Accepted", false, reason, messages), references, programmed];
  }
  const valid = condition("Accepted", true, "Accepted", "The route is attached.");
  if (errors.length === 0) return [valid, references, programmed];
  const kept = results.get(member) === "retained" ? accepted[member] : undefined;
  const [first, ...others] = messages;
  const partial = condition("PartiallyInvalid", true, UNSUPPORTED, [
    `${kept ? "Fall Back" : "Dropped Rule"}: ${first}`,
    ...others,
  ]);
  return [
    { ...valid, ...(kept?.generation && { observedGeneration: kept.generation }) },
    references,
    partial,
    programmed,
  ];
}

/** Undefined if the ALB has at least one of the listeners that this parentRef attaches to. */
function whyNotServed({ listeners }: Parent, report: GatewayProgress): Condition | undefined {
  const { group, results, accepted } = report.gateway;
  const ofGateway = progressOf(group.id, report);
  if (ofGateway.state === "Held" || results.size === 0) return notProgrammed(ofGateway);
  const isServed = (member: MemberId): boolean =>
    accepted[member] !== undefined && !accepted[member].opensNoPort;
  if (isServed(group.id) && listeners.some(isServed)) return undefined;
  const message = `The ALB has none of the route's listeners. The status of ${describe(group.gateway)} or of the ListenerSet says why.`;
  return condition("Programmed", false, "Pending", message);
}

function withDefaults({ group = GATEWAY_API, kind = "Gateway", ...rest }: ParentReference): ParentReference {
  return { group, kind, ...rest };
}
