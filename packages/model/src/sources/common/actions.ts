// A rule's action, as `actions.<name>` writes it, checked against AWS's rules.

import type { FixedResponse, Forward, Redirect } from "../../spec/alb.ts";
import {
  boolean,
  canonical,
  integer,
  matching,
  oneOf,
  portNumber,
  refine,
  type Parser,
} from "../../spec/syntax.ts";
import { quote } from "../../spec/text.ts";
import {
  convert,
  fields,
  json,
  listOf,
  omissible,
  optional,
  refuse,
  scalar,
  someText,
  under,
  variant,
  type Fields,
} from "./json.ts";
import { anyName, nameOrArn, targetGroupArn } from "./values.ts";

export type DeclaredAction = DeclaredForward | Redirect | FixedResponse;

export interface DeclaredForward extends Omit<Forward, "targets"> {
  readonly targets: readonly DeclaredTarget[];
}

export type DeclaredTarget = { readonly weight?: number } & (
  | { readonly service: string; readonly port: number | string }
  | { readonly arn: string }
  | { readonly name: string }
);

export const MOST_TARGETS = 5;
const LONGEST_REDIRECT_PART = 128;

const outside = {
  targetGroupARN: omissible(scalar(targetGroupArn)),
  targetGroupName: omissible(scalar(nameOrArn(anyName, targetGroupArn))),
};

function outsideTarget(given: Fields<typeof outside>): DeclaredTarget | undefined {
  if (given.targetGroupARN !== undefined) return { arn: given.targetGroupARN };
  return given.targetGroupName === undefined ? undefined : { name: given.targetGroupName };
}

const target = convert(
  fields({
    ...outside,
    // A name that no Service can have counts as that of a missing Service, as in LBC.
    serviceName: omissible(scalar(matching(/^[ -~]{1,253}$/, "the name of a Service"))),
    servicePort: omissible(convert(someText, (text) => (/^[+-]?\d{1,9}$/.test(text) ? Number(text) : text))),
    weight: optional(scalar(integer(0, 999))),
  }),
  ({ serviceName: service, servicePort: port, weight, ...rest }, place): DeclaredTarget => {
    const other = outsideTarget(rest);
    const share = weight === undefined ? {} : { weight };
    if (other && service !== undefined) return refuse(place, "names both a Service and a target group");
    if (other) return { ...other, ...share };
    if (service !== undefined && port !== undefined) return { service, port, ...share };
    return refuse(place, "needs serviceName and servicePort, or targetGroupARN, or targetGroupName");
  },
);

const stickiness = convert(
  fields({ enabled: optional(scalar(boolean)), durationSeconds: optional(scalar(integer(0, 604_800))) }),
  ({ enabled, durationSeconds }, place): Forward["stickiness"] => {
    if (!enabled) return { enabled: false };
    return durationSeconds
      ? { enabled, durationSeconds }
      : refuse(place, "needs a durationSeconds from 1 up");
  },
);

const forward = convert(
  fields({
    ...outside,
    forwardConfig: optional(
      fields({
        targetGroups: listOf(target, { least: 1, most: MOST_TARGETS }),
        targetGroupStickinessConfig: optional(stickiness),
      }),
    ),
  }),
  ({ forwardConfig, ...rest }, place): Omit<DeclaredForward, "type"> => {
    const lone = outsideTarget(rest);
    if (lone && !forwardConfig) return { targets: [lone] };
    if (lone || !forwardConfig) {
      return refuse(place, "needs either forwardConfig, or targetGroupARN or targetGroupName");
    }
    const { targetGroups: targets, targetGroupStickinessConfig: sticky } = forwardConfig;
    if (targets.length > 1 && targets.some(({ weight }) => weight === undefined)) {
      const fix = "Give each a weight from 0 to 999.";
      return refuse(place, "has several targets, and one lacks a weight", fix);
    }
    return { targets, ...(sticky && { stickiness: sticky }) };
  },
);

function redirectPart(...placeholders: readonly string[]): Parser<string> {
  return (text) => {
    if (text.length > LONGEST_REDIRECT_PART) {
      return { error: `${quote(text)} is over ${LONGEST_REDIRECT_PART} characters long` };
    }
    const stray = text.match(/#\{[^}]*\}/g)?.find((each) => !placeholders.includes(each));
    if (stray === undefined) return { value: text };
    return { error: `${quote(stray)} cannot stand there`, fix: `Use only ${placeholders.join(", ")} there.` };
  };
}

const redirectPort: Parser<string> = (text) =>
  text === "#{port}" ? { value: text } : canonical(portNumber)(text);

const redirectStatus: Parser<Redirect["statusCode"]> = (text) =>
  oneOf("HTTP_301", "HTTP_302")(text.replace(/^30[12]$/, "HTTP_$&"));

export const redirectQuery = scalar(redirectPart("#{protocol}", "#{host}", "#{port}", "#{path}", "#{query}"));

const redirect = fields({
  statusCode: scalar(redirectStatus),
  protocol: omissible(scalar(oneOf("HTTP", "HTTPS", "#{protocol}"))),
  host: omissible(scalar(redirectPart("#{host}"))),
  port: omissible(scalar(redirectPort)),
  path: omissible(
    scalar(
      refine(matching(/^\//, "a path that starts with /"), redirectPart("#{host}", "#{port}", "#{path}")),
    ),
  ),
  query: optional(redirectQuery),
});

export const fixedResponse = convert(
  fields({
    statusCode: scalar(matching(/^[245]\d\d$/, "a 2xx, 4xx or 5xx status")),
    contentType: omissible(
      scalar(oneOf("text/plain", "text/css", "text/html", "application/javascript", "application/json")),
    ),
    messageBody: omissible(scalar(matching(/^.{0,1024}$/su, "a body of at most 1024 characters"))),
  }),
  ({ messageBody: body, ...rest }) => ({ ...rest, ...(body !== undefined && { body }) }),
);

export const action: Parser<DeclaredAction> = json(
  variant("type", {
    forward,
    redirect: under("redirectConfig", redirect),
    "fixed-response": under("fixedResponseConfig", fixedResponse),
  }),
);
