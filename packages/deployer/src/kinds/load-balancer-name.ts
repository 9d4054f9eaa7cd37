// A load balancer's name is unique in its account and region, whoever made it.
import {
  describeMember,
  kindOfStack,
  loadBalancerName,
  quote,
  TAG,
  type Scheme,
  type Tags,
} from "@albedo/model";
import { hasCode, ignoreNotFound, InputError } from "../aws/errors.ts";
import type { Cloud } from "../cache/cloud.ts";
import { stackIdIn } from "../cache/discovery.ts";
import { loadBalancers } from "../cache/inventory.ts";
import { elbTags, GONE } from "../cache/tags.ts";
import type { StateTable } from "../cache/process-state.ts";
import { retryLater } from "../cache/waits.ts";

interface Wanted {
  readonly name: string;
  readonly scheme: Scheme;
  readonly tags: Tags;
}

interface Holder {
  readonly arn: string;
  readonly isInVpc: boolean;
}

/** By name, whether a pass of this process is creating that ALB right now. */
const beingCreated: StateTable<boolean> = {};

/**
 * Runs `create` only if no other load balancer has the name. AWS answers a create that repeats a name and its
 * settings with the existing ALB, and may put the new tags on it, which would hand that ALB to this group.
 */
export async function ifNameIsFree<Result>(
  cloud: Cloud,
  wanted: Wanted,
  create: () => Promise<Result>,
): Promise<Result> {
  const { name, scheme, tags } = wanted;
  const kind = kindOfStack(stackIdIn(cloud, tags) ?? "");
  if (cloud.state.get(beingCreated, name))
    throw retryLater(cloud, `name ${name}`, `Another ${kind} is creating an ALB named ${name}.`);
  cloud.state.set(beingCreated, name, true);
  try {
    // A generated name has a hash in it, so a clash is too rare to be worth a call for every new ALB.
    const isGenerated = name === loadBalancerName(cloud.clusterName, stackIdIn(cloud, tags) ?? "", scheme);
    const holder = (await listed(cloud, name)) ?? (isGenerated ? undefined : await described(cloud, name));
    await refuseIfTaken(cloud, wanted, holder);
    return await create();
  } catch (error) {
    if (hasCode(error, "DuplicateLoadBalancerName"))
      await refuseIfTaken(cloud, wanted, await described(cloud, name));
    throw error;
  } finally {
    cloud.state.delete(beingCreated, name);
  }
}

/** The cached listing also has the ALBs that are too new for AWS's reads to show. */
async function listed(cloud: Cloud, name: string): Promise<Holder | undefined> {
  const found = (await cloud.read(loadBalancers, cloud.vpcId)).find((it) => it.name === name);
  return found && { arn: found.handle, isInVpc: true };
}

async function described(cloud: Cloud, name: string): Promise<Holder | undefined> {
  const reply = await cloud.call("DescribeLoadBalancers", { Names: [name] }).catch(ignoreNotFound);
  const [found] = reply?.LoadBalancers ?? [];
  return found && { arn: found.LoadBalancerArn ?? "", isInVpc: found.VpcId === cloud.vpcId };
}

async function refuseIfTaken(cloud: Cloud, wanted: Wanted, holder: Holder | undefined): Promise<void> {
  const tags = holder && (await cloud.read(elbTags, holder.arn, cloud.clock.monotonic()));
  if (!holder || !tags || tags === GONE) return;
  const ownGroup = stackIdIn(cloud, wanted.tags) ?? "";
  const [cluster, group] = [tags[TAG.cluster], stackIdIn(cloud, tags)];
  const isOurs = holder.isInVpc && cluster === cloud.clusterName;
  // A create whose reply was lost is repeated, and finds the group's own ALB.
  if (isOurs && group === ownGroup) return;

  const where = isOurs ? "" : ` of cluster ${quote(cluster ?? "")}${holder.isInVpc ? "" : " in another VPC"}`;
  const owner =
    cluster && group
      ? `the ALB of ${groupWords(group)}${where}`
      : `${holder.arn}, a load balancer that Albedo does not manage`;
  throw new InputError(
    `The ALB of ${groupWords(ownGroup)} cannot be named ${quote(wanted.name)}: that name is taken by ${owner}. ` +
      (kindOfStack(ownGroup) === "group"
        ? "Set another load-balancer-name, or another loadBalancerName if the class's parameters have one."
        : "Set another loadBalancerName in the LoadBalancerConfiguration."),
  );
}

function groupWords(id: string): string {
  return id.includes("/") ? describeMember(id) : `group ${id}`;
}
