// The work that each controller is given, and what is measured of it.
import { setTimeout as sleep } from "node:timers/promises";
import { UNPACED, type Call, type MeteredDaemon } from "@albedo/sandbox";
import { scaleDown } from "../support/controller.ts";
import { until } from "../support/until.ts";
import type { Contender } from "./contenders.ts";
import type { Change, Fleet } from "./fleet.ts";
import { usageOf } from "./usage.ts";

const LATENCY_MS = 30;
const CHANGES_A_MINUTE = 120;
const IDLE_MS = 40_000;
/** Longer than either controller's pause between two calls of one piece of work. */
const QUIET_MS = 3000;
/** Visits every app before any twice, and neighbours never in a row, unless it divides their number. */
const STRIDE = 37;

interface DeployFigures {
  readonly deployCalls: number;
  readonly deployPeakMb: number;
}

interface UnthrottledFigures {
  readonly verifyCalls: number;
  readonly verifyWrites: number;
  readonly verifySeconds: number;
  readonly verifyCpuSeconds: number;
  readonly idleCpuPercent: number;
  readonly pathCalls: number;
}

interface ThrottledFigures {
  readonly editAfterRestartSeconds: number;
  /** With no change in the cluster. Albedo's first drift sweep is under way. */
  readonly backgroundCallsPerSecond: number;
  readonly backgroundCpuPercent: number;
  readonly registerMedianMs: number;
  readonly registerP99Ms: number;
  readonly churnCpuPercent: number;
  readonly throttledCalls: number;
  readonly peakMb: number;
  /** At the end of each minute of churn. */
  readonly residentMb: readonly number[];
}

export type Figures = DeployFigures & UnthrottledFigures & ThrottledFigures;

export class Trial {
  readonly #fleet: Fleet;
  readonly #contender: Contender;
  readonly #tell: (step: string) => void;

  constructor(fleet: Fleet, contender: Contender, tell: (step: string) => void) {
    this.#fleet = fleet;
    this.#contender = contender;
    this.#tell = (step) => tell(`${contender.name}, ${fleet.size} Ingresses: ${step}`);
  }

  async measure(churnMinutes: number): Promise<Figures> {
    return {
      ...(await this.#deploy()),
      ...(await this.#unthrottled()),
      ...(await this.#throttled(churnMinutes)),
    };
  }

  /** Builds everything in an empty account, as fast as the machine allows. */
  async #deploy(): Promise<DeployFigures> {
    const { aws } = this.#fleet.sandbox;
    this.#tell("deploying");
    aws.setThrottling(false);
    Object.assign(aws.timings, { latencyMs: 0, registrationMs: 0, secondMs: 10 });
    const process = await this.#contender.launch(this.#fleet.sandbox, UNPACED);
    await this.#quiet(process);
    await patiently("every target to be healthy", () => {
      const { targetGroups } = aws.state();
      const states = targetGroups.flatMap(({ targets }) => targets.map(({ state }) => state));
      return targetGroups.length === this.#fleet.size && states.every((it) => it === "healthy");
    });
    await this.#quiet(process);
    const { peakMb } = usageOf(process.pid);
    await scaleDown(process);
    Object.assign(aws.timings, { latencyMs: LATENCY_MS, registrationMs: 10_000, secondMs: 1000 });
    return { deployCalls: this.#callsSince(0).filter(isElbWork).length, deployPeakMb: peakMb };
  }

  /** Counting calls needs no token buckets, and with them a restart of either controller takes many minutes. */
  async #unthrottled(): Promise<UnthrottledFigures> {
    this.#tell("verifying after a restart, unthrottled");
    const startedAt = Date.now();
    const process = await this.#contender.launch(this.#fleet.sandbox, UNPACED);
    await this.#quiet(process);
    const calls = this.#callsSince(startedAt);
    const { cpuSeconds } = usageOf(process.pid);
    const idleCpuPercent = await cpuPercentDuring(process, () => sleep(IDLE_MS));

    const editedAt = Date.now();
    await this.#routed(await this.#fleet.addPath(), editedAt);
    await this.#quiet(process);
    await scaleDown(process);
    return {
      verifyCalls: calls.filter(isElb).length,
      verifyWrites: calls.filter(({ write }) => write).length,
      verifySeconds: ((calls.at(-1)?.at ?? NaN) - startedAt) / 1000,
      verifyCpuSeconds: cpuSeconds,
      idleCpuPercent,
      pathCalls: this.#callsSince(editedAt).filter(isElbWork).length,
    };
  }

  async #throttled(churnMinutes: number): Promise<ThrottledFigures> {
    this.#tell("an edit just after a restart");
    this.#fleet.sandbox.aws.setThrottling(true);
    const startedAt = Date.now();
    const [process, routedAt] = await Promise.all([
      this.#contender.launch(this.#fleet.sandbox, {}),
      this.#fleet.addPath().then((path) => this.#routed(path, startedAt)),
    ]);
    await this.#idle(process);

    this.#tell("background work");
    const restedAt = Date.now();
    const backgroundCpuPercent = await cpuPercentDuring(process, () => sleep(IDLE_MS));
    const backgroundCallsPerSecond = this.#callsSince(restedAt).filter(isElb).length / (IDLE_MS / 1000);

    this.#tell(`${churnMinutes} minutes of churn`);
    const residentMb: number[] = [];
    const changes: Change[] = [];
    const churnCpuPercent = await cpuPercentDuring(process, async () => {
      for (let minute = 0; minute < churnMinutes; minute++) {
        changes.push(...(await this.#churnForAMinute(minute)));
        residentMb.push(usageOf(process.pid).residentMb);
      }
    });
    const delays = (await this.#registrationDelays(changes)).toSorted((left, right) => left - right);
    const percentile = (share: number): number => delays[Math.ceil(share * delays.length) - 1] ?? NaN;
    const { peakMb } = usageOf(process.pid);
    await scaleDown(process);
    return {
      editAfterRestartSeconds: (routedAt - startedAt) / 1000,
      backgroundCallsPerSecond,
      backgroundCpuPercent,
      registerMedianMs: percentile(0.5),
      registerP99Ms: percentile(0.99),
      churnCpuPercent,
      throttledCalls: this.#callsSince(startedAt).filter(({ error }) =>
        /Throttl|RequestLimit/.test(error ?? ""),
      ).length,
      peakMb,
      residentMb,
    };
  }

  /** Changes keep to their timetable, however slow the earlier ones are. */
  #churnForAMinute(minute: number): Promise<Change[]> {
    const { size } = this.#fleet;
    return Promise.all(
      Array.from({ length: CHANGES_A_MINUTE }, async (_, turn) => {
        await sleep(((turn + 1) * 60_000) / CHANGES_A_MINUTE);
        return this.#fleet.replacePod(((minute * CHANGES_A_MINUTE + turn) * STRIDE) % size);
      }),
    );
  }

  /** From each change to the arrival of the call that AWS accepted for it. */
  async #registrationDelays(changes: readonly Change[]): Promise<number[]> {
    const arrivals = new Map<string, number>();
    await patiently("the new pods to be registered", () => {
      for (const { operation, input, error, at } of this.#callsSince(changes[0]?.at ?? 0)) {
        const targets =
          operation === "RegisterTargets" && !error ? (input["Targets"] as { Id: string }[]) : [];
        for (const { Id } of targets) if (!arrivals.has(Id)) arrivals.set(Id, at);
      }
      return changes.every(({ address }) => arrivals.has(address));
    });
    return changes.map(({ address, at }) => (arrivals.get(address) ?? NaN) - at);
  }

  /** When the call arrived that gave the path its rule. */
  async #routed(path: string, since: number): Promise<number> {
    const find = (): Call | undefined =>
      this.#callsSince(since).find(
        ({ write, error, input }) => write && !error && JSON.stringify(input).includes(`"${path}"`),
      );
    await patiently(`a rule for ${path}`, () => find() !== undefined);
    return find()?.at ?? NaN;
  }

  async #idle(process: MeteredDaemon, isAlso = (): boolean => true): Promise<void> {
    let busyAt = Date.now();
    await patiently(`${this.#contender.name} to finish`, async () => {
      if (!(await this.#contender.isIdle(process))) busyAt = Date.now();
      return Date.now() - busyAt > QUIET_MS && isAlso();
    });
  }

  async #quiet(process: MeteredDaemon): Promise<void> {
    await patiently(`${this.#contender.name} to look at everything`, () =>
      this.#contender.hasVerified(process),
    );
    await this.#idle(process, () => this.#callsSince(Date.now() - QUIET_MS).every(isHealthPoll));
  }

  #callsSince(time: number): Call[] {
    const { calls } = this.#fleet.sandbox.aws;
    const own = this.#contender.name.toLowerCase();
    return calls.slice(calls.findLastIndex(({ at }) => at < time) + 1).filter((it) => it.accessKeyId === own);
  }
}

const isElb = ({ service }: Call): boolean => service === "elasticloadbalancing";
const isHealthPoll = ({ operation }: Call): boolean => operation === "DescribeTargetHealth";
const isElbWork = (call: Call): boolean => isElb(call) && !isHealthPoll(call);

async function cpuPercentDuring({ pid }: MeteredDaemon, work: () => Promise<unknown>): Promise<number> {
  const [startedAt, before] = [performance.now(), usageOf(pid).cpuSeconds];
  await work();
  return ((usageOf(pid).cpuSeconds - before) / ((performance.now() - startedAt) / 1000)) * 100;
}

function patiently(what: string, isTrue: () => boolean | Promise<boolean>): Promise<void> {
  return until(what, isTrue, { patienceMs: 15 * 60_000, pollMs: 1000 });
}
