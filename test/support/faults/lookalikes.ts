// Other people's resources, each as similar as possible to one of the controller's.
import { expect } from "vitest";
import { NAMESPACE } from "./scenario.ts";

const tagList = (tags) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

/** Returns the ids of the account's resources except the nodes' security group, and a check that none was touched. */
export async function plantLookalikes({ aws, elb, ec2, scenario }, cluster) {
  const claim = (owner, stack, resource) => ({
    ...(owner && { "elbv2.k8s.aws/cluster": owner }),
    ...(stack && { [scenario.tags.stack]: stack.includes("/") ? stack : scenario.stackOf(stack) }),
    ...(resource && { [scenario.tags.resource]: resource }),
  });
  const { network } = aws;
  const otherVpc = network.addVpc();
  const backend = scenario.targetGroupIdOf("a", "red", scenario.stackOf("front"));
  const group = async (Name, tags, VpcId = aws.vpcId) => {
    const input = { Name, VpcId, Protocol: "HTTP", Port: 8080, TargetType: "ip", Tags: tagList(tags) };
    return (await elb.createTargetGroup(input)).TargetGroups[0].TargetGroupArn;
  };
  const balancer = async (Name, tags, rest) => {
    const input = {
      Name,
      Scheme: "internal",
      Subnets: network.privateSubnetIds,
      Tags: tagList(tags),
      ...rest,
    };
    return (await elb.createLoadBalancer(input)).LoadBalancers[0].LoadBalancerArn;
  };
  const securityGroup = (name, tags, vpcId) =>
    network.addSecurityGroup({ name, tags, vpcId, ingress: [{ port: 22, from: "192.0.2.0/24" }] });

  const theirs = securityGroup("k8s-front-other", claim("other", "front", "ManagedLBSecurityGroup"));
  securityGroup("k8s-front-partial", claim(undefined, "front", "ManagedLBSecurityGroup"));
  securityGroup("k8s-front-elsewhere", claim(cluster, "front", "ManagedLBSecurityGroup"), otherVpc);
  securityGroup("k8s-traffic-other", { ...claim("other"), "elbv2.k8s.aws/resource": "backend-sg" });
  const TargetGroupArn = await group("k8s-shop-red-other", claim("other", "front", backend));
  await group("k8s-shop-red-partial", claim(cluster, undefined, backend));
  await group("k8s-shop-red-kind", claim(cluster, "front", "Database"));
  await group("k8s-shop-red-elsewhere", claim(cluster, "front", backend), otherVpc);
  const SecurityGroups = [theirs];
  const LoadBalancerArn = await balancer("k8s-front-other", claim("other", "front", "LoadBalancer"), {
    SecurityGroups,
  });
  await balancer("k8s-shop-a-partial", claim(cluster, `${NAMESPACE}/a`), { SecurityGroups });
  await balancer("k8s-front-network", claim(cluster, "front", "LoadBalancer"), { Type: "network" });
  const DefaultActions = [{ Type: "forward", TargetGroupArn }];
  await elb.createListener({ LoadBalancerArn, Protocol: "HTTP", Port: 80, DefaultActions });
  await ec2.authorizeSecurityGroupIngress({
    GroupId: network.nodeSecurityGroupId,
    IpPermissions: [
      { IpProtocol: "tcp", FromPort: 8080, ToPort: 8080, UserIdGroupPairs: [{ GroupId: theirs }] },
    ],
  });
  return snapshot(aws);
}

function snapshot(aws) {
  const look = () => {
    const { loadBalancers, targetGroups, securityGroups } = aws.state();
    const nodes = securityGroups.find(({ GroupId }) => GroupId === aws.network.nodeSecurityGroupId);
    const resources = [
      // The load balancers finish provisioning by themselves.
      ...loadBalancers.map((it) => [it.LoadBalancerArn, { ...it, State: undefined }]),
      ...loadBalancers.flatMap(({ listeners }) => listeners.map((it) => [it.ListenerArn, it])),
      ...targetGroups.map((it) => [it.TargetGroupArn, it]),
      ...securityGroups.flatMap((it) => (it === nodes ? [] : [[it.GroupId, it]])),
    ];
    return { resources: Object.fromEntries(resources), nodeRules: nodes.ingress };
  };
  const before = look();
  const ids = Object.keys(before.resources);
  return {
    ids,
    nodeRules: before.nodeRules,
    expectUntouched(writes) {
      const { resources, nodeRules } = look();
      expect(Object.fromEntries(ids.map((id) => [id, resources[id]]))).toEqual(before.resources);
      expect(nodeRules).toEqual(expect.arrayContaining(before.nodeRules));
      expect(writes.filter(({ input }) => ids.some((id) => JSON.stringify(input).includes(id)))).toEqual([]);
    },
  };
}
