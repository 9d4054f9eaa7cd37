// Which certificates cover a host, and which of them an ALB presents.

import { uniq } from "es-toolkit";
import { append, rememberWeakly } from "./collections.ts";
import type { Certificate } from "./facts.ts";
import { namesCovering, uncovered } from "./imports.ts";
import { compare, quote } from "./text.ts";

/** A certificate with less time left than this gets a warning. */
export const EXPIRY_WARNING_MS = 14 * 86_400_000;
const MOST_HOSTS_SHOWN = 5;

const byName = rememberWeakly((all: readonly Certificate[]) => {
  const index = new Map<string, Certificate[]>();
  for (const certificate of all) for (const name of certificate.names) append(index, name, certificate);
  return index;
});

export const certificatesByArn = rememberWeakly(
  (all: readonly Certificate[]): ReadonlyMap<string, Certificate> => new Map(all.map((it) => [it.arn, it])),
);

export function covering(all: readonly Certificate[], host: string): Certificate[] {
  return uniq(namesCovering(host).flatMap((name) => byName(all).get(name) ?? []));
}

/** The hosts that none of the certificates covers, in words. Empty if all are covered. */
export function hostsWithout(hosts: readonly string[], certificates: readonly Certificate[]): string {
  const bare = uncovered(uniq(hosts), certificates);
  const shown = bare.slice(0, MOST_HOSTS_SHOWN).map(quote);
  if (bare.length > shown.length) shown.push(`${bare.length - shown.length} more`);
  return shown.join(" or ");
}

export function timeLeft({ notAfter = Infinity }: Certificate, now: number): number {
  return notAfter - now;
}

export function isEcdsa({ keyType = "" }: Certificate): boolean {
  return keyType.startsWith("EC");
}

/** The first merit that differs decides, and the higher one comes first. Ties go by ARN. */
export function byMerits(
  certificates: readonly Certificate[],
  meritsOf: (certificate: Certificate) => readonly number[],
): Certificate[] {
  return certificates
    .map((certificate) => ({ certificate, merits: meritsOf(certificate) }))
    .sort(
      (a, b) =>
        a.merits.map((merit, at) => (b.merits[at] ?? 0) - merit).find(Boolean) ??
        compare(a.certificate.arn, b.certificate.arn),
    )
    .map(({ certificate }) => certificate);
}

/**
 * An ALB is sure to prefer the certificate with the higher rank: ECDSA first, and then an unexpired one. Trust plays no
 * part. Its next test is the signature's hash, which ACM's listing does not tell, so either of equal rank may be presented.
 */
export function rankOnAlb(certificate: Certificate, now: number): number {
  return 2 * Number(isEcdsa(certificate)) + Number(timeLeft(certificate, now) > 0);
}

/** Those of a listener's certificates that cover the host, from the one that the ALB is likeliest to present. */
export function inOrderOfAlb(listed: readonly Certificate[], host: string, now: number): Certificate[] {
  return byMerits(covering(listed, host), (it) => [
    rankOnAlb(it, now),
    Number(/\d{3,}/.exec(it.keyType ?? "")?.[0] ?? 0),
    Number(it.names.includes(host)),
    it.notAfter ?? 0,
  ]);
}
