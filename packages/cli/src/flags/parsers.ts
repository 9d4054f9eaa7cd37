// Parsers for flag values, in the syntax that LBC's flags have. Each error says what would be right.
import type { BindAddress } from "@albedo/kube";
import type { LimitOverride, services } from "@albedo/deployer";
import {
  checkTags,
  ingressSource,
  parseDuration,
  parseGrace,
  parseList,
  parseMap,
  type Parsed,
  type Tags,
} from "@albedo/model";

export type Parser<Value> = (text: string) => Value;

function unwrap<Value>(parsed: Parsed<Value>): Value {
  if ("error" in parsed) throw new Error([parsed.error, parsed.fix].filter(Boolean).join(". "));
  return parsed.value;
}

/** Commander's parser for an option that may be given several times. */
export const repeatable = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

export const text: Parser<string> = (value) => value;

export function matching(pattern: RegExp, expected: string): Parser<string> {
  return (value) => {
    if (!pattern.test(value)) throw new Error(`Use ${expected}.`);
    return value;
  };
}

export function oneOf<const Choice extends string>(choices: readonly Choice[]): Parser<Choice> {
  return (value) => {
    const choice = choices.find((it) => it === value);
    if (choice === undefined) throw new Error(`Use one of: ${choices.join(", ")}.`);
    return choice;
  };
}

export const boolean: Parser<boolean> = (value) => {
  if (/^(1|t|true)$/i.test(value)) return true;
  if (/^(0|f|false)$/i.test(value)) return false;
  throw new Error("Use true or false.");
};

export const count: Parser<number> = (value) => Number(matching(/^\d{1,9}$/, "a whole number")(value));

export const portNumber: Parser<number> = (value) => {
  if (!/^\d{1,5}$/.test(value) || Number(value) > 65_535) throw new Error("Use a port, from 0 to 65535.");
  return Number(value);
};

export const list: Parser<readonly string[]> = (value) => unwrap(parseList(value));

const fingerprint = matching(
  /^[0-9a-f]{64}$/,
  "what openssl x509 -noout -fingerprint -sha256 prints after the =",
);

export const fingerprints: Parser<readonly string[]> = (value) =>
  list(value).map((item) => fingerprint(item.replaceAll(":", "").toLowerCase()));

export const map: Parser<Readonly<Record<string, string>>> = (value) => unwrap(parseMap(value));

export const tags: Parser<Tags> = (value) => unwrap(checkTags(map(value), ingressSource.ownership));

/** In milliseconds. */
export const delay: Parser<number> = (value) => unwrap(parseDuration(value));

export const duration: Parser<number> = (value) => {
  const ms = delay(value);
  if (ms === 0) throw new Error("Use a duration such as 30s, 5m or 1h30m, above zero.");
  return ms;
};

export const grace: Parser<number | "manual"> = (value) => unwrap(parseGrace(value));

export const bindAddress: Parser<BindAddress | undefined> = (value) => {
  if (value === "0") return undefined;
  const [, ipv6, host, port] = /^(?:\[([^\]]+)\]|([^:]*)):(\d{1,5})$/.exec(value) ?? [];
  if (port === undefined || Number(port) > 65_535) throw new Error("Use :PORT or HOST:PORT, or 0 for none.");
  return { host: ipv6 ?? (host || undefined), port: Number(port) };
};

/** A copy of the deployer's ids, because importing them would load the AWS SDK. The type keeps the two equal. */
export const serviceIds: { readonly [Name in keyof typeof services]: (typeof services)[Name]["id"] } = {
  elb: "Elastic Load Balancing v2",
  ec2: "EC2",
  acm: "ACM",
  wafv2: "WAFV2",
  shield: "Shield",
  serviceQuotas: "Service Quotas",
  tagging: "Resource Groups Tagging API",
};

/** Refuses a misspelt id. Ids of services that Albedo never calls are accepted, so that LBC's flags can be reused. */
function checkServiceId(given: string): void {
  const plain = (name: string): string => name.toLowerCase().replace(/\W|v2$/g, "");
  for (const [name, id] of Object.entries(serviceIds)) {
    if (given !== id && [name, id].map(plain).includes(plain(given)))
      throw new Error(`Use the SDK's service id: "${id}", not "${given}".`);
  }
}

export const endpoints: Parser<Readonly<Record<string, string>>> = (value) => {
  const byService = map(value);
  for (const [serviceId, url] of Object.entries(byService)) {
    checkServiceId(serviceId);
    if (!/^https?:\/\//.test(url) || !URL.canParse(url))
      throw new Error(`Use SERVICE=URL, such as ${serviceIds.ec2}=https://example.com.`);
  }
  return byService;
};

export const limitOverrides: Parser<readonly LimitOverride[]> = (value) =>
  list(value).map((item) => {
    const [, serviceId, pattern, perSecond, burst] = /^([^:]+):(.+)=(\d*\.?\d+):(\d+)$/.exec(item) ?? [];
    if (!serviceId || !pattern || !(Number(perSecond) > 0) || !(Number(burst) > 0)) {
      throw new Error(
        `Use SERVICE:REGEX=RATE:BURST with numbers above zero, such as "${serviceIds.elb}:^Describe=20:100".`,
      );
    }
    checkServiceId(serviceId);
    return { serviceId, operations: new RegExp(pattern), perSecond: Number(perSecond), burst: Number(burst) };
  });
