// The backendRefs of one rule, as a forward.

import { sumBy } from "es-toolkit";
import type { Forward, ForwardTarget } from "../../../spec/alb.ts";
import { groupBy } from "../../../spec/collections.ts";
import { idOfTarget, type DeclaredTargetGroup } from "../../../spec/contribution.ts";
import { sentence } from "../../../spec/text.ts";
import { MOST_TARGETS } from "../../common/actions.ts";
import { findArn } from "../../common/lookups.ts";
import { Report, type Reporter } from "../../common/report.ts";
import { anyName, nameOrArn, targetGroupArn } from "../../common/values.ts";
import { UNSUPPORTED } from "../fields.ts";
import { idOf } from "../objects.ts";
import { findBackend } from "../routes/references.ts";
import type { RouteRule } from "../routes/rules.ts";
import { emptyTargetGroup, resolveTargetGroup, type RouteContext } from "./target-group.ts";

export interface Forwarding {
  readonly action: Forward;
  readonly targetGroups: readonly DeclaredTargetGroup[];
}

const HIGHEST_WEIGHT = 999;

/** Undefined if no backend that can be found has a weight. The result counts only if no error was reported. */
export function resolveForward(
  rule: RouteRule,
  stickiness: Forward["stickiness"],
  context: RouteContext,
  report: Reporter,
): Forwarding | undefined {
  const { route, facts, settings } = context;
  const targetGroups: DeclaredTargetGroup[] = [];
  const found: Required<ForwardTarget>[] = [];
  let unresolvedWeight = 0;
  for (const reference of rule.backends) {
    const { field, weight } = reference;
    const backend = findBackend(reference, route, context);
    if ("code" in backend) {
      report.warn({ ...backend, effect: "Its share of the requests gets an error." });
      unresolvedWeight += weight;
    } else if ("service" in backend) {
      const group = resolveTargetGroup(backend, field, context, report);
      targetGroups.push(group);
      found.push({ targetGroup: group.id, weight });
    } else {
      const name = nameOrArn(anyName, targetGroupArn)(backend.targetGroupName);
      const named =
        "value" in name
          ? findArn("targetGroups", name.value, facts)
          : { code: UNSUPPORTED, message: sentence(name.error), fix: "Give the target group's name." };
      if ("arn" in named) found.push({ arn: named.arn, weight });
      else report.error({ ...named, field, recheck: true });
    }
  }
  if (!found.some(({ weight }) => weight > 0)) return undefined;
  if (unresolvedWeight > 0) {
    const empty = emptyTargetGroup(context, targetGroups[0]?.protocolVersion ?? "HTTP1");
    targetGroups.push(empty);
    found.push({ targetGroup: empty.id, weight: unresolvedWeight });
  }

  const targets = withinWeights(found);
  const refuse = (message: string, fix: string): void =>
    report.error({ code: UNSUPPORTED, field: [...rule.field, "backendRefs"], message, fix });
  if (targets.length > MOST_TARGETS)
    refuse(
      `The rule has ${rule.backends.length} backends, and an ALB rule takes ${MOST_TARGETS}.`,
      "Name fewer.",
    );
  if (targets.length > 1 && !settings.featureGates.WeightedTargetGroups)
    refuse(
      "The rule has several backends, but the feature gate WeightedTargetGroups is off.",
      "Keep one, or switch the gate on.",
    );
  const sticky = targetGroups.find(({ attributes }) => attributes["stickiness.enabled"] === "true");
  if (targets.length > 1 && sticky && !stickiness?.enabled) {
    refuse(
      `The target group of Service ${sticky.backend.service} is sticky, so AWS needs a rule with several backends to be sticky too.`,
      "Enable targetGroupStickinessConfig in a ListenerRuleConfiguration of this rule.",
    );
  }
  return { action: { type: "forward", targets, ...(stickiness && { stickiness }) }, targetGroups };
}

/** Those of a rule that forwards nothing. LBC builds them too. The rule's answer needs none, so a fault in one is no error. */
export function idleTargetGroups({ backends }: RouteRule, context: RouteContext): DeclaredTargetGroup[] {
  return backends.flatMap((reference) => {
    const backend = findBackend(reference, context.route, context);
    if (!("service" in backend)) return [];
    const report = new Report(idOf(context.route));
    const group = resolveTargetGroup(backend, reference.field, context, report);
    return report.errorCodes.size === 0 ? group : [];
  });
}

/** Adds up the repeats of a target, and scales the weights down to AWS's range. No share that is asked for becomes 0. */
function withinWeights(targets: readonly Required<ForwardTarget>[]): ForwardTarget[] {
  const distinct = [...groupBy(targets, idOfTarget).values()].map((repeats) => ({
    ...(repeats[0] as ForwardTarget),
    weight: sumBy(repeats, ({ weight }) => weight),
  }));
  const scale = Math.min(1, HIGHEST_WEIGHT / Math.max(...distinct.map(({ weight }) => weight)));
  return distinct.map((it) => ({ ...it, weight: it.weight && Math.max(1, Math.round(it.weight * scale)) }));
}
