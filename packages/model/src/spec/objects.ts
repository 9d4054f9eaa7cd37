// Kubernetes objects, cut down to the fields that shape an ALB. If a projection is unchanged, there is nothing to do.

import * as z from "zod";
import type { TextMap } from "./text.ts";

export const GATE_PREFIX = "target-health.elbv2.k8s.aws/";

export interface Named {
  readonly uid: string;
  readonly name: string;
}

export interface Namespaced extends Named {
  readonly namespace: string;
}

export interface Annotated {
  readonly annotations: TextMap;
  /** The names of the annotations whose prefix looks like a misspelling of one that Albedo reads. */
  readonly misspeltAnnotations?: readonly string[];
}

export interface Service extends Namespaced, Annotated {
  readonly type: string;
  readonly selector?: TextMap;
  /** Present if its type is ExternalName. */
  readonly externalName?: string;
  readonly ports: readonly ServicePort[];
  readonly ipFamilies: readonly string[];
  readonly externalTrafficPolicy: "Cluster" | "Local";
  /** It has the label of cert-manager's HTTP-01 solvers. */
  readonly isSolver?: true;
}

export interface ServicePort {
  /** Empty for an unnamed port. */
  readonly name: string;
  readonly port: number;
  readonly targetPort: number | string;
  readonly nodePort?: number;
  /** Its appProtocol is HTTP/2 without TLS. */
  readonly isH2c?: true;
}

export interface EndpointSlice extends Namespaced {
  /** Empty for a slice that belongs to no Service. */
  readonly service: string;
  /** Kubernetes maintains the slice, from the Service's selector. */
  readonly isManaged: boolean;
  readonly addressType: string;
  readonly ports: readonly { readonly name: string; readonly port?: number }[];
  readonly endpoints: readonly Endpoint[];
}

interface Endpoint {
  readonly address: string;
  readonly ready: boolean;
  readonly terminating: boolean;
  readonly pod?: string;
  readonly nodeName?: string;
  /** Kept only for a slice that Kubernetes does not manage. A pod's zone is its node's. */
  readonly zone?: string;
}

export interface Node extends Named {
  /** Absent unless the node is an EC2 instance. */
  readonly instanceId?: string;
  readonly zone?: string;
  readonly labels: TextMap;
  readonly ready: "True" | "False" | "Unknown";
  /** The node must not be an instance target. */
  readonly excluded: boolean;
}

export interface Pod extends Namespaced {
  readonly nodeName?: string;
  readonly labels: TextMap;
  readonly deleting: boolean;
  readonly containersReady: boolean;
  /** The pod's readiness gates for target health, with what their conditions say. */
  readonly gates: readonly {
    readonly type: string;
    readonly isOpen: boolean;
    readonly reason?: string;
    readonly message?: string;
  }[];
  /** The pod's own network interface, under security groups for pods. */
  readonly interfaceId?: string;
  readonly namedPorts: readonly { readonly name: string; readonly port: number }[];
}

export interface RawObject {
  metadata?: {
    uid?: string;
    name?: string;
    namespace?: string;
    generation?: number;
    creationTimestamp?: unknown;
    deletionTimestamp?: unknown;
    finalizers?: readonly string[];
    labels?: TextMap;
    /** A file may hold an unquoted number or boolean. */
    annotations?: Readonly<Record<string, string | number | boolean | null>>;
  };
}

interface RawCondition {
  type?: string;
  status?: string;
  reason?: string;
  message?: string;
}

interface RawConditions {
  conditions?: readonly RawCondition[];
}

export interface RawService extends RawObject {
  spec?: {
    type?: string;
    selector?: TextMap;
    externalName?: string;
    ports?: readonly {
      name?: string;
      port: number;
      targetPort?: number | string;
      nodePort?: number;
      appProtocol?: string;
    }[];
    ipFamilies?: readonly string[];
    externalTrafficPolicy?: string;
  };
}

export interface RawEndpointSlice extends RawObject {
  addressType?: string;
  ports?: readonly { name?: string; port?: number }[] | null;
  endpoints?:
    | readonly {
        addresses?: readonly string[];
        conditions?: { ready?: boolean; terminating?: boolean };
        targetRef?: { kind?: string; name?: string };
        nodeName?: string;
        zone?: string;
      }[]
    | null;
}

export interface RawNode extends RawObject {
  spec?: { providerID?: string; taints?: readonly { key?: string; effect?: string }[] };
  status?: RawConditions & { addresses?: readonly { type?: string; address?: string }[] };
}

export interface RawPod extends RawObject {
  spec?: {
    nodeName?: string;
    containers?: readonly RawContainer[];
    initContainers?: readonly RawContainer[];
    readinessGates?: readonly { conditionType: string }[];
  };
  status?: RawConditions;
}

interface RawContainer {
  ports?: readonly { name?: string; containerPort: number }[];
}

export function keyOf({ namespace, name }: { readonly namespace?: string; readonly name: string }): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

/** The first port with that number or name. */
export function portOf(service: Service, reference: number | string): ServicePort | undefined {
  return service.ports.find(({ name, port }) => reference === (typeof reference === "number" ? port : name));
}

export function projectEndpointSlice(raw: RawEndpointSlice): EndpointSlice {
  const isManaged =
    raw.metadata?.labels?.["endpointslice.kubernetes.io/managed-by"] === "endpointslice-controller.k8s.io";
  return {
    ...namespaced(raw),
    isManaged,
    service: raw.metadata?.labels?.["kubernetes.io/service-name"] ?? "",
    addressType: raw.addressType ?? "IPv4",
    ports: (raw.ports ?? []).map(({ name, port }) => ({ name: name ?? "", port })),
    endpoints: (raw.endpoints ?? []).flatMap(({ addresses, conditions, targetRef, nodeName, zone }) =>
      (addresses ?? []).slice(0, 1).map((address) => ({
        address,
        ready: conditions?.ready ?? true,
        terminating: conditions?.terminating ?? false,
        pod: targetRef?.kind === "Pod" ? targetRef.name : undefined,
        nodeName,
        ...(!isManaged && { zone }),
      })),
    ),
  };
}

const EXCLUDING_LABELS = [
  "node-role.kubernetes.io/master",
  "node.kubernetes.io/exclude-from-external-load-balancers",
  "alpha.service-controller.kubernetes.io/exclude-balancer",
];

export function projectNode(raw: RawNode): Node {
  const labels = raw.metadata?.labels ?? {};
  const ready = conditionOf(raw.status, "Ready").status;
  const isBeingRemoved = (raw.spec?.taints ?? []).some(
    ({ key, effect }) =>
      key === "ToBeDeletedByClusterAutoscaler" ||
      (key === "karpenter.sh/disrupted" && effect === "NoSchedule"),
  );
  return {
    ...named(raw),
    instanceId: /(?:^|\/)(i-[^/]+)$/.exec(raw.spec?.providerID ?? "")?.[1],
    zone: labels["topology.kubernetes.io/zone"],
    labels,
    ready: ready === "True" || ready === "Unknown" ? ready : "False",
    excluded:
      isBeingRemoved ||
      labels["eks.amazonaws.com/compute-type"] === "fargate" ||
      EXCLUDING_LABELS.some((label) => label in labels),
  };
}

export function projectPod(raw: RawPod): Pod {
  return {
    ...namespaced(raw),
    nodeName: raw.spec?.nodeName,
    labels: raw.metadata?.labels ?? {},
    deleting: Boolean(raw.metadata?.deletionTimestamp),
    containersReady: conditionOf(raw.status, "ContainersReady").status === "True",
    gates: (raw.spec?.readinessGates ?? []).flatMap(({ conditionType: type }) => {
      if (!type.startsWith(GATE_PREFIX)) return [];
      const { status, reason, message } = conditionOf(raw.status, type);
      return [status === "True" ? { type, isOpen: true } : { type, isOpen: false, reason, message }];
    }),
    interfaceId: interfaceOf(raw.metadata?.annotations?.["vpc.amazonaws.com/pod-eni"]),
    namedPorts: [...(raw.spec?.containers ?? []), ...(raw.spec?.initContainers ?? [])]
      .flatMap(({ ports }) => ports ?? [])
      .flatMap(({ name, containerPort: port }) => (name ? { name, port } : [])),
  };
}

const podInterfaces = z.array(z.object({ eniId: z.string().regex(/^eni-\w+$/) }));

function interfaceOf(annotation: unknown): string | undefined {
  if (typeof annotation !== "string") return undefined;
  try {
    return podInterfaces.parse(JSON.parse(annotation))[0]?.eniId;
  } catch {
    // Anyone who can create a pod can write this annotation. Without it the interface is found by address.
    return undefined;
  }
}

export function named({ metadata }: RawObject): Named {
  return { uid: metadata?.uid ?? "", name: metadata?.name ?? "" };
}

export function namespaced(raw: RawObject): Namespaced {
  return { ...named(raw), namespace: raw.metadata?.namespace ?? "default" };
}

function conditionOf(status: RawConditions | undefined, type: string): RawCondition {
  return status?.conditions?.find((condition) => condition.type === type) ?? {};
}
