// What --keep leaves for another terminal: programs and variables.
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ensureTool, type Sandbox } from "@albedo/sandbox";
import { inProject } from "../support/project.ts";
import { heading, say } from "../support/terminal.ts";
import type { Sample } from "./ingresses.ts";
import { CONTROLLER_ENV } from "./install.ts";
import { startTunnel } from "./tunnel.ts";

interface Playground {
  /** For the programs and the controller's log. */
  readonly folder: string;
  readonly resources: Readonly<Record<string, string>>;
}

export function logFileIn(folder: string): string {
  return join(folder, "controller.log");
}

/** Prints how to use the sandbox, and waits for Ctrl-C. */
export async function keepOpen(
  sandbox: Sandbox,
  samples: readonly Sample[],
  playground: Playground,
): Promise<void> {
  const { folder } = playground;
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  const tunnel = await startTunnel(sandbox);
  try {
    const bin = join(folder, "bin");
    await writePrograms(bin, tunnel.url);
    const setup = setupLines(sandbox, playground, bin);
    const script = join(folder, "env.sh");
    await writeFile(script, `${setup.join("\n")}\n`);

    heading(
      `The sandbox stays up until Ctrl-C. In another terminal, run ". ${quote(script)}", which does this:`,
    );
    for (const line of setup) say(`  ${line}`);
    say("\nThen try:");
    for (const line of suggestions(sandbox, samples)) say(`  ${line}`);
    await stopped;
  } finally {
    tunnel.close();
  }
}

async function writePrograms(bin: string, tunnel: string): Promise<void> {
  const programs: Record<string, readonly string[]> = {
    albedo: [process.execPath, inProject("dist/albedo.mjs")],
    // The certificates are the sandbox's own, and NO_PROXY must not send a request past the tunnel.
    "alb-curl": ["curl", "--insecure", "--proxytunnel", "--proxy", tunnel, "--noproxy", ""],
  };
  for (const name of ["kubectl", "helm"] as const) {
    await ensureTool(name, (message) => say(`  ${message}`)).then(
      (path) => (programs[name] = [path]),
      ({ message }: Error) => say(`  There is no ${name}. ${message}`),
    );
  }
  await mkdir(bin);
  for (const [name, words] of Object.entries(programs))
    await writeFile(join(bin, name), `#!/bin/sh\nexec ${words.map(quote).join(" ")} "$@"\n`, { mode: 0o755 });
}

/** The names of the cluster's variables are those that the docs use. */
function setupLines(
  { aws, cluster, clusterName }: Sandbox,
  { folder, resources }: Playground,
  bin: string,
): string[] {
  const exported = (variables: Readonly<Record<string, string>>): string =>
    `export ${Object.entries(variables)
      .map(([name, value]) => `${name}=${quote(value)}`)
      .join(" ")}`;
  return [
    `export PATH=${quote(bin)}:"$PATH"`,
    exported({ KUBECONFIG: cluster.kubeconfig, ...CONTROLLER_ENV, CONTROLLER_LOG: logFileIn(folder) }),
    // kubectl's cache for the sandbox is removed with the sandbox.
    exported({ KUBECACHEDIR: join(folder, "kubectl-cache") }),
    // A profile would outrank the sandbox's keys.
    "unset AWS_PROFILE AWS_SESSION_TOKEN",
    exported({ ...aws.env, AWS_DEFAULT_REGION: aws.region }),
    exported({ CLUSTER: clusterName, REGION: aws.region, ACCOUNT: aws.accountId, VPC: aws.vpcId }),
    exported(resources),
  ];
}

function suggestions({ aws }: Sandbox, samples: readonly Sample[]): string[] {
  const requests = samples.map(({ hostname, port, host, path, headers }) => {
    const url = `${aws.listenerUrl(hostname, port)}${path}`;
    const options = [
      ...(url.startsWith("https:") ? ["-k"] : []),
      ...Object.entries({ ...(host && { Host: host }), ...headers }).flatMap(([name, value]) => [
        "-H",
        quote(`${name}: ${value}`),
      ]),
    ];
    return `curl ${[...options, singleQuoted(url)].join(" ")}`;
  });
  return [
    "albedo status",
    "kubectl describe ingress --all-namespaces",
    "aws elbv2 describe-load-balancers",
    'tail -f "$CONTROLLER_LOG"',
    ...requests,
    "alb-curl http://ADDRESS/  # curl for any ALB, later ones too, by the ADDRESS that kubectl get ingress shows",
  ];
}

function quote(word: string): string {
  return /^[\w./:=-]+$/.test(word) ? word : singleQuoted(word);
}

function singleQuoted(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
