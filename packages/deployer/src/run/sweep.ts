// Reads for drift. They write nothing: the passes that follow correct what was found.
import type { Settings } from "@albedo/model";
import { partition, sortBy } from "es-toolkit";
import { isNotFound } from "../aws/errors.ts";
import { readTagsInBulk } from "../cache/bulk-tags.ts";
import { CachedSnapshot } from "../cache/cached-snapshot.ts";
import { readCertificates } from "../cache/certificates.ts";
import type { Cloud, Table } from "../cache/cloud.ts";
import {
  discover,
  forgetReads,
  ofStack,
  readListings,
  servingLoadBalancers,
  stackIdsIn,
} from "../cache/discovery.ts";
import { targetHealth } from "../cache/health.ts";
import { listenerCertificates, listeners, rules } from "../cache/listeners.ts";
import { subnets } from "../cache/network.ts";
import { withReads, type Read, type ReadPolicy, type Reads } from "../cache/snapshot.ts";
import { elbTags } from "../cache/tags.ts";
import { liveResources } from "../kinds/index.ts";
import type { LiveResource } from "../kinds/kind.ts";
import { Owners } from "../kinds/owners.ts";
import { targetGroupAttributes } from "../kinds/target-group.ts";
import { emptyRecord, type StackRecord } from "../record/record.ts";
import { findAttachment } from "./attached.ts";
import { attachedCertificates } from "./certificates.ts";

/** With the listings, these decide where requests go. They take a few calls for each ALB. */
const ROUTING: readonly Table<unknown>[] = [listeners, rules, listenerCertificates];

// Health and attributes take a call for each target group, so one sweep reads only so many again, the oldest first.
// At the default interval, the two together come to 0.7 calls a second.
const HEALTH_READS_PER_SWEEP = 150;
const ATTRIBUTE_READS_PER_SWEEP = 60;

/** These decide which parts of a stack are read. */
export interface ReadScope {
  readonly settings: Settings;
  readonly record: StackRecord | undefined;
}

/** By stack id. */
type ReadScopes = ReadonlyMap<string, ReadScope>;

export interface Sweep {
  /** The stacks that own anything in AWS. */
  readonly stackIds: readonly string[];
  /** Those of the target groups whose health this sweep should read. The health of the others stays as it was read. */
  dueForHealth(arns: readonly string[]): string[];
  /** Stacks that are read together share their tag reads. Returns what went wrong. */
  readStacks(scopes: ReadScopes): Promise<Error[]>;
  /** Evicts the cached values that the sweep neither read nor kept. */
  finish(): void;
}

/** Reads the VPC's ALBs, target groups and security groups, and the ALBs' tags, one of which can pause an ALB. */
export async function startRoutingCheck(cloud: Cloud, since: number): Promise<void> {
  await readListings(cloud, since);
  const { loadBalancers } = await discover(cloud);
  await Promise.all(loadBalancers.map(({ handle }) => cloud.read(elbTags, handle, since)));
}

/** Reads the stack's listeners and rules, unless that was done after `since`. Returns what went wrong. */
export async function readRouting(
  cloud: Cloud,
  stackId: string,
  scope: ReadScope,
  since: number,
): Promise<Error | undefined> {
  const policy = { since, postpones: (table: Table<unknown>): boolean => !ROUTING.includes(table) };
  const { errors, consulted } = await readStack(cloud, stackId, scope, policy, 0);
  return firstFailure(cloud, errors, consulted);
}

/** What was read before `since`, on the monotonic clock, is read again. */
export async function startSweep(cloud: Cloud, since: number): Promise<Sweep> {
  const owned = await discover(cloud, since);
  // Registering a pod needs these, and should not have to wait for them.
  if (owned.targetGroups.length > 0) await cloud.read(subnets, cloud.vpcId, since).catch(() => {});
  const dueIn = (table: Table<unknown>, keys: readonly string[], most: number): string[] => {
    const [unread, known] = partition(keys, (key) => cloud.peek(table, key) === undefined);
    const entries = known.map((key) => ({ key, entry: cloud.cache.entry(table, key) }));
    const old = sortBy(
      entries.filter(({ entry }) => entry.readAt < since),
      [({ entry }) => entry.readAt],
    );
    for (const { entry } of old.slice(most)) entry.keep();
    return [...unread, ...old.slice(0, most).map(({ key }) => key)];
  };
  const arns = owned.targetGroups.map(({ handle }) => handle);
  const dueAttributes = new Set(dueIn(targetGroupAttributes, arns, ATTRIBUTE_READS_PER_SWEEP));

  /** A plan takes a tag only from ELB, so the tagging API cannot save the first read of a stack's own tags. */
  const readLast = ({ table, key }: Read): Promise<unknown> => {
    if (table !== elbTags) return cloud.read(table, key, dueAttributes.has(key) ? since : 0);
    return cloud.peek(elbTags, key) ? readTagsInBulk(cloud, key, since) : cloud.read(elbTags, key);
  };
  return {
    stackIds: stackIdsIn(owned),
    dueForHealth: (all) => dueIn(targetHealth, all, HEALTH_READS_PER_SWEEP),
    readStacks: (scopes) => readStacks(cloud, scopes, since, readLast),
    finish() {
      cloud.cache.evictUnusedSince(since);
      cloud.state.evictOlderThan(since);
    },
  };
}

/** Tags are read last, for all the stacks at once, so that each call has a full batch. */
async function readStacks(
  cloud: Cloud,
  scopes: ReadScopes,
  since: number,
  readLast: (read: Read) => Promise<unknown>,
): Promise<Error[]> {
  const postpones = (table: unknown): boolean => table === elbTags || table === targetGroupAttributes;
  const stacks = await Promise.all(
    [...scopes].map(([stackId, scope]) => readStack(cloud, stackId, scope, { since, postpones }, since)),
  );
  const [scope] = scopes.values();
  const albs = stacks.flatMap(({ loadBalancerArns }) => loadBalancerArns);
  if (scope) await readCertificates(cloud, attachedCertificates(cloud, albs), scope.settings, since);
  const errors = stacks.map(async ({ consulted, errors: earlier }) => {
    const results = await Promise.allSettled(consulted.filter(({ table }) => postpones(table)).map(readLast));
    const later = results.flatMap((it) => (it.status === "rejected" ? [it.reason as Error] : []));
    return firstFailure(cloud, [...earlier, ...later], consulted) ?? [];
  });
  return (await Promise.all(errors)).flat();
}

/** On an attached ALB, a rule's tags tell whose it is. They count as read no earlier than `ruleTagsSince`. */
async function readStack(
  cloud: Cloud,
  stackId: string,
  scope: ReadScope,
  policy: ReadPolicy,
  ruleTagsSince: number,
): Promise<Reads & { readonly loadBalancerArns: readonly string[] }> {
  const found = ofStack(await discover(cloud), stackId);
  const query = { stackId, wanted: undefined, record: scope.record, since: policy.since, ruleTagsSince };
  const errors: Error[] = [];
  const { owned } = await findAttachment(cloud, found, query).catch((error: Error) => {
    errors.push(error);
    return { owned: found };
  });
  const { reads } = await readLiveResources(new CachedSnapshot(cloud, owned, policy), stackId, scope);
  const loadBalancerArns = servingLoadBalancers(owned).map(({ handle }) => handle);
  return { ...reads, errors: [...errors, ...reads.errors], loadBalancerArns };
}

function firstFailure(cloud: Cloud, errors: readonly Error[], consulted: readonly Read[]): Error | undefined {
  if (errors.some(isNotFound)) forgetReads(cloud, consulted);
  return errors[0];
}

/** Reads a stack's resources without a spec. */
export function readLiveResources(
  aws: CachedSnapshot,
  stackId: string,
  { settings, record = emptyRecord }: ReadScope,
): Promise<{ readonly live: LiveResource[]; readonly reads: Reads }> {
  const scope = {
    stackId,
    settings,
    owners: new Owners(aws.owned.targetGroups, record),
    recordedKeys: record.claims,
    wantedKeys: {},
    inherited: record.inherited,
    secrets: { sent: new Map(), recorded: {}, wanted: new Map() },
  };
  return aws.run(withReads(aws, (reader) => ({ live: liveResources(reader, scope) })));
}
