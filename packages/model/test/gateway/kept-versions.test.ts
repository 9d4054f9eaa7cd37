// What is served while a route's or a listener's new version is kept out.
import { mapValues, range } from "es-toolkit";
import { expect, test } from "vitest";
import { behind, LOGINS, to } from "./checked.ts";
import {
  backendRef,
  built,
  configuredBy,
  gateway,
  HTTP,
  httpRoute,
  HTTPS,
  lands,
  loadBalancerConfiguration,
  results,
  rule,
  ruleConfiguration,
  service,
} from "./fixtures.ts";

const defaultCertificate = "arn:aws:acm:us-west-2:123456789012:certificate/shop";
const SECURE = [
  loadBalancerConfiguration("alb", {
    listenerConfigurations: [{ protocolPort: "HTTPS:443", defaultCertificate }],
  }),
  gateway("main", [HTTPS], { configuration: "alb" }),
  ruleConfiguration("login", { actions: [{ type: "authenticate-oidc", authenticateOIDCConfig: {} }] }),
  service("web"),
  service("other"),
  httpRoute("sibling", { "/a/sibling": "other" }),
];
const login = { filters: [configuredBy("login")], backendRefs: [backendRef("web")] };

test.for([
  {
    name: "its rule has moved down",
    from: { "/a": "web", "/": "web" },
    to: { "/": "web", "/a": login },
    answers: { "/a/x": 503, "/x": "web" },
  },
  {
    name: "a narrower rule is removed",
    from: { "/a/b": "web", "/x": "web" },
    to: { "/a": login, "/x": "web" },
    answers: { "/a/b": 503, "/a/x": 503, "/x": "web" },
  },
  {
    name: "a narrower rule stays open",
    from: { "/a/b": "web", "/": "web" },
    to: { "/a": login, "/a/b": "web", "/": "web" },
    answers: { "/a/b": "web", "/a/x": 503, "/x": "web" },
  },
])("a login that cannot be built closes just its own requests when $name", ({ answers, ...edit }) => {
  const after = built([...SECURE, httpRoute("web", edit.from)]);
  const result = built([...SECURE, httpRoute("web", edit.to)], { after });
  const all = { ...answers, "/a/sibling": "other" };
  expect(mapValues(all, (_, path) => lands(result, path, { port: 443 }))).toEqual(all);
});

test("a login is not left open because its source condition does not fit the rule", () => {
  const conditions = [{ field: "source-ip", sourceIPConfig: { values: ["10.0.0.0/8"] } }];
  const base = [...SECURE, ruleConfiguration("office", { ...LOGINS[0].spec, conditions })];
  const headers = { a: "1", b: "1" };
  const match = {
    path: { value: "/admin" },
    method: "POST",
    headers: Object.entries(headers).map(([name, value]) => ({ name, value })),
  };
  const admin = (rest) => httpRoute("web", [{ matches: [match], ...rest }], { hostnames: ["shop.test"] });
  const answer = (result) => lands(result, "/admin", { port: 443, method: "POST", headers });
  const after = built([...base, admin(to("web"))]);
  const guarded = [...base, admin(behind("office")), httpRoute("rest", { "/": "other" })];
  expect([after, built(guarded, { after }), built(guarded)].map(answer)).toEqual(["web", 503, 500]);
});

test.for([
  { name: "adds a login is closed", before: to("web"), after: behind("works"), answer: 503 },
  { name: "keeps its login is served", before: behind("works"), after: behind("works"), answer: "web" },
  { name: "has no login is served", before: to("web"), after: to("web"), answer: "web" },
])("a route that becomes too large and $name", ({ before, after, answer }) => {
  const base = [...SECURE, ruleConfiguration("works", LOGINS[0].spec)];
  const hostnames = ["shop.test", ...range(15).map((at) => `h${at}.test`)];
  const many = { matches: range(64).map((at) => ({ path: { value: `/p${at}` } })), ...to("web") };
  const route = (admin, ...more) =>
    httpRoute("web", [rule("/admin", admin), rule("/x", "web"), ...more], { hostnames });
  const first = built([...base, route(before)]);
  const result = built([...base, route(after, many)], { after: first });
  expect(result.diagnostics.map(({ code }) => code)).toContain("TooLarge");
  expect(lands(result, "/x", { port: 443 })).toBe(answer);
  expect(lands(result, "/admin", { port: 443 })).toEqual(
    answer === 503 ? 503 : lands(first, "/admin", { port: 443 }),
  );
  expect(lands(result, "/a/sibling", { port: 443 })).toBe("other");
});

test("a login that cannot be built closes nothing of a sibling's on a listener that its route is not on", () => {
  const listeners = [
    HTTPS,
    ...["a", "b"].map((name) => ({ ...HTTP, name, hostname: `${name}.example.com` })),
  ];
  const on = (...names) => ({ parentRefs: names.map((sectionName) => ({ name: "main", sectionName })) });
  const common = [
    ...SECURE.with(1, gateway("main", listeners, { configuration: "alb" })),
    httpRoute("b", { "/": "other" }, on("b")),
  ];
  const after = built([...common, httpRoute("web", { "/": "web" }, on("https", "a"))]);
  const hostnames = ["a.example.com", "b.example.com"];
  const result = built([...common, httpRoute("web", { "/admin": login }, { ...on("https"), hostnames })], {
    after,
  });
  expect(hostnames.map((host) => lands(result, "/admin", { host }))).toEqual([503, "other"]);
});

test("on a port that its route is leaving, a closed path takes no request from a sibling's rule that outranked it", () => {
  const hostnames = ["a.example.com"];
  const both = gateway("main", [HTTP, HTTPS], { configuration: "alb" });
  const common = [...SECURE.with(1, both), httpRoute("a", { "/": "other" }, { hostnames })];
  const after = built([...common, httpRoute("web", { "/": "web" })]);
  const parentRefs = [{ name: "main", port: 443 }];
  const result = built([...common, httpRoute("web", { "/admin": login }, { parentRefs, hostnames })], {
    after,
  });
  expect(lands(result, "/admin", { host: hostnames[0] })).toBe("other");
});

test("a listener that keeps its old port keeps its routes there, but gets none that names the new port", () => {
  const common = [service("web"), httpRoute("web", { "/web": "web" })];
  const after = built([gateway(), ...common]);
  const secure = httpRoute("secure", { "/secure": "web" }, { parentRefs: [{ name: "main", port: 443 }] });
  const edited = [gateway("main", [{ ...HTTPS, name: HTTP.name }]), ...common, secure];
  const result = built(edited, { after });
  expect(results(result)).toMatchObject({ "Gateway/main/http": "retained", "HTTPRoute/web": "accepted" });
  expect(result.diagnostics.map(({ ingress }) => ingress)).toEqual(["ns/Gateway/main/http"]);
  expect([lands(result, "/web"), lands(result, "/secure")]).toEqual(["web", 404]);
  expect(built(edited, { after: result }).spec).toEqual(result.spec);
});
