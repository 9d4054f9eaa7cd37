// What one rule of a route does with the requests that it matches.

import { goesNowhere } from "../../../routing/redirects.ts";
import type { Authentication, FixedResponse, Redirect, Transform } from "../../../spec/alb.ts";
import type { Answer, DeclaredTargetGroup } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { isHttps, type ListenPort } from "../../../spec/ports.ts";
import { checkTags, externalTagsIn, withDefaultTags } from "../../../spec/tags.ts";
import type { Reporter } from "../../common/report.ts";
import { asksForLogin, loginOf, readRuleConfiguration, type RuleFields } from "../configuration/rule.ts";
import { INVALID_PARAMETERS, UNSUPPORTED } from "../fields.ts";
import { GATEWAY_OWNERSHIP } from "../identity.ts";
import { describe, type Configuration, type GatewayRoute } from "../objects.ts";
import { prefixRewrite } from "../routes/filters.ts";
import type { RuleMatch } from "../routes/matches.ts";
import { findRuleConfiguration } from "../routes/references.ts";
import type { RouteRule } from "../routes/rules.ts";
import { resolveForward } from "./forward.ts";
import type { RouteContext } from "./target-group.ts";

export interface RuleAnswer extends Pick<RuleFields, "sources" | "tags"> {
  readonly action: Answer["action"];
  /** "unavailable" if the rule asks for a login that cannot be built. */
  readonly login?: Authentication | "unavailable";
  readonly targetGroups: readonly DeclaredTargetGroup[];
  readonly transformsFor: (match: RuleMatch) => readonly Transform[];
}

/** The API asks for 500. A gRPC client reads 503 as UNAVAILABLE, which the API asks for there. */
export function errorResponseOf({ kind }: Pick<GatewayRoute, "kind">): FixedResponse {
  return {
    type: "fixed-response",
    statusCode: kind === "GRPCRoute" ? "503" : "500",
    contentType: "text/plain",
  };
}

/** After an error, only the login and the sources count. */
export function resolveRule(rule: RouteRule, context: RouteContext, report: Reporter): RuleAnswer {
  const { route, group } = context;
  for (const problem of rule.errors) report.error(problem);
  for (const problem of rule.warnings) report.warn(problem);
  const found = findRuleConfiguration(rule, route, group);
  const isMissing = found !== undefined && "code" in found;
  if (isMissing) report.warn({ ...found, effect: "The rule forwards no request meanwhile." });
  const { fields, login } =
    found && !isMissing ? configured(found, context, report) : { fields: undefined, login: undefined };
  const common = {
    sources: fields?.sources ?? [],
    tags: fields?.tags,
    login,
    targetGroups: [],
    transformsFor: () => [],
  };
  if (fields?.fixedResponse) return { ...common, action: fields.fixedResponse };

  const {
    redirect,
    transforms = [],
    newPrefix,
    field = [],
  } = rule.filters.find((it) => !it.configuration) ?? {};
  const transformsFor = ({ prefix }: RuleMatch): readonly Transform[] =>
    prefix === undefined || newPrefix === undefined
      ? transforms
      : [...transforms, prefixRewrite(prefix, newPrefix)];
  if (redirect) {
    if (newPrefix !== undefined) report.warn({ ...REWRITTEN_REDIRECT, field });
    return { ...common, action: { ...redirect, ...fields?.redirect }, transformsFor };
  }
  if (fields?.redirect) report.error({ ...NO_REDIRECT_FILTER, field: [...rule.field, "filters"] });
  const forward = resolveForward(rule, fields?.stickiness, context, report);
  // The missing configuration may be the one that adds a login.
  return forward && !isMissing
    ? { ...common, ...forward, transformsFor }
    : { ...common, action: errorResponseOf(route) };
}

function configured(
  configuration: Configuration,
  { secret, settings }: RouteContext,
  report: Reporter,
): { readonly fields?: RuleFields; readonly login?: RuleAnswer["login"] } {
  const { value: fields, error, warnings = [] } = readRuleConfiguration(configuration);
  for (const warning of warnings) report.warn(warning);
  if (!fields) {
    report.error(error);
    return asksForLogin(configuration) ? { login: "unavailable" } : {};
  }
  const tags = checkTags(withDefaultTags(fields.tags ?? {}, settings), GATEWAY_OWNERSHIP);
  const flaw =
    "error" in tags
      ? { message: `With the default tags, ${tags.error}.`, fix: tags.fix ?? "Remove some." }
      : externalTagsIn(fields.tags ?? {}, settings);
  if (flaw)
    report.error({
      ...flaw,
      code: INVALID_PARAMETERS,
      object: describe(configuration),
      field: ["spec", "tags"],
    });
  const login = loginOf(configuration, fields, secret);
  if (!login || !("code" in login)) return { fields, login };
  report.error(login);
  return { fields, login: "unavailable" };
}

/** Why AWS would refuse the redirect on this listener, if it would. */
export function redirectProblem(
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

export function loginOverHttp({ port }: ListenPort, { field }: RouteRule): Problem {
  return {
    code: UNSUPPORTED,
    field: [...field, "filters"],
    message: `This rule asks for a login, which an ALB cannot add on the HTTP port ${port}.`,
    fix: "Attach the route only to HTTPS listeners, by sectionName in parentRefs, and redirect HTTP with another route.",
    effect: "On that port the rule answers with an error.",
  };
}

const REWRITTEN_REDIRECT = {
  code: "UndocumentedRedirect",
  message:
    "ReplacePrefixMatch in a redirect relies on a rewrite before the redirect, which AWS does not document.",
  fix: "Check the Location header, or use ReplaceFullPath.",
};

const NO_REDIRECT_FILTER = {
  code: UNSUPPORTED,
  message:
    "The rule's ListenerRuleConfiguration has a redirect action, but the rule has no RequestRedirect filter.",
  fix: "Add that filter, or remove the action.",
};
