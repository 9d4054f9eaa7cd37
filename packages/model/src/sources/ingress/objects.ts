// Ingresses, their classes and their Services, cut down to the fields that shape an ALB.

import {
  named,
  namespaced,
  type Annotated,
  type Named,
  type Namespaced,
  type RawObject,
  type RawService,
  type Service,
} from "../../spec/objects.ts";
import { foreignGuardsIn } from "./annotations/foreign-guards.ts";
import { ALBEDO_PREFIX, hasOwnPrefix, misspeltIn } from "./annotations/prefixes.ts";

export const CLASS_ANNOTATION = "kubernetes.io/ingress.class";
/** cert-manager gives this label, with the value `true`, to the pod, Service and Ingress of an HTTP-01 challenge. */
export const SOLVER_LABEL = "acme.cert-manager.io/http01-solver";

export interface Ingress extends Namespaced, Annotated {
  readonly generation: number;
  /** Its creationTimestamp, which a file may lack. */
  readonly createdAt?: string;
  readonly deleting: boolean;
  readonly finalizers: readonly string[];
  /** The names of the annotations by which the Ingress asks another ingress controller to limit access. */
  readonly foreignGuards?: readonly string[];
  /** It has `SOLVER_LABEL`. */
  readonly isSolver?: true;
  /** The status annotation, but only if it reports InvalidHost. */
  readonly invalidHostStatus?: string;
  readonly className?: string;
  readonly defaultBackend?: IngressBackend;
  readonly rules: readonly { readonly host?: string; readonly paths: readonly IngressPath[] }[];
  readonly tlsHosts: readonly string[];
  /** The entries of `spec.tls` that name a Secret, each with its position. Absent if there is none. */
  readonly tlsSecrets?: readonly {
    readonly name: string;
    readonly hosts: readonly string[];
    readonly index: number;
  }[];
  /** `status.loadBalancer`. */
  readonly published: readonly { readonly hostname: string; readonly ports: readonly number[] }[];
}

export interface IngressPath {
  readonly path: string;
  readonly pathType: string;
  readonly backend: IngressBackend;
}

export interface IngressBackend {
  /** Absent when the backend is some other kind of resource. */
  readonly service?: { readonly name: string; readonly port: number | string };
}

export interface IngressClass extends Named, Annotated {
  readonly controller: string;
  readonly isDefault: boolean;
  readonly parameters?: { readonly apiGroup?: string; readonly kind: string; readonly name: string };
}

interface RawBackend {
  service?: { name?: string; port?: { name?: string; number?: number } };
}

export interface RawIngress extends RawObject {
  spec?: {
    ingressClassName?: string;
    defaultBackend?: RawBackend;
    rules?: readonly {
      host?: string;
      http?: { paths?: readonly { path?: string; pathType?: string; backend?: RawBackend }[] };
    }[];
    tls?: readonly { hosts?: readonly string[]; secretName?: string }[];
  };
  status?: {
    loadBalancer?: { ingress?: readonly { hostname?: string; ports?: readonly { port: number }[] }[] };
  };
}

export interface RawIngressClass extends RawObject {
  spec?: { controller?: string; parameters?: { apiGroup?: string; kind: string; name: string } };
}

export function projectIngress(raw: RawIngress): Ingress {
  const { metadata, spec, status } = raw;
  const foreignGuards = foreignGuardsIn(metadata?.annotations ?? {});
  const reported = String(metadata?.annotations?.[`${ALBEDO_PREFIX}status`] ?? "");
  const tlsSecrets = (spec?.tls ?? []).flatMap(({ secretName: name, hosts }, index) =>
    name ? [{ name, hosts: hosts ?? [], index }] : [],
  );
  return {
    ...namespaced(raw),
    generation: metadata?.generation ?? 1,
    ...(typeof metadata?.creationTimestamp === "string" && { createdAt: metadata.creationTimestamp }),
    deleting: Boolean(metadata?.deletionTimestamp),
    finalizers: metadata?.finalizers ?? [],
    ...annotationsOf(raw),
    ...(foreignGuards.length > 0 && { foreignGuards }),
    ...solverMarkOf(raw),
    ...(reported.includes('"code":"InvalidHost"') && { invalidHostStatus: reported }),
    className: spec?.ingressClassName ?? undefined,
    defaultBackend: spec?.defaultBackend ? projectBackend(spec.defaultBackend) : undefined,
    rules: (spec?.rules ?? []).map(({ host, http }) => ({
      host: host || undefined,
      paths: (http?.paths ?? []).map(({ path, pathType, backend }) => ({
        path: path ?? "",
        pathType: pathType ?? "ImplementationSpecific",
        backend: projectBackend(backend),
      })),
    })),
    tlsHosts: (spec?.tls ?? []).flatMap(({ hosts }) => hosts ?? []),
    ...(tlsSecrets.length > 0 && { tlsSecrets }),
    published: (status?.loadBalancer?.ingress ?? []).map(({ hostname, ports }) => ({
      hostname: hostname ?? "",
      ports: (ports ?? []).map(({ port }) => port),
    })),
  };
}

export function projectIngressClass(raw: RawIngressClass): IngressClass {
  const parameters = raw.spec?.parameters;
  return {
    ...named(raw),
    controller: raw.spec?.controller ?? "",
    isDefault: String(raw.metadata?.annotations?.["ingressclass.kubernetes.io/is-default-class"]) === "true",
    ...annotationsOf(raw),
    parameters: parameters
      ? { apiGroup: parameters.apiGroup, kind: parameters.kind, name: parameters.name }
      : undefined,
  };
}

export function projectService(raw: RawService): Service {
  return {
    ...namespaced(raw),
    ...annotationsOf(raw),
    ...solverMarkOf(raw),
    type: raw.spec?.type ?? "ClusterIP",
    selector: raw.spec?.selector ?? undefined,
    ...(raw.spec?.type === "ExternalName" && { externalName: raw.spec.externalName }),
    ports: (raw.spec?.ports ?? []).map(({ name, port, targetPort, nodePort, appProtocol }) => ({
      name: name ?? "",
      port,
      targetPort: targetPort || port,
      nodePort: nodePort || undefined,
      ...(appProtocol === "kubernetes.io/h2c" && { isH2c: true as const }),
    })),
    ipFamilies: raw.spec?.ipFamilies ?? [],
    externalTrafficPolicy: raw.spec?.externalTrafficPolicy === "Local" ? "Local" : "Cluster",
  };
}

function solverMarkOf({ metadata }: RawObject): Pick<Ingress, "isSolver"> {
  return metadata?.labels?.[SOLVER_LABEL] === "true" ? { isSolver: true } : {};
}

/** Leaves out the status annotation, so that writing it does not look like an edit. */
function annotationsOf({ metadata }: RawObject): Annotated {
  const annotations = Object.fromEntries(
    Object.entries(metadata?.annotations ?? {})
      .filter(([key]) => hasOwnPrefix(key) || key === CLASS_ANNOTATION)
      .filter(([key]) => key !== `${ALBEDO_PREFIX}status`)
      .map(([key, value]) => [key, String(value ?? "")]),
  );
  const misspeltAnnotations = misspeltIn(metadata?.annotations ?? {});
  return { annotations, ...(misspeltAnnotations.length > 0 && { misspeltAnnotations }) };
}

function projectBackend(raw: RawBackend | undefined): IngressBackend {
  const service = raw?.service;
  if (!service) return {};
  return { service: { name: service.name ?? "", port: service.port?.name || (service.port?.number ?? 0) } };
}
