// A step in a few words, for the messages of holds and Events.
import { mapLeaves, Ref, type Change, type Step } from "@albedo/engine";

export const VERBS = { create: "create", update: "update", move: "update", delete: "delete" };

const LONGEST_SUMMARY = 200;

/** What the step would do, with its first change. */
export function summarise({ action, subject, changes: [first, ...others] }: Step): string {
  const what = `${VERBS[action]} ${subject}`;
  if (!first || action === "create" || action === "delete") return what;
  const change = describeChange(first);
  const isCut = others.length > 0 || change.length > LONGEST_SUMMARY;
  return `${what} (${change.slice(0, LONGEST_SUMMARY)}${isCut ? " ..." : ""})`;
}

export function describeChange({ field, before, after }: Change): string {
  if (before === undefined) return `added ${field} ${show(after)}`;
  if (after === undefined) return `removed ${field} ${show(before)}`;
  return `${field} from ${show(before)} to ${show(after)}`;
}

function show(value: unknown): string {
  if (value instanceof Ref) return "the new one";
  return JSON.stringify(mapLeaves(value, (leaf) => (leaf instanceof Ref ? "(new)" : leaf)));
}
