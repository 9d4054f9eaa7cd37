import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startAws, startCluster } from "@albedo/sandbox";
import { test as base, vi } from "vitest";
import { crds } from "../crds.ts";
import { GatewayRig } from "./gateway.ts";
import { CONTROLLER_KEY, FaultRig } from "./rig.ts";
import { addFixedObjects, place, serve } from "./workloads.ts";

// The process's own metrics cannot be switched off again, and each of thousands of controllers would add a sampler.
vi.mock("prom-client", async (original) => ({ ...(await original()), collectDefaultMetrics() {} }));

/** Tests must run one at a time, because a test clock waits for all of the process's requests. */
const withPods = base.extend({
  pods: [
    // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      useSandboxCredentials();
      const aws = await startAws();
      const places = place(aws);
      await aws.close();
      const pods = await serve(places);
      await use({ ...pods, places });
      pods.close();
      vi.unstubAllEnvs();
    },
    { scope: "file" },
  ],
});

/** For the deployer tier: each test has a cluster in memory. */
export const test = withPods.extend({
  rig: async ({ pods, onTestFailed }, use) => lend(await FaultRig.open(pods.locateTarget), use, onTestFailed),
  gatewayRig: async ({ pods, onTestFailed }, use) =>
    lend(await GatewayRig.open(pods.locateTarget), use, onTestFailed),
});

/** For the cluster tier: the tests of a file share a real cluster. */
export const testOnRealCluster = withPods.extend({
  cluster: [
    async ({ pods }, use) => {
      const cluster = await startCluster({ nodes: 0 });
      await cluster.apply(crds);
      await addFixedObjects(cluster, pods.places);
      await use(cluster);
      await cluster.close();
    },
    { scope: "file" },
  ],
  rig: async ({ pods, cluster, onTestFailed }, use) =>
    lend(await FaultRig.open(pods.locateTarget, cluster), use, onTestFailed),
});

async function lend(rig, use, onTestFailed) {
  onTestFailed(({ task: { name, result } }) => {
    const path = join(tmpdir(), `albedo-${name.replaceAll(/\W+/g, "-")}.log`);
    const errors = result.errors.map(({ message, diff = "" }) => `${message}\n${diff}\n`);
    writeFileSync(path, [...rig.story.map(lineOf), ...errors].join(""));
    process.stderr.write(`All that happened in "${name}" is in ${path}\n`);
  });
  await use(rig);
  await rig.close();
}

/** The user's own AWS settings could point the controller at a real account. */
function useSandboxCredentials() {
  const isTheUsers = (name) => /^AWS_(?!SDK_JS_|EC2_METADATA_DISABLED)/.test(name);
  for (const name of Object.keys(process.env).filter(isTheUsers)) vi.stubEnv(name, undefined);
  vi.stubEnv("AWS_CONFIG_FILE", "/dev/null");
  vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
  vi.stubEnv("AWS_ACCESS_KEY_ID", CONTROLLER_KEY);
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "sandbox");
}

function lineOf({ seconds, text, detail }) {
  const line = `${seconds.toFixed(3).padStart(9)} ${text} ${detail ? JSON.stringify(detail) : ""}\n`;
  return line.replaceAll(/arn:aws:[\w-]+:[\w-]+:\d+:/g, "");
}
