// What each change costs in ELB calls. The budget for a burst of pods is in target-bursts.test.ts.
import { UNPACED } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress } from "../support/manifests.ts";
import { IS_LONG } from "../support/seeds.ts";

const NO_SWEEP = { "drift-interval": "24h", ...UNPACED };
/** The calls that all ALBs share weigh more among few, so the budget is no easier to meet with 40. */
const ALBS = IS_LONG ? 200 : 40;
const CALLS_PER_ALB = 6.5;
const range = (count) => Array.from({ length: count }, (_, at) => at);

const elbCalls = (site) => site.calls().filter(({ service }) => service === "elasticloadbalancing");
const operations = (site) => elbCalls(site).map(({ operation }) => operation);
const butHealthPolls = (site) => operations(site).filter((it) => it !== "DescribeTargetHealth");

/** Waits for the first sweep, and for every pass that has been asked for. */
async function rests(site) {
  const series = ["albedo_sweep_duration_seconds_count", "workqueue_depth", "albedo_running_passes"];
  await expect.poll(() => site.metrics(...series), { interval: 2000 }).toEqual([1, 0, 0]);
}

async function allReady(site) {
  const states = async () =>
    (await site.cluster.list("Ingress")).map(
      ({ metadata }) => JSON.parse(metadata.annotations["albedo.ingress/status"] ?? "{}").state,
    );
  await expect.poll(async () => new Set(await states()), { interval: 2000 }).toEqual(new Set(["Ready"]));
}

test("on an ALB with 90 rules and 90 target groups, each change costs the least it can", async ({
  site,
  iam,
}) => {
  iam.isJudging = false;
  const ports = range(89).map((at) => ({ name: `p${at}`, port: 1000 + at, targetPort: 8080 }));
  const routes = Object.fromEntries(
    ports.map(({ name, port }) => [`${name}.example.com/`, backend("many", port)]),
  );
  const main = (more = {}, annotations = {}) =>
    ingress("main", { ...more, ...routes, "web.example.com/": "web" }, annotations);
  site.aws.quotas.rulesPerLoadBalancer = 200;
  await site.apply(app("many", { service: { ports } }), app("web"), main());
  await site.start(NO_SWEEP);
  await allReady(site);
  await rests(site);
  expect(site.loadBalancer().listeners[0].rules.filter(({ IsDefault }) => !IsDefault)).toHaveLength(90);
  expect(site.aws.state().targetGroups).toHaveLength(90);

  const costOf = async (...objects) => {
    const passes = () => site.metric('albedo_passes_total{name="group"');
    const before = await passes();
    site.mark();
    await site.apply(...objects);
    await expect.poll(passes).toBeGreaterThan(before);
    await rests(site);
    return butHealthPolls(site);
  };
  expect(await costOf(main({}, { scheme: "internal" })), "an edit that changes nothing").toEqual([]);

  const attributes = [
    "idle_timeout.timeout_seconds=120",
    "client_keep_alive.seconds=600",
    "routing.http2.enabled=false",
    "routing.http.drop_invalid_header_fields.enabled=true",
    "routing.http.preserve_host_header.enabled=true",
    "routing.http.xff_client_port.enabled=true",
    "routing.http.desync_mitigation_mode=strictest",
    "waf.fail_open.enabled=true",
  ];
  const modify = ["ModifyLoadBalancerAttributes"];
  expect(await costOf(main({}, { "load-balancer-attributes": attributes.join() }))).toEqual(modify);
  expect(await costOf(main()), "taking them away again").toEqual(modify);

  // Each path goes in at the very top, so the gap there halves until none is left.
  const costs = [];
  let inserted = {};
  for (const at of range(7)) {
    inserted = { [`new${at}.example.com/`]: "web", ...inserted };
    costs.push(await costOf(main(inserted)));
  }
  expect(costs).toEqual([...range(6).map(() => ["CreateRule"]), ["SetRulePriorities", "CreateRule"]]);

  for (const [replicas, operation] of [
    [2, "RegisterTargets"],
    [1, "DeregisterTargets"],
  ]) {
    await allReady(site);
    site.mark();
    await site.apply(app("web", { replicas }));
    await expect
      .poll(() => site.status("main"))
      .toMatchObject({
        backends: { "web:80": { healthy: replicas, total: replicas } },
      });
    await rests(site);
    expect(operations(site)[0], "the first call").toBe(operation);
    expect(butHealthPolls(site)).toEqual([operation]);
  }
});

test.for([
  { when: "made while no controller ran", wasBegun: false },
  { when: "cut short by a restart", wasBegun: true },
])("an edit that was $when goes ahead of the backlog", async ({ wasBegun }, { site }) => {
  const member = (name) => ingress(name, { [`/${name}`]: "web" }, { "group.name": "shared" });
  const edited = ingress("one", { "/one": "web", "/new": "web" }, { "group.name": "shared" });
  await site.deploy(app("web"), member("one"), member("two"), ingress("other", { "/": "web" }));
  if (wasBegun) {
    const lift = site.aws.faults.inject({ operation: "CreateRule", effect: "hang" });
    site.mark();
    await site.apply(edited);
    await expect.poll(() => site.calls("CreateRule").map(({ fault }) => fault)).toEqual(["hang"]);
    await site.stop();
    lift();
  } else {
    await site.stop();
    await site.apply(edited);
  }

  // The sweep begins with health, and so gets no further.
  site.aws.faults.inject({ operation: "DescribeTargetHealth", effect: "hang" });
  site.mark();
  await site.start();
  await expect.poll(() => site.lands("one", "/new")).toBe("web");
  const before = butHealthPolls(site).slice(0, butHealthPolls(site).indexOf("CreateRule"));
  expect(before.filter((operation) => /Attributes|Listeners|Rules/.test(operation))).toEqual([
    "DescribeListeners",
    "DescribeRules",
  ]);
  await site.stop();
});

// On a bare site, as deleting them all again would take as long as the test.
test(`verifying ${ALBS} ALBs after a restart takes at most ${ALBS * CALLS_PER_ALB} calls, and none is a write`, async ({
  bareSite: site,
  iam,
}) => {
  iam.isJudging = false;
  Object.assign(site.aws.quotas, { loadBalancers: ALBS });
  await site.apply(
    app("web"),
    range(ALBS).map((at) => ingress(`alb-${at}`, { "/": "web" })),
  );
  await site.start(NO_SWEEP);
  await allReady(site);
  await site.stop();

  site.mark();
  await site.start(NO_SWEEP);
  await rests(site);
  expect(site.written()).toEqual([]);
  expect(site.calls("DescribeRules")).toHaveLength(ALBS);
  expect(elbCalls(site).length).toBeLessThanOrEqual(ALBS * CALLS_PER_ALB);
});
