import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { request } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { connect } from "node:tls";
import { Authority } from "@albedo/sandbox";
import { generate } from "selfsigned";
import { expect, onTestFinished } from "vitest";
import { app, ingress } from "../support/manifests.ts";
import { CONFIGURATIONS, DRAIN, GATE_PREFIX, GATES, NAME, pod, service, test } from "../support/webhook.ts";

const DAY_MS = 86_400_000;
const SECRET = `albedo/${NAME}`;
const ANSWERED = { pods: true, ingresses: true };

const encode = (plain) => Buffer.from(plain).toString("base64");
const decode = (encoded = "") => Buffer.from(encoded, "base64").toString();
const serialOf = (pem) => new X509Certificate(pem).serialNumber;

/** A certificate for loopback that lasts a year, of which `daysOld` have passed. */
async function certificate(daysOld) {
  const from = Date.now() - daysOld * DAY_MS;
  const { cert, private: key } = await generate([{ name: "commonName", value: "test" }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(from),
    notAfterDate: new Date(from + 365 * DAY_MS),
    extensions: [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }],
  });
  return { cert, key };
}

async function servedBy({ webhook }) {
  const socket = connect({
    host: "127.0.0.1",
    port: Number(new URL(webhook).port),
    rejectUnauthorized: false,
  });
  await once(socket, "secureConnect");
  const { serialNumber } = socket.getPeerX509Certificate();
  socket.destroy();
  return serialNumber;
}

/** The serial numbers in the CA bundles, which must all be the same. */
async function trusted({ cluster }) {
  const configurations = await Promise.all(CONFIGURATIONS.map((kind) => cluster.get(kind, NAME)));
  const bundles = new Set(
    configurations.flatMap(({ webhooks }) => webhooks.map((it) => it.clientConfig.caBundle)),
  );
  return bundles.size === 1
    ? decode([...bundles][0])
        .match(/-----BEGIN[^]+?END CERTIFICATE-----/g)
        ?.map(serialOf)
    : [];
}

async function startTwo(site, webhook) {
  const replica = await webhook.replica({ "enable-leader-election": "true" });
  await Promise.all([site.start(...replica), site.start(...replica)]);
  return site.controllers;
}

test("only opted-in pods behind an ip backend are changed", async ({ site, webhook }) => {
  await webhook.start();
  await site.apply(service("web"), app("nodes", { type: "NodePort", replicas: 0 }));
  await site.apply(
    ingress("main", { "/": "web" }),
    ingress("nodes", { "/": "nodes" }, { "target-type": "instance" }),
  );
  const admitted = async (options) => {
    const { spec } = (await webhook.dryRun(pod("web", options))).object;
    return {
      gates: (spec.readinessGates ?? []).map(({ conditionType }) => conditionType),
      hooks: spec.containers.map(({ lifecycle }) => lifecycle),
      grace: spec.terminationGracePeriodSeconds,
    };
  };
  const untouched = { gates: [], hooks: [undefined], grace: 30 };
  const gates = [expect.stringMatching(`^${GATE_PREFIX}k8s-test\\d+-web-`)];
  const sleep = { preStop: { sleep: { seconds: 30 } } };
  expect(await admitted()).toEqual(untouched);

  await webhook.optIn(GATES);
  expect(await admitted()).toEqual({ ...untouched, gates });
  expect((await admitted({ gates: ["example.com/warm"] })).gates).toEqual(["example.com/warm", ...gates]);
  expect((await admitted({ gates: (await admitted()).gates })).gates).toEqual(gates);

  await webhook.optIn(DRAIN);
  await expect.poll(admitted).toEqual({ gates, hooks: [sleep], grace: 60 });
  expect(await admitted({ terminationGracePeriodSeconds: 5 })).toEqual({ gates, hooks: [sleep], grace: 35 });
  expect(await admitted({ labels: { "albedo.ingress/drain-protection": "disabled" } })).toEqual({
    ...untouched,
    gates,
  });
  for (const name of ["nodes", "job"]) expect(await admitted({ app: name })).toEqual(untouched);

  const own = { preStop: { exec: { command: ["quit"] } } };
  const postStart = { postStart: { exec: { command: ["warm"] } } };
  const withHooks = (...hooks) =>
    admitted({
      containers: hooks.map((lifecycle, at) => ({ name: `c${at}`, image: "example.invalid/app", lifecycle })),
    });
  expect(await withHooks(own)).toEqual({ gates, hooks: [own], grace: 30 });
  expect(await withHooks(own, postStart)).toEqual({
    gates,
    hooks: [own, { ...postStart, ...sleep }],
    grace: 60,
  });
  // As when it is called again, after another webhook has added a sidecar.
  expect(await withHooks(sleep, undefined)).toEqual({ gates, hooks: [sleep, sleep], grace: 30 });
});

test("an Ingress's problems come back as warnings, and it is stored all the same", async ({
  site,
  webhook,
}) => {
  await webhook.start({ "disable-ingress-class-annotation": true });
  const member = (name, seconds) =>
    ingress(
      name,
      { [`/${name}`]: "web" },
      { "group.name": "shop", "load-balancer-attributes": `idle_timeout.timeout_seconds=${seconds}` },
    );
  await site.apply(service("web"), member("old", 900));
  const warningsOf = async (object) => (await webhook.dryRun(object)).warnings;

  expect(await warningsOf(member("new", 900))).toEqual([]);
  expect(await warningsOf(member("new", 1200))).toEqual([expect.stringMatching(/"1200".*"900".*\/old/)]);
  expect(await warningsOf(ingress("lost", { "/": "wbe" }))).toEqual([expect.stringMatching(/Service.*wbe/)]);
  expect(await warningsOf(ingress("other", { "/": "wbe" }, {}, { ingressClassName: "nginx" }))).toEqual([]);
  const many = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`/${at}`, `missing-${at}`]));
  expect((await warningsOf(ingress("many", many))).slice(8)).toEqual([
    expect.stringContaining("4 more problems"),
  ]);

  const invalid = ingress("invalid", { "/": "web" }, { scheme: "side\nways" });
  expect(await warningsOf(invalid)).toEqual([expect.stringMatching(/scheme.*side.*ways.*will not apply/)]);
  await site.apply(invalid);
  await site.reaches("invalid", "Invalid");

  // A disabled annotation is the one thing that the webhook refuses, and only for Albedo's own classes.
  const byAnnotation = (name) =>
    ingress(
      "legacy",
      { "/": "web" },
      { "kubernetes.io/ingress.class": name },
      { ingressClassName: undefined },
    );
  await expect(site.apply(byAnnotation("alb"))).rejects.toThrow(/denied.*--disable-ingress-class-annotation/);
  expect((await webhook.dryRun(byAnnotation("nginx"))).object.kind).toBe("Ingress");
});

test("with the webhook out of reach, pods and Ingresses are made and deleted as ever", async ({
  site,
  webhook,
}) => {
  await webhook.start();
  await webhook.optIn({ ...GATES, ...DRAIN });
  await webhook.routeTo(undefined);
  expect(await webhook.answers()).toEqual({ pods: false, ingresses: false });

  await site.apply(ingress("main", { "/": "web" }));
  await site.deploy(app("web").toReversed(), ingress("main", { "/": "web" }));
  expect(await site.lands("main")).toBe("web");
  await expect.poll(() => site.metric("albedo_pods_without_readiness_gate")).toBe(1);
  await site.delete("Ingress", "main");
  await site.isGone("main");
});

test("two replicas that start at once agree on one certificate, and both answer", async ({
  site,
  webhook,
}) => {
  await webhook.install();
  const replicas = await startTwo(site, webhook);
  for (const replica of replicas) await webhook.reach(replica);

  const { data } = await site.cluster.get("Secret", SECRET);
  const serial = serialOf(decode(data["tls.crt"]));
  expect(await Promise.all(replicas.map(servedBy))).toEqual([serial, serial]);
  expect(await trusted(site)).toEqual([serial]);
  const output = replicas.map((it) => it.output()).join("");
  expect(output.match(/Issued a certificate/g)).toHaveLength(1);
  expect(output).not.toMatch(/PRIVATE KEY|forbidden/i);
  expect(output).not.toContain(data["tls.key"]);
});

test("an ageing certificate is renewed, with every replica trusted throughout", async ({ site, webhook }) => {
  const old = await certificate(300);
  await webhook.install({ caBundle: encode(old.cert) });
  await site.cluster.patch("Secret", SECRET, {
    data: { "tls.crt": encode(old.cert), "tls.key": encode(old.key) },
  });
  const replicas = await startTwo(site, webhook);
  await webhook.reach(replicas[0]);
  const renewed = new X509Certificate(decode((await site.cluster.get("Secret", SECRET)).data["tls.crt"]));
  expect(Date.parse(renewed.validTo)).toBeGreaterThan(Date.now() + 360 * DAY_MS);

  const seen = [];
  const lookAtEach = async () => {
    const served = await Promise.all(replicas.map(servedBy));
    for (const replica of replicas) {
      await webhook.routeTo(replica);
      seen.push(await webhook.answers());
    }
    return served;
  };
  await expect.poll(lookAtEach, { interval: 500 }).toEqual([renewed.serialNumber, renewed.serialNumber]);
  expect(seen).toEqual(seen.map(() => ANSWERED));
  expect(await trusted(site)).toEqual([renewed.serialNumber, serialOf(old.cert)]);
});

test("a replaced certificate stops being trusted, and a damaged Secret is mended", async ({
  site,
  webhook,
}) => {
  const [previous, latest] = await Promise.all([certificate(250), certificate(1)]);
  await webhook.install({ caBundle: encode(`${latest.cert}\n${previous.cert}`) });
  const pairs = {
    "tls.crt": latest.cert,
    "tls.key": latest.key,
    "previous.crt": previous.cert,
    "previous.key": previous.key,
  };
  await site.cluster.patch("Secret", SECRET, { stringData: pairs });
  await webhook.reach(await site.start(...(await webhook.replica())));
  expect(await trusted(site)).toEqual([serialOf(latest.cert)]);

  await site.cluster.patch("Secret", SECRET, { stringData: { "tls.key": "damaged" } });
  await expect
    .poll(() => trusted(site), { interval: 250 })
    .toEqual([expect.any(String), serialOf(latest.cert)]);
  await webhook.reach(site.controller);
});

test("a certificate from files is reloaded, and only known clients with sound requests are answered", async ({
  site,
}) => {
  const directory = await mkdtemp(join(tmpdir(), "albedo-webhook-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  const flags = { "webhook-cert-dir": directory, "kube-ca-pem-filepath": join(directory, "ca.crt") };
  await expect(site.start(flags)).rejects.toThrow(/tls\.crt.*Check --webhook-cert-dir/);

  const authority = new Authority("cluster");
  const mount = async () => {
    const { cert, key } = await certificate(1);
    const files = { "tls.crt": cert, "tls.key": key, "ca.crt": (await authority.root()).cert };
    for (const [name, content] of Object.entries(files)) await writeFile(join(directory, name), content);
    return cert;
  };
  const client = await authority.issue(["api-server"]);
  let ca = await mount();
  const { webhook } = await site.start(flags);
  const post = async (path, body, identity = client) => {
    const sent = request(webhook + path, { method: "POST", agent: false, ca, ...identity }).end(body);
    const [response] = await once(sent, "response");
    return { status: response.statusCode, ...JSON.parse(await text(response)) };
  };
  const review = (object) => JSON.stringify({ request: { uid: "1", namespace: site.namespace, object } });

  await expect(post("/gates", review(pod("web")), {})).rejects.toThrow(
    /certificate required|hang up|ECONNRESET/,
  );
  expect(await post("/gate", "{}")).toMatchObject({ status: 404 });
  expect(await post("/gates", "{")).toMatchObject({ status: 400 });
  expect(await post("/gates", " ".repeat(8 * 2 ** 20))).toMatchObject({ status: 413 });
  const { response } = await post("/gates", review({ spec: { readinessGates: 7 } }));
  expect(response).toEqual({ uid: "1", allowed: true });

  ca = await mount();
  await expect
    .poll(() => post("/gates", review(pod("web"))), { interval: 250 })
    .toMatchObject({ status: 200 });
});
