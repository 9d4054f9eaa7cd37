// Rewrites a listener's routes so that the requests of an owned host get the first route that is permitted on that host.
//
// A route that names a host which it may not serve loses that host. A wider route cannot: an ALB has no condition for
// "every host except". So just before the first such route, the host gets a block of its own: its later permitted routes,
// limited to that host, and then a 404. A host that no such route reaches changes nothing.

import { chunk, sum, uniq } from "es-toolkit";
import { coversHost, hostConditions, hostOfRegex, wildcardsOver } from "../../routing/hosts.ts";
import { isRegex, type Match } from "../../routing/matches.ts";
import { endsOverlap } from "../../routing/reach.ts";
import { MOST_VALUES, partsOf, split } from "../../routing/split.ts";
import type { Condition, MemberId } from "../../spec/alb.ts";
import { append, groupBy, withFields } from "../../spec/collections.ts";
import { NOT_FOUND } from "../../spec/contribution.ts";
import { namespaceOf } from "../../spec/member.ts";
import type { Listener } from "../merge.ts";
import type { PlacedRoute } from "../routing.ts";
import type { HostOwners, OwnedHost } from "./owners.ts";
import {
  mayReach,
  REGEX_STEPS,
  RouteIndex,
  takesAllOf,
  withoutHosts,
  type HostValue,
} from "./route-index.ts";

/** For finding where blocks start. Past these steps a block starts at the first wide route, which is only less thrifty. */
const SEARCH_STEPS = 100_000;
/** For filling blocks. Each owner has its own, so that no tenant can use up another's. */
const FILL_STEPS = { shared: 200_000, least: 5000, forEachCopy: 50 };

/** A route of a block, for one host pattern. */
interface Entry {
  readonly at: number;
  readonly pattern: string;
  /** The route names the host, and leaves its old place. Any other entry is a copy. */
  readonly isMoved?: boolean;
  /** The route's requests get a 404. */
  readonly isClosed?: boolean;
}

interface Block {
  readonly host: OwnedHost;
  /** The index of the route before which the block goes. */
  readonly start: number;
  readonly entries: readonly Entry[];
  readonly endsInNotFound: boolean;
}

export interface EnforcedRoutes {
  readonly routes: readonly PlacedRoute[];
  /** The hosts that answer only 404, because their blocks would have been too large to work out. */
  readonly closedHosts: readonly OwnedHost[];
  /** By namespace, the ALB rules that were added for its hosts or because of its wider routes. */
  readonly addedRules: ReadonlyMap<string, number>;
  /** Roughly what this took, if comparing two patterns is one step. */
  readonly steps: number;
}

/** `fallback` is the listener's default backend, as a route with no conditions. */
export function enforceOwnership(
  own: readonly PlacedRoute[],
  fallback: PlacedRoute | undefined,
  listener: Listener,
  owners: HostOwners,
): EnforcedRoutes {
  const routes = fallback ? [...own, fallback] : own;
  const index = new RouteIndex(routes, owners.all());
  const hosts = [...owners.all().values()];
  const starts = blockStarts(hosts, index);
  const fill = blockFiller(routes, index, listener, new Set([...starts.keys()].map(ownerOf)).size);
  const closedHosts: OwnedHost[] = [];
  const blocks = [...starts].map(([host, start]): Block => {
    const block = fill(host, start);
    if (!block) closedHosts.push(host);
    return block ?? { host, start, entries: [], endsInNotFound: true };
  });

  const taken = new Map<number, string[]>();
  for (const host of hosts)
    for (const { at, namespace, pattern } of index.naming(host))
      if (!host.permitted.has(namespace) || at >= (starts.get(host) ?? Infinity)) append(taken, at, pattern);
  // Blocks of one rank have no request in common, so they can share routes.
  const byStart = groupBy(blocks.toReversed(), ({ start }) => start);
  const addedRules = new Map<string, number>();
  const all = routes.flatMap((route, at) => {
    const inBlocks = [...groupBy(byStart.get(at) ?? [], ({ host }) => host.rank).values()].flatMap((alike) =>
      routesOfBlocks(alike.toReversed(), routes),
    );
    for (const { route: added } of inBlocks.filter(({ isMoved }) => !isMoved)) {
      // A default backend is meant to get every host, so it is no cause of the rules before it.
      const causes = route === fallback ? [added.member] : [added.member, route.member];
      for (const namespace of uniq(causes.map(namespaceOf)))
        addedRules.set(namespace, (addedRules.get(namespace) ?? 0) + partsOf(added.conditions).length);
    }
    return [
      ...inBlocks.map((it): PlacedRoute => withFields(it.route, { isForOwnedHost: true })),
      ...(route === fallback ? [] : withoutPatterns(route, taken.get(at))),
    ];
  });
  const added = all.filter(({ isForOwnedHost }) => isForOwnedHost).length;
  const comparisons = Math.min(hosts.length * index.wide.length, SEARCH_STEPS + FILL_STEPS.shared);
  return {
    routes: all,
    closedHosts,
    addedRules,
    steps: comparisons + FILL_STEPS.forEachCopy * (added + blocks.length),
  };
}

function ownerOf({ owners }: OwnedHost): string {
  return owners.join();
}

/** By each host that needs a block, where that block goes. `hosts` are from the lowest rank, and so is the result. */
function blockStarts(hosts: readonly OwnedHost[], index: RouteIndex): Map<OwnedHost, number> {
  const starts = new Map<OwnedHost, number>();
  const wideBlocks = new Map<string, { readonly host: OwnedHost; readonly start: number }>();
  let steps = SEARCH_STEPS;
  for (const host of index.wide.length > 0 ? hosts : []) {
    const isPermitted = ({ namespace }: HostValue): boolean => host.permitted.has(namespace);
    // A wider host's block would take this host's requests, so this host's block goes before that one.
    const wider = (wideBlocks.size > 0 ? wildcardsOver(host.host) : []).flatMap(
      (it) => wideBlocks.get(it) ?? [],
    );
    let start = Math.min(...wider.map((it) => (endsOverlap(it.host.ends, host.ends) ? it.start : Infinity)));
    let answeredAt = index.naming(host).find((it) => isPermitted(it) && takesAllOf(it, host))?.at ?? Infinity;
    for (const value of index.wide) {
      if (value.at >= Math.min(start, answeredAt)) break;
      if (steps-- <= 0) start = value.at;
      else if (!mayReach(value, host)) continue;
      else if (!isPermitted(value)) start = value.at;
      else if (takesAllOf(value, host)) answeredAt = value.at;
    }
    if (start === Infinity || answeredAt < start) continue;
    starts.set(host, start);
    if (!host.ends.isLiteral) wideBlocks.set(host.host, { host, start });
  }
  return starts;
}

/** The function gives undefined once the steps of the host's owners have run out. */
function blockFiller(
  routes: readonly PlacedRoute[],
  index: RouteIndex,
  { port, attached }: Listener,
  ownerCount: number,
): (host: OwnedHost, start: number) => Block | undefined {
  const wideOf = groupBy(index.wide, ({ namespace }) => namespace);
  const stepsUsed = new Map<string, number>();
  const mostSteps = Math.max(FILL_STEPS.least, FILL_STEPS.shared / ownerCount);

  /** The pattern for just those requests of the host that the value matches. "unknown" if there is no such pattern. */
  const commonPattern = (value: HostValue, host: OwnedHost): { pattern: string } | "none" | "unknown" => {
    if (value.regex !== undefined) {
      if (!host.ends.isLiteral) return "unknown";
      return index.matches(value, host, port) ? host : "none";
    }
    if (coversHost(value.pattern, host.pattern)) return host;
    if (host.ends.isLiteral) return "none";
    return coversHost(host.pattern, value.pattern) ? value : "unknown";
  };

  return (host, start) => {
    let steps = stepsUsed.get(ownerOf(host)) ?? 0;
    if (steps > mostSteps) return undefined;
    const isPermitted = ({ namespace }: HostValue): boolean => host.permitted.has(namespace);
    const moved = index.naming(host).filter((it) => it.at >= start && isPermitted(it));
    const entries: Entry[] = moved.map(({ at, pattern }) => ({ at, pattern, isMoved: true }));
    let answeredAt = moved.find((it) => takesAllOf(it, host))?.at ?? Infinity;
    // On another tool's ALB, a 404 for the whole host would take requests from that tool's rules.
    const candidates = attached ? index.wide : [...host.permitted].flatMap((it) => wideOf.get(it) ?? []);
    steps += candidates.length;
    for (const value of candidates
      .filter((it) => it.at >= start && mayReach(it, host))
      .sort((a, b) => a.at - b.at)) {
      const { at } = value;
      if (at > answeredAt || steps > mostSteps) break;
      const route = routes[at] as PlacedRoute;
      steps += FILL_STEPS.forEachCopy * partsOf(route.conditions).length + (value.regex ? REGEX_STEPS : 0);
      const common = commonPattern(value, host);
      if (common === "none") continue;
      if (isPermitted(value) && common !== "unknown") entries.push({ at, pattern: common.pattern });
      else if (!isPermitted(value) || isGuard(route))
        entries.push({ at, pattern: host.pattern, isClosed: true });
      if (isPermitted(value) && takesAllOf(value, host)) answeredAt = at;
    }
    stepsUsed.set(ownerOf(host), steps);
    if (steps > mostSteps) return undefined;
    const isOthers = (at: number): boolean => !host.permitted.has(namespaceAt(routes, at));
    return {
      host,
      start,
      // Another namespace's route is closed only after all permitted ones have been tried.
      entries: entries.map((it) => (isOthers(it.at) ? { ...it, at: it.at + routes.length } : it)),
      endsInNotFound: answeredAt === Infinity && !attached,
    };
  };
}

function namespaceAt(routes: readonly PlacedRoute[], at: number): string {
  return namespaceOf((routes[at] as PlacedRoute).member);
}

/** Leaving such a route out could let a request reach a later route that it was meant to be kept from. */
function isGuard({ action, authentication }: PlacedRoute): boolean {
  return action.type !== "forward" || authentication !== undefined;
}

/** For blocks of one rank that start at the same route. */
function routesOfBlocks(
  blocks: readonly Block[],
  routes: readonly PlacedRoute[],
): { readonly route: PlacedRoute; readonly isMoved?: boolean }[] {
  const memberFor = ({ host, start }: Block): MemberId =>
    host.member ?? (routes[start] as PlacedRoute).member;
  const entries = blocks.flatMap((block) => block.entries.map((it) => ({ ...it, block })));
  // An Event about a rule shows all of its hosts, so no 404 has the hosts of two members.
  const alike = groupBy(
    entries.sort((a, b) => a.at - b.at),
    ({ at, isClosed, block }) => `${at} ${isClosed ? memberFor(block) : ""}`,
  );
  const limited = [...alike.values()].flatMap((group) => {
    const { at, isClosed, block } = group[0] as (typeof group)[number];
    const route = routes[at % routes.length] as PlacedRoute;
    const patterns = uniq(group.map(({ pattern }) => pattern));
    const answering = isClosed ? notFound(memberFor(block), route.conditions) : route;
    const isMoved = group.every((it) => it.isMoved);
    return limitedTo(answering, patterns).map((it) => ({ route: it, isMoved }));
  });
  const ending = groupBy(
    blocks.filter(({ endsInNotFound }) => endsInNotFound),
    memberFor,
  );
  const last = [...ending].flatMap(([member, some]) =>
    limitedTo(
      notFound(member, []),
      some.map(({ host }) => host.pattern),
    ),
  );
  return [...limited, ...last.map((route) => ({ route }))];
}

function notFound(member: MemberId, conditions: Match): PlacedRoute {
  return { member, field: [], conditions, action: NOT_FOUND, actions: [NOT_FOUND] };
}

/** The route with these hosts in place of its own. */
function limitedTo(route: PlacedRoute, patterns: readonly string[]): PlacedRoute[] {
  const own = route.conditions.find(({ field }) => field === "host-header");
  const withHosts = (hosts: Condition): Match =>
    own ? route.conditions.map((it) => (it === own ? hosts : it)) : [hosts, ...route.conditions];
  // A route that fits one ALB rule is far quicker to check than one that must be split.
  const room = MOST_VALUES - sum(withoutHosts(route.conditions).map(({ values }) => values.length));
  return chunk(patterns, Math.max(1, room)).flatMap((some) => {
    const matches = hostConditions(some).map(withHosts);
    if (matches.every((it) => "value" in split(it)))
      return matches.map((conditions) => ({ ...route, conditions }));
    if (some.length > 1) return some.flatMap((pattern) => limitedTo(route, [pattern]));
    // The route has no room for a host.
    return isGuard(route) && withoutHosts(route.conditions).length > 0
      ? limitedTo(notFound(route.member, []), some)
      : [];
  });
}

function withoutPatterns(route: PlacedRoute, patterns: readonly string[] | undefined): PlacedRoute[] {
  if (patterns === undefined) return [route];
  const gone = new Set<string | undefined>(patterns);
  const conditions = route.conditions.map((it): Condition => {
    if (it.field !== "host-header") return it;
    return {
      ...it,
      values: it.values.filter((value) => !gone.has(isRegex(it) ? hostOfRegex(value) : value)),
    };
  });
  return conditions.some(({ values }) => values.length === 0) ? [] : [{ ...route, conditions }];
}
