import { expect, test } from "vitest";
import { checked, configured, SERVICES, TLS, to } from "./checked.ts";
import {
  alb,
  certificate,
  codes,
  errors,
  gateway,
  grant,
  HTTP,
  httpRoute,
  HTTPS,
  inNamespace,
  lands,
  listenerSet,
  results,
} from "./fixtures.ts";

const IN_ACM = ["a.test", "b.test"].map((name) => ({
  arn: certificate(name),
  names: [name],
  type: "amazon-issued",
}));
const facts = { certificates: { value: IN_ACM } };
const imported = Object.fromEntries(
  ["ns/one", "ns/two", "far/one"].map((key) => [key, { arn: certificate(key), names: ["a.test"] }]),
);
const ON = { facts, imported };
const https = (hostname, ...certificateRefs) => ({
  ...HTTPS,
  name: hostname ?? "https",
  hostname,
  tls: { certificateRefs },
});
const route = (...hostnames) => [...SERVICES, httpRoute("web", [to("web")], { hostnames })];
const listed = ({ spec }) =>
  spec.listeners
    .find(({ port }) => port === 443)
    ?.certificates.map((arn) => arn.replace(certificate(""), ""));

test.each([
  ["by the listener's hostname", [gateway("main", [https("a.test")])], ["a.test"], []],
  [
    "by the routes' hostnames",
    [gateway("main", [HTTPS]), ...route("b.test", "a.test")],
    ["a.test", "b.test"],
    [],
  ],
  [
    "for the hosts that have one",
    [gateway("main", [HTTPS]), ...route("b.test", "c.test")],
    ["b.test"],
    ["CertificateNotFound"],
  ],
  ["by name, with no discovery", [...configured({}, [https("a.test")]), ...route()], ["main"], []],
  [
    "by import, with no discovery",
    [gateway("main", [https(undefined, { name: "two" }, { name: "one" })]), ...route("b.test")],
    ["ns/two", "ns/one"],
    [],
  ],
  ["by name and then by import", configured({}, [https("a.test", { name: "one" })]), ["main", "ns/one"], []],
  [
    "from another namespace, by a grant",
    [
      gateway("main", [https("a.test", { name: "one", namespace: "far" })]),
      ...inNamespace("far", grant("Gateway", "ns", "Secret")),
    ],
    ["far/one"],
    [],
  ],
  [
    "from nowhere without that grant",
    [gateway("main", [HTTP, https("a.test", { name: "one", namespace: "far" })])],
    undefined,
    ["RefNotPermitted"],
  ],
])("certificates come %s", (_, manifests, expected, expectedCodes) => {
  const result = checked(manifests, ON);
  expect([listed(result), codes(result)]).toEqual([expected, expectedCodes]);
});

test("a listener with nothing to find a certificate by is refused alone", () => {
  const result = checked([gateway("main", [HTTP, HTTPS]), ...route()], ON);
  expect([lands(result), lands(result, "/", TLS)]).toEqual(["web", "refused"]);
  expect(errors(result)).toEqual([
    expect.stringMatching(
      /^Gateway ns\/main, spec\.listeners\[1\]: .* no listener or route there .*certificateRefs.* This listener is not served/,
    ),
  ]);
});

test("a bad reference disables its listener alone, and no wider one gets its requests", () => {
  const listeners = [https(undefined, { name: "one" }), https("b.test", { name: "one", kind: "ConfigMap" })];
  const result = checked([gateway("main", listeners), ...route()], ON);
  expect(["a.test", "b.test"].map((host) => lands(result, "/", { ...TLS, host }))).toEqual(["web", 404]);
});

test("a listener goes on discovering until its first Secret is imported", () => {
  const manifests = [gateway("main", [https("a.test", { name: "one" })])];
  const after = checked([gateway("main", [https("a.test")])], ON);
  for (const before of [{ after }, { live: [alb()] }]) {
    const waiting = checked(manifests, { facts, imported: {}, ...before });
    expect(listed(waiting)).toEqual(["a.test"]);
    expect(listed(checked(manifests, { ...ON, after: waiting }))).toEqual(["ns/one"]);
  }
});

test("switching imports off does not take a listener's certificate", () => {
  const manifests = [gateway("main", [https("a.test", { name: "one" })])];
  const result = checked(manifests, { facts, after: checked(manifests, ON) });
  expect([listed(result), errors(result)]).toEqual([
    ["ns/one"],
    [expect.stringContaining("--import-tls-secrets")],
  ]);
});

test("a kept listener loses a Secret whose grant is withdrawn", () => {
  const main = gateway("main", [https("b.test")], { allowedListeners: { namespaces: { from: "Same" } } });
  const set = listenerSet("set", [https("a.test", { name: "one", namespace: "far" })]);
  const after = checked([main, set, ...inNamespace("far", grant("ListenerSet", "ns", "Secret"))], ON);
  expect(listed(after)).toEqual(["b.test", "far/one"]);
  const ofGateway = inNamespace("far", grant("Gateway", "ns", "Secret"));
  const result = checked([main, set, ...ofGateway], {
    ...ON,
    after,
    waiting: new Set(["ns/ListenerSet/set/a.test"]),
  });
  expect([listed(result), results(result)["ListenerSet/set/a.test"]]).toEqual([["b.test"], "retained"]);
});

test("another namespace's ListenerSet does not take the default certificate", () => {
  const main = gateway("main", [HTTP], { allowedListeners: { namespaces: { from: "All" } } });
  const parentRef = { name: "main", namespace: "ns" };
  const sets = [
    listenerSet("set", [https("b.test")]),
    ...inNamespace("far", listenerSet("set", [https("a.test", { name: "one" })], parentRef)),
  ];
  const live = [alb({ listenerCertificates: { 443: { defaultArn: certificate("b.test") } } })];
  const result = checked([main, ...sets], { ...ON, live });
  expect([listed(result), result.spec.listeners[1].defaultCertificate]).toEqual([
    ["far/one", "b.test"],
    certificate("b.test"),
  ]);
});
