// Fits blockers into the spare quota, where they take no sibling's requests.

import { groupBy } from "../spec/collections.ts";
import { inRankOrder, type Answer, type ListenerRoutes, type Route } from "../spec/contribution.ts";
import { Comparisons } from "../routing/comparisons.ts";
import type { Match } from "../routing/matches.ts";
import { packed, widened } from "../routing/merge-matches.ts";
import { reachesOverlap, reachOf } from "../routing/reach.ts";
import { BLOCKER, isBlocker, isOpen } from "./blockers.ts";
import { ruleCount } from "./kept-rules.ts";

/** What blockers may use on one listener. */
export interface BlockerRoom {
  /** ALB rules, for blockers as their members wrote them. */
  readonly rules: number;
  /** ALB rules, for blockers that have been merged because they need more than `rules`. */
  readonly mergedRules: number;
  /** Steps of `Comparisons`. */
  readonly steps: number;
}

/** A blocker that left its member's place. It goes before a sibling's rule, or else behind all rules. */
type Moved = { readonly blocker: Route; readonly before?: Route };

export interface Placement<Own extends ListenerRoutes> extends ListenerRoutes {
  readonly own: Own;
  readonly moved: readonly Moved[];
  /** Whether some of the member's blockers found no room. */
  readonly isIncomplete: boolean;
}

/** A sibling's default backend, as the rule that it acts like. */
export const EVERYTHING: Route = { ...BLOCKER, field: [], conditions: [] };

/**
 * Whether a closed path would take requests from one of the siblings' `later` rules. It may take them from a rule
 * that is wider, such as a catch-all, since a request that needs authentication must not fall through to that rule.
 */
export function takesFromSibling(
  path: Match,
  later: Iterable<Pick<Route, "conditions">>,
  comparisons: Comparisons,
): boolean {
  for (const { conditions } of later) {
    if (!comparisons.mayOverlap(conditions, path)) continue;
    return !comparisons.covers(conditions, path) || comparisons.covers(path, conditions);
  }
  return false;
}

/**
 * `members` are in group order, and include their blockers. `owner` is the member whose default backend is in force,
 * or "outsider" where the default action belongs to another tool.
 */
export function placeBlockers<Own extends ListenerRoutes>(
  members: readonly Own[],
  owner: Own | "outsider" | undefined,
  room: BlockerRoom,
): Placement<Own>[] {
  const unchanged = (own: Own): Placement<Own> => ({ ...own, own, moved: [], isIncomplete: false });
  if (!members.some(({ rules }) => rules.some(isBlocker))) return members.map(unchanged);
  const inForce = members.flatMap(({ rules }) => rules.filter((route) => !isBlocker(route)));
  const needs = members.map(({ rules }) => ruleCount(rules.filter(isBlocker)));
  const steps = room.steps / needs.filter((need) => need > 0).length;
  const [allowed, allowedMerged] = [fairShares(needs, room.rules), fairShares(needs, room.mergedRules)];
  let end = 0;
  return members.map((own, index) => {
    const start = end;
    end += own.rules.filter((route) => !isBlocker(route)).length;
    const need = needs[index] ?? 0;
    if (need === 0) return unchanged(own);
    const earlier = inForce.slice(0, start);
    const later = inForce.slice(end).concat(owner && owner !== own ? [EVERYTHING] : []);
    // Where ranks decide the order, a rule of any sibling may come after a blocker.
    const siblings = own.rules[0]?.rank
      ? { earlier: [], later: inRankOrder([...earlier, ...later]) }
      : { earlier, later };
    const mergeInto = need > (allowed[index] ?? 0) ? (allowedMerged[index] ?? 0) : undefined;
    return { own, ...place(own, siblings, mergeInto, new Comparisons(steps)) };
  });
}

/** Each member gets what it needs, up to an equal share of what the members with smaller needs leave. */
function fairShares(needs: readonly number[], total: number): number[] {
  const shares = needs.map(() => 0);
  const waiting = [...needs.entries()].filter(([, need]) => need > 0).sort(([, a], [, b]) => a - b);
  let left = total;
  for (const [served, [index, need]] of waiting.entries()) {
    shares[index] = Math.min(need, Math.ceil(left / (waiting.length - served)));
    left -= shares[index];
  }
  return shares;
}

/** `mergeInto` is the number of ALB rules that the blockers must be merged into, if they do not fit as they are. */
function place(
  own: ListenerRoutes,
  { earlier, later }: { readonly earlier: readonly Route[]; readonly later: readonly Route[] },
  mergeInto: number | undefined,
  comparisons: Comparisons,
): Omit<Placement<ListenerRoutes>, "own"> {
  const displaced: Route[] = [];
  const rules = own.rules.flatMap((route, index): Route[] => {
    if (!isBlocker(route)) {
      // A blocker that is moved no longer covers the open rules behind it. Closing those rules takes no quota.
      const isExposed =
        isOpen(route) &&
        displaced.some(({ conditions }) => reachesOverlap(reachOf(conditions), reachOf(route.conditions)));
      return [isExposed ? { ...route, authentication: "unavailable" } : route];
    }
    // A ranked blocker takes only the requests that its member could take with a valid rule.
    const stays =
      mergeInto === undefined &&
      (route.rank !== undefined ||
        !takesFromSibling(route.conditions, later, comparisons) ||
        comparisons.indexOfCover(
          own.rules.slice(index).filter((each) => !isBlocker(each)),
          route.conditions,
        ) >= 0);
    if (!stays) displaced.push(route);
    return stays ? [route] : [];
  });

  const closed = rules.filter((route) => !isOpen(route));
  const wanted = displaced.flatMap((blocker) => {
    if (comparisons.indexOfCover(closed, blocker.conditions) >= 0) return [];
    const before = later[comparisons.indexOfCover(later, blocker.conditions)];
    // A sibling that has the very same path keeps it.
    if (before && comparisons.covers(blocker.conditions, before.conditions)) return [];
    return [{ blocker, before }];
  });
  // Behind all rules, a wider blocker takes only requests that would get 404.
  const canWiden = own.defaultBackend === undefined && later.at(-1) !== EVERYTHING;
  const avoided = (): Match[] => earlier.concat(later).map(({ conditions }) => conditions);
  const widen = (matches: readonly Match[]): readonly Match[] =>
    canWiden ? widened(matches, avoided(), comparisons) : matches;
  const all = mergeInto ? merged(wanted, widen) : wanted;
  const moved = all.slice(0, mergeInto).map(({ blocker, before }) => ({
    blocker,
    before: before === EVERYTHING ? undefined : before,
  }));
  const isIncomplete = moved.length < all.length;
  const defaultBackend: Answer | undefined =
    isIncomplete && own.defaultBackend && isOpen(own.defaultBackend) ? BLOCKER : own.defaultBackend;
  return { rules, defaultBackend, moved, isIncomplete };
}

/** Each blocker of the result is one ALB rule. Those that keep requests from a sibling's rule come first. */
function merged(
  blockers: readonly Moved[],
  widen: (matches: readonly Match[]) => readonly Match[],
): readonly Moved[] {
  return [...groupBy(blockers, ({ before }) => before)]
    .sort(([a], [b]) => Number(a === undefined) - Number(b === undefined))
    .flatMap(([before, group]) => {
      const matches = group.map(({ blocker }) => blocker.conditions);
      // At the last one's rank, a merged blocker takes no request from a rule that outranks any of them.
      const rank = group.at(-1)?.blocker.rank;
      return packed(before ? matches : widen(matches)).map((conditions) => ({
        blocker: { ...BLOCKER, field: [], conditions, ...(rank && { rank }) },
        before,
      }));
    });
}
