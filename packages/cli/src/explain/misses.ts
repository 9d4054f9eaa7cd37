// The rules that nearly took a request, and why each did not.
import {
  holds,
  hostValuesOf,
  ONE_LABEL,
  pathAndQuery,
  type AlbSpec,
  type Condition,
  type ListenerSpec,
  type Request,
  type RuleSpec,
} from "@albedo/model";
import { isIngress, isRoute } from "../output/names.ts";
import { alternativesOf, listenerName, subjectOf } from "../desired/words.ts";

interface Miss {
  readonly listener: ListenerSpec;
  readonly rule: RuleSpec;
  readonly reason: string;
  /** How far the rule is from matching. Lower is nearer. */
  readonly distance: number;
}

const DISTANCE = { matches: 0, mistake: 1, otherCondition: 2, otherPath: 3, otherHost: 4 } as const;

/** The nearest first. `listener` is the one that was reached, and `winner` its rule that took the request. */
export function missesOf(
  spec: AlbSpec,
  request: Request,
  listener?: ListenerSpec,
  winner?: RuleSpec,
): Miss[] {
  const elsewhere = winner ? [] : spec.listeners.filter((other) => other !== listener);
  return [
    ...elsewhere.flatMap((other) => matchOn(other, request)),
    ...(listener ? missesOn(listener, request, winner) : []),
  ].sort((a, b) => a.distance - b.distance);
}

/** The 404 that keeps a Gateway's listener's requests from the routes of a listener with a wider hostname. */
function isIsolation({ askedBy: [member] }: Pick<RuleSpec, "askedBy">): boolean {
  return member !== undefined && !isIngress(member) && !isRoute(member);
}

/** The rule that would have taken the request on another listener. */
function matchOn(listener: ListenerSpec, request: Request): Miss[] {
  const rule = listener.rules.find(({ conditions }) => conditions.every((each) => holds(each, request)));
  const reason = `It matches, but only on ${listenerName(listener)}.`;
  return rule && !isIsolation(rule) ? [{ listener, rule, reason, distance: DISTANCE.matches }] : [];
}

function missesOn(listener: ListenerSpec, request: Request, winner: RuleSpec | undefined): Miss[] {
  return listener.rules.flatMap((rule, at): Miss[] => {
    if (rule === winner || isIsolation(rule)) return [];
    const unmet = rule.conditions.filter((condition) => !holds(condition, request));
    if (unmet.length === 0 && winner) {
      const [member = ""] = winner.askedBy;
      const reason = isIsolation(winner)
        ? `It matches too, but this host belongs to listener ${member.split("/")[3]}, and the route is not attached there.`
        : `It matches too, but rule ${listener.rules.indexOf(winner) + 1} comes first.`;
      return [{ listener, rule, reason, distance: DISTANCE.matches }];
    }
    // The rules behind a listener's 404 are those of other listeners.
    if (winner && isIsolation(winner) && at > listener.rules.indexOf(winner)) return [];
    const failures = unmet.map((condition) => failureOf(condition, request, rule));
    const shared = sharedStart(unmet, request);
    if (failures.some(({ distance }) => distance >= DISTANCE.otherPath)) {
      if (failures.length > 1) return [];
      // If a rule took the request, rules for other hosts and paths are not near misses.
      if (winner && !isIsolation(winner) && shared <= sharedStart(winner.conditions, request)) return [];
    }
    // The worst failure ranks a rule. Ties go to fewer failures, then to more of the path in common.
    const distance =
      Math.max(...failures.map((each) => each.distance)) + failures.length / 10 - shared / 10_000;
    return [{ listener, rule, reason: failures.map((each) => each.reason).join(" "), distance }];
  });
}

/** The length of the longest prefix that the request's path shares with one of the path patterns. */
function sharedStart(conditions: readonly Condition[], request: Request): number {
  const { path } = pathAndQuery(request);
  const patterns = conditions.flatMap((each) => (each.field === "path-pattern" ? each.values : []));
  const lengths = patterns.map((pattern) => {
    let length = 0;
    while (length < path.length && pattern[length] === path[length]) length++;
    return length;
  });
  // Sharing a slash and one letter is chance, so any length up to 2 counts the same.
  return Math.max(2, ...lengths);
}

function failureOf(
  condition: Condition,
  request: Request,
  rule: RuleSpec,
): Pick<Miss, "reason" | "distance"> {
  const needs = `It needs the ${subjectOf(condition)} to be ${alternativesOf(condition).join(" or ")}`;
  const mistake = commonMistakeIn(condition, request, rule);
  const given = givenFor(condition, request);
  const reason = `${needs}, ${given}.${mistake ? ` ${mistake}` : ""}`;
  if (mistake !== undefined) return { reason, distance: DISTANCE.mistake };
  if (condition.field === "host-header") return { reason, distance: DISTANCE.otherHost };
  if (condition.field === "path-pattern") return { reason, distance: DISTANCE.otherPath };
  return { reason, distance: DISTANCE.otherCondition };
}

function givenFor(condition: Condition, request: Request): string {
  const { path, query } = pathAndQuery(request);
  switch (condition.field) {
    case "host-header":
      return `not ${request.host}`;
    case "path-pattern":
      return `not ${path}`;
    case "http-request-method":
      return `not ${request.method}`;
    case "query-string":
      return query === "" ? "and the URL has no query" : `not ${query}`;
    case "source-ip":
      return request.sourceIp === undefined ? "and no --source-ip was given" : `not ${request.sourceIp}`;
    case "http-header":
      // The value may be a credential, so it is not repeated.
      return Object.hasOwn(request.headers ?? {}, condition.name.toLowerCase())
        ? "and the request has another value"
        : "and the request has none";
  }
}

/** The usual ways in which a request that was meant for a rule misses it. */
function commonMistakeIn(condition: Condition, request: Request, { askedBy }: RuleSpec): string | undefined {
  const wouldHold = (change: Partial<Request>): boolean => holds(condition, { ...request, ...change });
  if (condition.field === "host-header") {
    const { patterns } = hostValuesOf(condition);
    const hasWildcard = patterns.some((host) => host.startsWith("*.") || host.startsWith(ONE_LABEL));
    if (hasWildcard && wouldHold({ host: `www.${request.host}` }))
      return "A wildcard does not cover the bare domain.";
    const name = request.host.replace(/:\d+$/, "");
    if (patterns.some((host) => host.startsWith(ONE_LABEL) && name.toLowerCase().endsWith(host.slice(1))))
      return "With strict-wildcards, a wildcard covers only one label.";
    if (wouldHold({ host: name })) return "A regular expression sees the port too.";
    const [own, meant] = [name, ...patterns].map((host) => host.replace(/^www\./, ""));
    return own === meant ? 'They differ in "www." alone.' : undefined;
  }
  if (condition.field !== "path-pattern") return undefined;
  const { path } = pathAndQuery(request);
  if (wouldHold({ path: path.endsWith("/") ? path.slice(0, -1) : `${path}/` }))
    return "The trailing slash counts.";
  if (condition.regex) return undefined;
  const lowered = { ...condition, values: condition.values.map((value) => value.toLowerCase()) };
  if (holds(lowered, { ...request, path: path.toLowerCase() })) return "Paths are case-sensitive.";
  const stem = condition.values.find((value) => value.length > 1 && path.startsWith(value));
  if (stem === undefined) return undefined;
  if (condition.values.includes(`${stem}/*`)) return "A prefix matches whole path segments.";
  return askedBy.some(isRoute)
    ? "With the type Exact, the whole path must be equal."
    : "Without pathType Prefix or a *, the whole path must be equal.";
}
