// Runs the plan. With files, also runs a plan without them, to tell which changes the files cause.
import { runPreview, summaryOf, type ReadLog, type Section, type Snapshot } from "@albedo/preview";
import { locateCluster, withCluster } from "../connect/cluster.ts";
import { tellOfUnservedGateways } from "../connect/gateways.ts";
import type { Manifests } from "../input/manifests.ts";
import { deployerOptionsOf, readingAws } from "../connect/online.ts";
import { byCluster } from "../output/other-clusters.ts";
import { hasErrors } from "../output/notes.ts";
import type { Setup } from "../connect/setup.ts";
import { sideOf } from "./attribution.ts";
import { missingDeletions } from "./deletions.ts";
import { unplannedObjects } from "./gateways.ts";
import type { Part, PlanReport } from "./report.ts";

type Files = Readonly<Record<"applied" | "deleted", Manifests | undefined>>;

export async function makePlan(setup: Setup, { applied, deleted }: Files): Promise<PlanReport> {
  const aws = await deployerOptionsOf(setup);
  const cluster = await locateCluster(setup);
  const partOf = (sections: readonly Section[]): Part => ({
    summary: summaryOf(sections),
    sections: sections.map(({ diagnostics: _, ...section }) => section),
    diagnostics: sections.flatMap(({ diagnostics }) => diagnostics).map((it) => applied?.place(it) ?? it),
  });

  const report = async (snapshot: Snapshot, untouched?: Snapshot): Promise<PlanReport> => {
    await tellOfUnservedGateways(untouched ?? snapshot);
    const unplanned = unplannedObjects(snapshot, applied, deleted);
    // The second plan gets the replies that the first got. So it costs few calls, and AWS cannot change in between.
    const reads: ReadLog = new Map();
    const preview = (of: Snapshot, sharing: Partial<typeof aws>): ReturnType<typeof runPreview> =>
      readingAws(setup, { ...aws, ...sharing }, (simulation) => runPreview(of, simulation));
    const planned = await preview(snapshot, { recordsReadsIn: untouched && reads });
    const { sections, orphans, errors, otherClusters } = planned;
    const baseline =
      untouched && sections.length > 0 ? await preview(untouched, { replaysReadsFrom: reads }) : undefined;
    const isInFiles = (object: string): boolean => applied?.has(object) ?? false;
    const side = (name: "caused" | "pending"): Part =>
      partOf(sideOf(name, sections, baseline?.sections ?? [], isInFiles));

    const whole = partOf(sections);
    const ofFiles = [
      ...(applied?.problems ?? []),
      ...unplanned,
      ...(deleted ? [...deleted.problems, ...missingDeletions(snapshot, deleted)] : []),
    ];
    const caused = untouched ? side("caused") : whole;
    // Someone else's broken Ingress or route is shown, but must not fail every pull request.
    const isError = errors.length > 0 || hasErrors([...unplanned, ...caused.diagnostics]);
    const hasChanges = sections.some(({ stages }) => stages.length > 0) || whole.summary.holds > 0;
    const newGateways = sections.flatMap(({ gateway = "", stages }) =>
      stages.length > 0 && snapshot.cluster.newGateways.has(gateway) ? gateway : [],
    );
    return {
      result: isError ? "error" : hasChanges ? "changes" : "no-changes",
      ...whole,
      diagnostics: [...ofFiles, ...whole.diagnostics],
      errors,
      orphans,
      otherClusters: byCluster(otherClusters),
      unappliedServices: [...snapshot.cluster.guessedServices].toSorted(),
      ...(newGateways.length > 0 && { unappliedGateways: newGateways }),
      caused: untouched && { ...caused, diagnostics: [...ofFiles, ...caused.diagnostics] },
      pending: untouched && side("pending"),
    };
  };

  if (!applied && !deleted) return withCluster(cluster, {}, report);
  return withCluster(cluster, { applied: applied?.raw, deleted: deleted?.raw }, (snapshot) =>
    withCluster(cluster, {}, (untouched) => report(snapshot, untouched)),
  );
}
