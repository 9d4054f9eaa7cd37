// Which certificates an ALB gets, and how long they have left. packages/model/test has the rules of the choice.
import { CertificateFactory } from "@albedo/sandbox";
import { IN_SHARED, Owner, sharedClass } from "../support/attached.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const HOST = "shop.example.com";
const OTHER = "blog.example.com";
const DAY_SECONDS = 86_400;
const HTTPS = { "listen-ports": '[{"HTTPS":443}]', "group.name": "shop" };
const BEST = { "certificate-discovery": "best" };
const PRIVATE = { authorityArn: "arn:aws:acm-pca:us-west-2:123456789012:certificate-authority/1" };
const FROM_SECRET = { "elbv2.k8s.aws/cluster": "other", "ingress.k8s.aws/stack": "secret:a/b" };

const add = (site, options = {}) => site.aws.network.addCertificate({ names: [HOST], ...options });
const serving = (name, host, annotations = {}, spec = {}) =>
  ingress(name, { [`${host}/`]: "web" }, { ...HTTPS, ...annotations }, spec);
const listener = (site) => site.loadBalancer().listeners.find(({ Port }) => Port === 443);
const defaultOf = (site) => listener(site).Certificates[0].CertificateArn;
const problems = async (site, name) => (await site.status(name)).problems.map(({ code }) => code);
const acmCalls = (site) =>
  site.calls().flatMap(({ service, operation }) => (service === "acm" ? operation : []));

/** By ARN. */
async function daysLeft(site) {
  const series = (await site.scrape()).matchAll(
    /^albedo_certificate_remaining_seconds\{arn="(.+?)".*\} (.+)$/gm,
  );
  return Object.fromEntries([...series].map(([, arn, seconds]) => [arn, Math.round(seconds / DAY_SECONDS)]));
}

/** Collects each host that is left without a certificate after a write. */
function watchHandshakes(site, ...hosts) {
  const failed = [];
  const stop = site.aws.onCall(({ write, operation }) => {
    const [https] = site.aws.inspect()[0].listeners;
    if (write)
      failed.push(...hosts.filter((host) => !https.isTrustedFor(host)).map((host) => `${operation} ${host}`));
  });
  return () => (stop(), failed);
}

async function restartWithoutRecords(site, flags) {
  await site.stop();
  await site.loseRecords();
  site.mark();
  await site.start(flags);
  await site.swept();
}

test("all warns of a private certificate and makes it no new default, and best detaches it", async ({
  site,
}) => {
  const [privateArn, publicArn] = [1, 2].map((n) => `arn:aws:acm:us-west-2:123456789012:certificate/${n}`);
  add(site, { arn: privateArn, ...PRIVATE });
  add(site, { arn: publicArn });
  await site.deploy(app("web"), serving("main", HOST));
  await site.hasEvent("main", /PrivateCertificateAttached/);
  expect([defaultOf(site), site.calls("ModifyListener")]).toEqual([publicArn, []]);

  // LBC would have made the private one the default.
  await site.stop();
  const { ListenerArn } = listener(site);
  await site.elb.modifyListener({ ListenerArn, Certificates: [{ CertificateArn: privateArn }] });
  await restartWithoutRecords(site);
  expect(site.written()).toEqual([]);

  const { stdout: plan } = await site.run(["plan", "-o", "json"], { flags: BEST });
  expect(plan).toContain("RemoveListenerCertificates");
  await site.restart(BEST);
  await expect.poll(() => listener(site).certificates).toEqual([publicArn]);
  await expect.poll(() => problems(site, "main")).toEqual([]);
  expect(defaultOf(site)).toBe(publicArn);
});

test("best writes nothing for a renewal or a newcomer, and attaches a replacement first", async ({
  site,
}) => {
  const old = add(site, { names: [HOST, OTHER], days: 40 });
  await site.start(BEST);
  await site.deploy(app("web"), serving("main", HOST), serving("blog", OTHER));
  const successors = [add(site), add(site, { names: [OTHER] })];
  site.aws.network.renewCertificate(old, 50);
  site.mark();
  await site.swept();
  expect([site.written(), await daysLeft(site)]).toEqual([[], { [old]: 50 }]);

  // Older releases of LBC leave the default out of the list.
  await site.stop();
  const { ListenerArn } = listener(site);
  await site.elb.removeListenerCertificates({ ListenerArn, Certificates: [{ CertificateArn: old }] });
  await restartWithoutRecords(site, BEST);
  expect(site.written()).toEqual([]);

  const failedHandshakes = watchHandshakes(site, HOST, OTHER);
  site.aws.network.renewCertificate(old, 29);
  await site.swept();
  expect(new Set(listener(site).certificates)).toEqual(new Set(successors));
  expect(successors).toContain(defaultOf(site));
  expect(failedHandshakes()).toEqual([]);
  expect(new Set(Object.keys(await daysLeft(site)))).toEqual(new Set(successors));
});

test("best adds nothing to an attached ALB for a host that the owner's certificate covers", async ({
  bareSite: site,
}) => {
  const owner = await Owner.build(site);
  const wildcard = add(site, { names: ["*.example.com"], imported: true, days: 100 });
  await site.elb.addListenerCertificates({
    ListenerArn: owner.listeners[443],
    Certificates: [{ CertificateArn: wildcard }],
  });
  add(site);
  await site.cluster.apply(sharedClass());
  await site.start(BEST);
  site.mark();
  await site.deploy(app("web"), serving("main", HOST, {}, IN_SHARED));
  await site.swept();
  expect(site.written()).not.toContain("AddListenerCertificates");
  expect((await daysLeft(site))[wildcard]).toBe(100);
  const { json } = await site.run(["explain", `https://${HOST}/`, "-o", "json"]);
  expect(json.certificates[0]).toMatchObject({ arn: wildcard, use: "presented" });
});

test("off says what to do, and follows expiry without ACM's listing", async ({ site }) => {
  const arn = add(site);
  await site.start({ "certificate-discovery": "off" });
  await site.apply(app("web"), serving("main", HOST));
  await site.hasEvent("main", /CertificateNotFound: .*--certificate-discovery=off.*certificate-arn/);
  await site.deploy(serving("main", HOST, { "certificate-arn": arn }));
  await site.swept();
  expect(await daysLeft(site)).toEqual({ [arn]: 365 });
  expect(new Set(acmCalls(site))).toEqual(new Set(["DescribeCertificate"]));

  site.iam.withheld.add("acm:ListCertificates");
  const { stdout } = await site.run(["doctor", "-o", "json"]);
  expect(stdout).toMatch(/"warning",\s*"message": ?"IAM denies acm:ListCertificates/);
});

test("discovery skips another cluster's import of a Secret, and reads few tags", async ({ site }) => {
  const operators = add(site, { imported: true });
  const tenants = add(site, { imported: true, keyType: "EC_prime256v1", tags: FROM_SECRET });
  add(site, { imported: true, names: [OTHER] });
  await site.deploy(app("web"), serving("main", HOST));
  for (let sweep = 0; sweep < 4; sweep++) await site.swept();
  expect(listener(site).certificates).toEqual([operators]);
  const read = site.calls("ListTagsForCertificate").map(({ input }) => input.CertificateArn);
  expect([new Set(read), read.length]).toEqual([new Set([operators, tenants]), 3]);
});

test("without the right to read tags, an attached import stays and no other joins it", async ({ site }) => {
  const attached = [add(site, { imported: true }), add(site)];
  await site.deploy(app("web"), serving("main", HOST));
  site.iam.withheld.add("acm:ListTagsForCertificate");
  await restartWithoutRecords(site);
  expect([site.written(), await problems(site, "main")]).toEqual([[], []]);

  add(site, { imported: true, tags: FROM_SECRET });
  await site.swept();
  await site.hasEvent("main", /CertificateSkipped: .*acm:ListTagsForCertificate/);
  expect(new Set(listener(site).certificates)).toEqual(new Set(attached));
  expect(site.calls("ListTagsForCertificate")).toHaveLength(1);
});

test("each attached certificate's time left is exported, warned of and shown", async ({ site }) => {
  await site.deploy(app("web"), ingress("plain", { "/": "web" }, { "group.name": "shop" }));
  await site.swept();
  expect([acmCalls(site), await daysLeft(site)]).toEqual([[], {}]);

  const [soon, late] = [add(site, { days: 10 }), add(site, { names: [OTHER] })];
  await site.deploy(
    serving("main", HOST, { "certificate-arn": soon }),
    serving("blog", OTHER, { "certificate-arn": late }),
  );
  expect(acmCalls(site)).toEqual([]);
  await site.swept();
  expect([acmCalls(site), await daysLeft(site)]).toEqual([["ListCertificates"], { [soon]: 10, [late]: 365 }]);
  expect([await problems(site, "main"), await problems(site, "blog")]).toEqual([["CertificateExpiring"], []]);
  expect((await site.run(["status"])).stdout).toMatch(
    /shop\.example\.com +shop +amazon-issued +9 days +arn:/,
  );
  expect((await site.run(["plan"])).stdout).toContain(`The certificate ${soon}`);

  // An expired certificate leaves the listing, and a failed read loses no series.
  site.aws.network.renewCertificate(soon, -1);
  await site.swept();
  await site.hasEvent("main", /CertificateExpired/);
  site.aws.faults.inject({ operation: "ListCertificates" });
  for (let sweep = 0; sweep < 3; sweep++) await site.swept();
  expect(await daysLeft(site)).toEqual({ [soon]: -1, [late]: 365 });
  site.aws.faults.clear();

  site.aws.network.renewCertificate(soon, 90);
  await site.swept();
  expect([(await daysLeft(site))[soon], await problems(site, "main")]).toEqual([90, []]);
  await site.delete("Ingress", "blog");
  await expect.poll(() => daysLeft(site)).toEqual({ [soon]: 90 });
});

test("an ACM that never answers delays no edit, and is asked again only after an hour", async ({ site }) => {
  site.aws.faults.inject({ operation: "ListCertificates", effect: "hang" });
  await site.deploy(app("web"), serving("main", HOST, { "certificate-arn": add(site) }));
  await expect.poll(() => site.controller.output()).toContain("Albedo cannot read ACM");
  await site.clock.sleep(6 * 60_000);
  site.mark();
  await site.deploy(serving("main", OTHER, { "certificate-arn": add(site) }));
  await site.swept();
  expect(acmCalls(site)).toEqual([]);
});

test("explain and a warning name the certificate that the ALB prefers, and the Ingress's own", async ({
  site,
}) => {
  const own = add(site);
  const rival = add(site, { names: ["*.example.com"], keyType: "EC_prime256v1", ...PRIVATE });
  await site.deploy(
    app("web"),
    serving("main", HOST, { "certificate-arn": own }),
    serving("blog", OTHER, { "certificate-arn": rival }),
  );
  await site.hasEvent("main", new RegExp(`OtherCertificatePreferred: .*${rival}.*${own}`));
  const reply = await site.aws.request(await site.hostname("main"), { tls: true, host: HOST });
  expect(reply.certificateArn).toBe(rival);
  const { stdout } = await site.run(["explain", `https://${HOST}/`]);
  expect(stdout).toMatch(
    new RegExp(`Certificate +${rival} +private.*\\n +Outranks +${own}.*the Ingress's own`),
  );

  const { json } = await site.run(["explain", "https://elsewhere.test/", "-o", "json"]);
  expect(json.certificates).toMatchObject([{ arn: defaultOf(site), use: "presented", coversHost: false }]);
  site.aws.faults.inject({ operation: "DescribeListeners", error: { code: "AccessDenied", status: 403 } });
  const blind = await site.run(["explain", `https://${HOST}/`, "-o", "json"]);
  expect(blind.json).toMatchObject({
    backends: [`${site.namespace}/web:80`],
    certificates: [{ arn: own, use: "unknown" }, { arn: rival }],
    diagnostics: [{ code: "CertificatesUnread" }],
  });
});

test("Secrets with the same leaf take one place, and each import has its time left", async ({
  bareSite: site,
}) => {
  site.iam.isJudging = false;
  const made = new CertificateFactory(site.clock).leaf(["*.example.com"], { days: 60 });
  const { cert, key } = await site.clock.standingStill(made);
  const withSecret = (name, host) => [
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name },
      data: { "tls.crt": btoa(cert), "tls.key": btoa(key) },
    },
    serving(
      name,
      host,
      { "albedo.ingress/import-tls": "true" },
      { tls: [{ hosts: [host], secretName: name }] },
    ),
  ];
  await site.start({ ...BEST, "import-tls-secrets": "true" });
  await site.deploy(app("web"), ...withSecret("a", HOST), ...withSecret("b", OTHER));
  await site.swept();
  const [first, ...more] = listener(site).certificates;
  expect([more, await daysLeft(site), await problems(site, "b")]).toEqual([[], { [first]: 60 }, []]);

  const failedHandshakes = watchHandshakes(site, OTHER);
  await site.delete("Ingress", "a");
  await site.isGone("a");
  expect([listener(site).certificates.length, failedHandshakes()]).toEqual([1, []]);
});
