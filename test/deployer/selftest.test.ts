// What `albedo selftest` reports. selftest-cleanup.test.ts covers what it touches and leaves.
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { iamPolicy } from "@albedo/deployer";
import { defaultAssumed, defaultUnconfirmed } from "@albedo/sandbox";
import { describe, onTestFinished, vi } from "vitest";
import { probes } from "../../packages/deployer/src/selftest/probes.ts";
import { inProject } from "../../scripts/support/project.ts";
import { AWS_LAGS } from "../support/aws-lags.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { runSelftest, selftest } from "../support/deployer/selftest.ts";
import { MINUTE, SECOND } from "../support/deployer/site.ts";
import { allows } from "../support/iam.ts";
import { app, ingress } from "../support/manifests.ts";

const EGRESS = "ec2:RevokeSecurityGroupEgress";

/** By switch: its probe, the probe's result by default, the switch's other value, and the result then. */
const PROBED = {
  zeroSourceAddressIsValid: ["staging-rule", "confirmed", false, "refuted"],
  zeroWeightCountsAsUse: ["staged-in-use", "confirmed", false, "refuted"],
  zeroWeightGetsHealthChecks: ["staged-health-checks", "confirmed", false, "refuted"],
  hostRegexTakesCaseFlag: ["host-regex", "confirmed", false, "refuted"],
  priorityConflictMovesNone: ["refused-reorder", "confirmed", false, "refuted"],
  allZeroWeightsFail: ["zero-weight", "yes", true, "no"],
  hostsMayEndInWildcard: ["host-wildcard", "yes", false, "no"],
  lowerCasesHosts: ["host-case", "yes", true, "no"],
  loadBalancerArnsFollowActions: ["unused-target-group", "yes", false, "no"],
  repeatedRegistrationSucceeds: ["repeated-registration", "yes", false, "no"],
  drainingTargetCanReregister: ["draining-registration", "yes", false, "no"],
  deregistrationChecksZone: ["deregistration-zone", "no", false, "yes"],
  badTargetRegistersNone: ["refused-registration", "yes", false, "no"],
  badAttributeAppliesNone: ["refused-attributes", "yes", false, "no"],
  defaultStickinessType: ["default-stickiness", "yes", "app_cookie", "no"],
  emptyCookieNameFails: ["empty-cookie-name", "no", false, "yes"],
  emptyBucketFails: ["empty-log-bucket", "no", false, "yes"],
  logPrefixRefusesEdgeSlash: ["log-prefix-slash", "no", false, "yes"],
  ipv4HidesIgwAttribute: ["ipv6-attribute", "no", false, "yes"],
  timeoutMustBeBelowInterval: ["long-health-timeout", "no", false, "yes"],
  repeatedCreateComparesHealthCheck: ["repeated-create-health-check", "no", false, "yes"],
  tagsOfRepeatedCreate: ["repeated-create-tags", "yes", "applied", "no"],
};

/** No promise rests on these switches. They are listed by the reason why no probe looks at them. */
const NOT_PROBED = {
  "needs clients in the VPC": `regexesAreAnchored hostMatchIgnoresPort hostRewriteIgnoresCase normalisesPaths
    allDrainingGives503 allZeroWeightsGive503 redirectDropsEmptyQuery`,
  "needs a certificate": `unissuedCertificateCode removingDefaultCertificateFails omittedExtraParams
    omittedMutualAuthentication defaultSslPolicy listenersTakeRsa1024 listenersTakeN2Certificates exactCertificateName
    laterExpiryWins`,
  "would spend ACM's yearly quota of imports": `importTakesPkcs1 importNeedsSignersKeyFamily importNeedsChain
    importChecksAddTags expiredCertificateCanBeReimported reimportsCountToQuota`,
  "needs a bucket, a web ACL or an NLB": `disabledLogsKeepBucket wafChecksAssociationActions webAclMarkersNeverEnd
    unhealthyDrainingOutlastsDeregistration`,
  "would use up a quota or the account's call rate": `drainingTargetsCountToQuota ruleQuotaIsPerAddressFamily
    bucketPerAction ec2ThrottleStatus`,
  "would open the scratch security group": "mergesPermissionSources addsUserIdToPermissions",
  "IAM denies the call first": "deletingMissingTargetGroupSucceeds",
  "Albedo makes no such call": `emptyAttributeListFails modifyingDefaultRuleFails maxResultsExcludesIds arnsPerDescribe
    defaultPageSize taggingHasEmptyPages taggingEndsWithEmptyToken`,
  "only the form of a reply": `swapsUnsureErrorCodes shufflesValues disabledStickinessShowsDuration omittedOrder
    reportsEmptyCookieName httpListenerShowsSslPolicy`,
};

const SWITCHES = { ...defaultAssumed, ...defaultUnconfirmed };
const notProbed = Object.values(NOT_PROBED).flatMap((names) => names.split(/\s+/));
const NEVER_CHECKED = [
  "staging-rule-unmatched",
  "atomic-reorder",
  "changes-in-order",
  "propagation-delay",
  "certificate-quota",
];

function expectedWith(flipped) {
  const results = { "read-lag": "confirmed" };
  for (const id of NEVER_CHECKED) results[id] = "not-checked";
  for (const [name, [id, usually, , otherwise]] of Object.entries(PROBED))
    results[id] = flipped.includes(name) ? otherwise : usually;
  // The three steps of staging follow from each other, and a rule with weight 1 does not depend on weight 0.
  if (flipped.includes("zeroWeightCountsAsUse")) results["staged-health-checks"] = "refuted";
  const later = (result) =>
    Object.assign(results, { "staged-in-use": result, "staged-health-checks": result });
  if (flipped.includes("allZeroWeightsFail")) later("confirmed");
  if (flipped.includes("zeroSourceAddressIsValid")) later("not-checked");
  return results;
}

const idsWith = (results, ...wanted) => Object.keys(results).filter((id) => wanted.includes(results[id]));

test("each switch of the sandbox is probed, or listed with the reason why it is not", () => {
  expect([...Object.keys(PROBED), ...notProbed].toSorted()).toEqual(Object.keys(SWITCHES).toSorted());
  expect(Object.keys(defaultAssumed).filter((name) => !(name in PROBED))).toEqual([]);
});

test("the docs list each assumption, and each promise that one names exists", () => {
  const [page, promises] = ["selftest", "promises"].map((it) =>
    readFileSync(inProject(`docs/${it}.md`), "utf8"),
  );
  const assumptions = Object.entries(probes).filter(([, { promise }]) => promise);
  expect(page.match(/(?<=^\| `)[a-z]+(?:-[a-z]+)+(?=` \|)/gm)).toEqual(assumptions.map(([id]) => id));
  for (const [, { promise }] of assumptions) expect(promises).toContain(`\n## ${promise}\n`);
});

describe("switches", () => {
  const names = Object.keys(PROBED);
  // Any two switches differ in one bit of their position, so some mix has one of them flipped and the other not.
  const mixes = [0, 1, 2, 3, 4].map((bit) => names.filter((_, at) => ((at + 1) >> bit) & 1));
  const rows = [[], names, ...mixes, ["zeroWeightCountsAsUse"], ["zeroWeightGetsHealthChecks"]];

  test.for(rows.map((flipped, at) => [at, flipped.length, flipped]))(
    "mix %i, with %i flipped, is reported rightly",
    async ([at, , flipped], { bareSite: site }) => {
      site.iam.isJudging = false;
      for (const name of flipped) site.aws.unconfirmed[name] = PROBED[name][2];
      for (const name of notProbed.filter((it) => at % 2 && typeof SWITCHES[it] === "boolean"))
        site.aws.unconfirmed[name] = !SWITCHES[name];
      const { results, exitCode } = await selftest(site);
      expect(results).toEqual(expectedWith(flipped));
      expect(exitCode).toBe(idsWith(results, "refuted").length > 0 ? 2 : 0);
    },
  );

  test("a refusal of weight 0, or of a repeated create, refutes nothing", async ({ bareSite: site }) => {
    site.iam.isJudging = false;
    Object.assign(site.aws.unconfirmed, { allZeroWeightsFail: true, tagsOfRepeatedCreate: "compared" });
    const { results, details, exitCode } = await selftest(site);
    expect([exitCode, results]).toEqual([0, expectedWith(["allZeroWeightsFail", "tagsOfRepeatedCreate"])]);
    expect(details).toMatchObject({
      "staging-rule": "It has weight 1.",
      "repeated-create-tags": "AWS refuses the call.",
    });
  });

  test.for([
    [30, "confirmed"],
    [90, "refuted"],
  ])(
    "with a slow, throttling AWS whose reads lag by %i s, only that is %s",
    async ([seconds, result], { bareSite: site }) => {
      site.iam.isJudging = false;
      const lags = {
        readAfterWriteMs: seconds * SECOND,
        staleReadMs: 10 * SECOND,
        provisioningMs: 6 * MINUTE,
      };
      Object.assign(site.aws.timings, AWS_LAGS, lags, {
        interfaceLingerMs: 5 * MINUTE,
        registrationMs: MINUTE,
      });
      site.aws.quotas.pageSize = 2;
      site.aws.setThrottling(true);
      site.aws.faults.inject({ operation: /^Describe/, effect: "stale" });
      const flipped = ["badTargetRegistersNone", "badAttributeAppliesNone", "tagsOfRepeatedCreate"];
      for (const name of flipped) site.aws.unconfirmed[name] = PROBED[name][2];
      const before = site.aws.state();
      expect((await selftest(site)).results).toEqual({ ...expectedWith(flipped), "read-lag": result });
      expect(site.aws.state()).toEqual(before);
    },
  );
});

test("the staging rule is the one that the controller writes", async ({ site }) => {
  site.iam.added.add(EGRESS);
  await site.deploy(app("old"), app("new"), ingress("main", { "/": "old" }));
  await site.deploy(ingress("main", { "/": "new" }));
  await selftest(site);
  const [controllers, selftests] = site.aws.calls
    .filter(
      ({ operation, input }) => operation === "CreateRule" && JSON.stringify(input).includes("0.0.0.0/32"),
    )
    .map(({ input: { Conditions, Actions, Transforms } }) =>
      JSON.stringify({ Conditions, Actions, Transforms }).replace(/arn:[^"]+/, "ARN"),
    );
  expect(selftests).toContain('"Weight":0');
  expect(selftests).toBe(controllers);
});

describe("IAM", () => {
  test("iam-policy.json and one more action allow every probe", async ({ bareSite: site }) => {
    site.iam.added.add(EGRESS);
    const { results, exitCode } = await selftest(site);
    expect([exitCode, results]).toEqual([0, expectedWith([])]);
    const writes = site.aws.calls.filter(({ write }) => write).map(({ operation }) => operation);
    expect(writes.indexOf("RegisterTargets")).toBeGreaterThan(writes.indexOf("RevokeSecurityGroupEgress"));
    expect(writes).toContain("RevokeSecurityGroupEgress");
    expect(writes).not.toContain("AuthorizeSecurityGroupIngress");
  });

  test("so do the strictest policy and the docs' statement, given the cluster's name", async ({
    bareSite: site,
  }) => {
    site.iam.added.add(EGRESS);
    site.iam.requests = [];
    await selftest(site, ["--cluster-name=prod"]);
    const [, statement] = /```json\n([^`]+)/.exec(readFileSync(inProject("docs/selftest.md"), "utf8"));
    const strict = iamPolicy({ partition: "aws", clusterName: "prod", isStrict: true });
    const policy = { ...strict, Statement: [...strict.Statement, JSON.parse(statement)] };
    const distinct = new Map(site.iam.requests.map((it) => [it.action + it.resource.split("/")[0], it]));
    const denied = [];
    for (const request of distinct.values())
      if (!(await allows(policy, request))) denied.push(request.action);
    expect([denied, distinct.size > 25]).toEqual([[], true]);
  });

  test("under iam-policy.json alone, no target is registered, and the other probes run", async ({
    bareSite: site,
  }) => {
    const before = site.aws.state();
    const { results, details, exitCode } = await selftest(site);
    const skipped = [
      "staged-health-checks",
      ...Object.keys(results).filter((id) => id.includes("registration")),
    ];
    expect(results).toEqual({
      ...expectedWith([]),
      ...Object.fromEntries(skipped.map((id) => [id, "not-checked"])),
    });
    expect(details["staged-health-checks"]).toContain(`IAM denied ${EGRESS}.`);
    expect(site.iam.takeDenials()).toEqual([expect.stringContaining(`iam-policy.json denies ${EGRESS}`)]);
    expect([exitCode, site.aws.state()]).toEqual([3, before]);
    expect(site.aws.calls.map(({ operation }) => operation)).not.toContain("RegisterTargets");
  });
});

describe("an unexpected error decides nothing", () => {
  const STAGED = ["staging-rule", "staged-in-use", "staged-health-checks"];
  const isStaging = (input) => JSON.stringify(input).includes("0.0.0.0/32");
  const refusal = (code) => ({ error: { code, status: 400 } });

  test.for([
    [
      "a denial",
      { operation: "CreateRule", when: isStaging, ...refusal("AccessDenied") },
      STAGED,
      /IAM denied/,
    ],
    [
      "throttling",
      { operation: "CreateRule", when: isStaging, ...refusal("Throttling") },
      STAGED,
      /Throttling/,
    ],
    ["a timeout", { operation: "SetRulePriorities", effect: "hang" }, ["refused-reorder"], /Timeout/],
    [
      "a refused ALB",
      { operation: "CreateLoadBalancer", ...refusal("ValidationError") },
      [...STAGED, "host-wildcard", "empty-log-bucket"],
      /CreateLoadBalancer/,
    ],
    [
      "a refusal of every rule",
      {
        operation: "CreateRule",
        when: (it) => it.Conditions[0].SourceIpConfig,
        ...refusal("ValidationError"),
      },
      STAGED,
      /CreateRule/,
    ],
  ])("%s", async ([, fault, ids, reason], { bareSite: site }) => {
    site.iam.isJudging = false;
    site.aws.faults.inject(fault);
    const { results, details, exitCode } = await selftest(site);
    for (const id of ids)
      expect([id, results[id], details[id]]).toEqual([id, "not-checked", expect.stringMatching(reason)]);
    expect(expectedWith([])).toMatchObject(
      Object.fromEntries(Object.entries(results).filter(([, result]) => result !== "not-checked")),
    );
    expect(exitCode).toBe(3);
  });

  test.for([
    ["provisioningMs", /did not become active/],
    ["registrationMs", /An ordinary target got no check either/],
  ])("an endless %s", async ([timing, reason], { bareSite: site }) => {
    site.iam.isJudging = false;
    site.aws.timings[timing] = 60 * MINUTE;
    const { results, details } = await selftest(site);
    expect([results["staged-health-checks"], idsWith(results, "refuted")]).toEqual(["not-checked", []]);
    expect(details["staged-health-checks"]).toMatch(reason);
  });
});

describe("the output", () => {
  test("names the promise that a refuted assumption affects", async ({ bareSite: site }) => {
    site.iam.isJudging = false;
    site.aws.unconfirmed.zeroWeightGetsHealthChecks = false;
    const { stdout, exitCode } = await runSelftest(site, ["--yes"]);
    expect(stdout).toMatch(
      /refuted +AWS checks the health.*\n.*is initial.*\n +This affects the promise "A new backend is healthy before it gets traffic"/,
    );
    expect(stdout).toContain(
      "Assumptions: 5 confirmed, 1 refuted, 5 not checked.\nDeleted 7 scratch resources.",
    );
    expect(exitCode).toBe(2);
  });

  test.for(["json", "text"])(
    "in %s names nothing of the user's, even from AWS's errors",
    async (format, { bareSite: site }) => {
      site.iam.isJudging = false;
      const { accountId, vpcId, network, faults } = site.aws;
      const ids = [
        accountId,
        vpcId,
        network.privateSubnetIds[0],
        "10.0.64.17",
        "proxy.acme.example",
        "jo@acme.example",
      ];
      const role = `arn:aws:sts::${accountId}:assumed-role/acme-admin/jo`;
      const fail = (operation, code, more = "") =>
        faults.inject({
          operation,
          error: { code, status: 400, message: `No, ${role} ${ids.join(" ")} 'acme'${more}.` },
        });
      fail("SetRulePriorities", "ValidationError");
      fail("RegisterTargets", "AccessDenied", " acme");
      fail("DescribeRules", "SomethingNew", " acme");
      fail("ModifyTargetGroup", "ExpiredToken", " acme");
      fail("DeleteSecurityGroup", "CannotDelete", " acme");
      const flags = { "cluster-name": "acme", "default-tags": "team=acme" };
      const { stdout, stderr } = await runSelftest(site, ["--yes", "-o", format], { flags });
      expect(stdout).toContain("SetRulePriorities failed with ValidationError: No, *** ***");
      for (const secret of [...ids, "acme", "arn:"]) expect(stdout).not.toContain(secret);
      expect(stderr).not.toContain(accountId);
    },
  );
});

describe("before it creates anything", () => {
  const writes = (site) => site.aws.calls.filter(({ write }) => write);
  function answering(text) {
    const spy = vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([text]));
    onTestFinished(() => spy.mockRestore());
  }

  test.for([
    ["no\n", [], 1],
    ["", [], 1],
    ["yes\n", ["--dry-run"], 0],
  ])("it says what and where, and stops on %j with %j", async ([answer, args, code], { bareSite: site }) => {
    answering(answer);
    const { stderr, exitCode } = await runSelftest(site, args);
    expect(stderr).toMatch(
      /internal ALB albedo-selftest-\w+ in subnet-\w+ and subnet-\w+[^]*5 target groups[^]*costs money/,
    );
    expect([exitCode, writes(site)]).toEqual([code, []]);
  });

  test("it goes on after a yes, in the given subnets and with the given tags", async ({ bareSite: site }) => {
    site.iam.isJudging = false;
    answering("yes\n");
    const Subnets = site.aws.network.publicSubnetIds;
    const { exitCode } = await runSelftest(site, ["--subnets", Subnets.join(), "--default-tags=team=a"]);
    const { input } = writes(site).find(({ operation }) => operation === "CreateLoadBalancer");
    expect([exitCode, input]).toMatchObject([0, { Scheme: "internal", Subnets }]);
    expect(input.Tags).toContainEqual({ Key: "team", Value: "a" });
  });

  test("a missing or wrong place gets an error that names the flag", async ({ bareSite: site }) => {
    const { network, accountId } = site.aws;
    const [[first, second], [twin]] = [network.privateSubnetIds, network.publicSubnetIds];
    const narrow = network.addVpc();
    network.addSubnet({ vpcId: narrow });
    network.addSubnet({ vpcId: narrow, zone: "us-west-2-lax-1a", zoneType: "local-zone" });
    const full = network.addSubnet({ freeAddresses: 3 });
    for (const [options, error] of [
      [{ env: { AWS_REGION: undefined } }, "Set --aws-region"],
      [{ flags: { "aws-vpc-id": undefined } }, "Set --aws-vpc-id"],
      [{ flags: { "aws-vpc-id": "vpc-0abc" } }, "see no subnet of vpc-0abc"],
      [{ flags: { "aws-vpc-id": narrow } }, "needs subnets in two availability zones"],
      [{ flags: { subnets: `${first},subnet-0abc` } }, "has no subnet subnet-0abc"],
      [{ flags: { subnets: `${second},${full}` } }, `${full} has no room`],
      [{ flags: { subnets: first } }, "at least two subnets"],
      [{ flags: { subnets: `${first},${twin}` } }, "each in another availability zone"],
    ])
      expect(await runSelftest(site, ["--yes"], options)).toMatchObject({
        exitCode: 1,
        stderr: expect.stringContaining(error),
      });
    site.iam.withheld.add("elasticloadbalancing:DescribeLoadBalancers");
    const { stderr } = await runSelftest(site, ["--yes"]);
    expect(stderr).toContain("IAM denied elasticloadbalancing:DescribeLoadBalancers.");
    expect([stderr.includes(accountId), writes(site)]).toEqual([false, []]);
  });
});
