// What Ingresses can name but Albedo never makes. The listings cover the region, whatever their key.
import { KeyAlgorithm, type CertificateDetail, type CertificateSummary } from "@aws-sdk/client-acm";
import type { Certificate, NamedResource, Quotas } from "@albedo/model";
import { hasCode } from "../aws/errors.ts";
import { flatMapAsync } from "../lists.ts";
import type { Table } from "./cloud.ts";

/** By ARN. Null for one that was deleted after it was listed. */
const certificateDetails: Table<CertificateDetail | null> = {
  load: (cloud, CertificateArn) =>
    cloud.call("DescribeCertificate", { CertificateArn }).then(
      (reply) => reply.Certificate ?? null,
      (error: unknown) => {
        if (hasCode(error, "ResourceNotFound")) return null;
        throw error;
      },
    ),
};

function certificateTable(
  needsDetail: (summary: CertificateSummary) => boolean,
): Table<readonly Certificate[]> {
  return {
    async load(cloud) {
      // Without key types, ACM lists only RSA 1024 and 2048.
      const summaries = await cloud.list(
        "ListCertificates",
        { CertificateStatuses: ["ISSUED"], Includes: { keyTypes: Object.values(KeyAlgorithm) } },
        (page) => page.CertificateSummaryList,
      );
      return flatMapAsync(summaries, async (summary): Promise<Certificate[]> => {
        const { CertificateArn: arn = "", SubjectAlternativeNameSummaries: names } = summary;
        if (names && !summary.HasAdditionalSubjectAlternativeNames && !needsDetail(summary))
          return [{ arn, names }];
        const detail = await cloud.read(certificateDetails, arn);
        if (!detail) return [];
        return [
          { arn, names: detail.SubjectAlternativeNames ?? [], authorityArn: detail.CertificateAuthorityArn },
        ];
      });
    },
  };
}

export const certificates = certificateTable(() => false);
/** Only a private certificate has an authority, and no summary names it. */
export const certificatesWithAuthorities = certificateTable(({ Type }) => Type === "PRIVATE");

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

/** LBC's IAM policy does not allow this call. Without it nothing is counted, and AWS's refusal is what tells. */
export const quotas: Table<Quotas & { readonly targets?: number }> = {
  async load(cloud) {
    const limits = await cloud
      .list("DescribeAccountLimits", {}, (page) => page.Limits)
      .catch((error: unknown) => {
        if (hasCode(error, "AccessDenied")) return [];
        throw error;
      });
    const perAlb = (what: string): number | undefined =>
      Number(limits.find(({ Name }) => Name === `${what}-per-application-load-balancer`)?.Max) || undefined;
    return {
      listeners: perAlb("listeners"),
      rules: perAlb("rules"),
      targetGroups: perAlb("target-groups"),
      certificates: perAlb("certificates"),
      targets: perAlb("targets"),
    };
  },
};
