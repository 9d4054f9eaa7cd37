import { NOWHERE, reachesOverlap, reachOfPatterns, rememberWeakly } from "@albedo/model";
import type { WireCondition } from "./wire.ts";

/** False only if no request can match both. Regexes, and conditions other than host and path, count as matching all. */
export function mayOverlap(left: readonly WireCondition[], right: readonly WireCondition[]): boolean {
  return reachesOverlap(reachOf(left), reachOf(right));
}

export function matchesNothing(conditions: readonly WireCondition[]): boolean {
  return conditions.some(({ SourceIpConfig }) => SourceIpConfig?.Values?.join() === NOWHERE);
}

const reachOf = rememberWeakly((conditions: readonly WireCondition[]) =>
  reachOfPatterns(
    patternsOf(conditions, "host-header").map((host) => host.toLowerCase()),
    patternsOf(conditions, "path-pattern"),
  ),
);

function patternsOf(conditions: readonly WireCondition[], field: string): string[] {
  const condition = conditions.find(({ Field }) => Field === field);
  return (condition?.HostHeaderConfig ?? condition?.PathPatternConfig ?? condition)?.Values ?? [];
}
