import { expect, test } from "vitest";
import {
  account,
  fixed,
  forward,
  host,
  oidc,
  outcome,
  pairs,
  path,
  redirect,
  rewrite,
  times,
  weighted,
} from "./account.ts";

const VE = "ValidationError";
const UNFIT = "InvalidLoadBalancerAction";
const regex = (...RegexValues) => ({ Field: "path-pattern", PathPatternConfig: { RegexValues } });
const header = (HttpHeaderName) => ({
  Field: "http-header",
  HttpHeaderConfig: { HttpHeaderName, Values: ["x"] },
});
const source = (value) => ({ Field: "source-ip", SourceIpConfig: { Values: [value] } });

test.for([
  ["none", [], VE],
  ["five values", [path("/a", "/b", "/c", "/d", "/e")], "ok"],
  ["six values", [path("/a", "/b", "/c"), host("a.io", "b.io", "c.io")], VE],
  ["five wildcards", [path("/*/*/?/*"), host("*.a.io")], "ok"],
  ["six wildcards", [path("/*/*/?/*/*"), host("*.a.io")], VE],
  ["two paths", [path("/a"), path("/b")], VE],
  ["two headers", [header("a"), header("b")], "ok"],
  ["no value", [path()], VE],
  ["an empty value", [path("")], VE],
  ["a space in a path", [path("/a b")], VE],
  ["a long path", [path("/".repeat(129))], VE],
  ["a host without a dot", [host("localhost")], VE],
  ["a host with a port", [host("a.io:80")], VE],
  ["the Host header", [header("Host")], VE],
  [
    "a lower-case method",
    [{ Field: "http-request-method", HttpRequestMethodConfig: { Values: ["get"] } }],
    VE,
  ],
  ["a query without a value", [{ Field: "query-string", QueryStringConfig: { Values: [{ Key: "a" }] } }], VE],
  ["a bare address", [source("10.0.0.1")], VE],
  ["the broadcast address", [source("255.255.255.255/32")], VE],
  ["both forms", [{ ...path("/a"), Values: ["/a"] }], VE],
  ["two legacy values", [{ Field: "path-pattern", Values: ["/a", "/b"] }], VE],
  ["another field's config", [{ ...path("/a"), Field: "host-header" }], VE],
  [
    "values and regexes",
    [{ Field: "path-pattern", PathPatternConfig: { Values: ["/a"], RegexValues: ["a"] } }],
    VE,
  ],
  ["a regex", [regex("^/(a|b)\\(?=[(?!]")], "ok"],
  ...["(?=a)", "(?<!a)b", "(a)\\1", "(?>a)", "a++", "\\p{L}", "("].map((text) => [text, [regex(text)], VE]),
])("conditions: %s", async ([, Conditions, expected]) => {
  expect(await outcome((await account()).rule({ Conditions }))).toBe(expected);
});

const second = (action) => ({ ...action, Order: 2 });

test.for([
  ["none", () => [], VE],
  ["two that route", () => [{ ...fixed(), Order: 1 }, second(fixed())], VE],
  ["a 3xx fixed response", () => [fixed("301")], VE],
  ["a long body", () => [fixed("200", { MessageBody: "x".repeat(1025) })], VE],
  ["an odd content type", () => [fixed("200", { ContentType: "image/png" })], VE],
  ["a missing group", (a) => [forward(`${a}0`)], "TargetGroupNotFound"],
  ["both forms, agreeing", (a) => [{ ...weighted({ [a]: 1 }), TargetGroupArn: a }], "ok"],
  ["both forms, disagreeing", (a, b) => [{ ...weighted({ [a]: 1 }), TargetGroupArn: b }], VE],
  ["several groups without weights", (a, b) => [weighted({ [a]: 1, [b]: undefined })], VE],
  ["a weight of 1000", (a) => [weighted({ [a]: 1000 })], VE],
  ["stickiness without a duration", (a) => [weighted({ [a]: 1 }, { Enabled: true })], VE],
  ["a duration of 0", (a) => [weighted({ [a]: 1 }, { Enabled: false, DurationSeconds: 0 })], VE],
  ["a looping redirect", () => [redirect({ Protocol: "HTTPS", Port: "443", Query: "a=b" })], UNFIT],
  ["a redirect to HTTP", () => [redirect({ Protocol: "HTTP", Port: "80" })], UNFIT],
  ["a misplaced placeholder", () => [redirect({ Host: "#{path}.a.io" })], VE],
  ["authentication alone", () => [oidc()], VE],
  ["authentication last", () => [{ ...fixed(), Order: 1 }, second(oidc())], VE],
  ["several without Order", () => [oidc(), fixed()], VE],
  ["OIDC without a secret", () => [oidc({}), second(fixed())], UNFIT],
  ["two authentications", () => [oidc(), second(oidc()), { ...fixed(), Order: 3 }], "TooManyActions"],
])("actions on HTTPS: %s", async ([, actions, expected]) => {
  const { group, https, rule } = await account();
  const Actions = actions(await group(), await group());
  expect(await outcome(rule({ ListenerArn: await https(), Actions }))).toBe(expected);
});

test.for([
  [{ ProtocolVersion: "HTTP2" }, UNFIT],
  [{ ProtocolVersion: "GRPC" }, UNFIT],
  [{ IpAddressType: "ipv6" }, "InvalidConfigurationRequest"],
  [{ Protocol: "TCP" }, "IncompatibleProtocols"],
])("an IPv4 HTTP listener refuses a group with %j", async ([input, expected]) => {
  const { group, rule } = await account();
  expect(await outcome(rule({ Actions: [forward(await group(input))] }))).toBe(expected);
});

test("a split with a sticky group must be sticky itself", async () => {
  const { elb, group, rule } = await account();
  const [a, b] = [await group(), await group()];
  await elb.modifyTargetGroupAttributes({
    TargetGroupArn: a,
    Attributes: pairs({ "stickiness.enabled": "true" }),
  });
  const split = (stickiness) => outcome(rule({ Actions: [weighted({ [a]: 1, [b]: 1 }, stickiness)] }));
  expect(await split()).toBe("InvalidConfigurationRequest");
  expect(await split({ Enabled: true, DurationSeconds: 60 })).toBe("ok");
});

test("replies have twin fields and defaults, and no secret", async () => {
  const { aws, elb, group, https, rule } = await account({
    unconfirmed: { disabledStickinessShowsDuration: false },
  });
  const [TargetGroupArn, ListenerArn] = [
    await group(),
    await https({ DefaultActions: [redirect({ Port: "8443" })] }),
  ];
  await rule({ ListenerArn, Priority: 7, Actions: [second(forward(TargetGroupArn)), oidc()] });
  const { Rules } = await elb.describeRules({ ListenerArn });
  expect(Rules).toMatchObject([
    {
      Priority: "7",
      Conditions: [{ ...path("/a"), Values: ["/a"] }],
      Actions: [
        { AuthenticateOidcConfig: { Scope: "openid", SessionTimeout: 604_800 } },
        { TargetGroupArn, ...weighted({ [TargetGroupArn]: 1 }, { Enabled: false }) },
      ],
    },
    {
      Priority: "default",
      IsDefault: true,
      Conditions: [],
      Actions: [redirect({ Protocol: "#{protocol}", Host: "#{host}", Path: "/#{path}", Query: "#{query}" })],
    },
  ]);
  expect(JSON.stringify([Rules, aws.state()])).not.toContain("hush");
  const Actions = [oidc({ UseExistingClientSecret: true }), second(fixed())];
  expect(await outcome(elb.modifyRule({ RuleArn: Rules[0].RuleArn, Actions }))).toBe("ok");
});

test("conditions, values and target groups come back in changing order", async () => {
  const { elb, group, rule } = await account();
  const Actions = [weighted({ [await group()]: 1, [await group()]: 2 })];
  const RuleArns = [await rule({ Conditions: [path("/a", "/b"), host("a.io")], Actions })];
  const firsts = new Set();
  for (let read = 0; read < 12; read++) {
    const [
      {
        Conditions,
        Actions: [action],
      },
    ] = (await elb.describeRules({ RuleArns })).Rules;
    firsts
      .add(Conditions[0].Field)
      .add(action.ForwardConfig.TargetGroups[0].Weight)
      .add(action.TargetGroupArn);
    firsts.add(Conditions.find(({ PathPatternConfig }) => PathPatternConfig).PathPatternConfig.Values[0]);
  }
  expect(firsts).toEqual(new Set(["path-pattern", "host-header", 1, 2, undefined, "/a", "/b"]));
});

test("transforms are checked, stay when omitted, and go on reset", async () => {
  const { elb, rule } = await account();
  const RuleArn = await rule({ Transforms: [rewrite()] });
  const modify = async (input) => (await elb.modifyRule({ RuleArn, ...input })).Rules[0].Transforms;
  expect(await modify({ Conditions: [path("/b")] })).toEqual([rewrite()]);
  expect(await outcome(modify({ Transforms: [rewrite(), rewrite()] }))).toBe(VE);
  expect(await outcome(modify({ Transforms: [rewrite("(?=a)")] }))).toBe(VE);
  expect(await outcome(modify({ Transforms: [rewrite()], ResetTransforms: true }))).toBe(VE);
  expect(await modify({ ResetTransforms: true })).toEqual([]);
});

test("CreateRule is not idempotent, and the quota spans listeners", async () => {
  const { balancer, listener, rule } = await account({ quotas: { rulesPerLoadBalancer: 1 } });
  const LoadBalancerArn = await balancer();
  const input = { ListenerArn: await listener({ LoadBalancerArn }), Priority: 1 };
  await rule(input);
  expect(await outcome(rule(input))).toBe("PriorityInUse");
  expect(await outcome(rule({ ...input, Priority: 50_001 }))).toBe(VE);
  expect(await outcome(rule({ ListenerArn: await listener({ LoadBalancerArn, Port: 81 }) }))).toBe(
    "TooManyRules",
  );
});

test.for([
  [{ a: 2, b: 1 }, "ok", "bac"],
  [{ a: 9, b: 2 }, "ok", "bca"],
  [{ a: 9, b: 3 }, "PriorityInUse", "abc"],
  [{ a: 9, b: 3 }, "PriorityInUse", "bca", { priorityConflictMovesNone: false }],
])("moving %j gives %s and the order %s", async ([moves, expected, order, unconfirmed]) => {
  const { elb, listener, rule } = await account({ unconfirmed });
  const ListenerArn = await listener();
  const arns = {};
  for (const [index, name] of ["a", "b", "c"].entries()) {
    arns[name] = await rule({ ListenerArn, Priority: index + 1, Conditions: [path(name)] });
  }
  const RulePriorities = Object.entries(moves).map(([name, Priority]) => ({ RuleArn: arns[name], Priority }));
  expect(await outcome(elb.setRulePriorities({ RulePriorities }))).toBe(expected);
  const { Rules } = await elb.describeRules({ ListenerArn });
  expect(Rules.map(({ Conditions }) => Conditions[0]?.Values[0]).join("")).toBe(order);
});

test("the default rule cannot be modified, moved or deleted", async () => {
  const { elb, listener } = await account();
  const [{ RuleArn }] = (await elb.describeRules({ ListenerArn: await listener() })).Rules;
  const calls = [
    elb.modifyRule({ RuleArn, Actions: [fixed()] }),
    elb.setRulePriorities({ RulePriorities: [{ RuleArn, Priority: 1 }] }),
    elb.deleteRule({ RuleArn }),
  ];
  expect(await Promise.all(calls.map(outcome))).toEqual(times(3, () => "OperationNotPermitted"));
});
