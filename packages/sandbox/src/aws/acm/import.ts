import type * as sdk from "@aws-sdk/client-acm";
import { ExtendedKeyUsage } from "@peculiar/x509";
import { fail } from "../errors.ts";
import type { Checked } from "../wire/service.ts";
import type { World } from "../world.ts";
import { invalid, readImport } from "./read-import.ts";
import { addCertificate, statusOf } from "./store.ts";
import type { Certificate, Version } from "./store.ts";
import { readTags } from "./tags.ts";

const YEAR_MS = 365 * 86_400_000;

type Request = Checked<sdk.ImportCertificateRequest>;

function countImport({ clock, quotas, importTimes }: World): void {
  const now = clock.now();
  if (importTimes.filter((at) => now - at < YEAR_MS).length >= quotas.importsPerYear) {
    const most = `the maximum number of ${quotas.importsPerYear} certificates`;
    fail("LimitExceededException", `You have imported ${most} in the last year.`);
  }
  importTimes.push(now);
}

function checkUsages(
  extension: string,
  before: readonly string[] | undefined,
  after: readonly string[] | undefined,
  mayBeDropped: string | undefined,
): void {
  if (!before && after) invalid(`New certificate has ${extension}, but the currently imported one has none.`);
  if (before?.some((usage) => usage !== mayBeDropped && !after?.includes(usage))) {
    invalid(
      `New certificate is missing one or more ${extension} supported by the currently imported certificate.`,
    );
  }
}

function checkSuccessor(before: Version, after: Version): void {
  if (after.keyType !== before.keyType) {
    invalid(`New certificate has a key of ${after.keyType}, which is different from ${before.keyType}.`);
  }
  if (before.names.length > 0 && !before.names.some((name) => after.names.includes(name))) {
    invalid("New certificate has none of the domain names of the currently imported certificate.");
  }
  const unusable = before.keyType.startsWith("EC") ? "KEY_ENCIPHERMENT" : undefined;
  checkUsages("Key Usages", before.keyUsages, after.keyUsages, unusable);
  const { clientAuth } = ExtendedKeyUsage;
  checkUsages("Extended Key Usages", before.extendedKeyUsages, after.extendedKeyUsages, clientAuth);
}

export function checkIsIdle({ arn, isUpdating }: Certificate): void {
  if (isUpdating()) fail("ConflictException", `Certificate ${arn} is being updated. Try again later.`);
}

export function importNew(world: World, input: Request): Certificate {
  const tags = input.Tags ? readTags(input.Tags) : [];
  const current = readImport(world, input);
  const most = world.quotas.importedCertificates;
  if ([...world.certificates.values()].filter(({ type }) => type === "IMPORTED").length >= most) {
    fail("LimitExceededException", `You have the maximum number of ${most} imported certificates.`);
  }
  countImport(world);
  const certificate = addCertificate(world, {
    type: "IMPORTED",
    keyPairOrigin: "CUSTOMER_PROVIDED",
    status: "ISSUED",
    current,
    isUpdating: world.begin("certificateUpdateMs"),
  });
  world.tagIndex.tag(certificate, tags);
  return certificate;
}

export function reimport(world: World, input: Request, certificate: Certificate): Certificate {
  const { unconfirmed } = world;
  if (input.Tags) invalid("Tagging is not permitted on re-import.");
  if (certificate.type !== "IMPORTED") invalid("Only an imported certificate can be imported again.");
  if (statusOf(world, certificate) === "EXPIRED" && !unconfirmed.expiredCertificateCanBeReimported) {
    invalid("An expired certificate cannot be imported again.");
  }
  const version = readImport(world, input);
  checkSuccessor(certificate.current, version);
  checkIsIdle(certificate);
  if (unconfirmed.reimportsCountToQuota) countImport(world);
  certificate.earlier = [
    ...certificate.earlier.filter(({ isServed }) => isServed()),
    { version: certificate.current, isServed: world.begin("reimportPropagationMs") },
  ];
  certificate.current = version;
  certificate.status = "ISSUED";
  certificate.isUpdating = world.begin("certificateUpdateMs");
  return certificate;
}
