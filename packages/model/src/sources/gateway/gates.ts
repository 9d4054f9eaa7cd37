// The `ip` target groups that a Gateway's routes ask for in one namespace. Each gives its pods a readiness gate.

import type { Accepted } from "../../spec/contribution.ts";
import { FactReader } from "../../spec/facts.ts";
import { assumedSecret } from "../../spec/secrets.ts";
import type { Settings } from "../../spec/settings.ts";
import { lookUp } from "../../spec/text.ts";
import { gateNamedAfter, type ServiceClaim } from "../ingress/gates.ts";
import { adoptedGroupOf } from "./adoption.ts";
import { idOf } from "./objects.ts";
import { isAttached } from "./parents.ts";
import { resolverOf } from "./resolve/resolver.ts";
import type { Referenced } from "./routes/references.ts";
import { servicesOfRoute } from "./routes/rules.ts";

/** `accepted` are the recorded versions, which are served while a route is invalid. */
export function routeClaimsIn(
  namespace: string,
  referenced: Referenced,
  settings: Settings,
  accepted: Accepted,
): ServiceClaim[] {
  const { group } = referenced;
  // A Gateway that waits for a group's ALB builds nothing, however long that takes, so no pod may wait for it.
  const isWaiting = adoptedGroupOf(group) !== undefined && !Object.hasOwn(accepted, group.id);
  if (group.gateway.deleting || isWaiting) return [];
  const known = { settings, facts: new FactReader({}), live: [], accepted, served: new Set<string>() };
  const resolver = resolverOf({ ...known, ...referenced, secret: () => assumedSecret });
  const members = group.routes
    .filter(
      (child) => isAttached(child) && servicesOfRoute(child.route).some((it) => it.namespace === namespace),
    )
    .map(({ route }) => idOf(route));
  return members.flatMap((member) => {
    const recorded = lookUp(accepted, member);
    const { candidate = recorded } = resolver.resolve(member, recorded, resolver.expects);
    return (candidate?.targetGroups ?? [])
      .filter(({ backend }) => backend.targetType === "ip" && backend.namespace === namespace)
      .map(({ name, backend: { service, port } }) => ({
        service,
        port,
        claim: { gate: gateNamedAfter(name), groupId: group.id, ingress: member },
      }));
  });
}
