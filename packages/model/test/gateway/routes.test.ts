// Matches, filters, order and weights, by where a request lands.
import { describe, expect, test } from "vitest";
import { withPlaceholders } from "../../src/spec/contribution.ts";
import { behind, bornIn, checked, configured, SERVICES, TLS, to } from "./checked.ts";
import {
  backendRef,
  codes,
  errors,
  gateway,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  inNamespace,
  lands,
  results,
  routed,
  rule,
  ruleConfiguration,
  service,
  warnings,
} from "./fixtures.ts";

const serving = (...routes) => checked([gateway(), ...SERVICES, ...routes]);
const servingTls = (...routes) => checked([...configured({}, [HTTPS]), ...SERVICES, ...routes]);
const path = (type, value) => ({ path: { type, value } });
const header = (name, value, type) => ({ name, value, type });
const withHeaders = (headers) => ["/", { headers }];

/** A request is a path, or a path and the rest. */
function expectMatching(result, hits, misses, common = {}) {
  const landing = (request) => {
    const [text, rest] = [request].flat();
    return lands(result, text, { ...common, ...rest });
  };
  expect(result.diagnostics).toEqual([]);
  expect(hits.map(landing)).toEqual(hits.map(() => "web"));
  expect(misses.map(landing)).toEqual(misses.map(() => 404));
}

test.each([
  ["nothing", {}, ["/", "/a/b"], []],
  ["a path with no type", { path: { value: "/a" } }, ["/a", "/a/b"], ["/ab"]],
  ["Exact", path("Exact", "/abc"), ["/abc", "/abc?x=1"], ["/abc/", "/Abc", "/abcd"]],
  ["PathPrefix", path("PathPrefix", "/abc"), ["/abc", "/abc/", "/abc/def"], ["/abcd", "/ABC", "/"]],
  ["PathPrefix with a last slash", path("PathPrefix", "/abc/"), ["/abc", "/abc/", "/abc/d"], ["/abcd"]],
  ["Exact with a star", path("Exact", "/a*"), ["/a*"], ["/a", "/ab", "/x/a*"]],
  ["PathPrefix with a star", path("PathPrefix", "/a*"), ["/a*", "/a*/b"], ["/ab", "/a*b", "/a/b"]],
  ["characters that no plain value takes", path("PathPrefix", "/a(1),%20"), ["/a(1),%20/b"], ["/a1,%20"]],
  ["RegularExpression", path("RegularExpression", "^/v[0-9]+$"), ["/v12"], ["/V12", "/v"]],
  ["a method", { method: "POST" }, [["/", { method: "POST" }]], ["/"]],
  [
    "all of its headers, whose names have no case",
    { headers: [header("A", "1"), header("b", "2")] },
    [withHeaders({ a: "1", B: "2" })],
    [withHeaders({ a: "1" }), withHeaders({ a: "1", b: "22" })],
  ],
  [
    "the first header of a name",
    { headers: [header("A", "1"), header("a", "2")] },
    [withHeaders({ a: "1" })],
    [withHeaders({ a: "2" })],
  ],
  [
    "a header's comma",
    { headers: [header("a", "1,2")] },
    [withHeaders({ a: "1,2" })],
    [withHeaders({ a: "1" })],
  ],
  [
    "a header's wildcards",
    { headers: [header("a", "*/?")] },
    [withHeaders({ a: "*/?" })],
    [withHeaders({ a: "a/b" }), withHeaders({ a: "x*/?" })],
  ],
  [
    "a header's regular expression",
    { headers: [header("a", "^v\\d$", "RegularExpression")] },
    [withHeaders({ a: "v1" })],
    [withHeaders({ a: "vx" })],
  ],
  [
    "all of its query parameters",
    { queryParams: [header("a", "1"), header("b", "2"), header("a", "3")] },
    ["/?b=2&a=1"],
    ["/?a=1", "/?a=3&b=2"],
  ],
  ["a query's wildcards", { queryParams: [header("a", "x*?")] }, ["/?a=x*%3F"], ["/?a=xyz", "/?a=x*z"]],
  [
    "five conditions, which take two ALB rules",
    {
      ...path("PathPrefix", "/a"),
      method: "GET",
      headers: ["a", "b"].map((it) => header(it, "1")),
      queryParams: [header("q", "1")],
    },
    ["/a?q=1", "/a/b?q=1"].map((it) => [it, { headers: { a: "1", b: "1" } }]),
    ["/a?q=1"],
  ],
])("an HTTPRoute matches by %s", (_, match, hits, misses) => {
  expectMatching(serving(httpRoute("web", [{ matches: [match], ...to("web") }])), hits, misses);
});

test.each([
  ["nothing", undefined, ["/a.B/C"], []],
  ["service and method", [{ method: { service: "a.B", method: "C" } }], ["/a.B/C"], ["/a.B/CD", "/axB/C"]],
  ["service", [{ method: { service: "a.B" } }], ["/a.B/C"], ["/a.BB/C"]],
  ["method", [{ method: { method: "C" } }], ["/a.B/C"], ["/a.B/DC"]],
  ["either match", [{ method: { method: "C" } }, { method: { method: "D" } }], ["/a/C", "/a/D"], ["/a/E"]],
  [
    "regular expressions",
    [{ method: { type: "RegularExpression", service: "^a\\.(B|X)$", method: "Get.*|List" } }],
    ["/a.B/GetIt", "/a.X/List"],
    ["/a.Y/List", "/a.B/Lists", "/za.B/List"],
  ],
  [
    "a header's regular expression",
    [{ headers: [header("v", "^[12]$", "RegularExpression")] }],
    [["/a/B", { headers: { v: "2" } }]],
    ["/a/B"],
  ],
])("a GRPCRoute matches by %s", (_, matches, hits, misses) => {
  expectMatching(servingTls(grpcRoute("rpc", [{ matches, ...to("web") }])), hits, misses, TLS);
});

test("rules are written as LBC writes them", () => {
  const { spec } = serving(
    httpRoute("web", { "/": "web", "/a/": "web" }, { hostnames: ["b.test", "a.test"] }),
  );
  const [{ rules, defaultActions }] = spec.listeners;
  expect(rules.map(({ conditions }) => conditions.flatMap(({ values }) => values).join(" "))).toEqual([
    "a.test /a /a/*",
    "b.test /a /a/*",
    "a.test /*",
    "b.test /*",
  ]);
  expect(rules[0].actions).toEqual([
    { type: "forward", targets: [{ targetGroup: spec.targetGroups[0].id, weight: 1 }] },
  ]);
  expect(defaultActions).toEqual([{ type: "fixed-response", statusCode: "404", contentType: "text/plain" }]);
});

describe("of two matches that take a request", () => {
  const request = { host: "a.b.shop.test", method: "GET", headers: { a: "1", b: "1" } };
  const one = [header("a", "1")];
  const two = [...one, header("b", "1")];
  test.each([
    [
      "an exact host beats a wildcard",
      { hostnames: ["a.b.shop.test"] },
      { hostnames: ["*.b.shop.test"], ...path("Exact", "/a/b") },
    ],
    [
      "a longer wildcard wins",
      { hostnames: ["*.b.shop.test"] },
      { hostnames: ["*.shop.test"], ...path("Exact", "/a/b") },
    ],
    ["a wildcard beats no host", { hostnames: ["*.test"] }, path("Exact", "/a/b")],
    ["Exact beats a prefix", path("Exact", "/a/b"), { ...path("PathPrefix", "/a/b/"), method: "GET" }],
    ["a prefix beats a regular expression", path("PathPrefix", "/"), path("RegularExpression", "^/a/b$")],
    ["a longer prefix wins", path("PathPrefix", "/a/b"), { ...path("PathPrefix", "/a"), method: "GET" }],
    ["a method beats headers", { method: "GET" }, { headers: two }],
    ["more headers win", { headers: two }, { headers: one, queryParams: two }],
    ["more query parameters win", { queryParams: two }, { queryParams: one }],
  ])("%s, whatever their age and name", (_, winner, loser) => {
    const routeOf = (name, { hostnames, ...match }, backend) =>
      httpRoute(name, [{ matches: [match], ...to(backend) }], { hostnames });
    const result = serving(
      bornIn(2021, routeOf("z", winner, "web")),
      bornIn(2020, routeOf("a", loser, "api")),
    );
    expect(lands(result, "/a/b?a=1&b=1", request)).toBe("web");
  });

  test("the older route wins, then the first by name, then the first rule", () => {
    const [a, z] = [httpRoute("a", { "/": "api" }), httpRoute("z", [to("web"), to("other")])];
    expect(lands(serving(bornIn(2021, a), bornIn(2020, z)))).toBe("web");
    expect(lands(serving(bornIn(2020, z), bornIn(2020, a)))).toBe("api");
  });

  test("a route from a file is the newest", () => {
    expect(lands(serving(httpRoute("a", { "/": "api" }), bornIn(2020, httpRoute("z", { "/": "web" }))))).toBe(
      "web",
    );
  });

  test("a gRPC service beats a method, which beats headers", () => {
    const result = servingTls(
      grpcRoute("rpc", [
        { matches: [{ headers: one }], ...to("other") },
        { matches: [{ method: { method: "LongMethod" } }], ...to("api") },
        { matches: [{ method: { service: "s" } }], ...to("web") },
      ]),
    );
    const landings = ["/s/LongMethod", "/t/LongMethod", "/t/M"].map((it) =>
      lands(result, it, { ...request, ...TLS }),
    );
    expect(landings).toEqual(["web", "api", "other"]);
  });
});

describe("listeners on one port", () => {
  const listeners = [
    { ...HTTP, name: "any" },
    { ...HTTP, name: "wide", hostname: "*.shop.test" },
    { ...HTTP, name: "exact", hostname: "a.shop.test" },
  ];
  const on = (sectionName, rules, hostnames) =>
    httpRoute(sectionName, rules, { parentRefs: [{ name: "main", sectionName }], hostnames });
  const build = (...routes) => checked([gateway("main", listeners), ...SERVICES, ...routes]);

  test("a request never falls through to a wider listener's route", () => {
    const result = build(
      on("any", { "/": "web" }),
      on("wide", { "/w": "api" }),
      on("exact", { "/e": "other" }),
    );
    const landings = (host) => ["/", "/w", "/e"].map((it) => lands(result, it, { host }));
    expect(["x.test", "b.c.shop.test", "a.shop.test", "shop.test"].map(landings)).toEqual([
      ["web", "web", "web"],
      [404, "api", 404],
      [404, 404, "other"],
      ["web", "web", "web"],
    ]);
  });

  test("a listener takes a rule only where a wider one follows", () => {
    const { spec } = build(on("exact", { "/e": "other" }), on("any", { "/": "web" }, ["x.test"]));
    expect(spec.listeners[0].rules).toHaveLength(2);
  });

  test("a route is told of a hostname that another listener takes", () => {
    const result = build(on("wide", { "/": "web" }, ["b.shop.test", "a.shop.test"]));
    expect(lands(result, "/", { host: "a.shop.test" })).toBe(404);
    expect(warnings(result)).toEqual([
      expect.stringMatching(/hostnames\[1\]: .*listener exact of Gateway ns\/main/),
    ]);
  });
});

describe("URLRewrite", () => {
  const seen = (prefix, urlRewrite, request) => {
    const filters = [{ type: "URLRewrite", urlRewrite }];
    return routed(serving(httpRoute("web", [rule(prefix, { filters, ...to("web") })])), request).request;
  };

  test.each([
    ["/old/x", "/old", "/new", "/new/x"],
    ["/old/x", "/old", "/new/", "/new/x"],
    ["/old/x", "/old/", "/new", "/new/x"],
    ["/old/x", "/old/", "/new/", "/new/x"],
    ["/old", "/old/", "/new", "/new"],
    ["/old/", "/old", "/new", "/new/"],
    ["/old/x", "/old", "", "/x"],
    ["/old/", "/old", "", "/"],
    ["/old", "/old", "", "/"],
    ["/old/", "/old", "/", "/"],
    ["/old?q=/old", "/old", "/", "/?q=/old"],
    ["/old/old?q=1", "/old", "/v1", "/v1/old?q=1"],
    ["/a", "/", "/x", "/x/a"],
    ["/a", "/", "/", "/a"],
    ["/a+(b)*/c", "/a+(b)*", "/x", "/x/c"],
  ])(
    "%s under the prefix %s, replaced by '%s', becomes %s",
    (request, prefix, replacePrefixMatch, expected) => {
      expect(seen(prefix, { path: { type: "ReplacePrefixMatch", replacePrefixMatch } }, request).path).toBe(
        expected,
      );
    },
  );

  test("a full path keeps the query, and a hostname replaces the Host header", () => {
    const rewrite = { hostname: "inner.test", path: { type: "ReplaceFullPath", replaceFullPath: "/new" } };
    expect(seen("/old", rewrite, "/old/x?q=1")).toMatchObject({ host: "inner.test", path: "/new?q=1" });
  });
});

describe("RequestRedirect", () => {
  const redirect = (requestRedirect) => ({ type: "RequestRedirect", requestRedirect });
  const SAME = {
    protocol: "#{protocol}",
    host: "#{host}",
    port: "#{port}",
    path: "/#{path}",
    query: "#{query}",
  };

  test.each([
    [{ hostname: "b.test" }, { host: "b.test" }],
    [
      { scheme: "https", statusCode: 301 },
      { protocol: "HTTPS", port: "443", statusCode: "HTTP_301" },
    ],
    [
      { scheme: "https", port: 8443 },
      { protocol: "HTTPS", port: "8443" },
    ],
    [
      { scheme: "http", hostname: "b.test" },
      { protocol: "HTTP", port: "80", host: "b.test" },
    ],
    [{ port: 8080 }, { port: "8080" }],
    [{ path: { type: "ReplaceFullPath", replaceFullPath: "/new" } }, { path: "/new" }],
  ])("%j beats the backends", (given, expected) => {
    const result = serving(httpRoute("web", [{ filters: [redirect(given)], ...to("web") }]));
    expect(routed(result).actions.map(withPlaceholders)).toEqual([
      { type: "redirect", statusCode: "HTTP_302", ...SAME, ...expected },
    ]);
    expect([result.diagnostics, result.spec.targetGroups]).toEqual([[], []]);
  });

  test("a new prefix is a rewrite before the redirect, with a warning", () => {
    const filters = [
      redirect({ hostname: "b.test", path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/new" } }),
    ];
    const result = serving(httpRoute("web", [rule("/old", { filters })]));
    const { actions, request } = routed(result, "/old/x");
    expect([actions[0].path, request.path, codes(result)]).toEqual([
      undefined,
      "/new/x",
      ["UndocumentedRedirect"],
    ]);
  });

  test("a redirect to HTTPS works on HTTP, although it would loop on the route's other port", () => {
    const result = checked([
      ...configured(),
      httpRoute("web", [{ filters: [redirect({ scheme: "https" })] }]),
    ]);
    expect([lands(result), lands(result, "/", TLS)]).toEqual(["redirect", 500]);
    expect(errors(result)).toEqual([expect.stringMatching(/On port 443 .* loop.* sectionName/)]);
  });
});

describe("backends", () => {
  const sharesOf = (result) =>
    routed(result).actions[0].targets.map(({ targetGroup, arn, weight }) => {
      const group = result.spec.targetGroups.find(({ id }) => id === targetGroup);
      return `${arn ?? (SERVICES.some((it) => it.metadata.name === group.backend.service) ? group.backend.service : "none")} ${weight}`;
    });
  const weighted = (weights) =>
    serving(
      httpRoute("web", [{ backendRefs: weights.map(([name, weight]) => backendRef(name, { weight })) }]),
    );

  test.each([
    ["default to 1", [["web"], ["api", 3]], ["web 1", "api 3"]],
    [
      "of 0 keep their target group",
      [
        ["web", 1],
        ["api", 0],
      ],
      ["web 1", "api 0"],
    ],
    [
      "are scaled down",
      [
        ["web", 1_000_000],
        ["api", 500_000],
        ["other", 1],
      ],
      ["web 999", "api 500", "other 1"],
    ],
    [
      "of one backend add up",
      [
        ["web", 600],
        ["api", 600],
        ["web", 600],
      ],
      ["web 999", "api 500"],
    ],
    [
      "of missing Services go to an empty target group",
      [
        ["web", 5],
        ["gone", 2],
        ["lost", 1],
      ],
      ["web 5", "none 3"],
    ],
    [
      "of 0 for a missing Service need none",
      [
        ["web", 5],
        ["gone", 0],
      ],
      ["web 5"],
    ],
  ])("weights %s", (_, weights, expected) => {
    expect(sharesOf(weighted(weights))).toEqual(expected);
  });

  test.each([
    ["no backend", [], []],
    ["only weights of 0", [backendRef("web", { weight: 0 })], []],
    ["a missing Service", [backendRef("gone")], ["BackendNotFound"]],
    ["a missing port", [backendRef("web", { port: 81 })], ["BackendNotFound"]],
    ["no port", [{ name: "web" }], ["BackendNotFound"]],
    ["an unknown kind", [backendRef("web", { kind: "Bucket" })], ["InvalidKind"]],
    ["another group's Service", [backendRef("web", { group: "x.test" })], ["InvalidKind"]],
    ["no grant", [backendRef("web", { namespace: "far" })], ["RefNotPermitted"]],
  ])("a rule with %s answers 500 at once, or 503 for gRPC", (_, backendRefs, expected) => {
    const base = [...configured({}, [HTTPS]), ...SERVICES, ...inNamespace("far", service("web"))];
    for (const [make, status] of [
      [httpRoute, 500],
      [grpcRoute, 503],
    ]) {
      const after = checked([...base, make("web", [to("web")])]);
      const result = checked([...base, make("web", [{ backendRefs }])], { after });
      expect([lands(result, "/", TLS), codes(result), errors(result)]).toEqual([status, expected, []]);
    }
  });

  test("TargetGroupName forwards to a target group that Albedo does not manage", () => {
    const arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/legacy/1";
    const build = (name) =>
      checked([gateway(), httpRoute("web", [{ backendRefs: [{ kind: "TargetGroupName", name }] }])], {
        facts: { targetGroups: { value: [{ name: "legacy", arn }] } },
      });
    expect([sharesOf(build("legacy")), build("legacy").spec.targetGroups]).toEqual([[`${arn} 1`], []]);
    expect(errors(build("legacx"))).toEqual([
      expect.stringMatching(/backendRefs\[0\]: .*Did you mean "legacy"/),
    ]);
    expect(lands(build("arn:nothing"))).toBe(500);
  });

  test("a missing ListenerRuleConfiguration drops the backends, and leaves a redirect", () => {
    const redirect = { type: "RequestRedirect", requestRedirect: { hostname: "b.test" } };
    const rules = { "/a": behind("gone"), "/b": { filters: [...behind("gone").filters, redirect] } };
    const result = serving(httpRoute("web", rules), ruleConfiguration("unused", {}));
    expect([lands(result, "/a"), lands(result, "/b"), errors(result)]).toEqual([500, "redirect", []]);
  });
});

test("a route that leaves is released, and its listener stays", () => {
  const result = checked([gateway()], { after: serving(httpRoute("web", { "/": "web" })) });
  expect([lands(result), results(result)["HTTPRoute/web"]]).toEqual([404, "released"]);
});
