import { lbcTypes } from "../../lbc-types.ts";
import type { TargetSource } from "@albedo/deployer";
import { hasStatus, isTerminating, type KubeClient, type ObjectRef, type Reflector } from "@albedo/kube";
import {
  BINDING_FINALIZER,
  bindingAsSeenBy,
  CHECKPOINT_ANNOTATIONS,
  isOutputOf,
  keyOf,
  labelledGroupOf,
  projectTargetGroupBinding,
  type BindingSpec,
  type BindingStatus,
  type RawTargetGroupBinding,
  type Settings,
  type TargetGroupBinding,
} from "@albedo/model";
import type { Watches } from "../../state/watches.ts";

const TYPE = lbcTypes.targetGroupBinding;
const CONFLICT_ATTEMPTS = 5;
const LONGEST_RECHECK_MS = 30_000;

interface Scope {
  readonly namespace: string | undefined;
  readonly servesGroup: (id: string | undefined) => boolean;
}

interface Edit {
  readonly hasFinalizer?: boolean;
  /** These two are merge patches. */
  readonly spec?: object;
  readonly labels?: object;
  readonly dropCheckpoint?: boolean;
}

/**
 * The cluster's TargetGroupBindings, and the writes to them.
 * The watch covers every namespace, served or not: any binding may rely on a rule that the nodes share.
 */
export class BindingObjects {
  readonly #client: KubeClient;
  readonly #scope: Scope;
  readonly #settings: Settings;
  readonly #reflector: Reflector<RawTargetGroupBinding, TargetGroupBinding, "arn" | "group">;
  /** The UIDs that this process has deleted, until the watch reports the deletion. */
  readonly #deleted = new Set<string>();

  constructor(
    client: KubeClient,
    watches: Watches,
    options: Scope & { recheckMs: number; settings: Settings },
  ) {
    this.#client = client;
    this.#scope = options;
    this.#settings = options.settings;
    this.#reflector = watches.add({
      type: TYPE,
      optional: true,
      timings: { recheckMs: Math.min(options.recheckMs, LONGEST_RECHECK_MS) },
      project: (raw: RawTargetGroupBinding) => this.project(raw),
      indexes: {
        arn: ({ spec }) => (spec.targetGroupARN ? [spec.targetGroupARN] : []),
        group: (binding) => [labelledGroupOf(binding) ?? []].flat(),
      },
      onChange: (changed, before, after) => {
        if (!after) this.#deleted.delete(changed.uid);
        watches.observer?.binding?.(keyOf(changed), before, after);
      },
    });
  }

  project(raw: RawTargetGroupBinding): TargetGroupBinding {
    return bindingAsSeenBy(this.#settings, projectTargetGroupBinding(raw));
  }

  /** Whether the CRD is installed. */
  get isInstalled(): boolean {
    return this.#reflector.served;
  }

  /** Whether the binding is within --watch-namespace and --watch-ingress-classes. */
  serves(binding: TargetGroupBinding): boolean {
    const { namespace = binding.namespace, servesGroup } = this.#scope;
    return namespace === binding.namespace && servesGroup(labelledGroupOf(binding));
  }

  get(key: string): TargetGroupBinding | undefined {
    const binding = this.#reflector.get(key);
    return binding && !this.#deleted.has(binding.uid) ? binding : undefined;
  }

  all(): TargetGroupBinding[] {
    return this.#existing(this.#reflector.list());
  }

  on(arn: string | undefined): TargetGroupBinding[] {
    return this.#existing(this.#reflector.by("arn", arn ?? ""));
  }

  labelledFor(stackId: string): TargetGroupBinding[] {
    return this.#existing(this.#reflector.by("group", stackId));
  }

  /**
   * Names the TargetGroupBinding of a target source, whether or not it exists yet.
   * A binding that LBC created keeps its name, which may differ from the name of its target group.
   */
  refOf({ arn, name, stackId, backend: { namespace } }: TargetSource): Required<ObjectRef> {
    if (stackId === undefined) return { namespace, name };
    const matches = this.on(arn).filter((it) => it.namespace === namespace && isOutputOf(it, stackId));
    const [oldest] = matches.toSorted((a, b) =>
      `${a.createdAt}${a.name}`.localeCompare(`${b.createdAt}${b.name}`),
    );
    return { namespace, name: !oldest || matches.some((it) => it.name === name) ? name : oldest.name };
  }

  async create(metadata: ObjectRef, spec: BindingSpec): Promise<void> {
    await this.#client.create(TYPE, { metadata, spec }).catch((error: Error) => {
      // Either the watch has yet to show an earlier create, or the namespace is being deleted.
      if (!hasStatus(error, 404, 409) && !isTerminating(error)) throw error;
    });
  }

  /**
   * Writes only what differs. A merge patch replaces whole lists, so the patch carries the resourceVersion.
   * Resolves to false if the binding has been edited or replaced since `seen`. The watch then wakes another pass.
   */
  async edit(
    seen: TargetGroupBinding,
    { hasFinalizer, spec = {}, labels = {}, dropCheckpoint }: Edit,
  ): Promise<boolean> {
    let binding = seen;
    for (let attempt = 1; ; attempt++) {
      const others = binding.finalizers.filter((it) => it !== BINDING_FINALIZER);
      const metadata: Record<string, unknown> = {};
      if (hasFinalizer === !binding.finalizers.includes(BINDING_FINALIZER))
        metadata["finalizers"] = hasFinalizer ? [...others, BINDING_FINALIZER] : others;
      if (Object.keys(labels).length > 0) metadata["labels"] = labels;
      if (dropCheckpoint && binding.hasCheckpoint)
        metadata["annotations"] = Object.fromEntries(CHECKPOINT_ANNOTATIONS.map((key) => [key, null]));
      if (Object.keys({ ...metadata, ...spec }).length === 0) return true;
      try {
        const { resourceVersion } = binding;
        await this.#client.patch(TYPE, binding, { metadata: { ...metadata, resourceVersion }, spec });
        return true;
      } catch (error) {
        if (!hasStatus(error, 404, 409) || attempt >= CONFLICT_ATTEMPTS) throw error;
      }
      const raw = await this.#client.get<RawTargetGroupBinding>(TYPE, seen);
      binding = this.project(raw ?? {});
      if (binding.uid !== seen.uid || binding.generation !== seen.generation) return false;
    }
  }

  /** Removes the finalizer and then deletes: if LBC saw the binding terminating, it would deregister every target. */
  async release(binding: TargetGroupBinding): Promise<void> {
    if (!(await this.edit(binding, { hasFinalizer: false }))) return;
    if (!binding.deleting) await this.delete(binding);
    if (this.#reflector.get(keyOf(binding))?.uid === binding.uid) this.#deleted.add(binding.uid);
  }

  delete(binding: TargetGroupBinding): Promise<void> {
    return this.#client.delete(TYPE, binding, { uid: binding.uid });
  }

  async writeStatus(binding: TargetGroupBinding, status: BindingStatus): Promise<void> {
    const patch = { metadata: { resourceVersion: binding.resourceVersion }, status };
    await this.#client.patch(TYPE, binding, patch, { subresource: "status" }).catch((error: unknown) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
  }

  #existing(bindings: readonly TargetGroupBinding[]): TargetGroupBinding[] {
    return bindings.filter(({ uid }) => !this.#deleted.has(uid));
  }
}
