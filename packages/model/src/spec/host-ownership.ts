// Which namespaces may serve a host. A host here is a DNS name, or a wildcard such as `*.example.com`.

import type { MemberId } from "./alb.ts";

/** A namespace, and the host that it is given. Without `host`, it is given every host of whoever gives it. */
export interface HostGrant {
  readonly host?: string;
  readonly namespace: string;
}

/** What operators say about hosts. It holds for the whole cluster, as DNS does. */
export interface HostRules {
  /** A wildcard here also gives every host under it. The most specific host counts. */
  readonly owners: readonly Required<HostGrant>[];
  /** The namespaces with which every host is shared. */
  readonly sharedWith: readonly string[];
}

/**
 * - `holder`: the member is served on the host, and no other namespace is known to have been served earlier.
 * - `later`: the member is served on the host, and came after its owner.
 * - `presumed`: the member has a load balancer and names the host, but no record says what is served.
 * - `asking`: the member names the host, and is not served on it.
 */
export type Standing = "holder" | "later" | "presumed" | "asking";

export interface HostClaim {
  readonly host: string;
  readonly member: MemberId;
  readonly standing: Standing;
  /** The namespaces with which the member shares the host. */
  readonly sharedWith: readonly string[];
  /** When the member was created, in the API server's format, which sorts by time. */
  readonly createdAt?: string;
}

type HostsByNamespace = Readonly<Record<string, readonly string[]>>;

/** The hosts that a stack's versions name and do not own. Only these are recorded: all others are their namespace's. */
export interface UnownedHosts {
  /** The versions' rules for these hosts are served. */
  readonly served: HostsByNamespace;
  /** The versions' rules for these hosts are left out. */
  readonly leftOut: HostsByNamespace;
}
