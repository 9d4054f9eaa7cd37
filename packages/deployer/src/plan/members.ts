// What one plan means for each member: whether it needs the finalizer, has work left, gets the hostname, or may go.
import type { Outcome, Plan, Step } from "@albedo/engine";
import { kindOfMember, staysOnAlb, type MemberId } from "@albedo/model";
import { uniq } from "es-toolkit";
import { servingLoadBalancers } from "../cache/discovery.ts";
import type { AwsReader } from "../cache/snapshot.ts";
import { effectOf, hasTrait } from "../kinds/index.ts";
import type { Changes } from "./changes.ts";
import type { Draft } from "./draft.ts";
import { idsOf, type PlanContext } from "./input.ts";
import { deployedMembers, publishingFor } from "./policies/publishing.ts";
import type { PolicyResult } from "./policy.ts";
import { isRouting, seesAllRoutes } from "./traffic.ts";
import type { Versions } from "./versions.ts";

export interface MemberStates {
  /** They have, or are about to get, something in AWS, and so need the finalizer. */
  readonly owning: readonly MemberId[];
  /** Their new backends wait for their targets to be healthy. */
  readonly staged: readonly MemberId[];
  /** Their status may name the ALB. */
  readonly publishable: readonly MemberId[];
  /** They are leaving, and nothing of theirs is left. */
  readonly releasable: readonly MemberId[];
  /** They now belong elsewhere, and their status still has these hostnames of the stack's ALBs. */
  readonly withdrawn: readonly { readonly key: MemberId; readonly hostnames: readonly string[] }[];
  /** Why work is left, for each member that has some. A sibling's trouble does not put a member here. */
  readonly pending: ReadonlyMap<MemberId, string>;
}

interface Progress {
  readonly changes: Changes;
  readonly staged: readonly MemberId[];
  /** The steps for replaced ALBs. */
  readonly replaced: readonly Plan[];
  readonly state: Versions["state"];
}

export function memberStates(
  context: PlanContext,
  aws: AwsReader,
  draft: Draft,
  progress: Progress,
): PolicyResult & { readonly members: MemberStates } {
  const { stack, unconfirmedCreates } = context;
  const { build, spec, plan, reads, current } = draft;
  const { changes, staged } = progress;
  const isActive = current?.state.startsWith("active") ?? false;
  const deployed = deployedMembers(context, build);
  const everyone = idsOf(stack.members);
  const released = everyone.filter((id) => build.results.get(id) === "released");
  const steps = [plan, ...progress.replaced].flatMap((it) => it.steps);
  const { publishable, timers } = publishingFor(context, aws, draft, progress);

  const isInTheWay = (key: MemberId, step: Step): boolean => {
    // An attached ALB stays, so each rule and certificate is taken off it by a step of its own.
    if (context.attached && build.intent === "remove") return true;
    if (isRouting(step)) {
      const causes = changes.causesOf(step);
      return causes.length === 0 || causes.some((cause) => !changes.members.has(cause));
    }
    const isIts = step.askedBy.length === 0 || step.askedBy.includes(key);
    return (
      step.action === "delete" && (build.intent === "remove" || (hasTrait(step, "holdsTargets") && isIts))
    );
  };
  const canRelease = seesAllRoutes(reads) && (spec !== undefined || !unconfirmedCreates);

  const unpublished = deployed.filter((member) => !current || !member.hostnames.includes(current.hostname));
  const hostnames = servingLoadBalancers(aws.owned).map(({ hostname }) => hostname);
  const withdrawn = stack.members
    .filter(({ id, state }) => state === "moving" && released.includes(id))
    .filter((member) => member.hostnames.some((hostname) => hostnames.includes(hostname)))
    .filter((member) => !staysOnAlb(member, progress.state))
    .map(({ id }) => ({ key: id, hostnames }));
  // What is no longer in use may be deleted after a member is ready, but a listener serves requests until it is deleted.
  const unfinished = steps.filter(
    (step) => step.action !== "delete" || (isRouting(step) && !step.replacement),
  );
  // Where several reasons apply to a member, the last is given.
  const reasons: [readonly MemberId[], string | ((kind: string) => string)][] = [
    [
      idsOf(unpublished),
      "The hostname is published once the ALB's guards are in place and its backends are healthy.",
    ],
    [reads.isComplete ? [] : [...changes.members], "Albedo is reading the ALB from AWS."],
    [
      unfinished.flatMap((step) => responsibleFor(step, changes, released.length > 0 ? released : everyone)),
      (kind) => `Albedo is changing the ALB to match this ${kind}.`,
    ],
    [staged, "A new backend gets its requests once it has a healthy target."],
    [
      isActive ? [] : everyone,
      current ? "AWS is provisioning the ALB, which takes a few minutes." : "The ALB does not exist yet.",
    ],
    [released, (kind) => `Albedo is removing this ${kind}'s resources from the ALB.`],
  ];
  const textOf = (reason: (typeof reasons)[number][1], id: MemberId): string =>
    typeof reason === "string" ? reason : reason(kindOfMember(id, stack.source.words.kind));
  const members = {
    owning: idsOf(deployed),
    staged,
    publishable,
    withdrawn,
    releasable: canRelease ? released.filter((key) => !steps.some((step) => isInTheWay(key, step))) : [],
    pending: new Map(
      reasons.flatMap(([keys, reason]) => keys.map((key) => [key, textOf(reason, key)] as const)),
    ),
  };
  return { members, timers };
}

/** The members whose requests the applied steps affect. */
export function reroutedBy(outcomes: readonly Outcome[], changes: Changes): MemberId[] {
  const written = outcomes.filter(({ status, step }) => status === "done" && effectOf(step));
  return uniq(written.flatMap(({ step }) => responsibleFor(step, changes, [])));
}

/** No member asks for a listener that is being deleted. The members that are changing are responsible, or else `others`. */
function responsibleFor(step: Step, changes: Changes, others: readonly MemberId[]): readonly MemberId[] {
  const causes = changes.causesOf(step);
  if (causes.length > 0 || step.action !== "delete") return causes;
  return changes.members.size > 0 ? [...changes.members] : others;
}
