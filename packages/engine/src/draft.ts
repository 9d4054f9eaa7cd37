import type { Step } from "./resources.ts";
import type { Handle } from "./values.ts";

/** A step whose edges are still being drawn. */
export interface Draft {
  readonly step: Omit<Step, "after" | "held">;
  readonly after: Set<Draft>;
  /** What a move refers to. */
  readonly references?: readonly Handle[];
  held?: string;
}

/** Orders drafts so that each comes after all it waits for, and otherwise keeps their order. */
export function toSteps(drafts: readonly Draft[]): Step[] {
  const steps: Step[] = [];
  const positions = new Map<Draft, number>();
  const entered = new Set<Draft>();
  const place = (draft: Draft): number => {
    const known = positions.get(draft);
    if (known !== undefined) return known;
    const { step, held } = draft;
    if (entered.has(draft))
      throw new Error(`${step.label} of ${step.kind}/${step.id} would wait for itself.`);
    entered.add(draft);
    const after = [...draft.after].map(place);
    positions.set(draft, steps.length);
    return steps.push(held === undefined ? { ...step, after } : { ...step, after, held }) - 1;
  };
  drafts.forEach(place);
  return steps;
}
