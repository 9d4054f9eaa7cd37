// The features for ALBs that many teams share, through the built executable. All tests share one cluster and one
// controller, and may run at once, so each has a namespace, a class, a group and hosts of its own.
import { CertificateFactory } from "@albedo/sandbox";
import { createExpect, expect } from "vitest";
import { challenge } from "../support/cert-manager.ts";
import { test as base } from "../support/fixture.ts";
import { app, ingress } from "../support/manifests.ts";
import { Site } from "../support/site.ts";
import { importing, tlsSecret } from "../support/tls-secrets.ts";

const FLAGS = { "certificate-discovery": "best", "host-ownership": "enforce", "import-tls-secrets": true };

const test = base.extend({
  controllers: [
    async ({ sandbox, iam }, use) => {
      const shared = new Site(sandbox, "default");
      await shared.start(FLAGS);
      await use(shared.controllers);
      await shared.stop();
      expect(iam.takeDenials(), "the calls that IAM denied").toEqual([]);
    },
    { scope: "file" },
  ],
  /** Gives a site in a new namespace. Use its `poll`: the global `expect.poll` fails once any concurrent test has ended. */
  team: ({ sandbox, controllers, task }, use) =>
    use(async (name) => {
      await sandbox.cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
      return Object.assign(new Site(sandbox, name), { controllers, poll: createExpect(task).poll });
    }),
});

/** A class whose parameters name a group of the same name. */
function classOfGroup(name, annotations = {}) {
  const parameters = { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams", name };
  return [
    {
      apiVersion: "elbv2.k8s.aws/v1beta1",
      kind: parameters.kind,
      metadata: { name },
      spec: { group: { name } },
    },
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "IngressClass",
      metadata: { name, annotations },
      spec: { controller: "ingress.k8s.aws/alb", parameters },
    },
  ];
}

test.concurrent("a class's cap refuses a namespace's growth, and the commands say why", async ({ team }) => {
  const site = await team("capped");
  const objects = classOfGroup("capped", { "albedo.ingress/max-rules-per-namespace": "1" });
  await site.cluster.apply(objects);
  const shop = (routes) => ingress("shop", routes, {}, { ingressClassName: "capped" });
  await site.deploy(app("web"), shop({ "/a": "web" }));

  const grown = shop({ "/a": "web", "/b": "web" });
  await site.apply(grown);
  await site.reaches("shop", "Invalid");
  expect([await site.lands("shop", "/a"), await site.lands("shop", "/b")]).toEqual(["web", 404]);
  const { stdout, stderr } = await site.run(["render"], { objects: [objects, app("web"), grown] });
  expect(stdout + stderr).toContain("IngressClass capped allows 1");
});

test.concurrent("an HTTP-01 challenge is answered under ssl-redirect, before any certificate exists", async ({
  team,
}) => {
  const [site, host] = [await team("challenged"), "challenged.example.com"];
  const annotations = { "albedo.ingress/import-tls": "true", "ssl-redirect": "443" };
  const tls = [{ hosts: [host], secretName: "tls" }];
  const solver = challenge("a", host);
  await site.apply(app("web"), ingress("shop", { [`${host}/`]: "web" }, annotations, { tls }));
  await site.deploy(solver.objects);
  await site.poll(() => site.hostname("shop")).toBeDefined();
  const hostname = await site.hostname("shop");
  expect([await solver.lands(site, hostname), await site.lands("shop", "/", { host })]).toEqual([
    "solver",
    301,
  ]);

  await solver.finish(site);
  const names = () => site.aws.state().targetGroups.map(({ TargetGroupName }) => TargetGroupName);
  await site.poll(() => names().filter((it) => it.startsWith("k8s-challeng-"))).toHaveLength(1);
  expect(await solver.lands(site, hostname)).toBe(301);
});

test.concurrent("best attaches one certificate for a host, and its time left is exported", async ({
  team,
}) => {
  const site = await team("chosen");
  const host = "www.chosen.example";
  const { network } = site.aws;
  network.addCertificate({ names: [host], keyType: "EC_prime256v1", authorityArn: "arn:aws:acm-pca:::ca" });
  const arn = network.addCertificate({ names: ["*.chosen.example"], days: 10 });
  await site.deploy(
    app("web"),
    ingress("shop", { [`${host}/`]: "web" }, { "listen-ports": '[{"HTTPS":443}]' }),
  );

  const reply = await site.aws.request(await site.hostname("shop"), { tls: true, host });
  expect(reply).toMatchObject({ status: 200, certificateArn: arn });
  await site.hasEvent("shop", /CertificateExpiring/);
  expect(await site.metric(`albedo_certificate_remaining_seconds{arn="${arn}"`)).toBeCloseTo(10 * 86_400, -3);
  expect((await site.run(["explain", `https://${host}/`])).stdout).toContain(arn);
});

test.concurrent("compaction merges the rules and target groups of a class's Ingresses", async ({ team }) => {
  const site = await team("compact");
  await site.cluster.apply(classOfGroup("compact", { "albedo.ingress/compact": "true" }));
  const shop = (name) =>
    ingress(name, { [`${name}.compact.test/`]: "web" }, {}, { ingressClassName: "compact" });
  const landings = () =>
    Promise.all(["a", "b"].map((it) => site.lands("a", "/", { host: `${it}.compact.test` })));
  await site.deploy(app("web"), shop("a"), shop("b"));
  expect(await landings()).toEqual(["web", "web"]);

  const hostname = await site.hostname("a");
  const { listeners } = site.aws.state().loadBalancers.find((it) => it.DNSName.toLowerCase() === hostname);
  expect(listeners[0].rules.filter(({ IsDefault }) => !IsDefault)).toHaveLength(1);
  await site.poll(() => site.cluster.list("TargetGroupBinding", { namespace: "compact" })).toHaveLength(1);

  await site.delete("Ingress", "b");
  await site.isGone("b");
  await site.poll(landings).toEqual(["web", 404]);
});

test.concurrent("a TLS Secret is imported, and a client gets its renewal from the same ARN", async ({
  team,
}) => {
  const site = await team("imported");
  const host = "imported.example.com";
  const factory = new CertificateFactory();
  const [first, renewed] = [await factory.leaf([host]), await factory.leaf([host])];
  await site.deploy(app("web"), tlsSecret("tls", first), importing("shop", [host]));
  const request = async () => site.aws.request(await site.hostname("shop"), { host, tls: true });
  const { certificateArn, ...before } = await request();
  expect(before).toMatchObject({ status: 200, certificate: first.cert });

  await site.apply(tlsSecret("tls", renewed));
  await site.poll(request).toMatchObject({ status: 200, certificate: renewed.cert, certificateArn });
  for (const { key } of [first, renewed]) expect(site.controller.output()).not.toContain(key.split("\n")[2]);
});

test.concurrent("a host stays with its owner until it is shared, and a strict wildcard covers one label", async ({
  team,
}) => {
  const [owner, other] = [await team("host-owner"), await team("host-other")];
  const group = { "group.name": "hosts" };
  const wide = { ...group, "group.order": "-1", "albedo.ingress/strict-wildcards": "true" };
  await owner.deploy(
    app("shop"),
    ingress("main", { "shop.owned.test/api": "shop", "intranet/": "shop" }, group),
  );
  await other.deploy(app("rest"), ingress("wide", { "*.owned.test/": "rest" }, wide));
  await other.apply(ingress("taker", { "shop.owned.test/pay": "rest" }, group));
  await other.hasEvent("taker", /^Warning HostOwned: .*namespace host-owner/);

  const lands = (host, path) => owner.lands("main", path, { host });
  expect([
    await lands("INTRANET:80", "/"),
    await lands("shop.owned.test", "/api"),
    await lands("shop.owned.test", "/pay"),
    await lands("free.owned.test", "/"),
    await lands("a.free.owned.test", "/"),
  ]).toEqual(["shop", "shop", 404, "rest", 404]);

  await owner.annotate("main", { "albedo.ingress/share-hosts": "host-other" });
  await other.reaches("taker", "Ready");
  await owner.poll(() => lands("shop.owned.test", "/pay")).toBe("rest");
});
