// Finds a member's certificates in ACM by its hosts.

import { memoize, partition, uniq } from "es-toolkit";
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
/** Under `best`, a certificate with more time left than this is not replaced. */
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
  const recorded = new Set(certificatesOf(query.recorded));
  const isBest = settings.certificateDiscovery === "best";
  // At a takeover there is no record, and any certificate on the listener may be this member's.
  const own = query.recorded || !context.served.has(query.member) ? recorded : onListener;

  const chosen = new Set<Certificate>();
  const bare: string[] = [];
  const skipped: Candidates["skipped"][number][] = [];
  for (const host of hosts) {
    const found = candidatesFor(host, fact.value, (arn) => recorded.has(arn) || onListener.has(arn), context);
    const taken = isBest ? bestOf(found.usable, host, { own, onListener }, context.now) : found.usable;
    for (const certificate of taken) chosen.add(certificate);
    if (taken.length === 0) bare.push(host);
    skipped.push(...found.skipped.slice(0, 1));
  }

  const lacking = bare.filter((host) => !isBest || !isCoveredByOthers(host, ports, query.member, context));
  const unread = skipped.find(({ error }) => error !== undefined);
  if (lacking.length === 0) {
    const ids = [...chosen].map(({ arn }) => arn).sort(compare);
    if (!unread) return { ids };
    const message = `Discovery skips the imported certificate ${unread.arn} for ${quote(unread.host)}. Only its tags tell whether it came from a TLS Secret, and they could not be read.`;
    const fix = `To use it, allow acm:ListTagsForCertificate in the controller's IAM policy, or ${query.howToName}.`;
    return { ids, warning: { code: "CertificateSkipped", message, fix } };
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

interface Candidates {
  readonly usable: readonly Certificate[];
  /** The imports that came from a Secret. Those whose tags could not be read have an `error`, and come first. */
  readonly skipped: readonly { readonly host: string; readonly arn: string; readonly error?: string }[];
}

/**
 * Anyone who can write a TLS Secret, in any cluster of the account, can sign a certificate for any host. So an import is
 * used only once its tags show that it came from no Secret.
 *
 * LBC's IAM policy does not allow reading tags, nor did Albedo's at first. An import whose tags are unknown is therefore
 * kept if it is attached already. If IAM is the reason, it also serves a host that has no other certificate.
 */
function candidatesFor(
  host: string,
  all: readonly Certificate[],
  isAttached: (arn: string) => boolean,
  { settings, imports, isSecretImport }: DiscoveryContext,
): Candidates {
  const authorities = settings.allowedCertificateAuthorityArns;
  const judged = covering(all, host)
    .filter(({ authorityArn = "" }) => authorities.length === 0 || authorities.includes(authorityArn))
    .map((certificate) => {
      const { arn, type } = certificate;
      const answer =
        type === "imported" && (imports?.withArn(arn) !== undefined || (isSecretImport?.(arn) ?? true));
      return typeof answer === "boolean"
        ? { certificate, isUsable: !answer }
        : { certificate, isUsable: isAttached(arn), ...answer };
    });
  const isLastResort = !settings.importTlsSecrets && !judged.some(({ isUsable }) => isUsable);
  const [usable, others] = partition(
    judged,
    (it) => it.isUsable || (isLastResort && "isDenied" in it && it.isDenied),
  );
  const skipped = others.map((it) => ({
    host,
    arn: it.certificate.arn,
    error: "error" in it ? it.error : undefined,
  }));
  return {
    usable: usable.map(({ certificate }) => certificate),
    skipped: partition(skipped, ({ error }) => error !== undefined).flat(),
  };
}

/** The one certificate for a host, or none if no candidate is valid. */
function bestOf(
  candidates: readonly Certificate[],
  host: string,
  { own, onListener }: Record<"own" | "onListener", ReadonlySet<string>>,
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
