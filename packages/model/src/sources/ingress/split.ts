// Which controller serves what, when several share a cluster. They never talk to each other, so each rule here gives
// every controller the same answer from the same objects.

import type { MemberId } from "../../spec/alb.ts";
import type { Diagnostic, Problem } from "../../spec/diagnostic.ts";
import { namespaceOf } from "../../spec/member.ts";
import { keyOf } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import { compare } from "../../spec/text.ts";
import type { Claim } from "./gates.ts";
import type { Group } from "./groups.ts";

/** The controller that watches this class also serves all that has no class, such as a standalone TargetGroupBinding. */
export const FALLBACK_CLASS = "alb";

export function watchesClass({ watchIngressClasses }: Settings, name = FALLBACK_CLASS): boolean {
  return watchIngressClasses?.includes(name) ?? true;
}

interface Candidate {
  /** Absent unless the class is one of Albedo's. */
  readonly className: string | undefined;
  /** The group that the Ingress asks for. */
  readonly asksFor: string | undefined;
  readonly joined: readonly string[];
}

/**
 * By group, the class whose controller serves that group. The members that stay decide, or else those that are leaving,
 * or else the newcomers. So no newcomer can take a group from its controller. Of several classes, the first by name counts.
 */
export function classesOfGroups(candidates: readonly Candidate[]): Map<string, string> {
  const entries = candidates.flatMap(({ className, asksFor, joined }) => {
    if (className === undefined) return [];
    const asMember = joined.map((id) => ({ id, className, rank: id === asksFor ? 0 : 1 }));
    return asksFor === undefined ? asMember : [...asMember, { id: asksFor, className, rank: 2 }];
  });
  entries.sort((a, b) => b.rank - a.rank || compare(b.className, a.className));
  return new Map(entries.map(({ id, className }) => [id, className]));
}

export function groupOfAnotherController(id: string, reason: string): Problem {
  return {
    code: "GroupOfAnotherController",
    field: ["metadata", "annotations", "alb.ingress.kubernetes.io/group.name"],
    message: `Another controller serves group ${id}, ${reason}.`,
    fix: "Name another group.",
  };
}

/**
 * A controller with --watch-namespace sees no Ingress of another namespace, so only the record shows whose a group is.
 * Of several recorded namespaces, the first by name counts.
 */
export function otherNamespaceOf(
  groupId: string,
  recorded: readonly MemberId[],
  watchNamespace: string,
): string | undefined {
  const [first] = (groupId.includes("/") ? [groupId] : recorded).map(namespaceOf).sort(compare);
  return first === watchNamespace ? undefined : first;
}

/** `namespace` is the one that `otherNamespaceOf` gives. */
export function refusalsInOthersGroup({ id, members, solvers = [] }: Group, namespace: string): Diagnostic[] {
  const problem = groupOfAnotherController(id, `whose Ingresses are in namespace ${namespace}`);
  return [...members, ...solvers].map((member) => {
    const ingress = keyOf(member.ingress);
    return { ...problem, severity: "error", ingress, object: `Ingress ${ingress}` };
  });
}

/** An Ingress that moves can be in groups of two controllers. The group that it moves to decides which writes its status. */
export function reportedByOthers(groups: Iterable<Group>): Set<MemberId> {
  const places = [...groups].flatMap(({ id, members, solvers = [], isOthers }) =>
    [...members, ...solvers.map(({ ingress }) => ({ ingress, state: "active" }))].map(
      ({ ingress, state }) => ({
        id,
        isOthers,
        key: keyOf(ingress),
        isActive: state === "active",
      }),
    ),
  );
  places.sort((a, b) => Number(a.isActive) - Number(b.isActive) || compare(a.id, b.id));
  const deciding = new Map(places.map(({ key, isOthers }) => [key, isOthers]));
  return new Set([...deciding].flatMap(([key, isOthers]) => (isOthers ? key : [])));
}

/** The group whose controller opens a gate. `claims` are those of the pod's backends. Undefined stands for no group. */
export function groupOfGate(gate: string, claims: readonly Claim[]): string | undefined {
  const named = claims.filter((claim) => claim.gate === gate);
  const ids = (named.length > 0 ? named : claims).flatMap(({ groupId }) => groupId ?? []);
  return ids.sort(compare)[0];
}
