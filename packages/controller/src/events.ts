import { randomBytes } from "node:crypto";
import { hasStatus, RoundRobin, types, type KubeClient, type ResourceType } from "@albedo/kube";
import { visible } from "@albedo/model";
import type { Logger } from "./logger.ts";

export interface Subject {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  /** Defaults to Ingress. */
  readonly type?: ResourceType;
}

interface Sent {
  readonly name: string;
  readonly count: number;
  readonly firstAt: string;
  readonly at: number;
}

interface WireEvent {
  readonly metadata: { readonly namespace: string; readonly name: string };
  readonly count: number;
  readonly lastTimestamp: string;
}

/** A lasting Warning is repeated this often, which keeps it from expiring without flooding the API server. */
const REPEAT_MS = 60_000;
const REMEMBERED = 4096;
const LONGEST_BACKLOG = 1000;
const LONGEST_MESSAGE = 1024;

/**
 * Records Events in the background. A repeat raises the count of the first Event. Namespaces take turns, and when the backlog
 * is full the namespace with the most loses its oldest, so a busy one cannot delay or displace another's.
 */
export class Events {
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #sent = new Map<string, Sent>();
  readonly #backlog = new RoundRobin<{ readonly key: string; readonly event: WireEvent }>();
  #sending: Promise<void> | undefined;

  constructor(client: KubeClient, log: Logger) {
    this.#client = client;
    this.#log = log;
  }

  /** An Event that `isLasting` is recorded at most once a minute. Warnings are lasting by default. */
  emit(
    { uid, namespace, name, type: { group, version, kind } = types.ingress }: Subject,
    type: "Normal" | "Warning",
    reason: string,
    text: string,
    { isLasting = type === "Warning" } = {},
  ): void {
    const message = shortened(visible(text));
    const key = `${uid} ${reason} ${message}`;
    const last = this.#sent.get(key);
    const at = this.#client.clock.now();
    if (isLasting && last && at - last.at < REPEAT_MS) return;

    const now = new Date(at).toISOString();
    const eventName =
      last?.name ?? `${name.slice(0, 200).replace(/[.-]+$/, "")}.${randomBytes(8).toString("hex")}`;
    const sent = { name: eventName, count: (last?.count ?? 0) + 1, firstAt: last?.firstAt ?? now, at };
    // A Map keeps the order of insertion, so this makes the key the newest.
    this.#sent.delete(key);
    this.#sent.set(key, sent);
    const [oldest = key] = this.#sent.keys();
    if (this.#sent.size > REMEMBERED) this.#sent.delete(oldest);

    const event = {
      metadata: { namespace, name: sent.name },
      involvedObject: { apiVersion: `${group}/${version}`, kind, uid, namespace, name },
      source: { component: "albedo" },
      reportingComponent: "albedo",
      type,
      reason,
      message,
      count: sent.count,
      firstTimestamp: sent.firstAt,
      lastTimestamp: now,
    };
    this.#backlog.add(namespace, { key, event });
    const dropped = this.#backlog.size > LONGEST_BACKLOG ? this.#backlog.takeFromLargest() : undefined;
    if (dropped) this.#sent.delete(dropped.key);
    this.#sending ??= this.#sendBacklog();
  }

  /** Resolves when the backlog is empty. */
  async drain(): Promise<void> {
    await this.#sending;
  }

  async #sendBacklog(): Promise<void> {
    for (let next = this.#backlog.take(); next; next = this.#backlog.take()) {
      const { key, event } = next.item;
      await this.#send(event).catch((error: Error) => {
        this.#sent.delete(key);
        // A namespace that is being deleted takes no new objects.
        const isExpected = /being terminated|not found/.test(error.message);
        this.#log[isExpected ? "debug" : "warn"](error.message);
      });
    }
    this.#sending = undefined;
  }

  async #send(event: WireEvent): Promise<void> {
    const { metadata, count, lastTimestamp } = event;
    try {
      if (count > 1) return await this.#client.patch(types.event, metadata, { count, lastTimestamp });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    await this.#client.create(types.event, event);
  }
}

/** The middle is left out, because a message ends with its fix or with the command that approves it. */
function shortened(text: string): string {
  const kept = LONGEST_MESSAGE / 2 - 3;
  return text.length > LONGEST_MESSAGE ? `${text.slice(0, kept)} ... ${text.slice(-kept)}` : text;
}
