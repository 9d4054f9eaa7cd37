// Tells both sides of a conflict over a host. A member learns the other's namespace, and none of its other hosts.

import { uniq } from "es-toolkit";
import { reachesOverlap, reachOf } from "../../routing/reach.ts";
import type { MemberId } from "../../spec/alb.ts";
import { rememberWeakly } from "../../spec/collections.ts";
import { inRankOrder, type Contribution } from "../../spec/contribution.ts";
import { diagnose, type Diagnostic, type Problem } from "../../spec/diagnostic.ts";
import { namespaceOf } from "../../spec/member.ts";
import { quote } from "../../spec/text.ts";
import { forbiddenHostsOf, hostOwned, MOST_HOSTS_REPORTED, namespacesIn } from "../checks/host-ownership.ts";
import type { Context } from "../context.ts";
import type { OwnedRoute } from "../kept-rules.ts";
import type { Listener, Merged } from "../merge.ts";
import { routesByHost } from "./claims.ts";
import type { HostOwners, OwnedHost } from "./owners.ts";
import {
  mayReach,
  REGEX_STEPS,
  RouteIndex,
  takesAllOf,
  withoutHosts,
  type HostValue,
} from "./route-index.ts";
import type { Ownership } from "./ownership.ts";

/** For one stack. Once they have run out, further wide routes are not reported. */
const MOST_STEPS = 100_000;
const ENFORCE = "--host-ownership=enforce";

export function hostFindings({ members, listeners, hosts }: Merged, context: Context): Diagnostic[] {
  if (!hosts) return [];
  return [
    ...members.flatMap((version) => toTaker(version, hosts, context)),
    ...members.flatMap((version) => toOwner(version, hosts, context)),
    ...wideRoutes(listeners, hosts, context),
  ];
}

function toTaker(version: Contribution, hosts: HostOwners, context: Context): Diagnostic[] {
  const [severity, effect] = hosts.isEnforced
    ? (["error", "Its rules for that host are left out."] as const)
    : (["warning", `Its rules for that host are served now, and would not be with ${ENFORCE}.`] as const);
  // `hostsOfOthers` has reported the hosts that the version adds.
  return forbiddenHostsOf(version, hosts)
    .filter(({ host }) => !hosts.isEnforced || hosts.hadBefore(version.member, host))
    .slice(0, MOST_HOSTS_REPORTED)
    .map((it) =>
      diagnose(context.words.kind, severity, version.member, { ...hostOwned(version, it, context), effect }),
    );
}

/** The namespaces that name the host and may not, and the pairs of "sharer sharee" among its owners. */
const rivalsOf = rememberWeakly(({ claims, permitted }: Ownership) => ({
  takers: uniq(claims.filter((it) => it.standing !== "presumed").map((it) => namespaceOf(it.member))).filter(
    (it) => !permitted.has(it),
  ),
  shares: new Set(claims.flatMap((it) => it.sharedWith.map((other) => `${namespaceOf(it.member)} ${other}`))),
}));

function toOwner(version: Contribution, hosts: HostOwners, { words, stack }: Context): Diagnostic[] {
  const namespace = namespaceOf(version.member);
  const trusted = stack.hostRules?.sharedWith ?? [];
  const problemOf = (ownership: Ownership): Omit<Problem, "code" | "field"> | undefined => {
    const { host, owners, basis, claims } = ownership;
    if (claims.length < 2 || !owners.includes(namespace)) return undefined;
    const { takers, shares } = rivalsOf(ownership);
    if (takers.length > 0 && !hosts.isEnforced) {
      return {
        message: `The host ${quote(host)} belongs to this namespace, but it is also served for ${namespacesIn(takers)}.`,
        fix: `If that is meant, add ${takers[0]} to ${words.shareHosts}. If not, have an operator set ${ENFORCE}.`,
      };
    }
    const isAgreed = (other: string): boolean =>
      other === namespace ||
      [other, namespace].some((it) => trusted.includes(it)) ||
      shares.has(`${namespace} ${other}`) ||
      shares.has(`${other} ${namespace}`);
    const others = basis === "listed" ? [] : owners.filter((it) => !isAgreed(it));
    if (others.length === 0) return undefined;
    return {
      message: `The host ${quote(host)} is also served for ${namespacesIn(others)}, and nothing tells who had it first.`,
      fix: `If that is meant, add ${others[0]} to ${words.shareHosts}. If not, have an operator name its owner in ${words.hostOwners}.`,
      effect: "Until then they own it together.",
    };
  };
  const found: Diagnostic[] = [];
  for (const [host, { field }] of routesByHost(version)) {
    const ownership = hosts.of(host);
    const problem = ownership && found.length < MOST_HOSTS_REPORTED && problemOf(ownership);
    if (problem)
      found.push(
        diagnose(words.kind, "warning", version.member, { code: "HostContested", field, ...problem }),
      );
  }
  return found;
}

/** Reports the first route of each member that can match the requests of another namespace's host. */
function wideRoutes(listeners: readonly Listener[], hosts: HostOwners, { words }: Context): Diagnostic[] {
  const [takers, owners] = [new Map<MemberId, Problem>(), new Map<MemberId, Problem>()];
  let steps = MOST_STEPS;
  for (const { port, members, redirectPort } of listeners) {
    if (redirectPort !== undefined || !members.some(hasWideRoute)) continue;
    const routes: OwnedRoute[] = [
      ...inRankOrder(members.flatMap(({ member, rules }) => rules.map((it) => ({ ...it, member })))),
    ];
    for (const { member, defaultBackend } of members)
      if (defaultBackend)
        routes.push({ ...defaultBackend, member, field: words.fieldOf("defaultBackend"), conditions: [] });
    const index = new RouteIndex(routes, hosts.all());
    const routeOf = ({ at }: HostValue): OwnedRoute => routes[at] as OwnedRoute;
    const pathsOf = rememberWeakly((value: HostValue) => reachOf(withoutHosts(routeOf(value).conditions)));

    for (const host of hosts.all().values()) {
      const isPermitted = ({ namespace }: HostValue): boolean => host.permitted.has(namespace);
      const own = index.naming(host).filter(isPermitted);
      const answeredAt = own.find((it) => takesAllOf(it, host))?.at ?? Infinity;
      for (const value of index.wide) {
        if (value.at > answeredAt || steps-- <= 0) break;
        if (!mayReach(value, host)) continue;
        if (isPermitted(value) && takesAllOf(value, host)) break;
        if (isPermitted(value) || (value.named && !value.named.permitted.has(value.namespace))) continue;
        const route = routeOf(value);
        const hasUntoldOwner = !hosts.isEnforced && host.member !== undefined && !owners.has(host.member);
        if (takers.has(route.member) && !hasUntoldOwner) continue;
        steps -= own.length + (value.regex === undefined ? 0 : REGEX_STEPS);
        if (value.regex !== undefined && !(host.ends.isLiteral && index.matches(value, host, port))) continue;
        const hidden = own.find((it) => it.at > value.at && reachesOverlap(pathsOf(it), pathsOf(value)));
        // A catch-all behind the owners' rules does just what it is for, once it gets only the hosts of nobody.
        if (hosts.isEnforced && value.takesAllPaths && !hidden) continue;
        if (!takers.has(route.member))
          takers.set(route.member, tooWide(route, host, hosts.isEnforced, words.shareHosts));
        if (hidden && !hosts.isEnforced && !owners.has(routeOf(hidden).member))
          owners.set(
            routeOf(hidden).member,
            takenByWider(routeOf(hidden), host, value.namespace, words.shareHosts),
          );
      }
    }
  }
  return [...takers, ...owners].map(([member, problem]) => diagnose(words.kind, "warning", member, problem));
}

const hasWideRoute = rememberWeakly(
  ({ rules, defaultBackend }: Contribution) =>
    defaultBackend !== undefined ||
    rules.some(({ conditions }) => reachOf(conditions).hosts.some(({ isLiteral }) => !isLiteral)),
);

function tooWide(
  { field }: OwnedRoute,
  { owners }: OwnedHost,
  isEnforced: boolean,
  shareHosts: string,
): Problem {
  return {
    code: "MatchesOwnedHost",
    field,
    message: `This also matches requests for a host that belongs to ${namespacesIn(owners)}.`,
    fix: `Limit it to this namespace's hosts, or have the owner add this namespace to ${shareHosts}.`,
    effect: isEnforced
      ? "It does not get those requests."
      : `It gets those requests now, and would not with ${ENFORCE}.`,
  };
}

function takenByWider(
  { field }: OwnedRoute,
  { host }: OwnedHost,
  taker: string,
  shareHosts: string,
): Problem {
  return {
    code: "HostContested",
    field,
    message: `The host ${quote(host)} belongs to this namespace, but a wider rule of namespace ${taker} comes first and takes some of its requests.`,
    fix: `If that is meant, add ${taker} to ${shareHosts}. If not, have an operator set ${ENFORCE}.`,
  };
}
