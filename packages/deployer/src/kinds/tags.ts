import {
  equal,
  Ref,
  RetryLater,
  subjectOf,
  type Describable,
  type Handle,
  type Kind,
  type Move,
} from "@albedo/engine";
import type { Settings, Tags } from "@albedo/model";
import { listing } from "../cache/listing.ts";
import type { Cloud } from "../cache/cloud.ts";
import { securityGroups } from "../cache/inventory.ts";
import { elbTags, GONE, toWireTags } from "../cache/tags.ts";
import { defineAwsKind, type Family, type WantedScope, type AwsKind } from "./kind.ts";
import { keysIn, managedKeys } from "./managed-keys.ts";

interface FoundTags {
  readonly resource: Handle;
  readonly tags: Tags;
}

interface WantedTags extends FoundTags {
  /** Keys that Albedo once set. Any other key belongs to someone else, and stays. */
  readonly removable: readonly string[];
}

export interface Retag {
  readonly resource: Handle;
  readonly set: Tags;
  readonly remove: readonly string[];
}

function isSecurityGroup(resource: Handle): boolean {
  return typeof resource === "string" && resource.startsWith("sg-");
}

/** The tag keys that Albedo once set on the resource, and may remove. */
export function removableTags(scope: WantedScope, kind: string, id: string): string[] {
  const { recordedKeys, formerTagKeys = [], settings } = scope;
  const own = keysIn(recordedKeys, kind, id).filter((key) => !settings.externalManagedTags.includes(key));
  return [...own, ...formerTagKeys];
}

export function retagMoves(live: Tags, { resource, tags, removable }: WantedTags): Move<Retag>[] {
  if (live === GONE) return [];
  const [setLabel, removeLabel] = isSecurityGroup(resource)
    ? ["CreateTags", "DeleteTags"]
    : ["AddTags", "RemoveTags"];
  const set = Object.entries(tags).filter(([key, value]) => live[key] !== value);
  const remove = removable.filter((key) => Object.hasOwn(live, key) && !Object.hasOwn(tags, key));
  const moves: Move<Retag>[] = [
    // Removing first makes room under the limit of 50 tags.
    {
      label: removeLabel,
      changes: remove.map((key) => ({ field: `tag ${key}`, before: live[key] })),
      input: { resource, set: {}, remove },
    },
    {
      label: setLabel,
      changes: set.map(([key, after]) => ({ field: `tag ${key}`, before: live[key], after })),
      input: { resource, set: Object.fromEntries(set), remove: [] },
    },
  ];
  return moves.filter(({ changes }) => changes.length > 0);
}

export async function retag(
  cloud: Cloud,
  { resource, set, remove }: Retag & { resource: string },
): Promise<void> {
  const update = (tags: Tags): Tags =>
    Object.fromEntries(Object.entries({ ...tags, ...set }).filter(([key]) => !remove.includes(key)));
  if (isSecurityGroup(resource)) {
    const Tags = remove.length > 0 ? remove.map((Key) => ({ Key })) : toWireTags(set);
    await cloud.write(
      remove.length > 0 ? "DeleteTags" : "CreateTags",
      { Resources: [resource], Tags },
      {
        table: securityGroups,
        key: cloud.vpcId,
        update: (all) => listing.edit(all, resource, ({ tags }) => ({ tags: update(tags) })),
      },
    );
    return;
  }
  const { value: planned, isKeptUnread } = cloud.cache.entry(elbTags, resource);
  if (isKeptUnread && !equal(planned, await cloud.read(elbTags, resource, cloud.clock.monotonic())))
    throw new RetryLater(cloud.clock.now(), `The tags of ${resource} have changed since they were read.`);
  const effect = { table: elbTags, key: resource, update };
  if (remove.length > 0)
    await cloud.write("RemoveTags", { ResourceArns: [resource], TagKeys: [...remove] }, effect);
  else await cloud.write("AddTags", { ResourceArns: [resource], Tags: toWireTags(set) }, effect);
}

export function tagsPart(parent: Describable): Kind<Cloud, WantedTags, Retag, FoundTags> {
  return {
    name: `${parent.name}Tags`,
    describe: (id) => `the tags of ${subjectOf(parent, id)}`,
    parent: "resource",
    fields: { resource: { change: "replace" }, tags: { change: "update" } },
    // A new resource gets its tags in the call that creates it.
    initial: (desired) => desired,
    expand: (live, desired) => [retagMoves(live.tags, desired)],
    move: retag,
  };
}

export function tagsKind(family: Family): AwsKind {
  const part = tagsPart(family);
  const { name } = part;
  const isTagged = (settings: Settings): boolean => family.isTagged?.(settings) ?? true;
  return defineAwsKind<WantedTags, Retag, FoundTags>({
    ...part,
    traits: family.attaches ? ["attaches"] : [],
    keepUnknown: (wanted) => ({ ...wanted, removable: [] }),
    wanted: (spec, scope) =>
      (isTagged(scope.settings) ? family.wanted(spec) : []).map(({ id, tags, askedBy }) => ({
        id,
        askedBy,
        manages: managedKeys(name, id, Object.keys(tags)),
        spec: {
          resource: new Ref(family.name, id),
          tags: { ...tags, ...scope.identity(id) },
          removable: removableTags(scope, name, id),
        },
      })),
    live: (aws, { settings }) =>
      (isTagged(settings) ? family.found(aws) : []).flatMap(({ id, handle }) => {
        const tags =
          aws.owned.securityGroups.find((group) => group.handle === handle)?.tags ??
          aws.read(elbTags, handle, name);
        return tags ? [{ id, spec: { resource: handle, tags } }] : [];
      }),
  });
}
