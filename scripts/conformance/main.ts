// Runs the Gateway API's conformance suite against the built executable and the sandbox,
// in a network namespace with loopback alone.
import { mkdtemp, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  closable,
  isolated,
  launchController,
  readManifests,
  startListenerMap,
  startSandbox,
  UNPACED,
  type Sandbox,
} from "@albedo/sandbox";
import { inProject } from "../support/project.ts";
import { heading, runScript, say } from "../support/terminal.ts";
import { until } from "../support/until.ts";
import { type BuiltSuite, ensureSuite } from "./build.ts";
import { resultsIn, shortfallsOf, summaryOf } from "./report.ts";
import { runSuite } from "./suite.ts";

const USAGE = `Usage: npm run conformance -- [TEST...] [--FLAG[=VALUE]...]
  TEST  Runs only these tests, such as HTTPRouteWeight
  FLAG  A flag of the suite, such as --debug or --fail-fast`;

// No authority is trusted. The suite's certificates are self-signed, but no two namespaces share an HTTPS listener.
const CONTROLLER_FLAGS = {
  ...UNPACED,
  "feature-gates": "ALBGatewayAPI=true",
  "import-tls-secrets": "true",
  "default-target-type": "ip",
  // The suite waits 30 s for a change to reach traffic.
  "propagation-delay": "200ms",
  "log-level": "debug",
};

const CLASS = {
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "GatewayClass",
  metadata: { name: "alb" },
  spec: { controllerName: "gateway.k8s.aws/alb" },
};

interface Selection {
  readonly named: readonly string[];
  readonly flags: readonly string[];
}

/** The suite reads the claimed features only once, as it starts. */
function waitForFeatures({ cluster }: Sandbox): Promise<void> {
  return until("the controller to list status.supportedFeatures on the GatewayClass", async () => {
    const found = await cluster.get<{ status?: { supportedFeatures?: unknown } }>(
      CLASS.kind,
      CLASS.metadata.name,
    );
    return found?.status?.supportedFeatures !== undefined;
  });
}

async function test({ program, crds }: BuiltSuite, selection: Selection): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), "albedo-conformance-"));
  const [logFile, reportFile] = [join(folder, "suite.log"), join(folder, "report.yaml")];
  say(`The logs and the suite's report go to ${folder}.`);
  const run = await closable(async (defer) => {
    // By default the sandbox ignores any port in a Host header, which would pass a test that fails on AWS.
    const sandbox = await startSandbox({ timeScale: 0.01, unconfirmed: { hostMatchIgnoresPort: false } });
    defer(() => sandbox.close());
    const { aws, cluster } = sandbox;
    const listenerMap = await startListenerMap(aws);
    defer(() => listenerMap.close());
    const own = await readManifests(inProject("charts/albedo/crds"));
    await cluster.apply([...(await readManifests(crds)), ...own, CLASS]);
    const options = { flags: CONTROLLER_FLAGS, logFile: join(folder, "albedo.log") };
    const albedo = await launchController(sandbox, options);
    defer(() => albedo.stop());
    await waitForFeatures(sandbox);

    heading("Albedo is running. The suite creates its Gateways and backends, and then starts its tests.");
    const place = {
      kubeconfig: cluster.kubeconfig,
      gatewayClass: CLASS.metadata.name,
      listenerMap: listenerMap.url,
    };
    return { hasNoFailure: await runSuite({ program, logFile, reportFile, ...place, ...selection }) };
  });
  await run.close();

  const report = await readFile(reportFile, "utf8").catch((cause: unknown) => {
    throw new Error(`The suite wrote no report. See ${logFile}.`, { cause });
  });
  const results = resultsIn(report);
  heading("Results in the sandbox, not on AWS:\n");
  say(summaryOf(results));
  const problems = shortfallsOf(results, selection.named);
  if (!run.hasNoFailure) problems.push(`The suite failed. See ${logFile}.`);
  for (const problem of problems) say(problem);
  return problems.length > 0 ? 1 : 0;
}

await runScript(async () => {
  const args = process.argv.slice(2);
  if (args.includes("--help")) return say(USAGE);
  const flags = args.filter((it) => it.startsWith("-"));
  const named = [...new Set(args.filter((it) => !it.startsWith("-")))];
  const stray = named.find((name) => !/^[A-Z]\w+$/.test(name));
  if (stray !== undefined) throw new Error(`"${stray}" is not the name of a test.\n${USAGE}`);
  // Nothing can be downloaded in the namespace, so the build comes first.
  const suite = await ensureSuite();
  process.exitCode = await isolated(() => test(suite, { named, flags }), say);
});
