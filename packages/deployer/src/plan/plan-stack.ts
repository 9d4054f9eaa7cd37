// Works out all that one stack needs. Nothing in this folder calls AWS or reads a clock: see `Planning`.
import { append, equal, hold } from "@albedo/engine";
import { shortHash } from "@albedo/model";
import { isEmpty } from "../cache/discovery.ts";
import { CACHED_ONLY, mergeReads, withReads, type Planning } from "../cache/snapshot.ts";
import { Owners } from "../kinds/owners.ts";
import { emptyRecord, isUnderWay, type StackRecord } from "../record/record.ts";
import { planAdopting } from "./adoption/adopting.ts";
import { planHandingOver } from "./adoption/handing-over.ts";
import { offersOn } from "./attached.ts";
import { buildWithFacts } from "./build.ts";
import { isSwitching } from "./compaction.ts";
import { draft, type Draft } from "./draft.ts";
import { idsOf, withoutMembers, type PlanContext, type PlanInput } from "./input.ts";
import { memberStates } from "./members.ts";
import { nextRecord } from "./next-record.ts";
import { certificatesLeft } from "./policies/certificates-left.ts";
import { holdsWithExtras } from "./policies/extras.ts";
import { isLocked, lockingFor, takesLock } from "./policies/locking.ts";
import { otherClusterOf } from "./policies/other-cluster.ts";
import { guardReplaced } from "./policies/replaced.ts";
import { NO_STAGING, stagingFor } from "./policies/staging.ts";
import { isTakingOver, takeoverOf, type Gate, type Takeover } from "./policies/takeover.ts";
import { dueTrial, keepRefusedTargetGroups, trialFor, type Trial } from "./policies/trial.ts";
import { trackCreates } from "./policies/unconfirmed-creates.ts";
import { backendsOf, contestedSettings, unrecordedIn } from "./policies/unrecorded.ts";
import { combine, withWaits } from "./policy.ts";
import { summaryOf, type StackPlan } from "./stack-plan.ts";
import { targetSourcesOf, type TargetSources } from "./target-sources.ts";
import { earliestOf } from "./timers.ts";
import { chooseVersions, type Versions } from "./versions.ts";
import { NOTHING_WAITS, waitsOf } from "./waits.ts";

export function* planStack(input: PlanInput): Planning<StackPlan> {
  const { otherCluster } = yield* withReads(input.aws, (aws) => ({
    otherCluster: otherClusterOf(input, aws),
  }));
  if (otherCluster?.holds.length) {
    // The record stays, for when the name is corrected.
    const idle = yield* planOnce(withoutMembers(input, otherCluster.holds), 0);
    return { ...idle, record: input.record, hasOrphan: false, otherCluster };
  }

  const planned = yield* planHandingOver(input, (rest) => planAdopting(rest, planWithFreshTags));
  return { ...planned, otherCluster };
}

function* planWithFreshTags(input: PlanInput, gate?: Gate): Planning<StackPlan> {
  const { policy, startedAt } = input.aws;
  const planned = yield* planOnce(input, policy.since, gate);
  // Whoever changes an ALB by hand adds the pause tag first, and the cached tags may be older than that.
  const needsFreshTags = correctsDrift(planned) && policy !== CACHED_ONLY;
  return needsFreshTags ? yield* planOnce(input, startedAt, gate) : planned;
}

function* planOnce(input: PlanInput, tagsSince: number, gate: Gate = takeoverOf): Planning<StackPlan> {
  const { stack, record, aws: snapshot } = input;
  const recorded = input.adoption?.recorded ?? record ?? emptyRecord;
  const ownersBy = (known: StackRecord): Owners => new Owners(snapshot.owned.targetGroups, known, stack);
  const asRecorded: PlanContext = { ...input, recorded, owners: ownersBy(recorded) };

  // 1. Which version of each member goes in.
  const versions = yield* chooseVersions(asRecorded, tagsSince);
  const { build, changes } = versions;
  // If the record of a compacted stack was lost, only the build tells that its rules may be merged.
  const compaction = !recorded.compaction && build.compaction;
  const context = compaction ? { ...asRecorded, owners: ownersBy({ ...recorded, compaction }) } : asRecorded;

  // 2. The steps. If a new backend is not healthy yet, they are drafted again from a spec that keeps the old backend.
  const asked = yield* draft(context, build, changes);
  const takeover: Takeover = versions.pause.reason ? { holds: [] } : gate(context, asked);
  const pause = takeover.reason ? takeover : { ...versions.pause, ...combine([versions.pause, takeover]) };
  const staging = yield* withReads(snapshot, (aws) =>
    pause.reason ? NO_STAGING : stagingFor(context, aws, asked, changes),
  );
  const drafted = staging.spec ? yield* draft(context, build, changes, staging.spec) : asked;
  const kept = keepRefusedTargetGroups(context, drafted.plan, versions.refusals);
  const locking = lockingFor(context, { ...drafted, plan: kept });
  const chosen = { ...drafted, plan: locking.plan };
  const targets = yield* targetSourcesFor(context, chosen, { ...versions, pause });

  // 3. Which of them must wait.
  const waiting = yield* withReads(snapshot, (aws) =>
    pause.reason ? NOTHING_WAITS : waitsOf(context, aws, chosen, { versions, staging, targets }),
  );
  const own = pause.reason
    ? hold(chosen.plan, (step) => (takesLock(step) ? undefined : pause.reason))
    : withWaits(chosen.plan, waiting.waits);

  // 4. The steps for ALBs that are being retired, and for a trial of what AWS refused.
  const replaced = yield* withReads(snapshot, (aws) => ({
    all: waiting.retiring.flatMap((old) => guardReplaced(context, aws, old, chosen, changes) ?? []),
  }));
  const deployed = replaced.all.reduce((all, { plan, name }) => append(all, plan, ` of ${name}`), own);
  const due = dueTrial(context, versions.refusals, own);
  const trial = due.member === undefined ? undefined : yield* planTrial(context, versions, due.member);
  const plan = trial ? append(deployed, trial.plan) : deployed;

  // 5. What all that means for each member, and for the record.
  const progress = {
    changes,
    staged: staging.members,
    replaced: replaced.all.map((it) => it.plan),
    state: versions.state,
  };
  const states = yield* withReads(snapshot, (aws) => ({
    ...memberStates(context, aws, { ...chosen, plan: own }, progress),
    holds: holdsWithExtras(context, aws, chosen),
  }));
  const { holds, notices, warnings, timers } = combine([
    states,
    { holds: chosen.holds },
    staging,
    locking,
    versions.moving,
    waiting,
    pause,
    versions.vanished,
    ...replaced.all,
    contestedSettings(build),
    certificatesLeft(context, build),
    due,
    trackCreates(context, plan),
  ]);
  // A staged backend whose health cannot be read just goes on waiting, so that failure is not reported.
  const reads = mergeReads(
    [chosen, ...(staging.spec ? [] : [staging]), waiting, replaced, states].map((it) => it.reads),
  );
  const next = nextRecord(
    context,
    {
      ...drafted,
      versions,
      staging,
      targets,
      replaced: replaced.all,
      timers,
      releasable: states.members.releasable,
    },
    plan,
    reads,
  );

  const { spec, current, isLeftAlone } = chosen;
  const ownsAnything = !isEmpty(snapshot.owned) || snapshot.owned.locks.length > 0;
  const needsRecord = spec !== undefined || ownsAnything || input.unconfirmedCreates !== undefined;
  const isFrozen = isLeftAlone || pause.reason !== undefined || takeover.isUndecided;
  const keepsRecord =
    equal(build.accepted, context.recorded.accepted) && equal(build.compaction, context.recorded.compaction);
  return {
    ...summaryOf(input, chosen),
    build: { ...build, holds },
    attached: versions.state.attached,
    plan,
    reads,
    record: needsRecord ? (isFrozen ? record : next.record) : undefined,
    settledKeys: isFrozen ? undefined : next.settledKeys,
    keepsRecord,
    hasOpenEdit: record !== undefined && (!keepsRecord || isUnderWay(record)),
    ownsAnything,
    hasOrphan: waiting.hasOrphan || (ownsAnything && stack.members.length === 0),
    isPaused: pause.reason !== undefined,
    isTakingOver: isTakingOver(input),
    isLocked: isLocked(input),
    inheritedHolds: chosen.holds,
    notices,
    warnings,
    targetSources: isLeftAlone
      ? []
      : targets.sources.map((it) => (waiting.emptying.has(it.arn) ? { ...it, leaving: true } : it)),
    members: states.members,
    attempt: {
      changes,
      record: next.record,
      refused: new Set((pause.reason ? input.refusals.byMember : versions.refusals).keys()),
      targetGroups: spec?.targetGroups,
      ownSteps: own.steps.length,
      trial: trial && { member: trial.member, steps: trial.plan.steps.length, calls: trial.calls },
      liveRules: current?.usage.rules ?? 0,
    },
    isConverged:
      reads.isComplete &&
      staging.members.length === 0 &&
      deployed.steps.every(({ action }) => action === "delete"),
    digestOfDesired() {
      const { backendSecurityGroup, lock, predecessor } = chosen.scope;
      const scope = [
        backendSecurityGroup,
        lock,
        predecessor?.extras,
        input.move,
        input.formerTagKeys,
        [...input.secrets],
        offersOn(snapshot),
      ];
      return shortHash(JSON.stringify([build.intent, build.spec, staging.spec, scope]));
    },
    nextAt: earliestOf(timers),
  };
}

function* targetSourcesFor(
  context: PlanContext,
  chosen: Draft,
  { pause, state }: Versions,
): Planning<TargetSources> {
  const { recorded, record } = context;
  // With no record to freeze, the members' current versions are the best guide to each target group's backend.
  const { accepted, compaction } =
    pause.reason && !record ? yield* buildWithFacts(context, { ...state, waiting: undefined }) : recorded;
  // After a takeover, a target group that the spec does not want still serves until its rules are changed.
  const unknown = isTakingOver(context) ? idsOf(context.stack.members) : unrecordedIn(chosen.build);
  const retiring = { ...backendsOf(context, unknown), ...recorded.retiring };
  return targetSourcesOf(context, chosen, { accepted, compaction, retiring });
}

/** Drafts the member's refused version, and takes from that draft only what is needed to repeat the refused call. */
function* planTrial(context: PlanContext, versions: Versions, member: string): Planning<Trial | undefined> {
  const refused = new Set([...versions.refusals.keys()].filter((id) => id !== member));
  const build = yield* buildWithFacts(context, { ...versions.state, refused });
  const drafted = yield* draft(context, build, versions.changes);
  const { trial } = yield* withReads(context.aws, (aws) => ({
    trial: trialFor(aws, drafted, member, versions.refusals),
  }));
  return trial;
}

/** Whether the plan has a step to run although no member has changed. */
export function correctsDrift({ record, keepsRecord, build, plan }: StackPlan): boolean {
  const { previous = {}, newcomers = [] } = record ?? {};
  const isEditing =
    isSwitching(build.compaction) ||
    Object.keys(build.accepted).some((id) => id in previous || newcomers.includes(id));
  return keepsRecord && !isEditing && plan.steps.some(({ held }) => held === undefined);
}
