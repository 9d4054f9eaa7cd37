import { once } from "node:events";
import type { ClusterOptions, Dependencies, Logger } from "@albedo/controller";
import { WorkQueue, type PassOutcome } from "@albedo/kube";
import type { PlannedStep } from "@albedo/deployer";
import { formatDiagnostic, ownershipsFor } from "@albedo/model";
import { Simulation, type ReadOnlyOptions } from "./aws/simulation.ts";
import type { Preview } from "./preview.ts";
import { runPreview } from "./run-preview.ts";
import { takeSnapshot } from "./cluster/snapshot.ts";

interface DryRunOptions extends ClusterOptions {
  readonly aws: Omit<ReadOnlyOptions, "clusterName">;
  readonly driftIntervalMs: number;
}

const PLAN = "plan";

/** Plans after each edit and at each drift interval, and logs every plan that differs from the last. */
export async function planForever(
  { watches, stacks, metrics, log, clock }: Dependencies,
  options: DryRunOptions,
  stopping: AbortSignal,
): Promise<void> {
  let simulation: Simulation | undefined;
  let logged = "";
  const plan = async (): Promise<PassOutcome> => {
    const snapshot = await takeSnapshot(options);
    try {
      stopping.throwIfAborted();
      // A controller that writes may share the account's call rate, so the dry run uses only the background share.
      simulation = new Simulation({
        ...options.aws,
        clock,
        clusterName: options.settings.clusterName,
        ownerships: ownershipsFor(options.settings),
        priority: "background",
        onCall: (call) => metrics.call(call),
      });
      const preview = await runPreview(snapshot, simulation);
      stopping.throwIfAborted();
      const text = JSON.stringify(preview);
      if (text === logged) log.debug("The plan is unchanged.");
      else logPreview(preview, log);
      logged = text;
      return { nextAt: clock.now() + options.driftIntervalMs };
    } finally {
      simulation?.deployer.close();
      await snapshot.close();
    }
  };
  const queue = new WorkQueue({
    clock,
    concurrency: 1,
    run: plan,
    onError: (_, error) => log.error(error.message),
  });

  // A plan reads all of AWS, which costs too much to do for each pod. Changes of pods show at the next interval.
  stacks.ids();
  watches.observer = {
    group: () => queue.edit(PLAN),
    service(key) {
      if (stacks.idsUsing(key).length > 0) queue.edit(PLAN);
    },
    binding(_key, before, after) {
      if (before?.generation !== after?.generation) queue.edit(PLAN);
    },
  };
  log.info("This is a dry run. Nothing is written to AWS or to the cluster.");
  queue.edit(PLAN);
  if (!stopping.aborted) await once(stopping, "abort");
  const stopped = queue.stop();
  simulation?.deployer.close();
  await stopped;
}

function logPreview({ sections, orphans, errors, summary }: Preview, log: Logger): void {
  for (const { type, id, stages, held, holds, diagnostics, warnings } of sections) {
    const about = id === undefined ? {} : { [type]: id };
    const subjectOf = ({ action, kind, id: name }: PlannedStep): string => `${action} ${kind} ${name}`;
    for (const { waitsFor, steps } of stages) {
      for (const step of steps) {
        const { calls, changes, replacement } = step;
        log.info(`Would ${subjectOf(step)}.`, { ...about, calls, changes, replacement, waitsFor });
      }
    }
    for (const step of held) log.warn(`Would not ${subjectOf(step)}. ${step.held}`, about);
    for (const { message, token } of holds) log.warn(message, { ...about, token });
    for (const it of diagnostics)
      log[it.severity === "error" ? "error" : "warn"](formatDiagnostic(it), about);
    for (const message of warnings) log.warn(message, about);
  }
  for (const message of errors) log.error(message);
  log.info("Planned.", { ...summary, orphans, errors: errors.length });
}
