import type * as sdk from "@aws-sdk/client-acm";
import type { Listener } from "../elb/store.ts";
import type { KeyPair } from "../pki.ts";
import type { Span } from "../timers.ts";
import type { Resource, World } from "../world.ts";

/** The part of a certificate that a re-import or a renewal replaces. */
export interface Version {
  /** The first name is the certificate's domain name. */
  readonly names: readonly string[];
  readonly keyType: sdk.KeyAlgorithm;
  /** The length of the hash in its signature. */
  readonly hashBits: number;
  readonly notBefore: Date;
  readonly notAfter: Date;
  /** Absent if the certificate lacks the extension. */
  readonly keyUsages?: readonly sdk.KeyUsageName[];
  /** Object ids. Absent if the certificate lacks the extension. */
  readonly extendedKeyUsages?: readonly string[];
  readonly load: () => Promise<KeyPair>;
  /** What is known only of an imported certificate. `cert` and `chain` are PEM. */
  readonly imported?: {
    readonly at: number;
    readonly cert: string;
    readonly chain: string | undefined;
    readonly subject: string;
    readonly issuer: string;
    readonly serial: string;
  };
}

export interface Certificate extends Resource {
  readonly type: sdk.CertificateType;
  readonly keyPairOrigin: sdk.CertificateKeyPairOrigin;
  readonly authorityArn?: string;
  readonly rootHierarchy?: sdk.RootHierarchyType;
  /** Use `statusOf`, which also knows of expiry. */
  status: sdk.CertificateStatus;
  current: Version;
  /** The versions before each re-import, oldest first, for as long as load balancers may still serve them. */
  earlier: { readonly version: Version; readonly isServed: Span }[];
  /** Whether ACM is still busy with the last import. */
  isUpdating: Span;
  /** By ARN, the load balancers that have stopped using it, and whether ACM has yet to notice. */
  readonly lingeringUsers: Map<string, Span>;
}

type Given = Pick<Certificate, "type" | "keyPairOrigin" | "status" | "current"> & Partial<Certificate>;

export function addCertificate(world: World, given: Given): Certificate {
  const certificate: Certificate = {
    ...world.newResource(given.arn ?? world.arn("acm", `certificate/${world.random.uuid()}`)),
    earlier: [],
    isUpdating: () => false,
    lingeringUsers: new Map(),
    ...given,
  };
  world.certificates.set(certificate.arn, certificate);
  return certificate;
}

export function statusOf({ clock }: World, { status, current }: Certificate): sdk.CertificateStatus {
  return status === "ISSUED" && current.notAfter.getTime() <= clock.now() ? "EXPIRED" : status;
}

/** The version that load balancers present. */
export function servedVersionOf({ earlier, current }: Certificate): Version {
  return earlier.find(({ isServed }) => isServed())?.version ?? current;
}

/** The ARNs of the load balancers that ACM takes to be using the certificate. */
export function usersOf({ elb }: World, { arn, lingeringUsers }: Certificate): string[] {
  const using = [...elb.listeners.values()].filter(
    ({ settings, certificates }) => settings.defaultCertificate === arn || certificates.has(arn),
  );
  const lingering = [...lingeringUsers].filter(([, lingers]) => lingers()).map(([user]) => user);
  return [...new Set([...using.map(({ loadBalancer }) => loadBalancer.arn), ...lingering])];
}

/** To be called before any change that may take certificates off the listener. */
export function startCertificateLinger(
  world: World,
  { settings, certificates, loadBalancer }: Listener,
): void {
  for (const arn of [settings.defaultCertificate ?? "", ...certificates]) {
    world.certificates.get(arn)?.lingeringUsers.set(loadBalancer.arn, world.begin("certificateLingerMs"));
  }
}
