// Keeps track of which versions may be in force on which ALB.
import { combinations } from "./allowed.ts";
import { membersOf } from "./expected.ts";
import { HOME_GROUP, MISSING_SECRET } from "./versions.ts";

const distinct = (items) => [...new Set(items)];

export class Ledger {
  /** By tenant, the versions that requests may follow, oldest first. Undefined stands for no object. */
  possible;
  /** By tenant, the versions of which at least one must have its guards in force. */
  #guarding;
  /** By tenant, the versions that were submitted after the one in force. */
  waiting = {};
  /** Waiting versions whose authentication cannot be built, and whose paths must by now be closed. */
  closed = [];
  /** The tenants whose backends may fail, because the health deadline has passed. */
  overdue = new Set();
  /** By DNS name, each ALB that a status has named. */
  albs = new Map();
  /** A version that AWS refuses, during its first attempt. */
  refusedByAws;
  /** By tenant, the version for which its status says Ready. */
  ready = {};
  hostnames = {};
  #aws;
  #oracle;
  #retireGraceMs;

  constructor(aws, oracle, versions, retireGraceMs) {
    this.#aws = aws;
    this.#oracle = oracle;
    this.#retireGraceMs = retireGraceMs;
    this.possible = this.byTenant((tenant) => [versions[tenant]]);
    this.#guarding = { ...this.possible };
  }

  byTenant(make) {
    return Object.fromEntries(this.#oracle.tenants.map((tenant) => [tenant, make(tenant)]));
  }

  /** The tenant's status names this ALB, or none. */
  publish(tenant, dnsName) {
    const last = this.albs.get(this.hostnames[tenant]);
    if (dnsName === this.hostnames[tenant]) return;
    if (last) last.leftAt[tenant] = this.#aws.clock.now();
    this.hostnames[tenant] = dnsName;
    const live = this.#aws.inspect().find((each) => each.dnsName === dnsName);
    if (live && !this.albs.has(dnsName)) {
      const group = live.tags.get("ingress.k8s.aws/stack") ?? HOME_GROUP;
      this.albs.set(dnsName, {
        dnsName,
        group,
        isNew: Boolean(last),
        leaving: {},
        leftAt: {},
        arrived: new Set(),
      });
    }
    if (last) this.albs.get(dnsName)?.arrived.add(tenant);
    this.forgetExpectations();
  }

  /** story.ts explains the outcomes. */
  submit(tenant, version, outcome) {
    if (outcome === "refused by AWS") this.refusedByAws = version;
    this.waiting[tenant] = [...(this.waiting[tenant] ?? []), version];
    this.closed = this.closed.filter((each) => each.tenant !== tenant);
    if (outcome !== "refused") {
      const [before] = this.possible[tenant];
      this.possible[tenant] = distinct([...this.possible[tenant], version]);
      this.#guarding[tenant] = distinct([...this.#guarding[tenant], version]);
      for (const alb of this.albs.values()) {
        if (before?.group === alb.group && version && version.group !== alb.group)
          alb.leaving[tenant] ??= [before];
        alb.leaving[tenant] &&= distinct([...alb.leaving[tenant], version]);
      }
    }
    this.forgetExpectations();
  }

  /** The group's ALB is to be replaced, so all of its members are leaving it. */
  replace(group) {
    for (const alb of this.albs.values()) {
      if (alb.group !== group) continue;
      alb.isReplaced = true;
      alb.leaving = { ...this.possible };
    }
  }

  /** From now on no request may get round the guards of the tenant's latest version. */
  requireGuards(tenant) {
    const version = this.waiting[tenant].at(-1);
    if (version?.secret === MISSING_SECRET) this.closed.push(version);
    else this.#guarding[tenant] = [version];
    this.forgetExpectations();
  }

  /** From now on requests follow only this version of the tenant's. */
  settle(tenant, version) {
    if (this.refusedByAws?.tenant === tenant) this.refusedByAws = undefined;
    this.possible[tenant] = [version];
    this.#guarding[tenant] = [version];
    if (this.waiting[tenant]?.at(-1) === version) delete this.waiting[tenant];
    this.overdue.delete(tenant);
    this.forgetExpectations();
  }

  passHealthDeadline(tenant) {
    this.overdue.add(tenant);
    this.forgetExpectations();
  }

  endRetirement() {
    const live = this.#aws.inspect();
    for (const alb of this.albs.values()) {
      if (!live.some(({ dnsName }) => dnsName === alb.dnsName)) this.albs.delete(alb.dnsName);
      Object.assign(alb, { isNew: false, leaving: {}, leftAt: {}, arrived: new Set() });
    }
    this.forgetExpectations();
  }

  isGraceOver(
    { group, leaving, leftAt },
    tenants = this.#oracle.tenants.filter((it) => leaving[it]?.[0]?.group === group),
  ) {
    const present = tenants.filter((tenant) => this.possible[tenant].at(-1));
    return present.every((tenant) => this.#aws.clock.now() >= leftAt[tenant] + this.#retireGraceMs - 1000);
  }

  /** By tenant, the versions that this ALB may be serving. */
  optionsOn(alb) {
    return this.byTenant((tenant) => {
      const history = alb.leaving[tenant] ?? this.possible[tenant];
      const isHere = (version) => version?.group === alb.group;
      const isAlone = !this.#oracle.tenants.some(
        (other) => other !== tenant && this.possible[other].some(isHere),
      );
      const hybrids = history.flatMap((earlier, at) =>
        isHere(earlier)
          ? history
              .slice(at + 1)
              .flatMap((later) => (later ? this.#oracle.hybridsOn(alb, earlier, later, isAlone) : []))
          : [],
      );
      const mayBeAbsent =
        alb.leaving[tenant] && !alb.isReplaced
          ? this.isGraceOver(alb, [tenant])
          : history.some((version) => !isHere(version)) && !(alb.arrived.has(tenant) && history.at(-1));
      const options = [...history.filter(isHere), ...hybrids];
      if (!mayBeAbsent && options.length > 0) return options;
      return isHere(history[0]) ? [...options, undefined] : [undefined, ...options];
    });
  }

  /** An Ingress's move may be held, so its guards apply to its new siblings only once the Ingress has arrived. */
  #guardingOn({ group, arrived }, tenant) {
    const [before] = this.possible[tenant];
    const isOnItsWay = before && before.group !== group && !arrived.has(tenant);
    const options = this.#guarding[tenant];
    return isOnItsWay && options.some((it) => it?.group === group) ? [...options, undefined] : options;
  }

  expectationOf(alb) {
    const graces = this.#oracle.tenants.map((tenant) => this.isGraceOver(alb, [tenant])).join();
    if (alb.expectation?.graces !== graces) {
      const options = this.optionsOn(alb);
      const listsOf = (chosen) => combinations(chosen).map((versions) => membersOf(versions, alb.group));
      alb.expectation = {
        graces,
        memberLists: listsOf(options),
        ready: this.#oracle.tenants
          .filter((it) => this.ready[it] && this.hostnames[it] === alb.dnsName)
          .map((tenant) => ({
            tenant,
            lists: listsOf({ ...options, [tenant]: [this.ready[tenant]] }),
          })),
        guarding: combinations(this.byTenant((tenant) => this.#guardingOn(alb, tenant))),
        /** By probe, the answer that was last checked against this expectation. */
        checked: [],
      };
    }
    return alb.expectation;
  }

  forgetExpectations() {
    for (const alb of this.albs.values()) alb.expectation = undefined;
  }
}
