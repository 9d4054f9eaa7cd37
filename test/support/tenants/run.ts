// Plays one story against the real controller, and has the monitor check every probe after every write.
import { Random } from "@albedo/sandbox";
import { MINUTE, openSite, SECOND } from "../deployer/site.ts";
import { describeProbe, membersOf, PODS, schemeOf } from "./expected.ts";
import { failForAWhile, refuse } from "./faults.ts";
import { Ingresses } from "./ingresses.ts";
import { describeCall } from "./log.ts";
import { CHECKS, Monitor } from "./monitor.ts";
import { requestAnswer, routesOf } from "./observed.ts";
import { ownersUse, WatchedOwner } from "./owner.ts";
import { faultIn } from "./reasons.ts";
import { MISSING_SECRET, SHARED_HOST } from "./versions.ts";
import { Workloads } from "./workloads.ts";

const HEALTH_DEADLINE = 2 * MINUTE;
const RETIRE_GRACE = 4 * MINUTE;
const FLAGS = {
  "health-deadline": "2m",
  "retire-grace": "4m",
  "drift-interval": "5m",
};
/** Rules are read as soon as they are written, so the lag with which they reach traffic is left out. */
const TIMINGS = {
  provisioningMs: 30 * SECOND,
  targetGroupLingerMs: 3 * SECOND,
  interfaceLingerMs: 20 * SECOND,
  registrationMs: 5 * SECOND,
  wafUnavailableMs: 10 * SECOND,
};

const TICK = 2 * SECOND;
/** An edit has had its first writes when none has come for this long, which is more than any rate limit asks. */
const QUIET = 6 * SECOND;
/** The longest wait for an edit's first writes. It is well short of the health deadline. */
const LONGEST_FIRST_WRITES = 40 * SECOND;
/** A failed pass is retried at least once a minute. */
const RETRY = 70 * SECOND;
/** The time that Albedo has, after AWS first refuses a version, to go back to the previous one. */
const ROLLBACK = 30 * SECOND;
/** How long retries are watched after Albedo has gone back to the previous version. */
const RETRIES = 60 * SECOND;
const PATIENCE = 8 * MINUTE;
const REAL_REQUESTS = 8;

export class Run {
  /** What happened, for reading after a failure. */
  log = [];
  /** Whether a rule was ever written that has the hosts of several tenants, and so a target group that they share. */
  hasMerged = false;
  #sharesNamespace;
  #site;
  #workloads;
  #monitor;
  #owner;
  #Objects;
  #objects;
  /** By tenant, the versions in force. */
  #inForce;
  /** By tenant, the last line of the log about its status. */
  #summaries = {};
  /** The tenants that have a version that is not in force, or pods that do not fit. They need not be Ready. */
  #offenders = new Set();
  /** By tenant, the version that the cluster has. */
  #submitted = {};
  #liftRefusal;
  #flags;
  #title = "the first versions";
  #startedAt;
  #lastWriteAt = 0;
  #refusedAt;
  /** By tenant, when it last got a QuotaForcedOrder Event. */
  #forcedAt = {};

  /** `Objects` writes the tenants' versions to the cluster, and reads their statuses. */
  constructor(Objects = Ingresses) {
    this.#Objects = Objects;
  }

  /** Resolves to the violations. */
  async play(story, flags) {
    const { first, quota, steps, owner, compact } = story;
    this.#sharesNamespace = compact !== undefined;
    this.#flags = {
      ...FLAGS,
      ...this.#Objects.flags,
      ...flags,
      "certificate-discovery": steps.length % 2 === 1 ? "best" : "all",
    };
    const deniesLimits = quota?.isReadable === false;
    this.#site = await openSite({
      timings: TIMINGS,
      quotas: quotasOf(quota, owner),
      locateTarget: (id, port) =>
        this.#workloads.down.has(id) ? undefined : this.#site.cluster.locateTarget(id, port),
      authorize: async ({ service, operation }) =>
        deniesLimits && ["DescribeAccountLimits", "GetServiceQuota"].includes(operation)
          ? { action: `${service}:${operation}`, resource: "*" }
          : undefined,
    });
    try {
      this.#startedAt = this.#site.clock.now();
      if (quota) this.#tell(`The quota is ${JSON.stringify(quota)}.`);
      this.#owner = owner && (await WatchedOwner.build(this.#site, owner, quota));
      this.#objects = new this.#Objects(this.#site, story, (text) => this.#tell(text));
      await this.#objects.prepare();
      let isOnCourse = await this.#open(first);
      for (const step of steps) isOnCourse &&= await this.#play(step);
      if (isOnCourse) await this.#confirmWithRequests();
      const corrections = await this.#site.metric("albedo_drift_corrections_total");
      if (corrections > 0) this.#monitor.fail(CHECKS.drift, `the counter reads ${corrections}`);
      return this.#monitor.violations;
    } finally {
      await this.#site.close();
    }
  }

  #tell(text) {
    this.log.push(`${((this.#site.clock.now() - this.#startedAt) / SECOND).toFixed(1).padStart(7)} ${text}`);
  }

  async #open(first) {
    const { aws, cluster } = this.#site;
    this.#inForce = { ...first };
    this.#workloads = new Workloads(this.#site, (version) => this.#objects.needsOf(version));
    const onViolation = ({ check, text }) => this.#tell(`FAILED: ${check}: ${text}`);
    this.#monitor = new Monitor(aws, this.#objects.oracle, first, {
      retireGraceMs: RETIRE_GRACE,
      onViolation,
    });
    this.#monitor.awaitsFirstVersions = this.#owner !== undefined;
    await this.#workloads.createNamespaces();
    await this.#workloads.provide(Object.values(first));
    let isOpen = false;
    cluster.onChange((change) => this.#follow(change));
    aws.onCall((call) => {
      if (!call.write) return;
      this.#lastWriteAt = this.#site.clock.now();
      const hosts = new Set(
        routesOf(call.input.Conditions).flatMap(({ host }) => (host === SHARED_HOST ? [] : host)),
      );
      this.hasMerged ||= hosts.size > 1 && call.input.Actions.some(({ Type }) => Type === "forward");
      const fault = this.#owner?.faultAfter(call);
      if (fault) this.#monitor.fail(CHECKS.owner, fault);
      if (!isOpen) return;
      this.#tell(`    ${describeCall(call)}`);
      if (call.error && !/^(WAFUnavailable|ResourceInUse|DependencyViolation)/.test(call.error))
        this.#refusedAt ??= this.#site.clock.now();
      this.#monitor.check();
    });
    for (const version of Object.values(first)) await this.#submit(version.tenant, version);
    await this.#site.start(this.#flags);
    const lack = await this.#until(() => this.#whatLacks(Object.keys(first)), PATIENCE, 5 * TICK);
    isOpen = true;
    this.#monitor.awaitsFirstVersions = false;
    return this.#expectNoLack(lack, CHECKS.edits);
  }

  #follow(change) {
    const { kind, after } = change;
    const objects = this.#objects;
    if (kind === "Event" && after?.reason === "QuotaForcedOrder") {
      const tenant = objects.tenantOf(after.involvedObject);
      this.#forcedAt[tenant] = this.#site.clock.now();
      this.#tell(`  ${tenant} gets a QuotaForcedOrder Event: ${after.message}`);
    }
    if (kind === "Event" && after?.reason === "DriftCorrected")
      this.#monitor.fail(CHECKS.drift, after.message);
    const tenants = objects.follow(change);
    for (const tenant of tenants) {
      const summary = objects.summaryOf(tenant);
      if (summary !== this.#summaries[tenant]) this.#tell(`  ${tenant} is ${summary}`);
      this.#summaries[tenant] = summary;
      this.#monitor.ledger.publish(tenant, objects.hostnameOf(tenant));
    }
    for (const tenant of tenants) this.#checkStatus(tenant);
  }

  #checkStatus(tenant) {
    const version = this.#submitted[tenant];
    const status = version ? this.#objects.statusOf(tenant) : {};
    this.#monitor.setReady(tenant, status.state === "Ready" ? version : undefined);
    const fault =
      status.state &&
      status.state !== "Ready" &&
      faultIn(status, tenant, !this.#offenders.has(tenant), this.#sharesNamespace);
    if (fault) this.#monitor.fail(CHECKS.reasons, `${tenant} is ${status.state}, but ${fault}`);
  }

  async #submit(tenant, version) {
    this.#tell(`${tenant}: ${version ? this.#objects.describe(version) : "deleted"}`);
    this.#submitted[tenant] = undefined;
    this.#monitor.setReady(tenant, undefined);
    if (!version) return this.#objects.delete(tenant, { wasServed: Boolean(this.#inForce[tenant]) });
    await this.#objects.apply(version);
    this.#submitted[tenant] = version;
    return this.#checkStatus(tenant);
  }

  /** Returns whether the story can go on. */
  async #play(step) {
    const { title, changes, fault, refusedValue, unhealthy, approver } = step;
    const { aws, clock } = this.#site;
    const monitor = this.#monitor;
    this.#title = title;
    this.#tell(`STEP: ${title}`);
    await this.#workloads.provide(changes.flatMap(({ version }) => version ?? []));
    const startedAt = this.#site.clock.now();
    const earlierViolations = monitor.violations.length;
    this.#refusedAt = undefined;
    const faulty = fault && failForAWhile(aws, fault);
    if (refusedValue) {
      this.#tell(`AWS refuses every call with: ${refusedValue}`);
      this.#liftRefusal = refuse(aws, refusedValue);
    }
    await this.#begin(step);

    const landing = changes.filter(({ outcome }) => outcome.startsWith("lands"));
    const refusedByAws = changes.find(({ outcome }) => outcome === "refused by AWS");
    let hasHadFirstWrites = false;
    let rolledBackAt = refusedByAws ? undefined : -Infinity;
    const advance = async () => {
      const now = this.#site.clock.now();
      if (unhealthy && now >= startedAt + unhealthy.seconds * SECOND) this.#workloads.down.clear();
      if (rolledBackAt === undefined) {
        const { tenant } = refusedByAws;
        if (this.#objects.statusOf(tenant).state === "Invalid") this.#refusedAt ??= now;
        if (!(now >= this.#refusedAt + ROLLBACK)) return "AWS has not refused the version";
        rolledBackAt = now;
        this.#tell(`From now on no request may follow the version of ${tenant} that AWS refused.`);
        monitor.ledger.settle(tenant, this.#inForce[tenant]);
      }
      const from = Math.max(startedAt, (faulty?.endsAt ?? -Infinity) + RETRY);
      const isQuiet = now >= Math.max(from, this.#lastWriteAt) + QUIET || now >= from + LONGEST_FIRST_WRITES;
      if (!hasHadFirstWrites && isQuiet) {
        hasHadFirstWrites = true;
        this.#tell("The first writes are over.");
        for (const { tenant, version, outcome } of changes)
          if (outcome === "lands" || version.secret === MISSING_SECRET) monitor.ledger.requireGuards(tenant);
      }
      monitor.check();
      if (!hasHadFirstWrites) return "the writes have not stopped";
      if (step.takeover && changes.some(({ tenant }) => this.#objects.statusOf(tenant).state !== "Invalid"))
        return "the new controller has not taken over";
      if (approver) await this.#objects.approve(approver);
      if (now < rolledBackAt + RETRIES) return "the retries are being watched";
      // The next edit keeps an old backend only if AWS finds it healthy, which a route's status does not tell.
      const isSick = ({ targets }) => targets.some(({ state }) => state === "unhealthy");
      if (unhealthy && this.#objects.oracle.readyIgnoresHealth && aws.state().targetGroups.some(isSick))
        return "AWS has not seen the backend recover";
      if (step.endsRetirement && !monitor.hasRetired()) return "an old ALB or route is still there";
      return (
        this.#whatLacks(
          landing.map(({ tenant }) => tenant),
          landing,
        ) ?? this.#whatLacksPods(step)
      );
    };
    const cancelDeadline =
      unhealthy &&
      clock.after(HEALTH_DEADLINE - SECOND, () => monitor.ledger.passHealthDeadline(landing[0].tenant));
    if (step.rollout) await clock.sleep(30 * SECOND);
    const lack = await this.#until(advance, PATIENCE, TICK);
    if (cancelDeadline) cancelDeadline();

    faulty?.lift();
    // A backend that gets no rule, as behind a redirect, lets its step end before its pods have recovered.
    this.#workloads.down.clear();
    for (const { tenant, version } of landing) {
      this.#inForce[tenant] = version;
      monitor.ledger.settle(tenant, version);
    }
    if (this.#offenders.size === 0) this.#liftRefusal?.();
    if (step.endsRetirement) monitor.ledger.endRetirement();
    // A Warning that repeats within a minute is not recorded again.
    const isExcused = ({ excusedFor }) =>
      excusedFor.some((tenant) => this.#forcedAt[tenant] >= startedAt - MINUTE);
    monitor.violations.push(
      ...monitor.violations.splice(earlierViolations).filter((each) => !isExcused(each)),
    );
    return this.#expectNoLack(lack, this.#offenders.size > 0 ? CHECKS.siblings : CHECKS.edits);
  }

  /** Makes the step's changes to the cluster. */
  async #begin({ changes, unhealthy, takeover, scale, rollout, compact }) {
    const site = this.#site;
    if (compact !== undefined) await this.#objects.setCompaction(compact);
    if (unhealthy) await this.#workloads.takeDown(unhealthy.backend);
    if (scale) {
      await this.#workloads.scale(scale.backend, scale.pods);
      this.#offenders[scale.pods > PODS ? "add" : "delete"](scale.backend.split("/")[0]);
    }
    if (rollout) await this.#workloads.replaceOnePod(rollout);
    if (takeover) await this.#handOver(takeover);
    for (const { tenant, version, outcome } of changes) {
      this.#offenders[outcome === "lands" ? "delete" : "add"](tenant);
      this.#monitor.ledger.submit(tenant, version, outcome);
      const [before, after] = [this.#inForce, { ...this.#inForce, [tenant]: version }].map((versions) =>
        membersOf(versions, version?.group),
      );
      if (outcome === "lands" && version && before.length > 0 && schemeOf(before) !== schemeOf(after))
        this.#monitor.ledger.replace(version.group);
      await this.#submit(tenant, version);
    }
    if (takeover) await site.start(this.#flags);
  }

  /** Stops the controller, and removes what a new one would not find. */
  async #handOver(takeover) {
    await this.#site.stop();
    await this.#site.loseRecords();
    if (takeover === "the estate is LBC's") await this.#objects.removeStatuses();
  }

  /** Why the editors' versions are not yet served, or why a tenant that has done nothing wrong is not Ready. */
  #whatLacks(editors, changes = []) {
    const versions = { ...this.#inForce };
    for (const { tenant, version } of changes) versions[tenant] = version;
    for (const [tenant, version] of Object.entries(versions)) {
      if (!this.#offenders.has(tenant) && !this.#objects.isSettled(tenant, version, versions))
        return `${tenant} is ${this.#objects.summaryOf(tenant)}`;
    }
    for (const tenant of editors) {
      const lack = versions[tenant] && this.#monitor.whatLacks(versions[tenant]);
      if (lack) return `for ${tenant}, ${lack}`;
    }
    return undefined;
  }

  #whatLacksPods({ rollout }) {
    const { answers = [] } = rollout ? this.#monitor.answersFor(rollout.split("/")[0]) : {};
    const short = answers.find(({ outcome, targets }) => outcome === rollout && targets !== PODS);
    return short && `${rollout} has ${short.targets} targets in service, not ${PODS}`;
  }

  /** Resolves to what is still missing when the time is up, or to undefined. */
  async #until(whatLacks, timeout, interval) {
    const startedAt = this.#site.clock.now();
    for (;;) {
      await this.#site.clock.sleep(this.#site.clock.now() - startedAt > MINUTE ? 5 * TICK : interval);
      const lack = await whatLacks();
      if (!lack || this.#site.clock.now() >= startedAt + timeout) return lack;
    }
  }

  #expectNoLack(lack, check) {
    if (!lack) return true;
    const text = `in step "${this.#title}", after ${PATIENCE / MINUTE} minutes, ${lack}`;
    this.#monitor.fail(check, text);
    return false;
  }

  /** Shows that the answers which were worked out from the sandbox's state are those that real requests get. */
  async #confirmWithRequests() {
    const { aws, clock } = this.#site;
    const { dnsName, answers } = this.#monitor.answersFor(Object.values(this.#inForce).find(Boolean).tenant);
    const kinds = new Map();
    for (const at of new Random(this.log.length).shuffled(answers.keys())) {
      const { outcome, isServed, ownersStatus, redirect = false, login = false } = answers[at];
      const expected = {
        redirect,
        login,
        landing: isServed ? outcome.split("/")[1] : (ownersStatus ?? outcome),
      };
      // One request does not show how a forward divides them.
      if (outcome.includes("+")) continue;
      kinds.set(JSON.stringify(expected), { probe: this.#objects.oracle.probes[at], expected });
    }
    for (const { probe, expected } of [...kinds.values()].slice(0, REAL_REQUESTS)) {
      const real = await clock.standingStill(requestAnswer(aws, dnsName, probe));
      if (JSON.stringify(real) !== JSON.stringify(expected))
        throw new Error(
          `${describeProbe(probe)} gets ${JSON.stringify(real)}, but was taken to get ${JSON.stringify(expected)}.`,
        );
    }
  }
}

/** A story's limit is what its tenants may use, so the owner's use comes on top. */
function quotasOf(quota, owner) {
  if (!quota || quota.name === "rulesPerListener") return {};
  return { [quota.name]: quota.limit + ((owner && ownersUse(owner)[quota.name]) ?? 0) };
}
