// Edits of a compacted listener, where one rule may hold the hosts or paths of several members.
import type { Change } from "@albedo/engine";
import { hasAllPlaces, matchOfPlaces, type Condition } from "@albedo/model";
import { uniq } from "es-toolkit";
import { actionsKey } from "../../rules/canonical.ts";
import { describeRule } from "../../rules/describe.ts";
import { placesOfWire } from "../../rules/resize.ts";
import { toWireCondition, type RuleContent } from "../../rules/wire.ts";
import type { Owners } from "../owners.ts";
import type { LiveRule, WantedRule } from "./types.ts";

type Match = readonly Condition[];

/** The keys of every host and path that the rules have. */
export function placesIn(rules: readonly RuleContent[]): Set<string> {
  return new Set(rules.flatMap(({ conditions }) => [...placesOfWire(conditions).keys()]));
}

/** Deleting such a rule to make room would drop the requests of the members that stay in it. */
export function dropsWantedPlace(deleted: readonly RuleContent[], wanted: readonly RuleContent[]): boolean {
  const places = placesIn(wanted);
  return [...placesIn(deleted)].some((key) => places.has(key));
}

/** The pairs of a host and a path that `rule` has and `other` lacks. */
export function placesBeyond(rule: RuleContent, other: RuleContent): [string, Match][] {
  const others = placesOfWire(other.conditions);
  return [...placesOfWire(rule.conditions)].filter(([key]) => !others.has(key));
}

/**
 * For an edit that only adds or removes some of a rule's hosts or paths: those, and the members that they belong to.
 * The members that stay in the rule are neither told of the edit nor blamed for it.
 */
export function partialEdit(
  live: LiveRule,
  wanted: WantedRule,
  owners: Owners | undefined,
): { readonly changes: Change[]; readonly askedBy: readonly string[] } | undefined {
  const [added = [], removed = []] = [placesBeyond(wanted, live), placesBeyond(live, wanted)].map((places) =>
    places.map(([, match]) => match),
  );
  const before = placesOfWire(live.conditions);
  const isPartial = added.length + removed.length > 0 && removed.length < before.size;
  if (
    !isPartial ||
    actionsKey(live.actions, live.transforms) !== actionsKey(wanted.actions, wanted.transforms)
  )
    return undefined;

  const rulesOf = (places: readonly Match[]): RuleContent[] => {
    const whole = places.length > 0 && matchOfPlaces(places);
    return (whole ? [whole] : places).map((match) => ({ ...live, conditions: match.map(toWireCondition) }));
  };
  const joining = (wanted.parts ?? [wanted]).filter(
    ({ conditions }) => !hasAllPlaces(before, placesOfWire(conditions)),
  );
  const leaving = rulesOf(removed).flatMap((rule) => owners?.ofRule(rule) ?? []);
  const askedBy = uniq([...joining.flatMap((part) => part.askedBy), ...leaving]);
  const field = `part of rule ${live.priority}`;
  return {
    changes: [
      ...rulesOf(added).map((rule) => ({ field, after: describeRule(rule) })),
      ...rulesOf(removed).map((rule) => ({ field, before: describeRule(rule) })),
    ],
    askedBy: askedBy.length > 0 ? askedBy : wanted.askedBy,
  };
}
