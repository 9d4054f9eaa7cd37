// The hosts of one path, from its rule and from `conditions.*`, as one ALB condition.

import { fitsRegex, isPlainHost, ONE_LABEL, regexOfHost, shortened } from "../../../routing/hosts.ts";
import { isRegex, type Match } from "../../../routing/matches.ts";
import { LONGEST_VALUE } from "../../../routing/patterns.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { all, type Parsed } from "../../../spec/syntax.ts";
import { quote } from "../../../spec/text.ts";
import { kubernetesHost } from "../annotations/shapes/conditions.ts";

/** The host of a rule, in a condition that `joinedHosts` must still make fit for an ALB. */
export function hostMatch(host: string | undefined): Parsed<Match> {
  if (host === undefined) return { value: [] };
  const parsed = isPlainHost(host) ? { value: host.toLowerCase() } : kubernetesHost(host);
  return "error" in parsed ? parsed : { value: [{ field: "host-header", values: [parsed.value] }] };
}

/** An annotation's hosts are alternatives to the spec's, as in LBC. If one needs a regular expression, all become one. */
export function joinedHosts(conditions: Match, isStrict: boolean): Parsed<Match> {
  const field = "host-header";
  const parts = conditions.flatMap((each) => (each.field === field ? [each] : []));
  const regexes = parts.filter(isRegex).flatMap(({ values }) => values);
  const hosts = parts
    .flatMap((each) => (isRegex(each) ? [] : each.values))
    .map((host) => (isStrict && /^\*\.[^*?]+$/.test(host) ? ONE_LABEL + host.slice(1) : host));
  if (hosts.every(isPlainHost) && hosts.length > 0) {
    if (regexes.length === 0) return { value: [{ field, values: hosts }] };
    return {
      error: `with the spec's, the ${field} condition has both plain values and regular expressions`,
      fix: "Use one kind, as an ALB rule cannot mix them.",
    };
  }
  const written = all(hosts.map(asRegex));
  if ("error" in written) return written;
  const values = [...written.value, ...regexes];
  return { value: values.length === 0 ? [] : [{ field, values, regex: true }] };
}

function asRegex(host: string): Parsed<string> {
  const pattern = fitsRegex(host) || /.[*?]|^\?/.test(host) ? host : shortened(host);
  if (fitsRegex(pattern)) return { value: regexOfHost(pattern) };
  return {
    error: `the host ${quote(host)} must be a regular expression here, which would have over ${LONGEST_VALUE} characters`,
    fix: "Shorten it, or give it a rule of its own.",
  };
}

/** For a rule's host that `conditions` match only by its start, its length and its end. */
export function inexactHost(host: string, conditions: Match): Omit<Problem, "field"> | undefined {
  const short = shortened(host.toLowerCase());
  if (short === host) return undefined;
  const regexes = [short, short.replace("*", ONE_LABEL)].map(regexOfHost);
  const isShortened = conditions.some(
    (each) => each.field === "host-header" && each.values.some((value) => regexes.includes(value)),
  );
  if (!isShortened) return undefined;
  return {
    code: "HostTooLong",
    message: `The host ${quote(host)} does not fit the ${LONGEST_VALUE} characters of an ALB condition.`,
    fix: "Use a shorter host.",
    effect: "Its rules also match other hosts of the same length that begin and end as it does.",
  };
}
