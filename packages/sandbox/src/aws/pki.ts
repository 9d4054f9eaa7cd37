import { CertificateFactory } from "../certificate-factory.ts";
import type { KeyPair, MadeCertificate } from "../certificate-factory.ts";

export type { KeyPair };

// Certificates are dated by the real clock, because OpenSSL checks them by that clock.
const factory = new CertificateFactory();

export function lazily<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}

/**
 * A certificate authority. It makes no key until it is first asked for one.
 * Every key is on P-256, whatever ACM reports: an RSA key takes a hundred times as long to make.
 */
export class Authority {
  readonly root: () => Promise<MadeCertificate>;

  constructor(name: string) {
    this.root = lazily(() => factory.authority(name));
  }

  /** The certificate suits both a server and a client. */
  async issue(names: readonly string[], { expired = false } = {}): Promise<KeyPair> {
    const { cert, key } = await factory.leaf(names, {
      issuer: await this.root(),
      days: expired ? -1 : 365,
      keyUsages: [],
      extendedKeyUsages: ["serverAuth", "clientAuth"],
    });
    return { cert, key };
  }
}
