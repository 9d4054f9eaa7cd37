// Compaction moves hosts and paths into and out of rules. Changing a rule's conditions in place takes one call and no
// spare quota, where replacing the rule takes two calls and one spare rule. This file finds the changes that are safe:
//
// - A live rule may be widened to a wanted rule first of all, if every wanted rule that must come before that one
//   already stands before it. Each request that the widened rule answers then gets its new answer.
// - A rule is narrowed last of all. That is a widening run backwards, so the same test applies with the two lists swapped.
import { hasAllPlaces, placesOf, rememberWeakly, type Places } from "@albedo/model";
import { fromWireCondition } from "./from-wire.ts";
import { overlapFinder } from "./overlap.ts";
import type { Edit, Keyed, Placed } from "./transition.ts";
import type { RuleContent, WireCondition } from "./wire.ts";

type Rule = Keyed & RuleContent & { readonly digest?: string };

export const placesOfWire: (conditions: readonly WireCondition[]) => Places = rememberWeakly((conditions) =>
  placesOf(conditions.map(fromWireCondition)),
);

export interface Resizing<Live, Wanted> {
  /** The widenings, each followed by the deletion of the rules that it hides. */
  readonly first: readonly Edit<Live, Wanted>[];
  /** The live rules after `first`. */
  readonly live: readonly Live[];
  /** The wanted rules before the narrowings. */
  readonly wanted: readonly Wanted[];
  /** The narrowings. `kept` gives the live rule that each of `wanted` ends up as. */
  last(kept: ReadonlyMap<Wanted, Live>): Edit<Live, Wanted>[];
}

export function withoutResizing<Live, Wanted>(
  live: readonly Live[],
  wanted: readonly Wanted[],
): Resizing<Live, Wanted> {
  return { first: [], live, wanted, last: () => [] };
}

export function resizing<Live extends Rule & Placed, Wanted extends Rule>(
  unordered: readonly Live[],
  wanted: readonly Wanted[],
): Resizing<Live, Wanted> {
  const before = unordered.toSorted((left, right) => left.priority - right.priority);
  const widened = widenings(before, wanted);
  const hidden = new Set(widened.flatMap((it) => it.hidden));
  const live = applied(before, widened).filter((rule) => !hidden.has(rule));
  const narrowed = widenings(wanted, live);
  const wide = applied(wanted, narrowed);
  return {
    first: widened.flatMap(({ narrow, wide: rule, hidden: unneeded }): Edit<Live, Wanted>[] => [
      { type: "modify", live: narrow, wanted: rule },
      ...unneeded.map((it) => ({ type: "delete" as const, live: it })),
    ]),
    live,
    wanted: wide,
    last: (kept) =>
      narrowed.toReversed().map(({ at, narrow, wide: rule }) => ({
        type: "modify",
        live: kept.get(wide[at] as Wanted) ?? rule,
        wanted: narrow,
      })),
  };
}

interface Widening<Narrow, Wide> {
  readonly at: number;
  readonly narrow: Narrow;
  readonly wide: Wide;
  /** The later rules that get no request once this one is widened. */
  readonly hidden: readonly Narrow[];
}

/** In the order of `to`. A rule whose conditions are in both lists is left alone. */
function widenings<From extends Rule, To extends Rule>(
  from: readonly From[],
  to: readonly To[],
): Widening<From, To>[] {
  const positions = new Map(from.map(({ match }, at) => [match, at] as const).reverse());
  const staying = new Set(to.map(({ match }) => match));
  const leavingByPlace = new Map<string, number[]>();
  for (const [at, { match, conditions }] of from.entries()) {
    if (staying.has(match)) continue;
    const [first = ""] = placesOfWire(conditions).keys();
    leavingByPlace.set(first, [...(leavingByPlace.get(first) ?? []), at]);
  }
  if (leavingByPlace.size === 0) return [];

  const overlapping = overlapFinder(to);
  const used = new Set<number>();
  return to.flatMap((wide): Widening<From, To>[] => {
    if (positions.has(wide.match)) return [];
    const places = placesOfWire(wide.conditions);
    const inside = [...places.keys()]
      .flatMap((key) => leavingByPlace.get(key) ?? [])
      .filter((at) => !used.has(at) && hasAllPlaces(places, placesOfWire((from[at] as From).conditions)))
      .sort((a, b) => a - b);
    if (inside.length === 0) return [];
    const nearby = overlapping(wide.conditions);
    const ahead = nearby.slice(0, nearby.indexOf(wide)).filter(({ effect }) => effect !== wide.effect);
    const lastAhead = Math.max(-1, ...ahead.map(({ match }) => positions.get(match) ?? Infinity));
    const safe = inside.filter((at) => at > lastAhead);
    const at = safe.find((it) => from[it]?.effect === wide.effect) ?? safe[0];
    if (at === undefined) return [];
    const hidden = inside.filter((it) => it > at);
    for (const it of [at, ...hidden]) used.add(it);
    positions.set(wide.match, at);
    return [{ at, narrow: from[at] as From, wide, hidden: hidden.map((it) => from[it] as From) }];
  });
}

/** The list in which each widened rule has its new content. */
function applied<From extends Rule>(from: readonly From[], widened: readonly Widening<From, Rule>[]): From[] {
  const rules = [...from];
  for (const { at, narrow, wide } of widened) {
    const { conditions, actions, transforms, digest, match, effect } = wide;
    rules[at] = { ...narrow, conditions, actions, transforms, digest, match, effect };
  }
  return rules;
}
