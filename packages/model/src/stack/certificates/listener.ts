// Which of its members' certificates a listener gets, and which of those is its default.

import { compact, once, uniq } from "es-toolkit";
import type { Scheme } from "../../spec/alb.ts";
import { certificatesByArn } from "../../spec/certificates.ts";
import type { Contribution } from "../../spec/contribution.ts";
import type { Certificate } from "../../spec/facts.ts";
import { uncovered } from "../../spec/imports.ts";
import { namespaceOf, type Member } from "../../spec/member.ts";
import type { ReadSetting, SettingKey } from "../../spec/shared-settings.ts";
import { ownersListenerOn } from "../attached/listeners.ts";
import type { Context } from "../context.ts";
import { certificatesOf } from "../imports.ts";

type Known = Pick<Context, "facts" | "imports" | "attached" | "now">;

export function liveCertificatesOn(port: number, { live }: Pick<Context, "live">): string[] {
  return live.flatMap(({ listenerCertificates }) => {
    const { defaultArn, listed = [] } = listenerCertificates?.[port] ?? {};
    return compact([defaultArn, ...listed]);
  });
}

function issued(arn: string, { facts }: Known): Certificate | undefined {
  const all = facts.peek("certificates");
  return all && certificatesByArn(all).get(arn);
}

/** A given certificate is one that `best` did not choose: it is named, imported, or the ALB's owner's. */
export function givenBy(version: Contribution): readonly string[] {
  return version.discoveredFor ? [] : certificatesOf(version);
}

export function ownersCertificatesOn(port: number, { attached }: Known): readonly string[] {
  return ownersListenerOn(attached?.alb, port)?.certificates ?? [];
}

export function unexpired(arns: readonly string[], context: Known): Pick<Certificate, "names">[] {
  const { imports, now = 0 } = context;
  return compact(uniq(arns).map((arn) => imports?.withArn(arn) ?? issued(arn, context))).filter(
    ({ notAfter = Infinity }) => notAfter > now,
  );
}

/**
 * Under `best`, leaves out each discovered certificate whose hosts are covered by a given one. It stays in its member's
 * version, so it is attached by the very plan that detaches the given one.
 */
export function withoutNeedless(
  read: ReadSetting,
  members: readonly Contribution[],
  port: number,
  context: Context,
): ReadSetting {
  if (context.settings.certificateDiscovery !== "best") return read;
  const needed = once((): readonly string[] => {
    const all = read("certificates");
    const live = new Set(liveCertificatesOn(port, context));
    // While ACM cannot be read, what was needless stays so, unless a certificate is leaving the listener.
    const isUnchanged = live.size > 0 && new Set([...all, ...live]).size === all.length;
    const keepsLive = !context.facts.peek("certificates") && isUnchanged;
    const hosts = members.flatMap(({ discoveredFor = [] }) => discoveredFor);
    const given = [...members.flatMap(givenBy), ...ownersCertificatesOn(port, context)];
    const bare = new Set(uncovered(hosts, unexpired(given, context)));
    const neededBy = (version: Contribution): readonly string[] => {
      const own = version.discoveredFor?.filter((host) => bare.has(host));
      if (!own) return certificatesOf(version);
      return certificatesOf(version).filter((arn) => {
        const certificate = issued(arn, context);
        if (certificate) return uncovered(own, [certificate]).length < own.length;
        return keepsLive ? live.has(arn) : own.length > 0;
      });
    };
    const kept = new Set(members.flatMap(neededBy));
    return all.filter((arn) => kept.has(arn));
  });
  return ((key: SettingKey) => (key === "certificates" ? needed() : read(key))) as ReadSetting;
}

/** Whether the member asked for the certificate, as opposed to having it discovered. */
export function asksFor(
  arn: string,
  { tls, requestedCertificate }: Contribution,
  member: Member | undefined,
): boolean {
  if (tls) return !tls.discovered?.includes(arn);
  return requestedCertificate !== undefined || (member?.namesCertificates ?? false);
}

/** The first in the list, as with LBC, unless there is a reason to keep the present default or to avoid a private one. */
export function defaultCertificateOf(
  { port, members, read }: { port: number; members: readonly Contribution[]; read: ReadSetting },
  scheme: Scheme,
  context: Context,
): string | undefined {
  const certificates = read("certificates");
  const live = context.live.findLast((it) => it.scheme === scheme);
  const [first] = certificates;
  const owner = members.find((version) => first !== undefined && certificatesOf(version).includes(first));
  if (first === undefined || !owner || certificates.length === 1) return first;
  const member = context.stack.members.find(({ id }) => id === owner.member);
  const isAsked = asksFor(first, owner, member);
  const present = certificates.find((arn) => arn === live?.listenerCertificates?.[port]?.defaultArn);

  // Under a parent, other namespaces and members that only discover certificates must not change the default.
  const { parent } = context.stack;
  if (parent !== undefined && !(isAsked && namespaceOf(owner.member) === namespaceOf(parent)))
    return present ?? (isAsked ? first : certificates.toSorted()[0]);
  if (context.settings.certificateDiscovery === "best" && present !== undefined) {
    // A member that lists another certificate before the default asks for a new default.
    return isAsked && certificatesOf(owner).includes(present) ? first : present;
  }
  const typeOf = (arn: string): Certificate["type"] => issued(arn, context)?.type;
  if (isAsked || typeOf(first) === "amazon-issued" || typeOf(first) === "imported") return first;
  // The type is unknown while ACM cannot be read, and the default must not change for that.
  if (present !== undefined || typeOf(first) === undefined) return present ?? first;
  return certificates.find((arn) => typeOf(arn) !== "private") ?? first;
}
