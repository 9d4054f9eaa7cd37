// The TargetGroupBindings of Ingresses' target groups. Albedo writes them for other tools, and never obeys them.
import { equal, type TargetSource } from "@albedo/deployer";
import {
  keyOf,
  outputMetadata,
  outputPatch,
  outputSpec,
  relabelling,
  type BindingSpec,
  type TargetGroupBinding,
} from "@albedo/model";
import { warnMembers, type Context } from "../context.ts";

export async function createOutput(context: Context, key: string): Promise<void> {
  const { bindings, stacks, results, settings } = context;
  const source = results.groupSourceNamed(key);
  if (!source?.stackId || !bindings.isInstalled) return;
  const ref = bindings.refOf(source);
  const metadata = outputMetadata(source.stackId, settings, stacks.bindingMetadataOf(source.stackId));
  const spec = specOf(context, source);
  if (keyOf(ref) === key && metadata && spec)
    await warnOnFailure(context, source, bindings.create({ ...ref, ...metadata }, spec));
}

export async function keepOutput(
  context: Context,
  binding: TargetGroupBinding,
  source: TargetSource,
): Promise<void> {
  const { bindings, multiClusterTargets, results } = context;
  // The next pass creates the binding again, unless its namespace is being deleted too.
  if (binding.deleting) return warnOnFailure(context, source, bindings.release(binding));

  // When a target group stops being multi-cluster, its list of targets is needed until the targets have been replaced.
  // Only `multiClusterTargetGroup` shows that there is a list, so the field stays for as long as the list does.
  const hasOldList = Boolean(binding.spec.multiClusterTargetGroup && !source.backend.multiCluster);
  const report = results.targetsReports.get(source.arn);
  const areTargetsReplaced =
    report?.failures.length === 0 && !report.isWaiting && equal(report.sources, [source]);
  if (hasOldList && areTargetsReplaced)
    await warnOnFailure(context, source, multiClusterTargets.delete(binding));
  const spec = outputPatch(binding.spec, specOf(context, source), {
    keepsList: hasOldList && !areTargetsReplaced,
  });
  // If the pods later match the old checkpoint again, LBC would skip the targets after a rollback.
  const dropCheckpoint = results.retargeted.has(source.arn) || Object.keys(spec).length > 0;
  const edit = {
    hasFinalizer: true,
    spec,
    dropCheckpoint,
    labels: relabelling(binding, source.stackId ?? ""),
  };
  await warnOnFailure(context, source, bindings.edit(binding, edit));
}

export function specOf({ view }: Context, source: TargetSource): BindingSpec | undefined {
  return outputSpec(source, view.service(source.backend.namespace, source.backend.service));
}

export async function warnOnFailure(
  context: Context,
  source: TargetSource,
  write: Promise<unknown>,
): Promise<void> {
  await write.catch((error: Error) => {
    const effect = context.settings.besideLbc
      ? "LBC needs that object to keep the backend's targets current."
      : "Traffic is not affected, but Argo Rollouts and LBC read that object.";
    warnMembers(context, source, "BindingNotWritten", `${error.message}. ${effect}`);
    throw error;
  });
}
