import { COMPACT } from "../../spec/compaction.ts";
import type { Contribution } from "../../spec/contribution.ts";
import type { Context } from "../context.ts";

/** An operator's choice counts first. Otherwise it is enough that one of the versions asks. */
export function asksForCompaction(
  versions: readonly Contribution[],
  { stack, compaction }: Context,
): boolean {
  const choice = stack.compactionByOperator?.(versions);
  if (choice === "unknown") return compaction !== undefined && compaction.phase !== "switchingOff";
  return choice ?? versions.some(({ compact }) => compact);
}

/** Compaction ends only if the stack fits without it. So until it has ended, edits are admitted by their compacted size. */
export function countsAsCompact(versions: readonly Contribution[], context: Context): boolean {
  return context.compaction !== undefined || asksForCompaction(versions, context);
}

/** Compaction is no advice where it is on already, or where an operator has decided against it. A stack with a parent has none. */
export function mayBeSuggested(
  { isCompact, members }: { readonly isCompact: boolean; readonly members: readonly Contribution[] },
  { stack }: Context,
): boolean {
  return !isCompact && stack.parent === undefined && stack.compactionByOperator?.(members) === undefined;
}

/** Puts compaction before the usual fix for an exceeded quota. `count` is what the stack would then need. */
export function withCompactionFirst(fix: string, count: number, kind: string): string {
  const otherwise = fix.startsWith("AWS") ? fix : `Or ${fix.charAt(0).toLowerCase()}${fix.slice(1)}`;
  return `Set ${COMPACT} to "true" on this ${kind} or on its class, and the group needs only ${count}. ${otherwise}`;
}
