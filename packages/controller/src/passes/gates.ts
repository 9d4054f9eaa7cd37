import type { TargetSource } from "@albedo/deployer";
import { hasStatus, types } from "@albedo/kube";
import * as model from "@albedo/model";
import { forEachAsync, once } from "es-toolkit";
import type { GateState } from "../state/results.ts";
import type { Context, Outcome } from "./context.ts";

/** A pass that changes nothing makes no call, so it is cheap to look at waiting pods this often. */
const RECHECK_MS = 1000;
const WRITES_AT_ONCE = 10;

/**
 * Opens the readiness gates of one namespace. An open gate is never closed again: the ALB already avoids a
 * failing target, and an outage of its health checks must not also take every pod out of its Service.
 */
export async function gatesPass(context: Context, namespace: string): Promise<Outcome> {
  const { view, client, results, log, clock } = context;
  const pods = view.podsAtGates(namespace);
  const before = results.gates.get(namespace);
  results.gates.delete(namespace);
  if (pods.length === 0) return {};

  const states = new Map<string, GateState>();
  results.gates.set(namespace, states);
  const decide = deciderFor(context, namespace, pods);
  const now = clock.monotonic();
  const closed = pods.flatMap((pod) => pod.gates.flatMap((gate) => (gate.isOpen ? [] : { pod, gate })));
  const changes = closed.flatMap(({ pod, gate }) => {
    const decision = decide(pod, gate.type);
    if (!decision) return [];
    const { reason, message, opensAfterMs } = decision;
    const key = `${pod.uid} ${gate.type}`;
    const last = before?.get(key);
    const state = { reason, since: last?.reason === reason ? last.since : now, written: last?.written };
    states.set(key, state);

    const status = now - state.since >= opensAfterMs ? "True" : "False";
    // The watch trails the writes, so the last write is newer than the watched pod.
    const shown = state.written ?? gate;
    const isShown = status === "False" && shown.reason === reason && shown.message === message;
    if (isShown || state.written?.status === "True") return [];
    const isTransition = status === "True" || shown.reason === undefined;
    const lastTransitionTime = isTransition ? new Date(clock.now()).toISOString() : undefined;
    return { pod, state, condition: { type: gate.type, status, reason, message, lastTransitionTime } };
  });

  let retry = false;
  const write = async ({ pod, state, condition }: (typeof changes)[number]): Promise<void> => {
    const about = { pod: model.keyOf(pod) };
    // A plain merge would erase the kubelet's conditions. The UID keeps the patch off a newer pod of the same name.
    const patch = { metadata: { uid: pod.uid }, status: { conditions: [condition] } };
    try {
      await client.patch(types.pod, pod, patch, { subresource: "status", strategy: "strategic" });
      if (condition.status === "True" && condition.reason !== "Healthy")
        log.info(`Opened a readiness gate. ${condition.message}`, about);
    } catch (error) {
      if (!hasStatus(error, 404)) {
        retry = true;
        return log.error(`Cannot set a readiness gate. ${(error as Error).message}`, about);
      }
    }
    state.written = condition;
  };
  await forEachAsync(changes, write, { concurrency: WRITES_AT_ONCE });
  return retry ? { retry } : { nextAt: clock.now() + RECHECK_MS };
}

/**
 * Gathers what the other passes have found about the pods' backends, once for all gates of the namespace.
 * There is no decision for a gate that another controller opens.
 */
function deciderFor(
  context: Context,
  namespace: string,
  pods: readonly model.Pod[],
): (pod: model.Pod, gate: string) => model.GateDecision | undefined {
  const { stacks, podBackends, results, settings } = context;
  const isPlanned = (id: string): boolean => {
    const report = results.groupReports.get(id);
    return Boolean(results.groupNeeds.get(id) || report?.failures.length === 0 || report?.pending.size);
  };
  const groupOf: model.GroupLookup = (id) =>
    stacks.has(id) ? { isPlanned: isPlanned(id), report: results.groupReports.get(id) } : undefined;
  const all = podBackends.backendsOf(pods, podBackends.watched(namespace)).map((backend) => {
    const sources = results.sourcesOfService(model.keyOf(backend.service));
    const targetGroups = sources.map((source) => ({ ...source, ...gatedTargetGroupOf(context, source) }));
    const claims = backend.claims.filter(({ groupId }) => stacks.serves(groupId));
    return { ...backend, ...model.gatedBackendOf({ ...backend, claims }, targetGroups, groupOf) };
  });
  const areStacksKnown = stacks.idsIn(namespace).every(isPlanned);
  const targetLimit = settings.maxTargetsPerTargetGroup;
  return (pod, gate) => {
    const backends = all.filter((backend) => model.leadsTo(backend, pod));
    const claims = backends.flatMap((backend) => backend.claims);
    if (!stacks.serves(model.groupOfGate(gate, claims))) return undefined;
    return model.decideGate(pod, gate, { backends, areStacksKnown, targetLimit });
  };
}

function gatedTargetGroupOf(
  { deployer, results, view }: Context,
  { arn, name, stackId, retiring, backend }: TargetSource,
): model.GatedTargetGroup {
  const convergedAt = results.groupReports.get(stackId ?? "")?.convergedAt ?? Infinity;
  const isReadTooEarly = !retiring && (results.healthReadAt.get(arn) ?? 0) <= convergedAt;
  const byPod = once(() => new Map(model.targetsOf(backend, view).map((it) => [it.podUid, it])));
  return {
    name,
    health: deployer.knownHealth(arn) ?? [],
    unfinishedStack: isReadTooEarly ? stackId : undefined,
    isCapped: results.targetsReports.get(arn)?.failures.some(({ code }) => code === "TargetCapExceeded"),
    targetOf: (pod) => byPod().get(pod.uid),
  };
}
