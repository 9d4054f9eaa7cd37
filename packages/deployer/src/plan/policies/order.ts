// A step that takes service away waits for the step that replaces it, and a step that lets more requests in waits for
// the guards. So whichever call fails, each request still gets the old answer or the new one.
import { addressOf, order, type Plan, type Step } from "@albedo/engine";
import { type MemberId } from "@albedo/model";
import { sum } from "es-toolkit";
import { effectOf, hasTrait, quotaUseOf } from "../../kinds/index.ts";
import type { TrafficEffect } from "../../kinds/kind.ts";
import { FORCED_ORDER } from "../../rules/quota.ts";
import type { Changes } from "../changes.ts";
import { isRouting, type Room } from "../traffic.ts";

interface Effect extends TrafficEffect {
  readonly step: Step;
  /** The members whose edits the step serves. None means all. */
  readonly members: readonly MemberId[];
}

type Type = TrafficEffect["type"];
type Test = (later: Effect, earlier: Effect) => boolean;

export function orderByTraffic(drafted: Plan, changes: Changes, room: Room): Plan {
  const plan = withoutWaitsForWidening(drafted);
  const effects = plan.steps.flatMap((step): Effect[] => {
    const effect = effectOf(step);
    return effect ? [{ ...effect, step, members: changes.editorsOf(step) }] : [];
  });
  if (effects.length < 2) return plan;

  const waits = (later: readonly Type[], earlier: readonly Type[], ...tests: Test[]): [Step, Step[]][] => {
    const candidates = effects.filter(({ type }) => earlier.includes(type));
    // An edit may have thousands of steps but few distinct effects, so each effect is compared with the others only once.
    const known = new Map<string, Step[]>();
    return effects
      .filter(({ type }) => later.includes(type))
      .map((effect) => {
        const key = JSON.stringify({ ...effect, step: effect.step.label });
        const earlierSteps =
          known.get(key) ??
          lastOfEachChain(candidates.filter((other) => tests.every((test) => test(effect, other))));
        known.set(key, earlierSteps);
        return [effect.step, earlierSteps];
      });
  };
  const dropsLogin: Test = ({ members }) => members.some((key) => changes.dropsAuthentication(key));
  const addsLogin: Test = (_, { members }) => members.some((key) => changes.addsAuthentication(key));
  const mayAdmitMore: Test = ({ forwards = false, members }) =>
    forwards && !members.every((key) => changes.addsAuthentication(key));
  const isRedirectTarget: Test = ({ redirectsTo = 0, ports }, earlier) =>
    !ports?.includes(redirectsTo) && (earlier.ports?.includes(redirectsTo) ?? false);
  const isRevoke: Test = ({ sources }) => sources === "removed";
  const onSomePorts: Test = (_, { ports }) => ports !== undefined;
  const shortOf = shortages(plan, room);

  const ordered = order(plan, [
    // Without the quota to have both, the old port must give up its listener or rules first.
    ...(shortOf.listeners ? waits(["listens"], ["closes"], (_, { step }) => step.action === "delete") : []),
    ...(shortOf.rules ? waits(["routes"], ["removes", "closes"], onOtherPort, isRuleCreate) : []),

    ...waits(["routes"], ["listens", "routes", "opens"], isRedirectTarget, isNeededOrRelated),
    // AWS may refuse the HTTPS port's new TLS policy, and the redirect of the same edit would then be taken back.
    ...waits(["routes"], ["restricts"], isRedirectTarget, isRelated),
    ...waits(["opens"], ["listens", "routes"], onSamePort, isNeededOrRelated),
    ...waits(
      ["restricts"],
      ["widens"],
      isRevoke,
      onSamePort,
      onSomePorts,
      (_, { sources }) => sources === "added",
    ),
    // When one edit both swaps the CIDRs and changes routes, one of the two must come first. The order that leaves
    // more guards in force wins: a login is dropped last, and otherwise new clients are admitted last.
    ...waits(["restricts"], ["routes"], ({ sources }) => sources === "replaced", addsLogin),
    ...waits(["routes"], ["restricts"], dropsLogin, onSamePort, isRelated),
    ...waits(["widens"], ["routes"], onSamePort, isRelated),
    // A member that leaves takes its CIDRs or web ACL with it, so its rules must go first.
    ...waits(["widens"], ["removes"], onSamePort),
    ...waits(["widens", "opens"], ["restricts"], onSamePort, isRelated),
    ...waits(["routes"], ["restricts"], onSamePort, onSomePorts, isRelated),
    // WAF can take minutes to accept an association, so a new login or deny rule does not wait for one.
    ...waits(["routes"], ["restricts"], mayAdmitMore, onSamePort, isRelated),
    // The rule that is removed may be a deny rule.
    ...waits(["removes"], ["restricts"], onSamePort, isRelated),
    ...waits(["removes", "closes"], ["listens", "routes", "opens"], isRelated),
    ...waits(["closes"], ["removes"], onOtherPort, isRelated),
  ]);
  if (!shortOf.listeners && !shortOf.rules) return ordered;
  const forced = ordered.steps.find((step) => quotaUseOf(step)[shortOf.rules ? "rules" : "listeners"] > 0);
  return {
    ...ordered,
    steps: ordered.steps.map((it) => (it === forced ? { ...it, warning: FORCED_ORDER } : it)),
  };
}

/** The engine makes a listener's rules wait for its settings. But the end of mutual TLS must follow a new login. */
function withoutWaitsForWidening(plan: Plan): Plan {
  const isWidening = plan.steps.map((step) => isRouting(step) && effectOf(step)?.type === "widens");
  if (!isWidening.includes(true)) return plan;
  return {
    ...plan,
    steps: plan.steps.map((step) => ({ ...step, after: step.after.filter((at) => !isWidening[at]) })),
  };
}

function shortages({ steps }: Plan, room: Room): Record<keyof Room, boolean> {
  const growth = new Map<string, number>();
  for (const step of steps) growth.set(step.id, (growth.get(step.id) ?? 0) + quotaUseOf(step).rules);
  return {
    listeners: steps.filter((step) => quotaUseOf(step).listeners > 0).length > room.listeners,
    rules: sum([...growth.values()].map((count) => Math.max(0, count))) > room.rules,
  };
}

/** One member's failing call must not hold up another member's edit. */
function isRelated(later: Effect, earlier: Effect): boolean {
  if (later.members.length === 0 || earlier.members.length === 0) return true;
  return later.members.some((key) => earlier.members.includes(key));
}

/** A port needs its listener and all its rules, whoever asks for them. It does not need a sibling's certificate. */
function isNeededOrRelated(later: Effect, earlier: Effect): boolean {
  return !earlier.isOptional || isRelated(later, earlier);
}

function onSamePort({ ports }: Effect, earlier: Effect): boolean {
  return !ports || !earlier.ports || ports.some((port) => earlier.ports?.includes(port));
}

function onOtherPort(later: Effect, earlier: Effect): boolean {
  return !onSamePort(later, earlier);
}

function isRuleCreate({ step }: Effect): boolean {
  return quotaUseOf(step).rules > 0;
}

/** The edits of one listener's rules run in order, so waiting for the last is waiting for all. */
function lastOfEachChain(effects: readonly Effect[]): Step[] {
  const last = new Map<unknown, Step>();
  for (const { step } of effects) last.set(hasTrait(step, "holdsRules") ? addressOf(step) : step, step);
  return [...last.values()];
}
