// A member that stays on its recorded version, because it is moving away or awaits approval, still gets its new guards.
// Nothing here may widen access: the same edit may drop a login because the new ALB will be private.

import { partition, pick } from "es-toolkit";
import { Comparisons } from "../routing/comparisons.ts";
import { commonSources, intersect, overlapsWith } from "../routing/intersect.ts";
import { keyOfMatch, type Match } from "../routing/matches.ts";
import { reachesOverlap, reachOf } from "../routing/reach.ts";
import { withinSourceLimits } from "../routing/source-limits.ts";
import { uniqueBy } from "../spec/collections.ts";
import {
  answersOf,
  isSameVersion,
  redirectsToHttps,
  stricterAuthentication,
  unavailable,
  type Answer,
  type Contribution,
  type ListenerRoutes,
  type Route,
} from "../spec/contribution.ts";
import { diagnose, type Diagnostic } from "../spec/diagnostic.ts";
import { kindOfMember } from "../spec/member.ts";
import { hasListener, hasPort, isHttps, type ListenPort } from "../spec/ports.ts";
import { NO_WEB_ACL, type MemberSettings, type SettingName } from "../spec/shared-settings.ts";
import { accessOf, lostGuards, type LostGuard } from "./access.ts";
import type { Context } from "./context.ts";
import type { Source } from "./source.ts";

/** No connection can come from this address. */
export const NOWHERE = "0.0.0.0/32";

/** Enough to divide a member of about 150 ordinary rules exactly. */
const STEPS_PER_OLD_RULE = 2500;

const CLOSED_ROUTE: Answer = { action: unavailable("This route is closed") };

interface Tightened {
  readonly version: Contribution;
  readonly warnings: readonly Diagnostic[];
}

/** For a member that may change what the whole ALB does. */
export function tightenOnWholeAlb(inRecord: Contribution, draft: Contribution, context: Context): Tightened {
  const { source } = context.stack;
  const recorded = untightened(inRecord);
  const wanted = (draft.settings.mutualAuthentication?.value ?? []).filter(({ mode }) => mode === "verify");
  // A port that the draft drops is closed at once if clients could use it to bypass the draft's HTTPS or mutual TLS.
  const isBypass = (it: ListenPort): boolean =>
    !hasListener(draft.ports, it) &&
    (isHttps(it) ? wanted.length === draft.ports.length : draft.ports.some(isHttps));
  const kept = recorded.ports.filter((it) => !isBypass(it));
  const isUpgraded = kept.length < recorded.ports.length || (redirectsToHttps(draft) && !kept.every(isHttps));
  const added = isUpgraded ? draft.ports.filter((it) => isHttps(it) && !hasPort(kept, it.port)) : [];
  const mutualTls = uniqueBy(
    [...(recorded.settings.mutualAuthentication?.value ?? []), ...wanted],
    ({ port }) => port,
  );
  const version = {
    ...recorded,
    ...tightenRoutes(recorded, draft),
    ports: [...kept, ...added].sort((a, b) => a.port - b.port),
    ...(added.length > 0 && draft.tls && { tls: draft.tls }),
    ...(draft.settingsByPort && { settingsByPort: withPortGuards(recorded, draft) }),
    settings: {
      ...recorded.settings,
      ...guardsAmong(draft.settings, ["sslRedirect", "sslPolicy", "webAcl", "namedWebAcl", "shield"]),
      ...(wanted.length > 0 && { mutualAuthentication: source.settingOf("mutualAuthentication", mutualTls) }),
      ...(added.length > 0 && guardsAmong(draft.settings, ["certificates"])),
      ...commonSourcesOf(recorded, draft, source),
    },
  };
  const [before, groups] = [recorded, draft].map(({ settings }) => settings.securityGroups?.value.join());
  const unmet = groups && groups !== before ? [`the security groups ${groups}`] : [];
  return { version: derivedFrom(recorded, version), warnings: warningsOf(recorded, unmet, false, context) };
}

/** Guards are always added to the version from before the hold or the move, so that a mistyped one can be corrected. */
function untightened(version: Contribution): Contribution {
  return version.untightened ? { ...version.untightened, uid: version.uid } : version;
}

function derivedFrom(recorded: Contribution, version: Contribution): Contribution {
  if (isSameVersion(version, recorded)) return version;
  const closedPorts = recorded.ports.map(({ port }) => port).filter((port) => !hasPort(version.ports, port));
  return { ...version, ...(closedPorts.length > 0 && { closedPorts }), untightened: recorded };
}

function warningsOf(
  { member }: Contribution,
  unmet: readonly string[],
  isClosed: boolean,
  { words }: Context,
): Diagnostic[] {
  if (unmet.length === 0) return [];
  const problem = {
    code: "GuardNotOnOldAlb",
    field: words.fieldOf("settings"),
    message: `The ALB that this ${kindOfMember(member, words.kind)} is leaving cannot safely be given ${unmet.join("; ")}.`,
    fix: "Finish the change, and point DNS at the new hostname.",
    effect: isClosed
      ? "The routes that lack it on the old ALB are closed, and answer 503."
      : "The old ALB serves without it until it is retired.",
  };
  return [diagnose(words.kind, "warning", member, problem)];
}

/**
 * For a member that is leaving an ALB which others keep using. Its new CIDRs or web ACL would cut off the other
 * members' clients here. So the guards apply to the leaving member's routes only, or else those routes are closed.
 */
export function tightenOwnRoutes(
  inRecord: Contribution,
  draft: Contribution,
  others: readonly Contribution[],
  context: Context,
): Tightened {
  const { settings } = context;
  const recorded = untightened(inRecord);
  const wanted = accessOf(draft, [], settings);
  const secure = recorded.ports.filter(isHttps);
  const inForce = accessOf(recorded, others, settings);
  const isUpgraded =
    draft.ports.some(isHttps) &&
    inForce.ports.some(
      (it) => !isHttps(it) && !it.redirects && (!hasPort(draft.ports, it.port) || redirectsToHttps(draft)),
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
    (has("webAcl") && inForce.webAcl === undefined) ||
    (has("mutualTls") &&
      inForce.ports.some((it) => hasPort(ports, it.port) && !it.redirects && !it.trustStore)) ||
    (has("sources") && sources.some((source) => source.startsWith("pl-"))) ||
    (isUpgraded && secure.length === 0 && (redirectsToHttps(draft) || hasAuthentication));
  const tightened = tightenRoutes(recorded, draft);
  const restrict = (route: Route): Route[] => {
    if (mustClose) return [closed(route)];
    const conditions = intersect(route.conditions, [{ field: "source-ip", values: sources }]);
    if (conditions === "unknown") return [closed(route)];
    return conditions === "none" ? [] : [{ ...route, conditions }];
  };
  const isRestricted = mustClose || has("sources");
  const version = {
    ...recorded,
    ports,
    rules: isRestricted ? tightened.rules.flatMap(restrict) : tightened.rules,
    ...(tightened.defaultBackend && {
      defaultBackend: isRestricted ? CLOSED_ROUTE : tightened.defaultBackend,
    }),
  };
  // A default action takes no source condition, and a rule in its place would take the siblings' requests.
  const isClosed = mustClose || (isRestricted && tightened.defaultBackend !== undefined);
  const unmet = missing.filter(({ type }) => type !== "sources" || isClosed).map(({ text }) => text);
  return {
    version: derivedFrom(recorded, version),
    warnings: warningsOf(recorded, unmet.length === 0 && isClosed ? ["HTTPS"] : unmet, isClosed, context),
  };
}

/** Those of the named settings that limit access. A setting that switches a guard off is left out. */
export function guardsAmong(settings: MemberSettings, names: readonly SettingName[]): MemberSettings {
  const limitsAccess = (name: SettingName): boolean => {
    const value = settings[name]?.value;
    if (name === "scheme") return value === "internal";
    if (name === "mutualAuthentication")
      return settings[name]?.value.every(({ mode }) => mode === "verify") ?? false;
    return Boolean(value) && value !== NO_WEB_ACL;
  };
  return pick(settings, names.filter(limitsAccess));
}

/** The settings that admit only the clients which both versions admit. */
function commonSourcesOf(recorded: Contribution, draft: Contribution, source: Source): MemberSettings {
  const sourcesIn = ({ settings: { inboundCidrs, prefixLists } }: Contribution): string[] =>
    [inboundCidrs, prefixLists].flatMap((setting) => setting?.value ?? []);
  const [before, after] = [sourcesIn(recorded), sourcesIn(draft)];
  if (after.length === 0) return {};
  const common = before.length === 0 ? after : commonSources(before, after);
  if (common.join() === before.join()) return {};
  // An empty list would admit everyone.
  const [lists, cidrs] = partition(common.length > 0 ? common : [NOWHERE], (it) => it.startsWith("pl-"));
  return {
    inboundCidrs: source.settingOf("inboundCidrs", cidrs),
    prefixLists: source.settingOf("prefixLists", lists),
  };
}

/** The recorded routes and backends, behind the draft's logins, fixed responses, redirects and source conditions. */
function tightenRoutes(recorded: Contribution, draft: Contribution): ListenerRoutes {
  const { rules, defaultBackend } = recorded;
  if (!answersOf(draft).some(isGuard)) return { rules, ...(defaultBackend && { defaultBackend }) };

  const old: readonly (Answer & Pick<Route, "conditions">)[] = [
    ...rules,
    ...(defaultBackend ? [{ ...defaultBackend, conditions: [] }] : []),
  ];
  const tightened: Route[] = [];
  const taken: Match[] = [];
  const comparisons = new Comparisons(STEPS_PER_OLD_RULE * (old.length + 10));
  const oldRulesFor = withinSourceLimits(
    draft.rules,
    old,
    ({ action }) => [action],
    (rule, conditions) => ({ ...rule, ...CLOSED_ROUTE, conditions }),
  );
  for (const [position, route] of draft.rules.entries()) {
    const { overlaps, isExact } = overlapsWith(route.conditions, oldRulesFor(position), taken, comparisons);
    if (comparisons.isExhausted) return tightenRoughly(recorded, draft);
    const parts = overlaps.map(({ conditions, old: before }) =>
      guardedRoute(route, { ...before, field: route.field, conditions }),
    );
    if (!isExact && isGuard(route)) parts.push(closed(route));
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
  const unguardedDefault = bySource.length > 0 ? CLOSED_ROUTE : defaultBackend;
  return {
    rules: [...tightened, ...remaining.map((route) => guardedRoute(wanted, route))],
    ...(defaultBackend && {
      defaultBackend: wanted ? guardedLike(wanted, defaultBackend) : unguardedDefault,
    }),
  };
}

/** For rules that are too many to divide among each other: closes each old route that a different guarded route may overlap. */
function tightenRoughly(recorded: Contribution, draft: Contribution): ListenerRoutes {
  const guards = draft.rules.filter(isGuard);
  const rules = recorded.rules.map((route): Route => {
    const reach = reachOf(route.conditions);
    const first = guards.find((guard) => reachesOverlap(reachOf(guard.conditions), reach));
    if (first && keyOfMatch(first.conditions) !== keyOfMatch(route.conditions)) return closed(route);
    return guardedRoute(first ?? draft.defaultBackend, route);
  });
  return { rules, ...(recorded.defaultBackend && { defaultBackend: CLOSED_ROUTE }) };
}

function closed({ field, conditions }: Route): Route {
  return { field, conditions, ...CLOSED_ROUTE };
}

function guardedRoute(wanted: Answer | undefined, old: Route): Route {
  return wanted ? { ...guardedLike(wanted, old), field: old.field, conditions: old.conditions } : old;
}

/** A fixed response or a redirect takes effect at once. A forward keeps the old answer, with the stricter login. */
function guardedLike(wanted: Answer, old: Answer & Pick<Route, "transforms">): typeof old {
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

/** A port that the recorded version says nothing of gets all of the draft's settings, as it may be opened meanwhile. */
function withPortGuards(recorded: Contribution, draft: Contribution): Contribution["settingsByPort"] {
  const tightened = Object.entries(draft.settingsByPort ?? {}).map(([port, wanted]) => {
    const before = recorded.settingsByPort?.[port];
    return [port, before ? { ...before, ...guardsAmong(wanted, ["sslPolicy"]) } : wanted] as const;
  });
  return { ...recorded.settingsByPort, ...Object.fromEntries(tightened) };
}
