// Checks a TLS Secret as ACM would, so that a bad one costs no call. No message quotes the Secret's content.
/* oxlint-disable no-restricted-globals -- Date only converts times here, and is never asked for the present. */

import { createHash, createPrivateKey, X509Certificate, type KeyObject } from "node:crypto";
import { attempt, uniq } from "es-toolkit";
import { rememberWeakly } from "./collections.ts";
import type { Problem } from "./diagnostic.ts";

/** The texts of a TLS Secret. The private key is never printed or serialised with them. */
export class TlsFiles {
  readonly certificate: string;
  readonly authority: string;
  /** A watch compares only public fields, and must notice a new key. */
  readonly keyDigest: string;
  readonly #key: string;

  constructor(certificate: string, key: string, authority = "") {
    this.certificate = certificate;
    this.authority = authority;
    this.keyDigest = sha256(key);
    this.#key = key;
  }

  revealKey(): string {
    return this.#key;
  }
}

/** What decides where a certificate may be served, and whether ACM can renew it in place. */
export interface CertificateTraits {
  /** Of the leaf and the chain. */
  readonly digest: string;
  /** The SHA-256 fingerprint of the leaf, and of each certificate that is proven to be above it. */
  readonly fingerprints: readonly string[];
  /** In lower case. */
  readonly names: readonly string[];
  /** Such as `RSA 2048` or `ECDSA P-256`. */
  readonly keyType: string;
  /** The OIDs of the extended key usages. Empty if the leaf lacks the extension. */
  readonly usages: readonly string[];
  /** In milliseconds since the epoch. */
  readonly notBefore: number;
  readonly notAfter: number;
}

export interface TlsBundle {
  readonly leaf: X509Certificate;
  /** Each certificate signs the one before it. */
  readonly chain: readonly X509Certificate[];
  readonly key: KeyObject;
  readonly traits: CertificateTraits;
}

export type TlsFault = Pick<Problem, "message" | "fix">;

/** "unissued" is a Secret that is empty, or holds the temporary certificate that cert-manager writes before the real one. */
export type TlsCheck = TlsBundle | TlsFault | "unissued";

const MOST_CERTIFICATES = 20;
const LONGEST_FILE = 256 * 1024;
const LONGEST_LEAF = 32 * 1024;
const RSA_SIZES = [1024, 2048, 3072, 4096];
const CURVES: Readonly<Record<string, string>> = {
  prime256v1: "P-256",
  secp384r1: "P-384",
  secp521r1: "P-521",
};
const CERTIFICATE_START = "-----BEGIN CERTIFICATE-----";
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/;
const RECREATE = "Create the Secret from PEM files, with kubectl create secret tls.";

/** Does not check the dates, which `datesFault` does. */
export const checkTlsFiles = rememberWeakly((files: TlsFiles): TlsCheck => {
  const texts = [files.certificate, files.revealKey(), files.authority];
  if (texts.some(({ length }) => length > LONGEST_FILE))
    return { message: `One of its files is over ${LONGEST_FILE / 1024} KiB`, fix: RECREATE };
  const [certificateText = "", keyText = "", authorityText = ""] = texts.map(tidy);
  if (certificateText === "") return "unissued";
  if (!certificateText.includes(CERTIFICATE_START)) {
    return PRIVATE_KEY.test(certificateText)
      ? {
          message: "tls.crt holds a private key",
          fix: "Put the certificate in tls.crt and the key in tls.key.",
        }
      : {
          message: "tls.crt holds no PEM certificate",
          fix: `${RECREATE} Encode each file in base64 only once.`,
        };
  }
  const given = certificatesIn(certificateText);
  if (given.length > MOST_CERTIFICATES) {
    const fix = "Keep only the server's certificate and its chain.";
    return { message: `tls.crt holds more than ${MOST_CERTIFICATES} certificates`, fix };
  }
  const readable = given.filter((it) => it !== undefined);
  if (readable.length < given.length)
    return { message: "A certificate in tls.crt is damaged or cut short", fix: RECREATE };
  if (readable.some(isTemporary)) return "unissued";

  const key = keyIn(keyText);
  if ("fix" in key) return key;
  if (keyTypeOf(key) === undefined) {
    const message = `ACM does not take a key of the type ${describeKey(key)}`;
    const fix =
      "Issue the certificate for an RSA key of 2048, 3072 or 4096 bits, or for ECDSA P-256, P-384 or P-521.";
    return { message, fix };
  }
  const leaf = readable.find((it) => it.checkPrivateKey(key));
  if (!leaf) {
    const fix = "Use the key for which the certificate was issued.";
    return { message: "tls.key does not match any certificate in tls.crt", fix };
  }
  if (leaf.toString().length > LONGEST_LEAF)
    return { message: "Its certificate is over ACM's limit of 32 KiB", fix: "Issue it for fewer names." };
  const authorities = certificatesIn(authorityText).filter((it) => it !== undefined);
  const chain = chainAbove(leaf, [...readable, ...authorities]);
  const traits = traitsOf(leaf, chain);
  if (traits.names.length === 0)
    return { message: "Its certificate names no host", fix: "Issue the certificate with DNS names." };
  return { leaf, chain, key, traits };
});

export function datesFault({ notBefore, notAfter }: CertificateTraits, now: number): TlsFault | undefined {
  if (now >= notAfter)
    return { message: `Its certificate expired at ${timeText(notAfter)}`, fix: "Renew the certificate." };
  if (now >= notBefore) return undefined;
  const fix = "Albedo imports it at that time. If that is too late, check the issuer's clock.";
  return { message: `Its certificate is not valid before ${timeText(notBefore)}`, fix };
}

export function timeText(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

/** The leaf and the chain in a PEM text that starts with the leaf, as ACM returns them. */
export function readChain(text: string): Pick<TlsBundle, "leaf" | "chain" | "traits"> | undefined {
  const [leaf, ...others] = certificatesIn(tidy(text)).filter((it) => it !== undefined);
  const chain = leaf ? chainAbove(leaf, others) : [];
  return leaf && { leaf, chain, traits: traitsOf(leaf, chain) };
}

function isSignedBy(certificate: X509Certificate, issuer: X509Certificate): boolean {
  return issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

/** Editors and YAML add byte order marks, carriage returns, indentation and trailing spaces. */
function tidy(text: string): string {
  return text
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .join("\n")
    .trim();
}

/** Undefined stands for a certificate that cannot be read. Stops just past the limit. */
function certificatesIn(text: string): (X509Certificate | undefined)[] {
  return text
    .split(CERTIFICATE_START)
    .slice(1, MOST_CERTIFICATES + 2)
    .map((rest) => {
      const [, certificate] = attempt(() => new X509Certificate(CERTIFICATE_START + rest));
      // OpenSSL decodes the public key only when it is asked for.
      return certificate && attempt(() => certificate.publicKey)[1] ? certificate : undefined;
    });
}

function keyIn(text: string): KeyObject | TlsFault {
  if (/BEGIN ENCRYPTED PRIVATE KEY|Proc-Type: *4,ENCRYPTED/.test(text))
    return {
      message: "tls.key is encrypted",
      fix: "Decrypt it with: openssl pkey -in tls.key -out plain.key",
    };
  if (!PRIVATE_KEY.test(text)) return { message: "tls.key holds no PEM private key", fix: RECREATE };
  const [, key] = attempt(() => createPrivateKey(text));
  return key ?? { message: "The key in tls.key is damaged or cut short", fix: RECREATE };
}

/** cert-manager's source also gives the subject a fixed serial number, but the certificates that it writes lack that. */
function isTemporary({ issuer }: X509Certificate): boolean {
  return issuer === "CN=cert-manager.local";
}

/** A certificate that does not continue the chain is left out, because ACM would refuse the whole chain. */
function chainAbove(leaf: X509Certificate, candidates: readonly X509Certificate[]): X509Certificate[] {
  const chain: X509Certificate[] = [];
  const used = new Set([leaf.fingerprint256]);
  for (let last = leaf; !isSignedBy(last, last);) {
    const issuer = candidates.find((it) => !used.has(it.fingerprint256) && isSignedBy(last, it));
    if (!issuer) break;
    used.add(issuer.fingerprint256);
    chain.push((last = issuer));
  }
  return chain;
}

function traitsOf(leaf: X509Certificate, chain: readonly X509Certificate[]): CertificateTraits {
  const fingerprints = [leaf, ...chain].map(({ raw }) => sha256(raw));
  return {
    digest: sha256(fingerprints.join()),
    fingerprints,
    names: namesOf(leaf),
    keyType: keyTypeOf(leaf.publicKey) ?? describeKey(leaf.publicKey),
    usages: leaf.keyUsage ?? [],
    notBefore: Date.parse(leaf.validFrom),
    notAfter: Date.parse(leaf.validTo),
  };
}

/** An ALB matches the common name too. Node escapes any comma inside a name. */
function namesOf(leaf: X509Certificate): string[] {
  const alternative = (leaf.subjectAltName ?? "")
    .split(", ")
    .flatMap((it) => /^DNS:(.+)/.exec(it)?.[1] ?? []);
  const common = [leaf.toLegacyObject().subject?.CN ?? []].flat();
  return uniq([...alternative, ...common].map((name) => name.toLowerCase())).filter((name) =>
    /^[a-z0-9*_.-]{1,253}$/.test(name),
  );
}

/** Undefined for a key that ACM does not take. */
function keyTypeOf({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): string | undefined {
  const { modulusLength = 0, namedCurve = "" } = asymmetricKeyDetails ?? {};
  if (asymmetricKeyType === "rsa" && RSA_SIZES.includes(modulusLength)) return `RSA ${modulusLength}`;
  return asymmetricKeyType === "ec" && CURVES[namedCurve] ? `ECDSA ${CURVES[namedCurve]}` : undefined;
}

function describeKey({ asymmetricKeyType, asymmetricKeyDetails: details }: KeyObject): string {
  return [asymmetricKeyType, details?.modulusLength ?? details?.namedCurve].filter(Boolean).join(" ");
}

function sha256(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

/** The roots are decoded only once a certificate is imported. */
const decodedRoots = rememberWeakly((roots: readonly string[]) =>
  roots.map((text) => new X509Certificate(text)),
);

/** `roots` are PEM texts, such as Mozilla's roots that Node ships. */
export function hasRootAmong(
  { leaf, chain }: Pick<TlsBundle, "leaf" | "chain">,
  roots: readonly string[],
): boolean {
  return [leaf, ...chain].some((certificate) =>
    decodedRoots(roots).some((root) => isSignedBy(certificate, root)),
  );
}
