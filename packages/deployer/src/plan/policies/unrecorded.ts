// If a member is already invalid when Albedo takes over from LBC, or loses its record, Albedo cannot tell what that
// member deployed. So it keeps every resource and setting that no valid member explains.
import { addressOf, type Desired, type Live } from "@albedo/engine";
import type { Build, MemberId, Stack } from "@albedo/model";
import type { TargetGroup } from "../../cache/inventory.ts";
import { kindOf } from "../../kinds/index.ts";
import type { RetiringTargetGroup, StackRecord } from "../../record/record.ts";
import type { PlanContext } from "../input.ts";
import type { PolicyResult } from "../policy.ts";

export function unrecordedIn({ results }: Pick<Build, "results">): MemberId[] {
  return [...results].filter(([, result]) => result === "unrecorded").map(([id]) => id);
}

/** Adds to the desired state all that may be an unrecorded member's, as it is. */
export function keepUnrecordedResources(
  { owners, aws }: PlanContext,
  build: Build,
  desired: readonly Desired[],
  live: readonly Live[],
): Desired[] {
  const unrecorded = unrecordedIn(build);
  const wantedIds = new Set(build.spec?.targetGroups.map(({ id }) => id));
  const explained = aws.owned.targetGroups.flatMap(({ handle, id }) =>
    (wantedIds.has(id) && !owners.mayBeShared(handle)) ||
    !unrecorded.some((member) => owners.mayOwnTargetGroup(member, handle))
      ? [handle]
      : [],
  );

  const asItIs = live.flatMap((it): Desired[] => {
    const spec = kindOf(it)?.keepForeign?.(it.spec, explained, build.compaction && { unrecorded });
    if (spec) return [{ ...it, spec }];
    return it.owned && it.handle !== undefined && !explained.includes(it.handle) ? [it] : [];
  });
  const byAddress = new Map(live.map((it) => [addressOf(it), it]));
  const merged = desired.map((it) => {
    const wanted = kindOf(it)?.keepForeign?.(it.spec, explained) ?? it.spec;
    const found = wantedIds.has(it.id) ? undefined : byAddress.get(addressOf(it));
    const kept = found && build.unknown && kindOf(it)?.keepUnknown?.(wanted, found.spec, build.unknown);
    return { ...it, spec: kept ?? wanted };
  });
  return [...new Map([...asItIs, ...merged].map((it) => [addressOf(it), it])).values()];
}

/** Tells the valid members which of their settings are not applied. */
export function contestedSettings(build: Build): PolicyResult {
  const { contested = [], contestedMembers: askedBy = [] } = build.unknown ?? {};
  if (askedBy.length === 0) return {};
  const message =
    `${unrecordedIn(build).join(", ")} is invalid, has no record of what it last deployed, and gives another value for ` +
    `${contested.join(", ")}. Until it is fixed or deleted, that stays as it is in AWS.`;
  return { warnings: [{ code: "SharedSettingsFrozen", message, askedBy }] };
}

/** The backends that these members' target groups stand for, told without a record, so that their targets keep following pods. */
export function backendsOf(
  { stack, aws }: PlanContext,
  members: readonly MemberId[],
): StackRecord["retiring"] {
  return Object.fromEntries(
    aws.owned.targetGroups.flatMap((live) =>
      members.flatMap((member) => {
        const found = stack.backendOf(member, live.id);
        return found ? [[live.handle, { ...withLiveSettings(found, live), askedBy: [member] }] as const] : [];
      }),
    ),
  );
}

/** Completes a backend that was told without a record. */
export function withLiveSettings(
  found: NonNullable<ReturnType<Stack["backendOf"]>>,
  { TargetType, IpAddressType = "ipv4", HealthCheckPort }: TargetGroup,
): Omit<RetiringTargetGroup, "askedBy"> {
  return {
    backend: { ...found, targetType: TargetType === "ip" ? "ip" : "instance", ipAddressType: IpAddressType },
    healthCheck: { port: Number(HealthCheckPort) || "traffic-port" },
  };
}
