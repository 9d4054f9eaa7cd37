// Merges matches that get the same answer into fewer ALB rules. `packed` is exact; `widened` may match more requests.

import { chunk, uniq } from "es-toolkit";
import { groupBy } from "../spec/collections.ts";
import type { Condition } from "../spec/alb.ts";
import type { Comparisons } from "./comparisons.ts";
import { hostConditions } from "./hosts.ts";
import { keyOfMatch, patternsIn, type Match } from "./matches.ts";
import { reachOf } from "./reach.ts";
import { partsOf, split } from "./split.ts";

/** `split` refuses a condition with hundreds of values. */
const VALUES_PER_MATCH = 60;
const LONGEST_PATH = 128;

/** Gives matches that each fit one ALB rule, and that together match exactly the same requests. */
export function packed(matches: readonly Match[]): Match[] {
  return packedBy("host-header", packedBy("path-pattern", matches)).flatMap(partsOf);
}

/** Joins the matches that differ only in the values of this field. */
function packedBy(field: "host-header" | "path-pattern", matches: readonly Match[]): Match[] {
  const isJoined = (condition: Condition): boolean => patternsIn([condition], field).plain.length > 0;
  const restOf = (match: Match): Match => match.filter((condition) => !isJoined(condition));
  const alike = groupBy(matches, (match) => `${match.some(isJoined)} ${keyOfMatch(restOf(match))}`);
  return [...alike.values()].flatMap((group) => {
    const [first = []] = group;
    if (group.length === 1 || !first.some(isJoined)) return [first];
    const values = uniq(group.flatMap((match) => patternsIn(match, field).plain));
    const joined = chunk(values, VALUES_PER_MATCH)
      .flatMap((some): Condition[] =>
        field === "host-header" ? hostConditions(some) : [{ field, values: some }],
      )
      .map((condition): Match => [...restOf(first), condition]);
    return joined.every((match) => "value" in split(match)) ? joined : group;
  });
}

/** Replaces matches for the same hosts with the common prefix of their paths, if that prefix overlaps none of `avoided`. */
export function widened(
  matches: readonly Match[],
  avoided: readonly Match[],
  comparisons: Comparisons,
): Match[] {
  const hostsOf = (match: Match): Match => match.filter(({ field }) => field === "host-header");
  const widen = (group: readonly Match[], nearby: readonly Match[]): readonly Match[] => {
    if (group.length === 1 || comparisons.isExhausted) return group;
    const start = commonStart(group.map(pathStartOf)).slice(0, LONGEST_PATH - 1);
    const paths: Match = [{ field: "path-pattern", values: [`${start || "/"}*`] }];
    const wide = [...hostsOf(group[0] ?? []), ...paths];
    // A rule that covers these paths on its own hosts takes the narrower matches' requests there as well.
    const reached = nearby.filter(
      (match) =>
        comparisons.mayOverlap(match, wide) &&
        !(hostsOf(match).length > 0 && comparisons.covers(match, [...hostsOf(match), ...paths])),
    );
    if (reached.length === 0 && "value" in split(wide)) return [wide];
    const branches = [...groupBy(group, (match) => pathStartOf(match)[start.length]).values()];
    return branches.length === 1 ? group : branches.flatMap((branch) => widen(branch, reached));
  };
  const byHosts = groupBy(matches, (match) => keyOfMatch(hostsOf(match)));
  return [...byHosts.values()].flatMap((group) => widen(group, avoided));
}

function pathStartOf(match: Match): string {
  return commonStart(reachOf(match).paths.map(({ head }) => head));
}

function commonStart(texts: readonly string[]): string {
  return texts.reduce((start, text) => {
    let length = 0;
    while (length < start.length && start[length] === text[length]) length++;
    return start.slice(0, length);
  });
}
