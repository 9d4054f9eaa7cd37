// Which new versions may replace the ones in force, so that one bad Ingress harms only itself.

import { remember } from "../collections.ts";
import type { Context } from "../context.ts";
import { inGroupOrder, type Contribution } from "../contribution.ts";
import { diagnose } from "../diagnostic.ts";
import type { IngressKey } from "../spec.ts";
import { settledSlots, stakesOf, type Stake, type Stakes } from "./conflicts.ts";
import type { Objection } from "./fault.ts";
import { faultsOf } from "./faults.ts";
import { merge } from "./merge.ts";

export type Versions = ReadonlyMap<IngressKey, Contribution>;

interface Ruling {
  readonly inForce: Versions;
  /** Why the candidates that are not in force were turned down. */
  readonly objections: readonly Objection[];
}

interface Judge {
  readonly context: Context;
  readonly stakes: (contribution: Contribution) => Stakes;
}

/**
 * Admits candidates until no more fit. The last round, which admits none, is the one that a later
 * build repeats, so the result is stable.
 */
export function admit(recorded: Versions, candidates: readonly Contribution[], context: Context): Ruling {
  const judge = { context, stakes: remember(stakesOf) };
  let inForce = recorded;
  let waiting = inGroupOrder(candidates);
  for (;;) {
    const { admitted, objections } = round(inForce, waiting, judge);
    if (admitted.length === 0) return { inForce, objections };
    inForce = withVersions(inForce, admitted);
    waiting = waiting.filter((candidate) => !admitted.includes(candidate));
  }
}

interface Attempt {
  readonly admitted: readonly Contribution[];
  readonly objections: readonly Objection[];
}

/**
 * All candidates go first, as members that change a shared value fit only together. Smaller teams
 * then rescue those who fell along with a bad one.
 */
function round(inForce: Versions, waiting: readonly Contribution[], judge: Judge): Attempt {
  const together = attempt(inForce, waiting, judge);
  if (together.admitted.length > 0) return together;
  const incumbents = waiting.filter(({ ingress }) => inForce.has(ingress));
  for (const team of [incumbents, ...waiting.map((candidate) => [candidate])]) {
    const smaller = attempt(inForce, team, judge);
    if (smaller.admitted.length > 0) return smaller;
  }
  return together;
}

/** Drops the candidates that are to blame until the rest fit. */
function attempt(inForce: Versions, team: readonly Contribution[], judge: Judge): Attempt {
  const objections: Objection[] = [];
  let admitted = team;
  while (admitted.length > 0) {
    const conflicts = conflictsIn(inForce, admitted, judge);
    const found = conflicts.length > 0 ? conflicts : faultsIn(inForce, admitted, judge);
    if (found.length === 0) break;
    objections.push(...found);
    const blamed = new Set(found.map(({ ingress }) => ingress));
    admitted = admitted.filter(({ ingress }) => !blamed.has(ingress));
  }
  return { admitted, objections };
}

function conflictsIn(inForce: Versions, team: readonly Contribution[], { stakes }: Judge): Objection[] {
  // The value in force beats a change, a change beats a new claim, and that beats a newcomer's.
  const seniority = (slot: string, { ingress, text }: Stake): number => {
    const version = inForce.get(ingress);
    if (version === undefined) return 0;
    const before = stakes(version).get(slot);
    return before === undefined ? 1 : before.text === text ? 3 : 2;
  };
  const winners = new Map<string, Stake>();
  const members = inGroupOrder(withVersions(inForce, team).values());
  const settled = settledSlots(members);
  for (const member of members) {
    for (const [slot, stake] of stakes(member)) {
      if (settled.has(slot)) continue;
      const rival = winners.get(slot);
      if (rival === undefined || seniority(slot, stake) > seniority(slot, rival)) winners.set(slot, stake);
    }
  }
  return team.flatMap((candidate) =>
    [...stakes(candidate)].flatMap(([slot, stake]) => {
      const winner = winners.get(slot) ?? stake;
      return winner.text === stake.text ? [] : [diagnose("error", candidate.ingress, stake.loseTo(winner))];
    }),
  );
}

/** A fault that no candidate has a new part in keeps none of them out. */
function faultsIn(inForce: Versions, team: readonly Contribution[], { context }: Judge): Objection[] {
  return faultsOf(merge(withVersions(inForce, team).values(), context), context).flatMap(
    ({ partOf, objection }) =>
      team
        .filter((candidate) => {
          const before = inForce.get(candidate.ingress);
          return partOf(candidate) !== (before ? partOf(before) : "");
        })
        .map(({ ingress }) => objection(ingress)),
  );
}

function withVersions(inForce: Versions, newer: readonly Contribution[]): Versions {
  return new Map([...inForce, ...newer.map((version) => [version.ingress, version] as const)]);
}
