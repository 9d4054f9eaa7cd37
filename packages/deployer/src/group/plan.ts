import { equal, hold, type ComeBack, type Plan, type Step } from "@albedo/engine";
import { keyOf, type Build, type Hold, type IngressKey } from "@albedo/model";
import { isNotFound } from "../aws/errors.ts";
import { findBackendSecurityGroup } from "../cluster/backend.ts";
import { describeExtras, extrasOn } from "../kinds/carry-over.ts";
import { keptLoadBalancer, refreshState } from "../kinds/load-balancer.ts";
import type { Finding } from "../result.ts";
import { drainingFor } from "../safety/draining.ts";
import { pauseOf } from "../safety/pause.ts";
import { publishable } from "../safety/publishing.ts";
import { recheckAndRecordClaims } from "../safety/rechecks.ts";
import type { Refusal } from "../safety/refusals.ts";
import { Retirement } from "../safety/retirement.ts";
import { awaitAdmission } from "../safety/sequence.ts";
import { mayOwn, strayBackends, unaccountedIn } from "../safety/strangers.ts";
import { Timers } from "../safety/timers.ts";
import { isRouting } from "../safety/traffic.ts";
import { recordCreates, recordListed, unseenCreates, type Unseen } from "../safety/unseen.ts";
import type { Cloud } from "../state/cloud.ts";
import { listeners } from "../state/listeners.ts";
import { bind, type Binding } from "./bindings.ts";
import { decide } from "./decide.ts";
import { draft, servedIngresses, type Draft, type GroupInput } from "./draft.ts";
import { withinConfigMap } from "./record-size.ts";
import { emptyRecord, isUnderWay, stillUnreadable, type GroupRecord } from "./record.ts";
import { CACHED_ONLY, discover, Stack, type Depth, type Estate } from "./stack.ts";
import { chooseVersions, fallbacksOf, frozenVersions, newcomerTest, type Planner } from "./versions.ts";

export interface GroupPlan {
  readonly build: Build;
  readonly plan: Plan;
  readonly stack: Stack;
  /** To be saved before the plan is applied. Undefined when nothing is left to remember. */
  readonly record: GroupRecord | undefined;
  /** The members are as the record had them, so any step is the correction of drift or the end of earlier work. */
  readonly keepsRecord: boolean;
  /** The record shows an edit that is newer than it, or one that was begun and not finished. */
  readonly hasOpenEdit: boolean;
  readonly ownsAnything: boolean;
  /** It has an ALB that no Ingress points at, and that will not be deleted. */
  readonly hasOrphan: boolean;
  readonly isPaused: boolean;
  /** What is wrong in AWS that no step can mend. */
  readonly faults: readonly Finding[];
  /** What is being waited for, and what was done without the usual care. */
  readonly notices: readonly Finding[];
  readonly warnings: readonly Finding[];
  readonly bindings: readonly Binding[];
  /** Whether the group uses the cluster's backend security group, and if so whether that exists yet. */
  readonly backendSecurityGroup: "unused" | "missing" | "present";
  /** The ALB that the spec describes, once it exists. */
  readonly loadBalancer?: {
    readonly hostname: string;
    readonly isActive: boolean;
    readonly ports: readonly number[];
  };
  readonly members: {
    /** They have, or are about to get, something in AWS, and so need the finalizer. */
    readonly owning: readonly IngressKey[];
    /** Their new version waits for its targets to be healthy. */
    readonly staged: readonly IngressKey[];
    /** Their status may name the ALB. */
    readonly publishable: readonly IngressKey[];
    /** They are leaving, and nothing of theirs is left. */
    readonly releasable: readonly IngressKey[];
  };
  /** Nothing is left to do, bar deleting what is no longer in use. */
  readonly isConverged: boolean;
  /** Set while something is being waited for. */
  readonly comeBackAt?: number;
}

/** Works out all that a group needs. It reads AWS, and never writes. */
export async function planGroup(
  cloud: Cloud,
  input: GroupInput,
  depth: Depth,
  refusals: ReadonlyMap<IngressKey, Refusal>,
): Promise<GroupPlan> {
  const unseen = await unseenCreates(cloud, input.group.id, input.record);
  const owned = await discoverWithStates(cloud, input.group.id);
  const newStack = (): Stack => new Stack(cloud, input.group.id, owned, depth, input);
  const planWithTagsFrom = (since: number): Promise<GroupPlan> =>
    planOnce(newStack, input, refusals, unseen, since).catch((error: unknown) => {
      if (isNotFound(error)) newStack().forget();
      throw error;
    });

  const planned = await planWithTagsFrom(0);
  const { previous = {}, newcomers = [] } = planned.record ?? {};
  const isCorrection =
    planned.keepsRecord &&
    !Object.keys(planned.build.accepted).some((key) => key in previous || newcomers.includes(key)) &&
    planned.plan.steps.some(({ held }) => held === undefined);
  // Whoever changes an ALB by hand tags it first, which may be after the sweep read its tags.
  return isCorrection && depth !== CACHED_ONLY ? planWithTagsFrom(performance.now()) : planned;
}

async function planOnce(
  newStack: () => Stack,
  input: GroupInput,
  refusals: ReadonlyMap<IngressKey, Refusal>,
  unseen: Unseen | undefined,
  tagsSince: number,
): Promise<GroupPlan> {
  const { group, settings, service } = input;
  const recorded = input.record ?? emptyRecord;
  const { cloud, owned } = newStack();
  const everyone = group.members.map(({ ingress }) => keyOf(ingress));
  const backend = (await findBackendSecurityGroup(cloud, settings))?.handle;
  const timers = new Timers(recorded.timers, cloud.now());
  const retirement = new Retirement(newStack(), group, timers);
  const planner: Planner = {
    timers,
    retirement,
    build: (changes) =>
      decide(cloud, { ...input, ...changes, newcomers: new Set(recorded.newcomers) }, owned),
    draft: (build, spec) => draft(newStack(), input, build, spec, backend),
  };

  const pause = input.recordProblem ?? (await pauseOf(cloud, group, owned, tagsSince, timers));
  const isNewcomer = newcomerTest(input, recorded);
  const versions = pause
    ? await frozenVersions(planner, recorded, everyone)
    : await chooseVersions(planner, recorded, refusals, isNewcomer);
  const { stack, build, spec, isLeftAlone, plan: drafted } = versions.draft;
  const isReleased = (key: IngressKey): boolean => build.verdicts.get(key) === "released";
  const isAbandoned = ({ askedBy }: Binding): boolean => askedBy.every(isReleased);

  const known = {
    ...recorded,
    // With no record to freeze, the members' current versions are the best guide to each target group's backend.
    ...(pause && !input.record && { accepted: (await planner.build({ accepted: {} })).accepted }),
    retiring: { ...strayBackends(build, group, owned, service), ...recorded.retiring },
  };
  const bound = bind(spec, drafted, owned, known, backend, settings);
  const draining =
    pause || build.intent === "remove"
      ? undefined
      : await drainingFor(drafted, stack, bound.bindings, isAbandoned, timers);
  const reprieves = pause ? undefined : await retirement.waits(drafted);
  const admission = awaitAdmission(drafted, spec, stack, backend, timers);
  const plan = hold(drafted, (step): string | ComeBack | undefined => {
    if (pause) return pause;
    if (step.action === "delete")
      return draining?.waits.get(step.handle ?? "") ?? reprieves?.get(step.handle ?? "");
    return step.label === "SetSecurityGroups" ? admission : undefined;
  });

  recordCreates(plan, unseen, timers);

  const current = keptLoadBalancer(plan, owned);
  const ports = current && cloud.peek(listeners, current.handle)?.flatMap(({ Port }) => Port ?? []);
  const isActive = current?.state.startsWith("active") ?? false;
  if (current?.state === "provisioning")
    timers.until(cloud.comeBack(`${current.handle} state`, "").until, "");
  const isRouted = ![...plan.steps, ...stack.unread].some(isRouting);
  const served = servedIngresses(input, build);
  const canPublish = current && spec && isActive && isRouted;
  const isInTheWay = (key: IngressKey, { action, id }: Step): boolean =>
    action === "delete" && (build.intent === "remove" || mayOwn(key, id));
  const members = {
    owning: [...new Set([...served.map(keyOf), ...versions.staged])],
    staged: versions.staged,
    publishable: canPublish ? await publishable(current, served, { spec, plan, stack }, timers) : [],
    releasable: everyone.filter(
      (key) =>
        isReleased(key) && isRouted && (spec || !unseen) && !plan.steps.some((step) => isInTheWay(key, step)),
    ),
  };
  const holds = [
    ...(await withExtras(build.holds, versions.draft)),
    ...versions.draft.holds,
    ...retirement.holds,
    ...retirement.holdsOn(everyone.filter((key) => isReleased(key) && !members.releasable.includes(key))),
    ...(pause ? everyone.map((ingress) => ({ ingress, message: pause })) : []),
  ];
  if ([...stack.errors].some(isNotFound)) stack.forget();

  // While the plan does not cover the whole spec, or all that exists, what the record says of the rest must stay.
  const coverage = { isWhole: stack.isWhole && !unseen && unaccountedIn(build).length === 0 };
  const record: GroupRecord = {
    accepted: build.accepted,
    ...fallbacksOf(versions, recorded, isNewcomer),
    unreadable: stillUnreadable(recorded, build.accepted, everyone),
    listed: recordListed(plan, unseen, stack),
    claims: recheckAndRecordClaims(stack, plan, coverage, timers),
    inherited: versions.draft.inherited,
    clientSecrets: stack.clientSecrets.toRecord(stack),
    retiring: bound.retiring,
    timers: timers.toRecord(stack),
  };
  const ownsAnything = Object.values(owned).some((resources: readonly unknown[]) => resources.length > 0);
  const keepsRecord = equal(build.accepted, recorded.accepted);
  const kept = isLeftAlone || pause ? input.record : withinConfigMap(record);
  const usesBackend = spec?.loadBalancer.securityGroups.includes("backend") ?? false;

  return {
    build: { ...build, holds },
    plan,
    stack,
    record: spec || ownsAnything || unseen ? kept : undefined,
    keepsRecord,
    hasOpenEdit:
      input.record !== undefined && (!keepsRecord || versions.staged.length > 0 || isUnderWay(input.record)),
    ownsAnything,
    hasOrphan: retirement.hasOrphan || (ownsAnything && everyone.length === 0),
    isPaused: pause !== undefined,
    faults: [
      ...unreadableRecord(input),
      ...stack.faults,
      ...(current?.state === "failed" ? [provisioningFailed(current.handle)] : []),
    ],
    notices: [...versions.notices, ...retirement.notices],
    warnings: [...versions.warnings, ...retirement.warnings, ...frozenByStrangers(build, members.owning)],
    bindings: isLeftAlone
      ? []
      : bound.bindings.map((it) => (draining?.emptying.has(it.arn) ? { ...it, leaving: true } : it)),
    backendSecurityGroup: usesBackend ? (backend ? "present" : "missing") : "unused",
    loadBalancer: current &&
      ports && { hostname: current.hostname, isActive, ports: ports.toSorted((left, right) => left - right) },
    members,
    isConverged:
      stack.isWhole && versions.staged.length === 0 && plan.steps.every(({ action }) => action === "delete"),
    comeBackAt: timers.comeBackAt < Infinity ? timers.comeBackAt : undefined,
  };
}

/** Whoever approves the replacement of an ALB should know what else is on it. */
async function withExtras(holds: readonly Hold[], { stack, spec }: Draft): Promise<readonly Hold[]> {
  const [current] = stack.owned.loadBalancers;
  if (!current || !spec || !holds.some(({ token }) => token)) return holds;
  const extras = describeExtras(await extrasOn(stack, current.handle, spec.loadBalancer));
  if (extras.length === 0) return holds;
  const note = `Other tools put these on the ALB: ${extras.join(", ")}. A new ALB gets them before its hostname is published; one that exists does not.`;
  return holds.map((it) => (it.token ? { ...it, message: `${note} ${it.message}` } : it));
}

function frozenByStrangers(build: Build, askedBy: readonly IngressKey[]): Finding[] {
  const strangers = unaccountedIn(build);
  if (strangers.length === 0 || askedBy.length === 0) return [];
  const message =
    `${strangers.join(", ")} is invalid, and there is no record of what it last deployed. Until it is mended or deleted, ` +
    "rules and target groups change, but what the group shares does not: listeners, certificates, security groups and attributes.";
  return [{ code: "SharedSettingsFrozen", message, askedBy }];
}

function unreadableRecord({ recordProblem: message }: GroupInput): Finding[] {
  return message === undefined ? [] : [{ code: "RecordUnreadable", message, askedBy: [] }];
}

function provisioningFailed(arn: string): Finding {
  const message = `AWS could not provision ${arn}. Check its subnets, then delete it in AWS; Albedo will make another.`;
  return { code: "ProvisioningFailed", message, askedBy: [] };
}

async function discoverWithStates(cloud: Cloud, groupId: string): Promise<Estate> {
  const owned = await discover(cloud, { groupId });
  const loadBalancers = owned.loadBalancers.map(async (live) =>
    live.state === "provisioning"
      ? { ...live, state: await refreshState(cloud, live.handle).catch(() => live.state) }
      : live,
  );
  return { ...owned, loadBalancers: await Promise.all(loadBalancers) };
}
