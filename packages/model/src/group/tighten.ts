// A member that stays on its recorded version, because it is moving away or awaits approval, still gets its new guards.
// Nothing here may widen access: the same edit may drop a login because the new ALB will be private.

import { declared, type Texts } from "../annotations/read.ts";
import type { Name } from "../annotations/table.ts";
import { NO_WEB_ACL } from "../annotations/values.ts";
import {
  answersOf,
  stricterAuthentication,
  unavailable,
  type Answer,
  type Contribution,
  type Route,
} from "../contribution.ts";
import { diagnose, type Diagnostic } from "../diagnostic.ts";
import { hasPort, isHttps } from "../ports.ts";
import { Comparisons } from "../rules/comparisons.ts";
import { commonSources, intersect, overlapsWith } from "../rules/intersect.ts";
import { keyOfMatch, type Match } from "../rules/matches.ts";
import { reachesOverlap, reachOf } from "../rules/reach.ts";
import type { Settings } from "../settings.ts";
import { accessOf, lostGuards, type LostGuard } from "./access.ts";

/** No connection can come from this address. */
export const NOWHERE = "0.0.0.0/32";

/** Enough to divide an Ingress of some 150 ordinary rules exactly. */
const STEPS_PER_OLD_RULE = 2500;

const CLOSED: Answer = { action: unavailable("This route is closed") };

/** For a member that may change what the whole ALB does. */
export function tightenOnWholeAlb(recorded: Contribution, draft: Contribution): Contribution {
  const isUpgraded =
    draft.ports.some(isHttps) &&
    recorded.ports.some((it) => !isHttps(it) && (!hasPort(draft.ports, it.port) || redirects(draft)));
  const kept = recorded.ports.filter((it) => isHttps(it) || draft.ports.some((port) => isSame(port, it)));
  const added = draft.ports.filter((it) => isHttps(it) && !hasPort(kept, it.port));
  return {
    ...recorded,
    ...tightenRoutes(recorded, draft),
    ports: isUpgraded ? [...kept, ...added].sort((a, b) => a.port - b.port) : recorded.ports,
    claims: {
      ...recorded.claims,
      ...guardClaims(draft.claims, ["ssl-redirect", "ssl-policy", "mutual-authentication"]),
      ...guardClaims(draft.claims, ["wafv2-acl-arn", "wafv2-acl-name", "shield-advanced-protection"]),
      ...(isUpgraded && added.length > 0 && guardClaims(draft.claims, ["certificate-arn"])),
      ...commonSourceClaims(recorded.claims, draft.claims),
    },
  };
}

/**
 * For a member that is leaving an ALB which others keep using. Its new CIDRs or web ACL are meant for its new ALB, and
 * here they would cut off the others' clients. So they are applied to its own routes, or else those routes are closed.
 */
export function tightenOwnRoutes(
  recorded: Contribution,
  draft: Contribution,
  others: readonly Contribution[],
  settings: Settings,
): { readonly version: Contribution; readonly warnings: readonly Diagnostic[] } {
  const wanted = accessOf(draft, [], settings);
  const secure = recorded.ports.filter(isHttps);
  const inForce = accessOf(recorded, others, settings);
  const isUpgraded =
    draft.ports.some(isHttps) &&
    inForce.ports.some(
      (it) => !isHttps(it) && !it.redirects && (!hasPort(draft.ports, it.port) || redirects(draft)),
    );
  const ports = isUpgraded && secure.length > 0 ? secure : recorded.ports;
  const missing = lostGuards(wanted, {
    ...inForce,
    ports: inForce.ports.filter((it) => hasPort(ports, it.port)),
  });
  const has = (type: LostGuard["type"]): boolean => missing.some((it) => it.type === type);

  const sources = wanted.ports[0]?.sources ?? [];
  const hasAuthentication = answersOf(draft).some(({ authentication }) => authentication);
  const mustClose =
    has("webAcl") ||
    has("mutualTls") ||
    (has("sources") && sources.some((source) => source.startsWith("pl-"))) ||
    (isUpgraded && secure.length === 0 && (redirects(draft) || hasAuthentication));
  const tightened = tightenRoutes(recorded, draft);
  const restrict = (route: Route): Route[] => {
    if (mustClose) return [{ field: route.field, conditions: route.conditions, ...CLOSED }];
    const conditions = intersect(route.conditions, [{ field: "source-ip", values: sources }]);
    if (conditions === "unknown") return [{ field: route.field, conditions: route.conditions, ...CLOSED }];
    return conditions === "none" ? [] : [{ ...route, conditions }];
  };
  const isRestricted = mustClose || has("sources");
  const version = {
    ...recorded,
    ports,
    rules: isRestricted ? tightened.rules.flatMap(restrict) : tightened.rules,
    ...(tightened.defaultBackend && { defaultBackend: isRestricted ? CLOSED : tightened.defaultBackend }),
  };
  const unmet = missing.filter(({ type }) => type !== "sources" || mustClose).map(({ text }) => text);
  if (unmet.length === 0 && !mustClose) return { version, warnings: [] };
  const warning = diagnose("warning", recorded.ingress, {
    code: "GuardNotOnOldAlb",
    field: ["metadata", "annotations"],
    message: `Its old ALB is shared with other Ingresses, and cannot give this one alone ${unmet.join("; ") || "HTTPS"}.`,
    fix: "Point its DNS records at the new hostname.",
    effect: mustClose
      ? "Its routes on the old ALB are closed, and answer 503."
      : "The old ALB serves it as before until its routes there are retired.",
  });
  return { version, warnings: [warning] };
}

/** Those of the named claims that limit access. A claim that switches a guard off is left out. */
export function guardClaims(claims: Texts, names: readonly Name[]): Texts {
  const limitsAccess = (name: Name): boolean => {
    const value: unknown = declared(name, [claims]);
    if (name === "scheme") return value === "internal";
    if (name === "mutual-authentication")
      return declared(name, [claims])?.every(({ mode }) => mode === "verify") ?? false;
    return Boolean(value) && value !== NO_WEB_ACL;
  };
  return Object.fromEntries(names.filter(limitsAccess).map((name) => [name, claims[name] ?? ""]));
}

function commonSourceClaims(recorded: Texts, draft: Texts): Texts {
  const sourcesIn = (claims: Texts): string[] => [
    ...(declared("inbound-cidrs", [claims]) ?? []),
    ...(declared("security-group-prefix-lists", [claims]) ?? []),
  ];
  const [before, after] = [sourcesIn(recorded), sourcesIn(draft)];
  if (after.length === 0) return {};
  const common = before.length === 0 ? after : commonSources(before, after);
  if (common.join() === before.join()) return {};
  // An empty list would admit everyone.
  const sources = common.length > 0 ? common : [NOWHERE];
  return {
    "inbound-cidrs": sources.filter((source) => !source.startsWith("pl-")).join(),
    "security-group-prefix-lists": sources.filter((source) => source.startsWith("pl-")).join(),
  };
}

/** The recorded routes and backends, behind the draft's logins, fixed responses, redirects and source conditions. */
function tightenRoutes(
  recorded: Contribution,
  draft: Contribution,
): Pick<Contribution, "rules" | "defaultBackend"> {
  const { rules, defaultBackend } = recorded;
  if (!answersOf(draft).some(isGuard)) return { rules, ...(defaultBackend && { defaultBackend }) };

  const old = [...rules, ...(defaultBackend ? [{ ...defaultBackend, conditions: [] }] : [])];
  const tightened: Route[] = [];
  const taken: Match[] = [];
  const comparisons = new Comparisons(STEPS_PER_OLD_RULE * (old.length + 10));
  for (const route of draft.rules) {
    const { field } = route;
    const { overlaps, isExact } = overlapsWith(route.conditions, old, taken, comparisons);
    if (comparisons.isExhausted) return tightenRoughly(recorded, draft);
    const parts = overlaps.map(({ conditions, old: before }): Route => ({
      ...guardedLike(route, before),
      field,
      conditions,
    }));
    if (!isExact && isGuard(route)) parts.push({ field, conditions: route.conditions, ...CLOSED });
    tightened.push(...parts);
    taken.push(...parts.map(({ conditions }) => conditions));
  }
  // An old route that the draft gives a source condition must not stay behind it for all other clients.
  const bySource = draft.rules.filter(hasSourceCondition).map(({ conditions }) => conditions);
  const isReplaced = ({ conditions }: Route): boolean =>
    taken.some((match) => comparisons.covers(match, conditions)) ||
    bySource.some(
      (match) =>
        comparisons.mayOverlap(match, conditions) &&
        (comparisons.isExhausted ||
          comparisons.covers(match, conditions) ||
          intersect(match, conditions) !== "none"),
    );
  const wanted = draft.defaultBackend;
  const remaining = rules.filter((route) => !isReplaced(route));
  if (comparisons.isExhausted) return tightenRoughly(recorded, draft);
  return {
    rules: [
      ...tightened,
      ...remaining.map((route) =>
        wanted ? { ...guardedLike(wanted, route), field: route.field, conditions: route.conditions } : route,
      ),
    ],
    ...(defaultBackend && {
      defaultBackend: wanted
        ? guardedLike(wanted, defaultBackend)
        : bySource.length > 0
          ? CLOSED
          : defaultBackend,
    }),
  };
}

/** For rules that are too many to divide among each other: an old route that another match may guard is closed. */
function tightenRoughly(
  recorded: Contribution,
  draft: Contribution,
): Pick<Contribution, "rules" | "defaultBackend"> {
  const guards = draft.rules.filter(isGuard);
  const rules = recorded.rules.map((route): Route => {
    const { field, conditions } = route;
    const reach = reachOf(conditions);
    const first = guards.find((guard) => reachesOverlap(reachOf(guard.conditions), reach));
    const wanted = first ?? draft.defaultBackend;
    if (first && keyOfMatch(first.conditions) !== keyOfMatch(conditions))
      return { field, conditions, ...CLOSED };
    return wanted ? { ...guardedLike(wanted, route), field, conditions } : route;
  });
  return { rules, ...(recorded.defaultBackend && { defaultBackend: CLOSED }) };
}

/** A fixed response or a redirect takes effect at once. A forward keeps the old answer, with the stricter login. */
function guardedLike(
  wanted: Answer,
  old: Answer & Pick<Route, "transforms">,
): Answer & Pick<Route, "transforms"> {
  const authentication = stricterAuthentication(wanted.authentication, old.authentication);
  const keepsAnswer = wanted.action.type === "forward";
  return {
    action: keepsAnswer ? old.action : wanted.action,
    ...(keepsAnswer && old.transforms && { transforms: old.transforms }),
    ...(authentication && { authentication }),
  };
}

function isGuard(answer: Answer | Route): boolean {
  return (
    answer.authentication !== undefined ||
    answer.action.type !== "forward" ||
    ("conditions" in answer && hasSourceCondition(answer))
  );
}

function hasSourceCondition({ conditions }: Route): boolean {
  return conditions.some(({ field }) => field === "source-ip");
}

function redirects({ claims }: Contribution): boolean {
  return "ssl-redirect" in claims;
}

function isSame(left: Contribution["ports"][number], right: Contribution["ports"][number]): boolean {
  return left.port === right.port && left.protocol === right.protocol;
}
