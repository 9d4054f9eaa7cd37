// Tightening never waits, and doubt never opens.
import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { afterEachWrite, answer, BOTH_PORTS, member } from "../support/answers.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress, oidc, secret } from "../support/manifests.ts";

const BROKEN = { podAnnotations: { [POD_ANNOTATIONS.status]: "500" } };
const HOST = "shop.example.com";
const HTTPS = { port: 443, host: HOST };
const OFFICE = { "inbound-cidrs": "192.0.2.0/24" };
const FROM_OFFICE = { sourceAddress: "192.0.2.7" };
const SOON = { timeout: 10_000 };
const PATIENT = { "retire-grace": "1h" };

const certificate = (site) => ({ "certificate-arn": site.aws.network.addCertificate({ names: [HOST] }) });
const onlyFrom = (network) => JSON.stringify([{ field: "source-ip", sourceIpConfig: { values: [network] } }]);
const deny = JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "403" } });

async function holdOf(site, name) {
  await site.reaches(name, "Held");
  return (await site.status(name)).holds[0];
}

test("a login guards the old backend while the new one is unhealthy, and explain says so", async ({
  site,
}) => {
  const tls = certificate(site);
  await site.deploy(app("old"), secret("hush"), ingress("main", { "/": "old" }, tls));
  await site.apply(app("new", BROKEN), ingress("main", { "/": "new" }, { ...oidc(site), ...tls }));
  await expect.poll(() => site.lands("main", "/", HTTPS), SOON).toBe(302);

  const explained = async () => {
    const { json } = await site.run(["explain", `https://${HOST}/`, "-o", "json"], {
      flags: { "aws-vpc-id": undefined, "aws-api-throttle": undefined },
    });
    return [json.rule.actions[0].type, ...json.backends];
  };
  await site.hasEvent("main", /^Normal Staged: /);
  expect(await explained()).toEqual(["authenticate-oidc", "test/old:80"]);
  await site.deploy(app("new"), ingress("main", { "/": "new" }, { ...oidc(site), ...tls }));
  expect(await explained()).toEqual(["authenticate-oidc", "test/new:80"]);
});

test.for([
  { guard: "CIDRs", annotations: () => OFFICE, outsider: "refused", insider: "old" },
  {
    guard: "a source condition",
    annotations: () => ({ "conditions.new": onlyFrom("192.0.2.0/24") }),
    outsider: 404,
    insider: "old",
  },
  {
    guard: "a deny rule",
    annotations: () => ({ "actions.deny": deny }),
    routes: { "/admin": backend("deny", "use-annotation") },
    outsider: 403,
    insider: 403,
  },
  {
    guard: "a web ACL",
    annotations: (site) => ({ "wafv2-acl-arn": site.aws.network.addWebAcl("strict", { blocks: true }) }),
    outsider: 403,
    insider: 403,
  },
])(
  "$guard takes effect while a new backend is staged",
  async ({ annotations, routes, outsider, insider }, { site }) => {
    await site.deploy(app("old"), ingress("main", { "/": "old" }));
    const hostname = await site.hostname("main");
    await site.apply(app("new", BROKEN), ingress("main", { ...routes, "/": "new" }, annotations(site)));
    await expect.poll(() => answer(site, hostname, { path: "/admin" }), SOON).toBe(outsider);
    expect(await answer(site, hostname, { path: "/admin", ...FROM_OFFICE })).toBe(insider);
  },
);

test("a redirect takes effect while a new backend is staged, and HTTPS reaches the old one", async ({
  site,
}) => {
  await site.deploy(app("old"), ingress("main", { "/": "old" }));
  const secure = { ...certificate(site), "listen-ports": BOTH_PORTS, "ssl-redirect": "443" };
  await site.apply(app("new", BROKEN), ingress("main", { "/": "new" }, secure));
  await expect.poll(() => site.lands("main"), SOON).toBe(301);
  expect(await site.lands("main", "/", HTTPS)).toBe("old");
});

test("a login that the new version drops stays in front of the old backend", async ({ site }) => {
  const tls = certificate(site);
  await site.deploy(app("old"), secret("hush"), ingress("main", { "/": "old" }, { ...oidc(site), ...tls }));
  const { outcomes, stop } = await afterEachWrite(site, () => site.lands("main", "/docs", HTTPS));
  await site.apply(app("new", BROKEN), ingress("main", { "/docs": "new" }, tls));
  await site.hasEvent("main", /^Normal Staged: /);
  await site.swept();
  stop();
  expect(outcomes).toEqual([302]);
  await site.deploy(app("new"), ingress("main", { "/docs": "new" }, tls));
  expect(await site.lands("main", "/docs", HTTPS)).toBe("new");
});

async function replace(site, annotations, next) {
  await site.start({ "auto-approve": "true", ...PATIENT });
  await site.deploy(
    app("web"),
    secret("hush"),
    ingress("main", { "/": "web" }, { scheme: "internet-facing", ...annotations }),
  );
  const old = await site.hostname("main");
  await site.apply(ingress("main", { "/": "web" }, { scheme: "internal", ...next }));
  await expect.poll(() => site.hostname("main")).not.toBe(old);
  return old;
}

test("a replaced ALB gets a new login and new CIDRs, and the status names its retirement", async ({
  site,
}) => {
  const tls = certificate(site);
  const old = await replace(site, tls, tls);
  await site.apply(ingress("main", { "/": "web" }, { scheme: "internal", ...oidc(site), ...tls, ...OFFICE }));
  const answers = async () => [
    await answer(site, old, HTTPS),
    await answer(site, old, { ...HTTPS, ...FROM_OFFICE }),
  ];
  await expect.poll(answers, SOON).toEqual(["refused", 302]);
  await site.reaches("main", "Ready");
  expect((await site.status("main")).problems).toEqual([
    { code: "Retiring", message: expect.stringMatching(new RegExp(`${old} will be retired at \\d{4}-`)) },
  ]);
  site.mark();
  await site.swept();
  expect(site.written()).toEqual([]);
});

test("a replaced ALB moves to HTTPS with the new one", async ({ site }) => {
  const old = await replace(site, OFFICE, OFFICE);
  const follow = async () => {
    const first = await answer(site, old, FROM_OFFICE);
    return first === 301 ? `301, ${await answer(site, old, { ...HTTPS, ...FROM_OFFICE })}` : first;
  };
  const { outcomes, stop } = await afterEachWrite(site, follow);
  const secure = { ...certificate(site), "listen-ports": BOTH_PORTS, "ssl-redirect": "443" };
  await site.apply(ingress("main", { "/": "web" }, { scheme: "internal", ...secure }));
  await expect.poll(() => outcomes, SOON).toEqual(["web", "301, web"]);
  stop();
  expect(await answer(site, old, HTTPS)).toBe("refused");
});

test("a replaced ALB keeps the guards that the new one drops, and gets no new route", async ({ site }) => {
  const tls = certificate(site);
  const old = await replace(site, { ...oidc(site), ...tls, ...OFFICE }, tls);
  site.mark();
  await site.deploy(
    app("admin"),
    ingress("main", { "/admin": "admin", "/": "web" }, { scheme: "internal", ...tls }),
  );
  expect(await site.lands("main", "/admin", HTTPS)).toBe("admin");
  expect(await answer(site, old, HTTPS)).toBe("refused");
  expect(await answer(site, old, { ...HTTPS, ...FROM_OFFICE, path: "/admin" })).toBe(302);
});

test("the guards of an edit take effect while its change of scheme awaits approval", async ({ site }) => {
  const tls = certificate(site);
  await site.deploy(
    app("web"),
    secret("hush"),
    ingress("main", { "/": "web" }, { scheme: "internet-facing", ...tls }),
  );
  const hostname = await site.hostname("main");
  await site.apply(ingress("main", { "/": "web" }, { scheme: "internal", ...oidc(site), ...tls, ...OFFICE }));
  await site.reaches("main", "Held");
  const answers = async () => [
    await answer(site, hostname, HTTPS),
    await answer(site, hostname, { ...HTTPS, ...FROM_OFFICE }),
  ];
  await expect.poll(answers, SOON).toEqual(["refused", 302]);
});

async function moveOut(site, annotations) {
  await site.start(PATIENT);
  const own = (more) => member("main", { [`${HOST}/`]: "web" }, { ...annotations, ...more });
  await site.deploy(
    app("web"),
    secret("hush"),
    own(),
    member("stays", { "other.example.com/": "web" }, annotations),
  );
  const old = await site.hostname("main");
  await site.apply(own({ "group.name": "next" }));
  await expect.poll(() => site.hostname("main")).not.toBe(old);
  return { old, edit: (more) => site.apply(own({ "group.name": "next", ...more, ...annotations })) };
}

test("after a move, the old ALB authenticates too", async ({ site }) => {
  const { old, edit } = await moveOut(site, certificate(site));
  await edit(oidc(site));
  await expect.poll(() => answer(site, old, HTTPS), SOON).toBe(302);
});

test("after a move, new CIDRs limit its routes on the old ALB, and no sibling's", async ({ site }) => {
  const { old, edit } = await moveOut(site, {});
  await edit(OFFICE);
  await expect.poll(() => answer(site, old, { host: HOST }), SOON).toBe(404);
  expect(await answer(site, old, { host: HOST, ...FROM_OFFICE })).toBe("web");
  expect(await answer(site, old, { host: "other.example.com" })).toBe("web");
});

test("after a move, a web ACL that the old ALB cannot give it alone closes its routes there, and status says so", async ({
  site,
}) => {
  const { old, edit } = await moveOut(site, {});
  await edit({ "wafv2-acl-arn": site.aws.network.addWebAcl("strict", { blocks: true }) });
  await expect.poll(() => answer(site, old, { host: HOST }), SOON).toBe(503);
  expect(await answer(site, old, { host: "other.example.com" })).toBe("web");
  await site.hasEvent("main", /^Warning GuardNotOnOldAlb: .*are closed/);
});

test.for([
  {
    lost: "its scheme",
    ofSibling: () => ({ scheme: "internet-facing" }),
    says: /from internet-facing to internal/,
  },
  {
    lost: "a web ACL",
    ofSibling: (site) => ({ "wafv2-acl-arn": site.aws.network.addWebAcl("edge") }),
    says: /lose the web ACL arn:/,
  },
])("a mistyped group name that would cost a member $lost is held", async ({ ofSibling, says }, { site }) => {
  await site.deploy(
    app("web"),
    member("edge", { "/edge": "web" }, ofSibling(site)),
    member("main", { "/": "web" }),
  );
  site.mark();
  await site.annotate("main", { "group.name": "shraed" });
  const { token, message } = await holdOf(site, "main");
  expect(message).toMatch(says);
  await site.swept();
  expect([site.written(), await site.lands("main")]).toEqual([[], "web"]);

  const old = await site.hostname("main");
  await site.annotate("main", { "albedo.ingress/approve": token });
  await expect.poll(() => site.hostname("main")).not.toBe(old);
});

test("a new Ingress's hostname is published only once its web ACL is associated", async ({ site }) => {
  await site.startWithLag();
  site.aws.timings.wafUnavailableMs = 120_000;
  const webAcl = site.aws.network.addWebAcl("edge");
  await site.apply(app("web"), ingress("main", { "/": "web" }, { "wafv2-acl-arn": webAcl }));
  await expect.poll(() => site.hostname("main")).toBeDefined();
  expect(site.loadBalancer().webAclArn).toBe(webAcl);
});

/** Albedo meets the group as after a takeover: with no record, and with `holder` invalid. */
async function takeOver(site, edits = []) {
  await site.stop();
  await site.annotate("holder", { "healthcheck-interval-seconds": "soon" });
  await site.apply(edits);
  await site.loseRecords();
  site.mark();
  await site.start();
  await site.reaches("holder", "Invalid");
  await site.swept();
}

test("at a takeover, an invalid member's redirect and scheme stay in force for its siblings", async ({
  site,
}) => {
  const both = { ...certificate(site), "listen-ports": BOTH_PORTS };
  const shop = (routes) => member("shop", routes, { ...oidc(site), ...both });
  await site.deploy(
    app("web"),
    secret("hush"),
    member("holder", { "/holder": "web" }, { ...both, "ssl-redirect": "443", scheme: "internet-facing" }),
    shop({ "/shop": "web" }),
    member("plain", { "/plain": "web" }),
  );
  await takeOver(site);
  expect(site.written()).toEqual([]);
  await site.reaches("shop", "Ready");

  await site.deploy(shop({ "/shop": "web", "/cart": "web" }));
  const answers = ["/shop", "/cart"].flatMap((path) => [
    site.lands("shop", path),
    site.lands("shop", path, HTTPS),
  ]);
  expect(await Promise.all(answers)).toEqual([301, 302, 301, 302]);
});

test("at a takeover with an invalid member, a sibling's new CIDRs, port and deny rule land", async ({
  site,
}) => {
  const own = (routes, annotations) => member("shop", routes, { "actions.deny": deny, ...annotations });
  const idle = { "load-balancer-attributes": "idle_timeout.timeout_seconds=77" };
  await site.deploy(
    app("web"),
    member("holder", { "/holder": "web" }, idle),
    own({ "/a": backend("deny", "use-annotation") }),
  );
  await takeOver(site);

  await site.deploy(
    own(
      { "/a": "web", "/b": backend("deny", "use-annotation") },
      { ...OFFICE, "listen-ports": '[{"HTTP":80},{"HTTP":81}]' },
    ),
  );
  const hostname = await site.hostname("shop");
  const requests = [
    { path: "/a" },
    ...[{ path: "/a", port: 81 }, { path: "/b" }, { path: "/holder" }].map((it) => ({
      ...it,
      ...FROM_OFFICE,
    })),
  ];
  expect(await Promise.all(requests.map((it) => answer(site, hostname, it)))).toEqual([
    "refused",
    "web",
    403,
    "web",
  ]);
  expect(site.loadBalancer().attributes["idle_timeout.timeout_seconds"]).toBe("77");
});

test("at a takeover, a setting that an invalid member contests stays as it is", async ({ site }) => {
  await site.deploy(
    app("web"),
    member("holder", { "/holder": "web" }, OFFICE),
    member("shop", { "/": "web" }),
  );
  await takeOver(site, [member("shop", { "/": "web" }, { "inbound-cidrs": "0.0.0.0/0" })]);
  expect(site.written()).toEqual([]);
  await site.hasEvent("shop", /^Warning SharedSettingsFrozen: .*inbound-cidrs/);
});

test("at a takeover, a login that Albedo cannot build keeps working, and nothing is written", async ({
  site,
}) => {
  await site.deploy(
    app("web"),
    secret("hush"),
    ingress("main", { "/": "web" }, { ...oidc(site), ...certificate(site) }),
  );
  await site.stop();
  await site.annotate("main", { "auth-session-timeout": "a week" });
  await site.loseRecords();
  site.mark();
  await site.start();
  await site.reaches("main", "Invalid");
  await site.swept();
  expect([site.written(), await site.lands("main", "/", HTTPS)]).toEqual([[], 302]);
});

test("an invalid member's CIDRs guard the ALB that is made for its siblings, until it leaves", async ({
  site,
}) => {
  await site.apply(
    member("holder", { "/holder": "web" }, { ...OFFICE, "healthcheck-interval-seconds": "soon" }),
  );
  await site.deploy(app("web"), member("shop", { "/": "web" }));
  await site.restart();
  await site.swept();
  const hostname = await site.hostname("shop");
  expect([await answer(site, hostname), await answer(site, hostname, FROM_OFFICE)]).toEqual([
    "refused",
    "web",
  ]);
  await site.delete("Ingress", "holder");
  await expect.poll(() => answer(site, hostname)).toBe("web");
});

test("an invalid newcomer's CIDRs do not restrict an ALB that already serves", async ({ site }) => {
  await site.deploy(app("web"), member("shop", { "/": "web" }));
  await site.apply(member("late", { "/late": "web" }, { ...OFFICE, scheme: "sideways" }));
  await site.reaches("late", "Invalid");
  await site.swept();
  expect(await site.lands("shop")).toBe("web");
});
