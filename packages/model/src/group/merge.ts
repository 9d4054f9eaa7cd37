// What a set of contributions asks of the ALB together. The spec and the checks on it both start here.

import { declared, reader, type Read } from "../annotations/read.ts";
import { approves, tokenFor } from "../approval.ts";
import { uniqueBy } from "../collections.ts";
import type { Context } from "../context.ts";
import { inGroupOrder, type Contribution, type DeclaredTargetGroup } from "../contribution.ts";
import type { Lookup } from "../lookups.ts";
import { discoverSubnets } from "../network.ts";
import { hasPort, isHttps, type ListenPort } from "../ports.ts";
import type { Settings } from "../settings.ts";
import type { LoadBalancerSpec, Scheme } from "../spec.ts";

export interface Merged extends Sharers, Pick<LoadBalancerSpec, "scheme" | "ipAddressType"> {
  /** By ascending port. */
  readonly listeners: readonly Listener[];
  readonly subnets: Lookup;
  readonly unmanaged: readonly string[];
  /** The scheme that is asked for, while `scheme` stays as it is for want of approval. */
  readonly heldScheme?: { readonly scheme: Scheme; readonly token: string };
}

export interface Listener extends ListenPort, Sharers {
  /** Present on an HTTP listener under ssl-redirect, which has no rules. */
  readonly redirectPort?: number;
}

/** The members that share a resource, in group order, and their merged claims. */
export interface Sharers {
  readonly members: readonly Contribution[];
  readonly read: Read;
}

export function merge(contributions: Iterable<Contribution>, context: Context): Merged {
  const { settings, live } = context;
  const group = sharers(inGroupOrder(contributions), settings);
  const { members, read } = group;
  const { scheme, heldScheme } = schemeOf(read("scheme"), context);
  // When the member that asked for dual-stack leaves, its siblings' IPv6 targets must stay reachable.
  const ipAddressType =
    declared("ip-address-type", claimsOf(members)) ?? (members.some(hasIpv6Targets) ? "dualstack" : "ipv4");
  const settled = read("subnets") ?? live.find((each) => each.scheme === scheme)?.subnets;

  const redirectPort = read("ssl-redirect");
  const ports = members.flatMap((member) => member.ports);
  const listeners = uniqueBy(ports, ({ port }) => port)
    .sort((a, b) => a.port - b.port)
    .map((listener) => {
      const listening = members.filter((member) => hasPort(member.ports, listener.port));
      return {
        ...listener,
        ...sharers(listening, settings),
        redirectPort: isHttps(listener) ? undefined : redirectPort,
      };
    });

  return {
    ...group,
    scheme,
    heldScheme,
    ipAddressType,
    listeners,
    subnets: settled ? { ids: settled } : discoverSubnets({ scheme, ipAddressType }, context),
    unmanaged: unmanagedBy(members, settings),
  };
}

export function sharers(members: readonly Contribution[], settings: Settings): Sharers {
  return { members, read: reader([members[0]?.overrides ?? {}, ...claimsOf(members)], settings) };
}

export function unmanagedBy(members: readonly Contribution[], settings: Settings): string[] {
  return [
    ...settings.unmanagedAttributes,
    ...sharers(members, settings).read("albedo.ingress/unmanaged-attributes"),
  ];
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

/** AWS makes no HTTPS listener without one. */
export function lacksCertificate(listener: Listener): boolean {
  return isHttps(listener) && listener.read("certificate-arn").length === 0;
}

function claimsOf(members: readonly Contribution[]): Contribution["claims"][] {
  return members.map(({ claims }) => claims);
}

function schemeOf(wanted: Scheme, { live, group, settings }: Context): Pick<Merged, "scheme" | "heldScheme"> {
  const published = group.members.flatMap(({ ingress }) => ingress.published.map(({ hostname }) => hostname));
  const current = live.find(({ hostname }) => published.includes(hostname)) ?? live[0];
  // A newer ALB has had its approval. Going back to an older one would destroy the one in use.
  if (!current || live.slice(live.indexOf(current)).some(({ scheme }) => scheme === wanted))
    return { scheme: wanted };
  const token = tokenFor(current.arn, wanted);
  if (group.members.some(({ ingress }) => approves(ingress, token, settings))) return { scheme: wanted };
  return { scheme: current.scheme, heldScheme: { scheme: wanted, token } };
}
