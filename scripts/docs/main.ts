// Writes every generated file. packages/cli/test/docs.test.ts fails when one is stale.
import { writeFile } from "node:fs/promises";
import { generatedFiles } from "./files.ts";
import { inProject } from "../support/project.ts";

for (const { path, render } of generatedFiles) await writeFile(inProject(path), render());
