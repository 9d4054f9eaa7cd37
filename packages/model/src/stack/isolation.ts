// A member that `isolates` a host has that host's requests answered with 404, in place of a wider route's answer.

import { hostText, hostValuesOf, wildcardsOver } from "../routing/hosts.ts";
import type { Match } from "../routing/matches.ts";
import type { MemberId } from "../spec/alb.ts";
import { compareRanks, NOT_FOUND } from "../spec/contribution.ts";
import { namespaceOf } from "../spec/member.ts";
import type { Listener } from "./merge.ts";
import type { PlacedRoute } from "./routing.ts";

const ANY_HOST = "";

/** Adds each 404 behind the last route up to its rank, if a later route could otherwise get some of its requests. */
export function withIsolation(
  routes: readonly PlacedRoute[],
  { members, hosts }: Listener,
): readonly PlacedRoute[] {
  // Where hosts are owned, a tenant must not close another's host. The parent comes first among a listener's members.
  const isOfParent = (member: MemberId): boolean =>
    namespaceOf(member) === namespaceOf(members[0]?.member ?? "");
  const waiting = members
    .flatMap(({ member, isolates }) => (isolates ? [{ ...isolates, member }] : []))
    .filter(({ member, conditions }) => !hosts || isOfParent(member) || hosts.permitsAll(member, conditions))
    .sort((a, b) => compareRanks(a.rank, b.rank));
  if (waiting.length === 0) return routes;

  const laterHosts = new Set<string>();
  const isCovered = (host: string): boolean =>
    [host, ...wildcardsOver(host), ANY_HOST].some((it) => laterHosts.has(it));
  const backwards: PlacedRoute[] = [];
  const addThoseBehind = (rank: readonly (string | number)[]): void => {
    for (let last = waiting.at(-1); last && compareRanks(rank, last.rank) <= 0; last = waiting.at(-1)) {
      waiting.pop();
      if (hostsIn(last.conditions).some(isCovered))
        backwards.push({ ...last, action: NOT_FOUND, actions: [NOT_FOUND] });
    }
  };
  for (const route of routes.toReversed()) {
    if (route.rank) addThoseBehind(route.rank);
    backwards.push(route);
    if (route.action !== NOT_FOUND) for (const host of hostsIn(route.conditions)) laterHosts.add(host);
  }
  addThoseBehind([]);
  return backwards.reverse();
}

function hostsIn(conditions: Match): string[] {
  const hosts = conditions.flatMap((it) => hostValuesOf(it).patterns).map(hostText);
  return hosts.length > 0 ? hosts : [ANY_HOST];
}
