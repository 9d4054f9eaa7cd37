// Whether one request can match two rules.

import { rememberWeakly } from "../spec/collections.ts";
import { ONE_LABEL } from "./hosts.ts";
import { patternsIn, type Match } from "./matches.ts";

/** What every text that a pattern matches begins and ends with. Without wildcards, both are the whole pattern. */
export interface Ends {
  readonly head: string;
  readonly tail: string;
  readonly isLiteral: boolean;
  /** The pattern is a host whose only wildcard is `ONE_LABEL`. */
  readonly isOneLabel?: boolean;
}

/** The hosts and paths of a rule. No condition, or a regular expression that stands for no pattern, counts as `*`. */
export interface Reach {
  readonly hosts: readonly Ends[];
  readonly paths: readonly Ends[];
}

export function reachOfPatterns(hosts: readonly string[], paths: readonly string[]): Reach {
  const orAny = (patterns: readonly string[]): readonly string[] => (patterns.length > 0 ? patterns : ["*"]);
  return { hosts: orAny(hosts).map(endsOfHost), paths: orAny(paths).map(endsOf) };
}

function endsOf(pattern: string): Ends {
  const pieces = pattern.split(/[*?]/);
  return { head: pieces[0] ?? "", tail: pieces.at(-1) ?? "", isLiteral: pieces.length === 1 };
}

export function endsOfHost(pattern: string): Ends {
  if (!pattern.startsWith(ONE_LABEL)) return endsOf(pattern);
  const { tail, isLiteral } = endsOf(pattern.slice(1));
  return { head: "", tail, isLiteral: false, isOneLabel: isLiteral };
}

export const reachOf = rememberWeakly((match: Match) =>
  reachOfPatterns(patternsIn(match, "host-header").plain, patternsIn(match, "path-pattern").plain),
);

/** False only if no request can match both. */
export function reachesOverlap(one: Reach, other: Reach): boolean {
  return anyOverlap(one.paths, other.paths) && anyOverlap(one.hosts, other.hosts);
}

function anyOverlap(ours: readonly Ends[], theirs: readonly Ends[]): boolean {
  for (const one of ours) for (const other of theirs) if (endsOverlap(one, other)) return true;
  return false;
}

/** False only if no text matches both. */
export function endsOverlap(one: Ends, other: Ends): boolean {
  if (one.isLiteral && other.isLiteral) return one.head === other.head;
  if (needsMoreLabels(one, other) || needsMoreLabels(other, one)) return false;
  if (one.isLiteral) return startsWith(one.head, other.head) && one.tail.endsWith(other.tail);
  if (other.isLiteral) return endsOverlap(other, one);
  return (
    (startsWith(one.head, other.head) || startsWith(other.head, one.head)) &&
    (one.tail.endsWith(other.tail) || other.tail.endsWith(one.tail))
  );
}

/** Whether `other` ends in a dot that lies where `one` has its single label. */
function needsMoreLabels(one: Ends, other: Ends): boolean {
  if (!one.isOneLabel) return false;
  const dot = other.tail.indexOf(".");
  return dot >= 0 && dot < other.tail.length - one.tail.length;
}

/** For long texts that begin alike, this is many times faster than `String.prototype.startsWith`. */
function startsWith(text: string, head: string): boolean {
  const last = head.length - 1;
  return last < 0 || (text[last] === head[last] && text.slice(0, head.length) === head);
}
