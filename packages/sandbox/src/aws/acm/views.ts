import type * as sdk from "@aws-sdk/client-acm";
import { ExtendedKeyUsage } from "@peculiar/x509";
import type { World } from "../world.ts";
import { statusOf, usersOf } from "./store.ts";
import type { Certificate } from "./store.ts";

const NAMES_PER_SUMMARY = 100;
const EXTENDED_KEY_USAGES: Readonly<Record<string, sdk.ExtendedKeyUsageName>> = {
  [ExtendedKeyUsage.serverAuth]: "TLS_WEB_SERVER_AUTHENTICATION",
  [ExtendedKeyUsage.clientAuth]: "TLS_WEB_CLIENT_AUTHENTICATION",
  [ExtendedKeyUsage.codeSigning]: "CODE_SIGNING",
  [ExtendedKeyUsage.emailProtection]: "EMAIL_PROTECTION",
  [ExtendedKeyUsage.timeStamping]: "TIME_STAMPING",
  [ExtendedKeyUsage.ocspSigning]: "OCSP_SIGNING",
};

/** ACM reports ANY for an absent key usage extension, and NONE for an absent extended one. */
function usagesOf({ current }: Certificate): { basic: sdk.KeyUsageName[]; extended: sdk.ExtendedKeyUsage[] } {
  const extended = current.extendedKeyUsages?.map((OID) => ({
    Name: EXTENDED_KEY_USAGES[OID] ?? "CUSTOM",
    OID,
  }));
  return { basic: [...(current.keyUsages ?? ["ANY"])], extended: extended ?? [{ Name: "NONE" }] };
}

/** What a summary and a detail share. */
function view(world: World, certificate: Certificate): Omit<sdk.CertificateDetail, `${string}KeyUsages`> {
  const { names, keyType, notBefore, notAfter, imported } = certificate.current;
  const dated = certificate.status !== "PENDING_VALIDATION";
  return {
    CertificateArn: certificate.arn,
    DomainName: names[0],
    Status: statusOf(world, certificate),
    Type: certificate.type,
    // Replies spell the key algorithm with a hyphen, unlike the filter and the SDK's own type.
    KeyAlgorithm: keyType.replace("_", "-") as sdk.KeyAlgorithm,
    CertificateKeyPairOrigin: certificate.keyPairOrigin,
    RootHierarchyType: certificate.rootHierarchy,
    CreatedAt: new Date(certificate.createdAt),
    ImportedAt: imported && new Date(imported.at),
    NotBefore: dated ? notBefore : undefined,
    NotAfter: dated ? notAfter : undefined,
  };
}

export function summaryOf(world: World, certificate: Certificate): sdk.CertificateSummary {
  const { names } = certificate.current;
  const { basic, extended } = usagesOf(certificate);
  return {
    ...view(world, certificate),
    SubjectAlternativeNameSummaries: names.slice(0, NAMES_PER_SUMMARY),
    HasAdditionalSubjectAlternativeNames: names.length > NAMES_PER_SUMMARY,
    KeyUsages: basic,
    ExtendedKeyUsages: extended.flatMap(({ Name }) => Name ?? []),
    InUse: usersOf(world, certificate).length > 0,
  };
}

export function detailOf(world: World, certificate: Certificate): sdk.CertificateDetail {
  const { names, imported } = certificate.current;
  const { basic, extended } = usagesOf(certificate);
  return {
    ...view(world, certificate),
    Subject: imported?.subject ?? `CN=${names[0]}`,
    Issuer: imported?.issuer,
    Serial: imported?.serial.match(/../g)?.join(":"),
    SubjectAlternativeNames: [...names],
    CertificateAuthorityArn: certificate.authorityArn,
    KeyUsages: basic.map((Name) => ({ Name })),
    ExtendedKeyUsages: extended,
    InUseBy: usersOf(world, certificate),
  };
}
