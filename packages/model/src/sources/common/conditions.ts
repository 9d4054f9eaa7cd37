// The values of `conditions.<name>` and `transforms.<name>`, checked against AWS's rules.

import { fitsCondition, isPlainHost } from "../../routing/hosts.ts";
import { conditionRegex, LONGEST_REWRITE, LONGEST_VALUE, rewriteRegex } from "../../routing/patterns.ts";
import type { Condition, Transform } from "../../spec/alb.ts";
import { cidr, matching, type Parsed, type Parser, type Warning } from "../../spec/syntax.ts";
import { quote } from "../../spec/text.ts";
import {
  convert,
  fields,
  json,
  listOf,
  omissible,
  optional,
  orNull,
  refuse,
  scalar,
  under,
  variant,
  type Place,
  type Shape,
} from "./json.ts";

const LONGEST_HOST = 253;
const LABEL = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?";
const HOST = new RegExp(`^(?:\\*\\.)?${LABEL}(?:\\.${LABEL})*$`);

/** A host as Kubernetes defines it, which is a DNS name whose first label may be `*`. It must also fit an ALB condition. */
export function kubernetesHost(text: string): Parsed<string> {
  const host = text.toLowerCase();
  if (host.length > LONGEST_HOST || !HOST.test(host))
    return {
      error: `${quote(text)} is not a host`,
      fix: "Use a DNS name with no port. Its first label may be *.",
    };
  if (fitsCondition(host)) return { value: host };
  return {
    error: `the host ${quote(text)} does not fit the ${LONGEST_VALUE} characters of an ALB condition`,
    fix: "Use a shorter host, or a wildcard that covers it.",
  };
}

function hostPattern(host: string): Parsed<string> {
  if (isPlainHost(host))
    return { value: host.toLowerCase(), warnings: /[*?][^.]*$/.test(host) ? [endsInWildcard(host)] : [] };
  return {
    error: `an ALB cannot match the host ${quote(host)}`,
    fix: `Use a name of at most ${LONGEST_VALUE} characters that has a dot, with only letters after the last one. For another host, use spec.rules or regexValues.`,
  };
}

/** AWS's guide allows only letters after the last dot, but users report that such hosts work. */
function endsInWildcard(host: string): Warning {
  return {
    code: "UndocumentedHost",
    message: `The host ${quote(host)} has a wildcard after its last dot, which AWS does not document and may refuse.`,
    fix: "If AWS refuses it, list the hosts, or use regexValues.",
  };
}

export function pathPattern(path: string): Parsed<string> {
  const refused = /[^\w\-.$/~"'@:+&*?]/u.exec(path)?.[0];
  if (refused !== undefined) {
    return {
      error: `the path ${quote(path)} holds ${quote(refused)}, which an ALB path pattern cannot`,
      fix: `Use letters, digits and _-.$/~"'@:+& with the wildcards * and ?. A regular expression needs pathType ImplementationSpecific and use-regex-path-match, or regexValues in a condition.`,
    };
  }
  if (path === "") return { error: "the path is empty" };
  if (path.length <= LONGEST_VALUE) return { value: path };
  return { error: `the pattern ${quote(path)} has over ${LONGEST_VALUE} characters`, fix: "Shorten it." };
}

export function sourceNetwork(text: string): Parsed<string> {
  const network = cidr(text);
  if ("error" in network) return network;
  // A rule keeps the network as it is written, unlike a security group.
  return network.value === "255.255.255.255/32" ? { error: `AWS refuses ${text}` } : { value: text };
}

export const printable = matching(/^[ -~]{1,128}$/, "1 to 128 printable ASCII characters");
export const httpMethod = matching(/^[A-Z_-]{1,40}$/, "a method in capitals");
export const headerName = matching(
  /^(?!host$)[\w!#$%&'+.^`|~-]{1,40}$/i,
  "a header name of up to 40 characters, other than Host",
);

type Patterns = { readonly values: readonly string[]; readonly regex?: boolean };
type Lists = Record<"values" | "regexValues", readonly string[] | undefined>;

function patternLists(value: Parser<string>): { [Key in keyof Lists]: Shape<Lists[Key]> } {
  return { values: optional(listOf(scalar(value))), regexValues: optional(listOf(scalar(conditionRegex))) };
}

function eitherList({ values = [], regexValues = [] }: Lists, place: Place): Patterns {
  if (values.length > 0 === regexValues.length > 0)
    return refuse(place, "needs either values or regexValues");
  return values.length > 0 ? { values } : { values: regexValues, regex: true };
}

function patterns(value: Parser<string>): Shape<Patterns> {
  return convert(fields(patternLists(value)), eitherList);
}

function values<T>(item: Shape<T>): Shape<{ readonly values: readonly T[] }> {
  return fields({ values: listOf(item, { least: 1 }) });
}

const header = convert(
  fields({ httpHeaderName: scalar(headerName), ...patternLists(printable) }),
  (given, place) => ({ name: given.httpHeaderName, ...eitherList(given, place) }),
);

const queryPair = fields({ key: omissible(scalar(printable)), value: scalar(printable) });

// LBC drops a condition whose field it does not know, which widens the rule. Here that is an error.
const condition: Shape<Condition> = variant("field", {
  "host-header": under("hostHeaderConfig", patterns(hostPattern)),
  "path-pattern": under("pathPatternConfig", patterns(pathPattern)),
  "http-header": under("httpHeaderConfig", header),
  "http-request-method": under("httpRequestMethodConfig", values(scalar(httpMethod))),
  "query-string": under("queryStringConfig", values(queryPair)),
  "source-ip": under("sourceIPConfig", values(scalar(sourceNetwork))),
});

/** A rule's list, which may have only one item of each of the kinds in `once`. */
function ruleList<T>(
  item: Shape<T>,
  kindOf: (item: T) => string,
  once: readonly string[],
): Parser<readonly T[]> {
  return json(
    convert(orNull(listOf(item)), (list, place) => {
      const repeated = once.find((kind) => list.filter((each) => kindOf(each) === kind).length > 1);
      if (repeated) refuse(place, `has ${repeated} twice, which an ALB rule cannot`, "Make them one.");
      return list;
    }),
  );
}

export const conditions = ruleList(condition, ({ field }) => field, ["http-request-method", "source-ip"]);

const rewrite = fields({
  regex: scalar(rewriteRegex),
  replace: scalar(matching(/^.{0,1024}$/, `one line of at most ${LONGEST_REWRITE} characters`)),
});

const soleRewrite = convert(
  under("rewrites", listOf(rewrite, { least: 1, most: 1 })),
  ([only]) => only as ReturnType<typeof rewrite>,
);

const transform: Shape<Transform> = variant("type", {
  "url-rewrite": under("urlRewriteConfig", soleRewrite),
  "host-header-rewrite": under("hostHeaderRewriteConfig", soleRewrite),
});

export const transforms = ruleList(transform, ({ type }) => type, ["url-rewrite", "host-header-rewrite"]);
