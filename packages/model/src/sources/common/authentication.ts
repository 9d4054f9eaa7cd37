// The JSON values of the annotations that authenticate clients, checked against AWS's rules.

import type { JwtValidation, MutualAuthentication, OidcAuthentication } from "../../spec/alb.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import { keyOf } from "../../spec/objects.ts";
import type { SecretLookup } from "../../spec/secrets.ts";
import { uniqueBy } from "../../spec/collections.ts";
import type { PortAuthentication } from "../../spec/shared-settings.ts";
import { boolean, matching, oneOf, portNumber, type Parser } from "../../spec/syntax.ts";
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
  textMap,
  type Fields,
  type Place,
} from "./json.ts";
import { anyName, nameOrArn, trustStoreArn, userPoolArn } from "./values.ts";

const MOST_EXTRA_PARAMS = 10;
const MOST_CLAIMS = 10;
const MOST_CLAIM_VALUES = 10;

export const httpsUrl = scalar<string>((value) => {
  if (!/^https:\/\/\S+ *$/.test(value) || !URL.canParse(value))
    return { error: `${quote(value)} is not an https:// URL` };
  const warning = {
    code: "DoubtfulValue",
    message: `The URL ${quote(value)} ends in a space. It goes to AWS as it is, and logins may fail.`,
    fix: "Remove the space.",
  };
  return { value, warnings: value.endsWith(" ") ? [warning] : [] };
});

export const extraParams = convert(optional(textMap), (params = {}, place) =>
  Object.keys(params).length > MOST_EXTRA_PARAMS
    ? refuse(place, `has over ${MOST_EXTRA_PARAMS} parameters, which AWS refuses`)
    : params,
);

export const secretName = scalar(
  matching(/^(?=.{1,253}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/, "the name of a Secret"),
);

const oidcFields = fields({
  issuer: httpsUrl,
  authorizationEndpoint: httpsUrl,
  tokenEndpoint: httpsUrl,
  userInfoEndpoint: httpsUrl,
  secretName,
  authenticationRequestExtraParams: extraParams,
});

export const oidcProvider = json(
  convert(oidcFields, ({ authenticationRequestExtraParams: params, ...rest }) => ({
    ...rest,
    extraParams: params,
  })),
);

const cognitoFields = fields({
  userPoolARN: scalar(userPoolArn),
  userPoolClientID: someText,
  userPoolDomain: someText,
  authenticationRequestExtraParams: extraParams,
});

export const cognitoProvider = json(
  convert(cognitoFields, (given) => ({
    userPoolArn: given.userPoolARN,
    userPoolClientId: given.userPoolClientID,
    userPoolDomain: given.userPoolDomain,
    extraParams: given.authenticationRequestExtraParams,
  })),
);

const claim = fields({
  name: scalar(matching(/^(?!(?:exp|iss|nbf|iat)$)./, "a claim other than exp, iss, nbf and iat")),
  format: scalar(oneOf("single-string", "string-array", "space-separated-values")),
  values: listOf(someText, { least: 1, most: MOST_CLAIM_VALUES }),
});

export const jwtFields = fields({
  jwksEndpoint: httpsUrl,
  issuer: someText,
  additionalClaims: convert(optional(listOf(claim, { most: MOST_CLAIMS })), (claims = []) => claims),
});

export const jwtValidation = json(
  convert(jwtFields, (given): JwtValidation => ({ type: "jwt-validation", ...given })),
);

export const clientCertificateFields = {
  mode: scalar(oneOf("off", "passthrough", "verify")),
  trustStore: omissible(scalar(nameOrArn(anyName, trustStoreArn))),
  ignoreClientCertificateExpiry: optional(scalar(boolean)),
  advertiseTrustStoreCaNames: omissible(scalar(oneOf("on", "off"))),
};

export function clientCertificateRule(
  { mode, ...rest }: Fields<typeof clientCertificateFields>,
  place: Place,
): MutualAuthentication {
  if (mode !== "verify") {
    const [stray] = Object.keys(rest);
    return stray === undefined ? { mode } : refuse(place, `has ${stray}, which fits only mode verify`);
  }
  const { trustStore, ignoreClientCertificateExpiry = false, advertiseTrustStoreCaNames = "off" } = rest;
  if (trustStore === undefined) return refuse(place, "has mode verify, but no trustStore");
  return { mode, trustStore, ignoreClientCertificateExpiry, advertiseTrustStoreCaNames };
}

const portAuthentication = convert(
  fields({ port: scalar(portNumber), ...clientCertificateFields }),
  ({ port, ...rest }, place): PortAuthentication => ({ port, ...clientCertificateRule(rest, place) }),
);

/** The last entry for a port counts. A `trustStore` here may still be a name, which resolving turns into an ARN. */
export const mutualAuthentication: Parser<readonly PortAuthentication[]> = json(
  convert(listOf(portAuthentication, { least: 1 }), (entries) => uniqueBy(entries, ({ port }) => port)),
);

/** The OIDC client that a Secret holds, or why it holds none. */
export function oidcClientIn(
  secret: OidcAuthentication["secret"],
  found: SecretLookup,
): Pick<OidcAuthentication, "clientId" | "secret"> | Pick<Problem, "message" | "fix" | "recheck"> {
  const lacking = (flaw: string, fix: string): Pick<Problem, "message" | "fix"> => ({
    message: `Secret ${keyOf(secret)} ${flaw}.`,
    fix,
  });
  if (found === undefined)
    return lacking("does not exist", "Create it, with the keys clientID and clientSecret.");
  if ("error" in found)
    return { ...lacking(`could not be read (${found.error})`, "Let the controller read it."), recheck: true };
  if (found.clientId === undefined) return lacking("has no clientID", "Add that key.");
  if (!found.hasClientSecret) return lacking("has no clientSecret", "Add that key.");
  return { clientId: found.clientId, secret };
}
