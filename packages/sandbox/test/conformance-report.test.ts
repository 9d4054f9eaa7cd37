import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { resultsIn, shortfallsOf, summaryOf } from "../../../scripts/conformance/report.ts";
import { SKIPPED } from "../../../scripts/conformance/suite.ts";
import { inProject } from "../../../scripts/support/project.ts";

const level = (Passed) => ({ statistics: { Passed, Failed: 0, Skipped: 0 } });
const reportOf = (levels) => JSON.stringify({ profiles: [{ name: "GATEWAY-HTTP", ...levels }] });

test.for([
  [{ core: level(34), extended: level(22) }, [], []],
  [{ core: level(33), extended: level(23) }, [], ["33 core tests passed, and 34 must."]],
  [{ core: level(35), extended: level(21) }, [], ["21 extended tests passed, and 22 must."]],
  [{ core: level(34) }, [], ["0 extended tests passed, and 22 must."]],
  [{ core: level(1), extended: level(1) }, ["A", "B"], []],
  [{ core: level(1) }, ["A", "B"], [expect.stringContaining("1 of the 2 named tests passed.")]],
])("the report %j of the tests %j falls short by %j", ([levels, named, shortfalls]) => {
  expect(shortfallsOf(resultsIn(reportOf(levels)), named)).toEqual(shortfalls);
});

test("a run whose set-up failed falls short at both levels", () => {
  expect(shortfallsOf(resultsIn("profiles: null"), [])).toHaveLength(2);
});

test("the summary has the report's counts, and names the tests that did not pass", () => {
  const core = {
    statistics: { Passed: 3, Failed: 1, Skipped: 2 },
    failedTests: ["A"],
    skippedTests: ["B", "C"],
  };
  expect(
    summaryOf(resultsIn(reportOf({ core })))
      .split("\n")
      .slice(2),
  ).toEqual([
    "| core | 3 | 1 | 2 |",
    "| extended | 0 | 0 | 0 |",
    "",
    "Failed (core): A",
    "Skipped (core): B",
    "Skipped (core): C",
  ]);
});

test("the docs give a reason for each skipped test, and for no other", () => {
  const page = readFileSync(inProject("docs/conformance.md"), "utf8");
  expect(page.match(/(?<=^\| `)\w+(?=` \| (?:Core|Extended) \|)/gm).toSorted()).toEqual(SKIPPED.toSorted());
});
