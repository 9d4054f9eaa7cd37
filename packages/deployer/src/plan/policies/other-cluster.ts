// Under a mistyped --cluster-name no ALB bears this cluster's tag, so every stack would get a second ALB and a new
// hostname. The members' addresses show that. A restore into a cluster with a new name looks the same, so it is a hold.
import { kindOfStack, stackIdOf, TAG, tokenFor, type Hold, type Member, type MemberId } from "@albedo/model";
import { loadBalancers } from "../../cache/inventory.ts";
import type { AwsReader } from "../../cache/snapshot.ts";
import { elbTags } from "../../cache/tags.ts";
import { idsOf, type PlanInput } from "../input.ts";
import { hasApproved, holdForApproval } from "../policy.ts";

/** The cluster whose ALB serves a stack that has no ALB of this cluster's. */
export interface OtherCluster {
  readonly clusterName: string;
  /** The members that have such an ALB's address. */
  readonly members: readonly MemberId[];
  /** One for each member, or none once the new ALB is approved. */
  readonly holds: readonly Hold[];
}

/** It costs no call: discovery has read every ALB's tags. */
export function otherClusterOf(input: PlanInput, aws: AwsReader): OtherCluster | undefined {
  const { stack, settings } = input;
  const { members } = stack;
  if (aws.owned.loadBalancers.length > 0 || members.every(({ hostnames }) => hostnames.length === 0))
    return undefined;
  const byHostname = new Map(aws.require(loadBalancers, aws.vpcId).map((it) => [it.hostname, it]));
  const served = members.flatMap((member) => {
    const alb = byHostname.get(member.hostnames[0]?.toLowerCase() ?? "");
    const tags = (alb && aws.peek(elbTags, alb.handle)) ?? {};
    const [clusterName, stackId] = [tags[TAG.cluster], stackIdOf(stack.source.ownership, tags)];
    const isOthers = alb && stackId && clusterName && clusterName !== settings.clusterName;
    return isOthers ? [{ member, name: alb.name, clusterName, stackId }] : [];
  });
  // A member that comes from some other stack's ALB must not hold up its new siblings.
  const affected = served.filter(({ stackId }) => stackId === stack.id || served.length === members.length);
  const [first] = affected;
  if (!first) return undefined;

  const { name, clusterName } = first;
  const addressed = affected.map(({ member }) => member);
  const deciders = addressed.filter(({ id }) => id === (stack.parent ?? id));
  const token = tokenFor("cluster name", clusterName, settings.clusterName);
  const approved = new Set(deciders.filter((it) => hasApproved(input, it, token)).map((it) => it.namespace));
  const awaited = stack.operatorApprovals.includes(token)
    ? []
    : deciders.filter((it) => !approved.has(it.namespace));
  const kind = kindOfStack(stack.id);
  const reason =
    `This ${kind}'s address belongs to the ALB ${name} of cluster ${clusterName}, but --cluster-name is ${settings.clusterName}. ` +
    `If that is a mistake, correct it. If this is a new cluster, the ${kind} needs an ALB of its own, with a new hostname` +
    (stack.parent === undefined
      ? ", and each of its namespaces must approve that, or an operator on the IngressClass."
      : ".");
  const holdFor = ({ id, namespace }: Member): Hold[] => {
    const approver = awaited.find((it) => it.namespace === namespace) ?? awaited[0];
    return approver ? [holdForApproval(input, id, { token, reason, approver: approver.id })] : [];
  };
  return { clusterName, members: idsOf(addressed), holds: members.flatMap(holdFor) };
}
