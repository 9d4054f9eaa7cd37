// Which new versions may replace the ones in force, so that one bad member cannot harm the others.

import { memoize, sum } from "es-toolkit";
import type { MemberId } from "../spec/alb.ts";
import { fairOrder, rememberWeakly } from "../spec/collections.ts";
import { inGroupOrder, isSameVersion, type Contribution } from "../spec/contribution.ts";
import type { Diagnostic, Hold, Problem } from "../spec/diagnostic.ts";
import { limits } from "../spec/limits.ts";
import { kindOfStack, namespaceOf } from "../spec/member.ts";
import { overCapOfAddedRules, overCaps } from "./checks/caps.ts";
import { errorOn, findingFor, type CheckFailure } from "./checks/check.ts";
import { costlyClosedPaths } from "./checks/closed-paths.ts";
import { conflictsIn } from "./checks/conflicts.ts";
import { runChecks } from "./checks/index.ts";
import { reservedForOthers } from "./checks/reserved.ts";
import { sizeOf, tooLarge } from "./checks/size.ts";
import type { Context } from "./context.ts";
import { merge, type Merged } from "./merge.ts";
import { routesOn } from "./routing.ts";

export type Versions = ReadonlyMap<MemberId, Contribution>;

export interface Admission {
  readonly inForce: Versions;
  /** Why the candidates that are not in force were turned down. */
  readonly findings: readonly (Diagnostic | Hold)[];
}

/** Why an attempt dropped a candidate. A failure becomes a finding only if it is reported, as its advice is costly. */
type Refusal = Diagnostic | Hold | { readonly ingress: MemberId; readonly failure: CheckFailure };

/** What all attempts of one admission share. */
interface Search {
  readonly context: Context;
  readonly merged: (versions: Versions) => Merged;
  /** The work done so far, as `workOf` counts it. */
  work: number;
  readonly mostWork: number;
}

// Each attempt looks at the whole stack, so trying every candidate alone could hold the event loop for many seconds.
/** The work after which a round stops trying smaller sets, counted from the last one that was admitted. */
const WORK_WITHOUT_PROGRESS = 3000;
/** The work after which nothing more is tried. The next build carries on. */
const WORK_PER_BUILD = 18_000;
const MOST_STEPS_PER_ATTEMPT = 8;
const STEPS_PER_WORK = 40;

/**
 * Admits candidates in rounds, until a round admits none. The next build repeats exactly that last round,
 * so the result is stable.
 */
export function admit(
  recorded: Versions,
  candidates: readonly Contribution[],
  context: Context,
  mostWork = WORK_PER_BUILD,
): Admission {
  const merged = rememberWeakly((versions: Versions) => merge(versions.values(), context));
  const search: Search = { context, merged, work: 0, mostWork };
  const unchanged = candidates.filter((each) => isSameVersion(each, recorded.get(each.member)));
  let inForce = withVersions(recorded, except(unchanged, conflictsIn(recorded, unchanged, context)));
  const waitingIn = (versions: Versions): Contribution[] =>
    inPriorityOrder(
      candidates.filter((each) => versions.get(each.member) !== each),
      versions,
    );
  for (;;) {
    const waiting = waitingIn(inForce);
    // Try all edits together first: two members that both change the scheme are valid only as a pair.
    // If none passes, try smaller sets, so that one bad edit cannot block the rest.
    const { admitted, refusals } = attempt(inForce, waiting, search);
    const next =
      admitted.length > 0 ? withVersions(inForce, admitted) : withSmallerSets(inForce, waiting, search);
    if (next === inForce || search.work > search.mostWork) {
      const left = next === inForce ? waiting : waitingIn(next);
      const refused = new Set(left.map(({ member }) => member));
      const reasons = refusals
        .filter(({ ingress }) => refused.has(ingress))
        .map((it) => ("failure" in it ? findingFor(it.ingress, it.failure, context) : it));
      const untried = except(left, reasons).map(({ member }) =>
        errorOn(member, untriedProblem(context), context),
      );
      return { inForce: next, findings: [...reasons, ...untried] };
    }
    inForce = next;
  }
}

function untriedProblem({ words: { members, useAnotherAlb }, stack }: Context): Problem {
  const whole = kindOfStack(stack.id);
  return {
    code: "TooLarge",
    field: [],
    message: `So many ${members} of the ${whole} have edits that do not fit together that this version could not be checked.`,
    fix: `Fix or delete the ${whole}'s other invalid ${members}, or ${useAnotherAlb}.`,
  };
}

/** Members that are served go before newcomers, and small changes before large ones. Namespaces take turns. */
function inPriorityOrder(candidates: readonly Contribution[], inForce: Versions): Contribution[] {
  const growthOf = memoize((candidate: Contribution): number => {
    const before = inForce.get(candidate.member);
    return Math.ceil((sizeOf(candidate).recordBytes - (before ? sizeOf(before).recordBytes : 0)) / 4096);
  });
  const bySize = inGroupOrder(candidates).sort((a, b) => growthOf(a) - growthOf(b));
  return [true, false].flatMap((isServed) =>
    fairOrder(
      bySize.filter(({ member }) => inForce.has(member) === isServed),
      ({ member }) => namespaceOf(member),
      () => 1,
    ),
  );
}

/** Admits the candidates that were dropped along with a bad one. Gives `inForce` itself if there is none. */
function withSmallerSets(inForce: Versions, waiting: readonly Contribution[], search: Search): Versions {
  if (waiting.length < 2) return inForce;
  const existing = waiting.filter(({ member }) => inForce.has(member));
  const served = existing.length < waiting.length ? attempt(inForce, existing, search).admitted : [];
  if (served.length > 0) return withVersions(inForce, served);

  // A batch doubles when it fits and halves when it does not, so many that fit take few attempts.
  let versions = inForce;
  let untried = waiting;
  let batchSize = 1;
  let workAtProgress = search.work;
  while (untried.length > 0 && search.work - workAtProgress < WORK_WITHOUT_PROGRESS) {
    const batch = untried.slice(0, batchSize);
    const { admitted } = attempt(versions, batch, search);
    if (admitted.length > 0) {
      versions = withVersions(versions, admitted);
      workAtProgress = search.work;
    }
    untried = except(untried, batch.length === 1 ? batch : admitted);
    batchSize = admitted.length === batch.length ? batchSize * 2 : Math.ceil(batch.length / 2);
    if (versions !== inForce && search.work > search.mostWork) break;
  }
  return versions;
}

interface Attempt {
  readonly admitted: readonly Contribution[];
  readonly refusals: readonly Refusal[];
}

/** Drops the candidates that are to blame until the rest fit. */
function attempt(inForce: Versions, candidates: readonly Contribution[], search: Search): Attempt {
  let refusals: readonly Refusal[] = [];
  for (let step = 0; step < MOST_STEPS_PER_ATTEMPT; step++) {
    const left = except(candidates, refusals);
    if (left.length === 0) break;
    // Limits are checked again at each step, because a candidate that was dropped leaves room for another.
    const oversized = pastLimits(inForce, left, search.context);
    const edits = except(left, oversized);
    const found = edits.length > 0 ? reasonsToRefuse(inForce, edits, search) : [];
    search.work += 1 + (inForce.size + left.length) / 20;
    if (found.length === 0) return { admitted: edits, refusals: [...refusals, ...oversized] };
    refusals = [...refusals, ...found];
  }
  return { admitted: [], refusals };
}

/** The checks that judge each candidate in turn, and so need no search for whom to blame. */
function pastLimits(inForce: Versions, candidates: readonly Contribution[], context: Context): Diagnostic[] {
  return [reservedForOthers, tooLarge, overCaps].reduce<Diagnostic[]>(
    (found, check) => [...found, ...check(inForce, except(candidates, found), context)],
    [],
  );
}

function reasonsToRefuse(inForce: Versions, edits: readonly Contribution[], search: Search): Refusal[] {
  const versions = withVersions(inForce, edits);
  const work = 10 + sum([...versions.values()].map(workOf));
  search.work += work;
  const conflicts = conflictsIn(inForce, edits, search.context);
  if (conflicts.length > 0) return conflicts;
  const merged = search.merged(versions);
  // Counting merged rules takes up to as long again.
  if (merged.isCompact) search.work += work;
  // Host ownership rewrites each listener's routes, and the checks below need the result.
  if (merged.hosts?.isEnforced)
    search.work += sum(merged.listeners.map((it) => routesOn(it).steps ?? 0)) / STEPS_PER_WORK;
  const closed = costlyClosedPaths(merged, edits, inForce, search.context);
  if (closed.length > 0) return closed;
  const before = (): Merged | undefined => (inForce.size > 0 ? search.merged(inForce) : undefined);
  const overCap = overCapOfAddedRules(merged, edits, before, search.context);
  return overCap.length > 0 ? overCap : failedChecks(inForce, edits, merged, search);
}

/** What a version adds to the work of one attempt. An ordinary member adds about 1. */
function workOf(version: Contribution): number {
  const { recordBytes, rulesOnAllPorts } = sizeOf(version);
  return version.ports.length / 2 + rulesOnAllPorts / 8 + recordBytes / 4096;
}

/** The versions whose members are not among those of `others`. */
function except(
  versions: readonly Contribution[],
  others: readonly (Contribution | Refusal)[],
): Contribution[] {
  const ids = new Set(others.map((it) => ("member" in it ? it.member : it.ingress)));
  return versions.filter(({ member }) => !ids.has(member));
}

/** A failed check refuses the edits that changed their part in it. If none did, it refuses all that make it worse. */
function failedChecks(
  inForce: Versions,
  edits: readonly Contribution[],
  merged: Merged,
  search: Search,
): Refusal[] {
  return runChecks(merged, search.context)
    .slice(0, limits.diagnosticsPerMember)
    .flatMap((failure) => {
      const { partOf, isWorseThan } = failure;
      if (isWorseThan && inForce.size > 0 && !isWorseThan(search.merged(inForce))) return [];
      const blamed = edits.filter((candidate) => {
        const before = inForce.get(candidate.member);
        return partOf(candidate) !== (before ? partOf(before) : "");
      });
      const refused = isWorseThan && blamed.length === 0 ? edits : blamed;
      return refused.map(({ member }) => ({ ingress: member, failure }));
    });
}

function withVersions(inForce: Versions, newer: readonly Contribution[]): Versions {
  const versions = new Map(inForce);
  for (const version of newer) versions.set(version.member, version);
  return versions;
}
