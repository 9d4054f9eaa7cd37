import type * as sdk from "@aws-sdk/client-elastic-load-balancing-v2";
import { statusOf } from "../acm/store.ts";
import { fail } from "../errors.ts";
import type { Authority } from "../pki.ts";
import type { Handlers } from "../wire/service.ts";
import type { Resource, World } from "../world.ts";
import { invalid, oneOf, required } from "./checks.ts";
import { describePage, findAll, visible } from "./lookup.ts";
import type { Kind } from "./lookup.ts";

export interface TrustStore extends Resource {
  readonly name: string;
  readonly ready: boolean;
  /** The one authority in its bundle. */
  readonly authority: Authority;
}

const trustStores: Kind<TrustStore> = {
  noun: "trust store",
  arnType: "truststore",
  notFound: "TrustStoreNotFound",
  all: (world) => world.trustStores,
};

// The families of AWS's predefined policies.
const SSL_POLICIES = [
  /^(?:2015-05|2016-08)$/,
  /^TLS-1-(?:0-2015-04|[12]-2017-01|2-Ext-2018-06)$/,
  /^FS-(?:2018-06|1-[12]-2019-08|1-2-Res-(?:2019-08|2020-10))$/,
  /^TLS13-1-(?:[0-3]|2-(?:Res|Ext[12]))-2021-06$/,
  /^TLS13-1-(?:[0-3]|2-(?:Res|Ext[012]))-FIPS-2023-04$/,
  /^TLS13-1-(?:[23]|2-Ext0)-RFC9151(?:-INTEROP[1-4])?-FIPS-2023-07$/,
  /^TLS13-1-(?:[023]|2-(?:Res|Ext[012]))-(?:FIPS-)?PQ-2025-09$/,
];

export function checkSslPolicy(name: string): string {
  const [, family = ""] = /^ELBSecurityPolicy-(.+)$/.exec(name) ?? [];
  if (SSL_POLICIES.some((pattern) => pattern.test(family))) return name;
  return fail("SSLPolicyNotFound", `SSL policy '${name}' not found`);
}

/** The ARN of the one certificate that a call may name. */
export function readCertificate(world: World, given: readonly sdk.Certificate[]): string {
  if (given.length > 1) fail("TooManyCertificates", "Only one certificate can be specified in a call");
  if (given[0]?.IsDefault !== undefined) invalid("IsDefault cannot be specified for a certificate");
  const arn = required("A certificate", given[0]?.CertificateArn);
  const { unconfirmed } = world;
  const certificate = world.certificates.get(arn);
  if (!certificate || !world.isVisible(certificate))
    fail("CertificateNotFound", `Certificate '${arn}' not found`);
  if (statusOf(world, certificate) !== "ISSUED")
    fail(unconfirmed.unissuedCertificateCode, `Certificate '${arn}' is not issued`);
  const { names, keyType } = certificate.current;
  if (
    names.length === 0 ||
    // ACM lacks the key of a certificate that was issued over ACME.
    certificate.keyPairOrigin === "ACME" ||
    (keyType === "RSA_1024" && !unconfirmed.listenersTakeRsa1024) ||
    (certificate.rootHierarchy && !unconfirmed.listenersTakeN2Certificates)
  ) {
    const needs = "a fully-qualified domain name, a supported signature, and a supported key size";
    fail("UnsupportedCertificate", `The certificate '${arn}' must have ${needs}`);
  }
  return arn;
}

/** Returns nothing for the mode `off`. */
export function readMutualAuthentication(
  world: World,
  given: sdk.MutualAuthenticationAttributes,
): sdk.MutualAuthenticationAttributes | undefined {
  const Mode = oneOf("The mutual authentication mode", given.Mode, ["off", "passthrough", "verify"]);
  const { TrustStoreArn, IgnoreClientCertificateExpiry, AdvertiseTrustStoreCaNames } = given;
  if (Mode !== "verify") {
    // An empty ARN names no store. LBC sends one with every passthrough listener that it makes on AWS.
    if (TrustStoreArn || (IgnoreClientCertificateExpiry ?? AdvertiseTrustStoreCaNames) !== undefined) {
      invalid(`Trust store settings cannot be specified with the mutual authentication mode '${Mode}'`);
    }
    return Mode === "off" ? undefined : { Mode };
  }
  const store = world.trustStores.get(required("TrustStoreArn", TrustStoreArn));
  if (!store) fail("TrustStoreNotFound", `Trust store '${TrustStoreArn}' not found`);
  if (!store.ready) fail("TrustStoreNotReady", `Trust store '${TrustStoreArn}' is not ready`);
  return {
    ...given,
    IgnoreClientCertificateExpiry: IgnoreClientCertificateExpiry ?? false,
    AdvertiseTrustStoreCaNames: oneOf("AdvertiseTrustStoreCaNames", AdvertiseTrustStoreCaNames ?? "off", [
      "on",
      "off",
    ]),
    TrustStoreAssociationStatus: "active",
  };
}

export const trustStoreHandlers: Handlers<typeof sdk> = {
  DescribeTrustStores(input, world) {
    const all = [...world.trustStores.values()];
    const { items, next } = describePage(world, input, {
      named: [
        findAll(world, trustStores, input.TrustStoreArns ?? []),
        input.Names?.map((name) =>
          visible(
            world,
            trustStores,
            name,
            all.find((each) => each.name === name),
          ),
        ),
      ],
      listing: () => all,
    });
    const TrustStores = items.map(({ name, arn, ready }): sdk.TrustStore => ({
      Name: name,
      TrustStoreArn: arn,
      Status: ready ? "ACTIVE" : "CREATING",
      NumberOfCaCertificates: 1,
      TotalRevokedEntries: 0,
    }));
    return { TrustStores, NextMarker: next };
  },
};
