import { paginateDescribeLoadBalancers } from "@aws-sdk/client-elastic-load-balancing-v2";
import { expect, test } from "vitest";
import { account, forward, outcome, pairs, record, times } from "./account.ts";

const withSubnet =
  (options) =>
  ({ network }) => ({
    Subnets: [network.publicSubnetIds[0], network.addSubnet({ zone: network.zones[1], ...options })],
  });

test.for([
  ["a long name", () => ({ Name: "a".repeat(33) }), "ValidationError"],
  ["an edge hyphen", () => ({ Name: "web-" }), "ValidationError"],
  ["the internal- prefix", () => ({ Name: "internal-web" }), "ValidationError"],
  ["an unknown scheme", () => ({ Scheme: "public" }), "InvalidScheme"],
  ["one subnet", (a) => ({ Subnets: [a.network.publicSubnetIds[0]] }), "ValidationError"],
  [
    "one subnet, as a network one",
    (a) => ({ Type: "network", Subnets: [a.network.publicSubnetIds[0]] }),
    "ok",
  ],
  ["an unknown subnet", () => ({ Subnets: ["subnet-1", "subnet-2"] }), "SubnetNotFound"],
  ["two subnets in a zone", withSubnet({ zone: "us-west-2a" }), "InvalidConfigurationRequest"],
  ["a /28", withSubnet({ cidr: "10.0.48.0/28" }), "InvalidSubnet"],
  ["seven free addresses", withSubnet({ freeAddresses: 7 }), "InvalidSubnet"],
  ["eight free addresses", withSubnet({ freeAddresses: 8 }), "ok"],
  [
    "a local zone too",
    withSubnet({ zone: "us-west-2-lax-1a", zoneType: "local-zone" }),
    "AvailabilityZoneNotSupported",
  ],
  [
    "dualstack without IPv6",
    (a) => ({ ...withSubnet({ ipv6: false })(a), IpAddressType: "dualstack" }),
    "InvalidSubnet",
  ],
  [
    "another VPC's security group",
    ({ network }) => ({ SecurityGroups: [network.addSecurityGroup({ name: "x", vpcId: network.addVpc() })] }),
    "InvalidSecurityGroup",
  ],
  ["a comma in a tag", () => ({ Tags: pairs({ team: "a,b" }) }), "ValidationError"],
  ["an aws: tag", () => ({ Tags: pairs({ "aws:x": "y" }) }), "ValidationError"],
  ["a repeated tag", () => ({ Tags: [{ Key: "a" }, { Key: "a" }] }), "DuplicateTagKeys"],
  ["51 tags", () => ({ Tags: times(51, (n) => ({ Key: `k${n}` })) }), "TooManyTags"],
])("a load balancer with %s", async ([, input, expected]) => {
  const a = await account();
  expect(await outcome(a.balancer(input(a)))).toBe(expected);
  expect(a.aws.state().loadBalancers).toHaveLength(expected === "ok" ? 1 : 0);
});

test("a new load balancer has defaults, and is provisioning before it is active", async () => {
  const { aws, elb, balancer } = await account({ timings: { provisioningMs: Infinity } });
  await balancer({ Name: "web" });
  const described = async () => (await elb.describeLoadBalancers({ Names: ["web"] })).LoadBalancers[0];
  expect(await described()).toMatchObject({
    Scheme: "internet-facing",
    IpAddressType: "ipv4",
    VpcId: aws.vpcId,
    State: { Code: "provisioning" },
  });
  aws.timings.provisioningMs = 0;
  expect((await described()).State.Code).toBe("active");
});

test.for([
  { tagsOfRepeatedCreate: "ignored", expected: "ok", owner: "first" },
  { tagsOfRepeatedCreate: "applied", expected: "ok", owner: "second" },
  { tagsOfRepeatedCreate: "compared", expected: "DuplicateLoadBalancerName", owner: "first" },
])(
  "a repeated create whose tags are $tagsOfRepeatedCreate",
  async ({ tagsOfRepeatedCreate, expected, owner }) => {
    const { aws, balancer } = await account({ unconfirmed: { tagsOfRepeatedCreate } });
    await balancer({ Name: "web", Tags: pairs({ owner: "first" }) });
    expect(await outcome(balancer({ Name: "web", Tags: pairs({ owner: "second" }) }))).toBe(expected);
    expect(await outcome(balancer({ Name: "web", Scheme: "internal" }))).toBe("DuplicateLoadBalancerName");
    expect(aws.state().loadBalancers.map(({ tags }) => tags)).toEqual([{ owner }]);
  },
);

test("the Set calls replace whole values", async () => {
  const { aws, elb, network, balancer } = await account();
  const LoadBalancerArn = await balancer();
  const Subnets = network.privateSubnetIds.slice(1);
  await elb.setSubnets({ LoadBalancerArn, Subnets });
  await elb.setSecurityGroups({ LoadBalancerArn, SecurityGroups: [network.nodeSecurityGroupId] });
  await elb.setIpAddressType({ LoadBalancerArn, IpAddressType: "dualstack" });
  expect(aws.state().loadBalancers[0]).toMatchObject({
    AvailabilityZones: Subnets.map((SubnetId) => ({ SubnetId })),
    SecurityGroups: [network.nodeSecurityGroupId],
    IpAddressType: "dualstack",
  });
});

test("deletion honours protection, is repeatable, and leaves dependants lingering", async () => {
  const timings = { targetGroupLingerMs: Infinity, interfaceLingerMs: Infinity };
  const { aws, elb, ec2, network, balancer, group, listener, rule } = await account({ timings });
  const GroupId = network.addSecurityGroup({ name: "alb" });
  const LoadBalancerArn = await balancer({ SecurityGroups: [GroupId] });
  const TargetGroupArn = await group();
  const RuleArn = await rule({
    ListenerArn: await listener({ LoadBalancerArn }),
    Actions: [forward(TargetGroupArn)],
  });
  const protect = (value) =>
    elb.modifyLoadBalancerAttributes({
      LoadBalancerArn,
      Attributes: pairs({ "deletion_protection.enabled": value }),
    });
  const cleanUp = () =>
    Promise.all(
      [elb.deleteTargetGroup({ TargetGroupArn }), ec2.deleteSecurityGroup({ GroupId })].map(outcome),
    );

  await protect("true");
  await expect(elb.deleteLoadBalancer({ LoadBalancerArn })).rejects.toThrow("deletion protection");
  await protect("false");
  await elb.deleteLoadBalancer({ LoadBalancerArn });
  await elb.deleteLoadBalancer({ LoadBalancerArn });
  expect(await outcome(elb.describeRules({ RuleArns: [RuleArn] }))).toBe("RuleNotFound");
  expect(await cleanUp()).toEqual(["ResourceInUse", "DependencyViolation"]);
  Object.assign(aws.timings, { targetGroupLingerMs: 0, interfaceLingerMs: 0 });
  expect(await cleanUp()).toEqual(["ok", "ok"]);
  expect(await cleanUp()).toEqual(["ok", "InvalidGroup.NotFound"]);
});

test("a listing is paged, and a deletion between pages skips nothing", async () => {
  const { elb, balancer } = await account({ quotas: { pageSize: 2 } });
  for (const Name of ["a", "b", "c", "d", "e"]) await balancer({ Name });
  const pages = [];
  for await (const { LoadBalancers } of paginateDescribeLoadBalancers({ client: elb }, {})) {
    pages.push(LoadBalancers.map(({ LoadBalancerName }) => LoadBalancerName).join(""));
    await elb.deleteLoadBalancer({ LoadBalancerArn: LoadBalancers[0].LoadBalancerArn });
  }
  expect(pages).toEqual(["ab", "cd", "e"]);
});

test.for([
  [
    "one missing ARN",
    (elb, arn) => elb.describeLoadBalancers({ LoadBalancerArns: [arn, `${arn}0`] }),
    "LoadBalancerNotFound",
  ],
  [
    "one missing ARN's tags",
    (elb, arn) => elb.describeTags({ ResourceArns: [arn, `${arn}0`] }),
    "LoadBalancerNotFound",
  ],
  [
    "21 ARNs",
    (elb, arn) => elb.describeLoadBalancers({ LoadBalancerArns: times(21, () => arn) }),
    "ValidationError",
  ],
  [
    "21 ARNs' tags",
    (elb, arn) => elb.describeTags({ ResourceArns: times(21, () => arn) }),
    "ValidationError",
  ],
  [
    "another kind's ARN",
    (elb, arn) => elb.describeTargetGroups({ TargetGroupArns: [arn] }),
    "ValidationError",
  ],
  [
    "ARNs and names",
    (elb, arn) => elb.describeLoadBalancers({ LoadBalancerArns: [arn], Names: ["web"] }),
    "ValidationError",
  ],
  ["a page of 401", (elb) => elb.describeLoadBalancers({ PageSize: 401 }), "ValidationError"],
  ["from a made-up marker", (elb) => elb.describeLoadBalancers({ Marker: "x" }), "ValidationError"],
])("describing %s fails", async ([, call, expected]) => {
  const { elb, balancer } = await account();
  expect(await outcome(call(elb, await balancer({ Name: "web" })))).toBe(expected);
});

test("tags are overwritten by key, and removed", async () => {
  const { elb, balancer } = await account();
  const ResourceArns = [await balancer({ Tags: pairs({ a: "1", b: "1", c: "" }) })];
  await elb.addTags({ ResourceArns, Tags: pairs({ a: "2" }) });
  await elb.removeTags({ ResourceArns, TagKeys: ["b", "absent"] });
  expect(record((await elb.describeTags({ ResourceArns })).TagDescriptions[0].Tags)).toEqual({
    a: "2",
    c: "",
  });
});

test("a quota changed at run time is enforced and reported", async () => {
  const { aws, elb, balancer } = await account();
  await balancer();
  aws.quotas.loadBalancers = 1;
  expect(await outcome(balancer())).toBe("TooManyLoadBalancers");
  expect((await elb.describeAccountLimits({})).Limits).toContainEqual({
    Name: "application-load-balancers",
    Max: "1",
  });
});
