// Resources that a member can name but Albedo never creates. The listings cover the region, whatever their key.
import { KeyAlgorithm, type CertificateDetail, type CertificateSummary } from "@aws-sdk/client-acm";
import {
  TAG,
  type Certificate,
  type FactTypes,
  type NamedResource,
  type Quotas,
  type Tags,
} from "@albedo/model";
import { flatMapAsync } from "es-toolkit";
import { ignoring } from "../aws/errors.ts";
import type { Cloud, Table } from "./cloud.ts";
import { fromWireTags } from "./tags.ts";

const ignoreDeleted = ignoring("ResourceNotFound");

/** By ARN. Null for a certificate that was deleted after it was listed. */
const certificateDetails: Table<CertificateDetail | null> = {
  load: async (cloud, CertificateArn) =>
    (await cloud.call("DescribeCertificate", { CertificateArn }).catch(ignoreDeleted))?.Certificate ?? null,
};

function listCertificates(cloud: Cloud): Promise<CertificateSummary[]> {
  // Without key types, ACM lists only RSA 1024 and 2048.
  return cloud.list(
    "ListCertificates",
    { CertificateStatuses: ["ISSUED"], Includes: { keyTypes: Object.values(KeyAlgorithm) } },
    (page) => page.CertificateSummaryList,
  );
}

const TYPES = { AMAZON_ISSUED: "amazon-issued", IMPORTED: "imported", PRIVATE: "private" } as const;

export function toCertificate(
  wire: CertificateSummary | CertificateDetail,
  names: readonly string[],
): Certificate {
  return {
    arn: wire.CertificateArn ?? "",
    names,
    type: wire.Type && TYPES[wire.Type],
    // ACM's replies spell it with a hyphen, unlike its own reference.
    keyType: wire.KeyAlgorithm?.replace("-", "_"),
    notBefore: wire.NotBefore?.getTime(),
    notAfter: wire.NotAfter?.getTime(),
  };
}

/** Empty for a certificate that was deleted after it was listed. */
async function toCertificates(
  cloud: Cloud,
  summary: CertificateSummary,
  needsDetail = false,
): Promise<Certificate[]> {
  const { CertificateArn: arn = "", SubjectAlternativeNameSummaries: names } = summary;
  if (names && !summary.HasAdditionalSubjectAlternativeNames && !needsDetail)
    return [toCertificate(summary, names)];
  const detail = await cloud.read(certificateDetails, arn);
  if (!detail) return [];
  return [
    {
      ...toCertificate(summary, detail.SubjectAlternativeNames ?? []),
      authorityArn: detail.CertificateAuthorityArn,
    },
  ];
}

export const certificates: Table<readonly Certificate[]> = {
  load: async (cloud) => flatMapAsync(await listCertificates(cloud), (it) => toCertificates(cloud, it)),
};

/** Only a private certificate has an authority, and ACM's summary omits it. */
export const certificatesWithAuthorities: Table<readonly Certificate[]> = {
  load: async (cloud) =>
    flatMapAsync(await listCertificates(cloud), (it) => toCertificates(cloud, it, it.Type === "PRIVATE")),
};

/** By ARN. */
const certificateTags: Table<Tags> = {
  load: async (cloud, CertificateArn) =>
    fromWireTags((await cloud.call("ListTagsForCertificate", { CertificateArn }).catch(ignoreDeleted))?.Tags),
};

type Requested = FactTypes["requestedCertificates"][number];

export const requestedCertificates: Table<readonly Requested[]> = {
  async load(cloud) {
    const [first, ...others] = (await listCertificates(cloud)).filter(({ Type }) => Type !== "IMPORTED");
    const ifTagged = async (summary: CertificateSummary): Promise<Requested[]> => {
      const tags = await cloud.read(certificateTags, summary.CertificateArn ?? "");
      if (tags[TAG.cluster] !== cloud.clusterName) return [];
      const isInUse = summary.InUse ?? false;
      return (await toCertificates(cloud, summary)).map((it) => ({ ...it, tags, isInUse }));
    };
    // One certificate is read first, so that a missing IAM permission costs one call instead of one for each certificate.
    return first ? [...(await ifTagged(first)), ...(await flatMapAsync(others, ifTagged))] : [];
  },
};

function named(name = "", arn = ""): NamedResource {
  return { name, arn };
}

export const trustStores: Table<readonly NamedResource[]> = {
  load: (cloud) =>
    cloud.list("DescribeTrustStores", {}, (page) =>
      page.TrustStores?.map((it) => named(it.Name, it.TrustStoreArn)),
    ),
};

export const webAcls: Table<readonly NamedResource[]> = {
  load: (cloud) =>
    cloud.list("ListWebACLs", { Scope: "REGIONAL" }, (page) =>
      page.WebACLs?.map((it) => named(it.Name, it.ARN)),
    ),
};

export const allTargetGroups: Table<readonly NamedResource[]> = {
  load: (cloud) =>
    cloud.list("DescribeTargetGroups", {}, (page) =>
      page.TargetGroups?.map((it) => named(it.TargetGroupName, it.TargetGroupArn)),
    ),
};

/** LBC's IAM policy does not allow this call. Albedo then checks no quota, and leaves it to AWS to refuse a write. */
export const quotas: Table<Quotas & { readonly targets?: number }> = {
  async load(cloud) {
    const limits = await cloud
      .list("DescribeAccountLimits", {}, (page) => page.Limits)
      .catch(ignoring("AccessDenied"));
    const perAlb = (what: string): number | undefined =>
      Number(limits?.find(({ Name }) => Name === `${what}-per-application-load-balancer`)?.Max) || undefined;
    return {
      listeners: perAlb("listeners"),
      rules: perAlb("rules"),
      targetGroups: perAlb("target-groups"),
      certificates: perAlb("certificates"),
      targets: perAlb("targets"),
    };
  },
};
