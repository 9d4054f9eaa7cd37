import { readManifests } from "@albedo/sandbox";
import { inProject } from "../../scripts/support/project.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";
import { GATE_PREFIX, gatesOf, pod } from "../support/webhook.ts";

const TARGETS = "albedo.ingress/max-targets-per-namespace";

const limit = (site, annotations, name = "alb") =>
  site.cluster.patch("IngressClass", name, { metadata: { annotations } });
const problemsOf = async (site, name) => (await site.status(name))?.problems.map(({ code }) => code);
const registered = (site, service) =>
  site.aws
    .state()
    .targetGroups.filter(({ TargetGroupName }) => TargetGroupName.includes(`-${service}-`))
    .flatMap(({ targets }) => targets.filter(({ state }) => state !== "draining")).length;

test("the example serves a team, which can neither change nor pause the ALB", async ({ site }) => {
  const objects = await site.clock.standingStill(readManifests(inProject("examples/shared-alb")));
  await site.start();
  const [platform, team] = [await site.inNamespace("platform"), await site.inNamespace("team-shop")];
  await site.cluster.apply(objects);
  for (const [where, name] of [
    [platform, "shared"],
    [team, "shop"],
  ])
    await expect.poll(() => where.status(name)).toMatchObject({ state: "Ready", problems: [] });
  expect(await team.lands("shop", "/", { host: "team-shop.example.com" })).toBe("shop");

  site.mark();
  await team.annotate("shop", { "inbound-cidrs": "192.0.2.0/24" });
  await expect.poll(() => problemsOf(team, "shop")).toEqual(["SettingReserved"]);
  expect(site.written()).toEqual([]);
  for (const command of ["status", "plan"]) {
    const { stdout, stderr } = await site.run([command]);
    expect(stdout + stderr).toContain("reserve-settings-for");
  }

  await team.annotate("shop", {
    "inbound-cidrs": null,
    "albedo.ingress/paused": "true",
    "healthcheck-path": "/up",
  });
  await team.reaches("shop", "Held");
  await platform.annotate("shared", { "load-balancer-attributes": "idle_timeout.timeout_seconds=30" });
  await platform.reaches("shared", "Ready");
  expect(site.written()).toEqual(["ModifyLoadBalancerAttributes"]);

  await limit(site, { "albedo.ingress/max-rule-per-namespace": "5" });
  const { findings } = (await site.run(["doctor", "--rollback", "-o", "json"])).json;
  expect(findings.filter(({ check }) => check === "class-annotations")).toMatchObject([
    {
      level: "error",
      message: expect.stringContaining("IngressClass alb"),
      fix: expect.stringContaining("max-rules-"),
    },
  ]);
  expect(findings.map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/^Group shared has limits/),
  );
});

test("a namespace's targets stay within its cap, which takes none away and stalls no rollout", async ({
  site,
}) => {
  await limit(site, { [TARGETS]: "5" });
  await site.deploy(
    app("api", { replicas: 2 }),
    app("web", { replicas: 2 }),
    ingress("main", { "/api": "api", "/": "web" }),
  );
  await site.apply(app("web", { replicas: 6 }));
  await expect
    .poll(() => site.status("main"))
    .toMatchObject({
      state: "Degraded",
      problems: [
        { code: "TargetCapExceeded", message: expect.stringContaining("3 of the targets of Service web:80") },
      ],
    });
  expect([registered(site, "api"), registered(site, "web"), await site.lands("main")]).toEqual([2, 3, "web"]);

  const { TargetGroupName } = site.aws
    .state()
    .targetGroups.find((it) => it.TargetGroupName.includes("-web-"));
  await site.apply(pod("surge", { app: "web", gates: [GATE_PREFIX + TargetGroupName] }));
  await expect
    .poll(async () => Object.values(await gatesOf(site, "surge")))
    .toEqual(["True TargetGroupFull"]);

  site.mark();
  for (const text of ["1", "many", "5"]) {
    await limit(site, { [TARGETS]: text });
    await site.restart();
    await site.clock.sleep(10_000);
  }
  expect(site.written()).toEqual([]);

  await limit(site, { [TARGETS]: "9" });
  await site.reaches("main", "Ready");
  expect(registered(site, "web")).toBe(7);
  await site.delete("Pod", "surge");
});
