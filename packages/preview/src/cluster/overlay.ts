// Works out what the API server would store if an object from a file were applied.
import { randomUUID } from "node:crypto";
import { gatewayTypes, lbcTypes } from "@albedo/controller";
import { types, type ResourceType } from "@albedo/kube";
import { keyOf, type RawObject, type RawService } from "@albedo/model";

export interface KubeObject extends RawObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly spec?: unknown;
  readonly status?: unknown;
}

interface ManagedFields {
  readonly manager?: string;
  readonly operation?: string;
  readonly fieldsV1?: {
    readonly "f:spec"?: object;
    readonly "f:metadata"?: { readonly "f:annotations"?: object; readonly "f:labels"?: object };
  };
}

type Metadata = NonNullable<RawObject["metadata"]> & { readonly managedFields?: readonly ManagedFields[] };
type MapName = "annotations" | "labels";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** The types that users write and that affect an ALB. */
export const OVERLAID: readonly ResourceType[] = [
  types.ingress,
  types.ingressClass,
  lbcTypes.ingressClassParams,
  types.namespace,
  types.secret,
  types.service,
  lbcTypes.targetGroupBinding,
  ...Object.values(gatewayTypes),
];

/** Inside the default range, and far from the ports that people choose by hand. */
const LAST_NODE_PORT = 32_767;

export class Overlay {
  /** By `namespace/name`, the Services whose UID or node port is invented, as the API server has not chosen one yet. */
  readonly guessed = new Set<string>();
  /** The same for Gateways, whose UID is part of the names of the ALB and its security group. */
  readonly newGateways = new Set<string>();
  #nextNodePort = LAST_NODE_PORT;

  apply(file: KubeObject, live: KubeObject | undefined, now: string): KubeObject {
    const { name = "", namespace, labels, annotations } = file.metadata ?? {};
    const automatic = file.kind === types.namespace.kind && { "kubernetes.io/metadata.name": name };
    const metadata = {
      uid: randomUUID(),
      creationTimestamp: now,
      ...live?.metadata,
      name,
      namespace,
      generation: (live?.metadata?.generation ?? 0) + 1,
      labels: { ...setByOthers("labels", live?.metadata), ...labels, ...automatic },
      annotations: { ...setByOthers("annotations", live?.metadata), ...annotations },
    };
    const applied = { ...file, metadata, status: live?.status };
    const key = keyOf({ namespace, name });
    if (file.kind === gatewayTypes.Gateway.kind && !live) this.newGateways.add(key);
    if (file.kind !== types.service.kind) return applied;
    if (!live) this.guessed.add(key);
    return { ...applied, spec: this.#allocated(key, file as RawService, live as RawService | undefined) };
  }

  #allocated(key: string, { spec = {} }: RawService, live: RawService | undefined): RawService["spec"] {
    const hasNodePorts = spec.type === "NodePort" || spec.type === "LoadBalancer";
    const ports = spec.ports?.map((port) => {
      if (port.nodePort || !hasNodePorts) return port;
      const kept = live?.spec?.ports?.find(({ name = "" }) => name === (port.name ?? ""))?.nodePort;
      if (kept === undefined) this.guessed.add(key);
      return { ...port, nodePort: kept ?? this.#nextNodePort-- };
    });
    return { ipFamilies: live?.spec?.ipFamilies, ...spec, ports };
  }
}

/** An apply removes only what its own tool set. For example, an approval given with `kubectl annotate` stays. */
function setByOthers(map: MapName, metadata: Metadata = {}): Metadata[MapName] {
  const { managedFields = [] } = metadata;
  // The tool that applies is the one that wrote the spec. A Namespace has no spec, so other signs are used.
  const isApplier = managedFields.some(ownsSpec) ? ownsSpec : appliesManifests;
  const others = managedFields.filter((it) => !isApplier(it));
  const entries = Object.entries(metadata[map] ?? {});
  return Object.fromEntries(entries.filter(([key]) => others.some((it) => owns(it, map, key))));
}

function ownsSpec({ fieldsV1 }: ManagedFields): boolean {
  return fieldsV1?.["f:spec"] !== undefined;
}

function appliesManifests(fields: ManagedFields): boolean {
  return (
    fields.operation === "Apply" || fields.manager === "helm" || owns(fields, "annotations", LAST_APPLIED)
  );
}

function owns({ fieldsV1 }: ManagedFields, map: MapName, key: string): boolean {
  return Object.hasOwn(fieldsV1?.["f:metadata"]?.[`f:${map}`] ?? {}, `f:${key}`);
}
