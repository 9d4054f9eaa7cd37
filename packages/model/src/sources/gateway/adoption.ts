// A Gateway's request for the ALB of a group of Ingresses, and what the cluster shows to be in its way.

import { ADOPT, HAND_OVER_TO, type AdoptionRequest } from "../../spec/adoption.ts";
import { keyOf, portOf } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import { declared } from "../ingress/annotations/read.ts";
import type { Group } from "../ingress/groups.ts";
import { successorOf } from "../ingress/hand-over.ts";
import { recognisedBackend } from "../ingress/references.ts";
import { tenantLimitsOf } from "../ingress/tenant-limits.ts";
import type { GatewayGroup } from "./groups.ts";
import { describe } from "./objects.ts";
import { isAttached } from "./parents.ts";
import { unresolvedIn, type Referenced } from "./routes/references.ts";

/** The id of the group that the Gateway asks for. */
export function adoptedGroupOf({ gateway }: GatewayGroup): string | undefined {
  return declared(ADOPT, [gateway.annotations]);
}

export function isInvitedBy({ id }: GatewayGroup, { members }: Group): boolean {
  return members.some(({ ingress }) => successorOf(ingress) === id);
}

/** `former` is the group that `adoptedGroupOf` names. */
export function adoptionRequestOf(
  referenced: Referenced,
  former: Group | undefined,
  settings: Settings,
): AdoptionRequest | undefined {
  const { group, service } = referenced;
  const from = adoptedGroupOf(group);
  if (from === undefined) return undefined;
  const isInvited = former !== undefined && isInvitedBy(group, former);
  const consent = `${HAND_OVER_TO}=${keyOf(group.gateway)}`;
  const uninvited = `No Ingress of that group has agreed. Give each of them the annotation ${consent}.`;
  const awaited = (former?.members ?? [])
    .filter(({ ingress }) => successorOf(ingress) !== group.id)
    .map(({ ingress }) => `Ingress ${keyOf(ingress)} has not agreed. Give it the annotation ${consent}.`);
  return {
    from,
    isInvited,
    obstacles: isInvited ? [...awaited, ...unservedIn(referenced)] : [uninvited],
    needsOperator: former?.members.some((it) => tenantLimitsOf(it, former, settings)?.settings) ?? false,
    backendOf: (id) =>
      former?.members.map(({ ingress }) => recognisedBackend(ingress, id, service)).find(Boolean),
    portOf(backend) {
      const found = service(backend.namespace, backend.service);
      return found && portOf(found, backend.port)?.port;
    },
  };
}

/** None of these makes a member invalid, but the requests that each is meant for would lose their backends. */
function unservedIn(referenced: Referenced): string[] {
  const { listeners, routes } = referenced.group;
  if (routes.length === 0) return ["It has no route. Add the routes that replace the Ingresses."];
  return [
    ...listeners
      .filter(({ refusal, unresolved }) => refusal ?? unresolved.length > 0)
      .map(({ name, declaredBy }) => `The listener ${name} of ${describe(declaredBy)} is invalid.`),
    ...routes.flatMap((child) => {
      if (!isAttached(child)) return `No listener accepts ${describe(child.route)}.`;
      const isResolved = unresolvedIn(child.route, referenced).length === 0;
      return isResolved ? [] : `${describe(child.route)} has a reference that cannot be resolved.`;
    }),
  ].map((text) => `${text} Its status says why.`);
}
