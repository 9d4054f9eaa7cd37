// Comparing what rules match.

import { rememberWeakly } from "../spec/collections.ts";
import type { Condition, QueryPair } from "../spec/alb.ts";
import { quote } from "../spec/text.ts";
import { coversHost, hostText, hostValuesOf } from "./hosts.ts";
import { coversGlob } from "./patterns.ts";

export type Match = readonly Condition[];

export const PLACE_FIELDS = ["host-header", "path-pattern"] as const;

export function isRegex(condition: Condition): boolean {
  return "regex" in condition && condition.regex === true;
}

/** The hosts or the paths of a rule, by kind. Regular expressions that all stand for host patterns count as `plain`. */
export function patternsIn(
  match: Match,
  field: "host-header" | "path-pattern",
): { readonly plain: readonly string[]; readonly regexes: readonly string[] } {
  const condition = match.find((each) => each.field === field);
  const values = condition ? textsOf(condition) : [];
  if (!condition || !isRegex(condition)) return { plain: values, regexes: [] };
  const { patterns } = hostValuesOf(condition);
  return patterns.length === values.length
    ? { plain: patterns, regexes: [] }
    : { plain: [], regexes: values };
}

/** Equal for matches that are written alike. */
export const keyOfMatch = rememberWeakly((match: Match): string =>
  JSON.stringify(match.map((each) => [subjectOf(each), isRegex(each), textsOf(each)])),
);

export function describeMatch(match: Match): string {
  const [host = "", path = ""] = PLACE_FIELDS.map((field) => {
    const { plain, regexes } = patternsIn(match, field);
    return (field === "host-header" && plain[0] ? hostText(plain[0]) : plain[0]) ?? regexes[0];
  });
  return quote(host + path || "/*");
}

/** True only if `wide` matches every request that `narrow` does. It may give false for some such pairs. */
export function covers(wide: Match, narrow: Match): boolean {
  return wide.every((needed) => alwaysHolds(needed) || narrow.some((given) => implies(given, needed)));
}

export function alwaysHolds(condition: Condition): boolean {
  return (
    condition.field === "path-pattern" &&
    !isRegex(condition) &&
    condition.values.some((value) => value === "/*" || value === "*")
  );
}

function implies(given: Condition, needed: Condition): boolean {
  if (subjectOf(given) !== subjectOf(needed)) return false;
  if (needed.field === "host-header") {
    const [narrow, wide] = [hostValuesOf(given), hostValuesOf(needed)];
    return (
      narrow.regexes.every((source) => wide.regexes.includes(source)) &&
      narrow.patterns.every((host) => wide.patterns.some((each) => coversHost(each, host)))
    );
  }
  if (isRegex(given) !== isRegex(needed)) return false;
  const isGlob = !isRegex(needed) && needed.field !== "query-string";
  const allowed = textsOf(needed);
  return textsOf(given).every((text) =>
    allowed.some((each) => (isGlob ? coversGlob(each, text) : each === text)),
  );
}

function subjectOf(condition: Condition): string {
  return condition.field === "http-header" ? `header ${condition.name.toLowerCase()}` : condition.field;
}

function textsOf(condition: Condition): readonly string[] {
  if (condition.field !== "query-string") return condition.values;
  return condition.values.map(({ key, value }: QueryPair) => JSON.stringify([key, value]));
}
