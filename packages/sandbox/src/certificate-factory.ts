import { createPrivateKey, generateKeyPairSync, webcrypto } from "node:crypto";
import type { KeyObject, KeyPairKeyObjectResult } from "node:crypto";
import { isIP } from "node:net";
import { realClock, type Clock } from "@albedo/clock";
import * as x509 from "@peculiar/x509";

const DAY_MS = 86_400_000;

const rsa = (bits: number): { name: string; modulusLength: number } => ({
  name: "RSASSA-PKCS1-v1_5",
  modulusLength: bits,
});
const ecdsa = (namedCurve: string): { name: string; namedCurve: string } => ({ name: "ECDSA", namedCurve });

/** By ACM's names. ACM takes neither RSA_1536 nor ED25519. */
const KEY_TYPES = {
  RSA_1024: rsa(1024),
  RSA_1536: rsa(1536),
  RSA_2048: rsa(2048),
  RSA_3072: rsa(3072),
  RSA_4096: rsa(4096),
  EC_prime256v1: ecdsa("P-256"),
  EC_secp384r1: ecdsa("P-384"),
  EC_secp521r1: ecdsa("P-521"),
  ED25519: { name: "Ed25519" },
};

type KeyType = keyof typeof KEY_TYPES;

/** A certificate and its private key, as PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export interface MadeCertificate extends KeyPair {
  /** The intermediate certificates, from the issuer upwards. Empty if there is none. */
  readonly chain: string;
  /** The self-signed certificate that the chain leads to. */
  readonly root: string;
  readonly keyType: KeyType;
}

interface Options {
  /** By default, the certificate signs itself. */
  readonly issuer?: MadeCertificate;
  /** By default the issuer's type, or else EC_prime256v1, which is the quickest to make. */
  readonly keyType?: KeyType;
  /** Certificates with the same key type and `keyName` share a key. RSA leaves without one share a key too. */
  readonly keyName?: string;
  /** The format of `key`. By default, pkcs8. */
  readonly keyFormat?: "pkcs8" | "pkcs1" | "sec1";
  /** A distinguished name, such as `CN=a, O=b`. By default, the first name as the common name. */
  readonly subject?: string;
  /** In milliseconds since the epoch. By default, two days ago. */
  readonly notBefore?: number;
  /** How many days it has left, which may be negative. By default 90, or 3650 for an authority. */
  readonly days?: number;
  /** The hash of its signature. By default, SHA-256. */
  readonly hash?: "SHA-1" | "SHA-256" | "SHA-384" | "SHA-512";
}

interface LeafOptions extends Options {
  /** An empty list leaves the extension out. By default, digitalSignature and keyEncipherment. */
  readonly keyUsages?: readonly (keyof typeof x509.KeyUsageFlags)[];
  /** An empty list leaves the extension out. By default, serverAuth. */
  readonly extendedKeyUsages?: readonly (keyof typeof x509.ExtendedKeyUsage)[];
}

const namedKeys = new Map<string, KeyPairKeyObjectResult>();

function generateKeys(type: KeyType): KeyPairKeyObjectResult {
  const algorithm = KEY_TYPES[type];
  if ("modulusLength" in algorithm) return generateKeyPairSync("rsa", algorithm);
  return "namedCurve" in algorithm ? generateKeyPairSync("ec", algorithm) : generateKeyPairSync("ed25519");
}

/** An RSA key takes up to seconds to make, so each is made once in a process. */
function keysFor(type: KeyType, name: string | undefined, defaultName: string): KeyPairKeyObjectResult {
  if (name === undefined && !type.startsWith("RSA")) return generateKeys(type);
  const id = `${type} ${name ?? defaultName}`;
  const keys = namedKeys.get(id) ?? generateKeys(type);
  namedKeys.set(id, keys);
  return keys;
}

function signingKeyOf(key: KeyObject, type: KeyType, hash: string): Promise<webcrypto.CryptoKey> {
  const der = key.export({ type: "pkcs8", format: "der" });
  return webcrypto.subtle.importKey("pkcs8", der, { ...KEY_TYPES[type], hash }, false, ["sign"]);
}

/**
 * Makes authorities and leaves, dated by a clock.
 *
 *     const factory = new CertificateFactory(aws.clock);
 *     const issuer = await factory.authority("Issuing CA", { issuer: await factory.authority("Root CA") });
 *     const { cert, chain, key, root } = await factory.leaf(["shop.example.com"], { issuer, days: 30 });
 *     const data = { "tls.crt": cert + chain, "tls.key": key, "ca.crt": root };
 */
export class CertificateFactory {
  readonly #clock: Clock;

  constructor(clock: Clock = realClock) {
    this.#clock = clock;
  }

  authority(name: string, options: Options = {}): Promise<MadeCertificate> {
    return this.#make(`authority ${name}`, { subject: `CN=${name}`, days: 3650, ...options }, [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ]);
  }

  /** `names` are its subject alternative names: DNS names or IP addresses. */
  leaf(names: readonly string[], options: LeafOptions = {}): Promise<MadeCertificate> {
    const { keyUsages = ["digitalSignature", "keyEncipherment"], extendedKeyUsages = ["serverAuth"] } =
      options;
    const extensions: x509.Extension[] = [new x509.BasicConstraintsExtension(false)];
    if (names.length > 0) {
      const typed = names.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }) as const);
      extensions.push(new x509.SubjectAlternativeNameExtension(typed));
    }
    if (keyUsages.length > 0) {
      const flags = keyUsages.reduce((all, usage) => all | x509.KeyUsageFlags[usage], 0);
      extensions.push(new x509.KeyUsagesExtension(flags, true));
    }
    if (extendedKeyUsages.length > 0) {
      const ids = extendedKeyUsages.map((usage) => x509.ExtendedKeyUsage[usage]);
      extensions.push(new x509.ExtendedKeyUsageExtension(ids));
    }
    const subject = names[0] === undefined ? "" : `CN=${names[0]}`;
    return this.#make("leaf", { subject, ...options }, extensions);
  }

  async #make(keyName: string, options: Options, extensions: x509.Extension[]): Promise<MadeCertificate> {
    const now = this.#clock.now();
    const { issuer, subject, days = 90, hash = "SHA-256", keyFormat = "pkcs8" } = options;
    const keyType = options.keyType ?? issuer?.keyType ?? "EC_prime256v1";
    const { privateKey, publicKey } = keysFor(keyType, options.keyName, keyName);
    const signer = issuer ? createPrivateKey(issuer.key) : privateKey;
    const made = await x509.X509CertificateGenerator.create({
      subject,
      issuer: issuer ? new x509.X509Certificate(issuer.cert).subjectName : subject,
      notBefore: new Date(options.notBefore ?? now + (Math.min(days, 0) - 2) * DAY_MS),
      notAfter: new Date(now + days * DAY_MS),
      publicKey: publicKey.export({ type: "spki", format: "der" }),
      signingKey: await signingKeyOf(signer, issuer?.keyType ?? keyType, hash),
      signingAlgorithm: { name: KEY_TYPES[issuer?.keyType ?? keyType].name, hash },
      extensions,
    });
    const cert = `${made.toString("pem")}\n`;
    return {
      cert,
      key: privateKey.export({ type: keyFormat, format: "pem" }).toString(),
      chain: issuer && issuer.cert !== issuer.root ? issuer.cert + issuer.chain : "",
      root: issuer?.root ?? cert,
      keyType,
    };
  }
}
