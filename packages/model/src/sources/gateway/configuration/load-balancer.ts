// The fields of a LoadBalancerConfiguration, and which of those objects a Gateway has.

import { compact, uniq, uniqBy } from "es-toolkit";
import { listenerAttributes, loadBalancerAttributes } from "../../../spec/attributes/rows.ts";
import { attributeMap } from "../../../spec/attributes/table.ts";
import { rememberWeakly } from "../../../spec/collections.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { boolean, cidr, integer, oneOf, portNumber, type Parser } from "../../../spec/syntax.ts";
import { quote } from "../../../spec/text.ts";
import { clientCertificateFields, clientCertificateRule } from "../../common/authentication.ts";
import {
  anyText,
  convert,
  fields,
  listOf,
  mapOf,
  omissible,
  optional,
  refuse,
  scalar,
  someText,
  under,
  type Shape,
} from "../../common/json.ts";
import {
  certificateArn,
  customerOwnedPoolId,
  ipamPoolId,
  loadBalancerName,
  prefixListId,
  sslPolicyName,
  webAclArn,
} from "../../common/values.ts";
import {
  attributeList,
  forbidden,
  INVALID_PARAMETERS,
  read,
  tagMap,
  unread,
  withDefault,
  type Reading,
} from "../fields.ts";
import { findConfiguration, type GatewayGroup } from "../groups.ts";
import {
  CONFIGURATION_API,
  describe,
  type Configuration,
  type Gateway,
  type GatewayClass,
} from "../objects.ts";

const KIND = "LoadBalancerConfiguration";
const onlyForNlb = forbidden("applies only to a Network Load Balancer");

const subnet = fields({
  identifier: omissible(someText),
  eipAllocation: onlyForNlb,
  privateIPv4Allocation: onlyForNlb,
  ipv6Allocation: onlyForNlb,
  sourceNatIPv6Prefix: onlyForNlb,
});

const subnets = convert(listOf(subnet), (entries, place) => {
  const names = entries.flatMap(({ identifier }) => identifier ?? []);
  if (names.length === 0 || names.length === entries.length) return names;
  return refuse(place, "has entries with an identifier and entries without one", "Give each an identifier.");
});

const protocolPort: Parser<string> = (text) => {
  const [, port = ""] = /^(?:HTTPS?|TLS|TCP|UDP|TCP_UDP):([1-9]\d*)$/.exec(text) ?? [];
  return "value" in portNumber(port)
    ? { value: text }
    : { error: `${quote(text)} is not a protocol and a port, such as HTTPS:443` };
};

const listener = fields({
  protocolPort: scalar(protocolPort),
  defaultCertificate: omissible(scalar(certificateArn)),
  certificates: withDefault(listOf(scalar(certificateArn)), []),
  sslPolicy: omissible(scalar(sslPolicyName)),
  listenerAttributes: optional(attributeList(attributeMap(listenerAttributes))),
  mutualAuthentication: optional(convert(fields(clientCertificateFields), clientCertificateRule)),
  quicEnabled: onlyForNlb,
  alpnPolicy: unread,
  targetGroupStickiness: unread,
});

/** Leaves out the entries for a Network Load Balancer's protocols. They fit no listener of an ALB. */
const listeners: Shape<ListenerFields[]> = convert(
  listOf((entry, place) => {
    const key = (entry as Partial<ListenerFields> | undefined)?.protocolPort;
    return typeof key === "string" && /^(?:TLS|TCP|UDP|TCP_UDP):/.test(key) ? [] : [listener(entry, place)];
  }),
  (entries) => entries.flat(),
);

const spec = fields({
  mergingMode: optional(scalar(oneOf("prefer-gateway", "prefer-gateway-class"))),
  loadBalancerName: omissible(scalar(loadBalancerName)),
  scheme: optional(scalar(oneOf("internal", "internet-facing"))),
  ipAddressType: optional(scalar(oneOf("ipv4", "dualstack", "dualstack-without-public-ipv4"))),
  customerOwnedIpv4Pool: omissible(scalar(customerOwnedPoolId)),
  ipv4IPAMPoolId: optional(scalar(ipamPoolId)),
  loadBalancerSubnets: optional(subnets),
  loadBalancerSubnetsSelector: optional(mapOf(listOf(anyText))),
  securityGroups: optional(listOf(someText)),
  manageBackendSecurityGroupRules: optional(scalar(boolean)),
  sourceRanges: optional(listOf(scalar(cidr))),
  securityGroupPrefixes: optional(listOf(scalar(prefixListId))),
  enableICMP: optional(scalar(boolean)),
  loadBalancerAttributes: optional(attributeList(attributeMap(loadBalancerAttributes))),
  tags: optional(tagMap),
  wafV2: optional(under("webACL", withDefault(scalar(webAclArn), "none"))),
  shieldConfiguration: optional(under("enabled", withDefault(scalar(boolean), false))),
  minimumLoadBalancerCapacity: optional(under("capacityUnits", scalar(integer(0, 2 ** 31 - 1)))),
  listenerConfigurations: optional(listeners),
  defaultTargetGroupConfiguration: optional(under("name", someText)),
  disableSecurityGroup: unread,
  enforceSecurityGroupInboundRulesOnPrivateLinkTraffic: unread,
});

export type LoadBalancerFields = ReturnType<typeof spec>;
export type ListenerFields = ReturnType<typeof listener>;

export const readLoadBalancerConfiguration = rememberWeakly(
  (it: Configuration): Reading<LoadBalancerFields> =>
    read(spec, it.spec, { code: INVALID_PARAMETERS, object: describe(it), path: "spec" }),
);

/** The configuration that a class or a Gateway names. Undefined if it names none. */
export function parametersOf(
  object: GatewayClass | Gateway,
  group: Pick<GatewayGroup, "configurations">,
): Configuration | Problem | undefined {
  const isClass = object.kind === "GatewayClass";
  const reference = isClass ? object.parametersRef : object.infrastructure?.parametersRef;
  const flaw = isClass ? object.flaws?.[0] : undefined;
  if (flaw) return { ...flaw, code: INVALID_PARAMETERS, object: describe(object) };
  if (!reference) return undefined;
  const field = isClass ? ["spec", "parametersRef"] : ["spec", "infrastructure", "parametersRef"];
  const invalid = (message: string, fix: string): Problem => ({
    code: INVALID_PARAMETERS,
    object: describe(object),
    field,
    message,
    fix,
  });
  if (reference.kind !== KIND || reference.group !== CONFIGURATION_API)
    return invalid(
      "It names a kind that Albedo does not read.",
      `Use the group ${CONFIGURATION_API} and the kind ${KIND}.`,
    );
  const namespace = isClass ? reference.namespace : object.namespace;
  if (!namespace) return invalid("It has no namespace.", `Add the namespace of the ${KIND}.`);
  const named = { kind: KIND, namespace, name: reference.name } as const;
  return (
    findConfiguration(group, named) ??
    invalid(`${describe(named)} does not exist.`, "Create it, or correct the name.")
  );
}

/** The winner first, whether or not they are valid. */
export function configurationsOf(group: GatewayGroup): (Configuration | Problem)[] {
  const [ofClass, own] = [group.gatewayClass, group.gateway].map((it) => it && parametersOf(it, group));
  return compact(asWritten(ofClass).mergingMode === "prefer-gateway" ? [own, ofClass] : [ofClass, own]);
}

/** The ports on which the configurations ask for verified client certificates, even if they are invalid. */
export function mutualTlsPortsOf(group: GatewayGroup): number[] {
  const configurations = configurationsOf(group);
  // A configuration that is not found may ask for them on any port.
  if (configurations.some((it) => "code" in it)) return uniq(group.listeners.map(({ port }) => port));
  const entries = configurations
    .flatMap((it) => [asWritten(it).listenerConfigurations ?? []].flat().toReversed())
    .filter((entry) => typeof entry?.protocolPort === "string");
  return uniqBy(entries, (entry) => entry.protocolPort).flatMap((entry) => {
    const [protocol, port] = entry.protocolPort.split(":");
    return protocol === "HTTPS" && entry.mutualAuthentication?.mode === "verify" ? [Number(port)] : [];
  });
}

/** Nothing in the result has been checked. */
function asWritten(found: Configuration | Problem | undefined): Partial<LoadBalancerFields> {
  return found && "spec" in found ? found.spec : {};
}
