import { NOWHERE, reachesOverlap, reachOfPatterns, rememberWeakly } from "@albedo/model";
import type { WireCondition } from "./wire.ts";

/**
 * Gives a function that finds, in order, those of the rules that a request could match as well as the conditions.
 * Regexes, and conditions other than host and path, count as matching all.
 */
export function overlapFinder<Rule extends { readonly conditions: readonly WireCondition[] }>(
  rules: readonly Rule[],
): (conditions: readonly WireCondition[]) => Rule[] {
  // A rule that only attaches a staged target group matches no request.
  const live = rules.filter(
    ({ conditions }) => !conditions.some(({ SourceIpConfig }) => SourceIpConfig?.Values?.join() === NOWHERE),
  );
  const reaches = live.map(({ conditions }) => reachOf(conditions));
  return (conditions) => {
    const reach = reachOf(conditions);
    return live.filter((_, at) => reachesOverlap(reach, reaches[at] ?? reach));
  };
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
