// Works out which security groups must admit traffic to one target group's targets.
import { asSet } from "@albedo/engine";
import { memberOf, type InboundRule, type Tags, type Target } from "@albedo/model";
import { groupsForTargets, trackGroups } from "../cache/associated-groups.ts";
import type { Cloud } from "../cache/cloud.ts";
import { targetHealth } from "../cache/health.ts";
import { securityGroups } from "../cache/inventory.ts";
import { hasTags } from "../cache/tags.ts";
import { cachedInterfaces, readInterfaceOf, type NetworkInterface } from "../cache/network-interfaces.ts";
import { CLUSTER_TAG_PREFIX, type Access, type Grant } from "../plan/cluster/node-rules.ts";

export interface AccessInput {
  readonly arn: string;
  /** One for each target source of the target group. */
  readonly demands: readonly {
    readonly inboundRules: readonly InboundRule[];
    readonly targets: readonly Target[];
  }[];
  /** Wanted targets that need no security group rule. */
  readonly external?: readonly Target[];
  /** Other clusters register targets too. */
  readonly isShared: boolean;
  /** These tags and the cluster's tag select one of an interface's security groups. */
  readonly groupTags: Tags;
  readonly previous: Access | undefined;
}

export async function accessFor(cloud: Cloud, input: AccessInput): Promise<Access> {
  const { arn, demands, external = [], isShared, groupTags, previous } = input;
  const since = cloud.clock.monotonic();
  const errors = new Set<string>();
  const grants: Grant[] = [];
  const noteError = (error: Error): void => void errors.add(error.message);
  const admit = (group: string, targets: readonly Target[], rule: InboundRule): void => {
    const { source, protocol, port } = rule;
    if (port === "all") return void grants.push({ group, source, protocol, fromPort: 0, toPort: 65_535 });
    const numbers = new Set<number>();
    for (const target of targets) {
      const number = numberOf(port, target);
      if (number !== undefined) numbers.add(number);
      else if (typeof port === "object")
        errors.add(`The pod at ${target.id} has no port named ${JSON.stringify(port.name)}. Name one so.`);
    }
    for (const number of numbers) grants.push({ group, source, protocol, fromPort: number, toPort: number });
  };
  await Promise.all(
    demands
      .filter(({ inboundRules }) => inboundRules.length > 0)
      .map(async ({ targets, inboundRules }) => {
        const admitAll = async ([found, some]: [NetworkInterface, Target[]]): Promise<void> => {
          const group = await groupToOpen(cloud, found, groupTags, since);
          for (const rule of inboundRules) admit(group, some, rule);
        };
        const interfaces = await byInterface(cloud, targets, since, noteError);
        await Promise.all([...interfaces].map((it) => admitAll(it).catch(noteError)));
      }),
  );

  // A draining target still serves, but its pod is gone, so its interface cannot be found. It keeps its grants.
  const registered = cloud.peek(targetHealth, arn);
  const isWanted = memberOf(external.concat(...demands.map(({ targets }) => targets)));
  const isExact =
    errors.size === 0 &&
    !!registered &&
    registered.every((it) => (isShared && it.state !== "draining") || isWanted(it));
  const sources = new Set(demands.flatMap(({ inboundRules }) => inboundRules.map(({ source }) => source)));
  const kept = isExact ? [] : (previous?.grants ?? []).filter(({ source }) => sources.has(source));
  return {
    grants: asSet([...grants, ...kept]),
    isComplete: isExact || (errors.size === 0 && (previous?.isComplete ?? false)),
    errors: [...errors].toSorted(),
  };
}

/** Most interfaces are in the cache, and a promise for each of thousands of targets would be costly. */
async function byInterface(
  cloud: Cloud,
  targets: readonly Target[],
  since: number,
  noteError: (error: Error) => void,
): Promise<Map<NetworkInterface, Target[]>> {
  const groups = new Map<NetworkInterface, Target[]>();
  const add = (found: NetworkInterface | undefined, target: Target): void => {
    if (!found) return;
    if (!groups.has(found)) groups.set(found, []);
    groups.get(found)?.push(target);
  };
  const reads: Promise<void>[] = [];
  const cachedInterfaceOf = cachedInterfaces(cloud);
  for (const target of targets) {
    try {
      const cached = cachedInterfaceOf(target);
      if (cached) add(cached, target);
      else reads.push(readInterfaceOf(cloud, target, since).then((found) => add(found, target), noteError));
    } catch (error) {
      noteError(error as Error);
    }
  }
  await Promise.all(reads);
  return groups;
}

function numberOf(port: InboundRule["port"], target: Target): number | undefined {
  if (typeof port === "object") return target.namedPorts?.find(({ name }) => name === port.name)?.port;
  return typeof port === "number" ? port : target.port;
}

async function groupToOpen(
  cloud: Cloud,
  { id, securityGroups: attached }: NetworkInterface,
  groupTags: Tags,
  since: number,
): Promise<string> {
  const tag = CLUSTER_TAG_PREFIX + cloud.clusterName;
  for (const freshness of [0, since]) {
    const listed = await cloud.read(securityGroups, cloud.vpcId, freshness);
    const unlisted = attached.filter((group) => !listed.some(({ handle }) => handle === group));
    // A security group that a fresh listing lacks may have been created in another VPC.
    if (freshness > 0) await trackGroups(cloud, unlisted, since);
    const all = unlisted.length > 0 ? await groupsForTargets(cloud, freshness) : listed;
    const known = all.filter(({ handle }) => attached.includes(handle));
    const [chosen, rival] =
      attached.length === 1
        ? known
        : known.filter(({ tags }) => Object.hasOwn(tags, tag) && hasTags(tags, groupTags));
    if (chosen && !rival) return chosen.handle;
  }
  const wanted = [tag, ...Object.entries(groupTags).map((pair) => pair.join("="))];
  throw new Error(
    `Interface ${id} has the security groups ${attached.join(", ")}, so it is unclear which should admit the ALB. ` +
      `Give exactly one of them the tag ${wanted.join(" and the tag ")}.`,
  );
}
