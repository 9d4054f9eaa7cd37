// How long the worst inputs hold the event loop, in a heap of 256 MB. It needs Linux.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { AWS_SERVICE_IDS, startAws } from "@albedo/sandbox";
import { build } from "esbuild";
import { inProject } from "../../support/project.ts";
import { runScript, say } from "../../support/terminal.ts";
import { cases, CERTIFICATES, type Case } from "./cases.ts";
import type { Job, Measured } from "./harness.ts";

const LONGEST_MS = 1000;
const HEAP = "--max-old-space-size=256";
const QUOTAS = {
  listenersPerLoadBalancer: 100,
  targetGroupsPerLoadBalancer: 1000,
  rulesPerSecurityGroup: 1000,
};

function node(
  args: readonly string[],
  input: string,
  env: NodeJS.ProcessEnv,
): Promise<{ stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const child = execFile(
      process.execPath,
      [HEAP, ...args],
      { env, maxBuffer: Infinity },
      (_, stdout, stderr) => resolve({ stdout, stderr }),
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** The whole process's CPU time, as `render` has no event loop to hold. */
async function renderMs(each: Case, certificates: readonly string[]): Promise<number> {
  const report = `data:text/javascript,process.on("exit", () => console.error("CPU", process.cpuUsage().user))`;
  const documents = (each.gatewayObjects?.(0) ?? each.ingresses?.(0, certificates) ?? []).map((object) =>
    JSON.stringify({ apiVersion: "networking.k8s.io/v1", kind: "Ingress", ...object }),
  );
  const args = ["--import", report, inProject("dist/albedo.mjs"), "render", "-f", "-"];
  const { stderr } = await node(args, documents.join("\n---\n"), {});
  return Math.round(Number(/CPU (\d+)\n$/.exec(stderr)?.[1]) / 1000);
}

async function measure(each: Case, folder: string): Promise<boolean> {
  const program = join(folder, each.gatewayObjects ? "gateway-child.mjs" : "child.mjs");
  const aws = await startAws({ quotas: { ...QUOTAS, rulesPerLoadBalancer: each.ruleQuota ?? 5000 } });
  try {
    // Making a certificate is slow, and only those that fit the quota are sent to AWS.
    const real = Array.from({ length: 25 }, (_, at) =>
      aws.network.addCertificate({ names: [`*.d${at}.test`] }),
    );
    const certificates = Array.from({ length: CERTIFICATES }, (_, at) => real[at] ?? `${real[0]}${at}`);
    const { region, vpcId } = aws;
    const job: Job = { index: cases.indexOf(each), region, vpcId, serviceIds: AWS_SERVICE_IDS, certificates };
    const env = { AWS_CONFIG_FILE: "/dev/null", AWS_SHARED_CREDENTIALS_FILE: "/dev/null", ...aws.env };
    const { stdout, stderr } = await node(
      [...process.argv.slice(2).filter(isNodeFlag), program],
      JSON.stringify(job),
      env,
    );
    if (stdout === "") {
      say(`| ${each.name} | failed: ${/^.*(Error|FATAL).*$/m.exec(stderr)?.[0] ?? stderr} |`);
      return false;
    }
    const { served, rules, longestMs } = JSON.parse(stdout) as Measured;
    const render = await renderMs(each, certificates);
    say(`| ${[each.name, served, rules, ...Object.values(longestMs), render].join(" | ")} |`);
    return Math.max(...Object.values(longestMs)) <= LONGEST_MS && render > 0;
  } finally {
    await aws.close();
  }
}

function isNodeFlag(argument: string): boolean {
  return argument.startsWith("--");
}

await runScript(async () => {
  const words = process.argv.slice(2).filter((argument) => !isNodeFlag(argument));
  const chosen = cases.filter(({ name }) => words.length === 0 || words.some((word) => name.includes(word)));
  if (chosen.length === 0)
    throw new Error("Usage: npm run bench:limits -- [NODE_FLAG...] [PART_OF_A_NAME...]");
  const folder = mkdtempSync(join(tmpdir(), "albedo-limits-"));
  try {
    await build({
      entryPoints: ["child", "gateway-child"].map((name) => inProject(`scripts/bench/limits/${name}.ts`)),
      outdir: folder,
      outExtension: { ".js": ".mjs" },
      bundle: true,
      platform: "node",
      format: "esm",
      mainFields: ["module", "main"],
      logLevel: "error",
      banner: {
        js: 'import { createRequire as __require__ } from "node:module"; const require = __require__(import.meta.url);',
      },
    });
    say(`${cpus()[0]?.model}, Node ${process.version}. Times are milliseconds of CPU.\n`);
    say("| Case | Members served | Rules | Deploy | Edit | Webhook or status | Gates | `render`, in all |");
    say(`|${" --- |".repeat(8)}`);
    let failures = 0;
    for (const each of chosen) if (!(await measure(each, folder))) failures++;
    if (failures > 0)
      throw new Error(`${failures} cases failed, or held the event loop for over ${LONGEST_MS} ms.`);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
