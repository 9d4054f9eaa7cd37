import { isDeepStrictEqual } from "node:util";
import { earliest, type Clock } from "@albedo/clock";
import type { StackRecord } from "@albedo/deployer";
import { namespaceOf, recordedClaims, type Group, type HostClaim, type Settings } from "@albedo/model";
import type { Records } from "./records.ts";
import type { Watches } from "./watches.ts";

/** How long a released host is kept for its namespace. Otherwise a waiting tenant would get it during `kubectl replace --force`. */
const RESERVED_MS = 30_000;

interface Inputs {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly watches: Watches;
  readonly ingresses: { allGroups(): ReadonlyMap<string, Group> };
  readonly stacks: { ids(): string[]; presumedClaims(id: string): ReadonlyMap<string, readonly HostClaim[]> };
  readonly records: Records;
}

interface GroupClaims {
  readonly stored: StackRecord | undefined;
  /** The record of a plan that is about to be saved, or else `stored`. */
  readonly record: StackRecord | undefined;
  readonly byHost: ReadonlyMap<string, readonly HostClaim[]>;
}

/** By group. */
type HostEntry = Map<string, readonly HostClaim[]>;

/** What one plan sees of the other groups' claims. */
export interface HostLookup {
  readonly elsewhere: (host: string) => readonly HostClaim[];
  /** Makes the plan's hosts the group's. False if another group has become first with one of them meanwhile. */
  commit(record: StackRecord | undefined): boolean;
}

/** The claims of all groups to hosts, by their records. */
export class HostClaims {
  readonly #inputs: Inputs;
  readonly #groups = new Map<string, GroupClaims>();
  readonly #hosts = new Map<string, HostEntry>();
  /** In the order of `until`. */
  readonly #released = new Map<string, { readonly claims: readonly HostClaim[]; readonly until: number }>();
  /** The groups whose plans have asked about each host, and the reverse. */
  readonly #askers = new Map<string, Set<string>>();
  readonly #asked = new Map<string, Set<string>>();
  /** The grouping at the last reading of all records. Undefined until they have been read. */
  #scanned: object | undefined;

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
  }

  /** Another leader may have changed any record. */
  startTerm(): void {
    for (const map of [this.#groups, this.#hosts, this.#released, this.#askers, this.#asked]) map.clear();
    this.#scanned = undefined;
  }

  /** Undefined with --host-ownership=off. */
  lookupFor(id: string): HostLookup | undefined {
    const { settings, ingresses, records } = this.#inputs;
    if (settings.hostOwnership === "off") return undefined;
    // No change is reported for the groups of another controller's classes.
    if (!this.#scanned || (settings.watchIngressClasses && this.#scanned !== ingresses.allGroups()))
      this.refreshAll();
    this.#dropExpired();
    const seen = new Map<string, readonly HostClaim[]>();
    return {
      elsewhere: (host) => {
        const claims = seen.get(host) ?? this.#claimsOutside(id, host);
        if (!seen.has(host)) this.#noteAsked(id, host);
        seen.set(host, claims);
        return claims;
      },
      commit: (record) => {
        const next = this.#claimsOf(id, records.peek(id), record);
        const held = this.#groups.get(id)?.byHost;
        const isLost = (host: string): boolean =>
          !held?.get(host)?.some(isHolder) &&
          seen.get(host)?.some(isHolder) === false &&
          this.#claimsOutside(id, host).some(isHolder);
        if (record && [...next.byHost.keys()].some(isLost)) return false;
        for (const host of this.#asked.get(id) ?? []) if (!seen.has(host)) this.#forgetAsked(id, host);
        this.#replace(id, next);
        return true;
      },
    };
  }

  /** When a host that the group has asked about stops being kept for its last owner. */
  nextReleaseFor(id: string): number | undefined {
    const asked = this.#asked.get(id);
    return earliest([...this.#released].map(([host, { until }]) => (asked?.has(host) ? until : undefined)));
  }

  /** Call when the group's record or members may have changed. */
  refresh(id: string): void {
    if (!this.#scanned) return;
    const stored = this.#inputs.records.peek(id);
    const known = this.#groups.get(id);
    if (known?.record && known.stored === stored) return;
    this.#replace(id, this.#claimsOf(id, stored, stored));
  }

  /** Also finds the records that other controllers have made. */
  refreshAll(): void {
    const { settings, ingresses, stacks, records } = this.#inputs;
    if (settings.hostOwnership === "off") return;
    const groups = ingresses.allGroups();
    this.#scanned = groups;
    for (const id of new Set([
      ...groups.keys(),
      ...stacks.ids(),
      ...records.groupIds(),
      ...this.#groups.keys(),
    ]))
      this.refresh(id);
  }

  #claimsOf(id: string, stored: StackRecord | undefined, record: StackRecord | undefined): GroupClaims {
    return {
      stored,
      record,
      byHost: record ? recordedClaims(record) : this.#inputs.stacks.presumedClaims(id),
    };
  }

  #claimsOutside(id: string, host: string): HostClaim[] {
    const entry = this.#hosts.get(host);
    const { claims: released = [] } = this.#released.get(host) ?? {};
    const holders = released.length > 0 ? namespacesHolding([...(entry?.values() ?? [])].flat()) : undefined;
    return [...without(id, entry), ...released.filter(({ member }) => !holders?.has(namespaceOf(member)))];
  }

  #replace(id: string, next: GroupClaims): void {
    const before = this.#groups.get(id)?.byHost;
    if (next.record || next.byHost.size > 0) this.#groups.set(id, next);
    else this.#groups.delete(id);
    const woken = new Set<string>();
    for (const host of new Set([...(before?.keys() ?? []), ...next.byHost.keys()])) {
      const [old = [], claims = []] = [before?.get(host), next.byHost.get(host)];
      if (isDeepStrictEqual(old, claims)) continue;
      const entry = this.#hosts.get(host) ?? new Map<string, readonly HostClaim[]>();
      if (claims.length > 0) entry.set(id, claims);
      else entry.delete(id);
      if (entry.size > 0) this.#hosts.set(host, entry);
      else this.#hosts.delete(host);
      this.#reserve(host, old, claims);
      for (const asker of this.#affectedBy(host, id, old, claims)) woken.add(asker);
    }
    for (const asker of woken) this.#inputs.watches.observer?.hosts?.(asker);
  }

  /** The groups that must be planned again. Many groups may have one host, so a change does not simply wake them all. */
  #affectedBy(host: string, id: string, old: readonly HostClaim[], claims: readonly HostClaim[]): string[] {
    const entry = this.#hosts.get(host);
    const others = without(id, entry);
    const gistOf = (own: readonly HostClaim[], counts: (claim: HostClaim) => boolean): Set<string> =>
      new Set(
        [...others, ...own]
          .filter(counts)
          .map((it) => `${namespaceOf(it.member)} ${it.standing} ${it.sharedWith.join()}`),
      );
    const changes = (counts: (claim: HostClaim) => boolean): boolean =>
      !isDeepStrictEqual(gistOf(old, counts), gistOf(claims, counts));
    if (!changes(() => true)) return [];
    // While the holders stay the same, only they are told of other claims.
    const concernsAll = changes(isHolder) || ![...others, ...claims].some(isHolder);
    // The group's own plan was made before its old claims went, so a member that stays has not yet seen them go.
    const staying = new Set(claims.map(({ member }) => namespaceOf(member)));
    const hasRivalLeft = staying.size > 0 && old.some(({ member }) => !staying.has(namespaceOf(member)));
    return [...(this.#askers.get(host) ?? [])].filter((asker) =>
      asker === id ? hasRivalLeft : concernsAll || entry?.get(asker)?.some(isHolder),
    );
  }

  #reserve(host: string, old: readonly HostClaim[], claims: readonly HostClaim[]): void {
    const { settings, clock } = this.#inputs;
    if (settings.hostOwnership !== "enforce") return;
    const staying = new Set(
      claims.filter((it) => it.standing !== "presumed").map((it) => namespaceOf(it.member)),
    );
    const gone = old.filter(
      ({ member, standing }) => standing === "holder" && !staying.has(namespaceOf(member)),
    );
    if (gone.length === 0) return;
    this.#released.delete(host);
    this.#released.set(host, { claims: gone, until: clock.now() + RESERVED_MS });
  }

  #dropExpired(): void {
    const now = this.#inputs.clock.now();
    for (const [host, { until }] of this.#released) {
      if (until > now) break;
      this.#released.delete(host);
    }
  }

  #noteAsked(id: string, host: string): void {
    this.#askers.set(host, (this.#askers.get(host) ?? new Set<string>()).add(id));
    this.#asked.set(id, (this.#asked.get(id) ?? new Set<string>()).add(host));
  }

  #forgetAsked(id: string, host: string): void {
    this.#askers.get(host)?.delete(id);
    if (this.#askers.get(host)?.size === 0) this.#askers.delete(host);
    this.#asked.get(id)?.delete(host);
    if (this.#asked.get(id)?.size === 0) this.#asked.delete(id);
  }
}

function without(id: string, entry: HostEntry = new Map()): HostClaim[] {
  return [...entry].flatMap(([group, claims]) => (group === id ? [] : claims));
}

function namespacesHolding(claims: readonly HostClaim[]): Set<string> {
  return new Set(claims.filter(isHolder).map(({ member }) => namespaceOf(member)));
}

function isHolder({ standing }: HostClaim): boolean {
  return standing === "holder";
}
