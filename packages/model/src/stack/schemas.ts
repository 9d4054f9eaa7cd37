// Checks the parts of a recorded version that every source has, before they are trusted.

import * as z from "zod";
import { isRegex } from "../routing/matches.ts";
import { conditionRegex, rewriteRegex } from "../routing/patterns.ts";
import { split } from "../routing/split.ts";
import {
  actionSchema,
  authenticationSchema,
  conditionSchema,
  portSchema,
  protocolSchema,
  targetGroupSchema,
  textMapSchema,
  transformSchema,
  type Condition,
  type RuleSpec,
} from "../spec/alb.ts";
import { answersOf, targetsIn, type Contribution } from "../spec/contribution.ts";
import { cidr } from "../spec/syntax.ts";

const transform = transformSchema.extend({
  regex: z.string().refine((source) => "value" in rewriteRegex(source)),
});

const answer = z.object({
  action: actionSchema,
  authentication: z.union([authenticationSchema, z.literal("unavailable")]).optional(),
});

const textsAndNumbers = z.array(z.union([z.string(), z.int()]));

const route = answer.extend({
  field: textsAndNumbers,
  conditions: z.array(conditionSchema).refine(isDeployable, "A rule's conditions do not fit an ALB"),
  transforms: z.array(transform).optional(),
  rank: textsAndNumbers.optional(),
  ports: z.array(portSchema).optional(),
  tags: textMapSchema.optional(),
});

export const isolatesSchema = route.pick({ field: true, conditions: true }).extend({ rank: textsAndNumbers });

/** The fields of a `Contribution` that say where requests go. Refine the whole with `holdsItsTargets`. */
export const routingFields = {
  rules: z.array(route),
  defaultBackend: answer.optional(),
  targetGroups: z.array(targetGroupSchema),
};

export const portsSchema = z.array(z.object({ port: portSchema, protocol: protocolSchema }));

export const tlsSchema = z.object({
  secrets: z.array(z.string()),
  hosts: z.array(z.string()),
  discovered: z.array(z.string()).optional(),
  authenticatesOn: portSchema.optional(),
});

/** A rule of a spec, as far as it decides where a request goes. */
export const ruleSchema: z.ZodType<Omit<RuleSpec, "tags">> = z.object({
  askedBy: z.array(z.string()),
  conditions: z.array(conditionSchema),
  actions: z.array(z.union([actionSchema, authenticationSchema])),
  transforms: z.array(transform).optional(),
});

function isDeployable(conditions: readonly Condition[]): boolean {
  const parsed = conditions.flatMap((each) => {
    if (each.field === "source-ip") return each.values.map(cidr);
    return each.field !== "query-string" && isRegex(each) ? each.values.map(conditionRegex) : [];
  });
  return [...parsed, split(conditions)].every((each) => "value" in each);
}

/** Whether every target group that an action forwards to is recorded. */
export function holdsItsTargets(stored: Pick<Contribution, keyof typeof routingFields>): boolean {
  const ids = new Set(stored.targetGroups.map(({ id }) => id));
  return answersOf(stored)
    .flatMap((each) => targetsIn(each.action))
    .every((target) => "arn" in target || ids.has(target.targetGroup));
}
