// Hosts as Kubernetes defines them. Requests are matched by the sandbox's code, which shares none with the model.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compileRegex } from "../../sandbox/src/aws/patterns.ts";
import { coversHost, hostConditions, hostOfRegex, regexOfHost } from "../src/routing/hosts.ts";
import { intersect } from "../src/routing/intersect.ts";
import { covers } from "../src/routing/matches.ts";
import { packed } from "../src/routing/merge-matches.ts";
import { reachesOverlap, reachOf } from "../src/routing/reach.ts";
import {
  actionPath,
  built,
  codes,
  errors,
  ingress,
  ingressClass,
  lands,
  member,
  path,
  warnings,
} from "./fixtures.ts";

const STRICT = { "albedo.ingress/strict-wildcards": "true" };
const everything = [path("/")];
const hostsOf = ({ spec }) =>
  spec.listeners[0].rules.flatMap(({ conditions }) =>
    conditions.filter(({ field }) => field === "host-header"),
  );
/** As an ALB that compares case unless it is told not to. */
const matches = ({ values, regex }, host) =>
  values.some((value) =>
    regex
      ? compileRegex(value).test(host)
      : new RegExp(
          `^${value.replace(/\./g, "\\.").replace(/\*/g, ".*").replace(/\?/g, ".")}(:\\d+)?$`,
          "i",
        ).test(host),
  );
const taken = (result, hosts) => hosts.filter((host) => hostsOf(result).some((it) => matches(it, host)));
const alsoFor = (config) => ({
  "conditions.web": JSON.stringify([{ field: "host-header", hostHeaderConfig: config }]),
});

test.each([
  [
    "intranet",
    ["intranet", "INTRANET", "intranet:8080"],
    ["intranet2", "my-intranet", "intranet.test", "intranet:x"],
  ],
  ["shop.k8s", ["shop.k8s", "Shop.K8s:80"], ["shopxk8s", "a.shop.k8s"]],
  ["shop.corp-net", ["shop.corp-net"], ["shop.corp-net.test"]],
  ["*.k8s", ["a.k8s", "a.b.k8s:443"], ["k8s", "a.k8s.test"]],
])("the host %s is served", (host, hits, misses) => {
  const result = built([ingress("app", {}, { host, paths: everything })]);
  expect(result.diagnostics).toEqual([]);
  expect(taken(result, [...hits, ...misses])).toEqual(hits);
  expect([...hits, ...misses].filter((it) => lands(result, "/", { host: it }) === "web")).toEqual(hits);
});

test("every host that Kubernetes accepts gets a condition that matches just that host, unless it is too long", () => {
  const label = fc.oneof(
    fc.stringMatching(/^[a-z0-9]$/),
    fc.stringMatching(/^[a-z0-9][a-z0-9-]{0,50}[a-z0-9]$/),
  );
  const labels = fc.oneof(
    fc.array(label, { minLength: 1, maxLength: 9 }),
    fc.integer({ min: 30, max: 45 }).map((count) => Array(count).fill("1")),
  );
  const name = labels.map((all) => all.join(".")).filter(({ length }) => length <= 251);
  fc.assert(
    fc.property(name, fc.boolean(), fc.boolean(), (domain, isWild, isStrict) => {
      const host = isWild ? `*.${domain}` : domain;
      const result = built([ingress("app", isStrict ? STRICT : {}, { host, paths: everything })]);
      fc.pre(host.length + host.split(".").length - 1 + (isWild ? 19 : 15) <= 128);
      expect(errors(result)).toEqual([]);
      expect(hostsOf(result)[0].values[0].length).toBeLessThanOrEqual(128);
      const request = `${host.replace("*", "www").toUpperCase()}:8443`;
      const middle = host.length >> 1;
      const others = [`${request.split(":")[0]}x`, `${host.slice(0, middle)}_${host.slice(middle + 1)}`];
      expect(taken(result, [request, ...others])).toEqual([request]);
    }),
    { numRuns: 60 },
  );
});

test("a host that no condition can hold is refused, and a wildcard can serve it", () => {
  const domain = `${"b".repeat(60)}.${"c".repeat(40)}.example.com`;
  const host = `${"a".repeat(60)}.${domain}`;
  const serving = (it, annotations) => built([ingress("app", annotations, { host: it, paths: everything })]);
  expect(codes(serving(host))).toEqual(["InvalidHost"]);
  expect(taken(serving(`*.${domain}`), [host])).toEqual([host]);
  expect(errors(serving(`*.${domain}`, STRICT))).toEqual([
    expect.stringContaining("strict-wildcards to false"),
  ]);
});

describe("strict wildcards", () => {
  const HOSTS = ["a.shop.test", "A.shop.test:80", "a.b.shop.test", "shop.test", ".shop.test"];
  const wild = (annotations) => ingress("app", annotations, { host: "*.shop.test", paths: everything });

  test("cover one label, on the Ingress or on its class", () => {
    const classes = [ingressClass("alb", { annotations: STRICT })];
    expect(taken(built([wild(STRICT)]), HOSTS)).toEqual(HOSTS.slice(0, 2));
    expect(taken(built([wild({})], { classes }), HOSTS)).toEqual(HOSTS.slice(0, 2));
    expect(hostsOf(built([wild({})]))).toEqual([{ field: "host-header", values: ["*.shop.test"] }]);
  });

  test("leave other hosts plain", () => {
    const result = built([ingress("app", STRICT, { host: "shop.test" })]);
    expect(hostsOf(result)).toEqual([{ field: "host-header", values: ["shop.test"] }]);
  });

  test("combine with the hosts of a condition", () => {
    const others = ["b.test", "x-1.test", "x-12.test", "a.b.other.test", "a.other.test"];
    const plain = built([
      wild({ ...STRICT, ...alsoFor({ values: ["B.test", "x-?.test", "*.other.test"] }) }),
    ]);
    expect(taken(plain, ["a.shop.test", ...others])).toEqual([
      "a.shop.test",
      "b.test",
      "x-1.test",
      "a.other.test",
    ]);
    const regex = built([wild({ ...STRICT, ...alsoFor({ regexValues: ["^x-\\d+\\.test$"] }) })]);
    expect(taken(regex, ["a.shop.test", ...others])).toEqual(["a.shop.test", "x-1.test", "x-12.test"]);
  });

  test("hide just the later rules that they cover", () => {
    const later = (name, host) => member(name, {}, { host, paths: everything });
    const first = member("a", STRICT, { host: "*.shop.test", paths: everything });
    const result = built([
      first,
      later("b", "b.shop.test"),
      later("c", "b.c.shop.test"),
      later("d", "*.shop.test"),
    ]);
    expect(warnings(result)).toEqual([
      expect.stringMatching(
        /^Ingress ns\/b.*never matches, because the rule for "\*\.shop\.test\/\*" of Ingress ns\/a/,
      ),
    ]);
  });
});

test("a redirect for a host with no dot does not drop the rules of other hosts", () => {
  const away = { type: "redirect", redirectConfig: { host: "elsewhere.test", statusCode: "HTTP_301" } };
  const result = built([
    member("a", { "actions.away": JSON.stringify(away) }, { host: "old", paths: [actionPath("/", "away")] }),
    member("b", {}, { host: "shop.test", paths: everything }),
  ]);
  expect([lands(result, "/", { host: "old" }), lands(result, "/"), codes(result)]).toEqual([
    "redirect",
    "web",
    [],
  ]);
});

describe("generated regular expressions are compared exactly", () => {
  const PATTERNS = [
    "intranet",
    "a.k8s",
    "b.k8s",
    "a.b.k8s",
    "*.k8s",
    "+.k8s",
    "*.b.k8s",
    "+.b.k8s",
    "a.test",
    "+.test",
    "*.test",
  ];
  const HOSTS = [
    "intranet",
    "a.k8s",
    "b.k8s",
    "c.k8s",
    "a.b.k8s",
    "c.b.k8s",
    "c.c.k8s",
    "c.c.b.k8s",
    "a.test",
    "c.test",
    "c.c.test",
  ];
  const hostsIn = (match) => HOSTS.filter((host) => match.every((it) => matches(it, host)));

  test("two at a time", () => {
    for (const one of PATTERNS) {
      expect(hostOfRegex(regexOfHost(one))).toBe(one);
      for (const other of PATTERNS) {
        const [ours, theirs] = [one, other].map((it) => hostConditions([it]));
        const common = hostsIn([...ours, ...theirs]);
        const both = intersect(ours, theirs);
        const isCovered = common.length === hostsIn(theirs).length;
        expect({
          pair: [one, other],
          overlap: reachesOverlap(reachOf(ours), reachOf(theirs)),
          covers: [covers(ours, theirs), coversHost(one, other)],
          common: both === "none" ? [] : hostsIn(both),
        }).toEqual({
          pair: [one, other],
          overlap: common.length > 0,
          covers: [isCovered, isCovered],
          common,
        });
      }
    }
  });

  test("when matches are packed", () => {
    const rules = packed(["intranet", "+.k8s", "a.test"].map((it) => hostConditions([it])));
    expect(rules.map(hostsIn)).toEqual([["intranet", "a.k8s", "b.k8s", "c.k8s", "a.test"]]);
  });

  test.each([
    "^intranet$",
    String.raw`(?i)^a.test(?::\d+)?$`,
    String.raw`(?i)^a|b(?::\d+)?$`,
    String.raw`(?i)^a\.test.443(?::\d+)?$`,
  ])("and %s is not taken for one", (source) => expect(hostOfRegex(source)).toBeUndefined());
});
