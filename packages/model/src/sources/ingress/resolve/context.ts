import { memoize } from "es-toolkit";
import type { Problem } from "../../../spec/diagnostic.ts";
import type { SecretLookup } from "../../../spec/secrets.ts";
import type { DiscoveryContext } from "../../../stack/certificates/discovery.ts";
import type { Context } from "../../../stack/context.ts";
import type { Expectation, Expects } from "../../../stack/expectations.ts";
import { reader, textsOf } from "../annotations/read.ts";
import type { Group } from "../groups.ts";
import type { Ingress } from "../objects.ts";
import type { ServiceNamed } from "../references.ts";
import { unreadMembers } from "./input-size.ts";
import { targetGroupIds, type TargetGroupIdOf } from "./target-group-ids.ts";

/** What every step of resolving a group's Ingresses can read. */
export interface GroupContext extends Required<
  Pick<Context, "settings" | "facts" | "live" | "liveTargetGroups" | "served">
> {
  readonly imports: Context["imports"];
  readonly discovery: DiscoveryContext;
  readonly group: Group;
  readonly service: ServiceNamed;
  /** Undefined means that the Secret does not exist. With no cluster to ask, give `assumedSecret`. */
  readonly secret: (namespace: string, name: string) => SecretLookup;
  /** The Ingresses that are too large to read, each with its error. */
  readonly unread: ReadonlyMap<Ingress, Problem>;
  readonly targetGroupIdOf: TargetGroupIdOf;
  readonly expects: Expects;
}

export type GroupObjects = Pick<GroupContext, "group" | "settings" | "service" | "secret">;

export function groupContextOf(
  objects: GroupObjects,
  state: Pick<Context, "facts" | "live" | "liveTargetGroups" | "accepted" | "imports"> &
    Partial<Pick<Context, "served">>,
): GroupContext {
  const { group, settings, service } = objects;
  const { facts, live, liveTargetGroups = [], accepted } = state;
  return {
    ...objects,
    facts,
    live,
    liveTargetGroups,
    served: state.served ?? new Set(),
    imports: state.imports,
    discovery: { served: new Set(), ...state, settings },
    unread: unreadMembers(group, accepted, service),
    targetGroupIdOf: targetGroupIds(group, accepted, liveTargetGroups),
    expects: memoize((expectation: Expectation) =>
      group.members.some(({ ingress, parameters }) => {
        const { sslRedirectPort, ipAddressType } = parameters?.spec ?? {};
        const imposed = {
          ...(sslRedirectPort && { "ssl-redirect": sslRedirectPort }),
          ...(ipAddressType && { "ip-address-type": ipAddressType }),
        };
        const read = reader([imposed, textsOf(ingress)], settings);
        return expectation === "redirect"
          ? read("ssl-redirect") !== undefined
          : read("ip-address-type") !== "ipv4";
      }),
    ),
  };
}
