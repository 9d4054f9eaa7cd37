import { noEntries } from "../../../../spec/shared-settings.ts";
import { boolean, integer, oneOf } from "../../../../spec/syntax.ts";
import { examplePlaceholders as example, onHttps } from "../examples.ts";
import { cookieName } from "../../../common/values.ts";
import { ofIngress, ofRule, type AnnotatedKind } from "../row.ts";
import { action } from "../../../common/actions.ts";
import { cognitoProvider, jwtValidation, oidcProvider } from "../../../common/authentication.ts";
import { conditions, transforms } from "../../../common/conditions.ts";

export const ruleRows = {
  "actions.*": ofRule({
    value: action,
    summary:
      "A forward, redirect or fixed response, for the backends that have the suffix as name and the port use-annotation.",
    example: JSON.stringify({
      type: "forward",
      forwardConfig: {
        targetGroups: [
          { serviceName: example.service, servicePort: 80, weight: 90 },
          { serviceName: example.canaryService, servicePort: 80, weight: 10 },
        ],
      },
    }),
    exampleSuffix: "weighted",
  }),
  "conditions.*": ofRule({
    value: conditions,
    default: noEntries,
    summary:
      "Further conditions for the paths whose backend the suffix names. Hosts and paths here are alternatives to the spec's.",
    example: JSON.stringify([
      { field: "http-header", httpHeaderConfig: { httpHeaderName: "X-Canary", values: ["always"] } },
    ]),
    exampleSuffix: example.service,
  }),
  "transforms.*": ofRule({
    value: transforms,
    default: noEntries,
    summary: "Rewrites the URL or the Host header, for the paths whose backend the suffix names.",
    example: JSON.stringify([
      { type: "url-rewrite", urlRewriteConfig: { rewrites: [{ regex: "^/api/(.*)$", replace: "/$1" }] } },
    ]),
    exampleSuffix: example.service,
  }),
  "use-regex-path-match": ofIngress({
    value: boolean,
    default: () => false,
    summary: "Reads each ImplementationSpecific path, without its first character, as a regular expression.",
    example: "true",
  }),
  "albedo.ingress/strict-wildcards": ofIngress({
    value: boolean,
    default: () => false,
    on: ["Ingress", "IngressClass"],
    summary:
      "Makes `*.example.com` cover one label, as Kubernetes defines it. An ALB's own wildcard also covers `a.b.example.com`. See [Hosts](hosts.md).",
    example: "true",
  }),
};

const OIDC_EXAMPLE = JSON.stringify({
  issuer: "https://id.example.com",
  authorizationEndpoint: "https://id.example.com/authorize",
  tokenEndpoint: "https://id.example.com/token",
  userInfoEndpoint: "https://id.example.com/userinfo",
  secretName: example.secret,
});

const withOidc = { ...onHttps, "auth-type": "oidc", "auth-idp-oidc": OIDC_EXAMPLE };

/** A Service's annotation replaces the Ingress's, where a rule forwards to that Service alone. */
const on: readonly AnnotatedKind[] = ["Ingress", "Service"];

const NO_SCOPE = {
  code: "DoubtfulValue",
  message: "auth-scope is empty. It goes to AWS as it is, and a provider may refuse a login with no scope.",
  fix: 'Remove the annotation, which gives the scope "openid".',
};

export const authenticationRows = {
  "auth-type": ofRule({
    value: oneOf("none", "cognito", "oidc"),
    default: () => "none",
    on,
    summary: "How the ALB signs users in, on HTTPS listeners only: none, cognito or oidc.",
    example: "oidc",
    exampleNeeds: { ...onHttps, "auth-idp-oidc": OIDC_EXAMPLE },
  }),
  "auth-idp-cognito": ofRule({
    value: cognitoProvider,
    on,
    summary: "The user pool for auth-type cognito.",
    example: JSON.stringify({
      userPoolARN: example.userPoolArn,
      userPoolClientID: "exampleclient",
      userPoolDomain: "example",
    }),
    exampleNeeds: { ...onHttps, "auth-type": "cognito" },
  }),
  "auth-idp-oidc": ofRule({
    value: oidcProvider,
    on,
    summary:
      "The provider for auth-type oidc. The Secret is in the Ingress's namespace, with keys clientID and clientSecret.",
    example: OIDC_EXAMPLE,
    exampleNeeds: { ...onHttps, "auth-type": "oidc" },
  }),
  "auth-on-unauthenticated-request": ofRule({
    value: oneOf("authenticate", "allow", "deny"),
    default: () => "authenticate",
    on,
    summary: "What happens to a request without a session: authenticate, allow or deny.",
    example: "deny",
    exampleNeeds: withOidc,
  }),
  "auth-scope": ofRule({
    value: (value) => ({ value, warnings: value === "" ? [NO_SCOPE] : [] }),
    default: () => "openid",
    on,
    summary: "The scopes to ask the provider for, between spaces.",
    example: "openid email",
    exampleNeeds: withOidc,
  }),
  "auth-session-cookie": ofRule({
    value: cookieName,
    default: () => "AWSELBAuthSessionCookie",
    on,
    summary: "The name of the session cookie.",
    example: "shop-session",
    exampleNeeds: withOidc,
  }),
  "auth-session-timeout": ofRule({
    value: integer(1, 604_800),
    default: () => 604_800,
    on,
    summary: "How many seconds a session lasts.",
    example: "3600",
    exampleNeeds: withOidc,
  }),
  "jwt-validation": ofRule({
    value: jwtValidation,
    summary:
      "Admits only requests with a valid JSON Web Token, on HTTPS listeners only. It excludes auth-type.",
    example: JSON.stringify({
      jwksEndpoint: "https://id.example.com/jwks",
      issuer: "https://id.example.com",
      additionalClaims: [{ name: "scope", format: "space-separated-values", values: ["read"] }],
    }),
    exampleNeeds: onHttps,
  }),
};
