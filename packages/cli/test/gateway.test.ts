// render and explain on files that hold Gateway API objects.
import { expect, test } from "vitest";
import {
  backendRef,
  configuredBy,
  gateway,
  gatewayClass,
  grant,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  listenerSet,
  loadBalancerConfiguration,
  rule,
  ruleConfiguration,
  targetGroupConfiguration,
} from "../../../test/support/gateways.ts";
import { app, ingress } from "../../../test/support/manifests.ts";
import { explainCommand } from "../src/commands/explain.ts";
import { renderCommand } from "../src/commands/render.ts";
import { inputLimits } from "../src/input/limits.ts";
import { runOn, yamlOf } from "./support.ts";

const RAW_ID = /\/(Gateway|ListenerSet|\w+Route)\//;
const web = httpRoute("web", { "/": "web" });
const inNamespace = (namespace, object) => ({ ...object, metadata: { ...object.metadata, namespace } });
const withHost = (listener, hostname, name = listener.name) => ({ ...listener, name, hostname });

async function json(command, content, ...args) {
  const { stdout, code } = await runOn(command, content, ...args, "-o", "json");
  return { ...JSON.parse(stdout), code };
}
const render = (...args) => json(renderCommand, ...args);
const explain = (url, content, ...args) => json(explainCommand, content, url, ...args);
const codesOf = ({ diagnostics }) => diagnostics.map(({ code }) => code);

const ALL_KINDS = [
  gatewayClass(),
  loadBalancerConfiguration("alb", { scheme: "internet-facing", loadBalancerName: "shop" }),
  targetGroupConfiguration("web", {
    targetReference: { name: "web" },
    defaultConfiguration: { targetType: "ip" },
  }),
  ruleConfiguration("office", {
    conditions: [{ field: "source-ip", sourceIPConfig: { values: ["10.0.0.0/8"] } }],
  }),
  gateway("main", [HTTP], { configuration: "alb", allowedListeners: { namespaces: { from: "Same" } } }),
  listenerSet("tls", [withHost(HTTPS, "rpc.example.com")]),
  inNamespace("rpc", grant("GRPCRoute", "default")),
  httpRoute("web", {
    "/": "web",
    "/admin": { filters: [configuredBy("office")], backendRefs: [backendRef("web")] },
  }),
  grpcRoute(
    "cart",
    [
      {
        matches: [{ method: { service: "shop.Cart" } }],
        backendRefs: [backendRef("cart", { namespace: "rpc" })],
      },
    ],
    { parentRefs: [{ kind: "ListenerSet", name: "tls" }] },
  ),
];

test("all nine kinds shape the ALB with the feature gate off, in each served version and in a List", async () => {
  const report = await render(ALL_KINDS, "--strict");
  expect(report).toMatchObject({ code: 0, diagnostics: [], assumed: [] });
  expect(report).not.toHaveProperty("assumedObjects");
  expect(report.loadBalancers).toMatchObject([
    {
      name: "shop",
      scheme: "internet-facing",
      gateway: "default/main",
      ingresses: [],
      routes: ["GRPCRoute default/cart", "HTTPRoute default/web"],
      listeners: [
        {
          port: 80,
          rules: [{ conditions: [{}, { field: "source-ip" }] }, { object: "HTTPRoute default/web" }],
        },
        {
          port: 443,
          gatewayListeners: [{ object: "ListenerSet default/tls" }],
          rules: [{ backends: ["rpc/cart:80"] }],
        },
      ],
    },
  ]);
  expect(
    report.loadBalancers[0].targetGroups.map((it) => `${it.targetType} ${it.protocolVersion}`).toSorted(),
  ).toEqual(["instance GRPC", "ip HTTP1"]);

  const items = ALL_KINDS.map((it) =>
    /GRPC|Set/.test(it.kind) ? it : { ...it, apiVersion: `${it.apiVersion}beta1` },
  );
  expect(await render(JSON.stringify({ apiVersion: "v1", kind: "List", items }), "--strict")).toEqual(report);
  for (const format of ["text", "mermaid", "github"]) {
    const { stdout } = await runOn(renderCommand, ALL_KINDS, "-o", format);
    expect(stdout).toMatch(/Gateway default\/main|1 ALB for 1 Gateway with 2 routes/);
    expect(stdout).not.toMatch(RAW_ID);
    expect(stdout).not.toContain("Ingress");
  }
});

test("a null is absent, as in the API server", async () => {
  const nulls = [
    gateway("main", [{ ...HTTP, hostname: null, allowedRoutes: { namespaces: { from: null } } }], {
      addresses: null,
    }),
    httpRoute(
      "web",
      { "/": { backendRefs: [backendRef("web", { namespace: null, weight: null })], filters: null } },
      { parentRefs: [{ name: "main", namespace: null, kind: null }], hostnames: null },
    ),
  ];
  expect(await render(nulls)).toEqual(await render([gateway(), web]));
});

const FILE = yamlOf(
  gateway("main", [HTTP], { configuration: "alb" }),
  loadBalancerConfiguration("alb", {
    loadBalancerAttributes: [{ key: "idle_timeout.timeout_seconds", value: "120" }],
    listenerConfigurations: [{ protocolPort: "HTTPS:443", mutualAuthentication: { mode: "off" } }],
  }),
  httpRoute("web", [
    { matches: [{ headers: [{ name: "v", value: "2" }] }], backendRefs: [{ name: "web", port: 8080 }] },
  ]),
);

test.for([
  ["kind: HTTPRoute", "kind: HttpRoute", "UnknownApiVersion", "kind HTTPRoute"],
  ["kind: Gateway\n", "kind: Gatway\n", "UnknownApiVersion", "kind Gateway."],
  ["gateway.k8s.aws/v1", "gateway.k8s.aws/v2", "UnknownApiVersion", "gateway.k8s.aws/v1 "],
  [
    "gateway.networking.k8s.io/v1",
    "networking.k8s.io/v1",
    "UnknownApiVersion",
    "gateway.networking.k8s.io/v1 ",
  ],
  ["backendRefs:", "backendRef:", "UnknownField", "Did you mean backendRefs?"],
  ["gatewayClassName:", "gatewayclassName:", "UnknownField", "Did you mean gatewayClassName?"],
  [
    "loadBalancerAttributes:",
    "loadBalancerAtributes:",
    "UnknownField",
    "Did you mean loadBalancerAttributes?",
  ],
  ['value: "120"', "value: 120", "UnquotedValue", "quotes"],
  ['value: "2"', "value: 2", "UnquotedValue", "quotes"],
  ['mode: "off"', "mode: off", "UnquotedValue", "quotes"],
  ["port: 8080", 'port: "8080"', "InvalidField", "Take the quotes away."],
  ["port: 8080", "port: http", "InvalidField", "the number of the Service's port"],
  ["port: 8080", "port: null", "InvalidField", "Add it"],
  ["protocol: HTTP\n", "protocol: TCP\n", "UnsupportedProtocol", "Use HTTP or HTTPS."],
])("%j written as %j is an error on that line", async ([right, wrong, code, fix]) => {
  const line = FILE.slice(0, FILE.indexOf(right)).split("\n").length;
  const report = await render(FILE.replace(right, wrong));
  expect(report.code).toBe(1);
  expect(report.diagnostics).toContainEqual(
    expect.objectContaining({
      severity: "error",
      code,
      file: "in.yaml",
      line,
      fix: expect.stringContaining(fix),
    }),
  );
});

test.for([
  ["two listeners of one name", gateway("main", [HTTP, { ...HTTP, port: 81 }]), "spec.listeners.1.name"],
  [
    "tls on HTTP",
    gateway("main", [{ ...HTTP, tls: { certificateRefs: [{ name: "a" }] } }]),
    "spec.listeners.0.tls",
  ],
  [
    "17 rules",
    httpRoute(
      "web",
      Array.from({ length: 17 }, (_, at) => rule(`/${at}`, "web")),
    ),
    "spec.rules",
  ],
  [
    "a redirect with a backend",
    httpRoute("web", [
      {
        filters: [{ type: "RequestRedirect", requestRedirect: { port: 81 } }],
        backendRefs: [backendRef("web")],
      },
    ]),
    "spec.rules.0.backendRefs",
  ],
])("what the API server refuses is an error: %s", async ([, object, field]) => {
  expect((await render([object])).diagnostics.map((it) => [it.code, it.field.join(".")])).toEqual([
    ["InvalidField", field],
  ]);
});

test("listeners, ListenerSets and routes that are not accepted are errors, each said once", async () => {
  const objects = [
    gateway("main", [HTTP, { name: "db", port: 5432, protocol: "TCP" }], {
      addresses: [{ value: "10.0.0.1" }],
    }),
    listenerSet("extra", [{ ...HTTP, port: 81 }]),
    web,
    inNamespace(
      "team",
      httpRoute("outsider", { "/": "web" }, { parentRefs: [{ name: "main", namespace: "default" }] }),
    ),
  ];
  const report = await render(objects);
  expect(report.code).toBe(1);
  expect(report.diagnostics.map(({ code, object }) => `${code} ${object}`)).toEqual([
    "UnsupportedProtocol Gateway default/main",
    "UnsupportedAddress Gateway default/main",
    "NotAllowed ListenerSet default/extra",
    "NotAllowedByListeners HTTPRoute team/outsider",
  ]);
  expect((await runOn(renderCommand, objects)).stdout).not.toMatch(RAW_ID);
});

test("the kinds that Albedo does not serve are listed, and are a warning only if they name its objects", async () => {
  const unserved = (kind, name, spec) => ({ ...web, kind, metadata: { name }, spec });
  const report = await render([
    gateway(),
    web,
    unserved("TCPRoute", "db", { parentRefs: [{ name: "main" }] }),
    unserved("TLSRoute", "other", { parentRefs: [{ name: "nlb" }] }),
    unserved("BackendTLSPolicy", "web", { targetRefs: [{ kind: "Service", name: "web" }] }),
    {
      apiVersion: "networking.istio.io/v1",
      kind: "Gateway",
      metadata: { name: "mesh" },
      spec: { servers: [] },
    },
  ]);
  expect(report.code).toBe(0);
  expect(report.ignoredObjects).toHaveLength(3);
  expect(report.diagnostics.map(({ code, object }) => `${code} ${object}`)).toEqual([
    "KindNotServed TCPRoute default/db",
    "KindNotServed BackendTLSPolicy default/web",
  ]);
});

test("lone routes get a Gateway on which they work, and the output says what is assumed", async () => {
  const parent = (more) => ({ parentRefs: [{ name: "edge", namespace: "infra", ...more }] });
  const toHttps = { filters: [{ type: "RequestRedirect", requestRedirect: { scheme: "https" } }] };
  const routes = [
    httpRoute("redirect", [toHttps], parent()),
    httpRoute(
      "web",
      {
        "/": {
          backendRefs: [
            backendRef("web", { namespace: "shared" }),
            backendRef("web", { namespace: "shared", port: 81 }),
          ],
        },
      },
      parent({ sectionName: "https" }),
    ),
    grpcRoute(
      "rpc",
      [{ matches: [{ method: { service: "a.B" } }], backendRefs: [backendRef("rpc")] }],
      parent(),
    ),
  ];
  const report = await render(routes, "--strict");
  expect(report).toMatchObject({
    code: 0,
    loadBalancers: [{ gateway: "infra/edge", name: "(known at deploy)" }],
  });
  expect(report.loadBalancers[0].listeners.map(({ rules }) => rules.flatMap((it) => it.backends))).toEqual([
    [],
    ["default/rpc:80", "shared/web:80", "shared/web:81"],
  ]);
  expect(report.assumedObjects.map(({ object }) => object)).toEqual([
    "Gateway infra/edge",
    "HTTPRoute default/web",
  ]);
});

test("what the files do hold is not assumed away", async () => {
  const typo = httpRoute("web", { "/": "web" }, { parentRefs: [{ name: "mian" }] });
  expect(codesOf(await render([gateway(), typo]))).toEqual(["ParentNotInFiles"]);
  expect(codesOf(await render([gateway("main", [HTTP], { configuration: "gone" }), web]))).toEqual([
    "ParametersNotInFiles",
  ]);
  const across = httpRoute("web", { "/": { backendRefs: [backendRef("web", { namespace: "shared" })] } });
  expect(codesOf(await render([gateway(), across, inNamespace("shared", app("web")[1])]))).toEqual([
    "RefNotPermitted",
  ]);

  const selecting = gateway("main", [
    {
      ...HTTP,
      allowedRoutes: { namespaces: { from: "Selector", selector: { matchLabels: { edge: "yes" } } } },
    },
  ]);
  expect(codesOf(await render([selecting, web]))).toEqual([]);
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "default" } };
  expect(codesOf(await render([selecting, web, namespace]))).toEqual(["NotAllowedByListeners"]);
});

test("another controller's Gateways and routes do not fail the files of Albedo's Ingresses", async () => {
  const mirrored = httpRoute("web", [{ filters: [{ type: "RequestMirror", requestMirror: {} }] }]);
  const files = [
    ingress("shop", { "/": "web" }),
    gateway("public", [HTTP], { gatewayClassName: "public" }),
    mirrored,
  ];
  expect(await render(files, "--strict")).toMatchObject({
    code: 0,
    loadBalancers: [{ ingresses: ["default/shop"] }],
    ignoredObjects: [{ object: "Gateway default/public" }, { object: "HTTPRoute default/web" }],
  });
  expect(codesOf(await render(files, "--feature-gates=ALBGatewayAPI=true"))).toEqual(["UnsupportedValue"]);
  expect(
    codesOf(await render([gatewayClass({ controllerName: "example.com/mesh" }), gateway(), mirrored])),
  ).toEqual(["NothingChecked"]);
});

test("an object that cannot be read is an error only if it may be Albedo's", async () => {
  const old = { ...grpcRoute("rpc", []), apiVersion: "gateway.networking.k8s.io/v1alpha2" };
  const mesh = gateway("mesh", [HTTP], { gatewayClassName: "istio" });
  const shop = ingress("shop", { "/": "web" });
  expect(await render([shop, mesh, old], "--strict")).toMatchObject({
    code: 0,
    ignoredObjects: [{ object: "Gateway default/mesh" }, { object: "GRPCRoute default/rpc" }],
  });
  expect(await explain("http://shop.test/", [shop, old])).toMatchObject({ code: 0 });
  expect(codesOf(await render([mesh, old]))).toEqual(["NothingChecked"]);
  for (const files of [[old], [shop, gateway(), old]])
    expect(codesOf(await render(files))).toEqual(["UnknownApiVersion"]);
  expect(await explain("http://shop.test/", [gateway(), web, old])).toMatchObject({ code: 1 });
});

test("many warnings hide no later error", async () => {
  const unknown = Object.fromEntries(Array.from({ length: inputLimits.errors }, (_, at) => [`x${at}`, 1]));
  const old = { ...grpcRoute("rpc", []), apiVersion: "gateway.networking.k8s.io/v1alpha2" };
  const result = await render([gateway("main", [HTTP], unknown), old], "--validate=warn");
  expect([result.code, codesOf(result).includes("UnknownApiVersion")]).toEqual([1, true]);
});

test("the dry-run annotation hides nothing, and two Gateways cannot share a name", async () => {
  const annotations = { "gateway.k8s.aws/dry-run": "true" };
  const report = await render([gatewayClass(), gateway("main", [HTTP], { annotations }), web]);
  expect(report).toMatchObject({ code: 0, loadBalancers: [{ routes: ["HTTPRoute default/web"] }] });
  expect(report.assumedObjects).toMatchObject([{ reason: expect.stringContaining("dry-run") }]);

  const named = ["a", "b"].map((name) => gateway(name, [HTTP], { configuration: "alb" }));
  expect(
    codesOf(await render([...named, loadBalancerConfiguration("alb", { loadBalancerName: "one" })])),
  ).toEqual(["LoadBalancerNameConflict", "LoadBalancerNameConflict"]);
});

test("the files of a move from Ingress have no problem, although both sides name the same ALB", async () => {
  const report = await render([
    gatewayClass(),
    ingress(
      "shop",
      { "/": "web" },
      { "load-balancer-name": "shop", "albedo.ingress/hand-over-to": "default/main" },
    ),
    loadBalancerConfiguration("alb", { loadBalancerName: "shop" }),
    gateway("main", [HTTP], {
      configuration: "alb",
      annotations: { "albedo.ingress/adopt": "default/shop" },
    }),
    web,
  ]);
  expect(report).toMatchObject({
    diagnostics: [],
    assumedObjects: [{ reason: expect.stringContaining("group default/shop") }],
  });
});

test("explain names the listener, the route and the field, and says why another route misses", async () => {
  const objects = [
    gateway("main", [HTTP, withHost(HTTP, "admin.example.com", "admin")]),
    httpRoute("web", { "/": "web", "/api": "api" }, { parentRefs: [{ name: "main", sectionName: "http" }] }),
  ];
  expect(await explain("shop.example.com/apis", objects)).toMatchObject({
    gateway: "default/main",
    gatewayListener: { name: "http", field: "spec.listeners[0]", file: "in.yaml" },
    route: "HTTPRoute default/web",
    ingress: null,
    rule: { field: "spec.rules[0].matches[0]", line: expect.any(Number) },
    backends: ["default/web:80"],
    nearMisses: [
      { field: "spec.rules[1].matches[0]", reason: expect.stringContaining("whole path segments") },
    ],
  });
  expect(await explain("admin.example.com/", objects, "--group", "gateway:default/main")).toMatchObject({
    gatewayListener: { name: "admin" },
    route: null,
    outcome: { status: 404 },
    nearMisses: [{ reason: expect.stringContaining("belongs to listener admin") }],
  });
  const { stdout } = await runOn(explainCommand, [...objects, gateway("twin")], "admin.example.com/");
  expect(stdout).not.toMatch(RAW_ID);
});

test("explain follows a gRPC call to its certificate and backend, and tells why a rule answers with an error", async () => {
  expect(await explain("rpc.example.com/shop.Cart/Add", ALL_KINDS, "--grpc")).toMatchObject({
    route: "GRPCRoute default/cart",
    gatewayListener: { object: "ListenerSet default/tls" },
    certificates: [{ use: "presented", isOwn: true }],
    backends: ["rpc/cart:80"],
  });
  expect((await explain("https://rpc.example.com/shop.Cart/Add", ALL_KINDS)).outcome.mismatch).toContain(
    "--grpc",
  );

  const half = { backendRefs: [backendRef("other"), backendRef("web", { port: 99 })] };
  const answer = await explain("a.example.com/", [gateway(), httpRoute("web", { "/": half }), app("web")[1]]);
  expect(answer).toMatchObject({
    backends: ["default/other:80"],
    diagnostics: [{ code: "BackendNotFound" }],
  });
  expect(answer.outcome.destinations).toContainEqual(
    expect.objectContaining({ isUnresolved: true, percent: 50 }),
  );
});
