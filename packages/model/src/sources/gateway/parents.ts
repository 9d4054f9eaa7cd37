// Which listeners each of a route's parentRefs attaches it to, and which hosts the route then gets on each port.

import { uniq } from "es-toolkit";
import type { MemberId, Protocol } from "../../spec/alb.ts";
import { groupBy, rememberWeakly } from "../../spec/collections.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import type { ListenPort } from "../../spec/ports.ts";
import type { Settings } from "../../spec/settings.ts";
import type { TextMap } from "../../spec/text.ts";
import { wildcardsOver } from "../../routing/hosts.ts";
import { allowsNamespace, type LabelsOf } from "./grants.ts";
import { intersect, overlaps, type Hostname } from "./hostnames.ts";
import type { GatewayListener } from "./listeners.ts";
import {
  describe,
  GATEWAY_API,
  idOf,
  type Gateway,
  type GatewayRoute,
  type ParentReference,
  type Reference,
} from "./objects.ts";

export interface Parent {
  readonly reference: ParentReference;
  readonly listeners: readonly MemberId[];
  /** Why there is no such listener. The code is the API's reason. */
  readonly refusal?: Problem;
}

/** A route that names one Gateway or its ListenerSets. */
export interface ChildRoute {
  readonly route: GatewayRoute;
  readonly parents: readonly Parent[];
  /** Those of its namespace. */
  readonly labels: TextMap;
}

/** The hosts that a route gets on one port. */
export interface PortHosts extends ListenPort {
  readonly hosts: ReadonlyMap<Hostname, GatewayListener>;
}

/** The id of the Gateway or ListenerSet. Undefined for a parent of another API, such as a mesh's Service. */
export function parentIdOf(reference: Reference, childNamespace: string): string | undefined {
  const { group = GATEWAY_API, kind = "Gateway", namespace = childNamespace, name } = reference;
  return group === GATEWAY_API ? idOf({ kind, namespace, name }) : undefined;
}

const byObject = rememberWeakly((listeners: readonly GatewayListener[]) =>
  groupBy(listeners, ({ declaredBy }): string | undefined => idOf(declaredBy)),
);

/** `parentIds` are those of the Gateway and of all ListenerSets that name it. */
export function childOf(
  route: GatewayRoute,
  parentIds: ReadonlySet<string | undefined>,
  listeners: readonly GatewayListener[],
  labelsOf: LabelsOf,
): ChildRoute {
  const labels = labelsOf(route.namespace);
  const parents = route.parentRefs.flatMap((reference, at): Parent[] => {
    const id = parentIdOf(reference, route.namespace);
    if (!parentIds.has(id)) return [];
    const { kind = "Gateway", namespace = route.namespace, name, sectionName, port } = reference;
    const parent = describe({ kind, namespace, name });
    const named = (byObject(listeners).get(id) ?? []).filter(
      (it) => it.name === (sectionName ?? it.name) && it.port === (port ?? it.port),
    );
    const admitting = named.filter((it) => admits(it, { route, labels }));
    const matching = admitting.filter(({ hostname }) => overlaps(hostname, route.hostnames));
    if (matching.length > 0) return [{ reference, listeners: matching.map(({ member }) => member) }];
    const field = ["spec", "parentRefs", at];
    const refusal =
      admitting.length > 0
        ? noHostname(parent, admitting)
        : named.length > 0
          ? { ...notAllowed(parent, route, named), field }
          : { ...noListener(parent), field };
    return [{ reference, listeners: [], refusal }];
  });
  return { route, parents, labels };
}

/** Whether the listener admits the route's kind and namespace, whether or not the route names it. */
export function admits(
  { supportedKinds, allowedNamespaces, declaredBy }: GatewayListener,
  { route, labels }: Pick<ChildRoute, "route" | "labels">,
): boolean {
  return (
    supportedKinds.includes(route.kind) &&
    allowsNamespace(allowedNamespaces, declaredBy.namespace, route.namespace, () => labels)
  );
}

export function isAttached({ parents }: ChildRoute): boolean {
  return parents.some(({ refusal }) => !refusal);
}

const byMember = rememberWeakly(
  (listeners: readonly GatewayListener[]) => new Map(listeners.map((it) => [it.member, it])),
);

const byPortAndHost = rememberWeakly(
  (listeners: readonly GatewayListener[]) =>
    new Map(listeners.filter(({ refusal }) => !refusal).map((it) => [`${it.port} ${it.hostname ?? ""}`, it])),
);

type ListenerTest = (listener: GatewayListener) => boolean;

/** The listener that gets a host's requests: of the valid ones on that port that count, that with the most specific hostname. */
export function listenerFor(
  listeners: readonly GatewayListener[],
  port: number,
  host: Hostname,
  counts: ListenerTest = () => true,
): GatewayListener | undefined {
  const hostnames = host === undefined ? [""] : [host, ...wildcardsOver(host), ""];
  return hostnames.map((it) => byPortAndHost(listeners).get(`${port} ${it}`)).find((it) => it && counts(it));
}

/**
 * Whether a listener with a more specific hostname takes that host from the route, as the API has it. Where hosts are
 * owned, another tenant's ListenerSet does not: ownership decides between the two namespaces' routes instead.
 */
export function takesHostsFrom(
  route: GatewayRoute,
  { hostOwnership }: Pick<Settings, "hostOwnership">,
  gateway: Gateway,
): ListenerTest {
  return ({ declaredBy: { namespace } }) =>
    hostOwnership !== "enforce" || namespace === gateway.namespace || namespace === route.namespace;
}

/** The valid ones. */
export function attachedListeners(
  parents: readonly Parent[],
  listeners: readonly GatewayListener[],
): GatewayListener[] {
  return uniq(parents.flatMap((it) => it.listeners))
    .flatMap((member) => byMember(listeners).get(member) ?? [])
    .filter(({ refusal }) => !refusal);
}

/** By ascending port. A host is left out where its requests belong to a listener that the route is not attached to. */
export function hostsByPort(
  { route, parents }: ChildRoute,
  listeners: readonly GatewayListener[],
  { isServed, takesHosts }: Readonly<Record<"isServed" | "takesHosts", ListenerTest>>,
): PortHosts[] {
  const attached = new Set(attachedListeners(parents, listeners));
  const counts: ListenerTest = (it) => attached.has(it) || takesHosts(it);
  const own = [...attached].filter(isServed);
  const ports = [...groupBy(own, ({ port }) => port)].sort(([a], [b]) => a - b);
  return ports.flatMap(([port, onPort]) => {
    const hosts = onPort.flatMap((listener) =>
      intersect(listener.hostname, route.hostnames)
        .filter((host) => listenerFor(listeners, port, host, counts) === listener)
        .map((host) => [host, listener] as const),
    );
    return hosts.length > 0
      ? [{ port, protocol: onPort[0]?.protocol as Protocol, hosts: new Map(hosts) }]
      : [];
  });
}

function noListener(parent: string): Omit<Problem, "field"> {
  return {
    code: "NoMatchingParent",
    message: `${parent} has no accepted listener that fits this reference.`,
    fix: "Correct sectionName or port, or remove them. For a ListenerSet, also check its status.",
  };
}

function notAllowed(
  parent: string,
  { kind, namespace }: GatewayRoute,
  named: readonly GatewayListener[],
): Omit<Problem, "field"> {
  const code = "NotAllowedByListeners";
  if (named.some(({ supportedKinds }) => supportedKinds.includes(kind))) {
    const message = `${parent} admits no routes of namespace ${namespace} there.`;
    return {
      code,
      message,
      fix: "Have its owner add the namespace to the listener's allowedRoutes.namespaces.",
    };
  }
  const need =
    kind === "GRPCRoute"
      ? "an HTTPS listener, as an ALB carries gRPC only over TLS"
      : "an HTTP or HTTPS listener";
  return {
    code,
    message: `${parent} admits no ${kind} there.`,
    fix: `Attach it to ${need}. Check allowedRoutes.kinds too.`,
  };
}

function noHostname(parent: string, admitting: readonly GatewayListener[]): Problem {
  const offered = uniq(admitting.map(({ hostname }) => hostname)).slice(0, 5);
  return {
    code: "NoMatchingListenerHostname",
    field: ["spec", "hostnames"],
    message: `None of these hostnames fits a listener of ${parent} that the route names.`,
    fix: `Use a hostname that fits ${offered.join(" or ")}.`,
  };
}
