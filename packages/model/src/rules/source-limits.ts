// An edit that limits a route to some sources passes all other clients on to its later rules.
// Where those rules keep their old answers for a while, they must not lead the clients back to the limited route.

import { idOfTarget, targetsIn } from "../contribution.ts";
import type { Action } from "../spec.ts";
import { intersect, keyOfConditions } from "./intersect.ts";
import { covers, type Match } from "./matches.ts";

interface Rule {
  readonly conditions: Match;
}

/** More pairs than this would hold up the event loop, so only rules with the same conditions are then compared. */
const MOST_PAIRS = 2500;

/**
 * Gives a function that tells which of the `old` rules may answer for the `wanted` rule at a position.
 * An old rule that is limited as a whole is left out. A part that is limited gets a `closed` rule before it.
 */
export function withinSourceLimits<Wanted extends Rule, Old extends Rule>(
  wanted: readonly Wanted[],
  old: readonly Old[],
  actionsOf: (rule: Wanted | Old) => readonly Action[],
  closed: (old: Old, conditions: Match) => Old,
): (position: number) => readonly Old[] {
  const backendOf = (rule: Wanted | Old): string => actionsOf(rule).flatMap(targetsIn).map(idOfTarget).join();
  const known = new Set(old.map(({ conditions }) => keyOfConditions(conditions)));
  const bySource = wanted.flatMap((rule, position) => {
    const open = withoutSources(rule.conditions);
    const backend = backendOf(rule);
    if (open.length === rule.conditions.length || backend === "") return [];
    const isNew = !known.has(keyOfConditions(rule.conditions));
    return [{ position, open, key: keyOfConditions(open), backend, isNew }];
  });
  if (bySource.length === 0) return () => old;

  const comparesAll = bySource.length * old.length <= MOST_PAIRS;
  const byKey = new Map(bySource.toReversed().map((limit) => [limit.key, limit]));
  const limited = old.map((rule) => {
    const [backend, openKey] = [backendOf(rule), keyOfConditions(withoutSources(rule.conditions))];
    const candidates = comparesAll ? bySource : [byKey.get(openKey) ?? []].flat();
    const limits = candidates.flatMap(({ position, open, ...limit }) => {
      const isSameBackend = limit.backend === backend;
      if (limit.key === openKey) return [{ position, isSameBackend, part: undefined }];
      const common = isSameBackend && limit.isNew ? intersect(open, rule.conditions) : "none";
      if (common === "none") return [];
      const part = common === "unknown" || covers(open, rule.conditions) ? undefined : common;
      return [{ position, isSameBackend, part }];
    });
    return { rule, backend, key: keyOfConditions(rule.conditions), limits };
  });

  return (position) => {
    const later = wanted[position] as Wanted;
    const [laterBackend, laterKey] = [backendOf(later), keyOfConditions(later.conditions)];
    const answering: Old[] = [];
    for (const { rule, backend, key, limits } of limited) {
      let isOpen = true;
      if (backend !== "" && backend !== laterBackend) {
        for (const { position: earlier, isSameBackend, part } of limits) {
          // A new backend for some sources, in front of a route that stays, is a canary and no limit.
          if (earlier >= position || (!isSameBackend && key === laterKey)) continue;
          if (part) answering.push(closed(rule, part));
          else isOpen = false;
        }
      }
      if (isOpen) answering.push(rule);
    }
    return answering;
  };
}

function withoutSources(match: Match): Match {
  return match.filter(({ field }) => field !== "source-ip");
}
