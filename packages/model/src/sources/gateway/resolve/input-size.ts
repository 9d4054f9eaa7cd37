// Any namespace that is admitted can add routes or listeners, so the work of reading them is bounded.

import { partition, sumBy } from "es-toolkit";
import type { MemberId } from "../../../spec/alb.ts";
import { fairOrder, rememberWeakly } from "../../../spec/collections.ts";
import type { Accepted } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { limits } from "../../../spec/limits.ts";
import { namespaceOf } from "../../../spec/member.ts";
import { configurationsOfService } from "../configuration/target-group.ts";
import type { GatewayGroup } from "../groups.ts";
import type { GatewayListener } from "../listeners.ts";
import { idOf, type Configuration, type GatewayRoute } from "../objects.ts";
import type { ChildRoute } from "../parents.ts";
import { findRuleConfiguration } from "../routes/references.ts";
import { rulesOf } from "../routes/rules.ts";
import type { ChildContext } from "./context.ts";
import { placesOf } from "./route.ts";

/** The bytes that cost about as much as one ALB rule. Each rule and target group has its own copy of its configuration. */
const BYTES_PER_UNIT = { route: 128, ruleConfiguration: 256, targetGroupConfiguration: 4096 };

/** Admitting a route costs this much, whatever its rules. */
const PER_ROUTE = 3;
/** The pairs of a listener and a hostname that cost as much as one rule. */
const PAIRS_PER_UNIT = 16;

interface Sized {
  readonly member: MemberId;
  readonly size: number;
}

/** The listeners of ListenerSets that are not read, each with its error. */
export function unreadListeners(
  listeners: readonly GatewayListener[],
  accepted: Accepted,
): Map<MemberId, Problem> {
  const ofSets = listeners.filter(({ declaredBy }) => declaredBy.kind === "ListenerSet");
  const [, left] = within(
    limits.listenersOfSets,
    ofSets.map(({ member }) => ({ member, size: 1 })),
    accepted,
  );
  return new Map(left.map(({ member }) => [member, TOO_MANY_LISTENERS]));
}

/** The routes that are not read, each with its error. */
export function unreadRoutes(children: readonly ChildRoute[], context: ChildContext): Map<MemberId, Problem> {
  const { group, accepted } = context;
  // Finding a route's hosts takes work too, so routes are first chosen as if each had one host.
  const estimated = children.map((child) => {
    const { route, parents } = child;
    const pairs = sumBy(parents, ({ listeners }) => listeners.length) * route.hostnames.length;
    return { child, member: idOf(route), size: sizeOf(route, 1, group) + pairs / PAIRS_PER_UNIT };
  });
  const [chosen, unplaced] = within(limits.inputSizeOfGateway, estimated, accepted);
  const placed = chosen.map(({ child, member }) => {
    const hosts = sumBy(placesOf(child, context), (it) => it.hosts.size) || 1;
    const rules = hosts * sumBy(rulesOf(child.route), ({ matchCount }) => matchCount);
    return { member, rules, size: sizeOf(child.route, hosts, group) };
  });
  const [oversized, others] = partition(placed, ({ rules }) => rules > limits.rulesPerIngress);
  const [, left] = within(limits.inputSizeOfGateway, others, accepted);
  return new Map([
    ...[...unplaced, ...left].map(({ member }) => [member, TOO_MANY_ROUTES] as const),
    ...oversized.map(({ member, rules }) => [member, tooManyRules(rules)] as const),
  ]);
}

/** Those that fit, and the rest. Namespaces take turns, each with its served members first, and then its smallest. */
function within<T extends Sized>(limit: number, all: readonly T[], accepted: Accepted): [T[], T[]] {
  const [served, others] = partition(
    all.toSorted((a, b) => a.size - b.size),
    ({ member }) => Object.hasOwn(accepted, member),
  );
  const inOrder = fairOrder(
    [...served, ...others],
    ({ member }) => namespaceOf(member),
    ({ size }) => size,
  );
  let total = 0;
  return partition(inOrder, ({ size }) => {
    const fits = total + size <= limit;
    if (fits) total += size;
    return fits;
  });
}

function sizeOf(route: GatewayRoute, hosts: number, group: GatewayGroup): number {
  const ofRules = sumBy(rulesOf(route), (rule) => {
    const found = findRuleConfiguration(rule, route, group);
    const perRule = 1 + unitsOf(found && "spec" in found ? found : undefined, "ruleConfiguration");
    const ofBackends = sumBy(rule.backends, (it) =>
      unitsOf(configurationsOfService(group, it)[0], "targetGroupConfiguration"),
    );
    return rule.matchCount * hosts * perRule + ofBackends;
  });
  return PER_ROUTE + ofRules + bytesOf(route) / BYTES_PER_UNIT.route;
}

function unitsOf(configuration: Configuration | undefined, kind: keyof typeof BYTES_PER_UNIT): number {
  return configuration ? Math.floor(bytesOf(configuration) / BYTES_PER_UNIT[kind]) : 0;
}

const bytesOf = rememberWeakly(
  (it: GatewayRoute | Configuration) => JSON.stringify("rules" in it ? it.rules : it.spec).length,
);

function tooManyRules(count: number): Problem {
  return {
    ...TOO_MANY_ROUTES,
    message: `Its matches, hostnames and ports would take ${count} ALB rules, and one route may take ${limits.rulesPerIngress}.`,
    fix: "Use fewer matches or hostnames.",
  };
}

const TOO_MANY_ROUTES: Problem = {
  code: "TooLarge",
  field: ["spec", "rules"],
  message: "The Gateway's routes and their configurations are too large together, so this route is not read.",
  fix: "Make this namespace's routes smaller, or attach some to another Gateway.",
};

const TOO_MANY_LISTENERS: Problem = {
  code: "TooLarge",
  field: [],
  message: `The Gateway's ListenerSets have over ${limits.listenersOfSets} listeners, so this one is not read.`,
  fix: "Use fewer listeners, or attach some ListenerSets to another Gateway.",
};
