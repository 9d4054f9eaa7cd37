import { execFile } from "node:child_process";
import { cp, mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect } from "vitest";
import { inProject, readData } from "../../scripts/support/project.ts";
import { replayDockerfile } from "../support/dockerfile.ts";
import { test } from "../support/fixture.ts";
import { app, ingress } from "../support/manifests.ts";
import { IS_LONG } from "../support/seeds.ts";

const INSTALL_TIMEOUT_MS = 300_000;
const NOT_SOURCE = [".git", "node_modules", "dist", "coverage"];
// The checkout's own install has put every package in npm's cache. Git's variables would point it at the checkout.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"))),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  GIT_CONFIG_GLOBAL: "/dev/null",
};
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

let scratch;
beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), "albedo-package-"));
});
afterAll(() => rm(scratch, { recursive: true, force: true }));

async function installIn(name, source) {
  const project = join(scratch, name);
  await mkdir(project);
  await writeFile(join(project, "package.json"), "{}");
  await run(project, "npm", "install", source);
  const executable = join(project, "node_modules/.bin/albedo");
  expect(await run(project, executable, "--version")).toBe(`${readData("package.json").version}\n`);
  expect(await readdir(join(project, "node_modules"))).toEqual([".bin", ".package-lock.json", "albedo"]);
  return executable;
}

async function fromTarball() {
  const packed = await run(inProject("."), "npm", "pack", `--pack-destination=${scratch}`);
  return installIn("from-tarball", join(scratch, packed.trim().split("\n").at(-1)));
}

/** The repository is made from the working tree, so that uncommitted changes are tested too. */
async function fromGit() {
  const repository = join(scratch, "repository");
  await cp(inProject("."), repository, {
    recursive: true,
    filter: (path) => !NOT_SOURCE.includes(basename(path)),
  });
  const git = (...args) =>
    run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@invalid", ...args);
  await git("init");
  await git("add", ".");
  await git("commit", "--message=Test");
  return installIn("from-git", `git+file://${repository}`);
}

async function fromDockerfile() {
  const { root, image, USER, ENTRYPOINT } = await replayDockerfile(
    inProject("."),
    join(scratch, "image"),
    env,
  );
  const { runAsUser, runAsGroup } = readData("charts/albedo/values.yaml").podSecurityContext;
  const [program, script] = JSON.parse(ENTRYPOINT);
  expect([image, USER, program]).toEqual(["node:24-slim", `${runAsUser}:${runAsGroup}`, "node"]);
  return join(root, script);
}

test.for([
  // Each of these builds the project again. In `npm test`, workflows.test.ts looks into the tarball of `npm pack`.
  ...(IS_LONG
    ? [
        { source: "npm pack", install: fromTarball },
        { source: "a git URL", install: fromGit },
      ]
    : []),
  { source: "the Dockerfile's steps", install: fromDockerfile },
])(
  "installed from $source, the controller reconciles an Ingress",
  { timeout: INSTALL_TIMEOUT_MS },
  async ({ install }, { site }) => {
    await site.start({}, { executable: await install() });
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    expect(await site.lands("main")).toBe("web");
  },
);
