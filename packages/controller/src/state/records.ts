import { createHash } from "node:crypto";
import { decodeRecord, encodeRecord, isNewerRecord, type StackRecord } from "@albedo/deployer";
import { types, type KubeClient, type Reflector, type Wire } from "@albedo/kube";
import { describeStack, ingressSource, kindOfStack, sourceOfStack, type Source } from "@albedo/model";
import type { V1ConfigMap } from "@kubernetes/client-node";
import type { Logger } from "../logger.ts";
import type { Watches } from "./watches.ts";

type ConfigMap = Wire<V1ConfigMap>;

/** One version of a record's ConfigMap. */
interface Stored {
  readonly uid: string;
  readonly name: string;
  readonly namespace: string;
  readonly resourceVersion: string | undefined;
  readonly isLabelled: boolean;
  readonly groupId: string;
  readonly text: string;
}

/** What this process knows of one group's record. It can be newer than the watch, which trails the writes. */
interface Entry {
  readonly groupId: string;
  /** As last read or written. Undefined when there is no ConfigMap. */
  stored: Stored | undefined;
  /** `stored`, decoded. */
  decoded: StackRecord | undefined;
  /** What this leader last saved. It matches what is in AWS, so it overwrites anyone else's edit. */
  saved?: StackRecord;
  /** `stored` has changed since `get` was last called, so a running plan may be based on the old version. */
  isNewerThanPlan?: boolean;
  /** A call failed, so `stored` may be out of date. */
  mayBeStale?: boolean;
  /** Settles after the last call about this record. Calls run one at a time, so an older reply cannot win. */
  calls: Promise<unknown>;
}

/** Each group's record, in one ConfigMap. */
export class Records {
  readonly #watches: Watches;
  readonly #client: KubeClient;
  readonly #namespace: string;
  readonly #log: Logger;
  readonly #reflectors: readonly Reflector<ConfigMap, Stored>[];
  /** By the ConfigMap's name. */
  readonly #entries = new Map<string, Entry>();
  #assertLeader = (): void => {};

  constructor(
    client: KubeClient,
    watches: Watches,
    namespace: string,
    log: Logger,
    sources: readonly Source[] = [ingressSource],
  ) {
    this.#client = client;
    this.#watches = watches;
    this.#namespace = namespace;
    this.#log = log;
    this.#reflectors = sources.map(({ recordLabel }) =>
      watches.add({
        type: types.configMap,
        namespace,
        labelSelector: recordLabel,
        project,
        onChange: (stored) => this.#noteChange(stored),
      }),
    );
  }

  /** Call once the watches have caught up: another leader may have written since. `assertLeader` guards each write. */
  startTerm(assertLeader: () => void): void {
    this.#assertLeader = assertLeader;
    this.#entries.clear();
  }

  groupIds(): string[] {
    return this.#reflectors
      .flatMap((reflector) => reflector.list())
      .flatMap(({ groupId, name }) => (name === configMapNameOf(groupId) ? [groupId] : []));
  }

  get(groupId: string): StackRecord | undefined {
    const entry = this.#entryOf(groupId);
    entry.isNewerThanPlan = false;
    return entry.saved ?? entry.decoded;
  }

  /** Like `get`, for a caller that makes no plan. */
  peek(groupId: string): StackRecord | undefined {
    const entry = this.#entryOf(groupId);
    return entry.saved ?? entry.decoded;
  }

  /** Another controller writes the record from now on, so what this one last saved no longer overrides it. */
  disown(groupId: string): void {
    const entry = this.#entryOf(groupId);
    entry.saved = undefined;
    this.#forgetIfGone(entry);
  }

  /** Why the stored record cannot be read, and how to fix that. Such a record is never overwritten or deleted. */
  problemWith(groupId: string): string | undefined {
    const { stored, decoded } = this.#entryOf(groupId);
    if (!stored || decoded) return undefined;
    const { namespace, name, text } = stored;
    const [cause, fix] = isNewerRecord(text)
      ? ["was written by a later release of Albedo", "Run that release"]
      : ["cannot be read", "Restore it from a backup"];
    return (
      `This ${kindOfStack(groupId)}'s record, ConfigMap ${namespace}/${name}, ${cause}. Targets still follow pods; nothing else is written or deleted. ` +
      `${fix}, or go on without the record: kubectl -n ${namespace} delete configmap ${name}`
    );
  }

  /** Writes only what differs, and only over the version that was read. Undefined deletes. */
  save(groupId: string, record: StackRecord | undefined): Promise<void> {
    const entry = this.#entryOf(groupId);
    return serially(entry, async () => {
      if (entry.mayBeStale) await this.#read(entry);
      const problem = this.problemWith(groupId);
      if (problem !== undefined) {
        // A plan that knows of the problem holds every step, and returns its input record unchanged.
        if (record === undefined || record === entry.saved) return;
        throw new Error(problem);
      }
      if (entry.isNewerThanPlan && !entry.saved)
        throw new Error(
          `The record of ${describeStack(groupId)} changed during this pass. It is tried again.`,
        );

      entry.mayBeStale = true;
      entry.stored = await this.#write(entry, record);
      entry.mayBeStale = false;
      entry.decoded = entry.saved = record;
      this.#forgetIfGone(entry);
    });
  }

  async #write({ groupId, stored }: Entry, record: StackRecord | undefined): Promise<Stored | undefined> {
    const text = record && encodeRecord(record);
    const isIntact = !stored || (stored.isLabelled && stored.groupId === groupId);
    if (text === stored?.text && isIntact) return stored;

    // The resourceVersion alone is not enough: a deposed leader may have read its successor's version since.
    this.#assertLeader();
    const ref = { namespace: this.#namespace, name: configMapNameOf(groupId) };
    const resourceVersion = stored?.resourceVersion;
    if (text === undefined) {
      await this.#client.delete(types.configMap, ref, { resourceVersion });
      return undefined;
    }
    const configMap = {
      metadata: { ...ref, resourceVersion, labels: { [sourceOfStack(groupId).recordLabel]: "true" } },
      data: { group: groupId, record: text },
    };
    return project(await this.#client[stored ? "replace" : "create"](types.configMap, configMap));
  }

  /** Asks the API server. Returns whether the ConfigMap differs from `entry.stored`. */
  async #read(entry: Entry): Promise<boolean> {
    entry.mayBeStale = true;
    // A list, because the right to list is the only right to read records that the chart grants.
    const { items } = await this.#client.listPage<ConfigMap>(types.configMap, {
      namespace: this.#namespace,
      fieldSelector: `metadata.name=${configMapNameOf(entry.groupId)}`,
      limit: 1,
    });
    entry.mayBeStale = false;
    const [stored] = items.map(project);
    if (isSame(stored, entry.stored)) return false;
    Object.assign(entry, { stored, decoded: this.#decode(stored), isNewerThanPlan: true });
    return true;
  }

  // An event may be a late report of this process's own write, and resourceVersions have no order.
  // So an event that differs from what is known only prompts a read.
  #noteChange({ name, groupId }: Stored): void {
    const entry = this.#entries.get(name);
    if (!entry) {
      const exists = name === configMapNameOf(groupId) && this.#watched(name) !== undefined;
      if (exists) this.#watches.observer?.unreadRecord?.(groupId);
      return;
    }
    if (!this.#watches.observer?.record) {
      this.#entries.delete(name);
      return;
    }
    void serially(entry, async () => {
      const isChanged =
        !isSame(this.#watched(name), entry.stored) && (await this.#read(entry).catch(() => true));
      if (isChanged) this.#watches.observer?.record?.(entry.groupId);
      else this.#forgetIfGone(entry);
    });
  }

  #entryOf(groupId: string): Entry {
    const name = configMapNameOf(groupId);
    const known = this.#entries.get(name);
    if (known) return known;
    const stored = this.#watched(name);
    const entry = { groupId, stored, decoded: this.#decode(stored), calls: Promise.resolve() };
    this.#entries.set(name, entry);
    return entry;
  }

  #forgetIfGone({ groupId, stored, saved }: Entry): void {
    if (!stored && !saved && !this.#watched(configMapNameOf(groupId)))
      this.#entries.delete(configMapNameOf(groupId));
  }

  #watched(name: string): Stored | undefined {
    return this.#reflectors.map((reflector) => reflector.get(`${this.#namespace}/${name}`)).find(Boolean);
  }

  #decode(stored: Stored | undefined): StackRecord | undefined {
    if (!stored) return undefined;
    const record = decodeRecord(stored.text, sourceOfStack(stored.groupId));
    const about = { group: stored.groupId };
    if (!record) this.#log.warn(`The record ${stored.name} cannot be read, and is left as it is.`, about);
    for (const key of Object.keys(record?.unreadable?.accepted ?? {}))
      this.#log.warn(`The last accepted version of ${key} cannot be read, and is set aside.`, about);
    return record;
  }
}

function project({ metadata = {}, data = {} }: ConfigMap): Stored {
  const { uid = "", name = "", namespace = "", resourceVersion, labels = {} } = metadata;
  const { group: groupId = "", record: text = "" } = data;
  return {
    uid,
    name,
    namespace,
    resourceVersion,
    isLabelled: sourceOfStack(groupId).recordLabel in labels,
    groupId,
    text,
  };
}

/** The text counts too, as a resourceVersion can be reused after etcd is restored. */
function isSame(left: Stored | undefined, right: Stored | undefined): boolean {
  return left?.resourceVersion === right?.resourceVersion && left?.text === right?.text;
}

function serially(entry: Entry, call: () => Promise<void>): Promise<void> {
  const result = entry.calls.then(call);
  entry.calls = result.catch(() => {});
  return result;
}

export function configMapNameOf(groupId: string): string {
  const readable = groupId
    .replace("/Gateway/", "/gateway/")
    .replaceAll(/[^a-z0-9]+/g, "-")
    .slice(0, 40);
  return `albedo-${readable}-${createHash("sha256").update(groupId).digest("hex").slice(0, 12)}`;
}
