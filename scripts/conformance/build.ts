// Builds the Go test in suite/ into the cache, once for each version of its files.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { cacheDirectory } from "@albedo/sandbox";
import { inProject } from "../support/project.ts";
import { say } from "../support/terminal.ts";

const SOURCE = inProject("scripts/conformance/suite");

export interface BuiltSuite {
  readonly program: string;
  /** A file with the Gateway API's standard CRDs, of the suite's own version. */
  readonly crds: string;
}

function filesIn(folder: string): BuiltSuite {
  return { program: join(folder, "conformance.test"), crds: join(folder, "crds.yaml") };
}

async function textsIn(folder: string): Promise<string[]> {
  const names = (await readdir(folder)).sort();
  return Promise.all(names.map((name) => readFile(join(folder, name), "utf8")));
}

async function go(...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)("go", args, { cwd: SOURCE })).stdout.trim();
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ENOENT") throw cause;
    throw new Error(
      "The Gateway API's CRDs and conformance suite come as Go modules. Put Go 1.26 or later on PATH.",
      { cause },
    );
  }
}

/** The folder of the Gateway API's standard CRDs, in Go's module cache. */
export async function gatewayApiCrds(): Promise<string> {
  const module = JSON.parse(await go("mod", "download", "-json", "sigs.k8s.io/gateway-api")) as {
    Dir: string;
  };
  return join(module.Dir, "config/crd/standard");
}

async function build({ program, crds }: BuiltSuite): Promise<void> {
  await go("test", "-c", "-ldflags=-s -w", "-o", program);
  await writeFile(crds, (await textsIn(await gatewayApiCrds())).join("\n---\n"));
}

export async function ensureSuite(): Promise<BuiltSuite> {
  const cache = cacheDirectory(process.env);
  const digest = createHash("sha256")
    .update((await textsIn(SOURCE)).join("\0"))
    .digest("hex");
  const folder = join(cache, `conformance-${digest.slice(0, 12)}`);
  if (existsSync(folder)) return filesIn(folder);

  say(`Building the suite into ${folder}. The first build takes a few minutes.`);
  await mkdir(cache, { recursive: true });
  const unfinished = await mkdtemp(`${folder}-`);
  try {
    await build(filesIn(unfinished));
    // Another run may have finished the same build meanwhile.
    if (!existsSync(folder)) await rename(unfinished, folder);
  } finally {
    await rm(unfinished, { recursive: true, force: true });
  }
  return filesIn(folder);
}
