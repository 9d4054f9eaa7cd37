// Prepares the engine's steps for display. A step's input may hold a secret, so it is not passed on.
import { mapLeaves, Ref, type Change, type Step } from "@albedo/engine";
import { NOWHERE, TRACKING_KEYS, type Tags } from "@albedo/model";
import type { StackPlan } from "../plan/stack-plan.ts";
import { verbOf } from "../kinds/index.ts";
import type { Digested } from "../kinds/routes/client-secrets.ts";
import { describeRule } from "../rules/describe.ts";

export interface PlannedStep {
  readonly action: "add" | "change" | "delete";
  readonly kind: string;
  readonly id: string;
  /** The ARN or id, of a resource that exists now. */
  readonly resource?: string;
  /** The resource replaces another, or is deleted because it has been replaced. */
  readonly replacement: boolean;
  readonly changes: readonly Change[];
  /** The AWS operation of each call. None for a step that is held. */
  readonly calls: readonly string[];
  readonly askedBy: readonly string[];
  readonly warning?: string;
  /** Why the step will not be taken. */
  readonly held?: string;
}

/** By handle, a stack's existing and planned target groups. */
type TargetGroupNames = ReadonlyMap<string, { readonly id: string; readonly name: string }>;

export function targetGroupNamesIn(plans: readonly StackPlan[]): TargetGroupNames {
  return new Map(
    plans
      .flatMap(({ owned }) => owned.targetGroups)
      .map(({ handle, id, TargetGroupName: name = "" }) => [handle, { id, name }]),
  );
}

/** How to show these fields of a new resource. Any other field is shown unchanged. */
const shown: Readonly<Record<string, (value: never) => Change[]>> = {
  claimed: () => [],
  description: () => [],
  loadBalancer: () => [],
  pem: () => [],
  unmanagedSecurityGroups: () => [],
  defaultRule: ({ actions }: Digested) => [
    { field: "default", after: describeRule({ conditions: [], actions }) },
  ],
  tags: (tags: Tags) =>
    Object.entries(tags).flatMap(([key, after]) =>
      TRACKING_KEYS.includes(key) ? [] : [{ field: `tag ${key}`, after }],
    ),
};

export function toPlannedStep(step: Step, calls: readonly string[], names: TargetGroupNames): PlannedStep {
  const { kind, id, handle, replacement, askedBy, warning, held } = step;
  const changes = step.action === "create" ? creation(step) : step.changes;
  return {
    action: verbOf(step),
    kind,
    id: names.get(id)?.id ?? id,
    resource: handle?.includes("(new") ? undefined : handle,
    replacement,
    changes: changes.map((change) => readable(change, names)),
    calls,
    askedBy,
    warning,
    held,
  };
}

/** A replacement's `changes` has only the fields that force the replacement. This adds the other fields. */
function creation({ input, changes, replacement }: Step): Change[] {
  const forcing = replacement ? changes : [];
  const rest = Object.entries(input as object).flatMap(([field, after]: [string, unknown]) => {
    if (after === undefined || forcing.some((it) => it.field === field)) return [];
    return shown[field]?.(after as never) ?? [{ field, after }];
  });
  return [...forcing, ...rest];
}

function readable({ field, ...sides }: Change, names: TargetGroupNames): Change {
  const isRule = /^(default|(part of )?rule \d+)$/.test(field);
  const values = mapLeaves(sides, (leaf) => {
    if (leaf instanceof Ref) return `(new ${leaf.address.split("/")[0]})`;
    if (typeof leaf !== "string") return leaf;
    if (field === "loadBalancer") return leaf.split("/")[2] ?? leaf;
    if (!isRule) return leaf;
    const rule = leaf.replace(/[^\s,]+/g, (word) => nameOf(word, names));
    return rule.startsWith(`source-ip ${NOWHERE} `)
      ? `${rule} (no request matches: it starts health checks)`
      : rule;
  });
  return { field, ...(values as object) };
}

/** Shows a target group by its id, which names its Service. If two target groups share an id, shows their AWS names. */
function nameOf(word: string, names: TargetGroupNames): string {
  const all = [...names.values()];
  const found = all.findLast(({ id, name }) => word === name || word === id);
  if (!found) return word;
  return all.some(({ id, name }) => id === found.id && name !== found.name) ? found.name : found.id;
}
