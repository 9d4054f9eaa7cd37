// What the record keeps of compaction, and the identity of a target group that members share.

import * as z from "zod";
import type { TargetGroupSpec } from "./alb.ts";
import { append, rememberWeakly } from "./collections.ts";
import type { Contribution, DeclaredTargetGroup } from "./contribution.ts";
import { sanitise } from "./identity.ts";
import { compare, lookUp, shortHash } from "./text.ts";

export const COMPACT = "albedo.ingress/compact";

export const compactionSchema = z.object({
  /** The deployer ends each switch, once AWS has all of it. */
  phase: z.enum(["switchingOn", "on", "switchingOff"]),
  /**
   * By digest, the target groups that were one member's and are now shared. Adopting one, instead of creating a new one,
   * lets a full ALB switch compaction on. It keeps its id and name, even after that member has left.
   */
  adopted: z.record(z.string(), z.object({ id: z.string(), name: z.string() })),
});

/** Present from when compaction is switched on until it has been wholly switched off. */
export type Compaction = Readonly<z.output<typeof compactionSchema>>;

/** JSON with sorted keys, because a recorded version has lost the order of its keys. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_, it: unknown) =>
    typeof it === "object" && it !== null && !Array.isArray(it)
      ? Object.fromEntries(Object.entries(it).sort(([a], [b]) => compare(a, b)))
      : it,
  );
}

/**
 * By id, a digest of all that shapes each of the version's target groups. Target groups with equal digests may be shared.
 * The group's port is left out, because each target is registered with a port of its own.
 * A multi-cluster target group has no digest and is never shared, because other clusters know it by its ARN.
 */
export const digestsOf = rememberWeakly(
  ({ targetGroups, settings }: Contribution): ReadonlyMap<string, string> => {
    const unmanaged = settings.unmanagedAttributes?.value.toSorted() ?? [];
    return new Map(
      targetGroups
        .filter(({ backend }) => !backend.multiCluster)
        .map(({ id, name: _name, port: _port, ...shape }) => [id, shortHash(sortedJson([shape, unmanaged]))]),
    );
  },
);

/** One member's request for a target group. */
export interface TargetGroupUse {
  readonly version: Contribution;
  readonly group: DeclaredTargetGroup;
}

export function usesByDigest(versions: readonly Contribution[]): Map<string, TargetGroupUse[]> {
  const uses = new Map<string, TargetGroupUse[]>();
  for (const version of versions)
    for (const group of version.targetGroups) {
      const digest = digestsOf(version).get(group.id);
      if (digest) append(uses, digest, { version, group });
    }
  return uses;
}

type Backend = Pick<TargetGroupSpec["backend"], "namespace" | "service" | "port">;

/**
 * The id has the form of a member's own ids, so that an earlier release still knows the target group for the stack's.
 * No member's name starts with a dot, so it is never such an id.
 */
export function sharedTargetGroupId(
  digest: string,
  { namespace, service, port }: Backend,
  adopted: Compaction["adopted"] = {},
): string {
  return lookUp(adopted, digest)?.id ?? `${namespace}/.shared-${digest}-${service}:${port}`;
}

/** The Service that a target group was created for, if it was created to be shared. */
export function sharedServiceOf(id: string): Pick<Backend, "namespace" | "service"> | undefined {
  const [, namespace, service] = /^([^/]+)\/\.shared-[0-9a-f]+-([^:]+):/.exec(id) ?? [];
  return namespace && service ? { namespace, service } : undefined;
}

export function sharedTargetGroupName(
  clusterName: string,
  stackId: string,
  digest: string,
  { namespace, service }: Backend,
): string {
  return `k8s-${sanitise(namespace, 8)}-${sanitise(service, 8)}-${shortHash(clusterName, stackId, digest)}`;
}

/** The target groups that these versions share, each with all the members that use it. */
export function sharedTargetGroupsOf(
  versions: readonly Contribution[],
  { adopted }: Compaction,
): Pick<TargetGroupSpec, "id" | "backend" | "healthCheck" | "controlPort" | "askedBy">[] {
  return [...usesByDigest(versions)].map(([digest, uses]) => {
    const { backend, healthCheck, controlPort } = (uses[0] as TargetGroupUse).group;
    const askedBy = [...new Set(uses.map(({ version }) => version.member))];
    return { id: sharedTargetGroupId(digest, backend, adopted), backend, healthCheck, controlPort, askedBy };
  });
}
