// What a route's backendRefs and ExtensionRefs lead to. The codes of the problems are the API's reasons for ResolvedRefs.

import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf, portOf, type Service, type ServicePort } from "../../../spec/objects.ts";
import { quote } from "../../../spec/text.ts";
import { isGranted, notGranted } from "../grants.ts";
import { findConfiguration, type GatewayGroup } from "../groups.ts";
import { describe, type Configuration, type GatewayRoute } from "../objects.ts";
import { isService, rulesOf, type BackendReference, type RouteRule } from "./rules.ts";

export interface Referenced {
  readonly group: GatewayGroup;
  readonly service: (namespace: string, name: string) => Service | undefined;
}

export interface ServiceBackend {
  readonly service: Service;
  readonly port: ServicePort;
}

/** LBC's kind for a target group that another tool manages. */
const TARGET_GROUP = "TargetGroupName";
export const NOT_FOUND = "BackendNotFound";

export function findBackend(
  reference: BackendReference,
  route: GatewayRoute,
  { group: { gateway, grants }, service: serviceNamed }: Referenced,
): ServiceBackend | { readonly targetGroupName: string } | Problem {
  const { field, kind, namespace, name } = reference;
  if (kind === TARGET_GROUP) {
    // Any tenant could otherwise name another route's target group, and so bypass that route's login.
    const target = { kind, namespace: gateway.namespace, name };
    return isGranted(grants, route, target) ? { targetGroupName: name } : notGranted(route, target, field);
  }
  if (!isService(reference)) {
    const message = `An ALB cannot forward to the kind ${quote(kind)} of the group ${quote(reference.group)}.`;
    return { code: "InvalidKind", field, message, fix: `Name a Service, or use the kind ${TARGET_GROUP}.` };
  }
  if (!isGranted(grants, route, reference)) return notGranted(route, reference, field);

  const service = serviceNamed(namespace, name);
  if (!service) {
    const message = `Service ${keyOf(reference)} does not exist.`;
    return { code: NOT_FOUND, field: [...field, "name"], message, fix: "Create it, or correct the name." };
  }
  const port = reference.port === undefined ? undefined : portOf(service, reference.port);
  if (port) return { service, port };
  const offered = service.ports.map((it) => it.port).join(" or ");
  return {
    code: NOT_FOUND,
    field: [...field, "port"],
    message:
      reference.port === undefined
        ? "A Service needs a port."
        : `Service ${keyOf(service)} has no port ${reference.port}.`,
    fix: offered ? `Use ${offered}.` : "Add the port to the Service.",
  };
}

/** Undefined if the rule names none. */
export function findRuleConfiguration(
  { filters }: RouteRule,
  { namespace }: GatewayRoute,
  group: GatewayGroup,
): Configuration | Problem | undefined {
  const { configuration: name, field = [] } = filters.find((it) => it.configuration) ?? {};
  if (name === undefined) return undefined;
  const reference = { kind: "ListenerRuleConfiguration", namespace, name } as const;
  return (
    findConfiguration(group, reference) ?? {
      code: NOT_FOUND,
      field: [...field, "extensionRef", "name"],
      message: `${describe(reference)} does not exist.`,
      fix: "Create it in the route's namespace, or correct the name.",
    }
  );
}

/** The API asks for these even of a route that no listener accepts. */
export function unresolvedIn(route: GatewayRoute, referenced: Referenced): Problem[] {
  return rulesOf(route)
    .flatMap((rule) => [
      findRuleConfiguration(rule, route, referenced.group),
      ...rule.backends.map((reference) => findBackend(reference, route, referenced)),
    ])
    .filter((found) => found !== undefined && "code" in found);
}
