import { servedVersionOf } from "../aws/acm/store.ts";
import type { Certificate } from "../aws/acm/store.ts";
import type { Listener } from "../aws/elb/store.ts";
import type { World } from "../aws/world.ts";

const hasName = (certificate: Certificate, name: string): boolean =>
  servedVersionOf(certificate).names.some((each) => each.toLowerCase() === name);

/** A wildcard covers one label. */
export function fits(certificate: Certificate, name: string): boolean {
  return hasName(certificate, name) || hasName(certificate, name.replace(/^[^.]+/, "*"));
}

/** The first number that differs decides, and the higher one wins. Trust and the order of the list play no part. */
function meritsOf({ clock, unconfirmed }: World, certificate: Certificate, name: string): number[] {
  const { keyType, hashBits, notAfter } = servedVersionOf(certificate);
  const isExact = hasName(certificate, name);
  return [
    isExact && unconfirmed.exactCertificateName === "beats-wildcard",
    keyType.startsWith("EC"),
    certificate.status !== "EXPIRED" && notAfter.getTime() > clock.now(),
    hashBits,
    /\d{3,}/.exec(keyType)?.[0],
    isExact && unconfirmed.exactCertificateName === "breaks-ties",
    notAfter.getTime() * (unconfirmed.laterExpiryWins ? 1 : -1),
  ].map(Number);
}

/**
 * The certificates that a listener would present for an SNI name, from the most preferred. The last is the default
 * certificate, which competes with the others only if it is also in the list.
 */
export function certificatesFor(world: World, listener: Listener, name: string | undefined): Certificate[] {
  const find = (arn: string): Certificate | [] => world.certificates.get(arn) ?? [];
  const fallback = [listener.settings.defaultCertificate ?? ""].flatMap(find);
  if (name === undefined) return fallback;
  const host = name.toLowerCase();
  const ranked = [...listener.certificates]
    .sort()
    .flatMap(find)
    .filter((certificate) => fits(certificate, host))
    .map((certificate) => ({ certificate, merits: meritsOf(world, certificate, host) }))
    .sort((a, b) => a.merits.map((merit, at) => (b.merits[at] ?? 0) - merit).find(Boolean) ?? 0);
  return [...ranked.map(({ certificate }) => certificate), ...fallback];
}
