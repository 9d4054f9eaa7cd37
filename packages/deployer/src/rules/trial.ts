// Asks AWS whether it would now take a rule that it refused, without sending that rule any request.
import type { Resolved } from "@albedo/engine";
import { NOWHERE, sum } from "@albedo/model";
import type { Cloud } from "../state/cloud.ts";
import { rules } from "../state/listeners.ts";
import { fromWireCondition } from "./from-wire.ts";
import { toWireCondition, type WireCondition } from "./wire.ts";
import { writeRule, type RuleWrite } from "./writes.ts";

export interface RuleTrial {
  readonly trial: Extract<RuleWrite, { readonly actions: unknown }>;
  /** How many rules are created. More than one finds out whether the ALB has room for that many. */
  readonly copies: number;
}

const HIGHEST_PRIORITY = 50_000;
const MOST_VALUES = 5;

/** A rule that a crash leaves behind matches nothing, and the next plan deletes it. */
export async function tryRule(cloud: Cloud, { trial, copies }: Resolved<RuleTrial>): Promise<void> {
  const { listener, actions } = trial;
  const content = {
    listener,
    actions,
    conditions: unreachable("conditions" in trial ? trial.conditions : []),
    transforms: "transforms" in trial ? trial.transforms : undefined,
  };
  const taken = new Set((await cloud.read(rules, listener)).map(({ priority }) => priority));
  const created: string[] = [];
  try {
    for (let priority = HIGHEST_PRIORITY; created.length < copies; priority--) {
      if (taken.has(priority)) continue;
      const tags = "tags" in trial ? trial.tags : undefined;
      created.push(String(await writeRule(cloud, { operation: "CreateRule", ...content, priority, tags })));
    }
    for (const rule of trial.operation === "ModifyRule" ? created.slice(0, 1) : [])
      await writeRule(cloud, { operation: "ModifyRule", ...content, rule, resetTransforms: false });
  } finally {
    for (const rule of created) await writeRule(cloud, { operation: "DeleteRule", listener, rule });
  }
}

/** As many of the conditions as fit beside one that no request meets. They may be what AWS refused. */
function unreachable(conditions: readonly WireCondition[]): WireCondition[] {
  const kept = conditions.map(fromWireCondition).filter(({ field }) => field !== "source-ip");
  while (sum(kept.map(({ values }) => values.length)) >= MOST_VALUES) kept.pop();
  return [...kept, { field: "source-ip", values: [NOWHERE] } as const].map(toWireCondition);
}
