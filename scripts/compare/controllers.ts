// How to run each controller against the sandbox, and how to tell that it has done all that it will do.
import {
  launchController,
  launchLbc,
  UNPACED,
  type Call,
  type MeteredDaemon,
  type Sandbox,
} from "@albedo/sandbox";
import { ELECTED, metric } from "../support/controller.ts";
import { until } from "../support/until.ts";

export interface Running extends MeteredDaemon {
  readonly accessKeyId: string;
  leads(): Promise<boolean>;
  /** Resolves once it leads, has looked at everything, and has nothing in hand. */
  idle(): Promise<void>;
}

export type Launch = (sandbox: Sandbox) => Promise<Running>;

interface Options {
  readonly servesGateways?: boolean;
  /** Gets the controller's whole log. */
  readonly logFile?: string;
}

const PATIENCE = { patienceMs: 180_000, pollMs: 500 };
export const GATEWAYS_ON = { "feature-gates": "ALBGatewayAPI=true" };
export const DEFAULT_TAGS = { "default-tags": "managed-by=compare" };
const SHARED_FLAGS = { ...UNPACED, ...ELECTED, ...DEFAULT_TAGS };
const ALBEDO_FLAGS = { ...SHARED_FLAGS, "drift-interval": "2s", "propagation-delay": "100ms" };
/** The scenario with Gateways has four times as many ALBs, and backends that never turn healthy. */
const GATEWAY_WAITS = { "drift-interval": "30s", "health-deadline": "15s" };
/** Longer than the pauses between LBC's retries of a call that AWS refused for being too early. */
const QUIET_MS = 5000;

/** LBC's metrics of the passes that wait or run. */
export const WORK_IN_HAND = /^(workqueue_depth|controller_runtime_active_workers)/;

/** Waits for `pending` to have nothing left to name. */
export async function untilNone(pending: () => Promise<readonly string[]>): Promise<void> {
  let left: readonly string[] = [];
  await until(
    () => left.join(",\n  "),
    async () => (left = await pending()).length === 0,
    PATIENCE,
  );
}

async function leads(controller: MeteredDaemon): Promise<boolean> {
  return (await metric(controller, /^leader_election_master_status/)) > 0;
}

export const albedo = albedoAt(undefined);

/** Without an executable, the one that `npm run build` writes. */
export function albedoAt(executable: string | undefined, options: Options = {}): Launch {
  return (sandbox) => launchAlbedo(sandbox, executable, options);
}

async function launchAlbedo(
  sandbox: Sandbox,
  executable: string | undefined,
  { servesGateways, logFile }: Options,
): Promise<Running> {
  const flags = { ...ALBEDO_FLAGS, ...(servesGateways && { ...GATEWAYS_ON, ...GATEWAY_WAITS }) };
  const controller = await launchController(sandbox, { flags, executable, logFile });
  const sweeps = (): Promise<number> => metric(controller, /^albedo_sweep_duration_seconds_count/);
  return {
    ...controller,
    accessKeyId: "albedo",
    leads: () => leads(controller),
    async idle() {
      if (servesGateways)
        return untilQuiet(sandbox, controller, "albedo", /^albedo_sweep_duration_seconds_count/);
      // The sweep under way may have begun too early, and the passes of the next run during the third.
      const enough = (await sweeps()) + 3;
      await until("Albedo's drift sweeps", async () => (await sweeps()) >= enough, PATIENCE);
    },
  };
}

export function lbc(executable: string, options: Options = {}): Launch {
  const passesOfSource = options.servesGateways
    ? /^controller_runtime_reconcile_total.*"gateway.k8s.aws\/alb"/
    : /^controller_runtime_reconcile_total.*"ingress"/;
  return async (sandbox) => {
    const controller = await launchLbc(sandbox, { executable, flags: SHARED_FLAGS, ...options });
    return {
      ...controller,
      accessKeyId: "lbc",
      leads: () => leads(controller),
      idle: () => untilQuiet(sandbox, controller, "lbc", passesOfSource),
    };
  };
}

/** Waits until the metric `begun` is above 0, no work is in hand, and the controller at most polls its targets' health. */
function untilQuiet({ aws }: Sandbox, controller: MeteredDaemon, name: string, begun: RegExp): Promise<void> {
  const since = Date.now();
  const isWork = ({ accessKeyId, operation }: Call): boolean =>
    accessKeyId === name && (name === "lbc" || operation !== "DescribeTargetHealth");
  const isIdle = async (): Promise<boolean> => {
    const last = aws.calls.findLast(isWork)?.at ?? 0;
    if (Date.now() - Math.max(last, since) <= QUIET_MS) return false;
    return (await metric(controller, begun)) > 0 && (await metric(controller, WORK_IN_HAND)) === 0;
  };
  return until(`the queues of ${name} to empty`, isIdle, PATIENCE);
}
