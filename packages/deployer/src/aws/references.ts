import type { IpPermission } from "@aws-sdk/client-ec2";
import type { Action, RulePriorityPair } from "@aws-sdk/client-elastic-load-balancing-v2";
import { forwardsOf } from "../rules/wire.ts";

/** The parameters whose value is the ARN or id of a resource that Albedo can create, or a list of those. */
const PARAMETERS = [
  "LoadBalancerArn",
  "LoadBalancerArns",
  "ListenerArn",
  "RuleArn",
  "TargetGroupArn",
  "TargetGroupArns",
  "ResourceArn",
  "ResourceArns",
  "Resources",
  "GroupId",
  "GroupIds",
  "SecurityGroups",
  "CertificateArn",
] as const;

type Request = Partial<Record<(typeof PARAMETERS)[number], string | string[]>> & {
  readonly Actions?: Action[];
  readonly DefaultActions?: Action[];
  readonly RulePriorities?: RulePriorityPair[];
  readonly IpPermissions?: IpPermission[];
};

/** The resources that an AWS request refers to. An ARN in a tag value or a response body does not count. */
export function referencesInRequest(request: Request): string[] {
  const { Actions = [], DefaultActions = [], RulePriorities = [], IpPermissions = [] } = request;
  return [
    ...PARAMETERS.flatMap((name) => request[name]),
    ...forwardsOf([...Actions, ...DefaultActions]),
    ...RulePriorities.map(({ RuleArn }) => RuleArn),
    ...IpPermissions.flatMap(({ UserIdGroupPairs = [] }) => UserIdGroupPairs.map(({ GroupId }) => GroupId)),
  ].filter((handle) => handle !== undefined);
}
