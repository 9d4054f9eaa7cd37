import { earliest } from "@albedo/clock";
import { apply, type AnyKind, type Around, type Outcome, type Plan } from "@albedo/engine";
import {
  OWNERSHIPS,
  type Certificate,
  type FactName,
  type Facts,
  type LockState,
  type Ownership,
  type Settings,
  type TargetHealth,
} from "@albedo/model";
import { Aws, type AwsOptions } from "../aws/client.ts";
import { isNotFound } from "../aws/errors.ts";
import type { Priority } from "../aws/scheduler.ts";
import { associatedGroups } from "../cache/associated-groups.ts";
import { Cache } from "../cache/cache.ts";
import { Cloud } from "../cache/cloud.ts";
import { discover, forgetReads, isEmpty, ofStack, readListings, type Lock } from "../cache/discovery.ts";
import { readFact } from "../cache/facts.ts";
import { findTargetGroup, type FoundTargetGroup, type TargetGroupQuery } from "../cache/find-target-group.ts";
import { readUnsettled, targetHealth } from "../cache/health.ts";
import { securityGroups } from "../cache/inventory.ts";
import { ProcessState } from "../cache/process-state.ts";
import { CACHED_ONLY, ROUTING_ONLY, type ReadPolicy } from "../cache/snapshot.ts";
import { awsKinds } from "../kinds/index.ts";
import { targetGroupAttributes } from "../kinds/target-group.ts";
import { targetsKind } from "../kinds/targets/targets.ts";
import type { Access } from "../plan/cluster/node-rules.ts";
import { clusterKinds, planCluster, type ClusterInput } from "../plan/cluster/plan-cluster.ts";
import type { StackInput } from "../plan/input.ts";
import { reroutedBy } from "../plan/members.ts";
import type { StackPlan } from "../plan/stack-plan.ts";
import type { TargetSource } from "../plan/target-sources.ts";
import type { TargetsPlan } from "../plan/targets.ts";
import { accessFor, type AccessInput } from "./access.ts";
import {
  describeCertificates,
  readServedCertificates,
  withCertificates,
  type ServedCertificates,
} from "./certificates.ts";
import { noteContention } from "./contention.ts";
import { DriftDetector } from "./drift.ts";
import { CertificateImports } from "./imports.ts";
import {
  guardOn,
  healthyTargetsIn,
  inventories,
  planRemoval,
  type Records,
  type Removal,
  type StackInventory,
} from "./inventories.ts";
import { probeReads, type Probe } from "./probe.ts";
import { readCluster } from "./read-cluster.ts";
import { readAndPlan } from "./read-stack.ts";
import { Refreshes } from "./refreshes.ts";
import { Refusals } from "./refusals.ts";
import { resultOf, type Result } from "./result.ts";
import { readRouting, startRoutingCheck, startSweep, type ReadScope, type Sweep } from "./sweep.ts";
import { readAndPlanTargets, resultOfTargets, type TargetsInput } from "./targets.ts";
import { isUnconfirmedCreate } from "./unconfirmed-creates.ts";
import { lockKind, planLock, type LockScope } from "../kinds/lock.ts";

export interface DeployerOptions extends AwsOptions {
  readonly clusterName: string;
  readonly vpcId: string;
  /** For this long after a write, Albedo trusts the write over a read that does not show it. */
  readonly settleMs: number;
  /** The tags of each source whose resources this deployer manages. By default, those of Ingresses. */
  readonly ownerships?: readonly Ownership[];
  readonly usesTaggingApi?: boolean;
  /** Tells the operator of something that concerns no single stack. */
  readonly warn?: (message: string) => void;
  /** Makes every plan ignore `editFirst`, and read the certificates that are otherwise left to the drift sweep. */
  readonly readsInFull?: boolean;
  readonly observer?: Observer;
}

/** What a plan is for: a stack, a target group's targets, a Secret's import, or the cluster if no field is set. */
export interface PlanSubject {
  readonly stackId?: string;
  readonly targetGroupArn?: string;
  readonly secret?: string;
}

/** Is told of the deployer's work. The preview supplies one. */
export interface Observer {
  /** Called for each plan of a stack that may be applied. */
  planned(plan: StackPlan): void;
  readonly around: Around;
  applied(subject: PlanSubject, outcomes: readonly Outcome[]): void;
}

export interface PlanOptions {
  /** Defers the parts of AWS that are not in the cache, and so makes no call for them. */
  readonly cachedOnly?: boolean;
  /** Plans an edit without the attributes that are not in the cache. Reading those takes a call for each target group. */
  readonly editFirst?: boolean;
}

type Kinds = readonly AnyKind<Cloud>[];

const STACK_KINDS = [...awsKinds, lockKind];

export interface StackResult extends Result {
  /** The members whose requests the writes affect. Such a change takes a while to reach every node of the ALB. */
  readonly rerouted: readonly string[];
}

/**
 * Plans and applies the three types of work: a stack, one target group's targets, and the cluster.
 * Callers must run at most one pass at a time for each stack, each target group and the cluster.
 */
export class Deployer {
  readonly settleMs: number;
  readonly imports: CertificateImports;
  readonly #options: DeployerOptions;
  readonly #at: Readonly<Record<Priority, Cloud>>;
  readonly #drift = new DriftDetector();
  readonly #refreshes = new Refreshes();
  readonly #refusals = new Refusals();

  constructor(options: DeployerOptions) {
    const aws = new Aws(options);
    const cache = new Cache(aws.clock, options.settleMs);
    const { ownerships = OWNERSHIPS } = options;
    const common = { ...options, ownerships, aws, cache, state: new ProcessState(aws.clock) };
    const at = (priority: Priority): Cloud => new Cloud(common, { priority });
    this.#at = {
      targets: at("targets"),
      edit: at("edit"),
      routing: at("routing"),
      health: at("health"),
      background: at("background"),
    };
    this.#options = options;
    this.settleMs = options.settleMs;
    this.imports = new CertificateImports(this.#at.edit, options.observer);
  }

  /** Starts to read the listings that every plan needs. A failure is ignored, because the plan reads them again. */
  warmUp(): void {
    discover(this.#at.edit).catch(() => {});
  }

  async planStack(input: StackInput, options: PlanOptions = {}): Promise<StackPlan> {
    const { id } = input.stack;
    const cloud = this.#at.edit.for({ tenant: id });
    const since = this.#refreshes.sinceFor(input.stack, cloud.clock.monotonic());
    const planAt = async (policy: ReadPolicy): Promise<StackPlan> => {
      const planned = await readAndPlan(cloud, input, policy, this.#refusals.of(id, input.record));
      if (policy === CACHED_ONLY) return planned;
      return withCertificates(cloud, input, planned, this.#options.readsInFull ?? false);
    };
    if (options.cachedOnly) return planAt(CACHED_ONLY);
    const observed = (planned: StackPlan): StackPlan => {
      if (!input.asRecorded) this.#options.observer?.planned(planned);
      return planned;
    };
    if (options.editFirst && !this.#options.readsInFull && input.record && since === 0) {
      const early = await planAt(ROUTING_ONLY);
      const canStart = early.plan.steps.some(({ held, after }) => held === undefined && after.length === 0);
      if (canStart && early.hasOpenEdit) return observed(early);
    }
    const planned = await planAt({ since });
    const endsPause = this.#refreshes.resumes(id, planned.isPaused, cloud.clock.monotonic());
    return endsPause ? this.planStack(input, options) : observed(planned);
  }

  async applyStack(planned: StackPlan): Promise<StackResult> {
    const { stackId, plan, reads, attempt } = planned;
    const steps = plan.steps.filter(({ held }) => held === undefined).length;
    const cloud = this.#at.edit.for({ tenant: stackId, steps });
    const outcomes = await this.#apply(cloud, STACK_KINDS, plan, { stackId });
    const now = cloud.clock.now();
    if (outcomes.some((outcome) => outcome.status === "failed" && isNotFound(outcome.error)))
      forgetReads(cloud, reads.consulted);
    if (outcomes.some((it) => isUnconfirmedCreate(it, planned))) cloud.state.lastUnconfirmedCreate = now;
    const reported = this.#refusals.note(stackId, attempt, outcomes, now);
    const drift = this.#drift.note(planned, outcomes);
    const corrections = outcomes.filter(({ step }) => drift.has(step));
    const result = resultOf(now, reported.outcomes, reads.errors, drift);
    return {
      ...result,
      nextAt: earliest([result.nextAt, reported.nextAt]),
      warnings: [...result.warnings, ...noteContention(cloud, stackId, corrections)],
      rerouted: reroutedBy(outcomes, attempt.changes),
    };
  }

  /** Makes the stack's next plan read everything from AWS again. */
  refresh(stackId: string): void {
    this.#refreshes.request(stackId, this.#at.edit.clock.monotonic());
  }

  /** The stack's lock against LBC, and whether the stack has nothing else, by listings no older than `maxAgeMs`. */
  async findLock(stackId: string, maxAgeMs?: number): Promise<{ lock: Lock | undefined; isEmpty: boolean }> {
    const cloud = this.#at.edit;
    if (maxAgeMs !== undefined) await readListings(cloud, cloud.clock.monotonic() - maxAgeMs);
    const owned = ofStack(await discover(cloud), stackId);
    return { lock: owned.locks[0], isEmpty: isEmpty(owned) };
  }

  /** For a stack that changes hands. A stack that is Albedo's gets and loses its lock in its own plan. */
  async setLock(scope: LockScope, state: LockState | undefined): Promise<Result> {
    const { stackId } = scope;
    const cloud = this.#at.edit.for({ tenant: stackId });
    const plan = planLock(scope, (await this.findLock(stackId)).lock, state);
    const outcomes = await this.#apply(cloud, STACK_KINDS, plan, { stackId });
    return resultOf(cloud.clock.now(), outcomes);
  }

  /** The failed reads of a plan that will not be applied. */
  readingsOf({ reads }: StackPlan): Result {
    return resultOf(this.#at.edit.clock.now(), [], reads.errors);
  }

  findTargetGroup(query: TargetGroupQuery): Promise<FoundTargetGroup | undefined> {
    return findTargetGroup(this.#at.edit, query);
  }

  planTargets(source: TargetSource, input: TargetsInput): Promise<TargetsPlan> {
    return readAndPlanTargets(this.#cloudFor(source, "targets"), source, input);
  }

  async applyTargets(source: TargetSource, plan: TargetsPlan): Promise<Result> {
    const cloud = this.#cloudFor(source, "targets");
    const subject = { stackId: source.stackId, targetGroupArn: source.arn };
    return resultOfTargets(cloud, source, plan, await this.#apply(cloud, [targetsKind], plan, subject));
  }

  accessFor(input: AccessInput): Promise<Access> {
    return accessFor(this.#at.targets, input);
  }

  async planCluster(input: ClusterInput): Promise<Plan> {
    return planCluster(input, await readCluster(this.#at.targets, input.settings));
  }

  async applyCluster(plan: Plan): Promise<Result> {
    const cloud = this.#at.targets;
    const outcomes = await this.#apply(cloud, clusterKinds, plan, {});
    const entries = [securityGroups, associatedGroups].map((table) => cloud.cache.find(table, cloud.vpcId));
    const recheckAt = earliest(entries.map((entry) => entry?.recheckAt));
    return { ...resultOf(cloud.clock.now(), outcomes), recheckAt };
  }

  fact<Name extends FactName>(name: Name, settings: Settings): Promise<NonNullable<Facts[Name]>> {
    return readFact(this.#at.edit, name, settings);
  }

  describeCertificates(arns: readonly string[], settings: Settings): Promise<Certificate[]> {
    return describeCertificates(this.#at.edit, arns, settings);
  }

  /** The certificates on one port of the ALB that has one of these hostnames, names or ARNs. */
  servedCertificates(
    names: readonly string[],
    port: number,
    settings: Settings,
  ): Promise<ServedCertificates | undefined> {
    return readServedCertificates(this.#at.edit, { names, port }, settings);
  }

  /** All that the cluster owns in the VPC, by stack. */
  inventories(settings: Settings, records?: Records): Promise<StackInventory[]> {
    return inventories(this.#at.edit, settings, records);
  }

  /** The reason why the inventory must not be deleted, if AWS shows one. */
  guardOn(inventory: StackInventory): Promise<string | undefined> {
    return guardOn(this.#at.edit, inventory);
  }

  healthyTargetsIn(inventory: StackInventory): Promise<number> {
    return healthyTargetsIn(this.#at.edit, inventory);
  }

  /** Deletes the resources that can be deleted now. Call it again until the result has no outcome. */
  async remove(removal: Removal, settings: Settings): Promise<Result> {
    const cloud = this.#at.edit;
    const { plan, errors } = await planRemoval(cloud, removal, settings);
    const outcomes = await this.#apply(cloud, STACK_KINDS, plan, { stackId: removal.id });
    return resultOf(cloud.clock.now(), outcomes, errors);
  }

  probeReads(settings: Settings): Promise<Probe[]> {
    return probeReads(this.#at.edit, settings);
  }

  /** The targets as last read or written. Undefined before the first read. */
  knownHealth(arn: string): readonly TargetHealth[] | undefined {
    return this.#at.background.peek(targetHealth, arn);
  }

  readHealth(source: TargetSource, priority: "health" | "background"): Promise<readonly TargetHealth[]> {
    const cloud = this.#cloudFor(source, priority);
    return cloud.read(targetHealth, source.arn, cloud.clock.monotonic());
  }

  /** Undefined if `readHealth` is needed instead. */
  readUnsettledHealth(source: TargetSource): Promise<"changed" | "unchanged" | undefined> {
    return readUnsettled(this.#cloudFor(source, "health"), source.arn);
  }

  /** Changes the cached targets as a write would, but sends nothing. `change` must be idempotent. */
  assumeHealth(arn: string, change: (targets: readonly TargetHealth[]) => TargetHealth[]): void {
    this.#at.background.cache.entry(targetHealth, arn).update(change);
  }

  startRoutingCheck(since: number): Promise<void> {
    return startRoutingCheck(this.#at.routing, since);
  }

  readRouting(stackId: string, scope: ReadScope, since: number): Promise<Error | undefined> {
    return readRouting(this.#at.routing, stackId, scope, since);
  }

  /** On the monotonic clock. Undefined if the target group's attributes are not in the cache. */
  attributesReadAt(arn: string): number | undefined {
    return this.#at.background.cache.find(targetGroupAttributes, arn)?.readAt || undefined;
  }

  /** The first sweep passes 0 as `since`, and so reads only what is not in the cache yet. */
  startSweep(since = this.#at.background.clock.monotonic()): Promise<Sweep> {
    return startSweep(this.#at.background, since);
  }

  hasOpenCalls(priority: Priority): boolean {
    return this.#at.edit.aws.hasOpenCalls(priority);
  }

  close(): void {
    this.#at.edit.aws.close();
  }

  async #apply(cloud: Cloud, kinds: Kinds, plan: Plan, subject: PlanSubject): Promise<readonly Outcome[]> {
    const { outcomes } = await apply(kinds, plan, cloud, this.#options.observer?.around);
    this.#options.observer?.applied(subject, outcomes);
    return outcomes;
  }

  #cloudFor({ role, backend }: TargetSource, priority: Priority): Cloud {
    return this.#at[priority].as(role).for({ tenant: backend.namespace });
  }
}
