// What an operator allows the namespaces that share a load balancer.

import type { Problem } from "./diagnostic.ts";
import type { SettingKey } from "./shared-settings.ts";

export type Capped = "rules" | "targetGroups" | "certificates" | "targets";

interface Limit {
  /** Where the operator set the limit, such as `albedo.ingress/max-rules-per-namespace of IngressClass shared`. */
  readonly origin: string;
}

/** How much one namespace may have on one load balancer. */
export interface Cap extends Limit {
  readonly most: number;
}

/** Something that only these namespaces may do. */
export interface Reservation extends Limit {
  readonly namespaces: readonly string[];
}

/** The limits that bind one member. A reservation is present only if it leaves the member's namespace out. */
export interface TenantLimits {
  readonly caps?: { readonly [Key in Capped]?: Cap };
  /** Whatever changes the load balancer for other members. */
  readonly settings?: Reservation & {
    /** The shared settings that the member gives itself. Its others come from the operator. */
    readonly own: readonly SettingKey[];
    /** Present if the member came in by a class that lacks the operator's settings for this stack. */
    readonly otherClass?: true;
  };
  /** Forwarding to a target group that the member does not declare itself. */
  readonly arnForwarding?: Reservation;
  /** The member asks for its stack in a way that only members which are already served may keep. */
  readonly closedToNewcomers?: {
    readonly problem: Problem;
    /** That way drops the operator's settings, so a member that has them may not change to it either. */
    readonly dropsOverrides: boolean;
  };
}

/** By namespace, the lowest cap that binds any of its members. */
export function capsByNamespace(
  members: readonly { readonly namespace: string; readonly limits?: TenantLimits }[],
  capped: Capped,
): Map<string, Cap> {
  const caps = new Map<string, Cap>();
  for (const { namespace, limits } of members) {
    const cap = limits?.caps?.[capped];
    if (cap && cap.most < (caps.get(namespace)?.most ?? Infinity)) caps.set(namespace, cap);
  }
  return caps;
}
