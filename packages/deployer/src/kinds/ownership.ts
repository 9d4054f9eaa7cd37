import { kindOfStack, trackingKeys, type Tags } from "@albedo/model";
import { pick } from "es-toolkit";
import { InputError } from "../aws/errors.ts";
import type { Cloud } from "../cache/cloud.ts";
import { stackIdIn } from "../cache/discovery.ts";
import { ARNS_PER_CALL, currentElbTags, elbTags, GONE, hasTags, noteCreated } from "../cache/tags.ts";
import { markNew } from "../cache/waits.ts";

/** For each plan that is being applied: how many of its creates have no reply yet, and those that wait for their check. */
const creating = new WeakMap<Cloud, { running: number; readonly waiting: (() => void)[] }>();

/** Runs a create that returns an ARN, and confirms that the resource is the stack's. */
export async function createOwned(cloud: Cloud, tags: Tags, create: () => Promise<string>): Promise<string> {
  const sentAt = cloud.clock.monotonic();
  const arn = await withOtherCreates(cloud, async () => {
    const created = await create();
    markNew(cloud, created);
    return created;
  });
  confirmCreated(cloud, arn, tags, await cloud.read(elbTags, arn, sentAt));
  return arn;
}

/** Holds the create's result back until the plan's other creates have ended too, or until enough have to fill one tag read. */
async function withOtherCreates(cloud: Cloud, create: () => Promise<string>): Promise<string> {
  const batch = creating.get(cloud) ?? { running: 0, waiting: [] };
  creating.set(cloud, batch);
  batch.running++;
  try {
    return await create();
  } finally {
    batch.running--;
    const released = new Promise<void>((resolve) => batch.waiting.push(resolve));
    if (batch.running === 0 || batch.waiting.length >= ARNS_PER_CALL)
      for (const release of batch.waiting.splice(0)) release();
    await released;
  }
}

/** AWS answers a create that repeats a name and its settings with the existing resource, whoever owns that resource. */
function confirmCreated(cloud: Cloud, arn: string, tags: Tags, found: Tags): void {
  // A resource that AWS does not show yet can only be new.
  const actual = found === GONE ? tags : found;
  confirmIdentity(cloud, arn, tags, actual);
  noteCreated(cloud, arn, actual);
}

/** `arn` has the name of a resource that is about to be created with `tags`. */
export async function refuseIfOthers(cloud: Cloud, arn: string, tags: Tags): Promise<void> {
  const actual = await cloud.read(elbTags, arn, cloud.clock.monotonic());
  if (actual !== GONE) confirmIdentity(cloud, arn, tags, actual);
}

function confirmIdentity(cloud: Cloud, arn: string, tags: Tags, actual: Tags): void {
  if (hasTags(actual, pick(tags, cloud.ownerships.flatMap(trackingKeys)))) return;
  throw new InputError(
    `Its name is taken by ${arn}, which this ${kindOfStack(stackIdIn(cloud, tags) ?? "")} does not own. Albedo leaves that alone, and tries again.`,
  );
}

/** Call just before a delete, with tags read afresh: the cached ones may be minutes old. */
export function confirmOwned(handle: string, actual: Tags, identity: Tags): void {
  if (!hasTags(actual, identity)) throw new Error(`${handle} has lost Albedo's tags, so it is left alone.`);
}

export async function confirmElbOwned(cloud: Cloud, arn: string, identity: Tags): Promise<void> {
  const actual = await currentElbTags(cloud, arn);
  if (!actual) return;
  cloud.cache.entry(elbTags, arn).assume(actual);
  confirmOwned(arn, actual, identity);
}
