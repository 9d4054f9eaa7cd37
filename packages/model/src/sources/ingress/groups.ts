// Which Ingresses are Albedo's, and which groups each belongs to.

import type { Attachment } from "../../spec/attachment.ts";
import { append } from "../../spec/collections.ts";
import type { Hold, Problem } from "../../spec/diagnostic.ts";
import type { HostRules } from "../../spec/host-ownership.ts";
import { keyOf } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import { compare } from "../../spec/text.ts";
import { awaitApproval, tokenFor } from "../../stack/approval.ts";
import type { ClassMember, GroupClasses } from "./annotations/class.ts";
import { fullName, invalidAnnotation, parse } from "./annotations/read.ts";
import type { IngressClassParams } from "./class-params.ts";
import {
  attachingClasses,
  classifier,
  CONTROLLERS,
  governingClasses,
  type Classification,
  type ClassSources,
} from "./classes.ts";
import { hostRulesOf } from "./host-ownership.ts";
import type { Ingress } from "./objects.ts";
import { approvalCommand, approvalsOf } from "./operations.ts";
import { hasFinalizer, joinedGroups } from "./finalizers.ts";
import { isOnlySolver, withSolvers, type Solver } from "./solvers.ts";
import { classesOfGroups, groupOfAnotherController, watchesClass } from "./split.ts";

export interface Group extends GroupClasses {
  /** The group's name, or `namespace/name` for an Ingress that names none. */
  readonly id: string;
  /** By namespace and name. */
  readonly members: readonly IngressMember[];
  /** cert-manager's Ingresses for the members' hosts, by namespace and name. Absent if there is none. */
  readonly solvers?: readonly Solver[];
  /** The approval tokens on Albedo's IngressClasses, which only an operator can edit. Absent if there is none. */
  readonly classApprovals?: readonly string[];
  /** What Albedo's IngressClasses say about hosts. Absent if they say nothing. */
  readonly hostRules?: HostRules;
  /** Present if an IngressClass attaches the group to an ALB that another tool owns. */
  readonly attachment?: Attachment;
  /** The group's class is outside --watch-ingress-classes, so another controller serves it. */
  readonly isOthers?: true;
}

/** An Ingress belongs to the group that it asks for, and to each group whose finalizer it has. */
export type IngressMember = ClassMember & {
  /** The parameters of the Ingress's class. */
  readonly parameters?: IngressClassParams;
  readonly inAlbedoClass?: true;
  /** Its class has the annotation `albedo.ingress/attach`. */
  readonly isAttaching?: true;
} & (
    | { readonly state: "active" | "deleted" }
    | { readonly state: "unclear"; readonly problem: Problem }
    | {
        readonly state: "moving";
        /** The group that the Ingress asks for. Absent if the Ingress now belongs to another controller. */
        readonly to?: string;
        readonly hold?: Hold;
      }
  );

/** Where an Ingress asks to be. */
type RequestedStack =
  | { readonly kind: "group"; readonly id: string }
  | { readonly kind: "deleted" }
  | Exclude<Classification, { readonly kind: "ours" }>;

export function emptyGroup(id: string): Group {
  return { id, members: [] };
}

export function assignGroups(
  cluster: ClassSources & { readonly ingresses: Iterable<Ingress> },
  settings: Settings,
): Map<string, Group> {
  const ingressClasses = [...cluster.ingressClasses];
  const sources = { ...cluster, ingressClasses, ingressClassParams: [...(cluster.ingressClassParams ?? [])] };
  const classOf = classifier(sources, settings);
  // Of several classes that attach one group, the first counts.
  const attachments = new Map(
    attachingClasses(sources)
      .toReversed()
      .map((it) => [it.group, it.attachment]),
  );
  const all = [...cluster.ingresses];
  const ordinary = all.filter((ingress) => !isOnlySolver(ingress, settings));
  const classified = ordinary.map((ingress) => {
    const found = classOf(ingress);
    const parameters = found.kind === "ours" ? found.parameters : undefined;
    const requested = requestedStackOf(ingress, found);
    return {
      ingress,
      className: found.className,
      asksFor: requested.kind === "group" ? requested.id : undefined,
      ofClass: {
        ...(parameters && { parameters }),
        ...(found.ingressClass && { ingressClass: found.ingressClass }),
        ...(found.inAlbedoClass && { inAlbedoClass: found.inAlbedoClass }),
        ...(found.kind === "ours" && found.isAttaching && { isAttaching: found.isAttaching }),
      },
      requested,
      joined: joinedGroups(ingress),
    };
  });
  const groupClasses = classesOfGroups(classified);
  const ingresses = classified.map((it) => {
    const { asksFor: id, className, joined } = it;
    if (id === undefined || joined.includes(id)) return it;
    const ofGroup = groupClasses.get(id);
    if (watchesClass(settings, className) === watchesClass(settings, ofGroup)) return it;
    const problem = groupOfAnotherController(id, `whose class is ${ofGroup}`);
    return { ...it, requested: { kind: "unclear", ours: true, problem } as const };
  });
  // An Ingress whose group is unclear is reported in a group of its own.
  for (const { ingress, className } of ingresses)
    if (className !== undefined && !groupClasses.has(keyOf(ingress)))
      groupClasses.set(keyOf(ingress), className);
  // By group, the hostnames in the status of the members that stay.
  const stayingHostnames = new Map<string, Set<string>>();
  for (const { ingress, requested, joined } of ingresses) {
    for (const id of joined.filter((each) => staysIn(each, requested))) {
      const hostnames = stayingHostnames.get(id) ?? new Set();
      stayingHostnames.set(id, hostnames);
      for (const { hostname } of ingress.published) hostnames.add(hostname);
    }
  }
  // Only a staying member that the ALB serves counts. Any other could be refused, and the ALB deleted without approval.
  const keepsItsAlb = (id: string, { published }: Ingress): boolean =>
    stayingHostnames.has(id) &&
    (published.length === 0 || published.some((it) => stayingHostnames.get(id)?.has(it.hostname)));
  const needsNoApproval = (ingress: Ingress, from: string, to: string | undefined): boolean => {
    if (keepsItsAlb(from, ingress)) return true;
    if (to === undefined || !joinedGroups(ingress).includes(to)) return false;
    // A move that has reached its new group was already approved, even if the approval has since been removed.
    if (!settings.besideLbc || hasFinalizer(ingress, "albedo", to)) return true;
    // LBC adds its finalizer without approval. It also replaces the Ingress's hostname, which `keepsItsAlb` compares.
    return Boolean(stayingHostnames.get(from)?.size);
  };

  const members = new Map<string, IngressMember[]>();
  for (const { ingress, ofClass, requested, joined } of ingresses) {
    const places = placesOf(ingress, requested, joined, (from, to) =>
      needsNoApproval(ingress, from, to)
        ? undefined
        : holdMove(ingress, from, to, settings, attachments.has(from)),
    );
    for (const [id, member] of places) append(members, id, { ...member, ...ofClass });
  }
  const byKey = (a: IngressMember, b: IngressMember): number => compare(keyOf(a.ingress), keyOf(b.ingress));
  const classApprovals = ingressClasses.flatMap((found) =>
    CONTROLLERS.includes(found.controller) ? approvalsOf(found, settings) : [],
  );
  const hostRules = hostRulesOf([
    ...ingressClasses.filter(({ controller }) => CONTROLLERS.includes(controller)),
    ...(cluster.gatewayClasses ?? []),
  ]);
  const classesOf = governingClasses(sources);
  const approved = classApprovals.length > 0 && { classApprovals };
  const groups = new Map<string, Group>(
    [...members].map(([id, list]) => {
      const attachment = attachments.get(id);
      const others = !watchesClass(settings, groupClasses.get(id)) && { isOthers: true as const };
      return [
        id,
        {
          ...emptyGroup(id),
          members: list.sort(byKey),
          ...classesOf(
            id,
            list.flatMap((it) => (it.state === "moving" ? [] : (it.ingressClass ?? []))),
          ),
          ...approved,
          ...(hostRules && { hostRules }),
          ...others,
          ...(attachment && { attachment }),
        },
      ];
    }),
  );
  return withSolvers(groups, all, classOf, settings);
}

function staysIn(id: string, requested: RequestedStack): boolean {
  return requested.kind === "unclear" || (requested.kind === "group" && requested.id === id);
}

function placesOf(
  ingress: Ingress,
  requested: RequestedStack,
  joined: readonly string[],
  holdOf: (from: string, to: string | undefined) => Hold | undefined,
): (readonly [string, IngressMember])[] {
  if (requested.kind === "deleted") return joined.map((id) => [id, { ingress, state: "deleted" }]);
  if (requested.kind === "unclear") {
    const ids = joined.length === 0 && requested.ours ? [keyOf(ingress)] : joined;
    return ids.map((id) => [id, { ingress, state: "unclear", problem: requested.problem }]);
  }
  const to = requested.kind === "group" ? requested.id : undefined;
  const moves = joined
    .filter((from) => from !== to)
    .map((from) => [from, { ingress, state: "moving", to, hold: holdOf(from, to) }] as const);
  const isHeld = moves.some(([, { hold }]) => hold !== undefined);
  if (to === undefined || isHeld) return moves;
  return [...moves, [to, { ingress, state: "active" }]];
}

function holdMove(
  ingress: Ingress,
  from: string,
  to: string | undefined,
  settings: Settings,
  isAttached: boolean,
): Hold | undefined {
  // LBC deletes the ALB of a group of its own at once, so a hold would only keep the Ingress from its new group.
  if (settings.besideLbc && !hasFinalizer(ingress, "albedo", from)) return undefined;
  const token = tokenFor(ingress.uid, from, to ?? "");
  if (settings.autoApprove || approvalsOf(ingress, settings).includes(token)) return undefined;
  const destination = to === undefined ? "another controller" : `group ${to}`;
  const lost = isAttached ? "rules and target groups" : "ALB and DNS name";
  const reason = `Moving this Ingress to ${destination} empties group ${from}, whose ${lost} would be deleted.`;
  return awaitApproval({ approvalCommand }, keyOf(ingress), token, reason);
}

function requestedStackOf(ingress: Ingress, found: Classification): RequestedStack {
  if (ingress.deleting) return { kind: "deleted" };
  if (found.kind !== "ours") return found;

  const imposed = found.parameters?.spec.group?.name;
  const text = imposed || ingress.annotations[fullName("group.name")];
  if (text === undefined) return { kind: "group", id: keyOf(ingress) };
  const name = parse("group.name", text);
  if ("value" in name) return { kind: "group", id: name.value };
  const place = imposed && {
    code: "InvalidClassParameters",
    object: `IngressClassParams ${found.parameters?.name}`,
    field: ["spec", "group", "name"],
  };
  return {
    kind: "unclear",
    ours: true,
    problem: { ...invalidAnnotation("group.name", "group.name", text, name), ...place },
  };
}
