// The safe order creates before it deletes, which needs spare rule quota. This is what happens without it.
import { actionsKey } from "./canonical.ts";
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
  fallback: { readonly live: RuleContent; readonly changes: boolean },
): Squeezed<Live, Wanted> {
  const safe = transition(live, wanted, fallback.changes);
  const doomed = safe.edits.flatMap((edit) => (edit.type === "delete" ? [edit.live] : []));
  const shortfall = Math.min(doomed.length, safe.edits.filter(({ type }) => type === "create").length - room);
  if (shortfall <= 0) return { ...safe, early: [] };

  const ordered = live.toSorted((left, right) => left.priority - right.priority);
  const opensAPath = (rule: Live): boolean => {
    const overlaps = (other: RuleContent): boolean => mayOverlap(rule.conditions, other.conditions);
    const othersIn = (rules: readonly (Keyed & RuleContent)[]): string =>
      JSON.stringify(rules.filter((it) => it !== rule && overlaps(it)).map((it) => it.match + it.effect));
    // If nothing else changes for its requests, they fall to where the edit sends them.
    if (!fallback.changes && othersIn(ordered) === othersIn(wanted)) return false;
    // The edits that follow send each request where the remaining rules or the new ones do, so only live rules count.
    const behind = [...ordered.slice(ordered.indexOf(rule) + 1), fallback.live];
    return behind.some((other) => overlaps(other) && bypasses(other, rule));
  };
  // A rule whose requests no new rule wants is only losing its last moments.
  const isMissed = (rule: Live): boolean =>
    wanted.some((other) => mayOverlap(rule.conditions, other.conditions));
  const early = doomed
    .filter((rule) => !opensAPath(rule))
    .toSorted((left, right) => Number(isMissed(left)) - Number(isMissed(right)))
    .slice(0, shortfall);
  if (early.length < shortfall) return { ...safe, early: undefined };
  const rest = live.filter((rule) => !early.includes(rule));
  return { ...transition(rest, wanted, fallback.changes), early };
}

/** Whether `other` may pass to a backend a request that `rule` answers itself, or would have authenticated first. */
function bypasses(other: RuleContent, rule: RuleContent): boolean {
  const guardsOf = ({ actions }: RuleContent): RuleContent["actions"] =>
    actions.filter(({ Type }) => Type !== "forward");
  const [ours, theirs] = [guardsOf(rule), guardsOf(other)];
  const forwards = theirs.length < other.actions.length;
  return forwards && ours.length > 0 && actionsKey(ours) !== actionsKey(theirs);
}
