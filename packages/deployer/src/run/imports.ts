// Reads, plans and applies the import of TLS Secrets. Callers must run at most one pass at a time for each Secret.
import { rootCertificates } from "node:tls";
import { earliest } from "@albedo/clock";
import { addressOf, apply, plan, RetryLater, type Around, type Outcome } from "@albedo/engine";
import {
  hasRootAmong,
  IMPORT_TAG,
  namesCovering,
  readChain,
  type ImportNeeds,
  type Settings,
  type Tags,
  type TlsBundle,
} from "@albedo/model";
import { compact, flatMapAsync, mapAsync, orderBy } from "es-toolkit";
import { ignoring } from "../aws/errors.ts";
import { SETTLE_MS } from "../cache/cache.ts";
import type { Cloud } from "../cache/cloud.ts";
import {
  CONTROLLER_TAG,
  hasIdentity,
  identityOfImport,
  importTags,
  isImportOf,
  listedImports,
  usersOfCertificate,
  type ListedImport,
} from "../cache/imported-certificates.ts";
import { importedCertificate, STILL_IN_USE } from "../kinds/imported-certificate.ts";
import { planImport, recordAfter, type ImportPlan } from "../plan/import.ts";
import { emptyImportRecord, type ImportRecord, type RecordedCertificate } from "../record/import-record.ts";
import { resultOf, type Result } from "./result.ts";

export interface ImportInput {
  /** As `namespace/name`. */
  readonly secret: string;
  readonly settings: Settings;
  /** Absent if the Secret cannot be imported now. */
  readonly bundle: TlsBundle | undefined;
  readonly needs: readonly ImportNeeds[];
  readonly record: ImportRecord | undefined;
  /** When the namespace's other Secrets were imported. */
  readonly otherImports: () => readonly number[];
  /** Whether any Secret's record has this certificate. */
  readonly isRecorded: (arn: string) => boolean;
  /** When this controller began to lead (epoch ms). The last leader's call may have been under way until then. */
  readonly leadsSince: number;
}

export interface ImportResult extends Result {
  readonly record: ImportRecord | undefined;
}

/** One of the cluster's imports, whichever controller made it. */
export interface FoundImport extends ListedImport {
  /** `secret:NAMESPACE/NAME`. */
  readonly id: string;
  readonly tags: Tags;
  /** Absent unless the controller that made it was split by class. */
  readonly controller: string | undefined;
}

interface ImportObserver {
  readonly around: Around;
  applied(subject: { readonly secret: string }, outcomes: readonly Outcome[]): void;
}

export class CertificateImports {
  readonly #cloud: Cloud;
  readonly #observer: ImportObserver | undefined;

  constructor(cloud: Cloud, observer: ImportObserver | undefined) {
    this.#cloud = cloud;
    this.#observer = observer;
  }

  /** Gives a wait while an earlier import may have taken effect that ACM does not show yet. */
  async plan(input: ImportInput): Promise<ImportPlan | RetryLater> {
    const { secret, settings, bundle, needs, record = emptyImportRecord, otherImports, leadsSince } = input;
    const cloud = this.#cloudFor(secret);
    const { intent, imports } = record;
    const shownAt = intent ? Math.max(intent.at, leadsSince) + SETTLE_MS : 0;
    if (cloud.clock.now() < shownAt) return new RetryLater(shownAt, "The last import got no reply.");

    const certificates = await certificatesOf(cloud, input);
    const wasLost = intent && !certificates.some(({ digest }) => digest === intent.digest);
    const isNew = bundle && bundle.traits.digest !== certificates[0]?.digest;
    return planImport({
      secret,
      settings,
      needs,
      otherImports,
      wanted: bundle && { ...bundle, isPublic: isNew ? hasRootAmong(bundle, rootCertificates) : false },
      record: { ...record, certificates, imports: wasLost ? imports.slice(0, -1) : imports },
      now: cloud.clock.now(),
    });
  }

  async apply(planned: ImportPlan): Promise<ImportResult> {
    const { secret } = planned;
    const cloud = this.#cloudFor(secret);
    const { outcomes, handles } = await apply(
      [importedCertificate],
      planned.plan,
      cloud,
      this.#observer?.around,
    );
    this.#observer?.applied({ secret }, outcomes);
    const now = cloud.clock.now();
    const record = recordAfter(
      planned,
      outcomes,
      handles[addressOf({ kind: importedCertificate.name, id: secret })],
      now,
    );
    const result = resultOf(now, outcomes);
    // A refused renewal is no failure, because a second certificate is imported instead.
    const isRefusedRenewal = record?.notRenewable !== planned.record?.notRenewable && record?.notRenewable;
    const inUse = result.delays.filter(({ message }) => message.includes(STILL_IN_USE));
    return {
      ...result,
      record,
      failures: isRefusedRenewal ? [] : result.failures,
      warnings: inUse.map((it) => ({ ...it, code: "CertificateInUse" })),
      nextAt: earliest([result.nextAt, isRefusedRenewal ? now : undefined]),
    };
  }

  /** Takes a call for each imported certificate in the region. */
  async all(): Promise<FoundImport[]> {
    const cloud = this.#cloud;
    return flatMapAsync([...(await cloud.read(listedImports, cloud.vpcId))], async (listed) => {
      const tags = await cloud.read(importTags, listed.handle);
      return isImportOf(cloud, tags)
        ? [{ ...listed, id: tags[IMPORT_TAG] ?? "", tags, controller: tags[CONTROLLER_TAG] }]
        : [];
    });
  }

  usersOf(arn: string): Promise<string[]> {
    return usersOfCertificate(this.#cloud, arn);
  }

  /** For `albedo gc`. A certificate that is in use is not deleted. */
  async remove({ id, handle, tags }: FoundImport): Promise<Result> {
    const secret = id.slice(id.indexOf(":") + 1);
    const live = [{ kind: importedCertificate.name, id: secret, handle, owned: true, spec: { tags } }];
    const { outcomes } = await apply(
      [importedCertificate],
      plan([importedCertificate], [], { live }),
      this.#cloud,
    );
    return resultOf(this.#cloud.clock.now(), outcomes);
  }

  /** Makes the one read that needs the second IAM policy. */
  async probe(CertificateArn: string): Promise<void> {
    await this.#cloud.call("GetCertificate", { CertificateArn });
  }

  #cloudFor(secret: string): Cloud {
    return this.#cloud.for({ tenant: secret.slice(0, secret.indexOf("/")) });
  }
}

/** The Secret's certificates as ACM has them now. Of several, the recorded ones come first, and then those in use. */
async function certificatesOf(cloud: Cloud, input: ImportInput): Promise<RecordedCertificate[]> {
  const { secret, settings, bundle, needs, record, isRecorded } = input;
  const { certificates: recorded, intent, failure } = record ?? emptyImportRecord;
  const [now, startedAt] = [cloud.clock.now(), cloud.clock.monotonic()];
  const [current] = recorded;
  // Such a record only counts its past imports, and needs no call.
  if (record && !current && !intent && needs.length === 0) return [];
  // A certificate that was unused may have been deleted meanwhile, by hand or by `albedo gc`.
  const isChanging = bundle?.traits.digest !== current?.digest || current?.unusedSince !== undefined;
  const isDue = bundle && isChanging && now >= (failure?.retryAt ?? 0);
  const listed = await cloud.read(listedImports, cloud.vpcId, intent || isDue || !record ? startedAt : 0);
  const identity = identityOfImport(secret, settings);

  // IAM allows GetCertificate by the certificate's tags, so those are read first.
  const read = async (
    arn: string,
    since: number,
    known?: RecordedCertificate,
  ): Promise<RecordedCertificate | undefined> => {
    if (!hasIdentity(await cloud.read(importTags, arn, since), identity)) return undefined;
    const reply = await cloud
      .call("GetCertificate", { CertificateArn: arn })
      .catch(ignoring("ResourceNotFound"));
    if (!reply) return undefined;
    const found = readChain(`${reply.Certificate}\n${reply.CertificateChain ?? ""}`);
    if (!found) throw new Error(`ACM's copy of ${arn} cannot be read.`);
    if (found.traits.digest === known?.digest) return known;
    return { ...found.traits, arn, isPublic: hasRootAmong(found, rootCertificates), importedAt: 0 };
  };
  const confirmed = mapAsync([...recorded], async (known) => {
    const agrees = listed.some(({ handle, notAfter }) => handle === known.arn && notAfter === known.notAfter);
    const isTooNewToShow = now < known.importedAt + SETTLE_MS;
    return isTooNewToShow || (agrees && !intent && !isDue) ? known : read(known.arn, startedAt, known);
  });

  // Tags take a call for each certificate. So unless a reply was lost, only those with a familiar name are looked at.
  const names = new Set([
    ...(bundle?.traits.names ?? []),
    ...recorded.flatMap((it) => it.names),
    ...(record ? [] : needs.flatMap(({ hosts }) => hosts.flatMap(namesCovering))),
  ]);
  const candidates = listed.filter(
    (it) => !isRecorded(it.handle) && (intent || it.names.some((name) => names.has(name))),
  );
  const unrecorded = mapAsync(
    orderBy(candidates, [({ isInUse }) => Number(isInUse), ({ notAfter = 0 }) => notAfter], ["desc", "desc"]),
    ({ handle }) => read(handle, intent ? startedAt : 0),
  );
  return compact((await Promise.all([confirmed, unrecorded])).flat());
}
