// From a rule of a spec back to the place in an Ingress that asked for it.

import { inGroupOrder, type Accepted, type Route } from "../../spec/contribution.ts";
import type { Diagnostic } from "../../spec/diagnostic.ts";
import { keyOfMatch } from "../../routing/matches.ts";
import { split } from "../../routing/split.ts";
import type { ListenerSpec, RuleSpec } from "../../spec/alb.ts";
import { hasPort } from "../../spec/ports.ts";
import { lookUp } from "../../spec/text.ts";
import { withoutHosts } from "../../stack/hosts/route-index.ts";

export type Origin = Pick<Diagnostic, "ingress" | "field">;

/** Without a rule, gives the origin of the listener's default actions. They have one only if they are a defaultBackend. */
export function originOf(accepted: Accepted, listener: ListenerSpec, rule?: RuleSpec): Origin | undefined {
  if (rule === undefined) {
    // Compaction rewrites a forward, but only one member of a listener has a default backend.
    const owner = inGroupOrder(Object.values(accepted)).find(({ defaultBackend: own, ports }) =>
      listener.defaultActions.some(
        (action) =>
          action === own?.action ||
          (action.type === "forward" && own?.action.type === "forward" && hasPort(ports, listener.port)),
      ),
    );
    return owner && { ingress: owner.member, field: ["spec", "defaultBackend"] };
  }
  const [ingress = ""] = rule.askedBy;
  const key = keyOfMatch(rule.conditions);
  const alike = (lookUp(accepted, ingress)?.rules ?? []).filter(({ conditions }) => {
    const parts = split(conditions);
    return "value" in parts && parts.value.some((part) => keyOfMatch(part) === key);
  });
  const route =
    alike.find(({ action }) => rule.actions.includes(action)) ?? alike[0] ?? limitedRouteOf(rule, accepted);
  return { ingress, field: route?.field ?? [] };
}

/** Host ownership gives a route other hosts, and leaves the rest of it as it is. */
function limitedRouteOf(
  { askedBy: [ingress = ""], conditions, actions }: RuleSpec,
  accepted: Accepted,
): Route | undefined {
  const key = keyOfMatch(withoutHosts(conditions));
  return lookUp(accepted, ingress)?.rules.find(
    (it) => actions.includes(it.action) && keyOfMatch(withoutHosts(it.conditions)) === key,
  );
}
