import { expect, test } from "vitest";
import { defaultUnconfirmed } from "../../src/aws/settings.ts";
import { matchRule } from "../../src/dataplane/match.ts";

const path = (...Values) => ({ Field: "path-pattern", PathPatternConfig: { Values } });
const host = (...Values) => ({ Field: "host-header", HostHeaderConfig: { Values } });
const regex = (Field, source) => ({ Field, RegexValues: [source] });
const header = { Field: "http-header", HttpHeaderConfig: { HttpHeaderName: "X-Team", Values: ["re?"] } };
const method = { Field: "http-request-method", HttpRequestMethodConfig: { Values: ["POST"] } };
const query = (pair) => ({ Field: "query-string", QueryStringConfig: { Values: [pair] } });
const source = (range) => ({ Field: "source-ip", SourceIpConfig: { Values: [range] } });

test.for([
  [{ path: "/a/b/c.js" }, true, path("/a/*")],
  [{ path: "/a" }, false, path("/a/*")],
  [{ path: "/ab" }, false, path("/a")],
  [{ path: "/A" }, false, path("/a")],
  [{ path: "/b?x=1" }, true, path("/a", "/b")],
  [{ path: "/axb" }, false, path("/a.b")],
  [{ path: "/x/../%61" }, true, path("/a")],
  [{ path: "/x/../%61" }, false, path("/a"), { normalisesPaths: false }],
  [{ path: "/a%2Fb" }, false, path("/a/b")],
  [{ path: "/api/v2/x" }, true, regex("path-pattern", "/v\\d")],
  [{ path: "/api/v2/x" }, false, regex("path-pattern", "/v\\d"), { regexesAreAnchored: true }],
  [{ host: "x.y.A.com" }, true, host("*.a.com")],
  [{ host: "a.com" }, false, host("*.a.com")],
  [{ host: "a.com:8080" }, true, host("a.com")],
  [{ host: "a.com:8080" }, false, host("a.com"), { hostMatchIgnoresPort: false }],
  [{ host: "a.com:8080", listenerPort: 80 }, false, host("a.com"), { hostMatchIgnoresPort: false }],
  [{ host: "a.com:8080", listenerPort: 8080 }, true, host("a.com"), { hostMatchIgnoresPort: false }],
  [{ host: "A.com:8080" }, true, regex("host-header", "^a\\.com:8080$")],
  [{ headers: { "x-team": ["blue", "RED"] } }, true, header],
  [{ headers: { "x-other": "red" } }, false, header],
  [{ method: "POST" }, true, method],
  [{ method: "post" }, false, method],
  [{ path: "/?a=1&V=Two" }, true, query({ Key: "v", Value: "t*" })],
  [{ path: "/?a=two" }, false, query({ Key: "v", Value: "t*" })],
  [{ path: "/?a=two" }, true, query({ Value: "two" })],
  [{ path: "/?k*=a*b?c" }, true, query({ Key: "k\\*", Value: "a\\*b\\?*" })],
  [{ path: "/?v=axb" }, false, query({ Value: "a\\*b" })],
  [{ path: "/?v=axb" }, false, query({ Value: "a\\?b" })],
  [{ path: "/?v=a" }, false, query({ Value: "a\\*" })],
  [{ path: "/?v=a%5Cb" }, true, query({ Value: "a\\b" })],
  [
    { headers: { "x-team": "a\\b" } },
    true,
    { ...header, HttpHeaderConfig: { HttpHeaderName: "X-Team", Values: ["a\\?"] } },
  ],
  [{ sourceAddress: "2001:db8::1" }, true, source("2001:db8::/32")],
  [{ headers: { "x-forwarded-for": "10.0.0.1" } }, false, source("10.0.0.0/8")],
])("%j matches (%s) %j", ([request, matches, condition, reading]) => {
  const rules = [{ Priority: "1", Conditions: [condition] }];
  expect(
    matchRule(rules, { path: "/", ...request }, { ...defaultUnconfirmed, ...reading }) !== undefined,
  ).toBe(matches);
});

test.for([
  [{ host: "a.io", path: "/a" }, "9"],
  [{ host: "b.io", path: "/a" }, "10"],
  [{ host: "a.io", path: "/b" }, "default"],
])("%j goes to the lowest priority whose conditions all hold: %s", ([request, priority]) => {
  const rules = [
    { Priority: "default", Conditions: [] },
    { Priority: "10", Conditions: [path("/a")] },
    { Priority: "9", Conditions: [path("/a"), host("a.io")] },
  ];
  expect(matchRule(rules, request).Priority).toBe(priority);
});
