// The hosts of one path, from its rule and from `conditions.*`, as one ALB condition.

import { fitsRegex, hostText, isPlainHost, ONE_LABEL, regexOfHost } from "../../../routing/hosts.ts";
import { isRegex, type Match } from "../../../routing/matches.ts";
import { LONGEST_VALUE } from "../../../routing/patterns.ts";
import { all, type Parsed } from "../../../spec/syntax.ts";
import { quote } from "../../../spec/text.ts";
import { kubernetesHost } from "../../common/conditions.ts";
import type { Ingress } from "../objects.ts";
import { STILL_REFUSED, wasRefusedForHost } from "../refused-hosts.ts";

/** The host of a rule, in a condition that `joinedHosts` must still make fit for an ALB. */
export function hostMatch(host: string | undefined, ingress: Ingress): Parsed<Match> {
  if (host === undefined) return { value: [] };
  const parsed = isPlainHost(host) ? { value: host.toLowerCase() } : kubernetesHost(host);
  if ("error" in parsed) return parsed;
  if (!isPlainHost(host) && wasRefusedForHost(ingress)) return STILL_REFUSED;
  return { value: [{ field: "host-header", values: [parsed.value] }] };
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
  if (fitsRegex(host)) return { value: regexOfHost(host) };
  return {
    error: `the host ${quote(hostText(host))} must be a regular expression here, which would have over ${LONGEST_VALUE} characters`,
    fix: host.startsWith(ONE_LABEL)
      ? "Shorten it, or set albedo.ingress/strict-wildcards to false."
      : "Shorten it, or give it a rule of its own.",
  };
}
