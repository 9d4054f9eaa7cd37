import { hostOfRegex, reachesOverlap, reachOfPatterns, rememberWeakly } from "@albedo/model";
import { sum } from "es-toolkit";
import { matchesNothing, type WireCondition } from "./wire.ts";

/** Comparing more pairs of patterns would hold up the event loop. After that, all rules count as overlapping. */
const MOST_PAIRS = 4_000_000;

/** A long pattern counts as several. */
function patternsIn({ hosts, paths }: ReturnType<typeof reachOf>): number {
  return sum([...hosts, ...paths].map(({ head, tail }) => 1 + (head.length + tail.length) / 128));
}

/**
 * Gives a function that finds, in order, those of the rules that a request could match as well as the conditions.
 * Conditions other than host and path, and regexes that stand for no host pattern, count as matching all.
 */
export function overlapFinder<Rule extends { readonly conditions: readonly WireCondition[] }>(
  rules: readonly Rule[],
): (conditions: readonly WireCondition[]) => Rule[] {
  const live = rules.filter(({ conditions }) => !matchesNothing(conditions));
  const reaches = live.map(({ conditions }) => reachOf(conditions));
  const patterns = sum(reaches.map(patternsIn));
  let pairs = 0;
  return (conditions) => {
    const reach = reachOf(conditions);
    pairs += patternsIn(reach) * patterns;
    if (pairs > MOST_PAIRS) return live;
    return live.filter((_, at) => reachesOverlap(reach, reaches[at] ?? reach));
  };
}

const reachOf = rememberWeakly((conditions: readonly WireCondition[]) =>
  reachOfPatterns(hostsOf(conditions), valuesOf(conditions, "path-pattern")?.Values ?? []),
);

function hostsOf(conditions: readonly WireCondition[]): string[] {
  const { Values = [], RegexValues = [] } = valuesOf(conditions, "host-header") ?? {};
  const patterns = RegexValues.map((source) => hostOfRegex(source) ?? "*");
  return [...Values.map((host) => host.toLowerCase()), ...patterns];
}

function valuesOf(
  conditions: readonly WireCondition[],
  field: string,
): Pick<WireCondition, "Values" | "RegexValues"> | undefined {
  const condition = conditions.find(({ Field }) => Field === field);
  return condition?.HostHeaderConfig ?? condition?.PathPatternConfig ?? condition;
}
