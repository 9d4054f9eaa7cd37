// Gives equal backends one target group.

import { pickBy, uniq } from "es-toolkit";
import type { Action, AlbSpec, TargetGroupSpec } from "../../spec/alb.ts";
import {
  digestsOf,
  sharedTargetGroupId,
  sharedTargetGroupName,
  usesByDigest,
  type Compaction,
  type TargetGroupUse,
} from "../../spec/compaction.ts";
import type { Contribution } from "../../spec/contribution.ts";
import { lookUp } from "../../spec/text.ts";
import type { Context } from "../context.ts";

/** The recorded adoptions whose target groups still exist. `compactionSchema` says what an adoption is. */
export function stillAdopted({ compaction, liveTargetGroups }: Context): Compaction["adopted"] {
  const adopted = compaction?.adopted ?? {};
  if (!liveTargetGroups) return adopted;
  const live = new Set(liveTargetGroups.map(({ id }) => id));
  return pickBy(adopted, ({ id }) => live.has(id)) as Compaction["adopted"];
}

/** Adds a member's existing target group for each digest that has no shared one yet. */
export function adoptionsFor(versions: readonly Contribution[], context: Context): Compaction["adopted"] {
  // A multi-cluster target group keeps its member's id, so the others cannot go on sharing that id.
  const neverShared = new Set(
    versions.flatMap((it) => it.targetGroups.flatMap(({ id }) => (digestsOf(it).has(id) ? [] : id))),
  );
  const adopted = Object.fromEntries(
    Object.entries(stillAdopted(context)).filter(([, { id }]) => !neverShared.has(id)),
  );
  const live = new Set(context.liveTargetGroups?.map(({ id }) => id));
  const taken = new Set(Object.values(adopted).map(({ id }) => id));
  for (const [digest, uses] of usesByDigest(versions)) {
    const own = uses.find(({ group: { id } }) => live.has(id) && !taken.has(id))?.group;
    if (own && !live.has(sharedTargetGroupId(digest, own.backend, adopted)))
      adopted[digest] = { id: own.id, name: own.name };
  }
  return adopted;
}

/**
 * By digest, the requests for a target group whose id was adopted with other settings. If such a member took its id back
 * while compaction is being switched off, those that still share the target group would get the member's health check.
 * So it stays on a shared one until the adopted one has been deleted.
 */
export function usesAwaitingOwnId(
  versions: readonly Contribution[],
  adopted: Compaction["adopted"],
): Map<string, TargetGroupUse[]> {
  const adoptedAs = new Map(Object.entries(adopted).map(([digest, { id }]) => [id, digest]));
  return new Map(
    [...usesByDigest(versions)].flatMap(([digest, uses]) => {
      const waiting = uses.filter(({ group }) => (adoptedAs.get(group.id) ?? digest) !== digest);
      return waiting.length > 0 ? [[digest, waiting] as const] : [];
    }),
  );
}

/** Replaces the members' target groups in `shared`, which is by digest, with one for each digest. */
export function withSharedTargetGroups(
  spec: AlbSpec,
  shared: ReadonlyMap<string, readonly TargetGroupUse[]>,
  adopted: Compaction["adopted"],
  { settings, stack }: Context,
): AlbSpec {
  const byId = new Map(spec.targetGroups.map((it) => [it.id, it]));
  const sharedIds = new Map<string, string>();
  const targetGroups = [...shared].map(([digest, uses]): TargetGroupSpec => {
    const { backend, id: firstId } = (uses[0] as TargetGroupUse).group;
    const id = sharedTargetGroupId(digest, backend, adopted);
    for (const { group } of uses) sharedIds.set(group.id, id);
    return {
      ...(byId.get(firstId) as TargetGroupSpec),
      id,
      name:
        lookUp(adopted, digest)?.name ??
        sharedTargetGroupName(settings.clusterName, stack.id, digest, backend),
      askedBy: uniq(uses.map(({ version }) => version.member)),
    };
  });
  const listeners = spec.listeners.map((listener) => ({
    ...listener,
    rules: listener.rules.map((rule) => ({ ...rule, actions: withTargetIds(rule.actions, sharedIds) })),
    defaultActions: withTargetIds(listener.defaultActions, sharedIds),
  }));
  const unshared = spec.targetGroups.filter(({ id }) => !sharedIds.has(id));
  return { ...spec, targetGroups: [...targetGroups, ...unshared], listeners };
}

export function withTargetIds(actions: readonly Action[], ids: ReadonlyMap<string, string>): Action[] {
  return actions.map((action) => {
    if (action.type !== "forward") return action;
    const targets = action.targets.map((it) =>
      "targetGroup" in it ? { ...it, targetGroup: ids.get(it.targetGroup) ?? it.targetGroup } : it,
    );
    return { ...action, targets };
  });
}
