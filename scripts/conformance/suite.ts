// Runs the built Go test, and shows each test's outcome as it comes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { readData } from "../support/project.ts";
import { say } from "../support/terminal.ts";
import { PROFILE } from "./report.ts";

/** docs/conformance.md gives the reason for each. */
export const SKIPPED = [
  "HTTPRouteHostnameIntersection",
  "HTTPRouteRedirectPortAndScheme",
  "HTTPRouteRequestHeaderModifier",
];

const OUTCOME = /--- (PASS|FAIL): TestConformance\/(\w+) /;

interface SuiteRun {
  readonly program: string;
  readonly kubeconfig: string;
  readonly gatewayClass: string;
  readonly listenerMap: string;
  readonly logFile: string;
  readonly reportFile: string;
  /** Empty for all tests. */
  readonly named: readonly string[];
  /** More of the suite's flags, which override the ones here. */
  readonly flags: readonly string[];
}

function argumentsOf(run: SuiteRun): string[] {
  const flags = {
    // With this format, Go prints a test's outcome when that test ends, and not when the last one does.
    "test.v": "test2json",
    "test.parallel": 4,
    // The suite's own --run-test takes one name, and makes it ignore the features that the class claims.
    "test.run": run.named.length > 0 ? `TestConformance/^(${run.named.join("|")})$` : "TestConformance",
    "gateway-class": run.gatewayClass,
    "listener-map": run.listenerMap,
    "conformance-profiles": PROFILE,
    "skip-tests": SKIPPED.join(),
    "cleanup-base-resources": false,
    "report-output": run.reportFile,
    // The suite writes no report without these. This one is never sent upstream.
    mode: "sandbox",
    project: "albedo",
    version: (readData("package.json") as { version: string }).version,
    organization: "none",
    url: "none",
    contact: "none",
  };
  return [...Object.entries(flags).map(([name, value]) => `--${name}=${value}`), ...run.flags];
}

/** Resolves to whether the suite ended without any failure. */
export async function runSuite(run: SuiteRun): Promise<boolean> {
  const env = { ...process.env, KUBECONFIG: run.kubeconfig };
  const child = spawn(run.program, argumentsOf(run), { env, stdio: ["ignore", "pipe", "pipe"] });
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      // The format starts Go's own lines with a control character.
      appendFileSync(run.logFile, `${line.replaceAll("\x16", "")}\n`);
      const [, outcome, test] = OUTCOME.exec(line) ?? [];
      if (outcome) say(`${outcome} ${test}`);
    });
  }
  const [exitCode] = (await once(child, "close")) as [number | null];
  return exitCode === 0;
}
