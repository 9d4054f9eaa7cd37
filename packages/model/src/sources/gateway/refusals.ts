// The listeners, ListenerSets and routes that are no members of their Gateway's stack, so that no build reports on them.

import { diagnose, type Diagnostic, type Problem } from "../../spec/diagnostic.ts";
import type { GatewayGroup } from "./groups.ts";
import { describe, idOf } from "./objects.ts";
import { isAttached } from "./parents.ts";

/** The controller gives the same reasons in each object's status. */
function refusalsIn({ gateway, sets, listeners, routes }: GatewayGroup): Diagnostic[] {
  if (gateway.deleting) return [];
  const error = (id: string, problem: Problem, effect: string): Diagnostic =>
    diagnose("Gateway", "error", id, { ...problem, effect });
  return [
    ...listeners.flatMap(({ member, name, refusal }) =>
      refusal ? [error(member, refusal, `Listener ${name} is not served.`)] : [],
    ),
    ...sets
      .filter(({ isAllowed }) => !isAllowed)
      .map(({ set }) => {
        const problem = {
          code: "NotAllowed",
          field: ["spec", "parentRef"],
          message: `${describe(gateway)} admits no ListenerSet of namespace ${set.namespace}.`,
          fix: "Have its owner add the namespace to spec.allowedListeners.namespaces.",
        };
        return error(idOf(set), problem, "None of its listeners is served.");
      }),
    ...routes.flatMap((child) => {
      const effect = isAttached(child)
        ? "The route is served only by its other parentRefs."
        : `${describe(gateway)} does not serve this route.`;
      return child.parents.flatMap(({ refusal }) =>
        refusal ? [error(idOf(child.route), refusal, effect)] : [],
      );
    }),
  ];
}

/** All that the commands show of a Gateway. A build tells every member of a fault in the Gateway, and once is enough. */
export function gatewayDiagnostics(group: GatewayGroup, built: readonly Diagnostic[]): Diagnostic[] {
  const textOf = ({ code, message }: Diagnostic): string => code + message;
  const ofGateway = new Set(built.filter(({ ingress }) => ingress === group.id).map(textOf));
  return [
    ...built.filter((it) => it.ingress === group.id || !ofGateway.has(textOf(it))),
    ...refusalsIn(group),
  ];
}
