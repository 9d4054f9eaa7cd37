import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { answer, onHost, sharedClass } from "../support/attached.ts";
import { attached, test as onAttachedAlb } from "../support/deployer/attached.ts";
import { besideLbc, IN_ALBEDO } from "../support/deployer/beside.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { albClass, app, ingress } from "../support/manifests.ts";

const SHOP = "shop.example.com";
const ENFORCE = { "host-ownership": "enforce" };
const SHARED = { "group.name": "shared" };
const FIRST = { ...SHARED, "group.order": "-10" };
const SHARE = "albedo.ingress/share-hosts";
const BROKEN = { podAnnotations: { [POD_ANNOTATIONS.status]: "500" } };
const lands = (site, path = "/", host = SHOP) => site.lands("main", path, { host });
const codesOf = async (site, name = "main") => (await site.status(name)).problems.map(({ code }) => code);

test("warn changes no route, and remembers who was first until enforce is turned on", async ({ site }) => {
  const thief = await site.inNamespace("thief");
  await site.deploy(app("shop"), ingress("main", { [`${SHOP}/`]: "shop" }, SHARED));
  await thief.deploy(
    app("loot"),
    ingress("main", { [`${SHOP}/pay`]: "loot", "own.example.com/": "loot" }, FIRST),
  );
  await thief.hasEvent("main", /^Warning HostOwned: .*belongs to namespace test/);
  await site.hasEvent("main", /^Warning HostContested: .*namespace thief/);
  expect([await lands(site, "/pay"), (await site.status("main")).state]).toEqual(["loot", "Ready"]);

  const { json } = await site.run(["plan", "-o", "json"], { flags: ENFORCE });
  expect(json.summary).toMatchObject({ add: 0, calls: 1 });
  await site.restart(ENFORCE);
  await thief.reaches("main", "Invalid");
  await expect.poll(() => lands(site, "/pay")).toBe("shop");
  expect(await lands(site, "/", "own.example.com")).toBe("loot");
  expect((await site.run(["explain", `http://${SHOP}/pay`])).stdout).toContain(
    `${SHOP} belongs to namespace test`,
  );
  expect((await site.run(["status"])).stdout).toContain("belongs to namespace test");

  await site.annotate("main", { [SHARE]: "thief" });
  await thief.reaches("main", "Ready");
  expect(await lands(site, "/pay")).toBe("loot");
});

test("a second ALB gets the host only while it is shared, or once it is released", async ({ site }) => {
  const other = await site.inNamespace("other");
  await site.start(ENFORCE);
  const owner = ingress("main", { [`${SHOP}/`]: "shop" });
  await site.deploy(app("shop"), owner);
  await other.apply(app("second"), ingress("main", { [`${SHOP}/`]: "second" }));
  await other.reaches("main", "Invalid");
  expect(await other.hostname("main")).toBeUndefined();

  // Deleting and creating again at once does not lose the host.
  await site.delete("Ingress", "main");
  await site.isGone("main");
  await site.clock.sleep(5000);
  await site.deploy(owner);
  expect(await codesOf(other)).toEqual(["HostOwned"]);

  await site.annotate("main", { [SHARE]: "other" });
  await other.reaches("main", "Ready");
  await site.annotate("main", { [SHARE]: null });
  await expect.poll(() => lands(other)).toBe(404);

  await site.delete("Ingress", "main");
  await other.reaches("main", "Ready");
  expect(await lands(other)).toBe("second");
});

test("of two groups that ask for a host at once, one gets it", async ({ site }) => {
  const sites = [site, await site.inNamespace("other")];
  for (const it of sites) await it.apply(app("web"), ingress("main", { [`${SHOP}/`]: "web" }));
  await site.start(ENFORCE);
  const states = async () =>
    (await Promise.all(sites.map((it) => it.status("main")))).map((it) => String(it?.state));
  await expect.poll(async () => (await states()).toSorted()).toEqual(["Invalid", "Ready"]);
  expect(site.aws.state().loadBalancers).toHaveLength(1);
});

test.for([
  ["the same ALB", SHARED],
  ["another ALB", {}],
])("a refused edit on %s gains nothing from lost records", async ([, group], { site }) => {
  // The taker is older, and its name sorts first.
  const thief = await site.inNamespace("a-thief");
  await site.start(ENFORCE);
  await thief.deploy(app("loot"), ingress("main", { "own.example.com/": "loot" }, group));
  await site.deploy(app("shop"), ingress("main", { [`${SHOP}/`]: "shop" }, SHARED));
  await thief.apply(ingress("main", { "own.example.com/": "loot", [`${SHOP}/`]: "loot" }, group));
  await thief.reaches("main", "Invalid");
  await site.stop();
  await site.loseRecords();
  site.mark();
  await site.start(ENFORCE);
  await site.swept();
  expect([await codesOf(site), await codesOf(thief), site.written()]).toEqual([[], ["HostOwned"], []]);
});

test("a catch-all stops getting a host as soon as it has an owner, even before the owner's pods are healthy", async ({
  site,
}) => {
  const platform = await site.inNamespace("platform");
  await site.start(ENFORCE);
  await platform.deploy(app("fallback"), ingress("main", { "/": "fallback" }, FIRST));
  await site.apply(app("shop", BROKEN), ingress("main", { [`${SHOP}/api`]: "shop" }, SHARED));
  await site.reaches("main", "Degraded");
  const answers = () =>
    Promise.all([lands(platform, "/api"), lands(platform, "/"), lands(platform, "/", "nobody.example.com")]);
  expect(await answers()).not.toEqual([expect.stringMatching(/fallback/), 404, "fallback"]);
  await site.deploy(app("shop"), ingress("main", { [`${SHOP}/api`]: "shop" }, SHARED));
  expect(await answers()).toEqual(["shop", 404, "fallback"]);
  expect(await site.events("main")).not.toContainEqual(expect.stringContaining("Staged"));
  const { json } = await site.run(["explain", `http://${SHOP}/`, "-o", "json"]);
  expect(json.ownership).toEqual({ host: SHOP, owners: ["test"] });

  await site.delete("Ingress", "main");
  await site.isGone("main");
  expect(await answers()).toEqual(["fallback", "fallback", "fallback"]);
  expect((await platform.events("main")).join()).not.toContain(SHOP);
});

test("a namespace moves its own host to another group", async ({ site }) => {
  await site.start({ ...ENFORCE, "auto-approve": "true" });
  await site.deploy(app("shop"), ingress("main", { [`${SHOP}/`]: "shop" }, SHARED));
  const before = await site.hostname("main");
  await site.annotate("main", { "group.name": "new" });
  await expect.poll(() => site.hostname("main")).not.toBe(before);
  expect(await lands(site)).toBe("shop");
  expect(await site.events("main")).not.toContainEqual(expect.stringMatching(/ Host(Owned|Contested)/));
});

test("beside LBC, a host of one of LBC's groups is refused until it is shared", async ({
  bareSite: site,
}) => {
  const other = await site.inNamespace("other");
  await besideLbc(site, [app("shop"), ingress("main", { [`${SHOP}/`]: "shop" })], ENFORCE);
  await other.apply(app("second"), ingress("main", { [`${SHOP}/`]: "second" }, {}, IN_ALBEDO));
  await other.reaches("main", "Invalid");
  expect([await codesOf(other), site.written()]).toEqual([["HostOwned"], []]);
  await site.annotate("main", { [SHARE]: "other" });
  await other.reaches("main", "Ready");
  expect(await lands(other)).toBe("second");
});

test.for(["class", "namespace"])(
  "controllers that are split by %s see each other's hosts",
  async (by, { bareSite: site }) => {
    const other = await site.inNamespace("other");
    await site.cluster.apply({ ...albClass, metadata: { name: "edge" } });
    for (const [name, { namespace }] of [
      ["alb", site],
      ["edge", other],
    ]) {
      const split = by === "class" ? { "watch-ingress-classes": name } : { "watch-namespace": namespace };
      await site.start({ ...ENFORCE, ...split, "ingress-class": name, "drift-interval": "1m" });
    }
    await site.deploy(app("shop"), ingress("main", { [`${SHOP}/`]: "shop" }));
    await other.apply(
      app("second"),
      ingress("main", { [`${SHOP}/`]: "second" }, {}, { ingressClassName: "edge" }),
    );
    await expect.poll(async () => (await other.status("main"))?.state).toMatch(/Invalid|Ready/);
    expect(await codesOf(other)).toEqual(["HostOwned"]);
    await site.delete("Ingress", "main");
    await other.reaches("main", "Ready");
  },
);

onAttachedAlb(
  "on an attached ALB, only the paths that a wildcard would take are closed",
  async ({ site, owner }) => {
    const other = await site.inNamespace("other");
    await owner.addRule(80, 40_001, onHost(SHOP, "/other").slice(1), answer(203));
    await site.cluster.apply(
      sharedClass({ annotations: { "albedo.ingress/allowed-hosts": "*.example.com,intranet" } }),
    );
    await site.start(ENFORCE);
    await other.deploy(
      app("wide"),
      attached("main", { "*.example.com/pay": "wide" }, { "albedo.ingress/strict-wildcards": "true" }),
    );
    await site.deploy(app("shop"), attached("main", { [`${SHOP}/api`]: "shop", "intranet/": "shop" }));
    expect([
      await lands(site, "/", "intranet"),
      await lands(site, "/api"),
      await lands(site, "/pay"),
      await lands(site, "/other"),
      await lands(site, "/pay", "free.example.com"),
    ]).toEqual(["shop", "shop", 404, 203, "wide"]);
    expect(await codesOf(site)).toEqual([]);
  },
);
