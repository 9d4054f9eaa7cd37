// HTTP-01 challenges, with the objects that cert-manager makes. packages/model/test/challenges.test.ts has the rarer cases.
import { defaultSettings } from "@albedo/model";
import { takeSnapshot } from "@albedo/preview";
import { POD_ANNOTATIONS, Random } from "@albedo/sandbox";
import { warnAboutIngress } from "../../packages/controller/src/sources/ingress/warnings.ts";
import { afterEachWrite, answer, BOTH_PORTS } from "../support/answers.ts";
import { OWNERS_HOSTS } from "../support/attached.ts";
import { challenge } from "../support/cert-manager.ts";
import { attached, reasons, SHOP, test as attachedTest } from "../support/deployer/attached.ts";
import { besideLbc, IN_ALBEDO, move } from "../support/deployer/beside.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE } from "../support/deployer/site.ts";
import { app, ingress, oidc, secret } from "../support/manifests.ts";
import { seeds } from "../support/seeds.ts";
import { IMPORT_ON, importing } from "../support/tls-secrets.ts";

const REDIRECT = { "listen-ports": BOTH_PORTS, "ssl-redirect": "443" };
const ROUTES = { [`${SHOP}/`]: "web" };

const warningsOn = async (site, name) => (await site.events(name)).filter((it) => /^Warning|Drift/.test(it));

/** What a challenge may leave behind. */
async function traces(site) {
  const bindings = await site.cluster.list("TargetGroupBinding");
  return {
    rules: site.aws.state().loadBalancers.flatMap((it) => it.listeners.map(({ rules }) => rules.length)),
    targetGroups: site.aws.state().targetGroups.map((it) => it.TargetGroupName),
    nodeRules: site.nodeRules().map(({ fromPort, toPort }) => [fromPort, toPort]),
    bindings: bindings.map(({ metadata }) => metadata.name),
  };
}

test("a challenge gets past ssl-redirect and a login with one rule, and leaves nothing", async ({ site }) => {
  await site.start(IMPORT_ON);
  await site.deploy(app("web"), secret("s3cret"), ingress("shop", ROUTES, { ...oidc(site), ...REDIRECT }));
  const [hostname, before] = [await site.hostname("shop"), await traces(site)];
  const solver = challenge("a", SHOP);

  const planned = await site.run(["plan"], { objects: solver.objects.slice(1), flags: IMPORT_ON });
  expect(planned.stdout).toContain(solver.path);

  site.mark();
  await site.deploy(solver.objects);
  expect(await solver.lands(site, hostname)).toBe("solver");
  expect(await site.lands("shop", "/", { host: SHOP })).toBe(301);
  expect(await site.lands("shop", solver.path, { host: SHOP, port: 443 })).toBe(302);
  expect(site.written().filter((it) => /Rule|Listener|LoadBalancer/.test(it))).toEqual(["CreateRule"]);
  const { metadata, status } = await site.get("Ingress", solver.name);
  expect([metadata.finalizers, status.loadBalancer.ingress]).toEqual([undefined, undefined]);
  expect(Object.keys((await site.status("shop")).backends)).toEqual(["web:80"]);

  const run = (...args) => site.run([...args, "-o", "json"], { flags: IMPORT_ON });
  expect((await run("explain", `http://${SHOP}${solver.path}`)).stdout).toContain("cm-acme-http-solver-as");
  expect((await run("status")).json.groups[0].ingresses).toMatchObject([
    { ingress: "test/shop", state: "Ready" },
    { ingress: `test/${solver.name}`, state: "Ready" },
  ]);
  expect(await run("plan")).toMatchObject({ exitCode: 0 });
  site.mark();
  await site.restart(IMPORT_ON);
  await site.swept();
  expect(site.written()).toEqual([]);

  await solver.finish(site);
  expect(await site.get("Ingress", solver.name)).toBeUndefined();
  await expect.poll(() => traces(site), { timeout: MINUTE }).toEqual(before);
  expect(await solver.lands(site, hostname)).toBe(301);
  expect(site.written().filter((it) => /Rule|Listener|LoadBalancer/.test(it))).toEqual(["DeleteRule"]);
  expect(await warningsOn(site, "shop")).toEqual([]);
});

test("edit-in-place is answered on instance targets, without waiting for them to be healthy", async ({
  site,
}) => {
  await site.start(IMPORT_ON);
  const shop = ingress("shop", ROUTES, { ...oidc(site), ...REDIRECT, "target-type": "instance" });
  await site.deploy(app("web", { type: "NodePort" }), secret("s3cret"), shop);
  const [hostname, before] = [await site.hostname("shop"), await traces(site)];
  const solver = challenge("a", SHOP, { podAnnotations: { [POD_ANNOTATIONS.status]: "418" } });

  await site.apply(solver.inPlaceOf(shop));
  await expect.poll(() => solver.lands(site, hostname), { timeout: MINUTE }).toBe(418);
  const explained = await site.run(["explain", `http://${SHOP}${solver.path}`], { flags: IMPORT_ON });
  expect(explained.stdout).toContain("cm-acme-http-solver-as");
  await site.clock.sleep(MINUTE);
  expect((await site.status("shop")).state).toBe("Ready");

  site.mark();
  await solver.finish(site);
  await site.clock.sleep(MINUTE);
  expect((await warningsOn(site, "shop")).filter((it) => !it.includes("ChallengeWaiting"))).toEqual([]);
  await site.deploy(shop);
  await expect.poll(() => traces(site), { timeout: MINUTE }).toEqual(before);
  expect(site.written().filter((it) => /Rule|Listener/.test(it))).toEqual(["DeleteRule"]);
});

test("a solver waits for its host and for a pause, serves two groups, and may end while Albedo is down", async ({
  site,
}) => {
  await site.start(IMPORT_ON);
  const solver = challenge("a", SHOP);
  await site.apply(solver.objects);
  expect(await reasons(site, solver.name, "Progressing")).toMatch(
    /ChallengeWaiting: .*No Ingress of namespace/,
  );
  await site.hasEvent(solver.name, /^Warning ChallengeWaiting/);
  expect([site.written(), await site.records()]).toEqual([[], []]);

  await site.deploy(app("web"), ingress("one", ROUTES), ingress("two", ROUTES, { "group.name": "named" }));
  await site.reaches(solver.name, "Ready");
  for (const name of ["one", "two"])
    expect(await solver.lands(site, await site.hostname(name))).toBe("solver");

  await site.annotate("one", { "albedo.ingress/paused": "true" });
  await site.reaches("one", "Held");
  const late = challenge("b", SHOP);
  await site.apply(late.objects);
  expect(await reasons(site, late.name, "Held")).toContain("on test/one pauses this ALB");
  await expect.poll(async () => late.lands(site, await site.hostname("two"))).toBe("solver");
  expect([
    await solver.lands(site, await site.hostname("one")),
    await site.lands("one", late.path, { host: SHOP }),
  ]).toEqual(["solver", "web"]);

  await site.kill();
  await site.annotate("one", { "albedo.ingress/paused": null });
  for (const it of [solver, late]) await it.finish(site);
  await site.start(IMPORT_ON);
  await expect
    .poll(() => traces(site))
    .toMatchObject({
      rules: [2, 2],
      targetGroups: { length: 2 },
      nodeRules: [[8080, 8080]],
      bindings: { length: 2 },
    });
});

test("a challenge is answered before any certificate exists, and through edits of the redirect", async ({
  site,
}) => {
  await site.start(IMPORT_ON);
  await site.apply(app("web"), importing("shop", [SHOP]));
  await expect.poll(() => site.hostname("shop")).toBeDefined();
  const [hostname, solver] = [await site.hostname("shop"), challenge("a", SHOP)];
  await site.deploy(solver.objects);
  expect(site.loadBalancer().listeners.map(({ Port }) => Port)).toEqual([80]);

  const { outcomes, stop } = await afterEachWrite(site, async () => [
    await solver.lands(site, hostname),
    await site.lands("shop", "/", { host: SHOP }),
  ]);
  for (const [port, landing] of [
    ["443", 301],
    [null, "web"],
  ]) {
    await site.annotate("shop", { "ssl-redirect": port });
    await expect.poll(() => site.lands("shop", "/", { host: SHOP })).toBe(landing);
    await site.clock.sleep(MINUTE);
  }
  stop();
  expect(outcomes).toEqual([
    ["solver", "web"],
    ["solver", 301],
    ["solver", "web"],
  ]);
  expect((await site.status("shop")).state).toBe("Progressing");
});

/** Challenges start and end at random, among crashes, lost replies and edits of the host's own paths. */
test.for(seeds(1).slice(0, 50))(
  "seed %i: challenges reroute no other request, and leave nothing",
  async (seed, { site }) => {
    const random = new Random(seed);
    const login = { ...oidc(site), ...REDIRECT, "albedo.ingress/compact": String(seed % 2 === 0) };
    const flags = { ...IMPORT_ON, "host-ownership": "enforce" };
    const shop = (extra) => ingress("shop", { ...extra, ...ROUTES }, login);
    await site.startWithLag(flags);
    await site.deploy(app("web"), secret("s3cret"), shop());
    const [hostname, before] = [await site.hostname("shop"), await traces(site)];
    const cookie = { host: SHOP, port: 443, headers: { cookie: site.aws.sessionCookie() } };
    const { outcomes, stop } = await afterEachWrite(site, () =>
      Promise.all(
        [{ host: SHOP }, { host: SHOP, port: 443 }, cookie].map((it) => answer(site, hostname, it)),
      ),
    );

    const open = [];
    const start = (step) => site.apply(open[open.push(challenge(`c${step}`, SHOP)) - 1].objects);
    const actions = [
      start,
      start,
      () => open.splice(random.below(open.length), 1)[0]?.finish(site),
      (step) => site.apply(shop({ [`${SHOP}/p${step}`]: "web" })),
      () => site.kill().then(() => site.start(flags)),
      () => {
        const operation = random.pick(["CreateRule", "DeleteRule", "CreateTargetGroup", "DeleteTargetGroup"]);
        site.aws.faults.inject({ operation, effect: random.pick(["lose-reply", "fail"]), times: 1 });
      },
    ];
    for (let step = 0; step < 10; step++) {
      await (step === 0 ? start : random.pick(actions))(step);
      await site.clock.sleep(random.pick([0, 100, 1000, 20_000]));
    }

    for (const it of open) await expect.poll(() => it.lands(site, hostname)).toBe("solver");
    for (const it of open) await it.finish(site);
    await site.deploy(shop());
    await expect.poll(() => traces(site)).toEqual(before);
    stop();
    expect(outcomes).toEqual([[301, 302, "web"]]);
  },
);

test("a rule that AWS refuses fails the solver alone, and is tried again", async ({ site }) => {
  await site.start(IMPORT_ON);
  await site.deploy(app("web"), ingress("shop", ROUTES));
  const solver = challenge("a", SHOP);
  site.aws.faults.inject({ operation: "CreateRule", error: { code: "TooManyTags", status: 400 } });
  await site.apply(solver.objects);
  expect(await reasons(site, solver.name, "Invalid")).toContain("RefusedByAws");
  await site.reaches("shop", "Ready");

  site.aws.faults.clear();
  await site.reaches(solver.name, "Ready");
  expect(await solver.lands(site, await site.hostname("shop"))).toBe("solver");
});

test("a challenge's rule does not hide the redirect from a controller that has lost its record", async ({
  site,
}) => {
  await site.start(IMPORT_ON);
  const inGroup = {
    "group.name": "all",
    "certificate-arn": site.aws.network.addCertificate(),
    "listen-ports": BOTH_PORTS,
  };
  const guard = ingress("guard", { "/guard": "web" }, { ...inGroup, ...REDIRECT });
  await site.deploy(app("web"), ingress("shop", ROUTES, inGroup), guard, challenge("a", SHOP).objects);
  await site.stop();
  await site.loseRecords();
  await site.annotate("guard", { "healthcheck-path": "invalid" });
  await site.start(IMPORT_ON);
  await site.reaches("guard", "Invalid");
  await site.swept();
  expect(await site.lands("shop", "/", { host: SHOP })).toBe(301);
});

test("the webhook has no warning for either kind of challenge", async ({ bareSite: site }) => {
  const [shop, solver] = [importing("shop", [SHOP], REDIRECT), challenge("a", SHOP)];
  await site.apply(app("web"), shop, solver.objects.slice(0, -1));
  const { kubeconfig, close } = await site.clock.standingStill(site.cluster.serve());
  const settings = { ...defaultSettings, clusterName: "sandbox", importTlsSecrets: true };
  const snapshot = await takeSnapshot({
    settings,
    kubeconfig,
    clock: site.clock,
    recordNamespace: "default",
  });
  for (const written of [solver.objects.at(-1), solver.inPlaceOf(shop).at(-1)]) {
    const object = { ...written, metadata: { ...written.metadata, namespace: "test" } };
    expect(await warnAboutIngress(snapshot, { namespace: "test", object })).toEqual({ warnings: [] });
  }
  await snapshot.close();
  await site.clock.standingStill(close());
});

test("beside LBC, a solver of either class is answered, and LBC registers its pod", async ({
  bareSite: site,
}) => {
  await besideLbc(site, [], IMPORT_ON);
  await site.deploy(app("web"), ingress("shop", ROUTES, {}, IN_ALBEDO));
  const [hostname, before] = [await site.hostname("shop"), await traces(site)];
  const [own, lbcs] = [challenge("a", SHOP, IN_ALBEDO), challenge("b", SHOP)];
  await site.deploy(own.objects, lbcs.objects);
  expect([await own.lands(site, hostname), await lbcs.lands(site, hostname)]).toEqual(["solver", "solver"]);
  expect((await site.status(lbcs.name)).problems).toMatchObject([{ code: "SolverInLbcClass" }]);
  expect(site.written()).not.toContain("RegisterTargets");
  const moved = await move(site, "test/shop", "--to", "lbc");
  expect(moved.stdout + moved.stderr).toContain("has an HTTP-01 challenge");

  for (const it of [own, lbcs]) await it.finish(site);
  await expect.poll(() => traces(site)).toMatchObject({ ...before, nodeRules: expect.anything() });
});

attachedTest(
  "on an attached ALB, a challenge goes before the redirect, but takes no host of the owner's",
  async ({ site, owner }) => {
    await site.start(IMPORT_ON);
    const annotations = {
      ...REDIRECT,
      "certificate-arn": site.aws.network.addCertificate({ names: [SHOP] }),
    };
    const tls = [{ hosts: [SHOP, OWNERS_HOSTS.late] }];
    const [own, owners] = [challenge("a", SHOP), challenge("b", OWNERS_HOSTS.late)];
    await site.deploy(app("web"), attached("shop", ROUTES, annotations, { tls }), own.objects);
    await site.apply(owners.objects);

    expect(await own.lands(site, owner.hostname)).toBe("solver");
    expect(await site.lands("shop", "/", { host: SHOP })).toBe(301);
    await expect.poll(() => reasons(site, owners.name, "Progressing")).toMatch(/belongs to the ALB's owner/);
    expect(await owners.lands(site, owner.hostname)).toBe(202);
  },
);
