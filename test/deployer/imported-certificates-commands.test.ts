// What the commands do about imported TLS Secrets, and imports beside other controllers.
import { CertificateFactory, readManifests } from "@albedo/sandbox";
import { inProject } from "../../scripts/support/project.ts";
import { attached, SHOP, test as attachedTest } from "../support/deployer/attached.ts";
import { besideLbc, IN_ALBEDO, move } from "../support/deployer/beside.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE } from "../support/deployer/site.ts";
import { albClass, app } from "../support/manifests.ts";
import { IS_LONG } from "../support/seeds.ts";
import { IMPORT_ON, importing, importingPage, importsIn, tlsSecret } from "../support/tls-secrets.ts";

const issue = (site, options, names = [SHOP]) =>
  site.clock.standingStill(new CertificateFactory(site.clock).leaf(names, options));
const arnsIn = (site) => importsIn(site.aws).map(({ CertificateArn }) => CertificateArn);
const stepsOf = ({ sections }) =>
  sections.flatMap(({ type, stages }) =>
    type === "secret"
      ? stages.flatMap(({ steps }) => steps.map(({ action, calls }) => `${action} ${calls}`))
      : [],
  );

test("plan shows imports without making them, and status, explain, doctor and move know of them", async ({
  site,
}) => {
  const first = await issue(site);
  const plan = async (objects, ...args) => {
    const before = importsIn(site.aws).map(({ cert }) => cert);
    const { stdout, json } = await site.run(["plan", ...args], { objects });
    expect(importsIn(site.aws).map(({ cert }) => cert)).toEqual(before);
    expect(stdout).not.toMatch(/PRIVATE KEY|BEGIN/);
    return json ?? stdout;
  };
  await site.start(IMPORT_ON);
  await site.apply(app("web"));
  const objects = [tlsSecret("tls", first), importing("main", [SHOP])];
  const text = await plan(objects);
  expect(text).toMatch(
    /Secret test\/tls\n +\+ ImportedCertificate[^]*shop.example.com[^]*to-be-imported\/test\/tls/,
  );
  expect(text).not.toMatch(/warning|error/);

  await site.deploy(...objects);
  const [arn] = arnsIn(site);
  if (IS_LONG) {
    expect(await plan(objects, "-o", "json")).toMatchObject({ result: "no-changes" });
    const renewed = tlsSecret("tls", await issue(site));
    expect(stepsOf(await plan([renewed], "-o", "json"))).toEqual(["change ImportCertificate"]);
  }
  const rekeyed = tlsSecret("tls", await issue(site, { keyType: "EC_secp384r1" }));
  expect(stepsOf(await plan([rekeyed], "-o", "json"))).toEqual([
    "add ImportCertificate",
    "delete DeleteCertificate",
  ]);

  expect((await site.run(["status"])).stdout).toMatch(new RegExp(`test/tls +expires 20\\S+ +${arn}`));
  expect(await site.run(["explain", `https://${SHOP}/`])).toMatchObject({ exitCode: 0, stdout: /web/ });
  const doctor = async () => {
    const { json } = await site.run(["doctor", "-o", "json"]);
    return json.findings.filter(({ check }) => check === "imports").map((it) => `${it.level} ${it.message}`);
  };
  expect((await doctor()).join("\n")).toMatch(
    /^ok .* 1 TLS Secret.*\nok .*iam-policy-import.*\nwarning LBC's/,
  );
  site.iam.withheld.add("acm:GetCertificate");
  await site.apply(tlsSecret("tls", first, { "tls.key": "" }));
  expect((await doctor()).join("\n")).toMatch(
    /^error .*do not serve.*\nerror GetCertificate .*iam-policy-import/,
  );

  const moved = await move(site, "--all", "--to", "lbc");
  expect([moved.exitCode, moved.stdout + moved.stderr]).toEqual([
    1,
    expect.stringMatching(/LBC imports none/),
  ]);
});

test("the example becomes Ready once its Secret exists", async ({ site }) => {
  const shop = await site.inNamespace("import-tls");
  await site.start(IMPORT_ON);
  const objects = await site.clock.standingStill(readManifests(inProject("examples/import-tls")));
  const host = "imported.example.com";
  await shop.deploy(tlsSecret("shop-tls", await issue(site, {}, [host])), objects.slice(1));
  expect(await shop.status("shop")).toMatchObject({ problems: [] });
  for (const [tls, answer] of [
    [true, "shop"],
    [false, 301],
  ])
    expect(await shop.lands("shop", "/", { host, tls })).toBe(answer);
});

test("gc deletes the imports that nothing uses, and all of a deleted cluster's", async ({
  bareSite: site,
}) => {
  await site.start({ ...IMPORT_ON, "drift-interval": "1h" });
  for (const name of ["kept", "gone"])
    await site.deploy(tlsSecret(name, await issue(site)), importingPage(name, [SHOP], {}, name));
  await site.delete("Ingress", "gone");
  await site.isGone("gone");
  await site.clock.sleep(2 * MINUTE);
  const gc = (...args) => site.run(["gc", ...args, "-o", "json"], { flags: IMPORT_ON });
  const namesIn = ({ json }) => json.orphans.map(({ name }) => name);

  expect(namesIn(await gc())).toEqual(["secret:test/gone"]);
  expect((await gc("secret:test/kept", "--yes")).json.errors).toEqual([
    expect.stringMatching(/An Ingress names/),
  ]);
  expect(await gc("secret:test/gone", "--yes")).toMatchObject({ exitCode: 0 });
  expect(arnsIn(site)).toHaveLength(1);
  await site.deploy(importingPage("gone", [SHOP], {}, "gone"));
  expect([arnsIn(site).length, site.controller.sweepsStartedAt.length]).toEqual([2, 1]);
  await site.stop();

  const all = namesIn(await gc("--cluster-gone"));
  expect((await gc("secret:test/kept", "--cluster-gone", "--yes")).json.errors).toEqual([
    expect.stringMatching(/in use by arn:/),
  ]);
  expect(await gc(...all, "--cluster-gone", "--yes")).toMatchObject({ exitCode: 0 });
  expect(arnsIn(site)).toEqual([]);
});

test.runIf(IS_LONG)(
  "controllers that are split by class each keep an import of their own",
  async ({ bareSite: site }) => {
    await site.cluster.apply({ ...albClass, metadata: { name: "edge" } });
    for (const name of ["alb", "edge"])
      await site.start({
        ...IMPORT_ON,
        "watch-ingress-classes": name,
        "ingress-class": name,
        "drift-interval": "30m",
      });
    const edge = importing("edge", [SHOP]);
    edge.spec.ingressClassName = "edge";
    await site.deploy(app("web"), tlsSecret("tls", await issue(site)), importing("main", [SHOP]), edge);
    expect(arnsIn(site)).toHaveLength(2);
    await site.delete("Ingress", "edge");
    await site.clock.sleep(70 * MINUTE);
    expect(arnsIn(site)).toEqual(site.loadBalancer().listeners.at(-1).certificates);
    expect(site.calls("DeleteCertificate")).toHaveLength(1);
  },
);

test.runIf(IS_LONG)(
  "beside LBC, only the Secrets of Albedo's groups are imported",
  async ({ bareSite: site }) => {
    await besideLbc(site, [], IMPORT_ON);
    await site.apply(tlsSecret("theirs", await issue(site)), importing("theirs", [SHOP], {}, "theirs"));
    const ours = importing("ours", [SHOP]);
    Object.assign(ours.spec, IN_ALBEDO);
    await site.deploy(app("web"), tlsSecret("tls", await issue(site)), ours);
    await site.swept();
    expect(importsIn(site.aws).map(({ tags }) => tags["ingress.k8s.aws/stack"])).toEqual(["secret:test/tls"]);
    expect(await site.lands("ours", "/", { host: SHOP, tls: true })).toBe("web");
  },
);

attachedTest(
  "an attached ALB gets an import, unless it could cover the owner's hosts",
  async ({ site, owner }) => {
    const first = await issue(site);
    await site.start(IMPORT_ON);
    const tls = [{ hosts: [SHOP], secretName: "tls" }];
    const ingress = attached(
      "main",
      { [`${SHOP}/`]: "web" },
      { "albedo.ingress/import-tls": "true" },
      { tls },
    );
    await site.deploy(app("web"), tlsSecret("tls", first), ingress);
    const served = async () =>
      (await site.aws.request(await site.hostname("main"), { host: SHOP, tls: true })).certificate;
    expect([owner.albedosRules(443).length, await served()]).toEqual([1, first.cert]);

    await site.apply(tlsSecret("tls", await issue(site, { days: 900 }, [SHOP, "*.example.com"])));
    await site.hasEvent("main", /UntrustedCertificate.*The ALB's owner may/);
    expect(await served()).toBe(first.cert);
  },
);
