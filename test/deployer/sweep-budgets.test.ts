// What a first deploy, a restart and the drift sweep cost with more target groups than one sweep reads.
import { countBy } from "es-toolkit";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress } from "../support/manifests.ts";
import { IS_LONG } from "../support/seeds.ts";

const [ALBS, PER_ALB] = [4, 50];
const TARGET_GROUPS = ALBS * PER_ALB;
const MINUTE = 60_000;
const FLAGS = { "drift-interval": "2m", "aws-api-throttle": "" };
const range = (count) => Array.from({ length: count }, (_, at) => at);

const elbCalls = (site) => site.calls().filter(({ service }) => service === "elasticloadbalancing");
const counts = (calls) => countBy(calls, ({ operation }) => operation);
const reaches = (site, metric, least) =>
  expect
    .poll(() => site.metric(metric), { interval: 5000, timeout: 60 * MINUTE })
    .toBeGreaterThanOrEqual(least);

test.runIf(IS_LONG)(
  `with ${TARGET_GROUPS} target groups, under AWS's rate limits`,
  async ({ bareSite: site, iam }) => {
    iam.isJudging = false;
    site.aws.setThrottling(true);
    const ports = range(PER_ALB).map((at) => ({ name: `p${at}`, port: 1000 + at, targetPort: 8080 }));
    const routes = Object.fromEntries(ports.map(({ name, port }) => [`/${name}`, backend("many", port)]));
    await site.apply(
      app("many", { service: { ports } }),
      range(ALBS).map((at) => ingress(`alb-${at}`, routes, { "healthcheck-interval-seconds": "300" })),
    );
    await site.start({ ...FLAGS, "drift-interval": "24h" });
    await reaches(site, 'albedo_ingresses{state="Ready"}', ALBS);
    const deploy = elbCalls(site).filter(({ operation }) => operation !== "DescribeTargetHealth");
    expect(deploy.length, `the first deploy: ${JSON.stringify(counts(deploy))}`).toBeLessThanOrEqual(
      3.4 * TARGET_GROUPS,
    );

    await site.stop();
    site.mark();
    await site.start(FLAGS);
    await reaches(site, "albedo_sweep_duration_seconds_count", 1);
    const restart = elbCalls(site);
    const ofRules = restart.flatMap(({ operation }, at) => (operation === "DescribeRules" ? [at + 1] : []));
    expect(ofRules[ALBS - 1], "until routing is verified").toBeLessThanOrEqual(55 + 2 * ALBS);
    expect(counts(restart)).toMatchObject({
      DescribeTargetHealth: TARGET_GROUPS,
      DescribeTargetGroupAttributes: TARGET_GROUPS,
    });
    expect(site.written()).toEqual([]);

    await reaches(site, "albedo_sweep_duration_seconds_count", 2);
    site.mark();
    await reaches(site, "albedo_sweep_duration_seconds_count", 3);
    expect(counts(elbCalls(site)), "one sweep").toEqual({
      DescribeAccountLimits: 1,
      DescribeLoadBalancers: 1,
      DescribeTargetGroups: 1,
      DescribeTags: 1,
      DescribeListeners: ALBS,
      DescribeRules: ALBS,
      DescribeLoadBalancerAttributes: ALBS,
      DescribeListenerAttributes: ALBS,
      DescribeTargetHealth: 150,
      DescribeTargetGroupAttributes: 60,
    });

    await reaches(site, "albedo_sweep_duration_seconds_count", 6);
    const ages = await site.metrics(
      ...["routing", "targets", "attributes"].map((it) => `albedo_oldest_read_seconds{class="${it}"}`),
    );
    // Two sweeps read the health of all, and four the attributes of all. The last sweep has just ended.
    expect(ages.map((seconds) => Math.ceil(seconds / 120))).toEqual([1, 2, 4]);

    // The rule is deleted just after it was read, while new pods keep the health polls busy.
    const rules = () => site.aws.state().loadBalancers.flatMap(({ listeners }) => listeners[0].rules);
    await reaches(
      site,
      "albedo_routing_checks_total",
      (await site.metric("albedo_routing_checks_total")) + 1,
    );
    const before = rules().length;
    await site.elb.deleteRule({ RuleArn: rules().findLast(({ IsDefault }) => !IsDefault).RuleArn });
    const deletedAt = site.clock.now();
    await site.clock.sleep(MINUTE);
    await site.apply(app("many", { service: { ports }, replicas: 2 }));
    await expect.poll(() => rules().length, { interval: 1000, timeout: 20 * MINUTE }).toBe(before);
    expect(site.clock.now() - deletedAt).toBeLessThanOrEqual(2.5 * MINUTE);
  },
);
