// One match of a route's rule, as ALB conditions. An exact value stays literal, although `*` and `?` are an ALB's wildcards.

import { escapeRegExp, uniqBy } from "es-toolkit";
import { conditionRegex, LONGEST_VALUE } from "../../../routing/patterns.ts";
import type { Condition } from "../../../spec/alb.ts";
import type { Rank } from "../../../spec/contribution.ts";
import { matching, oneOf, type Parser } from "../../../spec/syntax.ts";
import { headerName, httpMethod, pathPattern, printable } from "../../common/conditions.ts";
import {
  convert,
  fields,
  listOf,
  omissible,
  optional,
  refuse,
  scalar,
  someText,
  type Place,
  type Shape,
} from "../../common/json.ts";
import { withDefault } from "../fields.ts";
import { descending } from "../hostnames.ts";
import type { RouteKind } from "../objects.ts";

export interface RuleMatch {
  readonly conditions: readonly Condition[];
  /** Among the matches for one host. */
  readonly rank: Rank;
  /** Present for a PathPrefix: the prefix without its last slash. */
  readonly prefix?: string;
}

const PATH_TYPES = ["Exact", "PathPrefix", "RegularExpression"] as const;
type PathType = (typeof PATH_TYPES)[number];

const valueType = withDefault(scalar(oneOf("Exact", "RegularExpression")), "Exact");
const absolutePath = scalar(
  matching(/^\/[!-~]*$/, "a path that starts with / and has only printable ASCII characters"),
);

function isLiteral(text: string): boolean {
  return !/[*?]/.test(text);
}

function byRegex(source: string, place: Place): { values: string[]; regex: true } {
  return { values: [scalar(conditionRegex)(source, place)], regex: true };
}

/** For a regular expression that Albedo has made from the user's value. */
function byOwnRegex(source: string, place: Place): ReturnType<typeof byRegex> {
  if (source.length <= LONGEST_VALUE) return byRegex(source, place);
  const flaw = `is too long: it needs a pattern of ${source.length} characters, and an ALB takes ${LONGEST_VALUE}`;
  return refuse(place, flaw, "Match by a shorter value.");
}

/** Plain values if an ALB takes them, and else the regular expression. `literal` is the user's part of them. */
function pathCondition(literal: string, values: readonly string[], regex: string, place: Place): Condition {
  const isPlain = isLiteral(literal) && values.every((it) => "value" in pathPattern(it));
  return { field: "path-pattern", ...(isPlain ? { values } : byOwnRegex(regex, place)) };
}

interface PathMatch extends Pick<RuleMatch, "prefix"> {
  readonly condition: Condition;
  readonly type: PathType;
  readonly length: number;
}

function pathOf(type: PathType, value: string, place: Place): PathMatch {
  const ranked = { type, length: value.length };
  if (type === "RegularExpression")
    return { ...ranked, condition: { field: "path-pattern", ...byRegex(value, place) } };
  absolutePath(value, place);
  if (type === "Exact")
    return { ...ranked, condition: pathCondition(value, [value], `^${escapeRegExp(value)}$`, place) };
  const prefix = value.replace(/\/$/, "");
  const values = prefix === "" ? ["/*"] : [prefix, `${prefix}/*`];
  return {
    ...ranked,
    prefix,
    condition: pathCondition(prefix, values, `^${escapeRegExp(prefix)}(?:/.*)?$`, place),
  };
}

const path = convert(
  fields({
    type: withDefault(scalar(oneOf(...PATH_TYPES)), "PathPrefix"),
    value: withDefault(someText, "/"),
  }),
  ({ type, value }, place) => pathOf(type, value, place),
);

const otherThanHost: Parser<string> = (name) =>
  /^host$/i.test(name)
    ? { error: "an ALB cannot match Host as a header", fix: "Put the host in spec.hostnames." }
    : headerName(name);

const header = convert(
  fields({ type: valueType, name: scalar(otherThanHost), value: scalar(printable) }),
  ({ type, name, value }, place) => {
    const named = { field: "http-header", name } as const;
    if (type === "RegularExpression") return { ...named, ...byRegex(value, place) };
    return {
      ...named,
      ...(isLiteral(value) ? { values: [value] } : byOwnRegex(`^${escapeRegExp(value)}$`, place)),
    };
  },
);

// The API counts only the first match of each name.
const headers = convert(withDefault(listOf(header), []), (all) =>
  uniqBy(all, ({ name }) => name.toLowerCase()),
);

const queryParam = convert(
  fields({ type: valueType, name: someText, value: someText }),
  ({ type, name, value }, place) => {
    if (type !== "Exact")
      refuse(
        place,
        "asks for a regular expression, which an ALB cannot match a query by",
        "Use the type Exact.",
      );
    const literal = (text: string): string => scalar(printable)(text.replace(/[*?]/g, "\\$&"), place);
    return { key: literal(name), value: literal(value) };
  },
);

const httpMatch = convert(
  fields({
    path: optional(path),
    headers,
    queryParams: withDefault(listOf(queryParam), []),
    method: optional(scalar(httpMethod)),
  }),
  (match, place): RuleMatch => {
    const { condition, type, length, prefix } = match.path ?? pathOf("PathPrefix", "/", place);
    const queries = uniqBy(match.queryParams, ({ key }) => key);
    const methods = match.method === undefined ? [] : [match.method];
    return {
      conditions: [
        condition,
        ...match.headers,
        ...queries.map((pair) => ({ field: "query-string" as const, values: [pair] })),
        ...methods.map((method) => ({ field: "http-request-method" as const, values: [method] })),
      ],
      rank: [
        PATH_TYPES.indexOf(type),
        ...[length, 0, methods.length, match.headers.length, queries.length].map(descending),
      ],
      ...(prefix !== undefined && { prefix }),
    };
  },
);

const grpcMethod = convert(
  fields({ type: valueType, service: omissible(someText), method: omissible(someText) }),
  ({ type, service, method }, place) => {
    const part = (text: string | undefined): string =>
      text === undefined
        ? "[^/]+"
        : type === "Exact"
          ? escapeRegExp(text)
          : `(?:${text.replace(/^\^|(?<!\\)\$$/g, "")})`;
    const regex = `^/${part(service)}/${part(method)}$`;
    const condition: Condition =
      type === "Exact"
        ? pathCondition(`${service}${method}`, [`/${service ?? "*"}/${method ?? "*"}`], regex, place)
        : { field: "path-pattern", ...byOwnRegex(regex, place) };
    return {
      condition,
      rank: [PATH_TYPES.indexOf(type), descending(service?.length ?? 0), descending(method?.length ?? 0)],
    };
  },
);

const ANY_METHOD = {
  condition: { field: "path-pattern", values: ["/*"] },
  rank: [PATH_TYPES.length, 0, 0],
} as const;

const grpcMatch = convert(fields({ method: optional(grpcMethod), headers }), (match): RuleMatch => {
  const { condition, rank } = match.method ?? ANY_METHOD;
  return {
    conditions: [condition, ...match.headers],
    rank: [...rank, 0, descending(match.headers.length), 0],
  };
});

export const MATCHES: Readonly<Record<RouteKind, Shape<RuleMatch>>> = {
  HTTPRoute: httpMatch,
  GRPCRoute: grpcMatch,
};
