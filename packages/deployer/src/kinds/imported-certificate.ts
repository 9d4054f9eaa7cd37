// A TLS Secret's certificate in ACM. It belongs to no stack, and has a plan of its own.
import { defineKind, RetryLater, type Resolved, type Secret } from "@albedo/engine";
import type { Tags } from "@albedo/model";
import { hasCode, required } from "../aws/errors.ts";
import type { Cloud } from "../cache/cloud.ts";
import {
  hasIdentity,
  importTags,
  listedImports,
  usersOfCertificate,
} from "../cache/imported-certificates.ts";
import { listing } from "../cache/listing.ts";
import { toWireTags } from "../cache/tags.ts";
import { retryLater } from "../cache/waits.ts";

export interface ImportSummary {
  /** The start of the digest of the leaf and the chain. */
  readonly digest: string;
  readonly names: readonly string[];
  readonly keyType: string;
  readonly expires: string;
  /** The tags that it is created with, or that prove ownership of a live one. */
  readonly tags: Tags;
}

export interface WantedImport extends ImportSummary {
  readonly pem: { readonly leaf: string; readonly chain: string; readonly key: Secret };
}

export const STILL_IN_USE = "It is still in use";
/** Nothing tells Albedo when another service lets the certificate go. */
const IN_USE_RETRY_MS = 5 * 60_000;

export const importedCertificate = defineKind<Cloud, WantedImport, never, ImportSummary>({
  name: "ImportedCertificate",
  describe: (secret) => `the certificate of Secret ${secret}`,
  labels: { create: "ImportCertificate", update: "ImportCertificate", delete: "DeleteCertificate" },
  fields: {
    digest: { change: "update" },
    names: { change: "update" },
    keyType: { change: "update" },
    expires: { change: "update" },
    tags: { change: "ignore" },
  },

  async create(cloud, spec) {
    const arn = await send(cloud, spec, { Tags: toWireTags(spec.tags) });
    cloud.cache.entry(importTags, arn).assume(spec.tags);
    return arn;
  },

  // ACM refuses tags on a renewal, even an empty list.
  async update(cloud, CertificateArn, spec) {
    await send(cloud, spec, { CertificateArn });
  },

  async delete(cloud, arn, { tags: identity }) {
    const tags = await cloud.read(importTags, arn, cloud.clock.monotonic());
    if (!hasIdentity(tags, identity)) return;
    const users = await usersOfCertificate(cloud, arn);
    if (users.length > 0)
      throw new RetryLater(
        cloud.clock.now() + IN_USE_RETRY_MS,
        `${STILL_IN_USE}: ${arn}, by ${users.join(", ")}.`,
      );
    try {
      const listed = { table: listedImports, key: cloud.vpcId };
      await cloud.remove("DeleteCertificate", { CertificateArn: arn }, listed, arn);
    } catch (error) {
      if (!hasCode(error, "ResourceNotFound")) throw error;
    }
    cloud.cache.entry(importTags, arn).update(() => ({}));
  },
});

async function send(
  cloud: Cloud,
  { pem, names, expires, digest }: Resolved<WantedImport>,
  which: { readonly CertificateArn: string } | { readonly Tags: ReturnType<typeof toWireTags> },
): Promise<string> {
  const input = {
    ...which,
    Certificate: Buffer.from(pem.leaf),
    PrivateKey: Buffer.from(pem.key),
    ...(pem.chain && { CertificateChain: Buffer.from(pem.chain) }),
  };
  const arnIn = ({ CertificateArn }: { CertificateArn?: string }): string =>
    required(CertificateArn, "the certificate's ARN");
  const shown = { names, notAfter: Date.parse(expires) };
  const reply = await cloud
    .write("ImportCertificate", input, {
      table: listedImports,
      key: cloud.vpcId,
      update: (all, output) =>
        listing.edit(
          listing.add(all, { handle: arnIn(output), isInUse: false, ...shown }),
          arnIn(output),
          () => shown,
        ),
    })
    .catch((error: unknown) => {
      throw hasCode(error, "Conflict")
        ? retryLater(cloud, digest, "ACM is busy with this certificate.")
        : error;
    });
  return arnIn(reply);
}
