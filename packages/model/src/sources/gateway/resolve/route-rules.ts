// The ALB rules for one rule of a route: one for each match and each host, ranked as LBC orders them.

import { uniq } from "es-toolkit";
import { hostConditions } from "../../../routing/hosts.ts";
import { goesNowhere } from "../../../routing/redirects.ts";
import { split } from "../../../routing/split.ts";
import type { Redirect } from "../../../spec/alb.ts";
import { groupBy } from "../../../spec/collections.ts";
import type { Answer, DeclaredTargetGroup, Route } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps, type ListenPort } from "../../../spec/ports.ts";
import { needsHttps } from "../../../stack/merge.ts";
import type { Reporter } from "../../common/report.ts";
import { UNSUPPORTED } from "../fields.ts";
import { rankOfHost, type Hostname } from "../hostnames.ts";
import { ageOf } from "../objects.ts";
import type { PortHosts } from "../parents.ts";
import type { PlacedMatch, RouteRule } from "../routes/rules.ts";
import { errorResponseOf, resolveRule, type RuleAnswer } from "./rule.ts";
import type { RouteContext } from "./target-group.ts";

export interface BuiltRule {
  /** Where the rule is invalid, these keep its matches and answer with an error, so that no other route gets its requests. */
  readonly routes: readonly (Route & { readonly lacksLogin?: true })[];
  readonly targetGroups: readonly DeclaredTargetGroup[];
  readonly isInvalid: boolean;
  readonly isServedNowhere: boolean;
}

export function buildRule(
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
  if (answer.sources.some(({ matchIndexes }) => matchIndexes?.every((at) => at >= rule.matchCount)))
    report.warn({ ...LIMITS_NO_MATCH, field: [...rule.field, "filters"] });
  const hosts = uniq(places.flatMap((it) => [...it.hosts.keys()]));
  const matches = rule.readMatches().matches.flatMap((match) =>
    hosts.flatMap((host) => {
      const conditions = conditionsOf(match, host, answer, report);
      return conditions ? [{ match, host, conditions }] : [];
    }),
  );

  const isValid = !isInvalid;
  const isServedOn = (port: PortHosts): boolean => {
    const problem =
      action.type === "redirect" ? redirectProblem(action, port, rule) : http2Problem(answer, port, rule);
    if (problem) report.error(problem);
    // This error alone is no reason to fall back, because the rule is served with its login on the HTTPS ports.
    const isUnguarded = login !== undefined && action.type !== "redirect" && !isHttps(port);
    if (isUnguarded && isValid) ofRoute.error(loginOverHttp(port, rule));
    return isValid && !problem && !isUnguarded;
  };
  const served = new Set(places.filter(isServedOn));
  const broken = { action: errorResponseOf(route), ...(login && { lacksLogin: true as const }) };
  const routes = matches.flatMap(({ match, host, conditions }) => {
    const rank = [
      ...rankOfHost(host),
      ...match.rank,
      ageOf(route),
      keyOf(route),
      index,
      match.index,
      host ?? "",
    ];
    const transforms = answer.transformsFor(match);
    const working: Answer = {
      action,
      ...(login && { authentication: login }),
      ...(transforms.length > 0 && { transforms }),
    };
    const byOutcome = groupBy(
      places.filter((it) => it.hosts.has(host)),
      (it) => served.has(it),
    );
    return [...byOutcome].map(([isServed, ports]) => ({
      field: match.field,
      conditions,
      rank,
      ...(tags && { tags }),
      ...(isServed ? working : broken),
      ...(answer.lacksConfiguration && { lacksLogin: true as const }),
      ...(ports.length < places.length && { ports: ports.map(({ port }) => port) }),
    }));
  });
  const isServedNowhere = served.size === 0;
  return { routes, targetGroups: isServedNowhere ? [] : answer.targetGroups, isInvalid, isServedNowhere };
}

/** Undefined if no ALB rule can have them. */
function conditionsOf(
  match: PlacedMatch,
  host: Hostname,
  { sources }: RuleAnswer,
  report: Reporter,
): Route["conditions"] | undefined {
  const refuse = (message: string, fix: string): void =>
    report.error({ code: UNSUPPORTED, field: match.field, message, fix });
  const limits = sources.filter(({ matchIndexes }) => matchIndexes?.includes(match.index) ?? true);
  if (limits.length > 1)
    refuse(
      "Its ListenerRuleConfiguration gives this match two source-ip conditions, and an ALB rule takes one.",
      "Make them one.",
    );
  const own = [...hostConditions(host === undefined ? [] : [host]), ...match.conditions];
  const conditions = [
    ...own,
    ...limits.slice(0, 1).map(({ values }) => ({ field: "source-ip" as const, values })),
  ];
  const parts = split(conditions);
  if ("value" in parts) return conditions;
  refuse(`No ALB rule can have this match: ${parts.error}.`, parts.fix ?? "");
  // The rule is now invalid. It keeps its match for every client, so that those requests are not served with no guard.
  return limits.length > 0 && "value" in split(own) ? own : undefined;
}

/** Why AWS would refuse the redirect on this listener, if it would. */
function redirectProblem(
  redirect: Redirect,
  listener: ListenPort,
  { field }: RouteRule,
): Problem | undefined {
  const about = { code: UNSUPPORTED, field: [...field, "filters"] };
  const attachElsewhere = "Attach the route only to the other listeners, by sectionName in parentRefs.";
  if (isHttps(listener) && redirect.protocol === "HTTP")
    return {
      ...about,
      message: `An ALB cannot redirect from HTTPS, on port ${listener.port}, to HTTP.`,
      fix: attachElsewhere,
    };
  if (!goesNowhere(redirect, listener)) return undefined;
  return {
    ...about,
    message: `On port ${listener.port} this redirect keeps the scheme, hostname, port and full path, so AWS refuses it as a loop.`,
    fix: `${attachElsewhere} Or change one of those four.`,
  };
}

function loginOverHttp({ port }: ListenPort, { field }: RouteRule): Problem {
  return {
    code: UNSUPPORTED,
    field: [...field, "filters"],
    message: `This rule asks for a login, which an ALB cannot add on the HTTP port ${port}.`,
    fix: "Attach the route only to HTTPS listeners, by sectionName in parentRefs, and redirect HTTP with another route.",
    effect: "On that port the rule answers with an error.",
  };
}

/** The route's lowest port decides the protocol version, so a higher HTTP port may be unable to carry it. */
function http2Problem(
  { action, targetGroups }: RuleAnswer,
  listener: ListenPort,
  { field }: RouteRule,
): Problem | undefined {
  const group = isHttps(listener) || action.type !== "forward" ? undefined : targetGroups.find(needsHttps);
  return (
    group && {
      code: UNSUPPORTED,
      field: [...field, "backendRefs"],
      message: `Service ${group.backend.service} gets ${group.protocolVersion}, which an ALB cannot send from the HTTP port ${listener.port}.`,
      fix: "Attach the route only to HTTPS listeners, by sectionName in parentRefs, or set protocolVersion to HTTP1 in a TargetGroupConfiguration.",
    }
  );
}

const LIMITS_NO_MATCH = {
  code: "UnusedField",
  message:
    "A source-ip condition of the rule's ListenerRuleConfiguration limits nothing here, because the rule has no match with its matchIndexes.",
  fix: "Count the matches from 0, or remove matchIndexes.",
};
