// What the process of one case has: its job, a deployer, and the measure of the longest stretch of CPU.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Deployer, encodeRecord, type StackRecord } from "@albedo/deployer";
import * as model from "@albedo/model";
import { keepHeapSmall } from "../../../packages/cli/src/heap.ts";
import { cases } from "./cases.ts";

export interface Job {
  readonly index: number;
  readonly region: string;
  readonly vpcId: string;
  readonly serviceIds: readonly string[];
  readonly certificates: readonly string[];
}

export interface Measured {
  readonly served: number;
  readonly rules: number;
  /** By phase, in the order of the table's columns. */
  readonly longestMs: Readonly<Record<string, number>>;
}

keepHeapSmall();
export const job = JSON.parse(readFileSync(0, "utf8")) as Job;
export const settings = {
  ...model.defaultSettings,
  clusterName: "sandbox",
  enableBackendSecurityGroup: false,
  ...cases[job.index]?.settings,
};
export const deployer = new Deployer({
  ...job,
  clusterName: settings.clusterName,
  settleMs: 60_000,
  limitOverrides: job.serviceIds.map((serviceId) => ({
    serviceId,
    operations: /./,
    burst: 100,
    perSecond: 2000,
  })),
});

/** The time that the main thread has spent on a core, whatever else the machine is doing. */
function cpuMs(): number {
  return Number(readFileSync("/proc/thread-self/schedstat", "utf8").split(" ")[0]) / 1e6;
}

/** The most CPU time that passes between two runs of a timer while `work` is under way. */
export async function longestStretch(work: () => unknown): Promise<number> {
  let [last, longest] = [cpuMs(), 0];
  const timer = setInterval(() => {
    const now = cpuMs();
    [last, longest] = [now, Math.max(longest, now - last)];
  }, 1);
  await work();
  await sleep(5);
  clearInterval(timer);
  return Math.round(longest);
}

export const services = new Map<string, model.Service>();
export function service(namespace: string, name: string): model.Service {
  const spec = { selector: { app: "web" }, ports: [{ port: 80, targetPort: 8080 }] };
  const found =
    services.get(name) ?? model.projectService({ metadata: { uid: name, namespace, name }, spec });
  services.set(name, found);
  return found;
}

export function encoded(record: StackRecord | undefined): string | undefined {
  const text = record && encodeRecord(record);
  if (Buffer.byteLength(text ?? "") > 2 ** 20) throw new Error("The record does not fit a ConfigMap.");
  return text;
}

export function finish(measured: Measured): void {
  deployer.close();
  process.stdout.write(JSON.stringify(measured));
}
