// Where the Gateway API and LBC's configuration objects have each thing that the model's messages mention.

import type { Topic, Words } from "../../stack/source.ts";
import { HOST_OWNERS, SHARE_HOSTS } from "../ingress/annotations/rows/hosts.ts";
import { INVALID_PARAMETERS } from "./fields.ts";

/** The fields of a LoadBalancerConfiguration's spec that are not named as their topic is. */
const CONFIGURED: { readonly [T in Topic]?: string } = {
  subnets: "loadBalancerSubnets",
  manageBackendRules: "manageBackendSecurityGroupRules",
  ipamPool: "ipv4IPAMPoolId",
  allowsIcmp: "enableICMP",
  attributes: "loadBalancerAttributes",
  capacity: "minimumLoadBalancerCapacity",
  webAcl: "wafV2",
  shield: "shieldConfiguration",
  inboundCidrs: "sourceRanges",
  prefixLists: "securityGroupPrefixes",
  certificates: "listenerConfigurations",
  sslPolicy: "listenerConfigurations",
  mutualAuthentication: "listenerConfigurations",
};

const OWN_FIELDS: { readonly [T in Topic]?: readonly string[] } = {
  name: ["metadata", "name"],
  class: ["spec", "gatewayClassName"],
  spec: ["spec"],
  settings: ["spec"],
  ports: ["spec", "listeners"],
  tls: ["spec", "listeners"],
  routes: ["spec", "rules"],
  protocolVersion: ["spec", "rules"],
};

function configuredAs(topic: Topic): string {
  return topic.startsWith("listenerAttributes") ? "listenerConfigurations" : (CONFIGURED[topic] ?? topic);
}

/** Whether `fieldOf` gave a field of a LoadBalancerConfiguration. */
export function isConfigured([first, second]: readonly unknown[]): boolean {
  const own = Object.values(OWN_FIELDS).map((field) => field?.[1]);
  return (
    first === "spec" &&
    ![...own, "infrastructure", "addresses", "tls", "allowedListeners"].includes(second as string)
  );
}

export const GATEWAY_WORDS: Words = {
  kind: "route",
  invalidCode: INVALID_PARAMETERS,
  conflictCode: "Conflicted",
  nameOf: (topic) =>
    OWN_FIELDS[topic]?.join(".") ?? `${configuredAs(topic)} of the LoadBalancerConfiguration`,
  fieldOf: (topic) => OWN_FIELDS[topic] ?? ["spec", configuredAs(topic)],
  hostOwners: `the annotation ${HOST_OWNERS} of a GatewayClass or an IngressClass`,
  shareHosts: `the annotation ${SHARE_HOSTS}`,
  member: "listener or route",
  members: "listeners and routes",
  useAnotherAlb: "move some routes or listeners to another Gateway",
  addCertificate:
    "name a Secret in tls.certificateRefs, or a defaultCertificate in a LoadBalancerConfiguration, or give the listener a hostname that a certificate in ACM covers",
  nameSubnets: "set loadBalancerSubnets in a LoadBalancerConfiguration",
  addHttpsPort: (port) => `add an HTTPS listener on port ${port}`,
  inherited: {
    declarer: "configuration",
    declared: "a configuration's value",
    attributes:
      "the loadBalancerAttributes or listenerAttributes of a LoadBalancerConfiguration, or the targetGroupAttributes of a TargetGroupConfiguration",
    keepStickiness: "set forwardConfig.targetGroupStickinessConfig in its ListenerRuleConfiguration",
  },
};
