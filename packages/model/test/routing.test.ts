import { describe, expect, test } from "vitest";
import { route, servicesOf } from "../src/index.ts";
import { backend, built, errors, ingress, lands, member, path, service, warnings } from "./fixtures.ts";

const services = ["web", "one", "two", "three"].map((name) => service(name));

describe("the path examples of the Ingress specification", () => {
  test.each([
    { paths: ["Prefix /"], request: "/any/thing", to: "one" },
    { paths: ["Exact /foo"], request: "/foo", to: "one" },
    { paths: ["Exact /foo"], request: "/bar", to: 404 },
    { paths: ["Exact /foo"], request: "/foo/", to: 404 },
    { paths: ["Exact /foo/"], request: "/foo", to: 404 },
    { paths: ["Prefix /foo"], request: "/foo", to: "one" },
    { paths: ["Prefix /foo"], request: "/foo/", to: "one" },
    { paths: ["Prefix /foo/"], request: "/foo", to: "one" },
    { paths: ["Prefix /foo/"], request: "/foo/", to: "one" },
    { paths: ["Prefix /aaa/bb"], request: "/aaa/bbb", to: 404 },
    { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbb", to: "one" },
    { paths: ["Prefix /aaa/bbb/"], request: "/aaa/bbb", to: "one" },
    { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbb/", to: "one" },
    { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbb/ccc", to: "one" },
    { paths: ["Prefix /aaa/bbb"], request: "/aaa/bbbxyz", to: 404 },
    { paths: ["Prefix /", "Prefix /aaa"], request: "/aaa/ccc", to: "two" },
    { paths: ["Prefix /", "Prefix /aaa", "Prefix /aaa/bbb"], request: "/aaa/bbb", to: "three" },
    { paths: ["Prefix /", "Prefix /aaa", "Prefix /aaa/bbb"], request: "/ccc", to: "one" },
    { paths: ["Prefix /aaa"], request: "/ccc", to: 404 },
    { paths: ["Prefix /foo", "Exact /foo"], request: "/foo", to: "two" },
    { paths: ["Exact /foo"], request: "/foo?page=2", to: "one" },
    { paths: ["Exact /foo"], request: "/FOO", to: 404 },
    { paths: ["ImplementationSpecific /*.p?g"], request: "/a.b/c.png", to: "one" },
    { paths: ["ImplementationSpecific /*.p?g"], request: "/c.png.txt", to: 404 },
    { paths: ["ImplementationSpecific /*", "Prefix /foo"], request: "/foo", to: "two" },
    { paths: ["ImplementationSpecific /*", "ImplementationSpecific /foo"], request: "/foo", to: "one" },
    { paths: ["ImplementationSpecific "], request: "/any", to: "one" },
  ])("$paths sends $request to $to", ({ paths, request, to }) => {
    const written = paths.map((each, index) => {
      const [pathType, text] = each.split(" ");
      return path(text, ["one", "two", "three"][index], pathType);
    });
    const result = built([ingress("app", {}, { paths: written })], { services });
    expect(errors(result)).toEqual([]);
    expect(lands(result, request)).toBe(to);
  });
});

test.each([
  { host: "foo.com", request: "FOO.com:8080", to: "web" },
  { host: "foo.com", request: "bar.foo.com", to: 404 },
  { host: "*.foo.com", request: "bar.foo.com", to: "web" },
  { host: "*.foo.com", request: "foo.com", to: 404 },
  // An ALB's wildcard spans labels, unlike the specification's.
  { host: "*.foo.com", request: "baz.bar.foo.com", to: "web" },
])("host $host sends $request to $to", ({ host, request, to }) => {
  expect(lands(built([ingress("app", {}, { host })]), "/app", { host: request })).toBe(to);
});

test("the default backend takes what no rule matches", () => {
  const result = built([ingress("app", {}, { defaultBackend: backend("one") })], { services });
  expect([lands(result, "/app"), lands(result, "/other")]).toEqual(["web", "one"]);
  expect(route(result.spec, { port: 80, host: "a.test", path: "/other" }).rule).toBeUndefined();
});

test("members go by group.order, then by the bytes of namespace/name", () => {
  const { spec } = built([
    member("x", {}, { namespace: "a" }),
    member("x", {}, { namespace: "a-b" }),
    member("last", { "group.order": "1" }, { namespace: "a" }),
    member("first", { "group.order": "-1" }, { namespace: "z" }),
  ]);
  expect(spec.listeners[0].rules.flatMap(({ askedBy }) => askedBy)).toEqual([
    "z/first",
    "a-b/x",
    "a/x",
    "a/last",
  ]);
});

test("each member is served on its own ports only", () => {
  const result = built([member("a"), member("b", { "listen-ports": '[{"HTTP": 8080}, {"HTTP": 80},]' })]);
  const on = (port) => [lands(result, "/a", { port }), lands(result, "/b", { port })];
  expect([on(80), on(8080), on(81)]).toEqual([
    ["web", "web"],
    [404, "web"],
    ["refused", "refused"],
  ]);
});

test("two Services on port 80 without node ports stay distinct", () => {
  const result = built([ingress("app", {}, { paths: [path("/1", "one"), path("/2", "two")] })], { services });
  expect([lands(result, "/1"), lands(result, "/2")]).toEqual(["one", "two"]);
  expect(new Set(result.spec.targetGroups.map(({ name }) => name)).size).toBe(2);
});

test("a port by name and by number makes two target groups, and a repeated one makes one", () => {
  const paths = [path("/1"), path("/2"), path("/3", "web", "Prefix", "http")];
  const { spec } = built([ingress("app", {}, { paths })]);
  expect(spec.targetGroups.map(({ id }) => id)).toEqual(["ns/app-web:80", "ns/app-web:http"]);
});

describe("a missing Service", () => {
  test("answers 503, and does not fall through to a later rule", () => {
    const result = built([ingress("app", {}, { paths: [path("/"), path("/cart", "gone")] })]);
    expect(lands(result, "/cart")).toBe(503);
    expect(warnings(result)).toEqual([
      "Ingress ns/app, spec.rules[0].http.paths[1].backend.service.name: Service ns/gone does not exist. " +
        "Create it, or correct the name. Its requests are answered with 503.",
    ]);
  });

  test("keeps the target group that it had, while other edits land", () => {
    const after = built([ingress("app")]);
    const result = built([ingress("app", {}, { paths: [path("/new")] })], { services: [], after });
    expect(result.spec.targetGroups).toEqual(after.spec.targetGroups);
    expect(lands(result, "/new")).toBe("web");
    expect(warnings(result)).toEqual([expect.stringContaining("Its target group is kept.")]);
  });
});

test("an action that is not defined answers 503", () => {
  const result = built([ingress("app", {}, { paths: [path("/", "blue", "Prefix", "use-annotation")] })]);
  expect(lands(result, "/")).toBe(503);
  expect(warnings(result)).toEqual([expect.stringContaining("actions.blue")]);
});

test.each([
  { host: "a.test:80", says: 'spec.rules[0].host: "a.test:80" is not a host' },
  { paths: [path("/a*")], says: "pathType Prefix does not allow" },
  { paths: [path("/a", "web", "prefix")], says: 'unknown pathType "prefix"' },
  { paths: [path("/api(/|$)", "web", "ImplementationSpecific")], says: 'holds "("' },
  { paths: [path(`/${"a".repeat(126)}`)], says: "over 128 characters" },
  { host: "*.a.com", paths: [path("/*/*/*/*/*", "web", "ImplementationSpecific")], says: "6 wildcards" },
  {
    paths: [path("/", "web", "Prefix", 81)],
    says: "has no port 81. Add it to the Service, or use 80 (http).",
  },
  { paths: [{ path: "/", backend: { resource: { kind: "Bucket" } } }], says: "only to a Service" },
])("a rule that AWS would refuse is an error: $says", ({ says, ...options }) => {
  expect(errors(built([ingress("app", {}, options)]))).toEqual([expect.stringContaining(says)]);
});

test("servicesOf lists each Service once", () => {
  const app = ingress("app", {}, { paths: [path("/1"), path("/2")], defaultBackend: backend("one") });
  expect(servicesOf(app)).toEqual(["ns/one", "ns/web"]);
});
