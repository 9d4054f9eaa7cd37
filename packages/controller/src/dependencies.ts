import type { Clock } from "@albedo/clock";
import { Watchdog, type KubeClient } from "@albedo/kube";
import { IMPORT_PREFIX, sourcesFor, type Settings } from "@albedo/model";
import { Events } from "./events.ts";
import type { Logger } from "./logger.ts";
import { Metrics } from "./metrics.ts";
import { MultiClusterTargetStore } from "./sources/binding/multi-cluster-targets.ts";
import { BindingObjects } from "./sources/binding/objects.ts";
import { GatewayObjects } from "./sources/gateway/objects.ts";
import { GatewayWriter } from "./sources/gateway/writer.ts";
import { IngressObjects } from "./sources/ingress/objects.ts";
import { IngressWriter } from "./sources/ingress/writer.ts";
import { PodBackends } from "./sources/pod-backends.ts";
import { Stacks } from "./sources/stacks.ts";
import { ClusterView } from "./state/cluster.ts";
import { HostClaims } from "./state/hosts.ts";
import { ImportRecords } from "./state/import-records.ts";
import { Moves } from "./state/moves.ts";
import { Records } from "./state/records.ts";
import { Secrets } from "./state/secrets.ts";
import { Watches } from "./state/watches.ts";

export interface ClusterOptions {
  readonly settings: Settings;
  readonly kubeconfig: string | undefined;
  /** The kubeconfig's context. Undefined means its current context. */
  readonly context: string | undefined;
  readonly watchNamespace: string | undefined;
  /** As `key=value`. */
  readonly requiredSecretsLabel: string | undefined;
  readonly recordNamespace: string;
  readonly clock?: Clock;
}

/** What a process keeps from one term of leadership to the next. */
export interface Dependencies {
  readonly settings: Settings;
  readonly client: KubeClient;
  readonly clock: Clock;
  readonly log: Logger;
  readonly watches: Watches;
  readonly view: ClusterView;
  readonly secrets: Secrets;
  readonly records: Records;
  readonly importRecords: ImportRecords;
  readonly hosts: HostClaims;
  readonly moves: Moves;
  /** False in a preview, which shows the plan of a group for the controller that has it now. */
  readonly runsMoves: boolean;
  /** False in a command, which reads the cluster with its user's rights. */
  readonly isController: boolean;
  readonly ingresses: IngressObjects;
  readonly ingressWriter: IngressWriter;
  readonly gateways: GatewayObjects;
  readonly gatewayWriter: GatewayWriter;
  readonly stacks: Stacks;
  readonly bindings: BindingObjects;
  readonly multiClusterTargets: MultiClusterTargetStore;
  readonly podBackends: PodBackends;
  readonly events: Events;
  readonly metrics: Metrics;
  readonly watchdog: Watchdog;
}

/** Nothing is read until `watches` is started. To end, stop both `watches` and `secrets`. */
export function dependenciesOf(
  client: KubeClient,
  options: ClusterOptions & { readonly recheckMs: number; readonly leaseName?: string },
  log: Logger,
): Dependencies {
  const { settings, watchNamespace: namespace, requiredSecretsLabel: requiredLabel, recheckMs } = options;
  const watches = new Watches(client, log);
  const view = new ClusterView(watches, namespace);
  const onChange = (id: string): void =>
    id.startsWith(IMPORT_PREFIX)
      ? watches.observer?.tlsSecret?.(id.slice(IMPORT_PREFIX.length))
      : watches.observer?.group?.(id);
  const secrets = new Secrets(client, { requiredLabel, onChange }, log);
  const base = { settings, client, clock: client.clock, log, watches, view, secrets };
  const ingresses = new IngressObjects(base, namespace);
  const gateways = new GatewayObjects({ ...base, ingresses });
  const writers = {
    ingressWriter: new IngressWriter(client, settings),
    gatewayWriter: new GatewayWriter(client, gateways),
  };
  const stacks = new Stacks({ ...base, ...writers, ingresses, gateways });
  const bindings = new BindingObjects(client, watches, {
    namespace,
    recheckMs,
    settings,
    servesGroup: stacks.serves,
  });
  const records = new Records(client, watches, options.recordNamespace, log, sourcesFor(settings));
  return {
    ...base,
    ...writers,
    records,
    hosts: new HostClaims({ ...base, ingresses, stacks, records }),
    importRecords: new ImportRecords(client, watches, options),
    moves: new Moves(client, watches, options.recordNamespace),
    runsMoves: true,
    isController: true,
    ingresses,
    gateways,
    stacks,
    bindings,
    multiClusterTargets: new MultiClusterTargetStore(client),
    podBackends: new PodBackends({ ...base, ingresses, gateways, records, bindings }),
    events: new Events(client, log),
    metrics: new Metrics(options.leaseName, client.clock),
    watchdog: new Watchdog(log, client.clock),
  };
}
