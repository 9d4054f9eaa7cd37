// The promises on a Gateway that the seeded stories of tenants.test.ts do not reach, and the faults that those found.
import { CertificateFactory, UNPACED } from "@albedo/sandbox";
import { countBy } from "es-toolkit";
import { afterEachWrite, answer, member } from "../support/answers.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE, openSite } from "../support/deployer/site.ts";
import {
  backendRef,
  configuredBy,
  FROM_ALL,
  gateway,
  Gateways,
  GATEWAYS_ON,
  grant,
  HTTP,
  httpRoute,
  HTTPS,
  loadBalancerConfiguration,
  ruleConfiguration,
  summary,
  withGateways,
} from "../support/gateways.ts";
import { BROKEN, FROM_OFFICE, settle } from "../support/guards.ts";
import { app, ingress } from "../support/manifests.ts";
import { IMPORT_ON, importsIn, tlsSecret } from "../support/tls-secrets.ts";

const PAUSED = "albedo.ingress/paused";
const MAIN = { parentRefs: [{ name: "main", namespace: "test" }] };
const OPEN = [{ ...HTTP, ...FROM_ALL }];
/** How often these are polled or batched depends on the order in which replies arrive. */
const UNSTEADY = ["DescribeTargetHealth", "DescribeLoadBalancers", "DescribeTags"];
const UNSUPPORTED = { retry: { attempts: 2 }, backendRefs: [backendRef("web")] };

const configured = (spec, listeners = [HTTP]) => [
  loadBalancerConfiguration("alb", spec),
  gateway("main", listeners, { configuration: "alb" }),
];
const annotate = (site, kind, name, annotations) => site.patch(kind, name, { metadata: { annotations } });

async function approve({ site }, message) {
  const [, token] = /approve=([\w-]+)/.exec(message);
  await annotate(site, "Gateway", "main", { "albedo.ingress/approve": token });
}

async function holdOf(gateways) {
  await gateways.reaches("Gateway", "main", { Programmed: "False Held" });
  return gateways.message("Gateway", "main", "Programmed");
}

test("a new backend is healthy before it gets traffic, and an unresolved share fails at once", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await gateways.deploy(app("old"), app("new", BROKEN), gateway(), httpRoute("web", { "/": "old" }));
  const { outcomes, stop } = await afterEachWrite(site, () => gateways.lands("/"));
  await site.apply(httpRoute("web", { "/": "new" }));
  await site.clock.sleep(2 * MINUTE);
  expect(outcomes).toEqual(["old"]);
  expect(await gateways.message("HTTPRoute", "web", "Programmed")).toContain("once it has a healthy target");
  await gateways.deploy(app("new"), httpRoute("web", { "/": "new" }));
  expect(outcomes).toEqual(["old", "new"]);
  stop();

  await site.apply(httpRoute("web", { "/": { backendRefs: [backendRef("new"), backendRef("typo")] } }));
  await settle(site);
  const landings = new Set();
  for (let count = 0; count < 40 && landings.size < 2; count++) landings.add(await gateways.lands("/"));
  expect(landings).toEqual(new Set(["new", 503]));
});

test("a new scheme is the Gateway's to approve, the address waits for every route, and the old ALB gets new guards", async ({
  site,
}) => {
  const gateways = await withGateways(site, { "retire-grace": "5m" });
  const team = new Gateways(await site.inNamespace("team"));
  await gateways.deploy(
    app("web"),
    grant("HTTPRoute", "team"),
    configured({}, OPEN),
    httpRoute("web", { "/web": "web" }),
  );
  const lent = { backendRefs: [backendRef("web", { namespace: "test" })] };
  await team.deploy(app("own", BROKEN), httpRoute("app", { "/own": "own", "/lent": lent }, MAIN));
  const old = await gateways.hostname();

  await site.apply(configured({ scheme: "internet-facing" }, OPEN));
  const hold = await holdOf(gateways);
  const [, token] = /approve=([\w-]+)/.exec(hold);
  const annotations = { "albedo.ingress/approve": token, "albedo.ingress/retire-grace": "manual" };
  await annotate(team.site, "HTTPRoute", "app", annotations);
  await settle(site);
  expect(site.aws.state().loadBalancers).toHaveLength(1);

  await approve(gateways, hold);
  await site.clock.sleep(2 * MINUTE);
  expect([site.aws.state().loadBalancers.length, await gateways.hostname()]).toEqual([2, old]);
  await team.site.apply(app("own"));
  await expect.poll(() => gateways.hostname()).not.toBe(old);
  expect(await gateways.lands("/own")).toBe("own");

  // Only the old ALB still uses the Service whose grant is then withdrawn.
  await team.site.apply(httpRoute("app", { "/own": "own", "/lent": "own" }, MAIN));
  await site.apply(configured({ scheme: "internet-facing", sourceRanges: ["192.0.2.0/24"] }, OPEN));
  await settle(site);
  const fromOffice = () => answer(site, old, { path: "/lent", ...FROM_OFFICE });
  expect([await answer(site, old), await fromOffice()]).toEqual(["refused", "web"]);
  await site.delete("ReferenceGrant", "grant");
  await settle(site);
  expect(await fromOffice()).toBe(500);
  await expect.poll(() => site.aws.state().loadBalancers).toHaveLength(1);
});

test("a pause by annotation or by tag stops all but targets, and deletion protection keeps the routes", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const protection = (value) => ({ loadBalancerAttributes: [{ key: "deletion_protection.enabled", value }] });
  await gateways.deploy(app("web"), configured(protection("true")), httpRoute("web", { "/": "web" }));
  const ResourceArns = [site.loadBalancer().LoadBalancerArn];
  const pauses = [
    (isOn) => annotate(site, "Gateway", "main", { [PAUSED]: isOn ? "true" : null }),
    (isOn) =>
      isOn
        ? site.elb.addTags({ ResourceArns, Tags: [{ Key: PAUSED, Value: "true" }] })
        : site.elb.removeTags({ ResourceArns, TagKeys: [PAUSED] }),
  ];
  for (const [at, pause] of pauses.entries()) {
    await pause(true);
    expect(await holdOf(gateways)).toContain(PAUSED);
    site.mark();
    await site.apply(app("web", { replicas: 2 + at }), httpRoute("web", { [`/${at}`]: "web" }));
    await gateways.reaches("HTTPRoute", "web", { Accepted: "True", Programmed: "False Held" });
    await settle(site);
    expect(site.written()).toEqual(["RegisterTargets"]);
    await pause(false);
    await gateways.reaches("HTTPRoute", "web", { Programmed: "True" });
    expect([await gateways.lands(`/${at}`), await gateways.lands("/")]).toEqual(["web", 404]);
  }

  site.mark();
  await site.delete("Gateway", "main");
  expect(await holdOf(gateways)).toContain("deletion protection");
  await site.swept();
  expect([site.written(), await gateways.lands("/1")]).toEqual([[], "web"]);
  await site.apply(loadBalancerConfiguration("alb", protection("false")));
  await expect.poll(() => site.get("Gateway", "main")).toBeUndefined();
});

test("neither a route nor an Ingress can take the other's host", async ({ site }) => {
  const gateways = await withGateways(site, { "host-ownership": "enforce" });
  const team = new Gateways(await site.inNamespace("team"));
  const route = (name, host) => httpRoute(name, { "/": "web" }, { ...MAIN, hostnames: [host] });
  await site.deploy(app("web"), ingress("shop", { "shop.example.com/": "web" }));
  await gateways.deploy(gateway("main", OPEN));
  await team.deploy(app("web"), route("blog", "blog.example.com"));

  site.mark();
  await team.site.apply(route("thief", "shop.example.com"));
  await site.apply(ingress("thief", { "blog.example.com/": "web" }));
  await team.reaches("HTTPRoute", "thief", { Accepted: "False UnsupportedValue" });
  expect(await team.message("HTTPRoute", "thief", "Accepted")).toContain("shop.example.com");
  await expect
    .poll(() => site.status("thief"))
    .toMatchObject({ state: "Invalid", problems: [{ code: "HostOwned" }] });
  expect(site.written()).toEqual([]);

  await site.delete("Ingress", "shop");
  await team.reaches("HTTPRoute", "thief", { Programmed: "True" });
});

test("a Gateway costs the calls of an equal group of Ingresses", async () => {
  const paths = (name, more) => ({ [`/${name}`]: "web", ...(more && { [`/${name}/more`]: "web" }) });
  const costsOf = async (first, objectOf) => {
    const site = await openSite();
    const costOf = async (change) => {
      site.mark();
      await change();
      await site.clock.sleep(MINUTE);
      const operations = site.calls().map(({ operation }) => operation);
      return countBy(
        operations.filter((it) => !UNSTEADY.includes(it)),
        String,
      );
    };
    try {
      await site.apply(app("web"));
      await withGateways(site, { ...UNPACED, "drift-interval": "10m" });
      await settle(site);
      const deploy = await costOf(() =>
        site.apply(
          first,
          ["a", "b"].map((it) => objectOf(it, paths(it))),
        ),
      );
      const path = await costOf(() => site.apply(objectOf("a", paths("a", true))));
      const pod = await costOf(() => site.apply(app("web", { replicas: 2 })));
      await site.swept();
      return { deploy, path, pod, sweep: await costOf(() => site.swept()) };
    } finally {
      await site.close();
    }
  };
  const ofGateway = await costsOf([gateway()], httpRoute);
  expect(ofGateway).toEqual(await costsOf([], member));
  expect(ofGateway).toMatchObject({ deploy: { CreateRule: 2 }, sweep: { DescribeRules: 1 } });
  // Each route has a target group of its own, and a new pod's security group must be looked up.
  expect([ofGateway.path, ofGateway.pod]).toEqual([
    { CreateRule: 1 },
    { RegisterTargets: 2, DescribeNetworkInterfaces: 1 },
  ]);
});

test("a backup that restores the Gateway before its routes costs no write", async ({ site }) => {
  const gateways = await withGateways(site, { "retire-grace": "3m" });
  // A restored route is younger than it was, which would change the order of two paths of the same length.
  const routes = [httpRoute("a", { "/a": "web" }), httpRoute("b", { "/bb": "web" })];
  await gateways.deploy(app("web"), gateway(), routes);
  const hostname = await gateways.hostname();
  await site.stop();
  await site.patch("Gateway", "main", { metadata: { finalizers: null } });
  for (const kind of ["Gateway", "HTTPRoute"]) await site.deleteAll(kind);

  site.mark();
  await site.start({ ...GATEWAYS_ON, "retire-grace": "3m" });
  await settle(site);
  await gateways.deploy(gateway());
  await settle(site);
  await gateways.deploy(routes[0]);
  expect([site.written(), await gateways.hostname(), await gateways.lands("/bb")]).toEqual([
    [],
    hostname,
    "web",
  ]);
  await expect.poll(() => gateways.lands("/bb")).toBe(404);
  expect(await gateways.lands("/a")).toBe("web");
});

test("a version that is only kept outlasts Gateways being off, a damaged record and a lost one", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await gateways.deploy(app("web"), gateway(), httpRoute("web", { "/": "web" }));
  await site.apply(httpRoute("web", { "/": UNSUPPORTED }));
  await gateways.reaches("HTTPRoute", "web", { PartiallyInvalid: "True UnsupportedValue" });
  const [{ metadata, data }] = await site.records();
  const key = `${metadata.namespace}/${metadata.name}`;
  const followsPods = async (replicas) => {
    await site.apply(app("web", { replicas }));
    await site.swept();
    expect([site.written(), await gateways.lands("/")]).toEqual([["RegisterTargets"], "web"]);
    site.mark();
  };

  site.mark();
  await site.restart();
  await followsPods(2);
  await site.restart(GATEWAYS_ON);
  await followsPods(3);
  expect((await site.records())[0].data).toEqual(data);

  await site.cluster.patch("ConfigMap", key, { data: { record: data.record.slice(0, 100) } });
  expect(await holdOf(gateways)).toContain(`delete configmap ${metadata.name}`);
  await followsPods(4);
  await site.cluster.delete("ConfigMap", key);
  await followsPods(5);
  await gateways.deploy(httpRoute("web", { "/": "web" }));
  expect(site.written()).toEqual([]);
});

test("a listener keeps its host from a wider one's routes, and its port and routes while its new port fails", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const shop = { ...HTTP, name: "shop", hostname: "shop.example.com" };
  const parentRefs = [{ name: "main", sectionName: "http" }];
  await gateways.deploy(
    app("web"),
    gateway("main", [HTTP, shop]),
    httpRoute("web", { "/": "web" }, { parentRefs }),
  );
  const { outcomes, stop } = await afterEachWrite(site, async () => [
    await gateways.lands("/", { host: "shop.example.com" }),
    await gateways.lands("/", { host: "blog.example.com" }),
  ]);

  site.aws.faults.inject({ operation: "CreateListener", error: { code: "ValidationError", status: 400 } });
  for (const [moved, why] of [
    [{ port: 8080 }, "AWS refused"],
    [{ port: 443, protocol: "HTTPS" }, "certificate"],
  ]) {
    await site.apply(gateway("main", [{ ...HTTP, ...moved }, shop]));
    await settle(site);
    expect(JSON.stringify((await site.get("Gateway", "main")).status.listeners[0])).toContain(why);
    expect(await gateways.conditions("HTTPRoute", "web").then(summary)).not.toHaveProperty(
      "PartiallyInvalid",
    );
  }
  stop();
  expect(outcomes).toEqual([[404, "web"]]);
});

test("a renewed certificate is served with no write to the ALB, and goes when its grant does", async ({
  site,
}) => {
  const gateways = await withGateways(site, IMPORT_ON);
  const vault = await site.inNamespace("vault");
  const issue = () => site.clock.standingStill(new CertificateFactory(site.clock).leaf(["shop.example.com"]));
  const tls = { certificateRefs: [{ namespace: "vault", name: "tls" }] };
  const page = ruleConfiguration("page", {
    actions: [{ type: "fixed-response", fixedResponseConfig: { statusCode: 200 } }],
  });
  await vault.apply(tlsSecret("tls", await issue()), grant("Gateway", "test", "Secret"));
  await gateways.deploy(
    page,
    gateway("main", [HTTP, { ...HTTPS, tls }]),
    httpRoute("page", { "/": { filters: [configuredBy("page")] } }),
  );

  site.mark();
  const renewed = await issue();
  await vault.apply(tlsSecret("tls", renewed));
  await expect.poll(() => importsIn(site.aws).map(({ cert }) => cert)).toEqual([renewed.cert]);
  await settle(site);
  expect(site.writes().filter(({ service }) => service !== "acm")).toEqual([]);

  await vault.delete("ReferenceGrant", "grant");
  await settle(site);
  expect(site.loadBalancer().listeners.map(({ Port }) => Port)).toEqual([80]);
  expect(await gateways.lands("/")).toBe(200);
  const { listeners } = (await site.get("Gateway", "main")).status;
  expect(summary(listeners[1].conditions)).toMatchObject({ ResolvedRefs: "False RefNotPermitted" });
});

test("a new path with a login, whose conditions AWS refuses, holds up no sibling's rule", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const listenerConfigurations = [
    { protocolPort: "HTTPS:443", defaultCertificate: site.aws.network.addCertificate() },
  ];
  const jwtValidationConfig = { issuer: "https://idp.example", jwksEndpoint: "https://idp.example/keys" };
  const login = ruleConfiguration("login", { actions: [{ type: "jwt-validation", jwtValidationConfig }] });
  await gateways.deploy(
    app("web"),
    login,
    configured({ listenerConfigurations }, [HTTPS]),
    httpRoute("web", { "/": "web" }),
  );
  site.aws.faults.inject({
    operation: "CreateRule",
    when: (input) => JSON.stringify(input.Conditions).includes("/refused"),
    error: { code: "ValidationError", status: 400 },
  });
  const guarded = { filters: [configuredBy("login")], backendRefs: [backendRef("web")] };
  await site.apply(httpRoute("web", { "/": "web", "/refused": guarded }));
  await gateways.reaches("HTTPRoute", "web", { Programmed: "False Invalid" });
  expect(await gateways.message("HTTPRoute", "web", "Programmed")).toContain("AWS refused");
  await gateways.deploy(httpRoute("sibling", { "/b": "web" }));
});

test("an old backend that has just recovered keeps its requests while a new one starts", async ({ site }) => {
  const down = new Set();
  const { cluster } = site;
  const locate = cluster.locateTarget.bind(cluster);
  cluster.locateTarget = (target, port) => (down.has(target) ? undefined : locate(target, port));
  const gateways = await withGateways(site, { "drift-interval": "24h" });
  await gateways.deploy(app("old"), app("new", BROKEN), gateway(), httpRoute("web", { "/": "old" }));
  const [{ id }] = site.aws.state().targetGroups[0].targets;
  const health = () => site.aws.state().targetGroups[0].targets[0].state;
  down.add(id);
  await expect.poll(health).toBe("unhealthy");
  await site.restart({ ...GATEWAYS_ON, "drift-interval": "24h" });
  await site.clock.sleep(5 * MINUTE);
  down.clear();
  await expect.poll(health).toBe("healthy");

  await site.apply(httpRoute("web", { "/": "new" }));
  await settle(site);
  expect(await gateways.lands("/")).toBe("old");
});
