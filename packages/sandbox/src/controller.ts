import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Sandbox } from "./sandbox.ts";
import { startDaemon, type MeteredDaemon } from "./tools/daemon.ts";

export interface LaunchOptions {
  /** Added to the flags that point the controller at the sandbox. Undefined leaves a flag out. */
  readonly flags?: Readonly<Record<string, string | undefined>>;
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** By default, the bundle that `npm run build` writes. */
  readonly executable?: string;
  readonly nodeFlags?: readonly string[];
  /** Gets the controller's whole log. */
  readonly logFile?: string;
  /** Kills the process when it is aborted. */
  readonly signal?: AbortSignal;
}

export interface ControllerProcess extends MeteredDaemon {
  /** The base URL of its probes. */
  readonly probes: string;
  /** The base URL of its webhook, if it serves one. */
  readonly webhook: string | undefined;
}

/** The keys of `--aws-api-endpoints` and `--aws-api-throttle`, for the services that the sandbox has. */
export const AWS_SERVICE_IDS = [
  "EC2",
  "Elastic Load Balancing v2",
  "ACM",
  "WAFV2",
  "Shield",
  "Service Quotas",
];

/** The sandbox does not throttle unless asked, so a controller need not keep to AWS's rates. */
export const UNPACED = { "aws-api-throttle": AWS_SERVICE_IDS.map((id) => `${id}:.=2000:2000`).join() };

const BUNDLE = fileURLToPath(new URL("../../../dist/albedo.mjs", import.meta.url));

type Place = { aws: Pick<Sandbox["aws"], "env" | "vpcId"> } & Pick<Sandbox, "cluster" | "clusterName">;

/** The arguments and the environment that point the executable at the sandbox, and at nothing else. */
function aimedAt(
  { aws, cluster, clusterName }: Place,
  { flags, env }: LaunchOptions,
): { args: string[]; env: Record<string, string | undefined> } {
  const all: LaunchOptions["flags"] = {
    "cluster-name": clusterName,
    "aws-vpc-id": aws.vpcId,
    kubeconfig: cluster.kubeconfig,
    ...flags,
  };
  // The user's own AWS settings could point the executable at a real account.
  const unset = Object.keys(process.env).flatMap((name) =>
    name.startsWith("AWS_") ? [[name, undefined]] : [],
  );
  const isolation = {
    ...Object.fromEntries(unset),
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  };
  return {
    args: Object.entries(all).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`])),
    env: { ...isolation, ...aws.env, ...env },
  };
}

/** Runs one of the executable's other commands to its end. `input` is its standard input. */
export function runCommand(
  place: Place,
  command: readonly string[],
  {
    input,
    executable = BUNDLE,
    nodeFlags = [],
    ...options
  }: LaunchOptions & { readonly input?: string } = {},
): Promise<{ readonly exitCode: number | null; readonly stdout: string; readonly stderr: string }> {
  const { args, env } = aimedAt(place, {
    ...options,
    env: { AWS_ACCESS_KEY_ID: "albedo-cli", ...options.env },
  });
  return new Promise((resolve) => {
    const child = execFile(
      process.execPath,
      [...nodeFlags, executable, ...command, ...args],
      { env: { ...process.env, ...env }, maxBuffer: Infinity, signal: options.signal },
      (_, stdout, stderr) => resolve({ exitCode: child.exitCode, stdout, stderr }),
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Runs the real executable as its own process, and resolves once its watches have synced. */
export async function launchController(
  place: Place,
  { executable = BUNDLE, nodeFlags = [], ...options }: LaunchOptions = {},
): Promise<ControllerProcess> {
  const flags = {
    "enable-leader-election": "false",
    "metrics-bind-addr": "127.0.0.1:0",
    "health-probe-bind-addr": "127.0.0.1:0",
    "webhook-bind-host": "127.0.0.1",
    "webhook-bind-port": "0",
    ...options.flags,
  };
  const { args, env } = aimedAt(place, { flags, env: { AWS_ACCESS_KEY_ID: "albedo", ...options.env } });
  const daemon = await startDaemon({
    program: process.execPath,
    args: [...nodeFlags, executable, "controller", ...args],
    env,
    logFile: options.logFile,
    signal: options.signal,
    isReady: (output) => output.includes("The watches have synced."),
  });
  const [probes = "", metrics = ""] = [...daemon.output().matchAll(/"port":(\d+)/g)].map(
    ([, port]) => `http://127.0.0.1:${port}`,
  );
  const webhookLine = daemon
    .output()
    .split("\n")
    .find((line) => line.includes("Serving the webhook."));
  const webhookPort = /"port":(\d+)/.exec(webhookLine ?? "")?.[1];
  return { ...daemon, probes, metrics, webhook: webhookPort && `https://127.0.0.1:${webhookPort}` };
}
