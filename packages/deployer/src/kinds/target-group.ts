import type { CreateTargetGroupInput } from "@aws-sdk/client-elastic-load-balancing-v2";
import { addressOf, type Handle, type Plan } from "@albedo/engine";
import { NEW_TARGET_GROUP_ATTRIBUTES, type Tags, type TargetGroupSpec } from "@albedo/model";
import { required } from "../aws/errors.ts";
import type { AwsReader } from "../cache/snapshot.ts";
import { listing } from "../cache/listing.ts";
import { forwardsOf } from "../rules/wire.ts";
import { targetHealth } from "../cache/health.ts";
import { targetGroups, toTargetGroup, type TargetGroup } from "../cache/inventory.ts";
import { toWireTags } from "../cache/tags.ts";
import { rulesOn, usedListeners } from "./attached.ts";
import { attributesKind, attributesTable } from "./attributes.ts";
import { theLoadBalancer } from "./load-balancer.ts";
import { confirmElbOwned, createOwned, refuseIfOthers } from "./ownership.ts";
import { defineAwsKind, type Family } from "./kind.ts";
import { tagsKind } from "./tags.ts";

const healthCheckFields = {
  HealthCheckProtocol: { change: "update" },
  HealthCheckPort: { change: "update" },
  HealthCheckPath: { change: "update" },
  HealthCheckIntervalSeconds: { change: "update" },
  HealthCheckTimeoutSeconds: { change: "update" },
  HealthyThresholdCount: { change: "update" },
  UnhealthyThresholdCount: { change: "update" },
  Matcher: { change: "update" },
} as const;

const settingFields = {
  // Each target is registered with its own port, so the group's port routes nothing.
  Port: { change: "ignore" },
  TargetType: { change: "replace" },
  Protocol: { change: "replace" },
  ProtocolVersion: { change: "replace", normalise: (version: string | undefined) => version ?? "HTTP1" },
  IpAddressType: { change: "replace", normalise: (type: string | undefined) => type ?? "ipv4" },
  TargetControlPort: { change: "replace" },
  ...healthCheckFields,
} as const;

type Settings = Pick<CreateTargetGroupInput, keyof typeof settingFields>;

interface Spec extends Settings {
  readonly Name: string;
  readonly loadBalancer: Handle | undefined;
  readonly tags: Tags;
}

function pick<Key extends keyof Settings>(
  source: Settings,
  fields: Record<Key, unknown>,
): Pick<Settings, Key> {
  return Object.fromEntries(Object.keys(fields).map((key) => [key, source[key as Key]])) as Pick<
    Settings,
    Key
  >;
}

function toSettings(wanted: TargetGroupSpec): Settings {
  const { port, protocol, protocolVersion, controlPort, healthCheck, backend } = wanted;
  return {
    Port: port,
    TargetType: backend.targetType,
    Protocol: protocol,
    ProtocolVersion: protocolVersion,
    IpAddressType: backend.ipAddressType,
    TargetControlPort: controlPort,
    HealthCheckProtocol: healthCheck.protocol,
    HealthCheckPort: String(healthCheck.port),
    HealthCheckPath: healthCheck.path,
    HealthCheckIntervalSeconds: healthCheck.intervalSeconds,
    HealthCheckTimeoutSeconds: healthCheck.timeoutSeconds,
    HealthyThresholdCount: healthCheck.healthyThreshold,
    UnhealthyThresholdCount: healthCheck.unhealthyThreshold,
    Matcher: { [protocolVersion === "GRPC" ? "GrpcCode" : "HttpCode"]: healthCheck.successCodes },
  };
}

/** The ALB that each target group serves. The listing knows too, but not of rules written since it was read. */
function attachments(aws: AwsReader): ReadonlyMap<Handle, string | undefined> {
  return new Map(
    usedListeners(aws).flatMap(({ handle, LoadBalancerArn, DefaultActions = [] }) => {
      const found = rulesOn(aws, handle) ?? [];
      const actions = [...DefaultActions, ...found.flatMap(({ Actions = [] }) => Actions)];
      return forwardsOf(actions).map((arn) => [arn, LoadBalancerArn] as const);
    }),
  );
}

const targetGroup = defineAwsKind<Spec>({
  name: "TargetGroup",
  traits: ["listedByName", "blocksOthers", "holdsTargets", "attaches"],
  describe: (id) => `the target group for ${id}`,
  labels: { create: "CreateTargetGroup", update: "ModifyTargetGroup", delete: "DeleteTargetGroup" },
  uniqueName: { field: "Name", maxLength: 32 },
  fields: {
    Name: { change: "ignore" },
    ...settingFields,
    loadBalancer: { change: "replace", exclusive: true },
    tags: { change: "ignore" },
  },

  wanted: (spec, scope) =>
    spec.targetGroups.map((wanted) => {
      const { id, name, askedBy } = wanted;
      const tags = { ...wanted.tags, ...scope.identity(id) };
      return {
        id,
        askedBy,
        // A rule can use an IPv6 target group only once the ALB is dual-stack.
        needs: wanted.backend.ipAddressType === "ipv6" && !spec.attachment ? [theLoadBalancer] : [],
        spec: {
          Name: name,
          ...toSettings(wanted),
          loadBalancer: spec.attachment ? scope.attached?.handle : theLoadBalancer,
          tags,
        },
      };
    }),

  live(aws) {
    const attached = attachments(aws);
    return aws.owned.targetGroups.map((live) => ({
      id: live.id,
      handle: live.handle,
      spec: {
        Name: live.TargetGroupName ?? "",
        ...pick(live, settingFields),
        loadBalancer: attached.get(live.handle),
        tags: live.identity,
      },
    }));
  },

  async create(cloud, spec) {
    const created = (reply: { TargetGroups?: object[] }): TargetGroup =>
      toTargetGroup(required(reply.TargetGroups?.[0], "the new target group"));
    // AWS answers a create that repeats a name with the existing target group, and may put the new tags on it.
    const holder = (await cloud.read(targetGroups, cloud.vpcId)).find(
      (it) => it.TargetGroupName === spec.Name,
    );
    if (holder) await refuseIfOthers(cloud, holder.handle, spec.tags);
    const handle = await createOwned(cloud, spec.tags, async () => {
      const reply = await cloud.write(
        "CreateTargetGroup",
        { ...pick(spec, settingFields), Name: spec.Name, VpcId: cloud.vpcId, Tags: toWireTags(spec.tags) },
        { table: targetGroups, key: cloud.vpcId, update: (all, output) => listing.add(all, created(output)) },
      );
      return created(reply).handle;
    });
    // A new target group has no targets and AWS's default attributes, so neither has to be read.
    cloud.cache.entry(targetGroupAttributes, handle).assume(NEW_TARGET_GROUP_ATTRIBUTES);
    cloud.cache.entry(targetHealth, handle).assume([]);
    return handle;
  },

  async update(cloud, arn, spec) {
    const healthCheck = pick(spec, healthCheckFields);
    await cloud.write(
      "ModifyTargetGroup",
      { TargetGroupArn: arn, ...healthCheck },
      { table: targetGroups, key: cloud.vpcId, update: (all) => listing.edit(all, arn, () => healthCheck) },
    );
  },

  async delete(cloud, arn, { tags }) {
    await confirmElbOwned(cloud, arn, tags);
    await cloud.remove(
      "DeleteTargetGroup",
      { TargetGroupArn: arn },
      { table: targetGroups, key: cloud.vpcId },
      arn,
    );
  },
});

/** The ARN of the target group that the plan keeps under this id. Undefined for one that is yet to be made. */
export function keptTargetGroupArn({ handles }: Plan, id: string): string | undefined {
  return handles[addressOf({ kind: targetGroup.name, id })];
}

const family: Family<TargetGroupSpec> = {
  name: targetGroup.name,
  describe: targetGroup.describe,
  wanted: (spec) => [...spec.targetGroups],
  isShared: false,
  attaches: true,
  found: (aws) => aws.owned.targetGroups,
};

export const targetGroupAttributes = attributesTable((cloud, TargetGroupArn) =>
  cloud.call("DescribeTargetGroupAttributes", { TargetGroupArn }),
);

export const targetGroupKinds = [
  targetGroup,
  tagsKind(family),
  attributesKind(family, targetGroupAttributes, (cloud, TargetGroupArn, Attributes, effect) =>
    cloud.write("ModifyTargetGroupAttributes", { TargetGroupArn, Attributes }, effect),
  ),
];
