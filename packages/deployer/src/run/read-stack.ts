// Reads what `planStack` asks for, and drops the cached reads that the plan shows to be stale.
import { earliest } from "@albedo/clock";
import { randomBytes } from "node:crypto";
import { isNotFound } from "../aws/errors.ts";
import { findOwnBackendSecurityGroup } from "../cache/backend-security-group.ts";
import { CachedSnapshot } from "../cache/cached-snapshot.ts";
import type { Cloud } from "../cache/cloud.ts";
import {
  discover,
  discoverToWrite,
  forgetReads,
  ofStack,
  readListings,
  type OwnedResources,
} from "../cache/discovery.ts";
import { FACT_MAX_AGE_MS } from "../cache/facts.ts";
import { loadBalancers, type LoadBalancer } from "../cache/inventory.ts";
import { CACHED_ONLY, type ReadPolicy } from "../cache/snapshot.ts";
import { elbTags } from "../cache/tags.ts";
import { refreshState } from "../kinds/load-balancer.ts";
import type { StackInput } from "../plan/input.ts";
import { correctsDrift, planStack } from "../plan/plan-stack.ts";
import type { StackRefusals } from "../plan/refusals.ts";
import type { StackPlan } from "../plan/stack-plan.ts";
import { findAttachment } from "./attached.ts";
import { withRechecks } from "./rechecks.ts";
import { awaitTurn } from "./turns.ts";
import { findUnconfirmedCreates, noteDeletes } from "./unconfirmed-creates.ts";
import { retryLater } from "../cache/waits.ts";

/** Reads AWS and plans. It never writes to AWS. */
export async function readAndPlan(
  cloud: Cloud,
  input: StackInput,
  policy: ReadPolicy,
  refusals: StackRefusals,
): Promise<StackPlan> {
  const planned = await planFromReads(cloud, input, policy, refusals, policy.since);
  if (policy === CACHED_ONLY || input.asRecorded) return planned;

  // Whoever changed a resource by hand may also have taken Albedo's tags off it, which the tagging API shows only later.
  const unread = (correctsDrift(planned) ? planned.reads.consulted : []).filter(
    ({ table, key }) => table === elbTags && cloud.cache.find(table, key)?.isKeptUnread,
  );
  if (unread.length > 0) {
    const now = cloud.clock.monotonic();
    await Promise.all(unread.map(({ key }) => cloud.read(elbTags, key, now)));
    return readAndPlan(cloud, input, policy, refusals);
  }
  if (!planned.attached) return planned;

  // No watch reports what the owner of an attached ALB does. So Albedo neither writes to that ALB, nor refuses or holds
  // a member, nor lets the last member go, by an old read of it.
  const { plan, build } = planned;
  const since = Math.max(policy.since, cloud.clock.monotonic() - FACT_MAX_AGE_MS);
  const isBlocked = build.holds.length > 0 || build.diagnostics.some(({ recheck }) => recheck);
  const isActing = build.intent === "remove" || plan.steps.some(({ held }) => held === undefined);
  if (isBlocked) await cloud.read(loadBalancers, cloud.vpcId, since);
  return isBlocked || isActing ? planFromReads(cloud, input, policy, refusals, since) : planned;
}

/** An attached ALB counts as read no earlier than `attachedSince`. */
async function planFromReads(
  cloud: Cloud,
  input: StackInput,
  policy: ReadPolicy,
  refusals: StackRefusals,
  attachedSince: number,
): Promise<StackPlan> {
  const { stack, settings, record } = input;
  const unconfirmedCreates = await findUnconfirmedCreates(cloud, stack.id, record);
  // Only the listings are read again here: `discover` would also read the tags of every other stack's resources.
  if (policy.since > 0) await readListings(cloud, policy.since);
  const all = await (policy === CACHED_ONLY
    ? discover(cloud)
    : discoverToWrite(cloud, stack.id, record?.listed));
  const { owned, attached } = await findAttachment(cloud, ofStack(all, stack.id), {
    stackId: stack.id,
    wanted: stack.attachment,
    record,
    since: attachedSince,
    ruleTagsSince: policy.since,
  });
  const aws = new CachedSnapshot(cloud, await withCurrentStates(cloud, owned), policy);
  const backendSecurityGroup =
    settings.backendSecurityGroup || (await findOwnBackendSecurityGroup(cloud, settings))?.handle;

  const { salt = randomBytes(16).toString("hex"), digests = {} } = record?.clientSecrets ?? {};
  const { sentDigests } = cloud.state;
  // The rules of an ALB that was handed over are in another record now, which may not have caught up.
  for (const [arn, digest] of Object.entries(record?.handedOverTo ? {} : digests))
    if (sentDigests.get(arn) === digest) sentDigests.delete(arn);

  const known = { attached, refusals, unconfirmedCreates, backendSecurityGroup, salt, sentDigests };
  const planning = planStack({
    ...input,
    ...known,
    now: cloud.clock.now(),
    aws,
    clusterLoadBalancers: all.loadBalancers,
    cluster: all,
  });
  const planned = await aws
    .run(planning, () => awaitTurn(stack.size, record?.accepted))
    .catch((error: unknown) => {
      if (isNotFound(error)) forgetReads(cloud, []);
      throw error;
    });

  if (planned.reads.errors.some(isNotFound)) forgetReads(cloud, planned.reads.consulted);
  noteDeletes(cloud, planned);
  const { provisioning, nextAt } = planned;
  const stateCheck = provisioning === undefined ? undefined : retryLater(cloud, `${provisioning} state`, "");
  return withRechecks(cloud, { ...planned, nextAt: earliest([nextAt, stateCheck?.until]) });
}

/** The listing would show that an ALB has become active only at the next sweep. */
async function withCurrentStates(cloud: Cloud, owned: OwnedResources): Promise<OwnedResources> {
  const current = async <Live extends LoadBalancer>(live: Live): Promise<Live> =>
    live.state === "provisioning"
      ? { ...live, state: await refreshState(cloud, live.handle).catch(() => live.state) }
      : live;
  const attached = owned.attached && (await current(owned.attached));
  return { ...owned, attached, loadBalancers: await Promise.all(owned.loadBalancers.map(current)) };
}
