import { earliest } from "@albedo/clock";
import {
  DRIFT_CORRECTED,
  equal,
  failureOf,
  type Notice,
  type PlanOptions,
  type Result,
  type StackPlan,
} from "@albedo/deployer";
import {
  asksOnlyForAlbedo,
  finalizerOf,
  finalizersFor,
  hostRefusalsIn,
  keyOf,
  refusalsInLbcGroup,
  refusalsInOthersGroup,
  versionOf,
  type Group,
  type Ingress,
} from "@albedo/model";
import { membersOf } from "../sources/ingress/objects.ts";
import type { GroupReport } from "../state/results.ts";
import { type Context, type IsMet, type Outcome, type Prerequisite } from "./context.ts";
import { isOthers, otherNamespaceOfGroup } from "./manager.ts";
import { handOver, type Handover } from "./move.ts";
import { needsOf, planAndClaimHosts } from "./plan-group.ts";

// The first round creates, the second reads the new resources, and the third finds nothing to do.
// Needing more means that a write has no effect, so further rounds follow the retry schedule.
const ROUNDS = 3;
/** A deleted ALB's interfaces hold a security group for a few minutes. Anything that holds it longer will not let go. */
const LONGEST_CLUSTER_WAIT_MS = 5 * 60_000;
const ORPHAN_WARNING = "This group has resources in AWS that no Ingress uses. They are left as they are.";

const EMPTY_REPORT: GroupReport = {
  seen: new Map(),
  diagnostics: [],
  holds: [],
  failures: [],
  delays: [],
  notices: [],
  pending: new Map(),
  convergedAt: undefined,
  isPaused: false,
  certificates: [],
  isLbcs: false,
  lacksBackendSecurityGroup: false,
  readSince: 0,
};

/** Makes one group's ALB match its Ingresses, and writes their finalizers and hostnames. */
export async function groupPass(context: Context, id: string, isMet: IsMet): Promise<Outcome> {
  const group = context.ingresses.group(id);
  const pass = new GroupPass(context, group, isMet);
  if (isOthers(context, id)) return pass.leaveToOthers();
  // A failure must not put a status on LBC's Ingresses, even before the lock could be read.
  const last = context.results.groupReports.get(id);
  let isAlbedos = !context.settings.besideLbc || (last ? !last.isLbcs : asksOnlyForAlbedo(group));
  try {
    const handover = await handOver(context, group);
    isAlbedos = handover.isAlbedos;
    const outcome = isAlbedos ? await pass.run() : await pass.leaveToLbc(handover);
    return { ...outcome, nextAt: earliest([outcome.nextAt, handover.nextAt]) };
  } catch (error) {
    if (isAlbedos) pass.report({ failures: [failureOf(error as Error)], convergedAt: undefined });
    throw error;
  }
}

class GroupPass {
  readonly #context: Context;
  readonly #group: Group;
  readonly #members: ReadonlyMap<string, Ingress>;
  readonly #isMet: IsMet;
  readonly #writeFailures: Notice[] = [];

  constructor(context: Context, group: Group, isMet: IsMet) {
    this.#context = context;
    this.#group = group;
    this.#members = membersOf(group);
    this.#isMet = isMet;
  }

  async run(): Promise<Outcome> {
    const { deployer, results, hosts, log, clock } = this.#context;
    const { id } = this.#group;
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
    if (!settings.importTlsSecrets || records.peek(this.#group.id)) return undefined;
    const named = Object.values(build.accepted).flatMap(({ tls }) => tls?.secrets ?? []);
    const waitsFor = { need: "secretsImported", keys: named.filter((it) => !importRecords.get(it)) } as const;
    if (waitsFor.keys.length === 0) return undefined;
    if (!this.#isMet(waitsFor)) return { waitsFor };
    if (ownsAnything) throw new Error("Albedo could not look up this group's imported certificates in ACM.");
    return undefined;
  }

  /** Drops all that this controller follows for the group. */
  async #stopFollowing(): Promise<void> {
    const { secrets, results, publish } = this.#context;
    const { id } = this.#group;
    await secrets.follow(id, []);
    await secrets.follow(id, [], "tls");
    results.orphans.delete(id);
    publish.groupNeeds(id, { sources: [], usesBackendSecurityGroup: false });
  }

  /** The group has members here only if Ingresses in --watch-namespace name a group of another namespace. */
  async leaveToOthers(): Promise<Outcome> {
    const { records, ingressWriter } = this.#context;
    const { id, members } = this.#group;
    const namespace = otherNamespaceOfGroup(this.#context, id);
    await this.#stopFollowing();
    records.disown(id);
    this.report({
      ...EMPTY_REPORT,
      diagnostics: namespace ? refusalsInOthersGroup(this.#group, namespace) : [],
    });
    for (const { ingress } of members.filter(({ state }) => state === "deleted" || state === "moving"))
      await ingressWriter.release(ingress, id, { isLast: false });
    return {};
  }

  async leaveToLbc({ wakeUp }: Handover): Promise<Outcome> {
    const { ingressWriter } = this.#context;
    const { id, members } = this.#group;
    await this.#stopFollowing();
    const woken = members.filter(({ state, inAlbedoClass }) => state === "active" && !inAlbedoClass);
    const pending = new Map(wakeUp ? woken.map(({ ingress }) => [keyOf(ingress), wakeUp]) : []);
    this.report({ ...EMPTY_REPORT, isLbcs: true, diagnostics: refusalsInLbcGroup(this.#group), pending });
    // LBC removes only its own finalizer, so Albedo's would keep a deleted Ingress for ever.
    for (const { ingress } of members.filter(({ state }) => state === "deleted"))
      await ingressWriter.editFinalizers(ingress, { remove: [finalizerOf("albedo", id)] });
    return {};
  }

  /** Publishes the group's last report, with `changes`. */
  report(changes: Partial<GroupReport>): void {
    const { results, publish, metrics } = this.#context;
    const { id } = this.#group;
    const last = results.groupReports.get(id);
    const before = last && !last.isLbcs ? last : EMPTY_REPORT;
    const seen = new Map([...this.#members].map(([key, ingress]) => [key, versionOf(ingress)]));
    // The problems of an earlier version of a member must not be reported for the current version.
    const isCurrent = ({ ingress }: { readonly ingress: string }): boolean =>
      equal(before.seen.get(ingress), seen.get(ingress));
    const current = {
      diagnostics: last ? before.diagnostics.filter(isCurrent) : hostRefusalsIn(this.#group),
      holds: before.holds.filter(isCurrent),
    };
    const report = { ...before, ...current, ...changes, seen };
    publish.groupReport(id, report);
    if (report.convergedAt !== undefined || seen.size === 0 || report.isLbcs)
      metrics.converged(id, { tookWrites: before.convergedAt === undefined && !report.isLbcs });
  }

  #reportPlan(planned: StackPlan, changes: Partial<GroupReport>): void {
    this.report({
      diagnostics: planned.build.diagnostics,
      holds: planned.build.holds,
      pending: planned.members.pending,
      readSince: planned.readSince,
      lacksBackendSecurityGroup: planned.backendSecurityGroup === "missing",
      isPaused: planned.isPaused,
      certificates: planned.certificates,
      notices: planned.notices,
      ...changes,
    });
  }

  /** Publishes each plan's needs at once, so that a new target group gets targets while its ALB is still being built. */
  async #plan(options?: PlanOptions): Promise<StackPlan> {
    const planned = await planAndClaimHosts(this.#context, this.#group, options);
    this.#context.publish.groupNeeds(this.#group.id, needsOf(planned, this.#context.settings));
    return planned;
  }

  async #apply(planned: StackPlan, { isFirstRound }: { isFirstRound: boolean }): Promise<Result> {
    const { deployer, ingressWriter, results, metrics, log, clock } = this.#context;
    const { id } = this.#group;
    const { owning, withdrawn } = planned.members;
    // The record and the finalizers are written before AWS is, so that a crash cannot leave an untracked resource.
    await this.#saveRecord(planned);
    if (isFirstRound) {
      await this.#editFinalizers(planned, "add");
      if (owning.length > 0 && owning.every((key) => this.#failureOf(key)))
        throw new Error(this.#writeFailures[0]?.message);
    }
    for (const { key, hostnames } of withdrawn)
      await this.#writeEach([key], (ingress) => ingressWriter.unpublish(ingress, hostnames));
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
    const { records, ingresses, ingressWriter, results, log } = this.#context;
    const { id } = this.#group;
    const { loadBalancer, members } = planned;
    if (loadBalancer)
      await this.#writeEach(members.publishable, (ingress) => ingressWriter.publish(ingress, loadBalancer));

    // A member loses one kind of finalizer only once it has the other.
    if (this.#writeFailures.length === 0) await this.#editFinalizers(planned, "remove");

    // A member whose status still names the ALB keeps its finalizer, or nothing would try to withdraw the name again.
    const leaving = members.releasable.filter((key) => !this.#failureOf(key));
    const wait = leaving.length > 0 && this.#waitBeforeRelease(planned, leaving);
    if (wait) return wait;
    await this.#writeEach(leaving, (ingress, key) =>
      ingressWriter.release(ingress, id, { isLast: ingresses.groupIdsOf(key).length <= 1 }),
    );
    await (planned.record ? this.#saveRecord(planned) : records.save(id, undefined));

    if (!planned.hasOrphan) results.orphans.delete(id);
    else if (!results.orphans.has(id)) {
      results.orphans.add(id);
      log.warn(ORPHAN_WARNING, { group: id });
    }
    return {};
  }

  /** A user may uninstall Albedo as soon as an Ingress is gone, so its bindings and the shared resources go first. */
  #waitBeforeRelease({ build }: StackPlan, leaving: readonly string[]): Outcome | undefined {
    const { bindings, results, clock } = this.#context;
    // Any tenant can copy a group's labels, so only the bindings in the leaving members' namespaces count.
    const keys = bindings
      .labelledFor(this.#group.id)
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
    if (record && this.#group.members.length > 0) await this.#context.records.save(this.#group.id, record);
  }

  #editFinalizers({ members, isLocked }: StackPlan, verb: "add" | "remove"): Promise<void> {
    const { ingressWriter, settings } = this.#context;
    const own = new Set(this.#group.members.flatMap((it) => (it.inAlbedoClass ? keyOf(it.ingress) : [])));
    return this.#writeEach(members.owning, (ingress, key) => {
      const finalizers = finalizersFor({ inAlbedoClass: own.has(key) }, this.#group.id, {
        ...settings,
        isLocked,
      });
      return ingressWriter.editFinalizers(ingress, { [verb]: finalizers[verb] });
    });
  }

  #emit(type: "Normal" | "Warning", { code, message, askedBy }: Notice): void {
    for (const [key, ingress] of this.#members)
      if (askedBy.length === 0 || askedBy.includes(key))
        this.#context.events.emit(ingress, type, code, message);
  }

  /** A failed write is reported on that member, and does not stop the others. */
  async #writeEach(
    keys: readonly string[],
    write: (ingress: Ingress, key: string) => Promise<void>,
  ): Promise<void> {
    const writeOne = async (key: string): Promise<void> => {
      const ingress = this.#members.get(key);
      if (!ingress) return;
      await write(ingress, key).catch(({ message }: Error) => {
        this.#writeFailures.push({ code: "UpdateFailed", message, askedBy: [key] });
      });
    };
    await Promise.all(keys.map(writeOne));
  }

  #failureOf(key: string): Notice | undefined {
    return this.#writeFailures.find(({ askedBy }) => askedBy.includes(key));
  }
}

/** Planning a held step again is free. A step that failed, or that AWS asked to wait, must wait for its retry. */
function canPlanAgain({ outcomes }: Result): boolean {
  return !outcomes.some(
    ({ status, step }) => status === "failed" || (status === "waiting" && step.held === undefined),
  );
}
