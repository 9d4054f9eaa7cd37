// An Ingress's hosts and paths as ALB rules, in LBC's order.

import { memoize } from "es-toolkit";
import { describeMatch, isRegex, type Match } from "../../../routing/matches.ts";
import { conditionRegex } from "../../../routing/patterns.ts";
import { goesNowhere, isLoop } from "../../../routing/redirects.ts";
import { split } from "../../../routing/split.ts";
import type { Transform } from "../../../spec/alb.ts";
import type { Answer, Route } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { limits } from "../../../spec/limits.ts";
import { keyOf } from "../../../spec/objects.ts";
import { isHttps, type ListenPort } from "../../../spec/ports.ts";
import { all, type Parsed } from "../../../spec/syntax.ts";
import { quote, sentence } from "../../../spec/text.ts";
import { annotationField, check, declared } from "../annotations/read.ts";
import { pathPattern } from "../../common/conditions.ts";
import type { Ingress, IngressPath } from "../objects.ts";
import { Report } from "../../common/report.ts";
import type { Backends } from "./backends.ts";
import { hostMatch, joinedHosts } from "./hosts.ts";
import { TOO_MANY_RULES } from "./input-size.ts";
import type { Subject } from "./subject.ts";
import { listenersWithRules, UNBUILT, UnbuiltRules } from "./unbuilt.ts";
import { recordedAnswers } from "./unread.ts";

interface Extras {
  readonly conditions: Match;
  readonly transforms: readonly Transform[];
  /** What is wrong with the conditions and transforms annotations. */
  readonly report: Report;
}

/**
 * After an error, the routes are used only to tell which requests need authentication. A route whose annotation is
 * invalid is then wider than was meant, and a route that an ALB cannot match is left out.
 */
export function resolveRoutes(backends: Backends, subject: Subject): Route[] {
  const { ingress, recorded, context, report } = subject;
  const extrasOf = memoize((name: string) => extrasFor(name, subject));
  const unbuilt = new UnbuiltRules(subject);
  const routes: Route[] = [];
  let rules = 0;
  for (const written of pathsOf(ingress)) {
    const { field, path } = written;
    const name = path.backend.service?.name ?? "";
    const extras = extrasOf(name);
    const own = new Report(keyOf(ingress));
    own.addAll(extras.report);
    const { conditions, cost, widest } = matchOf(written, extras, { ...subject, report: own });
    rules += cost;
    if (rules > limits.rulesPerIngress) {
      report.addAll(own);
      if (!own.errorCodes.has("InvalidRule")) report.error(TOO_MANY_RULES);
      return [...routes, ...recordedAnswers(ingress, recorded, context).rules];
    }

    const isUnbuilt = unbuilt.covers(widest);
    if (isUnbuilt) report.addAsWarnings(own, UNBUILT);
    else report.addAll(own);
    if (isUnbuilt && unbuilt.toleratesErrorsIn(path.backend, [...field, "backend"])) continue;
    // LBC makes the target group even for a rule that it drops.
    const answer = backends.answerOf(path.backend, [...field, "backend"]);
    if (conditions === undefined || (isUnbuilt && own.errorCodes.size > 0)) continue;
    const { transforms } = extras;
    const route = { field, conditions, ...(transforms.length > 0 && { transforms }), ...answer };
    if (route.action.type === "redirect") checkRedirect(route, name, unbuilt.listenersOf(conditions), report);
    unbuilt.add(route);
    routes.push(route);
  }
  return routes;
}

interface WrittenPath {
  readonly field: Problem["field"];
  readonly host: string | undefined;
  readonly path: IngressPath;
}

function pathsOf({ rules }: Ingress): WrittenPath[] {
  return rules.flatMap(({ host, paths }, ruleIndex) =>
    [...paths.entries()]
      .sort(([, a], [, b]) => precedence(a, b))
      .map(([index, path]) => ({ field: ["spec", "rules", ruleIndex, "http", "paths", index], host, path })),
  );
}

/**
 * `conditions` is absent if an ALB cannot match the host or the path, and `cost` counts ALB rules.
 * `widest` leaves out what cannot be read, and so covers all the requests that may have been meant.
 */
function matchOf(
  { field, host, path }: WrittenPath,
  { conditions: extra, report: ofExtras }: Extras,
  { ingress, texts, report }: Subject,
): { readonly conditions?: Match; readonly cost: number; readonly widest: Match } {
  const accept = <T>(parsed: Parsed<T>, code: string, at: Problem["field"]): T | undefined => {
    if ("error" in parsed)
      report.error({ code, field: at, message: sentence(parsed.error), fix: parsed.fix ?? "Correct it." });
    return valueOf(parsed);
  };
  const usesRegex = declared("use-regex-path-match", [texts]) ?? false;
  const isStrict = declared("albedo.ingress/strict-wildcards", [texts]) ?? false;
  const hostField = [...field.slice(0, field.indexOf("http")), "host"];
  const ofHost = accept(hostMatch(host, ingress), "InvalidHost", hostField);
  const ofPath = accept(pathMatch(path, usesRegex), "InvalidPath", [...field, "path"]);
  const own = [...(ofHost ?? []), ...(ofPath ?? [])];
  const hasExtras = extra.length > 0 || ofExtras.errorCodes.size > 0;
  if (ofHost === undefined || ofPath === undefined)
    return { cost: 0, widest: hasExtras ? [] : (valueOf(joinedPlaces(own, isStrict)) ?? []) };

  const blamed =
    extra.length > 0 ? annotationField(`conditions.${path.backend.service?.name}`) : [...field, "path"];
  const full = accept(fitted(own, extra, isStrict), "InvalidRule", blamed);
  // A match that was refused took as long to check as the largest valid one, so it is charged as much.
  if (full === undefined)
    return { ...valueOf(fitted(own, [], isStrict)), cost: limits.rulesPerPath, widest: [] };
  const { conditions, rules: cost } = full;
  return { conditions, cost, widest: ofExtras.errorCodes.size > 0 ? [] : conditions };
}

export function resolveDefaultBackend(backends: Backends, subject: Subject): Answer | undefined {
  const { defaultBackend } = subject.ingress;
  if (defaultBackend === undefined) return undefined;
  const answer = backends.answerOf(defaultBackend, ["spec", "defaultBackend"]);
  checkRedirect(answer, defaultBackend.service?.name ?? "", listenersWithRules(subject), subject.report);
  return answer;
}

/** Exact paths, then prefixes from the longest, then the rest. Ties stay as written. */
function precedence(a: IngressPath, b: IngressPath): number {
  const rank = ({ pathType }: IngressPath): number =>
    pathType === "Exact" ? 0 : pathType === "Prefix" ? 1 : 2;
  return rank(a) - rank(b) || (a.pathType === "Prefix" ? b.path.length - a.path.length : 0);
}

function valueOf<T>(parsed: Parsed<T>): T | undefined {
  return "value" in parsed ? parsed.value : undefined;
}

function extrasFor(name: string, { ingress, texts }: Subject): Extras {
  const report = new Report(keyOf(ingress));
  const written = (key: string): { key: string; text: string } => ({ key, text: texts[key] ?? "[]" });
  return {
    conditions: check("conditions.*", written(`conditions.${name}`), report) ?? [],
    transforms: check("transforms.*", written(`transforms.${name}`), report) ?? [],
    report,
  };
}

function pathMatch({ path, pathType }: IngressPath, usesRegex: boolean): Parsed<Match> {
  const field = "path-pattern";
  if (!["Exact", "Prefix", "ImplementationSpecific"].includes(pathType)) {
    return {
      error: `the path ${quote(path)} has the unknown pathType ${quote(pathType)}`,
      fix: "Use Exact, Prefix or ImplementationSpecific.",
    };
  }
  if (path === "") return { value: [] };
  if (pathType === "ImplementationSpecific" && usesRegex) {
    // The API server wants a leading slash, which is no part of the expression.
    const source = conditionRegex(path.slice(1));
    return "error" in source ? source : { value: [{ field, values: [source.value], regex: true }] };
  }
  const stem = path.replace(/\/$/, "");
  const patterns = pathType !== "Prefix" ? [path] : stem === "" ? ["/*"] : [stem, `${stem}/*`];
  const refused = patterns.map(pathPattern).find((pattern) => "error" in pattern);
  if (refused) return refused;
  if (pathType !== "ImplementationSpecific" && /[*?]/.test(path)) {
    return {
      error: `the path ${quote(path)} holds a wildcard, which pathType ${pathType} does not allow`,
      fix: "Remove the wildcard, or use pathType ImplementationSpecific.",
    };
  }
  return { value: [{ field, values: patterns }] };
}

/** The rule's conditions in LBC's order, and the number of ALB rules that they take. */
function fitted(
  own: Match,
  extra: Match,
  isStrict: boolean,
): Parsed<{ readonly conditions: Match; readonly rules: number }> {
  const joined = joinedPlaces([...own, ...extra], isStrict);
  if ("error" in joined) return joined;
  const others = extra.filter(({ field }) => field !== "host-header" && field !== "path-pattern");
  const written = [...others, ...joined.value];
  // AWS takes no rule without a condition.
  const conditions: Match = written.length > 0 ? written : [{ field: "path-pattern", values: ["/*"] }];
  const parts = split(conditions);
  if ("value" in parts) return { value: { conditions, rules: parts.value.length } };
  return { ...parts, error: `the rule for ${describeMatch(conditions)} is too large: ${parts.error}` };
}

function joinedPlaces(conditions: Match, isStrict: boolean): Parsed<Match> {
  const joined = all([joinedHosts(conditions, isStrict), joinedPaths(conditions)]);
  return "error" in joined ? joined : { value: joined.value.flat() };
}

/** An annotation's paths are alternatives to the spec's, as in LBC. */
function joinedPaths(conditions: Match): Parsed<Match> {
  const field = "path-pattern";
  const parts = conditions.flatMap((each) => (each.field === field ? [each] : []));
  const values = parts.flatMap((each) => each.values);
  if (!parts.some(isRegex)) return { value: values.length === 0 ? [] : [{ field, values }] };
  if (parts.every(isRegex)) return { value: [{ field, values, regex: true }] };
  return {
    error: `with the spec's, the ${field} condition has both plain values and regular expressions`,
    fix: "Use one kind, as an ALB rule cannot mix them.",
  };
}

function checkRedirect(
  answer: Answer | Route,
  name: string,
  listeners: readonly ListenPort[],
  report: Report,
): void {
  const { action } = answer;
  if (action.type !== "redirect") return;
  const key = `actions.${name}`;
  const refuse = (flaw: string, fix: string): void => {
    const message = `${key} ${flaw}, which AWS refuses.`;
    report.error({ code: "InvalidAnnotation", field: annotationField(key), message, fix });
  };
  for (const listener of listeners) {
    if ("conditions" in answer && isLoop(answer, listener)) continue;
    if (isHttps(listener) && action.protocol === "HTTP") {
      refuse("redirects from HTTPS to HTTP", "Redirect to HTTPS, or listen only on HTTP.");
    } else if (goesNowhere(action, listener)) {
      refuse(`redirects port ${listener.port} to itself`, "Change the protocol, host, port or path.");
    }
  }
}
