// A failure costs no request, and a refused change is retried only by the call that was refused.
import { afterEachWrite, answer, BOTH_PORTS, member } from "../support/answers.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress, oidc, secret } from "../support/manifests.ts";

const MINUTE = 60_000;
const HOST = "shop.example.com";
const MISSING_CERTIFICATE = "arn:aws:acm:us-west-2:123456789012:certificate/missing";
const networks = (count) => Array.from({ length: count }, (_, at) => `203.0.113.${at}/32`).join();
const refusal = (code) => ({ code, message: "No.", status: 400 });
const paths = (site, ...all) =>
  Promise.all(all.map((path) => site.lands("two", path).catch(() => "refused")));

/** The operations of the writes in the next ten minutes, with a mark on those that AWS refused. */
async function retries(site) {
  site.mark();
  await site.clock.sleep(10 * MINUTE);
  return [
    ...new Set(site.writes().map(({ operation, error }) => (error ? `${operation} refused` : operation))),
  ];
}

test("a certificate that does not exist costs no request, and its redirect waits for it", async ({
  site,
}) => {
  await site.deploy(
    app("web"),
    member("one", { "/a": "web" }),
    member("two", { "/b": "web" }, { "listen-ports": '[{"HTTP":80}]' }),
  );
  const { outcomes, stop } = await afterEachWrite(site, () => paths(site, "/a", "/b"));
  const secure = {
    "listen-ports": BOTH_PORTS,
    "ssl-redirect": "443",
    "certificate-arn": MISSING_CERTIFICATE,
  };
  await site.apply(member("one", { "/a": "web" }, secure));
  await site.hasEvent("one", /^Warning RefusedByAws: .*CertificateNotFound/);
  expect(await retries(site)).toEqual(["CreateListener refused"]);
  expect(outcomes).toEqual([["web", "web"]]);
  await site.reaches("two", "Ready");

  stop();
  site.aws.network.addCertificate({ arn: MISSING_CERTIFICATE, names: [HOST] });
  await site.reaches("one", "Ready");
  expect([await site.lands("one", "/a"), await site.lands("one", "/a", { port: 443, host: HOST })]).toEqual([
    301,
    "web",
  ]);
});

test.for(["CreateListener", "CreateRule", "AuthorizeSecurityGroupIngress"])(
  "while %s fails, a redirect does not send clients to a port that cannot serve them",
  async (operation, { site }) => {
    await site.deploy(app("web"), ingress("main", { "/": "web" }));
    const hostname = await site.hostname("main");
    const follow = async () => {
      const first = await answer(site, hostname);
      return first === 301 ? `301, ${await answer(site, hostname, { port: 443, host: HOST })}` : first;
    };
    const { outcomes, stop } = await afterEachWrite(site, follow);
    site.aws.faults.inject({ operation, times: 3 });
    const certificate = site.aws.network.addCertificate({ names: [HOST] });
    await site.deploy(
      ingress(
        "main",
        { "/": "web" },
        { "listen-ports": BOTH_PORTS, "ssl-redirect": "443", "certificate-arn": certificate },
      ),
    );
    await expect.poll(() => outcomes).toContain("301, web");
    stop();
    expect(outcomes).toEqual(["web", "301, web"]);
  },
);

test("a port is not closed while the port that replaces it cannot be made", async ({ site }) => {
  await site.deploy(app("web"), ingress("two", { "/": "web" }));
  const { outcomes, stop } = await afterEachWrite(site, () => paths(site, "/"));
  await site.annotate("two", { "certificate-arn": MISSING_CERTIFICATE });
  await site.hasEvent("two", /^Warning RefusedByAws: /);
  expect(await retries(site)).toEqual(["CreateListener refused"]);
  stop();
  expect(outcomes).toEqual([["web"]]);
});

test("a refused rule is retried without the edits that came before it, also after a restart", async ({
  site,
}) => {
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/x": "web" }));
  const when = (input) => JSON.stringify(input).includes("/cursed");
  const lift = site.aws.faults.inject({
    operation: /^(Create|Modify)Rule$/,
    when,
    error: refusal("ValidationError"),
  });
  await site.apply(member("one", { "/comes-first": "web", "/cursed": "web" }));
  await site.hasEvent("one", /^Warning RefusedByAws: /);
  await expect.poll(() => paths(site, "/a", "/comes-first")).toEqual(["web", 404]);
  expect(await retries(site)).toEqual(["CreateRule refused"]);
  await site.restart();
  await site.swept();
  expect(site.writes().filter(({ error }) => !error)).toEqual([]);
  lift();
  await site.reaches("one", "Ready");
  expect(site.loadBalancer().listeners[0].rules).toHaveLength(4);
});

test("over a rule quota that cannot be read, no retry changes an answer, and a raised quota is noticed", async ({
  site,
  iam,
}) => {
  iam.withheld.add("elasticloadbalancing:DescribeAccountLimits");
  site.aws.quotas.rulesPerLoadBalancer = 3;
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/x": "web" }));
  await site.apply(member("one", { "/a": "web", "/b": "web", "/c": "web" }));
  await site.hasEvent("one", /^Warning RefusedByAws: .*TooManyRules/);
  await expect.poll(() => paths(site, "/b")).toEqual([404]);
  const { outcomes, stop } = await afterEachWrite(site, () => paths(site, "/a", "/b", "/x"));
  expect(await retries(site)).toContain("CreateRule refused");
  stop();
  expect(outcomes).toEqual([["web", 404, "web"]]);
  site.aws.quotas.rulesPerLoadBalancer = 4;
  await site.reaches("one", "Ready");
});

test("over a listener quota that cannot be read, no retry changes an answer", async ({ site, iam }) => {
  iam.withheld.add("elasticloadbalancing:DescribeAccountLimits");
  site.aws.quotas.listenersPerLoadBalancer = 3;
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/x": "web" }));
  const ports = JSON.stringify([80, 81, 82, 83, 84].map((HTTP) => ({ HTTP })));
  await site.apply(member("one", { "/a": "web", "/b": "web" }, { "listen-ports": ports }));
  await site.hasEvent("one", /^Warning RefusedByAws: .*TooManyListeners/);
  await expect.poll(() => paths(site, "/b")).toEqual([404]);
  const { outcomes, stop } = await afterEachWrite(site, () => paths(site, "/a", "/b"));
  expect(await retries(site)).toContain("CreateListener refused");
  stop();
  expect(outcomes).toEqual([["web", 404]]);
  site.aws.quotas.listenersPerLoadBalancer = 5;
  await site.clock.sleep(5 * MINUTE);
  await site.reaches("one", "Ready");
});

test("when only AWS can count the CIDRs, too many of them never close the port", async ({ site, iam }) => {
  iam.withheld.add("servicequotas:GetServiceQuota");
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/b": "web" }));
  const { outcomes, stop } = await afterEachWrite(site, () => paths(site, "/b"));
  site.mark();
  await site.annotate("one", { "inbound-cidrs": networks(61) });
  await site.reaches("one", "Invalid");
  expect(site.writes().filter(({ error }) => !error)).toEqual([]);
  expect(await retries(site)).toEqual(["AuthorizeSecurityGroupIngress refused"]);
  stop();
  expect(outcomes).toEqual([["web"]]);
});

test("CIDRs that just fit take the place of the rule that admits everyone", async ({ site }) => {
  await site.deploy(app("web"), ingress("two", { "/": "web" }));
  const { outcomes, stop } = await afterEachWrite(site, () => paths(site, "/"));
  await site.annotate("two", { "inbound-cidrs": networks(60) });
  const hostname = await site.hostname("two");
  const from = (last) => answer(site, hostname, { sourceAddress: `203.0.113.${last}` });
  await expect.poll(() => Promise.all([from(59), from(60)])).toEqual(["web", "refused"]);
  stop();
  expect(outcomes).toEqual([["web"]]);
});

test.for([
  {
    edit: "adds a login and drops its CIDRs",
    isLoginNew: true,
    failing: "ModifyRule",
    seen: ["refused", 302],
  },
  {
    edit: "drops its login and adds CIDRs",
    isLoginNew: false,
    failing: "RevokeSecurityGroupIngress",
    seen: [302, "refused"],
  },
])("an edit that $edit never lets an outsider in", async ({ isLoginNew, failing, seen }, { site }) => {
  const login = oidc(site);
  const versions = [{ "certificate-arn": login["certificate-arn"], "inbound-cidrs": "192.0.2.0/24" }, login];
  const [before, after] = isLoginNew ? versions : versions.toReversed();
  await site.deploy(app("web"), secret("hush"), ingress("main", { "/": "web" }, before));
  const hostname = await site.hostname("main");
  const { outcomes, stop } = await afterEachWrite(site, () => answer(site, hostname, { port: 443 }));
  site.aws.faults.inject({ operation: failing, times: 2 });
  await site.apply(ingress("main", { "/": "web" }, after));
  await expect.poll(() => site.calls(failing).filter(({ error }) => !error)).not.toEqual([]);
  await site.swept();
  stop();
  expect(outcomes).toEqual(seen);
});

test("narrower CIDRs do not wait for a new port that cannot be made yet", async ({ site }) => {
  await site.deploy(app("web"), ingress("two", { "/": "web" }));
  site.aws.faults.inject({ operation: "CreateListener" });
  await site.annotate("two", {
    "inbound-cidrs": "192.0.2.0/24",
    "listen-ports": '[{"HTTP":80},{"HTTP":81}]',
  });
  await expect.poll(() => paths(site, "/"), { timeout: 10_000 }).toEqual(["refused"]);
});

test("at the rule quota, a move to HTTPS gives up the HTTP rules first, and an Event says so", async ({
  site,
}) => {
  site.aws.quotas.rulesPerLoadBalancer = 3;
  const routes = { "/a": "web", "/b": "web" };
  await site.deploy(app("web"), ingress("main", routes));
  const certificate = site.aws.network.addCertificate({ names: [HOST] });
  await site.apply(
    ingress("main", routes, {
      "listen-ports": BOTH_PORTS,
      "ssl-redirect": "443",
      "certificate-arn": certificate,
    }),
  );
  await expect.poll(() => site.lands("main", "/b", { port: 443, host: HOST }).catch(() => {})).toBe("web");
  await site.hasEvent("main", /^Warning QuotaForcedOrder: /);
  expect(site.writes().filter(({ error }) => error)).toEqual([]);
});

test.for([
  { code: "ExpiredToken", status: 403 },
  { code: "RequestExpired", status: 400 },
])("a write that fails with $code is retried, and counts against no Ingress", async (error, { site }) => {
  await site.deploy(app("web"), member("one", { "/a": "web" }), member("two", { "/x": "web" }));
  const lift = site.aws.faults.inject({ operation: "ModifyRule", error });
  await site.apply(member("one", { "/b": "web" }));
  await site.hasEvent("one", /^Warning DeployFailed: .*the controller's AWS credentials/);
  await site.clock.sleep(MINUTE);
  expect(await site.status("one")).toMatchObject({ state: "Degraded" });
  expect(await site.events("one")).not.toContainEqual(expect.stringContaining("RefusedByAws"));
  lift();
  await site.reaches("one", "Ready");
});

test("a client secret that AWS refuses holds up no sibling's edit, and its login stays", async ({ site }) => {
  const login = oidc(site);
  const two = (routes) => member("two", routes, { "certificate-arn": login["certificate-arn"] });
  await site.deploy(
    app("web"),
    secret("hush"),
    member("one", { "/a": "web" }, login),
    two({ "/x": "web", "/y": "web" }),
  );
  const when = (input) => JSON.stringify(input).includes("cursed");
  site.aws.faults.inject({ operation: /Rule$/, when, error: refusal("ValidationError") });
  await site.apply(secret("cursed"));
  await expect.poll(() => site.calls("ModifyRule")).not.toEqual([]);

  await site.apply(two({ "/x": "web" }));
  const answers = () => Promise.all(["/a", "/y"].map((path) => site.lands("two", path, { port: 443 })));
  await expect.poll(answers).toEqual([302, 404]);
  await site.apply(secret("mended"));
  await site.reaches("one", "Ready");
  expect(JSON.stringify(site.calls("ModifyRule").at(-1).input)).toContain("mended");
});

test("a redirect waits for the TLS policy of the same edit, which AWS may refuse", async ({ site }) => {
  const secure = { "certificate-arn": site.aws.network.addCertificate({ names: [HOST] }) };
  await site.deploy(app("web"), member("one", { "/a": "web" }, secure), member("two", { "/b": "web" }));
  const { outcomes } = await afterEachWrite(site, () => paths(site, "/b"));
  await site.annotate("one", { "ssl-redirect": "443", "ssl-policy": "ELBSecurityPolicy-Unknown" });
  await site.hasEvent("one", /^Warning RefusedByAws: /);
  expect(await retries(site)).toEqual(["ModifyListener refused"]);
  expect(outcomes).toEqual([["web"]]);
});
