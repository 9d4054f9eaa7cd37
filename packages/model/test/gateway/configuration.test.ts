// The fields of the three configuration kinds, how they merge, and the names that follow from them.
import { describe, expect, test } from "vitest";
import { sourcesOn } from "../../src/routing/request.ts";
import { behind, checked, COGNITO, configured, OIDC, SERVICES, TLS, to } from "./checked.ts";
import {
  backendRef,
  certificate,
  codes,
  errors,
  gateway,
  gatewayClass,
  grant,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  inNamespace,
  lands,
  loadBalancerConfiguration,
  results,
  routed,
  ruleConfiguration,
  secret,
  service,
  targetGroupConfiguration,
  warnings,
  withMetadata,
} from "./fixtures.ts";

const list = (map) => Object.entries(map).map(([key, value]) => ({ key, value }));
const WEB_ACL = "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/a/1";
const TRUST_STORE = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:truststore/ca/1";
const FACTS = { facts: { trustStores: { value: [{ name: "ca", arn: TRUST_STORE }] } } };
const on443 = (entry) => ({
  listenerConfigurations: [{ protocolPort: "HTTPS:443", defaultCertificate: certificate("main"), ...entry }],
});
const ofClass = (spec) => [
  gatewayClass({
    parametersRef: {
      group: "gateway.k8s.aws",
      kind: "LoadBalancerConfiguration",
      namespace: "ops",
      name: "class",
    },
  }),
  ...inNamespace("ops", loadBalancerConfiguration("class", spec)),
];

describe("names", () => {
  test("equal LBC's", () => {
    const parentRefs = [{ name: "my-gw", namespace: "my-gw-ns" }];
    const backendRefs = [backendRef("my-svc", { namespace: "my-svc-ns" })];
    const listener = { ...HTTP, allowedRoutes: { namespaces: { from: "All" } } };
    const { spec } = checked(
      [
        withMetadata(gateway("my-gw", [listener]), { namespace: "my-gw-ns", uid: "my-uid" }),
        ...inNamespace("my-route-ns", httpRoute("my-route", [{ backendRefs }], { parentRefs })),
        ...inNamespace(
          "my-svc-ns",
          service("my-svc", { type: "NodePort", ports: [{ port: 80, targetPort: "web", nodePort: 8080 }] }),
          grant("HTTPRoute", "my-route-ns"),
        ),
      ],
      { settings: { clusterName: "my-cluster", defaultTargetType: "instance" } },
    );
    expect([spec.loadBalancer.name, spec.securityGroup.name]).toEqual([
      "k8s-mygwns-mygw-4d7af7dcbd",
      "k8s-mygwns-mygw-58d95411c1",
    ]);
    expect(spec.targetGroups).toMatchObject([
      {
        name: "k8s-myrouten-myroute-224f4b6ea6",
        id: "my-gw-ns/my-gw:my-route-ns-my-route:HTTPRoute-my-svc-ns-my-svc:web",
        port: 8080,
      },
    ]);
  });

  test.each([
    [4, 253],
    [253, 4],
    [200, 20],
  ])("of %i and %i characters fit a tag, and keep their owners", (ofGateway, ofRoute) => {
    const [name, route] = ["g".repeat(ofGateway), "r".repeat(ofRoute)];
    const { spec, stack } = checked([
      gateway(name),
      ...SERVICES,
      httpRoute(route, [to("web", "api")], { parentRefs: [{ name }] }),
    ]);
    const ids = spec.targetGroups.map(({ id }) => id);
    expect(new Set(ids).size).toBe(2);
    for (const id of ids) {
      expect([stack.source.ownership.isTargetGroupId(id), stack.possibleOwnersOf(id)]).toEqual([
        true,
        [`ns/HTTPRoute/${route}`],
      ]);
    }
    expect(ids.map((id) => stack.backendOf(`ns/HTTPRoute/${route}`, id).service)).toEqual(["web", "api"]);
    expect(stack.id.replace("/Gateway", "").length).toBeLessThanOrEqual(256);
    expect(stack.approvalCommand(stack.id, "t")).toContain(` ${name} -n ns `);
    const [error] = errors(checked([gateway(name, [HTTP], { addresses: [{ value: "10.0.0.1" }] })]));
    expect(error).toContain(`Gateway ns/${name}, spec.addresses: `);
  });

  test("two Services never share a target group because their names join alike", () => {
    const backendRefs = [backendRef("b-c", { namespace: "a" }), backendRef("c", { namespace: "a-b" })];
    const services = backendRefs.flatMap(({ namespace, name }) =>
      inNamespace(namespace, service(name), grant("HTTPRoute", "ns")),
    );
    const result = checked([gateway(), ...services, httpRoute("web", [{ backendRefs }])]);
    expect([codes(result), result.spec.targetGroups]).toEqual([["TargetGroupConflict"], []]);
  });
});

describe("LoadBalancerConfiguration", () => {
  const build = (spec, ...more) => checked([...configured(spec), ...more], FACTS);
  const declared = (attributes) => ({ attributes: { declared: attributes } });

  test.each([
    [
      {},
      {
        scheme: "internal",
        ipAddressType: "ipv4",
        subnets: ["subnet-a", "subnet-b"],
        securityGroups: ["managed", "backend"],
      },
    ],
    [{ loadBalancerName: "shop" }, { name: "shop" }],
    [{ scheme: "internet-facing" }, { scheme: "internet-facing", subnets: ["subnet-pa", "subnet-pb"] }],
    [{ ipAddressType: "dualstack" }, { ipAddressType: "dualstack" }],
    [{ customerOwnedIpv4Pool: "ipv4pool-coip-1" }, { customerOwnedIpv4Pool: "ipv4pool-coip-1" }],
    [{ ipv4IPAMPoolId: "ipam-pool-1" }, { ipamPool: "ipam-pool-1" }],
    [
      { loadBalancerSubnetsSelector: { Name: ["public-a", "public-b"] } },
      { subnets: ["subnet-pa", "subnet-pb"] },
    ],
    [
      {
        loadBalancerSubnets: [{ identifier: "public-a" }, { identifier: "subnet-b" }],
        loadBalancerSubnetsSelector: { Name: ["private"] },
      },
      { subnets: ["subnet-pa", "subnet-b"] },
    ],
    [{ loadBalancerSubnets: [{}, {}] }, { subnets: ["subnet-a", "subnet-b"] }],
    [{ securityGroups: ["sg-3"] }, { securityGroups: [{ id: "sg-3" }] }],
    [
      { securityGroups: ["sg-3"], manageBackendSecurityGroupRules: true },
      { securityGroups: [{ id: "sg-3" }, "backend"] },
    ],
    [
      { loadBalancerAttributes: list({ "idle_timeout.timeout_seconds": "90" }) },
      declared({ "idle_timeout.timeout_seconds": "90" }),
    ],
    [{ tags: { team: "a b" } }, { tags: { team: "a b" } }],
    [{ wafV2: { webACL: WEB_ACL } }, { webAcl: WEB_ACL }],
    [{ shieldConfiguration: { enabled: true } }, { shield: true }],
    [{ minimumLoadBalancerCapacity: { capacityUnits: 100 } }, { capacityUnits: 100 }],
    [
      { disableSecurityGroup: true, enforceSecurityGroupInboundRulesOnPrivateLinkTraffic: "on" },
      { securityGroups: ["managed", "backend"] },
    ],
    [
      {
        listenerConfigurations: [
          ...on443().listenerConfigurations,
          { protocolPort: "UDP:443", quicEnabled: true },
        ],
      },
      {},
    ],
  ])("%j", (spec, expected) => {
    const result = build(spec);
    expect(result.diagnostics).toEqual([]);
    expect(result.spec.loadBalancer).toMatchObject(expected);
  });

  test.each([
    [{}, ["0.0.0.0/0"], []],
    [{ ipAddressType: "dualstack" }, ["0.0.0.0/0", "::/0"], []],
    [{ sourceRanges: ["10.0.0.0/8"] }, ["10.0.0.0/8"], []],
    [{ securityGroupPrefixes: ["pl-1"] }, ["0.0.0.0/0", "pl-1"], ["OpenToEveryone"]],
    [{ securityGroupPrefixes: ["pl-1"], sourceRanges: [] }, ["pl-1"], []],
    [{ sourceRanges: [] }, [], []],
    [{ sourceRanges: ["10.0.0.0/8"], securityGroups: ["sg-3"] }, undefined, ["UnusedField"]],
  ])("%j admits %j on every port", (spec, sources, expected) => {
    const result = build(spec);
    expect([sourcesOn(result.spec, 80), sourcesOn(result.spec, 443), codes(result)]).toEqual([
      sources,
      sources,
      expected,
    ]);
  });

  test("enableICMP is for the source ranges", () => {
    const { spec } = build({
      enableICMP: true,
      sourceRanges: ["10.0.0.0/8"],
      securityGroupPrefixes: ["pl-1"],
    });
    expect(spec.securityGroup.icmpSources).toEqual(["10.0.0.0/8"]);
  });

  const CSP = { "routing.http.response.content_security_policy.header_value": "a 'b', c d=e" };
  test.each([
    [
      { certificates: ["z", "main", "a"].map(certificate) },
      { defaultCertificate: certificate("main"), certificates: ["main", "z", "a"].map(certificate) },
    ],
    [{ sslPolicy: "Strict-1" }, { sslPolicy: "Strict-1" }],
    [{ listenerAttributes: list(CSP) }, declared(CSP)],
    [{ mutualAuthentication: { mode: "passthrough" } }, { mutualAuthentication: { mode: "passthrough" } }],
    [
      {
        mutualAuthentication: {
          mode: "verify",
          trustStore: "ca",
          ignoreClientCertificateExpiry: true,
          advertiseTrustStoreCaNames: "on",
        },
      },
      {
        mutualAuthentication: {
          mode: "verify",
          trustStore: TRUST_STORE,
          ignoreClientCertificateExpiry: true,
          advertiseTrustStoreCaNames: "on",
        },
      },
    ],
    [{ alpnPolicy: "HTTP2Only", quicEnabled: false }, {}],
  ])("a listener's %j", (entry, expected) => {
    const result = build(on443(entry));
    expect([result.diagnostics, result.spec.listeners[1]]).toMatchObject([[], expected]);
  });

  test("an entry that fits no listener opens no port and stops nothing", () => {
    const unused = {
      protocolPort: "HTTPS:80",
      sslPolicy: "Other",
      mutualAuthentication: { mode: "verify", trustStore: "gone" },
    };
    const result = build({ listenerConfigurations: [...on443().listenerConfigurations, unused] });
    expect([errors(result), result.spec]).toEqual([[], build({}).spec]);
  });

  test.each([
    [{ scheme: "public" }, "scheme"],
    [{ loadBalancerSubnets: [{ identifier: "subnet-a" }, {}] }, "loadBalancerSubnets"],
    [{ loadBalancerSubnets: [{ identifier: "subnet-a" }] }, "loadBalancerSubnets"],
    ...["eipAllocation", "privateIPv4Allocation", "ipv6Allocation", "sourceNatIPv6Prefix"].map((name) => [
      { loadBalancerSubnets: [{ identifier: "subnet-a", [name]: "x" }] },
      `loadBalancerSubnets[0].${name}`,
    ]),
    [{ loadBalancerSubnetsSelector: { Name: ["none"] } }, "loadBalancerSubnetsSelector"],
    [{ securityGroups: ["gone"] }, "securityGroups"],
    [{ sourceRanges: ["10.0.0.0"] }, "sourceRanges[0]"],
    [{ sourceRanges: Array.from({ length: 31 }, (_, at) => `10.${at}.0.0/16`) }, "sourceRanges"],
    [{ loadBalancerAttributes: list({ "access_logs.s3.enabled": "true" }) }, "loadBalancerAttributes"],
    [{ tags: { "gateway.k8s.aws.alb/stack": "a/b" } }, "tags"],
    [on443({ quicEnabled: true }), "listenerConfigurations[0].quicEnabled"],
    [on443({ protocolPort: "HTTPS:70000" }), "listenerConfigurations[0].protocolPort"],
    [on443({ mutualAuthentication: { mode: "verify", trustStore: "gone" } }), "listenerConfigurations"],
    [{ defaultTargetGroupConfiguration: { name: "gone" } }, "defaultTargetGroupConfiguration.name"],
  ])("%j keeps the settings in force, and routes go on changing", (spec, field) => {
    const after = build({ tags: { a: "b" } });
    const facts = { ...FACTS.facts, vpcQuotas: { value: { inboundRules: 60 } } };
    const result = checked([...configured(spec), ...SERVICES, httpRoute("web", [to("web")])], {
      after,
      facts,
    });
    expect(errors(result)).toEqual([
      expect.stringContaining(`LoadBalancerConfiguration ns/alb, spec.${field as string}: `),
    ]);
    expect([result.spec.loadBalancer.tags, lands(result)]).toEqual([{ a: "b" }, "web"]);
  });

  test.each([
    [undefined, "class", "gateway"],
    ["prefer-gateway-class", "class", "gateway"],
    ["prefer-gateway", "gateway", "class"],
  ])("with mergingMode %s, the %s wins", (mergingMode, winner, loser) => {
    const specOf = (name) => ({
      loadBalancerName: name,
      tags: { both: name, [name]: "1" },
      loadBalancerAttributes: list({
        "idle_timeout.timeout_seconds": String(name.length),
        ...(name === loser && { "routing.http2.enabled": "false" }),
      }),
      securityGroupPrefixes: name === winner ? [] : ["pl-1"],
      minimumLoadBalancerCapacity: name === loser ? { capacityUnits: 100 } : undefined,
      listenerConfigurations: [
        {
          protocolPort: "HTTPS:443",
          defaultCertificate: certificate(name),
          sslPolicy: name === loser ? "Lost" : undefined,
        },
        ...(name === loser
          ? [
              {
                protocolPort: "HTTP:80",
                listenerAttributes: list({ "routing.http.response.server.enabled": "false" }),
              },
            ]
          : []),
      ],
    });
    // Only the class's mode counts.
    const own = {
      ...specOf("gateway"),
      mergingMode: winner === "class" ? "prefer-gateway" : "prefer-gateway-class",
    };
    const { spec } = build(own, ...ofClass({ ...specOf("class"), mergingMode }));
    expect(spec.loadBalancer).toMatchObject({
      name: winner,
      tags: { both: winner, class: "1", gateway: "1" },
      capacityUnits: 100,
      ...declared({
        "idle_timeout.timeout_seconds": String(winner.length),
        "routing.http2.enabled": "false",
      }),
    });
    expect(sourcesOn(spec, 80)).toEqual(["0.0.0.0/0"]);
    expect(spec.listeners).toMatchObject([
      { ...declared({ "routing.http.response.server.enabled": "false" }), tags: { both: winner } },
      { certificates: [certificate(winner)], sslPolicy: expect.not.stringMatching("Lost") },
    ]);
  });

  test("only the add-ons that are marked on the Gateway are undone", () => {
    const annotations = { "gateway.k8s.aws.addon.wafv2": "true", "gateway.k8s.aws.addon.shield": "false" };
    const { webAcl, shield, capacityUnits } = checked([gateway("main", [HTTP], { annotations })]).spec
      .loadBalancer;
    expect([webAcl, shield, capacityUnits]).toEqual([null, undefined, undefined]);
  });

  test.each([
    ["a trust store is missing", { trustStore: "gone" }, {}],
    ["another field is invalid", {}, { scheme: "public" }],
    [
      "AWS's rules refuse another field",
      {},
      { loadBalancerAttributes: list({ "access_logs.s3.enabled": "true" }) },
    ],
  ])("a new port does not open without its mutual TLS because %s", (_, change, more) => {
    const verify = (it) => on443({ mutualAuthentication: { mode: "verify", trustStore: "ca", ...it } });
    const after = checked(configured({}, [HTTP]));
    const result = checked(configured({ ...verify(change), ...more }), { after, ...FACTS });
    expect([lands(result), lands(result, "/", TLS)]).toEqual([404, "refused"]);
    expect(errors(result)).toContainEqual(
      expect.stringMatching(/listeners\[1\]: Port 443 .* This listener is not served/),
    );
    const { spec } = checked(configured(verify()), { after: result, ...FACTS });
    expect(spec.listeners[1].mutualAuthentication.mode).toBe("verify");
  });

  test("a new HTTPS port does not open while the configuration that may verify its clients is missing", () => {
    const after = checked(configured({}, [HTTP]));
    const listeners = [HTTP, HTTPS, { ...HTTP, name: "alt", port: 81 }];
    const result = checked([gateway("main", listeners, { configuration: "typo" })], { after });
    expect(result.spec.listeners.map(({ port }) => port)).toEqual([80, 81]);
  });
});

describe("TargetGroupConfiguration", () => {
  const WEB = service("web", {
    type: "NodePort",
    ports: [
      { name: "http", port: 80, targetPort: 8080, nodePort: 30_080 },
      { name: "admin", port: 90, targetPort: 9090, nodePort: 30_090 },
    ],
  });
  const ofWeb = (spec, name = "web") =>
    targetGroupConfiguration(name, { targetReference: { name: "web" }, ...spec });
  const build = (defaultConfiguration, route = httpRoute) =>
    checked([...configured({}, [HTTPS]), WEB, ofWeb({ defaultConfiguration }), route("web", [to("web")])]);
  const check = (healthCheckConfig, more) => ({ healthCheckConfig, ...more });
  const DEFAULT_CHECK = {
    protocol: "HTTP",
    port: "traffic-port",
    path: "/",
    successCodes: "200-399",
    intervalSeconds: 15,
    timeoutSeconds: 5,
    healthyThreshold: 3,
    unhealthyThreshold: 3,
  };
  const selector = { matchLabels: { a: "b" }, matchExpressions: [{ key: "c", operator: "Exists" }] };

  test.each([
    [
      {},
      {
        port: 8080,
        protocol: "HTTP",
        protocolVersion: "HTTP1",
        backend: { targetType: "ip", port: 80 },
        healthCheck: DEFAULT_CHECK,
      },
    ],
    [
      { targetType: "instance", nodeSelector: selector },
      { port: 30_080, backend: { nodeLabels: { a: "b" }, nodeExpressions: selector.matchExpressions } },
    ],
    [{ protocol: "HTTPS" }, { protocol: "HTTPS", healthCheck: { protocol: "HTTPS" } }],
    [{ protocolVersion: "HTTP2" }, { protocolVersion: "HTTP2" }],
    [{ protocolVersion: "GRPC" }, { healthCheck: { path: "/AWS.ALB/healthcheck", successCodes: "12" } }],
    [
      check({ matcher: { grpcCode: "0" } }, { protocolVersion: "GRPC" }),
      { healthCheck: { successCodes: "0" } },
    ],
    [
      check({
        healthCheckProtocol: "HTTPS",
        healthCheckPort: "81",
        healthCheckPath: "/up",
        healthCheckInterval: 30,
        healthCheckTimeout: 9,
        healthyThresholdCount: 4,
        unhealthyThresholdCount: 5,
        matcher: { httpCode: "204" },
      }),
      {
        healthCheck: {
          protocol: "HTTPS",
          port: 81,
          path: "/up",
          intervalSeconds: 30,
          timeoutSeconds: 9,
          healthyThreshold: 4,
          unhealthyThreshold: 5,
          successCodes: "204",
        },
      },
    ],
    [check({ healthCheckPort: "admin" }), { healthCheck: { port: 9090 } }],
    [check({ healthCheckPort: "admin" }, { targetType: "instance" }), { healthCheck: { port: 30_090 } }],
    [
      { targetGroupAttributes: list({ "slow_start.duration_seconds": "30" }) },
      { attributes: { declared: { "slow_start.duration_seconds": "30" } } },
    ],
    [
      { tags: { a: "b" }, enableMultiCluster: true },
      { tags: { a: "b" }, backend: { multiCluster: true } },
    ],
    [
      { targetGroupName: "shop", targetControlPort: 3000 },
      { name: "shop", controlPort: 3000 },
    ],
    [{ ipAddressType: "ipv6" }, { backend: { ipAddressType: "ipv4" } }],
  ])("%j", (properties, expected) => {
    const result = build(properties);
    expect([result.diagnostics, result.spec.targetGroups]).toMatchObject([[], [expected]]);
  });

  test.each([
    [{ protocol: "TCP" }, "TargetGroupConfiguration ns/web, spec.defaultConfiguration.protocol: "],
    [
      { nodeSelector: { matchExpressions: [{ key: "a", operator: "In" }] } },
      "spec.defaultConfiguration.nodeSelector: ",
    ],
    [check({ healthCheckTimeout: 15 }), "backendRefs[0]: healthCheckTimeout is 15"],
    [check({ healthCheckPort: "gone" }), "backendRefs[0]: healthCheckPort"],
    [check({ matcher: { httpCode: "500" } }), "from 200 to 499"],
    [{ targetType: "instance", targetControlPort: 3000 }, "only with ip targets"],
  ])("%j makes the rule invalid", (properties, expected) => {
    const result = build(properties);
    expect([lands(result, "/", TLS), errors(result)]).toEqual([500, [expect.stringContaining(expected)]]);
  });

  test.each([
    [grpcRoute, [HTTPS], undefined, "GRPC"],
    [httpRoute, [HTTPS], "kubernetes.io/h2c", "HTTP2"],
    [httpRoute, [HTTP, HTTPS], "kubernetes.io/h2c", "HTTP1"],
  ])(
    "the route's kind, its lowest port and appProtocol give the protocol version (%#)",
    (route, listeners, appProtocol, expected) => {
      const web = service("web", { ports: [{ port: 80, appProtocol }] });
      const { spec } = checked([...configured({}, listeners), web, route("web", [to("web")])]);
      expect(spec.targetGroups).toMatchObject([{ protocolVersion: expected }]);
    },
  );

  const entry = (tag, kind, namespace, name) => ({
    routeIdentifier: { kind, namespace, name },
    targetGroupProps: { tags: { entry: tag } },
  });
  test.each([
    [
      [
        entry("kind", "HTTPRoute"),
        entry("namespace", "HTTPRoute", "ns"),
        entry("name", "HTTPRoute", "ns", "web"),
      ],
      "name",
    ],
    [
      [
        entry("kind", "HTTPRoute"),
        entry("namespace", "HTTPRoute", "ns"),
        entry("name", "HTTPRoute", "ns", "api"),
      ],
      "namespace",
    ],
    [[entry("first", "HTTPRoute"), entry("second", "HTTPRoute"), entry("far", "HTTPRoute", "far")], "first"],
    [[entry("grpc", "GRPCRoute", "ns", "web")], "default"],
  ])("the closest entry of routeConfigurations counts (%#)", (routeConfigurations, expected) => {
    const configuration = ofWeb({
      defaultConfiguration: { tags: { entry: "default", kept: "1" } },
      routeConfigurations,
    });
    const { spec } = checked([gateway(), WEB, configuration, httpRoute("web", [to("web")])]);
    expect(spec.targetGroups[0].tags).toEqual({ entry: expected, kept: "1" });
  });

  test("a Service's goes over the defaults, and only the winning default's entries count", () => {
    const named = (name) => ({ defaultTargetGroupConfiguration: { name } });
    const defaults = (name, properties) =>
      targetGroupConfiguration(name, {
        defaultConfiguration: { tags: { both: name, [name]: "1" }, ...properties },
        routeConfigurations: [
          { routeIdentifier: { kind: "HTTPRoute" }, targetGroupProps: { tags: { [`entry-${name}`]: "1" } } },
        ],
      });
    const manifests = [
      ...ofClass(named("class")),
      ...inNamespace("ops", defaults("class", check({ healthCheckPath: "/lost" }))),
      ...configured(named("own")),
      WEB,
      ofWeb({ defaultConfiguration: check({ healthCheckInterval: 20 }, { tags: { service: "1" } }) }),
      httpRoute("web", [to("web")]),
    ];
    const after = checked([...manifests, defaults("own", { protocol: "HTTPS" })]);
    const [group] = after.spec.targetGroups;
    expect(group).toMatchObject({ protocol: "HTTPS", healthCheck: { path: "/", intervalSeconds: 20 } });
    expect(group.tags).toEqual({ both: "class", class: "1", own: "1", "entry-class": "1", service: "1" });

    for (const broken of [
      [],
      [ofWeb({ targetReference: { name: "api" } }, "own")],
      [defaults("own", { protocol: "TCP" })],
    ]) {
      const result = checked([...manifests, ...broken], { after });
      expect([results(result)["Gateway/main"], result.spec.targetGroups]).toEqual(["retained", [group]]);
    }
  });

  test("of two for one Service, the older counts", () => {
    const born = (name, year) =>
      withMetadata(ofWeb({ defaultConfiguration: { tags: { name } } }, name), {
        creationTimestamp: `${year}-01-01T00:00:00Z`,
      });
    const result = checked([gateway(), WEB, born("a", 2021), born("z", 2020), httpRoute("web", [to("web")])]);
    expect(result.spec.targetGroups[0].tags).toEqual({ name: "z" });
    expect(warnings(result)).toEqual([
      expect.stringContaining("TargetGroupConfiguration ns/a has no effect"),
    ]);
  });

  test("one targetGroupName cannot serve two target groups", () => {
    const base = [gateway(), WEB, ofWeb({ defaultConfiguration: { targetGroupName: "shop" } })];
    const twoPorts = httpRoute("z", [{ backendRefs: [backendRef("web"), backendRef("web", { port: 90 })] }]);
    expect(errors(checked([...base, twoPorts]))).toEqual([expect.stringContaining("target group name shop")]);

    const first = [...base, httpRoute("z", [to("web")])];
    const result = checked([...first, httpRoute("a", [to("web")])], { after: checked(first) });
    expect(results(result)).toMatchObject({ "HTTPRoute/z": "accepted", "HTTPRoute/a": "refused" });
    expect(errors(result)).toEqual([
      expect.stringMatching(/^HTTPRoute ns\/a, spec\.rules: .* HTTPRoute ns\/z .*routeConfigurations/),
    ]);
  });
});

describe("ListenerRuleConfiguration", () => {
  const REDIRECT = { type: "RequestRedirect", requestRedirect: { hostname: "b.test" } };
  const build = (spec, rule = {}) => {
    const { filters, ...rest } = behind("rule");
    return checked([
      ...configured({ tags: { alb: "1" } }, [HTTPS]),
      ...SERVICES,
      secret("oidc", { clientID: "id", clientSecret: "hush" }),
      ruleConfiguration("rule", spec),
      httpRoute("web", [{ ...rest, ...rule, filters: [...filters, ...(rule.filters ?? [])] }]),
    ]);
  };
  const oidc = (more) => ({ type: "authenticate-oidc", authenticateOIDCConfig: { ...OIDC, ...more } });
  const sticky = (config) => ({ type: "forward", forwardConfig: { targetGroupStickinessConfig: config } });
  const fixed = (config) => ({ type: "fixed-response", fixedResponseConfig: config });
  const FORWARD = { type: "forward" };
  const SESSION = {
    scope: "email",
    sessionCookieName: "s",
    sessionTimeout: 60,
    onUnauthenticatedRequest: "deny",
  };
  const JWT = {
    jwksEndpoint: "https://id.test/keys",
    issuer: "id",
    additionalClaims: [{ name: "aud", format: "single-string", values: ["a"] }],
  };

  test.each([
    [
      { type: "authenticate-cognito", authenticateCognitoConfig: COGNITO },
      [
        {
          ...COGNITO,
          scope: "openid",
          sessionCookieName: "AWSELBAuthSessionCookie",
          sessionTimeout: 604_800,
          onUnauthenticatedRequest: "authenticate",
        },
        FORWARD,
      ],
    ],
    [
      oidc({ ...SESSION, authenticationRequestExtraParams: { a: "b" }, useExistingClientSecret: true }),
      [
        {
          ...OIDC,
          ...SESSION,
          extraParams: { a: "b" },
          clientId: "id",
          secret: { namespace: "ns", name: "oidc" },
        },
        FORWARD,
      ],
    ],
    [
      { type: "jwt-validation", jwtValidationConfig: JWT },
      [{ type: "jwt-validation", jwksEndpoint: JWT.jwksEndpoint, issuer: "id" }, FORWARD],
    ],
    [sticky({ enabled: true }), [{ stickiness: { enabled: true, durationSeconds: 3600 } }]],
    [sticky({ durationSeconds: 5 }), [{ stickiness: { enabled: false } }]],
    [fixed({ statusCode: 403 }), [{ statusCode: "403", contentType: "text/plain" }], { filters: [REDIRECT] }],
    [
      fixed({ statusCode: 200, contentType: "text/html", messageBody: "Hi" }),
      [{ contentType: "text/html", body: "Hi" }],
    ],
    [
      { type: "redirect", redirectConfig: { query: "a=1" } },
      [{ host: "b.test", query: "a=1" }],
      { filters: [REDIRECT] },
    ],
    [{ type: "redirect", redirectConfig: {} }, [{ query: "#{query}" }], { filters: [REDIRECT] }],
  ])("%j", (action, expected, rule = {}) => {
    const result = build({ actions: [action] }, rule);
    expect([result.diagnostics, routed(result, "/", TLS).actions]).toMatchObject([[], expected]);
    expect(JSON.stringify([result.spec, result.accepted])).not.toContain("hush");
  });

  const limit = (matchIndexes) => ({
    conditions: [{ field: "source-ip", sourceIPConfig: { values: ["10.0.0.0/8"] }, matchIndexes }],
  });
  test.each([
    [{ actions: [oidc(), oidc()] }, "actions"],
    [{ actions: [sticky({}), fixed({ statusCode: 200 })] }, "actions"],
    [{ actions: [oidc({ secret: { name: "oidc", namespace: "far" } })] }, "actions"],
    [{ actions: [fixed({ statusCode: 302 })] }, "actions[0].fixedResponseConfig.statusCode"],
    [{ conditions: [{ field: "source-IP" }] }, "conditions[0].field"],
    [limit([]), "conditions[0].matchIndexes"],
    [{ tags: { "aws:a": "b" } }, "tags"],
  ])("%j makes the rule invalid", (spec, field) => {
    const result = build(spec);
    expect([lands(result, "/", TLS), errors(result)]).toEqual([
      500,
      [expect.stringContaining(`ListenerRuleConfiguration ns/rule, spec.${field}: `)],
    ]);
  });

  test.each([
    [undefined, [404, 404], []],
    [[1], ["web", 404], []],
    [[2], ["web", "web"], ["UnusedField"]],
  ])("a source condition for the matches %j", (matchIndexes, fromOutside, expected) => {
    const result = build(limit(matchIndexes), {
      matches: ["/a", "/b"].map((value) => ({ path: { value } })),
    });
    const from = (sourceIp) => ["/a", "/b"].map((path) => lands(result, path, { ...TLS, sourceIp }));
    expect([from("10.0.0.1"), from("192.0.2.1"), codes(result)]).toEqual([
      ["web", "web"],
      fromOutside,
      expected,
    ]);
  });

  test("each resource gets only its own configuration's tags", () => {
    const { spec } = build({ tags: { rule: "1" } });
    const [listener] = spec.listeners;
    expect(
      [spec.securityGroup, listener, listener.rules[0], spec.targetGroups[0]].map(({ tags }) => tags),
    ).toEqual([{ alb: "1" }, { alb: "1" }, { rule: "1" }, {}]);
  });
});
