// Leader election on one or more Leases. A candidate holds all of them or none, so two candidates cannot deadlock.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { jitter, pause, type Clock } from "@albedo/clock";
import type { KubeClient } from "./api/client.ts";
import { hasStatus, retryAfterMsOf } from "./api/error.ts";
import { LeaseLock, type LeaseOptions } from "./lease.ts";
import type { Logger } from "./logger.ts";

export interface LeaseNames {
  /** The Leases that the leader holds. Candidates take them in this order. */
  readonly held: readonly { readonly name: string; readonly isOptional?: boolean }[];
  /** A Lease that is never taken. The candidate stands by while another process of its own program holds that Lease. */
  readonly observed?: string;
}

interface ElectionOptions extends Omit<LeaseOptions, "name">, LeaseNames {
  /** Starts this process's `holderIdentity`. */
  readonly program: string;
  /** Called when a held Lease of one of the `held` names appears in a namespace that is not among the peers. */
  readonly onIgnoredLease: (namespace: string, name: string) => void;
}

export interface Term {
  /** Aborted when leadership ends, or the process is asked to stop. */
  readonly signal: AbortSignal;
  /** Throws unless the Lease is certainly still held. `signal` is not enough: no timer fires in a frozen process. */
  readonly assertHeld: () => void;
}

export interface Candidate {
  /** Resolves once the candidate could lead without delay. May be called any number of times. */
  readonly prepare: () => Promise<void>;
  readonly lead: (term: Term) => Promise<void>;
}

/** The leader stops this long after its last renewal, which leaves 5 s for the calls in flight to finish. */
const DEADLINE_MS = 10_000;
const RENEW_MS = 2000;
/** How often a standby looks at the lease. */
const POLL_MS = 1000;
/** How long a stopping leader lets its passes finish their Kubernetes writes, before it releases the Lease. */
export const SHUTDOWN_GRACE_MS = 1000;

/** How long the standbys that contend for the observed Lease get to take it, before this candidate may lead. */
const OBSERVED_GRACE_MS = 5000;
const IGNORED_LEASES_INTERVAL_MS = 60_000;

/** `changed` means that someone else wrote or deleted a Lease after this process last saw it. */
type Outcome = "won" | "lost" | "changed" | "unknown";

export class Election {
  readonly #clock: Clock;
  readonly #options: ElectionOptions;
  readonly #log: Logger;
  readonly #identity: string;
  readonly #held: readonly LeaseLock[];
  readonly #observed: LeaseLock | undefined;
  #renewedAt = { monotonic: -Infinity, wall: -Infinity };
  /** Until when the API server has asked for no more calls about the Leases, on the monotonic clock. */
  #busyUntil = -Infinity;
  #lookedForIgnoredAt = -Infinity;

  constructor(client: KubeClient, options: ElectionOptions, log: Logger) {
    const { namespace, peerNamespaces, held, observed, program } = options;
    this.#clock = client.clock;
    this.#identity = `${program}_${hostname()}_${randomUUID()}`;
    this.#options = options;
    this.#log = log;
    const common = { namespace, peerNamespaces, identity: this.#identity };
    this.#held = held.map((it) => new LeaseLock(client, { ...common, ...it }, log));
    this.#observed = observed ? new LeaseLock(client, { ...common, name: observed }, log) : undefined;
  }

  /**
   * Contends until `stopping` is aborted. A Lease that is vacant at the start is taken at once, with no preparing.
   * After that first try the candidate prepares before it contends, so that a prepared standby wins.
   */
  async run(candidate: Candidate, stopping: AbortSignal): Promise<void> {
    while (!stopping.aborted) {
      if (await this.#win()) await this.#serveTerm(candidate, stopping).finally(() => this.#release());
      else {
        await candidate.prepare();
        // Jitter keeps two candidates that have just yielded to each other from colliding again.
        const pauseMs = Math.max(jitter(POLL_MS), this.#busyUntil - this.#clock.monotonic());
        await pause(this.#clock, pauseMs, stopping);
      }
    }
  }

  async #serveTerm({ lead }: Candidate, stopping: AbortSignal): Promise<void> {
    this.#log.info("Became the leader.", { identity: this.#identity });
    const lost = new AbortController();
    const signal = AbortSignal.any([stopping, lost.signal]);
    const assertHeld = (): void => {
      if (!this.#isWithinDeadline()) lost.abort();
      if (lost.signal.aborted) throw new Error("This process is no longer the leader.");
    };
    await Promise.all([
      lead({ signal, assertHeld }).finally(() => lost.abort()),
      this.#keep(lost, signal),
      this.#yieldToPeers(lost, signal),
    ]);
    if (!stopping.aborted) this.#log.warn("Lost the lease, and stopped writing. Standing by.");
  }

  async #win(): Promise<boolean> {
    let hasClaimed = false;
    const outcome = await this.#claim(async (claims) => {
      if (await this.#hasRival(OBSERVED_GRACE_MS)) return false;
      // One at a time, so that of two candidates only the winner of the first Lease tries the second.
      for (const claim of claims) {
        await claim();
        hasClaimed = true;
      }
      return true;
    });
    // Another controller may have claimed a Lease in its own namespace at the same moment.
    if (outcome === "won" && !(await this.#hasRival(OBSERVED_GRACE_MS).catch(() => true))) return true;
    if (hasClaimed) await this.#release();
    return false;
  }

  async #renew(): Promise<Outcome> {
    const claimAll = async (claims: (() => Promise<void>)[]): Promise<boolean> => {
      // Every write must have ended before a second try, or that try would conflict with it.
      const results = await Promise.allSettled(claims.map((claim) => claim()));
      for (const result of results) if (result.status === "rejected") throw result.reason;
      return true;
    };
    const outcome = await this.#claim(claimAll);
    return outcome === "changed" ? this.#claim(claimAll) : outcome;
  }

  /** Reads the Leases, and calls `write` only if no other process holds any of them. `write` may still decline. */
  async #claim(write: (claims: (() => Promise<void>)[]) => Promise<boolean>): Promise<Outcome> {
    const startedAt = { monotonic: this.#clock.monotonic(), wall: this.#clock.now() };
    // Not awaited, so that no tenant's Lease can delay a renewal.
    this.#warnOfIgnoredLeases();
    try {
      const readings = await Promise.all(this.#held.map((it) => it.read()));
      if (readings.some((it) => it.isHeldByAnother)) return "lost";
      if (!(await write(readings.map((it) => it.claim)))) return "lost";
      this.#renewedAt = startedAt;
      return "won";
    } catch (error) {
      if (hasStatus(error, 409)) return "changed";
      this.#log.warn((error as Error).message);
      this.#busyUntil = this.#clock.monotonic() + retryAfterMsOf(error);
      return "unknown";
    }
  }

  async #release(): Promise<void> {
    await Promise.all(this.#held.map((it) => it.release()));
  }

  /** Whether another process leads under a Lease that this one does not contend for. */
  async #hasRival(graceMs: number, signal?: AbortSignal): Promise<boolean> {
    const answers = await Promise.all([
      ...this.#held.map((it) => it.isLiveElsewhere(signal)),
      this.#observed?.isUsedBy(`${this.#options.program}_`, graceMs, signal),
    ]);
    return answers.includes(true);
  }

  /** A held Lease in another namespace may be a real controller's, which the operator forgot to name. */
  #warnOfIgnoredLeases(): void {
    if (this.#clock.monotonic() - this.#lookedForIgnoredAt < IGNORED_LEASES_INTERVAL_MS) return;
    this.#lookedForIgnoredAt = this.#clock.monotonic();
    for (const lease of this.#held)
      lease.newlyIgnored().then(
        (namespaces) => namespaces.forEach((it) => this.#options.onIgnoredLease(it, lease.name)),
        ({ message }: Error) => this.#log.debug(message),
      );
  }

  async #keep(lost: AbortController, signal: AbortSignal): Promise<void> {
    while (await pause(this.#clock, this.#nextRenewalMs(), signal)) {
      const stillHeld = this.#isWithinDeadline() && (await this.#renew()) !== "lost";
      if (!stillHeld) lost.abort();
    }
  }

  /** Obeys Retry-After, but leaves time for one more try: a new leader's cold start would cost the server far more. */
  #nextRenewalMs(): number {
    const lastChance = this.#renewedAt.monotonic + DEADLINE_MS - RENEW_MS;
    return Math.max(RENEW_MS, Math.min(this.#busyUntil, lastChance) - this.#clock.monotonic());
  }

  /** Runs separately from the renewals, so that a slow or failed list cannot cost the Lease. */
  async #yieldToPeers(lost: AbortController, signal: AbortSignal): Promise<void> {
    for (let pauseMs = RENEW_MS; await pause(this.#clock, pauseMs, signal);) {
      try {
        if (await this.#hasRival(0, signal)) lost.abort();
        pauseMs = RENEW_MS;
      } catch (error) {
        if (!signal.aborted) this.#log.warn((error as Error).message);
        pauseMs = Math.max(RENEW_MS, retryAfterMsOf(error));
      }
    }
  }

  // The monotonic clock stands still while a machine is suspended, and the wall clock can be set back.
  #isWithinDeadline(): boolean {
    const { monotonic, wall } = this.#renewedAt;
    return Math.max(this.#clock.monotonic() - monotonic, this.#clock.now() - wall) < DEADLINE_MS;
  }
}
