// Patches that replace a whole list, such as an object's finalizers.
import { hasStatus, type KubeClient, type ObjectRef, type ResourceType } from "@albedo/kube";
import { difference, isEqual, union, uniq } from "es-toolkit";

const CONFLICT_ATTEMPTS = 5;

export type FinalizerChange = Partial<Record<"add" | "remove", readonly string[]>>;

export interface Stored {
  readonly metadata?: {
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly generation?: number;
    readonly finalizers?: readonly string[];
  };
}

/** Reads the object afresh, and patches only that version. False if the object is gone, or another has its name. */
export async function editObject<T extends Stored>(
  client: KubeClient,
  type: ResourceType,
  object: ObjectRef & { readonly uid: string },
  edit: (current: T) => { metadata?: object; status?: object } | undefined,
): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    const current = await client.get<T>(type, object);
    if (current?.metadata?.uid !== object.uid) return false;
    const change = edit(current);
    if (!change) return true;
    const patch = {
      ...change,
      metadata: { ...change.metadata, resourceVersion: current.metadata.resourceVersion },
    };
    try {
      await client.patch(type, object, patch, change.status && { subresource: "status" });
      return true;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || attempt >= CONFLICT_ATTEMPTS) throw error;
    }
  }
}

/** Undefined if the finalizers are as they should be. */
export function finalizerPatch(
  current: readonly string[] | undefined,
  { add = [], remove = [] }: FinalizerChange,
): { metadata: { finalizers: string[] } } | undefined {
  const finalizers = difference(union(current ?? [], add), remove);
  return isEqual(finalizers, uniq(current ?? [])) ? undefined : { metadata: { finalizers } };
}
