import { describe, expect, test } from "vitest";
import { account, outcome, pairs, record } from "./account.ts";

const VE = "ValidationError";
const ICR = "InvalidConfigurationRequest";

async function subject(kind, { input, unconfirmed } = {}) {
  const a = await account({ unconfirmed });
  a.network.addLogBucket("logs");
  const create = { LoadBalancer: a.balancer, TargetGroup: a.group, Listener: a.listener }[kind];
  const arn = { [`${kind}Arn`]: await create(input) };
  return {
    modify: (change) => outcome(a.elb[`modify${kind}Attributes`]({ ...arn, Attributes: pairs(change) })),
    read: async () => record((await a.elb[`describe${kind}Attributes`](arn)).Attributes),
  };
}

const logs = { "access_logs.s3.enabled": "true", "access_logs.s3.bucket": "logs" };
const algorithm = (type) => ({ "load_balancing.algorithm.type": type });
const sticky = { "stickiness.enabled": "true" };
const frameOptions = "routing.http.response.x_frame_options.header_value";

describe.for([
  [
    "LoadBalancer",
    [
      [{}, VE],
      [{}, "ok", { unconfirmed: { emptyAttributeListFails: false } }],
      [{}, ICR, { unconfirmed: { swapsUnsureErrorCodes: true } }],
      [{ "idle_timeout.timeout_seconds": "4000" }, "ok"],
      [{ "idle_timeout.timeout_seconds": "4001" }, VE],
      [{ "routing.http2.enabled": "false", unknown: "x" }, VE],
      [{ "deletion_protection.enabled": "yes" }, VE],
      [{ "dns_record.client_routing_policy": "any_availability_zone" }, ICR],
      [{ "load_balancing.cross_zone.enabled": "false" }, ICR],
      [logs, "ok"],
      [{ ...logs, "access_logs.s3.bucket": "locked" }, ICR],
      [{ "access_logs.s3.enabled": "true" }, ICR],
      [{ "access_logs.s3.enabled": "false", "access_logs.s3.bucket": "" }, VE],
      [{ "connection_logs.s3.prefix": "" }, "ok"],
      [{ "connection_logs.s3.prefix": "a/" }, VE],
      [{ "health_check_logs.s3.prefix": "a/AWSLogs/b" }, VE],
      [{ "ipv6.deny_all_igw_traffic": "true" }, ICR],
      [{ "ipv6.deny_all_igw_traffic": "true" }, "ok", { input: { IpAddressType: "dualstack" } }],
    ],
  ],
  [
    "TargetGroup",
    [
      [{ "deregistration_delay.timeout_seconds": "0" }, "ok"],
      [{ "slow_start.duration_seconds": "29" }, VE],
      [{ "slow_start.duration_seconds": "30", ...algorithm("least_outstanding_requests") }, ICR],
      [{ "load_balancing.algorithm.anomaly_mitigation": "on" }, ICR],
      [{ "load_balancing.algorithm.anomaly_mitigation": "on", ...algorithm("weighted_random") }, "ok"],
      [algorithm("weighted_random"), ICR, { input: { TargetControlPort: 3000 } }],
      [{ ...sticky, ...algorithm("weighted_random") }, ICR],
      [{ ...sticky, "load_balancing.cross_zone.enabled": "false" }, ICR],
      [{ ...sticky, "stickiness.type": "app_cookie" }, ICR],
      [{ "stickiness.type": "source_ip" }, ICR],
      [{ "stickiness.app_cookie.cookie_name": "" }, VE],
      [{ "stickiness.app_cookie.cookie_name": "AWSALBx" }, VE],
      [{ "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count": "2" }, ICR],
      [{ "preserve_client_ip.enabled": "true" }, ICR],
      [{ "routing.http2.rst_stream_error_forwarding.enabled": "true" }, ICR],
      [
        { "routing.http2.rst_stream_error_forwarding.enabled": "true" },
        "ok",
        { input: { ProtocolVersion: "GRPC" } },
      ],
    ],
  ],
  [
    "Listener",
    [
      [{ [frameOptions]: "DENY" }, "ok"],
      [{ [frameOptions]: "" }, "ok"],
      [{ [frameOptions]: "$x" }, VE],
      [{ "routing.http.request.x_amzn_tls_version.header_name": "tls" }, ICR],
      [{ "tcp.idle_timeout.seconds": "60" }, ICR],
    ],
  ],
])("%s attributes", ([kind, rows]) => {
  test.for(rows)("%j gives %s", async ([change, expected, options]) => {
    const { modify, read } = await subject(kind, options);
    const before = await read();
    expect(await modify(change)).toBe(expected);
    expect(await read()).toEqual(expected === "ok" ? { ...before, ...change } : before);
  });
});

test("a dualstack load balancer reports 24 keys, and takes 20 in a call", async () => {
  const input = { IpAddressType: "dualstack", Scheme: "internal" };
  const { modify, read } = await subject("LoadBalancer", { input });
  const all = await read();
  const settable = Object.entries(all).filter(([key]) => !key.endsWith(".bucket"));
  expect(Object.keys(all)).toHaveLength(24);
  expect(all).toMatchObject({ "ipv6.deny_all_igw_traffic": "true", "access_logs.s3.bucket": "" });
  expect(await modify(Object.fromEntries(settable))).toBe(VE);
  expect(await modify(Object.fromEntries(settable.slice(1)))).toBe("ok");
});

test.for([
  [true, "logs"],
  [false, ""],
])("with disabledLogsKeepBucket %s, switching logs off leaves the bucket %j", async ([keep, bucket]) => {
  const { modify, read } = await subject("LoadBalancer", { unconfirmed: { disabledLogsKeepBucket: keep } });
  await modify(logs);
  await modify({ "access_logs.s3.enabled": "false" });
  expect(await read()).toMatchObject({ "access_logs.s3.enabled": "false", "access_logs.s3.bucket": bucket });
});

test("combinations are judged on the merged state", async () => {
  const { modify } = await subject("TargetGroup");
  await modify({ "slow_start.duration_seconds": "30" });
  expect(await modify(algorithm("weighted_random"))).toBe(ICR);
  expect(await modify({ ...algorithm("weighted_random"), "slow_start.duration_seconds": "0" })).toBe("ok");
});

test("a failing call can be made to apply its good keys", async () => {
  const { modify, read } = await subject("TargetGroup", { unconfirmed: { badAttributeAppliesNone: false } });
  expect(await modify({ unknown: "x", ...sticky })).toBe(VE);
  expect(await read()).toMatchObject(sticky);
});
