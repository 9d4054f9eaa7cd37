import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Clock } from "@albedo/clock";
import { gatewayTypes, lbcTypes } from "@albedo/controller";
import {
  apiVersionOf,
  types,
  type KubeRequest,
  type KubeTransport,
  type ListReply,
  type ObjectRef,
  type ResourceType,
  type Selection,
  type WatchEvent,
  type WatchOptions,
} from "@albedo/kube";
import { keyOf } from "@albedo/model";
import { OVERLAID, Overlay, type KubeObject } from "./overlay.ts";

interface Watcher {
  readonly type: ResourceType;
  readonly selection: Selection;
  readonly onEvent: (event: WatchEvent<KubeObject>) => void;
}

/** Objects from files. An object that is in both lists is applied. */
export interface Edits {
  readonly applied?: readonly KubeObject[];
  readonly deleted?: readonly KubeObject[];
}

/** The types that passes patch. Only these are stored here, because a large cluster's pods would not fit in memory. */
const PATCHED = [types.ingress, gatewayTypes.Gateway, lbcTypes.targetGroupBinding];
/** The kinds whose objects go on being used after a deletion, until their finalizers are removed. */
const FINALIZED = [
  ...PATCHED.map(({ kind }) => kind),
  "GatewayClass",
  "LoadBalancerConfiguration",
  "TargetGroupConfiguration",
  "ListenerRuleConfiguration",
];

/**
 * The cluster as it was when it was listed, with objects from files laid over it.
 * Writes change only this copy, and watches report only those writes.
 */
export class SimulatedCluster implements KubeTransport {
  /** How many writes have been made, not counting Events. */
  revision = 0;
  readonly #overlay = new Overlay();
  readonly guessedServices: ReadonlySet<string> = this.#overlay.guessed;
  readonly newGateways: ReadonlySet<string> = this.#overlay.newGateways;
  /** By address. The value is undefined once the object has been deleted. */
  readonly #objects = new Map<string, KubeObject | undefined>();
  readonly #files: ReadonlyMap<string, KubeObject>;
  readonly #deletions: ReadonlyMap<string, KubeObject>;
  /** The addresses of the objects that are both in the files and in the cluster. */
  readonly #edits = new Set<string>();
  readonly #watchers = new Set<Watcher>();
  readonly #now: () => string;

  constructor({ applied = [], deleted = [] }: Edits, clock: Clock) {
    this.#now = () => new Date(clock.now()).toISOString();
    this.#files = byAddress(applied);
    this.#deletions = new Map([...byAddress(deleted)].filter(([address]) => !this.#files.has(address)));
  }

  /** The objects to delete that the cluster does not have. Secrets are listed only on demand, so they are left out. */
  get absentDeletions(): KubeObject[] {
    return [...this.#deletions].flatMap(([address, file]) =>
      this.#objects.has(address) || file.kind === types.secret.kind ? [] : [file],
    );
  }

  async answer(
    { method, type, ref = {}, selection, body }: KubeRequest,
    send: () => Promise<unknown>,
  ): Promise<unknown> {
    if (selection) return this.#overlaid(type, selection, (await send()) as ListReply<KubeObject>);
    const address = addressOf(type, ref);
    const before = this.#objects.get(address);
    if (method === "GET") return this.#objects.has(address) ? before : send();
    if (method === "PATCH") return before && this.#put(type, merged(before, body) as KubeObject);
    if (method === "DELETE") {
      const { namespace, name } = ref;
      const metadata = { ...before?.metadata, namespace, name, deletionTimestamp: this.#now() };
      return this.#put(type, { ...before, metadata }, true);
    }
    const uid = before?.metadata?.uid ?? randomUUID();
    this.#put(type, { ...body, metadata: { ...(body as KubeObject).metadata, uid } });
    return body;
  }

  async watch(type: ResourceType, options: WatchOptions, onEvent: Watcher["onEvent"]): Promise<void> {
    const watcher = { type, selection: options, onEvent };
    this.#watchers.add(watcher);
    if (!options.signal.aborted) await once(options.signal, "abort");
    this.#watchers.delete(watcher);
  }

  /** The objects that exist only in files are added to the last page. */
  #overlaid(type: ResourceType, selection: Selection, page: ListReply<KubeObject>): ListReply<KubeObject> {
    const items = page.items.flatMap(
      (live) => this.#listed(type, addressOf(type, live.metadata), { ...live, kind: type.kind }) ?? [],
    );
    for (const [address, file] of page.metadata.continue ? [] : this.#files) {
      const isNew = file.kind === type.kind && !this.#edits.has(address) && isSelected(type, file, selection);
      const created = isNew && this.#listed(type, address, undefined);
      if (created) items.push(created);
    }
    return { ...page, items };
  }

  #listed(type: ResourceType, address: string, live: KubeObject | undefined): KubeObject | undefined {
    if (this.#objects.has(address)) return this.#objects.get(address);
    const file = this.#files.get(address);
    if (live && !file && this.#isDeleted(type, address, live)) {
      const deletionTimestamp = live.metadata?.deletionTimestamp ?? this.#now();
      const isKept = FINALIZED.includes(type.kind) && Boolean(live.metadata?.finalizers?.length);
      const kept = isKept ? { ...live, metadata: { ...live.metadata, deletionTimestamp } } : undefined;
      this.#objects.set(address, kept);
      return kept;
    }
    const object = file ? this.#overlay.apply(file, live, this.#now()) : live;
    if (file && live) this.#edits.add(address);
    if (file || PATCHED.includes(type)) this.#objects.set(address, object);
    return object;
  }

  /** Deleting a Namespace deletes its objects too. */
  #isDeleted(type: ResourceType, address: string, { metadata }: KubeObject): boolean {
    const namespace = addressOf(types.namespace, { name: metadata?.namespace });
    return this.#deletions.has(address) || (type.namespaced && this.#deletions.has(namespace));
  }

  #put(type: ResourceType, object: KubeObject, isDelete = false): KubeObject {
    const { deletionTimestamp, finalizers = [] } = object.metadata ?? {};
    const isGone = Boolean(deletionTimestamp) && finalizers.length === 0;
    this.#objects.set(addressOf(type, object.metadata), isGone ? undefined : object);
    if (type !== types.event) this.revision++;
    for (const watcher of this.#watchers) {
      if (watcher.type === type && (isDelete || isSelected(type, object, watcher.selection)))
        watcher.onEvent({ type: isGone ? "DELETED" : "MODIFIED", object });
    }
    return object;
  }
}

function byAddress(files: readonly KubeObject[]): Map<string, KubeObject> {
  const entries = files.flatMap((file) => {
    const type = OVERLAID.find((it) => it.kind === file.kind && apiVersionOf(it) === file.apiVersion);
    if (!type) return [];
    const namespace = type.namespaced ? file.metadata?.namespace || "default" : undefined;
    const metadata = { ...file.metadata, namespace };
    return [[addressOf(type, metadata), { ...file, metadata }] as const];
  });
  return new Map(entries);
}

function addressOf({ kind }: ResourceType, { namespace, name = "" }: Partial<ObjectRef> = {}): string {
  return `${kind} ${keyOf({ namespace, name })}`;
}

/** Supports only the selectors that Albedo uses: one label, or a name. */
function isSelected(type: ResourceType, { metadata = {} }: KubeObject, selection: Selection): boolean {
  const { namespace, labelSelector, fieldSelector } = selection;
  const [label = "", value] = labelSelector?.split("=") ?? [];
  const found = metadata.labels?.[label];
  return (
    (!type.namespaced || !namespace || namespace === metadata.namespace) &&
    (!fieldSelector || fieldSelector === `metadata.name=${metadata.name}`) &&
    (!labelSelector || (value === undefined ? found !== undefined : found === value))
  );
}

/** Applies a JSON merge patch. */
function merged(target: unknown, patch: unknown): unknown {
  if (typeof patch !== "object" || patch === null || Array.isArray(patch)) return patch;
  const result = new Map(Object.entries(target ?? {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, merged(result.get(key), value));
  }
  return Object.fromEntries(result);
}
