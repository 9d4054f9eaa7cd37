// A route's entries in status.parents.

import { isEqual, uniqWith } from "es-toolkit";
import type { MemberId } from "../../../spec/alb.ts";
import { formatDiagnostic } from "../../../spec/diagnostic.ts";
import { findingsOf } from "../../common/status.ts";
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
import { parentIdOf, type Parent } from "../parents.ts";
import { NOT_FOUND } from "../routes/references.ts";
import { condition, messageOf, resolvedRefs, updated, type Condition } from "./conditions.ts";
import { lookupsOf } from "./lookups.ts";
import { errorsOf, hasJudged, ownErrorsOf, type GatewayProgress } from "./outcome.ts";
import {
  forChild,
  isProgrammedAt,
  notProgrammed,
  PENDING,
  programmed,
  unjudged,
  whyNoAddress,
  whyNotProgrammed,
} from "./programmed.ts";

const HAS_NO_HOST = notProgrammed(
  "Invalid",
  "The ALB has no rule for this route, because listeners that it is not attached to get all of its hosts. Attach it to those listeners, or change its hostnames.",
);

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
  const whole = (it: ParentReference): object => ({ namespace: route.namespace, ...withDefaults(it) });
  const isSame = (one: ParentReference, other: ParentReference): boolean => isEqual(whole(one), whole(other));
  // An edit of sectionName or port must not leave a moment with no accepted entry, or external-dns deletes the records.
  const isSameObject = (one: ParentReference, other: ParentReference): boolean =>
    parentIdOf(one, route.namespace) === parentIdOf(other, route.namespace);
  const isOwn = ({ controllerName }: ParentStatus): boolean => controllerName === GATEWAY_CONTROLLER;
  const own = (before ?? []).filter(isOwn);
  const awaited = facts.awaited.flatMap((group) => parentsIn(group, route));
  const isKept = (reference: ParentReference): boolean => {
    const { namespace = route.namespace } = reference;
    return (
      namespace !== (facts.watchNamespace ?? namespace) ||
      awaited.some((it) => isSameObject(it.reference, reference))
    );
  };
  const fresh = facts.reports.flatMap((report) => {
    return parentsIn(report.gateway.group, route).map((parent): ParentStatus => {
      const old = own.find((it) => isSame(it.parentRef, parent.reference));
      const last = old ?? own.find((it) => isSameObject(it.parentRef, parent.reference));
      const wasProgrammed = isProgrammedAt(old?.conditions, route.generation);
      const conditions =
        hasJudged(report) || parent.refusal
          ? conditionsOf(route, parent, report, { wasProgrammed, isPropagating: facts.isPropagating })
          : unjudged(last?.conditions, route.generation, report);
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
  return results.get(member) !== "refused" || findingsOf(member, report.holds).length > 0;
}

function parentsIn(group: GatewayGroup, route: GatewayRoute): readonly Parent[] {
  const child = lookupsOf(group).routes.get(idOf(route));
  return child?.route.uid === route.uid ? child.parents : [];
}

function conditionsOf(
  route: GatewayRoute,
  parent: Parent,
  report: GatewayProgress,
  progress: { readonly wasProgrammed: boolean; readonly isPropagating: boolean },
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
  const outcome =
    whyNotServed(member, parent, report) ??
    whyNotProgrammed(member, report, progress) ??
    (route.rules.length > 0 && accepted[member]?.rules.length === 0 ? HAS_NO_HOST : undefined) ??
    programmed("The ALB serves this version of the route.");
  if (!isRouteAccepted(member, report)) {
    const reason = errors.some(({ code }) => code === "IncompatibleFilters")
      ? "IncompatibleFilters"
      : UNSUPPORTED;
    return [condition("Accepted", false, reason, messages), references, outcome];
  }
  const valid = condition("Accepted", true, "Accepted", "The route is attached.");
  if (errors.length === 0) return [valid, references, outcome];
  const fallsBack = results.get(member) === "retained" || results.get(member) === "unrecorded";
  // A route that is deleted and created again starts at generation 1, and may fall back to its predecessor's version.
  const observedGeneration = Math.min(accepted[member]?.generation ?? Infinity, route.generation);
  const [first, ...others] = messages;
  const partial = condition("PartiallyInvalid", true, UNSUPPORTED, [
    `${fallsBack ? "Fall Back" : "Dropped Rule"}: ${first}`,
    ...others,
  ]);
  return [{ ...valid, ...(fallsBack && { observedGeneration }) }, references, partial, outcome];
}

/** Undefined unless the Gateway, or the listeners that this parentRef attaches to, keep the route back. */
function whyNotServed(
  member: MemberId,
  { listeners }: Parent,
  report: GatewayProgress,
): Condition | undefined {
  const { group, results, accepted, loadBalancer } = report.gateway;
  const isServed = (id: MemberId): boolean => accepted[id] !== undefined && !accepted[id].opensNoPort;
  const hasListener = isServed(group.id) && listeners.some(isServed);
  const isInForce = hasListener && results.get(member) === "accepted" && !report.pending.has(member);
  const ofGateway = forChild(whyNotProgrammed(group.id, report), report);
  if (ofGateway?.reason === "Held" && !isInForce) return ofGateway;
  if (!hasListener) {
    const message = `The ALB has none of the route's listeners. The status of ${describe(group.gateway)} or of the ListenerSet says why.`;
    return notProgrammed(PENDING, message);
  }
  if (errorsOf(member, report).length > ownErrorsOf(member, report).length) return ofGateway;
  return loadBalancer?.isActive ? undefined : forChild(whyNoAddress(report), report);
}

function withDefaults({ group = GATEWAY_API, kind = "Gateway", ...rest }: ParentReference): ParentReference {
  return { group, kind, ...rest };
}
