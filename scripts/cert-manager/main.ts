// Runs the built executable with cert-manager itself and a local ACME server, in a network namespace with loopback alone.
import assert from "node:assert/strict";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  closable,
  isolated,
  launchController,
  readManifests,
  startAws,
  startCluster,
  UNPACED,
  type KubeObject,
  type Sandbox,
} from "@albedo/sandbox";
import { executableAt } from "../support/controller.ts";
import { inProject, whereTyped } from "../support/project.ts";
import { heading, runScript, say } from "../support/terminal.ts";
import { Internet } from "./internet.ts";
import { Solvers, startCertManager, startPebble } from "./programs.ts";
import { run, SCENARIOS } from "./scenario.ts";

const USAGE = `Usage: npm run test:cert-manager -- CONTROLLER ACMESOLVER PEBBLE CRDS
  CONTROLLER, ACMESOLVER  cert-manager's executables
  PEBBLE                  The executable of Let's Encrypt's test server
  CRDS                    The file or folder with cert-manager's CustomResourceDefinitions`;

const FLAGS = {
  ...UNPACED,
  "import-tls-secrets": "true",
  "host-ownership": "enforce",
  "propagation-delay": "500ms",
};
const CLASS = {
  apiVersion: "networking.k8s.io/v1",
  kind: "IngressClass",
  metadata: { name: "alb" },
  spec: { controller: "ingress.k8s.aws/alb" },
};

type Paths = Readonly<Record<"controller" | "solver" | "pebble" | "crds", string>>;

/** The example's issuer, with another server. */
async function issuerFor(server: object): Promise<KubeObject[]> {
  const example = await readManifests(inProject("examples/cert-manager/issuer.yaml"));
  return example.map((it) => ({
    ...it,
    spec: { acme: { ...(it.spec as { acme: object }).acme, ...server } },
  }));
}

async function test(paths: Paths, folder: string): Promise<void> {
  const started = await closable(async (defer) => {
    const solvers = new Solvers(paths.solver, folder);
    let locate: Sandbox["cluster"]["locateTarget"] = () => undefined;
    const aws = await startAws({ locateTarget: (...target) => solvers.portInPlaceOf(locate(...target)) });
    defer(() => aws.close());
    const cluster = await startCluster({ compute: aws.compute, timeScale: 0.01 });
    defer(() => cluster.close());
    locate = cluster.locateTarget;

    const stopping = new AbortController();
    const following = (async () => {
      for (; !stopping.signal.aborted; await sleep(250)) await solvers.follow(cluster);
      await solvers.stop();
    })();
    defer(() => (stopping.abort(), following));
    const internet = new Internet(aws);
    await internet.start();
    defer(async () => internet.close());
    const pebble = await startPebble(paths.pebble, folder);
    defer(() => pebble.stop());

    await cluster.apply([...(await readManifests(paths.crds)), CLASS]);
    await cluster.apply(await issuerFor(pebble.issuer));
    const certManager = await startCertManager(paths.controller, cluster.kubeconfig, folder);
    defer(() => certManager.stop());
    const options = { flags: FLAGS, logFile: join(folder, "albedo.log") };
    const albedo = await launchController({ aws, cluster, clusterName: "sandbox" }, options);
    defer(() => albedo.stop());
    return { aws, cluster, internet, solvers, root: pebble.root };
  });

  try {
    heading("Albedo, cert-manager and Pebble are running.");
    await Promise.all(SCENARIOS.map((scenario) => run(scenario, started)));
    const count = (name: string): number => started.aws.calls.filter((it) => it.operation === name).length;
    const each = SCENARIOS.length;
    assert.deepEqual(
      {
        albs: count("CreateLoadBalancer"),
        challenges: started.solvers.started,
        imports: count("ImportCertificate"),
      },
      { albs: each, challenges: 2 * each, imports: 2 * each },
    );
    heading("Passed. Each host had one ALB, two challenges and two imports.");
  } finally {
    await started.close();
  }
}

await runScript(async () => {
  const [controller, solver, pebble, crds, ...rest] = process.argv.slice(2);
  if (!controller || !solver || !pebble || !crds || rest.length > 0)
    throw new Error(`Give four paths.\n${USAGE}`);
  const paths = {
    controller: await executableAt(controller, USAGE),
    solver: await executableAt(solver, USAGE),
    pebble: await executableAt(pebble, USAGE),
    crds: whereTyped(crds),
  };
  process.exitCode = await isolated(async () => {
    const folder = await mkdtemp(join(tmpdir(), "albedo-cert-manager-"));
    say(`The programs log to ${folder}.`);
    await test(paths, folder);
    return 0;
  }, say);
});
