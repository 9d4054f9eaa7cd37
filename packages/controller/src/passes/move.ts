// Carries out the steps of `albedo move` for one group or Gateway. It runs at the start of the group's pass.
import { equal, type StackPlan } from "@albedo/deployer";
import { types, type Wire } from "@albedo/kube";
import * as model from "@albedo/model";
import type { CoreV1Event } from "@kubernetes/client-node";
import type { StoredMove } from "../state/moves.ts";
import type { Context } from "./context.ts";
import { isAlbedos, isClaim, lockFactsOf } from "./manager.ts";
import { planFor } from "./plan-group.ts";

/** New groups that arrive together share one read of the listings. */
const FRESH_MS = 2000;
const CLAIM_RECHECK_MS = 60_000;
/** LBC posts each Event on every member, so a few members are enough. */
const MEMBERS_ASKED = 3;

export interface Handover extends Pick<model.MoveStep, "wakeUp" | "nextAt"> {
  readonly isAlbedos: boolean;
}

export async function handOver(context: Context, group: model.Group): Promise<Handover> {
  const { moves, settings, clock } = context;
  const { id } = group;
  if (!context.runsMoves) return { isAlbedos: await isAlbedos(context, group) };
  for (;;) {
    const stored = await moves.current(id);
    const isUnderWay = stored && stored.request?.progress?.stage !== "standing";
    if (!isUnderWay && !settings.besideLbc) return { isAlbedos: true };
    const cached = await lockFactsOf(context, id);
    const facts = stored || isClaim(group, cached) ? await lockFactsOf(context, id, FRESH_MS) : cached;
    const step = await nextStep(context, group, stored?.request, facts);
    await carryOut(context, group, stored, step);
    if (step.lock || step.deletesRequest) continue;

    const isOurs = !step.staysAway && (!settings.besideLbc || model.managerOf(group, facts) === "albedo");
    // No watch reports that LBC has finished deleting the group's earlier resources.
    const recheckAt = !isOurs && isClaim(group, facts) ? clock.now() + CLAIM_RECHECK_MS : undefined;
    return { isAlbedos: isOurs, wakeUp: step.wakeUp, nextAt: step.nextAt ?? recheckAt };
  }
}

async function nextStep(
  context: Context,
  group: model.Group,
  request: model.MoveRequest | undefined,
  lockFacts: model.LockFacts,
): Promise<model.MoveStep> {
  const { deployer, results, settings, clock } = context;
  const report = results.groupReports.get(group.id);
  const facts = {
    ...lockFacts,
    group,
    isGateway: context.gateways.groups().has(group.id),
    besideLbc: settings.besideLbc,
    now: clock.now(),
    settleMs: deployer.settleMs,
    leadsSince: results.startedAt,
    convergedAt:
      report?.convergedAt === undefined ? undefined : clock.now() - (clock.monotonic() - report.convergedAt),
    failures: (report?.failures ?? []).map(({ message }) => message),
    isPaused: report?.isPaused ?? false,
    hadMembers: Boolean(report?.seen.size),
  };
  const step = model.nextMoveStep(request, facts);
  if (!request || !step.needs) return step;
  const more =
    step.needs === "events"
      ? await eventsOfLbc(context, group).then(
          (events) => ({ events }),
          ({ message }: Error) => ({ events: [], eventsError: message }),
        )
      : { obstacles: await obstaclesTo(context, group, request) };
  return model.nextMoveStep(request, { ...facts, ...more, now: clock.now() });
}

async function carryOut(
  context: Context,
  { id, members }: model.Group,
  found: StoredMove | undefined,
  step: model.MoveStep,
): Promise<void> {
  const { deployer, moves, records, ingressWriter, settings, log } = context;
  const request = found?.request;
  let stored = found;
  if (request && step.progress && !equal(request.progress, step.progress)) {
    stored = await moves.save({ ...request, progress: step.progress }, stored);
    log.info(`Moving to ${request.to}: ${step.progress.messages.join(" ")}`, { group: id });
  }
  if (request && step.removesFinalizers) {
    const ifUnchanged = step.removesFinalizers === "ifUnchanged";
    const finalizer = model.finalizerOf("albedo", id);
    try {
      for (const { ingress } of members) {
        if (ifUnchanged) await ingressWriter.removeFinalizerIfUnchanged(ingress, finalizer);
        else await ingressWriter.editFinalizers(ingress, { remove: [finalizer] });
      }
    } catch (error) {
      // The lock is still held, so the move can start over, and the group is served meanwhile.
      const progress = model.startingOver((error as Error).message, context.clock.now());
      if (ifUnchanged) await moves.save({ ...request, progress }, stored);
      throw error;
    }
  }
  if (step.lock) {
    const scope = { stackId: id, ownership: model.ingressSource.ownership, settings };
    const { changes, failures, delays } = await deployer.setLock(
      scope,
      step.lock === "deleted" ? undefined : step.lock,
    );
    for (const { message } of changes) log.info(message, { group: id });
    const [problem] = [...failures, ...delays];
    if (problem && request && stored) {
      const { progress = request.progress } = step;
      if (progress)
        await moves.save({ ...request, progress: { ...progress, messages: [problem.message] } }, stored);
    }
    if (problem) throw new Error(problem.message);
    // LBC may have changed anything until now.
    if (step.lock === "held") deployer.refresh(id);
  }
  if (step.deletesRecord) await records.save(id, undefined);
  if (step.deletesRequest && stored) await moves.delete(stored);
}

/** Plans from new reads of AWS. A lock that the group does not have yet is left out of the plan. */
async function obstaclesTo(
  context: Context,
  group: model.Group,
  request: model.MoveRequest,
): Promise<string[]> {
  const { deployer, bindings, moves, stacks, settings } = context;
  deployer.refresh(group.id);
  const options = model.moveOptionsOf(request, moves.all(), settings.besideLbc);
  const move = request.to === "albedo" ? { ...options, lock: "keep" as const } : options;
  const isGateway = model.isGatewayStack(group.id);
  const stack = isGateway ? stacks.get(group.id) : stacks.ofGroup(group);
  const planned: StackPlan = await planFor(context, stack, { move });
  const isBound = ({ arn }: { arn: string }): boolean =>
    bindings.on(arn).some((it) => !it.deleting && model.labelledGroupOf(it) === group.id);
  const facts = {
    build: planned.build,
    inheritedHolds: planned.inheritedHolds,
    steps: planned.plan.steps.map(({ label, subject }) => `${label} for ${subject}`),
    errors: planned.reads.errors.map(({ message }) => message),
    unbound: planned.targetSources.filter((it) => !isBound(it)).map(({ name }) => name),
  };
  if (isGateway) return model.obstaclesToGateway(request, facts);
  return model.obstaclesTo(request, group, facts, settings.besideLbc);
}

/** Oldest first. */
async function eventsOfLbc({ client }: Context, { members }: model.Group): Promise<model.LbcEvent[]> {
  const asked = members.filter(({ state, inAlbedoClass }) => state === "active" && !inAlbedoClass);
  const lists = asked.slice(0, MEMBERS_ASKED).map(({ ingress: { namespace, uid } }) =>
    client.list<Wire<CoreV1Event>>(types.event, {
      namespace,
      fieldSelector: `involvedObject.uid=${uid},type=Warning`,
    }),
  );
  return (await Promise.all(lists))
    .flat()
    .filter(({ source }) => source?.component !== "albedo")
    .map(({ reason = "", message = "", lastTimestamp, eventTime, series }) => ({
      reason,
      message,
      at: Date.parse(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? ""),
    }))
    .toSorted((a, b) => a.at - b.at);
}
