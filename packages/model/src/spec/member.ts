import type { MemberId } from "./alb.ts";
import type { Hold, Problem } from "./diagnostic.ts";
import type { Settings } from "./settings.ts";
import type { TenantLimits } from "./tenant-limits.ts";

/**
 * - `active`: the member asks to be on this load balancer.
 * - `unclear`: Albedo cannot tell where the member asks to be, so it stays as it is.
 * - `moving`: the member now belongs to another stack or another controller.
 * - `deleted`: the member is being deleted.
 */
type MemberState = "active" | "unclear" | "moving" | "deleted";

/** One of the Kubernetes objects that share a load balancer. */
export interface Member {
  readonly id: MemberId;
  readonly uid: string;
  readonly namespace: string;
  readonly state: MemberState;
  /** A `deleted` member that has no finalizer. Only the record tells of it, and forgets it once it can be released. */
  readonly isGone?: true;
  /** Why the state is `unclear`. */
  readonly problem?: Problem;
  /** The stack that a `moving` member asks for. Absent if the member now belongs to another controller. */
  readonly to?: string;
  /** Present while a `moving` member may not leave without approval. */
  readonly hold?: Hold;
  /** The stack that may adopt the ALB of the member's stack. */
  readonly handsOverTo?: string;
  /** The ids of all stacks that the member has joined and not yet left. */
  readonly joined: readonly string[];
  /** The load balancer hostnames in the member's status. */
  readonly hostnames: readonly string[];
  /** The hosts for which DNS may be pointed at those hostnames, even while the member's version is refused. */
  readonly namedHosts?: readonly string[];
  /** When the member was created, in the API server's format, which sorts by time. */
  readonly createdAt?: string;
  readonly setsTags: boolean;
  /** The member names its certificates by ARN. Its version does not tell those from discovered ones. */
  readonly namesCertificates?: boolean;
  /** An operator lets the member use an ALB that another tool owns. For a `moving` member, that is its new stack's. */
  readonly isAttaching?: boolean;
  /** Absent if no operator limits the member. */
  readonly limits?: TenantLimits;
  /** How the member wants changes to be made. These count even if the rest of the member is invalid. */
  readonly requests: {
    readonly pause: boolean;
    readonly approvals: readonly string[];
    readonly retireGrace: Settings["retireGrace"];
    /** Each new value asks for the stack to be read from AWS again. */
    readonly refresh: string | undefined;
  };
}

export function namespaceOf(id: MemberId): string {
  return id.slice(0, id.indexOf("/"));
}

/** Only an Ingress's id lacks its kind, which is then `fallback`. */
export function kindOfMember(id: MemberId, fallback = "Ingress"): string {
  const [, kind, name] = id.split("/");
  return kind !== undefined && name !== undefined ? kind : fallback;
}

/** The member's Kubernetes object, such as `HTTPRoute shop/web`. */
export function describeMember(id: MemberId, fallbackKind?: string): string {
  const [namespace, second, name = second] = id.split("/");
  return `${kindOfMember(id, fallbackKind)} ${namespace}/${name}`;
}

/** Such as `group shop` or `Gateway shop/web`. */
export function describeStack(id: string): string {
  return kindOfMember(id, "") === "" ? `group ${id}` : describeMember(id);
}

/** `group`, or the kind of the stack's parent. */
export function kindOfStack(id: string): string {
  return kindOfMember(id, "group");
}

/** A member or a stack in running text. The id of an Ingress or a group needs no kind. */
export function nameOfMember(id: MemberId): string {
  return kindOfMember(id, "") === "" ? id : describeMember(id);
}

/** Like `kindOfMember`, but a listener is not called by the kind of the object that declares it. */
export function nounOfMember(id: MemberId, fallback?: string): string {
  return id.split("/").length > 3 ? "listener" : kindOfMember(id, fallback);
}
