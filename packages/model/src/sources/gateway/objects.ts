// The Gateway API's objects and LBC's configuration objects, cut down to the fields that shape an ALB.
// No status is kept but a Gateway's addresses, so that writing a status does not look like an edit.

import type { MemberId } from "../../spec/alb.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import type { Annotated, Named, Namespaced } from "../../spec/objects.ts";
import type { LabelSelector } from "../../spec/selector.ts";
import type { TextMap } from "../../spec/text.ts";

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
  /** Present if the listener could not be read. Only its name then counts. */
  readonly flaw?: Problem;
}

export interface Versioned<Kind extends string> extends Annotated {
  readonly kind: Kind;
  readonly generation: number;
  /** In the API server's format, which sorts by time. Empty for an object from a file. */
  readonly createdAt: string;
  /** The fields that could not be read, and that count as absent. Each makes the object invalid. */
  readonly flaws?: readonly Problem[];
}

export interface Finalized {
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

/** Sorts by age. An object from a file is not created yet, so it is the newest. */
export function ageOf({ createdAt }: { readonly createdAt: string }): string {
  return createdAt || "~";
}
