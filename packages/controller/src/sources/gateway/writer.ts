import { equal } from "@albedo/deployer";
import type { KubeClient } from "@albedo/kube";
import { isEmptyObject, pick } from "es-toolkit";
import type { Subject } from "../../events.ts";
import { editObject, finalizerPatch, type FinalizerChange, type Stored } from "../edit.ts";
import type { GatewayObjects, WatchedObject } from "./objects.ts";

type Written = WatchedObject["object"];

/** The writes to Gateway API objects. Each is tied to the UID, so none can land on a newer object of the same name. */
export class GatewayWriter {
  readonly #client: KubeClient;
  readonly #objects: GatewayObjects;
  /** By watched status, the last patch to it. An older CRD drops the fields that it lacks, so a repeat would not help. */
  readonly #sent = new WeakMap<object, object>();

  constructor(client: KubeClient, objects: GatewayObjects) {
    this.#client = client;
    this.#objects = objects;
  }

  subjectOf(object: Extract<Written, { namespace: string }>): Subject {
    return { ...pick(object, ["uid", "namespace", "name"]), type: this.#objects.typeOf(object.kind) };
  }

  /** Writes only if the watch shows a difference. False if the object is gone. */
  async editMetadata(
    object: Extract<Written, { finalizers: unknown }>,
    change: FinalizerChange,
    annotations: Readonly<Record<string, string>> = {},
  ): Promise<boolean> {
    if (!finalizerPatch(object.finalizers, change) && isEmptyObject(annotations)) return true;
    return editObject(this.#client, this.#objects.typeOf(object.kind), object, ({ metadata }) => ({
      metadata: { ...finalizerPatch(metadata?.finalizers, change)?.metadata, annotations },
    }));
  }

  /**
   * `statusOf` gives the fields to set, from the status that is stored. Nothing is written if the watch shows no
   * difference, or if the object has been edited since: its next version gets a status of its own.
   */
  async editStatus<Status extends object>(
    { object, status: watched }: Pick<WatchedObject, "object" | "status">,
    statusOf: (before: Status | undefined) => Partial<Status> | undefined,
  ): Promise<boolean> {
    const patchFor = (before: Status | undefined): { status: object } | undefined => {
      const status = statusOf(before);
      const isStored = ([key, value]: [string, unknown]): boolean =>
        equal(value, before?.[key as keyof Status] ?? (Array.isArray(value) ? [] : undefined));
      return !status || Object.entries(status).every(isStored) ? undefined : { status };
    };
    const patch = patchFor(watched as Status | undefined);
    if (!patch || (watched && equal(patch, this.#sent.get(watched)))) return false;
    await editObject<Stored & { status?: Status }>(
      this.#client,
      this.#objects.typeOf(object.kind),
      object,
      (current) =>
        (current.metadata?.generation ?? 1) === object.generation ? patchFor(current.status) : undefined,
    );
    if (watched) this.#sent.set(watched, patch);
    return true;
  }
}
