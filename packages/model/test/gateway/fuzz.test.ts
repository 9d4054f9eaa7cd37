// Files and some CRDs validate nothing, so any field of a Gateway's objects may hold any value.
import fc from "fast-check";
import { expect, test } from "vitest";
import * as model from "../../src/index.ts";
import { anyText } from "../texts.ts";
import { behind, COGNITO, LOGINS, messagesOf, OIDC, SERVICES, to } from "./checked.ts";
import * as make from "./fixtures.ts";

const seed = Number(process.env.ALBEDO_FIRST_SEED ?? 0);
const numRuns = Math.max(40, Number(process.env.ALBEDO_SEEDS ?? 0));
const NOW = "2030-01-01T00:00:00Z";

const MAIN = { group: "gateway.networking.k8s.io", kind: "Gateway", namespace: "ns", name: "main" };
const selector = {
  matchLabels: { "kubernetes.io/metadata.name": "team" },
  matchExpressions: [{ key: "a", operator: "NotIn", values: ["b"] }],
};
const namespaces = { from: "Selector", selector };
const attribute = (key, value) => [{ key, value }];
const pair = { type: "Exact", name: "a", value: "1" };
const properties = {
  targetType: "ip",
  protocolVersion: "HTTP1",
  targetControlPort: 3000,
  healthCheckConfig: {
    healthCheckPort: "http",
    healthCheckPath: "/up",
    healthCheckInterval: 10,
    matcher: { httpCode: "200" },
  },
  targetGroupAttributes: attribute("deregistration_delay.timeout_seconds", "5"),
  nodeSelector: selector,
  tags: { a: "b" },
};

/** Valid together, and with nearly every field set. */
const MANIFESTS = JSON.parse(
  JSON.stringify([
    make.gatewayClass({
      parametersRef: {
        group: "gateway.k8s.aws",
        kind: "LoadBalancerConfiguration",
        namespace: "ns",
        name: "class",
      },
    }),
    make.loadBalancerConfiguration("class", {
      mergingMode: "prefer-gateway",
      loadBalancerSubnetsSelector: { Name: ["private"] },
      securityGroups: [],
    }),
    {
      ...make.gateway(
        "main",
        [
          { ...make.HTTP, ...make.FROM_ALL },
          {
            ...make.HTTPS,
            hostname: "*.shop.test",
            tls: { mode: "Terminate", certificateRefs: [{ kind: "Secret", name: "tls" }] },
            allowedRoutes: { kinds: [{ kind: "HTTPRoute" }, { kind: "GRPCRoute" }] },
          },
        ],
        {
          configuration: "alb",
          allowedListeners: { namespaces },
          addresses: [],
          tls: { frontend: { default: {}, perPort: [{ port: 443, tls: {} }] } },
          annotations: { "albedo.ingress/retire-grace": "1h" },
        },
      ),
      status: { addresses: [{ value: "main.elb.test" }] },
    },
    make.loadBalancerConfiguration("alb", {
      loadBalancerName: "shop",
      scheme: "internal",
      loadBalancerSubnets: [{ identifier: "subnet-a" }, { identifier: "subnet-b" }],
      sourceRanges: ["10.0.0.0/8"],
      securityGroupPrefixes: ["pl-1"],
      enableICMP: true,
      loadBalancerAttributes: attribute("idle_timeout.timeout_seconds", "90"),
      tags: { a: "b" },
      shieldConfiguration: { enabled: true },
      minimumLoadBalancerCapacity: { capacityUnits: 100 },
      defaultTargetGroupConfiguration: { name: "default" },
      listenerConfigurations: [
        {
          protocolPort: "HTTPS:443",
          certificates: [make.certificate("main")],
          sslPolicy: "Strict",
          listenerAttributes: attribute("routing.http.response.server.enabled", "false"),
          mutualAuthentication: { mode: "verify", trustStore: "ca" },
        },
      ],
    }),
    make.targetGroupConfiguration("default", { defaultConfiguration: { tags: { c: "d" } } }),
    make.targetGroupConfiguration("web", {
      targetReference: { group: "", kind: "Service", name: "web" },
      defaultConfiguration: properties,
      routeConfigurations: [
        {
          routeIdentifier: { kind: "HTTPRoute", namespace: "ns", name: "web" },
          targetGroupProps: { targetGroupName: "web" },
        },
      ],
    }),
    ...LOGINS,
    make.ruleConfiguration("page", {
      actions: [
        {
          type: "authenticate-cognito",
          authenticateCognitoConfig: {
            ...COGNITO,
            scope: "a",
            sessionTimeout: 5,
            authenticationRequestExtraParams: { a: "b" },
          },
        },
        { type: "fixed-response", fixedResponseConfig: { statusCode: 200, messageBody: "Hi" } },
      ],
      conditions: [{ field: "source-ip", sourceIPConfig: { values: ["10.0.0.0/8"] }, matchIndexes: [0] }],
      tags: { a: "b" },
    }),
    make.httpRoute(
      "web",
      [
        {
          matches: [
            {
              path: { type: "PathPrefix", value: "/a" },
              headers: [pair],
              queryParams: [pair],
              method: "GET",
            },
          ],
          filters: [
            {
              type: "URLRewrite",
              urlRewrite: {
                hostname: "b.test",
                path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/b" },
              },
            },
          ],
          backendRefs: [
            make.backendRef("web", { group: "", kind: "Service", weight: 2 }),
            make.backendRef("api"),
          ],
        },
        {
          filters: [
            {
              type: "RequestRedirect",
              requestRedirect: {
                scheme: "https",
                port: 8443,
                statusCode: 301,
                path: { type: "ReplaceFullPath", replaceFullPath: "/c" },
              },
            },
          ],
        },
      ],
      { hostnames: ["a.shop.test"], annotations: { "albedo.ingress/share-hosts": "team" } },
    ),
    make.httpRoute(
      "admin",
      { "/admin": behind("broken", "api"), "/page": behind("page"), "/in": behind("login", "api") },
      { parentRefs: [{ ...MAIN, sectionName: "https", port: 443 }] },
    ),
    make.grpcRoute("rpc", [
      { matches: [{ method: { type: "Exact", service: "s", method: "M" }, headers: [pair] }], ...to("api") },
    ]),
    make.grant("HTTPRoute", "team"),
    ...make.inNamespace(
      "team",
      make.listenerSet("set", [{ ...make.HTTP, hostname: "team.test", allowedRoutes: { namespaces } }], MAIN),
      make.httpRoute("app", [{ backendRefs: [make.backendRef("other", { namespace: "ns" })] }], {
        parentRefs: [{ kind: "ListenerSet", name: "set" }],
      }),
    ),
  ]),
);
const OTHERS = [...SERVICES, make.secret(OIDC.secret.name, { clientID: "id", clientSecret: "hush" })];
const OPTIONS = {
  imported: { "ns/tls": { arn: make.certificate("tls"), names: ["*.shop.test"] } },
  facts: {
    certificates: { value: [] },
    targetGroups: { value: [] },
    trustStores: {
      value: [{ name: "ca", arn: "arn:aws:elasticloadbalancing:eu-west-1:111122223333:truststore/ca/1" }],
    },
  },
};

/** Each place with the value that it has. The API server checks the rest of the metadata, whatever the CRD says. */
function placesIn(value, path) {
  const inner = typeof value === "object" ? Object.entries(value) : [];
  return [{ path, value }, ...inner.flatMap(([key, each]) => placesIn(each, [...path, key]))];
}
const PLACES = MANIFESTS.flatMap(({ spec, status, metadata }, at) => [
  ...placesIn(spec, [at, "spec"]),
  ...(status ? placesIn(status, [at, "status"]) : []),
  ...placesIn(metadata.annotations ?? {}, [at, "metadata", "annotations"]).slice(1),
]);
const ODD = [
  null,
  undefined,
  "",
  " ",
  "*",
  "/",
  "a/b",
  "__proto__",
  "constructor",
  0,
  -1,
  1.5,
  70_000,
  1e21,
  true,
  [],
  [null],
  [[]],
  {},
  { toString: 1 },
  { length: 1e9 },
];

const damage = fc.record({
  path: fc.constantFrom(...PLACES.map(({ path }) => path)),
  value: fc.oneof(
    fc.constantFrom(...ODD),
    fc.constantFrom(...PLACES.map(({ value }) => value)),
    fc.jsonValue({ maxDepth: 2 }),
    anyText,
  ),
});

function damaged(changes) {
  const all = structuredClone(MANIFESTS);
  for (const { path, value } of changes) {
    const holder = path.slice(0, -1).reduce((it, key) => it?.[key], all);
    if (typeof holder === "object" && holder !== null) holder[path.at(-1)] = structuredClone(value);
  }
  return JSON.parse(JSON.stringify([...all, ...OTHERS]));
}

function expectSound(manifests, after, hostOwnership) {
  const objects = make.objectsOf(manifests);
  model.classStatusOf(objects.gatewayClasses[0], objects.configurations, undefined, NOW);
  if (model.assignGateways(objects).size === 0) return;
  const options = { ...OPTIONS, settings: { hostOwnership } };
  const result = make.built(manifests, { ...options, after });
  const { group, report } = result;
  expect(result.spec !== undefined || make.errors(result).length > 0).toBe(true);
  expect(result.diagnostics.filter(({ message, fix }) => !message || !fix)).toEqual([]);
  expect(messagesOf(result).filter((it) => /\[object Object\]|\bundefined\b|\bNaN\b|hush/.test(it))).toEqual(
    [],
  );
  expect(make.built(manifests, { ...options, after: result }).spec).toEqual(result.spec);

  model.gatewayStatusOf(report, undefined, NOW);
  for (const { set } of group.sets) model.listenerSetStatusOf(set, report, undefined, NOW);
  for (const { route } of group.routes)
    model.routeParentsOf(route, { reports: [report], awaited: [] }, undefined, NOW);
  for (const uses of [model.oidcSecretsOf, model.tlsSecretsOfGateway, model.servicesOfGateway]) uses(group);
}

const sound = make.built(damaged([]), OPTIONS);

test("the objects are valid before they are damaged", () => {
  expect([make.errors(sound), sound.spec.targetGroups.length]).toEqual([[], 6]);
});

test("damaged objects give a spec or an error, and a record that can be read", () => {
  const changes = fc.array(damage, { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(changes, fc.boolean(), fc.constantFrom("off", "enforce"), (given, isEdit, hostOwnership) =>
      expectSound(damaged(given), isEdit ? sound : undefined, hostOwnership),
    ),
    { seed, numRuns },
  );
}, 3_600_000);

test.each([
  [
    make.httpRoute("web", [to("web")], { hostnames: "a.test" }),
    "HTTPRoute ns/web, spec.hostnames: This field is not a list.",
  ],
  [
    make.gateway("main", [make.HTTP], { infrastructure: "alb" }),
    "Gateway ns/main, spec.infrastructure: This field is not an object.",
  ],
  [
    make.gateway("main", [make.HTTP, { ...make.HTTP, port: 81 }]),
    "Gateway ns/main, spec.listeners: This field has two listeners with one name.",
  ],
  [
    make.gatewayClass({ parametersRef: "class" }),
    "GatewayClass alb, spec.parametersRef: This field is not an object.",
  ],
])("a field that cannot be read is an error, and serves nothing (%#)", (manifest, expected) => {
  const others = [make.gateway(), make.httpRoute("web", [to("web")])].filter(
    ({ kind }) => kind !== manifest.kind,
  );
  const result = make.built([manifest, ...others, ...SERVICES]);
  expect([make.errors(result), make.lands(result)]).toEqual([
    [expect.stringContaining(expected)],
    expect.not.stringMatching("web"),
  ]);
});
