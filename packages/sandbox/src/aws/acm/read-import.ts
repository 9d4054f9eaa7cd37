// What ImportCertificate accepts as a certificate, a chain and a key.
import { createPrivateKey, X509Certificate } from "node:crypto";
import type { KeyObject } from "node:crypto";
import * as sdk from "@aws-sdk/client-acm";
import * as x509 from "@peculiar/x509";
import { fail } from "../errors.ts";
import type { Checked } from "../wire/service.ts";
import type { World } from "../world.ts";
import type { Version } from "./store.ts";

const MAX_BYTES = { Certificate: 32_768, PrivateKey: 5120, CertificateChain: 2_097_152 };
const X509_V3 = 2;

const KEY_USAGES: readonly (readonly [x509.KeyUsageFlags, sdk.KeyUsageName])[] = [
  [x509.KeyUsageFlags.digitalSignature, "DIGITAL_SIGNATURE"],
  [x509.KeyUsageFlags.nonRepudiation, "NON_REPUDIATION"],
  [x509.KeyUsageFlags.keyEncipherment, "KEY_ENCIPHERMENT"],
  [x509.KeyUsageFlags.dataEncipherment, "DATA_ENCIPHERMENT"],
  [x509.KeyUsageFlags.keyAgreement, "KEY_AGREEMENT"],
  [x509.KeyUsageFlags.keyCertSign, "CERTIFICATE_SIGNING"],
  [x509.KeyUsageFlags.cRLSign, "CRL_SIGNING"],
  [x509.KeyUsageFlags.encipherOnly, "ENCIPHER_ONLY"],
  [x509.KeyUsageFlags.decipherOnly, "DECIPHER_ONLY"],
];
const HASH_BITS: Readonly<Record<string, number>> = {
  "SHA-1": 160,
  "SHA-256": 256,
  "SHA-384": 384,
  "SHA-512": 512,
};

export function invalid(message: string): never {
  return fail("ValidationException", message);
}

/** The fields that Node's X509Certificate does not show. */
class Fields extends x509.X509Certificate {
  get isV3(): boolean {
    return Number(this.asn.tbsCertificate.version) === X509_V3;
  }
}

function attempt<T>(read: () => T, refusal: string): T {
  try {
    return read();
  } catch {
    return invalid(refusal);
  }
}

function readCertificates(pem: string, field: string): [X509Certificate, ...X509Certificate[]] {
  const refusal = `The ${field} is not in a valid PEM format.`;
  const [first, ...rest] = attempt(
    () => x509.PemConverter.decode(pem).map((der) => new X509Certificate(Buffer.from(der))),
    refusal,
  );
  return [first ?? invalid(refusal), ...rest];
}

function readKey({ unconfirmed }: World, pem: string): KeyObject {
  const refusal = "The private key is not in a valid PEM format, or is encrypted.";
  const blocks = attempt(() => x509.PemConverter.decodeWithHeaders(pem), refusal);
  if (!unconfirmed.importTakesPkcs1 && blocks.some(({ type }) => type === "RSA PRIVATE KEY")) {
    invalid("The private key is not supported.");
  }
  return attempt(() => createPrivateKey(pem), refusal);
}

const signs = (issuer: X509Certificate, subject: X509Certificate): boolean =>
  subject.issuer === issuer.subject && subject.verify(issuer.publicKey);

function checkChain({ unconfirmed }: World, leaf: X509Certificate, pem: string | undefined): void {
  if (pem === undefined) {
    if (unconfirmed.importNeedsChain && !signs(leaf, leaf)) {
      invalid("The certificate is not self-signed, and so needs a certificate chain.");
    }
    return;
  }
  if (/ \r?$/m.test(pem)) invalid("The certificate chain is not in a valid PEM format.");
  let subject = leaf;
  for (const issuer of readCertificates(pem, "certificate chain")) {
    if (issuer.raw.equals(leaf.raw) || !signs(issuer, subject)) {
      invalid("Could not validate the certificate with the certificate chain.");
    }
    subject = issuer;
  }
}

function keyTypeOf({ publicKey }: X509Certificate): sdk.KeyAlgorithm {
  const { modulusLength, namedCurve } = publicKey.asymmetricKeyDetails ?? {};
  const wanted = namedCurve ? `EC_${namedCurve}` : `RSA_${modulusLength}`;
  return (
    Object.values(sdk.KeyAlgorithm).find((type) => type === wanted) ??
    invalid("The key algorithm is not supported.")
  );
}

/** A common name counts only if it has the form of a domain name. */
function namesOf(fields: Fields): string[] {
  const common = fields.subjectName.getField("CN").filter((name) => /^[\w*.-]+$/.test(name));
  const alternatives = fields.getExtension(x509.SubjectAlternativeNameExtension)?.names.items ?? [];
  const domains = alternatives.filter(({ type }) => type === "dns").map(({ value }) => value);
  return [...new Set([...common, ...domains])];
}

export function readImport(world: World, input: Checked<sdk.ImportCertificateRequest>): Version {
  for (const [field, most] of Object.entries(MAX_BYTES)) {
    const length = input[field as keyof typeof MAX_BYTES]?.length ?? 1;
    if (length < 1 || length > most) invalid(`${field} must have from 1 to ${most} bytes.`);
  }
  const text = (bytes: Uint8Array): string => Buffer.from(bytes).toString();
  const [cert, key] = [text(input.Certificate), text(input.PrivateKey)];
  const chain = input.CertificateChain && text(input.CertificateChain);

  const [leaf, second] = readCertificates(cert, "certificate");
  if (second) invalid("The certificate field contains more than one certificate.");
  const keyType = keyTypeOf(leaf);
  if (!leaf.checkPrivateKey(readKey(world, key))) {
    invalid("The private key does not match the public key in the certificate.");
  }
  const fields = new Fields(leaf.raw);
  const { notBefore, notAfter, subject, issuer, serialNumber, signatureAlgorithm } = fields;
  const signature = signatureAlgorithm as { name?: string; hash?: { name: string } };
  const names = namesOf(fields);
  const now = world.clock.now();
  if (!fields.isV3) invalid("The certificate is not an X.509 version 3 certificate.");
  if (!issuer || (!subject && names.length === 0)) invalid("The certificate needs a name and an issuer.");
  if (now < notBefore.getTime()) invalid("The certificate is not valid yet.");
  if (now > notAfter.getTime()) invalid("The certificate has expired.");
  const isSameFamily = signature.name?.startsWith(keyType.startsWith("EC") ? "ECDSA" : "RSA");
  if (world.unconfirmed.importNeedsSignersKeyFamily && !isSameFamily) {
    invalid("The algorithm of the certificate's key must match that of the signing authority.");
  }
  checkChain(world, leaf, chain);

  const flags = fields.getExtension(x509.KeyUsagesExtension)?.usages;
  const served = { cert: leaf.toString() + (chain ?? ""), key };
  return {
    names,
    keyType,
    hashBits: HASH_BITS[signature.hash?.name ?? ""] ?? 0,
    notBefore,
    notAfter,
    keyUsages:
      flags === undefined ? undefined : KEY_USAGES.filter(([flag]) => flags & flag).map(([, name]) => name),
    extendedKeyUsages: fields.getExtension(x509.ExtendedKeyUsageExtension)?.usages.map(String),
    load: () => Promise.resolve(served),
    imported: { at: now, cert, chain, subject, issuer, serial: serialNumber },
  };
}
