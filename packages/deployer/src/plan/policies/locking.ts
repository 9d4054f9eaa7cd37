// A stack's lock is made before any other write, and deleted after every other resource, so LBC never meets a stack
// that Albedo is changing. The lock is attached to the ALB, so that a clean-up of unused security groups cannot delete it.
import { append, order, type Plan, type Step } from "@albedo/engine";
import type { AlbSpec } from "@albedo/model";
import { isEmpty } from "../../cache/discovery.ts";
import { lockKind, planLock } from "../../kinds/lock.ts";
import type { Notice } from "../../notice.ts";
import type { Draft } from "../draft.ts";
import type { PlanInput } from "../input.ts";
import type { PolicyResult } from "../policy.ts";

const MOST_SECURITY_GROUPS = 5;

export interface Locking extends PolicyResult {
  readonly plan: Plan;
}

/** Whether the stack is to have a lock, for as long as it has anything else. */
export function isLocked({ move, aws }: PlanInput): boolean {
  const mode = move?.lock ?? "keep";
  return mode === "always" || (mode === "keep" && aws.owned.locks.some(({ state }) => state !== "released"));
}

/** The id of the lock, if it exists and is to be attached to the ALB. */
export function lockOnAlb(input: PlanInput, spec: AlbSpec): string | undefined {
  const [lock] = input.aws.owned.locks;
  return isLocked(input) && canAttachLock(spec) ? lock?.handle : undefined;
}

/** A pause does not hold such a step, because LBC would change a paused ALB that has no lock. */
export function takesLock({ kind, action }: Step): boolean {
  return kind === lockKind.name && action !== "delete";
}

/** Adds the lock's step to the plan. */
export function lockingFor(input: PlanInput, { spec, plan }: Pick<Draft, "spec" | "plan">): Locking {
  const { stack, settings, record, unconfirmedCreates, aws } = input;
  const [found] = aws.owned.locks;
  // A stack with no member here is an orphan, or is served by an installation that watches another namespace.
  if (stack.members.length === 0 || (!found && !isLocked(input))) return { plan };

  const isInUse = spec !== undefined || !isEmpty(aws.owned) || (found && unconfirmedCreates);
  const isWanted = isLocked(input) && Boolean(isInUse);
  const isAttached = aws.owned.loadBalancers.some(({ securityGroups }) =>
    securityGroups.includes(found?.handle ?? ""),
  );
  if (!isWanted && isAttached) return { plan };

  // The lock of an adopted ALB is its former stack's.
  const { stackId = stack.id, ownership = stack.source.ownership } = found ?? {};
  const scope = { stackId, ownership, settings };
  const whole = append(plan, planLock(scope, found, isWanted ? "held" : undefined));
  const lockSteps = isWanted ? whole.steps.slice(plan.steps.length) : [];
  const firstSteps = whole.steps.slice(0, plan.steps.length).filter(({ after }) => after.length === 0);
  const wasLost =
    settings.besideLbc &&
    !found &&
    isWanted &&
    (aws.owned.loadBalancers.length > 0 || (input.attached && !isEmpty(aws.owned)));
  const isNew = lockSteps.length > 0 || !record;
  return {
    plan:
      lockSteps.length > 0
        ? order(
            whole,
            firstSteps.map((step) => [step, lockSteps]),
          )
        : whole,
    warnings: [
      ...(wasLost ? [LOST] : []),
      ...(isWanted && isNew && spec && !canAttachLock(spec) ? [NOT_ATTACHED] : []),
    ],
  };
}

/**
 * A new security group allows all outbound traffic, which a user's own security groups may forbid.
 * The spec of an attached ALB has no security groups, so that ALB never gets the lock.
 */
function canAttachLock({ loadBalancer: { securityGroups, unmanagedSecurityGroups } }: AlbSpec): boolean {
  const count = securityGroups.length + unmanagedSecurityGroups.length;
  return securityGroups.includes("managed") && count < MOST_SECURITY_GROUPS;
}

const LOST: Notice = {
  code: "LockLost",
  message:
    "This group had no lock against LBC, so Albedo is making one. Do not delete security groups whose names start with albedo-lock-.",
  askedBy: [],
};

const NOT_ATTACHED: Notice = {
  code: "LockNotAttached",
  message:
    "The lock against LBC is not attached to the ALB, because the ALB has only its owner's security groups, or five already. " +
    "Exempt security groups whose names start with albedo-lock- from any clean-up of unused ones.",
  askedBy: [],
};
