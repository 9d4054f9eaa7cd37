// Host patterns, and the ALB conditions that match them. A pattern is in lower case, and has the ALB's wildcards `*` and
// `?`. It may also begin with `ONE_LABEL`. A pattern that is no plain ALB value is written as a regular expression, in
// one fixed form. That form is read back as its pattern, so rules are compared just as exactly as with plain hosts.

import type { Condition } from "../spec/alb.ts";
import { rememberWeakly } from "../spec/collections.ts";
import { coversGlob, LONGEST_VALUE } from "./patterns.ts";

/** Stands for the first label of a host, as `*` does in Kubernetes. The ALB's `*` also takes dots. */
export const ONE_LABEL = "+";

// AWS documents that case is ignored only for plain values, and a regular expression sees the Host header's port.
const START = "(?i)^";
const END = String.raw`(?::\d+)?$`;
const PIECE = /\[\^\.\]\+|\[\^:\](?:\*|\{(\d{1,3})\})|\\\./g;

export function isPlainHost(pattern: string): boolean {
  return pattern.length <= LONGEST_VALUE && /^[a-z0-9.*?-]*\.[a-z*?]+$/i.test(pattern);
}

export function hasWildcard(pattern: string): boolean {
  return /[*?+]/.test(pattern);
}

/** The pattern as users write it. */
export function hostText(pattern: string): string {
  return pattern.replace(ONE_LABEL, "*");
}

/** No wildcard takes a colon, or a pattern could match another host's name together with a port. */
export function regexOfHost(pattern: string): string {
  const body = pattern.replace(/\?+|[*+.]/g, (piece) => {
    if (piece === ".") return "\\.";
    if (piece === ONE_LABEL) return "[^.]+";
    return piece === "*" ? "[^:]*" : `[^:]{${piece.length}}`;
  });
  return START + body + END;
}

/** The inverse of `regexOfHost`. Undefined for any other regular expression. */
export function hostOfRegex(source: string): string | undefined {
  if (!source.startsWith(START) || !source.endsWith(END)) return undefined;
  const pattern = source.slice(START.length, -END.length).replace(PIECE, (piece, count?: string) => {
    if (count !== undefined) return "?".repeat(Math.min(Number(count), 253));
    return piece === "\\." ? "." : piece.slice(-1);
  });
  return /^(?:\+\.)?[a-z0-9.*?-]{1,253}$/.test(pattern) && regexOfHost(pattern) === source
    ? pattern
    : undefined;
}

export function fitsRegex(pattern: string): boolean {
  return regexOfHost(pattern).length <= LONGEST_VALUE;
}

/** Whether an ALB can match the host, if that host is alone in its condition. */
export function fitsCondition(pattern: string): boolean {
  return isPlainHost(pattern) || fitsRegex(pattern);
}

/** Conditions of which one holds for exactly these hosts. There are two if the hosts cannot share a condition. */
export function hostConditions(patterns: readonly string[]): Condition[] {
  const field = "host-header";
  if (patterns.length === 0) return [];
  if (patterns.every(isPlainHost)) return [{ field, values: patterns }];
  const tooLong = patterns.filter((pattern) => !fitsRegex(pattern));
  const regexes: Condition = { field, values: patterns.filter(fitsRegex).map(regexOfHost), regex: true };
  return tooLong.length === 0 ? [regexes] : [regexes, { field, values: tooLong }];
}

export interface HostValues {
  readonly patterns: readonly string[];
  /** The regular expressions that stand for no pattern. They may match any host. */
  readonly regexes: readonly string[];
}

/** The values of a host condition, by kind. */
export const hostValuesOf = rememberWeakly((condition: Condition): HostValues => {
  if (condition.field !== "host-header") return { patterns: [], regexes: [] };
  if (!condition.regex) return { patterns: condition.values, regexes: [] };
  const read = condition.values.map(hostOfRegex);
  return {
    patterns: read.filter((pattern) => pattern !== undefined),
    regexes: condition.values.filter((_, at) => read[at] === undefined),
  };
});

/** True only if `wide` matches every host that `narrow` does. */
export function coversHost(wide: string, narrow: string): boolean {
  if (!wide.startsWith(ONE_LABEL)) return coversGlob(wide, narrow.replace(ONE_LABEL, "?*"));
  const dot = narrow.indexOf(".");
  return dot > 0 && !/[*?]/.test(narrow.slice(0, dot)) && coversGlob(wide.slice(1), narrow.slice(dot));
}

/** The host that a namespace can own by this pattern. A pattern such as `shop-*.example.com` is no DNS name, and has none. */
export function ownableHost(pattern: string): string | undefined {
  return /^(?:[*+]\.)?[^*?+]+$/.test(pattern) ? hostText(pattern) : undefined;
}

/** The wildcards that cover a host or a narrower wildcard, from the most specific. */
export function wildcardsOver(host: string): string[] {
  const all = [...host.matchAll(/\./g)].map(({ index }) => `*${host.slice(index)}`);
  return all.filter((wildcard) => wildcard !== host);
}
