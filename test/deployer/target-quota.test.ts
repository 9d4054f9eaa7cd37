// The quota of targets on one ALB, which all of a group's Ingresses share. It is lowered from 1,000 to keep pods few.
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE, SECOND } from "../support/deployer/site.ts";
import { app, ingress } from "../support/manifests.ts";

const member = (name, service = name) => ingress(name, { [`/${name}`]: service }, { "group.name": "shared" });
const problems = async (site, name) => ((await site.status(name)).problems ?? []).map(({ code }) => code);
const healthy = async (site, name, service = name) =>
  (await site.status(name)).backends?.[`${service}:80`]?.healthy;
const quotaRefusals = (site) => site.calls().filter(({ error }) => error === "TooManyTargets");

/** `big` and `small` fill the ALB together. */
async function fill(site) {
  site.aws.quotas.targetsPerLoadBalancer = 12;
  await site.deploy(
    app("big", { replicas: 8 }),
    app("small", { replicas: 4 }),
    member("big"),
    member("small"),
  );
  await expect.poll(() => healthy(site, "small")).toBe(4);
  site.mark();
}

test.for([{ drainingCounts: true }, { drainingCounts: false }])(
  "on a full ALB, dead targets give way to their successors, where draining ones count: $drainingCounts",
  async ({ drainingCounts }, { site }) => {
    site.aws.unconfirmed.drainingTargetsCountToQuota = drainingCounts;
    await fill(site);
    await site.apply(app("small", { replicas: 4, podAnnotations: { version: "2" } }));
    const pods = async () =>
      (await site.cluster.list("Pod", { labelSelector: "app=small" })).map(
        (it) => it.metadata.annotations.version,
      );
    await expect.poll(pods).toEqual(["2", "2", "2", "2"]);
    // AWS's default deregistration delay is five minutes.
    const timeout = (drainingCounts ? 5 * MINUTE : 0) + 30 * SECOND;
    await expect.poll(() => site.lands("small", "/small"), { timeout, interval: SECOND }).toBe("small");
    await site.reaches("small", "Ready");
    expect(await healthy(site, "small")).toBe(4);
  },
);

test("a sibling cannot take the room that a member frees for a moment, and is the one that is told", async ({
  site,
}) => {
  await fill(site);
  await site.apply(app("big", { replicas: 12 }));
  await expect.poll(() => problems(site, "big")).toEqual(["TargetQuotaExceeded"]);
  expect((await site.status("big")).problems[0].message).toMatch(
    /^4 of the 12 targets of Service big:80 .*quota/,
  );
  await site.apply(app("small", { replicas: 0 }));
  await site.clock.sleep(8 * MINUTE);
  await site.apply(app("small", { replicas: 4 }));
  await expect.poll(() => healthy(site, "small"), { timeout: 30 * SECOND }).toBe(4);
  expect(await healthy(site, "big")).toBe(8);
  expect((await site.events("small")).join()).not.toMatch(/quota/);
  expect(quotaRefusals(site)).toEqual([]);
});

test("the room of a member that has shrunk for good goes to a sibling", async ({ site }) => {
  await fill(site);
  await site.apply(app("big", { replicas: 12 }), app("small", { replicas: 1 }));
  await expect.poll(() => healthy(site, "big")).toBe(11);
  expect(await healthy(site, "small")).toBe(1);
});

test.for([
  { quota: "targetsPerTargetGroup", canReadQuotas: true },
  { quota: "targetsPerLoadBalancer", canReadQuotas: false },
])(
  "a batch that exceeds $quota is split to fit, and retries cost one write each",
  async ({ quota, canReadQuotas }, { site }) => {
    site.aws.quotas[quota] = 8;
    if (!canReadQuotas)
      site.aws.faults.inject({
        operation: "DescribeAccountLimits",
        error: { code: "AccessDenied", status: 403 },
      });
    await site.deploy(app("big"), member("big"));
    await site.stop();
    await site.apply(app("big", { replicas: 13 }));
    await site.clock.sleep(MINUTE);
    await site.start({ "drift-interval": "1h" });
    await expect.poll(() => healthy(site, "big")).toBe(8);
    expect(await problems(site, "big")).toEqual(["TargetQuotaExceeded"]);
    site.mark();
    await site.clock.sleep(3 * MINUTE);
    expect(new Set(site.writes().map(({ input }) => input.Targets.length))).toEqual(new Set([1]));

    site.aws.quotas[quota] = 13;
    await site.reaches("big", "Ready");
    expect(await healthy(site, "big")).toBe(13);
  },
);

test("a large target group joins a nearly full ALB with the targets that fit", async ({ site }) => {
  site.aws.quotas.targetsPerLoadBalancer = 12;
  await site.deploy(app("big", { replicas: 9 }), app("late", { replicas: 6 }), member("big"));
  // The targets are registered before the rule attaches their group, so AWS would count them all at once.
  site.aws.faults.inject({ operation: "CreateRule", times: 2 });
  await site.apply(member("late"));
  await expect.poll(() => healthy(site, "late")).toBe(3);
  expect(await site.lands("late", "/late")).toBe("late");
  expect(await problems(site, "late")).toEqual(["TargetQuotaExceeded"]);
  expect(await site.status("big")).toMatchObject({ state: "Ready" });
});

test("a backend that has over half of the quota is replaced by another as large", async ({ site }) => {
  site.aws.quotas.targetsPerLoadBalancer = 12;
  await site.deploy(app("blue", { replicas: 8 }), app("green", { replicas: 8 }), member("main", "blue"));
  await site.deploy(member("main", "green"));
  expect(await healthy(site, "main", "green")).toBe(8);
});

test("the two ALBs of a replacement each have the whole quota", async ({ site }) => {
  site.aws.quotas.targetsPerLoadBalancer = 12;
  await site.start({ "auto-approve": "true", "retire-grace": "10m" });
  await site.deploy(app("big", { replicas: 8 }), member("big"));
  const before = await site.hostname("big");
  await site.annotate("big", { scheme: "internet-facing" });
  await expect.poll(() => site.hostname("big")).not.toBe(before);
  await expect.poll(() => healthy(site, "big"), { timeout: MINUTE }).toBe(8);
});

test("the last healthy target stays until AWS has let another in", async ({ site }) => {
  await fill(site);
  await site.apply(app("other", { replicas: 4 }));
  await site.clock.sleep(MINUTE);
  await site.patch("Service", "small", { spec: { selector: { app: "other" } } });
  const seen = new Set();
  const lands = async () => {
    const landing = await site.lands("small", "/small");
    seen.add(landing);
    return landing;
  };
  await expect.poll(lands, { interval: 5 * SECOND }).toBe("other");
  expect([...seen]).toEqual(["small", "other"]);
});
