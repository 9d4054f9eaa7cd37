// A Gateway may have thousands of children, and each gets its status in a pass of its own. So none searches the whole group.

import { groupBy, rememberWeakly } from "../../../spec/collections.ts";
import type { GatewayGroup } from "../groups.ts";
import { idOf } from "../objects.ts";

export const lookupsOf = rememberWeakly(({ gateway, sets, listeners, routes }: GatewayGroup) => {
  const objects = [gateway, ...sets.map(({ set }) => set), ...routes.map(({ route }) => route)];
  const attachments = routes.flatMap(({ route, parents }) =>
    [...new Set(parents.flatMap((it) => it.listeners))].map((listener) => ({ listener, route })),
  );
  return {
    /** These four are by the object's id. */
    objects: new Map(objects.map((it) => [idOf(it), it])),
    routes: new Map(routes.map((it) => [idOf(it.route), it])),
    listeners: groupBy(listeners, ({ declaredBy }) => idOf(declaredBy)),
    allowedSets: new Set(sets.filter(({ isAllowed }) => isAllowed).map(({ set }) => idOf(set))),
    /** By the listener's id as a member. */
    attachments: groupBy(attachments, ({ listener }) => listener),
  };
});
