// Changes that meet: a guard, a staged backend, a hold, a move or a replacement in the same edit or at the same time.
import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { afterEachWrite, answer, BOTH_PORTS, member } from "../support/answers.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress, oidc, secret } from "../support/manifests.ts";

const BROKEN = { podAnnotations: { [POD_ANNOTATIONS.status]: "500" } };
const HOST = "shop.example.com";
const HTTPS = { port: 443, host: HOST };
const OFFICE = { "inbound-cidrs": "192.0.2.0/24" };
const FROM_OFFICE = { sourceAddress: "192.0.2.7" };
const PATIENT = { "retire-grace": "1h" };
const PUBLIC = { scheme: "internet-facing" };
const PRIVATE = { scheme: "internal" };
const certificate = (site) => ({ "certificate-arn": site.aws.network.addCertificate({ names: [HOST] }) });
const deny = JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "403" } });
const settle = (site) => site.clock.sleep(30_000);
const group = (site, name, port, from) =>
  site.aws.network.addSecurityGroup({ name, ingress: [{ port, from }] });
const ownGroup = (id) => ({ "security-groups": id, "manage-backend-security-group-rules": "true" });

async function replace(site, annotations, next) {
  await site.start({ "auto-approve": "true", ...PATIENT });
  await site.deploy(
    app("web"),
    secret("hush"),
    ingress("main", { "/": "web" }, { ...PUBLIC, ...annotations }),
  );
  const old = await site.hostname("main");
  await site.apply(ingress("main", { "/": "web" }, { ...PRIVATE, ...next }));
  await expect.poll(() => site.hostname("main")).not.toBe(old);
  return old;
}

test("while a backend is staged, another tenant's login never replaces the owner's", async ({
  bareSite: site,
}) => {
  const guest = await site.inNamespace("guest");
  const login = { ...oidc(site), ...certificate(site) };
  await site.deploy(app("vault"), secret("hush"), member("bank", { "/": "vault" }, login));
  const theirs = {
    ...login,
    "group.order": "-1",
    "auth-idp-oidc": login["auth-idp-oidc"].replaceAll("idp.example", "guest.example"),
  };
  await guest.apply(app("own", BROKEN), secret("mine"), member("new", { "/admin": "own" }, theirs));
  await settle(site);
  const mixed = site
    .loadBalancer()
    .listeners[0].rules.map((it) => JSON.stringify(it))
    .filter((it) => it.includes("guest.example") && it.includes("vault"));
  expect(mixed).toEqual([]);
});

test("while a backend is staged, the owner's new login reaches its backend under another tenant's staged rule", async ({
  bareSite: site,
}) => {
  const guest = await site.inNamespace("guest");
  const tls = certificate(site);
  await site.deploy(app("vault"), secret("hush"), member("bank", { "/": "vault" }, tls));
  await guest.apply(app("own", BROKEN), member("new", { "/admin": "own" }, { ...tls, "group.order": "-1" }));
  await settle(site);
  await site.apply(member("bank", { "/": "vault" }, { ...oidc(site), ...tls }));
  await settle(site);
  expect(await site.lands("bank", "/", HTTPS)).toBe(302);
  expect(await site.lands("bank", "/admin", HTTPS)).toBe(302);
});

test("while a backend is staged, a tenant does not learn another's hosts", async ({ bareSite: site }) => {
  const guest = await site.inNamespace("guest");
  const login = { ...oidc(site), ...certificate(site) };
  await site.deploy(
    app("vault"),
    member("bank", { "hidden.example.com/ledger": "vault" }, { "certificate-arn": login["certificate-arn"] }),
  );
  await guest.apply(
    app("own", BROKEN),
    secret("mine"),
    member("new", { "/": "own" }, { ...login, "group.order": "-1" }),
  );
  await settle(site);
  expect((await guest.events("new")).filter((it) => /hidden|vault/.test(it))).toEqual([]);
});

test("while a backend is staged, dropped CIDRs stay in front of the old backend", async ({
  bareSite: site,
}) => {
  await site.deploy(app("private"), ingress("main", { "/": "private" }, OFFICE));
  await site.apply(app("public", BROKEN), ingress("main", { "/": "public" }));
  await settle(site);
  expect(await answer(site, await site.hostname("main"))).toBe("refused");
});

test("a member whose move is held is not made public", async ({ bareSite: site }) => {
  const bank = await site.inNamespace("bank");
  await site.start(PATIENT);
  await site.deploy(
    app("web"),
    member("shop", { "/shop": "web" }, { "wafv2-acl-arn": site.aws.network.addWebAcl("edge") }),
  );
  await bank.deploy(app("vault"), member("vault", { "/vault": "vault" }));
  await bank.annotate("vault", { "group.name": "shraed" });
  await bank.reaches("vault", "Held");
  await site.annotate("shop", PUBLIC);
  await site.reaches("shop", "Held");
  await site.annotate("shop", { "albedo.ingress/approve": (await site.status("shop")).holds[0].token });
  await site.clock.sleep(400_000);
  expect(site.loadBalancer().Scheme).toBe("internal");
});

test("a deny rule is not deleted before the new CIDRs", async ({ bareSite: site }) => {
  await site.deploy(
    app("web"),
    ingress(
      "main",
      { "/admin": backend("deny", "use-annotation") },
      { "actions.deny": deny },
      { defaultBackend: backend("web") },
    ),
  );
  const hostname = await site.hostname("main");
  const { outcomes } = await afterEachWrite(site, () => answer(site, hostname, { path: "/admin" }));
  site.aws.faults.inject({ operation: "RevokeSecurityGroupIngress" });
  await site.apply(ingress("main", {}, OFFICE, { defaultBackend: backend("web") }));
  await settle(site);
  expect(outcomes).toHaveLength(1);
});

test("a login is not dropped before the new security group", async ({ bareSite: site }) => {
  const tls = certificate(site);
  await site.deploy(app("web"), secret("hush"), ingress("main", { "/": "web" }, { ...oidc(site), ...tls }));
  const hostname = await site.hostname("main");
  const { outcomes } = await afterEachWrite(site, () => answer(site, hostname, HTTPS));
  await site.apply(
    ingress("main", { "/": "web" }, { ...tls, ...ownGroup(group(site, "strict", 443, "192.0.2.0/24")) }),
  );
  site.aws.faults.inject({ operation: "SetSecurityGroups" });
  await settle(site);
  expect(outcomes).toHaveLength(1);
});

test("in a retry, a refused rule on a new port does not remake the listener", async ({ bareSite: site }) => {
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/x": "web" }));
  site.aws.faults.inject({
    operation: /^(Create|Modify)Rule$/,
    when: (input) => JSON.stringify(input).includes("/cursed"),
    error: { code: "ValidationError", message: "No.", status: 400 },
  });
  await site.apply(member("one", { "/cursed": "web" }, { "listen-ports": '[{"HTTP":81}]' }));
  await site.hasEvent("one", /RefusedByAws/);
  await site.clock.sleep(600_000);
  site.mark();
  await site.clock.sleep(600_000);
  expect(new Set(site.writes().map(({ operation, error }) => `${operation} ${error}`))).toEqual(
    new Set(["CreateRule ValidationError"]),
  );
});

test("on a replaced ALB, HTTPS keeps serving when the new ALB is HTTP only", async ({ bareSite: site }) => {
  const old = await replace(site, certificate(site), {});
  await settle(site);
  expect([await answer(site, old, HTTPS), await answer(site, old)]).toEqual(["web", "refused"]);
});

test("on a replaced ALB, a dropped redirect stays", async ({ bareSite: site }) => {
  const both = { ...certificate(site), "listen-ports": BOTH_PORTS };
  const old = await replace(site, { ...both, "ssl-redirect": "443" }, both);
  await settle(site);
  expect(await answer(site, old)).toBe(301);
});

test("on a replaced ALB, a new security group is reported as missing", async ({ bareSite: site }) => {
  const old = await replace(site, {}, {});
  await site.deploy(
    ingress("main", { "/": "web" }, { ...PRIVATE, ...ownGroup(group(site, "strict", 80, "192.0.2.0/24")) }),
  );
  await site.hasEvent(
    "main",
    new RegExp(`^Warning GuardNotOnOldAlb: The old ALB ${old} keeps its own security groups`),
  );
});

test("on a replaced ALB, a route that was closed for want of a Secret opens again", async ({
  bareSite: site,
}) => {
  const tls = certificate(site);
  const old = await replace(site, tls, tls);
  await site.delete("Secret", "login");
  await site.apply(ingress("main", { "/": "web" }, { ...PRIVATE, ...oidc(site), ...tls }));
  await settle(site);
  await site.apply(secret("hush"), ingress("main", { "/": "web" }, { ...PRIVATE, ...tls }));
  await settle(site);
  expect(await answer(site, old, HTTPS)).toBe("web");
});

test("on a replaced ALB, a deleted member is served no more", async ({ bareSite: site }) => {
  await site.start({ "auto-approve": "true", ...PATIENT });
  await site.deploy(
    app("web"),
    app("admin"),
    member("a", { "/admin": "admin" }),
    member("z", { "/": "web" }, PUBLIC),
  );
  const old = await site.hostname("z");
  await site.annotate("z", PRIVATE);
  await expect.poll(() => site.hostname("a")).not.toBe(old);
  await site.delete("Ingress", "a");
  await site.clock.sleep(600_000);
  expect([
    await answer(site, old, { path: "/admin" }),
    !!(await site.get("Ingress", "a").catch(() => {})),
  ]).toEqual(["web", false]);
});

test("during a hold, mutual TLS is not dropped", async ({ bareSite: site }) => {
  site.aws.network.addTrustStore("clients");
  const base = { ...certificate(site), "listen-ports": '[{"HTTPS":443},{"HTTPS":8443}]' };
  const verify = (...ports) => ({
    "mutual-authentication": JSON.stringify(
      ports.map((port) => ({ port, mode: "verify", trustStore: "clients" })),
    ),
  });
  await site.deploy(
    app("web"),
    ingress("main", { "/": "web" }, { ...base, ...PUBLIC, ...verify(443, 8443) }),
  );
  await site.apply(ingress("main", { "/": "web" }, { ...base, ...PRIVATE, ...verify(8443) }));
  await site.reaches("main", "Held");
  await settle(site);
  expect(site.loadBalancer().listeners.map((it) => it.MutualAuthentication?.Mode)).toEqual([
    "verify",
    "verify",
  ]);
});

test("during a hold, a corrected CIDR admits its clients again", async ({ bareSite: site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }, { ...PUBLIC, ...OFFICE }));
  await site.annotate("main", { ...PRIVATE, "inbound-cidrs": "192.0.3.0/24" });
  await site.reaches("main", "Held");
  await settle(site);
  await site.annotate("main", OFFICE);
  await settle(site);
  expect(await answer(site, await site.hostname("main"), FROM_OFFICE)).toBe("web");
});

test("during a move, a default backend that cannot take its new CIDRs is closed, and an Event says so", async ({
  bareSite: site,
}) => {
  await site.start(PATIENT);
  const own = (more) => member("main", {}, more, { defaultBackend: backend("web") });
  await site.deploy(app("web"), own(), member("stays", { "other.example.com/": "web" }));
  const old = await site.hostname("main");
  await site.apply(own({ "group.name": "next", ...OFFICE }));
  await expect.poll(() => site.hostname("main")).not.toBe(old);
  await settle(site);
  expect(await answer(site, old)).toBe(503);
  await site.hasEvent("main", /^Warning GuardNotOnOldAlb: .*192.0.2.0.*closed/);
});

test("on a replaced ALB, mutual TLS follows its routes to a new port", async ({ bareSite: site }) => {
  site.aws.network.addTrustStore("clients");
  const tls = certificate(site);
  const verify = { "mutual-authentication": '[{"port":443,"mode":"verify","trustStore":"clients"}]' };
  const old = await replace(site, { ...tls, ...verify }, { ...tls, "listen-ports": '[{"HTTPS":8443}]' });
  await settle(site);
  expect(await answer(site, old, { port: 8443, host: HOST, tls: true })).toBe("refused");
});

test("on a replaced ALB, narrower IPv6 CIDRs apply", async ({ bareSite: site }) => {
  const dual = { "ip-address-type": "dualstack" };
  await replace(site, dual, { ...dual, "inbound-cidrs": "0.0.0.0/0,2001:db8::/32" });
  await settle(site);
  const { SecurityGroups } = await site.ec2.describeSecurityGroups({});
  expect(
    SecurityGroups.flatMap((it) => it.IpPermissions.flatMap((each) => each.Ipv6Ranges ?? [])).map(
      (it) => it.CidrIpv6,
    ),
  ).not.toContain("::/0");
});

test("during a move, a held move that swaps its web ACL keeps serving", async ({ bareSite: site }) => {
  await site.deploy(
    app("web"),
    member("edge", { "/edge": "web" }, { "wafv2-acl-arn": site.aws.network.addWebAcl("edge") }),
    member("main", { "/": "web" }),
  );
  await site.annotate("main", { "group.name": "next", "wafv2-acl-arn": site.aws.network.addWebAcl("next") });
  await site.reaches("main", "Held");
  await settle(site);
  expect(await site.lands("main")).toBe("web");
});

test("during a hold, a new security group is reported as missing", async ({ bareSite: site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }, PUBLIC));
  await site.annotate("main", { ...PRIVATE, ...ownGroup(group(site, "strict", 80, "192.0.2.0/24")) });
  await site.reaches("main", "Held");
  await site.hasEvent("main", /^Warning GuardNotOnOldAlb: .*the security groups sg-/);
});

test("in a retry, wider CIDRs are not granted without the deny rule that goes with them", async ({
  bareSite: site,
}) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }, OFFICE));
  const hostname = await site.hostname("main");
  const { outcomes } = await afterEachWrite(site, () =>
    answer(site, hostname, { path: "/admin", sourceAddress: "203.0.113.7" }),
  );
  const lift = site.aws.faults.inject({
    operation: "AuthorizeSecurityGroupIngress",
    error: { code: "RulesPerSecurityGroupLimitExceeded", message: "No.", status: 400 },
  });
  await site.apply(
    ingress(
      "main",
      { "/admin": backend("deny", "use-annotation"), "/": "web" },
      { "actions.deny": deny, "inbound-cidrs": "192.0.2.0/24,203.0.113.0/24" },
    ),
  );
  await site.hasEvent("main", /RefusedByAws/);
  await settle(site);
  lift();
  await site.reaches("main", "Ready");
  expect(outcomes).toEqual(["refused", 403]);
});

test("a redirect that AWS refuses is blamed on the member that sets it, although it does not use that port", async ({
  bareSite: site,
}) => {
  const tls = certificate(site);
  await site.deploy(app("web"), member("secure", { "/a": "web" }, tls), member("plain", { "/b": "web" }));
  site.aws.faults.inject({
    operation: "ModifyListener",
    error: { code: "ValidationError", message: "No.", status: 400 },
  });
  await site.annotate("secure", { "ssl-redirect": "443" });
  await site.hasEvent("secure", /^Warning RefusedByAws: /);
  await site.reaches("plain", "Ready");
});

test("a redirect that is removed stays for a member until its first backend is healthy", async ({
  bareSite: site,
}) => {
  const secure = (annotations) => member("secure", { "/": "web" }, { ...certificate(site), ...annotations });
  await site.deploy(
    app("web"),
    app("cold", BROKEN),
    secure({ "ssl-redirect": "443" }),
    member("plain", { "/b": "cold" }),
  );
  await site.deploy(secure({}));
  await site.hasEvent("plain", /^Normal Staged: /);
  expect(await site.lands("plain", "/b")).toBe(301);
});

const FROM_OFFICE_ONLY = {
  "conditions.vault": JSON.stringify([{ field: "source-ip", sourceIpConfig: { values: ["192.0.2.0/24"] } }]),
};

test.for([
  ["moves to another group", { "group.name": "other" }, "web"],
  ["is replaced", PRIVATE, "web"],
  ["has a staged backend", {}, "broken"],
])("a new source condition holds while the Ingress %s", async ([, change, rest], { bareSite: site }) => {
  await site.start({ "auto-approve": "true", ...PATIENT });
  const before = ingress("main", { "/admin": "vault", "/": "web" }, PUBLIC);
  await site.deploy(app("vault"), app("web"), before);
  const hostname = await site.hostname("main");
  const annotations = { ...PUBLIC, ...FROM_OFFICE_ONLY, ...change };
  await site.apply(app("broken", BROKEN), ingress("main", { "/admin": "vault", "/": rest }, annotations));
  await settle(site);
  expect(await answer(site, hostname, { path: "/admin" })).toBe("web");
  expect(await answer(site, hostname, { path: "/admin", ...FROM_OFFICE })).toBe("vault");
});

test("a deleted member's rules go before the CIDRs that it set", async ({ bareSite: site }) => {
  const bank = member("bank", { "/bank": "vault" }, OFFICE);
  await site.deploy(app("vault"), app("web"), bank, member("shop", { "/shop": "web" }));
  const hostname = await site.hostname("shop");
  const { outcomes } = await afterEachWrite(site, () => answer(site, hostname, { path: "/bank" }));
  await site.delete("Ingress", "bank");
  await expect.poll(() => answer(site, hostname, { path: "/shop" })).toBe("web");
  expect(outcomes).not.toContain("vault");
});

test("a member that gives up HTTP while it moves leaves its CIDRs on that port", async ({
  bareSite: site,
}) => {
  await site.start({ "auto-approve": "true", ...PATIENT });
  const own = { ...OFFICE, ...certificate(site), "listen-ports": BOTH_PORTS };
  await site.deploy(app("web"), member("bank", { "/bank": "web" }, own), member("shop", { "/": "web" }));
  const hostname = await site.hostname("shop");
  await site.annotate("bank", { "group.name": "other", "ssl-redirect": "443" });
  await settle(site);
  expect(await answer(site, hostname, { sourceAddress: "203.0.113.7" })).toBe("refused");
  expect(await answer(site, hostname, FROM_OFFICE)).toBe("web");
});

test("an edit made while the record is lost lands beside an invalid sibling", async ({ bareSite: site }) => {
  await site.deploy(app("old"), app("new"), member("one", { "/a": "old" }), member("two", { "/b": "new" }));
  await site.stop();
  await site.loseRecords();
  await site.apply(member("one", { "/a": "new" }), member("two", { "/b": "new" }, { scheme: "sideways" }));
  await site.start();
  await expect.poll(() => site.lands("one", "/a")).toBe("new");
  expect(await site.lands("one", "/b")).toBe("new");
});

test("a replaced ALB keeps a shadowed rule, which serves once the rule before it goes", async ({
  bareSite: site,
}) => {
  await site.start({ "auto-approve": "true", ...PATIENT });
  await site.deploy(app("x"), app("y"), member("one", { "/a": "x" }), member("two", { "/a": "y" }));
  const old = await site.hostname("two");
  await site.annotate("two", PUBLIC);
  await expect.poll(() => site.hostname("two")).not.toBe(old);
  await site.apply(member("one", { "/b": "x" }));
  await settle(site);
  expect(await answer(site, old, { path: "/a" })).toBe("y");
});

test("a member whose redirect is refused on a sibling's port goes back to its previous version", async ({
  site,
}) => {
  await site.deploy(
    app("web"),
    member("one", { "/a": "web" }, certificate(site)),
    member("two", { "/b": "web" }),
  );
  const error = { code: "InvalidLoadBalancerAction", message: "No.", status: 400 };
  site.aws.faults.inject({ operation: "ModifyListener", error });
  await site.annotate("one", { "ssl-redirect": "443" });
  await site.reaches("one", "Invalid");
  await site.annotate("two", { "listen-ports": '[{"HTTP":8080}]' });
  await expect
    .poll(() =>
      site
        .loadBalancer()
        .listeners.map(({ Port }) => Port)
        .toSorted(),
    )
    .toEqual([443, 8080]);
});
