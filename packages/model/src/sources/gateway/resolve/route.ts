// The version of one route: an ALB rule for each match and each host, ranked as LBC orders them.

import { sumBy, uniq, uniqBy } from "es-toolkit";
import { hostConditions } from "../../../routing/hosts.ts";
import { split } from "../../../routing/split.ts";
import { groupBy } from "../../../spec/collections.ts";
import {
  idOfTarget,
  targetsIn,
  type Answer,
  type DeclaredTargetGroup,
  type Route,
} from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps } from "../../../spec/ports.ts";
import type { Expects } from "../../../stack/expectations.ts";
import type { Resolved } from "../../../stack/source.ts";
import { kubernetesHost } from "../../common/conditions.ts";
import { Report, type Reporter } from "../../common/report.ts";
import { declared } from "../../ingress/annotations/read.ts";
import { SHARE_HOSTS } from "../../ingress/annotations/rows/hosts.ts";
import { checkAnnotations } from "../annotations.ts";
import { UNSUPPORTED } from "../fields.ts";
import { rankOfHost, type Hostname } from "../hostnames.ts";
import { idOf, type GatewayRoute } from "../objects.ts";
import { hostsByPort, type ChildRoute, type PortHosts } from "../parents.ts";
import { rulesOf, type RouteRule } from "../routes/rules.ts";
import { ORDER, settingsFrom, type GatewayVersion } from "../version.ts";
import { discover } from "./certificates.ts";
import { NO_ROUTES, type ChildContext } from "./context.ts";
import { errorResponseOf, loginOverHttp, redirectProblem, resolveRule, type RuleAnswer } from "./rule.ts";
import type { RouteContext } from "./target-group.ts";

interface BuiltRule {
  /** Where the rule is invalid, these keep its matches and answer with an error, so that no other route gets its requests. */
  readonly routes: readonly (Route & { readonly lacksLogin?: true })[];
  readonly targetGroups: readonly DeclaredTargetGroup[];
  readonly isInvalid: boolean;
  readonly isServedNowhere: boolean;
}

/** The ports and hosts of the listeners that the route is attached to, and that have a certificate if they need one. */
export function placesOf(child: ChildRoute, { group, versionOf }: ChildContext): PortHosts[] {
  return hostsByPort(child, group.listeners, (listener) => !versionOf(listener)?.opensNoPort);
}

/** `tooLarge` is present if the route is not to be read at all. */
export function resolveRoute(
  child: ChildRoute,
  recorded: GatewayVersion | undefined,
  context: ChildContext & { readonly expects: Expects; readonly tooLarge?: Problem },
): Resolved {
  const { route } = child;
  const member = idOf(route);
  const report = new Report(member);
  checkAnnotations(route, report);
  for (const problem of [context.tooLarge ?? [], hostnameProblems(route)].flat()) report.error(problem);
  const own = {
    member,
    uid: route.uid,
    order: ORDER.route,
    generation: route.generation,
    opensNoPort: true,
  } as const;
  const places = context.tooLarge ? [] : placesOf(child, context).map(withValidHosts);
  const [lowestPort] = places;
  const certificates = certificatesFor(
    places,
    { member, recorded, field: ["spec", "hostnames"], report },
    context,
  );
  const isInvalid = report.errorCodes.size > 0;
  if (!lowestPort) {
    const draft = { ...own, settings: {}, ports: [], ...NO_ROUTES };
    return { draft, candidate: isInvalid ? undefined : draft, diagnostics: report.diagnostics };
  }

  const built = rulesOf(route).map((rule, at) =>
    buildRule(rule, at, places, { ...context, route, lowestPort }, report),
  );
  const routes = built.flatMap((it) => it.routes);
  const used = new Set(routes.flatMap(({ action }) => targetsIn(action).map(idOfTarget)));
  const invalidRules = built.filter((it) => it.isInvalid).length;
  const isAll = built.length > 0 && built.every((it) => it.isServedNowhere);
  const sharesHosts = declared(SHARE_HOSTS, [route.annotations]);
  const unmanagedAttributes = declared("albedo.ingress/unmanaged-attributes", [route.annotations]);
  const candidate: GatewayVersion = {
    ...own,
    settings: settingsFrom({ unmanagedAttributes }),
    ...certificates,
    ports: places.map(({ port, protocol }) => ({ port, protocol })),
    ...(sharesHosts?.length && { sharesHosts }),
    rules: routes.map(({ lacksLogin: _, ...it }) => it),
    targetGroups: uniqBy(
      built.flatMap((it) => it.targetGroups),
      ({ id }) => id,
    ).filter(({ id }) => used.has(id)),
    ...((invalidRules > 0 || isAll) && { dropped: { rules: invalidRules, isAll } }),
  };
  // The recorded version is better than one in which more rules answer with an error.
  const fallsBack =
    recorded !== undefined && recorded.rules.length > 0 && invalidRules > (recorded.dropped?.rules ?? 0);
  const rules = routes.map(({ lacksLogin, ...it }) =>
    lacksLogin ? { ...it, authentication: "unavailable" as const } : it,
  );
  return {
    draft: { ...candidate, rules },
    candidate: isInvalid || fallsBack ? undefined : candidate,
    diagnostics: report.diagnostics,
  };
}

/** How many ALB rules the route would need at least. */
export function sizeOfRoute(route: GatewayRoute, places: readonly PortHosts[]): number {
  const matches = sumBy(
    route.rules,
    (rule) => (rule as { matches?: unknown[] } | null)?.matches?.length || 1,
  );
  return (
    matches *
    Math.max(
      1,
      sumBy(places, ({ hosts }) => hosts.size),
    )
  );
}

function buildRule(
  rule: RouteRule,
  index: number,
  places: readonly PortHosts[],
  context: RouteContext,
  ofRoute: Reporter,
): BuiltRule {
  const { route } = context;
  let isInvalid = false;
  const report: Reporter = {
    warn: (problem) => ofRoute.warn(problem),
    error(problem) {
      isInvalid = true;
      ofRoute.error(problem);
    },
  };
  const answer = resolveRule(rule, context, report);
  const { action, login, tags } = answer;
  const hosts = uniq(places.flatMap((it) => [...it.hosts.keys()]));
  const matches = rule.matches.flatMap((match) =>
    hosts.flatMap((host) => {
      const conditions = conditionsOf(match, host, answer, report);
      return conditions ? [{ match, host, conditions }] : [];
    }),
  );

  const isValid = !isInvalid;
  const isServedOn = (port: PortHosts): boolean => {
    const problem = action.type === "redirect" ? redirectProblem(action, port, rule) : undefined;
    if (problem) report.error(problem);
    // Falling back would keep the rule open on every port, so this error alone does not count as invalid.
    const isUnguarded = login !== undefined && action.type !== "redirect" && !isHttps(port);
    if (isUnguarded) ofRoute.error(loginOverHttp(port, rule));
    return isValid && !problem && !isUnguarded;
  };
  const served = places.filter(isServedOn);
  const routes = matches.flatMap(({ match, host, conditions }) => {
    const age = [route.createdAt, keyOf(route), index, match.index, host ?? ""];
    const common = {
      field: match.field,
      conditions,
      rank: [...rankOfHost(host), ...match.rank, ...age],
      ...(tags && { tags }),
    };
    const transforms = answer.transformsFor(match);
    const working: Answer = {
      action,
      ...(login && { authentication: login }),
      ...(transforms.length > 0 && { transforms }),
    };
    const broken = { action: errorResponseOf(route), ...(login && { lacksLogin: true as const }) };
    const byOutcome = groupBy(
      places.filter((it) => it.hosts.has(host)),
      (it) => served.includes(it),
    );
    return [...byOutcome].map(([isServed, ports]) => ({
      ...common,
      ...(isServed ? working : broken),
      ...(ports.length < places.length && { ports: ports.map(({ port }) => port) }),
    }));
  });
  return { routes, targetGroups: answer.targetGroups, isInvalid, isServedNowhere: served.length === 0 };
}

/** Undefined if no ALB rule can have them. */
function conditionsOf(
  match: RouteRule["matches"][number],
  host: Hostname,
  { sources }: RuleAnswer,
  report: Reporter,
): Route["conditions"] | undefined {
  const refuse = (message: string, fix: string): undefined => {
    report.error({ code: UNSUPPORTED, field: match.field, message, fix });
    return undefined;
  };
  const limits = sources.filter(({ matchIndexes }) => matchIndexes?.includes(match.index) ?? true);
  if (limits.length > 1)
    refuse(
      "Its ListenerRuleConfiguration gives this match two source-ip conditions, and an ALB rule takes one.",
      "Make them one.",
    );
  const conditions = [
    ...hostConditions(host === undefined ? [] : [host]),
    ...match.conditions,
    ...limits.slice(0, 1).map(({ values }) => ({ field: "source-ip" as const, values })),
  ];
  const parts = split(conditions);
  return "value" in parts
    ? conditions
    : refuse(`No ALB rule can have this match: ${parts.error}.`, parts.fix ?? "");
}

function hostnameProblems({ hostnames }: GatewayRoute): Problem[] {
  return hostnames.flatMap((hostname, at) => {
    const parsed = kubernetesHost(hostname);
    if ("value" in parsed) return [];
    return [
      {
        code: UNSUPPORTED,
        field: ["spec", "hostnames", at],
        message: `This field is wrong: ${parsed.error}.`,
        fix: parsed.fix ?? "",
      },
    ];
  });
}

/** The draft of a route with a bad hostname still tells which paths of its other hosts need a login. */
function withValidHosts(place: PortHosts): PortHosts {
  return {
    ...place,
    hosts: new Map(
      [...place.hosts].filter(([host]) => host === undefined || "value" in kubernetesHost(host)),
    ),
  };
}

/** The certificates of the route's own hosts, on the listeners that find theirs by discovery. */
function certificatesFor(
  places: readonly PortHosts[],
  seeker: Parameters<typeof discover>[2],
  context: ChildContext,
): Pick<GatewayVersion, "settingsByPort" | "discoveredFor"> {
  const wanted = places.map((place) => ({
    place,
    hosts: [...place.hosts].flatMap(([host, listener]) =>
      host !== undefined && host !== listener.hostname && context.versionOf(listener)?.discovers
        ? [host]
        : [],
    ),
  }));
  const byPort = wanted.flatMap(({ place, hosts }) => {
    const certificates = discover(hosts, place, seeker, context);
    return certificates.length > 0 ? [[place.port, settingsFrom({ certificates })] as const] : [];
  });
  if (byPort.length === 0) return {};
  const isBest = context.settings.certificateDiscovery === "best";
  return {
    settingsByPort: Object.fromEntries(byPort),
    ...(isBest && { discoveredFor: uniq(wanted.flatMap(({ hosts }) => hosts)) }),
  };
}
