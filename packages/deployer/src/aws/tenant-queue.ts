/** Whom a call is for. Calls without one, such as the listings that all groups share, wait in a queue of their own. */
export interface Share {
  /** A group of Ingresses, or the namespace of a backend. */
  readonly tenant: string;
  /** How many steps the plan has that the call is part of. */
  readonly steps?: number;
}

export interface Waiter {
  readonly share: Share | undefined;
  readonly since: number;
  resolve(): void;
  reject(error: Error): void;
}

const USAGE_HALF_LIFE_MS = 60_000;

/** One tenant's waiting calls of one class, in order of arrival. */
export class TenantQueue {
  readonly waiters: Waiter[] = [];
  #usage = 0;
  #servedAt = -Infinity;

  /**
   * The queue with the highest claim goes next. A claim is the time waited, divided by what the tenant asks for: the
   * steps of its plan and its recent calls. Plain turns would make each call of a one-step edit wait for one call of
   * every busy tenant. This way a small edit goes first, busy tenants share equally, and no claim stays low for ever.
   */
  claim(now: number): number {
    const [first] = this.waiters;
    if (!first) return 0;
    const demand = first.share ? (first.share.steps ?? 0) + this.#usageAt(now) : 0;
    return (1 + now - Math.max(first.since, this.#servedAt)) / (1 + demand);
  }

  take(now: number): Waiter | undefined {
    this.#usage = this.#usageAt(now) + 1;
    this.#servedAt = now;
    return this.waiters.shift();
  }

  /** Whether dropping the queue would lose nothing. */
  isIdle(now: number): boolean {
    return this.waiters.length === 0 && this.#usageAt(now) < 0.5;
  }

  #usageAt(now: number): number {
    return this.#usage * 0.5 ** ((now - this.#servedAt) / USAGE_HALF_LIFE_MS);
  }
}
