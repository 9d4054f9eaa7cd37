// The tags, ids and names of a Gateway's resources. All equal LBC's, so each controller recognises the other's.

import type { TargetGroupSpec } from "../../spec/alb.ts";
import { LONGEST_TAG_VALUE, sanitise, type Ownership } from "../../spec/identity.ts";
import { keyOf, type Namespaced, type ServicePort } from "../../spec/objects.ts";
import { shortHash } from "../../spec/text.ts";
import type { Stack } from "../../stack/source.ts";
import type { Gateway, GatewayRoute } from "./objects.ts";

export const GATEWAY_FINALIZER = "gateway.k8s.aws/alb";

export const GATEWAY_OWNERSHIP: Ownership = {
  stackTag: "gateway.k8s.aws.alb/stack",
  resourceTag: "gateway.k8s.aws.alb/resource",
  stackKind: "Gateway",
  isTargetGroupId: (id) => id.length <= LONGEST_TAG_VALUE && /^[a-z0-9-]+\/[\w.:-]+$/.test(id),
};

/** What is left of a text that is too long for a tag, before its hash. */
const KEPT_LENGTH = LONGEST_TAG_VALUE - 11;

type ObjectName = Pick<Namespaced, "namespace" | "name">;

/** Also the id of the member that stands for the Gateway itself. */
export function gatewayStackId(gateway: ObjectName): string {
  return withinTag(keyOf(gateway)).replace("/", "/Gateway/");
}

export function isGatewayStack(id: string): boolean {
  return id.split("/")[1] === "Gateway" && id.split("/").length === 3;
}

export function namesOf(clusterName: string, gateway: Gateway): NonNullable<Stack["names"]> {
  const { namespace, name, uid } = gateway;
  return {
    loadBalancer: (scheme) => prefixOf(gateway) + shortHash(clusterName, uid, scheme),
    securityGroup: prefixOf(gateway) + shortHash(clusterName, name, namespace, uid),
  };
}

/** Every id of the route's target groups starts with this. */
export function targetGroupIdPrefix(gateway: ObjectName, route: GatewayRoute): string {
  return `${keyOf(gateway)}:${route.namespace}-${route.name}:${route.kind}-`.slice(0, KEPT_LENGTH);
}

/** The `targetGroupIdPrefix` of the routes that this id could belong to. */
export function prefixOfTargetGroupId(id: string): string {
  return (/^[^:]*:[^:]*:\w*-/.exec(id)?.[0] ?? id).slice(0, KEPT_LENGTH);
}

export function targetGroupId(
  gateway: ObjectName,
  route: GatewayRoute,
  service: ObjectName,
  { targetPort }: Pick<ServicePort, "targetPort">,
): string {
  return withinTag(
    `${keyOf(gateway)}:${route.namespace}-${route.name}:${route.kind}-${service.namespace}-${service.name}:${targetPort}`,
  );
}

/** `port` is the node port for instance targets, and the targetPort as it is written for ip targets. */
export function targetGroupName(
  { clusterName, gateway, route }: { clusterName: string; gateway: ObjectName; route: GatewayRoute },
  port: number | string,
  group: Pick<TargetGroupSpec, "protocol" | "protocolVersion" | "controlPort" | "backend">,
): string {
  const { backend, protocol, protocolVersion, controlPort = "" } = group;
  const owners = [clusterName, gateway.namespace, gateway.name, route.namespace, route.name, route.kind];
  const targets = [backend.namespace, backend.service, port, backend.targetType];
  return prefixOf(route) + shortHash(...owners, ...targets, protocol, protocolVersion, controlPort);
}

function prefixOf({ namespace, name }: ObjectName): string {
  return `k8s-${sanitise(namespace, 8)}-${sanitise(name, 8)}-`;
}

function withinTag(text: string): string {
  return text.length <= LONGEST_TAG_VALUE ? text : `${text.slice(0, KEPT_LENGTH)}_${shortHash(text)}`;
}
