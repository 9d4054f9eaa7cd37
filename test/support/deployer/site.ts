// One test's own AWS account, in-memory cluster, clock and controller. fixture.ts explains its use.
import { realClock } from "@albedo/clock";
import { TestClock } from "@albedo/clock/testing";
import { startAws } from "@albedo/sandbox";
import { vi } from "vitest";
import { currentCalls } from "../../../packages/preview/src/aws/simulated-aws.ts";
import { AWS_LAGS } from "../aws-lags.ts";
import { Iam } from "../iam.ts";
import { albClass } from "../manifests.ts";
import { Site } from "../site.ts";
import { MemoryCluster } from "./cluster.ts";
import { runCommand } from "./commands.ts";
import { startController } from "./controller.ts";
import { poll, pollOn } from "./poll.ts";

// The process's own metrics cannot be switched off again, and each of thousands of controllers would add a sampler.
vi.mock("prom-client", async (original) => ({ ...(await original()), collectDefaultMetrics() {} }));

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

const CLUSTER_NAME = "sandbox";
const CONTROLLER_KEY = "albedo";

const namespaceObject = (name, labels) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels },
});

/** The options are those of `startAws`, and the number of `nodes`. Only one site can be open at a time. */
export async function openSite({ nodes = 2, timings, ...options } = {}) {
  const clock = new TestClock();
  pollOn(clock);
  const sandbox = { clock, clusterName: CLUSTER_NAME, iam: new Iam(), isControllerDead: false };
  sandbox.aws = await startAws({
    clock,
    timings: { secondMs: SECOND, steadyProbesPerSecond: 10_000, ...timings },
    locateTarget: (target, port) => sandbox.cluster.locateTarget(target, port),
    async authorize(call, resources) {
      if (sandbox.isControllerDead && call.accessKeyId === CONTROLLER_KEY)
        return { action: `${call.service}:${call.operation}`, resource: "*" };
      // The evaluator reads its reference data from disk, which the clock cannot see.
      return clock.standingStill(sandbox.iam.authorize(call, resources));
    },
    ...options,
  });
  aimSdkAt(sandbox.aws);
  sandbox.cluster = new MemoryCluster(sandbox.aws);
  for (let count = 0; count < nodes; count++) await sandbox.cluster.addNode();
  await sandbox.cluster.apply([
    albClass,
    ...["default", "kube-system", "test"].map((it) => namespaceObject(it)),
  ]);
  return new DeployerSite(sandbox, "test");
}

/** The user's own AWS settings could point the controller at a real account. */
function aimSdkAt(aws) {
  const isTheUsers = (name) => /^(AWS_(?!SDK_JS_)|POD_NAMESPACE$)/.test(name);
  for (const name of Object.keys(process.env).filter(isTheUsers)) vi.stubEnv(name, undefined);
  const own = {
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    AWS_ACCESS_KEY_ID: CONTROLLER_KEY,
  };
  for (const [name, value] of Object.entries({ ...aws.env, ...own })) vi.stubEnv(name, value);
}

class DeployerSite extends Site {
  poll = poll;
  runCommand = runCommand;
  clock = this.sandbox.clock;
  iam = this.sandbox.iam;
  requestGapMs = 2 * SECOND;

  /** The same site, seen from another namespace, which it creates. The new site has its own `mark` in the call log. */
  async inNamespace(name, labels) {
    await this.cluster.apply(namespaceObject(name, labels));
    return Object.assign(new DeployerSite(this.sandbox, name), { controllers: this.controllers });
  }

  async start(flags = {}) {
    // The deadline outlasts a poll, so that a test cannot pass just because traffic was switched without waiting.
    const all = { "health-deadline": "1h", "drift-interval": "2m", "retire-grace": "1m", ...flags };
    this.controllers.push(await startController(this.sandbox, all));
    return this.controller;
  }

  startWithLag(flags) {
    Object.assign(this.aws.timings, AWS_LAGS);
    return this.start(flags);
  }

  /** From this instant nothing that the controller does reaches AWS or the cluster, so it can clean nothing up. */
  async kill() {
    this.sandbox.isControllerDead = true;
    for (const { network } of this.controllers) network.cut();
    await this.stop();
    // Calls that are already in flight must be refused too.
    await this.clock.sleep(SECOND);
    this.sandbox.isControllerDead = false;
  }

  scrape() {
    return this.clock.standingStill(super.scrape());
  }

  /** Waits for a whole drift sweep that starts after now, and for the passes that it asks for. */
  async swept() {
    const { sweepsStartedAt, driftIntervalMs } = this.controller;
    const now = this.clock.now();
    const patience = { interval: driftIntervalMs / 8, timeout: 25 * driftIntervalMs };
    await poll(() => sweepsStartedAt.at(-1) ?? 0, patience).toBeGreaterThan(now);
    await this.clock.sleep(driftIntervalMs / 4);
  }

  async close() {
    try {
      await this.stop();
      await Promise.all([this.aws.close(), this.cluster.close()]);
    } finally {
      for (const client of [this.elb, this.ec2]) client.destroy();
      this.clock.stop();
      // In Node 20, one plan's AsyncLocalStorage would slow every promise of the worker's later tests.
      currentCalls.disable();
      pollOn(realClock);
      vi.unstubAllEnvs();
    }
  }
}
