import { matchOfPlaces } from "@albedo/model";
import { matchKey } from "../../rules/canonical.ts";
import { placesOfWire } from "../../rules/resize.ts";
import type { Keyed } from "../../rules/transition.ts";
import { forwardsOf, matchesNothing, toWireCondition } from "../../rules/wire.ts";
import { placesIn } from "./merged.ts";
import type { LiveRoutes, LiveRule, WantedRoutes, WantedRule } from "./types.ts";

/** Adds to the wanted rules each live rule that may be an unrecorded member's, behind the rule that it follows now. */
export function keepForeignRules(
  wanted: readonly (WantedRule & Keyed)[],
  live: readonly (LiveRule & Keyed)[],
  explained: readonly string[],
  { port, owners }: LiveRoutes,
  compaction?: WantedRoutes["compaction"],
): (WantedRule & Keyed)[] {
  const all = [...wanted];
  const taken = new Set<WantedRule>();
  const sorted = live.toSorted((left, right) => left.priority - right.priority);
  let position = 0;
  const wantedPlaces = placesIn(compaction ? wanted : []);
  for (const rule of sorted) {
    const forwards = forwardsOf(rule.actions);
    // A shared target group does not tell whose a rule is, and a merged rule may be an unrecorded member's only in part.
    if (compaction && owners && (forwards.length === 0 || forwards.some((arn) => owners.isShared(arn)))) {
      const places = placesOfWire(rule.conditions);
      const successor = all.findLastIndex(
        (it) =>
          it.effect === rule.effect && [...placesOfWire(it.conditions).keys()].some((key) => places.has(key)),
      );
      position = Math.max(position, successor + 1);
      const mayBeTheirs =
        !matchesNothing(rule.conditions) &&
        forwards.every((arn) =>
          compaction.unrecorded.some((member) => owners.mayOwnTargetGroup(member, arn)),
        );
      const theirs = [...places].flatMap(([key, match]) =>
        !wantedPlaces.has(key) &&
        owners.ofPlace(key).every((member) => compaction.unrecorded.includes(member))
          ? [match]
          : [],
      );
      if (!mayBeTheirs || theirs.length === 0) continue;
      const part = theirs.length < places.size && matchOfPlaces(theirs);
      const conditions = part ? part.map(toWireCondition) : rule.conditions;
      all.splice(position++, 0, asForeign({ ...rule, conditions, match: matchKey(conditions) }));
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

function asForeign(rule: LiveRule & Keyed): WantedRule & Keyed {
  return { ...rule, tags: undefined, removableTags: [], askedBy: [] };
}
