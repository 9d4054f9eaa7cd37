import * as ec2Sdk from "@aws-sdk/client-ec2";
import * as elbSdk from "@aws-sdk/client-elastic-load-balancing-v2";
import * as taggingSdk from "@aws-sdk/client-resource-groups-tagging-api";
import { expect, onTestFinished, test } from "vitest";
import { ec2 } from "../../../../packages/sandbox/src/aws/ec2/service.ts";
import { elb } from "../../../../packages/sandbox/src/aws/elb/service.ts";
import { Gateway } from "../../../../packages/sandbox/src/aws/gateway.ts";
import { listen, shutDown } from "../../../../packages/sandbox/src/loopback.ts";
import { tagging } from "../../../../packages/sandbox/src/aws/tagging/service.ts";
import { operationShapes } from "../../../../packages/sandbox/src/aws/wire/schema.ts";
import { World } from "../../../../packages/sandbox/src/aws/world.ts";
import { account, outcome, times } from "./account.ts";

/** A value with every member filled, and no two scalars alike. */
function sample(shape, count = { next: 0 }) {
  const n = count.next++;
  if (shape.isListSchema()) return [0, 1].map(() => sample(shape.getValueSchema(), count));
  if (shape.isMapSchema()) return { [`key.${n}`]: sample(shape.getValueSchema(), count) };
  if (shape.isStructSchema() || shape.isUnitSchema()) {
    return Object.fromEntries([...shape.structIterator()].map(([name, each]) => [name, sample(each, count)]));
  }
  if (shape.isBooleanSchema()) return n % 2 === 0;
  if (shape.isNumericSchema()) return n;
  if (shape.isTimestampSchema()) return new Date(1_700_000_000_000 + n * 1000);
  if (shape.isBlobSchema()) return new Uint8Array([n % 256, 0, 255]);
  return `<a href="x">&amp; 'é' +=%\n${n}`;
}

const operationsOf = (sdk) =>
  Object.keys(sdk).flatMap((name) => /^([A-Z]\w+)Command$/.exec(name)?.slice(1) ?? []);

test.for([
  {
    service: elb,
    sdk: elbSdk,
    Client: elbSdk.ElasticLoadBalancingV2Client,
    operations: operationsOf(elbSdk),
  },
  { service: ec2, sdk: ec2Sdk, Client: ec2Sdk.EC2Client, operations: Object.keys(ec2.handlers) },
  {
    service: tagging,
    sdk: taggingSdk,
    Client: taggingSdk.ResourceGroupsTaggingAPIClient,
    operations: operationsOf(taggingSdk),
  },
])(
  "every field of $service.name crosses the wire both ways",
  async ({ service, sdk, Client, operations }) => {
    const outputs = Object.fromEntries(
      operations.map((name) => [name, sample(operationShapes(sdk, name).output)]),
    );
    const handlers = Object.fromEntries(operations.map((name) => [name, () => outputs[name]]));
    const gateway = new Gateway(new World({}), [{ ...service, handlers, precheck: undefined }], false);
    const endpoint = `http://127.0.0.1:${await listen(gateway.server)}`;
    onTestFinished(() => shutDown(gateway.server));
    const client = new Client({
      endpoint,
      region: "us-west-2",
      credentials: { accessKeyId: "a", secretAccessKey: "b" },
    });

    expect(operations.length).toBeGreaterThan(5);
    for (const operation of operations) {
      const input = sample(operationShapes(sdk, operation).input);
      const { $metadata: _, ...output } = await client.send(new sdk[`${operation}Command`](input));
      expect({ operation, input: gateway.calls.at(-1).input, output }).toEqual({
        operation,
        input,
        output: outputs[operation],
      });
    }
  },
);

test.for([
  ["ValidationError", "Tags.1.Key", (a) => a.group({ Tags: [{ Value: "v" }] })],
  ["MissingParameter", "Description", (a) => a.ec2.createSecurityGroup({ GroupName: "web" })],
  ["ValidationError", "Port must be a number", (a) => a.group({ Port: "http" })],
  [
    "InvalidParameterException",
    "must be a number",
    (a) => a.tagging.getResources({ ResourcesPerPage: true }),
  ],
  [
    "InvalidAction",
    "does not implement elasticloadbalancing:DescribeSSLPolicies",
    (a) => a.elb.describeSSLPolicies({}),
  ],
  ["InvalidAction", "does not implement ec2:DescribeVolumes", (a) => a.ec2.describeVolumes({})],
  ["UnknownOperationException", "does not implement tag:GetTagKeys", (a) => a.tagging.getTagKeys({})],
])("%s says: %s", async ([name, message, call]) => {
  await expect(call(await account())).rejects.toMatchObject({
    name,
    message: expect.stringContaining(message),
  });
});

test("calls are logged in order, and state() is not one", async () => {
  const { aws, elb, group } = await account();
  const seen = [];
  const stop = aws.onCall(() => seen.push(aws.state().targetGroups.length));
  await group({ Name: "web" });
  stop();
  await outcome(elb.describeLoadBalancers({ Names: ["gone"] }));
  expect(seen).toEqual([1]);
  expect(aws.calls).toMatchObject([
    { service: "elasticloadbalancing", operation: "CreateTargetGroup", write: true, input: { Name: "web" } },
    {
      operation: "DescribeLoadBalancers",
      write: false,
      error: "LoadBalancerNotFound",
      accessKeyId: "sandbox",
    },
  ]);
});

test.for([
  { fault: {}, error: { name: "InternalFailure", $metadata: { httpStatusCode: 500 } }, created: 0 },
  {
    fault: { error: { code: "PriorRequestNotComplete" } },
    error: { name: "PriorRequestNotCompleteException", $metadata: { httpStatusCode: 429 } },
    created: 0,
  },
  { fault: { effect: "lose-reply" }, error: { code: "ECONNRESET" }, created: 1 },
  {
    fault: { effect: "lose-reply", error: { code: "Oops", status: 503 } },
    error: { name: "Oops" },
    created: 1,
  },
])("the fault $fault creates $created", async ({ fault, error, created }) => {
  const { aws, group } = await account();
  aws.faults.inject({ operation: "CreateTargetGroup", ...fault });
  await expect(group()).rejects.toMatchObject(error);
  expect(aws.state().targetGroups).toHaveLength(created);
});

test.for([
  { effect: "hang", left: 1 },
  { effect: "withhold-reply", left: 0 },
])("a call that meets $effect is never answered, while later ones are", async ({ effect, left }) => {
  const { aws, elb, group } = await account();
  const TargetGroupArn = await group();
  aws.faults.inject({ operation: "DeleteTargetGroup", effect });
  const abort = new AbortController();
  const hanging = elb.deleteTargetGroup({ TargetGroupArn }, { abortSignal: abort.signal });
  await expect.poll(() => aws.calls.at(-1).fault).toBe(effect);
  expect((await elb.describeTargetGroups({})).TargetGroups).toHaveLength(left);
  abort.abort();
  await expect(hanging).rejects.toMatchObject({ name: "AbortError" });
});

test("an empty page has a token that leads to the whole listing", async () => {
  const { aws, elb, group } = await account();
  await Promise.all([group(), group()]);
  aws.faults.inject({ operation: "DescribeTargetGroups", effect: "short-page", times: 1 });
  const { TargetGroups, NextMarker: Marker } = await elb.describeTargetGroups({});
  expect([TargetGroups, Marker]).toEqual([[], expect.any(String)]);
  expect((await elb.describeTargetGroups({ Marker })).TargetGroups).toHaveLength(2);
});

test("a stale read misses a change and a delete, but only during the lag", async () => {
  const { aws, elb, group } = await account();
  const TargetGroupArn = await group();
  const paths = async () => (await elb.describeTargetGroups({})).TargetGroups.map((it) => it.HealthCheckPath);
  aws.timings.staleReadMs = Infinity;
  aws.faults.inject({ operation: /^Describe/, effect: "stale" });
  expect(await paths()).toEqual(["/"]);
  await elb.modifyTargetGroup({ TargetGroupArn, HealthCheckPath: "/new" });
  await elb.deleteTargetGroup({ TargetGroupArn });
  expect(await paths()).toEqual(["/"]);
  aws.timings.staleReadMs = 0;
  expect(await paths()).toEqual([]);
});

test("a fault hits only matching calls, so many times, until it is lifted", async () => {
  const { aws, group } = await account();
  aws.faults.inject({ operation: /^Create/, when: ({ Name }) => Name === "bad", times: 1 });
  aws.faults.inject({ operation: /./ })();
  const outcomes = [];
  for (const Name of ["good", "bad", "bad"]) outcomes.push(await outcome(group({ Name })));
  expect(outcomes).toEqual(["ok", "InternalFailure", "ok"]);
});

test.for([
  { throttle: true, last: "Throttling" },
  { throttle: false, last: "ok" },
])("with throttle $throttle, a burst of load balancers ends in $last", async ({ throttle, last }) => {
  const { balancer } = await account({ throttle });
  const outcomes = await Promise.all(times(20, () => outcome(balancer())));
  expect(outcomes.filter((each) => each === "ok").length).toBeGreaterThanOrEqual(10);
  expect(new Set(outcomes)).toEqual(new Set(["ok", last]));
});

test("reads and dependent writes miss only what was created during the lag", async () => {
  const { aws, elb, group, register } = await account();
  const old = await group();
  aws.timings.readAfterWriteMs = Infinity;
  const fresh = await group();
  expect((await elb.describeTargetGroups({})).TargetGroups).toMatchObject([{ TargetGroupArn: old }]);
  expect(await outcome(register(fresh, "10.0.64.9"))).toBe("TargetGroupNotFound");
  aws.timings.readAfterWriteMs = 0;
  expect(await outcome(register(fresh, "10.0.64.9"))).toBe("ok");
});

test("the seed decides the ids", async () => {
  const ids = await Promise.all([7, 7, 8].map(async (seed) => (await account({ seed })).aws.vpcId));
  expect(ids.map((id) => id === ids[0])).toEqual([true, true, false]);
});
