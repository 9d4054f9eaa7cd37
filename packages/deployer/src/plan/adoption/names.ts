// An adopted ALB and its resources keep their names, which a later stack of the former's id would generate again.
// AWS answers such a create with the existing resource, so that stack takes other names.
import { loadBalancerName, shortHash, sourceOfStack, sourcesFor, type AlbSpec } from "@albedo/model";
import type { PlanInput } from "../input.ts";

const HASH_LENGTH = shortHash("").length;

export function withUnadoptedNames({ stack, settings, cluster }: PlanInput, spec: AlbSpec): AlbSpec {
  if (!cluster || stack.names || sourcesFor(settings).length === 1) return spec;
  const isOthers = ({ stackId }: { readonly stackId: string }): boolean =>
    sourceOfStack(stackId) !== stack.source;
  const taken = new Set([
    ...[...cluster.loadBalancers, ...cluster.securityGroups].filter(isOthers).map(({ name }) => name),
    ...cluster.targetGroups.filter(isOthers).map(({ TargetGroupName }) => TargetGroupName),
  ]);
  const renamed = <T extends { readonly name: string }>(it: T): T =>
    taken.has(it.name) ? renamed({ ...it, name: it.name.slice(0, -HASH_LENGTH) + shortHash(it.name) }) : it;
  const { loadBalancer, securityGroup, targetGroups } = spec;
  const isGenerated =
    loadBalancer.name === loadBalancerName(settings.clusterName, stack.id, loadBalancer.scheme);
  return {
    ...spec,
    loadBalancer: isGenerated ? renamed(loadBalancer) : loadBalancer,
    securityGroup: securityGroup && renamed(securityGroup),
    targetGroups: targetGroups.map(renamed),
  };
}
