import * as sdk from "@aws-sdk/client-acm";
import { AwsError, fail } from "../errors.ts";
import { pageOf } from "../paging.ts";
import { perSecond } from "../throttle.ts";
import { awsJson } from "../wire/protocols.ts";
import type { Checked, Handlers, Service } from "../wire/service.ts";
import type { World } from "../world.ts";
import { checkIsIdle, importNew, reimport } from "./import.ts";
import { invalid } from "./read-import.ts";
import { statusOf, usersOf } from "./store.ts";
import type { Certificate } from "./store.ts";
import { readTags } from "./tags.ts";
import { detailOf, summaryOf } from "./views.ts";

const INVALID = "ValidationException";
const DEFAULT_KEY_TYPES = ["RSA_1024", "RSA_2048"];
const DEFAULT_ORIGINS = ["AWS_MANAGED", "CUSTOMER_PROVIDED"];
const RATES: Readonly<Record<string, number>> = {
  ListCertificates: 8,
  ImportCertificate: 1,
  AddTagsToCertificate: 5,
  RemoveTagsFromCertificate: 5,
};

function find(world: World, arn: string): Certificate {
  if (!/^arn:[\w-]+:acm:[\w-]*:\d+:[\w/-]+$/.test(arn)) invalid(`'${arn}' is not a certificate ARN`);
  const certificate = world.certificates.get(arn);
  if (certificate && world.isVisible(certificate)) return certificate;
  return fail("ResourceNotFoundException", `Could not find certificate ${arn}.`);
}

function checkAmong(field: string, given: readonly string[], allowed: object): void {
  const stray = given.find((value) => !Object.values(allowed).includes(value));
  if (stray !== undefined) invalid(`'${stray}' is not a valid value of ${field}`);
}

function filterOf(world: World, input: Checked<sdk.ListCertificatesRequest>): (each: Certificate) => boolean {
  const { CertificateStatuses: statuses = [], RootHierarchyTypes: roots = [] } = input;
  const { keyTypes = [] } = input.Includes ?? {};
  const origins = input.CertificateKeyPairOrigins?.length ? input.CertificateKeyPairOrigins : DEFAULT_ORIGINS;
  checkAmong("keyTypes", keyTypes, sdk.KeyAlgorithm);
  checkAmong("CertificateStatuses", statuses, sdk.CertificateStatus);
  checkAmong("CertificateKeyPairOrigins", origins, sdk.CertificateKeyPairOrigin);
  checkAmong("RootHierarchyTypes", roots, sdk.RootHierarchyType);
  return (certificate) => {
    const { keyType, names } = certificate.current;
    const { rootHierarchy } = certificate;
    return (
      (keyTypes.length > 0
        ? keyTypes.includes(keyType)
        : DEFAULT_KEY_TYPES.includes(keyType) && names.length > 0) &&
      origins.includes(certificate.keyPairOrigin) &&
      (rootHierarchy ? roots.includes(rootHierarchy) : roots.length === 0) &&
      (statuses.length === 0 || statuses.includes(statusOf(world, certificate)))
    );
  };
}

/** A listing misses the newest imports, and still has the latest deletions. */
function listed(world: World): Certificate[] {
  const { certificates, deletedCertificates } = world;
  for (const [certificate, isListed] of deletedCertificates) {
    if (!isListed()) deletedCertificates.delete(certificate);
  }
  return [...certificates.values(), ...deletedCertificates.keys()]
    .filter((certificate) => world.isVisible(certificate))
    .sort((a, b) => a.serial - b.serial);
}

const handlers: Handlers<typeof sdk> = {
  ListCertificates(input, world) {
    const { MaxItems = 1000, NextToken } = input;
    if (MaxItems < 1 || MaxItems > 1000) invalid("MaxItems must be from 1 to 1000");
    const { items, next } = pageOf(listed(world).filter(filterOf(world, input)), {
      token: NextToken,
      size: Math.min(MaxItems, world.quotas.pageSize),
      position: ({ serial }) => serial,
      refuseToken: () => fail("InvalidArgsException", "NextToken is not valid"),
    });
    return { CertificateSummaryList: items.map((each) => summaryOf(world, each)), NextToken: next };
  },

  DescribeCertificate: ({ CertificateArn }, world) => ({
    Certificate: detailOf(world, find(world, CertificateArn)),
  }),

  GetCertificate({ CertificateArn }, world) {
    const { status, current } = find(world, CertificateArn);
    if (status === "PENDING_VALIDATION") {
      fail("RequestInProgressException", `Certificate ${CertificateArn} is not yet issued.`);
    }
    // Handlers are synchronous, and any other certificate is made only at its first handshake.
    if (!current.imported) throw new Error("The sandbox implements GetCertificate only for imports.");
    return { Certificate: current.imported.cert, CertificateChain: current.imported.chain };
  },

  ImportCertificate(input, world) {
    const previous = input.CertificateArn === undefined ? undefined : find(world, input.CertificateArn);
    return { CertificateArn: (previous ? reimport(world, input, previous) : importNew(world, input)).arn };
  },

  DeleteCertificate({ CertificateArn }, world) {
    const certificate = find(world, CertificateArn);
    if (usersOf(world, certificate).length > 0) {
      fail(
        "ResourceInUseException",
        `Certificate ${CertificateArn} in account ${world.accountId} is in use.`,
      );
    }
    checkIsIdle(certificate);
    world.certificates.delete(CertificateArn);
    world.deletedCertificates.set(certificate, world.begin("deletedCertificateListingMs"));
    world.tagIndex.markDeleted(certificate);
    return {};
  },

  ListTagsForCertificate: ({ CertificateArn }, world) => ({
    Tags: world.listTags(find(world, CertificateArn)),
  }),

  AddTagsToCertificate({ CertificateArn, Tags }, world) {
    const certificate = find(world, CertificateArn);
    world.tagIndex.tag(certificate, readTags(Tags, certificate.tags.keys()));
    return {};
  },

  /** A tag that is given with a value goes only if it has that value. */
  RemoveTagsFromCertificate({ CertificateArn, Tags }, world) {
    const certificate = find(world, CertificateArn);
    const matching = [...readTags(Tags)].filter(
      ([key, value]) => !value || certificate.tags.get(key) === value,
    );
    world.tagIndex.untag(
      certificate,
      matching.map(([key]) => key),
    );
    return {};
  },
};

export const acm: Service = {
  name: "acm",
  sdk,
  protocol: awsJson("CertificateManager"),
  handlers,
  codes: { malformed: INVALID, missing: INVALID, unknownOperation: "UnknownOperationException" },
  dependentAction: (operation, { unconfirmed }, input) =>
    operation === "ImportCertificate" && input["Tags"] && unconfirmed.importChecksAddTags
      ? { service: "acm", operation: "AddTagsToCertificate" }
      : undefined,
  buckets: (name) => [perSecond(name, RATES[name] ?? 10)],
  throttled: () => new AwsError("ThrottlingException", "Rate exceeded"),
};
