// What the comparison and the benchmark do alike with a controller, be it Albedo or LBC.
import { access, constants } from "node:fs/promises";
import type { MeteredDaemon } from "@albedo/sandbox";
import { whereTyped } from "./project.ts";

export const ELECTED = { "enable-leader-election": "true", "leader-election-namespace": "kube-system" };

export async function executableAt(path: string, usage: string): Promise<string> {
  const program = whereTyped(path);
  await access(program, constants.X_OK).catch((cause: unknown) => {
    throw new Error(`${program} is not an executable file.\n${usage}`, { cause });
  });
  return program;
}

/** The sum of the series whose line matches. */
export async function metric({ metrics }: MeteredDaemon, series: RegExp): Promise<number> {
  const lines = (await (await fetch(`${metrics}/metrics`)).text()).split("\n");
  return lines.filter((it) => series.test(it)).reduce((sum, it) => sum + Number(it.split(" ").at(-1)), 0);
}

/** As Kubernetes would stop it, so that it gives up its Lease if it can. */
export async function scaleDown(controller: MeteredDaemon): Promise<void> {
  controller.signal("SIGTERM");
  await controller.exited;
  await controller.stop();
}
