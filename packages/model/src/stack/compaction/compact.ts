// The optional step after assembly. It decides whether compaction is in force, and if so shares the spec's target groups.
// The spec keeps each member's own rules, so that staging and `explain` can tell them apart. `withMergedRules` merges them.

import { sum } from "es-toolkit";
import type { AlbSpec } from "../../spec/alb.ts";
import { capacityOf, quotasLeft } from "../../spec/attachment.ts";
import {
  COMPACT,
  sharedServiceOf,
  sharedTargetGroupId,
  usesByDigest,
  type Compaction,
  type TargetGroupUse,
} from "../../spec/compaction.ts";
import { servedMembers, type Contribution } from "../../spec/contribution.ts";
import { diagnose, type Diagnostic } from "../../spec/diagnostic.ts";
import { ownersListenerOn } from "../attached/listeners.ts";
import { quotaUse } from "../checks/quotas.ts";
import type { Context } from "../context.ts";
import { asksForCompaction } from "./request.ts";
import { adoptionsFor, stillAdopted, usesAwaitingOwnId, withSharedTargetGroups } from "./target-groups.ts";

export interface Compacted {
  readonly spec: AlbSpec;
  readonly compaction?: Compaction;
  readonly warnings: readonly Diagnostic[];
}

/** A new account's quotas. They stand in for quotas that cannot be read, because a switch that runs out of room could not finish. */
export const ASSUMED_QUOTAS = { rules: 100, targetGroups: 100 } as const;
const ASSUMED_TARGET_QUOTA = 1000;
/** Each member's new target group is probed by a rule, and one such rule is replaced by the next. */
const RULES_TO_SWITCH_OFF = 2;

/** `unrecorded` are the drafts of the members that the ALB serves although they have no version in force. */
export function compacted(
  spec: AlbSpec,
  members: readonly Contribution[],
  unrecorded: readonly Contribution[],
  context: Context,
): Compacted {
  const { compaction: before, stack, words } = context;
  // No admission has checked a draft, so it must not ask for what an operator has reserved.
  const limited = new Set(stack.members.flatMap(({ id, limits }) => (limits?.settings ? id : [])));
  const drafts = unrecorded.filter(({ member }) => !limited.has(member));
  const isAsked = asksForCompaction([...members, ...drafts], context);
  if (!isAsked && !before) return { spec, warnings: [] };
  const versions = servedMembers(members);
  const shortage = isAsked ? undefined : shortageWithout(spec, versions, context);
  if (!isAsked && !shortage) {
    const compaction = { phase: "switchingOff", adopted: stillAdopted(context) } as const;
    const waiting = usesAwaitingOwnId(versions, compaction.adopted);
    return { spec: withSharedTargetGroups(spec, waiting, {}, context), compaction, warnings: [] };
  }

  const adopted = adoptionsFor(versions, context);
  const problem = {
    code: "CompactionStillOn",
    field: [],
    message: `Group ${stack.id} no longer asks for compaction, but to switch it off without dropping a request, ${shortage}.`,
    fix: `Set ${COMPACT} to "true" again, or move some members to another group.`,
    effect: "The group stays compacted, and edits still apply.",
    recheck: true,
  };
  return {
    spec: { ...withSharedTargetGroups(spec, usesByDigest(versions), adopted, context), mergesRules: true },
    compaction: { phase: before?.phase === "on" ? "on" : "switchingOn", adopted },
    warnings: shortage ? members.map(({ member }) => diagnose(words.kind, "warning", member, problem)) : [],
  };
}

/** A clause that names the quota which the uncompacted spec would exceed. The shared target groups serve until the end. */
function shortageWithout(
  spec: AlbSpec,
  versions: readonly Contribution[],
  context: Context,
): string | undefined {
  const { facts, attached, liveTargetGroups = [] } = context;
  const { targets = ASSUMED_TARGET_QUOTA, ...known } = facts.known("quotas") ?? {};
  const quotas = quotasLeft(
    {
      rules: known.rules ?? ASSUMED_QUOTAS.rules,
      targetGroups: known.targetGroups ?? ASSUMED_QUOTAS.targetGroups,
    },
    attached?.alb?.used,
  );
  const used = quotaUse(spec);
  const own = new Set(spec.targetGroups.map(({ id }) => id));
  const adopted = stillAdopted(context);
  const adoptedIds = new Set(Object.values(adopted).map(({ id }) => id));
  const leaving = liveTargetGroups.filter(
    ({ id }) => !own.has(id) && (adoptedIds.has(id) || sharedServiceOf(id)),
  );
  const targetsById = new Map(liveTargetGroups.map((it) => [it.id, it.targets ?? 0]));
  const ownTargets = [...usesByDigest(versions)].map(([digest, uses]) => {
    const id = sharedTargetGroupId(digest, (uses[0] as TargetGroupUse).group.backend, adopted);
    return uses.length * (targetsById.get(id) ?? 0);
  });
  const needs = [
    { noun: "rules", count: used.rules + RULES_TO_SWITCH_OFF, room: quotas.rules },
    { noun: "target groups", count: used.targetGroups + leaving.length, room: quotas.targetGroups },
    { noun: "targets", count: sum([...ownTargets, ...leaving.map((it) => it.targets ?? 0)]), room: targets },
    ...spec.listeners.map(({ port, rules }) => {
      const owners = ownersListenerOn(attached?.alb, port);
      return {
        noun: `rules on port ${port}`,
        count: rules.length + RULES_TO_SWITCH_OFF,
        room: owners && capacityOf(owners),
      };
    }),
  ];
  const short = needs.find(({ count, room = Infinity }) => count > room);
  return short && `its ALB would need ${short.count} ${short.noun}, and has room for ${short.room}`;
}
