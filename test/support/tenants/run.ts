// Plays one story against the real controller, and has the monitor check every probe after every write.
import { Random } from "@albedo/sandbox";
import { MINUTE, openSite, SECOND } from "../deployer/site.ts";
import { currentStatus, STATUS } from "../status.ts";
import { describeProbe, membersOf, PODS, PROBES, schemeOf } from "./expected.ts";
import { failForAWhile, refuse } from "./faults.ts";
import { describeCall } from "./log.ts";
import { CHECKS, Monitor } from "./monitor.ts";
import { requestAnswer, routesOf } from "./observed.ts";
import { ownersUse, WatchedOwner } from "./owner.ts";
import { faultIn } from "./reasons.ts";
import {
  describeVersion,
  manifestOf,
  MISSING_SECRET,
  objectOf,
  SHARED_HOST,
  tenantOf,
  TENANTS,
} from "./versions.ts";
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

/** Limits that no story passes, so they must change no answer. */
const CLASS_LIMITS = {
  "albedo.ingress/max-rules-per-namespace": "5000",
  "albedo.ingress/max-target-groups-per-namespace": "500",
  "albedo.ingress/max-certificates-per-namespace": "500",
  "albedo.ingress/max-targets-per-namespace": "5000",
  "albedo.ingress/reserve-arn-forwarding-for": "",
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
  #webAclArn;
  /** By tenant, the versions in force. */
  #inForce;
  /** By tenant, the Ingress as the cluster has it. */
  #ingresses = {};
  /** The tenants that have a version that is not in force, or pods that do not fit. They need not be Ready. */
  #offenders = new Set();
  /** By tenant, the version that the cluster has, with the status that its manifest brought along. */
  #submitted = {};
  #liftRefusal;
  #flags;
  #title = "the first Ingresses";
  #startedAt;
  #lastWriteAt = 0;
  #refusedAt;
  /** By tenant, when it last got a QuotaForcedOrder Event. */
  #forcedAt = {};

  /** Resolves to the violations. */
  async play({ first, quota, steps, owner, compact }, flags) {
    this.#sharesNamespace = compact !== undefined;
    this.#flags = { ...FLAGS, ...flags, "certificate-discovery": steps.length % 2 === 1 ? "best" : "all" };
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
      if (steps.length % 2 === 1)
        await this.#site.cluster.patch("IngressClass", "alb", { metadata: { annotations: CLASS_LIMITS } });
      if (compact) await this.#setCompaction(true);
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

  #keyOf(tenant) {
    const { namespace, name } = objectOf(tenant, this.#sharesNamespace);
    return `${namespace}/${name}`;
  }

  async #setCompaction(isOn) {
    this.#tell(`Compaction is ${isOn ? "on" : "off"}.`);
    const annotations = { "albedo.ingress/compact": isOn ? "true" : null };
    for (const { metadata } of await this.#site.cluster.list("IngressClass"))
      await this.#site.cluster.patch("IngressClass", metadata.name, { metadata: { annotations } });
  }

  async #open(first) {
    const { aws, cluster } = this.#site;
    this.#inForce = { ...first };
    this.#webAclArn = aws.network.addWebAcl("shared");
    this.#workloads = new Workloads(this.#site);
    const owners = TENANTS.map(
      (tenant) => `${SHARED_HOST}=${objectOf(tenant, this.#sharesNamespace).namespace}`,
    ).join();
    await cluster.patch("IngressClass", "alb", {
      metadata: { annotations: { "albedo.ingress/host-owners": owners } },
    });
    const onViolation = ({ check, text }) => this.#tell(`FAILED: ${check}: ${text}`);
    this.#monitor = new Monitor(aws, first, {
      retireGraceMs: RETIRE_GRACE,
      onViolation,
      sharesNamespace: this.#sharesNamespace,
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

  #follow({ kind, before, after }) {
    if (kind === "Event" && after?.reason === "QuotaForcedOrder") {
      this.#forcedAt[tenantOf(after.involvedObject)] = this.#site.clock.now();
      this.#tell(`  ${tenantOf(after.involvedObject)} gets a QuotaForcedOrder Event: ${after.message}`);
    }
    if (kind === "Event" && after?.reason === "DriftCorrected")
      this.#monitor.fail(CHECKS.drift, after.message);
    if (kind !== "Ingress") return;
    const tenant = tenantOf((after ?? before).metadata);
    const [was, is] = [before, after].map(summaryOf);
    if (was !== is) this.#tell(`  ${tenant} is ${is}`);
    this.#ingresses[tenant] = after;
    this.#monitor.publish(tenant, after?.status.loadBalancer.ingress?.[0]?.hostname);
    this.#checkStatus(tenant, after);
  }

  #checkStatus(tenant, ingress) {
    const { version, copiedStatus } = this.#submitted[tenant] ?? {};
    const status =
      version && ingress?.metadata.annotations[STATUS] !== copiedStatus ? currentStatus(ingress) : {};
    this.#monitor.setReady(tenant, status.state === "Ready" ? version : undefined);
    const fault =
      status.state &&
      status.state !== "Ready" &&
      faultIn(status, tenant, !this.#offenders.has(tenant), this.#sharesNamespace);
    if (fault) this.#monitor.fail(CHECKS.reasons, `${tenant} is ${status.state}, but ${fault}`);
  }

  async #submit(tenant, version) {
    const { cluster } = this.#site;
    this.#tell(`${tenant}: ${describeVersion(version)}`);
    this.#submitted[tenant] = undefined;
    this.#monitor.setReady(tenant, undefined);
    if (version) {
      const manifest = manifestOf(version, this.#webAclArn);
      await cluster.apply(manifest);
      this.#submitted[tenant] = { version, copiedStatus: manifest.metadata.annotations[STATUS] };
      return this.#checkStatus(tenant, this.#ingresses[tenant]);
    }
    const finalizers = this.#ingresses[tenant].metadata.finalizers;
    await cluster.delete("Ingress", this.#keyOf(tenant));
    // A tenant that copied a finalizer can take it off again.
    if (finalizers && !this.#inForce[tenant] && !summaryOf(this.#ingresses[tenant]).includes(" at "))
      await cluster.patch("Ingress", this.#keyOf(tenant), { metadata: { finalizers: null } });
    return undefined;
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

    const landing = changes.filter(({ outcome }) => outcome === "lands");
    const refusedByAws = changes.find(({ outcome }) => outcome === "refused by AWS");
    let hasHadFirstWrites = false;
    let rolledBackAt = refusedByAws ? undefined : -Infinity;
    const advance = async () => {
      const now = this.#site.clock.now();
      if (unhealthy && now >= startedAt + unhealthy.seconds * SECOND) this.#workloads.down.clear();
      if (rolledBackAt === undefined) {
        const { tenant } = refusedByAws;
        if (currentStatus(this.#ingresses[tenant]).state === "Invalid") this.#refusedAt ??= now;
        if (!(now >= this.#refusedAt + ROLLBACK)) return "AWS has not refused the version";
        rolledBackAt = now;
        this.#tell(`From now on no request may follow the version of ${tenant} that AWS refused.`);
        monitor.settle(tenant, this.#inForce[tenant]);
      }
      const from = Math.max(startedAt, (faulty?.endsAt ?? -Infinity) + RETRY);
      const isQuiet = now >= Math.max(from, this.#lastWriteAt) + QUIET || now >= from + LONGEST_FIRST_WRITES;
      if (!hasHadFirstWrites && isQuiet) {
        hasHadFirstWrites = true;
        this.#tell("The first writes are over.");
        for (const { tenant, version, outcome } of changes)
          if (outcome === "lands" || version.secret === MISSING_SECRET) monitor.requireGuards(tenant);
      }
      monitor.check();
      if (!hasHadFirstWrites) return "the writes have not stopped";
      if (
        step.takeover &&
        changes.some(({ tenant }) => currentStatus(this.#ingresses[tenant]).state !== "Invalid")
      )
        return "the new controller has not taken over";
      if (approver) await this.#approve(approver);
      if (now < rolledBackAt + RETRIES) return "the retries are being watched";
      if (step.endsRetirement && !monitor.hasRetired()) return "an old ALB or route is still there";
      return (
        this.#whatLacks(
          landing.map(({ tenant }) => tenant),
          landing,
        ) ?? this.#whatLacksPods(step)
      );
    };
    const cancelDeadline =
      unhealthy && clock.after(HEALTH_DEADLINE - SECOND, () => monitor.passHealthDeadline(landing[0].tenant));
    if (step.rollout) await clock.sleep(30 * SECOND);
    const lack = await this.#until(advance, PATIENCE, TICK);
    if (cancelDeadline) cancelDeadline();

    faulty?.lift();
    // A backend that gets no rule, as behind a redirect, lets its step end before its pods have recovered.
    this.#workloads.down.clear();
    for (const { tenant, version } of landing) {
      this.#inForce[tenant] = version;
      monitor.settle(tenant, version);
    }
    if (this.#offenders.size === 0) this.#liftRefusal?.();
    if (step.endsRetirement) monitor.endRetirement();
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
    if (compact !== undefined) await this.#setCompaction(compact);
    if (unhealthy) await this.#workloads.takeDown(unhealthy.backend);
    if (scale) {
      await this.#workloads.scale(scale.backend, scale.pods);
      this.#offenders[scale.pods > PODS ? "add" : "delete"](scale.backend.split("/")[0]);
    }
    if (rollout) await this.#workloads.replaceOnePod(rollout);
    if (takeover) await this.#handOver(takeover);
    for (const { tenant, version, outcome } of changes) {
      this.#offenders[outcome === "lands" ? "delete" : "add"](tenant);
      this.#monitor.submit(tenant, version, outcome);
      const [before, after] = [this.#inForce, { ...this.#inForce, [tenant]: version }].map((versions) =>
        membersOf(versions, version?.group),
      );
      if (outcome === "lands" && version && before.length > 0 && schemeOf(before) !== schemeOf(after))
        this.#monitor.replace(version.group);
      await this.#submit(tenant, version);
    }
    if (takeover) await site.start(this.#flags);
  }

  /** Stops the controller, and removes what a new one would not find. */
  async #handOver(takeover) {
    await this.#site.stop();
    await this.#site.loseRecords();
    if (takeover !== "the estate is LBC's") return;
    const patch = { metadata: { annotations: { [STATUS]: null } } };
    for (const [tenant, ingress] of Object.entries(this.#ingresses))
      if (ingress) await this.#site.cluster.patch("Ingress", this.#keyOf(tenant), patch);
  }

  /** Gives the approvers every token that any status shows. */
  async #approve(approver) {
    const ingresses = Object.entries(this.#ingresses).filter(([, ingress]) => ingress);
    const holds = ingresses.flatMap(([, ingress]) => currentStatus(ingress).holds ?? []);
    const tokens = holds.flatMap(({ token }) => token ?? []);
    for (const [tenant, { metadata }] of ingresses) {
      const given = metadata.annotations["albedo.ingress/approve"]?.split(",") ?? [];
      if (![tenant, "everyone"].includes(approver) || tokens.every((token) => given.includes(token)))
        continue;
      this.#tell(`${tenant} approves.`);
      const annotations = { "albedo.ingress/approve": [...new Set([...given, ...tokens])].join() };
      await this.#site.cluster.patch("Ingress", this.#keyOf(tenant), { metadata: { annotations } });
    }
  }

  /** Why the editors' versions are not yet served, or why a tenant that has done nothing wrong is not Ready. */
  #whatLacks(editors, changes = []) {
    const versions = { ...this.#inForce };
    for (const { tenant, version } of changes) versions[tenant] = version;
    for (const [tenant, version] of Object.entries(versions)) {
      const ingress = this.#ingresses[tenant];
      if (this.#offenders.has(tenant)) continue;
      if (version ? currentStatus(ingress).state !== "Ready" : ingress)
        return `${tenant} is ${summaryOf(ingress)}`;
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
      kinds.set(JSON.stringify(expected), { probe: PROBES[at], expected });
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

function summaryOf(ingress) {
  if (!ingress) return "gone";
  const {
    state = "without a status",
    problems = [],
    holds = [],
  } = JSON.parse(ingress.metadata.annotations[STATUS] ?? "{}");
  const hostname = ingress.status.loadBalancer.ingress?.[0]?.hostname.split(".")[0];
  const reasons = [
    ...problems.filter(({ code }) => !/^(RuleHidden|RulesLostToRedirect|AuthenticationAbsent)$/.test(code)),
    ...holds,
  ];
  const said =
    state === "Ready"
      ? []
      : reasons.slice(0, 3).map(({ code = "Hold", message }) => `\n            ${code}: ${message}`);
  return `${state}${hostname ? ` at ${hostname}` : ""}${said.join("")}`;
}
