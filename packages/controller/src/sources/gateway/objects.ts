import { isDeepStrictEqual } from "node:util";
import { nextTurn } from "@albedo/clock";
import { SecondaryIndex, type Reflector, type ResourceType } from "@albedo/kube";
import * as model from "@albedo/model";
import { mapValues, uniq, uniqBy, xor } from "es-toolkit";
import { gatewayTypes, type GatewayKind } from "../../gateway-types.ts";
import type { ClusterView } from "../../state/cluster.ts";
import type { Watches } from "../../state/watches.ts";
import type { IngressObjects } from "../ingress/objects.ts";

const PROJECTIONS = {
  GatewayClass: model.projectGatewayClass,
  Gateway: model.projectGateway,
  ListenerSet: model.projectListenerSet,
  HTTPRoute: (raw: model.RawObject) => model.projectRoute("HTTPRoute", raw),
  GRPCRoute: (raw: model.RawObject) => model.projectRoute("GRPCRoute", raw),
  ReferenceGrant: model.projectReferenceGrant,
  LoadBalancerConfiguration: (raw: model.RawObject) =>
    model.projectConfiguration("LoadBalancerConfiguration", raw),
  TargetGroupConfiguration: (raw: model.RawObject) =>
    model.projectConfiguration("TargetGroupConfiguration", raw),
  ListenerRuleConfiguration: (raw: model.RawObject) =>
    model.projectConfiguration("ListenerRuleConfiguration", raw),
} satisfies Record<GatewayKind, unknown>;

type ObjectOf<Kind extends GatewayKind> = ReturnType<(typeof PROJECTIONS)[Kind]>;

export interface WatchedObject<T = ObjectOf<Exclude<GatewayKind, "ReferenceGrant">>> {
  readonly uid: string;
  readonly namespace?: string;
  readonly name: string;
  readonly object: T;
  /** It is kept out of `object`, so that writing it does not look like an edit. */
  readonly status: object | undefined;
}

type Raw = model.RawObject & { readonly status?: object };
type AnyWatch = Reflector<Raw, WatchedObject<ObjectOf<GatewayKind>>>;

/** Without one of these CRDs, a missing object proves nothing. So Gateways are then off. */
const NEEDED_KINDS: readonly GatewayKind[] = ["GatewayClass", "Gateway", "HTTPRoute"];
const CONFIGURATIONS = [
  "LoadBalancerConfiguration",
  "TargetGroupConfiguration",
  "ListenerRuleConfiguration",
] as const;
/** Older releases of their CRDs have only v1beta1. */
const WITH_BETA: readonly GatewayKind[] = ["ReferenceGrant", ...CONFIGURATIONS];
/** A route can name hundreds of namespaces, and the Gateway's pass waits for the answers. The watches bring the rest. */
const MOST_NAMESPACES_ASKED = 20;

interface Inputs {
  readonly watches: Watches;
  readonly view: ClusterView;
  readonly ingresses: IngressObjects;
  readonly settings: model.Settings;
}

/** The cluster's Gateway API objects, sorted by Gateway. With Gateways off, it watches nothing and is empty. */
export class GatewayObjects {
  readonly #inputs: Inputs;
  readonly #watches: Partial<Record<GatewayKind, AnyWatch>>;
  /** The versions of routes whose missing references the API server has confirmed to be missing. */
  readonly #confirmed = new WeakSet<model.GatewayRoute>();
  readonly #byObject = new SecondaryIndex<model.GatewayGroup>((group) =>
    objectsIn(group).map(model.idOfGatewayObject),
  );
  readonly #byService = new SecondaryIndex<model.GatewayGroup>(model.servicesOfGateway);
  readonly #byServiceNamespace = new SecondaryIndex<model.GatewayGroup>((group) =>
    uniq(model.servicesOfGateway(group).map(model.namespaceOf)),
  );
  readonly #groups = new Map<string, model.GatewayGroup>();
  #isStale = true;

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
    const isOn = model.servesGateways(inputs.settings);
    this.#watches = isOn ? mapValues(gatewayTypes, (type, kind) => this.#watch(kind, type)) : {};
    if (isOn)
      inputs.ingresses.shareClassesWith({
        classes: () => this.ownClasses(),
        onChange: () => this.#noteChange(),
      });
  }

  /** Whether Gateways are switched on, and their CRDs are installed. */
  get isServed(): boolean {
    return NEEDED_KINDS.every((kind) => this.#watches[kind]?.served);
  }

  hasCrd(kind: string): boolean {
    return this.#watches[kind as GatewayKind]?.served ?? false;
  }

  /** With the version that the API server has. */
  typeOf(kind: GatewayKind): ResourceType {
    return this.#watches[kind]?.type ?? gatewayTypes[kind];
  }

  /** `id` is `namespace/kind/name`, with an empty namespace for a class. */
  get(id: string): WatchedObject | undefined {
    const [namespace, kind = "", name = ""] = id.split("/");
    const watch =
      this.isServed && Object.hasOwn(gatewayTypes, kind) ? this.#watches[kind as GatewayKind] : undefined;
    return watch?.get(model.keyOf({ namespace: namespace || undefined, name })) as WatchedObject | undefined;
  }

  list<Kind extends GatewayKind>(...kinds: readonly Kind[]): ObjectOf<Kind>[] {
    const all = this.isServed ? kinds.flatMap((kind) => this.#watches[kind]?.list() ?? []) : [];
    return all.map(({ object }) => object as ObjectOf<Kind>);
  }

  ownClasses(): model.GatewayClass[] {
    return this.list("GatewayClass").filter(model.isOwnClass);
  }

  configurations(): model.Configuration[] {
    return this.list(...CONFIGURATIONS);
  }

  /** The objects that may need a write although no Gateway reports on them. */
  idsOutsideGroups(): string[] {
    const children = this.list("HTTPRoute", "GRPCRoute", "ListenerSet").map(model.idOfGatewayObject);
    const others = [...this.ownClasses(), ...this.configurations()].map(model.idOfGatewayObject);
    return [...children.filter((id) => this.groupsWith(id).length === 0), ...others];
  }

  /** By the stack's id. */
  groups(): ReadonlyMap<string, model.GatewayGroup> {
    this.#regroup();
    return this.#groups;
  }

  /** The Gateways that the object belongs to, or that use it. */
  groupsWith(objectId: string): model.GatewayGroup[] {
    this.#regroup();
    return this.#byObject.get(objectId);
  }

  groupsUsing(service: string): model.GatewayGroup[] {
    this.#regroup();
    return this.#byService.get(service);
  }

  groupsWithServicesIn(namespace: string): model.GatewayGroup[] {
    this.#regroup();
    return this.#byServiceNamespace.get(namespace);
  }

  /**
   * Each kind has its own watch, so a route can arrive before a Service, a grant or a configuration that was created
   * first. Its rule would answer 500, so the API server is asked first, once for each version of the route.
   */
  async confirmMissingReferences(id: string): Promise<void> {
    const { view } = this.#inputs;
    const group = this.groups().get(id);
    if (!group) return;
    const routes = group.routes.filter(model.isRouteAttached).map(({ route }) => route);
    const doubted = routes.filter(
      (it) => !this.#confirmed.has(it) && model.unresolvedIn(it, { group, service: view.service }).length > 0,
    );
    const watched = this.#inputs.ingresses.namespace;
    const named = doubted.flatMap((route) =>
      [route, ...model.servicesOfRoute(route)]
        .filter(
          ({ namespace }) => namespace === (watched ?? namespace) && /^[a-z0-9-]{1,63}$/.test(namespace),
        )
        .map(({ namespace }) => ({ tenant: route.namespace, namespace })),
    );
    const inTurn = model.fairOrder(
      uniqBy(named, (it) => `${it.tenant} ${it.namespace}`),
      ({ tenant }) => tenant,
      () => 1,
    );
    const { ReferenceGrant: grants, ListenerRuleConfiguration: rules } = this.#watches;
    const served = [grants, rules].flatMap((watch) => (watch?.served ? [watch] : []));
    for (const namespace of uniq(inTurn.map((it) => it.namespace)).slice(0, MOST_NAMESPACES_ASKED)) {
      await Promise.all([
        view.confirmMissingServices(namespace),
        ...served.map((it) => it.confirmAbsences({ namespace })),
      ]);
    }
    for (const route of routes) this.#confirmed.add(route);
  }

  #watch(kind: GatewayKind, type: ResourceType): AnyWatch {
    const { watches, ingresses } = this.#inputs;
    const watch: AnyWatch = watches.add({
      type,
      olderVersion: WITH_BETA.includes(kind) ? "v1beta1" : undefined,
      optional: true,
      namespace: type.namespaced ? ingresses.namespace : undefined,
      project(raw: Raw): WatchedObject<ObjectOf<GatewayKind>> {
        const projected = PROJECTIONS[kind](raw as never);
        const { uid, name } = projected;
        const namespace = "namespace" in projected ? projected.namespace : undefined;
        // Much is remembered by the identity of an object, and a write of its status must not lose that.
        const known = watch.get(model.keyOf({ namespace, name }))?.object;
        const object = known && isDeepStrictEqual(known, projected) ? known : projected;
        return { uid, namespace, name, object, status: raw.status };
      },
      onServed: () => this.#noteChange(),
      onChange: (changed, before, after) => {
        if (before?.object !== after?.object) this.#noteChange();
        if (before?.object !== after?.object && kind === "GatewayClass") ingresses.noteClassChange();
        if (kind !== "ReferenceGrant")
          watches.observer?.status?.(model.idOfGatewayObject({ ...changed, kind }));
      },
    });
    return watch;
  }

  #noteChange(): void {
    if (!this.#isStale) void nextTurn().then(() => this.#regroup());
    this.#isStale = true;
  }

  // One edit can affect Gateways that it does not name, so all groups are worked out again and compared.
  #regroup(): void {
    if (!this.#isStale) return;
    this.#isStale = false;
    const { watches, ingresses } = this.#inputs;
    const groups = this.isServed
      ? model.assignGateways({
          ...ingresses.classSources(),
          gatewayClasses: this.list("GatewayClass"),
          gateways: this.list("Gateway"),
          listenerSets: this.list("ListenerSet"),
          routes: this.list("HTTPRoute", "GRPCRoute"),
          grants: this.list("ReferenceGrant"),
          configurations: this.configurations(),
        })
      : new Map<string, model.GatewayGroup>();
    const changes = uniq([...this.#groups.keys(), ...groups.keys()])
      .map((id) => ({ id, before: this.#groups.get(id), after: groups.get(id) }))
      .filter(({ before, after }) => !isDeepStrictEqual(before, after));
    for (const { id, before, after } of changes) {
      for (const index of [this.#byObject, this.#byService, this.#byServiceNamespace]) {
        if (before) index.delete(before);
        if (after) index.add(after);
      }
      if (after) this.#groups.set(id, after);
      else this.#groups.delete(id);
    }
    for (const { id, before, after } of changes) {
      watches.observer?.group?.(id);
      const [was = [], is = []] = [before, after].map(
        (it) => it && objectsIn(it).map(model.idOfGatewayObject),
      );
      for (const key of xor(was, is)) watches.observer?.status?.(key);
    }
    // A class's status depends on its configuration, even if no Gateway has that class.
    for (const it of this.ownClasses()) watches.observer?.status?.(model.idOfGatewayObject(it));
  }
}

/** Every object of the group that gets a status or a finalizer. */
export function objectsIn(group: model.GatewayGroup): WatchedObject["object"][] {
  const { gateway, gatewayClass, sets, routes } = group;
  return [
    gateway,
    ...(model.isOwnClass(gatewayClass) ? [gatewayClass] : []),
    ...sets.map(({ set }) => set),
    ...routes.map(({ route }) => route),
    ...model.configurationsInUse(group),
  ];
}
