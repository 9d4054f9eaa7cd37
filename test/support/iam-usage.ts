// Fails a run of all the tiers if iam-policy.json allows an action that the controller called in none.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { indirectActions } from "../../packages/deployer/src/aws/permissions.ts";

export default function setup(project) {
  const { root } = project.config;
  return async () => {
    const ran = project.vitest.state.getTestModules();
    // Not vitest's own list of files, which leaves out the tiers that were not asked for.
    const ranAll = readdirSync(join(root, "test"), { recursive: true })
      .filter((file) => file.endsWith(".test.ts"))
      .map((file) => join(root, "test", file))
      .every((file) => ran.some((module) => module.moduleId === file && module.ok()));
    if (!ranAll || project.vitest.config.testNamePattern) return;

    const tests = ran.flatMap((module) => [...module.children.allTests()]);
    const used = new Set(tests.flatMap((test) => test.meta().iamActions ?? []));
    const Statement = ["iam-policy.json", "iam-policy-import.json"].flatMap(
      (file) => JSON.parse(readFileSync(join(root, file), "utf8")).Statement,
    );
    const unused = [...new Set(Statement.flatMap(({ Action }) => Action))].filter(
      (action) => !used.has(action) && !(action in indirectActions) && action !== "acm:AddTagsToCertificate",
    );
    if (unused.length === 0)
      return void process.stdout.write("The tests used every action in iam-policy.json.\n");
    process.exitCode = 1;
    process.stderr.write(
      `The IAM policies allow what no end-to-end test made the controller call: ${unused.join(", ")}.\n` +
        "Add a test that needs each, or remove its operation.\n",
    );
  };
}
