// From a spec to the steps that reach it, in an order that costs no request. No step is made to wait here.
import { plan, Secret, type Desired, type Plan } from "@albedo/engine";
import { keyOf, trackingTags, type AlbSpec, type Build, type Hold } from "@albedo/model";
import type { LoadBalancer } from "../cache/inventory.ts";
import { mergeReads, withReads, type AwsReader, type Planning, type Reads } from "../cache/snapshot.ts";
import { extrasOn } from "../kinds/carry-over.ts";
import { awsKinds, hasTrait, liveResources, wantedResources, withEmptied } from "../kinds/index.ts";
import type { LiveResource, WantedScope } from "../kinds/kind.ts";
import { keptLoadBalancer } from "../kinds/load-balancer.ts";
import { mergeKeys, type ManagedKeys } from "../kinds/managed-keys.ts";
import { digestsByPlace, type WantedDigests } from "../kinds/routes/client-secrets.ts";
import { wantedRulesIn } from "../kinds/routes/routes.ts";
import type { StackRecord } from "../record/record.ts";
import { withUnadoptedNames } from "./adoption/names.ts";
import type { Changes } from "./changes.ts";
import { mergedLike } from "./compaction.ts";
import type { PlanContext } from "./input.ts";
import { holdInherited } from "./policies/inherited.ts";
import { lockOnAlb } from "./policies/locking.ts";
import { orderByTraffic } from "./policies/order.ts";
import { predecessorOf } from "./policies/publishing.ts";
import { keepUnrecordedResources, unrecordedIn } from "./policies/unrecorded.ts";
import { fittedToLiveAlb, liveAlbOf, usageOf, type Usage } from "./traffic.ts";

export interface Draft {
  readonly build: Build;
  readonly spec: AlbSpec | undefined;
  readonly plan: Plan;
  readonly live: readonly LiveResource[];
  readonly reads: Reads;
  readonly scope: WantedScope;
  /** The live ALB that the plan keeps, and how much of its quotas it uses. */
  readonly current: (LoadBalancer & { readonly usage: Usage }) | undefined;
  /** Nothing is planned, because nothing may be touched. */
  readonly isLeftAlone: boolean;
  /** For the inherited values whose change awaits approval. */
  readonly holds: readonly Hold[];
  readonly inherited: StackRecord["inherited"];
  readonly wantedKeys: ManagedKeys;
  readonly wantedDigests: WantedDigests;
}

export function* draft(
  context: PlanContext,
  build: Build,
  changes: Changes,
  spec = build.spec,
): Planning<Draft> {
  const { stack, settings, owners, recorded, aws: snapshot } = context;
  const hasUnrecorded = unrecordedIn(build).length > 0;
  const isLeftAlone = build.intent === "leave" && !hasUnrecorded;

  // What the spec wants.
  yield [];
  const inheritance = yield* withReads(snapshot, (aws) =>
    spec && !spec.attachment ? inheritanceOf(context, aws, build, spec) : {},
  );
  const scope = {
    ...scopeOf(context, inheritance.predecessor),
    lock: spec && lockOnAlb(context, spec),
    compaction: (build.compaction ?? recorded.compaction) && { unrecorded: unrecordedIn(build) },
  };
  const { merged } = yield* withReads(snapshot, (aws) => ({
    merged: spec && mergedLike(context, aws, liveAlbOf(context, spec)?.handle, spec, build.compaction),
  }));
  const named = merged && withFreeName(withUnadoptedNames(context, merged), inheritance.takenName);
  const wanted = named ? wantedResources(named, scope) : [];
  const wantedKeys = mergeKeys(wanted.map(({ manages = {} }) => manages));
  const wantedDigests = digestsByPlace(wantedRulesIn(wanted));

  // What AWS has.
  const liveScope = {
    stackId: stack.id,
    settings,
    owners,
    recordedKeys: recorded.claims,
    wantedKeys,
    inherited: recorded.inherited,
    secrets: {
      sent: context.sentDigests,
      recorded: recorded.clientSecrets?.digests ?? {},
      wanted: wantedDigests,
    },
  };
  const found = yield* withReads(snapshot, (aws) => ({
    live: isLeftAlone ? [] : liveResources(aws, liveScope),
  }));
  const { live } = found;
  const reads = mergeReads([inheritance.reads, found.reads]);

  // The difference.
  yield [];
  const fitted = merged ? fittedToLiveAlb(context, merged, wanted, live) : wanted;
  const complete = snapshot.owned.attached && !hasUnrecorded ? withEmptied(fitted, live) : fitted;
  const desired = hasUnrecorded ? keepUnrecordedResources(context, build, fitted, live) : complete;
  const steps = withOwners(context, plan(awsKinds, desired, { live, unread: reads.unread }));
  // An unrecorded member may have set any shared attribute, so none of those is recorded as Albedo's yet.
  const isJudged = (it: Desired): boolean => !hasUnrecorded || !hasTrait(it, "sharedByMembers");
  const held = holdInherited(context, steps, {
    desired: desired.filter(isJudged),
    live,
    isComplete: reads.isComplete,
  });

  // Its order.
  yield [];
  const kept = keptLoadBalancer(held.plan, snapshot.owned);
  const { current } = yield* withReads(snapshot, (aws) => ({
    current: kept && { ...kept, usage: usageOf(context, aws, kept.handle) },
  }));
  const ordered = current ? orderByTraffic(held.plan, changes, current.usage.room) : held.plan;
  return {
    ...held,
    plan: ordered,
    build,
    spec,
    live,
    reads,
    scope,
    current,
    isLeftAlone,
    wantedKeys,
    wantedDigests,
  };
}

/** The engine knows who asks for a resource, but not who once did. Only that member should hear of the deletion. */
function withOwners({ owners }: PlanContext, whole: Plan): Plan {
  const steps = whole.steps.map((step) =>
    step.action === "delete" && step.askedBy.length === 0
      ? { ...step, askedBy: owners.ofTargetGroup(step.handle ?? "") }
      : step,
  );
  return { ...whole, steps };
}

/** What the spec's ALB takes over from the ALB that its members' clients use now, if that is another one. */
function inheritanceOf(
  context: PlanContext,
  aws: AwsReader,
  build: Build,
  spec: AlbSpec,
): Partial<Pick<WantedScope, "predecessor">> & { readonly takenName?: string } {
  const { stack, settings, recorded } = context;
  const old = predecessorOf(context, build, spec);
  if (!old) return {};
  const isOwn = old.stackId === stack.id;
  const recordedKeys = (isOwn ? recorded : context.recordOf?.(old.stackId))?.claims ?? {};
  const extras = extrasOn(aws, old.handle, spec.loadBalancer, { settings, recordedKeys });
  return { predecessor: { arn: old.handle, extras }, takenName: isOwn ? undefined : old.name };
}

// The engine finds a free name among the stack's own ALBs, but a predecessor may belong to another stack.
function withFreeName(spec: AlbSpec, taken: string | undefined): AlbSpec {
  const { loadBalancer } = spec;
  if (loadBalancer.name !== taken) return spec;
  return { ...spec, loadBalancer: { ...loadBalancer, name: `${taken.slice(0, 30)}-2` } };
}

function scopeOf(context: PlanContext, predecessor: WantedScope["predecessor"]): WantedScope {
  const { stack, settings, secrets, recorded, salt, backendSecurityGroup, aws } = context;
  return {
    settings,
    recordedKeys: recorded.claims,
    formerTagKeys: context.formerTagKeys,
    salt,
    backendSecurityGroup,
    predecessor,
    attached: aws.owned.attached,
    hasDensePriorities: context.move?.hasDensePriorities,
    hasWeights: settings.featureGates.WeightedTargetGroups,
    ownership: stack.source.ownership,
    identity: (resourceId) => trackingTags(stack.source.ownership, aws.clusterName, stack.id, resourceId),
    clientSecret(where) {
      const reading = secrets.get(keyOf(where));
      return reading && "clientSecret" in reading && reading.clientSecret
        ? new Secret(reading.clientSecret)
        : undefined;
    },
  };
}
