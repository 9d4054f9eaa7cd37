// Names and tags. All equal LBC's, so each controller recognises the other's resources.

import type { Scheme, SecurityGroupSpec, Tags } from "./alb.ts";
import type { Settings } from "./settings.ts";
import { shortHash } from "./text.ts";

export const TAG = { cluster: "elbv2.k8s.aws/cluster", sharedResource: "elbv2.k8s.aws/resource" } as const;

/** How a source's resources are told from everything else in AWS. Each source has tag keys of its own. */
export interface Ownership {
  /** The key of the tag whose value is the stack's id. */
  readonly stackTag: string;
  /** The key of the tag whose value tells a resource from the stack's others. */
  readonly resourceTag: string;
  /** Whether the source could have given a target group this resource tag. */
  readonly isTargetGroupId: (id: string) => boolean;
  /** If present, the stack that a tag calls `namespace/name` has the id `namespace/kind/name`. */
  readonly stackKind?: string;
}

/** The id of the stack that the tags name, if they name one of this source. */
export function stackIdOf({ stackTag, stackKind }: Ownership, tags: Tags): string | undefined {
  const value = tags[stackTag];
  return value && stackKind ? value.replace("/", `/${stackKind}/`) : value;
}

/** The inverse of `stackIdOf`. */
export function stackTagOf({ stackKind }: Ownership, stackId: string): string {
  return stackKind ? stackId.replace(`/${stackKind}/`, "/") : stackId;
}

export const RESOURCE_ID = { loadBalancer: "LoadBalancer", securityGroup: "ManagedLBSecurityGroup" } as const;

export const LONGEST_TAG_VALUE = 256;

export function trackingTags(
  ownership: Ownership,
  clusterName: string,
  stackId: string,
  resourceId: string,
): Tags {
  const { stackTag, resourceTag } = ownership;
  return {
    [TAG.cluster]: clusterName,
    [stackTag]: stackTagOf(ownership, stackId),
    [resourceTag]: resourceId,
  };
}

/** The tag keys that only Albedo may set. */
export function trackingKeys({ stackTag, resourceTag }: Ownership): string[] {
  return [TAG.cluster, stackTag, resourceTag, TAG.sharedResource];
}

type GroupNames = Pick<SecurityGroupSpec, "name" | "description">;

export function backendSecurityGroup(
  settings: Pick<Settings, "clusterName" | "defaultTags">,
): GroupNames & { identity: Tags; tags: Tags } {
  const { clusterName, defaultTags } = settings;
  return {
    name: `k8s-traffic-${sanitise(clusterName, 232)}-${shortHash(clusterName)}`,
    description: "[k8s] Shared Backend SecurityGroup for LoadBalancer",
    identity: { [TAG.cluster]: clusterName, [TAG.sharedResource]: "backend-sg" },
    tags: defaultTags,
  };
}

export function managedSecurityGroup(clusterName: string, stackId: string): GroupNames {
  return {
    name: `k8s-${namePrefix(stackId)}-${shortHash(clusterName, stackId)}`,
    description: "[k8s] Managed SecurityGroup for LoadBalancer",
  };
}

export function loadBalancerName(clusterName: string, stackId: string, scheme: Scheme): string {
  return `k8s-${namePrefix(stackId)}-${shortHash(clusterName, stackId, scheme)}`;
}

function namePrefix(stackId: string): string {
  const [first = "", second] = stackId.split("/");
  return second === undefined ? sanitise(first, 17) : `${sanitise(first, 8)}-${sanitise(second, 8)}`;
}

export function sanitise(text: string, length: number): string {
  return text.replace(/[^A-Za-z0-9]/g, "").slice(0, length);
}
