// Reads the suite's own report, and decides whether the run is good enough.
import { parse } from "yaml";
import { table } from "../support/markdown.ts";

export const PROFILE = "GATEWAY-HTTP";

/** How many tests a whole run must pass. */
const TARGETS = { core: 34, extended: 22 };
const LEVELS = ["core", "extended"] as const;

type Level = (typeof LEVELS)[number];

interface Result {
  readonly statistics: Readonly<Record<"Passed" | "Failed" | "Skipped", number>>;
  readonly failedTests?: readonly string[];
  readonly skippedTests?: readonly string[];
}

type Results = Readonly<Record<Level, Result>>;

const NONE_RAN: Result = { statistics: { Passed: 0, Failed: 0, Skipped: 0 } };

/** The report leaves out a level, or the whole profile, if none of its tests ran. */
export function resultsIn(report: string): Results {
  const { profiles } = parse(report) as { profiles?: (Partial<Results> & { name: string })[] | null };
  const { core = NONE_RAN, extended = NONE_RAN } = profiles?.find(({ name }) => name === PROFILE) ?? {};
  return { core, extended };
}

export function summaryOf(results: Results): string {
  const rows = LEVELS.map((level) => {
    const { Passed, Failed, Skipped } = results[level].statistics;
    return [level, Passed, Failed, Skipped].map(String);
  });
  const list = (title: string, key: "failedTests" | "skippedTests"): string[] =>
    LEVELS.flatMap((level) => results[level][key]?.map((name) => `${title} (${level}): ${name}`) ?? []);
  return [
    table([PROFILE, "Passed", "Failed", "Skipped"], rows),
    "",
    ...list("Failed", "failedTests"),
    ...list("Skipped", "skippedTests"),
  ].join("\n");
}

/** Why the run is not good enough. A run of named tests must pass each of them, and a whole run the targets. */
export function shortfallsOf(results: Results, named: readonly string[]): string[] {
  const passed = (level: Level): number => results[level].statistics.Passed;
  if (named.length === 0) {
    return LEVELS.filter((level) => passed(level) < TARGETS[level]).map(
      (level) => `${passed(level)} ${level} tests passed, and ${TARGETS[level]} must.`,
    );
  }
  const total = passed("core") + passed("extended");
  if (total >= named.length) return [];
  return [
    `${total} of the ${named.length} named tests passed. ` +
      "A test that is not listed above is misspelt, or needs a feature that the GatewayClass does not claim.",
  ];
}
