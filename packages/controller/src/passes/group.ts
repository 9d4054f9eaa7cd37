import { earliest } from "@albedo/clock";
import {
  DRIFT_CORRECTED,
  failureOf,
  type Notice,
  type PlanOptions,
  type Result,
  type StackPlan,
} from "@albedo/deployer";
import { asksOnlyForAlbedo, describeStack, isGatewayStack, keyOf, kindOfStack } from "@albedo/model";
import type { WatchedStack } from "../sources/watched-stack.ts";
import type { GroupReport } from "../state/results.ts";
import { type Context, type IsMet, type Outcome, type Prerequisite } from "./context.ts";
import { leaveToLbc, leaveToOthers } from "./group-of-others.ts";
import { report } from "./group-report.ts";
import { isOthers } from "./manager.ts";
import { handOver } from "./move.ts";
import { needsOf, planAndClaimHosts } from "./plan-group.ts";

// The first round creates, the second reads the new resources, and the third finds nothing to do.
// Needing more means that a write has no effect, so further rounds follow the retry schedule.
const ROUNDS = 3;
/** A deleted ALB's interfaces hold a security group for a few minutes. Anything that holds it longer will not let go. */
const LONGEST_CLUSTER_WAIT_MS = 5 * 60_000;

/** Makes one ALB match its Ingresses or its Gateway, and writes their finalizers and hostnames. */
export async function groupPass(context: Context, id: string, isMet: IsMet): Promise<Outcome> {
  const { stacks, records, results, clock } = context;
  // A Gateway that adopts a group's ALB takes turns with that group, so that the group cannot write after the switch.
  const turnOf = (stack: WatchedStack): string => records.peek(id)?.adoption?.from ?? stack.former?.id ?? id;
  if (!isGatewayStack(id))
    return results.turns.take(id, async () => runPass(context, await stacks.confirmed(id), isMet));
  const turn = turnOf(stacks.get(id));
  return results.turns.take(turn, async () => {
    const stack = await stacks.confirmed(id);
    return turnOf(stack) === turn ? runPass(context, stack, isMet) : { nextAt: clock.now() };
  });
}

async function runPass(context: Context, stack: WatchedStack, isMet: IsMet): Promise<Outcome> {
  const { id } = stack;
  // For a Gateway's id this group is empty, because Albedo serves no Gateway beside LBC.
  const group = context.ingresses.group(id);
  if (isOthers(context, id)) return leaveToOthers(context, group);
  // A failure must not put a status on LBC's Ingresses, even before the lock could be read.
  const last = context.results.groupReports.get(id);
  let isAlbedos = !context.settings.besideLbc || (last ? !last.isLbcs : asksOnlyForAlbedo(group));
  try {
    const handover = await handOver(context, group);
    isAlbedos = handover.isAlbedos;
    const outcome = isAlbedos
      ? await new GroupPass(context, stack, isMet).run()
      : await leaveToLbc(context, group, handover);
    return { ...outcome, nextAt: earliest([outcome.nextAt, handover.nextAt]) };
  } catch (error) {
    if (isAlbedos) report(context, stack, { failures: [failureOf(error as Error)], convergedAt: undefined });
    throw error;
  }
}

class GroupPass {
  readonly #context: Context;
  readonly #stack: WatchedStack;
  readonly #isMet: IsMet;
  readonly #writeFailures: Notice[] = [];

  constructor(context: Context, stack: WatchedStack, isMet: IsMet) {
    this.#context = context;
    this.#stack = stack;
    this.#isMet = isMet;
  }

  async run(): Promise<Outcome> {
    const { deployer, results, hosts, log, clock } = this.#context;
    const { id } = this.#stack;
    let planned = await this.#plan({ editFirst: !results.groupReports.has(id) });
    const unimported = this.#waitForImports(planned);
    if (unimported) return unimported;
    let result: Result;
    let round = 0;
    do {
      const waitsFor = { need: "backendSecurityGroup" } as const;
      if (planned.backendSecurityGroup === "missing" && !this.#isMet(waitsFor)) return { waitsFor };
      result = await this.#apply(planned, { isFirstRound: round === 0 });
      if (result.changes.length > 0) planned = await this.#plan();
    } while (result.changes.length > 0 && canPlanAgain(result) && ++round < ROUNDS);

    const finish = await this.#finish(planned);
    const readings = deployer.readingsOf(planned);
    const failures = [
      ...result.failures,
      ...(result.changes.length > 0 ? readings.failures : []),
      ...this.#writeFailures,
    ];
    for (const { message } of failures) log.error(message, { group: id });
    if (finish.waitsFor) return finish;

    const isSettled = planned.isConverged && (planned.loadBalancer?.isActive ?? true);
    this.#reportPlan(planned, {
      failures: [...failures, ...planned.faults],
      // A pause is reported once, not for each step that it holds.
      delays: planned.isPaused ? [] : result.delays,
      convergedAt: isSettled ? (results.groupReports.get(id)?.convergedAt ?? clock.monotonic()) : undefined,
    });
    return {
      retry:
        failures.length > 0 ||
        round >= ROUNDS ||
        planned.backendSecurityGroup === "missing" ||
        planned.build.diagnostics.some(({ recheck }) => recheck),
      nextAt: earliest([
        result.nextAt,
        readings.nextAt,
        planned.nextAt,
        finish.nextAt,
        hosts.nextReleaseFor(id),
      ]),
    };
  }

  /** With no record of the group or of an import, only ACM can tell which certificates the listeners must keep. */
  #waitForImports({ build, ownsAnything }: StackPlan): Outcome | undefined {
    const { records, importRecords, settings } = this.#context;
    if (!settings.importTlsSecrets || records.peek(this.#stack.id)) return undefined;
    const named = Object.values(build.accepted).flatMap(({ tls }) => tls?.secrets ?? []);
    const waitsFor = { need: "secretsImported", keys: named.filter((it) => !importRecords.get(it)) } as const;
    if (waitsFor.keys.length === 0) return undefined;
    if (!this.#isMet(waitsFor)) return { waitsFor };
    if (ownsAnything)
      throw new Error(
        `Albedo could not look up this ${kindOfStack(this.#stack.id)}'s imported certificates in ACM.`,
      );
    return undefined;
  }

  #reportPlan(planned: StackPlan, changes: Partial<GroupReport>): void {
    report(this.#context, this.#stack, changes, planned);
  }

  /** Publishes each plan's needs at once, so that a new target group gets targets while its ALB is still being built. */
  async #plan(options?: PlanOptions): Promise<StackPlan> {
    const planned = await planAndClaimHosts(this.#context, this.#stack, options);
    this.#context.publish.groupNeeds(this.#stack.id, needsOf(planned, this.#context.settings));
    return planned;
  }

  async #apply(planned: StackPlan, { isFirstRound }: { isFirstRound: boolean }): Promise<Result> {
    const { deployer, results, metrics, log, clock } = this.#context;
    const { id } = this.#stack;
    const { owning, withdrawn } = planned.members;
    // The record and the finalizers are written before AWS is, so that a crash cannot leave an untracked resource.
    await this.#saveRecord(planned);
    if (isFirstRound) {
      await this.#editFinalizers(planned, "add");
      if (owning.length > 0 && owning.every((key) => this.#failureOf(key)))
        throw new Error(this.#writeFailures[0]?.message);
    }
    await this.#saveFormerRecord(planned);
    for (const { key, hostnames } of withdrawn)
      await this.#writeEach([key], () => this.#stack.unpublish(key, hostnames));
    // The ALB stays until its hostname is withdrawn: once it is gone, nothing shows that the hostname was this group's.
    const [notWithdrawn] = withdrawn.flatMap(({ key }) => this.#failureOf(key) ?? []);
    if (notWithdrawn && planned.build.intent === "remove") throw new Error(notWithdrawn.message);
    // These reports keep the last pass's failures, so that the status does not flap during a retry.
    const isUnfinished = planned.plan.steps.length > 0 && !(planned.isConverged && planned.keepsRecord);
    if (isFirstRound && isUnfinished) this.#reportPlan(planned, { convergedAt: undefined });
    else if (planned.notices.length > 0) this.#reportPlan(planned, {});
    for (const warning of planned.warnings) this.#emit("Warning", warning);

    const result = await deployer.applyStack(planned);
    for (const key of result.rerouted) results.reroutedAt.set(key, clock.now());
    for (const change of result.changes) {
      log.info(change.message, { group: id });
      this.#emit("Normal", change);
      if (change.code === DRIFT_CORRECTED) metrics.counters.albedo_drift_corrections_total.inc();
    }
    for (const warning of result.warnings) this.#emit("Warning", warning);
    return result;
  }

  /** Publishes the hostname, releases the members that are leaving, and saves the final record. */
  async #finish(planned: StackPlan): Promise<Outcome> {
    const { records, results, log } = this.#context;
    const { id } = this.#stack;
    const { members } = planned;
    await this.#saveFormerRecord(planned);
    await this.#writeEach(members.publishable, (key) => this.#stack.publish(key, planned));

    // A member loses one kind of finalizer only once it has the other.
    if (this.#writeFailures.length === 0) await this.#editFinalizers(planned, "remove");

    // A member whose status still names the ALB keeps its finalizer, or nothing would try to withdraw the name again.
    const leaving = members.releasable.filter((key) => !this.#failureOf(key));
    const wait = leaving.length > 0 && this.#waitBeforeRelease(planned, leaving);
    if (wait) return wait;
    await this.#writeEach(leaving, (key) => this.#stack.release(key));
    await (planned.record ? this.#saveRecord(planned) : records.save(id, undefined));

    if (!planned.hasOrphan) results.orphans.delete(id);
    else if (!results.orphans.has(id)) {
      results.orphans.add(id);
      log.warn(orphanWarning(id), { group: id });
    }
    return {};
  }

  /** A user may uninstall Albedo as soon as an Ingress is gone, so its bindings and the shared resources go first. */
  #waitBeforeRelease({ build }: StackPlan, leaving: readonly string[]): Outcome | undefined {
    const { bindings, results, clock } = this.#context;
    // Any tenant can copy a group's labels, so only the bindings in the leaving members' namespaces count.
    const keys = bindings
      .labelledFor(this.#stack.id)
      .filter(({ namespace }) => leaving.some((key) => key.startsWith(`${namespace}/`)))
      .filter(({ spec }) => !results.groupSource(spec.targetGroupARN))
      .map(keyOf);
    const prerequisites: Prerequisite[] = keys.length > 0 ? [{ need: "bindingsReleased", keys }] : [];
    if (build.intent === "remove") prerequisites.push({ need: "sharedResourcesDeleted" });
    const waitsFor = prerequisites.find((it) => !this.#isMet(it));
    if (waitsFor) return { waitsFor };
    const wait = build.intent === "remove" && results.clusterReport.wait;
    return wait && clock.now() - wait.since < LONGEST_CLUSTER_WAIT_MS ? { nextAt: wait.until } : undefined;
  }

  // A group with no member here may be served by an installation that watches another namespace.
  async #saveRecord({ record }: StackPlan): Promise<void> {
    if (record && this.#stack.hasMembers) await this.#context.records.save(this.#stack.id, record);
  }

  async #saveFormerRecord({ formerRecord }: StackPlan): Promise<void> {
    if (!formerRecord) return;
    await this.#context.records.save(formerRecord.stackId, formerRecord.record);
    this.#context.publish.groupsRead([formerRecord.stackId]);
  }

  #editFinalizers(planned: StackPlan, verb: "add" | "remove"): Promise<void> {
    return this.#writeEach(planned.members.owning, (key) => this.#stack.editFinalizers(key, verb, planned));
  }

  #emit(type: "Normal" | "Warning", { code, message, askedBy }: Notice): void {
    for (const subject of this.#stack.subjectsOf(askedBy))
      this.#context.events.emit(subject, type, code, message);
  }

  /** A failed write is reported on that member, and does not stop the others. */
  async #writeEach(keys: readonly string[], write: (key: string) => Promise<void>): Promise<void> {
    const writeOne = (key: string): Promise<void> =>
      write(key).catch(({ message }: Error) => {
        this.#writeFailures.push({ code: "UpdateFailed", message, askedBy: [key] });
      });
    await Promise.all(keys.map(writeOne));
  }

  #failureOf(key: string): Notice | undefined {
    return this.#writeFailures.find(({ askedBy }) => askedBy.includes(key));
  }
}

function orphanWarning(id: string): string {
  return isGatewayStack(id)
    ? `No ${describeStack(id)} uses its resources in AWS any more. They are left as they are.`
    : "This group has resources in AWS that no Ingress uses. They are left as they are.";
}

/** Planning a held step again is free. A step that failed, or that AWS asked to wait, must wait for its retry. */
function canPlanAgain({ outcomes }: Result): boolean {
  return !outcomes.some(
    ({ status, step }) => status === "failed" || (status === "waiting" && step.held === undefined),
  );
}
