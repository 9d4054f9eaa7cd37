// What the group pass does for a group that LBC or another Albedo serves.
import { finalizerOf, keyOf, refusalsInLbcGroup, refusalsInOthersGroup, type Group } from "@albedo/model";
import type { Context, Outcome } from "./context.ts";
import { EMPTY_REPORT, report } from "./group-report.ts";
import { otherNamespaceOfGroup } from "./manager.ts";
import type { Handover } from "./move.ts";

/** The group has members here only if Ingresses in --watch-namespace name a group of another namespace. */
export async function leaveToOthers(context: Context, group: Group): Promise<Outcome> {
  const { records, ingressWriter, stacks } = context;
  const { id, members } = group;
  const namespace = otherNamespaceOfGroup(context, id);
  await stopFollowing(context, id);
  records.disown(id);
  const diagnostics = namespace ? refusalsInOthersGroup(group, namespace) : [];
  report(context, stacks.ofGroup(group), { ...EMPTY_REPORT, diagnostics });
  for (const { ingress } of members.filter(({ state }) => state === "deleted" || state === "moving"))
    await ingressWriter.release(ingress, id, { isLast: false });
  return {};
}

export async function leaveToLbc(context: Context, group: Group, { wakeUp }: Handover): Promise<Outcome> {
  const { ingressWriter, stacks } = context;
  const { id, members } = group;
  await stopFollowing(context, id);
  const woken = members.filter(({ state, inAlbedoClass }) => state === "active" && !inAlbedoClass);
  const pending = new Map(wakeUp ? woken.map(({ ingress }) => [keyOf(ingress), wakeUp]) : []);
  report(context, stacks.ofGroup(group), {
    ...EMPTY_REPORT,
    isLbcs: true,
    diagnostics: refusalsInLbcGroup(group),
    pending,
  });
  // LBC removes only its own finalizer, so Albedo's would keep a deleted Ingress for ever.
  for (const { ingress } of members.filter(({ state }) => state === "deleted"))
    await ingressWriter.editFinalizers(ingress, { remove: [finalizerOf("albedo", id)] });
  return {};
}

/** Drops all that this controller follows for the group. */
async function stopFollowing({ secrets, results, publish }: Context, id: string): Promise<void> {
  await secrets.follow(id, []);
  await secrets.follow(id, [], "tls");
  results.orphans.delete(id);
  publish.groupNeeds(id, { sources: [], usesBackendSecurityGroup: false });
}
