// Which rules must stay in their order. Two rules may swap places if no request matches both, or if they have the same effect.

import { range } from "es-toolkit";
import { append, rememberWeakly } from "../spec/collections.ts";
import { patternsIn, type Match } from "./matches.ts";
import { reachesOverlap, reachOfPatterns } from "./reach.ts";

interface Rule {
  readonly conditions: Match;
  readonly effect: string;
}

/** Enough for about 450 rules on one host. Rules on different hosts are not compared. */
const MOST_PAIRS = 100_000;

const reachOf = rememberWeakly((match: Match) =>
  reachOfPatterns(
    patternsIn(match, "host-header").plain.map((host) => host.toLowerCase()),
    patternsIn(match, "path-pattern").plain,
  ),
);

/** For each rule, the indexes of the earlier rules that must stay before it. */
export function predecessorsOf(rules: readonly Rule[]): (readonly number[])[] {
  const reaches = rules.map(({ conditions }) => reachOf(conditions));
  const byHost = new Map<string, number[]>();
  const onManyHosts: number[] = [];
  const predecessors: number[][] = [];
  let pairs = 0;
  for (const [at, reach] of reaches.entries()) {
    const hosts = reach.hosts.every(({ isLiteral }) => isLiteral) && reach.hosts.map(({ head }) => head);
    const nearby = hosts ? onManyHosts.concat(...hosts.map((host) => byHost.get(host) ?? [])) : range(at);
    pairs += nearby.length;
    if (pairs > MOST_PAIRS) return previousRuns(rules);
    const { effect } = rules[at] as Rule;
    predecessors.push(
      nearby.filter(
        (other) => rules[other]?.effect !== effect && reachesOverlap(reach, reaches[other] ?? reach),
      ),
    );
    if (hosts) for (const host of hosts) append(byHost, host, at);
    else onManyHosts.push(at);
  }
  return predecessors;
}

/** Assumes that all rules overlap, so only those in an unbroken run of one effect may swap places. */
function previousRuns(rules: readonly Rule[]): (readonly number[])[] {
  let [previous, current]: [number[], number[]] = [[], []];
  return rules.map(({ effect }, at) => {
    if (effect !== rules[at - 1]?.effect) [previous, current] = [current, []];
    current.push(at);
    return previous;
  });
}
