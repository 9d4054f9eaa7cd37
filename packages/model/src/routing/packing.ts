// Merges rules into fewer ALB rules by bin packing, so that no request changes its answer. A pack is one ALB rule and the
// rules that were merged into it, its parts. They have the same effect, and differ only in their hosts or only in their paths.
//
// A rule stays in the live ALB rule that has it now, unless the order of overlapping rules forbids that. Only the other
// rules are placed anew. So adding or removing a rule changes one pack, wherever that rule sorts.

import { memoize, sumBy, uniq } from "es-toolkit";
import type { Condition } from "../spec/alb.ts";
import { append, rememberWeakly } from "../spec/collections.ts";
import { keyOfConditions } from "./intersect.ts";
import { isRegex, PLACE_FIELDS, type Match } from "./matches.ts";
import { hasAllPlaces, placesOf } from "./places.ts";
import { predecessorsOf } from "./precedence.ts";
import { fitsOneRule, MOST_VALUES } from "./split.ts";

export interface Answering {
  readonly conditions: Match;
  /** Equal for rules that answer a request alike. */
  readonly answer: string;
}

export interface Packable extends Answering {
  /** Equal for rules that may share an ALB rule. */
  readonly effect: string;
}

export interface Pack<Rule> {
  readonly parts: readonly Rule[];
  readonly conditions: Match;
  readonly effect: string;
}

/** Given the packs that live rules form, picks those whose parts are to be placed anew. */
export type Release<Rule> = (packs: readonly Pack<Rule>[]) => readonly Pack<Rule>[];

type Field = (typeof PLACE_FIELDS)[number];

interface OpenPack<Rule> extends Pack<Rule> {
  parts: Rule[];
  conditions: Match;
  /** The field in which the parts differ. Undefined until two of them do. */
  field?: Field;
  /** A live rule's pack has that rule's index. A new pack has a fraction, which sorts it between two of those. */
  readonly position: number;
}

/** A rule, and what is known of where it goes. */
interface Entry<Rule> {
  readonly rule: Rule;
  predecessors: readonly Entry<Rule>[];
  pack?: OpenPack<Rule>;
  /** The index of the first live rule that has all of the rule's hosts and paths. */
  liveAt?: number;
  /** The rule cannot stay in its live rule only because an overlapping rule must now come first. */
  isDisplaced?: boolean;
  /** The rule's pack must have a position above `floor` and below `ceiling`. */
  floor: number;
  ceiling: number;
}

/** Packs that are full of wildcards stay in the lists of open packs, so each search gives up after this many. */
const MOST_PACKS_TRIED = 20;

/** `live` are the listener's rules in AWS, in order. The result is in order too. */
export function packsOf<Rule extends Packable>(
  rules: readonly Rule[],
  live: readonly Answering[] = [],
  release: Release<Rule> = () => [],
): Pack<Rule>[] {
  const entries = rules.map((rule): Entry<Rule> => ({
    rule,
    predecessors: [],
    floor: -1,
    ceiling: live.length,
  }));
  const entriesAt = rememberWeakly((indexes: readonly number[]) =>
    indexes.map((at) => entries[at] as Entry<Rule>),
  );
  for (const [at, earlier] of predecessorsOf(rules).entries())
    (entries[at] as Entry<Rule>).predecessors = entriesAt(earlier);

  if (live.length > 0) {
    const kept = keepInLiveRules(entries, live);
    // A rule that is alone and gets a new answer is rewritten anyway, so it may as well join a pack.
    const rewritten = kept.filter(
      ({ parts, position }) => parts.length === 1 && parts[0]?.answer !== live[position]?.answer,
    );
    const released = new Set([...rewritten, ...release(kept)]);
    for (const entry of entries) {
      if (!entry.pack || !released.has(entry.pack)) continue;
      entry.liveAt = entry.pack.position;
      entry.pack = undefined;
    }
    for (const { pack, ceiling, predecessors } of entries.toReversed())
      for (const earlier of predecessors)
        earlier.ceiling = Math.min(earlier.ceiling, pack?.position ?? ceiling);
  }
  placeOthers(entries);
  return packsIn(entries).sort((a, b) => a.position - b.position);
}

function packsIn<Rule>(entries: readonly Entry<Rule>[]): OpenPack<Rule>[] {
  return uniq(entries.flatMap(({ pack }) => pack ?? []));
}

function floorOf<Rule>({ predecessors }: Entry<Rule>): number {
  return predecessors.reduce((highest, { pack, floor }) => Math.max(highest, pack?.position ?? floor), -1);
}

/** A live rule whose parts now have different answers stays with the parts that keep its answer. */
function keepInLiveRules<Rule extends Packable>(
  entries: readonly Entry<Rule>[],
  live: readonly Answering[],
): OpenPack<Rule>[] {
  const byPlace = new Map<string, number[]>();
  for (const [at, { conditions }] of live.entries())
    for (const key of placesOf(conditions).keys()) append(byPlace, key, at);
  const holders = entries.map(({ rule }) => {
    const places = placesOf(rule.conditions);
    const [first = ""] = places.keys();
    const nearby = byPlace.get(first) ?? [];
    return places.size === 1
      ? nearby
      : nearby.filter((at) => hasAllPlaces(placesOf(live[at]?.conditions ?? []), places));
  });
  const unchanged = entries.map(({ rule }, index) =>
    (holders[index] ?? []).filter((at) => live[at]?.answer === rule.answer),
  );
  const keepsAnswer = new Set(unchanged.flat());

  const packs = new Map<number, OpenPack<Rule>>();
  for (const [index, entry] of entries.entries()) {
    const [same = [], all = []] = [unchanged[index], holders[index]];
    entry.floor = floorOf(entry);
    entry.liveAt = same[0] ?? all[0];
    for (const position of [...same, ...all.filter((at) => !keepsAnswer.has(at))]) {
      const known = packs.get(position);
      if (position <= entry.floor || (known && !join(known, entry.rule))) continue;
      entry.pack = known ?? opened(entry.rule, position);
      packs.set(position, entry.pack);
      break;
    }
    entry.isDisplaced = !entry.pack && same.length > 0 && same.every((at) => at <= entry.floor);
  }
  return [...packs.values()];
}

function placeOthers<Rule extends Packable>(entries: readonly Entry<Rule>[]): void {
  // By effect, by all but one field, and by a number of values: the packs that have room for so many more of that field.
  const open = memoize((_effect: string) =>
    memoize((_rest: string) => memoize((_values: number) => new Set<OpenPack<Rule>>())),
  );
  const taken = new Set<number>();
  const note = (pack: OpenPack<Rule>): void => {
    taken.add(pack.position);
    const room = MOST_VALUES - sumBy(pack.conditions, ({ values }) => values.length);
    for (const { field, rest } of restsOf((pack.parts[0] as Rule).conditions)) {
      for (let values = 1; values < MOST_VALUES; values++) {
        const family = open(pack.effect)(rest)(values);
        if (values > room || (pack.field ?? field) !== field) family.delete(pack);
        else family.add(pack);
      }
    }
  };
  packsIn(entries).forEach(note);
  // Displaced rules stay together, so that one call can move their live rule as it is.
  const successors = new Map<number | undefined, OpenPack<Rule>>();

  for (const [index, entry] of entries.entries()) {
    if (entry.pack) continue;
    const { rule, ceiling, liveAt, isDisplaced } = entry;
    const floor = floorOf(entry);
    const isAllowed = (position: number): boolean => floor < position && position < ceiling;
    const candidates = isDisplaced
      ? [successors.get(liveAt) ?? []].flat()
      : restsOf(rule.conditions).flatMap(({ rest, values }) => [...open(rule.effect)(rest)(values)]);
    const joined = candidates
      .filter(({ position }) => isAllowed(position))
      .slice(0, MOST_PACKS_TRIED)
      .find((pack) => join(pack, rule));
    // A new pack takes the position of the rule's live rule. If other parts stay in that rule, it goes just before it, so
    // that a new guard applies as soon as it is written.
    const justBefore = (position: number): number => position - 1 + (index + 1) / (entries.length + 1);
    const nearLive = liveAt === undefined ? [] : [taken.has(liveAt) ? justBefore(liveAt) : liveAt];
    entry.pack = joined ?? opened(rule, nearLive.find(isAllowed) ?? justBefore(ceiling));
    if (isDisplaced) successors.set(liveAt, entry.pack);
    note(entry.pack);
  }
}

function opened<Rule extends Packable>(rule: Rule, position: number): OpenPack<Rule> {
  return { parts: [rule], conditions: rule.conditions, effect: rule.effect, position };
}

/** For the hosts and for the paths: a key that is equal for rules which differ only in that field's values, and their number. */
const restsOf = rememberWeakly((match: Match) =>
  PLACE_FIELDS.flatMap((field) => {
    const own = match.find((it) => it.field === field);
    const others = match.filter((it) => it !== own);
    if (!own) return [];
    return [
      { field, values: own.values.length, rest: `${field} ${isRegex(own)} ${keyOfConditions(others)}` },
    ];
  }),
);

/** Adds the rule to the pack, if the result is still one ALB rule. */
function join<Rule extends Packable>(pack: OpenPack<Rule>, rule: Rule): boolean {
  if (pack.effect !== rule.effect) return false;
  const first = pack.parts[0] as Rule;
  if (keyOfConditions(first.conditions) !== keyOfConditions(rule.conditions)) {
    const rests = restsOf(first.conditions).map(({ rest }) => rest);
    const { field } =
      restsOf(rule.conditions).find(
        (it) => rests.includes(it.rest) && (pack.field ?? it.field) === it.field,
      ) ?? {};
    if (field === undefined) return false;
    const added = rule.conditions.find((it) => it.field === field) as Condition;
    const conditions = pack.conditions.map((it) => (it.field === field ? withValuesOf(it, added) : it));
    if (!fitsOneRule(conditions)) return false;
    Object.assign(pack, { field, conditions });
  }
  pack.parts.push(rule);
  return true;
}

/** AWS refuses a condition that has a value twice, and ignores the case of a host. */
function withValuesOf(condition: Condition, other: Condition): Condition {
  const values = [...condition.values, ...other.values] as string[];
  const ignoresCase = condition.field === "host-header" && !isRegex(condition);
  return {
    ...condition,
    values: uniq(ignoresCase ? values.map((it) => it.toLowerCase()) : values),
  } as Condition;
}
