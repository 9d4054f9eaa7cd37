// How the commands name groups, Gateways and their members. An id such as `shop/HTTPRoute/web` is only for JSON.
import { describeMember, isGatewayStack, kindOfMember } from "@albedo/model";
import { uniq } from "es-toolkit";

export function isIngress(id: string): boolean {
  return kindOfMember(id) === "Ingress";
}

export function isRoute(id: string): boolean {
  return kindOfMember(id).endsWith("Route");
}

/** A group or an Ingress by its plain name, and anything else with its kind, as in `HTTPRoute shop/web`. */
export function labelOf(id: string): string {
  if (isIngress(id)) return id;
  const listener = id.split("/")[3];
  return listener === undefined ? describeMember(id) : `${describeMember(id)}, listener ${listener}`;
}

/** What follows the word ALB in a heading. */
export function titleOf(stackId: string): string {
  return isGatewayStack(stackId) ? `of ${describeMember(stackId)}` : stackId;
}

/** The name to type on a command line, such as `gateway:shop/main`. */
export function argumentOf(id: string): string {
  return isIngress(id) ? id : describeMember(id).replace(/^\w+ /, (kind) => `${kind.trim().toLowerCase()}:`);
}

/** The inverse of `argumentOf`, for a group or a Gateway. */
export function stackIdNamed(argument: string): string {
  return argument.replace(/^gateway:([^/]*)\//i, "$1/Gateway/");
}

export interface Members {
  /** Empty for a Gateway, so that a script which reads Ingresses need not know Gateways. */
  readonly ingresses: readonly string[];
  /** As `namespace/name`. */
  readonly gateway?: string;
  /** Present for a Gateway. Each is such as `HTTPRoute shop/web`. */
  readonly routes?: readonly string[];
}

/** The members of one ALB, as the JSON output lists them. */
export function membersOf(stackId: string, members: readonly string[]): Members {
  if (!isGatewayStack(stackId)) return { ingresses: members };
  const routes = uniq(members.filter(isRoute).map(labelOf));
  return { ingresses: [], gateway: stackId.replace("/Gateway/", "/"), routes };
}
