// Reads the certificates that anyone has imported into ACM, and tells which are this controller's.
import { KeyAlgorithm } from "@aws-sdk/client-acm";
import {
  IMPORT_PREFIX,
  IMPORT_TAG,
  importIdOf,
  shortHash,
  TAG,
  type Settings,
  type Tags,
} from "@albedo/model";
import { ignoring } from "../aws/errors.ts";
import type { Cloud, Table } from "./cloud.ts";
import { fromWireTags } from "./tags.ts";

/** Controllers that are split by class may both use one Secret. Each imports a certificate of its own. */
export const CONTROLLER_TAG = "albedo.ingress/controller";

export interface ListedImport {
  readonly handle: string;
  /** At most 100. */
  readonly names: readonly string[];
  readonly notAfter: number | undefined;
  readonly isInUse: boolean;
}

/** Of every status and key type, whatever the key. */
export const listedImports: Table<readonly ListedImport[]> = {
  load: (cloud) =>
    cloud.list("ListCertificates", { Includes: { keyTypes: Object.values(KeyAlgorithm) } }, (page) =>
      page.CertificateSummaryList?.filter(({ Type }) => Type === "IMPORTED").map((it) => ({
        handle: it.CertificateArn ?? "",
        names: [it.DomainName ?? [], it.SubjectAlternativeNameSummaries ?? []]
          .flat()
          .map((name) => name.toLowerCase()),
        notAfter: it.NotAfter?.getTime(),
        isInUse: it.InUse ?? false,
      })),
    ),
};

/** By ARN. Empty for a certificate that is gone. */
export const importTags: Table<Tags> = {
  load: async (cloud, CertificateArn) =>
    fromWireTags(
      (await cloud.call("ListTagsForCertificate", { CertificateArn }).catch(ignoring("ResourceNotFound")))
        ?.Tags,
    ),
};

/** Undefined unless the cluster is split by class. */
export function controllerIdOf({ watchIngressClasses }: Settings): string | undefined {
  return watchIngressClasses && shortHash(watchIngressClasses.toSorted().join());
}

/** The tags that prove a certificate to be this controller's import of the Secret. */
export function identityOfImport(secret: string, settings: Settings): Tags {
  const controller = controllerIdOf(settings);
  return {
    [TAG.cluster]: settings.clusterName,
    [IMPORT_TAG]: importIdOf(secret),
    ...(controller && { [CONTROLLER_TAG]: controller }),
  };
}

export function hasIdentity(tags: Tags, identity: Tags): boolean {
  return [TAG.cluster, IMPORT_TAG, CONTROLLER_TAG].every((key) => tags[key] === identity[key]);
}

export function isImportOf({ clusterName }: Cloud, tags: Tags): boolean {
  return tags[TAG.cluster] === clusterName && (tags[IMPORT_TAG]?.startsWith(IMPORT_PREFIX) ?? false);
}

/** The ARNs of the load balancers and other resources that hold the certificate. */
export async function usersOfCertificate(cloud: Cloud, CertificateArn: string): Promise<string[]> {
  const reply = await cloud
    .call("DescribeCertificate", { CertificateArn })
    .catch(ignoring("ResourceNotFound"));
  return reply?.Certificate?.InUseBy ?? [];
}
