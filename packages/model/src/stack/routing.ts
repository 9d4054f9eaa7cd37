// What each listener does with requests: its members' routes in order, with blockers where they are needed.

import type { Action, MemberId, Redirect } from "../spec/alb.ts";
import { groupBy, rememberWeakly, withFields } from "../spec/collections.ts";
import {
  CLOSED,
  hasAuthentication,
  inGroupOrder,
  inRankOrder,
  isRanked,
  NEEDS_HTTPS,
  NOT_FOUND,
  targetsIn,
  UNAUTHENTICATED,
  versionOn,
  type Answer,
  type Contribution,
  type ListenerRoutes,
  type Route,
} from "../spec/contribution.ts";
import type { Diagnostic, Problem } from "../spec/diagnostic.ts";
import { hasHttpsPort, hasListener, isHttps } from "../spec/ports.ts";
import { matchesToRedirect } from "./attached/redirects.ts";
import { placeBlockers, type BlockerRoom } from "./blocker-placement.ts";
import { blockerRoomOf, NO_ROOM } from "./blocker-room.ts";
import { withBlockers, withoutNewPaths, withRankedBlockers } from "./blockers.ts";
import { errorOn } from "./checks/check.ts";
import { compactRuleCount } from "./compaction/counts.ts";
import type { Context } from "./context.ts";
import { enforceOwnership, type EnforcedRoutes } from "./hosts/enforce.ts";
import { withIsolation } from "./isolation.ts";
import { keptRulesOn, ruleCount, type OwnedRoute } from "./kept-rules.ts";
import { needsHttps, type Listener, type Merged } from "./merge.ts";
import type { Words } from "./source.ts";

export interface PlacedRoute extends OwnedRoute {
  readonly actions: readonly Action[];
  readonly isForOwnedHost?: true;
}

export interface RoutedListener extends Partial<Omit<EnforcedRoutes, "routes">> {
  readonly listener: Listener;
  readonly routes: readonly PlacedRoute[];
  readonly defaultActions: readonly Action[];
}

interface MemberRoutes extends ListenerRoutes, Pick<Contribution, "member" | "order" | "tls"> {
  /** The ids of the member's target groups that this listener cannot forward to. */
  readonly unreachable: ReadonlySet<string>;
}

/** `drafts` are the members' current versions that are not in force. Their paths may need blockers. */
export function routeListeners(
  merged: Merged,
  drafts: readonly Contribution[],
  context: Context,
): (RoutedListener & { readonly errors: readonly Diagnostic[] })[] {
  const room =
    drafts.length > 0 ? blockerRoomOf(merged, drafts, context, (it) => keptRuleCount(it, merged)) : NO_ROOM;
  return merged.listeners.map((listener) => {
    const guarding = isHttps(listener)
      ? drafts
      : drafts.filter((it) => it.tls?.authenticatesOn ?? isRanked(it));
    if (!isHttps(listener) && (guarding.length === 0 || listener.redirectPort !== undefined))
      return { ...routesOn(listener), errors: [] };
    const { members, blocked } = memberRoutesOn(listener, guarding, context.withoutBlockers);
    const { lackingRoom, ...routed } = placeWithinRoom(listener, members, room);
    const errors = [
      // Authentication that cannot be built has already been reported.
      ...blocked
        .filter(hasAuthentication)
        .map(({ member }) => errorOn(member, NOT_YET_AUTHENTICATED, context)),
      ...lackingRoom.map((member) => errorOn(member, noRoomForBlockers(context.words), context)),
    ];
    return { ...routed, errors };
  });
}

/** The routes of the versions in force, with no blockers. */
export const routesOn = rememberWeakly((listener: Listener): RoutedListener => {
  const { redirectPort, attached } = listener;
  const kept = placeRoutesOn(listener, memberRoutesOn(listener, []).members, NO_ROOM);
  if (redirectPort === undefined) return kept;
  const action = redirectToHttps(redirectPort);
  if (!attached) return { listener, routes: kept.routes, defaultActions: [action] };
  const routes = matchesToRedirect(listener, attached).map((it) => ({ ...it, action, actions: [action] }));
  return { listener, routes: [...kept.routes, ...routes], defaultActions: [NOT_FOUND] };
});

function redirectToHttps(port: number): Redirect {
  return { type: "redirect", statusCode: "HTTP_301", protocol: "HTTPS", port: String(port) };
}

/** A wide blocker can make owned hosts need rules of their own, and those must fit in the blockers' room too. */
function placeWithinRoom(
  listener: Listener,
  members: readonly MemberRoutes[],
  room: BlockerRoom,
): ReturnType<typeof placeRoutesOn> {
  const placed = placeRoutesOn(listener, members, room);
  if (!listener.hosts || room === NO_ROOM) return placed;
  const plain = routesOn(listener);
  const fits =
    ruleCount(placed.routes) - ruleCount(plain.routes) <= Math.max(room.rules, room.mergedRules) &&
    placed.closedHosts?.length === plain.closedHosts?.length;
  return fits ? placed : placeRoutesOn(listener, members, NO_ROOM);
}

/** The ALB rules that the versions in force take on a listener. */
export function albRuleCount(listener: Listener, { isCompact }: Pick<Merged, "isCompact">): number {
  return isCompact ? compactCountOn(listener) : ruleCount(routesOn(listener).routes);
}

/** Like `albRuleCount`, but an uncompacted listener's redirects to HTTPS are left out. */
export function keptRuleCount(listener: Listener, { isCompact }: Pick<Merged, "isCompact">): number {
  return isCompact
    ? compactCountOn(listener)
    : ruleCount(keptRulesOn(listener).flatMap(({ rules }) => rules));
}

const compactCountOn = rememberWeakly((listener: Listener) =>
  compactRuleCount(routesOn(listener).routes, listener.members),
);

function placeRoutesOn(
  listener: Listener,
  members: readonly MemberRoutes[],
  room: BlockerRoom,
): RoutedListener & { readonly lackingRoom: readonly MemberId[] } {
  const inForce = listener.members.find(({ defaultBackend }) => defaultBackend);
  const owner = inForce && members.find(({ member }) => member === inForce.member);
  const placements = placeBlockers(members, listener.attached ? "outsider" : owner, room);
  const placed = (route: Route, own: MemberRoutes): PlacedRoute =>
    withFields(route, { member: own.member, actions: actionsOf(route, own, listener) });
  const moved = groupBy(
    placements.flatMap((it) =>
      it.moved.map(({ blocker, before }) => ({ ...placed(blocker, it.own), before })),
    ),
    ({ before }) => before?.conditions,
  );
  const byMember: PlacedRoute[] = [];
  for (const { own, rules } of placements)
    for (const route of rules) byMember.push(...(moved.get(route.conditions) ?? []), placed(route, own));
  const routes = inRankOrder([...byMember, ...(moved.get(undefined) ?? [])]);
  // A blocker becomes the default action only if no version in force has a default backend.
  // Where hosts are owned it would take their requests, and the 404 closes the path just as well.
  const last = placements.find(({ own, defaultBackend }) =>
    owner ? own === owner : defaultBackend && !listener.hosts,
  );
  const defaultActions =
    last?.defaultBackend && !listener.attached
      ? actionsOf(last.defaultBackend, last.own, listener)
      : [NOT_FOUND];
  const lackingRoom = placements.filter(({ isIncomplete }) => isIncomplete).map(({ own }) => own.member);
  const routed = { listener, routes, defaultActions, lackingRoom };
  if (!listener.hosts) return { ...routed, routes: withIsolation(routes, listener) };
  const fallback =
    last?.defaultBackend && !listener.attached
      ? placed({ ...last.defaultBackend, field: [], conditions: [] }, last.own)
      : undefined;
  const enforced = enforceOwnership(routes, fallback, listener, listener.hosts);
  return { ...routed, ...enforced, routes: withIsolation(enforced.routes, listener) };
}

/** `blocked` are the drafts for which blockers were added. */
function memberRoutesOn(
  listener: Listener,
  drafts: readonly Contribution[],
  withoutBlockers?: ReadonlySet<MemberId>,
): { readonly members: MemberRoutes[]; readonly blocked: Contribution[] } {
  const byMember = new Map(
    keptRulesOn(listener).map(({ version, rules }): [MemberId, MemberRoutes] => {
      const { member, order, defaultBackend, targetGroups, tls } = version;
      const unreachable = new Set(
        isHttps(listener) ? [] : targetGroups.filter(needsHttps).map(({ id }) => id),
      );
      return [member, { member, order, rules, defaultBackend, unreachable, tls }];
    }),
  );
  const closedIn = ({ rules }: ListenerRoutes): number =>
    rules.filter(({ authentication }) => authentication === "unavailable").length;
  const blocked: Contribution[] = [];
  for (const draft of drafts) {
    const { member, order, ports } = draft;
    const isAsked = isRanked(draft) ? hasListener(ports, listener) : hasHttpsPort(ports, listener.port);
    if (!byMember.has(member) && !isAsked) continue;
    const before = byMember.get(member) ?? { member, order, rules: [], unreachable: new Set<string>() };
    const block = isRanked(draft) ? withRankedBlockers : withBlockers;
    const all = block(before, versionOn(listener.port, draft), listener);
    const after = { ...before, ...(withoutBlockers?.has(member) ? withoutNewPaths(all, before) : all) };
    byMember.set(member, after);
    if (closedIn(after) > closedIn(before) || after.defaultBackend !== before.defaultBackend)
      blocked.push(draft);
  }
  return { members: inGroupOrder(byMember.values()), blocked };
}

function actionsOf(
  { action, authentication, rank }: Answer & Pick<Route, "rank">,
  { unreachable, tls }: MemberRoutes,
  listener: Listener,
): Action[] {
  if (isHttps(listener)) {
    if (authentication === "unavailable") return [UNAUTHENTICATED];
    return authentication ? [authentication, action] : [action];
  }
  // LBC serves an Ingress's path without its login on HTTP. A ranked route is never served so.
  if (authentication === "unavailable" && rank) return [UNAUTHENTICATED];
  if (authentication && tls?.authenticatesOn) return [redirectToHttps(tls.authenticatesOn)];
  const isUnreachable = targetsIn(action).some(
    (each) => "targetGroup" in each && unreachable.has(each.targetGroup),
  );
  return [isUnreachable ? NEEDS_HTTPS : action];
}

function noRoomForBlockers(words: Words): Problem {
  return {
    code: CLOSED.code,
    field: words.fieldOf("routes"),
    message:
      "The ALB has too little rule quota left to answer 503 on every path that asks for authentication.",
    fix: "Fix what keeps the current version out, or ask AWS to raise the quota.",
    effect: `None of those paths reaches this ${words.kind}'s backends, but another ${words.kind}'s wider rule may answer them.`,
  };
}

const NOT_YET_AUTHENTICATED: Problem = {
  field: [],
  message: "It asks for authentication that its version in force lacks.",
  fix: "Fix what keeps the current version out.",
  ...CLOSED,
};
