// One member's size, quota use and names must cost its siblings nothing.
import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress, oidc } from "../support/manifests.ts";

const member = (name, routes, annotations) =>
  ingress(name, routes, { "group.name": "shared", ...annotations });
const upTo = (count, item) => Array.from({ length: count }, (_, index) => item(index));
const paths = (count, prefix, to = "web") => Object.fromEntries(upTo(count, (at) => [`${prefix}${at}`, to]));
const cidrs = (count) => ({
  "inbound-cidrs": ["127.0.0.0/8", ...upTo(count - 1, (at) => `10.0.${at}.0/24`)].join(),
});
const inboundRules = (site) =>
  site.aws.state().securityGroups.find(({ GroupName }) => GroupName.startsWith("k8s-shared")).ingress.length;

test("more networks than a security group holds are refused before any write, until the quota is raised", async ({
  site,
}) => {
  await site.deploy(app("web"), member("a", { "/a": "web" }, cidrs(60)), member("b", { "/b": "web" }));
  expect(site.calls("GetServiceQuota")).toEqual([]);
  site.mark();
  await site.apply(member("a", { "/a": "web" }, cidrs(61)));
  await site.hasEvent("a", /^Warning QuotaExceeded: .*61 inbound rules.*quota is 60/);
  await site.deploy(member("b", { "/edited": "web" }));
  expect(site.written()).toEqual(["ModifyRule"]);

  site.aws.quotas.rulesPerSecurityGroup = 100;
  await site.reaches("a", "Ready");
  expect(inboundRules(site)).toBe(61);
});

test.for([
  ["is denied", (site) => site.iam.withheld.add("servicequotas:GetServiceQuota")],
  ["does not answer", (site) => site.aws.faults.inject({ operation: "GetServiceQuota", effect: "hang" })],
])("an account with a raised quota is served when Service Quotas %s", async ([, breakIt], { site }) => {
  breakIt(site);
  site.aws.quotas.rulesPerSecurityGroup = 100;
  await site.deploy(app("web"), member("a", { "/a": "web" }, cidrs(61)));
  expect(inboundRules(site)).toBe(61);
});

test.for([
  ["can be read", []],
  ["cannot be read", ["elasticloadbalancing:DescribeAccountLimits"]],
])(
  "120 paths whose Secret is missing leave room for a sibling's edit, when quotas %s",
  async ([, withheld], { bareSite: site }) => {
    for (const action of withheld) site.iam.withheld.add(action);
    const login = oidc(site);
    const sibling = (routes) => member("z", routes, { "certificate-arn": login["certificate-arn"] });
    const lands = (path) => site.lands("z", path, { port: 443, host: "shop.test" });
    await site.deploy(app("web"), app("other"), sibling({ "shop.test/": "other" }));
    await site.apply(member("a", paths(120, "shop.test/p"), login));
    await expect.poll(() => lands("/p119")).toBe(503);

    await site.deploy(sibling({ ...paths(45, "shop.test/z"), "shop.test/": "other" }));
    expect(await Promise.all(["/z44", "/pricing", "/p0"].map(lands))).toEqual(["web", "other", 503]);
    expect((await site.events("z")).filter((event) => /^Warning (?!Backend)/.test(event))).toEqual([]);
  },
);

test("a member that would overfill the record is refused, and its sibling's edit lands", async ({ site }) => {
  site.iam.withheld.add("elasticloadbalancing:DescribeAccountLimits");
  const fixedResponseConfig = { statusCode: "200", contentType: "text/plain", messageBody: "x".repeat(1024) };
  const page = { "actions.page": JSON.stringify({ type: "fixed-response", fixedResponseConfig }) };
  await site.deploy(app("web"), member("b", { "/b": "web" }));
  site.mark();
  await site.apply(member("a", paths(900, "/p", backend("page", "use-annotation")), page));
  await site.hasEvent("a", /^Warning TooLarge: .*record/);
  await site.deploy(member("b", { "/edited": "web" }));
  expect(site.written()).toEqual(["ModifyRule"]);
});

test("two members whose target group ids clash keep their own Services, even once the record is lost", async ({
  site,
}) => {
  const both = () => Promise.all(["/first", "/second"].map((path) => site.lands("shop", path)));
  await site.deploy(app("api-v2"), app("v2"), member("shop-api", { "/second": "v2" }));
  await site.deploy(member("shop", { "/first": "api-v2" }));
  expect(await both()).toEqual(["api-v2", "v2"]);

  await site.stop();
  await site.loseRecords();
  site.mark();
  await site.start();
  await site.swept();
  expect([site.written(), await both()]).toEqual([[], ["api-v2", "v2"]]);

  await site.delete("Ingress", "shop-api");
  await site.isGone("shop-api");
  expect([site.calls("CreateTargetGroup"), await both()]).toEqual([[], ["api-v2", 404]]);
});

test("a takeover of a target group that two members share deletes no rule", async ({ site }) => {
  await site.deploy(
    app("api-v2"),
    app("v2"),
    member("shop", { "/first": "api-v2" }),
    member("shop-api", { "/second": "v2" }),
  );
  await site.stop();
  await site.loseRecords();
  // LBC makes one target group for both.
  const { targetGroups, loadBalancers } = site.aws.state();
  const [shared, second] = ["apiv2", "v2"].map(
    (name) =>
      targetGroups.find(({ TargetGroupName }) => TargetGroupName.includes(`-${name}-`)).TargetGroupArn,
  );
  const { Listeners } = await site.elb.describeListeners({
    LoadBalancerArn: loadBalancers[0].LoadBalancerArn,
  });
  const { Rules } = await site.elb.describeRules({ ListenerArn: Listeners[0].ListenerArn });
  const { RuleArn } = Rules.find(({ Actions }) => JSON.stringify(Actions).includes(second));
  await site.elb.modifyRule({ RuleArn, Actions: [{ Type: "forward", TargetGroupArn: shared }] });
  await site.clock.sleep(10_000);
  await site.elb.deleteTargetGroup({ TargetGroupArn: second });

  site.mark();
  await site.start();
  await expect.poll(() => site.lands("shop", "/second")).toBe("v2");
  expect(await site.lands("shop", "/first")).toBe("api-v2");
  const deleted = site.calls("DeleteRule").map(({ input }) => input.RuleArn);
  expect([Rules.filter((rule) => deleted.includes(rule.RuleArn)), site.calls("DeregisterTargets")]).toEqual([
    [],
    [],
  ]);
});
