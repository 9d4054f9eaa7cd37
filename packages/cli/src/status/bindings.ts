// The TargetGroupBindings that belong to no Ingress or route.
import { targetSourceOf, targetGroupQueryOf } from "@albedo/controller";
import type { Deployer } from "@albedo/deployer";
import { keyOf, labelledGroupOf, looksLikeOutput, type TargetGroupBinding } from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { healthOf } from "./health.ts";
import type { MemberStatus } from "./members.ts";

export interface BindingStatus extends Pick<MemberStatus, "state" | "backends" | "problems"> {
  readonly binding: string;
  /** The target group's ARN, or the name in the binding if AWS has no such target group. */
  readonly targetGroup: string;
}

/** Undefined for the binding of an Ingress or a route, whose target group is shown with that object. */
export async function bindingStatus(
  object: TargetGroupBinding,
  snapshot: Snapshot,
  deployer: Deployer,
): Promise<BindingStatus | undefined> {
  const query = targetGroupQueryOf(object);
  const known = { binding: keyOf(object), targetGroup: query.arnOrName, ...reportedOn(object), backends: {} };
  try {
    const found = query.arnOrName ? await deployer.findTargetGroup(query) : undefined;
    const isOutput = found?.stackId ? found.stackId === labelledGroupOf(object) : looksLikeOutput(object);
    if (isOutput) return undefined;
    if (!found) return known;
    const health = await healthOf(targetSourceOf(object, found), snapshot, deployer);
    return { ...known, targetGroup: found.targetGroupARN, backends: Object.fromEntries([health]) };
  } catch (error) {
    // The binding may name a role that only the controller can assume.
    const problem = { code: "HealthNotRead", message: (error as Error).message };
    return { ...known, problems: [...known.problems, problem] };
  }
}

function reportedOn({ status, generation }: TargetGroupBinding): Pick<BindingStatus, "state" | "problems"> {
  const problems = (status.conditions ?? [])
    .filter((it) => it.status === "False" && (it.observedGeneration ?? generation) === generation)
    .map(({ reason: code, message }) => ({ code, message }));
  if (problems.length === 0)
    return { state: status.observedGeneration === generation ? "Ready" : "Unknown", problems };
  return { state: problems.some(({ code }) => code === "InvalidBinding") ? "Invalid" : "Degraded", problems };
}
