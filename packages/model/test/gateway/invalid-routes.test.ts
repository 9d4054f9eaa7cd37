// What an ALB cannot do, and what is served meanwhile.
import { describe, expect, test } from "vitest";
import { behind, checked, configured, LOGINS, RETRY, SERVICES, TLS, to } from "./checked.ts";
import {
  backendRef,
  configuredBy,
  errors,
  gateway,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  lands,
  results,
  rule,
  ruleConfiguration,
  service,
  targetGroupConfiguration,
} from "./fixtures.ts";

const filtered = (type, config) => ({ filters: [{ type, [type[0].toLowerCase() + type.slice(1)]: config }] });
const redirect = (config) => filtered("RequestRedirect", config);
const rewrite = (urlRewrite) => ({ filters: [{ type: "URLRewrite", urlRewrite }] });
const fullPath = (replaceFullPath) => ({ path: { type: "ReplaceFullPath", replaceFullPath } });
const newPrefix = { path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/new" } };
const both = (...parts) => ({ filters: parts.flatMap(({ filters }) => filters) });
const matching = (match) => ({ matches: [{ path: { value: "/bad" }, ...match }] });
const pairs = (count) => Array.from({ length: count }, (_, at) => ({ name: `h${at}`, value: "1" }));
const ports = (count) => ({ backendRefs: pairs(count).map((_, at) => backendRef("many", { port: at + 1 })) });
const ofService = (name, defaultConfiguration) =>
  targetGroupConfiguration(name, { targetReference: { name }, defaultConfiguration });
const sourceIp = (value) => ({ field: "source-ip", sourceIPConfig: { values: [value] } });
const ELSEWHERE = { hostname: "b.test" };

const BASE = [
  ...configured({}, [HTTPS]),
  ...SERVICES,
  service("many", { ports: pairs(6).map(({ name }, at) => ({ name, port: at + 1 })) }),
  service("sticky"),
  ofService("sticky", { targetGroupAttributes: [{ key: "stickiness.enabled", value: "true" }] }),
  service("node"),
  ofService("node", { targetType: "instance" }),
  ruleConfiguration("sticky", {
    actions: [{ type: "forward", forwardConfig: { targetGroupStickinessConfig: { enabled: true } } }],
  }),
  ruleConfiguration("query", { actions: [{ type: "redirect", redirectConfig: { query: "a=1" } }] }),
  ruleConfiguration("sources", { conditions: ["10.0.0.0/8", "10.1.0.0/16"].map(sourceIp) }),
  ruleConfiguration("plain", {}),
  httpRoute("neighbour", { "/": "other" }),
];
const build = (bad, options) =>
  checked([...BASE, httpRoute("web", [rule("/good", "api"), { ...rule("/bad", "web"), ...bad }])], options);
const healthy = build({});

// Each row has the rule, the field and the fix that the error must name, and the rule with that fix.
const KEEP_THEIR_MATCH = [
  [filtered("RequestHeaderModifier", { remove: ["a"] }), "filters[0]", "Remove the filter", {}],
  [filtered("ResponseHeaderModifier", { remove: ["a"] }), "filters[0]", "listenerAttributes", {}],
  [{ filters: [{ type: "CORS", cors: {} }] }, "filters[0]", "Remove the filter", {}],
  [filtered("RequestMirror", { backendRef: backendRef("api") }), "filters[0]", "Remove the filter", {}],
  [filtered("Future", {}), "filters[0].type", '"URLRewrite"', rewrite(ELSEWHERE)],
  [
    filtered("ExtensionRef", { group: "x.test", kind: "Waf", name: "a" }),
    "filters[0].extensionRef",
    "Name a ListenerRuleConfiguration",
    behind("plain"),
  ],
  [both(behind("plain"), behind("sticky")), "filters[1]", "Keep one", behind("plain")],
  [both(redirect(ELSEWHERE), rewrite(ELSEWHERE)), "filters[1]", "Keep one", rewrite(ELSEWHERE)],
  [{ timeouts: { request: "5s" } }, "timeouts", "idle_timeout.timeout_seconds", {}],
  [{ retry: {} }, "retry", "Remove it", {}],
  [{ sessionPersistence: {} }, "sessionPersistence", "stickiness.enabled", to("sticky")],
  [
    { backendRefs: [backendRef("web", rewrite(ELSEWHERE))] },
    "backendRefs[0].filters",
    "a rule of its own",
    rewrite(ELSEWHERE),
  ],
  ...[303, 307, 308].map((statusCode) => [
    redirect({ ...ELSEWHERE, statusCode }),
    "filters[0].requestRedirect.statusCode",
    "Use 301 or 302",
    redirect({ ...ELSEWHERE, statusCode: 301 }),
  ]),
  [redirect({ scheme: "http" }), "filters", "HTTPS, on port 443, to HTTP", redirect(ELSEWHERE)],
  [redirect({}), "filters", "change one of those", redirect({ port: 8443 })],
  [redirect(newPrefix), "filters", "change one of those", redirect({ ...newPrefix, ...ELSEWHERE })],
  [
    redirect(fullPath("/a*")),
    "filters[0].requestRedirect.path.replaceFullPath",
    "no #, * or ?",
    redirect(fullPath("/a")),
  ],
  [
    rewrite(fullPath("/$1")),
    "filters[0].urlRewrite.path.replaceFullPath",
    "has no $",
    rewrite(fullPath("/1")),
  ],
  [
    { ...rewrite(newPrefix), ...matching({ path: { type: "Exact", value: "/bad" } }) },
    "filters[0]",
    "Use PathPrefix",
    rewrite(newPrefix),
  ],
  [behind("query"), "filters", "Add that filter", both(behind("query"), redirect(ELSEWHERE))],
  [ports(6), "backendRefs", "Name fewer", ports(5)],
  [
    to("sticky", "web"),
    "backendRefs",
    "targetGroupStickinessConfig",
    { ...behind("sticky"), ...to("sticky", "web") },
  ],
  [
    to("sticky", "gone"),
    "backendRefs",
    "targetGroupStickinessConfig",
    { ...behind("sticky"), ...to("sticky", "gone") },
  ],
  [to("node"), "backendRefs[0]", "set targetType to ip", to("web")],
  [behind("sources"), "matches[0]", "Make them one", behind("plain")],
];

const LOSE_THEIR_MATCH = [
  [
    matching({ queryParams: [{ type: "RegularExpression", name: "a", value: "." }] }),
    "matches[0].queryParams[0]",
    "Use the type Exact",
    matching({ queryParams: pairs(1) }),
  ],
  [matching({ headers: pairs(5) }), "matches[0]", "Use at most 5", matching({ headers: pairs(4) })],
  [
    matching({ headers: [{ name: "Host", value: "a.test" }] }),
    "matches[0].headers[0].name",
    "spec.hostnames",
    {},
  ],
  [
    matching({ headers: [{ name: "h".repeat(41), value: "1" }] }),
    "matches[0].headers[0].name",
    "up to 40",
    matching({ headers: [{ name: "h".repeat(40), value: "1" }] }),
  ],
  [
    matching({ headers: [{ name: "h", value: "v".repeat(129) }] }),
    "matches[0].headers[0].value",
    "1 to 128",
    matching({ headers: [{ name: "h", value: "v".repeat(128) }] }),
  ],
  [
    matching({ path: { value: `/${"a".repeat(126)}` } }),
    "matches[0].path",
    "a shorter value",
    matching({ path: { value: `/${"a".repeat(125)}` } }),
  ],
  [
    matching({ path: { type: "RegularExpression", value: "/(?!a)" } }),
    "matches[0].path",
    "RE2",
    matching({ path: { type: "RegularExpression", value: "/[^a]" } }),
  ],
  [matching({ path: { type: "Glob", value: "/a" } }), "matches[0].path.type", '"PathPrefix"', {}],
];

test.each([
  ...KEEP_THEIR_MATCH.map((row) => [...row, 500]),
  ...LOSE_THEIR_MATCH.map((row) => [...row, "other"]),
])("%j is refused alone", (bad, field, fix, fixed, landing) => {
  const landings = (result) =>
    ["/bad", "/good", "/"].map((path) => lands(result, path, { ...TLS, sourceIp: "10.1.1.1" }));
  const fresh = build(bad);
  expect(errors(fresh)).toEqual([
    expect.stringContaining(`HTTPRoute ns/web, spec.rules[1].${field as string}: `),
  ]);
  expect(errors(fresh)[0]).toContain(fix);
  expect(landings(fresh)).toEqual([landing, "api", "other"]);

  const edited = build(bad, { after: healthy });
  expect([edited.spec, results(edited)["HTTPRoute/web"]]).toEqual([healthy.spec, "retained"]);
  const repaired = build(fixed, { after: fresh });
  expect([errors(repaired), results(repaired)["HTTPRoute/web"]]).toEqual([[], "accepted"]);
});

test("a GRPCRoute's invalid rule answers 503", () => {
  const result = checked([
    ...BASE,
    grpcRoute("rpc", [{ matches: [{ method: { service: "s" } }], ...rewrite(ELSEWHERE), ...to("web") }]),
  ]);
  expect([lands(result, "/s/M", TLS), errors(result)]).toEqual([
    503,
    [expect.stringContaining("no filter URLRewrite")],
  ]);
});

test("HTTP/2 is refused only on the HTTP port that cannot carry it", () => {
  const h2c = service("web", { ports: [{ port: 80, appProtocol: "kubernetes.io/h2c" }] });
  const result = checked([
    ...configured({}, [HTTPS, { ...HTTP, port: 8080 }]),
    h2c,
    httpRoute("web", [to("web")]),
  ]);
  expect([lands(result, "/", TLS), lands(result, "/", { port: 8080 })]).toEqual(["web", 500]);
  expect(errors(result)).toEqual([
    expect.stringMatching(/rules\[0\]\.backendRefs: .*HTTP port 8080.*sectionName/),
  ]);
});

describe("a route with a dropped rule", () => {
  const edit = (after, rules) => checked([gateway(), ...SERVICES, httpRoute("web", rules)], { after });
  const landings = (result) => ["/a", "/b", "/c"].map((path) => lands(result, path));
  const bad = { ...RETRY, ...to("web") };
  const first = edit(undefined, { "/a": bad, "/b": "web" });

  test.each([
    ["can edit its other rules", { "/a": bad, "/b": "api", "/c": "web" }, [500, "api", "web"]],
    ["falls back if another rule is invalid too", { "/a": bad, "/b": "api", "/c": bad }, [500, "web", 404]],
    [
      "falls back if one rule is fixed and a working one breaks",
      { "/a": "web", "/b": bad },
      [500, "web", 404],
    ],
  ])("%s", (_, rules, expected) => {
    expect(landings(edit(first, rules))).toEqual(expected);
  });

  test("has nothing to fall back to if no rule was valid", () => {
    const after = edit(undefined, { "/a": bad });
    expect(landings(edit(after, { "/a": bad, "/b": bad, "/c": "web" }))).toEqual([500, 500, "web"]);
  });
});

describe("a path that asks for a login is never served without it", () => {
  const base = [...configured(), ...SERVICES, ...LOGINS, httpRoute("all", { "/": "other" })];
  const edit = (after, rules, options) => checked([...base, httpRoute("web", rules)], { after, ...options });
  const open = edit(undefined, { "/admin": "web", "/shop": "api" });
  const onBothPorts = (result, path) => [80, 443].map((port) => lands(result, path, { port }));
  const invalid = { ...RETRY, ...to("api") };

  test("HTTP answers 500 at once", () => {
    const result = edit(open, { "/admin": behind("login"), "/shop": "api" });
    expect(onBothPorts(result, "/admin")).toEqual([500, "authenticate-cognito"]);
    expect(errors(result)).toEqual([expect.stringMatching(/rules\[0\]\.filters: .*HTTP port 80/)]);
  });

  test("a new route's broken login answers 500", () => {
    expect(onBothPorts(edit(undefined, { "/admin": behind("broken") }), "/admin")).toEqual([500, 500]);
  });

  test.each([
    ["its Secret is missing", { "/admin": behind("broken"), "/shop": "api" }],
    ["another rule is invalid", { "/admin": behind("login"), "/shop": invalid }],
    ["its rule has moved down", { "/shop": "api", "/admin": behind("broken") }],
    ["its prefix is now written with a slash", { "/admin/": behind("broken"), "/shop": "api" }],
    ["it is for a wider path", { "/": behind("broken"), "/shop": "api" }],
    ["it is for a narrower path", { "/admin": "web", "/admin/x": behind("broken"), "/shop": "api" }],
    ["its configuration is missing too", { "/admin": behind("gone"), "/shop": invalid }],
    [
      "it is the rule's second ExtensionRef",
      { "/admin": { ...to("web"), ...both(behind("gone"), behind("login")) }, "/shop": "api" },
    ],
    [
      "it is a backend's filter",
      {
        "/admin": { backendRefs: [backendRef("web", { filters: [configuredBy("login")] })] },
        "/shop": "api",
      },
    ],
    [
      "it is an ExternalAuth filter",
      { "/admin": { ...to("web"), ...filtered("ExternalAuth", {}) }, "/shop": "api" },
    ],
  ])("while the route falls back, because %s", (_, rules) => {
    const result = edit(open, rules);
    expect(results(result)["HTTPRoute/web"]).toBe("retained");
    expect(onBothPorts(result, "/admin/x")).toEqual([503, 503]);
    expect(onBothPorts(result, "/shop")).toEqual(["api", "api"]);
  });

  test("nor by a neighbour, while the route is refused", () => {
    const result = edit(undefined, { "/admin": behind("login") }, { refused: new Set(["ns/HTTPRoute/web"]) });
    expect(results(result)["HTTPRoute/web"]).toBe("refused");
    const broken = edit(
      undefined,
      { "/admin": behind("broken") },
      { refused: new Set(["ns/HTTPRoute/web"]) },
    );
    expect([onBothPorts(broken, "/admin"), onBothPorts(broken, "/")]).toEqual([
      [503, 503],
      ["other", "other"],
    ]);
  });

  test("nor by a neighbour, when the closed paths must share rules", () => {
    const rules = Object.fromEntries(
      ["a", "b", "c", "d", "e", "f"].map((it) => [`/${it}`, behind("broken")]),
    );
    const result = edit(open, { ...rules, "/shop": "api" }, { facts: { quotas: { value: { rules: 22 } } } });
    expect(Object.keys(rules).flatMap((path) => onBothPorts(result, path))).toEqual(Array(12).fill(503));
    expect(onBothPorts(result, "/")).toEqual(["other", "other"]);
  });

  test("a login in force stays while its Secret's name is mistyped", () => {
    const after = edit(undefined, { "/admin": behind("login") });
    expect(onBothPorts(edit(after, { "/admin": behind("broken") }), "/admin")).toEqual([
      500,
      "authenticate-cognito",
    ]);
  });
});
