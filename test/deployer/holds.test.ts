import { Shield } from "@aws-sdk/client-shield";
import { WAFV2 } from "@aws-sdk/client-wafv2";
import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { albClass, app, ingress } from "../support/manifests.ts";
import { keepRequesting } from "../support/traffic.ts";

const PROTECTED = { "load-balancer-attributes": "deletion_protection.enabled=true" };
const CHANGES = [
  { change: "scheme", annotations: { scheme: "internet-facing" } },
  { change: "group", annotations: { "group.name": "shared" } },
];
const albs = (site) => site.aws.state().loadBalancers.filter(({ Type }) => Type === "application");

async function approve(site, pattern = /./) {
  const find = async () =>
    (await site.status("main")).holds?.find(({ token, message }) => token && pattern.test(message));
  await expect.poll(find).toBeDefined();
  const hold = await find();
  expect(hold.message).toMatch(new RegExp(`kubectl .*annotate .*albedo.ingress/approve=${hold.token}`));
  await site.hasEvent("main", hold.token);
  await site.annotate("main", { "albedo.ingress/approve": hold.token });
  return hold;
}

async function movesOn(site, from) {
  await expect.poll(() => site.hostname("main")).not.toBe(from.DNSName.toLowerCase());
}

test("a protected ALB outlives the deletion of its Ingress, until the protection is taken off", async ({
  site,
}) => {
  await site.deploy(
    app("web"),
    ingress("main", { "/": "web" }, { "load-balancer-attributes": "deletion_protection.enabled=true" }),
  );
  await site.delete("Ingress", "main");
  await site.reaches("main", "Held");
  expect(await site.lands("main")).toBe("web");
  await site.annotate("main", { "load-balancer-attributes": "deletion_protection.enabled=false" });
  await site.isGone("main");
});

test.for(CHANGES)(
  "a new $change is held until it is approved, and then replaces the ALB",
  async ({ annotations }, { site }) => {
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    const before = site.loadBalancer().LoadBalancerArn;
    site.mark();
    await site.annotate("main", annotations);
    await site.reaches("main", "Held");
    await site.swept();
    expect(site.written()).toEqual([]);

    await site.annotate("main", { "albedo.ingress/approve": (await site.status("main")).holds[0].token });
    await expect
      .poll(() => site.aws.state().loadBalancers.map((it) => it.LoadBalancerArn === before))
      .toEqual([false]);
    await site.reaches("main", "Ready");
    expect(await site.lands("main")).toBe("web");
  },
);

test.for(CHANGES)(
  "an approved new $change loses no request, and carries over what others put on the ALB",
  async ({ annotations }, { site }) => {
    await site.startWithLag({ "unmanaged-attributes": "idle_timeout.*" });
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    const old = site.loadBalancer();
    const arn = old.LoadBalancerArn;
    const webAcl = site.aws.network.addWebAcl(`acl-${site.namespace}`);
    site.aws.network.setShieldSubscription(true);
    await site.elb.addTags({ ResourceArns: [arn], Tags: [{ Key: "owner", Value: "sec" }] });
    await site.elb.modifyLoadBalancerAttributes({
      LoadBalancerArn: arn,
      Attributes: [{ Key: "idle_timeout.timeout_seconds", Value: "99" }],
    });
    await new WAFV2(site.aws.clientConfig).associateWebACL({ ResourceArn: arn, WebACLArn: webAcl });
    await new Shield(site.aws.clientConfig).createProtection({ ResourceArn: arn, Name: "theirs" });
    await site.swept();
    const traffic = await keepRequesting(site, "main");

    await site.annotate("main", annotations);
    const { message } = await approve(site);
    for (const thing of [webAcl, "Shield", "owner", "idle_timeout.timeout_seconds"])
      expect(message).toContain(thing);
    await movesOn(site, old);
    const [still, successor] = albs(site);
    expect(still.LoadBalancerArn).toBe(arn);
    const carried = {
      webAclArn: webAcl,
      protection: expect.anything(),
      tags: { owner: "sec" },
      attributes: { "idle_timeout.timeout_seconds": "99" },
    };
    expect(successor).toMatchObject(carried);

    await expect.poll(() => albs(site)).toHaveLength(1);
    await site.reaches("main", "Ready");
    await site.swept();
    expect(await traffic.stop()).toEqual(["web"]);
    expect(site.loadBalancer()).toMatchObject(carried);
  },
);

test.for(CHANGES)(
  "a protected ALB stays protected while a new $change is held, and outlives its approval",
  async ({ annotations }, { site }) => {
    await site.start({ "retire-grace": "1s" });
    await site.deploy(app("web"), ingress("main", { "/": "web" }, PROTECTED));
    const old = site.loadBalancer();
    site.mark();
    await site.annotate("main", annotations);
    await site.reaches("main", "Held");
    await site.swept();
    expect(site.written()).toEqual([]);

    await approve(site);
    await movesOn(site, old);
    await expect.poll(() => site.metric("albedo_orphans")).toBe(1);
    await site.reaches("main", "Ready");
    expect(albs(site)[0].attributes["deletion_protection.enabled"]).toBe("true");
    expect((await site.aws.request(old.DNSName)).status).toBe(200);

    for (const { LoadBalancerArn } of albs(site)) {
      await site.elb.modifyLoadBalancerAttributes({
        LoadBalancerArn,
        Attributes: [{ Key: "deletion_protection.enabled", Value: "false" }],
      });
    }
    await site.annotate("main", { "load-balancer-attributes": null });
    // An Ingress of the old group's name adopts what is left of it, so that the test can end clean.
    await site.delete("Ingress", "main");
    await site.isGone("main");
    await site.deploy(ingress("main", { "/": "web" }));
  },
);

test("the new ALB is not published until it has healthy targets", async ({ site }) => {
  await site.start({ "auto-approve": "true", "retire-grace": "1s" });
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const old = site.loadBalancer();
  site.aws.timings.registrationMs = Infinity;
  await site.annotate("main", { scheme: "internet-facing" });
  await expect.poll(() => albs(site).map(({ State }) => State.Code)).toEqual(["active", "active"]);
  await site.swept();
  expect(await site.hostname("main")).toBe(old.DNSName.toLowerCase());
  site.aws.timings.registrationMs = 0;
  await movesOn(site, old);
});

test.for(CHANGES)(
  "with manual retirement after a new $change, the old ALB follows the pods until a second approval",
  async ({ annotations }, { site }) => {
    await site.deploy(
      app("web"),
      ingress("main", { "/": "web" }, { "albedo.ingress/retire-grace": "manual" }),
    );
    const old = site.loadBalancer();
    await site.annotate("main", annotations);
    await approve(site);
    await movesOn(site, old);
    await site.restart();
    await site.apply(app("web", { replicas: 2, podAnnotations: { [POD_ANNOTATIONS.status]: "200" } }));
    const healthy = () =>
      site.aws
        .state()
        .targetGroups.map(({ targets }) => targets.filter(({ state }) => state === "healthy").length);
    await expect.poll(healthy).toEqual([2, 2]);

    await approve(site, /retire/i);
    await expect.poll(() => albs(site)).toHaveLength(1);
  },
);

test("a replaced ALB keeps its own firewall, outlasts a missing class, and lets a deleted member go", async ({
  site,
}) => {
  const shared = { "group.name": "shared", "albedo.ingress/retire-grace": "manual" };
  const ownClass = { ...albClass, metadata: { name: "own", namespace: undefined } };
  const member = (name, annotations) =>
    ingress(name, { [`/${name}`]: "web" }, { ...shared, ...annotations }, { ingressClassName: "own" });
  await site.start({ "auto-approve": "true", "enable-backend-security-group": "false" });
  await site.deploy(
    ownClass,
    app("web"),
    member("main", { scheme: "internet-facing", "inbound-cidrs": "192.0.2.0/24" }),
    member("other"),
  );
  const old = site.loadBalancer();
  await site.apply(member("main", { scheme: "internal" }));
  await movesOn(site, old);
  const { securityGroups } = site.aws.state();
  const admitted = ({ SecurityGroups }) =>
    securityGroups
      .filter(({ GroupId }) => SecurityGroups.includes(GroupId))
      .flatMap((group) => group.ingress.map(({ source }) => source));
  expect(albs(site).map(admitted)).toEqual([["192.0.2.0/24"], ["0.0.0.0/0"]]);
  expect(await site.lands("main", "/main")).toBe("web");

  await site.cluster.delete("IngressClass", "own");
  await site.reaches("main", "Invalid");
  await site.swept();
  expect(albs(site)).toHaveLength(2);
  await site.apply(ownClass);

  await site.delete("Ingress", "other");
  await site.isGone("other");
  expect(albs(site).map(({ listeners }) => listeners[0].rules.length)).toEqual([2, 2]);
  await approve(site, /retire/i);
  await expect.poll(() => site.nodeRules()).toHaveLength(1);
  expect(await site.lands("main", "/main")).toBe("web");
});

test("an ALB that a frontend NLB targets is never retired", async ({ site }) => {
  await site.start({ "auto-approve": "true", "retire-grace": "1s" });
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const old = site.loadBalancer();
  const front = { Name: "front", TargetType: "alb", Protocol: "TCP", Port: 80, VpcId: site.aws.vpcId };
  const [{ TargetGroupArn }] = (await site.elb.createTargetGroup(front)).TargetGroups;
  await site.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: old.LoadBalancerArn, Port: 80 }] });
  await site.annotate("main", { scheme: "internet-facing" });
  await site.hasEvent("main", /Network Load Balancer.*front/);
  expect(site.calls("DeleteLoadBalancer")).toEqual([]);
  await site.elb.deleteTargetGroup({ TargetGroupArn });
  await expect.poll(() => albs(site)).toHaveLength(1);
});

test("moving between two ALBs that both remain needs no approval, and overlaps", async ({ site }) => {
  await site.startWithLag();
  const inGroup = (name, group) => ingress(name, { [`/${name}`]: "web" }, { "group.name": group });
  await site.deploy(app("web"), inGroup("a", "left"), inGroup("main", "left"), inGroup("b", "right"));
  const traffic = await keepRequesting(site, "main", (lands) => lands("/main"));
  await site.apply(inGroup("main", "right"));
  await expect.poll(() => site.hostname("main")).toBe(await site.hostname("b"));
  expect(await site.lands("a", "/main")).toBe("web");
  await expect.poll(() => site.lands("a", "/main")).toBe(404);
  expect(await traffic.stop()).toEqual(["web"]);
});

const PAUSES = [
  { by: "annotation", set: (site, value) => site.annotate("main", { "albedo.ingress/paused": value }) },
  {
    by: "tag",
    set: (site, Value) =>
      site.elb.addTags({
        ResourceArns: [site.loadBalancer().LoadBalancerArn],
        Tags: [{ Key: "albedo.ingress/paused", Value }],
      }),
  },
];

test.for(PAUSES)(
  "a pause by $by stops edits, corrections and deletion, but not targets",
  async ({ set }, { site }) => {
    await site.deploy(app("web"), ingress("main", { "/a": "web", "/b": "web" }));
    await set(site, "true");
    await site.reaches("main", "Held");
    expect(await site.metric("albedo_paused_groups")).toBe(1);
    site.mark();
    await site.elb.deleteRule({ RuleArn: site.loadBalancer().listeners[0].rules[0].RuleArn });
    await site.apply(app("web", { replicas: 2 }));
    await site.patch("Ingress", "main", { spec: ingress("main", { "/c": "other" }).spec });
    await site.delete("Ingress", "main");
    await site.swept();
    expect(site.written()).toEqual(["RegisterTargets"]);

    await set(site, "false");
    await site.isGone("main");
  },
);

test("a pause tag that was set after the sweep read the tags still stops the correction", async ({
  site,
}) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const [{ RuleArn }] = site.loadBalancer().listeners[0].rules;
  const stop = site.aws.onCall(async ({ operation }) => {
    if (operation !== "DescribeListeners") return;
    stop();
    await PAUSES[1].set(site, "true");
    await site.elb.deleteRule({ RuleArn });
  });
  site.mark();
  await site.reaches("main", "Held");
  await site.swept();
  expect(site.written()).toEqual([]);
  await PAUSES[1].set(site, "false");
  await expect.poll(() => site.lands("main")).toBe("web");
});
