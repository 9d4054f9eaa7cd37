// A network namespace that has only loopback, for programs that cannot be told where to listen.
import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";
import { ensureTool, type OnProgress } from "./ensure.ts";

const INSIDE = "ALBEDO_ISOLATED";
const UNSHARE = ["--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

/**
 * Runs `main` in such a namespace, by running this whole command again in there, and gives its exit code.
 * The sandbox must be started inside `main`, as nothing outside can be reached.
 */
export async function isolated(main: () => Promise<number>, onProgress?: OnProgress): Promise<number> {
  if (process.env[INSIDE] !== undefined) return main();

  const { status, error, stderr } = spawnSync("unshare", [...UNSHARE, "true"], { encoding: "utf8" });
  if (status !== 0) {
    throw new Error(
      `Cannot make a network namespace (${error?.message ?? stderr.trim()}). ` +
        "It takes Linux, unshare, ip, and the right to make user namespaces.",
    );
  }
  // Nothing can be downloaded in there.
  for (const tool of ["etcd", "kube-apiserver", "kube-controller-manager"] as const)
    await ensureTool(tool, onProgress);
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [INSIDE]: "true" };
  return spawnSync("unshare", [...UNSHARE, ...command], { stdio: "inherit", env }).status ?? 1;
}

export function outwardInterfaces(): string[] {
  return Object.entries(networkInterfaces()).flatMap(([name, addresses]) =>
    addresses?.some(({ internal }) => !internal) ? [name] : [],
  );
}
