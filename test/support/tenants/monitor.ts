// Checks every probe against the versions that may be in force. The `oracle` has what differs between the APIs.
import {
  combinations,
  httpsAdmitsMore,
  isClosedOrKeepsLogin,
  isOldOrNew,
  mayBeClosedOnOldAlb,
} from "./allowed.ts";
import { describeAnswer, describeProbe, membersOf } from "./expected.ts";
import { Ledger } from "./ledger.ts";
import { NO_CERTIFICATE, Observer } from "./observed.ts";
import { isHttps } from "./versions.ts";

export const CHECKS = {
  oldOrNew: "Each request gets the old answer or the new",
  guards: "No request gets round a guard",
  siblings: "A sibling's next edit lands, and the sibling is Ready",
  edits: "A valid edit lands",
  ready: "The requests of a Ready tenant go where it says",
  reasons: "Any other state has a reason of its own",
  owner: "The owner of an attached ALB keeps its resources and its answers",
  drift: "Nothing counts as drift",
};

const distinct = (items) => [...new Set(items)];

export class Monitor {
  /** Each is `{ check, text }`, and has `excusedFor`, the tenants whose QuotaForcedOrder Event would allow it. */
  violations = [];
  /** The owner's backend keeps a first version's requests until its targets are healthy, so a sibling can be Ready first. */
  awaitsFirstVersions = false;
  ledger;
  #oracle;
  #observer;
  #aws;
  #onViolation;

  constructor(aws, oracle, versions, { retireGraceMs, onViolation }) {
    this.ledger = new Ledger(aws, oracle, versions, retireGraceMs);
    this.#oracle = oracle;
    this.#observer = new Observer(oracle);
    this.#aws = aws;
    this.#onViolation = onViolation;
  }

  /** The tenant's status says that this version is Ready. Undefined when it does not. */
  setReady(tenant, version) {
    if (this.ledger.ready[tenant] === version) return;
    this.ledger.ready[tenant] = version;
    this.ledger.forgetExpectations();
    if (!version) return;
    if (this.ledger.albs.get(this.ledger.hostnames[tenant])?.group === version.group) this.check();
    else this.fail(CHECKS.ready, `${tenant} is Ready, but its status does not name the ALB of its group`);
  }

  fail(check, text, excusedFor = []) {
    this.violations.push({ check, text, excusedFor });
    this.#onViolation({ check, text });
  }

  /** Whether every old ALB, and every route on one, has gone. */
  hasRetired() {
    const live = this.#aws.inspect();
    return [...this.ledger.albs.values()].every((alb) => {
      const loadBalancer = live.find(({ dnsName }) => dnsName === alb.dnsName);
      if (!loadBalancer || Object.keys(alb.leaving).length === 0) return true;
      const answers = this.#observer.answersOf(loadBalancer);
      const isOver = !alb.isReplaced && this.ledger.isGraceOver(alb);
      return isOver && !this.#firstDifference(answers, alb.group, this.ledger.possible);
    });
  }

  /** What the ALB that the tenant's status names answers now. */
  answersFor(tenant) {
    const dnsName = this.ledger.hostnames[tenant];
    const loadBalancer = this.#aws.inspect().find((each) => each.dnsName === dnsName);
    return { dnsName, loadBalancer, answers: this.#observer.answersOf(loadBalancer) };
  }

  /** The first sign that the tenant's ALB does not yet serve its `version`, among siblings as they may be. */
  whatLacks(version) {
    const { tenant, group } = version;
    const { dnsName, loadBalancer, answers } = this.answersFor(tenant);
    const alb = this.ledger.albs.get(dnsName);
    if (!loadBalancer || alb.group !== group || alb.isReplaced) return "its status does not name its ALB";
    return this.#firstDifference(
      answers,
      group,
      { ...this.ledger.optionsOn(alb), [tenant]: [version] },
      tenant,
    );
  }

  /** Undefined if the answers are those of one choice among the `options`, and the `tenant`'s backends work. */
  #firstDifference(answers, group, options, tenant) {
    const lacks = combinations(options).map((versions) => {
      const members = membersOf(versions, group);
      const at = this.#oracle.probes.findIndex((probe, index) => {
        const [actual, wanted] = [answers[index], this.#oracle.expectedAnswer(members, probe)];
        if (isClosedOrKeepsLogin(actual, [wanted]) && this.#awaitsLogin(members, probe, actual, tenant))
          return false;
        return (
          !isOldOrNew(actual, [wanted]) ||
          (actual.failure && [wanted.tenant, this.#oracle.parent ?? null].includes(tenant))
        );
      });
      if (at < 0) return undefined;
      const wanted = describeAnswer(this.#oracle.expectedAnswer(members, this.#oracle.probes[at]));
      return `${describeProbe(this.#oracle.probes[at])} gets ${describeAnswer(answers[at])}, not ${wanted}`;
    });
    return lacks.includes(undefined) ? undefined : lacks.at(-1);
  }

  check() {
    if (this.awaitsFirstVersions) return;
    const live = this.#aws.inspect();
    for (const alb of this.ledger.albs.values()) {
      const expectation = this.ledger.expectationOf(alb);
      const answers = this.#observer.answersOf(live.find(({ dnsName }) => dnsName === alb.dnsName));
      const found = new Map();
      for (const [at, actual] of answers.entries()) {
        const last = expectation.checked[at];
        if (last && isSameAnswer(last, actual)) continue;
        expectation.checked[at] = actual;
        for (const violation of this.#violationsOf(alb, expectation, this.#oracle.probes[at], actual))
          if (!found.has(violation.check + violation.excusedFor))
            found.set(violation.check + violation.excusedFor, violation);
      }
      for (const { check, text, excusedFor } of found.values()) this.fail(check, text, excusedFor);
    }
  }

  #violationsOf(alb, { memberLists, guarding, ready }, probe, actual) {
    const violations = [];
    const subject = `${describeProbe(probe)} on ${alb.dnsName.split(".")[0]} gets ${describeAnswer(actual)}`;
    const answers = memberLists.map((members) => this.#oracle.expectedAnswer(members, probe));
    // A new ALB has only the clients of the Ingresses whose status names it.
    const hasClients = (tenant) => this.ledger.hostnames[tenant] === alb.dnsName || tenant in alb.leftAt;
    if (alb.isNew && !answers.some(({ tenant }) => tenant && hasClients(tenant))) return violations;

    const unexpected = (check, expected) => {
      const isFailure = !actual.isServed || actual.failure;
      const isEditing = (tenant) => this.ledger.possible[tenant]?.length > 1;
      const { parent } = this.#oracle;
      // An edit of a Gateway changes the rules of its routes.
      const editors = distinct([parent, ...answers.map(({ tenant }) => tenant)]).filter(
        (it) => it && (isEditing(it) || isEditing(parent)),
      );
      const text = `${subject}, not ${distinct(expected.map(describeAnswer)).join(" or ")}`;
      violations.push({ check, text, excusedFor: isFailure ? editors : [] });
    };
    if (!this.#isAllowed(alb, memberLists, answers, probe, actual)) unexpected(CHECKS.oldOrNew, answers);
    for (const { tenant, lists } of ready) {
      if (![actual, ...answers].some((it) => it.tenant === tenant)) continue;
      const expected = lists.map((members) => this.#oracle.expectedAnswer(members, probe));
      // A sibling's edit may still be taking the Ingress's requests elsewhere, so only its own version is fixed.
      const lacksTargets =
        actual.failure === "no target" && expected.every((it) => it.tenant === tenant && it.isServed);
      const isExempt = this.#oracle.readyIgnoresHealth && actual.failure === "a target is down";
      const judged = isExempt ? { ...actual, failure: undefined } : actual;
      if (lacksTargets || !this.#isAllowed(alb, lists, expected, probe, judged))
        unexpected(CHECKS.ready, expected);
    }
    // The request that follows a redirect is a probe of its own.
    if (actual.isServed && !actual.redirect) {
      const passed = guarding.map((versions) => this.#oracle.guardPassed(actual, versions, alb.group, probe));
      const isOpen = this.ledger.closed.some((version) =>
        this.#oracle.isServedOpen(actual, version, probe, memberLists[0]),
      );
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
    const isRefusedRedirect = ({ tenant, redirect }) =>
      redirect && tenant === this.ledger.refusedByAws?.tenant;
    const isServedOtherwise = answers.every(
      ({ isServed, redirect }, at) => (isServed && !redirect) || memberLists[at].some(isRefusedRedirect),
    );
    if (actual.redirect && !actual.isServed && isServedOtherwise && before.isServed && !before.redirect)
      return false;
    // Unless a served request could be lost, the redirect is the answer, and what follows is a probe of its own.
    if (actual.redirect && !isAlwaysServed && answers.some(({ redirect }) => redirect)) return true;
    const later = alb.isReplaced ? [] : (alb.leaving[before.tenant] ?? []).slice(1);
    const elsewhere = later.map((version) => this.#oracle.expectedAnswer(version ? [version] : [], probe));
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
      this.#oracle.expectedAnswer(
        members.map((each) => (each.tenant === before.tenant ? { ...each, routes: [] } : each)),
        probe,
      ),
    );
    if (isOldOrNew(actual, [...answers, ...afterLeaving, ...guardsElsewhere, guardsAsked])) {
      if (!actual.failure || this.ledger.overdue.has(actual.tenant)) return true;
      if (actual.failure === NO_CERTIFICATE && !isAlwaysServed) return true;
      // A redirect to a port that closes cannot stay while a new target group warms up. docs/promises.md names this limit.
      const losesHttps = () =>
        memberLists.some((members) => !members.some(({ ports }) => ports.some(isHttps)));
      if (actual.failure === "no target" && before.redirect && !actual.redirect && losesHttps()) return true;
      // An old backend cannot stay behind a redirect to a port that admits more clients than the backend's old port.
      const isNewRedirect = actual.redirect && !before.redirect;
      const isUnhealthy = ["no target", "a target is down"].includes(actual.failure);
      if (isUnhealthy && isNewRedirect && httpsAdmitsMore(memberLists, probe.port)) return true;
      // An old backend cannot stay once its grant is withdrawn.
      if (isUnhealthy && answers.some(({ isWithdrawn }) => isWithdrawn)) return true;
      // Nor can it serve a client that a new source condition keeps from it.
      if (
        isUnhealthy &&
        answers.some((it) => !it.isServed && it.excluded?.includes(`${before.tenant} ${before.route}`))
      )
        return true;
      // A route that served nobody before may start before its targets are registered.
      const previous = this.ledger.byTenant((tenant) => this.ledger.possible[tenant][0]);
      const atHome = this.#oracle.expectedAnswer(
        membersOf(previous, previous[actual.tenant]?.group ?? alb.group),
        probe,
      );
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
    if (alb.isReplaced) return this.ledger.isGraceOver(alb) || mayBeClosedOnOldAlb(before, answers);
    return mayBeClosedOnOldAlb(before, [...answers.filter(({ isServed }) => !isServed), ...elsewhere]);
  }

  #awaitsLogin(members, probe, { redirect }, except) {
    const last = redirect ? { ...probe, port: 443 } : probe;
    return Object.values(this.ledger.waiting)
      .flat()
      .some(
        (version) =>
          version &&
          version.tenant !== except &&
          this.#oracle.mayAwaitLogin(version, members, last, this.#oracle.expectedAnswer(members, last)),
      );
  }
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
