import { expect, test } from "vitest";
import { site } from "../dataplane/site.ts";
import { fixed, host, oidc, outcome, pairs, redirect, times, weighted } from "./account.ts";

const VE = "ValidationError";
const A = "10.0.64.99";
const COOKIE_NAME = "stickiness.app_cookie.cookie_name";

const balancerOf = ({ aws }) => aws.state().loadBalancers[0];
const groupOf = ({ aws }) => aws.state().targetGroups.at(-1);
const described = async ({ elb }, RuleArn) => (await elb.describeRules({ RuleArns: [RuleArn] })).Rules[0];
const secure = async ({ elb, https }, input) =>
  (await elb.describeListeners({ ListenerArns: [await https(input)] })).Listeners[0];
const permissions = async ({ ec2, network, albGroup }) => {
  const ingress = [albGroup, "10.0.0.0/8"].map((from) => ({ port: 80, from }));
  const GroupIds = [network.addSecurityGroup({ name: "two", ingress })];
  return (await ec2.describeSecurityGroups({ GroupIds })).SecurityGroups[0].IpPermissions;
};

// Each row: a switch, its other value, what a client sees by default, what it sees otherwise, and how it looks.
test.for([
  ["emptyBucketFails", false, VE, "ok", (s) => outcome(s.configure({ "access_logs.s3.bucket": "" }))],
  [
    "logPrefixRefusesEdgeSlash",
    false,
    VE,
    "ok",
    (s) => outcome(s.configure({ "access_logs.s3.prefix": "/a" })),
  ],
  [
    "ipv4HidesIgwAttribute",
    false,
    undefined,
    "false",
    (s) => balancerOf(s).attributes["ipv6.deny_all_igw_traffic"],
  ],
  [
    "defaultStickinessType",
    "app_cookie",
    "lb_cookie",
    "app_cookie",
    (s) => groupOf(s).attributes["stickiness.type"],
  ],
  ["reportsEmptyCookieName", false, "", undefined, (s) => groupOf(s).attributes[COOKIE_NAME]],
  [
    "emptyCookieNameFails",
    false,
    VE,
    "ok",
    ({ elb, TargetGroupArn }) =>
      outcome(elb.modifyTargetGroupAttributes({ TargetGroupArn, Attributes: pairs({ [COOKIE_NAME]: "" }) })),
  ],
  [
    "arnsPerDescribe",
    21,
    VE,
    "ok",
    (s) => outcome(s.elb.describeTargetGroups({ TargetGroupArns: times(21, () => s.TargetGroupArn) })),
  ],
  [
    "defaultPageSize",
    1,
    false,
    true,
    async ({ elb }) => "NextMarker" in (await elb.describeAccountLimits({})),
  ],
  [
    "maxResultsExcludesIds",
    false,
    "InvalidParameterCombination",
    "ok",
    ({ aws, ec2 }) => outcome(ec2.describeVpcs({ VpcIds: [aws.vpcId], MaxResults: 5 })),
  ],
  [
    "taggingEndsWithEmptyToken",
    false,
    "",
    undefined,
    async (s) => (await s.tagging.getResources({})).PaginationToken,
  ],
  [
    "deletingMissingTargetGroupSucceeds",
    false,
    "ok",
    "TargetGroupNotFound",
    (s) => outcome(s.elb.deleteTargetGroup({ TargetGroupArn: `${s.TargetGroupArn}0` })),
  ],
  ["timeoutMustBeBelowInterval", false, VE, "ok", (s) => outcome(s.group({ HealthCheckTimeoutSeconds: 9 }))],
  [
    "repeatedRegistrationSucceeds",
    false,
    "ok",
    "InvalidTarget",
    (s) => outcome(s.register(s.TargetGroupArn, A).then(() => s.register(s.TargetGroupArn, A))),
  ],
  [
    "drainingTargetCanReregister",
    false,
    "ok",
    "InvalidTarget",
    async (s) => {
      await s.register(s.TargetGroupArn, A);
      await s.deregister(s.TargetGroupArn, A);
      return outcome(s.register(s.TargetGroupArn, A));
    },
  ],
  [
    "modifyingDefaultRuleFails",
    false,
    "OperationNotPermitted",
    "ok",
    (s) =>
      outcome(s.elb.modifyRule({ RuleArn: balancerOf(s).listeners[0].rules[0].RuleArn, Actions: [fixed()] })),
  ],
  [
    "lowerCasesHosts",
    true,
    "A.io",
    "a.io",
    async (s) => (await described(s, await s.rule({ Conditions: [host("A.io")] }))).Conditions[0].Values[0],
  ],
  ["omittedOrder", "one", undefined, 1, async (s) => (await described(s, await s.rule())).Actions[0].Order],
  [
    "omittedExtraParams",
    "empty",
    undefined,
    {},
    async (s) => {
      const { DefaultActions } = await secure(s, { DefaultActions: [oidc(), { ...fixed(), Order: 2 }] });
      return DefaultActions[0].AuthenticateOidcConfig.AuthenticationRequestExtraParams;
    },
  ],
  [
    "omittedMutualAuthentication",
    "absent",
    { Mode: "off" },
    undefined,
    async (s) => (await secure(s)).MutualAuthentication,
  ],
  [
    "httpListenerShowsSslPolicy",
    true,
    undefined,
    "ELBSecurityPolicy-2016-08",
    (s) => balancerOf(s).listeners[0].SslPolicy,
  ],
  [
    "loadBalancerArnsFollowActions",
    false,
    0,
    1,
    (s) => s.route(fixed()).then(() => groupOf(s).LoadBalancerArns.length),
  ],
  ["mergesPermissionSources", false, 1, 2, async (s) => (await permissions(s)).length],
  [
    "addsUserIdToPermissions",
    false,
    true,
    false,
    async (s) => "UserId" in (await permissions(s))[0].UserIdGroupPairs[0],
  ],
  [
    "allDrainingGives503",
    false,
    { 503: 1 },
    { web: 1 },
    async (s) => s.deregister(s.TargetGroupArn, (await s.pod("web")).id).then(() => s.landings(1)),
  ],
  [
    "allZeroWeightsGive503",
    false,
    { 503: 1 },
    { web: 1 },
    async (s) => {
      await s.pod("web");
      await s.route(weighted({ [s.TargetGroupArn]: 0 }));
      return s.landings(1);
    },
  ],
  [
    "redirectDropsEmptyQuery",
    false,
    "http://a.io:80/",
    "http://a.io:80/?",
    async (s) => (await s.route(redirect({ Host: "a.io" })).then(() => s.request())).headers.location,
  ],
])("%s set to %j changes what a client sees", async ([name, value, usually, otherwise, look]) => {
  const seen = async (unconfirmed) => look(await site({ unconfirmed, timings: { secondMs: 60_000 } }));
  expect(await Promise.all([seen({}), seen({ [name]: value })])).toEqual([usually, otherwise]);
});
