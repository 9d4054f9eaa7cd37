// The Leases of one name, by the rules of client-go, so that they interoperate with client-go controllers.
import type { Clock } from "@albedo/clock";
import type { V1Lease, V1LeaseSpec } from "@kubernetes/client-node";
import { uniq, without } from "es-toolkit";
import type { KubeClient, ObjectRef, Wire } from "./api/client.ts";
import { hasStatus } from "./api/error.ts";
import { types } from "./api/types.ts";
import type { Logger } from "./logger.ts";

type Lease = Wire<V1Lease>;

export interface LeaseOptions {
  readonly namespace: string;
  readonly name: string;
  /** The other namespaces where a Lease of this name counts. A Lease anywhere else could be a tenant's. */
  readonly peerNamespaces?: readonly string[];
}

interface LockOptions extends LeaseOptions {
  readonly identity: string;
  /** While RBAC forbids reading the Lease, the candidate may lead without it. */
  readonly isOptional?: boolean;
}

/** What a read of the Lease found. `claim` takes or renews it, and fails if it has changed since. */
type Reading = { readonly isHeldByAnother: boolean; readonly claim: () => Promise<void> };

const LEASE_SECONDS = 15;
/** Far more than two machines' clocks differ by. A Lease that is this much overdue counts as abandoned at once. */
const CLOCK_SKEW_MS = 60_000;
/** Limits the list of ignored Leases, because tenants control their number and their size. */
const MOST_IGNORED_LEASES = 10;

export class LeaseLock {
  readonly name: string;
  readonly #client: KubeClient;
  readonly #clock: Clock;
  readonly #options: LockOptions;
  readonly #ref: Required<ObjectRef>;
  readonly #peers: readonly string[];
  readonly #log: Logger;
  /** By namespace. Clocks differ, so a Lease expires by this process's clock, counted from its last seen change. */
  readonly #seen = new Map<string, { version?: string; holder: string; at: number }>();
  #ignored = new Set<string>();
  #isForbidden = false;
  /** The Lease as this process wrote it last, unless a later write has failed. */
  #written: Lease | undefined;

  constructor(client: KubeClient, options: LockOptions, log: Logger) {
    const { namespace, name, peerNamespaces = [] } = options;
    this.name = name;
    this.#client = client;
    this.#clock = client.clock;
    this.#options = options;
    this.#ref = { namespace, name };
    this.#peers = without(uniq(peerNamespaces), namespace);
    this.#log = log;
  }

  /** The holder makes no call: its next write carries the version that it wrote, and so fails if the Lease has changed. */
  async read(): Promise<Reading> {
    try {
      const lease = this.#written ?? (await this.#client.get<Lease>(types.lease, this.#ref));
      this.#isForbidden = false;
      return {
        isHeldByAnother: lease !== undefined && this.#isHeldByAnother(lease),
        claim: () => this.#claim(lease),
      };
    } catch (error) {
      if (!this.#isExcused(error)) throw error;
      if (!this.#isForbidden)
        this.#log.warn(`${(error as Error).message} Going on without that Lease until RBAC allows it.`);
      this.#isForbidden = true;
      return { isHeldByAnother: false, claim: async () => {} };
    }
  }

  /** Spares the standby the wait for the Lease to expire. It never rejects. */
  async release(): Promise<void> {
    this.#written = undefined;
    if (this.#isForbidden) return;
    try {
      const lease = await this.#client.get<Lease>(types.lease, this.#ref);
      if (lease?.spec?.holderIdentity !== this.#options.identity) return;
      const renewTime = this.#microTime();
      const spec = { ...lease.spec, holderIdentity: "", leaseDurationSeconds: 1, renewTime };
      await this.#client.replace(types.lease, { ...lease, spec });
    } catch (error) {
      this.#log.warn((error as Error).message);
    }
  }

  /** A controller in another namespace contends for another Lease, so holding this Lease does not stop its writes. */
  async isLiveElsewhere(signal?: AbortSignal): Promise<boolean> {
    // Not `some`: a Lease starts to expire only once `#isHeldByAnother` has seen it.
    return (await this.#listIn(this.#peers, signal)).filter((it) => this.#isHeldByAnother(it)).length > 0;
  }

  /** Whether a holder whose identity starts with `prefix` has the Lease, or anyone gave it up less than `graceMs` ago. */
  async isUsedBy(prefix: string, graceMs: number, signal?: AbortSignal): Promise<boolean> {
    const all = await this.#listIn([this.#ref.namespace, ...this.#peers], signal);
    const isUsed = (lease: Lease): boolean => {
      const holder = lease.spec?.holderIdentity;
      if (!holder) return this.#unchangedForMs(lease) < graceMs;
      return holder.startsWith(prefix) && this.#unchangedForMs(lease) < durationMs(lease) + graceMs;
    };
    return all.filter(isUsed).length > 0;
  }

  /** The namespaces that do not count, and where a held Lease of this name has appeared since the last call. */
  async newlyIgnored(): Promise<string[]> {
    const fieldSelector = [
      `metadata.name=${this.#ref.name}`,
      ...[this.#ref.namespace, ...this.#peers].map((it) => `metadata.namespace!=${it}`),
    ].join();
    const { items } = await this.#client.listPage<Lease>(types.lease, {
      fieldSelector,
      limit: MOST_IGNORED_LEASES,
    });
    const held = items.filter((it) => it.spec?.holderIdentity && !this.#isAbandoned(it));
    const before = this.#ignored;
    this.#ignored = new Set(held.map(({ metadata }) => metadata?.namespace ?? ""));
    return [...this.#ignored].filter((it) => !before.has(it));
  }

  async #claim(lease: Lease | undefined): Promise<void> {
    const { identity } = this.#options;
    const { holderIdentity, acquireTime, leaseTransitions = -1 } = lease?.spec ?? {};
    const isRenewal = holderIdentity === identity;
    const spec: Wire<V1LeaseSpec> = {
      holderIdentity: identity,
      leaseDurationSeconds: LEASE_SECONDS,
      acquireTime: isRenewal ? acquireTime : this.#microTime(),
      renewTime: this.#microTime(),
      leaseTransitions: leaseTransitions + (isRenewal ? 0 : 1),
    };
    this.#written = undefined;
    this.#written = lease
      ? await this.#client.replace<Lease>(types.lease, { ...lease, spec })
      : await this.#client.create<Lease>(types.lease, { metadata: this.#ref, spec });
  }

  /** Uses `list`, so that the right to `get` is needed only in the Lease's own namespace. */
  async #listIn(namespaces: readonly string[], signal?: AbortSignal): Promise<Lease[]> {
    const fieldSelector = `metadata.name=${this.#ref.name}`;
    const lists = await Promise.all(
      namespaces.map((namespace) =>
        this.#client.list<Lease>(types.lease, { namespace, fieldSelector, signal }).catch((error) => {
          if (this.#isExcused(error)) return [];
          throw error;
        }),
      ),
    );
    return lists.flat().filter((it) => !this.#isAbandoned(it));
  }

  #isExcused(error: unknown): boolean {
    return this.#options.isOptional === true && hasStatus(error, 403);
  }

  #isHeldByAnother(lease: Lease): boolean {
    const holder = lease.spec?.holderIdentity;
    return (
      Boolean(holder) && holder !== this.#options.identity && this.#unchangedForMs(lease) < durationMs(lease)
    );
  }

  #unchangedForMs({ metadata, spec }: Lease): number {
    const holder = spec?.holderIdentity ?? "";
    const { namespace = "", resourceVersion: version } = metadata ?? {};
    const before = this.#seen.get(namespace);
    if (holder && holder !== before?.holder)
      this.#log.info(`Waiting for ${holder}, which holds the Lease ${namespace}/${this.#ref.name}.`);
    const seen =
      before && before.version === version ? before : { version, holder, at: this.#clock.monotonic() };
    this.#seen.set(namespace, seen);
    return this.#clock.monotonic() - seen.at;
  }

  #isAbandoned(lease: Lease): boolean {
    return this.#clock.now() - Date.parse(lease.spec?.renewTime ?? "") > durationMs(lease) + CLOCK_SKEW_MS;
  }

  /** The API server demands six fractional digits. */
  #microTime(): string {
    return new Date(this.#clock.now()).toISOString().replace("Z", "000Z");
  }
}

function durationMs({ spec }: Lease): number {
  return (spec?.leaseDurationSeconds ?? LEASE_SECONDS) * 1000;
}
