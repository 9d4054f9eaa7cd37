// The state that the controller has reported in the conditions of a Gateway, a ListenerSet, a listener or a route.
import { GATEWAY_CONTROLLER, parentIdOf, type State } from "@albedo/model";
import * as z from "zod";

// Other controllers write to the same status, so whatever is unexpected counts as absent.
const conditions = z
  .array(
    z.object({
      type: z.string(),
      status: z.string(),
      reason: z.string().catch(""),
      message: z.string().catch(""),
      observedGeneration: z.number().optional(),
    }),
  )
  .catch([]);
const text = z.string().optional();
const parentRef = z.object({ group: text, kind: text, namespace: text, name: z.string() });
const schema = z
  .object({
    conditions,
    listeners: z.array(z.object({ name: z.string(), conditions })).catch([]),
    parents: z.array(z.object({ parentRef, controllerName: z.string(), conditions })).catch([]),
  })
  .catch({ conditions: [], listeners: [], parents: [] });

type Condition = z.infer<typeof conditions>[number];

export interface Reported {
  readonly state: State | "Unknown";
  /** Why the state is not Ready. */
  readonly reason?: { readonly code: string; readonly message: string };
}

/** The conditions of the object itself, or of one of its listeners. */
export function conditionsIn(status: unknown, listener?: string): Condition[] {
  const parsed = schema.parse(status);
  return listener === undefined
    ? parsed.conditions
    : (parsed.listeners.find(({ name }) => name === listener)?.conditions ?? []);
}

/** A route's conditions for the parents that have these ids. */
export function conditionsForParents(
  status: unknown,
  namespace: string,
  parentIds: ReadonlySet<string | undefined>,
): Condition[] {
  return schema
    .parse(status)
    .parents.filter(
      (it) => it.controllerName === GATEWAY_CONTROLLER && parentIds.has(parentIdOf(it.parentRef, namespace)),
    )
    .flatMap((it) => it.conditions);
}

const MOST_SERIOUS_FIRST = ["Invalid", "Held", "Degraded", "Progressing"] as const;

export function reportedIn(all: readonly Condition[], generation: number): Reported {
  const current = all.filter(({ observedGeneration }) => observedGeneration === generation);
  for (const state of MOST_SERIOUS_FIRST) {
    const found = current.find((it) => stateOf(it) === state);
    if (found) return { state, reason: { code: found.reason, message: found.message } };
  }
  return { state: current.some(({ type }) => type === "Programmed") ? "Ready" : "Unknown" };
}

function stateOf({ type, status, reason }: Condition): State | undefined {
  if (type === "PartiallyInvalid") return status === "True" ? "Invalid" : undefined;
  if (status !== "False") return undefined;
  if (type === "Accepted") return "Invalid";
  if (type === "ResolvedRefs") return "Degraded";
  return type === "Programmed"
    ? (MOST_SERIOUS_FIRST.find((it) => it === reason) ?? "Progressing")
    : undefined;
}
