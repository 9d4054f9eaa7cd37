// The claims that versions and records make to hosts.

import { uniq } from "es-toolkit";
import { hostValuesOf, ownableHost } from "../../routing/hosts.ts";
import type { Match } from "../../routing/matches.ts";
import { append, rememberWeakly, uniqueBy } from "../../spec/collections.ts";
import type { Accepted, Contribution, Route } from "../../spec/contribution.ts";
import type { HostClaim, HostGrant, UnownedHosts, Standing } from "../../spec/host-ownership.ts";
import { namespaceOf } from "../../spec/member.ts";

/** The parts of a record that tell who holds a host. */
export interface RecordedHosts {
  readonly accepted: Accepted;
  readonly previous?: Accepted;
  readonly unownedHosts?: UnownedHosts;
}

/** What a build knows about hosts, beyond the stack's accepted versions. */
export interface HostFacts extends Omit<RecordedHosts, "accepted"> {
  /** The hosts that AWS has rules for, of members that are served and not recorded. "unread" if the rules are not known. */
  readonly live?: readonly Pick<HostClaim, "host" | "member">[] | "unread";
  /** The claims in other stacks. */
  readonly elsewhere?: (host: string) => readonly HostClaim[];
}

/** By host. */
export type Claims = ReadonlyMap<string, readonly HostClaim[]>;

export function ownableHostsIn(conditions: Match): string[] {
  return conditions.flatMap((it) => hostValuesOf(it).patterns.flatMap((host) => ownableHost(host) ?? []));
}

/** By each host that the version names, its first route for that host. */
export const routesByHost = rememberWeakly(({ rules }: Contribution): ReadonlyMap<string, Route> => {
  const found = new Map<string, Route>();
  for (const route of rules)
    for (const host of ownableHostsIn(route.conditions)) if (!found.has(host)) found.set(host, route);
  return found;
});

export function namespacesGiven(host: string, grants: readonly HostGrant[] = []): string[] {
  return uniq(grants.filter((it) => (it.host ?? host) === host).map(({ namespace }) => namespace));
}

export function claimOf(version: Contribution, host: string, standing: Standing): HostClaim {
  return { host, member: version.member, standing, sharedWith: namespacesGiven(host, version.sharesHosts) };
}

/** A previous version counts too: AWS may still serve it, and a refused edit goes back to it. */
export function recordedClaims({
  accepted,
  previous = {},
  unownedHosts,
}: RecordedHosts): Map<string, HostClaim[]> {
  const standings = standingsOf(unownedHosts);
  const claims = new Map<string, HostClaim[]>();
  for (const version of new Set([...Object.values(accepted), ...Object.values(previous)])) {
    const current = accepted[version.member];
    for (const host of routesByHost(version).keys()) {
      if (current && current !== version && routesByHost(current).has(host)) continue;
      const standing = standings.get(`${namespaceOf(version.member)} ${host}`) ?? "holder";
      append(claims, host, claimOf(version, host, standing));
    }
  }
  return claims;
}

/** The claims that a stack's members had before a build. */
export function claimsBefore(accepted: Accepted, facts: HostFacts = {}): Claims {
  const claims = recordedClaims({ ...facts, accepted });
  const live = facts.live === "unread" ? [] : (facts.live ?? []);
  for (const { host, member } of uniqueBy(live, (it) => `${it.member} ${it.host}`))
    append(claims, host, { host, member, standing: "holder", sharedWith: [] });
  return claims;
}

function standingsOf({ served, leftOut }: UnownedHosts = { served: {}, leftOut: {} }): Map<string, Standing> {
  const entries = (lists: UnownedHosts["served"], standing: Standing): [string, Standing][] =>
    Object.entries(lists).flatMap(([namespace, hosts]) =>
      hosts.map((host): [string, Standing] => [`${namespace} ${host}`, standing]),
    );
  return new Map([...entries(served, "later"), ...entries(leftOut, "asking")]);
}
