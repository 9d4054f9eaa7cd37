// Runs Pebble, cert-manager's controller and its solver. The solver listens on every interface, so use `isolated`.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Authority, LOOPBACK, startDaemon, type Daemon, type Sandbox } from "@albedo/sandbox";
import { getVerified } from "./client.ts";
import { DNS_SERVER } from "./internet.ts";

const PEBBLE = { port: 14_000, managementPort: 15_000 };
const SOLVER_PORT = 8089;
const FIRST_LOCAL_SOLVER_PORT = 18_000;

/** None of the user's credentials or proxies reach a program. */
const NO_ENVIRONMENT = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));

export interface AcmeServer extends Daemon {
  /** The fields of an issuer's `acme` that name this server. */
  readonly issuer: { readonly server: string; readonly caBundle: string };
  /** The root of the certificates that it issues. */
  readonly root: string;
}

export async function startPebble(program: string, folder: string): Promise<AcmeServer> {
  const authority = new Authority("Pebble's API");
  const { cert, key } = await authority.issue(["localhost", LOOPBACK]);
  const pebble = {
    listenAddress: `${LOOPBACK}:${PEBBLE.port}`,
    managementListenAddress: `${LOOPBACK}:${PEBBLE.managementPort}`,
    certificate: join(folder, "pebble.crt"),
    privateKey: join(folder, "pebble.key"),
    httpPort: 80,
    tlsPort: 443,
    retryAfter: { authz: 1, order: 1 },
  };
  const config = join(folder, "pebble.json");
  await writeFile(pebble.certificate, cert);
  await writeFile(pebble.privateKey, key);
  await writeFile(config, JSON.stringify({ pebble }));

  const { cert: ca } = await authority.root();
  const request = { address: LOOPBACK, port: PEBBLE.managementPort, host: "localhost", path: "/roots/0", ca };
  const daemon = await startDaemon({
    program,
    args: ["-config", config, "-dnsserver", DNS_SERVER],
    // If Pebble reused an authorization, a renewal would need no challenge.
    env: { ...NO_ENVIRONMENT, PEBBLE_AUTHZREUSE: "0", PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "0" },
    logFile: join(folder, "pebble.log"),
    isReady: () => getVerified(request).then(Boolean, () => false),
  });
  const issuer = { server: `https://${pebble.listenAddress}/dir`, caBundle: btoa(ca) };
  return { ...daemon, issuer, root: (await getVerified(request)).body };
}

export function startCertManager(program: string, kubeconfig: string, folder: string): Promise<Daemon> {
  const flags = {
    kubeconfig,
    "leader-elect": "false",
    "metrics-listen-address": `${LOOPBACK}:9402`,
    "internal-healthz-listen-address": `${LOOPBACK}:9403`,
    "acme-http01-solver-nameservers": DNS_SERVER,
    "dns01-recursive-nameservers": DNS_SERVER,
    "dns01-recursive-nameservers-only": "true",
  };
  return startDaemon({
    program,
    args: [...Object.entries(flags).map(([name, value]) => `--${name}=${value}`), "-v=2"],
    env: NO_ENVIRONMENT,
    logFile: join(folder, "cert-manager.log"),
    isReady: (output) => output.includes("starting controller"),
  });
}

interface SolverPod {
  readonly metadata: { readonly uid: string };
  readonly spec: { readonly containers: readonly { readonly args?: readonly string[] }[] };
  readonly status: { readonly podIP?: string };
}

/** The sandbox's pods are echo servers. This runs the real solver for each solver pod, to take that server's place. */
export class Solvers {
  readonly #program: string;
  readonly #logFile: string;
  readonly #running = new Map<string, Daemon & { readonly echoPort: number; readonly port: number }>();
  started = 0;

  constructor(program: string, folder: string) {
    this.#program = program;
    this.#logFile = join(folder, "solvers.log");
  }

  portInPlaceOf(echoPort: number | undefined): number | undefined {
    return [...this.#running.values()].find((it) => it.echoPort === echoPort)?.port ?? echoPort;
  }

  async follow(cluster: Sandbox["cluster"]): Promise<void> {
    const labelSelector = "acme.cert-manager.io/http01-solver=true";
    const pods = await cluster.list<SolverPod>("Pod", { labelSelector });
    await this.stop(pods.map(({ metadata }) => metadata.uid));
    for (const { metadata, spec, status } of pods) {
      const echoPort = cluster.locateTarget(status.podIP ?? "", SOLVER_PORT);
      if (echoPort === undefined || this.#running.has(metadata.uid)) continue;
      const port = FIRST_LOCAL_SOLVER_PORT + this.started++;
      const daemon = await startDaemon({
        program: this.#program,
        args: [...(spec.containers[0]?.args ?? []), `--listen-port=${port}`],
        env: NO_ENVIRONMENT,
        logFile: this.#logFile,
        isReady: () => fetch(`http://${LOOPBACK}:${port}/`).then(Boolean, () => false),
      });
      this.#running.set(metadata.uid, { ...daemon, echoPort, port });
    }
  }

  async stop(exceptUids: readonly string[] = []): Promise<void> {
    for (const [uid, solver] of this.#running) {
      if (exceptUids.includes(uid)) continue;
      this.#running.delete(uid);
      await solver.stop();
    }
  }
}
