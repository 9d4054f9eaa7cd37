// The GitHub workflows cannot run here. These tests lint them, and run the scripts that they call.
import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { ensureTool } from "@albedo/sandbox";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { inProject, readData } from "../../scripts/support/project.ts";
import { ofKind, render } from "../support/helm.ts";

const WORKFLOWS = [".github/workflows/ci.yaml", ".github/workflows/release.yaml"];
const { version } = readData("package.json");
const run = async (program, ...args) =>
  (await promisify(execFile)(program, args, { cwd: inProject(".") })).stdout;
const npmRun = (script, ...args) => run("npm", "run", "--silent", script, "--", ...args);

let scratch;
beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), "albedo-release-"));
});
afterAll(() => rm(scratch, { recursive: true, force: true }));

describe("the workflows", () => {
  /** What actionlint and shellcheck find. */
  async function lint(...files) {
    const flags = [`-shellcheck=${await ensureTool("shellcheck")}`, "-pyflakes=", "-no-color"];
    return run(await ensureTool("actionlint"), ...flags, ...files).catch(
      (error) => error.stdout || error.message,
    );
  }

  test("pass actionlint", async () => {
    expect((await readdir(inProject(".github/workflows"))).map((it) => `.github/workflows/${it}`)).toEqual(
      WORKFLOWS,
    );
    expect(await lint(...WORKFLOWS)).toBe("");
  });

  test.for([
    ["needs.chart.outputs.digest", "needs.chart.outputs.sha", 'property "sha" is not defined'],
    ["id-token: write", "id-tokens: write", 'unknown permission scope "id-tokens"'],
    ['"$IMAGE" release', "$IMAGE release", "SC2086"],
  ])("would fail actionlint if %s were %s", async ([right, wrong, finding]) => {
    const file = join(scratch, "broken.yaml");
    await writeFile(file, (await readFile(inProject(WORKFLOWS[1]), "utf8")).replace(right, wrong));
    expect(await lint(file)).toContain(finding);
  });

  test("pin each action to a commit, and let no job write before CI passes or beside npm", () => {
    for (const { permissions, jobs } of WORKFLOWS.map(readData)) {
      expect(permissions).toEqual({});
      const before = (name) => [jobs[name].needs ?? []].flat().flatMap((it) => [it, ...before(it)]);
      const steps = Object.values(jobs).flatMap((job) => job.steps ?? []);
      expect(steps.filter(({ uses }) => uses && !/@[\da-f]{40}$/.test(uses))).toEqual([]);
      for (const [name, job] of Object.entries(jobs)) {
        if (!Object.values(job.permissions).includes("write")) continue;
        expect(before(name), `before ${name}`).toEqual(expect.arrayContaining(["check", "ci"]));
        expect(JSON.stringify(job)).not.toMatch(/\bnp[mx] /);
      }
    }
  });
});

describe("release:check", () => {
  const check = (tag) => npmRun("release:check", tag, "registry.example/Some-Owner/Albedo");

  test("names the release after the repository, in lower case", async () => {
    const image = "registry.example/some-owner/albedo";
    expect(await check(`v${version}`)).toBe(`version=${version}\nimage=${image}\ncharts=${image}/charts\n`);
  });

  test.for([
    [
      "v99.0.0",
      /version in package\.json is .*version in \S+Chart\.yaml is .*appVersion in .* Set each to 99\.0\.0/,
    ],
    [`v${version}+build`, /Use one such as v1\.2\.3/],
  ])("refuses the tag %s", async ([tag, message]) => {
    await expect(check(tag)).rejects.toThrow(message);
  });
});

describe("release:package", () => {
  const repository = "registry.example/owner/albedo";
  const digest = `sha256:${"a".repeat(64)}`;
  const inRelease = (name) => join(scratch, "release", name);
  beforeAll(() => npmRun("release:package", `${repository}@${digest}`, inRelease(".")));

  test("refuses an image that has no digest", async () => {
    await expect(npmRun("release:package", `${repository}@`, scratch)).rejects.toThrow("NAME@sha256:DIGEST");
  });

  test("writes a tarball that has the executable and the IAM policies", async () => {
    const listed = await run("tar", "-tzf", inRelease(`albedo-${version}.tgz`));
    for (const file of [
      "dist/albedo.mjs",
      "iam-policy.json",
      "iam-policy-attach.json",
      "iam-policy-import.json",
    ])
      expect(listed).toContain(`package/${file}\n`);
  });

  test.for([
    [{}, `${repository}:${version}@${digest}`],
    [{ tag: "mine" }, `${repository}:mine`],
    [{ repository: "mirror.example/albedo" }, `mirror.example/albedo:${version}`],
    [{ digest: digest.replaceAll("aa", "bb") }, `${repository}:${version}@sha256:${"b".repeat(64)}`],
  ])("writes a chart that with the image values %j runs %s", async ([image, expected]) => {
    const objects = await render({ image }, { chart: inRelease(`albedo-chart-${version}.tgz`) });
    expect(ofKind(objects, "Deployment").spec.template.spec.containers[0].image).toBe(expected);
  });

  test("writes an SBOM that lists the bundled libraries, and none that only the tests use", async () => {
    const sbom = JSON.parse(await readFile(inRelease(`albedo-${version}.cdx.json`), "utf8"));
    // GitHub's action attests an SBOM only if it has these three fields.
    expect(sbom).toMatchObject({
      bomFormat: "CycloneDX",
      specVersion: "1.6",
      serialNumber: expect.any(String),
    });

    const listed = sbom.components.map((it) => `${it.name}@${it.version}`);
    const declared = (await readdir(inProject("packages")))
      .filter((name) => name !== "sandbox")
      .flatMap((name) => Object.entries(readData(`packages/${name}/package.json`).dependencies ?? {}))
      .filter(([name]) => !/^@(albedo|types)\//.test(name))
      .map((entry) => entry.join("@"));
    expect(declared.filter((it) => !listed.includes(it))).toEqual([]);
    expect(sbom.components.filter(({ name }) => name in readData("package.json").devDependencies)).toEqual(
      [],
    );
    // A library that only another library depends on.
    expect(sbom.components.find(({ name }) => name === "@smithy/core")).toMatchObject({
      purl: expect.stringMatching(/^pkg:npm\/%40smithy\/core@\d/),
      licenses: [{ expression: "Apache-2.0" }],
      hashes: [{ alg: "SHA-512", content: expect.stringMatching(/^[\da-f]{128}$/) }],
    });
  });
});
