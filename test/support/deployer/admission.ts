// The API server's defaults, and the few of its refusals that a controller can run into.
import { ApiError } from "../../../packages/sandbox/src/cluster/api.ts";

const CLUSTER_SCOPED =
  /^(Namespace|Node|GatewayClass|IngressClass|IngressClassParams|ClusterRoleBinding|CustomResourceDefinition|ValidatingAdmissionPolicy\w*|\w+WebhookConfiguration)$/;
const ANNOTATIONS_BYTES = 256 * 1024;
const DATA_BYTES = 1024 * 1024;
const FIRST_NODE_PORT = 30_000;
const NODE_PORTS = 2768;

export const isNamespaced = (kind) => !CLUSTER_SCOPED.test(kind);

let nodePorts = 0;

const DEFAULTS = {
  Ingress(ingress) {
    ingress.status ??= { loadBalancer: {} };
    ingress.status.loadBalancer ??= {};
    if (ingress.status.loadBalancer.ingress?.length === 0) delete ingress.status.loadBalancer.ingress;
    for (const port of ingress.status.loadBalancer.ingress?.flatMap(({ ports = [] }) => ports) ?? [])
      port.protocol ??= "";
  },
  Namespace({ metadata }) {
    metadata.labels = { ...metadata.labels, "kubernetes.io/metadata.name": metadata.name };
  },
  Pod(pod) {
    pod.status ??= { phase: "Pending" };
    pod.spec.terminationGracePeriodSeconds ??= 30;
    for (const port of pod.spec.containers.flatMap(({ ports = [] }) => ports)) port.protocol ??= "TCP";
  },
  Secret(secret) {
    for (const [key, text] of Object.entries(secret.stringData ?? {}))
      secret.data = { ...secret.data, [key]: Buffer.from(text).toString("base64") };
    delete secret.stringData;
  },
  Service({ spec }, before) {
    spec.type ??= "ClusterIP";
    if (spec.type !== "ExternalName") spec.ipFamilies ??= ["IPv4"];
    for (const port of spec.ports ?? []) {
      port.protocol ??= "TCP";
      port.targetPort ??= port.port;
      if (!["NodePort", "LoadBalancer"].includes(spec.type)) continue;
      if (spec.allocateLoadBalancerNodePorts === false) continue;
      port.nodePort ??= before?.spec.ports.find(({ name }) => name === port.name)?.nodePort;
      port.nodePort ??= FIRST_NODE_PORT + 1000 + (nodePorts++ % (NODE_PORTS - 1000));
    }
  },
};

/** Gives a copy of the object as it would be stored, or throws. */
export function admit(sent, before) {
  const object = JSON.parse(JSON.stringify(sent));
  const { kind, metadata } = object;
  if (!isNamespaced(kind)) delete metadata.namespace;
  for (const field of ["annotations", "labels", "finalizers"])
    if (Object.keys(metadata[field] ?? {}).length === 0) delete metadata[field];
  DEFAULTS[kind]?.(object, before);

  const refuse = (problem) => {
    throw new ApiError(422, `${kind} "${metadata.name}" is invalid: ${problem}`);
  };
  if (Object.values(metadata.annotations ?? {}).some((value) => typeof value !== "string"))
    refuse("metadata.annotations: every value must be a string");
  if (bytesOf(Object.entries(metadata.annotations ?? {}).flat()) > ANNOTATIONS_BYTES)
    refuse(`metadata.annotations: Too long: may not be more than ${ANNOTATIONS_BYTES} bytes`);
  const binary = Object.values(object.binaryData ?? {}).map((text) => Buffer.from(text, "base64"));
  if (kind === "ConfigMap" && bytesOf([...Object.values(object.data ?? {}), ...binary]) > DATA_BYTES)
    refuse(`[]: Too long: may not be more than ${DATA_BYTES} bytes`);
  const isNew = (finalizer) => !before.metadata.finalizers?.includes(finalizer);
  if (before?.metadata.deletionTimestamp && metadata.finalizers?.some(isNew))
    refuse("metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted");
  return object;
}

function bytesOf(texts) {
  return texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
}
