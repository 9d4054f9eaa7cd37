// What albedo status --problems keeps.
import type { Settings } from "@albedo/model";
import type { BindingStatus } from "./bindings.ts";
import type { Status } from "./gather.ts";
import { isFailing, type MemberStatus } from "./members.ts";

export function onlyProblems(status: Status, { enableStatusAnnotation }: Settings): Status {
  // Without the status annotation every Ingress is Unknown, so that state is no sign of trouble.
  const needsAttention = (it: MemberStatus, hasState = true): boolean =>
    hasProblem(it) || it.holds.length > 0 || (hasState && it.state !== "Ready");
  const groups = status.groups
    .map((group) => ({
      ...group,
      ingresses: group.ingresses.filter((it) => needsAttention(it, enableStatusAnnotation)),
      objects: group.objects?.filter((it) => needsAttention(it)),
    }))
    .filter(
      ({ isOrphan, ingresses, objects = [], drift = [], driftErrors = [] }) =>
        isOrphan || ingresses.length + objects.length + drift.length + driftErrors.length > 0,
    );
  return {
    ...status,
    groups,
    bindings: status.bindings.filter((it) => hasProblem(it) || it.state !== "Ready"),
  };
}

function hasProblem(status: MemberStatus | BindingStatus): boolean {
  return status.problems.length > 0 || isFailing(status);
}
