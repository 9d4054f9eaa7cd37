// Reads the Gateway API's objects. Files and some CRDs validate nothing, so any field may have the wrong type.

import { uniqBy } from "es-toolkit";
import type { Problem } from "../../spec/diagnostic.ts";
import { named, namespaced, type RawObject } from "../../spec/objects.ts";
import { integer, matching } from "../../spec/syntax.ts";
import {
  anyText,
  convert,
  fields,
  listOf,
  optional,
  refuse,
  scalar,
  textMap,
  under,
  type Fields,
  type Shape,
} from "../common/json.ts";
import { hasOwnPrefix } from "../ingress/annotations/prefixes.ts";
import { labelSelector, read, unread, UNSUPPORTED, withDefault } from "./fields.ts";
import {
  CONFIGURATION_API,
  type Configuration,
  type ConfigurationKind,
  type DeclaredListener,
  type Finalized,
  type Gateway,
  type GatewayClass,
  type GatewayRoute,
  type ListenerSet,
  type ReferenceGrant,
  type RouteKind,
  type Versioned,
} from "./objects.ts";

export interface RawGatewayObject extends RawObject {
  spec?: unknown;
  status?: unknown;
}

const text = optional(anyText);
/** `listeners.ts` checks the range, so that a bad port harms only its listener. */
const port = scalar(integer(-(2 ** 31), 2 ** 31 - 1));
const anyObject: Shape<object> = (value, place) =>
  typeof value === "object" && value !== null ? value : refuse(place, "is not an object");

const referenceFields = { group: text, kind: text, namespace: text, name: anyText };
const reference = fields(referenceFields);
const allowedNamespaces = optional(fields({ from: text, selector: optional(labelSelector) }));
const clientValidation = optional(fields({ validation: optional(anyObject) }));

const listener = fields({
  name: scalar(matching(/^[^/]+$/, "a listener's name")),
  port,
  protocol: anyText,
  hostname: text,
  tls: optional(fields({ mode: text, certificateRefs: optional(listOf(reference)), options: unread })),
  allowedRoutes: optional(
    fields({
      namespaces: allowedNamespaces,
      kinds: optional(listOf(fields({ group: text, kind: anyText }))),
    }),
  ),
});

/** Each listener is read alone, so that a bad field harms only its listener. */
const anyListener: Shape<DeclaredListener> = (written, { path }) => {
  const { value, error } = read(listener, written, { code: UNSUPPORTED, path });
  if (value) return value;
  const { name } = (written ?? {}) as { name?: unknown };
  return { name: typeof name === "string" ? name : path, port: 0, protocol: "", flaw: error };
};

const listeners = convert(listOf(anyListener), (all, place) =>
  uniqBy(all, ({ name }) => name).length === all.length
    ? all
    : refuse(place, "has two listeners with one name", "Rename one."),
);

const CLASS = { controllerName: anyText, parametersRef: reference };

const GATEWAY = {
  gatewayClassName: anyText,
  listeners,
  allowedListeners: under("namespaces", allowedNamespaces),
  infrastructure: fields({
    parametersRef: optional(reference),
    labels: optional(textMap),
    annotations: optional(textMap),
  }),
  addresses: listOf(unread),
  tls: fields({
    backend: optional(anyObject),
    frontend: optional(
      fields({
        default: clientValidation,
        perPort: optional(listOf(fields({ port, tls: clientValidation }))),
      }),
    ),
  }),
};

const ADDRESSES = { addresses: listOf(fields({ type: unread, value: withDefault(anyText, "") })) };

const LISTENER_SET = { parentRef: reference, listeners };

const ROUTE = {
  parentRefs: listOf(fields({ ...referenceFields, sectionName: text, port: optional(port) })),
  hostnames: listOf(anyText),
  rules: listOf(unread),
};

const GRANT = {
  from: listOf(fields({ group: text, kind: anyText, namespace: anyText })),
  to: listOf(fields({ group: text, kind: anyText, name: text })),
};

export function projectGatewayClass(raw: RawGatewayObject): GatewayClass {
  const { controllerName: controller = "", ...spec } = eachOf(CLASS, raw.spec);
  return { ...named(raw), ...versioned("GatewayClass", raw), ...finalized(raw), controller, ...spec };
}

export function projectGateway(raw: RawGatewayObject): Gateway {
  const { gatewayClassName: className = "", addresses = [], ...spec } = eachOf(GATEWAY, raw.spec);
  const { addresses: published = [] } = eachOf(ADDRESSES, raw.status);
  return {
    ...namespaced(raw),
    ...versioned("Gateway", raw),
    ...finalized(raw),
    className,
    listeners: [],
    ...spec,
    asksForAddresses: addresses.length > 0,
    published: published.flatMap(({ value }) => value.toLowerCase() || []),
  };
}

export function projectListenerSet(raw: RawGatewayObject): ListenerSet {
  const spec = { parentRef: { name: "" }, listeners: [], ...eachOf(LISTENER_SET, raw.spec) };
  return { ...namespaced(raw), ...versioned("ListenerSet", raw), ...spec };
}

export function projectRoute(kind: RouteKind, raw: RawGatewayObject): GatewayRoute {
  const { hostnames = [], ...spec } = eachOf(ROUTE, raw.spec);
  return {
    ...namespaced(raw),
    ...versioned(kind, raw),
    parentRefs: [],
    hostnames: hostnames.map((hostname) => hostname.toLowerCase()),
    // An HTTPRoute's schema gives it one rule that matches every request.
    rules: kind === "HTTPRoute" ? [{}] : [],
    ...spec,
  };
}

/** A grant that cannot be read grants nothing. */
export function projectReferenceGrant(raw: RawGatewayObject): ReferenceGrant {
  const { from = [], to = [] } = eachOf(GRANT, raw.spec);
  return { ...namespaced(raw), from, to };
}

export function projectConfiguration(kind: ConfigurationKind, raw: RawGatewayObject): Configuration {
  return { ...namespaced(raw), ...versioned(kind, raw), ...finalized(raw), spec: raw.spec ?? {} };
}

/** Reads each field alone, so that an object with a bad field still tells which Gateway it belongs to. */
function eachOf<Shapes extends Record<string, Shape<unknown>>>(
  shapes: Shapes,
  spec: unknown,
): Partial<Fields<Shapes>> & { readonly flaws?: readonly Problem[] } {
  const flaws: Problem[] = [];
  const given = Object.entries(shapes).flatMap(([name, shape]) => {
    const written = (spec as Record<string, unknown> | null | undefined)?.[name];
    const { value, error } = read(optional(shape), written, { code: UNSUPPORTED, path: `spec.${name}` });
    if (error) flaws.push(error);
    return value === undefined ? [] : [[name, value] as const];
  });
  return { ...(Object.fromEntries(given) as Partial<Fields<Shapes>>), ...(flaws.length > 0 && { flaws }) };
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
        isRead(key)
          ? [[key, typeof value === "string" ? value : value === null ? "" : JSON.stringify(value)]]
          : [],
      ),
    ),
  };
}

function finalized({ metadata }: RawObject): Finalized {
  return { deleting: Boolean(metadata?.deletionTimestamp), finalizers: metadata?.finalizers ?? [] };
}
