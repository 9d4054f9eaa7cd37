import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { jitter, pause } from "@albedo/clock";
import { pick } from "es-toolkit";
import { keyOf, type KubeClient, type ObjectRef, type ResourceType, type Selection } from "../api/client.ts";
import { hasStatus, retryAfterMsOf } from "../api/error.ts";
import { Store, type Indexes } from "./store.ts";

export interface ReflectorOptions<Raw, T, Index extends string> extends Selection {
  readonly type: ResourceType;
  /** Reduces an object to the fields that are needed. Only the result is stored. */
  project(raw: Raw): T;
  readonly indexes?: Indexes<T, Index>;
  /** Called when a projection differs, after the store has changed. A new UID is a delete, then an add. */
  onChange(before: T | undefined, after: T | undefined): void;
  /** Called for each failure. The reflector retries by itself. */
  onError(error: Error): void;
  /** For a CRD that may not be installed. A missing CRD counts as synced and empty. */
  readonly optional?: boolean;
  /** Called when an optional type comes or goes, even if it has no objects. */
  onServed?(): void;
  /** Is tried if the API server lacks the type's own version. */
  readonly olderVersion?: string;
  readonly pageSize?: number;
  readonly timings?: Partial<typeof DEFAULT_TIMINGS>;
}

// A dead connection shows only when a watch fails to end on time, and must be noticed before a rollout's old pods
// stop serving. So watches are short. Each watch resumes where the last one ended, which costs one small call.
const DEFAULT_TIMINGS = {
  /** The longest that a watch lasts. Each is up to a quarter shorter, so that watches do not all renew at once. */
  watchSeconds: 16,
  /** A watch that is this much overdue counts as silent. */
  watchGraceMs: 3000,
  minRetryMs: 100,
  maxRetryMs: 10_000,
  /** How often to look for an optional type that is not served. */
  recheckMs: 30_000,
};
// Parsing a page of this size holds the event loop for under 0.1 s.
const DEFAULT_PAGE_SIZE = 500;
// The retry delay is reset only by a watch that lasts this long, because a failing server may accept and drop watches.
const STABLE_WATCH_MS = 1000;
const STALE_AFTER_MS = 20_000;
const VERSION_CHECK_TIMEOUT_MS = 5000;
/** How long an event may take to arrive on a watch that works. */
const EVENT_DELAY_MS = 1000;
const EVENT_POLL_MS = 20;

interface Identified extends ObjectRef {
  readonly uid: string;
}

type Served<Raw> = Raw & { readonly metadata: Identified & { readonly resourceVersion: string } };

interface Change<T> {
  readonly key: string;
  readonly before?: T;
  readonly after?: T;
}

/** A live, indexed copy of one type of object: it lists, then watches, and recovers from any failure. */
export class Reflector<Raw, T extends Identified, Index extends string = never> extends Store<T, Index> {
  /** Resolves after the first whole list. It never settles if the reflector is stopped before that. */
  readonly synced: Promise<void>;
  readonly #client: KubeClient;
  readonly #options: ReflectorOptions<Raw, T, Index>;
  readonly #timings: typeof DEFAULT_TIMINGS;
  readonly #selection: Selection;
  readonly #stopping = new AbortController();
  #type: ResourceType;
  #hasSwitched = false;
  #resolveSynced = (): void => {};
  #running: Promise<void> | undefined;
  /** Undefined until the first list. */
  #served: boolean | undefined;
  /** Where the next watch resumes. Undefined means that a list must come first. */
  #resourceVersion: string | undefined;
  /** The connection was lost, so `#resourceVersion` is checked before a watch resumes from it. */
  #isVersionInDoubt = false;
  #staleAt = 0;
  #failures = 0;
  /** Ends the current watch or pause early. */
  #interrupt = new AbortController();
  readonly #waiters: { readonly needsList: boolean; resolve(): void }[] = [];

  constructor(client: KubeClient, options: ReflectorOptions<Raw, T, Index>) {
    super(options.indexes);
    // Any number of `confirmAbsences` calls may be waiting on this signal.
    setMaxListeners(0, this.#stopping.signal);
    this.#client = client;
    this.#options = options;
    this.#type = options.type;
    this.#selection = pick(options, ["namespace", "labelSelector", "fieldSelector"]);
    this.#timings = { ...DEFAULT_TIMINGS, ...options.timings };
    this.synced = new Promise((resolve) => void (this.#resolveSynced = resolve));
  }

  /** With the version that is being read. */
  get type(): ResourceType {
    return this.#type;
  }

  get isSynced(): boolean {
    return this.#served !== undefined;
  }

  /** Whether the API server has this type. False until the first list. */
  get served(): boolean {
    return this.#served ?? false;
  }

  /** The kind of its objects, if the API server has not answered this reflector for 20 s. */
  get staleKind(): string | undefined {
    return this.#client.clock.monotonic() < this.#staleAt ? undefined : this.#options.type.kind;
  }

  start(): void {
    this.#running ??= this.#run();
  }

  /** Resolves once the store holds a listing that began after this call. It never settles if stopped first. */
  relist(): Promise<void> {
    return this.#refresh({ needsList: true });
  }

  /** Like `relist`, but a store of more than one page replays the missed events instead, which takes a second. */
  catchUp(): Promise<void> {
    return this.#refresh({ needsList: this.objects.size <= (this.#options.pageSize ?? DEFAULT_PAGE_SIZE) });
  }

  /**
   * Resolves once the store has each object that the API server has in `selection`, so a missing one is really gone.
   * With `isWanted`, only the objects that pass that test count, in the store and on the server.
   */
  async confirmAbsences(selection: Selection, isWanted = (_: T): boolean => true): Promise<void> {
    const { signal } = this.#stopping;
    const type = this.#type;
    const listed = await this.#client.list<Served<Raw>>(type, { ...selection, signal });
    const counts = (object: T | undefined): boolean => object !== undefined && isWanted(object);
    const keys = listed.filter((raw) => counts(this.#projected(raw))).map(({ metadata }) => keyOf(metadata));
    let isRelisted = false;
    for (let waitedMs = 0; keys.some((key) => !counts(this.get(key))); waitedMs += EVENT_POLL_MS) {
      if (isRelisted) return;
      if (waitedMs === EVENT_DELAY_MS) void this.relist().then(() => (isRelisted = true));
      if (waitedMs >= STALE_AFTER_MS)
        throw new Error(`The watch of each ${type.kind} is behind the API server.`);
      await this.#client.clock.sleep(EVENT_POLL_MS, signal);
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#interrupt.abort();
    await this.#running;
  }

  #refresh({ needsList }: { needsList: boolean }): Promise<void> {
    return new Promise((resolve) => {
      this.#waiters.push({ needsList, resolve });
      this.#interrupt.abort();
    });
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      let pauseMs: number | undefined;
      this.#interrupt = new AbortController();
      const { signal: interrupted } = this.#interrupt;
      const waiters = [...this.#waiters];
      const answerWaiters = (): void => {
        for (const waiter of this.#waiters.splice(0, waiters.splice(0).length)) waiter.resolve();
      };
      try {
        if (waiters.some(({ needsList }) => needsList)) this.#resourceVersion = undefined;
        else if (waiters.length > 0) this.#isVersionInDoubt = true;
        if (this.#isVersionInDoubt) await this.#checkVersion(interrupted);
        if (this.#resourceVersion === undefined) this.#resourceVersion = await this.#relist();
        else if (waiters.length > 0) await this.#watch(1, interrupted);
        answerWaiters();
        await this.#watch(Math.ceil(jitter(this.#timings.watchSeconds)), interrupted);
      } catch (error) {
        if (interrupted.aborted) continue;
        // After a lost connection or throttling the watch can resume. Any other error may mean a bad version.
        if (!hasStatus(error, 0, 429)) this.#resourceVersion = undefined;
        this.#isVersionInDoubt = hasStatus(error, 0);
        if (hasStatus(error, 404) && this.#switchVersion()) continue;
        if (this.#options.optional && hasStatus(error, 404)) {
          this.#swap(new Map(), { served: false });
          answerWaiters();
          pauseMs = this.#timings.recheckMs;
          this.#noteAnswer(pauseMs);
        } else if (!hasStatus(error, 410)) {
          this.#report(error as Error);
          pauseMs = Math.max(this.#nextRetryMs(), retryAfterMsOf(error));
        }
      }
      await pause(this.#client.clock, pauseMs ?? this.#nextRetryMs(), interrupted);
    }
  }

  /**
   * Restoring etcd lowers the resource versions, and a watch from a future version misses changes with no error.
   * So the reflector lists again if the server's version is behind its own. It also lists again if this check fails,
   * because a restored server may have passed the version by the time that it can be reached.
   */
  async #checkVersion(signal: AbortSignal): Promise<void> {
    const request = { ...this.#selection, limit: 1, timeoutMs: VERSION_CHECK_TIMEOUT_MS, signal };
    const seen = this.#resourceVersion;
    this.#resourceVersion = undefined;
    const page = await this.#client.listPage(this.#type, request);
    if (Number(page.resourceVersion) >= Number(seen)) this.#resourceVersion = seen;
    this.#isVersionInDoubt = false;
  }

  /** False once both versions have been tried since the last listing. An upgrade of a CRD may remove the one in use. */
  #switchVersion(): boolean {
    const { type, olderVersion } = this.#options;
    if (!olderVersion) return false;
    this.#type = this.#type === type ? { ...type, version: olderVersion } : type;
    this.#hasSwitched = !this.#hasSwitched;
    return this.#hasSwitched;
  }

  #noteAnswer(pauseMs = 0): void {
    this.#staleAt = this.#client.clock.monotonic() + pauseMs + STALE_AFTER_MS;
  }

  #nextRetryMs(): number {
    const { minRetryMs, maxRetryMs } = this.#timings;
    return jitter(Math.min(maxRetryMs, minRetryMs * 2 ** this.#failures++));
  }

  /** Changes the store only once every page has arrived. Returns the version to watch from. */
  async #relist(): Promise<string> {
    const type = this.#type;
    const { pageSize = DEFAULT_PAGE_SIZE } = this.#options;
    const { signal } = this.#stopping;
    const request = { ...this.#selection, limit: pageSize, signal };
    const listed = new Map<string, T | undefined>();
    let continueToken: string | undefined;
    for (;;) {
      const page = await this.#client.listPage<Served<Raw>>(type, { ...request, continueToken });
      signal.throwIfAborted();
      for (const raw of page.items) listed.set(keyOf(raw.metadata), this.#projected(raw));
      continueToken = page.continueToken;
      if (continueToken === undefined) {
        this.#noteAnswer();
        this.#hasSwitched = false;
        this.#swap(listed, { served: true });
        return page.resourceVersion;
      }
    }
  }

  async #watch(timeoutSeconds: number, signal: AbortSignal): Promise<void> {
    const type = this.#type;
    const request = {
      ...this.#selection,
      resourceVersion: this.#resourceVersion ?? "",
      timeoutSeconds,
      onOpen: () => this.#noteAnswer(),
      graceMs: this.#timings.watchGraceMs,
      signal,
    };
    const began = this.#client.clock.monotonic();
    try {
      await this.#client.watch<Served<Raw>>(type, request, ({ type: event, object: raw }) => {
        this.#resourceVersion = raw.metadata.resourceVersion;
        if (event === "BOOKMARK") return;
        this.#notify(this.#put(keyOf(raw.metadata), event === "DELETED" ? undefined : this.#projected(raw)));
      });
    } finally {
      if (this.#client.clock.monotonic() - began >= STABLE_WATCH_MS) this.#failures = 0;
    }
  }

  #projected(raw: Served<Raw>): T | undefined {
    const key = keyOf(raw.metadata);
    const known = this.get(key);
    try {
      const object = this.#options.project(raw);
      return isDeepStrictEqual(known, object) ? known : object;
    } catch (cause) {
      this.#reportThrown("read", key, cause);
      // An object that cannot be read still exists, and must not look deleted.
      return known?.uid === raw.metadata.uid ? known : undefined;
    }
  }

  #swap(listed: ReadonlyMap<string, T | undefined>, { served }: { served: boolean }): void {
    const keys = new Set([...this.objects.keys(), ...listed.keys()]);
    const changes = [...keys].flatMap((key) => this.#put(key, listed.get(key)));
    const wasServed = this.#served;
    this.#served = served;
    this.#resolveSynced();
    if (served !== wasServed) this.#options.onServed?.();
    this.#notify(changes);
  }

  #put(key: string, after: T | undefined): Change<T>[] {
    const before = this.get(key);
    if (before === after) return [];
    this.set(key, after);
    if (!before || !after || before.uid === after.uid) return [{ key, before, after }];
    return [
      { key, before },
      { key, after },
    ];
  }

  #notify(changes: readonly Change<T>[]): void {
    for (const { key, before, after } of changes) {
      try {
        this.#options.onChange(before, after);
      } catch (cause) {
        this.#reportThrown("handle a change to", key, cause);
      }
    }
  }

  #reportThrown(verb: string, key: string, cause: unknown): void {
    const detail = cause instanceof Error ? cause.message : String(cause);
    this.#report(new Error(`Cannot ${verb} ${this.#options.type.kind} ${key}: ${detail}`, { cause }));
  }

  #report(error: Error): void {
    try {
      this.#options.onError(error);
    } catch (thrown) {
      process.emitWarning(`An error handler threw: ${String(thrown)}`);
    }
  }
}
