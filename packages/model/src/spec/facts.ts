import type { Scheme, Tags } from "./alb.ts";
import type { Problem } from "./diagnostic.ts";

/** What only AWS can tell. The model asks for each by name, so Albedo reads only the facts that a stack needs. */
export interface FactTypes {
  readonly subnets: readonly Subnet[];
  /** Ids of the subnets that route to an internet gateway. */
  readonly publicSubnets: readonly string[];
  readonly securityGroups: readonly { readonly id: string; readonly tags: Tags }[];
  /** ACM's issued certificates, of every key type. */
  readonly certificates: readonly Certificate[];
  /** The issued certificates that have this cluster's tag, which LBC puts on the certificates that it requests. */
  readonly requestedCertificates: readonly (Certificate & {
    readonly tags: Tags;
    readonly isInUse: boolean;
  })[];
  readonly trustStores: readonly NamedResource[];
  /** WAFv2's regional web ACLs. */
  readonly webAcls: readonly NamedResource[];
  /** Every target group of the region, whoever made it. */
  readonly targetGroups: readonly NamedResource[];
  readonly quotas: Quotas & { readonly targets?: number };
  readonly vpcQuotas: VpcQuotas;
}

/** The account's limits for one ALB. A quota that is not known is not enforced. */
export interface Quotas {
  readonly listeners?: number;
  readonly rules?: number;
  readonly targetGroups?: number;
  readonly certificates?: number;
}

/** The account's limits on security groups. A quota that is not known is left for AWS to enforce. */
export interface VpcQuotas {
  /** In one security group, for each address family. */
  readonly inboundRules?: number;
  /** On one network interface, and so on one ALB. */
  readonly securityGroups?: number;
}

export interface NamedResource {
  readonly name: string;
  readonly arn: string;
}

export interface Certificate {
  readonly arn: string;
  /** Its subject alternative names. */
  readonly names: readonly string[];
  /** The private authority that issued it. Needed only under `allowedCertificateAuthorityArns`. */
  readonly authorityArn?: string;
  readonly type?: "amazon-issued" | "imported" | "private";
  /** By ACM's name, such as `RSA_2048` or `EC_prime256v1`. */
  readonly keyType?: string;
  /** In milliseconds since the epoch. */
  readonly notBefore?: number;
  readonly notAfter?: number;
}

/**
 * Whether an imported certificate came from a TLS Secret, or why its tags could not be read. "taggedLate" means that it
 * did, although an earlier read showed no such tags.
 */
export type SecretImportAnswer =
  | boolean
  | "taggedLate"
  | { readonly error: string; readonly isDenied: boolean };

export interface ListenerCertificates {
  readonly defaultArn: string;
  /** The SNI list. It need not have the default certificate. */
  readonly listed: readonly string[];
}

export type FactName = keyof FactTypes;

/** A fact is known, could not be read, or is absent because it has not been read yet. */
export type Facts = {
  readonly [Name in FactName]?: { readonly value: FactTypes[Name] } | { readonly error: string };
};

export interface Subnet {
  readonly id: string;
  readonly zone: string;
  readonly locale: "availability-zone" | "local-zone" | "wavelength-zone" | "outpost";
  readonly freeAddresses: number;
  readonly hasIpv6: boolean;
  readonly tags: Tags;
}

/** An ALB that the stack already has. There are two during a replacement. */
export interface LiveLoadBalancer {
  readonly createdAt: number;
  readonly arn: string;
  readonly name: string;
  /** In lower case, as Kubernetes requires of a hostname in a status. */
  readonly hostname: string;
  readonly scheme: Scheme;
  readonly subnets: readonly string[];
  readonly ipAddressType?: string;
  /** Whether the ALB has the managed and the backend security group, and the ids of its other groups. */
  readonly securityGroups?: {
    readonly managed: boolean;
    readonly backend: boolean;
    readonly others: readonly string[];
  };
  readonly tags?: Tags;
  /** By port. Read only where several members may set tags. */
  readonly listenerTags?: Readonly<Record<number, Tags | undefined>>;
  /** By port, for each HTTPS listener that has been read. */
  readonly listenerCertificates?: Readonly<Record<number, ListenerCertificates | undefined>>;
  /** The port that its HTTP listeners redirect to. Read only while a served member has no record. */
  readonly sslRedirect?: number;
  /** Read only when the stack's last member is leaving; false otherwise. */
  readonly deletionProtected: boolean;
}

/** A target group that the stack already has. */
export interface LiveTargetGroup {
  /** The value of its resource tag. */
  readonly id: string;
  readonly name: string;
  readonly ipAddressType?: "ipv4" | "ipv6";
  /** How many targets it has. Read only while compaction is to be switched off. */
  readonly targets?: number;
}

/** Reads facts and notes which were asked for, so that the caller knows what to fetch. */
export class FactReader {
  /** The ids that were looked for in `securityGroups`, and not found. */
  readonly unlistedSecurityGroups = new Set<string>();
  readonly #facts: Facts;
  readonly #asked = new Set<FactName>();

  constructor(facts: Facts) {
    this.#facts = facts;
  }

  get uses(): FactName[] {
    return [...this.#asked].sort();
  }

  get wants(): FactName[] {
    return this.uses.filter((name) => this.#facts[name] === undefined);
  }

  read<Name extends FactName>(name: Name): Facts[Name] {
    this.#asked.add(name);
    return this.#facts[name];
  }

  /** For a check that is skipped while the fact is absent or unreadable. */
  known<Name extends FactName>(name: Name): FactTypes[Name] | undefined {
    this.read(name);
    return this.peek(name);
  }

  /** For a fact that is worth no call of its own. */
  peek<Name extends FactName>(name: Name): FactTypes[Name] | undefined {
    const fact: Facts[Name] = this.#facts[name];
    return fact && "value" in fact ? fact.value : undefined;
  }
}

/** Why nothing was found. The cause is in AWS, or can be fixed there. */
export type LookupFailure = Pick<Problem, "code" | "message" | "fix">;

export type Lookup = { readonly ids: readonly string[] } | LookupFailure;

export function unreadable(what: string, api: string, error: string): LookupFailure {
  return {
    code: "LookupFailed",
    message: `${what} could not be read (${error}).`,
    fix: `If this lasts, check the controller's IAM policy and its access to ${api}.`,
  };
}
