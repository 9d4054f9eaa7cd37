// Who owns each host, if one set of a stack's versions is in force.

import { once } from "es-toolkit";
import { coversHost, hostValuesOf, ONE_LABEL, ownableHost } from "../../routing/hosts.ts";
import type { Match } from "../../routing/matches.ts";
import { endsOfHost, type Ends } from "../../routing/reach.ts";
import type { MemberId } from "../../spec/alb.ts";
import { append, groupBy, rememberWeakly } from "../../spec/collections.ts";
import type { Contribution } from "../../spec/contribution.ts";
import type { HostClaim, UnownedHosts } from "../../spec/host-ownership.ts";
import { namespaceOf } from "../../spec/member.ts";
import { compare } from "../../spec/text.ts";
import type { Context } from "../context.ts";
import type { Stack } from "../source.ts";
import { claimOf, ownableHostsIn, routesByHost } from "./claims.ts";
import { ownershipOf, type Ownership } from "./ownership.ts";

/** A host whose requests may reach this ALB, and that somebody owns. */
export interface OwnedHost extends Ownership {
  /** The requests that are the host's. It has one label if every rule for a wildcard has. */
  readonly pattern: string;
  readonly ends: Ends;
  /** Where hosts overlap, a request is of the one with the highest rank. */
  readonly rank: number;
  /** The member that is told of the rules which protect the host. Absent if no member names the host. */
  readonly member?: MemberId;
}

/** On an ALB that others share. Each may take a rule that admission has not counted. */
const MOST_UNROUTED_HOSTS = 5;

const membersOf = rememberWeakly(({ members }: Stack) => new Map(members.map((it) => [it.id, it])));

/** Undefined with --host-ownership=off. */
export function hostOwnersOf(versions: readonly Contribution[], context: Context): HostOwners | undefined {
  return context.settings.hostOwnership === "off" ? undefined : new HostOwners(versions, context);
}

export class HostOwners {
  readonly isEnforced: boolean;
  readonly #versions: readonly Contribution[];
  readonly #context: Context;
  readonly #ownerships = new Map<string, Ownership | undefined>();

  /** Nothing is worked out until it is asked for. */
  constructor(versions: readonly Contribution[], context: Context) {
    this.isEnforced = context.settings.hostOwnership === "enforce";
    this.#versions = versions;
    this.#context = context;
  }

  readonly #versionsByHost = once(() => {
    const byHost = new Map<string, Contribution[]>();
    for (const version of this.#versions)
      for (const host of routesByHost(version).keys()) append(byHost, host, version);
    return byHost;
  });

  of(host: string): Ownership | undefined {
    if (!this.#ownerships.has(host)) {
      const { hosts, stack } = this.#context;
      const claims = [...this.#ownClaimsTo(host), ...(hosts?.elsewhere?.(host) ?? [])];
      this.#ownerships.set(host, ownershipOf(host, claims, stack.hostRules));
    }
    return this.#ownerships.get(host);
  }

  /** The most specific host that a request's Host header is of, among those that may reach this ALB. */
  ofRequest(header: string): OwnedHost | undefined {
    const name = header.toLowerCase().replace(/:\d+$/, "");
    return [...this.all().values()].findLast(({ pattern }) => coversHost(pattern, name));
  }

  /** Whether the member's namespace may serve the host. */
  permits(member: MemberId, host: string): boolean {
    return this.of(host)?.permitted.has(namespaceOf(member)) ?? true;
  }

  /** Whether the member's namespace may serve each host that the conditions name. */
  permitsAll(member: MemberId, conditions: Match): boolean {
    return ownableHostsIn(conditions).every((host) => this.permits(member, host));
  }

  /** Whether the member had the host before this build, whether or not it may keep it. */
  hadBefore(member: MemberId, host: string): boolean {
    return this.#ownClaimsBefore(host).has(member);
  }

  #ownClaimsBefore(host: string): ReadonlyMap<MemberId, HostClaim> {
    return byMember(this.#context.hostClaims().get(host) ?? NO_CLAIMS);
  }

  /** A version that names the host says whom it is shared with. The standing is the one from before this build. */
  #ownClaimsTo(host: string): HostClaim[] {
    const { stack, hosts, served, accepted } = this.#context;
    const before = this.#ownClaimsBefore(host);
    const current = (this.#versionsByHost().get(host) ?? []).map((version): HostClaim => {
      const { member } = version;
      const mayBeServed = hosts?.live === "unread" && served.has(member) && !Object.hasOwn(accepted, member);
      const standing = before.get(member)?.standing ?? (mayBeServed ? "holder" : "asking");
      return { ...claimOf(version, host, standing), createdAt: membersOf(stack).get(member)?.createdAt };
    });
    const named = new Set(current.map(({ member }) => member));
    return [
      ...current,
      ...[...before.values()].filter((it) => !named.has(it.member) && it.standing !== "asking"),
    ];
  }

  /** By host, from the lowest rank. */
  all(): ReadonlyMap<string, OwnedHost> {
    return this.#all();
  }

  readonly #all = once((): ReadonlyMap<string, OwnedHost> => {
    const { protectedHosts = [] } = this.#context.stack;
    const unrouted = this.#unroutedHosts();
    const wide = new Set([...protectedHosts, ...unrouted.keys()]);
    for (const version of this.#versions) for (const host of wideWildcardsOf(version)) wide.add(host);
    const owned = [...new Set([...this.#versionsByHost().keys(), ...wide])].flatMap((host): OwnedHost[] => {
      const ownership = this.of(host);
      if (!ownership) return [];
      const naming = (this.#versionsByHost().get(host) ?? []).map(({ member }) => member);
      const ofOwner = naming.find((it) => ownership.owners.includes(namespaceOf(it)));
      const member = ofOwner ?? naming[0] ?? unrouted.get(host);
      const pattern = wide.has(host) ? host : host.replace("*", ONE_LABEL);
      return [{ ...ownership, pattern, ends: endsOfHost(pattern), rank: rankOf(host), member }];
    });
    return new Map(
      owned.sort((a, b) => a.rank - b.rank || compare(a.host, b.host)).map((it) => [it.host, it]),
    );
  });

  /**
   * The hosts of others that members name without a route in force. A tool such as external-dns would point those at this
   * ALB, where a default backend or a rule with no host could take their requests.
   */
  #unroutedHosts(): Map<string, MemberId> {
    const byNamespace = groupBy(this.#context.stack.members, ({ namespace }) => namespace);
    const most = byNamespace.size > 1 ? MOST_UNROUTED_HOSTS : Infinity;
    return new Map(
      [...byNamespace.values()].flatMap((members) =>
        members
          .flatMap(({ id, namedHosts = [] }) => namedHosts.map((host) => [host, id] as const))
          .filter(([host, id]) => !this.#versionsByHost().has(host) && !this.permits(id, host))
          .slice(0, most),
      ),
    );
  }

  /** What the record must keep, so that a later build can tell the owners from those who came after them. */
  unownedHosts(): UnownedHosts | undefined {
    const lists = { served: new Map<string, string[]>(), leftOut: new Map<string, string[]>() };
    const before = this.#context.hostClaims();
    for (const host of [...new Set([...this.#versionsByHost().keys(), ...before.keys()])].sort(compare)) {
      const ownership = this.of(host);
      const claims = [...(this.#versionsByHost().get(host) ?? []), ...(before.get(host) ?? [])];
      for (const namespace of new Set(claims.map(({ member }) => namespaceOf(member)))) {
        if (ownership && ownsForGood(namespace, ownership)) continue;
        const isServed = !this.isEnforced || ownership?.permitted.has(namespace);
        append(isServed ? lists.served : lists.leftOut, namespace, host);
      }
    }
    if (lists.served.size + lists.leftOut.size === 0) return undefined;
    return { served: Object.fromEntries(lists.served), leftOut: Object.fromEntries(lists.leftOut) };
  }
}

const NO_CLAIMS: readonly HostClaim[] = [];

const byMember = rememberWeakly(
  (claims: readonly HostClaim[]) => new Map(claims.map((it) => [it.member, it])),
);

/**
 * The namespaces that came later own a host once its owner has left. They are recorded as owners only when one is left:
 * otherwise the first stack to save its record would take the host from the others. They also wait while an earlier owner
 * may have lost its record.
 */
function ownsForGood(namespace: string, { owners, basis, claims }: Ownership): boolean {
  if (!owners.includes(namespace)) return false;
  return (
    basis !== "later" || (owners.length === 1 && !claims.some(({ standing }) => standing === "presumed"))
  );
}

/** The wildcards that cover any number of labels in one of the version's routes. */
const wideWildcardsOf = rememberWeakly(({ rules }: Contribution) =>
  rules
    .flatMap(({ conditions }) => conditions.flatMap((it) => hostValuesOf(it).patterns))
    .filter((pattern) => pattern.startsWith("*") && ownableHost(pattern) !== undefined),
);

/** Wildcards by their length, and then exact hosts. */
function rankOf(host: string): number {
  return host.startsWith("*") ? host.length : Number.MAX_SAFE_INTEGER;
}
