// A version that AWS refuses would block its siblings' steps, so its member goes back to its previous version.
// It stays there until it is edited, or until a trial shows that AWS now takes the refused call.
import type { Step } from "@albedo/engine";
import { shortHash, type Contribution, type MemberId, type TargetGroupSpec } from "@albedo/model";
import { hasTrait } from "../kinds/index.ts";
import type { RuleWrite } from "../kinds/routes/writes.ts";
import type { RefusedVersion, StackRecord } from "../record/record.ts";
import { matchKey } from "../rules/canonical.ts";
import type { Changes } from "./changes.ts";

export interface Refusal extends RefusedVersion {
  /** When the refused call is tried again: what AWS lacked may have been provided. */
  readonly until: number;
  readonly times: number;
  /** Its member has no version to go back to, as at a takeover, so what it has in AWS is kept as it is. */
  readonly hasNoFallback: boolean;
  /** AWS also refuses a rule that would close one of the version's new paths, so it must be the conditions that it refuses. */
  readonly refusesBlockers?: boolean;
  /** The trial has passed. The refusal is remembered for a while, so that a repeat waits longer. */
  readonly isLifted?: boolean;
  /** AWS accepted the calls of the trial. False if the trial passed only because it had nothing to try. */
  readonly hasPassedTrial?: boolean;
}

/** What AWS refused in a stack's latest plans. */
export interface StackRefusals {
  readonly byMember: ReadonlyMap<MemberId, Refusal>;
  /** The addresses of the resources whose last write AWS refused because of a member's input. */
  readonly addresses: ReadonlySet<string>;
}

/** What `run/refusals.ts` must know of a plan to tell which member's version made a step fail. */
export interface Attempt {
  readonly changes: Changes;
  readonly record: StackRecord | undefined;
  /** The members that this plan kept on their previous version. */
  readonly refused: ReadonlySet<MemberId>;
  /** The spec's target groups. Under compaction, their names differ from those in the members' versions. */
  readonly targetGroups?: readonly TargetGroupSpec[];
  /** How many of the plan's first steps deploy the members' versions. The rest are for a replaced ALB, or a trial. */
  readonly ownSteps: number;
  /** The trial's steps are the plan's last. With none, the trial passes. */
  readonly trial?: { readonly member: MemberId; readonly steps: number; readonly calls: number };
  readonly liveRules: number;
}

const LONGEST_MESSAGE = 500;

/** Whether other steps may wait for this one. A failed attribute or tag blocks nothing, and is simply retried. */
export function isBlocking(step: Pick<Step, "kind"> & Partial<Step>): boolean {
  return hasTrait(step, "blocksOthers") && step.action !== "delete";
}

export function digestOf(version: Contribution | undefined): string {
  return shortHash(JSON.stringify(version ?? null));
}

export function callOf({ kind, id, label, input, changes }: Step): Refusal["call"] {
  const write = input as Partial<RuleWrite> | undefined;
  const subject =
    write && "conditions" in write ? matchKey(write.conditions ?? []) : JSON.stringify(changes[0]);
  return { kind, id, label, subject: shortHash(subject ?? "") };
}

/** What the record keeps of the refusals in force. Times are left out, so that a trial does not rewrite the record. */
export function refusalsToRecord(refusals: ReadonlyMap<MemberId, Refusal>): StackRecord["refused"] {
  const entries = [...refusals].map(
    ([key, { version, targetGroups, call, message, ruleLimit, isOverQuota }]) => [
      key,
      { version, targetGroups, call, message: message.slice(0, LONGEST_MESSAGE), ruleLimit, isOverQuota },
    ],
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
