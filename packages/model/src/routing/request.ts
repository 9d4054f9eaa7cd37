// Where an ALB that matches a spec sends a request.

import ipaddr from "ipaddr.js";
import { isRegex } from "./matches.ts";
import { compileRegex, matchesGlob } from "./patterns.ts";
import type { Action, AlbSpec, Condition, ListenerSpec, RuleSpec, Transform } from "../spec/alb.ts";

export interface Request {
  readonly port: number;
  /** The Host header. */
  readonly host: string;
  /** It may end in a query. */
  readonly path: string;
  /** GET by default. */
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** The address of the TCP peer. Without it, no source-ip condition holds. */
  readonly sourceIp?: string;
}

export interface Routing {
  readonly listener: ListenerSpec;
  /** Absent when no rule matches, and the default actions take the request. */
  readonly rule?: RuleSpec;
  readonly actions: readonly Action[];
  /** The request after the rule's transforms. */
  readonly request: Request;
}

/** Gives nothing when no listener has the port. */
export function route(spec: AlbSpec, request: Request): Routing | undefined {
  const listener = spec.listeners.find(({ port }) => port === request.port);
  if (listener === undefined) return undefined;
  const rule = listener.rules.find(({ conditions }) => conditions.every((each) => holds(each, request)));
  return {
    listener,
    rule,
    actions: rule?.actions ?? listener.defaultActions,
    request: (rule?.transforms ?? []).reduce(transformed, request),
  };
}

/** The sources that the managed security group allows on a port. Undefined if the user brings their own groups. */
export function sourcesOn({ securityGroup }: AlbSpec, port: number): string[] | undefined {
  return securityGroup?.inbound.filter((rule) => rule.port === port).map(({ source }) => source);
}

/** Whether the ALB's own security group lets the connection in. Undefined where only AWS can tell. */
export function admits(spec: AlbSpec, { port, sourceIp }: Request): boolean | undefined {
  const sources = sourcesOn(spec, port);
  if (sources === undefined || sourceIp === undefined) return undefined;
  const networks = sources.filter((source) => ipaddr.isValidCIDR(source));
  if (networks.some((network) => isIn(network, sourceIp))) return true;
  return networks.length < sources.length ? undefined : false;
}

/** The path as rules see it, with RFC 3986's normalisation, and the query. */
export function pathAndQuery(request: Request): { readonly path: string; readonly query: string } {
  const [, written = "", query = ""] = /^([^?]*)\??(.*)$/s.exec(request.path) ?? [];
  const segments = written.replace(UNRESERVED_ESCAPE, decodeURIComponent).split("/");
  const kept: string[] = [];
  for (const [index, segment] of segments.entries()) {
    if (segment === ".." && kept.length > 1) kept.pop();
    if (segment !== "." && segment !== "..") kept.push(segment);
    else if (index === segments.length - 1) kept.push("");
  }
  return { path: kept.join("/"), query };
}

/** The escape of a letter, a digit, or one of `-._~`. */
const UNRESERVED_ESCAPE = /%(?:2[de]|3\d|[46][1-9a-f]|[57][\da]|5f|7e)/gi;

export function holds(condition: Condition, request: Request): boolean {
  const { path, query } = pathAndQuery(request);
  const matches = (pattern: string, text: string, ignoreCase = true): boolean => {
    if (isRegex(condition)) return compileRegex(pattern, { ignoreCase }).matcher(text).find();
    return ignoreCase ? matchesGlob(pattern.toLowerCase(), text.toLowerCase()) : matchesGlob(pattern, text);
  };
  // In a query a backslash makes a wildcard literal. On both sides, such a character is swapped for a control character.
  const swap = (wildcard: string): string => (wildcard.endsWith("*") ? "\u0001" : "\u0002");
  const inQuery = (pattern: string, text: string): boolean =>
    matches(pattern.replace(/\\[*?]/g, swap), text.replace(/[*?]/g, swap));
  switch (condition.field) {
    case "host-header": {
      // Only a regular expression sees the port.
      const host = condition.regex ? request.host : request.host.replace(/:\d+$/, "");
      return condition.values.some((pattern) => matches(pattern, host));
    }
    case "path-pattern":
      return condition.values.some((pattern) => matches(pattern, path, false));
    case "http-header":
      return Object.entries(request.headers ?? {})
        .filter(([name]) => name.toLowerCase() === condition.name.toLowerCase())
        .some(([, text]) => condition.values.some((pattern) => matches(pattern, text)));
    case "http-request-method":
      return condition.values.includes(request.method ?? "GET");
    case "query-string":
      return [...new URLSearchParams(query)].some(([name, text]) =>
        condition.values.some(({ key = "*", value }) => inQuery(key, name) && inQuery(value, text)),
      );
    case "source-ip":
      return condition.values.some((network) => isIn(network, request.sourceIp ?? ""));
  }
}

function isIn(network: string, address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const peer = ipaddr.process(address);
  const range = ipaddr.parseCIDR(network);
  return peer.kind() === range[0].kind() && peer.match(range);
}

function transformed(request: Request, { type, regex, replace }: Transform): Request {
  const part = type === "url-rewrite" ? "path" : "host";
  const text = request[part];
  // AWS documents that a host condition ignores case, and is silent on rewrites. Albedo assumes that a host rewrite ignores case too.
  const match = compileRegex(regex, { ignoreCase: part === "host" }).matcher(text);
  if (!match.find()) return request;
  const replacement = replace.replace(/\$(?:(\d+)|\{(\d+)\})/g, (_, bare?: string, braced?: string) => {
    const group = Number(bare ?? braced);
    return group <= match.groupCount() ? (match.group(group) ?? "") : "";
  });
  return { ...request, [part]: text.slice(0, match.start()) + replacement + text.slice(match.end()) };
}
