// TLS Secrets that are imported into ACM. The long run also repeats here what packages/deployer/test/plan/import.test.ts,
// and packages/model/test/{imports,tls-secrets}.test.ts, check in every run.
import { X509Certificate } from "node:crypto";
import { ACM } from "@aws-sdk/client-acm";
import { CertificateFactory } from "@albedo/sandbox";
import { AWS_LAGS } from "../support/aws-lags.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE } from "../support/deployer/site.ts";
import { app, ingress, oidc, secret } from "../support/manifests.ts";
import { IS_LONG } from "../support/seeds.ts";
import { IMPORT_ON, importing, importingPage, importsIn, tlsSecret } from "../support/tls-secrets.ts";
import { keepRequesting } from "../support/traffic.ts";

const HOST = "shop.example.com";
const HTTPS = { host: HOST, tls: true };
/** Few sweeps, for the tests that let hours pass. */
const SLOW = { ...IMPORT_ON, "drift-interval": "30m" };
const serialOf = (pem) => new X509Certificate(pem).serialNumber;

/** Gives a function that issues certificates under one private root. */
async function issuerOf(site) {
  const factory = new CertificateFactory(site.clock);
  const make = (making) => site.clock.standingStill(making);
  const root = await make(factory.authority("Root"));
  const issuer = await make(factory.authority("Issuer", { issuer: root }));
  return (names = [HOST], options = {}) => make(factory.leaf(names, { issuer, ...options }));
}

async function deployed(site, flags = IMPORT_ON, annotations = {}) {
  const issue = await issuerOf(site);
  const first = await issue();
  await site.start(flags);
  await site.deploy(tlsSecret("tls", first), importingPage("main", [HOST], annotations));
  return { issue, first, arn: importsIn(site.aws)[0].CertificateArn };
}

async function served(site, host = HOST, name = "main") {
  const { certificate } = await site.aws.request(await site.hostname(name), { host, tls: true });
  return serialOf(certificate);
}

/** A handshake is costly, so this polls slowly. */
const serves = (site, { cert }, ...where) =>
  expect.poll(() => served(site, ...where), { interval: 10_000 }).toBe(serialOf(cert));
const arnsIn = (site) => importsIn(site.aws).map(({ CertificateArn }) => CertificateArn);
const problemsOf = async (site, name = "main") =>
  (await site.status(name)).problems?.map(({ code, message }) => `${code}: ${message}`).join("\n");
const hasProblem = (site, pattern, name) => expect.poll(() => problemsOf(site, name)).toMatch(pattern);

test("a Secret is imported once, renewed in place, replaced for a new key type, and deleted once unused", async ({
  site,
}) => {
  const issue = await issuerOf(site);
  const [first, renewed, rekeyed] = [
    await issue(),
    await issue(),
    await issue([HOST], { keyType: "EC_secp384r1" }),
  ];
  await site.start({ ...SLOW, "log-level": "debug" });
  await site.deploy(tlsSecret("tls", first), importingPage("main", [HOST]), importingPage("second", [HOST]));
  const [{ CertificateArn: arn, tags, chain }, ...others] = importsIn(site.aws);
  expect({ others, tags, chain }).toEqual({
    others: [],
    tags: { "elbv2.k8s.aws/cluster": "sandbox", "ingress.k8s.aws/stack": "secret:test/tls" },
    chain: first.chain + first.root,
  });
  expect(await served(site, HOST, "second")).toBe(serialOf(first.cert));

  Object.assign(site.aws.timings, AWS_LAGS);
  site.requestGapMs = 5000;
  const clients = await keepRequesting(site, "main", async () => served(site));
  site.mark();
  await site.apply(tlsSecret("tls", renewed));
  await serves(site, renewed);
  expect([site.written(), arnsIn(site)]).toEqual([["ImportCertificate"], [arn]]);
  await site.clock.sleep(3 * site.requestGapMs);
  await site.apply(tlsSecret("tls", rekeyed));
  await expect.poll(() => arnsIn(site)).not.toContain(arn);
  expect(await clients.stop()).toEqual(
    [first, renewed, rekeyed].map(({ cert }) => serialOf(cert)).toSorted(),
  );
  expect(arnsIn(site)).toHaveLength(1);

  const outputs = [site.controller.output()];
  site.mark();
  await site.restart(SLOW);
  await site.clock.sleep(2 * MINUTE);
  expect(site.controller.sweepsStartedAt).toHaveLength(1);
  expect(site.written()).toEqual([]);

  for (const kind of ["ConfigMap", "Event", "Ingress"])
    outputs.push(JSON.stringify(await site.cluster.list(kind)));
  for (const { key } of [first, renewed, rekeyed])
    for (const text of [key.split("\n")[2], btoa(key).slice(100, 160)])
      expect(outputs.join()).not.toContain(text);

  if (!IS_LONG) return;
  await site.deleteAll("Ingress");
  await site.isGone("main");
  await site.clock.sleep(55 * MINUTE);
  expect(arnsIn(site)).toHaveLength(1);
  await site.clock.sleep(10 * MINUTE);
  expect(arnsIn(site)).toEqual([]);
});

test("until its Secret is issued an Ingress is Progressing on HTTP, where a login only redirects", async ({
  site,
}) => {
  const issue = await issuerOf(site);
  const factory = new CertificateFactory(site.clock);
  const local = await site.clock.standingStill(factory.authority("cert-manager.local"));
  const temporary = await issue([HOST], { issuer: local });
  const { "certificate-arn": _, ...login } = oidc(site);
  await site.start(IMPORT_ON);
  await site.apply(app("web"), secret("hush"), importing("main", [HOST], login));
  await hasProblem(site, /WaitingForCertificate.*test\/tls does not exist/);
  await expect.poll(() => site.hostname("main")).toBeDefined();
  const reply = await site.aws.request(await site.hostname("main"), { host: HOST });
  expect([reply.status, reply.headers.location]).toEqual([301, `https://${HOST}:443/`]);

  await site.apply(tlsSecret("tls", temporary));
  await hasProblem(site, /has no issued certificate yet/);
  await site.swept();
  expect([(await site.status("main")).state, arnsIn(site)]).toEqual(["Progressing", []]);
  expect(site.loadBalancer().listeners.map(({ Port }) => Port)).toEqual([80]);

  await site.apply(tlsSecret("tls", await issue()));
  await site.reaches("main", "Ready");
  expect(await site.lands("main", "/", HTTPS)).toBe(302);
  expect(await problemsOf(site)).not.toMatch(/Authentication/);

  await site.restart();
  await hasProblem(site, /InvalidAnnotation.*--import-tls-secrets off/);
  expect([await site.lands("main", "/", HTTPS), await site.lands("main", "/", { host: HOST })]).toEqual([
    302, 301,
  ]);
});

test("a bad or missing Secret costs no write, and the last import keeps serving", async ({ site }) => {
  const { issue, first } = await deployed(site, SLOW);
  const other = await issue();
  const early = await issue([HOST], { notBefore: site.clock.now() + (IS_LONG ? 3 : 1) * MINUTE });
  site.mark();
  const damaged = [
    [tlsSecret("tls", other, { "tls.key": first.key }), /tls.key does not match/],
    [tlsSecret("tls", other, { "tls.crt": "nonsense" }), /holds no PEM certificate/],
    [tlsSecret("tls", await issue([HOST], { days: -1 })), /expired at/],
  ];
  for (const [bad, message] of [
    ...(IS_LONG ? damaged : []),
    [undefined, /does not exist/],
    [tlsSecret("tls", early), /not valid before/],
  ]) {
    await (bad ? site.apply(bad) : site.delete("Secret", "tls"));
    await hasProblem(site, message);
    expect((await site.status("main")).state).toBe("Degraded");
    await site.hasEvent("main", new RegExp(`^Warning TlsSecretUnusable.*${message.source}.*keeps serving`));
    expect([await served(site), site.written()]).toEqual([serialOf(first.cert), []]);
  }
  await serves(site, early);
  await site.reaches("main", "Ready");
});

test("a crash or a lost reply at each write leaves no duplicate, and neither does the loss of every record", async ({
  site,
}) => {
  const issue = await issuerOf(site);
  await site.start(SLOW);
  Object.assign(site.aws.timings, { readAfterWriteMs: 5000, certificateLingerMs: 10_000 });
  const crashes = [];
  // AWS has not acted on a call that hangs, and has acted on one whose reply it withholds.
  const effectsOf = (quick) => (IS_LONG ? ["hang", "withhold-reply"] : [quick]);
  const fail = (operation, effects) => {
    const when = () => crashes.push(site.kill().then(() => site.start(SLOW)));
    for (const effect of effects) site.aws.faults.inject({ operation, effect, times: 1, when });
  };
  const [ofFirst, ofRenewal, ofDeletion] = ["withhold-reply", "hang", "withhold-reply"].map(effectsOf);

  fail("ImportCertificate", ofFirst);
  await site.deploy(tlsSecret("tls", await issue()), importingPage("main", [HOST]));
  const [arn] = arnsIn(site);
  fail("ImportCertificate", ofRenewal);
  const renewed = await issue();
  await site.apply(tlsSecret("tls", renewed));
  await expect.poll(() => importsIn(site.aws).map(({ cert }) => cert)).toEqual([renewed.cert]);
  expect(arnsIn(site)).toEqual([arn]);

  await site.clock.sleep((IS_LONG ? 2 : 0) * MINUTE);
  site.aws.faults.inject({ operation: "ImportCertificate", effect: "lose-reply", times: 1 });
  fail("DeleteCertificate", ofDeletion);
  await site.apply(tlsSecret("tls", await issue([HOST], { keyType: "EC_secp384r1" })));
  await expect.poll(() => arnsIn(site)).not.toContain(arn);
  await Promise.all(crashes);
  const faults = site.calls("ImportCertificate").flatMap(({ fault }) => fault ?? []);
  expect(faults).toEqual([...ofFirst, ...ofRenewal, "lose-reply"]);
  expect([crashes.length, arnsIn(site).length]).toEqual([3 * ofFirst.length, 1]);

  await site.stop();
  await site.deleteAll("ConfigMap");
  await site.delete("Secret", "tls");
  site.mark();
  await site.start(IMPORT_ON);
  await hasProblem(site, /TlsSecretUnusable/);
  await site.clock.sleep(MINUTE);
  expect(site.written()).toEqual([]);
});

test("a renewal that ACM refuses, or that drops a host, gets a second certificate, even for an invalid Ingress", async ({
  site,
}) => {
  const issue = await issuerOf(site);
  const old = "old.example.com";
  const first = await issue([HOST, old]);
  await site.start(IMPORT_ON);
  await site.deploy(tlsSecret("tls", first), importingPage("main", [HOST, old]));
  const narrower = await issue([HOST], { days: 100 });
  await site.apply(tlsSecret("tls", narrower));
  await hasProblem(site, /HostNotInCertificate.*old.example.com/);
  await site.swept();
  expect(await served(site, old)).toBe(serialOf(first.cert));
  await site.deploy(importingPage("main", [HOST]));
  await expect.poll(() => arnsIn(site)).toHaveLength(1);

  await site.annotate("main", { scheme: "neither" });
  await site.reaches("main", "Invalid");
  const [arn] = arnsIn(site);
  const lacksUsage = await issue([HOST], { keyUsages: ["keyAgreement"] });
  await site.apply(tlsSecret("tls", lacksUsage));
  await expect.poll(() => arnsIn(site)).not.toContain(arn);
  expect(importsIn(site.aws).map(({ cert }) => cert)).toEqual([lacksUsage.cert]);
  expect(site.loadBalancer().listeners.at(-1).certificates).toEqual(arnsIn(site));
});

test("a namespace's imports count under any name, even once deleted, and stop no other namespace", async ({
  site,
}) => {
  const flags = { ...SLOW, "max-imports-per-namespace": "1" };
  const { issue, arn } = await deployed(site, flags);
  if (IS_LONG) {
    await site.delete("Ingress", "main");
    await site.clock.sleep(65 * MINUTE);
    expect(arnsIn(site)).not.toContain(arn);
    await site.restart(flags);
  }
  site.mark();
  await site.apply(tlsSecret("fresh", await issue()), importingPage("main", [HOST], {}, "fresh"));
  await hasProblem(site, /ImportFailed.*--max-imports-per-namespace/);
  expect(site.written()).not.toContain("ImportCertificate");

  const blog = await site.inNamespace("blog");
  await blog.apply(tlsSecret("tls", await issue(["blog.test"])), importingPage("main", ["blog.test"]));
  await expect.poll(() => site.written()).toContain("ImportCertificate");
});

test("denials, ACM's quota and the daily limit are reported on the Ingress", async ({ site }) => {
  const { issue, first } = await deployed(site, SLOW);
  const renew = async () => {
    const next = await issue();
    await site.apply(tlsSecret("tls", next));
    return next;
  };
  site.iam.withheld.add("acm:ImportCertificate");
  const second = await renew();
  await hasProblem(site, /ImportFailed.*iam-policy-import.json/);
  expect([(await site.status("main")).state, await served(site)]).toEqual(["Degraded", serialOf(first.cert)]);
  site.iam.withheld.clear();
  await serves(site, second);

  if (!IS_LONG) return;
  site.aws.quotas.importsPerYear = 2;
  await renew();
  await hasProblem(site, /LimitExceeded.*raise ACM's quotas/);
  site.aws.quotas.importsPerYear = 5000;
  for (let count = 3; count <= 5; count++) await serves(site, await renew());
  site.mark();
  await renew();
  await hasProblem(site, /imported 5 times in 24 hours/);
  await site.clock.sleep(5 * MINUTE);
  expect(site.written()).toEqual([]);
});

test("a tenant cannot serve a certificate of its own making for a sibling's host", async ({ site }) => {
  const group = { "group.name": "shared" };
  const { issue, first } = await deployed(site, IMPORT_ON, group);
  const rival = await site.inNamespace("rival");
  const own = "rival.example.com";
  const factory = new CertificateFactory(site.clock);
  const selfSigned = (names) => site.clock.standingStill(factory.leaf(names, { days: 900 }));
  const honest = await selfSigned([own]);
  await rival.deploy(tlsSecret("tls", honest), importingPage("main", [own], group));

  await rival.apply(tlsSecret("tls", await selfSigned([own, "*.example.com"])));
  await hasProblem(rival, /UntrustedCertificate.*"\*.example.com"/);
  await site.swept();
  expect([await served(site), await served(rival, own)]).toEqual(
    [first, honest].map(({ cert }) => serialOf(cert)),
  );
  await site.reaches("main", "Ready");

  if (!IS_LONG) return;
  const forged = importsIn(site.aws).find((it) => it.SubjectAlternativeNames.includes("*.example.com"));
  await rival.apply(
    app("web"),
    ingress("named", { [`${own}/a`]: "web" }, { ...group, "certificate-arn": forged.CertificateArn }),
  );
  await hasProblem(rival, /UntrustedCertificate/, "named");
  await rival.delete("Ingress", "named");

  // Copies of one wildcard under an authority that the operator trusts take one place on the listener.
  const wildcard = await issue(["*.example.com"]);
  await site.restart({
    ...IMPORT_ON,
    "trusted-certificate-fingerprints": new X509Certificate(first.root).fingerprint256,
  });
  for (const each of [site, rival]) await each.apply(tlsSecret("tls", wildcard));
  await expect.poll(() => site.loadBalancer().listeners.at(-1).certificates).toHaveLength(1);
  await rival.reaches("main", "Ready");
  await serves(rival, wildcard, own);
});

test("a takeover keeps the discovered certificate until the Secret is imported", async ({ site }) => {
  const issue = await issuerOf(site);
  const discovered = site.aws.network.addCertificate({ names: [HOST] });
  const ports = { "listen-ports": '[{"HTTPS": 443}]' };
  await site.deploy(app("web"), importing("main", [HOST], ports));
  expect(await problemsOf(site)).toMatch(/UnusedAnnotation.*--import-tls-secrets off/);
  await site.stop();
  await site.loseRecords();
  site.mark();
  await site.start(IMPORT_ON);
  await hasProblem(site, /WaitingForCertificate/);
  await site.swept();
  expect([site.written(), site.loadBalancer().listeners[0].certificates]).toEqual([[], [discovered]]);

  const clients = await keepRequesting(site, "main", (lands) => lands("/", HTTPS));
  await site.deploy(tlsSecret("tls", await issue()));
  await expect.poll(() => site.loadBalancer().listeners[0].certificates).not.toContain(discovered);
  expect([await clients.stop(), site.loadBalancer().listeners[0].certificates]).toEqual([
    ["web"],
    arnsIn(site),
  ]);
});

test.runIf(IS_LONG)(
  "changes in ACM are undone, and a certificate that is in use elsewhere stays",
  async ({ site }) => {
    const { issue, first, arn } = await deployed(site, SLOW);
    const acm = new ACM(site.aws.clientConfig);
    const { cert, key } = await issue([HOST], { days: 30 });
    const pem = { Certificate: Buffer.from(cert), PrivateKey: Buffer.from(key) };
    await acm.importCertificate({ ...pem, CertificateArn: arn });
    const Tags = Object.entries(importsIn(site.aws)[0].tags).map(([Key, Value]) => ({ Key, Value }));
    await acm.importCertificate({ ...pem, Tags });
    const stranger = await acm.importCertificate({ ...pem, Tags: [{ ...Tags[0], Value: "other" }, Tags[1]] });
    acm.destroy();
    await site.swept();
    await site.swept();
    expect([await served(site), arnsIn(site)]).toEqual([
      serialOf(first.cert),
      [arn, stranger.CertificateArn],
    ]);

    // Another controller's ALB, as far as this one can tell.
    await site.deploy(app("web"), ingress("other", { "/": "web" }, { "certificate-arn": arn }));
    await site.annotate("other", { "albedo.ingress/paused": "true" });
    await site.stop();
    await site.patch("Ingress", "other", { metadata: { finalizers: null } });
    await site.delete("Ingress", "other");
    await site.loseRecords();
    await site.start(SLOW);
    await site.delete("Ingress", "main");
    await site.isGone("main");
    await site.clock.sleep(80 * MINUTE);
    expect(site.controller.output().match(/still in use/g)).toHaveLength(1);
    expect([arnsIn(site).length, site.calls("DeleteCertificate").length]).toEqual([2, 1]);
    await site.deploy(ingress("other", { "/": "web" }));
    await site.clock.sleep(10 * MINUTE);
    expect(arnsIn(site)).toEqual([stranger.CertificateArn]);
  },
);
