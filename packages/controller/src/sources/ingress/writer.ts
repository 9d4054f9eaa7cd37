import { isDeepStrictEqual } from "node:util";
import { hasStatus, types, type KubeClient, type Wire } from "@albedo/kube";
import {
  finalizerOf,
  keyOf,
  MANAGERS,
  projectIngress,
  STATUS_ANNOTATION,
  type Ingress,
  type RawIngress,
  type Settings,
} from "@albedo/model";
import type { V1Ingress } from "@kubernetes/client-node";
import { editObject, finalizerPatch, type FinalizerChange } from "../edit.ts";

/** The writes to Ingresses. Each is tied to the UID, so none can land on a newer object of the same name. */
export class IngressWriter {
  readonly #client: KubeClient;
  readonly #writesStatus: boolean;
  readonly #lastStatus = new Map<string, { uid: string; watched: string | undefined; written: string }>();

  constructor(client: KubeClient, { enableStatusAnnotation }: Settings) {
    this.#client = client;
    this.#writesStatus = enableStatusAnnotation;
  }

  /** Writes only if the watch shows a difference. To add one fails if the Ingress has gone, since nothing would clean up after it. */
  async editFinalizers(ingress: Ingress, change: FinalizerChange): Promise<void> {
    if (!finalizerPatch(ingress.finalizers, change)) return;
    const exists = await this.#edit(ingress, ({ metadata }) => finalizerPatch(metadata?.finalizers, change));
    if (!exists && change.add) throw new Error(`Ingress ${keyOf(ingress)} has been deleted.`);
  }

  /** Takes a leaving Ingress out of a group. With `isLast`, Albedo is done with it, so its status annotation goes too. */
  async release(ingress: Ingress, groupId: string, { isLast }: { isLast: boolean }): Promise<void> {
    const remove = MANAGERS.map((manager) => finalizerOf(manager, groupId));
    const annotations = isLast ? { [STATUS_ANNOTATION]: null } : undefined;
    await this.#edit(ingress, ({ metadata }) => {
      const patch = finalizerPatch(metadata?.finalizers, { remove });
      return patch && { metadata: { ...patch.metadata, annotations } };
    });
  }

  /** Fails if the Ingress has been edited or deleted since this version of it was seen. */
  async removeFinalizerIfUnchanged(ingress: Ingress, finalizer: string): Promise<void> {
    const changed = new Error(`Ingress ${keyOf(ingress)} has changed meanwhile.`);
    const exists = await this.#edit(ingress, (current) => {
      if (!isDeepStrictEqual(projectIngress(current as RawIngress), ingress)) throw changed;
      return finalizerPatch(current.metadata?.finalizers, { remove: [finalizer] });
    });
    if (!exists) throw changed;
  }

  /** Takes these hostnames out of `status.loadBalancer`. What another controller has put there stays. */
  async unpublish(ingress: Ingress, hostnames: readonly string[]): Promise<void> {
    await this.#edit(ingress, ({ status }) => {
      const entries = status?.loadBalancer?.ingress ?? [];
      const others = entries.filter(({ hostname = "" }) => !hostnames.includes(hostname));
      return others.length < entries.length ? { status: { loadBalancer: { ingress: others } } } : undefined;
    });
  }

  /** Puts the hostname in `status.loadBalancer`. Other entries for the same ALB, such as a frontend NLB's, stay. */
  async publish(
    ingress: Ingress,
    { hostname, ports }: { hostname: string; ports: readonly number[] },
  ): Promise<void> {
    const current = ingress.published.find((entry) => entry.hostname === hostname);
    if (current?.ports.join() === ports.join()) return;
    const rest = current ? ingress.published.filter((entry) => entry !== current) : [];
    const entries = [{ hostname, ports }, ...rest].map((entry) => ({
      hostname: entry.hostname,
      ports: entry.ports.map((port) => ({ port })),
    }));
    const patch = { metadata: { uid: ingress.uid }, status: { loadBalancer: { ingress: entries } } };
    await this.#client.patch(types.ingress, ingress, patch, { subresource: "status" }).catch(ignoreGone);
  }

  /** The watch trails the writes. While it still shows the value from before the last write, that write is current. */
  currentStatus(ingress: Ingress, watched: string | undefined): string | undefined {
    const last = this.#lastStatus.get(keyOf(ingress));
    const isTrailing = last?.watched === watched || (!this.#writesStatus && watched === undefined);
    if (last?.uid === ingress.uid && isTrailing) return last.written;
    this.forget(keyOf(ingress));
    return this.#writesStatus ? watched : undefined;
  }

  forget(key: string): void {
    this.#lastStatus.delete(key);
  }

  /** For an Ingress that is LBC's. */
  async removeStatus(ingress: Ingress, watched: string | undefined): Promise<void> {
    this.forget(keyOf(ingress));
    if (watched !== undefined) await this.#annotate(ingress, null);
  }

  /** If the status annotation is switched off, this removes it and keeps the status only in memory, unless `wakesLbc`. */
  async writeStatus(
    ingress: Ingress,
    status: string,
    watched: string | undefined,
    wakesLbc = false,
  ): Promise<void> {
    if (this.#writesStatus || wakesLbc) await this.#annotate(ingress, status);
    else if (watched !== undefined) await this.#annotate(ingress, null);
    this.#lastStatus.set(keyOf(ingress), { uid: ingress.uid, watched, written: status });
  }

  async #annotate(ingress: Ingress, status: string | null): Promise<void> {
    const metadata = { uid: ingress.uid, annotations: { [STATUS_ANNOTATION]: status } };
    await this.#client.patch(types.ingress, ingress, { metadata }).catch(ignoreGone);
  }

  #edit(ingress: Ingress, edit: Parameters<typeof editObject<Wire<V1Ingress>>>[3]): Promise<boolean> {
    return editObject(this.#client, types.ingress, ingress, edit);
  }
}

/** A patch that names another UID is refused as a conflict, or as a change to an immutable field. */
function ignoreGone(error: unknown): void {
  const isOtherObject = hasStatus(error, 409, 422) && /\buid\b/i.test((error as Error).message);
  if (!isOtherObject && !hasStatus(error, 404)) throw error;
}
