import type { Clock } from "@albedo/clock";
import { memoize } from "es-toolkit";
import type { Limit } from "./limits.ts";
import { TenantQueue, type Share } from "./tenant-queue.ts";

/** Most urgent first. The last three share the background budget. */
export const priorities = ["targets", "edit", "routing", "health", "background"] as const;
export type Priority = (typeof priorities)[number];

const BACKGROUND_SHARE = 0.25;
/**
 * While calls of several background priorities wait, they share the budget in proportion to these weights. A strict order
 * would not do: constant pod changes cause more health polls than the budget allows, which would starve the drift sweep.
 */
const WEIGHTS: Partial<Record<Priority, number>> = { routing: 12, health: 3, background: 1 };
const ROUND = 12;
/**
 * How many calls to one service may await a reply. Together these fit the HTTP handler's sockets. A call that waited
 * there would lose its priority, and could time out before it is sent.
 */
const MOST_IN_FLIGHT: Record<Priority, number> = {
  targets: 16,
  edit: 20,
  routing: 4,
  health: 6,
  background: 4,
};
// Calls that are sent at even intervals can reach AWS together, so a little of each burst is left unused.
const BURST_SHARE = 0.9;

/** What a call must take one of before it is sent. */
interface Allowance {
  msUntilToken(now: number): number;
  take(): void;
}

class Bucket implements Allowance {
  readonly #size: number;
  readonly #perMs: number;
  #tokens: number;
  #filledAt = 0;

  constructor({ burst, perSecond }: Limit) {
    this.#size = Math.max(1, burst * BURST_SHARE);
    this.#perMs = perSecond / 1000;
    this.#tokens = this.#size;
  }

  msUntilToken(now: number): number {
    this.#tokens = Math.min(this.#size, this.#tokens + Math.max(0, now - this.#filledAt) * this.#perMs);
    this.#filledAt = now;
    return Math.max(0, (1 - this.#tokens) / this.#perMs);
  }

  take(): void {
    this.#tokens -= 1;
  }

  empty(now: number): void {
    this.#tokens = Math.min(this.#tokens, 0);
    this.#filledAt = now;
  }
}

/** Limits the calls that await a reply. */
class Connections implements Allowance {
  #free: number;

  constructor(size: number) {
    this.#free = size;
  }

  msUntilToken(): number {
    return this.#free > 0 ? 0 : Infinity;
  }

  take(): void {
    this.#free--;
  }

  giveBack(): void {
    this.#free++;
  }
}

/** Releases calls no faster than their token buckets refill: the most urgent first, and fairly among tenants. */
export class Scheduler {
  readonly #bucket = memoize((limit: Limit) => new Bucket(limit), { getCacheKey: ({ name }) => name });
  /** By service and priority. */
  readonly #connections = new Map<string, Connections>();
  /** By priority, tenant and buckets. An empty queue is kept while it remembers the tenant's recent calls. */
  readonly #queues = new Map<string, TenantQueue>();
  /** The queues that are not empty, each with what its calls draw on. */
  readonly #waiting: Record<Priority, Map<TenantQueue, readonly Allowance[]>> = {
    targets: new Map(),
    edit: new Map(),
    routing: new Map(),
    health: new Map(),
    background: new Map(),
  };
  readonly #clock: Clock;
  #cancelTimer: (() => void) | undefined;
  #closed: Error | undefined;
  /** The background priority with the lowest number goes first. Each call raises its priority's number. */
  readonly #nextTurn: Record<Priority, number> = {
    targets: -1,
    edit: -1,
    routing: 0,
    health: 0,
    background: 0,
  };
  #currentTurn = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves when the call may be sent. Call the result once the call has ended. */
  async turn(
    service: string,
    limits: readonly Limit[],
    priority: Priority,
    share?: Share,
  ): Promise<() => void> {
    const all = priority in WEIGHTS ? [...limits, ...limits.map(backgroundShareOf)] : limits;
    const queue = this.#queue(
      JSON.stringify([priority, share?.tenant, service, all.map(({ name }) => name)]),
    );
    const key = `${service} ${priority}`;
    const connections = this.#connections.get(key) ?? new Connections(MOST_IN_FLIGHT[priority]);
    this.#connections.set(key, connections);
    await new Promise<void>((resolve, reject) => {
      queue.waiters.push({ share, since: this.#clock.monotonic(), resolve, reject });
      this.#waiting[priority].set(queue, [...all.map((limit) => this.#bucket(limit)), connections]);
      this.#dispatch();
    });
    return () => {
      connections.giveBack();
      this.#dispatch();
    };
  }

  /** Other programs share the account's rate. When AWS throttles a call, they have spent the tokens. */
  throttled(limits: readonly Limit[]): void {
    for (const limit of limits) this.#bucket(limit).empty(this.#clock.monotonic());
  }

  close(): void {
    this.#closed = new Error("Albedo is shutting down.");
    this.#dispatch();
  }

  #queue(key: string): TenantQueue {
    const known = this.#queues.get(key);
    if (known) return known;
    const now = this.#clock.monotonic();
    for (const [other, queue] of this.#queues) if (queue.isIdle(now)) this.#queues.delete(other);
    const queue = new TenantQueue();
    this.#queues.set(key, queue);
    return queue;
  }

  #countCall(priority: Priority): void {
    const weight = WEIGHTS[priority];
    if (!weight) return;
    // A priority that has been idle starts from the current turn, so that it cannot save turns up.
    this.#currentTurn = Math.max(this.#currentTurn, this.#nextTurn[priority]);
    this.#nextTurn[priority] = this.#currentTurn + ROUND / weight;
  }

  #dispatch(): void {
    this.#cancelTimer?.();
    const now = this.#clock.monotonic();
    const msUntilTokens = (buckets: readonly Allowance[]): number =>
      this.#closed ? 0 : Math.max(...buckets.map((bucket) => bucket.msUntilToken(now)));
    let soonest = Infinity;
    for (const priority of priorities.toSorted((a, b) => this.#nextTurn[a] - this.#nextTurn[b])) {
      const waiting = this.#waiting[priority];
      for (;;) {
        const ready = [...waiting].filter(([, buckets]) => msUntilTokens(buckets) === 0);
        if (ready.length === 0) break;
        const [queue, buckets] = ready.reduce((best, it) =>
          it[0].score(now) > best[0].score(now) ? it : best,
        );
        const waiter = queue.take(now);
        if (queue.waiters.length === 0) waiting.delete(queue);
        for (const bucket of buckets) bucket.take();
        this.#countCall(priority);
        if (this.#closed) waiter?.reject(this.#closed);
        else waiter?.resolve();
      }
      for (const buckets of waiting.values()) soonest = Math.min(soonest, msUntilTokens(buckets));
    }
    if (soonest < Infinity) this.#cancelTimer = this.#clock.after(Math.ceil(soonest), () => this.#dispatch());
  }
}

function backgroundShareOf({ name, burst, perSecond }: Limit): Limit {
  return {
    name: `${name}/background`,
    burst: burst * BACKGROUND_SHARE,
    perSecond: perSecond * BACKGROUND_SHARE,
  };
}
