// A listener whose new port is not admitted keeps its old one. Its routes must stay there with it.

import type { MemberId } from "../../../spec/alb.ts";
import type { Diagnostic } from "../../../spec/diagnostic.ts";
import type { ListenPort } from "../../../spec/ports.ts";
import type { Admission } from "../../../stack/admit.ts";
import type { GatewayGroup } from "../groups.ts";
import type { ChildRoute } from "../parents.ts";

/** By listener, the port that it keeps, and why admission refused its new one. */
export type KeptListeners = ReadonlyMap<
  MemberId,
  { readonly on: ListenPort; readonly why: readonly Diagnostic[] }
>;

/** The listeners whose version in force has another port or protocol than the group gives them. */
export function keptListenersIn(
  { listeners }: GatewayGroup,
  { inForce, findings }: Admission,
): KeptListeners {
  const entries = listeners.flatMap(({ member, port, protocol }) => {
    const [on] = inForce.get(member)?.ports ?? [];
    if (!on || (on.port === port && on.protocol === protocol)) return [];
    const why = findings.filter((it) => "severity" in it).filter(({ ingress }) => ingress === member);
    return [[member, { on, why }] as const];
  });
  return new Map(entries);
}

/** The group as its routes see it. */
export function withKeptListeners(group: GatewayGroup, kept: KeptListeners): GatewayGroup {
  if (kept.size === 0) return group;
  // A route that names the new port, or that needs the new protocol, did not ask to be served on the old one.
  const narrowed = (child: ChildRoute): ChildRoute => ({
    ...child,
    parents: child.parents.map((parent) => ({
      ...parent,
      listeners: parent.listeners.filter((member) => {
        const { on } = kept.get(member) ?? {};
        const fitsKind = child.route.kind === "HTTPRoute" || on?.protocol === "HTTPS";
        return !on || (fitsKind && on.port === (parent.reference.port ?? on.port));
      }),
    })),
  });
  return {
    ...group,
    listeners: group.listeners.map((it) => ({ ...it, ...kept.get(it.member)?.on })),
    routes: group.routes.map(narrowed),
  };
}
