// A backup restores a stack's members one by one, and the first must not take its siblings' routes away.
// So a recorded member that is gone, although Albedo did not release it, keeps its routes for a while.
import { defaultSettings, describeMember, kindOfStack, type MemberId } from "@albedo/model";
import type { StackRecord } from "../../record/record.ts";
import { idsOf, type PlanContext } from "../input.ts";
import type { PolicyResult } from "../policy.ts";
import { waitFor } from "../timers.ts";

export interface Vanished extends PolicyResult {
  /** The members that are gone, and keep their routes for now. */
  readonly members: ReadonlySet<MemberId>;
}

function vanishedTimerOf(id: MemberId): string {
  return `vanished ${id}`;
}

/** Whether the member keeps its routes for now, although it is gone. */
export function isAwaited({ timers }: StackRecord, id: MemberId): boolean {
  return Object.hasOwn(timers, vanishedTimerOf(id));
}

export function vanishedMembers(context: PlanContext): Vanished {
  const { stack, recorded, settings } = context;
  const present = new Set(idsOf(stack.members));
  // With `manual`, an approval would have to go on the member that is gone.
  const graceMs = Number(
    settings.retireGrace === "manual" ? defaultSettings.retireGrace : settings.retireGrace,
  );
  const gone = (present.size > 0 ? Object.keys(recorded.accepted) : [])
    .filter((id) => !present.has(id) && !recorded.newcomers.includes(id))
    .map((id) => ({ id, timer: waitFor(context, vanishedTimerOf(id), graceMs) }));
  const kept = gone.flatMap(({ id, timer: { until } }) => (until === undefined ? [] : [{ id, until }]));
  return {
    members: new Set(kept.map(({ id }) => id)),
    timers: gone.map(({ timer }) => timer),
    warnings: kept.map(({ id, until }) => ({
      code: "MemberVanished",
      message:
        `${describeMember(id, stack.source.words.kind)} is gone from this ${kindOfStack(stack.id)}, but Albedo did not see it leave. ` +
        `Its routes stay until ${new Date(until).toISOString()}, in case it is being restored.`,
      askedBy: [],
    })),
  };
}
