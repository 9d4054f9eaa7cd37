import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { access, constants, mkdir, rename, rm, stat, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { type Platform, thisPlatform, type Tool, type ToolName, TOOLS } from "./catalog.ts";
import { withLock } from "./lock.ts";
import { installRelease } from "./release.ts";

export type OnProgress = (message: string) => void;

export interface ToolSources {
  /** Where PATH and the cache's location are read. */
  readonly env?: NodeJS.ProcessEnv;
  readonly platform?: Platform;
  /** Stands in for the project's download site. */
  readonly releaseBaseUrl?: string;
}

interface Route {
  readonly source: string;
  /** Leaves the program in `prefix`/bin, or throws the reason why not. */
  install(prefix: string): Promise<void>;
}

const CONDA_CLIENTS = ["micromamba", "mamba", "conda"];

/** The path of a program: from PATH, else from the cache, else installed into the cache. */
export async function ensureTool(
  name: ToolName,
  onProgress: OnProgress = () => {},
  sources: ToolSources = {},
): Promise<string> {
  const { env = process.env } = sources;
  const cache = cacheDirectory(env);
  const cached = join(cache, `${name}-${TOOLS[name].version}`, "bin", name);
  const onPath = await findOnPath(name, env);
  const canPin = TOOLS[name].isPinned && (await condaRoutes(TOOLS[name], env)).length > 0;
  if (onPath && !canPin) return onPath;
  if (await isProgram(cached)) return cached;

  await mkdir(cache, { recursive: true }).catch((error: Error) => {
    throw new Error(`Cannot install ${name}: ${error.message}. Set ALBEDO_CACHE_DIR to a writable folder.`);
  });
  // One lock for all tools, as conda's own package cache is not safe to fill from two processes.
  await withLock(join(cache, "install.lock"), async () => {
    if (!(await isProgram(cached))) await install(name, cache, onProgress, sources);
  });
  return cached;
}

export function cacheDirectory(env: NodeJS.ProcessEnv): string {
  return resolve(env.ALBEDO_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "albedo"));
}

async function install(
  name: ToolName,
  cache: string,
  onProgress: OnProgress,
  { env = process.env, platform = thisPlatform(), releaseBaseUrl }: ToolSources,
): Promise<void> {
  const tool = TOOLS[name];
  const routes = await condaRoutes(tool, env);
  const failures = routes.length === 0 ? [`conda-forge: none of ${CONDA_CLIENTS.join(", ")} is on PATH`] : [];
  if (tool.release?.systems.includes(platform.os)) {
    const baseUrl = releaseBaseUrl ?? tool.release.baseUrl;
    const files = tool.release.files(tool.version, platform);
    routes.push({
      source: "its maker's release",
      install: (prefix) => installRelease(baseUrl, files, join(prefix, "bin", name)),
    });
  } else {
    failures.push(`its maker's release: there is no build for ${platform.os}/${platform.arch}`);
  }

  for (const route of routes) {
    onProgress(`Installing ${name} ${tool.version} from ${route.source}`);
    const prefix = join(cache, `install-${randomUUID().slice(0, 8)}`);
    try {
      await route.install(prefix);
      if (!(await isProgram(join(prefix, "bin", name)))) throw new Error(`it installed no bin/${name}`);
      return await publish(prefix, cache, tool);
    } catch (error) {
      failures.push(`${route.source}: ${(error as Error).message}`);
      await rm(prefix, { recursive: true, force: true });
    }
  }
  throw new Error(
    [
      `${name} is not on PATH and could not be installed.`,
      ...failures.map((failure) => `  - ${failure}`),
      `Put ${name} ${tool.version} on PATH, or install micromamba so that it can come from conda-forge's ${tool.condaPackage} package.`,
    ].join("\n"),
  );
}

async function condaRoutes(tool: Tool, env: NodeJS.ProcessEnv): Promise<Route[]> {
  const clients = await Promise.all(CONDA_CLIENTS.map((client) => findOnPath(client, env)));
  const request = ["--override-channels", "--channel", "conda-forge", `${tool.condaPackage}=${tool.version}`];
  return clients
    .filter((client) => client !== undefined)
    .map((client) => ({
      source: `conda-forge with ${basename(client)}`,
      async install(prefix) {
        const args = ["create", "--yes", "--quiet", "--prefix", prefix, ...request];
        await promisify(execFile)(client, args, { env, maxBuffer: Infinity }).catch(
          (error: Error & { stderr?: string }) => {
            throw new Error(error.stderr?.trim().split("\n").slice(-5).join(" ") || error.message);
          },
        );
      },
    }));
}

/**
 * A conda environment cannot be moved, so it is built under a name of its own and appears
 * all at once as a link. One package may bring several tools.
 */
async function publish(prefix: string, cache: string, { condaPackage }: Tool): Promise<void> {
  for (const [name, tool] of Object.entries(TOOLS)) {
    if (tool.condaPackage !== condaPackage || !(await isProgram(join(prefix, "bin", name)))) continue;
    await symlink(basename(prefix), `${prefix}.link`);
    await rename(`${prefix}.link`, join(cache, `${name}-${tool.version}`));
  }
}

async function findOnPath(name: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  for (const directory of env.PATH?.split(delimiter) ?? []) {
    if (directory && (await isProgram(join(directory, name)))) return resolve(directory, name);
  }
  return undefined;
}

async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}
