// Compaction on a live ALB: what each change costs, and that no request notices.
import { UNPACED } from "@albedo/sandbox";
import { range } from "es-toolkit";
import { afterEachWrite, answer, member } from "../support/answers.ts";
import { besideLbc, IN_ALBEDO, move } from "../support/deployer/beside.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { albClass, app, backend } from "../support/manifests.ts";
import { IS_LONG } from "../support/seeds.ts";

const COMPACT = "albedo.ingress/compact";
const ON = { [COMPACT]: "true" };
const MINUTE = 60_000;
const FLAGS = { "drift-interval": "24h", ...UNPACED };

const hostOf = (name) => `${name}.example.com`;
// Each health check is a real request, and frequent ones would take most of the time.
const QUICK = {
  "healthcheck-interval-seconds": "300",
  "target-group-attributes": "deregistration_delay.timeout_seconds=20",
};
const shop = (name, annotations, service = "web") =>
  member(name, { [`${hostOf(name)}/`]: service }, { ...QUICK, ...annotations });
const setOnClass = (site, value) =>
  site.cluster.patch("IngressClass", albClass.metadata.name, {
    metadata: { annotations: { [COMPACT]: value } },
  });

/** The hosts of each rule, without their domain. */
const rules = (site) =>
  site
    .loadBalancer()
    .listeners[0].rules.filter(({ IsDefault }) => !IsDefault)
    .map(({ Conditions }) =>
      Conditions.flatMap((it) => it.HostHeaderConfig?.Values ?? [])
        .map((it) => it.split(".")[0])
        .sort()
        .join(" "),
    )
    .sort();
const targetGroups = (site) => site.aws.state().targetGroups.map(({ TargetGroupArn }) => TargetGroupArn);
const elbWrites = (site) =>
  site
    .writes()
    .filter((it) => it.service === "elasticloadbalancing")
    .map(({ operation }) => operation);
const warningsOf = async (site, name) => (await site.events(name)).filter((it) => it.startsWith("Warning"));

async function watch(site, names) {
  const { DNSName } = site.loadBalancer();
  return afterEachWrite(site, async () =>
    (await Promise.all(names.map((it) => answer(site, DNSName, { host: hostOf(it) })))).join(),
  );
}

async function isSilent(site) {
  site.mark();
  await site.restart(FLAGS);
  await site.clock.sleep(2 * MINUTE);
  expect(site.written()).toEqual([]);
}

test("a full ALB switches compaction on without dropping a request, and off only once there is room", async ({
  site,
  iam,
}) => {
  iam.isJudging = false;
  Object.assign(site.aws.quotas, { rulesPerLoadBalancer: 6, targetGroupsPerLoadBalancer: 6 });
  site.aws.timings.registrationMs = 3000;
  const names = "abcdef".split("");
  await site.start(FLAGS);
  await site.deploy(app("web"), ...names.map((it) => shop(it)));
  await site.apply(shop("g"));
  await site.hasEvent("g", /^Warning QuotaExceeded: .*Set albedo.ingress\/compact to "true"/);
  const before = targetGroups(site);
  const { outcomes, stop } = await watch(site, names);

  await setOnClass(site, "true");
  await site.reaches("g", "Ready");
  await expect.poll(() => targetGroups(site)).toHaveLength(1);
  expect(rules(site)).toEqual(["a b c d e", "f g"]);
  expect(before).toContain(targetGroups(site)[0]);
  await isSilent(site);

  await setOnClass(site, null);
  await site.hasEvent("a", /^Warning CompactionStillOn: .*would need 9 rules, and has room for 6/);
  await site.reaches("a", "Ready");
  expect(site.written()).toEqual([]);

  // With two spare rules, the members' own target groups are probed one at a time.
  Object.assign(site.aws.quotas, { rulesPerLoadBalancer: 9, targetGroupsPerLoadBalancer: 7 });
  await site.restart(FLAGS);
  await expect.poll(() => rules(site)).toEqual([...names, "g"]);
  for (const name of names) await site.reaches(name, "Ready");
  expect(targetGroups(site)).toHaveLength(7);
  expect(site.writes().filter(({ error }) => error)).toEqual([]);
  expect(outcomes).toEqual([names.map(() => "web").join()]);
  expect(await warningsOf(site, "c")).toEqual([expect.stringContaining("CompactionStillOn")]);
  await isSilent(site);
  expect(JSON.stringify(await site.records())).not.toContain("compaction");
  stop();
});

test(
  "a host costs one call wherever it sorts, and its siblings hear nothing",
  { timeout: 900_000 },
  async ({ site, iam }) => {
    iam.isJudging = false;
    const count = IS_LONG ? 400 : 5;
    const names = range(count).map((at) => `s${1000 + 2 * at}`);
    await setOnClass(site, "true");
    await site.apply(app("web"), ...names.map((it) => shop(it)));
    await site.start(FLAGS);
    for (const name of names) await site.reaches(name, "Ready");
    expect([rules(site).length, targetGroups(site).length]).toEqual([count / 5, 1]);
    await site.clock.sleep(2 * MINUTE);
    const heard = await site.events(names[1]);

    const costOf = async (change) => {
      site.mark();
      await change();
      await site.clock.sleep(MINUTE);
      return site
        .calls()
        .map(({ operation }) => operation)
        .filter((it) => it !== "DescribeTargetHealth");
    };
    expect(await costOf(() => site.deploy(shop("s1003")))).toEqual(["CreateRule"]);
    expect(await costOf(() => site.deploy(shop("a")))).toEqual(["ModifyRule"]);
    expect(
      (await costOf(() => site.delete("Ingress", names[0]))).filter((it) => !it.startsWith("Describe")),
    ).toEqual(["ModifyRule"]);
    await site.isGone(names[0]);
    expect(await costOf(() => site.deploy(shop("z")))).toEqual(["ModifyRule"]);
    expect(await site.events(names[1])).toEqual(heard);
    await site.hasEvent("z", /added part of rule \d+ "host-header z.example.com -> k8s-test-web-\w+"/);
    const lands = (name) => site.lands(names[1], "/", { host: hostOf(name) });
    expect(await Promise.all(["a", "z", names[0], names[1], names.at(-1)].map(lands))).toEqual([
      "web",
      "web",
      404,
      "web",
      "web",
    ]);

    // Every member gets a new target group at once, and none of them before it is healthy.
    site.aws.timings.registrationMs = 3000;
    const [old] = targetGroups(site);
    const { outcomes, stop } = await watch(site, ["a", names.at(-1)]);
    await site.patch("Service", "web", {
      metadata: { annotations: { "alb.ingress.kubernetes.io/healthcheck-path": "/ready" } },
    });
    await expect.poll(() => targetGroups(site), { interval: 10_000 }).not.toContain(old);
    expect([outcomes, await warningsOf(site, names.at(-1)), rules(site).length]).toEqual([
      ["web,web"],
      [],
      count / 5 + 1,
    ]);
    stop();
    await isSilent(site);
  },
);

test("a member that changes its backend waits in its merged rule, and its siblings stay Ready", async ({
  site,
}) => {
  const sick = app("next", { replicas: 0 });
  await site.start(FLAGS);
  await site.deploy(app("web"), sick, shop("a", ON), shop("b"), shop("c"));
  await site.apply(shop("d", {}, "next"));
  await expect.poll(() => rules(site)).toEqual(["a b c", "d"]);
  const { outcomes, stop } = await watch(site, "abc".split(""));

  // A sibling's rule already names the target group, which does not make it healthy.
  await site.apply(shop("b", {}, "next"));
  await site.hasEvent("b", /^Normal Staged/);
  expect(rules(site)).toEqual(["a b c", "d"]);
  expect((await site.status("a")).state).toBe("Ready");
  await site.apply(app("next"));
  await site.reaches("b", "Ready");
  expect(rules(site)).toEqual(["a c", "b d"]);

  site.aws.timings.registrationMs = 3000;
  await site.deploy(shop("c", { "healthcheck-path": "/ready" }));
  expect(rules(site)).toEqual(["a", "b d", "c"]);
  expect(
    site.aws
      .state()
      .targetGroups.map((it) => it.HealthCheckPath)
      .sort(),
  ).toEqual(["/", "/", "/ready"]);
  expect(outcomes).toEqual(["web,web,web", "web,next,web"]);
  expect((await site.events("d")).filter((it) => it.includes("Staged"))).toEqual([]);
  stop();
});

test("switching off gives no member the health check of the one whose target group it shares", async ({
  site,
}) => {
  await site.start(FLAGS);
  await site.deploy(app("web"), shop("a"));
  const [adopted] = targetGroups(site);
  await site.deploy(shop("b", ON));
  await site.deploy(shop("a", { "healthcheck-path": "/ready" }));
  site.aws.timings.registrationMs = 3000;
  const { outcomes, stop } = await watch(site, ["a", "b"]);
  site.mark();
  await site.apply(shop("b", { "success-codes": "200-299" }));
  await expect.poll(async () => JSON.stringify(await site.records())).not.toContain("compaction");
  await expect.poll(() => targetGroups(site)).toHaveLength(2);
  expect([outcomes, targetGroups(site).includes(adopted)]).toEqual([["web,web"], false]);
  expect(site.written()).not.toContain("ModifyTargetGroup");
  expect(JSON.stringify(site.aws.state().targetGroups)).not.toContain(".shared-");
  stop();
});

test("when AWS refuses a merged rule, only the member at fault is rolled back", async ({ site }) => {
  await site.start(FLAGS);
  await site.deploy(app("web"), shop("a", ON), shop("b"));
  site.aws.faults.inject({
    operation: /^(Create|Modify)Rule$/,
    when: (input) => JSON.stringify(input).includes("bad.example.com"),
    error: { code: "ValidationError", message: "No.", status: 400 },
  });
  const { outcomes, stop } = await watch(site, "ab".split(""));
  await site.apply(shop("bad"), shop("good"));
  await site.hasEvent("bad", /^Warning RefusedByAws/);
  await site.reaches("good", "Ready");
  await site.clock.sleep(5 * MINUTE);
  expect(rules(site)).toEqual(["a b good"]);
  expect(await Promise.all(["a", "good", "bad"].map(async (it) => (await site.status(it)).state))).toEqual([
    "Ready",
    "Ready",
    "Invalid",
  ]);
  expect([outcomes, await warningsOf(site, "a")]).toEqual([["web,web"], []]);
  stop();
});

test.for(["created", "a deleted sibling's", ...(IS_LONG ? ["a sibling's"] : [])])(
  "after the record is lost, an invalid member keeps its host in a merged rule whose target group was %s",
  async (origin, { site }) => {
    await site.start(FLAGS);
    if (origin !== "created") await site.deploy(app("web"), shop(origin === "a sibling's" ? "a" : "first"));
    await site.deploy(app("web"), shop("a", ON), shop("b"), shop("c"));
    if (origin === "a deleted sibling's") {
      await site.delete("Ingress", "first");
      await site.isGone("first");
    }
    await site.stop();
    await site.annotate("b", { "healthcheck-interval-seconds": "never" });
    await site.loseRecords();
    const { outcomes, stop } = await watch(site, "abc".split(""));
    await site.start(FLAGS);
    await site.reaches("b", "Invalid");
    await site.deploy(shop("d"));
    await isSilent(site);
    await site.annotate("b", { "healthcheck-interval-seconds": "300" });
    await site.reaches("b", "Ready");
    await site.delete("Ingress", "d");
    await site.isGone("d");
    expect(outcomes).toEqual(["web,web,web"]);
    stop();
  },
);

test("after the record is lost, a merged rule still proves which namespace owns its hosts", async ({
  site,
}) => {
  const flags = { ...FLAGS, "host-ownership": "enforce" };
  const rival = await site.inNamespace("rival");
  await setOnClass(site, "true");
  await site.start(flags);
  await rival.deploy(app("other"), shop("r", {}, "other"));
  await site.deploy(app("web"), shop("a"), shop("b"));
  await site.stop();
  await rival.apply(member("r", { [`${hostOf("b")}/`]: "other" }, { ...QUICK, "group.order": "-1" }));
  await site.loseRecords();
  await site.start(flags);
  await site.clock.sleep(MINUTE);
  expect([await site.lands("a", "/", { host: hostOf("b") }), await warningsOf(rival, "r")]).toEqual([
    "web",
    [expect.stringContaining("HostOwned")],
  ]);
});

test("an unrecorded member keeps its own port and its default backend on a shared target group", async ({
  site,
}) => {
  await site.start(FLAGS);
  const ports = { ...QUICK, "listen-ports": '[{"HTTP":80},{"HTTP":8080}]' };
  await site.deploy(
    app("web"),
    shop("a", ON),
    member("b", { [`${hostOf("b")}/`]: "web" }, ports, { defaultBackend: backend("web") }),
  );
  await site.stop();
  await site.annotate("b", { "healthcheck-interval-seconds": "never" });
  await site.loseRecords();
  site.mark();
  await site.start(FLAGS);
  await site.reaches("b", "Invalid");
  await site.clock.sleep(MINUTE);
  expect(elbWrites(site)).toEqual(["CreateRule", "ModifyRule"]);
  expect(site.writes()[0].input.Tags).toContainEqual({ Key: "ingress.k8s.aws/stack", Value: "shared" });
  expect([await site.lands("b", "/", { host: hostOf("b"), port: 8080 }), await site.lands("b")]).toEqual([
    "web",
    "web",
  ]);
});

test("an unrecorded member keeps a host that a sibling's hidden rule names too", async ({ site }) => {
  await site.start(FLAGS);
  const rival = member("b", { [`${hostOf("a")}/`]: "next" }, { ...QUICK, ...ON });
  await site.deploy(app("web"), app("next"), shop("a", ON), rival);
  await site.stop();
  await site.annotate("a", { "healthcheck-interval-seconds": "never" });
  await site.loseRecords();
  await site.start(FLAGS);
  await site.reaches("a", "Invalid");
  await isSilent(site);
  expect(await site.lands("b", "/", { host: hostOf("a") })).toBe("web");
});

test("beside LBC, a shared target group has one binding, through which LBC registers its targets", async ({
  bareSite: site,
}) => {
  await besideLbc(site);
  const own = (name, annotations) =>
    member(name, { [`${hostOf(name)}/`]: "web" }, { ...QUICK, ...annotations }, IN_ALBEDO);
  await site.deploy(app("web"), own("a"), own("b"));
  const { outcomes, stop } = await watch(site, ["a", "b"]);
  await site.deploy(own("b", ON));
  await expect.poll(() => site.cluster.list("TargetGroupBinding")).toHaveLength(1);
  await site.deploy(own("a", { "healthcheck-path": "/ready" }));
  expect(await site.cluster.list("TargetGroupBinding")).toHaveLength(2);
  expect([outcomes, site.written().includes("RegisterTargets")]).toEqual([["web,web"], false]);
  stop();
});

test("the commands know of compaction", async ({ site }) => {
  await site.start(FLAGS);
  await site.deploy(app("web"), shop("a", ON), shop("b"));
  const json = async (args, options) => (await site.run([...args, "-o", "json"], options)).json;

  expect(await json(["explain", `http://${hostOf("b")}/`])).toMatchObject({
    ingress: "test/b",
    backends: ["test/web:80"],
  });
  const { stdout } = await site.run(["plan"], { objects: [shop("c")] });
  expect(stdout).toMatch(/part of rule 100.*host-header c.example.com -> test\/\.shared-\w+-web:80/);
  expect(JSON.stringify(await json(["status"]))).toMatch(/"rules":\{"used":1,.*"targetGroups":\{"used":1,/);
  expect((await site.run(["doctor", "--rollback"])).stdout).toContain("Group shared is compacted");
  const refused = await move(site, "--all", "--to", "lbc");
  expect(refused.stdout + refused.stderr).toContain("Group shared is compacted");
  site.mark();
  await site.run(["gc", "--yes"]);
  expect([elbWrites(site), targetGroups(site).length]).toEqual([[], 1]);

  // Only the shared target group's id is left to tell gc that these Ingresses may still need the ALB.
  await site.stop();
  await site.loseRecords();
  for (const name of ["a", "b"]) {
    await site.patch("Ingress", name, {
      metadata: { finalizers: null, annotations: { "alb.ingress.kubernetes.io/group.name": null } },
      spec: { ingressClassName: "nginx" },
    });
    const noStatus = { status: { loadBalancer: null } };
    await site.cluster.patch("Ingress", `test/${name}`, noStatus, { subresource: "status" });
  }
  expect((await json(["gc"])).orphans).toMatchObject([
    { name: "shared", kept: expect.stringContaining("Ingress test/a exists, and may be served by it") },
  ]);
  for (const name of ["a", "b"]) await site.delete("Ingress", name);
  await site.run(["gc", "shared", "--yes"]);
  expect(targetGroups(site)).toEqual([]);
});
