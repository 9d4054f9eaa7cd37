// Which controller a group belongs to, while Albedo runs beside LBC.
import type { Diagnostic } from "../../../spec/diagnostic.ts";
import type { LockState } from "../../../spec/lock.ts";
import { keyOf } from "../../../spec/objects.ts";
import { hasFinalizer, type Manager } from "../finalizers.ts";
import type { Group, IngressMember } from "../groups.ts";
import { diagnoseIngress } from "../../common/report.ts";

/** What AWS and the record say about a group. */
export interface LockFacts {
  readonly lock: { readonly handle: string; readonly state: LockState } | undefined;
  /** The group has no ALB, target group or security group, apart from its lock. */
  readonly isEmpty: boolean;
  /** The members that the group's record names. */
  readonly recorded: readonly string[];
}

export function managerOf(group: Group, facts: LockFacts): Manager {
  const { lock, isEmpty } = facts;
  if (lock?.state === "released") return "lbc";
  if (lock?.state === "held" || wasAlbedos(group, facts)) return "albedo";
  return !lock && isEmpty && !isNamedByLbc(group) ? "albedo" : "lbc";
}

/** Shows whose a group is after its lock was lost. Any tenant can add a finalizer, so the record must name the member too. */
export function wasAlbedos({ id, members }: Group, { recorded }: Pick<LockFacts, "recorded">): boolean {
  return members.some(
    ({ ingress }) => hasFinalizer(ingress, "albedo", id) && recorded.includes(keyOf(ingress)),
  );
}

/** Whether LBC has a reason to deploy or delete the group. */
export function isNamedByLbc({ id, members }: Group): boolean {
  const isLbcs = ({ ingress, state, inAlbedoClass }: IngressMember): boolean =>
    !inAlbedoClass && (state === "active" || !hasFinalizer(ingress, "albedo", id));
  return members.some((member) => hasFinalizer(member.ingress, "lbc", id) || isLbcs(member));
}

/** Until when `isNamedByLbc` held, given the last answer. Undefined if it never did. */
export function namedByLbcUntil(
  group: Group,
  last: number | "now" | undefined,
  now: number,
): number | "now" | undefined {
  if (isNamedByLbc(group)) return "now";
  return last === "now" ? now : last;
}

/** For code that cannot read the lock. A group that has been moved has Albedo's finalizers. */
export function isLbcsByFinalizers(group: Group): boolean {
  return (
    isNamedByLbc(group) && !group.members.some(({ ingress }) => hasFinalizer(ingress, "albedo", group.id))
  );
}

/** The errors of the members that ask Albedo for a place in one of LBC's groups. */
export function refusalsInLbcGroup({ id, members, solvers = [] }: Group): Diagnostic[] {
  const problem = {
    code: "GroupBelongsToLbc",
    field: ["spec", "ingressClassName"],
    message: `Group ${id} belongs to the AWS Load Balancer Controller (LBC), and only one controller can have a group.`,
    fix: `Use LBC's class or another group.name, or ask an operator to run: albedo move ${id} --to albedo`,
    effect: "Albedo does not serve this Ingress.",
  };
  return [...members.filter(({ state }) => state === "active" || state === "unclear"), ...solvers]
    .filter(({ inAlbedoClass }) => inAlbedoClass)
    .map(({ ingress }) => diagnoseIngress("error", keyOf(ingress), problem));
}

/** The best guess at whether a group is Albedo's, for as long as its lock cannot be read. */
export function asksOnlyForAlbedo({ id, members }: Group): boolean {
  return members.every(({ ingress, inAlbedoClass }) => inAlbedoClass || hasFinalizer(ingress, "albedo", id));
}
