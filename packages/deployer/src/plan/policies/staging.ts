// A new target group gets live requests only once it has a healthy target. AWS probes only attached target groups, so
// it is attached by a rule that matches nothing. Meanwhile the rest of the edit applies, new guards included, and the
// requests that are meant for the new target group stay on their old backends.
import type { Plan, Step } from "@albedo/engine";
import {
  containsSource,
  keyOfConditions,
  NO_SERVICE,
  NOWHERE,
  overlapsWith,
  quotaUse,
  reachesOverlap,
  reachOf,
  servingTargetGroupsOf,
  sourcesOn,
  withMergedRules,
  type AlbSpec,
  type ListenerSpec,
  type MemberId,
  type TargetGroupSpec,
  type TargetHealth,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import { targetHealth } from "../../cache/health.ts";
import type { AwsReader } from "../../cache/snapshot.ts";
import { effectOf } from "../../kinds/index.ts";
import { keptTargetGroupArn } from "../../kinds/target-group.ts";
import type { Notice } from "../../notice.ts";
import type { StagedRule } from "../../record/record.ts";
import type { Changes } from "../changes.ts";
import { isSwitching } from "../compaction.ts";
import type { Draft } from "../draft.ts";
import type { PlanContext } from "../input.ts";
import {
  answersAlike,
  authenticationOf,
  isForeign,
  isWithdrawn,
  liveSourcesOn,
  oldAnswersOn,
  oldListenersOf,
  rulesOf,
  withRules,
  type OldAnswers,
  type OldListener,
  type OldRule,
  type Wanted,
} from "../old-routes.ts";
import { waitWhile, type PolicyResult } from "../policy.ts";
import { earliestOf, wasRunning } from "../timers.ts";
import { capacityOn, hasHealthyTarget, quotasOf, servingTargetGroupsIn } from "../traffic.ts";
import { healthDeadline } from "./health-deadline.ts";
import { queuedAmong, withoutUnused } from "./staging-turns.ts";

export interface Staging extends PolicyResult {
  /** The spec to deploy for now. Absent when no rule waits. */
  readonly spec?: AlbSpec;
  readonly rules: readonly StagedRule[];
  /** The members that have a rule which waits. */
  readonly members: readonly MemberId[];
}

export const NO_STAGING: Staging = { rules: [], members: [] };

/** A wanted rule whose target groups are not healthy yet, and whose requests a working backend answers now. */
interface Cutover extends OldAnswers {
  readonly listener: ListenerSpec;
  readonly position: number;
  /** The target groups that it waits for. */
  readonly targetGroups: readonly TargetGroupSpec[];
  /** Present if it also waits for an earlier rule: its own target groups, which AWS must go on probing meanwhile. */
  readonly probed?: readonly TargetGroupSpec[];
}

type Drafted = Pick<Draft, "spec" | "plan" | "current" | "build">;

/**
 * Gives a spec in which the old backends keep the requests of each new target group that has no healthy target yet.
 * An existing target group is staged only if its member is being edited, so that a rule deleted by hand is restored at once.
 */
export function stagingFor(
  context: PlanContext,
  aws: AwsReader,
  drafted: Drafted,
  changes: Changes,
): Staging {
  const { spec } = drafted;
  if (!spec) return NO_STAGING;
  const all = cutoversIn(context, aws, { ...drafted, spec }, changes.members);
  if (all.length === 0) return NO_STAGING;

  const { healthDeadlineMs, besideLbc } = context.settings;
  const seconds = healthDeadlineMs / 1000;
  const targetGroupsOf = (cutovers: readonly Cutover[]): TargetGroupSpec[] =>
    uniq(cutovers.flatMap(({ targetGroups }) => targetGroups));
  const exact = all.filter(({ isExact }) => isExact);
  const inexact = targetGroupsOf(all.filter(({ isExact }) => !isExact));
  const queued = queuedAmong(context, spec, drafted.build.compaction, targetGroupsOf(exact));
  const deadlines = targetGroupsOf(exact).map((it) =>
    queued.has(it)
      ? { hasPassed: false, timers: [] }
      : healthDeadline(context, aws, timerOf(it), [keptTargetGroupArn(drafted.plan, it.id)]),
  );
  const timers = deadlines.flatMap((it) => it.timers);
  const waiting = targetGroupsOf(exact).filter((_, at) => !deadlines[at]?.hasPassed);
  const cutovers = exact.filter(({ targetGroups }) => targetGroups.some((it) => waiting.includes(it)));
  const rules = cutovers.map(toStagedRule);
  const probed = uniq([...waiting, ...cutovers.flatMap((it) => it.probed ?? [])]).filter(
    (it) => !queued.has(it),
  );
  const toPostpone = [...queued].filter(({ id }) => !keptTargetGroupArn(drafted.plan, id));
  const staged = withoutUnused(
    withHealthCheckRules(withStagedRules(spec, rules), cutovers, probed),
    toPostpone,
  );

  const early = "gets its traffic before it is known to be healthy, as";
  const inAws = withMergedRules(staged);
  const used = quotaUse(inAws);
  const hasRoom =
    (["rules", "targetGroups"] as const).every(
      (name) => used[name] <= (quotasOf(context)[name] ?? Infinity),
    ) && inAws.listeners.every((it) => it.rules.length <= capacityOn(context, it.port));
  const noticesOn = (code: string, targetGroups: readonly TargetGroupSpec[], text: string): Notice[] =>
    targetGroups.map((it) => ({
      code,
      message: `Service ${it.backend.service}:${it.backend.port} ${text}`,
      askedBy: movingTo(it, all),
    }));
  const warnings = [
    ...noticesOn(
      "HealthDeadlinePassed",
      targetGroupsOf(exact).filter((it) => !waiting.includes(it)),
      `has no healthy target after ${seconds} s, and gets its traffic anyway.`,
    ),
    ...noticesOn(
      "StagingSkipped",
      inexact,
      `${early} no ALB rule can match just the requests that move to it.`,
    ),
    ...noticesOn(
      "QuotaForcedOrder",
      hasRoom ? [] : waiting,
      `${early} the ALB has no quota${context.attached ? " or offered priority" : ""} left to probe it first.`,
    ),
  ];
  if (!hasRoom || waiting.length === 0) return { ...NO_STAGING, warnings, timers };
  const deadline = besideLbc ? `${seconds} s after LBC has registered one` : `in ${seconds} s`;
  const text = `gets its traffic once it has a healthy target, or ${deadline}. Until then its requests go to their previous backend.`;
  return {
    spec: withIpv6For(staged, cutovers, aws),
    rules,
    members: uniq([...waiting.flatMap((it) => movingTo(it, all)), ...cutovers.flatMap(askersOf)]),
    notices: noticesOn("Staged", waiting, text),
    warnings,
    timers,
  };
}

/** Of the members that share a target group, only those whose requests are about to move to it wait for it. */
function movingTo(targetGroup: TargetGroupSpec, cutovers: readonly Cutover[]): readonly MemberId[] {
  if (targetGroup.askedBy.length === 1) return targetGroup.askedBy;
  const askers = new Set(
    cutovers
      .filter(({ targetGroups }) => targetGroups.includes(targetGroup))
      .flatMap(({ listener, position }) => (listener.rules[position] ?? listener).askedBy),
  );
  return targetGroup.askedBy.filter((member) => askers.has(member));
}

/** The spec as AWS has it while these rules wait. */
export function withStagedRules(spec: AlbSpec, staged: readonly StagedRule[]): AlbSpec {
  const listeners = spec.listeners.map((listener) => {
    const byMatch = new Map(
      staged.filter(({ port }) => port === listener.port).map((it) => [it.match, it.rules]),
    );
    if (byMatch.size === 0) return listener;
    const replaced = new Set<string>();
    return withRules(listener, (rule) => {
      const match = keyOfConditions(rule.conditions);
      // A second rule with the same conditions would get the requests if the first were left out.
      if (replaced.has(match)) return [];
      if (byMatch.has(match)) replaced.add(match);
      return byMatch.get(match) ?? [rule];
    });
  });
  return { ...spec, listeners };
}

function cutoversIn(
  context: PlanContext,
  aws: AwsReader,
  { spec, plan, current, build }: Drafted & { readonly spec: AlbSpec },
  changing: ReadonlySet<MemberId>,
): Cutover[] {
  // A sibling's edit can give a member its first rules, as when ssl-redirect is removed.
  const candidates = spec.targetGroups
    .filter(({ backend }) => backend.service !== NO_SERVICE)
    .filter(
      (it) =>
        isSwitching(build.compaction) ||
        it.askedBy.some((key) => changing.has(key)) ||
        !keptTargetGroupArn(plan, it.id) ||
        wasRunning(context, timerOf(it)),
    );
  if (!current || candidates.length === 0) return [];
  const ids = new Map(spec.targetGroups.map(({ id }) => [keptTargetGroupArn(plan, id), id]));
  const old = oldListenersOf(context, aws, current.handle, (arn) => ids.get(arn));
  const unready = unreadyAmong(context, aws, plan, candidates, old, changing);
  if (unready.size === 0) return [];

  const cutovers: Cutover[] = [];
  for (const listener of spec.listeners) {
    // An old backend is offered on another port only to clients that could reach it on its own.
    const isNoWider = ({ port, live }: OldListener): boolean => {
      const before = liveSourcesOn(aws.owned, current, port);
      const isAdmitted = (source: string): boolean =>
        before?.some((it) => containsSource(it, source)) ?? true;
      const hasSameTls =
        live.MutualAuthentication?.Mode !== "verify" || listener.mutualAuthentication?.mode === "verify";
      return hasSameTls && (sourcesOn(spec, listener.port) ?? []).every(isAdmitted);
    };
    const answersTo = oldAnswersOn(listener, old, isNoWider);
    for (const [position, rule] of rulesOf(listener).entries()) {
      // The old answer to a challenge is of no use to anyone.
      if (listener.rules[position]?.isChallenge) continue;
      const serving = servingTargetGroupsOf(rule.actions);
      const targetGroups = serving.flatMap((id) => unready.get(id) ?? []);
      const earlier = awaitedByEarlierRules(rule, listener, cutovers);
      if (targetGroups.length + earlier.length === 0) continue;
      const answers = answersTo(position);
      if (answers.parts.some((part) => isForbidden(part, build) || isWithdrawn(context, part.old))) continue;
      if (earlier.length > 0 && mayStayWithOwner(rule, answers)) {
        const probed = spec.targetGroups.filter(({ id }) => serving.includes(id));
        cutovers.push({
          ...answers,
          listener,
          position,
          targetGroups: [...targetGroups, ...earlier],
          probed,
        });
        continue;
      }
      if (targetGroups.length === 0) continue;
      // A rule that forwards to the awaited target group already has no other backend to stay on.
      const displaced = answers.parts
        .flatMap((part) => part.old.targetGroups)
        .filter((arn) => !targetGroups.some(({ id }) => id === ids.get(arn)));
      const isRedirected = answers.parts.some((part) => redirectsWithin(spec, part.old));
      if (!answers.isExact || isRedirected || answers.parts.some(isOwners) || anyWorks(aws, displaced))
        cutovers.push({ ...answers, listener, position, targetGroups });
    }
  }
  return cutovers;
}

/** Whether another namespace answers these requests now, and must stop at once because their host has an owner. */
function isForbidden({ conditions, old }: OldAnswers["parts"][number], { hosts }: Draft["build"]): boolean {
  return hosts?.isEnforced === true && old.owners().some((member) => !hosts.permitsAll(member, conditions));
}

/** Whether a backend of an attached ALB's owner may be getting some of these requests now. */
function isOwners({ conditions, old }: OldAnswers["parts"][number]): boolean {
  return (old.forwardedByOwner ?? []).some((theirs) => reachesOverlap(reachOf(conditions), reachOf(theirs)));
}

/**
 * On an attached listener, requests stay with the ALB's owner only while no rule of the stack matches them. So a rule
 * also waits for the target groups of each earlier rule that leaves some of the same requests with the owner.
 */
function awaitedByEarlierRules(
  { conditions }: Wanted,
  listener: ListenerSpec,
  earlier: readonly Cutover[],
): TargetGroupSpec[] {
  const leavesToOwner = (part: Cutover["parts"][number]): boolean =>
    isOwners(part) && reachesOverlap(reachOf(part.conditions), reachOf(conditions));
  const overlapping = earlier.filter(
    (it) => it.listener === listener && it.isExact && it.parts.some(leavesToOwner),
  );
  return conditions.length > 0 ? uniq(overlapping.flatMap(({ targetGroups }) => targetGroups)) : [];
}

/** A rule that answers by itself may be closing one of the stack's paths, and that never waits. */
function mayStayWithOwner({ actions }: Wanted, { parts, isExact }: OldAnswers): boolean {
  const forwards = actions.some(({ type }) => type === "forward");
  return isExact && parts.some(isOwners) && (forwards || parts.every(isOwners));
}

function askersOf({ listener, position }: Cutover): readonly MemberId[] {
  return listener.rules[position]?.askedBy ?? [];
}

/** By id, the candidates with no healthy target. One that a live rule names is left out unless it is already staged,
 * so a change of weights never waits. */
function unreadyAmong(
  context: PlanContext,
  aws: AwsReader,
  plan: Plan,
  candidates: readonly TargetGroupSpec[],
  old: readonly OldListener[],
  changing: ReadonlySet<MemberId>,
): Map<string, TargetGroupSpec> {
  const attached = new Set(old.flatMap(({ rules }) => rules.flatMap(({ targetGroups }) => targetGroups)));
  const unready = new Map<string, TargetGroupSpec>();
  const servesAny = attached.size > 0 || old.some(({ rules }) => rules.at(-1)?.forwardedByOwner?.length);
  for (const targetGroup of servesAny ? candidates : []) {
    const arn = keptTargetGroupArn(plan, targetGroup.id);
    const isInUse =
      arn &&
      attached.has(arn) &&
      !(context.owners.mayBeShared(arn) && hasNewUser(targetGroup, arn, old, changing));
    if (isInUse && !wasRunning(context, timerOf(targetGroup))) continue;
    if (!arn || !hasHealthyTarget(aws, arn)) unready.set(targetGroup.id, targetGroup);
  }
  return unready;
}

/** That a sibling's rule names a shared target group does not show that it works. */
function hasNewUser(
  { askedBy }: TargetGroupSpec,
  arn: string,
  old: readonly OldListener[],
  changing: ReadonlySet<MemberId>,
): boolean {
  const users = new Set(
    old.flatMap(({ rules }) => rules.flatMap((it) => (it.targetGroups.includes(arn) ? it.owners() : []))),
  );
  return askedBy.some((member) => changing.has(member) && !users.has(member));
}

/** A redirect to a port that stays leads to a route that works. */
function redirectsWithin({ listeners }: AlbSpec, { actions }: OldRule): boolean {
  return actions.some(
    (it) => it.type === "redirect" && listeners.some(({ port }) => String(port) === it.port),
  );
}

function timerOf({ name }: TargetGroupSpec): string {
  return `health ${name}`;
}

/**
 * A target group counts as working if a target is `healthy` or `initial`. So does another tool's, whose health Albedo
 * does not read. Unhealthy targets are polled rarely, so their health is read again before they count as not working.
 */
function anyWorks(aws: AwsReader, arns: readonly string[]): boolean {
  const isOwned = (arn: string): boolean => aws.owned.targetGroups.some(({ handle }) => handle === arn);
  const mayWork = (targets: readonly TargetHealth[] | undefined): boolean =>
    targets?.some(({ state }) => state === "healthy" || state === "initial") ?? true;
  const hasRecovered = (arn: string): boolean => {
    const fresh = aws.attempt(targetHealth, arn, aws.startedAt);
    return !fresh || ("value" in fresh && mayWork(fresh.value));
  };
  return arns.some((arn) => !isOwned(arn) || mayWork(aws.read(targetHealth, arn))) || arns.some(hasRecovered);
}

function toStagedRule({ listener, position, parts: old }: Cutover): StagedRule {
  const all = rulesOf(listener);
  const rule = all[position] as Wanted;
  const { conditions } = rule;
  // The requests that an attached ALB's owner serves get no rule, so that they still reach the owner's.
  const parts = old
    .filter((part) => !isOwners(part))
    .flatMap(({ old: before, ...part }) =>
      isForeign(before, rule) ? answersOfSibling(part, before, rule, all.slice(position + 1)) : [part],
    );
  // Leaving the rule out for now, where that changes no answer, saves the calls to write it twice.
  // A later rule with the same conditions is left out too, so it cannot give that answer.
  const match = keyOfConditions(conditions);
  const behind = all.slice(position + 1).filter((it) => keyOfConditions(it.conditions) !== match);
  const isRedundant = answersAlike(conditions, parts, all.slice(0, position), behind);
  return { port: listener.port, match, rules: isRedundant ? [] : parts };
}

/**
 * Requests that a sibling answers get what that sibling asks for now, and not a copy of its live rule: a copy would
 * miss its later edits. The new rule's login is added only where the sibling has none, so it never replaces one.
 */
function answersOfSibling(part: Wanted, old: OldRule, rule: Wanted, behind: readonly Wanted[]): Wanted[] {
  const login = authenticationOf(rule);
  const theirs = behind.filter((it) => it.conditions.length === 0 || !isForeign(old, it));
  return overlapsWith(part.conditions, theirs, []).overlaps.map(
    ({ conditions, old: { actions, transforms } }) => ({
      askedBy: rule.askedBy,
      conditions,
      actions: login && actions.length === 1 ? [login, ...actions] : actions,
      ...(transforms && { transforms }),
    }),
  );
}

/** A staged edit's wider CIDRs, or its removal of a web ACL or mutual TLS, must not expose the old backend. */
export function waitsForCutover(
  { steps }: Plan,
  { members, timers = [] }: Staging,
  changes: Changes,
): PolicyResult {
  if (members.length === 0) return {};
  // When one CIDR replaces another, the old one is revoked only after the new one is authorized. That authorization
  // does not wait for the cutover, because the old CIDR would keep its access meanwhile.
  const isAwaited = (step: Step): boolean =>
    steps.some(
      (other) => effectOf(other)?.type === "restricts" && other.after.some((at) => steps[at] === step),
    );
  const widening = steps
    .filter((step) => effectOf(step)?.type === "widens")
    .filter((step) => changes.editorsOf(step).some((id) => members.includes(id)) && !isAwaited(step));
  return waitWhile(
    { until: earliestOf(timers) },
    widening,
    "The old backend still gets the requests that it would let in.",
  );
}

/** Attaches each waiting target group that no rule names. Its weight is 0, because tools such as Argo Rollouts read the weights. */
function withHealthCheckRules(
  spec: AlbSpec,
  cutovers: readonly Cutover[],
  waiting: readonly TargetGroupSpec[],
): AlbSpec {
  const attached = new Set(servingTargetGroupsIn(spec));
  const portOf = (targetGroup: TargetGroupSpec): number | undefined =>
    cutovers.find(({ targetGroups, probed = targetGroups }) => probed.includes(targetGroup))?.listener.port;
  const listeners = spec.listeners.map((listener) => {
    const added = waiting
      .filter((it) => !attached.has(it.id) && portOf(it) === listener.port)
      .map(({ id, askedBy }) => ({
        askedBy,
        tags: {},
        conditions: [{ field: "source-ip", values: [NOWHERE] } as const],
        actions: [{ type: "forward", targets: [{ targetGroup: id, weight: 0 }] } as const],
      }));
    return { ...listener, rules: [...listener.rules, ...added] };
  });
  return { ...spec, listeners };
}

/** An ALB that goes back to IPv4 must stay dual-stack for as long as an IPv6 target group still gets requests. */
function withIpv6For(spec: AlbSpec, cutovers: readonly Cutover[], { owned }: AwsReader): AlbSpec {
  const kept = new Set(cutovers.flatMap(({ parts }) => parts.flatMap(({ old }) => old.targetGroups)));
  const needsIpv6 = owned.targetGroups.some((it) => kept.has(it.handle) && it.IpAddressType === "ipv6");
  if (!needsIpv6 || spec.loadBalancer.ipAddressType !== "ipv4") return spec;
  return { ...spec, loadBalancer: { ...spec.loadBalancer, ipAddressType: "dualstack" } };
}
