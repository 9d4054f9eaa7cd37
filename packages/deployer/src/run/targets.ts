// Reads what the plan of one target group's targets needs, and reports on the applied plan.
import type { Outcome } from "@albedo/engine";
import { isNotFound } from "../aws/errors.ts";
import type { Cloud } from "../cache/cloud.ts";
import { targetHealth } from "../cache/health.ts";
import { isFull, isQuotaError } from "../kinds/targets/batches.ts";
import { gatherBurst } from "../kinds/targets/bursts.ts";
import { capNotice, sharingCap, withinCap } from "../plan/target-cap.ts";
import type { TargetSource } from "../plan/target-sources.ts";
import { planTargets, type TargetsPlan, type WantedTargets } from "../plan/targets.ts";
import { resultOf, type Result } from "./result.ts";
import { capUseOf, noteUsage, quotaNotice, roomFor } from "./target-quota.ts";

export interface TargetsInput extends WantedTargets {
  /** All target sources of the same stack. They share the ALB's quota of targets. */
  readonly stackSources?: readonly TargetSource[];
}

export async function readAndPlanTargets(
  cloud: Cloud,
  source: TargetSource,
  input: TargetsInput,
): Promise<TargetsPlan> {
  const { arn, vpcId = cloud.vpcId, leaving, cap } = source;
  const sharing = cap ? sharingCap(source, input.stackSources ?? []) : [];
  // After a restart, the target groups that share the cap may have had no pass yet. Each reports its own failed read.
  const unread = sharing.filter((it) => !cloud.peek(targetHealth, it.arn));
  if (unread.length > 0) await Promise.allSettled(unread.map((it) => cloud.read(targetHealth, it.arn)));
  const known = await cloud.read(targetHealth, arn).catch((error: unknown) => {
    if (leaving && isNotFound(error)) return [];
    throw error;
  });
  const wanted = cap ? withinCap(input.wanted, known, cap, capUseOf(cloud, source, sharing)) : input.wanted;
  const planned = planTargets(
    { ...input, wanted },
    {
      arn,
      known,
      isRemote: vpcId !== cloud.vpcId,
      isFull: isFull(cloud, arn),
      roomFor: (staying) => roomFor(cloud, source, input.stackSources ?? [], known, staying),
    },
  );
  noteUsage(cloud, arn, known, { wanted: planned.wanted, joining: planned.joining });
  return { ...planned, ...gatherBurst(cloud, arn, planned), overCap: input.wanted.length - wanted.length };
}

export async function resultOfTargets(
  cloud: Cloud,
  source: TargetSource,
  planned: TargetsPlan,
  outcomes: readonly Outcome[],
): Promise<Result> {
  const { arn } = source;
  // A failed write drops the cached health, but readiness gates and status still need it.
  const known = await cloud.read(targetHealth, arn).catch(() => undefined);
  noteUsage(cloud, arn, known, { wanted: planned.wanted, joining: 0 });

  const others = outcomes.filter((it) => it.status !== "failed" || !isQuotaError(it.error));
  const shortage =
    planned.lacksRoom || others.length < outcomes.length ? quotaNotice(cloud, source) : undefined;
  const result = resultOf(cloud.clock.now(), shortage ? others : outcomes);
  return {
    ...result,
    outcomes,
    failures: [
      ...result.failures,
      ...(shortage ? [shortage] : []),
      ...(source.cap && planned.overCap ? [capNotice(source, source.cap, planned.overCap)] : []),
    ],
    recheckAt: known && cloud.cache.find(targetHealth, arn)?.recheckAt,
  };
}
