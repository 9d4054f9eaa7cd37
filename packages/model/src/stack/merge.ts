// What a set of contributions asks of the ALB together. Both the checks and the spec start from the result.

import type { LoadBalancerSpec } from "../spec/alb.ts";
import type { Attached } from "../spec/attachment.ts";
import { uniqueBy } from "../spec/collections.ts";
import {
  inGroupOrder,
  versionOn,
  type Contribution,
  type DeclaredTargetGroup,
} from "../spec/contribution.ts";
import type { Lookup } from "../spec/facts.ts";
import { hasHttpsPort, hasListener, hasPort, isHttps, type ListenPort } from "../spec/ports.ts";
import type { Settings } from "../spec/settings.ts";
import {
  mergedValue,
  settingsReader,
  type MemberSettings,
  type ReadSetting,
} from "../spec/shared-settings.ts";
import { isUsable } from "./attached/listeners.ts";
import { withoutNeedless } from "./certificates/listener.ts";
import {
  untrustedCertificatesOf,
  withoutOverruled,
  type UntrustedCertificate,
} from "./certificates/untrusted.ts";
import { countsAsCompact } from "./compaction/request.ts";
import type { Context } from "./context.ts";
import { hostOwnersOf, type HostOwners } from "./hosts/owners.ts";
import { withOnePerLeaf } from "./imports.ts";
import { chooseScheme, type SchemeChoice } from "./scheme.ts";
import { discoverSubnets } from "./subnets.ts";

export interface Merged extends SharedResource, SchemeChoice, Pick<LoadBalancerSpec, "ipAddressType"> {
  /** By ascending port. */
  readonly listeners: readonly Listener[];
  readonly subnets: Lookup;
  readonly unmanaged: readonly string[];
  readonly hosts?: HostOwners;
  /** Its rules and target groups count against quotas as compaction leaves them. */
  readonly isCompact: boolean;
}

export interface Listener extends ListenPort, SharedResource {
  /** Present on an HTTP listener that only redirects to this HTTPS port, and so has no rules. */
  readonly redirectPort?: number;
  /** Present if another tool owns the listener. A redirect then takes rules. */
  readonly attached?: Attached;
  readonly untrusted: readonly UntrustedCertificate[];
  /** Present with --host-ownership=enforce. */
  readonly hosts?: HostOwners;
}

/** The members that share a resource, in group order, and their merged settings. A listener has each as `versionOn` gives it. */
export interface SharedResource {
  readonly members: readonly Contribution[];
  readonly read: ReadSetting;
}

export function merge(contributions: Iterable<Contribution>, context: Context): Merged {
  const { settings, live, attached, stack } = context;
  const real = inGroupOrder(contributions);
  const group = sharedBy([...real, ...context.assumed.map((it) => limitedTo(real, it))], settings);
  const { members, read } = group;
  const { scheme, schemeHold }: SchemeChoice = attached
    ? { scheme: attached.alb?.scheme ?? read("scheme") }
    : chooseScheme(read("scheme"), context);
  // When the member that asked for dual-stack leaves, its siblings' IPv6 targets must stay reachable.
  const ipAddressType =
    (attached?.alb?.ipAddressType as Merged["ipAddressType"] | undefined) ??
    mergedValue("ipAddressType", settingsOf(members)) ??
    (members.some(hasIpv6Targets) ? "dualstack" : "ipv4");
  const chosenSubnets = attached
    ? (attached.alb?.subnets ?? [])
    : (read("subnets") ?? live.find((each) => each.scheme === scheme)?.subnets);

  const hosts = hostOwnersOf(real, context);
  const redirectPort = read("sslRedirect");
  const ports = members.flatMap((member) => (member.opensNoPort ? [] : member.ports));
  const listeners = uniqueBy(ports, ({ port }) => port)
    .filter((listener) => isUsable(listener, context))
    .sort((a, b) => a.port - b.port)
    .map((listener) => {
      const listening = members
        .filter((it) => it.member === stack.parent || hasPort(it.ports, listener.port))
        .map((version) => versionOn(listener.port, version));
      const untrusted = isHttps(listener) ? untrustedCertificatesOf(listening, hosts, context) : [];
      const allowed = withoutOverruled(listening, untrusted);
      const shared = withoutNeedless(sharedBy(allowed, settings).read, allowed, listener.port, context);
      return {
        ...listener,
        members: listening,
        untrusted,
        read: withOnePerLeaf(shared, context.imports),
        redirectPort: isHttps(listener) ? undefined : redirectPort,
        attached,
        ...(hosts?.isEnforced && { hosts }),
      };
    });

  return {
    ...group,
    scheme,
    schemeHold,
    ipAddressType,
    listeners,
    subnets: chosenSubnets ? { ids: chosenSubnets } : discoverSubnets({ scheme, ipAddressType }, context),
    unmanaged: unmanagedOnAlb(members, context),
    hosts,
    isCompact: countsAsCompact(real, context),
  };
}

export function sharedBy(members: readonly Contribution[], settings: Settings): SharedResource {
  return { members, read: settingsReader([members[0]?.overrides ?? {}, ...settingsOf(members)], settings) };
}

export function unmanagedBy(members: readonly Contribution[], settings: Settings): string[] {
  return [...settings.unmanagedAttributes, ...sharedBy(members, settings).read("unmanagedAttributes")];
}

/** Where the stack has a parent, no other member may take the ALB's attributes out of Albedo's hands. */
export function unmanagedOnAlb(members: readonly Contribution[], { stack, settings }: Context): string[] {
  return unmanagedBy(
    members.filter(({ member }) => member === (stack.parent ?? member)),
    settings,
  );
}

export function isIpv6Group({ backend }: DeclaredTargetGroup): boolean {
  return backend.ipAddressType === "ipv6";
}

export function hasIpv6Targets({ targetGroups }: Contribution): boolean {
  return targetGroups.some(isIpv6Group);
}

/** AWS allows HTTP2 and GRPC only behind an HTTPS listener. */
export function needsHttps({ protocolVersion }: DeclaredTargetGroup): boolean {
  return protocolVersion !== "HTTP1";
}

/** AWS creates no HTTPS listener without a certificate. An attached one has its owner's. */
export function lacksCertificate(listener: Listener): boolean {
  return isHttps(listener) && !listener.attached && listener.read("certificates").length === 0;
}

function settingsOf(members: readonly Contribution[]): MemberSettings[] {
  return members.map(({ settings }) => settings);
}

/** A refused member's guards create no listener, and redirect only to a listener that a valid member has. */
function limitedTo(members: readonly Contribution[], guards: Contribution): Contribution {
  if (guards.ports.length === 0) return guards;
  const served = members.flatMap(({ ports }) => ports);
  const ports = guards.ports.filter((it) => hasListener(served, it));
  const { sslRedirect, ...others } = guards.settings;
  const canRedirect = sslRedirect && hasHttpsPort(served, sslRedirect.value);
  return { ...guards, ports, settings: canRedirect ? guards.settings : others };
}
