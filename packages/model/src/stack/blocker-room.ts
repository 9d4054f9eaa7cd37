// How much of the rule quota may go to blockers.

import { sumBy } from "es-toolkit";
import { capacityOf } from "../spec/attachment.ts";
import { isRanked, type Contribution } from "../spec/contribution.ts";
import { isHttps } from "../spec/ports.ts";
import { ownersListenerOn } from "./attached/listeners.ts";
import type { BlockerRoom } from "./blocker-placement.ts";
import type { Context } from "./context.ts";
import type { Listener, Merged } from "./merge.ts";

const DEFAULT_RULE_QUOTA = 100;
/** A sibling's edit of this many rules should not have to wait for blockers to be deleted. */
export const SMALL_EDIT = 10;
const MOST_BLOCKERS = 500;
export const STEPS_PER_ALB = 1_000_000;

/** Without drafts there are no blockers to place. */
export const NO_ROOM: BlockerRoom = { rules: 0, mergedRules: 0, steps: 0 };

/** Blockers get only the quota that the versions in force leave, so a blocker never causes an edit to be refused. */
export function blockerRoomOf(
  { listeners }: Merged,
  drafts: readonly Contribution[],
  context: Context,
  rulesOn: (listener: Listener) => number,
): BlockerRoom {
  const sharers = (drafts.some(isRanked) ? listeners : listeners.filter(isHttps)).length;
  const inRanges = listeners.filter(isHttps).flatMap((listener) => {
    const owners = ownersListenerOn(context.attached?.alb, listener.port);
    return owners ? [sharers * Math.max(0, capacityOf(owners) - rulesOn(listener))] : [];
  });
  const spare = Math.min(MOST_BLOCKERS, spareRules(sumBy(listeners, rulesOn), context), ...inRanges);
  return {
    rules: Math.floor(spare / 2 / sharers),
    mergedRules: Math.floor(Math.max(spare / 2, spare - SMALL_EDIT) / sharers),
    steps: STEPS_PER_ALB / sharers,
  };
}

/** A quota that cannot be read is taken to be the default, or the next multiple of it if more rules are in use. */
export function spareRules(own: number, { facts, attached }: Context): number {
  const used = own + (attached?.alb?.used.rules ?? 0);
  const quota = facts.known("quotas")?.rules;
  return quota === undefined ? DEFAULT_RULE_QUOTA - (used % DEFAULT_RULE_QUOTA) : Math.max(0, quota - used);
}
