// The targets that a target group should have.

import {
  portOf,
  type EndpointSlice,
  type Node,
  type Pod,
  type Service,
  type ServicePort,
} from "../spec/objects.ts";
import { selects } from "../spec/selector.ts";
import type { Backend } from "../spec/alb.ts";
import { rememberWeakly } from "../spec/collections.ts";
import { compare } from "../spec/text.ts";

export interface Target {
  /** An address, or an instance id. */
  readonly id: string;
  readonly port: number;
  /** The node that the target is on, if that is an EC2 instance. */
  readonly instanceId?: string;
  readonly interfaceId?: string;
  readonly zone?: string;
  /** Tells pods apart, because a new pod may reuse an address on another interface. */
  readonly podUid?: string;
  readonly namedPorts?: Pod["namedPorts"];
  /** A node with no ready pod of its own under `externalTrafficPolicy: Local`. It fails its checks by design. */
  readonly idle?: boolean;
}

export interface TargetSources {
  service(namespace: string, name: string): Service | undefined;
  endpointSlices(namespace: string, serviceName: string): readonly EndpointSlice[];
  nodes(): readonly Node[];
  node(name: string): Node | undefined;
  pod(namespace: string, name: string): Pod | undefined;
  /** Gives the same object until the slice, one of its pods or one of their nodes changes. */
  revisionOf?(slice: EndpointSlice): object;
}

interface Candidate {
  readonly target: Target;
  readonly ready: Node["ready"];
}

export function targetsOf(backend: Backend, cluster: TargetSources, { failsOpen = true } = {}): Target[] {
  const service = cluster.service(backend.namespace, backend.service);
  const port = service && portOf(service, backend.port);
  if (service === undefined || port === undefined) return [];

  const candidates =
    backend.targetType === "instance"
      ? nodesOf(backend, service, port, cluster)
      : podsOf(backend, service, port, cluster);
  // When every node is Unknown, it is likelier that the control plane is cut off than that all are down.
  const best = !failsOpen || candidates.some(({ ready }) => ready === "True") ? "True" : "Unknown";
  // The sort is stable, so of a target that is listed twice, the later one is kept.
  return candidates
    .filter(({ ready }) => ready === best)
    .sort(byEndpoint)
    .map(({ target }) => target)
    .filter(({ id, port: number }, at, all) => id !== all[at + 1]?.id || number !== all[at + 1]?.port);
}

function nodesOf(
  backend: Backend,
  service: Service,
  { nodePort }: ServicePort,
  cluster: TargetSources,
): Candidate[] {
  if (nodePort === undefined) return [];
  const selector = { matchLabels: backend.nodeLabels, matchExpressions: backend.nodeExpressions };
  const hosts = service.externalTrafficPolicy === "Local" ? hostsOf(service, cluster) : undefined;
  return cluster.nodes().flatMap(({ name, instanceId, zone, labels, ready, excluded }) => {
    if (excluded || instanceId === undefined || !selects(selector, labels)) return [];
    const idle = hosts !== undefined && !hosts.has(name);
    return [{ target: { id: instanceId, port: nodePort, instanceId, zone, ...(idle && { idle }) }, ready }];
  });
}

/** The names of the nodes that run a ready pod of the Service. */
function hostsOf({ namespace, name }: Service, cluster: TargetSources): Set<string | undefined> {
  const endpoints = cluster.endpointSlices(namespace, name).flatMap((slice) => slice.endpoints);
  return new Set(endpoints.filter(({ ready }) => ready).map(({ nodeName }) => nodeName));
}

function podsOf(
  backend: Backend,
  service: Service,
  servicePort: ServicePort,
  cluster: TargetSources,
): Candidate[] {
  const slices = cluster
    .endpointSlices(backend.namespace, backend.service)
    .filter(({ addressType }) => addressType.toLowerCase() === backend.ipAddressType);
  const lists = slices.map((slice) => {
    // A pod change touches one slice, so a Service with several keeps what was worked out from the others.
    const revision = slices.length > 1 ? cluster.revisionOf?.(slice) : undefined;
    const known = revision && candidatesOf(revision);
    const candidates =
      known?.get(servicePort) ?? podsIn(slice, service, servicePort, cluster).sort(byEndpoint);
    known?.set(servicePort, candidates);
    return candidates;
  });
  // `flat` takes milliseconds for thousands of pods.
  return ([] as Candidate[]).concat(...lists);
}

/** For one revision of a slice, by the port object, which is replaced whenever its Service changes. */
const candidatesOf = rememberWeakly((_revision: object) => new WeakMap<ServicePort, Candidate[]>());

function byEndpoint({ target: a }: Candidate, { target: b }: Candidate): number {
  return compare(a.id, b.id) || a.port - b.port;
}

function podsIn(
  slice: EndpointSlice,
  service: Service,
  servicePort: ServicePort,
  cluster: TargetSources,
): Candidate[] {
  const { ports, endpoints } = slice;
  // Where a slice that Kubernetes maintains disagrees with the Service or the pods, one of Albedo's watches is behind.
  // Slices that are written by hand can disagree permanently.
  const isManaged = slice.isManaged && Object.keys(service.selector ?? {}).length > 0;
  const named = ports.find(({ name }) => name === servicePort.name);
  const unclaimed = ports.filter(({ name }) => isManaged && !service.ports.some((it) => it.name === name));
  const candidates: Candidate[] = [];
  for (const endpoint of endpoints) {
    if (endpoint.pod === undefined) continue;
    const pod = cluster.pod(service.namespace, endpoint.pod);
    const port = (named ?? renamedPort(unclaimed, servicePort, pod))?.port;
    if (port === undefined || (pod === undefined && !isManaged)) continue;
    const nodeName = pod?.nodeName ?? endpoint.nodeName;
    const node = nodeName === undefined ? undefined : cluster.node(nodeName);
    const target = {
      id: endpoint.address,
      port,
      instanceId: node?.instanceId,
      interfaceId: pod?.interfaceId,
      zone: node?.zone,
      podUid: pod?.uid,
      namedPorts: pod?.namedPorts,
    };
    if (endpoint.ready) candidates.push({ target, ready: "True" });
    // A pod behind a readiness gate turns ready only after it has been registered.
    else if (pod?.containersReady && !endpoint.terminating && node)
      candidates.push({ target, ready: node.ready });
  }
  return candidates;
}

/** A Service's port and its slices' are renamed one after the other. In between, the ports are matched by number. */
function renamedPort(
  unclaimed: EndpointSlice["ports"],
  { targetPort }: ServicePort,
  pod: Pod | undefined,
): EndpointSlice["ports"][number] | undefined {
  const number = pod?.namedPorts.find(({ name }) => name === targetPort)?.port ?? targetPort;
  return unclaimed.find(({ port }) => port === number);
}
