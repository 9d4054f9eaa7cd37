import { matchOfPlaces } from "@albedo/model";
import { matchKey } from "../../rules/canonical.ts";
import { placesOfWire } from "../../rules/resize.ts";
import type { Keyed } from "../../rules/transition.ts";
import { forwardsOf, matchesNothing, toWireCondition, type RuleContent } from "../../rules/wire.ts";
import type { Owners } from "../owners.ts";
import { placesIn } from "./merged.ts";
import type { LiveRoutes, LiveRule, WantedRoutes, WantedRule } from "./types.ts";

/** Adds to the wanted rules each live rule that may be an unrecorded member's, behind the rule that it follows now. */
export function keepForeignRules(
  wanted: readonly (WantedRule & Keyed)[],
  live: readonly (LiveRule & Keyed)[],
  explained: readonly string[],
  { port, owners }: LiveRoutes,
  { compaction, identity }: Pick<WantedRoutes, "compaction" | "identity"> = {},
): (WantedRule & Keyed)[] {
  const all = [...wanted];
  const taken = new Set<WantedRule>();
  const sorted = live.toSorted((left, right) => left.priority - right.priority);
  let position = 0;
  for (const rule of sorted) {
    const forwards = forwardsOf(rule.actions);
    if (compaction && owners && (forwards.length === 0 || forwards.some((arn) => owners.mayBeShared(arn)))) {
      const successors = wanted.filter((it) => it.effect === rule.effect && sharesPlace(it, rule));
      position = Math.max(position, ...successors.map((it) => all.indexOf(it) + 1));
      const conditions = foreignPartOf(rule, successors, compaction.unrecorded, owners, port);
      // A part may have to be created as a rule of its own, and a rule without the stack's tags could not be changed again.
      const { tags, resourceTag } = conditions === rule.conditions ? {} : (identity ?? {});
      if (conditions)
        all.splice(position++, 0, {
          ...asForeign(rule),
          conditions,
          match: matchKey(conditions),
          tags,
          resourceTag,
        });
      continue;
    }
    const isExplained =
      forwards.length > 0
        ? forwards.every((arn) => explained.includes(arn))
        : owners?.explainsAnswer(rule, port);
    const candidates = wanted.filter(
      (it) => !taken.has(it) && it.match === rule.match && (isExplained || it.effect === rule.effect),
    );
    // Two members may have the very same rule. The wanted one is the copy that stands where it is wanted, or the last.
    const copies = sorted.filter(({ match, effect }) => match === rule.match && effect === rule.effect);
    const hasSpareCopy = copies.length - copies.indexOf(rule) > candidates.length;
    const same = candidates.find((it) => !hasSpareCopy || all.indexOf(it) <= position);
    if (same) {
      taken.add(same);
      position = Math.max(position, all.indexOf(same) + 1);
    } else if (!isExplained || (copies.length > 1 && forwards.length === 0))
      all.splice(position++, 0, asForeign(rule));
  }
  return all;
}

function sharesPlace(one: RuleContent, other: RuleContent): boolean {
  const places = placesOfWire(other.conditions);
  return [...placesOfWire(one.conditions).keys()].some((key) => places.has(key));
}

/**
 * A shared target group does not tell whose a rule is, and a merged rule may be an unrecorded member's only in part.
 * Gives the conditions of that part: what neither the rule's `successors` nor another member's record explains.
 */
function foreignPartOf(
  rule: LiveRule,
  successors: readonly WantedRule[],
  unrecorded: readonly string[],
  owners: Owners,
  port: number,
): RuleContent["conditions"] | undefined {
  const forwards = forwardsOf(rule.actions);
  const mayOwn = (arn: string): boolean => unrecorded.some((member) => owners.mayOwnTargetGroup(member, arn));
  if (matchesNothing(rule.conditions) || !forwards.every(mayOwn)) return undefined;
  const isRecorded = (part: RuleContent): boolean =>
    forwards.length > 0
      ? owners.ofPlacesIn(part).some((member) => !unrecorded.includes(member))
      : owners.explainsAnswer(part, port);
  const explained = placesIn([...successors, ...owners.partsOf(rule).filter(isRecorded)]);
  const places = placesOfWire(rule.conditions);
  const others = [...places].flatMap(([key, match]) => (explained.has(key) ? [] : [match]));
  if (others.length === 0) return undefined;
  const part = others.length < places.size && matchOfPlaces(others);
  return part ? part.map(toWireCondition) : rule.conditions;
}

function asForeign(rule: LiveRule & Keyed): WantedRule & Keyed {
  return { ...rule, tags: undefined, removableTags: [], askedBy: [] };
}
