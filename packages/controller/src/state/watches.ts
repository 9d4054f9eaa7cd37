import { Reflector, type KubeClient, type ReflectorOptions } from "@albedo/kube";
import type { TargetGroupBinding } from "@albedo/model";
import type { Logger } from "../logger.ts";

/** The changes that the watches report. Objects are named by their `namespace/name` keys. */
interface Observer {
  group(id: string): void;
  service(key: string): void;
  endpoints(service: string): void;
  nodes(): void;
  /** A pod of this namespace is ready, except for a readiness gate. */
  podAtGates(namespace: string): void;
  /** The object's status may be out of date. The key of any kind but Ingress is `namespace/kind/name`. */
  status(key: string): void;
  binding(key: string, before: TargetGroupBinding | undefined, after: TargetGroupBinding | undefined): void;
  /** Someone else has created, changed or deleted a record that this process has read. */
  record(groupId: string): void;
  /** A record that this process has never read, such as a new one of another controller. */
  unreadRecord(groupId: string): void;
  /** The claims to a host that this group has asked about have changed. */
  hosts(groupId: string): void;
  /** A request of `albedo move` has been made, changed or deleted. */
  move(groupId: string): void;
  /** A TLS Secret has changed, or someone else has changed the record of its import. */
  tlsSecret(key: string): void;
}

interface Identified {
  readonly uid: string;
  readonly name: string;
  readonly namespace?: string;
}

type WatchOptions<Raw, T, Index extends string> = Omit<
  ReflectorOptions<Raw, T, Index>,
  "onChange" | "onError"
> & {
  onChange(changed: T, before: T | undefined, after: T | undefined): void;
  /** Listing all of these in a large cluster would delay a new leader, so `catchUp` only renews the watch. */
  readonly isNumerous?: boolean;
};

type Watch = Pick<
  Reflector<never, Identified>,
  "start" | "stop" | "synced" | "staleKind" | "relist" | "catchUp"
>;

/** Starts and stops the process's watches together. Only a leader or a dry run sets an observer. */
export class Watches {
  observer: Partial<Observer> | undefined;
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #all: { readonly watch: Watch; readonly isNumerous?: boolean }[] = [];

  constructor(client: KubeClient, log: Logger) {
    this.#client = client;
    this.#log = log;
  }

  add<Raw, T extends Identified, Index extends string = never>(
    options: WatchOptions<Raw, T, Index>,
  ): Reflector<Raw, T, Index> {
    const watch = new Reflector<Raw, T, Index>(this.#client, {
      ...options,
      onChange(before, after) {
        const changed = after ?? before;
        if (changed) options.onChange(changed, before, after);
      },
      onError: (error) => this.#log.warn(error.message, { watch: options.type.kind }),
    });
    this.#all.push({ watch, isNumerous: options.isNumerous });
    return watch;
  }

  /** Resolves once every watch has had a whole listing. Until then, a missing object may only be unread. */
  async start(): Promise<void> {
    for (const { watch } of this.#all) watch.start();
    await Promise.all(this.#all.map(({ watch }) => watch.synced));
  }

  /** For a new leader. A standby's watches may have stalled unnoticed, and a stale copy could cause a deletion. */
  async catchUp(): Promise<void> {
    await Promise.all(
      this.#all.map(({ watch, isNumerous }) => (isNumerous ? watch.catchUp() : watch.relist())),
    );
  }

  /** The kinds whose watches have had no answer for 20 s. */
  staleKinds(): string[] {
    return this.#all.flatMap(({ watch }) => watch.staleKind ?? []);
  }

  async stop(): Promise<void> {
    await Promise.all(this.#all.map(({ watch }) => watch.stop()));
  }
}

/** The index that finds objects by their namespace. */
export function namespaceOf({ namespace }: Identified): string[] {
  return namespace ? [namespace] : [];
}
