import { expect, test } from "vitest";
import { account, forward, outcome, pairs } from "./account.ts";

const VE = "ValidationError";
const [A, B, C] = ["10.0.64.10", "10.0.64.11", "10.0.64.12"];

test.for([
  [{ Port: 0 }, VE],
  [{ VpcId: "vpc-1" }, VE],
  [{ HealthCheckEnabled: false }, VE],
  [{ HealthCheckIntervalSeconds: 4, HealthCheckTimeoutSeconds: 2 }, VE],
  [{ HealthCheckIntervalSeconds: 5, HealthCheckTimeoutSeconds: 5 }, VE],
  [{ HealthyThresholdCount: 1 }, VE],
  [{ HealthCheckPort: "http" }, VE],
  [{ HealthCheckPath: "health" }, VE],
  [{ Matcher: { HttpCode: "200,300-399" } }, "ok"],
  [{ Matcher: { HttpCode: "200-500" } }, VE],
  [{ Matcher: { GrpcCode: "0" } }, VE],
  [{ Matcher: { GrpcCode: "0" }, ProtocolVersion: "GRPC" }, "ok"],
  [{ Protocol: "TCP" }, "ok"],
])("a target group with %j gives %s", async ([input, expected]) => {
  expect(await outcome((await account()).group(input))).toBe(expected);
});

test("omitted fields are defaulted, and ModifyTargetGroup keeps what it does not name", async () => {
  const { elb, group } = await account();
  const TargetGroupArn = await group({ TargetType: undefined, HealthCheckPath: "/up" });
  await elb.modifyTargetGroup({ TargetGroupArn, HealthCheckIntervalSeconds: 15 });
  expect((await elb.describeTargetGroups({})).TargetGroups).toMatchObject([
    {
      TargetType: "instance",
      ProtocolVersion: "HTTP1",
      IpAddressType: "ipv4",
      HealthCheckPort: "traffic-port",
      HealthCheckPath: "/up",
      HealthCheckIntervalSeconds: 15,
      HealthyThresholdCount: 5,
      Matcher: { HttpCode: "200" },
    },
  ]);
});

test.for([
  [{}, "ok"],
  [{ Port: 81 }, "DuplicateTargetGroupName"],
  [{ HealthCheckPath: "/up" }, "DuplicateTargetGroupName"],
  [{ HealthCheckPath: "/up" }, "ok", { repeatedCreateComparesHealthCheck: false }],
])("creating a group again with %j gives %s", async ([change, expected, unconfirmed]) => {
  const { aws, group } = await account({ unconfirmed });
  await group({ Name: "web" });
  expect(await outcome(group({ Name: "web", ...change }))).toBe(expected);
  expect(aws.state().targetGroups).toHaveLength(1);
});

test("a group belongs to one load balancer for as long as an action names it", async () => {
  const { aws, elb, group, rule } = await account();
  const TargetGroupArn = await group();
  const Actions = [forward(TargetGroupArn)];
  const RuleArn = await rule({ Actions });
  const [{ LoadBalancerArn }] = aws.state().loadBalancers;
  expect((await elb.describeTargetGroups({ LoadBalancerArn })).TargetGroups).toMatchObject([
    { LoadBalancerArns: [LoadBalancerArn] },
  ]);
  expect(await outcome(rule({ Actions }))).toBe("TargetGroupAssociationLimit");
  expect(await outcome(elb.deleteTargetGroup({ TargetGroupArn }))).toBe("ResourceInUse");
  await elb.deleteRule({ RuleArn });
  expect((await elb.describeTargetGroups({ LoadBalancerArn })).TargetGroups).toEqual([]);
  expect(await outcome(rule({ Actions }))).toBe("ok");
});

test.for([
  [{ Id: A }, "us-west-2a"],
  [{ Id: A, AvailabilityZone: "all" }, VE],
  [{ Id: "10.0.48.1" }, VE],
  [{ Id: "100.64.0.1", AvailabilityZone: "all" }, "all"],
  [{ Id: "203.0.113.1", AvailabilityZone: "all" }, VE],
  [{ Id: "2001:db8:1::1" }, VE],
  [{ Id: "pod" }, VE],
])("registering %j gives %s", async ([target, expected]) => {
  const { elb, group } = await account();
  const TargetGroupArn = await group();
  const result = await outcome(elb.registerTargets({ TargetGroupArn, Targets: [target] }));
  const [described] = (await elb.describeTargetHealth({ TargetGroupArn })).TargetHealthDescriptions;
  expect(described?.Target.AvailabilityZone ?? result).toBe(expected);
});

test.for([
  [true, 0],
  [false, 1],
])("with badTargetRegistersNone %s, a stopped instance leaves %i registered", async ([none, count]) => {
  const { aws, network, group, register } = await account({ unconfirmed: { badTargetRegistersNone: none } });
  const ids = [aws.compute.launchNode().instanceId, aws.compute.launchNode().instanceId];
  network.stopInstance(ids[0]);
  expect(await outcome(register(await group({ TargetType: "instance" }), ...ids))).toBe("InvalidTarget");
  expect(aws.state().targetGroups[0].targets).toHaveLength(count);
});

test("a target is an id and a port, and repeats change nothing", async () => {
  const { aws, elb, group, register, deregister } = await account();
  const TargetGroupArn = await group();
  await register(TargetGroupArn, A, A);
  await elb.registerTargets({ TargetGroupArn, Targets: [{ Id: A }, { Id: A, Port: 9090 }] });
  await deregister(TargetGroupArn, B);
  expect(aws.state().targetGroups[0].targets).toMatchObject([
    { port: 8080, state: "unused", reason: "Target.NotInUse" },
    { port: 9090 },
  ]);
});

test("a target drains for the delay, may come back meanwhile, and then leaves", async () => {
  const { aws, elb, group, register, deregister } = await account({ timings: { secondMs: 60_000 } });
  const TargetGroupArn = await group();
  const states = () => aws.state().targetGroups[0].targets.map(({ state }) => state);
  await register(TargetGroupArn, A);
  await deregister(TargetGroupArn, A);
  expect(states()).toEqual(["draining"]);
  await register(TargetGroupArn, A);
  expect(states()).toEqual(["unused"]);

  aws.timings.secondMs = 1;
  await elb.modifyTargetGroupAttributes({
    TargetGroupArn,
    Attributes: pairs({ "deregistration_delay.timeout_seconds": "5" }),
  });
  await deregister(TargetGroupArn, A);
  await expect.poll(states).toEqual([]);
  const reply = await elb.describeTargetHealth({ TargetGroupArn, Targets: [{ Id: A }] });
  expect(reply.TargetHealthDescriptions[0].TargetHealth.Reason).toBe("Target.NotRegistered");
});

test.for([
  [true, "TooManyTargets"],
  [false, "ok"],
])(
  "with drainingTargetsCountToQuota %s, replacing a target at the quota gives %s",
  async ([counts, expected]) => {
    const { group, register, deregister } = await account({
      timings: { secondMs: 60_000 },
      quotas: { targetsPerTargetGroup: 2 },
      unconfirmed: { drainingTargetsCountToQuota: counts },
    });
    const arn = await group();
    await register(arn, A, B);
    await deregister(arn, A);
    expect(await outcome(register(arn, C))).toBe(expected);
  },
);

test.for([
  [{ targetsPerLoadBalancer: 1 }, "TooManyTargets"],
  [{ registrationsPerTargetId: 1 }, "TooManyRegistrationsForTargetId"],
  [{ targetGroupsPerLoadBalancer: 1 }, "TooManyUniqueTargetGroupsPerLoadBalancer"],
])("at the quota %j a second group gives %s, but may replace the first", async ([quotas, expected]) => {
  const { elb, group, listener, rule, register } = await account({ quotas });
  const [first, second, ListenerArn] = [await group(), await group(), await listener()];
  await register(first, A);
  await register(second, A);
  const RuleArn = await rule({ ListenerArn, Actions: [forward(first)] });
  expect(await outcome(rule({ ListenerArn, Actions: [forward(second)] }))).toBe(expected);
  expect(await outcome(elb.modifyRule({ RuleArn, Actions: [forward(second)] }))).toBe("ok");
});
