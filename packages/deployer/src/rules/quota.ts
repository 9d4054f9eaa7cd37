// The safe order creates before it deletes, which needs spare rule quota. This is what happens without it.
import { guardsItsPath } from "./client-secrets.ts";
import { mayOverlap } from "./overlap.ts";
import { transition, type Keyed, type Placed, type Transition } from "./transition.ts";
import type { RuleContent } from "./wire.ts";

export const FORCED_ORDER =
  "There was no quota left to add before removing, so some requests may have failed for a moment.";

export interface Squeezed<Live, Wanted> extends Transition<Live, Wanted> {
  /** Rules to delete before the edits, to make room. Undefined when no choice of them is safe. */
  readonly early: readonly Live[] | undefined;
}

export function transitionWithin<Live extends Placed & RuleContent, Wanted extends Keyed & RuleContent>(
  room: number,
  live: readonly Live[],
  wanted: readonly Wanted[],
  defaults: { readonly rules: readonly RuleContent[]; readonly changes: boolean },
): Squeezed<Live, Wanted> {
  const safe = transition(live, wanted, defaults.changes);
  const doomed = safe.edits.flatMap((edit) => (edit.type === "delete" ? [edit.live] : []));
  const shortfall = Math.min(doomed.length, safe.edits.filter(({ type }) => type === "create").length - room);
  if (shortfall <= 0) return { ...safe, early: [] };

  const open = [...live, ...wanted, ...defaults.rules].filter(
    ({ actions }) => actions.length === 1 && actions[0]?.Type === "forward",
  );
  const opensAPath = (rule: Live): boolean =>
    guardsItsPath(rule) && open.some((other) => mayOverlap(rule.conditions, other.conditions));
  // A rule whose requests no new rule wants is only losing its last moments.
  const isMissed = (rule: Live): boolean =>
    wanted.some((other) => mayOverlap(rule.conditions, other.conditions));
  const early = doomed
    .filter((rule) => !opensAPath(rule))
    .toSorted((left, right) => Number(isMissed(left)) - Number(isMissed(right)))
    .slice(0, shortfall);
  if (early.length < shortfall) return { ...safe, early: undefined };
  const rest = live.filter((rule) => !early.includes(rule));
  return { ...transition(rest, wanted, defaults.changes), early };
}
