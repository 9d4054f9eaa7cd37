// Collects a story's steps, and keeps track of the versions in force so that each valid edit really is valid.
import { isDeepStrictEqual } from "node:util";
import { Random } from "@albedo/sandbox";
import { EDITS, isSound, ROUTE_EDITS } from "./edits.ts";
import { agree, membersOf, PODS, quotaUse, schemeOf } from "./expected.ts";
import { PASSING_FAULTS } from "./faults.ts";
import { HOME_GROUP, isAttached, OTHER_GROUP, plainVersion } from "./versions.ts";

export const GROUPS = [HOME_GROUP, OTHER_GROUP];
/** These tenants have no Ingress at first. One sorts before the first members, and one after. */
const NEWCOMERS = ["a", "e"];
const ATTEMPTS = 40;
/** Albedo assumes that no account allows fewer rules in a security group than AWS's default. */
export const DEFAULT_INBOUND_RULES = 60;

export const lands = (version) => ({ tenant: version.tenant, version, outcome: "lands" });

export class Author {
  /** By tenant, the versions in force after the steps so far. */
  versions = {};
  /** The versions that each step began with, and that it submitted. */
  history = [];
  steps = [];
  /** The kinds of case that the story contains. */
  reached = new Set();
  /** At most one quota is lowered, as `{ name, limit, isReadable }`. */
  quota = undefined;
  /** The tenant whose latest version is not in force, which makes no other edit meanwhile. */
  offender = undefined;
  /** What else must hold of the versions while there is an offender. */
  constraint = () => true;
  /** These three depend on the API. */
  edits = EDITS;
  routeEdits = ROUTE_EDITS;
  quotaUse = quotaUse;

  /** `attachedGroup` is on an ALB that another tool owns. `sharesNamespace` is for stories with compaction. */
  constructor(seed, attachedGroup, sharesNamespace) {
    this.sharesNamespace = sharesNamespace;
    this.attachedGroup = attachedGroup;
    this.random = new Random(Math.imul(seed + 1, 0x2c1b3c6d));
  }

  /** The first result of `draw` that is not undefined. */
  attempt(draw) {
    for (let count = 0; count < ATTEMPTS; count++) {
      const drawn = draw();
      if (drawn) return drawn;
    }
    return undefined;
  }

  members(group = HOME_GROUP) {
    return membersOf(this.versions, group).filter(({ tenant }) => tenant !== this.offender);
  }

  /** Whether replacing the tenant's version in `before` needs no approval of a scheme and passes no quota. */
  accepts(tenant, version, before = this.versions, { changesScheme = false } = {}) {
    const after = { ...before, [tenant]: version };
    if (isDeepStrictEqual(before[tenant], version) || (version && !isSound(version))) return false;
    // The owner's ALB is open to all, and has no web ACL.
    if (version && isAttached(version) && (version.cidrs || version.webAcl || version.scheme)) return false;
    const isAcceptable = (group) => {
      const [was, is] = [membersOf(before, group), membersOf(after, group)];
      const keepsScheme = was.length === 0 || is.length === 0 || schemeOf(was) === schemeOf(is);
      return agree(is) && (keepsScheme || changesScheme) && this.fits(was, is, version);
    };
    return GROUPS.every(isAcceptable) && this.constraint(after);
  }

  /** Albedo adds before it removes, and can do otherwise only for a quota that it knows. */
  fits(was, is, version) {
    if (!this.quota) return true;
    const { name, limit } = this.quota;
    const use = (members) => this.quotaUse(members)[name];
    if (this.isCheckedAhead) return use(is) <= limit;
    return Math.max(use(was), use(is)) + (version ? use([version]) + 1 : 0) <= limit;
  }

  isNearQuota(members) {
    const { name, limit } = this.quota ?? {};
    return name !== undefined && this.quotaUse(members)[name] + (this.isCheckedAhead ? 0 : PODS) > limit;
  }

  get isCheckedAhead() {
    const { name, limit, isReadable } = this.quota;
    if (name === "rulesPerListener") return true;
    if (name === "rulesPerSecurityGroup") return isReadable && limit === DEFAULT_INBOUND_RULES;
    // The number of targets depends on pods, and not on an Ingress.
    return isReadable && name !== "targetsPerLoadBalancer";
  }

  /** A valid edit of one of `members`, made of one or two of `edits`. */
  validEdit(members = this.members(), edits = this.edits) {
    const { random } = this;
    return this.attempt(() => {
      const before = random.pick(members);
      const names = random.shuffled(Object.keys(edits)).slice(0, random.chance(0.25) ? 2 : 1);
      let version = before;
      const made = names.filter((name) => {
        const last = version;
        version = version && version.routes?.length !== 0 ? edits[name](last, random) : last;
        return !isDeepStrictEqual(last, version);
      });
      return before && this.accepts(before.tenant, version) ? { version, names: made } : undefined;
    });
  }

  add(kinds, step) {
    const { random } = this;
    const changes = step.changes ?? [];
    const allLand = changes.length > 0 && changes.every(({ outcome }) => outcome === "lands");
    // The fault starts at the step's write of this number, and affects that operation.
    const fault = allLand &&
      random.chance(0.3) && {
        kind: random.pick(Object.keys(PASSING_FAULTS)),
        write: random.below(random.pick([1, 3, 8])),
        seconds: random.pick([3, 20, 70]),
      };
    for (const kind of [...kinds, ...(fault ? [fault.kind] : [])]) this.reached.add(kind);
    const submitted = Object.fromEntries(changes.map(({ tenant, version }) => [tenant, version]));
    this.history.push({ ...this.versions }, { ...this.versions, ...submitted });
    this.steps.push({ title: kinds.join(", "), ...step, changes, ...(fault && { fault }) });
    for (const { tenant, version, outcome } of changes)
      if (outcome === "lands") this.versions[tenant] = version;
  }

  edit(kinds, members, edits) {
    const edit = this.validEdit(members, edits);
    if (edit) this.add([...kinds, ...edit.names], { changes: [lands(edit.version)] });
  }

  /** Submits a version that need not come into force, lets a sibling edit, adds the steps of `meanwhile`, and takes the version back. */
  offend(kinds, version, outcome, { constraint = () => true, siblingEdits, meanwhile, ...step } = {}) {
    const { tenant } = version;
    const changes = [{ tenant, version, outcome }];
    Object.assign(this, { offender: tenant, constraint });
    const simultaneous =
      !step.takeover && this.random.chance(0.2) && this.validEdit(undefined, this.routeEdits);
    if (simultaneous) changes.push(lands(simultaneous.version));
    this.add([...kinds, ...(simultaneous ? ["a sibling's edit at once"] : [])], { ...step, changes });
    this.edit(["a sibling's next edit"], undefined, siblingEdits);
    meanwhile?.();
    Object.assign(this, { offender: undefined, constraint: () => true });
    const back = { tenant, version: this.versions[tenant], outcome: "lands" };
    this.steps.push({ title: "the version is taken back", changes: [back] });
  }

  twoAtOnce() {
    const pair = this.attempt(() => {
      const [first, second] = [this.validEdit()?.version, this.validEdit()?.version];
      if (!first || !second || first.tenant === second.tenant) return undefined;
      const follows = (one, next) => this.accepts(next.tenant, next, { ...this.versions, [one.tenant]: one });
      return follows(first, second) && follows(second, first) ? [first, second] : undefined;
    });
    if (pair) this.add(["two edits at once"], { changes: pair.map(lands) });
  }

  joinOrLeave() {
    const leaver = this.members().length > 2 && this.random.chance(0.5) && this.random.pick(this.members());
    const { tenant } = leaver || (this.newcomer() ?? {});
    const version = leaver || !tenant ? undefined : this.firstVersion(tenant, HOME_GROUP, 3);
    if (tenant && this.accepts(tenant, version))
      this.add([leaver ? "a member leaves" : "a member joins"], {
        changes: [{ tenant, version, outcome: "lands" }],
      });
  }

  /** A member, or the first version of a newcomer. */
  anyTenant() {
    return (this.random.chance(0.3) && this.newcomer()) || this.random.pick(this.members());
  }

  newcomer() {
    const tenant = this.random.pick(NEWCOMERS.filter((each) => !this.versions[each]));
    return tenant && this.firstVersion(tenant, HOME_GROUP, 2);
  }

  firstVersion(tenant, group, edits) {
    const { random } = this;
    let version = {
      ...plainVersion(tenant, group, this),
      ports: random.pick(
        this.sharesNamespace ? [[80, 443], [80, 443], [80]] : [[80], [80], [80, 443], [443]],
      ),
    };
    // Tenants that start alike have rules to merge.
    for (let count = 0; count < (this.sharesNamespace ? edits - 1 : edits); count++) {
      const next = random.pick(random.chance(0.35) ? [EDITS.route] : Object.values(EDITS))(version, random);
      if (this.accepts(tenant, next)) version = next;
    }
    return version;
  }
}
