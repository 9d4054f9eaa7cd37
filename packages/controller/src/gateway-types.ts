import { resourceType, type ResourceType } from "@albedo/kube";
import { CONFIGURATION_API, GATEWAY_API } from "@albedo/model";

function v1(group: string, kind: string, plural = `${kind.toLowerCase()}s`, namespaced = true): ResourceType {
  return resourceType(`${group}/v1`, kind, plural, namespaced);
}

/** The Gateway API's kinds, and LBC's configuration objects for Gateways. */
export const gatewayTypes = {
  GatewayClass: v1(GATEWAY_API, "GatewayClass", "gatewayclasses", false),
  Gateway: v1(GATEWAY_API, "Gateway"),
  ListenerSet: v1(GATEWAY_API, "ListenerSet"),
  HTTPRoute: v1(GATEWAY_API, "HTTPRoute"),
  GRPCRoute: v1(GATEWAY_API, "GRPCRoute"),
  ReferenceGrant: v1(GATEWAY_API, "ReferenceGrant"),
  LoadBalancerConfiguration: v1(CONFIGURATION_API, "LoadBalancerConfiguration"),
  TargetGroupConfiguration: v1(CONFIGURATION_API, "TargetGroupConfiguration"),
  ListenerRuleConfiguration: v1(CONFIGURATION_API, "ListenerRuleConfiguration"),
};

export type GatewayKind = keyof typeof gatewayTypes;
