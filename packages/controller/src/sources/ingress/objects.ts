import { isDeepStrictEqual } from "node:util";
import { nextTurn } from "@albedo/clock";
import { types, type Reflector } from "@albedo/kube";
import * as model from "@albedo/model";
import { lbcTypes } from "../../lbc-types.ts";
import type { ClusterView } from "../../state/cluster.ts";
import type { Secrets } from "../../state/secrets.ts";
import { namespaceOf, type Watches } from "../../state/watches.ts";

interface WatchedIngress {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly ingress: model.Ingress;
  /** The status annotation. It is kept out of `ingress`, so that writing it does not look like an edit. */
  readonly status: string | undefined;
}

interface Inputs {
  readonly watches: Watches;
  readonly view: ClusterView;
  readonly secrets: Secrets;
  readonly settings: model.Settings;
}

interface OtherClasses {
  classes(): readonly model.GatewayClass[];
  /** Called when an IngressClass or a namespace has changed. */
  onChange(): void;
}

/** The cluster's Ingresses and their classes, sorted into groups. */
export class IngressObjects {
  /** --watch-namespace. */
  readonly namespace: string | undefined;
  readonly #inputs: Inputs;
  readonly #ingresses: Reflector<model.RawIngress, WatchedIngress, "service" | "namespace">;
  readonly #classes: Reflector<model.RawIngressClass, model.IngressClass>;
  readonly #parameters: Reflector<model.RawIngressClassParams, model.IngressClassParams>;
  readonly #namespaces: Reflector<model.RawNamespace, model.Namespace>;
  /** The versions of Ingresses whose missing Services the API server has confirmed to be missing. */
  readonly #confirmed = new WeakSet<model.Ingress>();
  #groups: ReadonlyMap<string, model.Group> = new Map();
  #allGroups: ReadonlyMap<string, model.Group> = new Map();
  #reportedByOthers: ReadonlySet<string> = new Set();
  #groupIds = new Map<string, string[]>();
  #isStale = true;
  #otherClasses: OtherClasses | undefined;

  constructor(inputs: Inputs, namespace: string | undefined) {
    this.namespace = namespace;
    this.#inputs = inputs;
    const { watches } = inputs;
    const onChange = (): void => {
      this.noteClassChange();
      this.#otherClasses?.onChange();
    };
    this.#ingresses = watches.add({
      type: types.ingress,
      namespace,
      project: watchedIngress,
      indexes: { service: ({ ingress }) => model.servicesOf(ingress), namespace: namespaceOf },
      onChange: (changed, before, after) => {
        if (!isDeepStrictEqual(before?.ingress, after?.ingress)) this.#noteChange();
        if (before?.status !== after?.status) watches.observer?.status?.(model.keyOf(changed));
      },
    });
    this.#classes = watches.add({ type: types.ingressClass, project: model.projectIngressClass, onChange });
    this.#namespaces = watches.add({ type: types.namespace, project: model.projectNamespace, onChange });
    this.#parameters = watches.add({
      type: lbcTypes.ingressClassParams,
      optional: true,
      project: model.projectIngressClassParams,
      onChange,
    });
  }

  /** Rules about hosts, and the labels of namespaces, count for every source. */
  shareClassesWith(other: OtherClasses): void {
    this.#otherClasses = other;
  }

  noteClassChange(): void {
    this.#noteChange();
  }

  get(key: string): WatchedIngress | undefined {
    return this.#ingresses.get(key);
  }

  all(): model.Ingress[] {
    return this.#ingresses.list().map(({ ingress }) => ingress);
  }

  in(namespace: string): model.Ingress[] {
    return this.#ingresses.by("namespace", namespace).map(({ ingress }) => ingress);
  }

  classSources(): {
    ingressClasses: model.IngressClass[];
    ingressClassParams: model.IngressClassParams[];
    namespaces: model.Namespace[];
    gatewayClasses: readonly model.GatewayClass[];
  } {
    return {
      ingressClasses: this.#classes.list(),
      ingressClassParams: this.#parameters.list(),
      namespaces: this.#namespaces.list(),
      gatewayClasses: this.#otherClasses?.classes() ?? [],
    };
  }

  /** The groups that this controller serves. */
  groups(): ReadonlyMap<string, model.Group> {
    this.#regroup();
    return this.#groups;
  }

  /** With the groups of the classes that other controllers watch. */
  allGroups(): ReadonlyMap<string, model.Group> {
    this.#regroup();
    return this.#allGroups;
  }

  /** Whether this controller, by its classes, serves what belongs to the group. Undefined stands for no group. */
  servesGroup(id: string | undefined): boolean {
    const group = id === undefined ? undefined : this.allGroups().get(id);
    return group ? !group.isOthers : model.watchesClass(this.#inputs.settings);
  }

  isReportedByOthers(ingress: string): boolean {
    this.#regroup();
    return this.#reportedByOthers.has(ingress);
  }

  /** A group that has no members left is empty, not missing: its ALB may still have to be deleted. */
  group(id: string): model.Group {
    return this.groups().get(id) ?? model.emptyGroup(id);
  }

  groupIdsOf(ingress: string): readonly string[] {
    this.#regroup();
    return this.#groupIds.get(ingress) ?? [];
  }

  groupIdsUsing(service: string): string[] {
    return this.#ingresses.by("service", service).flatMap((it) => this.groupIdsOf(model.keyOf(it)));
  }

  /** Whether a member has been edited since its status was written. */
  hasUnreportedEdit(groupId: string): boolean {
    return [...membersOf(this.group(groupId))].some(
      ([key, ingress]) => !model.isCurrentStatus(model.parseStatus(this.get(key)?.status), ingress),
    );
  }

  /** Reads the Secrets that the group's Ingresses name and the `recorded` ones, and watches them until the next call. */
  secretsOf(
    { id, members }: model.Group,
    recorded: readonly string[] = [],
  ): Promise<Map<string, model.SecretReading>> {
    const { view, secrets } = this.#inputs;
    const named = members.flatMap(({ ingress }) => model.secretsOf(ingress, view.service));
    return secrets.follow(id, [...named, ...recorded]);
  }

  /**
   * Each kind has its own watch, so an Ingress can arrive before a Service that was created first. A path whose
   * Service is missing answers 503, so the API server is asked first, once for each version of the Ingress.
   */
  async confirmMissingServices(group: model.Group): Promise<void> {
    const { view } = this.#inputs;
    const isMissing = (key: string): boolean => !view.service(...(key.split("/") as [string, string]));
    const ingresses = model.ingressesOf(group);
    const unconfirmed = ingresses.filter(
      (it) => !this.#confirmed.has(it) && model.servicesOf(it).some(isMissing),
    );
    for (const namespace of new Set(unconfirmed.map((it) => it.namespace)))
      await view.confirmMissingServices(namespace);
    for (const ingress of ingresses) this.#confirmed.add(ingress);
  }

  #noteChange(): void {
    if (!this.#isStale) void nextTurn().then(() => this.#regroup());
    this.#isStale = true;
  }

  // One edit can affect groups that it does not name, so all groups are worked out again and compared.
  #regroup(): void {
    if (!this.#isStale) return;
    this.#isStale = false;
    const { settings, watches } = this.#inputs;
    const before = this.#groups;
    this.#allGroups = model.assignGroups({ ingresses: this.all(), ...this.classSources() }, settings);
    this.#groups = new Map([...this.#allGroups].filter(([, { isOthers }]) => !isOthers));
    if (settings.watchIngressClasses)
      this.#reportedByOthers = model.reportedByOthers(this.#allGroups.values());
    this.#groupIds = new Map();
    for (const [id, group] of this.#groups)
      for (const key of membersOf(group).keys()) this.#groupIds.set(key, [...this.groupIdsOf(key), id]);
    for (const id of new Set([...before.keys(), ...this.#groups.keys()]))
      if (!isDeepStrictEqual(before.get(id), this.#groups.get(id))) watches.observer?.group?.(id);
  }
}

/** With the group's solvers, which get a status and Events as its members do. */
export function membersOf(group: model.Group): Map<string, model.Ingress> {
  return new Map(model.ingressesOf(group).map((ingress) => [model.keyOf(ingress), ingress]));
}

function watchedIngress(raw: model.RawIngress): WatchedIngress {
  const ingress = model.projectIngress(raw);
  const { uid, namespace, name } = ingress;
  const status = raw.metadata?.annotations?.[model.STATUS_ANNOTATION];
  return { uid, namespace, name, ingress, status: typeof status === "string" ? status : undefined };
}
