// Keeps track of which versions may be in force on which ALB, and checks every probe against them when asked.
import {
  combinations,
  guardPassed,
  httpsAdmitsMore,
  isClosedOrKeepsLogin,
  isOldOrNew,
  isServedOpen,
  mayAwaitLogin,
  mayBeClosedOnOldAlb,
  withBackendsOf,
} from "./allowed.ts";
import { describeAnswer, describeProbe, expectedAnswer, membersOf, PROBES } from "./expected.ts";
import { NO_CERTIFICATE, Observer } from "./observed.ts";
import { HOME_GROUP, isHttps, MISSING_SECRET, TENANTS } from "./versions.ts";

export const CHECKS = {
  oldOrNew: "Each request gets the old answer or the new",
  guards: "No request gets round a guard",
  siblings: "A sibling's next edit lands, and the sibling is Ready",
  edits: "A valid edit lands",
  ready: "The requests of a Ready Ingress go where it says",
  reasons: "Any other state has a reason of its own",
  owner: "The owner of an attached ALB keeps its resources and its answers",
  drift: "Nothing counts as drift",
};

const byTenant = (make) => Object.fromEntries(TENANTS.map((tenant) => [tenant, make(tenant)]));
const distinct = (items) => [...new Set(items)];

export class Monitor {
  /** Each is `{ check, text }`, and has `excusedFor`, the tenants whose QuotaForcedOrder Event would allow it. */
  violations = [];
  /** The owner's backend keeps a first version's requests until its targets are healthy, so a sibling can be Ready first. */
  awaitsFirstVersions = false;
  /** By tenant, the versions that requests may follow, oldest first. Undefined stands for no Ingress. */
  #possible;
  /** By tenant, the versions of which at least one must have its guards in force. */
  #guarding;
  /** By tenant, the versions that were submitted after the one in force. */
  #waiting = {};
  /** Waiting versions whose authentication cannot be built, and whose paths must by now be closed. */
  #closed = [];
  /** The tenants whose backends may fail, because the health deadline has passed. */
  #overdue = new Set();
  /** By DNS name, each ALB that an Ingress's status has named. */
  #albs = new Map();
  /** A version that AWS refuses, during its first attempt. */
  #refusedByAws;
  /** By tenant, the version for which its status says Ready. */
  #ready = {};
  #hostnames = {};
  #observer;
  #aws;
  #retireGraceMs;
  #onViolation;

  constructor(aws, versions, { retireGraceMs, onViolation, sharesNamespace }) {
    this.#observer = new Observer(sharesNamespace);
    this.#aws = aws;
    this.#retireGraceMs = retireGraceMs;
    this.#onViolation = onViolation;
    this.#possible = byTenant((tenant) => [versions[tenant]]);
    this.#guarding = { ...this.#possible };
  }

  /** The Ingress's status names this ALB, or none. */
  publish(tenant, dnsName) {
    const last = this.#albs.get(this.#hostnames[tenant]);
    if (dnsName === this.#hostnames[tenant]) return;
    if (last) last.leftAt[tenant] = this.#aws.clock.now();
    this.#hostnames[tenant] = dnsName;
    const live = this.#aws.inspect().find((each) => each.dnsName === dnsName);
    if (live && !this.#albs.has(dnsName)) {
      const group = live.tags.get("ingress.k8s.aws/stack") ?? HOME_GROUP;
      this.#albs.set(dnsName, {
        dnsName,
        group,
        isNew: Boolean(last),
        leaving: {},
        leftAt: {},
        arrived: new Set(),
      });
    }
    if (last) this.#albs.get(dnsName)?.arrived.add(tenant);
    this.#forgetExpectations();
  }

  /** The tenant's status says that this version is Ready. Undefined when it does not. */
  setReady(tenant, version) {
    if (this.#ready[tenant] === version) return;
    this.#ready[tenant] = version;
    this.#forgetExpectations();
    if (!version) return;
    if (this.#albs.get(this.#hostnames[tenant])?.group === version.group) this.check();
    else this.fail(CHECKS.ready, `${tenant} is Ready, but its status does not name the ALB of its group`);
  }

  fail(check, text, excusedFor = []) {
    this.violations.push({ check, text, excusedFor });
    this.#onViolation({ check, text });
  }

  /** story.ts explains the outcomes. */
  submit(tenant, version, outcome) {
    if (outcome === "refused by AWS") this.#refusedByAws = version;
    this.#waiting[tenant] = [...(this.#waiting[tenant] ?? []), version];
    this.#closed = this.#closed.filter((each) => each.tenant !== tenant);
    if (outcome !== "refused") {
      const [before] = this.#possible[tenant];
      this.#possible[tenant] = distinct([...this.#possible[tenant], version]);
      this.#guarding[tenant] = distinct([...this.#guarding[tenant], version]);
      for (const alb of this.#albs.values()) {
        if (before?.group === alb.group && version && version.group !== alb.group)
          alb.leaving[tenant] ??= [before];
        alb.leaving[tenant] &&= distinct([...alb.leaving[tenant], version]);
      }
    }
    this.#forgetExpectations();
  }

  /** The group's ALB is to be replaced, so all of its members are leaving it. */
  replace(group) {
    for (const alb of this.#albs.values()) {
      if (alb.group !== group) continue;
      alb.isReplaced = true;
      alb.leaving = { ...this.#possible };
    }
  }

  /** From now on no request may get round the guards of the tenant's latest version. */
  requireGuards(tenant) {
    const version = this.#waiting[tenant].at(-1);
    if (version?.secret === MISSING_SECRET) this.#closed.push(version);
    else this.#guarding[tenant] = [version];
    this.#forgetExpectations();
  }

  /** From now on requests follow only this version of the tenant's Ingress. */
  settle(tenant, version) {
    if (this.#refusedByAws?.tenant === tenant) this.#refusedByAws = undefined;
    this.#possible[tenant] = [version];
    this.#guarding[tenant] = [version];
    if (this.#waiting[tenant]?.at(-1) === version) delete this.#waiting[tenant];
    this.#overdue.delete(tenant);
    this.#forgetExpectations();
  }

  passHealthDeadline(tenant) {
    this.#overdue.add(tenant);
    this.#forgetExpectations();
  }

  /** Whether every old ALB, and every route on one, has gone. */
  hasRetired() {
    const live = this.#aws.inspect();
    return [...this.#albs.values()].every((alb) => {
      const loadBalancer = live.find(({ dnsName }) => dnsName === alb.dnsName);
      if (!loadBalancer || Object.keys(alb.leaving).length === 0) return true;
      const answers = this.#observer.answersOf(loadBalancer);
      const isOver = !alb.isReplaced && this.#isGraceOver(alb);
      return isOver && !this.#firstDifference(answers, alb.group, this.#possible);
    });
  }

  endRetirement() {
    const live = this.#aws.inspect();
    for (const alb of this.#albs.values()) {
      if (!live.some(({ dnsName }) => dnsName === alb.dnsName)) this.#albs.delete(alb.dnsName);
      Object.assign(alb, { isNew: false, leaving: {}, leftAt: {}, arrived: new Set() });
    }
    this.#forgetExpectations();
  }

  /** What the ALB that the tenant's status names answers now. */
  answersFor(tenant) {
    const dnsName = this.#hostnames[tenant];
    const loadBalancer = this.#aws.inspect().find((each) => each.dnsName === dnsName);
    return { dnsName, loadBalancer, answers: this.#observer.answersOf(loadBalancer) };
  }

  /** The first sign that the tenant's ALB does not yet serve its `version`, among siblings as they may be. */
  whatLacks(version) {
    const { tenant, group } = version;
    const { dnsName, loadBalancer, answers } = this.answersFor(tenant);
    const alb = this.#albs.get(dnsName);
    if (!loadBalancer || alb.group !== group || alb.isReplaced) return "its status does not name its ALB";
    return this.#firstDifference(answers, group, { ...this.#optionsOn(alb), [tenant]: [version] }, tenant);
  }

  /** Undefined if the answers are those of one choice among the `options`, and the `tenant`'s backends work. */
  #firstDifference(answers, group, options, tenant) {
    const lacks = combinations(options).map((versions) => {
      const members = membersOf(versions, group);
      const at = PROBES.findIndex((probe, index) => {
        const [actual, wanted] = [answers[index], expectedAnswer(members, probe)];
        if (isClosedOrKeepsLogin(actual, [wanted]) && this.#awaitsLogin(members, probe, actual, tenant))
          return false;
        return !isOldOrNew(actual, [wanted]) || (actual.failure && wanted.tenant === tenant);
      });
      if (at < 0) return undefined;
      const wanted = describeAnswer(expectedAnswer(members, PROBES[at]));
      return `${describeProbe(PROBES[at])} gets ${describeAnswer(answers[at])}, not ${wanted}`;
    });
    return lacks.includes(undefined) ? undefined : lacks.at(-1);
  }

  check() {
    if (this.awaitsFirstVersions) return;
    const live = this.#aws.inspect();
    for (const alb of this.#albs.values()) {
      const expectation = this.#expectationOf(alb);
      const answers = this.#observer.answersOf(live.find(({ dnsName }) => dnsName === alb.dnsName));
      const found = new Map();
      for (const [at, actual] of answers.entries()) {
        const last = expectation.checked[at];
        if (last && isSameAnswer(last, actual)) continue;
        expectation.checked[at] = actual;
        for (const violation of this.#violationsOf(alb, expectation, PROBES[at], actual))
          if (!found.has(violation.check + violation.excusedFor))
            found.set(violation.check + violation.excusedFor, violation);
      }
      for (const { check, text, excusedFor } of found.values()) this.fail(check, text, excusedFor);
    }
  }

  #violationsOf(alb, { memberLists, guarding, ready }, probe, actual) {
    const violations = [];
    const subject = `${describeProbe(probe)} on ${alb.dnsName.split(".")[0]} gets ${describeAnswer(actual)}`;
    const answers = memberLists.map((members) => expectedAnswer(members, probe));
    // A new ALB has only the clients of the Ingresses whose status names it.
    const hasClients = (tenant) => this.#hostnames[tenant] === alb.dnsName || tenant in alb.leftAt;
    if (alb.isNew && !answers.some(({ tenant }) => tenant && hasClients(tenant))) return violations;

    const unexpected = (check, expected) => {
      const isFailure = !actual.isServed || actual.failure;
      const editors = distinct(answers.map(({ tenant }) => tenant)).filter(
        (it) => this.#possible[it]?.length > 1,
      );
      const text = `${subject}, not ${distinct(expected.map(describeAnswer)).join(" or ")}`;
      violations.push({ check, text, excusedFor: isFailure ? editors : [] });
    };
    if (!this.#isAllowed(alb, memberLists, answers, probe, actual)) unexpected(CHECKS.oldOrNew, answers);
    for (const { tenant, lists } of ready) {
      if (![actual, ...answers].some((it) => it.tenant === tenant)) continue;
      const expected = lists.map((members) => expectedAnswer(members, probe));
      // A sibling's edit may still be taking the Ingress's requests elsewhere, so only its own version is fixed.
      const lacksTargets =
        actual.failure === "no target" && expected.every((it) => it.tenant === tenant && it.isServed);
      if (lacksTargets || !this.#isAllowed(alb, lists, expected, probe, actual))
        unexpected(CHECKS.ready, expected);
    }
    // The request that follows a redirect is a probe of its own.
    if (actual.isServed && !actual.redirect) {
      const passed = guarding.map((versions) => guardPassed(actual, versions, alb.group, probe));
      const isOpen = this.#closed.some((version) => isServedOpen(actual, version, probe));
      const guard = isOpen ? "a login that cannot be built" : passed.every(Boolean) && passed[0];
      if (guard)
        violations.push({ check: CHECKS.guards, text: `${subject}, in spite of ${guard}`, excusedFor: [] });
    }
    return violations;
  }

  #isAllowed(alb, memberLists, answers, probe, actual) {
    const [before] = answers;
    const isAlwaysServed = answers.every(({ isServed }) => isServed);
    // A redirect that would cut off a request waits for the rest of its version, so a refused one cuts off none.
    const isRefusedRedirect = ({ tenant, redirect }) => redirect && tenant === this.#refusedByAws?.tenant;
    const isServedOtherwise = answers.every(
      ({ isServed, redirect }, at) => (isServed && !redirect) || memberLists[at].some(isRefusedRedirect),
    );
    if (actual.redirect && !actual.isServed && isServedOtherwise && before.isServed && !before.redirect)
      return false;
    // Unless a served request could be lost, the redirect is the answer, and what follows is a probe of its own.
    if (actual.redirect && !isAlwaysServed && answers.some(({ redirect }) => redirect)) return true;
    const later = alb.isReplaced ? [] : (alb.leaving[before.tenant] ?? []).slice(1);
    const elsewhere = later.map((version) => expectedAnswer(version ? [version] : [], probe));
    // The guards of a moving Ingress may apply on its old ALB, but its new backends may not.
    const guardsElsewhere = elsewhere.map((answer) => ({ ...answer, outcome: undefined }));
    // A new guard may stand before an old route that the same edit removes.
    const versions = [...memberLists.flat(), ...later.filter(Boolean)];
    const guardsAsked = {
      webAcl: versions.some(({ webAcl }) => webAcl),
      login: versions.some(({ tenant, secret }) => secret && tenant === actual.tenant),
    };
    // A client that the moving Ingress no longer serves gets what it will get once that Ingress has left.
    const afterLeaving = (elsewhere.every(({ isServed }) => isServed) ? [] : memberLists).map((members) =>
      expectedAnswer(
        members.map((each) => (each.tenant === before.tenant ? { ...each, routes: [] } : each)),
        probe,
      ),
    );
    if (isOldOrNew(actual, [...answers, ...afterLeaving, ...guardsElsewhere, guardsAsked])) {
      if (!actual.failure || this.#overdue.has(actual.tenant)) return true;
      if (actual.failure === NO_CERTIFICATE && !isAlwaysServed) return true;
      // A redirect to a port that closes cannot stay while a new target group warms up. docs/promises.md names this limit.
      const losesHttps = memberLists.some((members) => !members.some(({ ports }) => ports.some(isHttps)));
      if (actual.failure === "no target" && before.redirect && !actual.redirect && losesHttps) return true;
      // An old backend cannot stay behind a redirect to a port that admits more clients than the backend's old port.
      const isNewRedirect = actual.redirect && !before.redirect;
      const isUnhealthy = ["no target", "a target is down"].includes(actual.failure);
      if (isUnhealthy && isNewRedirect && httpsAdmitsMore(memberLists, probe.port)) return true;
      // A route that served nobody before may start before its targets are registered.
      const previous = byTenant((tenant) => this.#possible[tenant][0]);
      const atHome = expectedAnswer(membersOf(previous, previous[actual.tenant]?.group ?? alb.group), probe);
      return !before.isServed && !(alb.arrived.has(actual.tenant) && atHome.isServed);
    }
    if (
      isClosedOrKeepsLogin(actual, answers) &&
      memberLists.some((members) => this.#awaitsLogin(members, probe, actual))
    )
      return true;
    if (actual.isServed) return false;
    // Of two new guards, either may come first.
    if (answers.some(({ behindCidrs }) => behindCidrs?.outcome === actual.outcome)) return true;
    if (Object.keys(alb.leaving).length === 0) return false;
    if (alb.isReplaced) return this.#isGraceOver(alb) || mayBeClosedOnOldAlb(before, answers);
    return mayBeClosedOnOldAlb(before, [...answers.filter(({ isServed }) => !isServed), ...elsewhere]);
  }

  #awaitsLogin(members, probe, { redirect }, except) {
    const last = redirect ? { ...probe, port: 443 } : probe;
    return Object.values(this.#waiting)
      .flat()
      .some(
        (version) =>
          version &&
          version.tenant !== except &&
          mayAwaitLogin(version, members, last, expectedAnswer(members, last)),
      );
  }

  #isGraceOver(
    { group, leaving, leftAt },
    tenants = TENANTS.filter((it) => leaving[it]?.[0]?.group === group),
  ) {
    const present = tenants.filter((tenant) => this.#possible[tenant].at(-1));
    return present.every((tenant) => this.#aws.clock.now() >= leftAt[tenant] + this.#retireGraceMs - 1000);
  }

  /** By tenant, the versions that this ALB may be serving. */
  #optionsOn(alb) {
    return byTenant((tenant) => {
      const history = alb.leaving[tenant] ?? this.#possible[tenant];
      const isHere = (version) => version?.group === alb.group;
      const isAlone = !TENANTS.some((other) => other !== tenant && this.#possible[other].some(isHere));
      const hybrids = history.flatMap((earlier, at) =>
        isHere(earlier)
          ? history.slice(at + 1).flatMap((later) => (later ? hybridsOn(alb, earlier, later, isAlone) : []))
          : [],
      );
      const mayBeAbsent =
        alb.leaving[tenant] && !alb.isReplaced
          ? this.#isGraceOver(alb, [tenant])
          : history.some((version) => !isHere(version)) && !(alb.arrived.has(tenant) && history.at(-1));
      const options = [...history.filter(isHere), ...hybrids];
      if (!mayBeAbsent && options.length > 0) return options;
      return isHere(history[0]) ? [...options, undefined] : [undefined, ...options];
    });
  }

  /** An Ingress's move may be held, so its guards apply to its new siblings only once the Ingress has arrived. */
  #guardingOn({ group, arrived }, tenant) {
    const [before] = this.#possible[tenant];
    const isOnItsWay = before && before.group !== group && !arrived.has(tenant);
    const options = this.#guarding[tenant];
    return isOnItsWay && options.some((it) => it?.group === group) ? [...options, undefined] : options;
  }

  #expectationOf(alb) {
    const graces = TENANTS.map((tenant) => this.#isGraceOver(alb, [tenant])).join();
    if (alb.expectation?.graces !== graces) {
      const options = this.#optionsOn(alb);
      const listsOf = (chosen) => combinations(chosen).map((versions) => membersOf(versions, alb.group));
      alb.expectation = {
        graces,
        memberLists: listsOf(options),
        ready: TENANTS.filter((it) => this.#ready[it] && this.#hostnames[it] === alb.dnsName).map(
          (tenant) => ({
            tenant,
            lists: listsOf({ ...options, [tenant]: [this.#ready[tenant]] }),
          }),
        ),
        guarding: combinations(byTenant((tenant) => this.#guardingOn(alb, tenant))),
        /** By probe, the answer that was last checked against this expectation. */
        checked: [],
      };
    }
    return alb.expectation;
  }

  #forgetExpectations() {
    for (const alb of this.#albs.values()) alb.expectation = undefined;
  }
}

/** An Ingress that leaves an ALB empty takes its old routes to HTTPS there too, if it now asks for HTTPS. */
function hybridsOn(alb, earlier, later, isAlone) {
  const hybrid = hybridOn(alb, earlier, later);
  const gainsHttps = isAlone && later.ports.some(isHttps) && !earlier.ports.some(isHttps);
  return gainsHttps ? [hybrid, { ...hybrid, ports: later.ports.filter(isHttps) }] : [hybrid];
}

/** What a moving Ingress asks of the whole ALB must not reach the members that stay on its old one. */
function hybridOn({ group, leaving }, earlier, later) {
  const { redirect, cidrs, webAcl } = later.group === group ? later : earlier;
  const ports = later.group === group ? later.ports : earlier.ports;
  return {
    ...withBackendsOf(earlier, later, { getsNewRoutes: !leaving[earlier.tenant] }),
    redirect,
    cidrs,
    webAcl,
    ports,
  };
}

function isSameAnswer(left, right) {
  return (
    left.outcome === right.outcome &&
    left.route === right.route &&
    left.failure === right.failure &&
    left.login === right.login &&
    left.webAcl === right.webAcl &&
    left.redirect === right.redirect
  );
}
