// Sorts the cluster's Gateway API objects by the Gateway whose ALB they shape.

import { uniq } from "es-toolkit";
import { append, groupBy, rememberWeakly } from "../../spec/collections.ts";
import type { HostRules } from "../../spec/host-ownership.ts";
import type { Settings } from "../../spec/settings.ts";
import { compare, type TextMap } from "../../spec/text.ts";
import { hostRulesOf } from "../ingress/host-ownership.ts";
import { CONTROLLERS } from "../ingress/classes.ts";
import type { IngressClass } from "../ingress/objects.ts";
import { allowsNamespace, type LabelsOf } from "./grants.ts";
import { GATEWAY_FINALIZER, gatewayStackId } from "./identity.ts";
import { listenersOf, type GatewayListener } from "./listeners.ts";
import {
  ageOf,
  GATEWAY_CONTROLLER,
  idOf,
  type Configuration,
  type ConfigurationKind,
  type Gateway,
  type GatewayClass,
  type GatewayRoute,
  type ListenerSet,
  type ReferenceGrant,
} from "./objects.ts";
import { childOf, parentIdOf, type ChildRoute } from "./parents.ts";
import { servicesOfRoute } from "./routes/rules.ts";

export interface GatewayObjects {
  readonly gatewayClasses: readonly GatewayClass[];
  readonly gateways: readonly Gateway[];
  readonly listenerSets?: readonly ListenerSet[];
  readonly routes: readonly GatewayRoute[];
  readonly grants?: readonly ReferenceGrant[];
  readonly configurations?: readonly Configuration[];
  readonly namespaces?: readonly { readonly name: string; readonly labels: TextMap }[];
  /** Their rules about hosts bind routes too. */
  readonly ingressClasses?: readonly IngressClass[];
}

/** One Gateway and all that shapes its ALB, except for Services and Secrets. Plain data: if it is equal, nothing changed. */
export interface GatewayGroup {
  /** The stack's id. */
  readonly id: string;
  readonly gateway: Gateway;
  /** Only a Gateway that has Albedo's finalizer can lack its class, or have another controller's. */
  readonly gatewayClass: GatewayClass | undefined;
  readonly sets: readonly { readonly set: ListenerSet; readonly isAllowed: boolean }[];
  /** Those of the Gateway and of the sets that it allows, in order of precedence. */
  readonly listeners: readonly GatewayListener[];
  readonly routes: readonly ChildRoute[];
  /** All that grant anything to the namespaces of these objects. */
  readonly grants: readonly ReferenceGrant[];
  /** All in the namespaces where these objects could name one. Each namespace's oldest comes first. */
  readonly configurations: readonly Configuration[];
  readonly hostRules?: HostRules;
}

/** Beside LBC, Gateways stay LBC's. */
export function servesGateways({
  featureGates,
  besideLbc,
}: Pick<Settings, "featureGates" | "besideLbc">): boolean {
  return featureGates.ALBGatewayAPI && !besideLbc;
}

export function isOwnClass(gatewayClass: GatewayClass | undefined): gatewayClass is GatewayClass {
  return gatewayClass?.controller === GATEWAY_CONTROLLER;
}

/** By the stack's id. */
export function assignGateways(objects: GatewayObjects): Map<string, GatewayGroup> {
  const { gatewayClasses, gateways, routes, listenerSets = [], grants = [], configurations = [] } = objects;
  const { namespaces = [], ingressClasses = [] } = objects;
  const classes = new Map(gatewayClasses.map((it) => [it.name, it]));
  const labels = new Map(namespaces.map((it) => [it.name, it.labels]));
  const labelsOf: LabelsOf = (name) => ({ "kubernetes.io/metadata.name": name, ...labels.get(name) });
  const setsOf = groupBy(oldestFirst(listenerSets), (set) => parentIdOf(set.parentRef, set.namespace));
  const routesOf = indexBy(routes, (it) =>
    it.parentRefs.map((reference) => parentIdOf(reference, it.namespace)),
  );
  const grantsTo = indexBy(grants, ({ from }) => from.map(({ namespace }) => namespace));
  const configurationsIn = groupBy(
    oldestFirst(configurations),
    ({ namespace }): string | undefined => namespace,
  );
  const hostRules = hostRulesOf([
    ...ingressClasses.filter(({ controller }) => CONTROLLERS.includes(controller)),
    ...gatewayClasses.filter(isOwnClass),
  ]);

  const groupOf = (gateway: Gateway, gatewayClass: GatewayClass | undefined): GatewayGroup => {
    const sets = (setsOf.get(idOf(gateway)) ?? []).map((set) => ({
      set,
      isAllowed: allowsNamespace(gateway.allowedListeners ?? {}, gateway.namespace, set.namespace, labelsOf),
    }));
    const allowed = sets.flatMap(({ set, isAllowed }) => (isAllowed ? [set] : []));
    const parentIds = new Set([gateway, ...sets.map(({ set }) => set)].map(idOf));
    const children = oldestFirst(uniq([...parentIds].flatMap((id) => routesOf.get(id) ?? [])));
    const referrers = uniq([gateway, ...allowed, ...children].map(({ namespace }) => namespace));
    const granting = uniq(referrers.flatMap((namespace) => grantsTo.get(namespace) ?? []));
    const listeners = listenersOf(gateway, allowed, granting);
    const backends = children.flatMap(servicesOfRoute).map(({ namespace }) => namespace);
    const configured = uniq([gatewayClass?.parametersRef?.namespace, ...referrers, ...backends]);
    return {
      id: gatewayStackId(gateway),
      gateway,
      gatewayClass,
      sets,
      listeners,
      routes: children.map((route) => childOf(route, parentIds, listeners, labelsOf)),
      grants: granting,
      configurations: configured.flatMap((namespace) => configurationsIn.get(namespace) ?? []),
      ...(hostRules && { hostRules }),
    };
  };
  const groups = gateways.flatMap((gateway) => {
    const gatewayClass = classes.get(gateway.className);
    const isServed = isOwnClass(gatewayClass) || gateway.finalizers.includes(GATEWAY_FINALIZER);
    return isServed ? [groupOf(gateway, gatewayClass)] : [];
  });
  return new Map(groups.map((group) => [group.id, group]));
}

const configurationsById = rememberWeakly(
  (configurations: readonly Configuration[]) => new Map(configurations.map((it) => [idOf(it), it])),
);

export function findConfiguration(
  { configurations }: Pick<GatewayGroup, "configurations">,
  reference: { readonly kind: ConfigurationKind; readonly namespace: string; readonly name: string },
): Configuration | undefined {
  return configurationsById(configurations).get(idOf(reference));
}

function oldestFirst<T extends GatewayRoute | ListenerSet | Configuration>(objects: readonly T[]): T[] {
  return objects.toSorted(
    (a, b) =>
      compare(ageOf(a), ageOf(b)) ||
      compare(a.namespace, b.namespace) ||
      compare(a.name, b.name) ||
      compare(a.kind, b.kind),
  );
}

function indexBy<T, Key>(items: readonly T[], keysOf: (item: T) => readonly Key[]): Map<Key, T[]> {
  const index = new Map<Key, T[]>();
  for (const item of items) for (const key of new Set(keysOf(item))) append(index, key, item);
  return index;
}
