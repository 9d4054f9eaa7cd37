// What a plan adds to the model's compaction: where the live rules are, and when a switch has ended.
import type { Plan } from "@albedo/engine";
import {
  ASSUMED_QUOTAS,
  sharedServiceOf,
  withMergedRules,
  type AlbSpec,
  type Compaction,
  type LiveLayout,
} from "@albedo/model";
import { sum } from "es-toolkit";
import type { AwsReader, Reads } from "../cache/snapshot.ts";
import { rulesOn, usedListeners } from "../kinds/attached.ts";
import { fromWireRule } from "../rules/from-wire.ts";
import type { PlanContext } from "./input.ts";
import { capacityOn, isRouting, quotasOf, seesAllRoutes } from "./traffic.ts";

/** With fewer spare rules than this, partly empty rules are merged again. */
const SPARE_RULES = 10;

/** The spec with its rules merged, as far as possible in the way that the ALB has them now. */
export function mergedLike(
  context: PlanContext,
  aws: AwsReader,
  loadBalancer: string | undefined,
  spec: AlbSpec,
  compaction: Compaction | undefined,
): AlbSpec {
  if (!spec.mergesRules) return spec;
  const wanted = new Set(spec.targetGroups.map(({ id }) => id));
  const ids = new Map(
    aws.owned.targetGroups.flatMap(({ handle, id }) => (wanted.has(id) ? [[handle, id]] : [])),
  );
  const lookups = {
    targetGroupId: (arn: string) => ids.get(arn),
    secretOf: context.owners.secretOf.bind(context.owners),
  };
  const listeners = usedListeners(aws).filter((it) => it.LoadBalancerArn === loadBalancer);
  const quota = quotasOf(context).rules ?? ASSUMED_QUOTAS.rules;
  const layout: LiveLayout = {
    rulesOn: (port) =>
      listeners
        .flatMap(({ Port, handle }) => (Port === port && rulesOn(aws, handle)) || [])
        .toSorted((left, right) => left.priority - right.priority)
        .map(({ Conditions: conditions = [], Actions: actions = [], Transforms: transforms }) =>
          fromWireRule({ conditions, actions, transforms }, lookups),
        ),
    isSwitchingOn: compaction?.phase === "switchingOn",
    isCrowded: (counts) =>
      sum([...counts.values()]) + SPARE_RULES > quota ||
      [...counts].some(([port, count]) => count + SPARE_RULES > capacityOn(context, port)),
  };
  return withMergedRules(spec, layout);
}

export function isSwitching(compaction: Compaction | undefined): boolean {
  return compaction !== undefined && compaction.phase !== "on";
}

interface Progress {
  readonly spec: AlbSpec | undefined;
  readonly plan: Plan;
  readonly reads: Reads;
  readonly isStaged: boolean;
}

/** A switch ends once no rule is left to write and no backend is staged. Switching off also leaves nothing shared. */
export function compactionToRecord(
  compaction: Compaction | undefined,
  { spec, plan, reads, isStaged }: Progress,
): Compaction | undefined {
  const isDone = seesAllRoutes(reads) && !isStaged && !plan.steps.some(isRouting);
  if (!compaction || !isDone) return compaction;
  if (compaction.phase !== "switchingOff") return { ...compaction, phase: "on" };
  return spec?.targetGroups.some(({ id }) => sharedServiceOf(id)) ? compaction : undefined;
}
