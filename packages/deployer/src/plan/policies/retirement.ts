// When an ALB, or a member's place on one, may go after its clients have been pointed elsewhere.
// Only the members that the ALB serves may prolong or approve that.
import type { Plan } from "@albedo/engine";
import {
  kindOfStack,
  tokenFor,
  type Accepted,
  type Build,
  type Hold,
  type Member,
  type MemberId,
} from "@albedo/model";
import { servingLoadBalancers } from "../../cache/discovery.ts";
import { frontend } from "../../cache/frontend.ts";
import type { LoadBalancer } from "../../cache/inventory.ts";
import type { AwsReader } from "../../cache/snapshot.ts";
import { isDeletionProtected, loadBalancerAttributes } from "../../kinds/load-balancer.ts";
import { idsOf, type PlanContext } from "../input.ts";
import { combine, holdForApproval, type PolicyResult } from "../policy.ts";
import { waitFor } from "../timers.ts";

/** How often Albedo looks at something that only a person can change. */
const RECHECK_MS = 60_000;

/** One reason why something may not go yet. Without `delay` that reason does not apply, and only its timer counts. */
interface RetirementDelay extends PolicyResult {
  readonly delay?: { readonly reason: string; readonly until: number };
  readonly isOrphan?: boolean;
}

export interface Retirement extends PolicyResult {
  /** The replaced ALBs that still serve. */
  readonly retiring: readonly LoadBalancer[];
  /** The stack has an ALB that nothing points at, and that cannot be deleted. */
  readonly hasOrphan: boolean;
}

/** The members that have moved to another ALB, but whose routes must stay here for clients that have not. */
export function membersInGracePeriod(
  context: PlanContext,
  aws: AwsReader,
  { results, intent }: Pick<Build, "results" | "intent">,
  served: ReadonlySet<MemberId>,
  accepted: Accepted,
): PolicyResult & { readonly members: readonly MemberId[] } {
  const [alb] = servingLoadBalancers(aws.owned);
  if (!alb) return { members: [] };
  const subject = `This ${context.stack.source.words.kind}'s routes on ${alb.hostname}`;
  const moved = context.stack.members
    .filter(({ id, state }) => state === "moving" && results.get(id) === "released")
    .filter(({ id }) => served.has(id) && Object.hasOwn(accepted, id))
    .map((member) => ({
      id: member.id,
      ...firstDelay([
        () => grace(context, `moved ${member.uid}`, subject, [member]),
        () => (intent === "remove" && !context.attached ? frontendOf(context, aws, alb, [member]) : {}),
      ]),
    }));
  return { ...combine(moved), members: moved.flatMap(({ id, delay }) => (delay ? [id] : [])) };
}

/** Makes the deletion of each replaced ALB wait. */
export function retirementOf(
  context: PlanContext,
  aws: AwsReader,
  { steps }: Plan,
  served: ReadonlySet<MemberId>,
): Retirement {
  const members = context.stack.members.filter(({ id, state }) => served.has(id) && state !== "deleted");
  const { parent } = context.stack;
  const publisher = parent === undefined ? "A member's" : `The ${kindOfStack(parent)}'s`;
  const replaced = aws.owned.loadBalancers.flatMap((old) => {
    const step = steps.find((it) => it.action === "delete" && it.replacement && it.handle === old.handle);
    if (!step) return [];
    const isPublished = members.some(({ hostnames }) => hostnames.includes(old.hostname));
    const found = firstDelay([
      () => (isPublished ? indefinitely(context, `${publisher} status still names it.`) : {}),
      () => grace(context, `replaced ${old.handle}`, `The old ALB ${old.hostname}`, members),
      () => protectionOf(context, aws, old),
      () => frontendOf(context, aws, old, members),
    ]);
    return [{ ...found, old, waits: found.delay ? [{ step, ...found.delay }] : [] }];
  });
  return {
    ...combine(replaced),
    retiring: replaced.flatMap(({ old, delay }) => (delay ? [old] : [])),
    hasOrphan: replaced.some(({ isOrphan }) => isOrphan),
  };
}

/** Stops at the first reason that applies, so that the later ones cost no read. */
function firstDelay(reasons: readonly (() => RetirementDelay)[]): RetirementDelay {
  const seen: RetirementDelay[] = [];
  for (const reason of reasons) {
    seen.push(reason());
    if (seen.at(-1)?.delay) break;
  }
  return { ...seen.at(-1), ...combine(seen) };
}

/** The longest grace that any of the members asks for applies. Where the stack has a parent, that alone decides. */
function grace(
  context: PlanContext,
  key: string,
  subject: string,
  members: readonly Member[],
): RetirementDelay {
  const { parent } = context.stack;
  const deciders = members.filter(({ id }) => id === (parent ?? id));
  const asked =
    deciders.length > 0 ? deciders.map((it) => it.requests.retireGrace) : [context.settings.retireGrace];
  if (!asked.every((it) => typeof it === "number")) {
    const token = tokenFor(key);
    // Asking for manual retirement is asking for this hold, whatever --auto-approve says.
    if (deciders.some(({ requests }) => requests.approvals.includes(token))) return {};
    const reason = `${subject} will be retired once you have moved its DNS records to the new hostname.`;
    return indefinitely(
      context,
      reason,
      members.map(({ id }) => holdForApproval(context, id, { token, reason, approver: parent })),
    );
  }
  const timer = waitFor(context, key, Math.max(...asked));
  const { until } = timer;
  if (until === undefined) return { timers: [timer] };
  const message = `${subject} will be retired at ${new Date(until).toISOString()}. Until then it gets new guards, but no new routes or backends.`;
  return {
    delay: { reason: "Clients may still have its address.", until },
    notices: [{ code: "Retiring", message, askedBy: idsOf(members) }],
    timers: [timer],
  };
}

function protectionOf(
  context: PlanContext,
  aws: AwsReader,
  { handle, hostname }: LoadBalancer,
): RetirementDelay {
  if (!isDeletionProtected(aws.require(loadBalancerAttributes, handle))) return {};
  const message = `The old ALB ${hostname} has deletion protection, so it stays. Switch that off in AWS to let it go.`;
  return {
    ...indefinitely(context, message),
    isOrphan: true,
    warnings: [{ code: "ProtectedOrphan", message, askedBy: [] }],
    notices: [{ code: "Retiring", message, askedBy: [] }],
  };
}

function frontendOf(
  context: PlanContext,
  aws: AwsReader,
  { handle, hostname }: LoadBalancer,
  members: readonly Member[],
): RetirementDelay {
  const name = aws.require(frontend, handle, aws.startedAt);
  if (name === null) return {};
  const message =
    `The old ALB ${hostname} stays, because a Network Load Balancer sends to it through target group ${name}. ` +
    "Point that at the new ALB, or delete it.";
  return indefinitely(
    context,
    message,
    members.map(({ id }) => ({ ingress: id, message })),
  );
}

function indefinitely({ now }: PlanContext, reason: string, holds: readonly Hold[] = []): RetirementDelay {
  const until = now + RECHECK_MS;
  return { delay: { reason, until }, holds, timers: [{ until }] };
}
