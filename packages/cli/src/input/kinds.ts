// The kinds that shape an ALB, and what the API server would refuse in the values that the model reads.
import * as model from "@albedo/model";
import * as z from "zod";
import { gatewayKinds } from "./gateway-kinds.ts";
import {
  host,
  label,
  listOf,
  metadata,
  optional,
  portNumber,
  portReference,
  selector,
  subdomain,
  text,
  textMap,
  texts,
} from "./values.ts";

const backend = z
  .object({
    service: optional(
      z.object({
        name: label,
        port: z
          .object({ name: text, number: optional(portNumber) })
          .refine(({ name, number }) => !name !== !number, "Set either number or name."),
      }),
    ),
    resource: optional(z.object({})),
  })
  .refine(({ service, resource }) => !service !== !resource, "Set either service or resource.");

const path = z
  .object({ path: text, pathType: z.enum(["Prefix", "Exact", "ImplementationSpecific"]), backend })
  .refine((it) => it.path?.startsWith("/") || (!it.path && it.pathType === "ImplementationSpecific"), {
    path: ["path"],
    error: 'Start it with "/".',
  });

const ingress = z.object({
  metadata,
  spec: z
    .object({
      ingressClassName: optional(subdomain),
      defaultBackend: optional(backend),
      rules: listOf(
        z.object({
          host: optional(host),
          http: optional(z.object({ paths: z.array(path).min(1, "Add a path.") })),
        }),
      ),
      tls: listOf(z.object({ hosts: listOf(host), secretName: text })),
    })
    .refine(({ rules, defaultBackend }) => rules?.length || defaultBackend, "Add rules or a defaultBackend."),
  status: z
    .object({ loadBalancer: z.object({ ingress: listOf(z.object({ hostname: text })) }) })
    .optional()
    .catch(undefined),
});

const ingressClass = z.object({
  metadata,
  spec: z.object({
    controller: z.string(),
    parameters: optional(z.object({ apiGroup: text, kind: z.string(), name: z.string() })),
  }),
});

const pairs = listOf(z.object({ key: text, value: text }));
const classParams = z.object({
  metadata,
  spec: optional(
    z.object({
      namespaceSelector: selector,
      group: optional(z.object({ name: text })),
      loadBalancerName: text,
      scheme: text,
      ipAddressType: text,
      sslPolicy: text,
      certificateArn: texts,
      inboundCIDRs: texts,
      prefixListsIDs: texts,
      PrefixListsIDs: texts,
      sslRedirectPort: text,
      subnets: optional(z.object({ ids: texts, tags: optional(z.record(z.string(), z.array(z.string()))) })),
      targetType: text,
      wafv2AclArn: text,
      wafv2AclName: text,
      tags: pairs,
      loadBalancerAttributes: pairs,
      listeners: listOf(z.object({ protocol: text, port: optional(portNumber), listenerAttributes: pairs })),
      minimumLoadBalancerCapacity: optional(z.object({ capacityUnits: optional(z.int()) })),
      ipamConfiguration: optional(z.object({ ipv4IPAMPoolId: text })),
    } satisfies Record<keyof model.IngressClassParams["spec"], z.ZodType>),
  ),
});

const service = z.object({
  metadata,
  spec: z.object({
    type: optional(
      z
        .enum(["", "ClusterIP", "NodePort", "LoadBalancer", "ExternalName"])
        .transform((type) => type || undefined),
    ),
    ports: listOf(
      z.object({
        name: text,
        port: portNumber,
        targetPort: optional(portReference),
        nodePort: optional(z.int()),
        appProtocol: text,
      }),
    ),
    ipFamilies: texts,
    externalTrafficPolicy: text,
    externalName: text,
  }),
});

const secret = z.object({ metadata, data: textMap, stringData: textMap });

const networkingRule = z.object({
  from: z.array(
    z.object({
      securityGroup: optional(z.object({ groupID: z.string() })),
      ipBlock: optional(z.object({ cidr: z.string() })),
    }),
  ),
  ports: z.array(z.object({ protocol: optional(z.enum(["TCP", "UDP"])), port: optional(portReference) })),
});
const binding = z.object({
  metadata,
  spec: z.looseObject({
    serviceRef: z.object({ name: z.string(), port: portReference }),
    targetGroupARN: text,
    targetGroupName: text,
    targetType: optional(z.enum(["instance", "ip"])),
    nodeSelector: selector,
    networking: optional(z.object({ ingress: listOf(networkingRule) })),
  }),
});

const NETWORKING = "networking.k8s.io/v1";
const ELBV2 = "elbv2.k8s.aws/v1beta1";

/** Each schema validates an object, and returns it in the form that the model takes. */
export const kinds = {
  Ingress: { apiVersion: NETWORKING, schema: ingress.transform(model.projectIngress) },
  IngressClass: { apiVersion: NETWORKING, schema: ingressClass.transform(model.projectIngressClass) },
  IngressClassParams: { apiVersion: ELBV2, schema: classParams.transform(model.projectIngressClassParams) },
  Namespace: { apiVersion: "v1", schema: z.object({ metadata }).transform(model.projectNamespace) },
  Service: { apiVersion: "v1", schema: service.transform(model.projectService) },
  Secret: { apiVersion: "v1", schema: secret.transform(model.projectSecret) },
  TargetGroupBinding: { apiVersion: ELBV2, schema: binding.transform(model.projectTargetGroupBinding) },
  ...gatewayKinds,
};

export type KindName = keyof typeof kinds;
export type ObjectOf<Name extends KindName> = z.output<(typeof kinds)[Name]["schema"]>;

export const CLUSTER_SCOPED: readonly KindName[] = [
  "IngressClass",
  "IngressClassParams",
  "Namespace",
  "GatewayClass",
];

/** An older version that the cluster still serves, with the same schema. */
export const ALSO_SERVED: { [Name in KindName]?: string } = {
  TargetGroupBinding: "elbv2.k8s.aws/v1alpha1",
  GatewayClass: `${model.GATEWAY_API}/v1beta1`,
  Gateway: `${model.GATEWAY_API}/v1beta1`,
  HTTPRoute: `${model.GATEWAY_API}/v1beta1`,
  ReferenceGrant: `${model.GATEWAY_API}/v1beta1`,
  LoadBalancerConfiguration: `${model.CONFIGURATION_API}/v1beta1`,
  TargetGroupConfiguration: `${model.CONFIGURATION_API}/v1beta1`,
  ListenerRuleConfiguration: `${model.CONFIGURATION_API}/v1beta1`,
};

export function isKindName(name: string): name is KindName {
  return Object.hasOwn(kinds, name);
}
