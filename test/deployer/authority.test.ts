// Authority and blame need evidence, so no tenant can pause, expose or stall another.
import { answer, member } from "../support/answers.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend } from "../support/manifests.ts";

const APPROVE = "albedo.ingress/approve";
const FINALIZER = "group.ingress.k8s.aws/shared";
const INVALID = { "healthcheck-interval-seconds": "soon" };
const schemes = (site) => site.aws.state().loadBalancers.map(({ Scheme }) => Scheme);
const withFinalizer = (it) => ({ ...it, metadata: { ...it.metadata, finalizers: [FINALIZER] } });

async function tokenOf(site, name) {
  await site.reaches(name, "Held");
  return (await site.status(name)).holds[0].token;
}

/** An internal ALB that serves the namespaces `test` and `bank`, and a newcomer that asks to make it public. */
async function askForPublic(site) {
  const [bank, guest] = [await site.inNamespace("bank"), await site.inNamespace("guest")];
  await site.deploy(app("web"), member("shop", { "/shop": "web" }));
  await bank.deploy(app("web"), member("vault", { "/vault": "web" }));
  await guest.apply(app("web"), member("new", { "/new": "web" }, { scheme: "internet-facing" }));
  return { bank, guest, token: await tokenOf(guest, "new") };
}

test("a new scheme needs the approval of each namespace that the ALB serves, and not a newcomer's", async ({
  site,
}) => {
  const { bank, guest, token } = await askForPublic(site);
  await guest.annotate("new", { [APPROVE]: token });
  await site.annotate("shop", { [APPROVE]: token });
  await site.swept();
  expect(schemes(site)).toEqual(["internal"]);
  expect((await guest.status("new")).holds[0].message).toMatch(
    /Still awaited: bank\. .*annotate ingress vault -n bank/,
  );
  await bank.reaches("vault", "Ready");

  await bank.annotate("vault", { [APPROVE]: token });
  await expect.poll(() => schemes(site)).toEqual(["internet-facing"]);
});

test("an operator approves a new scheme once, on the IngressClass", async ({ site }) => {
  const { token } = await askForPublic(site);
  await site.cluster.patch("IngressClass", "alb", { metadata: { annotations: { [APPROVE]: token } } });
  await expect.poll(() => schemes(site)).toEqual(["internet-facing"]);
});

test.for([
  { newcomer: "an invalid", annotations: INVALID },
  { newcomer: "a valid", annotations: {} },
])("$newcomer newcomer cannot pause the group", async ({ annotations }, { site }) => {
  await site.deploy(app("web"), member("shop", { "/shop": "web" }));
  await site.apply(
    withFinalizer(member("new", { "/new": "web" }, { ...annotations, "albedo.ingress/paused": "true" })),
  );
  await expect.poll(async () => (await site.status("new")).holds).toHaveLength(1);
  await site.swept();
  await site.deploy(member("shop", { "/cart": "web" }));
  expect([await site.lands("shop", "/cart"), await site.lands("shop", "/new")]).toEqual(["web", 404]);
});

test("a served member can pause the group although its latest edit is invalid", async ({ site }) => {
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/b": "web" }));
  await site.annotate("one", { ...INVALID, "albedo.ingress/paused": "true" });
  await site.reaches("two", "Held");
  await site.annotate("one", { "albedo.ingress/paused": null });
});

test("a refused member cannot keep a replaced ALB from being retired", async ({ site }) => {
  await site.start({ "auto-approve": "true" });
  await site.deploy(app("web"), member("shop", { "/": "web" }, { scheme: "internet-facing" }));
  await site.apply(member("new", { "/new": "web" }, { ...INVALID, "albedo.ingress/retire-grace": "manual" }));
  await site.annotate("shop", { scheme: "internal" });
  await expect.poll(() => schemes(site)).toEqual(["internal"]);
});

test("an invalid Ingress with a copied finalizer freezes nothing", async ({ site }) => {
  await site.deploy(app("web"), member("shop", { "/": "web" }));
  await site.apply(
    withFinalizer(member("copy", { "/copy": "web" }, { ...INVALID, "inbound-cidrs": "0.0.0.0/0" })),
  );
  await site.reaches("copy", "Invalid");
  await site.annotate("shop", { "inbound-cidrs": "192.0.2.0/24" });
  await expect.poll(async () => answer(site, await site.hostname("shop"))).toBe("refused");
});

test("deleting an Ingress with a copied finalizer does not delete an orphaned ALB", async ({
  bareSite: site,
}) => {
  await site.deploy(app("web"), member("shop", { "/": "web" }));
  await site.stop();
  await site.patch("Ingress", "shop", { metadata: { finalizers: null } });
  await site.delete("Ingress", "shop");
  await site.apply(withFinalizer(member("copy", { "/copy": "web" })));
  await site.delete("Ingress", "copy");
  await site.start();
  await site.isGone("copy");
  await site.swept();
  expect(schemes(site)).toEqual(["internal"]);
});

const arn = (rest) => `arn:aws:${rest}`;
const REFUSED = [
  {
    value: "a log bucket",
    annotations: { "load-balancer-attributes": "access_logs.s3.enabled=true,access_logs.s3.bucket=missing" },
  },
  { value: "an attribute", annotations: { "load-balancer-attributes": "no.such.key=1" } },
  {
    value: "a certificate",
    annotations: { "certificate-arn": arn("acm:us-west-2:123456789012:certificate/missing") },
  },
  { value: "a TLS policy", annotations: { "ssl-policy": "No-Such-Policy" } },
  {
    value: "a web ACL",
    annotations: { "wafv2-acl-arn": arn("wafv2:us-west-2:123456789012:regional/webacl/missing/0") },
  },
];

test.for(
  REFUSED.flatMap((row) => [
    { ...row, when: "in an edit" },
    { ...row, when: "from the start" },
  ]),
)(
  "siblings are Ready when one member names $value that AWS refuses, $when",
  async ({ annotations, when }, { site }) => {
    const tls = { "certificate-arn": site.aws.network.addCertificate() };
    const bad = member("a-bad", { "/bad": "web" }, { ...tls, ...annotations });
    const good = (path) => member("good", { [path]: "web" }, tls);
    if (when === "in an edit")
      await site.deploy(app("web"), member("a-bad", { "/bad": "web" }, tls), good("/a"));
    await site.apply(app("web"), bad, good("/a"));
    if (!site.controller) await site.start();
    await expect.poll(async () => (await site.status("a-bad")).problems?.length).toBeGreaterThan(0);

    await site.deploy(good("/b"), member("newcomer", { "/c": "web" }, tls));
    expect(await site.lands("newcomer", "/b", { port: 443 })).toBe("web");
    await site.clock.sleep(60_000);
    expect(await site.status("good")).toMatchObject({ state: "Ready", problems: [] });
  },
);

test("a member hears nothing of another namespace's hosts and backends", async ({ site }) => {
  const bank = await site.inNamespace("bank");
  const say = JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "200" } });
  const vault = (routes, spec) => member("vault", routes, { "actions.say": say }, spec);
  await site.deploy(app("web"), member("shop", { "shop.example.com/": "web" }));
  await bank.deploy(
    app("gold"),
    app("silver"),
    vault(
      { "private.example.com/a": "gold", "private.example.com/b": backend("say", "use-annotation") },
      { defaultBackend: backend("gold") },
    ),
  );
  await bank.deploy(vault({ "private.example.com/c": "silver" }, { defaultBackend: backend("silver") }));
  await bank.hasEvent("vault", /^Normal Deleted: .*gold/);
  await bank.delete("Ingress", "vault");
  await bank.isGone("vault");
  expect((await site.events("shop")).filter((event) => /private|gold|silver|bank/.test(event))).toEqual([]);
});

test("a deleted Ingress does not wait for a sibling whose name begins with its own", async ({ site }) => {
  const drain = { "target-group-attributes": "deregistration_delay.timeout_seconds=3600" };
  await site.deploy(
    app("old"),
    app("new"),
    member("web", { "/": "new" }),
    member("web-api", { "/api": "old" }, drain),
  );
  await site.deploy(member("web-api", { "/api": "new" }, drain));
  await expect.poll(() => site.calls("DeregisterTargets")).not.toEqual([]);
  await site.delete("Ingress", "web");
  await expect.poll(() => site.get("Ingress", "web"), { timeout: 60_000 }).toBeUndefined();
  await site.deleteAll("Ingress");
});

/** As a cluster that is lost and restored: the Ingresses go without Albedo's seeing it, and its records stay. */
async function loseIngresses(site, ...names) {
  await site.stop();
  for (const name of names) {
    await site.patch("Ingress", name, { metadata: { finalizers: null } });
    await site.delete("Ingress", name);
  }
  site.mark();
  await site.start({ "retire-grace": "10m" });
}

test("members that a backup restores one by one lose no route, not even an invalid one", async ({ site }) => {
  const members = [
    member("one", { "/a": "web" }),
    member("two", { "/b": "web" }),
    member("three", { "/c": "web" }),
  ];
  await site.deploy(app("web"), members);
  await loseIngresses(site, "one", "two", "three");
  await site.deploy(withFinalizer(members[0]));
  await site.hasEvent("one", /^Warning MemberVanished: Ingress test\/two .* stay until \d{4}-/);
  await site.deploy(withFinalizer(members[1]));
  await site.apply(withFinalizer(member("three", { "/edited": "web" }, INVALID)));
  await site.reaches("three", "Invalid");
  await site.clock.sleep(15 * 60_000);
  expect([site.written(), await site.lands("one", "/c")]).toEqual([[], "web"]);
});

test("a member that vanished and is not restored loses its routes after the grace period", async ({
  site,
}) => {
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/b": "web" }));
  await loseIngresses(site, "two");
  await site.clock.sleep(9 * 60_000);
  expect(await site.lands("one", "/b")).toBe("web");
  await expect.poll(() => site.aws.state().targetGroups).toHaveLength(1);
  expect(await site.lands("one", "/b")).toBe(404);
});
