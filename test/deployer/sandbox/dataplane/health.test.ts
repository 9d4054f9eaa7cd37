import { expect, test } from "vitest";
import { fixed, forward } from "../aws/account.ts";
import { site } from "./site.ts";

test("a new target is initial, and healthy after one pass", async () => {
  const { aws, pod, healthOf, expectHealth } = await site({ timings: { registrationMs: Infinity } });
  const answers = [200];
  const web = await pod("web", { health: () => answers.shift() });
  expect(healthOf(web)).toBe("initial Elb.RegistrationInProgress");
  aws.timings.registrationMs = 0;
  await expectHealth(web, "healthy");
  expect(web.probes[0]).toMatchObject({ host: `${web.id}:8080`, "user-agent": "ELB-HealthChecker/2.0" });
});

test("the thresholds count results in a row", async () => {
  const { pod, healthOf } = await site();
  const answers = [200, 500, 200, 500, 500, 200, 200, 500, 200, 200, 200];
  const before = [];
  await pod("web", {
    health() {
      before.push(healthOf(this)[0]);
      return answers.shift();
    },
  });
  await expect.poll(() => before.join("")).toMatch(/^ihhhhuuuuuuh/);
});

test.for([
  ["a wrong status", (_, web) => (web.health = () => 404), "unhealthy Target.ResponseCodeMismatch"],
  [
    "silence",
    ({ aws }, web) => {
      aws.timings.timeoutFloorMs = 0;
      web.health = () => undefined;
    },
    "unhealthy Target.Timeout",
  ],
  ["nothing listening", (_, web) => web.unplug(), "unhealthy Target.FailedHealthChecks"],
  ["a rule for another port", (s) => s.guard(s.albGroup, 8081), "unhealthy Target.Timeout"],
  ["a rule for another range", (s) => s.guard("10.0.64.0/18"), "unhealthy Target.Timeout"],
  ["a released address", (s, web) => s.aws.compute.releasePodAddress(web.id), "unhealthy Target.Timeout"],
  [
    "a closed health check port",
    ({ elb, TargetGroupArn }) => elb.modifyTargetGroup({ TargetGroupArn, HealthCheckPort: "9090" }),
    "unhealthy Target.Timeout",
  ],
  ["no rule naming its group", (s) => s.route(fixed()), "unused Target.NotInUse"],
  [
    "its zone disabled",
    ({ elb, LoadBalancerArn, network }) =>
      elb.setSubnets({ LoadBalancerArn, Subnets: network.publicSubnetIds.slice(1) }),
    "unused Target.NotInUse",
  ],
])("a healthy target with %s", async ([, change, expected]) => {
  const s = await site();
  const web = await s.pod("web");
  const { expectHealth } = s;
  await expectHealth(web, "healthy");
  await change(s, web);
  await expectHealth(web, expected);
});

test("a range that holds the load balancer's subnet admits probes, to a delegated address too", async () => {
  const { network, node, guard, pod, expectHealth } = await site();
  guard("10.0.0.0/20");
  network.addPrefix(node.instanceId);
  await expectHealth(await pod("web"), "healthy");
});

test("an instance target is probed until it stops", async () => {
  const { network, node, group, route, pod, expectHealth } = await site();
  const arn = await group({ TargetType: "instance" });
  await route(forward(arn));
  const target = await pod("node", { arn, id: node.instanceId });
  await expectHealth(target, "healthy");
  expect(target.probes[0].host).toBe(`${node.address}:8080`);
  network.stopInstance(node.instanceId);
  await expectHealth(target, "unused Target.InvalidState");
});

test("a group that no rule names gets no probes", async () => {
  const { group, pod } = await site();
  const idle = await pod("idle", { arn: await group() });
  const busy = await pod("busy");
  await expect.poll(() => busy.probes.length).toBeGreaterThan(2);
  expect(idle.probes).toEqual([]);
});

test("with no budget for steady targets, a new one is still probed", async () => {
  const { pod, expectHealth } = await site({ timings: { steadyProbesPerSecond: 0 } });
  const steady = await pod("steady");
  await expectHealth(steady, "healthy");
  await expectHealth(await pod("new", { health: () => 500 }), "unhealthy Target.ResponseCodeMismatch");
  expect(steady.probes).toHaveLength(1);
});
