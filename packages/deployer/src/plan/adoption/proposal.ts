// Whether an adoption may go ahead: what is in its way, and the approval that it needs.
import {
  ADOPT,
  describeMember,
  describeStack,
  HAND_OVER_TO,
  lossesBetween,
  type AdoptionRequest,
  type AlbSpec,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import { ofStack } from "../../cache/discovery.ts";
import type { Draft } from "../draft.ts";
import type { PlanContext, PlanInput } from "../input.ts";
import { holdingAll, tokenOfSteps, type Takeover } from "../policies/takeover.ts";

const LISTED = 5;
const LOSSES_LISTED = 20;
const EFFECT = "Meanwhile the group is served as before, and this Gateway builds nothing.";

/** What the former stack's own plan and its resources show to be in the way. */
export function obstaclesIn({ stack, former, cluster, recordOf }: PlanInput, from: string): string[] {
  const record = recordOf?.(from);
  if (record?.handedOverTo !== undefined && record.handedOverTo !== stack.id)
    return [`That ALB is moving to ${describeStack(record.handedOverTo)}.`];
  if (former?.attached)
    return ["The group is attached to an ALB that another tool owns, and a Gateway cannot use such an ALB."];
  if (!cluster || ofStack(cluster, from).loadBalancers.length === 0)
    return [`The group has no ALB. For a new one, remove the annotation ${ADOPT}.`];
  if (!former || !record) return ["Albedo has not taken the group over yet."];

  const { results, holds, diagnostics, compaction } = former.build;
  if (former.isPaused) return ["The group is paused. End the pause."];
  if (compaction) return ["The group is compacted. Switch compaction off first."];
  const invalid = diagnostics.filter(({ severity }) => severity === "error");
  // Other holds come with a version in force, such as those for inherited attributes, which this approval covers.
  const held = holds.filter(({ ingress }) => results.get(ingress) === "retained");
  const unsettled = uniq([...invalid, ...held].map(({ ingress }) => ingress));
  if (unsettled.length > 0)
    return unsettled.map((id) => `${describeMember(id)} is invalid or held. Its status says why.`);
  return former.hasOpenEdit ? ["The group is in the middle of a change."] : [];
}

/** `spec` is what the stack would be if a new scheme needed no approval. */
export function otherScheme({ aws }: PlanInput, spec: AlbSpec | undefined): string[] {
  const [live] = aws.owned.loadBalancers;
  if (!live || !spec || live.scheme === spec.loadBalancer.scheme) return [];
  return [
    `That ALB is ${live.scheme}, but the Gateway is ${spec.loadBalancer.scheme}. ` +
      `Set scheme to ${live.scheme} in its LoadBalancerConfiguration.`,
  ];
}

export function waitingFor(context: PlanContext, from: string, obstacles: readonly string[]): Takeover {
  const more = obstacles.length > LISTED ? [`There are ${obstacles.length - LISTED} more obstacles.`] : [];
  const intro = `${describeStack(context.stack.id)} cannot adopt the ALB of ${describeStack(from)} yet.`;
  return holdingAll(context, [intro, ...obstacles.slice(0, LISTED), ...more, EFFECT].join(" "));
}

/** --auto-approve does not count: routes arrive one by one, and the first would switch the ALB. */
export function approvalOf(context: PlanContext, adopts: AdoptionRequest, asked: Draft): Takeover {
  const { stack, former, now } = context;
  const { from, needsOperator } = adopts;
  const obstacles = obstaclesInDraft(context, asked);
  if (obstacles.length > 0 || !asked.spec) return waitingFor(context, from, obstacles);

  const token = tokenOfSteps(context, asked, [HAND_OVER_TO, from]);
  const own = stack.members.find(({ id }) => id === stack.parent)?.requests.approvals ?? [];
  if (stack.operatorApprovals.includes(token) || (own.includes(token) && !needsOperator))
    return { holds: [], timers: [{ until: now }] };

  const losses = former?.build.spec ? lossesBetween(former.build.spec, asked.spec) : [];
  const more = losses.length > LOSSES_LISTED ? `; and ${losses.length - LOSSES_LISTED} more` : "";
  const reason = [
    `${describeStack(stack.id)} is ready to adopt the ALB of ${describeStack(from)}, which cannot be undone.`,
    ...(losses.length > 0 ? [`The ALB would lose ${losses.slice(0, LOSSES_LISTED).join("; ")}${more}.`] : []),
    EFFECT,
    "To see the rules before and after, run albedo plan.",
    needsOperator
      ? `The group's class reserves the ALB's settings, so an operator must run: ${stack.operatorApprovalCommand(stack.id, token)}`
      : `To go ahead, run: ${stack.approvalCommand(stack.id, token)}`,
  ];
  return holdingAll(context, reason.join(" "), token);
}

function obstaclesInDraft({ imports }: PlanContext, { build, reads }: Draft): string[] {
  const invalid = uniq([
    ...build.diagnostics.flatMap(({ severity, ingress }) => (severity === "error" ? ingress : [])),
    ...[...build.results].flatMap(([id, result]) => (result === "accepted" || !build.spec ? [] : id)),
  ]);
  if (invalid.length > 0)
    return invalid.map((id) => `${describeMember(id)} is invalid or paused. Its status says why.`);
  const secrets = uniq(Object.values(build.accepted).flatMap(({ tls }) => tls?.secrets ?? []));
  return [
    ...secrets.flatMap((it) => (imports?.stateOf(it).current ? [] : `Secret ${it} is not imported yet.`)),
    ...(reads.isComplete ? [] : ["Albedo has not read all of that ALB from AWS yet."]),
  ];
}
