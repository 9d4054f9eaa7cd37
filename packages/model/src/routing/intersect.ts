// The requests that two rules have in common, as the conditions of a third rule.

import { uniq } from "es-toolkit";
import ipaddr from "ipaddr.js";
import { rememberWeakly, uniqueBy } from "../spec/collections.ts";
import type { Condition } from "../spec/alb.ts";
import { Comparisons } from "./comparisons.ts";
import { coversHost, hostConditions, hostValuesOf } from "./hosts.ts";
import { covers, isRegex, type Match } from "./matches.ts";
import { coversGlob } from "./patterns.ts";
import { endsOfHost, endsOverlap, reachesOverlap, reachOf, reachOfPatterns } from "./reach.ts";
import { split } from "./split.ts";

/** "none" if no request matches both. "unknown" if some may, but ALB conditions cannot describe exactly which. */
type Common<T> = T | "none" | "unknown";

/** A rule can have only one condition of each of these fields, so two of them must be made into one. */
const SINGLE_FIELDS = ["host-header", "path-pattern", "http-request-method", "source-ip"] as const;
type Single = Extract<Condition, { readonly field: (typeof SINGLE_FIELDS)[number] }>;

export function intersect(left: Match, right: Match): Common<Match> {
  if (!reachesOverlap(reachOf(left), reachOf(right))) return "none";
  if (covers(right, left)) return left;
  if (covers(left, right)) return right;
  const both = [...left, ...right];
  const singles = SINGLE_FIELDS.flatMap((field): Common<Condition>[] => {
    const [one, other] = both.filter((condition): condition is Single => condition.field === field);
    return one && other ? [commonCondition(one, other)] : one ? [one] : [];
  });
  if (singles.includes("none")) return "none";
  if (singles.includes("unknown")) return "unknown";
  const repeatable = both.filter(({ field }) => field === "http-header" || field === "query-string");
  const match = [
    ...uniqueBy(repeatable, (condition) => keyOfConditions([condition])),
    ...singles.filter((condition) => typeof condition === "object"),
  ];
  return "error" in split(match) ? "unknown" : match;
}

/** Equal for matches that differ only in the order of their conditions and values, which AWS does not keep. */
export const keyOfConditions = rememberWeakly((match: Match): string => {
  const keys = match.map((condition) => {
    const name = condition.field === "http-header" ? condition.name.toLowerCase() : "";
    const values = condition.values.map((value) =>
      typeof value === "string" ? value : JSON.stringify([value.key, value.value]),
    );
    return JSON.stringify([condition.field, name, isRegex(condition), values.toSorted()]);
  });
  return keys.toSorted().join();
});

const STEPS_PER_RULE = 30_000;

/** The part of one rule's requests that an old rule answered. */
export interface Overlap<Old> {
  readonly conditions: Match;
  readonly old: Old;
}

/**
 * Divides the requests of `match` among the `oldRules`, in the order in which an ALB tries those.
 * Requests that one of the `earlier` matches takes are left out, because they never reach `match`.
 * `isExact` is false if an overlap had to be left out, because no ALB conditions describe it or the `comparisons` ran out.
 */
export function overlapsWith<Old extends { readonly conditions: Match }>(
  match: Match,
  oldRules: readonly Old[],
  earlier: readonly Match[],
  comparisons = new Comparisons(STEPS_PER_RULE),
): { readonly overlaps: Overlap<Old>[]; readonly isExact: boolean } {
  const taken = [...earlier];
  const overlaps: Overlap<Old>[] = [];
  let isExact = true;
  for (const old of oldRules) {
    if (comparisons.isExhausted) break;
    if (!comparisons.mayOverlap(match, old.conditions)) continue;
    const common = comparisons.covers(old.conditions, match) ? match : intersect(match, old.conditions);
    if (common === "none") continue;
    const requests = common === "unknown" ? old.conditions : common;
    if (!taken.some((other) => comparisons.covers(other, requests))) {
      if (common === "unknown") isExact = false;
      else overlaps.push({ conditions: common, old });
      if (common !== "unknown") taken.push(common);
    }
    if (common !== "unknown" && covers(common, match)) break;
  }
  return { overlaps, isExact: isExact && !comparisons.isExhausted };
}

function commonCondition(one: Single, other: Single): Common<Condition> {
  if (covers([other], [one])) return one;
  if (covers([one], [other])) return other;
  if (one.field === "host-header") return commonHosts(one, other);
  if (isRegex(one) || isRegex(other)) return "unknown";
  const commonValue = one.field === "source-ip" ? commonNetwork : commonPattern;
  const values = commonValues(one.values, other.values, commonValue);
  return typeof values === "string" ? values : { ...one, values };
}

function commonValues(
  ours: readonly string[],
  theirs: readonly string[],
  commonValue: (left: string, right: string) => Common<{ readonly value: string }>,
): Common<string[]> {
  const found = ours.flatMap((left) => theirs.map((right) => commonValue(left, right)));
  if (found.includes("unknown")) return "unknown";
  const values = uniq(found.flatMap((each) => (typeof each === "object" ? [each.value] : [])));
  return values.length === 0 ? "none" : values;
}

function commonHosts(one: Condition, other: Condition): Common<Condition> {
  const [ours, theirs] = [hostValuesOf(one), hostValuesOf(other)];
  if (ours.regexes.length + theirs.regexes.length > 0) return "unknown";
  const hosts = commonValues(ours.patterns, theirs.patterns, commonHost);
  if (typeof hosts === "string") return hosts;
  const [condition, second] = hostConditions(hosts);
  return condition && !second ? condition : "unknown";
}

function commonHost(left: string, right: string): Common<{ readonly value: string }> {
  if (coversHost(right, left)) return { value: left };
  if (coversHost(left, right)) return { value: right };
  const [ours, theirs] = [endsOfHost(left), endsOfHost(right)];
  return !ours.isLiteral && !theirs.isLiteral && endsOverlap(ours, theirs) ? "unknown" : "none";
}

function commonPattern(left: string, right: string): Common<{ readonly value: string }> {
  if (coversGlob(right, left)) return { value: left };
  if (coversGlob(left, right)) return { value: right };
  const hasWildcards = [left, right].every((pattern) => /[*?]/.test(pattern));
  return hasWildcards && reachesOverlap(reachOfPatterns([], [left]), reachOfPatterns([], [right]))
    ? "unknown"
    : "none";
}

function commonNetwork(left: string, right: string): Common<{ readonly value: string }> {
  if (containsSource(right, left)) return { value: left };
  return containsSource(left, right) ? { value: right } : "none";
}

/** Whether every client that `narrow` admits, `wide` admits too. Each is a CIDR or the id of a prefix list. */
export function containsSource(wide: string, narrow: string): boolean {
  if (wide === narrow) return true;
  const [outer, inner] = [networkOf(wide), networkOf(narrow)];
  if (outer === undefined) return false;
  return inner === undefined ? wide === "0.0.0.0/0" : inner.startsWith(outer);
}

/** Lists of a thousand CIDRs are compared pair by pair, and parsing takes far longer than comparing. */
const networks = new Map<string, string>();
const MOST_NETWORKS = 10_000;

/** The address family, and then the bits of the prefix. */
function networkOf(source: string): string | undefined {
  const known = networks.get(source);
  if (known !== undefined || source.startsWith("pl-") || !ipaddr.isValidCIDR(source)) return known;
  const [address, length] = ipaddr.parseCIDR(source);
  const bits = address.toByteArray().map((byte) => byte.toString(2).padStart(8, "0"));
  if (networks.size >= MOST_NETWORKS) networks.clear();
  networks.set(source, [address.kind(), bits.join("").slice(0, length)].join(""));
  return networks.get(source);
}

/** The sources that admit just those clients which both lists admit. */
export function commonSources(left: readonly string[], right: readonly string[]): string[] {
  const fromLeft = left.filter(admittedBy(right));
  const isListed = admittedBy(fromLeft);
  return [...fromLeft, ...right.filter(admittedBy(left)).filter((source) => !isListed(source))];
}

/** As `containsSource` for any of the sources, with one lookup for each length of prefix among them. */
export function admittedBy(sources: readonly string[]): (source: string) => boolean {
  const listed = new Set(sources);
  const outer = new Set(sources.flatMap((source) => networkOf(source) ?? []));
  const lengths = uniq([...outer].map(({ length }) => length));
  return (source) => {
    const inner = networkOf(source);
    if (inner === undefined) return listed.has(source) || listed.has("0.0.0.0/0");
    return lengths.some((length) => outer.has(inner.slice(0, length)));
  };
}
