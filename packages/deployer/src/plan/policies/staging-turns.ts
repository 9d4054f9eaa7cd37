// Switching compaction off gives every member a new target group, and staging probes each with a rule of its own.
// The ALB may lack room for all those rules, so the target groups take turns.
import {
  ASSUMED_QUOTAS,
  idOfTarget,
  quotaUse,
  targetsIn,
  type AlbSpec,
  type Compaction,
  type TargetGroupSpec,
} from "@albedo/model";
import type { PlanContext } from "../input.ts";
import { rulesOf } from "../old-routes.ts";
import { capacityOn, quotasOf } from "../traffic.ts";

/** Those of the `unready` target groups whose turn has not come. */
export function queuedAmong(
  context: PlanContext,
  spec: AlbSpec,
  compaction: Compaction | undefined,
  unready: readonly TargetGroupSpec[],
): Set<TargetGroupSpec> {
  if (compaction?.phase !== "switchingOff") return new Set();
  const spare = Math.min(
    (quotasOf(context).rules ?? ASSUMED_QUOTAS.rules) - quotaUse(spec).rules,
    ...spec.listeners.map(({ port, rules }) => capacityOn(context, port) - rules.length),
  );
  // Only half of the spare rules are used, because the next turn's rules may be created before these are deleted.
  return new Set(unready.slice(Math.max(1, Math.floor(spare / 2))));
}

/** A target group is created only when its turn comes. The health of one that stayed unused would be read ever more rarely. */
export function withoutUnused(spec: AlbSpec, candidates: readonly TargetGroupSpec[]): AlbSpec {
  if (candidates.length === 0) return spec;
  const actions = spec.listeners.flatMap(rulesOf).flatMap((rule) => rule.actions);
  const named = new Set(actions.flatMap(targetsIn).map(idOfTarget));
  const unused = new Set(candidates.filter(({ id }) => !named.has(id)));
  return { ...spec, targetGroups: spec.targetGroups.filter((it) => !unused.has(it)) };
}
