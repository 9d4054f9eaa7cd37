// The version of the Gateway itself: the settings of its ALB, from its own and its class's LoadBalancerConfiguration.

import { compact, uniq } from "es-toolkit";
import { uniqueBy } from "../../../spec/collections.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import type { Lookup } from "../../../spec/facts.ts";
import {
  CAPACITY_UNITS,
  type MemberSettings,
  type PortAuthentication,
} from "../../../spec/shared-settings.ts";
import { externalTagsIn } from "../../../spec/tags.ts";
import type { TextMap } from "../../../spec/text.ts";
import type { Resolved } from "../../../stack/source.ts";
import { NOWHERE } from "../../../stack/tighten.ts";
import { findArn } from "../../common/lookups.ts";
import {
  findSecurityGroups,
  findSubnets,
  findUnmanagedSecurityGroups,
  selectSubnets,
} from "../../common/network.ts";
import { Report } from "../../common/report.ts";
import { annotationField, reader } from "../../ingress/annotations/read.ts";
import { markedAsOff } from "../add-ons.ts";
import { checkObject } from "../annotations.ts";
import { defaultsOf, layersOf, type Layer } from "../configuration/layers.ts";
import type { ListenerFields, LoadBalancerFields } from "../configuration/load-balancer.ts";
import { INVALID_PARAMETERS } from "../fields.ts";
import { isOwnClass } from "../groups.ts";
import { describe } from "../objects.ts";
import { ORDER, settingsFrom, type GatewayVersion } from "../version.ts";
import { NO_ROUTES, type GatewayContext } from "./context.ts";

type Name = keyof LoadBalancerFields;

const EVERYONE = ["0.0.0.0/0", "::/0"];

export function resolveGateway(context: GatewayContext): Resolved {
  const { id, gateway, gatewayClass } = context.group;
  const report = new Report(id);
  checkObject(gateway, report);
  if (isOwnClass(gatewayClass)) checkObject(gatewayClass, report);
  if (gateway.asksForAddresses) report.error(NO_ADDRESSES);
  if (gateway.tls?.backend) report.warn(NO_BACKEND_CERTIFICATE);
  const layers = layersOf(context.group, report);
  const entries = uniqueBy(
    layers.toReversed().flatMap(({ fields }) => fields.listenerConfigurations ?? []),
    ({ protocolPort }) => protocolPort,
  );
  const byPort = entries.filter(isHttps).flatMap((entry) => {
    const settings = tlsSettingsOf(entry);
    return Object.keys(settings).length > 0 ? [[portOf(entry), settings] as const] : [];
  });
  const targetGroupDefaults = layers.flatMap((layer) => defaultsOf(layer, context.group, report) ?? []);
  const draft: GatewayVersion = {
    member: id,
    uid: gateway.uid,
    order: ORDER.gateway,
    settings: { ...markedAsOff(gateway), ...settingsOf(layers, entries, context, report) },
    ...(byPort.length > 0 && { settingsByPort: Object.fromEntries(byPort) }),
    ports: [],
    ...NO_ROUTES,
    ...(targetGroupDefaults.length > 0 && { targetGroupDefaults }),
  };
  return {
    draft,
    candidate: report.errorCodes.size === 0 ? draft : undefined,
    diagnostics: report.diagnostics,
  };
}

function settingsOf(
  layers: readonly Layer[],
  entries: readonly ListenerFields[],
  context: GatewayContext,
  report: Report,
): MemberSettings {
  const { settings, facts, group } = context;
  const layerWith = (name: Name): Layer | undefined =>
    layers.find(({ fields }) => fields[name] !== undefined);
  const given = <N extends Name>(name: N): LoadBalancerFields[N] | undefined => layerWith(name)?.fields[name];
  const byKey = (name: "tags" | "loadBalancerAttributes"): TextMap | undefined =>
    layerWith(name) &&
    Object.fromEntries(layers.toReversed().flatMap(({ fields }) => Object.entries(fields[name] ?? {})));
  const about = (name: Name): Pick<Problem, "object" | "field"> => {
    const layer = layerWith(name);
    return { object: layer && describe(layer.configuration), field: ["spec", name] };
  };
  const found = (place: Pick<Problem, "object" | "field">, lookup: Lookup): readonly string[] | undefined => {
    if (!("ids" in lookup)) report.error({ ...lookup, ...place, recheck: true });
    return "ids" in lookup && lookup.ids.length > 0 ? lookup.ids : undefined;
  };

  const ipAddressType = given("ipAddressType") ?? "ipv4";
  const [named, selector] = [given("loadBalancerSubnets"), given("loadBalancerSubnetsSelector")];
  const selecting = { selectedBy: "this field selects", field: "the selector" };
  const subnets = named?.length
    ? found(about("loadBalancerSubnets"), findSubnets(named, context, "loadBalancerSubnets"))
    : selector &&
      found(about("loadBalancerSubnetsSelector"), selectSubnets(selector, ipAddressType, context, selecting));

  const [ranges, prefixLists] = [given("sourceRanges"), given("securityGroupPrefixes")];
  const isOpenBesideLists = !ranges && Boolean(prefixLists?.length);
  if (given("securityGroups")?.length) {
    for (const name of ["sourceRanges", "securityGroupPrefixes", "enableICMP"] as const)
      if (given(name)) report.warn({ ...ONLY_IN_OWN_GROUP, ...about(name) });
  } else if (isOpenBesideLists) report.warn({ ...OPEN_BESIDE_LISTS, ...about("securityGroupPrefixes") });
  // To the rest of the model, no source at all means every client.
  const admitsNobody = ranges?.length === 0 && !prefixLists?.length;

  const tags = byKey("tags");
  const external = tags && externalTagsIn(tags, settings);
  if (external) report.error({ ...external, code: INVALID_PARAMETERS, ...about("tags") });

  const mutualAuthentication = entries.filter(isHttps).flatMap((entry): PortAuthentication[] => {
    const rule = entry.mutualAuthentication && { ...entry.mutualAuthentication, port: portOf(entry) };
    if (rule?.mode !== "verify") return rule ? [rule] : [];
    const store = findArn("trustStores", rule.trustStore, facts);
    if ("arn" in store) return [{ ...rule, trustStore: store.arn }];
    const isUsed = group.listeners.some((it) => `${it.protocol}:${it.port}` === entry.protocolPort);
    const owner = layers.find(({ fields }) => fields.listenerConfigurations?.includes(entry));
    const place = {
      object: owner && describe(owner.configuration),
      field: ["spec", "listenerConfigurations"],
    };
    report[isUsed ? "error" : "warn"]({ ...store, ...place, recheck: true });
    return [];
  });

  const annotation = reader([group.gateway.annotations], settings);
  const unmanagedGroups = [...settings.unmanagedSecurityGroups, ...annotation(UNMANAGED_GROUPS)];
  const unmanagedAttributes = annotation("albedo.ingress/unmanaged-attributes");
  const units = given("minimumLoadBalancerCapacity");
  return settingsFrom({
    loadBalancerName: given("loadBalancerName"),
    scheme: given("scheme"),
    // These two are always set. Else a route's IPv6 backend would make the ALB dual-stack, and a flag for Ingresses would count.
    ipAddressType,
    manageBackendRules: given("manageBackendSecurityGroupRules") ?? false,
    subnets,
    securityGroups: found(about("securityGroups"), findSecurityGroups(given("securityGroups") ?? [], facts)),
    unmanagedSecurityGroups: found(
      { field: annotationField(UNMANAGED_GROUPS) },
      findUnmanagedSecurityGroups(unmanagedGroups, facts),
    ),
    unmanagedAttributes: unmanagedAttributes.length > 0 ? unmanagedAttributes : undefined,
    customerOwnedIpv4Pool: given("customerOwnedIpv4Pool"),
    ipamPool: given("ipv4IPAMPoolId"),
    inboundCidrs: admitsNobody ? [NOWHERE] : isOpenBesideLists ? EVERYONE : ranges && uniq(ranges),
    prefixLists: prefixLists && uniq(prefixLists),
    allowsIcmp: given("enableICMP"),
    attributes: byKey("loadBalancerAttributes"),
    tags,
    webAcl: given("wafV2"),
    shield: given("shieldConfiguration"),
    capacity: units === undefined ? undefined : { [CAPACITY_UNITS]: String(units) },
    mutualAuthentication: mutualAuthentication.length > 0 ? mutualAuthentication : undefined,
    ...Object.fromEntries(
      entries.map((it) => [`listenerAttributes.${it.protocolPort.replace(":", "-")}`, it.listenerAttributes]),
    ),
  });
}

function tlsSettingsOf({ defaultCertificate, certificates, sslPolicy }: ListenerFields): MemberSettings {
  const all = uniq(compact([defaultCertificate, ...certificates]));
  return settingsFrom({ certificates: all.length > 0 ? all : undefined, sslPolicy });
}

function isHttps({ protocolPort }: ListenerFields): boolean {
  return protocolPort.startsWith("HTTPS:");
}

function portOf({ protocolPort }: ListenerFields): number {
  return Number(protocolPort.split(":")[1]);
}

const UNMANAGED_GROUPS = "albedo.ingress/unmanaged-security-groups";

const NO_ADDRESSES: Problem = {
  code: "UnsupportedAddress",
  field: ["spec", "addresses"],
  message: "An ALB cannot be given an address. AWS chooses its DNS name.",
  fix: "Remove the field.",
};

const NO_BACKEND_CERTIFICATE: Problem = {
  code: "UnusedField",
  field: ["spec", "tls", "backend"],
  message: "This field has no effect, because an ALB shows no certificate to a backend.",
  fix: "Remove it.",
};

const OPEN_BESIDE_LISTS = {
  code: "OpenToEveryone",
  message: "Every client is admitted besides these prefix lists, because sourceRanges is absent.",
  fix: "Set sourceRanges to [] to admit only the prefix lists.",
};

const ONLY_IN_OWN_GROUP = {
  code: "UnusedField",
  message: "This field has no effect, because securityGroups names the ALB's security groups.",
  fix: "Remove it, and put the rules in those groups.",
};
