import { types, type KubeClient, type ResourceType } from "@albedo/kube";
import * as model from "@albedo/model";
import { lbcTypes } from "../lbc-types.ts";
import type { Logger } from "../logger.ts";
import type { ClusterView } from "../state/cluster.ts";
import type { Records } from "../state/records.ts";
import type { GatewayObjects } from "./gateway/objects.ts";
import type { BindingObjects } from "./binding/objects.ts";
import type { IngressObjects } from "./ingress/objects.ts";

/** A request waits for two reads at most, and the API server gives a webhook five seconds. */
const READ_TIMEOUT_MS = 2000;

export interface Inputs {
  readonly client: KubeClient;
  readonly view: ClusterView;
  readonly ingresses: IngressObjects;
  readonly gateways: GatewayObjects;
  readonly records: Records;
  readonly bindings: BindingObjects;
  readonly settings: model.Settings;
  readonly log: Logger;
}

/** Finds the Services, Ingresses, routes and bindings that lead to a pod. It needs no AWS, so the webhook of any replica can ask. */
export class PodBackends {
  readonly #inputs: Inputs;
  /** By namespace: the last read that was asked for, and whether it has begun. */
  readonly #reads = new Map<string, { result: Promise<model.NamespaceBackends>; hasBegun: boolean }>();

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
  }

  watched(namespace: string): model.NamespaceBackends {
    const { view, ingresses, bindings } = this.#inputs;
    return {
      services: view.servicesIn(namespace),
      ingresses: ingresses.in(namespace),
      bindings: bindings.all().filter((binding) => binding.namespace === namespace),
      routeClaims: this.#routeClaims(namespace, view.service),
    };
  }

  /**
   * Reads from the API server, to include objects that the watches have not delivered yet. Callers share the next
   * read to begin, so a burst of pods costs one read at a time. If the read fails, the watches are used.
   */
  current(namespace: string): Promise<model.NamespaceBackends> {
    const last = this.#reads.get(namespace);
    if (last && !last.hasBegun) return last.result;
    const run = async (): Promise<model.NamespaceBackends> => {
      await last?.result;
      read.hasBegun = true;
      const found = await this.#read(namespace).catch((error: Error) => {
        this.#inputs.log.warn(`${error.message}. The watches are used instead.`, { namespace });
        return this.watched(namespace);
      });
      if (this.#reads.get(namespace) === read) this.#reads.delete(namespace);
      return found;
    };
    const read = { result: run(), hasBegun: false };
    this.#reads.set(namespace, read);
    return read.result;
  }

  backendsOf(pods: readonly model.Pod[], objects: model.NamespaceBackends): model.PodBackend[] {
    const { ingresses, settings } = this.#inputs;
    return model.podBackendsOf(pods, objects, ingresses.classSources(), settings);
  }

  /** How many running pods of opted-in namespaces have fewer gates than backends. */
  countUngated(): number {
    const { view, ingresses } = this.#inputs;
    const { namespaces } = ingresses.classSources();
    const optedIn = namespaces.filter(({ labels }) => labels[model.GATE_LABEL] === "enabled");
    return optedIn.flatMap(({ name }) => {
      const pods = view.podsIn(name).filter(({ containersReady, deleting }) => containersReady && !deleting);
      const claimed = this.backendsOf(pods, this.watched(name)).filter(({ claims }) => claims.length > 0);
      return pods.filter((pod) => pod.gates.length < claimed.filter((it) => model.leadsTo(it, pod)).length);
    }).length;
  }

  async #read(namespace: string): Promise<model.NamespaceBackends> {
    const { client, view, bindings: objects } = this.#inputs;
    const deadline = new AbortController();
    const cancel = client.clock.after(READ_TIMEOUT_MS, () => deadline.abort());
    const request = { namespace, signal: deadline.signal };
    const list = async <Raw, T>(type: ResourceType, project: (raw: Raw) => T): Promise<T[]> =>
      (await client.list<Raw>(type, request)).map(project);
    const [services, ingresses, bindings] = await Promise.all([
      list(types.service, model.projectService),
      list(types.ingress, model.projectIngress),
      objects.isInstalled
        ? list(lbcTypes.targetGroupBinding, (raw: model.RawTargetGroupBinding) => objects.project(raw))
        : [],
    ]).finally(cancel);
    const byName = new Map(services.map((service) => [service.name, service]));
    const routeClaims = this.#routeClaims(namespace, (where, name) =>
      where === namespace ? byName.get(name) : view.service(where, name),
    );
    return { services, ingresses, bindings, routeClaims };
  }

  /** Routes come from the watches, because one in any namespace may name these Services. */
  #routeClaims(namespace: string, service: ClusterView["service"]): model.NamespaceBackends["routeClaims"] {
    const { gateways, records, settings } = this.#inputs;
    return gateways
      .groupsWithServicesIn(namespace)
      .flatMap((group) =>
        model.routeClaimsIn(namespace, { group, service }, settings, records.peek(group.id)?.accepted ?? {}),
      );
  }
}
