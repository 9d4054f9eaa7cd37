// Merges a listener's rules into fewer ALB rules.

import { countBy, sum, uniq } from "es-toolkit";
import { packsOf, type Answering, type Pack, type Packable, type Release } from "../../routing/packing.ts";
import { withoutNeedlessPath } from "../../routing/places.ts";
import type { Action, AlbSpec, RuleSpec } from "../../spec/alb.ts";
import { groupBy, rememberWeakly } from "../../spec/collections.ts";
import { sortedJson } from "../../spec/compaction.ts";
import { idOfTarget, UNAUTHENTICATED, withPlaceholders } from "../../spec/contribution.ts";
import { namespaceOf } from "../../spec/member.ts";

type Routed = Pick<RuleSpec, "conditions" | "actions" | "transforms">;
type Part = Packable & { readonly rule: RuleSpec };

/** What AWS has, and has room for. */
export interface LiveLayout {
  /** A listener's rules in order, with target groups by the ids under which the spec wants them. */
  rulesOn(port: number): readonly Routed[];
  /** The live rules may not have been merged yet. */
  readonly isSwitchingOn: boolean;
  /** Whether listeners with these numbers of rules, by port, would leave little room for an edit. */
  isCrowded(counts: ReadonlyMap<number, number>): boolean;
}

/** The spec with the rules that AWS is to have. Without `live`, they are packed as for a new ALB. */
export function withMergedRules(spec: AlbSpec, live?: LiveLayout): AlbSpec {
  if (!spec.mergesRules) return spec;
  const alone: Release<Part> = (packs) =>
    live?.isSwitchingOn ? packs.filter(({ parts }) => parts.length === 1) : [];
  const packed = spec.listeners.map((listener) => {
    const parts = listener.rules.map(partOf);
    const now = live?.rulesOn(listener.port).map(answeringOf);
    return { listener, parts, now, packs: packsOf(parts, now, alone) };
  });
  const isCrowded = live?.isCrowded(
    new Map(packed.map(({ listener, packs }) => [listener.port, packs.length])),
  );
  const listeners = packed.map(({ listener, parts, now, packs }) => {
    const refilled = isCrowded
      ? packsOf(parts, now, (kept) => [...alone(kept), ...surplusAmong(kept, parts)])
      : packs;
    return { ...listener, rules: (refilled.length < packs.length ? refilled : packs).map(ruleOf) };
  });
  const { mergesRules: _, ...rest } = spec;
  return { ...rest, listeners };
}

/** How many ALB rules these take on a new ALB. */
export function mergedCount(rules: readonly RuleSpec[]): number {
  return packsOf(rules.map(partOf)).length;
}

/** Deletions leave packs partly empty. These are the emptiest, beyond the number that a new ALB would have of their effect. */
function surplusAmong(packs: readonly Pack<Part>[], parts: readonly Part[]): Pack<Part>[] {
  const needed = countBy(packsOf(parts), ({ effect }) => effect);
  const valuesIn = ({ conditions }: Pack<Part>): number => sum(conditions.map(({ values }) => values.length));
  return [...groupBy(packs, ({ effect }) => effect)].flatMap(([effect, alike]) =>
    alike.sort((a, b) => valuesIn(b) - valuesIn(a)).slice(needed[effect]),
  );
}

function ruleOf({ parts, conditions }: Pack<Part>): RuleSpec {
  const mergedFrom = parts.map(({ rule }) => rule);
  const first = mergedFrom[0] as RuleSpec;
  if (parts.length === 1) return { ...first, conditions };
  return { ...first, conditions, askedBy: uniq(mergedFrom.flatMap(({ askedBy }) => askedBy)), mergedFrom };
}

/** Rules of different namespaces are never merged, because an Event about a rule shows all of its hosts. */
function partOf(rule: RuleSpec, at: number): Part {
  const { conditions, answer } = answeringOf(rule);
  if (rule.actions.some(dependsOnLiveRule)) return { rule, conditions, answer, effect: `alone ${at}` };
  const effect = [uniq(rule.askedBy.map(namespaceOf)), keyOf(rule.tags), answer].join(" ");
  return { rule, conditions: withoutNeedlessPath(conditions), answer, effect };
}

/**
 * AWS never returns a client secret. While its Secret cannot be read, a rule keeps its login only for as long as a live
 * rule has the same conditions. The same holds for a closed path. So those conditions must not depend on other members.
 */
function dependsOnLiveRule(action: Action): boolean {
  return (
    action.type === "authenticate-oidc" ||
    (action.type === "fixed-response" && action.body === UNAUTHENTICATED.body)
  );
}

function answeringOf({ conditions, actions, transforms = [] }: Routed): Answering {
  return { conditions, answer: [...actions.map(keyOfAction), ...transforms.map(keyOf).sort()].join() };
}

const keyOf = rememberWeakly<object, string>(sortedJson);

/** Fills in AWS's defaults, so that a wanted action and the live one have the same key. */
const keyOfAction = rememberWeakly((action: Action): string => {
  if (action.type === "forward") {
    const { targets, stickiness } = action;
    const weighted = targets.map((it) => `${idOfTarget(it)} ${targets.length > 1 && it.weight}`);
    return JSON.stringify([weighted.sort(), stickiness?.enabled ? stickiness.durationSeconds : undefined]);
  }
  if (action.type === "fixed-response") {
    const { statusCode, contentType = "text/plain", body = "" } = action;
    return JSON.stringify([statusCode, contentType, body]);
  }
  if (action.type !== "redirect") return sortedJson(action);
  const { protocol, host, port, path, query } = withPlaceholders(action);
  return JSON.stringify([action.statusCode, protocol, host, port, path, query]);
});
