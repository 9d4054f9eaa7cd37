// AWS does not return a rule as it was sent: it adds duplicate fields and defaults, and reorders lists.
// So rules are compared by the keys that this file makes. `asSet` marks each list whose order means nothing.
import { asSet } from "@albedo/engine";
import ipaddr from "ipaddr.js";
import {
  inOrder,
  type WireAction,
  type WireCondition,
  type WireSession,
  type WireTransform,
} from "./wire.ts";

export function matchKey(conditions: readonly WireCondition[]): string {
  return JSON.stringify(asSet(conditions.map(canonicalCondition)));
}

/** The key leaves out the client secret, which AWS never returns. */
export function actionsKey(
  actions: readonly WireAction[],
  transforms: readonly WireTransform[] = [],
): string {
  return JSON.stringify([
    inOrder(actions).map((action) => [action.Type, canonicalAction(action)]),
    asSet(transforms.map(canonicalTransform)),
  ]);
}

export interface CanonicalCondition {
  readonly field: string;
  /** The header's name. */
  readonly name?: string;
  readonly values: readonly string[];
  readonly regexes: readonly string[];
  readonly pairs: readonly (readonly [key: string, value: string])[];
}

export function canonicalCondition(condition: WireCondition): CanonicalCondition {
  const { Field: field = "", HttpHeaderConfig: header, QueryStringConfig: query } = condition;
  const { Values = [], RegexValues = [] }: Pick<WireCondition, "Values" | "RegexValues"> =
    condition.HostHeaderConfig ??
    condition.PathPatternConfig ??
    condition.HttpRequestMethodConfig ??
    condition.SourceIpConfig ??
    header ??
    condition;
  return {
    field,
    name: header?.HttpHeaderName?.toLowerCase(),
    values: asSet(Values.map((value) => canonicalValue(field, value))),
    regexes: asSet(RegexValues),
    pairs: asSet((query?.Values ?? []).map(({ Key = "", Value = "" }) => [Key, Value] as const)),
  };
}

function canonicalValue(field: string, value: string): string {
  if (field === "host-header") return value.toLowerCase();
  if (field !== "source-ip") return value;
  // The functions for both families try IPv6 first and throw for each IPv4 network, which is slow.
  const family = value.includes(":") ? ipaddr.IPv6 : ipaddr.IPv4;
  if (!family.isValidCIDR(value)) return value;
  return `${family.networkAddressFromCIDR(value).toString()}/${Number(value.split("/")[1])}`;
}

function canonicalAction(action: WireAction): unknown {
  switch (action.Type) {
    case "forward": {
      const targets = targetsOf(action);
      const { Enabled, DurationSeconds } = action.ForwardConfig?.TargetGroupStickinessConfig ?? {};
      return [
        asSet(
          targets.map(({ TargetGroupArn, Weight = 1 }) => [TargetGroupArn, targets.length > 1 && Weight]),
        ),
        Enabled ? DurationSeconds : undefined,
      ];
    }
    case "redirect":
      return redirectOf(action);
    case "fixed-response": {
      const { StatusCode, ContentType = "text/plain", MessageBody = "" } = action.FixedResponseConfig ?? {};
      return [StatusCode, ContentType, MessageBody];
    }
    case "authenticate-oidc": {
      const oidc = action.AuthenticateOidcConfig;
      const endpoints = [oidc?.AuthorizationEndpoint, oidc?.TokenEndpoint, oidc?.UserInfoEndpoint];
      return [oidc?.Issuer, endpoints, oidc?.ClientId, canonicalSession(oidc)];
    }
    case "authenticate-cognito": {
      const pool = action.AuthenticateCognitoConfig;
      return [pool?.UserPoolArn, pool?.UserPoolClientId, pool?.UserPoolDomain, canonicalSession(pool)];
    }
    case "jwt-validation": {
      const { JwksEndpoint, Issuer, AdditionalClaims = [] } = action.JwtValidationConfig ?? {};
      const claims = AdditionalClaims.map(({ Name, Format, Values = [] }) => [Name, Format, asSet(Values)]);
      return [JwksEndpoint, Issuer, asSet(claims)];
    }
    default:
      // No spec has a type that Albedo does not know, so the type alone tells it apart.
      return undefined;
  }
}

export function targetsOf({
  ForwardConfig,
  TargetGroupArn,
}: WireAction): NonNullable<NonNullable<WireAction["ForwardConfig"]>["TargetGroups"]> {
  return ForwardConfig?.TargetGroups ?? [{ TargetGroupArn }];
}

/** An empty query drops the request's, and so differs from an absent one. */
export function redirectOf({
  RedirectConfig: config,
}: WireAction): Record<"status" | "protocol" | "host" | "port" | "path" | "query", string> {
  return {
    status: config?.StatusCode ?? "",
    protocol: config?.Protocol ?? "#{protocol}",
    host: config?.Host ?? "#{host}",
    port: config?.Port ?? "#{port}",
    path: config?.Path ?? "/#{path}",
    query: config?.Query ?? "#{query}",
  };
}

function canonicalSession(session: WireSession = {}): unknown {
  return [
    session.OnUnauthenticatedRequest ?? "authenticate",
    session.Scope ?? "openid",
    session.SessionCookieName ?? "AWSELBAuthSessionCookie",
    session.SessionTimeout ?? 604_800,
    asSet(Object.entries(session.AuthenticationRequestExtraParams ?? {})),
  ];
}

export function canonicalTransform({ Type = "url-rewrite", ...configs }: WireTransform): {
  readonly type: string;
  readonly rewrites: readonly (readonly [regex: string, replacement: string])[];
} {
  const { Rewrites = [] } = configs.UrlRewriteConfig ?? configs.HostHeaderRewriteConfig ?? {};
  return { type: Type, rewrites: Rewrites.map(({ Regex = "", Replace = "" }) => [Regex, Replace] as const) };
}
