// Runs the controller's own passes on a simulated cluster and AWS, until the passes have nothing left to do.
import { nextTurn } from "@albedo/clock";
import { CLUSTER, planFromCache, wire } from "@albedo/controller";
import { keyOf } from "@albedo/model";
import type { Simulation } from "./aws/simulation.ts";
import { previewOf, type Preview } from "./preview.ts";
import type { Snapshot } from "./cluster/snapshot.ts";
import { ManualQueue } from "./manual-queue.ts";

/** The longest change, a move to another group, takes about 20 turns. */
const MOST_TURNS = 200;

/** Changes both arguments: afterwards they show the state that the plan would lead to, not the present state. */
export async function runPreview(snapshot: Snapshot, simulation: Simulation): Promise<Preview> {
  const { deployer, log } = simulation;
  const { cluster, ingresses, gateways, stacks, records, bindings } = snapshot;
  const { context, queues } = wire(snapshot, deployer, (options) => new ManualQueue(options));
  // The other queues write nothing to AWS.
  const writers = [queues.import, queues.group, queues.binding, queues.targets, queues.cluster];
  const planned = { groups: ingresses.groups(), gateways: new Map(gateways.groups()) };

  let turns = 0;
  const settle = async (): Promise<void> => {
    while (writers.some(({ isDue }) => isDue)) {
      if (++turns > MOST_TURNS) throw new Error("The plan does not come to an end. This is a bug in Albedo.");
      for (const queue of writers) await queue.takeTurn();
      // A change to a group is reported only in the event loop's next turn.
      await nextTurn();
    }
  };
  const resyncTargetGroups = (): void => {
    for (const arn of context.results.arns()) queues.targets.resync(arn);
  };

  await planFromCache(context);
  const { stackIds } = await deployer.startSweep(0);
  for (const id of [...stacks.ids(), ...records.groupIds(), ...stackIds]) queues.group.resync(id);
  for (const object of bindings.all()) queues.binding.resync(keyOf(object));
  queues.cluster.resync(CLUSTER);
  resyncTargetGroups();
  await settle();

  for (let seen = -1; seen !== cluster.revision + log.revision;) {
    seen = cluster.revision + log.revision;
    simulation.letTimePass();
    for (const [arn, { expectedOfLbc }] of context.results.targetsReports)
      if (expectedOfLbc)
        deployer.assumeHealth(arn, () => expectedOfLbc.map((it) => ({ ...it, state: "healthy" })));
    for (const queue of writers) queue.endWaits();
    // A running controller would start these passes after polling the targets' health.
    resyncTargetGroups();
    await settle();
  }
  return previewOf(context, log, queues, planned);
}
