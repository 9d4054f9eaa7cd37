// The walks over every group: a cheap one when a term starts, and the two parts of the drift sweep. The check of routing
// runs at every interval. The rest of the sweep takes longer, and skips an interval if it has not ended.
import { nextTurn } from "@albedo/clock";
import type { StackPlan, TargetSource } from "@albedo/deployer";
import { chunk, filterAsync, forEachAsync, noop, orderBy, partition, uniq } from "es-toolkit";
import type { Context } from "./context.ts";
import { readHealth } from "./health.ts";
import { isAlbedos } from "./manager.ts";
import { needsOf, planFor } from "./plan-group.ts";

/** One call reads the tags of twenty resources. The smallest ALB has a listener and a rule, so ten groups fill a call. */
export const GROUPS_AT_ONCE = 10;
const inBatches = { concurrency: GROUPS_AT_ONCE };
/** So many target groups are read before the first check of routing. */
const LATEST_CHANGES = 50;

/**
 * Plans every group without reading its listeners and rules, which costs almost no calls. That is enough for targets to
 * follow their pods at once, and to find the edits that no controller has finished. The first sweep verifies the rest.
 */
export async function planFromCache(context: Context): Promise<void> {
  const { stacks, records, moves, publish } = context;
  let turn = Promise.resolve();
  const planOne = async (id: string): Promise<void> => {
    // Planning from the cache does no I/O, so without a pause between groups it would delay edits and Lease renewal.
    await (turn = turn.then(nextTurn));
    const plan = await cachedPlanOf(context, id).catch(() => undefined);
    const isFinished = plan && !hasWork(plan) && !moves.get(id);
    const { previous = {}, newcomers = [] } = (!isFinished && records.get(id)) || {};
    const interrupted = [...Object.keys(previous), ...newcomers, ...(plan?.members.staged ?? [])];
    publish.cachedPlan(id, {
      needs: plan && needsOf(plan, context.settings),
      unfinished: isFinished ? undefined : interrupted,
    });
  };
  const editedFirst = partition(stacks.ids(), (id) => stacks.mayHaveUnreportedEdit(id));
  for (const ids of editedFirst) await forEachAsync(ids, planOne, inBatches);
  publish.cachedPlansEnded();
}

async function cachedPlanOf(context: Context, id: string): Promise<StackPlan | undefined> {
  return (await isAlbedos(context, context.ingresses.group(id)))
    ? planFor(context, context.stacks.get(id), { cachedOnly: true })
    : undefined;
}

function hasWork({ hasOpenEdit, plan }: StackPlan): boolean {
  return hasOpenEdit || plan.steps.length > 0;
}

/** Pods may have changed while no controller led, and stale targets drop requests. */
export async function readLatestTargets(context: Context, signal: AbortSignal): Promise<void> {
  // A standalone binding's targets do not follow their pods until the binding has had a pass.
  context.publish.sweepStarted();
  await readTargets(context, newestFirst(context).slice(0, LATEST_CHANGES), signal);
}

/** Reads what decides where requests go, unless that was read after `since`, and wakes each group that has drifted. */
export async function checkRouting(context: Context, since: number, signal: AbortSignal): Promise<void> {
  const { deployer, settings, ingresses, stacks, records, publish, clock } = context;
  const startedAt = clock.monotonic();
  await deployer.startRoutingCheck(since);
  let isComplete = true;
  const check = async (id: string): Promise<boolean> => {
    if (!(await isAlbedos(context, ingresses.group(id)))) return false;
    const error = await deployer.readRouting(id, { settings, record: records.get(id) }, since);
    if (error) throw error;
    await nextTurn();
    return hasWork(await planFor(context, stacks.get(id), { cachedOnly: true }));
  };
  const checkAndWake = async (id: string): Promise<void> => {
    // A read fails when its resource is gone, so the group gets a pass then too.
    const needsPass = await check(id).catch(() => {
      isComplete = false;
      return true;
    });
    if (needsPass && !signal.aborted) publish.groupsRead([id]);
  };
  await forEachAsync(stacks.ids(), checkAndWake, inBatches);
  publish.routingChecked(isComplete ? startedAt : undefined);
}

/** Reads the rest, at background priority, and gives every group a pass. */
export async function sweep(context: Context, since: number, signal: AbortSignal): Promise<void> {
  const { deployer, settings, ingresses, stacks, records, moves, results, publish } = context;
  publish.sweepStarted();
  const reader = await deployer.startSweep(since);

  const arns = newestFirst(context);
  const oldest = new Set(reader.dueForHealth(arns));
  const isDue = (arn: string): boolean => {
    const readAt = results.healthReadAt.get(arn);
    // The polls of a target that stays unhealthy come ever more rarely, so each sweep reads its target group.
    const isUnsettled = results.targetsReports.get(arn)?.poll !== undefined;
    return readAt === undefined || oldest.has(arn) || (isUnsettled && readAt < since);
  };
  await readTargets(context, arns.filter(isDue), signal);

  const moving = moves.all().map(({ group }) => group);
  const groupIds = uniq([...stacks.ids(), ...records.groupIds(), ...moving, ...reader.stackIds]);
  for (const ids of chunk(groupIds, GROUPS_AT_ONCE)) {
    const served = await filterAsync(
      ids,
      async (id) => stacks.has(id) && isAlbedos(context, ingresses.group(id)),
    );
    const scopes = new Map(served.map((id) => [id, { settings, record: records.get(id) }]));
    for (const error of await reader.readStacks(scopes).catch((thrown: Error) => [thrown]))
      warn(context, error, signal);
    publish.groupsRead(ids);
  }
  publish.sweepEnded();
  reader.finish();
}

/** After a restart, the target groups whose pods changed last are the likeliest to be stale. */
function newestFirst({ results, view }: Context): string[] {
  const changedAt = ({ backend }: TargetSource): number =>
    Math.max(0, ...view.endpointSlices(backend.namespace, backend.service).map((slice) => slice.changedAt));
  return uniq(orderBy(results.sources(), [changedAt], ["desc"]).map(({ arn }) => arn));
}

function readTargets(context: Context, arns: readonly string[], signal: AbortSignal): Promise<void> {
  const readOne = (arn: string): Promise<void> =>
    readHealth(context, arn, "background").then(noop, (error: Error) => warn(context, error, signal));
  return forEachAsync(arns, readOne, inBatches);
}

function warn({ log }: Context, error: Error, signal: AbortSignal): void {
  if (!signal.aborted) log.warn(`The drift sweep could not read everything. ${error.message}`);
}
