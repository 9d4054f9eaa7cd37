// Each controller runs with its defaults, leader election included.
import { launchController, launchLbc, type MeteredDaemon, type Sandbox } from "@albedo/sandbox";
import { ELECTED, metric } from "../support/controller.ts";

export interface Contender {
  /** Also the access key that its calls bear, in lower case. */
  readonly name: string;
  launch(sandbox: Sandbox, flags: Readonly<Record<string, string>>): Promise<MeteredDaemon>;
  /** It has nothing in hand but background work. */
  isIdle(process: MeteredDaemon): Promise<boolean>;
  /** It has compared everything with AWS. */
  hasVerified(process: MeteredDaemon): Promise<boolean>;
}

export const albedo: Contender = {
  name: "Albedo",
  launch: (sandbox, flags) => launchController(sandbox, { flags: { ...ELECTED, ...flags } }),
  isIdle: async (process) =>
    (await metric(process, /^(workqueue_depth|albedo_running_passes)(?!.*"health")/)) === 0,
  hasVerified: async (process) => (await metric(process, /^albedo_sweep_duration_seconds_count/)) > 0,
};

export function lbc(executable: string): Contender {
  return {
    name: "LBC",
    launch: (sandbox, flags) => launchLbc(sandbox, { executable, flags: { ...ELECTED, ...flags } }),
    isIdle: async (process) =>
      (await metric(process, /^(workqueue_depth|controller_runtime_active_workers)/)) === 0,
    hasVerified: async (process) =>
      (await metric(process, /^controller_runtime_reconcile_total.*"ingress"/)) > 0,
  };
}
