// Finds what this cluster owns in the VPC, by the tags of everything that the listings show.
import {
  LOCK_TAG,
  lockName,
  type LockState,
  RESOURCE_ID,
  stackIdOf,
  TAG,
  trackingTags,
  type Ownership,
  type Tags,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import type { AttachedAlb, AttachedListener } from "./attached.ts";
import { knownTags, readTagsInBulk } from "./bulk-tags.ts";
import type { Cloud, Table } from "./cloud.ts";
import * as inventory from "./inventory.ts";
import { elbTags } from "./tags.ts";

/** A resource that bears this cluster's tag, one source's stack tag, and an id that the source could have given it. */
type Owned<Resource> = Resource & {
  readonly stackId: string;
  readonly id: string;
  readonly identity: Tags;
  /** The stack whose tags it bears too, because it is being adopted from that one. */
  readonly formerStackId?: string;
};

type IsOurKind = (id: string, ownership: Ownership) => boolean;

/** The security group that keeps LBC away from a stack. */
export interface Lock {
  readonly handle: string;
  readonly stackId: string;
  readonly ownership: Ownership;
  readonly state: LockState;
}

export interface OwnedResources {
  readonly locks: readonly Lock[];
  readonly loadBalancers: readonly Owned<inventory.LoadBalancer>[];
  readonly targetGroups: readonly Owned<inventory.TargetGroup>[];
  readonly securityGroups: readonly Owned<inventory.SecurityGroup>[];
  /** For one stack, the ALB of another tool's that it uses. It owns only some rules and certificates there. */
  readonly attached?: AttachedAlb;
}

export const LISTINGS: readonly Table<unknown>[] = [
  inventory.loadBalancers,
  inventory.targetGroups,
  inventory.securityGroups,
];

export function stackIdsIn({ loadBalancers, targetGroups, securityGroups, locks }: OwnedResources): string[] {
  return uniq([...loadBalancers, ...targetGroups, ...securityGroups, ...locks].map(({ stackId }) => stackId));
}

/** A lock alone does not count. */
export function isEmpty({ loadBalancers, targetGroups, securityGroups, attached }: OwnedResources): boolean {
  return (
    loadBalancers.length + targetGroups.length + securityGroups.length === 0 &&
    !attached?.listeners.some(isInUse)
  );
}

/** Whether the stack has anything on the listener. */
export function isInUse({ rules, certificates }: AttachedListener): boolean {
  return rules.length + certificates.length > 0;
}

/** The ALBs that serve a stack: its own, or the one that it is attached to. */
export function servingLoadBalancers({
  loadBalancers,
  attached,
}: OwnedResources): readonly inventory.LoadBalancer[] {
  return attached ? [attached] : loadBalancers;
}

/** An ALB's tags always come from ELB, because one of them can pause the ALB. A target group's may be minutes out of date. */
export async function discover(cloud: Cloud, since?: number): Promise<OwnedResources> {
  const owned = async <Resource extends { readonly handle: string; readonly tags?: Tags }>(
    listing: Promise<readonly Resource[]>,
    isOurKind: IsOurKind,
    readTags = (arn: string): Promise<Tags> => cloud.read(elbTags, arn, since),
  ): Promise<Owned<Resource>[]> => {
    const resources = await listing;
    const known = resources.map((it) => it.tags ?? (since ? undefined : knownTags(cloud, it.handle)));
    // Every pass comes through here, and a promise for each of a thousand resources would be most of its cost.
    const allTags = known.includes(undefined)
      ? await Promise.all(resources.map(async (it, at) => known[at] ?? readTags(it.handle)))
      : known;
    return resources
      .map((resource, at) => ownedAs(resource, allTags[at] ?? {}, cloud, isOurKind))
      .filter((it) => it !== undefined);
  };
  const [loadBalancers, targetGroups, securityGroups] = await Promise.all([
    owned(
      cloud
        .read(inventory.loadBalancers, cloud.vpcId, since)
        .then((all) => all.filter((it) => it.type === "application")),
      (id) => id === RESOURCE_ID.loadBalancer,
    ),
    owned(
      cloud.read(inventory.targetGroups, cloud.vpcId, since),
      (id, it) => it.isTargetGroupId(id),
      (arn) => readTagsInBulk(cloud, arn, since),
    ),
    owned(cloud.read(inventory.securityGroups, cloud.vpcId, since), (id) => id === RESOURCE_ID.securityGroup),
  ]);
  const locks = (await cloud.read(inventory.securityGroups, cloud.vpcId)).flatMap((it) => lockIn(it, cloud));
  return withAdoptions({ loadBalancers, targetGroups, securityGroups, locks });
}

/**
 * All of a stack's resources go with its ALB, whether or not they have the new tags yet. A stack that still has an ALB
 * of its own has handed nothing over: somebody has copied its tags.
 */
function withAdoptions(all: OwnedResources): OwnedResources {
  if (!all.loadBalancers.some(({ formerStackId }) => formerStackId)) return all;
  const loadBalancers = all.loadBalancers.map((it) =>
    all.loadBalancers.some(({ stackId }) => stackId === it.formerStackId)
      ? { ...it, formerStackId: undefined }
      : it,
  );
  const successors = new Map(loadBalancers.map((it) => [it.formerStackId, it.stackId]));
  const adopted = <Resource extends { readonly stackId: string }>(it: Resource): Resource =>
    successors.has(it.stackId) ? { ...it, stackId: successors.get(it.stackId) } : it;
  return {
    loadBalancers,
    targetGroups: all.targetGroups.map(adopted),
    securityGroups: all.securityGroups.map(adopted),
    locks: all.locks,
  };
}

/**
 * Like `discover`, but the tags of the stack's own target groups are ELB's. Call it before a plan that may write.
 * `listed` are the names in the stack's record. After an adoption, the tagging API may still give those to the former stack.
 */
export async function discoverToWrite(
  cloud: Cloud,
  stackId: string,
  listed: readonly string[] = [],
): Promise<OwnedResources> {
  const names = new Set(listed);
  const all = await discover(cloud);
  const unread = all.targetGroups.filter(
    (it) =>
      (it.stackId === stackId || names.has(it.TargetGroupName ?? "")) && !cloud.peek(elbTags, it.handle),
  );
  if (unread.length === 0) return all;
  await Promise.all(unread.map(({ handle }) => cloud.read(elbTags, handle)));
  return discover(cloud);
}

function lockIn({ handle, name, tags }: inventory.SecurityGroup, { clusterName, ownerships }: Cloud): Lock[] {
  if (tags[LOCK_TAG] === undefined || tags[TAG.cluster] !== clusterName) return [];
  return ownerships.flatMap((ownership) => {
    const stackId = stackIdOf(ownership, tags);
    if (!stackId || name !== lockName(clusterName, stackId)) return [];
    const state = ownership.resourceTag in tags ? "released" : tags[LOCK_TAG] === "held" ? "held" : "pending";
    return [{ handle, stackId, ownership, state }];
  });
}

/** The id of the stack that the tags name, whichever source and cluster it belongs to. */
export function stackIdIn({ ownerships }: Cloud, tags: Tags = {}): string | undefined {
  return ownerships.map((ownership) => stackIdOf(ownership, tags)).findLast(Boolean);
}

export function readListings(cloud: Cloud, since: number): Promise<unknown> {
  return Promise.all(LISTINGS.map((table) => cloud.read(table, cloud.vpcId, since)));
}

/** Listings and tags are replaced, never changed, so a result stays valid for as long as both are the same objects. */
const answers = new WeakMap<object, { readonly tags: Tags; readonly owned: object | undefined }>();

function ownedAs<Resource extends object>(
  resource: Resource,
  tags: Tags,
  { clusterName, ownerships }: Cloud,
  isOurKind: IsOurKind,
): Owned<Resource> | undefined {
  const known = answers.get(resource);
  if (known?.tags === tags) return known.owned as Owned<Resource> | undefined;
  const [first, second] = ownerships.flatMap((ownership) => {
    const { [TAG.cluster]: cluster, [ownership.resourceTag]: id } = tags;
    const stackId = stackIdOf(ownership, tags);
    if (cluster !== clusterName || !stackId || !id || !isOurKind(id, ownership)) return [];
    return [{ ...resource, stackId, id, identity: trackingTags(ownership, clusterName, stackId, id) }];
  });
  // An ALB moves only from an earlier source to a later one.
  const owned = second ? { ...second, formerStackId: first?.stackId } : first;
  answers.set(resource, { tags, owned });
  return owned;
}

/** The load balancers outside `owned` that use its security groups, and so keep those from being deleted. */
export function otherUsersOf(
  owned: OwnedResources,
  all: readonly inventory.LoadBalancer[],
): inventory.LoadBalancer[] {
  return all
    .filter((it) => owned.securityGroups.some(({ handle }) => it.securityGroups.includes(handle)))
    .filter((it) => !owned.loadBalancers.some(({ handle }) => handle === it.handle));
}

export function ofStack(all: OwnedResources, id: string): OwnedResources {
  const isInStack = ({ stackId }: { readonly stackId: string }): boolean => stackId === id;
  return {
    loadBalancers: all.loadBalancers.filter(isInStack),
    targetGroups: all.targetGroups.filter(isInStack),
    securityGroups: all.securityGroups.filter(isInStack),
    locks: all.locks.filter(isInStack),
  };
}

/** By handle, the names of the resources. */
export function namesIn(owned: OwnedResources): Map<string, string> {
  return new Map([
    ...[...owned.loadBalancers, ...owned.securityGroups].map(({ handle, name }) => [handle, name] as const),
    ...owned.targetGroups.map(({ handle, TargetGroupName = "" }) => [handle, TargetGroupName] as const),
  ]);
}

/** Call this when something that the cache holds turns out to be gone: no read that led to it can be trusted. */
export function forgetReads(cloud: Cloud, reads: readonly { table: Table<unknown>; key: string }[]): void {
  for (const { table, key } of reads) cloud.drop(table, key);
  for (const table of LISTINGS) cloud.drop(table, cloud.vpcId);
}
