// The condition Programmed: whether AWS matches an object. The health of its targets does not count.

import type { MemberId } from "../../../spec/alb.ts";
import { formatDiagnostic, type Diagnostic } from "../../../spec/diagnostic.ts";
import { statusOf, type GroupProgress } from "../../common/status.ts";
import { DRY_RUN } from "../members.ts";
import { describe } from "../objects.ts";
import {
  condition,
  findCondition,
  isOwnCondition,
  unknown,
  type Condition,
  type Conditions,
} from "./conditions.ts";
import { errorsOf, type GatewayProgress } from "./outcome.ts";

export const PENDING = "Pending";
const DEGRADED = "Degraded";
const NO_RESOURCES = "NoResources";

export function programmed(message: string): Condition {
  return condition("Programmed", true, "Programmed", message);
}

export function notProgrammed(reason: string, messages: string | readonly string[]): Condition {
  return condition("Programmed", false, reason, messages);
}

export function isProgrammedAt(conditions: Conditions, generation: number): boolean {
  const stored = findCondition(conditions, "Programmed");
  return stored?.status === "True" && stored.observedGeneration === generation;
}

/**
 * Undefined if AWS matches the member. Deployment tools act on each change of this condition. So a version that
 * `wasProgrammed` stays so while other objects' edits are applied, and while calls fail that it does not depend on.
 */
export function whyNotProgrammed(
  member: MemberId,
  report: GroupProgress,
  { wasProgrammed = false, isPropagating = false } = {},
): Condition | undefined {
  const needsNoCall = wasProgrammed && !report.pending.has(member);
  const { state, problems, holds } = statusOf(member, {
    version: { uid: "", generation: 0, annotations: 0 },
    reports: [needsNoCall ? { ...report, failures: [] } : report],
    backends: [],
    failures: [],
    isPropagating,
  });
  if (state === "Ready" || (state === "Progressing" && wasProgrammed)) return undefined;
  const messages = (state === "Held" ? holds : problems).map(({ message }) => message);
  return notProgrammed(state === "Progressing" ? PENDING : state, messages);
}

/** The Gateway's condition as a route or a ListenerSet may show it. A hold can name other namespaces' hosts and backends. */
export function forChild(
  ofGateway: Condition | undefined,
  { gateway }: GatewayProgress,
): Condition | undefined {
  if (ofGateway?.reason !== "Held") return ofGateway;
  return notProgrammed("Held", `${describe(gateway.group.gateway)} is held, and its status says why.`);
}

/** A fault tells a reader more than a wait, which it may well be causing. */
export function mostTelling(reasons: readonly (Condition | undefined)[]): Condition | undefined {
  return reasons.find((it) => it && it.reason !== PENDING) ?? reasons.find(Boolean);
}

/** Undefined unless the error keeps a valid Gateway from getting an ALB. */
export function asObstacle(error: Diagnostic): Condition | undefined {
  if (error.code === DRY_RUN) return notProgrammed(PENDING, formatDiagnostic(error));
  // The record keeps only the message of a refusal, which has AWS's error code.
  const isOverQuota = error.code === "RefusedByAws" && error.message.includes("TooManyLoadBalancers");
  return isOverQuota ? notProgrammed(NO_RESOURCES, formatDiagnostic(error)) : undefined;
}

/** Undefined once an active ALB has the Gateway's address. */
export function whyNoAddress(report: GatewayProgress): Condition | undefined {
  const { group, loadBalancer } = report.gateway;
  if (loadBalancer?.isActive && group.gateway.published.includes(loadBalancer.hostname)) return undefined;
  const obstacle = errorsOf(group.id, report).map(asObstacle).find(Boolean);
  if (obstacle) return obstacle;
  return whyNotProgrammed(group.id, report) ?? notProgrammed(PENDING, "The ALB has no address yet.");
}

/**
 * An object's conditions while no plan judges it. What was found earlier stays, with the generation that it was found
 * for, so that an outage of AWS neither accepts an invalid route nor has external-dns delete a valid one's records.
 */
export function unjudged(before: Conditions, generation: number, report: GatewayProgress): Condition[] {
  const { id, gateway } = report.gateway.group;
  const known = (before ?? []).filter((it) => isOwnCondition(it) && it.status !== "Unknown");
  const stored = findCondition(known, "Programmed");
  const isFinal = stored?.observedGeneration === generation && ![PENDING, DEGRADED].includes(stored.reason);
  const reason = whyNotProgrammed(id, { ...report, diagnostics: [] });
  // Under a mistyped --cluster-name the whole plan is held, and only this condition gives the command that approves it.
  if (isFinal && !gateway.deleting && reason?.reason !== "Held") return known;
  return [
    findCondition(known, "Accepted") ?? unknown("Accepted", "Albedo has not checked this object yet."),
    ...known.filter(({ type }) => type !== "Accepted" && type !== "Programmed"),
    reason ?? notProgrammed(PENDING, "The Gateway is being deleted."),
  ];
}
