// Plans a stack that adopts the ALB of another, its former stack. That has four stages:
// 1. Proposed. Nothing is written, and the former stack goes on as usual.
// 2. Switched. Both records name the other stack, and the former one stops. Its resources count as this stack's, so an
//    ordinary plan tags them, changes the rules, and drains the target groups that are left over.
// 3. Untagging. Once nothing else is left to do, the former stack's tags are removed.
// 4. Done. The former record is deleted, which releases that stack's members.
import { ADOPT, describeStack, sourceOfStack, type AdoptionRequest } from "@albedo/model";
import { isEmpty, ofStack } from "../../cache/discovery.ts";
import { SETTLE_MS } from "../../cache/cache.ts";
import type { Planning } from "../../cache/snapshot.ts";
import type { StackRecord } from "../../record/record.ts";
import type { PlanInput } from "../input.ts";
import type { Gate } from "../policies/takeover.ts";
import type { StackPlan } from "../stack-plan.ts";
import { earliestOf } from "../timers.ts";
import { approvalOf, obstaclesIn, otherScheme, waitingFor } from "./proposal.ts";
import { hasOwnTags, withFormerResources } from "./resources.ts";

/** Plans a stack in the ordinary way. `gate` takes the place of the takeover's hold. */
export type Planner = (input: PlanInput, gate?: Gate) => Planning<StackPlan>;

export function* planAdopting(given: PlanInput, plan: Planner): Planning<StackPlan> {
  const from = switchedFrom(given);
  if (from !== undefined) return yield* planSwitched(given, from, plan);

  // The switch was interrupted between its two records, and so did not happen.
  const input = given.record?.adoption
    ? { ...given, record: undefined, unconfirmedCreates: undefined }
    : given;
  const { stack, record, recordProblem, aws } = input;
  const { adopts, members, parent } = stack;
  if (!adopts || members.some(({ id, state }) => id === parent && state === "deleted"))
    return yield* plan(input);
  if (record || recordProblem !== undefined || !isEmpty(aws.owned))
    return withRefusal(input, adopts, yield* plan(input));
  return yield* planProposed(input, adopts, plan);
}

/** The former stack's id, once the switch has happened. The ALB's tags tell that too, in case a record is lost. */
function switchedFrom({ stack, record, recordOf, aws }: PlanInput): string | undefined {
  const [own] = aws.owned.loadBalancers;
  const { from, isUntagging } = record?.adoption ?? {};
  if (from === undefined) return own?.formerStackId;
  return (own ?? isUntagging) || recordOf?.(from)?.handedOverTo === stack.id ? from : undefined;
}

function* planProposed(input: PlanInput, adopts: AdoptionRequest, plan: Planner): Planning<StackPlan> {
  const { from } = adopts;
  const obstacles = adopts.obstacles.length > 0 ? adopts.obstacles : obstaclesIn(input, from);
  const adopted = obstacles.length === 0 ? yield* withFormerResources(input, from) : undefined;
  const all = adopted ? otherScheme(adopted.input, adopted.spec) : obstacles;
  if (!adopted || all.length > 0) {
    const waiting = yield* plan(input, (context) => waitingFor(context, from, all));
    return unstarted({ ...waiting, plan: { ...waiting.plan, steps: [] } });
  }
  const planned = yield* plan(adopted.input, (context, asked) => approvalOf(context, adopts, asked));
  if (!planned.record) return unstarted(planned);
  return { ...switched(input, from, planned), isTakingOver: false };
}

/** The stack has nothing yet, whatever its plan has looked at. Its Secrets are imported, so that they are ready in time. */
function unstarted(planned: StackPlan): StackPlan {
  return {
    ...planned,
    record: undefined,
    loadBalancer: undefined,
    backendSecurityGroup: "unused",
    targetSources: [],
    ownsAnything: false,
    isTakingOver: false,
    isConverged: false,
    members: { ...planned.members, owning: [], publishable: [] },
  };
}

function* planSwitched(input: PlanInput, from: string, plan: Planner): Planning<StackPlan> {
  const { stack, record, now } = input;
  const { isUntagging, untaggedAt } = record?.adoption ?? {};
  const { stackTag, resourceTag } = sourceOfStack(from).ownership;
  const adopted = isUntagging
    ? { ...input, formerTagKeys: [stackTag, resourceTag] }
    : (yield* withFormerResources(input, from)).input;
  const planned = yield* plan(adopted);
  const { build, reads, members, isPaused } = planned;
  const isIdle = reads.isComplete && !isPaused && planned.plan.steps.length + members.staged.length === 0;
  const isHandedOver = input.recordOf?.(from)?.handedOverTo === stack.id;
  const releasing = isHandedOver && { formerRecord: { stackId: from, record: undefined } };
  // The stack was deleted, and the ALB with it.
  if (isIdle && build.intent === "remove") return { ...planned, ...releasing };
  if (!planned.record || isPaused) return planned;

  const withAdoption = (adoption: StackRecord["adoption"], nextAt?: number): StackPlan => ({
    ...planned,
    record: planned.record && { ...planned.record, adoption },
    nextAt: earliestOf([{ until: planned.nextAt }, { until: nextAt }]),
  });
  const isDone = isIdle && build.spec !== undefined;
  if (!isUntagging) {
    const isRetagged = isDone && adopted.aws.owned.targetGroups.every((it) => hasOwnTags(input, it));
    return isRetagged ? withAdoption({ from, isUntagging: true }, now) : switched(input, from, planned);
  }
  if (!isDone) return withAdoption({ from, isUntagging });
  // A read that still showed the old tags would make a later stack of the former's id look like part of this one.
  const settlesAt = (untaggedAt ?? now) + SETTLE_MS;
  if (now < settlesAt) return withAdoption({ from, isUntagging, untaggedAt: untaggedAt ?? now }, settlesAt);
  // The former record goes first. Once this one has forgotten the adoption, nothing would delete it.
  return releasing ? { ...withAdoption(record?.adoption, now), ...releasing } : withAdoption(undefined);
}

function switched({ stack, recordOf }: PlanInput, from: string, planned: StackPlan): StackPlan {
  const former = recordOf?.(from);
  return {
    ...planned,
    record: planned.record && { ...planned.record, adoption: { from } },
    ...(former &&
      former.handedOverTo !== stack.id && {
        formerRecord: { stackId: from, record: { ...former, handedOverTo: stack.id } },
      }),
  };
}

/** After a finished adoption the former stack has no ALB, so the annotation can stay. */
function withRefusal(
  { stack, cluster }: PlanInput,
  { from, isInvited }: AdoptionRequest,
  planned: StackPlan,
): StackPlan {
  if (!isInvited || !cluster || ofStack(cluster, from).loadBalancers.length === 0) return planned;
  const message =
    `${describeStack(stack.id)} already has an ALB, so it cannot adopt that of ${describeStack(from)}. ` +
    `Remove the annotation ${ADOPT}, and put it on a new Gateway from the start.`;
  const refusal = { code: "AdoptionRefused", message, askedBy: [stack.id] };
  return { ...planned, notices: [...planned.notices, refusal], warnings: [...planned.warnings, refusal] };
}
