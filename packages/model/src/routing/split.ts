// Splits a match that is too large for one ALB rule into several that together match the same requests.

import { range, sum } from "es-toolkit";
import { rememberWeakly, uniqueBy } from "../spec/collections.ts";
import { limits } from "../spec/limits.ts";
import type { Condition, QueryPair } from "../spec/alb.ts";
import type { Parsed } from "../spec/syntax.ts";
import { isRegex, type Match } from "./matches.ts";

export const MOST_VALUES = 5;
const MOST_WILDCARDS = 5;

/** A run of one condition's values. */
type Run = readonly [from: number, to: number];

/**
 * Conditions are ANDed and their values ORed, so each condition's values are cut into runs, and each
 * choice of one run per condition is a rule. A match that fits is given back as it is.
 */
export const split = rememberWeakly((conditions: Match): Parsed<readonly Match[]> => {
  const parts = splitAnew(conditions);
  return "error" in parts ? parts : { value: parts.value.map(withoutRepeats) };
});

/** AWS refuses a condition that has a value twice. Repeats are removed after the split: doing so before would change deployed rules. */
function withoutRepeats(conditions: Match): Match {
  const distinct = conditions.map(<C extends Condition>(condition: C): C => {
    const values = uniqueBy<string | QueryPair>(condition.values, (value) => JSON.stringify(value));
    return values.length === condition.values.length ? condition : { ...condition, values };
  });
  return distinct.every((condition, at) => condition === conditions[at]) ? conditions : distinct;
}

/** For a match that was accepted, and so can be split. */
export function partsOf(conditions: Match): readonly Match[] {
  const parts = split(conditions);
  if ("error" in parts) throw new Error(`A rule was accepted although ${parts.error}`);
  return parts.value;
}

export function fitsOneRule(conditions: Match): boolean {
  const weights = conditions.flatMap(wildcardsOf);
  return weights.length <= MOST_VALUES && sum(weights) <= MOST_WILDCARDS;
}

function splitAnew(conditions: Match): Parsed<readonly Match[]> {
  if (fitsOneRule(conditions)) return { value: [conditions] };
  const weights = conditions.map(wildcardsOf);
  const values = sum(weights.map((each) => each.length));
  if (conditions.length > MOST_VALUES) {
    return {
      error: `it has ${conditions.length} conditions, counting its host and path`,
      fix: `Use at most ${MOST_VALUES}, which is all that an ALB rule takes.`,
    };
  }
  const heaviest = weights.map((each) => each.reduce((most, weight) => Math.max(most, weight), 0));
  if (sum(heaviest) > MOST_WILDCARDS) {
    return {
      error: `values that must match together hold ${sum(heaviest)} wildcards`,
      fix: `Use at most ${MOST_WILDCARDS}, which is all that an ALB rule takes.`,
    };
  }
  const isHopeless = values > limits.rulesPerPath * MOST_VALUES;
  const cuts = isHopeless ? undefined : fewestCuts(weights, heaviest);
  if (cuts === undefined || rulesIn(cuts) > limits.rulesPerPath) {
    return {
      error: `its values need over ${limits.rulesPerPath} rules, as an ALB rule takes only ${MOST_VALUES}`,
      fix: "Use fewer values, or cover several with a wildcard or a regular expression.",
    };
  }
  return {
    value: conditions.reduce<readonly Match[]>(
      (rules, condition, index) =>
        rules.flatMap((rule) => (cuts[index] ?? []).map((run) => [...rule, narrowed(condition, run)])),
      [[]],
    ),
  };
}

/** Tries every way to share a rule's room among the conditions. A rule has at most five conditions, so there are few ways. */
function fewestCuts(weights: readonly (readonly number[])[], heaviest: readonly number[]): Run[][] {
  const wildcardShares = shares(heaviest, MOST_WILDCARDS);
  const oneEach = weights.map(() => 1);
  return shares(oneEach, MOST_VALUES)
    .flatMap((values) =>
      wildcardShares.map((wildcards) =>
        weights.map((each, index) => runsOf(each, values[index] ?? 0, wildcards[index] ?? 0)),
      ),
    )
    .reduce((best, cuts) => (rulesIn(cuts) < rulesIn(best) ? cuts : best));
}

/** Every way to divide `total` so that each party gets at least its minimum. */
function shares([least = 0, ...others]: readonly number[], total: number): number[][] {
  if (others.length === 0) return [[total]];
  return range(least, total - sum(others) + 1).flatMap((own) =>
    shares(others, total - own).map((rest) => [own, ...rest]),
  );
}

function runsOf(weights: readonly number[], mostValues: number, mostWildcards: number): Run[] {
  const runs: Run[] = [];
  let from = 0;
  let wildcards = 0;
  for (const [at, weight] of weights.entries()) {
    if (at - from === mostValues || wildcards + weight > mostWildcards) {
      runs.push([from, at]);
      from = at;
      wildcards = 0;
    }
    wildcards += weight;
  }
  return [...runs, [from, weights.length]];
}

function narrowed<C extends Condition>(condition: C, [from, to]: Run): C {
  return { ...condition, values: condition.values.slice(from, to) };
}

function wildcardsOf(condition: Condition): number[] {
  return condition.values.map((value: string | QueryPair) => {
    const text = typeof value === "string" ? value : (value.key ?? "") + value.value;
    return isRegex(condition) ? 0 : (text.match(/[*?]/g)?.length ?? 0);
  });
}

function rulesIn(cuts: readonly (readonly Run[])[]): number {
  return cuts.reduce((count, runs) => count * runs.length, 1);
}
