import type * as acm from "@aws-sdk/client-acm";
import { addCertificate } from "./acm/store.ts";
import { detailOf } from "./acm/views.ts";
import { known, Network } from "./ec2/network.ts";
import { Authority, lazily } from "./pki.ts";
import type { KeyPair } from "./pki.ts";
import { addWebAcl } from "./waf.ts";
import type { World } from "./world.ts";

const DAY_MS = 86_400_000;
const FIRST_OTHER_ACCOUNT = 210_000_000_001;

export interface CertificateOptions {
  /** The first name is the certificate's domain name. By default, a name that no test asks for. */
  readonly names?: readonly string[];
  readonly arn?: string;
  /** When false, the certificate is pending validation. */
  readonly issued?: boolean;
  /** By default, RSA_2048. */
  readonly keyType?: acm.KeyAlgorithm;
  /** How many days it has left. By default, 365. */
  readonly days?: number;
  /** Makes it look imported, without the cost of a real import. GetCertificate does not work for it. */
  readonly imported?: boolean;
  /** Makes it one that was issued over ACME. ListCertificates lists those only when asked for them. */
  readonly acme?: boolean;
  /** Makes it a private certificate, from this authority. */
  readonly authorityArn?: string;
  /** Puts the certificate under an Amazon N2 root. ListCertificates lists those only when asked for them alone. */
  readonly rootHierarchy?: acm.RootHierarchyType;
  readonly tags?: Readonly<Record<string, string>>;
}

/** The network, and what else was in the account before the controller came. Each `add` returns an ARN or id. */
export class Account extends Network {
  readonly #world: World;
  readonly #authority = new Authority("Sandbox CA");

  constructor(world: World, clusterName: string) {
    super(world, clusterName);
    this.#world = world;
  }

  /** An S3 bucket that load balancers may write logs to. */
  addLogBucket(name: string): void {
    this.#world.logBuckets.add(name);
  }

  addCertificate(options: CertificateOptions = {}): string {
    const world = this.#world;
    const { names = ["sandbox.invalid"], arn, authorityArn, imported, days = 365 } = options;
    if (names.length === 0) throw new Error("A certificate needs at least one name.");
    const certificate = addCertificate(world, {
      ...(arn && { arn }),
      unseen: () => false,
      authorityArn,
      rootHierarchy: options.rootHierarchy,
      type: imported ? "IMPORTED" : authorityArn ? "PRIVATE" : "AMAZON_ISSUED",
      keyPairOrigin: options.acme ? "ACME" : imported ? "CUSTOMER_PROVIDED" : "AWS_MANAGED",
      status: options.issued === false ? "PENDING_VALIDATION" : "ISSUED",
      current: {
        names,
        keyType: options.keyType ?? "RSA_2048",
        hashBits: 256,
        notBefore: new Date(world.clock.now() + Math.min(0, days - 1) * DAY_MS),
        notAfter: new Date(world.clock.now() + days * DAY_MS),
        load: lazily(() => this.#authority.issue(names)),
      },
    });
    world.tagIndex.tag(certificate, Object.entries(options.tags ?? {}));
    return certificate.arn;
  }

  setCertificateStatus(arn: string, status: acm.CertificateStatus): void {
    known(this.#world.certificates, arn).status = status;
  }

  /** Gives a certificate from `addCertificate` this many days from now, as ACM's managed renewal does. */
  renewCertificate(arn: string, days = 365): void {
    const certificate = known(this.#world.certificates, arn);
    const notAfter = new Date(this.#world.clock.now() + days * DAY_MS);
    certificate.current = { ...certificate.current, notAfter };
  }

  /** Every certificate, with no lag. `cert` and `chain` are the PEM of the last import. */
  certificates(): (acm.CertificateDetail & {
    tags: Record<string, string>;
    cert?: string;
    chain?: string;
  })[] {
    return Array.from(this.#world.certificates.values(), (certificate) => ({
      ...detailOf(this.#world, certificate),
      tags: Object.fromEntries(certificate.tags),
      cert: certificate.current.imported?.cert,
      chain: certificate.current.imported?.chain,
    }));
  }

  /** The PEM certificate that a client must trust to verify those from `addCertificate`. */
  async rootCertificate(): Promise<string> {
    return (await this.#authority.root()).cert;
  }

  addTrustStore(name: string, { ready = true } = {}): string {
    const store = { ...this.#world.elb.newResource(`truststore/${name}`), unseen: () => false };
    this.#world.trustStores.set(store.arn, { ...store, name, ready, authority: new Authority(name) });
    return store.arn;
  }

  /** A client certificate that this trust store accepts, and no other. */
  issueClientCertificate(trustStoreArn: string, { name = "client", expired = false } = {}): Promise<KeyPair> {
    return known(this.#world.trustStores, trustStoreArn).authority.issue([name], { expired });
  }

  /** The web ACL has no rules. It allows every request, or with `blocks` blocks every request. */
  addWebAcl(name: string, { blocks = false } = {}): string {
    const definition = {
      Name: name,
      DefaultAction: blocks ? { Block: {} } : { Allow: {} },
      VisibilityConfig: { MetricName: name, SampledRequestsEnabled: false, CloudWatchMetricsEnabled: false },
    };
    return addWebAcl(this.#world, definition, () => false).arn;
  }

  setShieldSubscription(active: boolean): void {
    this.#world.hasShield = active;
  }

  /** Takes away services, by IAM's prefix, or single operations: China has no Shield, and isolated regions lag. */
  stopOffering(...names: readonly string[]): void {
    for (const name of names) this.#world.notOffered.add(name);
  }

  addIpamPool(): string {
    const id = `ipam-pool-0${this.#world.random.hex(16)}`;
    this.#world.ipamPools.add(id);
    return id;
  }

  /** A role in another account. The ELB resources made with its credentials are that account's. */
  addRole({ externalId }: { readonly externalId?: string } = {}): string {
    const accountId = String(FIRST_OTHER_ACCOUNT + this.#world.roles.size);
    const arn = `arn:aws:iam::${accountId}:role/targets`;
    this.#world.roles.set(arn, { arn, accountId, externalId });
    return arn;
  }

  /** A role in this account that trusts a ServiceAccount, given as `namespace/name`. A second call edits the trust. */
  addWebIdentityRole(name: string, serviceAccount: string): string {
    const { partition, accountId, roles } = this.#world;
    const arn = `arn:${partition}:iam::${accountId}:role/${name}`;
    roles.set(arn, { arn, accountId, subject: `system:serviceaccount:${serviceAccount.replace("/", ":")}` });
    return arn;
  }

  /** A network interface of something outside the cluster. */
  addInterface(subnetId: string, primaryAddress: string): string {
    const { ec2 } = this.#world;
    return ec2.addInterface({ subnet: known(ec2.subnets, subnetId), groups: [], primaryAddress }).id;
  }

  /** Makes the VPC one that another account owns, and shares with this one. */
  giveVpc(accountId: string): void {
    known(this.#world.ec2.vpcs, this.vpcId).owner = accountId;
  }

  /** Moves a target group to the role's account, so that only that role sees it. It keeps its ARN and its traffic. */
  giveTargetGroup(targetGroupArn: string, roleArn: string): void {
    known(this.#world.elb.targetGroups, targetGroupArn).owner = known(this.#world.roles, roleArn).accountId;
  }
}
