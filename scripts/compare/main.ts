import { mkdir, mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { ensureTool, isolated } from "@albedo/sandbox";
import { gatewayApiCrds } from "../conformance/build.ts";
import { executableAt } from "../support/controller.ts";
import { whereTyped } from "../support/project.ts";
import { heading, runScript, say } from "../support/terminal.ts";
import { BESIDE_STEPS, besidePasses } from "./beside/run.ts";
import { compare } from "./compare.ts";
import { lbc, type Launch } from "./controllers.ts";
import { gatewaysPass } from "./gateways/run.ts";
import { generate, type Case } from "./generated/cases.ts";
import { compareCases, summary, unlistedIn } from "./generated/run.ts";
import { hasPassed, report } from "./report.ts";

const SCENARIOS = ["beside", "handover", "gateways", "generated"];

const USAGE = `Usage: npm run compare -- PATH_TO_LBC [options]
  --seed N         The seed of the generated Ingresses (default 1)
  --ingresses N    How many to generate (default 300)
  --only PART,...  ${SCENARIOS.join(", ")}; a step of beside (${BESIDE_STEPS.join(", ")}); or a generated group, such as case007
  --output FOLDER  Where logs, and each generated group and its outcome, are kept (default: a new temporary folder)`;

const OPTIONS = {
  seed: { type: "string", default: "1" },
  ingresses: { type: "string", default: "300" },
  only: { type: "string", default: SCENARIOS.join() },
  output: { type: "string" },
} as const;

function wholeNumber(flag: string, text: string): number {
  if (!/^\d+$/.test(text)) throw new Error(`--${flag} takes a whole number.\n${USAGE}`);
  return Number(text);
}

async function handoverPasses(launch: Launch): Promise<boolean> {
  const comparison = await compare(launch, heading);
  say(`\n${report(comparison)}`);
  return hasPassed(comparison);
}

async function casesPass(cases: readonly Case[], launch: Launch, folder: string): Promise<boolean> {
  const outcomes = await compareCases(cases, launch, folder);
  say(`\n${summary(outcomes)}\nEach group's manifests and outcome are in ${folder}.`);
  return unlistedIn(outcomes).length === 0;
}

await runScript(async () => {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: OPTIONS });
  const [path, ...rest] = positionals;
  if (!path || rest.length > 0)
    throw new Error(`Name one executable of the AWS Load Balancer Controller.\n${USAGE}`);
  const executable = await executableAt(path, USAGE);
  const launch = lbc(executable);
  const all = generate(wholeNumber("seed", values.seed), wholeNumber("ingresses", values.ingresses));
  const parts = values.only.split(",");
  const known = [...SCENARIOS, ...BESIDE_STEPS, ...all.map(({ name }) => name)];
  const unknown = parts.find((it) => !known.includes(it));
  if (unknown !== undefined) throw new Error(`There is no part "${unknown}".\n${USAGE}`);
  const cases = all.filter(({ name }) => parts.includes("generated") || parts.includes(name));
  const steps = BESIDE_STEPS.filter((name) => parts.includes("beside") || parts.includes(name));
  // Nothing can be downloaded inside `isolated`.
  if (steps.length > 0) await ensureTool("helm", say);
  const crds = parts.includes("gateways") ? await gatewayApiCrds() : undefined;

  process.exitCode = await isolated(async () => {
    const folder = values.output
      ? whereTyped(values.output)
      : await mkdtemp(join(tmpdir(), "albedo-compare-"));
    await mkdir(folder, { recursive: true });
    if (steps.length > 0 || crds) say(`The controllers log to ${folder}.`);
    const passed = [
      steps.length === 0 || (await besidePasses(executable, steps, folder)),
      !parts.includes("handover") || (await handoverPasses(launch)),
      !crds || (await gatewaysPass(executable, crds, folder)),
      cases.length === 0 || (await casesPass(cases, launch, folder)),
    ];
    return passed.every(Boolean) ? 0 : 1;
  }, say);
});
