// Learns from a plan's outcomes which members' versions AWS refuses, and when to try each of them again.
import { addressOf, equal, type Outcome, type Step } from "@albedo/engine";
import { type MemberId } from "@albedo/model";
import { sum } from "es-toolkit";
import { hasCode, isCausedByInput, isOfClass } from "../aws/errors.ts";
import { hasTrait, quotaUseOf } from "../kinds/index.ts";
import {
  callOf,
  digestOf,
  isBlocking,
  type Attempt,
  type Refusal,
  type StackRefusals,
} from "../plan/refusals.ts";
import type { StackRecord } from "../record/record.ts";

const FIRST_RETRY_MS = 5000;
const SLOWEST_RETRY_MS = 5 * 60_000;
/** A trial of many calls delays the stack's other edits, so the pause after a trial grows with its calls. */
const PAUSE_PER_TRIAL_CALL_MS = 5000;
const PAUSE_AFTER_FALSE_TRIAL_MS = 60 * 60_000;
const NONE: StackRefusals = { byMember: new Map(), addresses: new Set() };

export class Refusals {
  readonly #byStack = new Map<string, StackRefusals>();

  /** After a restart, the refusals come from the record, and their trials are due at once. */
  of(stackId: string, record?: StackRecord): StackRefusals {
    const known = this.#byStack.get(stackId);
    if (known || !record?.refused) return known ?? NONE;
    const recorded = Object.entries(record.refused).map(
      ([key, refusal]) => [key, { ...refusal, until: 0, times: 2, hasNoFallback: false }] as const,
    );
    const restored = { ...NONE, byMember: new Map(recorded) };
    this.#byStack.set(stackId, restored);
    return restored;
  }

  /**
   * Returns the outcomes to report, each failure narrowed to the members that caused it, and when the next trial is due.
   * A failed trial is left out, since its member's status already says that AWS refuses it.
   */
  note(
    stackId: string,
    attempt: Attempt,
    all: readonly Outcome[],
    now: number,
  ): { readonly outcomes: Outcome[]; readonly nextAt: number | undefined } {
    const { changes, trial, refused } = attempt;
    const byMember = new Map(
      [...this.of(stackId).byMember].filter(
        ([key, { until, isLifted }]) => refused.has(key) || (isLifted && until + SLOWEST_RETRY_MS > now),
      ),
    );
    const ofTrial = all.slice(all.length - (trial?.steps ?? 0));
    const tried = trial && byMember.get(trial.member);
    if (trial && tried) byMember.set(trial.member, afterTrial(tried, ofTrial, trial.calls, now));

    const addresses = new Set<string>();
    const outcomes = all.slice(0, all.length - ofTrial.length).map((outcome, position): Outcome => {
      if (outcome.status !== "failed") return outcome;
      const { step, error } = outcome;
      if (!isCausedByInput(error)) return outcome;
      addresses.add(addressOf(step));
      const causes = changes.causesOf(step);
      const suspects =
        position < attempt.ownSteps && isBlocking(step) ? suspectsAmong(causes, step, attempt) : [];
      const isOwnRule = position < attempt.ownSteps && isBlocking(step) && hasTrait(step, "holdsRules");
      for (const key of isOwnRule && causes.length === 1 && !isOfClass(error, "overQuota") ? causes : []) {
        const known = refused.has(key) && byMember.get(key);
        if (known) byMember.set(key, { ...known, refusesBlockers: true });
      }
      for (const [turn, key] of suspects.entries()) {
        const version = changes.versionOf(key);
        const last = byMember.get(key);
        const times = last?.version === digestOf(version) ? last.times + 1 : 1;
        const ruleLimit = hasCode(error, "TooManyRules") ? rulesAfter(attempt.liveRules, all) : undefined;
        // Several suspects are tried one by one, and soon, so that those with a valid version are not held for long.
        const delay = suspects.length > 1 ? FIRST_RETRY_MS * (times + turn / 2) : backoff(times);
        // If the trial passed but AWS still refuses the version, more trials would only reroute requests.
        const isOverQuota = isOfClass(error, "overQuota") || undefined;
        const isRepeat = (isOverQuota && last?.isOverQuota) || equal(last?.call, callOf(step));
        const pause = times > 1 && last?.hasPassedTrial && isRepeat ? PAUSE_AFTER_FALSE_TRIAL_MS : delay;
        byMember.set(key, {
          version: digestOf(version),
          targetGroups: targetGroupsOf(key, attempt).map(({ name }) => name),
          call: callOf(step),
          message: error.message,
          until: now + pause,
          times,
          ruleLimit,
          isOverQuota,
          hasNoFallback: hasNoFallback(key, attempt),
        });
      }
      return { ...outcome, step: { ...step, askedBy: causes } };
    });

    if (byMember.size + addresses.size > 0) this.#byStack.set(stackId, { byMember, addresses });
    else this.#byStack.delete(stackId);
    const next = trial && byMember.get(trial.member);
    return {
      outcomes: [...outcomes, ...ofTrial.filter(({ status }) => status === "done")],
      nextAt: next && (next.isLifted ? now : next.until),
    };
  }
}

/** The members to roll back to their previous version. */
function suspectsAmong(causes: readonly MemberId[], step: Step, attempt: Attempt): MemberId[] {
  const { accepted = {}, newcomers = [] } = attempt.record ?? {};
  // AWS can refuse an unchanged member's rule, for example over a new client secret. That blocks other members' rules.
  const isItsRule = hasTrait(step, "holdsRules") && causes.length === 1;
  const suspects = causes.filter(
    (key) => !attempt.refused.has(key) && (isItsRule || attempt.changes.members.has(key)),
  );
  // A stack's only member blocks no other member, so its step is simply retried if it has no version to go back to.
  const isAlone =
    Object.keys(accepted).length === 1 &&
    suspects.every((key) => key in accepted && (newcomers.includes(key) || hasNoFallback(key, attempt)));
  // A member that opens no port changes along with the one that opens it, and is not why AWS refuses that port.
  const openers = suspects.filter((key) => !attempt.changes.versionOf(key)?.opensNoPort);
  return isAlone ? [] : openers.length > 0 && !hasTrait(step, "holdsRules") ? openers : suspects;
}

function targetGroupsOf(
  key: MemberId,
  { record, targetGroups = [], changes }: Attempt,
): readonly { readonly name: string }[] {
  if (record?.compaction) return targetGroups.filter(({ askedBy }) => askedBy.includes(key));
  return changes.versionOf(key)?.targetGroups ?? [];
}

function hasNoFallback(key: MemberId, { record }: Attempt): boolean {
  return !record?.previous[key] && !record?.newcomers.includes(key);
}

function afterTrial(refusal: Refusal, outcomes: readonly Outcome[], calls: number, now: number): Refusal {
  if (outcomes.every(({ status }) => status === "done"))
    return { ...refusal, isLifted: true, hasPassedTrial: outcomes.length > 0, until: now };
  const error = outcomes.find((it) => it.status === "failed")?.error;
  const times = refusal.times + 1;
  return {
    ...refusal,
    message: error && isCausedByInput(error) ? error.message : refusal.message,
    times,
    until: now + Math.max(backoff(times), calls * PAUSE_PER_TRIAL_CALL_MS),
  };
}

function backoff(times: number): number {
  return Math.min(SLOWEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (times - 1));
}

function rulesAfter(before: number, outcomes: readonly Outcome[]): number {
  return before + sum(outcomes.map(({ status, step }) => (status === "done" ? quotaUseOf(step).rules : 0)));
}
