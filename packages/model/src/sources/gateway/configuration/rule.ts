// The fields of a ListenerRuleConfiguration: a rule's login, its answer, its source condition and its tags.

import type { Authentication, FixedResponse, Forward, OidcAuthentication, Tags } from "../../../spec/alb.ts";
import { rememberWeakly } from "../../../spec/collections.ts";
import { CLOSED } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import type { SecretLookup } from "../../../spec/secrets.ts";
import { boolean, integer, oneOf } from "../../../spec/syntax.ts";
import { fixedResponse, redirectQuery } from "../../common/actions.ts";
import { extraParams, httpsUrl, jwtFields, oidcClientIn, secretName } from "../../common/authentication.ts";
import { sourceNetwork } from "../../common/conditions.ts";
import {
  anyText,
  convert,
  fields,
  listOf,
  omissible,
  optional,
  refuse,
  scalar,
  someText,
  under,
  variant,
} from "../../common/json.ts";
import { cookieName, userPoolArn } from "../../common/values.ts";
import { INVALID_PARAMETERS, read, tagMap, unread, withDefault, type Reading } from "../fields.ts";
import { describe, type Configuration } from "../objects.ts";

type DeclaredOidc = Omit<OidcAuthentication, "clientId" | "secret"> & {
  readonly secret: { readonly name: string; readonly namespace?: string };
};

export interface RuleFields {
  readonly login?: Exclude<Authentication, OidcAuthentication> | DeclaredOidc;
  readonly stickiness?: Forward["stickiness"];
  readonly redirect?: { readonly query: string };
  readonly fixedResponse?: FixedResponse;
  /** Each condition is for the matches with these indexes, or for all. */
  readonly sources: readonly {
    readonly values: readonly string[];
    readonly matchIndexes?: readonly number[];
  }[];
  readonly tags?: Tags;
}

const session = {
  scope: withDefault(anyText, "openid"),
  sessionCookieName: withDefault(scalar(cookieName), "AWSELBAuthSessionCookie"),
  sessionTimeout: withDefault(scalar(integer(1, 604_800)), 604_800),
  onUnauthenticatedRequest: withDefault(scalar(oneOf("authenticate", "allow", "deny")), "authenticate"),
  authenticationRequestExtraParams: extraParams,
};

const cognito = convert(
  fields({
    userPoolArn: scalar(userPoolArn),
    userPoolClientId: someText,
    userPoolDomain: someText,
    ...session,
  }),
  ({ authenticationRequestExtraParams: params, ...rest }) => ({ ...rest, extraParams: params }),
);

const oidc = convert(
  fields({
    issuer: httpsUrl,
    authorizationEndpoint: httpsUrl,
    tokenEndpoint: httpsUrl,
    userInfoEndpoint: httpsUrl,
    secret: fields({ name: secretName, namespace: omissible(someText) }),
    useExistingClientSecret: unread,
    ...session,
  }),
  ({ authenticationRequestExtraParams: params, useExistingClientSecret: _, ...rest }) => ({
    ...rest,
    extraParams: params,
  }),
);

const stickiness = convert(
  fields({
    enabled: withDefault(scalar(boolean), false),
    durationSeconds: withDefault(scalar(integer(1, 604_800)), 3600),
  }),
  (given) => (given.enabled ? given : { enabled: false }),
);

const action = variant("type", {
  "authenticate-cognito": under("authenticateCognitoConfig", cognito),
  "authenticate-oidc": under("authenticateOIDCConfig", oidc),
  "jwt-validation": under("jwtValidationConfig", jwtFields),
  forward: fields({ forwardConfig: optional(under("targetGroupStickinessConfig", optional(stickiness))) }),
  redirect: fields({ redirectConfig: optional(under("query", optional(redirectQuery))) }),
  "fixed-response": under("fixedResponseConfig", fixedResponse),
});

const actions = convert(withDefault(listOf(action), []), (all, place): Omit<RuleFields, "sources"> => {
  const given = all.map((it): Omit<RuleFields, "sources"> => {
    if (it.type === "forward") return { stickiness: it.forwardConfig };
    if (it.type === "redirect") return { redirect: { query: it.redirectConfig ?? "#{query}" } };
    return it.type === "fixed-response"
      ? { fixedResponse: { ...it, contentType: it.contentType ?? "text/plain" } }
      : { login: it };
  });
  const logins = given.filter(({ login }) => login).length;
  if (logins > 1 || given.length - logins > 1)
    refuse(
      place,
      "has more than an ALB rule takes",
      "Keep at most one login, and one forward, redirect or fixed response.",
    );
  return Object.assign({}, ...given) as Omit<RuleFields, "sources">;
});

const condition = convert(
  fields({
    field: scalar(oneOf("source-ip")),
    sourceIPConfig: under("values", listOf(scalar(sourceNetwork), { least: 1 })),
    matchIndexes: optional(listOf(scalar(integer(0, 127)), { least: 1 })),
  }),
  ({ sourceIPConfig: values, matchIndexes }) => ({ values, matchIndexes }),
);

const spec = convert(
  fields({ actions, conditions: withDefault(listOf(condition), []), tags: optional(tagMap) }),
  (given): RuleFields => ({ ...given.actions, sources: given.conditions, tags: given.tags }),
);

export const readRuleConfiguration = rememberWeakly((it: Configuration): Reading<RuleFields> =>
  read(spec, it.spec, { code: INVALID_PARAMETERS, object: describe(it), path: "spec" }),
);

/** Whether the configuration is meant to add a login, even if it is invalid. */
export const asksForLogin = rememberWeakly(({ spec: written }: Configuration): boolean =>
  /"type":"(?:authenticate-|jwt-)|"(?:authenticate|jwt)\w+Config":\{/i.test(JSON.stringify(written)),
);

/** The OIDC Secret, as `namespace/name`. It is always in the configuration's own namespace. */
export function secretOfRule(configuration: Configuration): string | undefined {
  const { login } = readRuleConfiguration(configuration).value ?? {};
  return login?.type === "authenticate-oidc"
    ? keyOf({ namespace: configuration.namespace, name: login.secret.name })
    : undefined;
}

/** Undefined if the configuration has no login. */
export function loginOf(
  configuration: Configuration,
  { login }: RuleFields,
  secretNamed: (namespace: string, name: string) => SecretLookup,
): Authentication | Problem | undefined {
  if (login?.type !== "authenticate-oidc") return login;
  const { namespace } = configuration;
  const secret = { namespace, name: login.secret.name };
  const about = { code: CLOSED.code, object: describe(configuration), field: ["spec", "actions"] };
  if ((login.secret.namespace ?? namespace) !== namespace)
    return {
      ...about,
      message: "The OIDC Secret is in another namespace.",
      fix: `Use a Secret of namespace ${namespace}.`,
    };
  const client = oidcClientIn(secret, secretNamed(namespace, secret.name));
  return "message" in client ? { ...about, ...client } : { ...login, ...client };
}
