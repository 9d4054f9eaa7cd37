// The addresses of a Service that are not its pods'. They can point anywhere in the VPC, so the operator must allow them.

import type { Problem } from "../spec/diagnostic.ts";
import { kindOfStack } from "../spec/member.ts";
import { keyOf, portOf, type EndpointSlice } from "../spec/objects.ts";
import type { Backend } from "../spec/alb.ts";
import type { TargetSources } from "./targets.ts";
import { quote } from "../spec/text.ts";

interface ExternalEndpoint {
  /** An address, or a DNS name. */
  readonly host: string;
  readonly port: number;
  readonly zone?: string;
  /** The pod that it names, and that does not exist. */
  readonly pod?: string;
}

interface ExternalEndpoints {
  readonly endpoints: readonly ExternalEndpoint[];
  /** Why the Service's external endpoints are left out, if they are. */
  readonly refusal?: Pick<Problem, "code" | "message">;
  /** Every endpoint names a pod that does not exist. That also happens for a moment whenever a pod is deleted. */
  readonly mayBeTransient?: boolean;
}

/** The endpoint of an ExternalName Service, or the endpoints of hand-written EndpointSlices that name no pod. */
export function externalEndpointsOf(
  backend: Backend,
  cluster: TargetSources,
  isAllowed: boolean,
  stackId = "",
): ExternalEndpoints {
  const service = cluster.service(backend.namespace, backend.service);
  const servicePort = service && portOf(service, backend.port);
  if (service === undefined || servicePort === undefined || backend.targetType !== "ip")
    return { endpoints: [] };

  const { externalName } = service;
  const { port, targetPort, name } = servicePort;
  const endpoints: ExternalEndpoint[] =
    externalName === undefined
      ? withoutPods(backend, name, cluster)
      : [{ host: externalName, port: typeof targetPort === "number" ? targetPort : port }];
  const subject = `Service ${keyOf(service)}`;

  const [, namespace] = /^[^.]+\.([^.]+)\.svc(?:\.cluster\.local)?\.?$/.exec(externalName ?? "") ?? [];
  if (namespace !== undefined) {
    const message =
      `${subject} is an alias of ${quote(externalName ?? "")}, and an ALB cannot reach a cluster IP. ` +
      (kindOfStack(stackId) === "group"
        ? `Name that Service in an Ingress in namespace ${namespace}; the same group.name puts both Ingresses on one ALB.`
        : `Name that Service and its namespace in the backendRef, and create a ReferenceGrant in ${namespace}.`);
    return { endpoints: [], refusal: { code: "ExternalNameUnresolved", message } };
  }
  if (isAllowed || endpoints.length === 0) return { endpoints };
  const cause = externalName === undefined ? "has endpoints that are not pods" : "is of type ExternalName";
  const message =
    `${subject} ${cause}. Such addresses can point anywhere in the VPC, so they are not registered. ` +
    "Give the Service a selector, or have the operator set --allow-external-targets.";
  const mayBeTransient = endpoints.every(({ pod }) => pod !== undefined);
  return { endpoints: [], refusal: { code: "ExternalTargetsNotAllowed", message }, mayBeTransient };
}

function withoutPods(backend: Backend, portName: string, cluster: TargetSources): ExternalEndpoint[] {
  const { namespace, service, ipAddressType } = backend;
  return cluster.endpointSlices(namespace, service).flatMap((slice) => {
    const { isManaged, addressType, ports } = slice;
    const port = ports.find(({ name }) => name === portName)?.port;
    if (isManaged || port === undefined || addressType.toLowerCase() !== ipAddressType) return [];
    return readyWithoutPods(slice, cluster).map(({ address, zone, pod }) => ({
      host: address,
      port,
      zone,
      pod,
    }));
  });
}

/** By the revision of a slice. */
const knownWithoutPods = new WeakMap<object, EndpointSlice["endpoints"]>();

function readyWithoutPods(slice: EndpointSlice, cluster: TargetSources): EndpointSlice["endpoints"] {
  const revision = cluster.revisionOf?.(slice) ?? {};
  const endpoints =
    knownWithoutPods.get(revision) ??
    slice.endpoints.filter(
      ({ ready, pod }) => ready && (pod === undefined || !cluster.pod(slice.namespace, pod)),
    );
  knownWithoutPods.set(revision, endpoints);
  return endpoints;
}
