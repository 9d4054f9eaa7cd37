import { setTimeout as sleep } from "node:timers/promises";
import { runCommand, type Call, type Sandbox } from "@albedo/sandbox";
import { scaleDown } from "../support/controller.ts";
import { untilNone, type Launch, type Running } from "./controllers.ts";
import type { Addition } from "./scenario.ts";
import { differences, type Difference, type Snapshot } from "./snapshot.ts";
import { misses, type Probe } from "./traffic.ts";

export interface Handover {
  /** The newcomer's writes, failed ones included. */
  readonly writes: readonly Call[];
  /** Whether it took the Lease while the other still ran. */
  readonly overlapped: boolean;
  readonly changes: readonly Difference[];
  /** They are sent before it starts, after each of its writes, and once it is idle. */
  readonly requests: number;
  readonly misses: readonly string[];
}

const LOG_TAIL_CHARS = 4000;
/** Several times the pause between either controller's tries for the Lease. */
const STANDBY_MS = 6000;

/** The controller that is in charge, and the requests that must keep landing whichever it is. */
export class Relay {
  readonly #sandbox: Sandbox;
  readonly #launched: Running[] = [];
  probes: Probe[] = [];

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  async start(launch: Launch): Promise<void> {
    await this.stop();
    this.#launched.push(await launch(this.#sandbox));
  }

  async stop(): Promise<void> {
    await Promise.all(this.#launched.splice(0).map(scaleDown));
  }

  log(): string {
    return this.#launched.at(-1)?.output().slice(-LOG_TAIL_CHARS) ?? "";
  }

  async deploy({ manifests, probes }: Addition): Promise<void> {
    this.probes.push(...probes);
    await this.#sandbox.cluster.apply(manifests);
    await untilNone(() => misses(this.#sandbox, this.probes));
    await this.idle();
  }

  async idle(): Promise<void> {
    await this.#launched.at(-1)?.idle();
  }

  /** Starts the newcomer beside the leader, then scales the leader down. `mayAffect` picks the probes to send after a write. */
  async handOver(
    launch: Launch,
    observe: (sandbox: Sandbox) => Promise<Snapshot>,
    mayAffect: (write: Call, probe: Probe) => boolean = () => true,
  ): Promise<Handover> {
    const sandbox = this.#sandbox;
    const before = await observe(sandbox);
    const first = sandbox.aws.calls.length;
    const missed: string[] = [];
    let requests = 0;
    const check = async (when: string, probes = this.probes): Promise<void> => {
      requests += probes.length;
      missed.push(...(await misses(sandbox, probes)).map((miss) => `${when}: ${miss}`));
    };

    await check("before");
    const stopChecking = sandbox.aws.onCall((call) => {
      const probes = call.write ? this.probes.filter((probe) => mayAffect(call, probe)) : [];
      return probes.length > 0 && check(`after ${call.operation}`, probes);
    });
    const newcomer = await launch(sandbox);
    this.#launched.push(newcomer);
    await sleep(STANDBY_MS);
    const overlapped = await newcomer.leads();
    await Promise.all(this.#launched.splice(0, 1).map(scaleDown));
    await newcomer.idle();
    stopChecking();
    await check("at the end");

    const writes = sandbox.aws.calls
      .slice(first)
      .filter(({ write, accessKeyId }) => write && accessKeyId === newcomer.accessKeyId);
    const changes = differences(before, await observe(sandbox));
    return { writes, overlapped, changes, requests, misses: missed };
  }
}

/** Has Albedo number every listener's rules as LBC does, and keep them so. */
export async function moveAllToLbc(sandbox: Sandbox, flags: readonly string[] = []): Promise<void> {
  const { exitCode, stdout, stderr } = await runCommand(sandbox, [
    "move",
    "--all",
    "--to=lbc",
    "--yes",
    ...flags,
  ]);
  if (exitCode !== 0) throw new Error(`albedo move --all --to lbc failed:\n${stdout}${stderr}`);
}
