// The executable as a process, with no cluster, no credentials and an empty environment.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { folderWith } from "../../packages/cli/test/support.ts";
import { manifestsFor } from "../../scripts/bench/render.ts";
import { inProject } from "../../scripts/support/project.ts";
import { allows } from "../support/iam.ts";

/** `onStart` gets the process before it has its input. */
function run(args, { input = "", env = {}, onStart = () => {} } = {}) {
  return new Promise((resolve) => {
    const options = { env, cwd: inProject(".") };
    const child = execFile(
      process.execPath,
      [inProject("dist/albedo.mjs"), ...args],
      options,
      (_, stdout, stderr) =>
        // A busy machine makes any read long enough for a line of progress.
        resolve({ code: child.exitCode, stdout, stderr: stderr.replace(/^Reading .* s\)\n/gm, "") }),
    );
    onStart(child);
    child.stdin.end(input);
  });
}

test("every example renders without a warning", async () => {
  const { code, stdout, stderr } = await run([
    "render",
    "-f",
    "examples",
    "--strict",
    "--import-tls-secrets",
  ]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/^ALB hello\/hello /m);
});

test("the commands page shows what render and explain really print", async () => {
  const page = readFileSync(inProject("docs/commands.md"), "utf8");
  const transcripts = [...page.matchAll(/^\$ albedo ((?:render|explain) .*-f examples.*)\n([^`]*)/gm)];
  expect(transcripts).toHaveLength(2);
  for (const [, line, output] of transcripts) expect((await run(line.split(" "))).stdout).toBe(output);
});

test("standard input is read, and a mistake in it gets a line and no stack trace", async () => {
  const input = Buffer.from(`\uFEFF${manifestsFor({ ingresses: 1, perGroup: 1 })}---\na: b: c`, "utf16le");
  const { code, stdout, stderr } = await run(["explain", "https://app-0.example.com", "-f", "-"], { input });
  expect({ code, stderr }).toEqual({ code: 1, stderr: "" });
  expect(stdout).toMatch(/Backend +default\/app-0:80\n[^]*error InvalidYaml: .*\n {2}<stdin>:\d+\n/);
});

test("a reader that leaves early is no error", async () => {
  const input = manifestsFor({ ingresses: 1, perGroup: 1 });
  const onStart = (child) => child.stdout.destroy();
  expect(await run(["render", "-f", "-"], { input, onStart })).toMatchObject({ code: 0, stderr: "" });
});

test.for([
  [["render"], "with -f"],
  [["render", "-o", "yaml"], "text, json, mermaid, github"],
  [["rendr"], "Did you mean render?"],
  [["explain", "a.example"], "--kubeconfig"],
])("%j stops with one line", async ([args, words]) => {
  const { code, stdout, stderr } = await run(args, { env: { HOME: folderWith({}) } });
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(/^error: [^\n]+\n$/);
  expect(stderr).toContain(words);
});

test("there is a version, and help with examples", async () => {
  const { version } = JSON.parse(readFileSync(inProject("package.json"), "utf8"));
  expect((await run(["--version"])).stdout).toBe(`${version}\n`);
  expect((await run(["--help"])).stdout).toMatch(/\n {2}controller [^]*\n {2}render [^]*\nExamples:\n/);
  expect((await run(["render", "--help"])).stdout).toMatch(/--strict[^]*\nExamples:\n[^]*helm template/);
});

test("an offline command evaluates neither the AWS SDK nor the Kubernetes client", async () => {
  // V8's coverage lists a function once the code around it has run.
  const clientsLoadedBy = async (...args) => {
    const folder = folderWith({});
    await run(args, { env: { NODE_V8_COVERAGE: folder, HOME: folder } });
    const coverage = readdirSync(folder)
      .map((file) => readFileSync(join(folder, file), "utf8"))
      .join();
    return ["EC2ServiceException", "KubeConfig"].filter((name) => coverage.includes(name));
  };
  expect(await clientsLoadedBy("render", "-f", "examples/hello.yaml")).toEqual([]);
  expect(await clientsLoadedBy("explain", "a.example", "-f", "examples/hello.yaml")).toEqual([]);
  expect(await clientsLoadedBy("explain", "a.example")).toEqual(["EC2ServiceException", "KubeConfig"]);
});

test("the IAM policy can be printed for another partition and for one cluster", async () => {
  const args = ["--import=tsx", "scripts/iam-policy.ts", "--partition=aws-cn", "--cluster-name=prod"];
  const printed = JSON.parse(
    (await promisify(execFile)(process.execPath, args, { cwd: inProject(".") })).stdout,
  );
  const deletes = (partition, cluster) =>
    allows(printed, {
      action: "elasticloadbalancing:DeleteTargetGroup",
      resource: `arn:${partition}:elasticloadbalancing:cn-north-1:123456789012:targetgroup/web/1`,
      context: { "aws:ResourceTag/elbv2.k8s.aws/cluster": cluster },
    });
  expect(await deletes("aws-cn", "prod")).toBe(true);
  expect(await deletes("aws-cn", "staging")).toBe(false);
  expect(await deletes("aws", "prod")).toBe(false);
});

test("the IAM policy for attaching can be limited to one listener", async () => {
  const arn = (path) => `arn:aws:elasticloadbalancing:us-west-2:123456789012:${path}`;
  const print = (...flags) =>
    promisify(execFile)(process.execPath, ["--import=tsx", "scripts/iam-policy.ts", ...flags], {
      cwd: inProject("."),
    });
  const { stdout } = await print("--cluster-name=prod", `--attach-to=${arn("listener/app/front/1a/2b")}`);
  const reorders = (listener) =>
    allows(JSON.parse(stdout), {
      action: "elasticloadbalancing:SetRulePriorities",
      resource: arn(`listener-rule/app/front/1a/${listener}/3c`),
      context: {},
    });
  expect([await reorders("2b"), await reorders("2bb")]).toEqual([true, false]);
  await expect(print("--cluster-name=prod", "--attach-to=*")).rejects.toThrow("Give an ALB's name");
});
