// What one namespace can do to another's routes and to the Gateway, and what each is told.
import { describe, expect, test } from "vitest";
import { externalEndpointsOf, projectService } from "../../src/index.ts";
import { notBuilt } from "../../src/targets/gates.ts";
import { checked, configured, messagesOf, RETRY, SERVICES, TLS, to } from "./checked.ts";
import {
  alb,
  backendRef,
  built,
  codes,
  configuredBy,
  errors,
  FROM_ALL,
  gateway,
  gatewayClass,
  grant,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  inNamespace,
  lands,
  listenerSet,
  results,
  rule,
  ruleConfiguration,
  service,
  withMetadata,
} from "./fixtures.ts";

const MAIN = { name: "main", namespace: "ns" };
const SHARED = { ...HTTP, ...FROM_ALL };
const ANY_SET = { allowedListeners: { namespaces: { from: "All" } } };
const INVALID = { annotations: { "albedo.ingress/share-hosts": "=" } };
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const ofTeam = (rules, more, name = "app") =>
  inNamespace("team", service("own"), httpRoute(name, rules, { parentRefs: [MAIN], ...more }));

describe("a route that only keeps its recorded version", () => {
  const selected = {
    ...HTTP,
    allowedRoutes: { namespaces: { from: "Selector", selector: { matchLabels: { a: "b" } } } },
  };
  const labelled = (labels) => ({ kind: "Namespace", metadata: { name: "team", labels } });
  const arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/legacy/1";
  const rules = {
    "/web": { backendRefs: [backendRef("web", { namespace: "ns" })] },
    "/legacy": { backendRefs: [{ kind: "TargetGroupName", name: "legacy" }] },
    "/own": "own",
  };
  const permissions = {
    listeners: [selected, { ...SHARED, name: "alt", port: 81 }],
    namespace: labelled({ a: "b" }),
    service: grant("HTTPRoute", "team"),
    targetGroup: grant("HTTPRoute", "team", "TargetGroupName", "second"),
  };
  const build = (change, extra, after) => {
    const { listeners, ...others } = { ...permissions, ...change };
    return checked(
      [gateway("main", listeners), ...SERVICES, ...Object.values(others), ...ofTeam({ ...rules, ...extra })],
      {
        after,
        facts: { targetGroups: { value: [{ name: "legacy", arn }] } },
      },
    );
  };
  const answerOf = ({ spec }, path) =>
    spec.listeners[0].rules.find((it) => it.conditions.at(-1).values.includes(path))?.actions[0].statusCode ??
    (spec.listeners[0].rules.some((it) => it.conditions.at(-1).values.includes(path)) ? "served" : "gone");
  const named = (name) => ({
    ...permissions.service,
    spec: { ...permissions.service.spec, to: [{ group: "", kind: "Service", name }] },
  });
  const GONE = ["gone", "gone", "gone"];

  test.each([
    ["nothing while its grant names the Service", { service: named("web") }, ["served", "served", "served"]],
    ["a Service that the grant no longer names", { service: named("api") }, ["500", "served", "served"]],
    [
      "a Service that is granted to another kind",
      { service: grant("GRPCRoute", "team") },
      ["500", "served", "served"],
    ],
    ["a target group with no grant", { targetGroup: [] }, ["served", "500", "served"]],
    ["a listener that no longer selects its namespace", { namespace: labelled({}) }, GONE],
    [
      "a listener that gets a hostname",
      { listeners: [{ ...selected, hostname: "a.test" }, permissions.listeners[1]] },
      GONE,
    ],
  ])("loses %s", (_, change, expected) => {
    const result = build(change, { "/bad": { ...RETRY, ...to("own") } }, build({}));
    expect(results(result)["HTTPRoute/app"]).toBe("retained");
    expect(Object.keys(rules).map((path) => answerOf(result, path))).toEqual(expected);
    expect(lands(result, "/own", { port: 81 })).toBe("own");
    expect(result.spec.targetGroups.some(({ backend }) => backend.service === "web")).toBe(
      !("service" in change) || expected[0] === "served",
    );
  });
});

test("a route's unmanaged attributes are only those of its own target groups", () => {
  const annotations = {
    "albedo.ingress/unmanaged-attributes": "deletion_protection.enabled,routing.*,slow_start.*",
  };
  const loadBalancerAttributes = [{ key: "deletion_protection.enabled", value: "true" }];
  const base = configured({ loadBalancerAttributes }, [SHARED]);
  const [plain, result] = [{}, { annotations }].map((more) =>
    checked([...base, ...ofTeam([to("own")], more)]),
  );
  expect(result.spec.loadBalancer).toEqual(plain.spec.loadBalancer);
  expect(result.spec.listeners).toEqual(plain.spec.listeners);
  expect(result.spec.targetGroups[0].attributes.defaults).not.toHaveProperty(["slow_start.duration_seconds"]);
});

test("the kept versions of a ListenerSet and its routes cannot keep the Gateway off a port", () => {
  const parentRefs = [{ kind: "ListenerSet", name: "set" }];
  const team = (port, more) =>
    inNamespace(
      "team",
      service("own"),
      listenerSet("set", [{ ...HTTP, port }], MAIN),
      httpRoute("app", [to("own")], { parentRefs, ...more }),
      httpRoute("empty", [], { parentRefs, ...more }),
    );
  const after = checked([...configured({}, [HTTP], ANY_SET), ...team(443)]);
  const waiting = new Set(["team/ListenerSet/set/http"]);
  const result = checked([...configured({}, [HTTP, HTTPS], ANY_SET), ...team(81, INVALID)], {
    after,
    waiting,
  });
  expect(results(result)).toMatchObject({ "Gateway/main/https": "accepted", "HTTPRoute/app": "retained" });
  expect([result.spec.listeners.at(-1).protocol, lands(result, "/", TLS)]).toEqual(["HTTPS", 404]);
});

describe("a namespace's routes leave room to read another's", () => {
  const base = [gateway("main", [SHARED]), ...SERVICES];
  const withNewcomer = (routes, after) =>
    built([...base, ...routes, httpRoute("new", { "/new": "web" })], { after });

  test("although they are served, and grow past what is read", () => {
    const routes = (count, make) => times(count, (at) => ofTeam([make(at)], {}, `r${at}`)).flat();
    const after = built([...base, ...routes(40, (at) => rule(`/${at}`, {}))]);
    // Many sizes, so that they could use up the last of the room. The rules are invalid, and so take none of the record.
    const grown = routes(40, (at) => ({ matches: times(at < 20 ? 300 : 1, () => ({})), ...RETRY }));
    const result = withNewcomer(grown, after);
    expect([lands(result, "/new"), lands(result, "/0")]).toEqual(["web", 500]);
    expect(new Set(codes(result))).toEqual(new Set(["TooLarge", "UnsupportedValue"]));
  });

  test("although each of their rules would copy a huge configuration", () => {
    const huge = ruleConfiguration("huge", { tags: { a: "x".repeat(1_000_000) } });
    const rules = [
      { matches: times(900, (at) => ({ path: { value: `/${at}` } })), filters: [configuredBy("huge")] },
    ];
    const result = withNewcomer([...ofTeam(rules), ...inNamespace("team", huge)]);
    expect([lands(result, "/new"), codes(result)]).toEqual(["web", ["TooLarge"]]);
  });
});

test("one namespace's ListenerSets leave room for another's", () => {
  const listeners = (name) =>
    times(64, (at) => ({ ...HTTP, name: `l${at}`, hostname: `l${at}.${name}.test` }));
  const many = inNamespace(
    "team",
    times(4, (at) => listenerSet(`s${at}`, listeners(`s${at}`), MAIN)),
  );
  const base = [gateway("main", [HTTP], ANY_SET), ...many];
  const late = inNamespace("z", listenerSet("late", [{ ...HTTP, hostname: "z.test" }], MAIN));
  const result = built([...base, ...late], { after: built(base) });
  expect(results(result)["ListenerSet/late/http"]).toBe("accepted");
  expect(errors(result)).toEqual(
    times(7, () => expect.stringMatching(/^ListenerSet team\/s3, spec\.listeners\[\d+\]: .* over 250/)),
  );
});

describe("the model's own checks speak of Gateways", () => {
  const base = [
    gateway("main", [SHARED], ANY_SET),
    ...SERVICES,
    httpRoute("web", { "/": "web" }, { hostnames: ["a.test"] }),
  ];
  const after = checked(base);
  const quotas = (value) => ({ facts: { quotas: { value } } });
  const set = (count) =>
    inNamespace(
      "team",
      listenerSet(
        "set",
        times(count, (at) => ({ ...HTTP, name: `l${at}`, port: 1000 + at })),
        MAIN,
      ),
    );
  const paths = (count) => [{ matches: times(count, (at) => ({ path: { value: `/${at}` } })), ...to("own") }];
  const hostnames = times(16, (at) => `h${at}.test`);
  const ipv6 = inNamespace("team", service("six", { ipFamilies: ["IPv6"] }));

  test.each([
    [
      ofTeam(paths(2)),
      quotas({ rules: 2 }),
      /^HTTPRoute team\/app, spec: The ALB of Gateway ns\/main would have 3 rules.* another Gateway\. This HTTPRoute is not/,
    ],
    [
      ofTeam(paths(1)),
      quotas({ targetGroups: 1 }),
      /^HTTPRoute team\/app, spec: .* 2 target groups.* Move some routes or listeners/,
    ],
    [
      set(1),
      quotas({ listeners: 1 }),
      /^ListenerSet team\/set, spec\.listeners\[0\]: .* 2 listeners.* This listener is not/,
    ],
    [
      set(100),
      {},
      /^ListenerSet team\/set, spec\.listeners\[\d+\]: .* the Gateway would listen on 101 ports/,
    ],
    [ofTeam(paths(63), { hostnames }), {}, /^HTTPRoute team\/app, spec\.rules: .* 1008 ALB rules/],
    [
      ofTeam(paths(62), { hostnames }, "r".repeat(200)),
      {},
      /^HTTPRoute team\/r+, spec: This HTTPRoute would take \d+ KiB of the Gateway's record/,
    ],
    [
      [...ofTeam([to("six")]), ...ipv6],
      {},
      /^HTTPRoute team\/app, spec: .* IPv6 .* Set ipAddressType of the LoadBalancerConfiguration/,
    ],
    [
      ofTeam(paths(1), { hostnames: ["a.test"] }),
      { settings: { hostOwnership: "enforce" } },
      /^HTTPRoute team\/app, spec\.hostnames: The host "a.test" belongs to namespace ns/,
    ],
  ])("and refuse only the newcomer (%#)", (added, options, expected) => {
    const result = checked([...base, ...added], { after, ...options });
    expect(errors(result)).toEqual([expect.stringMatching(expected)]);
    expect(lands(result, "/0", { host: "a.test" })).toBe("web");
  });

  test("of two routes whose names join alike, the one in force keeps its target group", () => {
    const across = [{ backendRefs: [backendRef("web", { namespace: "ns" })] }];
    const routeOf = (namespace, name) => [
      ...inNamespace(namespace, httpRoute(name, across, { parentRefs: [MAIN] })),
      grant("HTTPRoute", namespace, "Service", namespace),
    ];
    const first = [...base, ...routeOf("a-b", "c")];
    expect(errors(checked([...first, ...routeOf("a", "b-c")], { after: checked(first) }))).toEqual([
      expect.stringMatching(
        /^HTTPRoute a\/b-c, metadata\.name: .* of HTTPRoute a-b\/c .* Rename this HTTPRoute/,
      ),
    ]);
  });

  test("a Gateway with no subnets is told so, and its routes are not", () => {
    const result = checked(base, { facts: { subnets: { value: [] } } });
    expect(errors(result)).toEqual([
      expect.stringMatching(/^Gateway ns\/main: .*set loadBalancerSubnets in a LoadBalancerConfiguration/),
    ]);
  });
});

describe("a new scheme", () => {
  const live = [alb()];
  const routes = (annotations) => [
    ...ofTeam([to("own")], { annotations }),
    ...SERVICES,
    grpcRoute("rpc", [], { annotations }),
  ];
  const build = (spec, { after, ofGateway, ofRoutes }) => {
    const [main, configuration] = configured(spec, [SHARED, HTTPS]);
    return checked([withMetadata(main, { annotations: ofGateway }), configuration, ...routes(ofRoutes)], {
      after,
      live,
    });
  };
  const after = build({}, {});
  const wanted = {
    scheme: "internet-facing",
    sourceRanges: ["10.0.0.0/8"],
    wafV2: { webACL: "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/a/1" },
  };
  const held = build(wanted, { after });
  const approval = { "albedo.ingress/approve": held.holds[0].token };

  test("is held, with its new guards in force", () => {
    expect(messagesOf(held)).toEqual([
      expect.stringContaining("kubectl annotate gateway.gateway.networking.k8s.io main -n ns"),
    ]);
    expect(held.spec.loadBalancer).toMatchObject({ scheme: "internal", webAcl: wanted.wafV2.webACL });
    expect(new Set(held.spec.securityGroup.inbound.map(({ source }) => source))).toEqual(
      new Set(["10.0.0.0/8"]),
    );
  });

  test("is approved on the Gateway alone", () => {
    const schemeWith = (annotations) =>
      build(wanted, { after: held, ...annotations }).spec.loadBalancer.scheme;
    expect([schemeWith({ ofRoutes: approval }), schemeWith({ ofGateway: approval })]).toEqual([
      "internal",
      "internet-facing",
    ]);
  });

  test("by a flag names the Gateway in every member's hold", () => {
    const { holds } = checked([gateway("main", [SHARED]), ...routes()], {
      after,
      live,
      settings: { defaultScheme: "internet-facing" },
    });
    expect(new Set(holds.map(({ message }) => /run: (.*) --overwrite/.exec(message)?.[1]))).toEqual(
      new Set(["kubectl annotate gateway.gateway.networking.k8s.io main -n ns"]),
    );
  });
});

test("messages about targets speak of Gateways", () => {
  const alias = projectService(service("alias", { type: "ExternalName", externalName: "web.far.svc" }));
  const backend = { namespace: "ns", service: "alias", port: 80, targetType: "ip" };
  const { refusal } = externalEndpointsOf(backend, { service: () => alias }, true, "ns/Gateway/main");
  expect(refusal.message).toMatch(/in the backendRef, and create a ReferenceGrant in far\.$/);
  expect(notBuilt("ns/Gateway/main").message).toMatch(/^The ALB of Gateway ns\/main /);
});

describe("a ListenerSet whose hostname is another namespace's host", () => {
  const owners = { annotations: { "albedo.ingress/host-owners": "*.a.test=team" } };
  const listed = withMetadata(gatewayClass(), owners);
  const parentRefs = [{ kind: "ListenerSet", name: "set" }];
  const ofRival = (hostname, withRoute) =>
    inNamespace(
      "rival",
      listenerSet("set", [{ ...HTTP, hostname }], MAIN),
      service("theirs"),
      withRoute ? httpRoute("app", { "/": "theirs" }, { parentRefs }) : [],
    );

  test.for([
    { mode: "enforce", served: "shop.a.test", taken: "shop.a.test", lands: "own" },
    { mode: "enforce", served: "shop.a.test", taken: "shop.a.test", withRoute: true, lands: "own" },
    { mode: "enforce", served: "shop.a.test", taken: "*.a.test", withRoute: true, lands: "own" },
    { mode: "enforce", served: "shop.a.test", taken: "shop.a.test", isKept: true, lands: "own" },
    { mode: "enforce", served: "*.a.test", taken: "shop.a.test", classes: [listed], lands: "own" },
    { mode: "warn", served: "shop.a.test", taken: "shop.a.test", withRoute: true, lands: "theirs" },
  ])("with $mode, a listener for $taken leaves the requests of $served with $lands (%$)", (row) => {
    const { mode, served, taken, withRoute, isKept, classes = [] } = row;
    const settings = { hostOwnership: mode };
    const objects = (more) => [
      ...classes,
      gateway("main", [SHARED], ANY_SET),
      ...ofTeam({ "/": "own" }, { hostnames: [served], ...more }),
    ];
    const after = built(objects(), { settings });
    const result = built([...objects(isKept && INVALID), ...ofRival(taken, withRoute)], { settings, after });
    expect(lands(result, "/", { host: "shop.a.test" })).toBe(row.lands);
  });
});
