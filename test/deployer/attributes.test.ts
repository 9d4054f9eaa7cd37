import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const LOGS_ON = "access_logs.s3.enabled=true,access_logs.s3.bucket=logs";
const sent = (site) =>
  site
    .writes()
    .map(
      ({ operation, input }) =>
        `${operation} ${input.Attributes?.map(({ Key, Value }) => `${Key}=${Value}`).join()}`,
    );

function switchLogsOn(site) {
  return site.elb.modifyLoadBalancerAttributes({
    LoadBalancerArn: site.loadBalancer().LoadBalancerArn,
    Attributes: [
      { Key: "access_logs.s3.enabled", Value: "true" },
      { Key: "access_logs.s3.bucket", Value: "logs" },
    ],
  });
}

test.beforeEach(({ site }) => site.aws.network.addLogBucket("logs"));

test.for([
  {
    annotation: "load-balancer-attributes",
    value: "deletion_protection.enabled=true",
    call: "ModifyLoadBalancerAttributes deletion_protection.enabled=false",
  },
  {
    annotation: "load-balancer-attributes",
    value: LOGS_ON,
    call: "ModifyLoadBalancerAttributes access_logs.s3.enabled=false",
  },
  {
    annotation: "target-group-attributes",
    value: "slow_start.duration_seconds=30",
    call: "ModifyTargetGroupAttributes slow_start.duration_seconds=0",
  },
  {
    annotation: "listener-attributes.HTTP-80",
    value: "routing.http.response.x_frame_options.header_value=DENY",
    call: "ModifyListenerAttributes routing.http.response.x_frame_options.header_value=",
  },
])(
  "removing $value is one call with one key, then silence",
  async ({ annotation, value, call }, { site }) => {
    await site.deploy(app("web"), ingress("main", { "/": "web" }, { [annotation]: value }));
    site.mark();
    await site.annotate("main", { [annotation]: null });
    await site.swept();
    expect(sent(site)).toEqual([call]);
  },
);

test("logs that were switched on by hand are switched off with one key, and the Event says so", async ({
  site,
}) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  site.mark();
  await switchLogsOn(site);
  await site.hasEvent("main", /^Normal DriftCorrected: .*access_logs.s3.enabled from "true" to "false"/);
  await site.swept();
  expect(sent(site)).toEqual(["ModifyLoadBalancerAttributes access_logs.s3.enabled=false"]);
  expect(site.loadBalancer().attributes["access_logs.s3.bucket"]).toBe("logs");
});

test("a value that keeps being changed back raises a warning that names the way out", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  for (let round = 0; round < 3; round++) {
    await switchLogsOn(site);
    await expect.poll(() => site.loadBalancer().attributes["access_logs.s3.enabled"]).toBe("false");
  }
  await site.hasEvent(
    "main",
    /^Warning AttributeContested: .*access_logs.s3.enabled.*albedo.ingress\/unmanaged-attributes/,
  );
});

test.for([
  { by: "flag", flags: { "unmanaged-attributes": "access_logs.s3.*" } },
  { by: "annotation", annotations: { "albedo.ingress/unmanaged-attributes": "access_logs.s3.enabled" } },
])("a key that is unmanaged by $by is left alone", async ({ flags, annotations }, { site }) => {
  await site.start(flags);
  await site.deploy(app("web"), ingress("main", { "/": "web" }, annotations));
  site.mark();
  await switchLogsOn(site);
  await site.swept();
  expect(site.written()).toEqual([]);
});

test("while an attribute call fails, rules and targets of the same ALB converge", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const lift = site.aws.faults.inject({ operation: /^Modify.*Attributes$/ });
  const attributes = {
    "load-balancer-attributes": "idle_timeout.timeout_seconds=90",
    "target-group-attributes": "slow_start.duration_seconds=30",
  };
  await site.apply(
    app("web", { replicas: 2 }),
    app("api"),
    ingress("main", { "/api": "api", "/": "web" }, attributes),
  );

  await expect.poll(() => site.lands("main", "/api")).toBe("api");
  await expect
    .poll(() => site.status("main"))
    .toMatchObject({ state: "Degraded", backends: { "web:80": { healthy: 2 } } });
  await site.hasEvent("main", /^Warning DeployFailed: .*ModifyLoadBalancerAttributes failed/);
  lift();
  await site.reaches("main", "Ready");
  expect(site.loadBalancer().attributes["idle_timeout.timeout_seconds"]).toBe("90");
});

test("a key that Albedo does not know travels alone, so its refusal costs no other key", async ({ site }) => {
  await site.start();
  await site.apply(
    app("web"),
    ingress(
      "main",
      { "/": "web" },
      { "load-balancer-attributes": "idle_timeout.timeout_seconds=90,next.year.enabled=true" },
    ),
  );
  await site.hasEvent("main", /^Warning DeployFailed: .*next.year.enabled/);
  expect(site.loadBalancer().attributes["idle_timeout.timeout_seconds"]).toBe("90");
});
