// The members of a Gateway's stack: the Gateway, each valid listener, each attached route, and those that have just left.

import { uniq } from "es-toolkit";
import { ownableHost } from "../../routing/hosts.ts";
import type { MemberId } from "../../spec/alb.ts";
import { append, groupBy } from "../../spec/collections.ts";
import type { Accepted } from "../../spec/contribution.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import type { HostClaim } from "../../spec/host-ownership.ts";
import { namespaceOf, type Member } from "../../spec/member.ts";
import type { Annotated } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import { lookUp } from "../../spec/text.ts";
import { namespacesGiven } from "../../stack/hosts/claims.ts";
import { declared } from "../ingress/annotations/read.ts";
import { SHARE_HOSTS } from "../ingress/annotations/rows/hosts.ts";
import { requestsOf } from "../ingress/operations.ts";
import { isOwnClass, type GatewayGroup } from "./groups.ts";
import { intersect } from "./hostnames.ts";
import { GATEWAY_FINALIZER } from "./identity.ts";
import { GATEWAY_CONTROLLER, idOf } from "./objects.ts";
import { attachedListeners, isAttached, listenerFor, type ChildRoute } from "./parents.ts";

/** What the record tells of the members that are no longer in the cluster. */
export interface RecordedMembers {
  readonly accepted: Accepted;
  readonly previous: Accepted;
  /** Whether the member is already given time to be restored from a backup. */
  isAwaited(member: MemberId): boolean;
}

export const DRY_RUN = "DryRun";
export const DRY_RUN_ANNOTATION = "gateway.k8s.aws/dry-run";

export function membersOf(
  group: GatewayGroup,
  settings: Settings,
  recorded: RecordedMembers | undefined,
): Member[] {
  const { gateway, listeners, routes } = group;
  const problem = gateway.deleting ? undefined : problemOf(group);
  const memberOf = (
    id: MemberId,
    object: Annotated & { readonly uid: string; readonly createdAt?: string },
  ): Member => ({
    id,
    uid: object.uid,
    namespace: namespaceOf(id),
    state: gateway.deleting ? "deleted" : problem ? "unclear" : "active",
    ...(problem && {
      problem:
        id === group.id ? problem : { ...problem, object: `Gateway ${gateway.namespace}/${gateway.name}` },
    }),
    joined: [],
    hostnames: gateway.published,
    createdAt: object.createdAt,
    setsTags: false,
    requests: requestsOf(object, settings),
  });
  const present = [
    { ...memberOf(group.id, gateway), setsTags: true, namesCertificates: true },
    ...listeners.filter(({ refusal }) => !refusal).map((it) => memberOf(it.member, it.declaredBy)),
    ...routes.filter(isAttached).map((child) => ({
      ...memberOf(idOf(child.route), child.route),
      ...(settings.hostOwnership !== "off" && { namedHosts: ownableHostsOf(child, group) }),
    })),
  ];

  // Routes and ListenerSets have no finalizer, so only the record tells that one has left. A backup restores the Gateway
  // with a new UID, perhaps before its routes. Those are then not called deleted, and the deployer keeps them for a while.
  const ids = new Set(present.map(({ id }) => id));
  const existing = new Set(
    [gateway, ...group.sets.map(({ set }) => set), ...routes.map(({ route }) => route)].map(idOf),
  );
  const isRestored =
    !gateway.deleting && (lookUp(recorded?.accepted ?? {}, group.id)?.uid ?? gateway.uid) !== gateway.uid;
  const mayReturn = (id: MemberId): boolean =>
    !existing.has(id.split("/", 3).join("/")) &&
    (isRestored || (!gateway.deleting && (recorded?.isAwaited(id) ?? false)));
  const left = Object.values({ ...recorded?.previous, ...recorded?.accepted })
    .filter(({ member }) => !ids.has(member) && !mayReturn(member))
    .map(({ member, uid }): Member => ({
      ...memberOf(member, { uid, annotations: {} }),
      state: "deleted",
      isGone: true,
      problem: undefined,
    }));
  return [...present, ...left];
}

function problemOf({ gateway, gatewayClass }: GatewayGroup): Problem | undefined {
  if (!isOwnClass(gatewayClass)) {
    return {
      code: "ClassNotFound",
      field: ["spec", "gatewayClassName"],
      message: `GatewayClass ${gateway.className} ${gatewayClass ? "is another controller's" : "does not exist"}.`,
      fix: `Name a class whose controllerName is ${GATEWAY_CONTROLLER}. To have the ALB deleted, delete the Gateway.`,
    };
  }
  // LBC's migration tool sets this annotation, and it counts only until the Gateway has an ALB.
  if (gateway.annotations[DRY_RUN_ANNOTATION] !== "true" || gateway.finalizers.includes(GATEWAY_FINALIZER))
    return undefined;
  return {
    code: DRY_RUN,
    field: ["metadata", "annotations", DRY_RUN_ANNOTATION],
    message: "This annotation keeps the Gateway from getting anything in AWS.",
    fix: "Remove it to go ahead.",
  };
}

function ownableHostsOf({ route, parents }: ChildRoute, { listeners }: GatewayGroup): string[] {
  const byHostname = groupBy(attachedListeners(parents, listeners), ({ hostname }) => hostname);
  const hosts = [...byHostname].flatMap(([hostname, own]) =>
    intersect(hostname, route.hostnames).filter((host) =>
      own.some((it) => listenerFor(listeners, it.port, host) === it),
    ),
  );
  return uniq(hosts.flatMap((host) => (host && ownableHost(host)) || []));
}

/** For a Gateway with no record, such as one of LBC's. Only a controller can write the address that counts as evidence. */
export function presumedGatewayClaims(group: GatewayGroup): Map<string, HostClaim[]> {
  const claims = new Map<string, HostClaim[]>();
  if (group.gateway.published.length === 0 || group.gateway.deleting) return claims;
  for (const child of group.routes) {
    const grants = declared(SHARE_HOSTS, [child.route.annotations]);
    for (const host of ownableHostsOf(child, group))
      append(claims, host, {
        host,
        member: idOf(child.route),
        standing: "presumed",
        sharedWith: namespacesGiven(host, grants),
      });
  }
  return claims;
}
