// Plans a stack whose ALB another stack is adopting, or has adopted.
import {
  describeStack,
  HAND_OVER_TO,
  sourceOfStack,
  sourcesFor,
  type Hold,
  type Member,
} from "@albedo/model";
import type { Planning } from "../../cache/snapshot.ts";
import { idsOf, withoutMembers, type PlanInput } from "../input.ts";
import type { StackPlan } from "../stack-plan.ts";

export function* planHandingOver(
  input: PlanInput,
  plan: (input: PlanInput) => Planning<StackPlan>,
): Planning<StackPlan> {
  const { stack, record } = input;
  const successor = successorOf(input);
  if (successor !== undefined) {
    const message =
      `The ALB of this group is moving to ${describeStack(successor)}, so no edit of this Ingress is applied. ` +
      "The move cannot be taken back.";
    const holds = stack.members.map(({ id }) => ({ ingress: id, message }));
    const idle = yield* plan(withoutMembers(input, holds));
    return { ...idle, record, hasOrphan: false };
  }

  const done = stack.members.filter((it) => hasHandedOver(input, it));
  if (done.length === 0) return yield* plan(input);
  const members = stack.members.filter((it) => !done.includes(it));
  const planned = yield* plan(
    members.length > 0
      ? { ...input, stack: { ...stack, members } }
      : { ...withoutMembers(input, []), record },
  );
  const releasable = idsOf(done.filter(({ joined }) => joined.includes(stack.id)));
  return {
    ...planned,
    build: { ...planned.build, holds: [...planned.build.holds, ...done.map((it) => holdOf(input, it))] },
    members: { ...planned.members, releasable: [...planned.members.releasable, ...releasable] },
  };
}

/** The stack that is adopting the ALB. If its source is switched off, the ALB is paused instead, and so keeps its targets. */
function successorOf({
  stack,
  settings,
  record,
  recordOf,
  clusterLoadBalancers,
}: PlanInput): string | undefined {
  const tagged = clusterLoadBalancers.find(({ formerStackId }) => formerStackId === stack.id);
  const to = record?.handedOverTo;
  const isAdopting =
    to !== undefined &&
    sourcesFor(settings).includes(sourceOfStack(to)) &&
    recordOf?.(to)?.adoption?.from === stack.id;
  return isAdopting ? to : tagged?.stackId;
}

/** A member that has agreed is served only by the ALB that it agreed to hand over. It never gets another. */
function hasHandedOver(input: PlanInput, { id, state, hostnames, handsOverTo }: Member): boolean {
  const { record, recordProblem, attached, clusterLoadBalancers, aws } = input;
  if (handsOverTo === undefined || attached || recordProblem !== undefined) return false;
  if (Object.hasOwn({ ...record?.accepted, ...record?.previous }, id)) return false;
  const own = aws.owned.loadBalancers;
  if (own.length === 0) return true;
  if (state !== "active" || own.some(({ hostname }) => hostnames.includes(hostname))) return false;
  return hostnames.length > 0 || clusterLoadBalancers.some(({ stackId }) => stackId === handsOverTo);
}

function holdOf({ clusterLoadBalancers }: PlanInput, { id, handsOverTo = "" }: Member): Hold {
  const isServed = clusterLoadBalancers.some(({ stackId }) => stackId === handsOverTo);
  const message =
    `This Ingress builds nothing, because ${HAND_OVER_TO} hands it over to ${describeStack(handsOverTo)}. ` +
    (isServed ? "It is safe to delete." : "To have it served by its group, remove that annotation.");
  return { ingress: id, message };
}
