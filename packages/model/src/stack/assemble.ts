import { uniq } from "es-toolkit";
import { partsOf } from "../routing/split.ts";
import type {
  AlbSpec,
  Attributes,
  ListenerSpec,
  LoadBalancerSpec,
  Resource,
  SecurityGroupSpec,
  TargetGroupSpec,
} from "../spec/alb.ts";
import {
  listenerAttributes,
  loadBalancerAttributes,
  targetGroupAttributes,
} from "../spec/attributes/rows.ts";
import { completeAttributes } from "../spec/attributes/table.ts";
import { servedMembers, type Contribution } from "../spec/contribution.ts";
import { loadBalancerName, managedSecurityGroup } from "../spec/identity.ts";
import { isHttps } from "../spec/ports.ts";
import type { Settings } from "../spec/settings.ts";
import {
  allowedSources,
  attributesKeyOf,
  CAPACITY_UNITS,
  NO_WEB_ACL,
  webAclOf,
  type ReadSetting,
} from "../spec/shared-settings.ts";
import { isIpv6 } from "../spec/syntax.ts";
import { withDefaultTags } from "../spec/tags.ts";
import { ownersListenerOn } from "./attached/listeners.ts";
import { sourceSecurityGroupOf } from "./attached/members.ts";
import { defaultCertificateOf } from "./certificates/listener.ts";
import type { Context } from "./context.ts";
import {
  lacksCertificate,
  sharedBy,
  unmanagedBy,
  type Listener,
  type Merged,
  type SharedResource,
} from "./merge.ts";
import type { RoutedListener } from "./routing.ts";
import { sharedTags } from "./shared-tags.ts";
import { NOWHERE } from "./tighten.ts";

const NO_ATTRIBUTES: Attributes = { declared: {}, defaults: {}, passthrough: {} };

/** Undefined if no subnets were found for the ALB. */
export function assemble(
  merged: Merged,
  listeners: readonly RoutedListener[],
  context: Context,
): AlbSpec | undefined {
  const { settings, stack, attached } = context;
  const { scheme, ipAddressType, subnets, read, unmanaged } = merged;
  if (!("ids" in subnets)) return undefined;
  const { securityGroups, ...security } = securityOf(merged, context);
  const routing = {
    targetGroups: servedMembers(merged.members).flatMap((version) => targetGroupSpecsOf(version, settings)),
    listeners: listeners
      .filter(({ listener }) => !lacksCertificate(listener))
      .map((routed) => listenerOf(routed, merged, context)),
  };
  if (attached) {
    const { attachment, alb } = attached;
    const loadBalancer = {
      askedBy: merged.members.map(({ member }) => member),
      name: alb?.name ?? attachment.loadBalancer,
      scheme,
      ipAddressType,
      subnets: subnets.ids,
      securityGroups,
      unmanagedSecurityGroups: [],
      attributes: NO_ATTRIBUTES,
      tags: {},
    };
    return { attachment, loadBalancer, ...security, ...routing };
  }
  return {
    loadBalancer: {
      ...resourceOf(merged, context),
      name:
        read("loadBalancerName") ??
        stack.names?.loadBalancer(scheme) ??
        loadBalancerName(settings.clusterName, stack.id, scheme),
      scheme,
      ipAddressType,
      subnets: subnets.ids,
      securityGroups,
      unmanagedSecurityGroups: read("unmanagedSecurityGroups").filter(
        (id) => !read("securityGroups").includes(id),
      ),
      ...addOnsOf(read, settings),
      attributes: completeAttributes(loadBalancerAttributes, {
        subject: merged,
        declared: read("attributes"),
        unmanaged,
      }),
    },
    ...security,
    ...routing,
  };
}

function addOnsOf(
  read: ReadSetting,
  settings: Settings,
): Pick<LoadBalancerSpec, "customerOwnedIpv4Pool" | "ipamPool" | "capacityUnits" | "webAcl" | "shield"> {
  const customerOwnedIpv4Pool = read("customerOwnedIpv4Pool");
  const ipamPool = read("ipamPool");
  const units = settings.featureGates.LBCapacityReservation ? read("capacity")[CAPACITY_UNITS] : undefined;
  const webAcl = settings.enableWafv2 ? webAclOf(read) : undefined;
  const shield = settings.enableShield ? read("shield") : undefined;
  return {
    ...(customerOwnedIpv4Pool !== undefined && { customerOwnedIpv4Pool }),
    ...(ipamPool !== undefined && { ipamPool: ipamPool || null }),
    ...(units !== undefined && { capacityUnits: Number(units) }),
    ...(webAcl !== undefined && { webAcl: webAcl === NO_WEB_ACL ? null : webAcl }),
    ...(shield !== undefined && { shield }),
  };
}

function resourceOf(of: SharedResource, context: Context, port?: number): Resource {
  const tags = withDefaultTags(sharedTags(of, context, port), context.settings);
  return { askedBy: of.members.map(({ member }) => member), tags };
}

export function securityOf(
  merged: Merged,
  context: Context,
): Pick<AlbSpec, "securityGroup" | "trafficSource"> & Pick<LoadBalancerSpec, "securityGroups"> {
  if (context.attached) {
    const { attachment, alb, lastSourceId } = context.attached;
    const id = attachment.sourceSecurityGroup && (sourceSecurityGroupOf(attachment, alb) ?? lastSourceId);
    return { securityGroups: [], ...(id && { trafficSource: { id } }) };
  }
  const hasBackend = context.settings.enableBackendSecurityGroup;
  const given = merged.read("securityGroups").map((id) => ({ id }));
  if (given.length === 0) {
    const securityGroup = securityGroupOf(merged, context);
    return hasBackend
      ? { securityGroup, securityGroups: ["managed", "backend"], trafficSource: "backend" }
      : { securityGroup, securityGroups: ["managed"], trafficSource: "managed" };
  }
  return hasBackend && merged.read("manageBackendRules")
    ? { securityGroups: [...given, "backend"], trafficSource: "backend" }
    : { securityGroups: given };
}

function securityGroupOf(merged: Merged, context: Context): SecurityGroupSpec {
  const { settings, stack } = context;
  const leaving = merged.members.filter(({ closedPorts }) => closedPorts);
  const orEveryone = (named: readonly string[] | undefined): readonly string[] =>
    (named ?? ["0.0.0.0/0", "::/0"]).filter((source) => merged.ipAddressType !== "ipv4" || !isIpv6(source));
  const inbound = merged.listeners.flatMap(({ port, read }) => {
    const former = leaving.filter(({ closedPorts }) => closedPorts?.includes(port));
    const named = [read, sharedBy(former, settings).read]
      .map(allowedSources)
      .find(({ length }) => length > 0);
    // A parent says "no client" with an empty list, for which LBC makes no rule.
    const sources = orEveryone(named).filter((source) => stack.parent === undefined || source !== NOWHERE);
    return sources.map((source) => ({ port, source }));
  });
  const cidrs = (): string[] => uniq(inbound.map(({ source }) => source).filter((it) => it.includes("/")));
  return {
    ...resourceOf(merged, context),
    ...managedSecurityGroup(settings.clusterName, stack.id),
    ...(stack.names && { name: stack.names.securityGroup }),
    inbound,
    ...(merged.read("allowsIcmp") && { icmpSources: cidrs() }),
  };
}

export function targetGroupSpecsOf(version: Contribution, settings: Settings): TargetGroupSpec[] {
  const unmanaged = unmanagedBy([version], settings);
  return version.targetGroups.map((group) => ({
    ...group,
    askedBy: [version.member],
    tags: withDefaultTags(group.tags, settings),
    attributes: completeAttributes(targetGroupAttributes, {
      subject: group,
      declared: group.attributes,
      unmanaged,
    }),
  }));
}

function listenerOf(
  { listener, routes, defaultActions }: RoutedListener,
  { unmanaged, scheme }: Merged,
  context: Context,
): ListenerSpec {
  const { settings } = context;
  const { port, protocol, members, read } = listener;
  const tags = new Map(
    members.map((version) => [
      version.member,
      withDefaultTags(sharedBy([version], settings).read("tags"), settings),
    ]),
  );
  return {
    ...resourceOf(listener, context, port),
    port,
    protocol,
    ...(isHttps(listener) && tlsOf(listener, settings)),
    ...(isHttps(listener) &&
      !listener.attached && { defaultCertificate: defaultCertificateOf(listener, scheme, context) }),
    attributes: listener.attached
      ? NO_ATTRIBUTES
      : completeAttributes(listenerAttributes, {
          subject: listener,
          declared: read(attributesKeyOf(listener)),
          unmanaged,
        }),
    rules: routes.flatMap(({ member, conditions, actions, transforms, isForOwnedHost, tags: own }) => {
      const resource = {
        askedBy: [member],
        tags: own ? withDefaultTags(own, settings) : (tags.get(member) ?? settings.defaultTags),
      };
      return partsOf(conditions).map((part) => ({
        ...resource,
        conditions: part,
        actions,
        ...(transforms && { transforms }),
        ...(isForOwnedHost && { isForOwnedHost }),
      }));
    }),
    defaultActions,
  };
}

export function tlsOf(
  { port, read, attached }: Listener,
  { featureGates }: Settings,
): Pick<ListenerSpec, "sslPolicy" | "certificates" | "mutualAuthentication"> {
  const certificates = read("certificates");
  if (attached) {
    const owners = ownersListenerOn(attached.alb, port)?.certificates ?? [];
    return { certificates: certificates.filter((arn) => !owners.includes(arn)) };
  }
  const tls = { sslPolicy: read("sslPolicy"), certificates };
  const entry = read("mutualAuthentication").find((each) => each.port === port);
  if (entry === undefined) {
    return featureGates.EnhancedDefaultBehavior ? { ...tls, mutualAuthentication: { mode: "off" } } : tls;
  }
  const { port: _port, ...mutualAuthentication } = entry;
  return { ...tls, mutualAuthentication };
}
