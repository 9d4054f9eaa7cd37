// What someone with a console might do to the controller's resources.
import { made } from "./invariants.ts";

const teapot = [{ Type: "fixed-response", FixedResponseConfig: { StatusCode: "402" } }];
const everything = [{ Field: "path-pattern", Values: ["/*"] }];

function permissionOf({ protocol, fromPort, toPort, source }) {
  const range = { IpProtocol: protocol, FromPort: fromPort, ToPort: toPort };
  if (source.startsWith("sg-")) return { ...range, UserIdGroupPairs: [{ GroupId: source }] };
  return source.includes(":")
    ? { ...range, Ipv6Ranges: [{ CidrIpv6: source }] }
    : { ...range, IpRanges: [{ CidrIp: source }] };
}

/** The changes, by the kind of resource that each acts on. */
const CHANGES = {
  loadBalancer: [
    ({ elb }, { LoadBalancerArn }) => elb.deleteLoadBalancer({ LoadBalancerArn }),
    ({ elb }, { LoadBalancerArn }) =>
      elb.modifyLoadBalancerAttributes({
        LoadBalancerArn,
        Attributes: [
          { Key: "idle_timeout.timeout_seconds", Value: "7" },
          { Key: "routing.http2.enabled", Value: "false" },
        ],
      }),
    ({ elb }, { LoadBalancerArn, SecurityGroups }) =>
      elb.setSecurityGroups({ LoadBalancerArn, SecurityGroups: SecurityGroups.slice(-1) }),
    ({ elb }, { LoadBalancerArn }) =>
      elb.createListener({ LoadBalancerArn, Protocol: "HTTP", Port: 9999, DefaultActions: teapot }),
    ({ elb }, { LoadBalancerArn }) =>
      elb.removeTags({ ResourceArns: [LoadBalancerArn], TagKeys: ["owner-of-a", "owner-of-b"] }),
  ],
  listener: [
    ({ elb }, { ListenerArn }) => elb.deleteListener({ ListenerArn }),
    ({ elb }, { ListenerArn }) => elb.modifyListener({ ListenerArn, DefaultActions: teapot }),
    ({ elb }, { ListenerArn }) =>
      elb.createRule({ ListenerArn, Priority: 1, Conditions: everything, Actions: teapot }),
  ],
  rule: [
    ({ elb }, { RuleArn }) => elb.deleteRule({ RuleArn }),
    ({ elb }, { RuleArn }) => elb.modifyRule({ RuleArn, Actions: teapot }),
    ({ elb }, { RuleArn }) => elb.modifyRule({ RuleArn, Conditions: everything }),
    ({ elb }, { RuleArn }) => elb.setRulePriorities({ RulePriorities: [{ RuleArn, Priority: 49_999 }] }),
  ],
  targetGroup: [
    ({ elb }, { TargetGroupArn }) => elb.deleteTargetGroup({ TargetGroupArn }),
    ({ elb }, { TargetGroupArn }) => elb.modifyTargetGroup({ TargetGroupArn, HealthCheckPath: "/drifted" }),
    ({ elb }, { TargetGroupArn }) =>
      elb.modifyTargetGroupAttributes({
        TargetGroupArn,
        Attributes: [{ Key: "deregistration_delay.timeout_seconds", Value: "33" }],
      }),
  ],
  target: [
    ({ elb }, { TargetGroupArn, id, port }) =>
      elb.deregisterTargets({ TargetGroupArn, Targets: [{ Id: id, Port: port }] }),
    ({ elb }, { TargetGroupArn, id }) =>
      elb.registerTargets({ TargetGroupArn, Targets: [{ Id: id, Port: 1 }] }),
  ],
  permission: [
    ({ ec2 }, { GroupId, ...rule }) =>
      ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions: [permissionOf(rule)] }),
  ],
  albsSecurityGroup: [
    ({ ec2 }, { GroupId }) =>
      ec2.authorizeSecurityGroupIngress({
        GroupId,
        IpPermissions: [permissionOf({ protocol: "tcp", fromPort: 22, toPort: 22, source: "0.0.0.0/0" })],
      }),
  ],
};

export async function drift(rig, random) {
  const { loadBalancers, targetGroups, securityGroups, nodeRules } = made(rig);
  const listeners = loadBalancers.flatMap((it) => it.listeners);
  const candidates = {
    loadBalancer: loadBalancers,
    listener: listeners,
    rule: listeners.flatMap(({ rules }) => rules.slice(0, -1)),
    targetGroup: targetGroups,
    target: targetGroups.flatMap(({ TargetGroupArn, targets }) =>
      targets.map((it) => ({ TargetGroupArn, ...it })),
    ),
    permission: [
      ...securityGroups,
      { GroupId: rig.aws.network.nodeSecurityGroupId, ingress: nodeRules },
    ].flatMap(({ GroupId, ingress }) => ingress.map((it) => ({ GroupId, ...it }))),
    albsSecurityGroup: securityGroups.filter(({ tags }) => tags[rig.scenario.tags.stack]),
  };
  const [kind, change] = random.pick(
    Object.entries(CHANGES).flatMap(([name, changes]) => changes.map((it) => [name, it])),
  );
  const subject = random.pick(candidates[kind]);
  if (!subject) return;
  await change(rig, subject).catch((error) => {
    // AWS may refuse, as it refuses to delete a target group that is in use.
    if (!error.$metadata) throw error;
  });
}
