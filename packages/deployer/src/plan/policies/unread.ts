// Steps are put in a safe order among themselves. But what could not be read has no steps, so nothing would wait for it.
import { effectOf } from "../../kinds/index.ts";
import type { Draft } from "../draft.ts";
import type { PlanContext } from "../input.ts";
import { waitWhile, type PolicyResult } from "../policy.ts";
import { isGuarding, seesAllRoutes } from "../traffic.ts";

const RETRY_MS = 5000;

/**
 * No guard is loosened while rules are unread, because those may have to change first. An adoption replaces all rules
 * and guards in one edit, so none of its changes to traffic is made without all the others in view.
 */
export function awaitUnread(
  { adoption, now }: PlanContext,
  { plan, reads }: Pick<Draft, "plan" | "reads">,
): PolicyResult {
  const isBlind = !seesAllRoutes(reads) || (adoption && reads.unread.some(isGuarding));
  const steps = (isBlind ? plan.steps : []).filter((step) =>
    adoption ? effectOf(step) : effectOf(step)?.type === "widens",
  );
  return steps.length > 0
    ? waitWhile({ until: now + RETRY_MS }, steps, "Albedo has not read all of the ALB's rules and guards.")
    : {};
}
