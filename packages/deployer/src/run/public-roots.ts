import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { isSignedBy, type TlsBundle } from "@albedo/model";
import { once } from "es-toolkit";

/** Mozilla's roots, as Node ships them. They are decoded only once a certificate is imported. */
const publicRoots = once(() => rootCertificates.map((text) => new X509Certificate(text)));

export function hasPublicRoot({ leaf, chain }: Pick<TlsBundle, "leaf" | "chain">): boolean {
  return [leaf, ...chain].some((certificate) => publicRoots().some((root) => isSignedBy(certificate, root)));
}
