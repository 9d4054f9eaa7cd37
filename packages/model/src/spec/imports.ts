// The certificates that Albedo imports into ACM from TLS Secrets. Each Secret has one, whichever stacks use it.

import { LONGEST_TAG_VALUE } from "./identity.ts";
import type { Problem } from "./diagnostic.ts";
import type { SecretReading } from "./secrets.ts";
import { shortHash } from "./text.ts";
import { checkTlsFiles, datesFault, type CertificateTraits, type TlsBundle } from "./tls-secret.ts";

/** The key of the stack tag, whichever source names the Secret. LBC's discovery can skip certificates that have it. */
export const IMPORT_TAG = "ingress.k8s.aws/stack";
/** No stack's id has a colon, so LBC never takes an import for a certificate that it requested for a group. */
export const IMPORT_PREFIX = "secret:";

/** The member waits for its first certificate, which is no fault. */
export const AWAITS_CERTIFICATE = "WaitingForCertificate";
export const UNUSABLE_SECRET = "TlsSecretUnusable";
export const IMPORT_FAILED = "ImportFailed";

export interface ImportedCertificate extends CertificateTraits {
  readonly arn: string;
  /** Its chain leads to a root that browsers trust. */
  readonly isPublic: boolean;
}

export type ImportProblem = Pick<Problem, "code" | "message" | "fix" | "effect">;

/** How far the import of one Secret has got. */
export interface ImportState {
  /** The certificate to serve. Absent until the first import. */
  readonly current?: ImportedCertificate;
  /** The Secret is usable, and its first import has not ended yet. */
  readonly isUnderWay?: boolean;
  /** The earlier certificates that `current` could not renew in place, and that have not expired. */
  readonly replaced: readonly ImportedCertificate[];
  /** Why `current` is absent, or is not the certificate in the Secret. */
  readonly problem?: ImportProblem;
}

/** What a build knows of imports. Secrets are named by `namespace/name`. */
export interface Imports {
  stateOf(secret: string): ImportState;
  /** Any Secret's certificate, since a member may also name an import by its ARN. */
  withArn(arn: string): ImportedCertificate | undefined;
}

/** What one stack needs of the imports. */
export interface ImportNeeds {
  /** By Secret, the members that name it. */
  readonly secrets: ReadonlyMap<string, readonly string[]>;
  /** The certificates that the stack serves, or would serve after a rollback of an edit. */
  readonly arns: readonly string[];
  readonly hosts: readonly string[];
  /** Another namespace, or another tool, has routes on the ALB. */
  readonly isShared: boolean;
  /** The stack's takeover is not approved yet. An earlier import is looked up and renewed, but no first one is made. */
  readonly isHeld?: boolean;
}

/** The value of `IMPORT_TAG`. */
export function importIdOf(secret: string): string {
  const id = IMPORT_PREFIX + secret;
  return id.length <= LONGEST_TAG_VALUE ? id : `${id.slice(0, LONGEST_TAG_VALUE - 11)}_${shortHash(secret)}`;
}

const PLACEHOLDER = "arn:aws:acm:::certificate/to-be-imported/";

/** Stands for the ARN in the output of commands that import nothing. */
export function placeholderArnOf(importId: string): string {
  return PLACEHOLDER + importId.slice(IMPORT_PREFIX.length);
}

export function secretOfPlaceholder(arn: string): string | undefined {
  return arn.startsWith(PLACEHOLDER) ? arn.slice(PLACEHOLDER.length) : undefined;
}

/** The Secret's certificate if it can be imported now, or else why not. `validAt` is when that changes by itself. */
export function readTlsSecret(
  secret: string,
  reading: SecretReading,
  now: number,
): TlsBundle | (ImportProblem & { readonly validAt?: number }) {
  const unusable = (message: string, fix: string): ImportProblem => ({
    code: UNUSABLE_SECRET,
    message: `Secret ${secret} cannot be imported. ${message}.`,
    fix,
  });
  const awaited = (state: string): ImportProblem => ({
    code: AWAITS_CERTIFICATE,
    message: `Secret ${secret}${state}.`,
    fix: "Create it, or wait for cert-manager to issue it.",
  });
  if (reading && "error" in reading) {
    // The other error is that no Secret of that name has the label which the controller demands.
    return reading.isForbidden
      ? unusable("Albedo is not allowed to read it", `Add "${secret}" to the Helm value tlsSecrets.`)
      : awaited(` was not found. ${reading.error}`);
  }
  if (reading && !reading.tls)
    return unusable("It has no tls.crt", "Create the Secret with kubectl create secret tls.");
  const checked = reading?.tls ? checkTlsFiles(reading.tls) : "unissued";
  if (checked === "unissued") return awaited(reading ? " has no issued certificate yet" : " does not exist");
  if ("fix" in checked) return unusable(checked.message, checked.fix);
  const fault = datesFault(checked.traits, now);
  if (!fault) return checked;
  const { notBefore } = checked.traits;
  return { ...unusable(fault.message, fault.fix), ...(now < notBefore && { validAt: notBefore }) };
}

/** A certificate's wildcard stands for one label. */
export function namesCovering(host: string): string[] {
  return [host, host.replace(/^[^.]*\./, "*.")];
}

/** The hosts that none of the certificates covers. */
export function uncovered(
  hosts: readonly string[],
  certificates: readonly { readonly names: readonly string[] }[],
): string[] {
  const offered = new Set(certificates.flatMap(({ names }) => names));
  return hosts.filter((host) => !namesCovering(host).some((name) => offered.has(name)));
}

/** Whether an authority, and not just the Secret's author, vouches for the certificate's names. */
export function isTrusted(
  { isPublic, fingerprints }: Pick<ImportedCertificate, "isPublic" | "fingerprints">,
  trustedFingerprints: readonly string[],
): boolean {
  return isPublic || fingerprints.some((it) => trustedFingerprints.includes(it));
}
