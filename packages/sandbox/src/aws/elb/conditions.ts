import type * as sdk from "@aws-sdk/client-elastic-load-balancing-v2";
import { parseCidr } from "../cidr.ts";
import { compileRegex } from "../patterns.ts";
import type { World } from "../world.ts";
import { atMost, firstRepeat, invalid, likelyInvalid, oneOf, required } from "./checks.ts";

const CONFIGS = {
  "host-header": "HostHeaderConfig",
  "path-pattern": "PathPatternConfig",
  "http-header": "HttpHeaderConfig",
  "http-request-method": "HttpRequestMethodConfig",
  "query-string": "QueryStringConfig",
  "source-ip": "SourceIpConfig",
} as const;

type Field = keyof typeof CONFIGS;

interface Patterns {
  Values?: string[];
  RegexValues?: string[];
}

interface Syntax {
  readonly pattern: RegExp;
  readonly expects: string;
}

const HOST: Syntax = {
  pattern: /^(?=.{1,128}$)[A-Za-z0-9.*?-]*\.[A-Za-z]+$/,
  expects: "up to 128 of A-Za-z0-9.*?-, with a dot, and only letters after the last dot",
};
const WILDCARD_HOST: Syntax = {
  pattern: /^(?=.{1,128}$)[A-Za-z0-9.*?-]*\.[A-Za-z*?]+$/,
  expects: "up to 128 of A-Za-z0-9.*?-, with a dot, and only letters and wildcards after the last dot",
};
const PATH: Syntax = {
  pattern: /^[\w.$/~"'@:+&*?-]{1,128}$/,
  expects: `1 to 128 of A-Za-z0-9_-.$/~"'@:+&*?`,
};
const TEXT: Syntax = { pattern: /^[ -~]{1,128}$/, expects: "1 to 128 printable characters" };
const METHOD: Syntax = { pattern: /^[A-Z_-]{1,40}$/, expects: "1 to 40 of A-Z_-" };
const HEADER_NAME: Syntax = {
  pattern: /^(?!host$)[\w!#$%&'+.^`|~-]{1,40}$/i,
  expects: "a header name of up to 40 characters, other than Host",
};

function checkSyntax(field: string, value: string, { pattern, expects }: Syntax): string {
  return pattern.test(value) ? value : invalid(`The ${field} value '${value}' must be ${expects}`);
}

export function checkRegex(source: string, maxLength: number): string {
  atMost("A regular expression", required("A regular expression", source), maxLength);
  return compileRegex(source)
    ? source
    : invalid(`The regular expression '${source}' is not valid or not supported`);
}

function readPatterns(field: Field, { Values = [], RegexValues = [] }: Patterns, syntax: Syntax): Patterns {
  if (Values.length > 0 && RegexValues.length > 0)
    invalid(`A ${field} condition takes values or regexes, not both`);
  if (RegexValues.length > 0) return { RegexValues: RegexValues.map((source) => checkRegex(source, 128)) };
  return { Values: Values.map((value) => checkSyntax(field, value, syntax)) };
}

/** Hosts and paths come either at the top level or in a config, and are returned in both places. */
function readTwinned(
  field: "host-header" | "path-pattern",
  given: sdk.RuleCondition,
  syntax: Syntax,
): Patterns {
  const config = given[CONFIGS[field]];
  if (config && (given.Values?.length || given.RegexValues?.length)) {
    invalid(`You cannot provide both Values and ${CONFIGS[field]} for a condition of type '${field}'`);
  }
  if ((given.Values?.length ?? 0) > 1) invalid(`Values takes one entry; use ${CONFIGS[field]} for several`);
  return readPatterns(field, config ?? given, syntax);
}

function readSourceIp(value: string): string {
  const range = parseCidr(value);
  if (range && range.text !== "255.255.255.255/32") return value;
  return invalid(`The source-ip value '${value}' is not a valid CIDR block`);
}

function readQueryPair({ Key, Value = "" }: sdk.QueryStringKeyValuePair): sdk.QueryStringKeyValuePair {
  checkSyntax("query-string", Value, TEXT);
  return Key ? { Key: checkSyntax("query-string key", Key, TEXT), Value } : { Value };
}

function readCondition(world: World, given: sdk.RuleCondition): sdk.RuleCondition {
  const Field = oneOf("A condition's Field", given.Field, Object.keys(CONFIGS) as Field[]);
  const stray = Object.values(CONFIGS).find((config) => config !== CONFIGS[Field] && given[config]);
  if (stray) invalid(`A condition of type '${Field}' cannot have ${stray}`);
  if (
    Field !== "host-header" &&
    Field !== "path-pattern" &&
    (given.Values?.length || given.RegexValues?.length)
  ) {
    invalid(`A condition of type '${Field}' takes its values in ${CONFIGS[Field]}`);
  }
  switch (Field) {
    case "host-header": {
      const hosts = readTwinned(Field, given, world.unconfirmed.hostsMayEndInWildcard ? WILDCARD_HOST : HOST);
      if (!world.unconfirmed.hostRegexTakesCaseFlag && hosts.RegexValues?.some((it) => it.startsWith("(?i)")))
        invalid("The regular expression is not valid or not supported");
      if (hosts.Values && world.unconfirmed.lowerCasesHosts)
        hosts.Values = hosts.Values.map((h) => h.toLowerCase());
      return { Field, ...hosts, HostHeaderConfig: hosts };
    }
    case "path-pattern": {
      const paths = readTwinned(Field, given, PATH);
      return { Field, ...paths, PathPatternConfig: paths };
    }
    case "http-header": {
      const config = required(CONFIGS[Field], given.HttpHeaderConfig);
      const HttpHeaderName = checkSyntax("HttpHeaderName", config.HttpHeaderName ?? "", HEADER_NAME);
      return { Field, HttpHeaderConfig: { HttpHeaderName, ...readPatterns(Field, config, TEXT) } };
    }
    case "http-request-method":
      return {
        Field,
        HttpRequestMethodConfig: readPatterns(Field, given.HttpRequestMethodConfig ?? {}, METHOD),
      };
    case "query-string":
      return { Field, QueryStringConfig: { Values: given.QueryStringConfig?.Values?.map(readQueryPair) } };
    case "source-ip":
      if (!world.unconfirmed.zeroSourceAddressIsValid && given.SourceIpConfig?.Values?.includes("0.0.0.0/32"))
        invalid("The source IP 0.0.0.0/32 is not valid");
      return { Field, SourceIpConfig: { Values: given.SourceIpConfig?.Values?.map(readSourceIp) } };
  }
}

function weigh(condition: sdk.RuleCondition): { values: number; wildcards: number; hasRepeat: boolean } {
  const { HostHeaderConfig, PathPatternConfig, HttpHeaderConfig, HttpRequestMethodConfig, SourceIpConfig } =
    condition;
  const { Values = [], RegexValues = [] }: Patterns =
    HostHeaderConfig ??
    PathPatternConfig ??
    HttpHeaderConfig ??
    HttpRequestMethodConfig ??
    SourceIpConfig ??
    {};
  const query = condition.QueryStringConfig?.Values ?? [];
  const pairs = query.map(({ Key = "", Value = "" }) => Key + Value);
  const literals = [...Values, ...pairs];
  return {
    values: literals.length + RegexValues.length,
    hasRepeat:
      firstRepeat([...Values, ...RegexValues, ...query.map((pair) => JSON.stringify(pair))]) !== undefined,
    wildcards: literals.join("").replace(/[^*?]/g, "").length,
  };
}

export function readConditions(world: World, given: readonly sdk.RuleCondition[]): sdk.RuleCondition[] {
  const { valuesPerCondition, valuesPerRule, wildcardsPerRule } = world.quotas;
  if (given.length === 0) invalid("A rule must have at least one condition");
  const conditions = given.map((condition) => readCondition(world, condition));
  const fields = conditions.map(({ Field }) => Field);
  const repeated = firstRepeat(fields.filter((field) => field !== "http-header" && field !== "query-string"));
  if (repeated) likelyInvalid(world, `A rule can have only one '${repeated}' condition`);
  const weights = conditions.map(weigh);
  if (weights.some(({ values }) => values === 0))
    likelyInvalid(world, "A condition must have at least one value");
  if (weights.some(({ hasRepeat }) => hasRepeat)) invalid("Condition values must be unique");
  if (weights.reduce((sum, { values }) => sum + values, 0) > valuesPerRule) {
    invalid(`A rule can only have '${valuesPerRule}' condition values and regex values`);
  }
  if (weights.some(({ values }) => values > valuesPerCondition)) {
    invalid(`A condition can only have '${valuesPerCondition}' values`);
  }
  if (weights.reduce((sum, { wildcards }) => sum + wildcards, 0) > wildcardsPerRule) {
    likelyInvalid(world, `A rule can only have '${wildcardsPerRule}' wildcards`);
  }
  return conditions;
}

/** The conditions as a reply has them: in any order, and their values too. */
export function describeConditions(
  world: World,
  conditions: readonly sdk.RuleCondition[],
): sdk.RuleCondition[] {
  const reorder = <T extends object>(holder: T): T => {
    const entries = Object.entries(holder).map(([key, value]: [string, unknown]) => {
      if (Array.isArray(value)) return [key, world.inAnyOrder(value)];
      return [key, typeof value === "object" && value !== null ? reorder(value) : value];
    });
    return Object.fromEntries(entries) as T;
  };
  return world.random.shuffled(conditions).map(reorder);
}
