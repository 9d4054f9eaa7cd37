// Stand-ins for the Gateway API's CRDs, so that the tests and the demo need no download.
// They check nothing and apply no default: an object is stored as it was written.
import type { KubeObject } from "./api.ts";
import type { Objects } from "./objects.ts";

const GROUP = "gateway.networking.k8s.io";

const KINDS = [
  { kind: "GatewayClass", plural: "gatewayclasses", scope: "Cluster" },
  { kind: "Gateway", plural: "gateways" },
  { kind: "ListenerSet", plural: "listenersets" },
  { kind: "HTTPRoute", plural: "httproutes" },
  { kind: "GRPCRoute", plural: "grpcroutes" },
  { kind: "ReferenceGrant", plural: "referencegrants", versions: ["v1", "v1beta1"], hasStatus: false },
];

// The API server refuses a CRD in a k8s.io group without this annotation.
const APPROVAL = { "api-approved.kubernetes.io": "unapproved, for local tests only" };

export const GATEWAY_CRDS: readonly KubeObject[] = KINDS.map(
  ({ kind, plural, scope = "Namespaced", versions = ["v1"], hasStatus = true }) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}`, annotations: APPROVAL },
    spec: {
      group: GROUP,
      scope,
      names: { kind, plural },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: name === versions.at(-1),
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
        subresources: hasStatus ? { status: {} } : {},
      })),
    },
  }),
);

/** Resolves once the cluster serves every version of every kind. */
export function installGatewayCrds(cluster: Pick<Objects, "apply">): Promise<void> {
  return cluster.apply(GATEWAY_CRDS);
}
