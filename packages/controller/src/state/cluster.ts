import { Interner, types, type Reflector } from "@albedo/kube";
import * as model from "@albedo/model";
import { namespaceOf, type Watches } from "./watches.ts";

interface WatchedSlice extends model.EndpointSlice {
  readonly changedAt: number;
}

/** The Services, EndpointSlices, pods and nodes, as the watches last saw them. */
export class ClusterView {
  readonly #services: Reflector<model.RawService, model.Service, "namespace">;
  readonly #slices: Reflector<model.RawEndpointSlice, WatchedSlice, "service" | "pod">;
  readonly #nodes: Reflector<model.RawNode, model.Node>;
  readonly #pods: Reflector<model.RawPod, model.Pod, "node" | "namespace" | "atGates">;
  readonly #revisions = new WeakMap<model.EndpointSlice, object>();

  constructor(watches: Watches, namespace: string | undefined) {
    const endpointsChanged = (slices: readonly model.EndpointSlice[]): void => {
      for (const slice of slices) this.#revisions.delete(slice);
      for (const service of new Set(slices.flatMap(serviceOf))) watches.observer?.endpoints?.(service);
    };
    const slicesOf = (pod: model.Pod): WatchedSlice[] => this.#slices.by("pod", model.keyOf(pod));
    const shared = new Interner();
    this.#services = watches.add({
      type: types.service,
      namespace,
      project: model.projectService,
      indexes: { namespace: namespaceOf },
      onChange: (service) => watches.observer?.service?.(model.keyOf(service)),
    });
    this.#slices = watches.add({
      type: types.endpointSlice,
      namespace,
      project: (raw: model.RawEndpointSlice) => watchedSlice(raw, shared),
      indexes: { service: serviceOf, pod: podsOf },
      onChange: (slice, before) => endpointsChanged([slice, before ?? slice]),
    });
    this.#pods = watches.add({
      type: types.pod,
      namespace,
      isNumerous: true,
      project: (raw: model.RawPod) => compact(model.projectPod(raw), shared),
      indexes: {
        node: ({ nodeName }) => (nodeName ? [nodeName] : []),
        namespace: namespaceOf,
        atGates: (pod) => (isAtGates(pod) ? [pod.namespace] : []),
      },
      onChange(pod) {
        endpointsChanged(slicesOf(pod));
        if (isAtGates(pod)) watches.observer?.podAtGates?.(pod.namespace);
      },
    });
    this.#nodes = watches.add({
      type: types.node,
      isNumerous: true,
      project: model.projectNode,
      onChange: (node) => {
        watches.observer?.nodes?.();
        endpointsChanged(this.#pods.by("node", node.name).flatMap(slicesOf));
      },
    });
  }

  /** Asks the API server whether the namespace has Services that the watch has not delivered yet. */
  confirmMissingServices(namespace: string): Promise<void> {
    return this.#services.confirmAbsences({ namespace });
  }

  /** A backend with no Service, port or EndpointSlice loses all of its targets, so the API server is asked first. */
  async confirmMissingEndpoints({ namespace, service, port, targetType }: model.Backend): Promise<void> {
    const hasPort = (it: model.Service | undefined): boolean => Boolean(it && model.portOf(it, port));
    const fieldSelector = `metadata.name=${escaped(service)}`;
    if (!hasPort(this.service(namespace, service)))
      await this.#services.confirmAbsences({ namespace, fieldSelector }, hasPort);
    // Only the name of a Service that exists is sure to be a valid label value.
    if (targetType !== "ip" || !this.service(namespace, service)) return;
    const labelSelector = `kubernetes.io/service-name=${service}`;
    if (this.endpointSlices(namespace, service).length === 0)
      await this.#slices.confirmAbsences({ namespace, labelSelector });
  }

  readonly service = (namespace: string, name: string): model.Service | undefined =>
    this.#services.get(`${namespace}/${name}`);

  servicesIn(namespace: string): model.Service[] {
    return this.#services.by("namespace", namespace);
  }

  endpointSlices(namespace: string, service: string): WatchedSlice[] {
    return this.#slices.by("service", `${namespace}/${service}`);
  }

  revisionOf(slice: model.EndpointSlice): object {
    const revision = this.#revisions.get(slice) ?? {};
    this.#revisions.set(slice, revision);
    return revision;
  }

  nodes(): model.Node[] {
    return this.#nodes.list();
  }

  node(name: string): model.Node | undefined {
    return this.#nodes.get(name);
  }

  pod(namespace: string, name: string): model.Pod | undefined {
    return this.#pods.get(`${namespace}/${name}`);
  }

  podsIn(namespace: string): model.Pod[] {
    return this.#pods.by("namespace", namespace);
  }

  /** The pods that are ready, except for a readiness gate. */
  podsAtGates(namespace: string): model.Pod[] {
    return this.#pods.by("atGates", namespace);
  }
}

function watchedSlice(raw: model.RawEndpointSlice, shared: Interner): WatchedSlice {
  const { managedFields = [] } = (raw.metadata ?? {}) as { managedFields?: { time?: string }[] };
  const changedAt = Math.max(0, ...managedFields.map(({ time }) => Date.parse(time ?? "") || 0));
  const slice = model.projectEndpointSlice(raw);
  const endpoints = slice.endpoints.map((it) => ({ ...it, nodeName: shared.of(it.nodeName) }));
  return { ...slice, endpoints, changedAt };
}

/** The pods of a Deployment have equal labels, ports and gates. Sharing one copy of each saves memory. */
function compact(pod: model.Pod, shared: Interner): model.Pod {
  return {
    ...pod,
    namespace: shared.of(pod.namespace),
    nodeName: shared.of(pod.nodeName),
    labels: shared.of(pod.labels),
    gates: shared.of(pod.gates),
    namedPorts: shared.of(pod.namedPorts),
  };
}

/** A TargetGroupBinding can name its Service with any text. */
function escaped(fieldValue: string): string {
  return fieldValue.replaceAll(/[\\,=]/g, String.raw`\$&`);
}

function isAtGates({ containersReady, deleting, gates }: model.Pod): boolean {
  return containersReady && !deleting && gates.some(({ isOpen }) => !isOpen);
}

function serviceOf({ namespace, service }: model.EndpointSlice): string[] {
  return service ? [`${namespace}/${service}`] : [];
}

function podsOf({ namespace, endpoints }: model.EndpointSlice): string[] {
  return endpoints.flatMap(({ pod }) => (pod ? [`${namespace}/${pod}`] : []));
}
