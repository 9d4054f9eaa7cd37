import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { inProject, whereTyped } from "../support/project.ts";
import { heading, runScript, say } from "../support/terminal.ts";
import { checkUpgrade } from "./upgrade.ts";

const USAGE = "Usage: npm run test:upgrade -- [PATH_TO_RELEASED_ALBEDO]";
/** Release 0.1.0. */
const RELEASED_COMMIT = "90070d8";

function buildRelease(directory: string): string {
  heading(`Building ${RELEASED_COMMIT}`);
  const archive = join(directory, "release.tar");
  execFileSync("git", ["archive", `--output=${archive}`, RELEASED_COMMIT], { cwd: inProject("") });
  execFileSync("tar", ["-xf", archive], { cwd: directory });
  execFileSync("npm", ["ci", `--prefix=${directory}`], { cwd: directory, stdio: "inherit" });
  return join(directory, "dist/albedo.mjs");
}

await runScript(async () => {
  const [path, ...rest] = parseArgs({ allowPositionals: true }).positionals;
  if (rest.length > 0) throw new Error(`Name at most one executable.\n${USAGE}`);
  const directory = await mkdtemp(join(tmpdir(), "albedo-release-"));
  try {
    const faults = await checkUpgrade(path ? whereTyped(path) : buildRelease(directory), heading);
    say(faults.length > 0 ? faults.join("\n") : "No AWS write, no lost record entry and no missed request.");
    process.exitCode = faults.length > 0 ? 1 : 0;
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
});
