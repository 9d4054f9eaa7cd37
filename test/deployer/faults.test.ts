import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const NO_SWEEP = { "drift-interval": "1h" };

test("a failed pass is retried until it works, with no sweep and no edit", async ({ site }) => {
  await site.start(NO_SWEEP);
  site.aws.faults.inject({ operation: "CreateRule", times: 4 });
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  expect(site.calls("CreateRule")).toHaveLength(5);
  expect(await site.lands("main")).toBe("web");
});

test("a create whose reply is lost leaves no duplicate", async ({ site }) => {
  await site.start(NO_SWEEP);
  for (const made of ["SecurityGroup", "LoadBalancer", "TargetGroup", "Listener", "Rule"]) {
    site.aws.faults.inject({ operation: `Create${made}`, effect: "lose-reply", times: 1 });
  }
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  expect(site.loadBalancer().listeners.map(({ rules }) => rules.length)).toEqual([2]);
  expect(site.aws.state().targetGroups).toHaveLength(1);
});

test("reads that trail writes cause no repeated create and no warning", async ({ site }) => {
  site.aws.timings.readAfterWriteMs = 400;
  await site.start(NO_SWEEP);
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const made = site.writes().filter(({ operation, error }) => operation.startsWith("Create") && !error);
  expect(made).toHaveLength(6);
  expect((await site.events("main")).filter((event) => event.includes("DeployFailed"))).toEqual([]);
});

test("a target that AWS refuses does not keep the rest of its batch out", async ({ site }) => {
  await site.apply(app("web", { replicas: 5 }));
  const addresses = async () =>
    (await site.cluster.list("Pod", { namespace: site.namespace })).flatMap(
      ({ status }) => status.podIP ?? [],
    );
  await expect.poll(addresses).toHaveLength(5);
  const [bad] = await addresses();
  site.aws.faults.inject({
    operation: "RegisterTargets",
    when: ({ Targets }) => Targets.some(({ Id }) => Id === bad),
    error: { code: "InvalidTarget", status: 400 },
  });
  await site.start();
  await site.apply(ingress("main", { "/": "web" }));
  await expect
    .poll(() => site.status("main"))
    .toMatchObject({ state: "Degraded", backends: { "web:80": { healthy: 4 } } });
  await site.hasEvent("main", `AWS refuses ${bad}:8080`);
});

test("what is changed or deleted in AWS comes back", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const [{ TargetGroupArn, targets }] = site.aws.state().targetGroups;
  await site.elb.deleteRule({ RuleArn: site.loadBalancer().listeners[0].rules[0].RuleArn });
  await site.elb.deregisterTargets({ TargetGroupArn, Targets: [{ Id: targets[0].id, Port: 8080 }] });
  const [{ source }] = site.nodeRules();
  await site.ec2.revokeSecurityGroupIngress({
    GroupId: site.aws.network.nodeSecurityGroupId,
    IpPermissions: [
      { IpProtocol: "tcp", FromPort: 8080, ToPort: 8080, UserIdGroupPairs: [{ GroupId: source }] },
    ],
  });
  await expect.poll(() => site.lands("main")).toBe("web");

  const hostname = await site.hostname("main");
  await site.elb.deleteLoadBalancer({ LoadBalancerArn: site.loadBalancer().LoadBalancerArn });
  await expect.poll(() => site.hostname("main")).not.toBe(hostname);
  await expect.poll(() => site.lands("main")).toBe("web");
});

test("a failed listing prunes nothing and creates nothing", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await site.stop();
  site.mark();
  const lift = site.aws.faults.inject({ operation: "DescribeTags" });
  await site.start();
  await site.hasEvent("main", /^Warning DeployFailed: DescribeTags failed/);
  lift();
  await site.reaches("main", "Ready");
  expect(site.written()).toEqual([]);
});

test("a retried delete does not remove the routes of a newer Ingress with the same name", async ({
  site,
}) => {
  await site.deploy(app("old"), app("new"), ingress("main", { "/": "old" }));
  const lift = site.aws.faults.inject({ operation: "DeleteLoadBalancer" });
  await site.delete("Ingress", "main");
  await expect.poll(() => site.calls("DeleteLoadBalancer")).not.toEqual([]);
  await site.patch("Ingress", "main", { metadata: { finalizers: null } });
  await site.deploy(ingress("main", { "/": "new" }));

  site.mark();
  lift();
  await site.swept();
  expect(await site.lands("main")).toBe("new");
  expect(site.written()).not.toContain("DeleteLoadBalancer");
});
