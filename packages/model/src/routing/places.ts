// A place is one host and one path of a rule, with the rule's other conditions. So a rule with two hosts and two paths has
// four places, and a merged rule has the places of all the rules that it was merged from.

import type { Condition } from "../spec/alb.ts";
import { rememberWeakly } from "../spec/collections.ts";
import { keyOfConditions } from "./intersect.ts";
import { alwaysHolds, isRegex, PLACE_FIELDS, type Match } from "./matches.ts";

/** By key. A rule has at most five values, and so at most six places. */
export type Places = ReadonlyMap<string, Match>;

/** A rule needs a condition, so a `/*` stays if it is the only one. */
export const withoutNeedlessPath = rememberWeakly((match: Match): Match => {
  const needed = match.filter((condition) => !alwaysHolds(condition));
  return needed.length === 0 || needed.length === match.length ? match : needed;
});

/** `match` must fit one ALB rule. */
export const placesOf = rememberWeakly((match: Match): Places => {
  const places = withoutNeedlessPath(match).reduce<Match[]>(
    (all, condition) => all.flatMap((place) => singlesOf(condition).map((single) => [...place, single])),
    [[]],
  );
  return new Map(places.map((place) => [keyOfConditions(place), place]));
});

function singlesOf(condition: Condition): Condition[] {
  if (condition.field !== "host-header" && condition.field !== "path-pattern") return [condition];
  // AWS ignores the case of a host.
  const ignoresCase = condition.field === "host-header" && !isRegex(condition);
  return condition.values.map((it) => ({ ...condition, values: [ignoresCase ? it.toLowerCase() : it] }));
}

export function hasAllPlaces(wide: Places, narrow: Places): boolean {
  return narrow.size <= wide.size && [...narrow.keys()].every((key) => wide.has(key));
}

/** The conditions of a rule that has exactly these places of one rule. Undefined if no rule has just those. */
export function matchOfPlaces(places: readonly Match[]): Match | undefined {
  const match = (places[0] ?? []).map((condition, at) => {
    if (!PLACE_FIELDS.some((field) => field === condition.field)) return condition;
    return { ...condition, values: [...new Set(places.map((it) => it[at]?.values[0]))] } as Condition;
  });
  return placesOf(match).size === places.length ? match : undefined;
}
