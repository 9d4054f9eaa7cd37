import type { Rule, RuleCondition } from "@aws-sdk/client-elastic-load-balancing-v2";
import { contains, parseAddress, parseCidr } from "../aws/cidr.ts";
import { compileRegex, matchesWildcard, querySymbols } from "../aws/patterns.ts";
import { defaultUnconfirmed } from "../aws/settings.ts";
import type { Unconfirmed } from "../aws/settings.ts";

export const DEFAULT_SOURCE_ADDRESS = "203.0.113.10";

export interface RoutedRequest {
  /** May end in a query. */
  readonly path: string;
  /** The Host header, perhaps with a port. */
  readonly host?: string;
  readonly listenerPort?: number;
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string | readonly string[] | undefined>>;
  readonly sourceAddress?: string;
}

type Reading = Pick<Unconfirmed, "regexesAreAnchored" | "hostMatchIgnoresPort" | "normalisesPaths">;

interface Patterns {
  readonly Values?: readonly string[];
  readonly RegexValues?: readonly string[];
}

export function splitQuery(target: string): { path: string; query: string } {
  const mark = target.indexOf("?");
  return mark < 0
    ? { path: target, query: "" }
    : { path: target.slice(0, mark), query: target.slice(mark + 1) };
}

export function withoutPort(host: string): string {
  return host.replace(/:\d+$/, "");
}

/** Follows RFC 3986: unreserved characters are decoded, and dot segments resolved. */
function normalise(path: string): string {
  const decoded = path.replace(/%([0-9a-f]{2})/gi, (escape, hex: string) => {
    const character = String.fromCharCode(Number.parseInt(hex, 16));
    return /[\w.~-]/.test(character) ? character : escape;
  });
  const kept: string[] = [];
  for (const segment of decoded
    .replace(/\/\.\.?$/, "$&/")
    .split("/")
    .slice(1)) {
    if (segment === "..") kept.pop();
    else if (segment !== ".") kept.push(segment);
  }
  return `/${kept.join("/")}`;
}

function matchesAnyCase(pattern: string, text: string): boolean {
  return matchesWildcard(pattern.toLowerCase(), text.toLowerCase());
}

function matchesQuery(pattern: string, text: string): boolean {
  return matchesWildcard(querySymbols(pattern.toLowerCase()), text.toLowerCase());
}

function holds(condition: RuleCondition, request: RoutedRequest, reading: Reading): boolean {
  const { host = "", method = "GET", headers = {}, sourceAddress = DEFAULT_SOURCE_ADDRESS } = request;
  const { path, query } = splitQuery(request.path);
  const fits = (patterns: Patterns, ignoreCase: boolean, text: string, textForRegex = text): boolean => {
    const { Values = [], RegexValues = [] } = patterns;
    const options = { ignoreCase, anchored: reading.regexesAreAnchored };
    return (
      Values.some((value) => (ignoreCase ? matchesAnyCase : matchesWildcard)(value, text)) ||
      RegexValues.some((source) => compileRegex(source, options)?.test(textForRegex))
    );
  };
  switch (condition.Field) {
    case "host-header": {
      // The listener's own port is ignored. AWS does not document that, but LBC reports passing a conformance test that needs it.
      const ignoresPort = reading.hostMatchIgnoresPort || host.endsWith(`:${request.listenerPort}`);
      const name = ignoresPort ? withoutPort(host) : host;
      return fits(condition.HostHeaderConfig ?? condition, true, name, host);
    }
    case "path-pattern":
      return fits(
        condition.PathPatternConfig ?? condition,
        false,
        reading.normalisesPaths ? normalise(path) : path,
      );
    case "http-header": {
      const config = condition.HttpHeaderConfig ?? {};
      return Object.entries(headers)
        .filter(([name]) => name.toLowerCase() === config.HttpHeaderName?.toLowerCase())
        .flatMap(([, values]) => values ?? [])
        .some((value) => fits(config, true, value));
    }
    case "http-request-method":
      return fits(condition.HttpRequestMethodConfig ?? {}, false, method);
    case "query-string":
      return (condition.QueryStringConfig?.Values ?? []).some(({ Key = "*", Value = "" }) =>
        [...new URLSearchParams(query)].some(
          ([key, value]) => matchesQuery(Key, key) && matchesQuery(Value, value),
        ),
      );
    case "source-ip":
      return (condition.SourceIpConfig?.Values ?? []).some((range) =>
        contains(parseCidr(range), parseAddress(sourceAddress)),
      );
    default:
      throw new Error(`A rule has a condition on the unknown field "${condition.Field}".`);
  }
}

function rankOf({ Priority }: Rule): number {
  return Priority === "default" ? Infinity : Number(Priority);
}

/** The rule that takes the request. The rules are as DescribeRules or `state()` gives them, in any order. */
export function matchRule<R extends Rule>(
  rules: readonly R[],
  request: RoutedRequest,
  reading: Reading = defaultUnconfirmed,
): R | undefined {
  return rules
    .toSorted((a, b) => rankOf(a) - rankOf(b))
    .find(({ Conditions = [] }) => Conditions.every((condition) => holds(condition, request, reading)));
}
