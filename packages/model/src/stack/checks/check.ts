import type { MemberId } from "../../spec/alb.ts";
import type { Contribution } from "../../spec/contribution.ts";
import { diagnose, type Diagnostic, type Hold, type Problem } from "../../spec/diagnostic.ts";
import { mergedValue, type SettingKey } from "../../spec/shared-settings.ts";
import type { Context } from "../context.ts";
import type { Merged } from "../merge.ts";

/** Finds what is wrong with the members together, although each is valid alone. */
export type Check = (merged: Merged, context: Context) => CheckFailure[];

export interface CheckFailure {
  /** Describes a version's part in the failure, or gives "" for none. An edit is to blame if it changes its part. */
  readonly partOf: (version: Contribution) => string;
  /** For an amount that is too high. Edits are then refused only if they raise the amount. */
  readonly isWorseThan?: (before: Merged) => boolean;
  /** An error, or the hold to give a member while the change waits for approval. */
  readonly problem: Problem | ((member: MemberId) => Hold);
  /** Gives a better fix than the problem's, which is too costly to work out for a finding that nobody will read. */
  readonly advice?: () => string;
}

export function findingFor(
  member: MemberId,
  { problem, advice }: CheckFailure,
  context: Context,
): Diagnostic | Hold {
  if (typeof problem === "function") return problem(member);
  return errorOn(member, advice ? { ...problem, fix: advice() } : problem, context);
}

export function errorOn(member: MemberId, problem: Problem, { words }: Context): Diagnostic {
  return diagnose(words.kind, "error", member, problem);
}

export function part(values: readonly unknown[]): string {
  return values.every((value) => value === undefined) ? "" : JSON.stringify(values);
}

/** For a failure that these settings cause. */
export function settingsPart(...keys: readonly SettingKey[]): CheckFailure["partOf"] {
  return ({ settings, overrides = {} }) => part(keys.map((key) => mergedValue(key, [overrides, settings])));
}

/** For a failure between one setting and something that a member has, such as a listener or a target group. */
export function settingOrPart(
  key: SettingKey,
  isInvolved: (version: Contribution) => boolean,
): CheckFailure["partOf"] {
  return (version) => part([version.settings[key]?.value, isInvolved(version) || undefined]);
}
