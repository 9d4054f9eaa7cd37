// Finds a member's certificates in ACM by its hosts.

import { compact, memoize, partition, uniq } from "es-toolkit";
import type { MemberId } from "../../spec/alb.ts";
import { byMerits, covering, hostsWithout, timeLeft } from "../../spec/certificates.ts";
import { append, rememberWeakly } from "../../spec/collections.ts";
import type { Contribution } from "../../spec/contribution.ts";
import { unreadable, type Certificate, type LookupFailure } from "../../spec/facts.ts";
import { namesCovering } from "../../spec/imports.ts";
import { hasHttpsPort, isHttps, type ListenPort } from "../../spec/ports.ts";
import { compare, quote } from "../../spec/text.ts";
import type { Context } from "../context.ts";
import { certificatesOf } from "../imports.ts";
import { givenBy, liveCertificatesOn, ownersCertificatesOn, unexpired } from "./listener.ts";

export const UNDISCOVERED_CERTIFICATE = "arn:aws:acm:::certificate/to-be-discovered";
/** A certificate with more time left than this needs no successor yet. */
const KEEP_MS = 30 * 86_400_000;

export type DiscoveryContext = Pick<
  Context,
  "settings" | "facts" | "live" | "attached" | "accepted" | "served" | "imports" | "now" | "isSecretImport"
>;

export interface DiscoveryQuery {
  readonly member: MemberId;
  readonly hosts: readonly string[];
  readonly ports: readonly ListenPort[];
  readonly recorded: Contribution | undefined;
  /** A clause that tells the user how to name a certificate. */
  readonly howToName: string;
}

interface Discovered {
  /** In ascending order, as LBC has them. */
  readonly ids: readonly string[];
  readonly warning?: LookupFailure;
}

/** A failure with `recheck: false` does not depend on AWS. */
export function discoverCertificates(
  query: DiscoveryQuery,
  context: DiscoveryContext,
): Discovered | (LookupFailure & { readonly recheck?: false }) {
  const { facts, settings } = context;
  const hosts = uniq(query.hosts);
  if (hosts.length === 0) return { ids: [] };
  if (settings.certificateDiscovery === "off") {
    return {
      code: "CertificateNotFound",
      message: `No certificate is named for ${hostsWithout(hosts, [])}, and the controller runs with --certificate-discovery=off.`,
      fix: `Import a TLS Secret, or ${query.howToName}.`,
      recheck: false,
    };
  }
  const fact = facts.read("certificates");
  if (fact === undefined) return { ids: [UNDISCOVERED_CERTIFICATE] };
  if ("error" in fact) return unreadable("The certificates", "ACM", fact.error);

  const ports = query.ports.filter(isHttps).map(({ port }) => port);
  const onListener = new Set(ports.flatMap((port) => liveCertificatesOn(port, context)));
  // At a takeover there is no record, and any certificate on the listener may be this member's.
  const isTakeover = !query.recorded && context.served.has(query.member);
  const attached = { onListener, own: isTakeover ? onListener : new Set(certificatesOf(query.recorded)) };
  const isBest = settings.certificateDiscovery === "best";

  const chosen = new Set<Certificate>();
  const bare: string[] = [];
  const skipped: Candidate[] = [];
  let keptImport: Candidate | undefined;
  for (const host of hosts) {
    const [usable, others] = partition(
      candidatesFor(host, fact.value, attached, context),
      (it) => it.isUsable,
    );
    const found = usable.map(({ certificate }) => certificate);
    const taken = isBest ? bestOf(found, host, attached, context.now) : found;
    for (const certificate of taken) chosen.add(certificate);
    if (taken.length === 0) bare.push(host);
    keptImport ??= usable.find(({ isFromSecret }) => isFromSecret);
    skipped.push(...compact([others.find(({ error }) => error !== undefined) ?? others[0]]));
  }

  const lacking = bare.filter((host) => !isBest || !isCoveredByOthers(host, ports, query.member, context));
  if (lacking.length === 0) {
    const ids = [...chosen].map(({ arn }) => arn).sort(compare);
    const unread = skipped.find(({ error }) => error !== undefined);
    if (keptImport) return { ids, warning: keptImportWarning(keptImport, query) };
    return unread ? { ids, warning: unreadTagsWarning(unread, query) } : { ids };
  }

  const skip = skipped.find(({ host }) => lacking.includes(host));
  if (skip?.error !== undefined) return unreadable("An imported certificate's tags", "ACM", skip.error);
  const origin = settings.allowedCertificateAuthorityArns.length === 0 ? "" : " from an allowed authority";
  const unseen = skip
    ? "Discovery skips the certificates that were imported from TLS Secrets."
    : "Discovery does not see ACME certificates, nor those under an Amazon N2 root.";
  return {
    code: "CertificateNotFound",
    message: `ACM has no issued certificate${origin} for ${hostsWithout(lacking, [])}. ${unseen}`,
    fix: `Request or import one, or ${query.howToName}.`,
  };
}

function keptImportWarning({ certificate, host }: Candidate, { howToName }: DiscoveryQuery): LookupFailure {
  return {
    code: "SecretImportAttached",
    message: `The certificate ${certificate.arn} for ${quote(host)} was imported from a TLS Secret, so whoever can write that Secret decides what clients get. It stays only because it was attached already.`,
    fix: `To keep or replace it, ${howToName}.`,
  };
}

function unreadTagsWarning({ certificate, host }: Candidate, { howToName }: DiscoveryQuery): LookupFailure {
  return {
    code: "CertificateSkipped",
    message: `Discovery skips the imported certificate ${certificate.arn} for ${quote(host)}. Only its tags tell whether it came from a TLS Secret, and they could not be read.`,
    fix: `To use it, allow acm:ListTagsForCertificate in the controller's IAM policy, or ${howToName}.`,
  };
}

/** The ARNs that the member has already, and those on its listeners. */
type AttachedArns = Readonly<Record<"own" | "onListener", ReadonlySet<string>>>;

/** A certificate that covers a host. */
interface Candidate {
  readonly host: string;
  readonly certificate: Certificate;
  readonly isUsable: boolean;
  readonly isFromSecret?: boolean;
  /** Why the tags of an import could not be read. */
  readonly error?: string;
  readonly isDenied?: boolean;
}

/**
 * Anyone who can write a TLS Secret, in any cluster of the account, can sign a certificate for any host. So discovery adds
 * an import only once its tags show that it came from no Secret. What LBC or an earlier release attached stays, because
 * a takeover and an upgrade must write nothing.
 */
function candidatesFor(
  host: string,
  all: readonly Certificate[],
  { own, onListener }: AttachedArns,
  { settings, imports, isSecretImport, now = 0 }: DiscoveryContext,
): Candidate[] {
  const judge = ({ arn, type }: Certificate): Omit<Candidate, "host" | "certificate"> => {
    if (type !== "imported") return { isUsable: true };
    // This controller's own imports are known without their tags, and are attached only for those who ask for them.
    if (imports?.withArn(arn)) return { isUsable: false };
    const answer = isSecretImport?.(arn);
    if (answer === undefined || answer === "taggedLate") return { isUsable: false };
    if (answer === false) return { isUsable: true };
    if (answer !== true) return { isUsable: own.has(arn) || onListener.has(arn), ...answer };
    return { isUsable: own.has(arn) && settings.certificateDiscovery === "all", isFromSecret: true };
  };
  const authorities = settings.allowedCertificateAuthorityArns;
  const candidates = covering(all, host)
    .filter(({ authorityArn = "" }) => authorities.length === 0 || authorities.includes(authorityArn))
    .map((certificate) => ({ host, certificate, ...judge(certificate) }));

  // LBC's IAM policy does not allow reading tags, nor did Albedo's at first. That must not leave a host with no
  // certificate, or with one that is about to expire.
  const isProvided = candidates.some((it) => it.isUsable && timeLeft(it.certificate, now) > KEEP_MS);
  if (isProvided || settings.importTlsSecrets) return candidates;
  return candidates.map((it) => (it.isDenied ? { ...it, isUsable: true } : it));
}

/** The one certificate for a host, or none if no candidate is valid. */
function bestOf(
  candidates: readonly Certificate[],
  host: string,
  { own, onListener }: AttachedArns,
  now = 0,
): Certificate[] {
  const valid = candidates.filter((it) => timeLeft(it, now) > 0 && (it.notBefore ?? now) <= now);
  const kept = valid.filter((it) => own.has(it.arn) && timeLeft(it, now) > KEEP_MS);
  // The time left counts early, or a certificate that is about to expire would beat its successor by being attached.
  // It counts after trust, because a public certificate that expires soon still serves clients better than a private one.
  const meritsOf = (it: Certificate): number[] =>
    [
      it.type !== "private",
      Math.min(timeLeft(it, now), KEEP_MS),
      it.type !== "imported",
      it.names.includes(host),
      onListener.has(it.arn),
      it.notAfter ?? 0,
    ].map(Number);
  return byMerits(kept.length > 0 ? kept : valid, meritsOf).slice(0, 1);
}

/** By port, and then by name, the members whose given certificates have that name. The ALB's owner counts as "". */
const giversOf = rememberWeakly((context: DiscoveryContext) =>
  memoize((port: number) => {
    const givers = new Map<string, MemberId[]>();
    const add = (member: MemberId, arns: readonly string[]): void => {
      for (const { names } of unexpired(arns, context))
        for (const name of names) append(givers, name, member);
    };
    add("", ownersCertificatesOn(port, context));
    for (const version of Object.values(context.accepted))
      if (hasHttpsPort(version.ports, port)) add(version.member, givenBy(version));
    return givers;
  }),
);

/** A host needs no certificate of its own if, on each of its listeners, another member's given certificate covers it. */
function isCoveredByOthers(
  host: string,
  ports: readonly number[],
  member: MemberId,
  context: DiscoveryContext,
): boolean {
  return ports.every((port) =>
    namesCovering(host).some((name) =>
      giversOf(context)(port)
        .get(name)
        ?.some((it) => it !== member),
    ),
  );
}
