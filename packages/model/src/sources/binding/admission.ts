// Whether a TargetGroupBinding that a user wrote may keep the targets of the target group that it names.

import type { Backend } from "../../spec/alb.ts";
import { keyOf } from "../../spec/objects.ts";
import { isOutputOf } from "./binding-output.ts";
import {
  BINDING_FINALIZER,
  bindingFaults,
  rivalOf,
  type BindingSpec,
  type TargetGroupBinding,
  type TargetGroupFacts,
} from "./binding.ts";
import type { BindingProblem } from "./status.ts";

export interface BindingRefusal {
  readonly problem: BindingProblem;
  /** The version that was being served must stop too, because the target group now belongs to another object. */
  readonly stopsServing?: boolean;
  /** Write the ARN into the spec. Bindings find their rivals by ARN, so one with only a name could never take over. */
  readonly needsArn?: boolean;
  /** The binding is being deleted and its rival replaces every target, so its multi-cluster list can go. */
  readonly handsOver?: boolean;
}

interface BindingFacts {
  /** `stackId` is the group that the target group's tags name. */
  readonly found: TargetGroupFacts & { readonly stackId?: string };
  /** The Ingress group that keeps the target group's targets now. */
  readonly servingGroup: string | undefined;
  /** Every binding that names the same ARN. */
  readonly others: readonly TargetGroupBinding[];
  /** The version of this binding that is being served. */
  readonly served: { readonly arn: string; readonly backend: Backend } | undefined;
}

/** Without `found`, only the spec itself is checked. */
export function invalidBinding(spec: BindingSpec, found?: TargetGroupFacts): BindingRefusal | undefined {
  const message = bindingFaults(spec, found).join(" ");
  return message ? { problem: { code: "InvalidBinding", message } } : undefined;
}

export function targetGroupNotFound({
  targetGroupARN: arn,
  targetGroupName: name,
}: BindingSpec): BindingRefusal {
  const field = arn ? "targetGroupARN" : "targetGroupName";
  const message = `spec.${field}: AWS has no target group ${arn || name}. Create it, or name another.`;
  return { problem: { code: "TargetGroupNotFound", message } };
}

/** `ignore` is for a binding that was written for an Ingress group which has gone, or has not been planned yet. */
export function admitBinding(
  binding: TargetGroupBinding,
  { found, servingGroup, others, served }: BindingFacts,
): "serve" | "ignore" | BindingRefusal {
  const { spec, deleting } = binding;
  const arn = found.targetGroupARN;
  const owner = servingGroup ?? found.stackId;
  if (owner !== undefined) {
    if (servingGroup === undefined && isOutputOf(binding, owner)) return "ignore";
    const message = `${arn} belongs to the Ingress group ${owner}, which keeps its targets. Name another target group.`;
    return { problem: { code: "TargetGroupConflict", message }, stopsServing: served?.arn === arn };
  }

  const invalid = invalidBinding(spec, found);
  // A binding that does not fit the target group is a rival only if an earlier version of it was served.
  const rival = rivalOf(
    binding,
    others.filter((it) => it.finalizers.includes(BINDING_FINALIZER) || !invalidBinding(it.spec, found)),
  );
  if (!rival) return invalid ?? "serve";
  const message =
    `TargetGroupBinding ${keyOf(rival)} came first to ${arn}, and keeps its targets. ` +
    "Delete one of the two, or set multiClusterTargetGroup on both.";
  const isRivalShared = rival.spec.multiClusterTargetGroup;
  return {
    problem: { code: "TargetGroupConflict", message },
    // A multi-cluster rival removes only its own targets, so a multi-cluster version of this binding must keep these.
    stopsServing: served?.arn === arn && !(isRivalShared && served.backend.multiCluster),
    needsArn: !spec.targetGroupARN && !invalid && !deleting,
    handsOver: deleting && !isRivalShared && (served?.arn ?? arn) === arn,
  };
}
