// A blocker is a rule that answers 503. When a member adds authentication in a version that is refused, its recorded
// version would keep serving those paths to anyone. Blockers close the paths until the new version is accepted.

import { pick, uniqBy } from "es-toolkit";
import {
  compareRanks,
  inRankOrder,
  UNAUTHENTICATED,
  type Answer,
  type Contribution,
  type ListenerRoutes,
  type Route,
} from "../spec/contribution.ts";
import { hasListener, isHttps, type ListenPort } from "../spec/ports.ts";
import { covers, keyOfMatch } from "../routing/matches.ts";
import { reachesOverlap, reachOf } from "../routing/reach.ts";
import { isLoop } from "../routing/redirects.ts";

export const BLOCKER: Answer = { action: UNAUTHENTICATED, authentication: "unavailable" };

/** Whether the rule was added by `withBlockers`, and so is not counted with any version in force. */
export function isBlocker({ action }: Answer): boolean {
  return action === BLOCKER.action;
}

/**
 * Adds blockers to the routes of the member's version in force. `own` is empty if the member has no such version.
 * `draft` is what the member asks for now.
 */
export function withBlockers(
  own: ListenerRoutes,
  draft: ListenerRoutes,
  listener: ListenPort,
): ListenerRoutes {
  const live = (routes: readonly Route[]): Route[] => routes.filter((route) => !isLoop(route, listener));
  const servesOpenly = [...live(own.rules), own.defaultBackend].some((answer) => answer && isOpen(answer));
  // Valid authentication needs no blocker if the member serves nothing openly. A blocker would only take siblings' requests.
  const needsBlocker = ({ authentication }: Answer): boolean =>
    authentication === "unavailable" || (authentication !== undefined && servesOpenly);

  const wanted = live(draft.rules).map((route) => ({ route, key: keyOfMatch(route.conditions) }));
  const ranks = new Map(wanted.map(({ key }, rank) => [key, rank] as const).reverse());
  // A rule may go before a blocker if the draft still puts it first, or if it was removed but authenticates.
  let behind = own.rules.map((route) => ({
    route,
    rank: ranks.get(keyOfMatch(route.conditions)) ?? (isOpen(route) ? Infinity : -1),
  }));
  const rules: Route[] = [];
  for (const [rank, { route, key }] of wanted.entries()) {
    if (!needsBlocker(route) || ranks.get(key) !== rank) continue;
    const cover = behind.findIndex((each) => each.rank === rank && !isOpen(each.route));
    const goesFirst = (each: { readonly rank: number }, index: number): boolean =>
      each.rank < rank && (cover < 0 || index < cover);
    for (const first of behind.filter(goesFirst)) rules.push(first.route);
    rules.push(behind[cover]?.route ?? { ...pick(route, ["field", "conditions", "rank"]), ...BLOCKER });
    behind = behind.filter((each, index) => index !== cover && !goesFirst(each, index));
  }

  const current = own.defaultBackend;
  const closesDefault =
    draft.defaultBackend && needsBlocker(draft.defaultBackend) && (!current || isOpen(current));
  return {
    rules: [...rules, ...behind.map(({ route }) => route)],
    defaultBackend: closesDefault ? BLOCKER : current,
  };
}

/** Like `withBlockers`. No blocker can go before a rule that outranks it, so such a rule is closed itself. */
export function withRankedBlockers(
  own: ListenerRoutes,
  draft: ListenerRoutes & Pick<Contribution, "ports">,
  listener: ListenPort,
): ListenerRoutes {
  const servesOpenly = (route: Route): boolean => isOpen(route) && !isServerError(route);
  const isAnyOpen = own.rules.some(servesOpenly);
  const needsBlocker = ({ authentication, action }: Route): boolean =>
    authentication === "unavailable" ||
    (authentication !== undefined && isAnyOpen && (isHttps(listener) || action.type !== "redirect"));
  const keyOf = ({ conditions }: Route): string => keyOfMatch(conditions);
  const wanted = uniqBy(inRankOrder(draft.rules), keyOf);
  const positions = new Map(wanted.map((route, at) => [keyOf(route), at]));
  // A listener that the draft is not on may not admit its hosts. A blocker there takes the rank of the member's own rule
  // that covers it, and so only that rule's requests. With no such rule there is no blocker.
  const rankOf = ({ conditions, rank }: Route): Route["rank"] =>
    hasListener(draft.ports, listener)
      ? rank
      : inRankOrder(own.rules).find((it) => covers(it.conditions, conditions))?.rank;
  const guarded = wanted.flatMap((route, at) =>
    needsBlocker(route) ? [{ ...route, at, rank: rankOf(route) }] : [],
  );

  const isExposed = (route: Route): boolean => {
    const position = positions.get(keyOf(route)) ?? Infinity;
    const bypasses = ({ conditions, rank }: Route): boolean =>
      reachesOverlap(reachOf(route.conditions), reachOf(conditions)) &&
      (!rank || compareRanks(route.rank ?? [], rank) < 0);
    // A rule that the draft still puts first stays open.
    return guarded.some((it) => it.at === position || (it.at < position && bypasses(it)));
  };
  const kept = own.rules.map((route): Route =>
    servesOpenly(route) && isExposed(route) ? { ...route, authentication: "unavailable" } : route,
  );
  const present = new Set(own.rules.map(keyOf));
  const blockers = guarded
    .filter((route) => route.rank && !present.has(keyOf(route)))
    .map((route) => ({ ...pick(route, ["field", "conditions", "rank"]), ...BLOCKER }));
  return { rules: inRankOrder([...blockers, ...kept]) };
}

/** Keeps only the blockers whose conditions the version in force has too, and that AWS has therefore accepted. */
export function withoutNewPaths(blocked: ListenerRoutes, own: ListenerRoutes): ListenerRoutes {
  const served = new Set(own.rules.map(({ conditions }) => keyOfMatch(conditions)));
  return { ...blocked, rules: blocked.rules.filter(({ conditions }) => served.has(keyOfMatch(conditions))) };
}

export function isServerError({ action }: Answer): boolean {
  return action.type === "fixed-response" && action.statusCode.startsWith("5") && action.body === undefined;
}

export function isOpen({ authentication }: Answer): boolean {
  return authentication === undefined;
}
