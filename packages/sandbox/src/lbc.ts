// Runs an executable of the AWS Load Balancer Controller against the sandbox, to compare Albedo with it.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Authority } from "./aws/pki.ts";
import { closable } from "./closable.ts";
import { AWS_SERVICE_IDS } from "./controller.ts";
import type { LbcWebhooks } from "./lbc-webhooks.ts";
import { LOOPBACK, onFreePort } from "./loopback.ts";
import type { Sandbox } from "./sandbox.ts";
import { startDaemon, temporaryDirectory, type MeteredDaemon } from "./tools/daemon.ts";
import { outwardInterfaces } from "./tools/isolation.ts";

export interface LbcOptions {
  readonly executable: string;
  /** Added to the flags that point it at the sandbox. */
  readonly flags?: Readonly<Record<string, string>>;
  /** Whether it makes NLBs for Services. */
  readonly servesServices?: boolean;
  /** Whether it makes ALBs for Gateways. The cluster then needs the Gateway API's CRDs. */
  readonly servesGateways?: boolean;
  /** From `registerLbcWebhooks`. Without these, nothing calls its webhooks. */
  readonly webhooks?: LbcWebhooks;
  /** Gets its whole log. */
  readonly logFile?: string;
  /** Kills the process when it is aborted. */
  readonly signal?: AbortSignal;
}

const GATEWAY_GATES = ["ALBGatewayAPI", "GatewayListenerSet"];

/**
 * Resolves once it serves metrics. LBC's calls use the access key "lbc". The cluster needs the chart's CRDs.
 * Its webhook port listens on every interface, so this works only inside `isolated`.
 */
export async function launchLbc(
  { aws, cluster, clusterName }: Sandbox,
  {
    executable,
    flags,
    servesServices = false,
    servesGateways = false,
    webhooks,
    logFile,
    signal,
  }: LbcOptions,
): Promise<MeteredDaemon> {
  const outward = outwardInterfaces();
  if (outward.length > 0)
    throw new Error(`LBC would listen on ${outward.join(", ")}. Launch it inside isolated().`);

  const launched = await closable(async (defer) => {
    // LBC serves its webhooks whether or not anything calls them.
    const certificates = await temporaryDirectory("albedo-lbc-");
    defer(() => certificates.remove());
    const { cert, key } = webhooks?.keyPair ?? (await new Authority("webhook").root());
    await writeFile(join(certificates.path, "tls.crt"), cert);
    await writeFile(join(certificates.path, "tls.key"), key);

    const start = async (metricsPort: number, webhookPort: number): Promise<MeteredDaemon> => {
      const metrics = `http://${LOOPBACK}:${metricsPort}`;
      const all = {
        kubeconfig: cluster.kubeconfig,
        "cluster-name": clusterName,
        "aws-region": aws.region,
        "aws-vpc-id": aws.vpcId,
        "aws-api-endpoints": AWS_SERVICE_IDS.map((id) => `${id}=${aws.endpoint}`).join(),
        "enable-leader-election": "false",
        "enable-waf": "false",
        "feature-gates": [
          `EnableServiceController=${servesServices}`,
          "NLBGatewayAPI=false",
          ...GATEWAY_GATES.map((gate) => `${gate}=${servesGateways}`),
        ].join(),
        "webhook-cert-dir": certificates.path,
        "webhook-bind-port": webhooks?.port ?? webhookPort,
        "metrics-bind-addr": `${LOOPBACK}:${metricsPort}`,
        "health-probe-bind-addr": "0",
        ...flags,
      };
      const daemon = await startDaemon({
        program: executable,
        args: Object.entries(all).map(([name, value]) => `--${name}=${value}`),
        env: environmentOf(aws),
        logFile,
        signal,
        isReady: () =>
          fetch(`${metrics}/metrics`).then(
            ({ ok }) => ok,
            () => false,
          ),
      });
      return { ...daemon, metrics };
    };
    const started = await onFreePort((first) => onFreePort((second) => start(first, second)));
    defer(() => started.stop());
    return started;
  });
  return { ...launched, stop: () => launched.close() };
}

/** None of the user's credentials or proxies reach it, and instance metadata is off. */
function environmentOf({ env }: Sandbox["aws"]): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    ...env,
    AWS_ACCESS_KEY_ID: "lbc",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  };
}
