// What one rule of a route does with the requests that it matches.

import type { Authentication, FixedResponse, Transform } from "../../../spec/alb.ts";
import type { Answer, DeclaredTargetGroup } from "../../../spec/contribution.ts";
import { checkTags, externalTagsIn, withDefaultTags } from "../../../spec/tags.ts";
import type { Reporter } from "../../common/report.ts";
import { asksForLogin, loginOf, readRuleConfiguration, type RuleFields } from "../configuration/rule.ts";
import { INVALID_PARAMETERS, UNSUPPORTED } from "../fields.ts";
import { findConfiguration } from "../groups.ts";
import { GATEWAY_OWNERSHIP } from "../identity.ts";
import { describe, type Configuration, type GatewayRoute } from "../objects.ts";
import { prefixRewrite } from "../routes/filters.ts";
import type { RuleMatch } from "../routes/matches.ts";
import { findRuleConfiguration } from "../routes/references.ts";
import type { RouteRule } from "../routes/rules.ts";
import { idleTargetGroups, resolveForward } from "./forward.ts";
import type { RouteContext } from "./target-group.ts";

export interface RuleAnswer extends Pick<RuleFields, "sources" | "tags"> {
  readonly action: Answer["action"];
  /** "unavailable" if the rule asks for a login that cannot be built. */
  readonly login?: Authentication | "unavailable";
  /** The rule names a ListenerRuleConfiguration that does not exist, and that may be the one with its login. */
  readonly lacksConfiguration?: true;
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
  for (const { errors, warnings } of [rule, rule.readMatches()]) {
    for (const problem of errors) report.error(problem);
    for (const problem of warnings) report.warn(problem);
  }
  const found = findRuleConfiguration(rule, route, group);
  const isMissing = found !== undefined && "code" in found;
  if (isMissing) report.warn({ ...found, effect: "The rule forwards no request meanwhile." });
  const { fields, login } =
    found && !isMissing ? configured(found, context, report) : { fields: undefined, login: undefined };
  const common = {
    sources: fields?.sources ?? [],
    tags: fields?.tags,
    login: login ?? (hintsAtLogin(rule, context) ? ("unavailable" as const) : undefined),
    targetGroups: [],
    transformsFor: () => [],
  };
  if (fields?.fixedResponse)
    return { ...common, action: fields.fixedResponse, targetGroups: idleTargetGroups(rule, context) };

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
  if (isMissing) return { ...common, action: errorResponseOf(route), lacksConfiguration: true };
  return forward
    ? { ...common, ...forward, transformsFor }
    : { ...common, action: errorResponseOf(route), targetGroups: idleTargetGroups(rule, context) };
}

/** Whether an invalid rule asks for a login by a filter that cannot be applied. */
function hintsAtLogin({ loginHints }: RouteRule, { route: { namespace }, group }: RouteContext): boolean {
  const hasLogin = (name: string): boolean => {
    const found = findConfiguration(group, { kind: "ListenerRuleConfiguration", namespace, name });
    return found !== undefined && asksForLogin(found);
  };
  return loginHints !== undefined && (loginHints.hasExternalAuth || loginHints.extensions.some(hasLogin));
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
