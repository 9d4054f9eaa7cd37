// The life of a Gateway's ALB, and what each route is promised.
import { CertificateFactory } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import {
  backendRef,
  configuredBy,
  FROM_ALL,
  gateway,
  Gateways,
  GATEWAYS_ON,
  grant,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  listenerSet,
  loadBalancerConfiguration,
  rule,
  ruleConfiguration,
  summary,
  withGateways,
} from "../support/gateways.ts";
import { app, ingress } from "../support/manifests.ts";
import { IMPORT_ON, importsIn, tlsSecret } from "../support/tls-secrets.ts";

const MAIN = { parentRefs: [{ name: "main", namespace: "test" }] };

test("a Gateway is served beside an Ingress of the same name, edited with one call, and silent at rest", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await gateways.deploy(gateway(), httpRoute("web", { "/a": "web" }));
  expect([await gateways.lands("/a/b"), await gateways.lands("/ab")]).toEqual(["web", 404]);

  const hostname = await gateways.hostname();
  const alb = site.aws.state().loadBalancers.find(({ DNSName }) => DNSName.toLowerCase() === hostname);
  expect(alb.tags).toMatchObject({ "gateway.k8s.aws.alb/stack": "test/main" });
  expect(await gateways.message("Gateway", "main", "Programmed")).toBe(alb.LoadBalancerArn);
  const { metadata, status } = await site.get("Gateway", "main");
  expect(metadata.finalizers).toEqual(["gateway.k8s.aws/alb"]);
  expect(status.listeners).toMatchObject([
    { name: "http", attachedRoutes: 1, supportedKinds: [{ kind: "HTTPRoute" }] },
  ]);
  const labels = (await site.cluster.list("TargetGroupBinding")).map((it) => it.metadata.labels);
  expect(labels).toContainEqual({
    "gateway.k8s.aws.alb/stack-namespace": "test",
    "gateway.k8s.aws.alb/stack-name": "main",
  });

  site.mark();
  await gateways.deploy(httpRoute("web", { "/a": "web", "/b": "web" }));
  expect(site.written()).toEqual(["CreateRule"]);

  site.mark();
  const requests = site.cluster.requests.length;
  await site.restart(GATEWAYS_ON);
  await site.swept();
  expect(site.written()).toEqual([]);
  const patched = site.cluster.requests
    .slice(requests)
    .filter(({ verb, kind }) => verb === "patch" && /Gateway|Route/.test(kind));
  expect(patched).toEqual([]);

  await site.delete("HTTPRoute", "web");
  await expect.poll(() => gateways.lands("/a")).toBe(404);
  await expect.poll(async () => JSON.stringify(await site.records())).not.toContain("HTTPRoute");
  expect(site.aws.state().targetGroups).toHaveLength(1);
});

test("a route that an ALB cannot serve harms only itself, and keeps its last accepted version", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await gateways.deploy(
    app("web"),
    app("api"),
    gateway(),
    httpRoute("web", { "/": "web" }),
    httpRoute("api", { "/api": "api" }),
  );
  const filters = [{ type: "RequestHeaderModifier", requestHeaderModifier: { remove: ["X-Admin"] } }];
  const filtered = { filters, backendRefs: [backendRef("web")] };

  await site.apply(httpRoute("api", { "/api": filtered }), httpRoute("new", { "/new": filtered }));
  await gateways.reaches("HTTPRoute", "api", { Accepted: "True", PartiallyInvalid: "True UnsupportedValue" });
  expect(await gateways.message("HTTPRoute", "api", "PartiallyInvalid")).toMatch(
    /^Fall Back: HTTPRoute test\/api, spec\.rules\[0\]\.filters\[0\]: .*change request headers.* Remove the filter/,
  );
  await gateways.reaches("HTTPRoute", "new", { Accepted: "False UnsupportedValue" });
  await gateways.deploy(httpRoute("web", { "/": "web", "/more": "api" }));
  const landings = await Promise.all(["/api", "/new", "/more", "/"].map((path) => gateways.lands(path)));
  expect(landings).toEqual(["api", 500, "api", "web"]);
  await gateways.reaches("Gateway", "main", { Accepted: "True", Programmed: "True" });
});

test("a withdrawn grant or allowedRoutes ends at once, even for a version that is only kept", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const team = new Gateways(await site.inNamespace("team"));
  await gateways.deploy(app("web"), grant("HTTPRoute", "team"), gateway("main", [{ ...HTTP, ...FROM_ALL }]));
  const across = { backendRefs: [backendRef("web", { namespace: "test" })] };
  await team.deploy(app("own"), httpRoute("app", { "/web": across, "/own": "own" }, MAIN));
  expect(await gateways.lands("/web")).toBe("web");

  await team.site.apply(
    httpRoute("app", { "/web": { ...across, retry: { attempts: 2 } }, "/own": "own" }, MAIN),
  );
  await team.reaches("HTTPRoute", "app", { PartiallyInvalid: "True UnsupportedValue" });
  await site.delete("ReferenceGrant", "grant");
  await expect.poll(() => gateways.lands("/web")).toBe(500);
  await team.reaches("HTTPRoute", "app", { ResolvedRefs: "False RefNotPermitted" });
  expect(await gateways.lands("/own")).toBe("own");

  await site.apply(gateway());
  await expect.poll(() => gateways.lands("/own")).toBe(404);
  await team.reaches("HTTPRoute", "app", { Accepted: "False NotAllowedByListeners" });
});

test("a Gateway's settings guard a ListenerSet's port, and stay while its configuration is missing", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const main = gateway("main", [HTTP], {
    configuration: "alb",
    allowedListeners: { namespaces: { from: "Same" } },
  });
  await gateways.deploy(app("web"), loadBalancerConfiguration("alb", { sourceRanges: ["10.0.0.0/8"] }), main);
  const { finalizers } = (await site.get("LoadBalancerConfiguration", "alb")).metadata;
  expect(finalizers).toEqual(["gateway.k8s.aws/loadbalancerconfigurations"]);

  await site.patch("Gateway", "main", { spec: { infrastructure: { parametersRef: { name: "typo" } } } });
  await gateways.reaches("Gateway", "main", { Accepted: "False InvalidParameters" });
  const parentRefs = [{ kind: "ListenerSet", name: "extra" }];
  await gateways.deploy(
    listenerSet("extra", [{ ...HTTP, port: 8080 }]),
    httpRoute("web", { "/": "web" }, { parentRefs }),
  );

  const managed = site.aws.state().securityGroups.find(({ tags }) => "gateway.k8s.aws.alb/stack" in tags);
  expect(managed.ingress.map(({ fromPort, source }) => `${fromPort} ${source}`).toSorted()).toEqual([
    "80 10.0.0.0/8",
    "8080 10.0.0.0/8",
  ]);
});

test("a Secret is imported for its listener alone, which then carries gRPC", async ({ site }) => {
  const gateways = await withGateways(site, IMPORT_ON);
  const listener = (name, port) => ({ ...HTTPS, name, port, tls: { certificateRefs: [{ name }] } });
  const certificate = await site.clock.standingStill(
    new CertificateFactory(site.clock).leaf(["rpc.example.com"]),
  );
  const rpc = grpcRoute("rpc", [
    { matches: [{ method: { service: "x.Y" } }], backendRefs: [backendRef("rpc")] },
  ]);
  await gateways.deploy(
    app("rpc"),
    tlsSecret("tls", certificate),
    gateway("main", [listener("tls", 443), listener("missing", 8443)]),
    rpc,
  );

  expect(importsIn(site.aws)).toHaveLength(1);
  expect(site.loadBalancer().listeners.map(({ Port }) => Port)).toEqual([443]);
  await expect.poll(() => gateways.lands("/x.Y/Echo", { tls: true, protocol: "GRPC" })).toBe("rpc");
  const { listeners } = (await site.get("Gateway", "main")).status;
  expect(listeners.map(({ conditions }) => summary(conditions))).toMatchObject([
    { Programmed: "True", ResolvedRefs: "True" },
    { Accepted: "True", Programmed: "False Invalid", ResolvedRefs: "False InvalidCertificateRef" },
  ]);
});

test("a login that cannot be built closes its path, and a route pauses only itself", async ({ site }) => {
  const gateways = await withGateways(site);
  const listenerConfigurations = [
    { protocolPort: "HTTPS:443", defaultCertificate: site.aws.network.addCertificate() },
  ];
  const paused = { annotations: { "albedo.ingress/paused": "true" } };
  await gateways.deploy(
    app("web"),
    loadBalancerConfiguration("alb", { listenerConfigurations }),
    gateway("main", [HTTPS], { configuration: "alb" }),
    httpRoute("all", { "/": "web" }),
    httpRoute("admin", { "/admin": "web" }),
  );
  await site.apply(httpRoute("all", { "/other": "web" }, paused));
  await gateways.reaches("HTTPRoute", "all", { Accepted: "True", Programmed: "False Held" });

  const login = ruleConfiguration("login", {
    actions: [{ type: "authenticate-oidc", authenticateOIDCConfig: {} }],
  });
  await site.apply(
    login,
    httpRoute("admin", [
      rule("/admin", { filters: [configuredBy("login")], backendRefs: [backendRef("web")] }),
    ]),
  );
  await expect.poll(() => gateways.lands("/admin", { tls: true })).toBe(503);
  expect(await gateways.lands("/", { tls: true })).toBe("web");
  await expect
    .poll(async () => (await site.get("ListenerRuleConfiguration", "login")).status)
    .toMatchObject({ accepted: false });
});
