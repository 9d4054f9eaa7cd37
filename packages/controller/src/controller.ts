import type { Server } from "node:http";
import { realClock } from "@albedo/clock";
import { SETTLE_MS, Deployer, type DeployerOptions } from "@albedo/deployer";
import {
  Election,
  KubeClient,
  serve,
  SHUTDOWN_GRACE_MS,
  type BindAddress,
  type LeaseOptions,
  type Routes,
  type Term,
} from "@albedo/kube";
import { ownershipsFor, servesGateways } from "@albedo/model";
import { noop } from "es-toolkit";
import { leaseNamesOf, ownLeaseOf } from "./leases.ts";
import type { Logger } from "./logger.ts";
import { keepPublished, type PublishedSettings } from "./published-settings.ts";
import { aborted, runTerm } from "./term.ts";
import { dependenciesOf, type ClusterOptions, type Dependencies } from "./dependencies.ts";
import { startWebhook, type WebhookOptions } from "./webhook/webhook.ts";

export interface ControllerOptions extends ClusterOptions {
  readonly aws: Pick<DeployerOptions, "region" | "vpcId" | "endpoints" | "limitOverrides" | "usesTaggingApi">;
  /** Its name is --leader-election-id. Undefined runs without leader election. */
  readonly lease: LeaseOptions | undefined;
  readonly driftIntervalMs: number;
  readonly metricsAddress: BindAddress | undefined;
  readonly probeAddress: BindAddress | undefined;
  readonly webhook: WebhookOptions | undefined;
  /** Runs in place of the passes, on watches that have synced. There is then no Lease, no webhook and no write. */
  readonly dryRun?: (
    dependencies: Dependencies,
    options: ControllerOptions,
    stopping: AbortSignal,
  ) => Promise<void>;
  /** The flags that the leader stores in the cluster for the CLI. Undefined stores nothing. */
  readonly published?: PublishedSettings;
}

const LEASE_CALL_TIMEOUT_MS = 3000;
const NO_GATEWAY_CRDS =
  "Gateways are off until the CRDs of GatewayClass, Gateway and HTTPRoute are installed. Ingresses are served.";

/** Runs until `stopping` is aborted. It rejects only if it cannot start. */
export async function runController(
  options: ControllerOptions,
  log: Logger,
  stopping: AbortSignal,
): Promise<void> {
  const { settings, driftIntervalMs, lease, dryRun, published, probeAddress, metricsAddress } = options;
  const { kubeconfig, context, clock = realClock } = options;
  const connection = { kubeconfig, context, clock, userAgent: "albedo" };
  const client = new KubeClient({ ...connection, isReadOnly: dryRun !== undefined });
  // The lease has its own connections, so that a backlog of other calls cannot make a leader lose it.
  const leaseClient = new KubeClient({ ...connection, timeoutMs: LEASE_CALL_TIMEOUT_MS });
  // Beside LBC, LBC's own metrics have the other Lease's name.
  const leaseName = lease && (settings.besideLbc ? ownLeaseOf(lease.name) : lease.name);
  const dependencies = dependenciesOf(client, { ...options, recheckMs: driftIntervalMs, leaseName }, log);
  const { watches, secrets, records, events, metrics } = dependencies;

  let isReady = false;
  let stopWebhook: (() => Promise<void>) | undefined;
  let preparing: Promise<void> | undefined;
  const stopped = aborted(stopping);
  const syncAndServe = async (): Promise<void> => {
    await Promise.race([watches.start(), stopped]);
    if (stopping.aborted) return;
    if (options.webhook && !dryRun)
      stopWebhook = await startWebhook(options.webhook, dependencies, options.watchNamespace);
    isReady = true;
    log.info("The watches have synced.");
    if (settings.featureGates.ALBGatewayAPI && !dependencies.gateways.isServed)
      log.warn(servesGateways(settings) ? NO_GATEWAY_CRDS : "Beside LBC, Gateways stay LBC's.");
  };
  const prepare = (): Promise<void> => (preparing ??= syncAndServe());

  const lead = async ({ signal, assertHeld }: Term): Promise<void> => {
    // A new cache for each term: another leader may have changed anything in between.
    const deployer = new Deployer({
      ...options.aws,
      clock,
      clusterName: settings.clusterName,
      ownerships: ownershipsFor(settings),
      settleMs: Math.min(SETTLE_MS, driftIntervalMs),
      beforeWrite: assertHeld,
      warn: (message) => log.warn(message),
      onCall(call) {
        metrics.call(call);
        log.debug(`Called ${call.operation}.`, { seconds: call.seconds, error: call.error?.code });
      },
    });
    try {
      deployer.warmUp();
      // If a network fault stalled this standby's watches, its idle connections are dead too.
      client.dropIdleConnections();
      // `catchUp` comes before `prepare`, so that a watch which has not started yet lists only once.
      await Promise.race([Promise.all([watches.catchUp(), prepare()]), aborted(signal)]);
      if (!signal.aborted) {
        records.startTerm(assertHeld);
        dependencies.importRecords.startTerm(assertHeld);
        await Promise.all([
          published && keepPublished(client, { ...options, published }, { signal, assertHeld }, log),
          runTerm(dependencies, deployer, driftIntervalMs, signal),
        ]);
      }
    } finally {
      deployer.close();
    }
    if (stopping.aborted) await events.drain();
  };

  const servers: Server[] = [];
  const finished = new AbortController();
  stopped.then(() => clock.sleep(SHUTDOWN_GRACE_MS, finished.signal)).then(() => client.close(), noop);
  try {
    const probes = probeRoutes(dependencies, () => isReady);
    if (probeAddress) servers.push(await serve("--health-probe-bind-addr", probeAddress, probes));
    if (metricsAddress) {
      metrics.sampleProcess();
      servers.push(await serve("--metrics-bind-addr", metricsAddress, metricsRoutes(dependencies)));
    }
    log.info("Starting.", {
      cluster: settings.clusterName,
      region: options.aws.region,
      vpc: options.aws.vpcId,
      listening: servers.map((server) => server.address()),
    });

    if (dryRun) {
      await prepare();
      if (!stopping.aborted) await dryRun(dependencies, options, stopping);
    } else if (lease)
      await electionFor(leaseClient, lease, settings.besideLbc, log).run({ prepare, lead }, stopping);
    else await lead({ signal: stopping, assertHeld() {} });
    await preparing;
  } finally {
    await Promise.all([watches.stop(), secrets.stop(), stopWebhook?.()]);
    finished.abort();
    for (const each of [client, leaseClient]) each.close();
    for (const server of servers) server.close().closeAllConnections();
  }
}

function electionFor(client: KubeClient, lease: LeaseOptions, besideLbc: boolean, log: Logger): Election {
  const onIgnoredLease = (namespace: string, name: string): void =>
    log.warn(
      `The Lease ${namespace}/${name} is held, but Albedo does not wait for Leases in that namespace. ` +
        `If LBC or another Albedo runs there, add ${namespace} to --leader-election-peer-namespaces.`,
    );
  const names = leaseNamesOf(lease.name, besideLbc);
  return new Election(client, { ...lease, ...names, program: "albedo", onIgnoredLease }, log);
}

function probeRoutes({ watchdog, watches }: Dependencies, isReady: () => boolean): Routes {
  const ok = { status: 200, body: "ok" };
  return {
    "/healthz": () => (watchdog.problem ? { status: 500, body: watchdog.problem } : ok),
    "/readyz": () => {
      if (!isReady()) return { status: 503, body: "The watches have not synced." };
      const stale = watches.staleKinds().join(", ");
      return stale ? { status: 503, body: `These watches have had no answer for 20 s: ${stale}.` } : ok;
    },
  };
}

function metricsRoutes({ metrics: { registry } }: Dependencies): Routes {
  const { contentType } = registry;
  return { "/metrics": async () => ({ status: 200, body: await registry.metrics(), contentType }) };
}
