// The model's checks know a member and a topic. This file gives their findings the object and field that a user can edit.

import type { Diagnostic, Hold } from "../../../spec/diagnostic.ts";
import { describeMember } from "../../../spec/member.ts";
import { layersOf } from "../configuration/layers.ts";
import type { GatewayGroup } from "../groups.ts";
import type { GatewayListener } from "../listeners.ts";
import { describe } from "../objects.ts";
import { GATEWAY_WORDS, isConfigured } from "../words.ts";

const ABOUT_HOSTS = new Set(["HostOwned", "HostContested", "MatchesOwnedHost"]);

/** `listener` is present if the finding's member is one. */
export function withPlace(
  finding: Diagnostic | Hold,
  group: GatewayGroup,
  listener: GatewayListener | undefined,
): Diagnostic | Hold {
  if (!("severity" in finding) || finding.object !== describeMember(finding.ingress)) return finding;
  const { ingress: member, code, field } = finding;
  // Every member is told when the ALB has no subnets.
  if (member === group.id || field[1] === GATEWAY_WORDS.fieldOf("subnets")[1])
    return onGateway(finding, group);
  if (listener) return field.length > 2 ? finding : { ...finding, field: listener.field };
  if (ABOUT_HOSTS.has(code)) return { ...finding, field: ["spec", "hostnames"] };
  const isOfRoute = field.length === 0 || field[0] === "metadata" || ROUTE_FIELDS.includes(field[1]);
  return isOfRoute ? finding : { ...finding, field: ["spec"] };
}

const ROUTE_FIELDS: readonly unknown[] = ["parentRefs", "hostnames", "rules"];

function onGateway(finding: Diagnostic, group: GatewayGroup): Diagnostic {
  const { field } = finding;
  const object = describe(group.gateway);
  if (!isConfigured(field)) return { ...finding, object };
  const layer = layersOf(group).find(({ fields }) => String(field[1]) in fields);
  return layer ? { ...finding, object: describe(layer.configuration) } : { ...finding, object, field: [] };
}
