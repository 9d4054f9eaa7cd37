// Turns the outcomes of steps into the messages of Events, logs and status.
import { earliest } from "@albedo/clock";
import { RetryLater, type Outcome, type Step } from "@albedo/engine";
import { sentence } from "@albedo/model";
import { isOfClass } from "../aws/errors.ts";
import type { Notice } from "../notice.ts";
import { describeChange, VERBS } from "../plan/step-text.ts";
import { FORCED_ORDER } from "../rules/quota.ts";
import { LONGEST_WAIT_MS } from "../cache/waits.ts";

export interface Result {
  readonly outcomes: readonly Outcome[];
  readonly changes: readonly Notice[];
  readonly failures: readonly Notice[];
  readonly warnings: readonly Notice[];
  /** Steps that wait or are held, and why. */
  readonly delays: readonly Notice[];
  readonly nextAt: number | undefined;
  /** Nothing waits, but a read that the plan relied on expires at this time. */
  readonly recheckAt?: number;
}

export const DRIFT_CORRECTED = "DriftCorrected";

const CHANGES_NAMED = 8;
const PAST_TENSE = { create: "Created", update: "Updated", move: "Updated", delete: "Deleted" };

/** `drift` has the steps that undo a change made in AWS. */
export function resultOf(
  now: number,
  outcomes: readonly Outcome[],
  readErrors: Iterable<Error> = [],
  drift: ReadonlySet<Step> = new Set(),
): Result {
  const changes: Notice[] = [];
  const failures: Notice[] = [];
  const warnings: Notice[] = [];
  const delays: Notice[] = [];
  const waits: { readonly until: number }[] = [];
  for (const outcome of outcomes) {
    const { step } = outcome;
    const { askedBy, subject } = step;
    const action = `${VERBS[step.action]} ${subject}`;
    const warning =
      outcome.status === "done" ? step.warning : outcome.status === "waiting" ? outcome.reason : undefined;
    if (warning === FORCED_ORDER)
      warnings.push({ code: "QuotaForcedOrder", message: `For ${subject}: ${warning}`, askedBy });
    if (outcome.status === "done") {
      const code = drift.has(step) ? DRIFT_CORRECTED : PAST_TENSE[step.action];
      changes.push({ code, message: describeStep(step), askedBy });
    } else if (outcome.status === "failed") {
      const { code, message } = failureOf(outcome.error);
      failures.push({ code, message: `Could not ${action}. ${message}`, askedBy, resource: step.id });
    } else if (outcome.status !== "blocked") {
      // A step's delay grows with the time that it has waited, so a long delay means that the step is stuck.
      const isStuck =
        outcome.status === "waiting" && !step.until && outcome.until - now > LONGEST_WAIT_MS / 2;
      const code = outcome.status === "held" ? "Held" : isStuck ? "Stuck" : "Waiting";
      delays.push({ code, message: `Waiting to ${action}. ${outcome.reason}`, askedBy });
      if (outcome.status === "waiting") waits.push(outcome);
    }
  }
  for (const error of readErrors) {
    if (error instanceof RetryLater) waits.push(error);
    else failures.push(failureOf(error));
  }
  return { outcomes, changes, failures, warnings, delays, nextAt: earliest(waits.map(({ until }) => until)) };
}

export function failureOf(error: Error): Notice {
  const code = isOfClass(error, "denied") ? "AccessDenied" : "DeployFailed";
  return { code, message: error.message, askedBy: [] };
}

function describeStep({ action, subject, handle, changes, replacement }: Step): string {
  const done = `${PAST_TENSE[action]} ${subject}`;
  if (action === "delete") return sentence(`${done} (${handle})`);
  if (action === "create" && !replacement) {
    const name = changes.find(({ field }) => field.toLowerCase() === "name")?.after;
    return sentence(typeof name === "string" ? `${done}, named ${name}` : done);
  }
  const named = changes.slice(0, CHANGES_NAMED).map(describeChange);
  if (changes.length > named.length) named.push(`and ${changes.length - named.length} more`);
  return sentence(`${done}${replacement ? " as a replacement" : ""}: ${named.join("; ")}`);
}
