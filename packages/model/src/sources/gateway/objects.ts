// The Gateway API's objects and LBC's configuration objects, cut down to the fields that shape an ALB.
// No status is kept but a Gateway's addresses, so that writing a status does not look like an edit.

import type { MemberId } from "../../spec/alb.ts";
import {
  named,
  namespaced,
  type Annotated,
  type Named,
  type Namespaced,
  type RawObject,
} from "../../spec/objects.ts";
import type { LabelSelector } from "../../spec/selector.ts";
import type { TextMap } from "../../spec/text.ts";
import { hasOwnPrefix } from "../ingress/annotations/prefixes.ts";

export const GATEWAY_API = "gateway.networking.k8s.io";
export const CONFIGURATION_API = "gateway.k8s.aws";
export const GATEWAY_CONTROLLER = "gateway.k8s.aws/alb";

export type RouteKind = "HTTPRoute" | "GRPCRoute";
export type ConfigurationKind =
  | "LoadBalancerConfiguration"
  | "TargetGroupConfiguration"
  | "ListenerRuleConfiguration";

/** How one object names another. Each use has its own defaults for the absent fields. */
export interface Reference {
  readonly group?: string;
  readonly kind?: string;
  readonly namespace?: string;
  readonly name: string;
}

export interface ParentReference extends Reference {
  readonly sectionName?: string;
  readonly port?: number;
}

export interface AllowedNamespaces {
  readonly from?: string;
  readonly selector?: LabelSelector;
}

export interface DeclaredListener {
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
  readonly hostname?: string;
  readonly tls?: { readonly mode?: string; readonly certificateRefs?: readonly Reference[] };
  readonly allowedRoutes?: {
    readonly namespaces?: AllowedNamespaces;
    readonly kinds?: readonly { readonly group?: string; readonly kind: string }[];
  };
}

interface Versioned<Kind extends string> extends Annotated {
  readonly kind: Kind;
  readonly generation: number;
  /** In the API server's format, which sorts by time. Empty for an object from a file. */
  readonly createdAt: string;
}

interface Finalized {
  readonly deleting: boolean;
  readonly finalizers: readonly string[];
}

export interface GatewayClass extends Named, Versioned<"GatewayClass">, Finalized {
  readonly controller: string;
  readonly parametersRef?: Reference;
}

interface ClientValidation {
  readonly validation?: object;
}

export interface Gateway extends Namespaced, Versioned<"Gateway">, Finalized {
  readonly className: string;
  readonly listeners: readonly DeclaredListener[];
  readonly allowedListeners?: AllowedNamespaces;
  readonly infrastructure?: {
    readonly parametersRef?: Reference;
    readonly labels?: TextMap;
    readonly annotations?: TextMap;
  };
  readonly asksForAddresses: boolean;
  readonly tls?: {
    readonly backend?: object;
    readonly frontend?: {
      readonly default?: ClientValidation;
      readonly perPort?: readonly { readonly port: number; readonly tls?: ClientValidation }[];
    };
  };
  /** The hostnames in its status. */
  readonly published: readonly string[];
}

export interface ListenerSet extends Namespaced, Versioned<"ListenerSet"> {
  readonly parentRef: Reference;
  readonly listeners: readonly DeclaredListener[];
}

export interface GatewayRoute extends Namespaced, Versioned<RouteKind> {
  readonly parentRefs: readonly ParentReference[];
  readonly hostnames: readonly string[];
  /** As written. `routes/rules.ts` reads them. */
  readonly rules: readonly unknown[];
}

export interface ReferenceGrant extends Namespaced {
  readonly from: readonly { readonly group?: string; readonly kind: string; readonly namespace: string }[];
  readonly to: readonly { readonly group?: string; readonly kind: string; readonly name?: string }[];
}

export interface Configuration extends Namespaced, Versioned<ConfigurationKind>, Finalized {
  /** As written. The files in `configuration/` read it. */
  readonly spec: object;
}

export interface RawGatewayClass extends RawObject {
  spec?: { controllerName?: string; parametersRef?: Reference };
}

export interface RawGateway extends RawObject {
  spec?: Partial<Pick<Gateway, "listeners" | "infrastructure" | "tls">> & {
    gatewayClassName?: string;
    allowedListeners?: { namespaces?: AllowedNamespaces };
    addresses?: readonly unknown[];
  };
  status?: { addresses?: readonly { value?: string }[] };
}

export interface RawListenerSet extends RawObject {
  spec?: Partial<Pick<ListenerSet, "parentRef" | "listeners">>;
}

export interface RawGatewayRoute extends RawObject {
  spec?: Partial<Pick<GatewayRoute, "parentRefs" | "hostnames" | "rules">>;
}

export interface RawReferenceGrant extends RawObject {
  spec?: Partial<Pick<ReferenceGrant, "from" | "to">>;
}

export interface RawConfiguration extends RawObject {
  spec?: object;
}

/** Unique among all of these objects. For a route it is also the member's id. */
export function idOf(object: {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}): MemberId {
  return `${object.namespace ?? ""}/${object.kind}/${object.name}`;
}

/** Such as `HTTPRoute shop/web`. */
export function describe({
  kind,
  namespace,
  name,
}: {
  kind: string;
  namespace?: string;
  name: string;
}): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

export function projectGatewayClass(raw: RawGatewayClass): GatewayClass {
  const { controllerName: controller = "", parametersRef } = raw.spec ?? {};
  return { ...named(raw), ...versioned("GatewayClass", raw), ...finalized(raw), controller, parametersRef };
}

export function projectGateway(raw: RawGateway): Gateway {
  const { gatewayClassName, listeners, allowedListeners, infrastructure, addresses, tls } = raw.spec ?? {};
  return {
    ...namespaced(raw),
    ...versioned("Gateway", raw),
    ...finalized(raw),
    className: gatewayClassName ?? "",
    listeners: listeners ?? [],
    allowedListeners: allowedListeners?.namespaces,
    infrastructure,
    asksForAddresses: Boolean(addresses?.length),
    tls,
    published: (raw.status?.addresses ?? []).flatMap(({ value }) => value?.toLowerCase() ?? []),
  };
}

export function projectListenerSet(raw: RawListenerSet): ListenerSet {
  const { parentRef, listeners } = raw.spec ?? {};
  return {
    ...namespaced(raw),
    ...versioned("ListenerSet", raw),
    parentRef: parentRef ?? { name: "" },
    listeners: listeners ?? [],
  };
}

export function projectRoute(kind: RouteKind, raw: RawGatewayRoute): GatewayRoute {
  const { parentRefs, hostnames, rules } = raw.spec ?? {};
  return {
    ...namespaced(raw),
    ...versioned(kind, raw),
    parentRefs: parentRefs ?? [],
    hostnames: (hostnames ?? []).map((hostname) => hostname.toLowerCase()),
    // An HTTPRoute's schema gives it one rule that matches every request.
    rules: rules ?? (kind === "HTTPRoute" ? [{}] : []),
  };
}

export function projectReferenceGrant(raw: RawReferenceGrant): ReferenceGrant {
  return { ...namespaced(raw), from: raw.spec?.from ?? [], to: raw.spec?.to ?? [] };
}

export function projectConfiguration(kind: ConfigurationKind, raw: RawConfiguration): Configuration {
  return { ...namespaced(raw), ...versioned(kind, raw), ...finalized(raw), spec: raw.spec ?? {} };
}

function versioned<Kind extends string>(kind: Kind, { metadata = {} }: RawObject): Versioned<Kind> {
  const { generation = 1, creationTimestamp, annotations } = metadata;
  const isRead = (key: string): boolean =>
    hasOwnPrefix(key) ||
    key === `${CONFIGURATION_API}/dry-run` ||
    key.startsWith(`${CONFIGURATION_API}.addon.`);
  return {
    kind,
    generation,
    createdAt: typeof creationTimestamp === "string" ? creationTimestamp : "",
    annotations: Object.fromEntries(
      Object.entries(annotations ?? {}).flatMap(([key, value]) =>
        isRead(key) ? [[key, String(value ?? "")]] : [],
      ),
    ),
  };
}

function finalized({ metadata }: RawObject): Finalized {
  return { deleting: Boolean(metadata?.deletionTimestamp), finalizers: metadata?.finalizers ?? [] };
}
