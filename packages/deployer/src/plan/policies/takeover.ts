// Some sources build another ALB than LBC does from the same objects. So an ALB that Albedo has no record of is taken
// over only if nothing would change. Otherwise the whole stack is held, as in a pause, until the change is approved.
import type { Step } from "@albedo/engine";
import { describeMember, tokenFor, type Member } from "@albedo/model";
import { uniq } from "es-toolkit";
import type { Draft } from "../draft.ts";
import type { PlanContext, PlanInput } from "../input.ts";
import { hasApproved } from "../policy.ts";
import { summarise } from "../step-text.ts";
import type { Pause } from "./pause.ts";

const LISTED = 5;
const EFFECT = "Targets still follow pods; nothing else is written.";

export interface Takeover extends Pause {
  /** No record may be saved yet, because that would end the takeover before its changes are known. */
  readonly isUndecided?: boolean;
}

/** Decides whether a stack may start to change an ALB that it has no record of. */
export type Gate = (context: PlanContext, asked: Draft) => Takeover;

/** Whether the stack's ALB is yet to be taken over. */
export function isTakingOver({ stack, record, aws }: PlanInput): boolean {
  return stack.source.holdsTakeover === true && !record && aws.owned.loadBalancers.length > 0;
}

/** `asked` is the draft of all that the members ask for. */
export function takeoverOf(context: PlanContext, asked: Draft): Takeover {
  const { stack, aws, now } = context;
  const { build, spec, reads } = asked;
  const parent = stack.members.find(({ id }) => id === stack.parent);
  if (!isTakingOver(context) || !parent || build.intent === "remove") return { holds: [] };
  if (!spec) return { holds: [], isUndecided: true };
  if (!reads.isComplete)
    return holdingAll(context, `Albedo takes this ALB over once it has read all of it from AWS. ${EFFECT}`);

  // The next plan has a record, and so lets the imports begin.
  const passed = { holds: [], timers: [{ until: now }] };
  // The spec has another scheme only once its new ALB is approved. A second token would overwrite that approval.
  if (aws.owned.loadBalancers.every(({ scheme }) => scheme !== spec.loadBalancer.scheme)) return passed;
  const later = laterChanges(context, asked);
  const differences = [...asked.plan.steps.map(summarise), ...later];
  if (differences.length === 0) return passed;
  const token = tokenOfSteps(context, asked, later);
  if (isApproved(context, parent, token)) return passed;

  const listed = differences.slice(0, LISTED);
  const more = differences.length > LISTED ? `; and ${differences.length - LISTED} more` : "";
  const reason =
    `Albedo has no record of the ALB of ${describeMember(parent.id)}, and taking it over would change it: ` +
    `${listed.join("; ")}${more}. ${EFFECT} To see every change, run albedo plan. ` +
    `To go ahead, run: ${stack.approvalCommand(parent.id, token)}`;
  return holdingAll(context, reason, token);
}

function isApproved(context: PlanContext, parent: Member, token: string): boolean {
  return hasApproved(context, parent, token) || context.stack.operatorApprovals.includes(token);
}

/** Only the parent is told of the differences, because they name the hosts and backends of every namespace. */
export function holdingAll({ stack }: PlanContext, reason: string, token?: string): Takeover {
  const { members, parent = "" } = stack;
  const message = `${describeMember(parent)} is held, and its status says why.`;
  const holds = members.map(({ id }) =>
    id === parent ? { ingress: id, message: reason, token } : { ingress: id, message },
  );
  return { reason, holds };
}

/** The changes that no step shows yet. */
function laterChanges({ imports }: PlanContext, { build }: Draft): string[] {
  const secrets = uniq(Object.values(build.accepted).flatMap(({ tls }) => tls?.secrets ?? []));
  // Such an error may end with no edit, for example when a failed read succeeds. The member's changes would then go unseen.
  const unjudged = build.diagnostics.filter(({ severity, recheck }) => severity === "error" && recheck);
  return [
    ...secrets
      .filter((secret) => imports?.stateOf(secret).isUnderWay)
      .map((secret) => `import Secret ${secret} into ACM, and serve it`),
    ...uniq(unjudged.map(({ ingress }) => `apply ${describeMember(ingress)} once its error ends`)),
  ];
}

/** A token for just these steps on this ALB. It is the same in each process. */
export function tokenOfSteps({ aws }: PlanContext, { plan }: Draft, more: readonly string[]): string {
  const arns = aws.owned.loadBalancers.map(({ handle }) => handle);
  return tokenFor(...[...arns, ...plan.steps.map(keyOf), ...more].toSorted());
}

/** With no record, each process has a salt of its own, and so other digests of client secrets. */
function keyOf({ action, kind, id, handle, changes, input }: Step): string {
  const parts = [action, kind, id, handle, changes, action === "create" && input];
  return JSON.stringify(parts, (key, value: unknown) => (key === "digest" ? undefined : value));
}
