import { randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ApiAccess } from "./api.ts";
import { LOOPBACK } from "../loopback.ts";

interface Kubeconfig {
  readonly clusters: [{ cluster: { server: string; "certificate-authority-data": string } }];
  readonly users: [{ user: { token: string } }];
}

/** Writes a new kubeconfig in `directory` and returns its path. */
export async function writeKubeconfig(directory: string, access: ApiAccess): Promise<string> {
  const name = "albedo-sandbox";
  const cluster = {
    server: `https://${LOOPBACK}:${access.port}`,
    "certificate-authority-data": btoa(access.certificate),
  };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user: { token: access.token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  const path = join(directory, `kubeconfig-${randomUUID().slice(0, 8)}`);
  await writeFile(path, JSON.stringify(config, undefined, 2), { mode: 0o600 });
  return path;
}

/** Reads back what `writeKubeconfig` wrote. */
export async function readKubeconfig(path: string): Promise<ApiAccess> {
  const { clusters, users } = JSON.parse(await readFile(path, "utf8")) as Kubeconfig;
  return {
    port: Number(new URL(clusters[0].cluster.server).port),
    certificate: atob(clusters[0].cluster["certificate-authority-data"]),
    token: users[0].user.token,
  };
}
