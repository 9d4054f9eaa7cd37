// The JSON values of the annotations that authenticate clients, checked against AWS's rules.

import type { JwtValidation } from "../../spec/alb.ts";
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
} from "./json.ts";
import { anyName, nameOrArn, trustStoreArn, userPoolArn } from "./values.ts";

const MOST_EXTRA_PARAMS = 10;
const MOST_CLAIMS = 10;
const MOST_CLAIM_VALUES = 10;

const url = scalar<string>((value) => {
  if (!/^https:\/\/\S+ *$/.test(value) || !URL.canParse(value))
    return { error: `${quote(value)} is not an https:// URL` };
  const warning = {
    code: "DoubtfulValue",
    message: `The URL ${quote(value)} ends in a space. It goes to AWS as it is, and logins may fail.`,
    fix: "Remove the space.",
  };
  return { value, warnings: value.endsWith(" ") ? [warning] : [] };
});

const extraParams = convert(optional(textMap), (params = {}, place) =>
  Object.keys(params).length > MOST_EXTRA_PARAMS
    ? refuse(place, `has over ${MOST_EXTRA_PARAMS} parameters, which AWS refuses`)
    : params,
);

const oidcFields = fields({
  issuer: url,
  authorizationEndpoint: url,
  tokenEndpoint: url,
  userInfoEndpoint: url,
  secretName: scalar(matching(/^(?=.{1,253}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/, "the name of a Secret")),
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

const jwtFields = fields({
  jwksEndpoint: url,
  issuer: someText,
  additionalClaims: convert(optional(listOf(claim, { most: MOST_CLAIMS })), (claims = []) => claims),
});

export const jwtValidation = json(
  convert(jwtFields, (given): JwtValidation => ({ type: "jwt-validation", ...given })),
);

const portAuthentication = convert(
  fields({
    port: scalar(portNumber),
    mode: scalar(oneOf("off", "passthrough", "verify")),
    trustStore: omissible(scalar(nameOrArn(anyName, trustStoreArn))),
    ignoreClientCertificateExpiry: optional(scalar(boolean)),
    advertiseTrustStoreCaNames: omissible(scalar(oneOf("on", "off"))),
  }),
  ({ port, mode, ...rest }, place): PortAuthentication => {
    if (mode !== "verify") {
      const [stray] = Object.keys(rest);
      return stray === undefined
        ? { port, mode }
        : refuse(place, `has ${stray}, which fits only mode verify`);
    }
    const { trustStore, ignoreClientCertificateExpiry = false, advertiseTrustStoreCaNames = "off" } = rest;
    if (trustStore === undefined) return refuse(place, "has mode verify, but no trustStore");
    return { port, mode, trustStore, ignoreClientCertificateExpiry, advertiseTrustStoreCaNames };
  },
);

/** The last entry for a port counts. A `trustStore` here may still be a name, which resolving turns into an ARN. */
export const mutualAuthentication: Parser<readonly PortAuthentication[]> = json(
  convert(listOf(portAuthentication, { least: 1 }), (entries) => uniqueBy(entries, ({ port }) => port)),
);
