import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { generatedFiles } from "../../../scripts/docs/files.ts";
import { inProject } from "../../../scripts/support/project.ts";

const read = (path) => readFileSync(inProject(path), "utf8");

test.for(generatedFiles)("$path is what npm run generate writes", ({ path, render }) => {
  expect(read(path)).toBe(render());
});

/** The statements by which the source names a code: directly, through a helper, or as an Event's reason. */
const NAMES_A_CODE =
  /\b(?:code|conflictCode): [^,]+|(?:const code =|(?:PAST_TENSE|AWAITS_CERTIFICATE|UNUSABLE_SECRET|IMPORT_FAILED|IN_PROGRESS|DRIFT_CORRECTED|CHALLENGE_WAITING|INVALID_PARAMETERS|NOT_FOUND|NOT_VALID|NO_RESOURCES|DRY_RUN) =|accept\(|notFound\(|noticesOn\(|warnMembers\(|events\.emit\()[^;]+/g;
// The first two are Events' types, and the last never leaves the controller.
const NOT_CODES = ["Normal", "Warning", "Waiting"];
const BUILT_FROM_HEALTH = ["BackendHealthy", "BackendDegraded", "BackendUnhealthy"];

test("the troubleshooting page has an entry for each code in the source, and for no other", () => {
  const source = ["model", "deployer", "controller"].flatMap((name) =>
    readdirSync(inProject(`packages/${name}/src`), { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".ts"))
      .map((file) => read(`packages/${name}/src/${file}`)),
  );
  const codes = source
    .flatMap((text) => text.match(NAMES_A_CODE) ?? [])
    .flatMap((statement) => statement.match(/(?<=")[A-Z][A-Za-z]+(?=")/g) ?? [])
    .filter((code) => !NOT_CODES.includes(code));
  const entries = read("docs/troubleshooting.md").match(/(?<=^\| `)[A-Z][A-Za-z]+(?=` \|)/gm);
  expect(new Set(entries)).toEqual(new Set([...codes, ...BUILT_FROM_HEALTH]));
});

const withoutCodeBlocks = (text) => text.replace(/^ *(`{3,})[^]*?^ *\1$/gm, "");

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(path) {
  const headings = withoutCodeBlocks(read(path)).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((it) =>
    it
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

const inFolder = (folder) => readdirSync(inProject(folder)).map((name) => join(folder, name));
const pages = [".", "docs", ...inFolder("packages")].flatMap(inFolder).filter((path) => path.endsWith(".md"));

test.for(pages)("each relative link in %s leads to a file and a heading", (page) => {
  const links = withoutCodeBlocks(read(page)).match(/(?<=\]\()(?!\w+:)[^)\s]+(?=\))/g) ?? [];
  const broken = links.filter((link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(inProject(target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});
