// What a Gateway refuses to attach never becomes a member, so no member's state tells of it.

import type { GatewayGroup } from "../groups.ts";
import type { Gateway, GatewayRoute, ListenerSet } from "../objects.ts";

/** The ListenerSets that are not allowed, and each object that has a refused listener or parentRef. */
export function refusedIn({
  sets,
  listeners,
  routes,
}: GatewayGroup): (Gateway | ListenerSet | GatewayRoute)[] {
  return [
    ...sets.filter(({ isAllowed }) => !isAllowed).map(({ set }) => set),
    ...listeners.filter(({ refusal }) => refusal).map(({ declaredBy }) => declaredBy),
    ...routes.filter(({ parents }) => parents.some(({ refusal }) => refusal)).map(({ route }) => route),
  ];
}
