// Works out what one TLS Secret needs in ACM: a first import, a renewal in place, a second certificate, or a deletion.
import {
  hold,
  plan,
  RetryLater,
  Secret,
  type Live,
  type Outcome,
  type Plan,
  type Step,
} from "@albedo/engine";
import {
  isTrusted,
  timeText,
  uncovered,
  type CertificateTraits,
  type ImportedCertificate,
  type ImportNeeds,
  type Settings,
  type Tags,
  type TlsBundle,
} from "@albedo/model";
import { AwsError, hasCode, isOfClass } from "../aws/errors.ts";
import { identityOfImport } from "../cache/imported-certificates.ts";
import { importedCertificate, type ImportSummary, type WantedImport } from "../kinds/imported-certificate.ts";
import type { ImportRecord, RecordedCertificate } from "../record/import-record.ts";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const YEAR_MS = 365 * DAY_MS;
/** A Secret that is rewritten in a loop must not use up its namespace's imports of a year. */
const IMPORTS_PER_DAY = 5;
/** An Ingress that is deleted and made again finds its certificate, and spends no quota. */
const KEEP_UNNAMED_MS = HOUR_MS;
/** An ALB's nodes may serve a certificate for a moment after it was detached. */
const KEEP_REPLACED_MS = MINUTE_MS;
/** The only extended key usage that a renewal may drop. */
const CLIENT_AUTHENTICATION = "1.3.6.1.5.5.7.3.2";

type WantedCertificate = TlsBundle & Pick<ImportedCertificate, "isPublic">;

export interface ImportPlanInput {
  /** As `namespace/name`. */
  readonly secret: string;
  readonly settings: Settings;
  /** Absent if the Secret cannot be imported now. The last import then stays. */
  readonly wanted: WantedCertificate | undefined;
  /** Of each stack that names the Secret, or serves one of its certificates. */
  readonly needs: readonly ImportNeeds[];
  /** With the certificates that ACM has now. */
  readonly record: ImportRecord;
  /** When the namespace's other Secrets were imported. */
  readonly otherImports: () => readonly number[];
  readonly now: number;
}

export interface ImportPlan {
  readonly secret: string;
  readonly plan: Plan;
  /** To be saved before the plan is applied, so that a crash during an import cannot lead to a second one. */
  readonly record: ImportRecord | undefined;
  readonly wanted: Omit<ImportedCertificate, "arn"> | undefined;
  readonly isNamed: boolean;
}

export function planImport(input: ImportPlanInput): ImportPlan {
  const { secret, settings, needs, now } = input;
  const askedBy = needs.flatMap(({ secrets }) => secrets.get(secret) ?? []);
  const isNamed = askedBy.length > 0;
  const wanted = isNamed ? input.wanted : undefined;
  const certificates = withTimers(withWantedFirst(input.record.certificates, wanted), isNamed, input);
  const [current] = certificates;
  const due = wanted && wanted.traits.digest !== current?.digest ? wanted : undefined;
  const imports = input.record.imports.filter((at) => now - at < YEAR_MS);
  const failure = due && failureOf(due, imports, input);

  const identity = identityOfImport(secret, settings);
  const address = { kind: importedCertificate.name, id: secret };
  const liveOf = (it: RecordedCertificate): Live => ({
    ...address,
    handle: it.arn,
    owned: true,
    spec: summaryOf(it, identity),
  });
  const renewed = due && current && canRenew(current, due, input) ? [liveOf(current)] : [];
  const desired = due
    ? [{ ...address, askedBy, spec: specOf(due, { ...settings.defaultTags, ...identity }) }]
    : [];
  const unused = certificates.filter(({ unusedSince }) => unusedSince !== undefined);
  const planOf = (wants: typeof desired, live: Live[]): Plan => plan([importedCertificate], wants, { live });
  // Two plans, because the engine would otherwise renew an unused certificate that happens to have the same id.
  const ofImport = planOf(desired, renewed);
  const steps = [...ofImport.steps, ...planOf([], unused.map(liveOf)).steps];

  const waitOf = ({ action, handle }: Step): RetryLater | undefined => {
    if (action !== "delete")
      return failure && now < failure.retryAt ? new RetryLater(failure.retryAt, failure.message) : undefined;
    const since = unused.find(({ arn }) => arn === handle)?.unusedSince ?? now;
    const [delay, reason] =
      handle === current?.arn
        ? [KEEP_UNNAMED_MS, "An unused certificate is kept for an hour, in case its Secret is named again."]
        : [KEEP_REPLACED_MS, "A replaced certificate is kept for a minute after it is detached."];
    return now < since + delay ? new RetryLater(since + delay, reason) : undefined;
  };
  const held = hold({ ...ofImport, steps }, waitOf);
  const isImporting = due && held.steps.some((step) => step.action !== "delete" && step.held === undefined);
  const record: ImportRecord = {
    certificates,
    imports: isImporting ? [...imports, now] : imports,
    intent: isImporting ? { digest: due.traits.digest, at: now } : undefined,
    failure,
    notRenewable: due && input.record.notRenewable,
  };
  return {
    secret,
    plan: held,
    record: keptRecord(record, isNamed),
    wanted: due && { ...due.traits, isPublic: due.isPublic },
    isNamed,
  };
}

/** The record once the plan has been applied. `createdArn` is the ARN of the certificate that the plan made. */
export function recordAfter(
  { record: before, wanted, isNamed }: ImportPlan,
  outcomes: readonly Outcome[],
  createdArn: string | undefined,
  now: number,
): ImportRecord | undefined {
  if (!before) return undefined;
  const deleted = outcomes.flatMap(({ status, step }) =>
    status === "done" && step.action === "delete" ? [step.handle] : [],
  );
  const record = { ...before, certificates: before.certificates.filter(({ arn }) => !deleted.includes(arn)) };
  const outcome = outcomes.find(({ step }) => step.action !== "delete");
  if (!outcome || !wanted || !record.intent) return keptRecord(record, isNamed);

  const { digest } = wanted;
  const { imports, certificates } = record;
  if (outcome.status === "done") {
    const imported = { ...wanted, arn: outcome.step.handle ?? createdArn ?? "", importedAt: now };
    return { certificates: [imported, ...certificates.filter(({ arn }) => arn !== imported.arn)], imports };
  }
  const unsent = { ...record, intent: undefined, imports: imports.slice(0, -1) };
  if (outcome.status !== "failed") return unsent;
  const { error, step } = outcome;
  if (!(error instanceof AwsError && error.hadNoEffect)) return { ...record, intent: { digest, at: now } };
  const isInvalid = hasCode(error, "Validation", "InvalidParameter");
  // Node cannot read a certificate's key usages, so only ACM can tell that a renewal drops one.
  if (isInvalid && step.action === "update") return { ...unsent, notRenewable: digest };
  const [delay, fix] = hasCode(error, "LimitExceeded")
    ? [HOUR_MS, "Ask AWS to raise ACM's quotas of imported certificates. Albedo tries again every hour."]
    : isInvalid
      ? [HOUR_MS, "Correct the Secret, and include the whole chain in tls.crt."]
      : [isOfClass(error, "throttled") ? MINUTE_MS / 4 : MINUTE_MS, "Albedo keeps trying."];
  return { ...unsent, failure: { digest, retryAt: now + delay, message: error.message, fix } };
}

/** A record outlasts its certificates, because deleting a certificate gives back nothing of ACM's yearly quota. */
function keptRecord(record: ImportRecord, isNamed: boolean): ImportRecord | undefined {
  return isNamed || record.certificates.length + record.imports.length > 0 ? record : undefined;
}

/** A Secret may go back to a certificate that ACM still has. That takes no import. */
function withWantedFirst(
  certificates: readonly RecordedCertificate[],
  wanted: WantedCertificate | undefined,
): readonly RecordedCertificate[] {
  const match = certificates.find(({ digest }) => digest === wanted?.traits.digest);
  return match ? [match, ...certificates.filter((it) => it !== match)] : certificates;
}

function withTimers(
  certificates: readonly RecordedCertificate[],
  isNamed: boolean,
  { needs, now }: ImportPlanInput,
): RecordedCertificate[] {
  return certificates.map(({ unusedSince = now, ...certificate }, at) => {
    const isUsed = (isNamed && at === 0) || needs.some(({ arns }) => arns.includes(certificate.arn));
    return isUsed ? certificate : { ...certificate, unusedSince };
  });
}

/** `imports` are the Secret's own of the last year. */
function failureOf(
  { traits: { digest } }: WantedCertificate,
  imports: readonly number[],
  { record, settings: { maxImportsPerNamespace: most }, otherImports, now }: ImportPlanInput,
): ImportRecord["failure"] {
  const retryAt = (imports.at(-IMPORTS_PER_DAY) ?? -Infinity) + DAY_MS;
  if (now < retryAt) {
    return {
      digest,
      retryAt,
      message: `It was imported ${IMPORTS_PER_DAY} times in 24 hours, and ACM limits the imports of a year.`,
      fix: `Find out what keeps rewriting the Secret. Albedo imports it again at ${timeText(retryAt)}.`,
    };
  }
  const recorded = record.failure?.digest === digest ? record.failure : undefined;
  if (most === 0 || (recorded && now < recorded.retryAt)) return recorded;
  if (imports.length + otherImports().filter((at) => now - at < YEAR_MS).length < most) return recorded;
  return {
    digest,
    retryAt: now + HOUR_MS,
    message: `Its namespace has used its ${most} imports of the last 365 days, and all namespaces share ACM's yearly quota.`,
    fix: "Ask an operator to raise --max-imports-per-namespace. Albedo checks again every hour.",
  };
}

/** A renewal in place reaches every listener at once, so it must be safe for all of them without a check by each stack. */
function canRenew(
  current: ImportedCertificate,
  { traits, isPublic }: WantedCertificate,
  { needs, record, settings }: ImportPlanInput,
): boolean {
  const keepsUsages =
    (current.usages.length > 0 || traits.usages.length === 0) &&
    current.usages.every((it) => it === CLIENT_AUTHENTICATION || traits.usages.includes(it));
  const isAllowedByAcm =
    current.keyType === traits.keyType &&
    keepsUsages &&
    current.names.some((name) => traits.names.includes(name)) &&
    record.notRenewable !== traits.digest;

  const bare = needs.flatMap(({ hosts }) => uncovered(hosts, [traits]));
  const dropsHost = uncovered(bare, [current]).length < bare.length;

  const trusted = settings.trustedCertificateFingerprints;
  const wasChecked =
    !isTrusted(current, trusted) && traits.names.every((name) => current.names.includes(name));
  const mayCoverOthers =
    !isTrusted({ ...traits, isPublic }, trusted) && !wasChecked && needs.some(({ isShared }) => isShared);
  return isAllowedByAcm && !dropsHost && !mayCoverOthers;
}

function summaryOf({ digest, names, keyType, notAfter }: CertificateTraits, tags: Tags): ImportSummary {
  return { digest: digest.slice(0, 16), names, keyType, expires: timeText(notAfter), tags };
}

/** The PEM is written afresh, because ACM refuses a stray space or a second certificate beside the leaf. */
function specOf({ traits, leaf, chain, key }: WantedCertificate, tags: Tags): WantedImport {
  const pem = {
    leaf: leaf.toString(),
    chain: chain.join(""),
    key: new Secret(key.export({ type: "pkcs8", format: "pem" }).toString()),
  };
  return { ...summaryOf(traits, tags), pem };
}
