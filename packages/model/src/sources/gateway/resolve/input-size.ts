// Any namespace that a listener admits can add routes, so the work of reading them is bounded.

import { sumBy } from "es-toolkit";
import type { MemberId } from "../../../spec/alb.ts";
import { fairOrder, rememberWeakly } from "../../../spec/collections.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { limits } from "../../../spec/limits.ts";
import { configurationsOfService } from "../configuration/target-group.ts";
import type { GatewayGroup } from "../groups.ts";
import { idOf, type Configuration, type GatewayRoute } from "../objects.ts";
import type { ChildRoute } from "../parents.ts";
import { findRuleConfiguration } from "../routes/references.ts";
import { rulesOf } from "../routes/rules.ts";
import type { ChildContext } from "./context.ts";
import { placesOf } from "./route.ts";

/** The bytes that cost about as much as one ALB rule. Each rule and target group has its own copy of its configuration. */
const BYTES_PER_UNIT = { route: 128, ruleConfiguration: 256, targetGroupConfiguration: 4096 };

/** The routes that are not read, each with its error. Namespaces take turns, each with its served routes first. */
export function unreadRoutes(children: readonly ChildRoute[], context: ChildContext): Map<MemberId, Problem> {
  const sized = children.map((child) => {
    const { route } = child;
    const member = idOf(route);
    const hosts = sumBy(placesOf(child, context), (it) => it.hosts.size) || 1;
    return {
      member,
      namespace: route.namespace,
      isServed: Object.hasOwn(context.accepted, member),
      rules: hosts * sumBy(rulesOf(route), ({ matchCount }) => matchCount),
      size: sizeOf(route, hosts, context.group),
    };
  });
  const inOrder = fairOrder(
    sized.toSorted((a, b) => Number(b.isServed) - Number(a.isServed) || a.size - b.size),
    ({ namespace }) => namespace,
    ({ size }) => size,
  );
  const unread = new Map<MemberId, Problem>();
  const tooLarge = (member: MemberId, message: string, fix: string): void =>
    void unread.set(member, { code: "TooLarge", field: ["spec", "rules"], message, fix });
  let total = 0;
  for (const { member, rules, size } of inOrder) {
    if (rules > limits.rulesPerIngress) {
      const message = `Its matches, hostnames and ports would take ${rules} ALB rules, and one route may take ${limits.rulesPerIngress}.`;
      tooLarge(member, message, "Use fewer matches or hostnames.");
    } else if (total + size > limits.inputSizeOfGateway) {
      const message =
        "The Gateway's routes and their configurations are too large together, so this route is not read.";
      tooLarge(member, message, "Make this namespace's routes smaller, or attach some to another Gateway.");
    } else total += size;
  }
  return unread;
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
  return ofRules + bytesOf(route) / BYTES_PER_UNIT.route;
}

function unitsOf(configuration: Configuration | undefined, kind: keyof typeof BYTES_PER_UNIT): number {
  return configuration ? Math.floor(bytesOf(configuration) / BYTES_PER_UNIT[kind]) : 0;
}

const bytesOf = rememberWeakly(
  (it: GatewayRoute | Configuration) => JSON.stringify("rules" in it ? it.rules : it.spec).length,
);
