// Which listeners are valid, and which of them a route attaches to.
import { describe, expect, test } from "vitest";
import * as model from "../../src/index.ts";
import {
  FROM_ALL,
  gateway,
  gatewayClass,
  grant,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  inNamespace,
  listenerSet,
  objectsOf,
  withMetadata,
} from "./fixtures.ts";

const groupsOf = (...manifests) => [...model.assignGateways(objectsOf(manifests)).values()];
const groupOf = (...manifests) => groupsOf(...manifests)[0];
const verdicts = ({ listeners }) => listeners.map(({ refusal }) => refusal?.code ?? "valid");
const numbered = (listeners) => listeners.map((it, at) => ({ ...it, name: `l${at}` }));
const namespace = (name, labels) => ({ kind: "Namespace", metadata: { name, labels } });
const on = (hostname, listener = HTTP) => ({ ...listener, hostname });
const sets = (from, selector) => ({ allowedListeners: { namespaces: { from, selector } } });
const TCP = { ...HTTP, protocol: "TCP" };
const MAIN = { name: "main", namespace: "ns" };
const EMPTY_KEY = {
  allowedRoutes: {
    namespaces: { from: "Selector", selector: { matchExpressions: [{ key: "", operator: "Exists" }] } },
  },
};
const BLUE = { matchLabels: { team: "blue" } };

describe("a Gateway's listeners", () => {
  test.each([
    ["HTTP and HTTPS", [HTTP, HTTPS], ["valid", "valid"]],
    ["TCP", [TCP], ["UnsupportedProtocol"]],
    ["a vendor's protocol", [{ ...HTTP, protocol: "example.com/x" }], ["UnsupportedProtocol"]],
    ["port 0", [{ ...HTTP, port: 0 }], ["UnsupportedValue"]],
    ["a field of the wrong type", [HTTP, { ...HTTP, port: "http" }], ["valid", "UnsupportedValue"]],
    [
      "a selector with an empty key",
      [HTTP, { ...HTTP, port: 81, ...EMPTY_KEY }],
      ["valid", "UnsupportedValue"],
    ],
    ["a hostname with a space", [on("a b.test")], ["UnsupportedValue"]],
    ["passthrough", [{ ...HTTPS, tls: { mode: "Passthrough" } }], ["UnsupportedValue"]],
    ["nested hostnames", [HTTP, on("*.a.test"), on("x.a.test")], ["valid", "valid", "valid"]],
    ["one hostname on two ports", [on("a.test"), on("a.test", HTTPS)], ["valid", "valid"]],
    ["no hostname twice", [HTTP, HTTP], ["HostnameConflict", "HostnameConflict"]],
    [
      "one hostname twice",
      [on("a.test"), on("A.test"), on("b.test")],
      ["HostnameConflict", "HostnameConflict", "valid"],
    ],
    [
      "HTTP and HTTPS on one port",
      [on("a.test"), on("b.test", { ...HTTPS, port: 80 })],
      ["ProtocolConflict", "ProtocolConflict"],
    ],
    ["TCP on the port of HTTP", [TCP, HTTP], ["ProtocolConflict", "valid"]],
    ["UDP on the port of HTTP", [{ ...HTTP, protocol: "UDP" }, HTTP], ["UnsupportedProtocol", "valid"]],
    ["TCP twice", [TCP, TCP], ["UnsupportedProtocol", "UnsupportedProtocol"]],
  ])("%s", (_, listeners, expected) => {
    expect(verdicts(groupOf(gateway("main", numbered(listeners))))).toEqual(expected);
  });

  test.each([
    [{ default: { validation: {} } }, ["valid", "UnsupportedValue", "UnsupportedValue"]],
    [{ perPort: [{ port: 443, tls: { validation: {} } }] }, ["valid", "UnsupportedValue", "valid"]],
    [
      { default: { validation: {} }, perPort: [{ port: 443, tls: {} }] },
      ["valid", "valid", "UnsupportedValue"],
    ],
  ])("spec.tls.frontend %j refuses the HTTPS listeners that it covers", (frontend, expected) => {
    const listeners = numbered([HTTP, HTTPS, { ...HTTPS, port: 8443 }]);
    expect(verdicts(groupOf(gateway("main", listeners, { tls: { frontend } })))).toEqual(expected);
  });

  test.each([
    ["HTTP", undefined, ["HTTPRoute"], []],
    ["HTTPS", undefined, ["HTTPRoute", "GRPCRoute"], []],
    ["HTTPS", [{ kind: "GRPCRoute" }], ["GRPCRoute"], []],
    ["HTTP", [{ kind: "GRPCRoute" }], [], ["InvalidRouteKinds"]],
    ["HTTP", [{ kind: "TCPRoute" }, { kind: "HTTPRoute" }], ["HTTPRoute"], ["InvalidRouteKinds"]],
    ["HTTP", [{ group: "example.com", kind: "HTTPRoute" }], [], ["InvalidRouteKinds"]],
    ["TCP", undefined, [], []],
  ])("%s with the kinds %j supports %j", (protocol, kinds, supported, problems) => {
    const [listener] = groupOf(gateway("main", [{ ...HTTP, protocol, allowedRoutes: { kinds } }])).listeners;
    expect(listener.supportedKinds).toEqual(supported);
    expect(listener.unresolved.map(({ code }) => code)).toEqual(problems);
  });
});

describe("a listener's certificateRefs", () => {
  const withRef = (reference) => ({ ...HTTPS, tls: { certificateRefs: [{ name: "tls", ...reference }] } });
  const outcome = ({ secrets, unresolved }) => secrets[0]?.key ?? unresolved[0].code;

  test.each([
    [{}, "ns/tls"],
    [{ group: "", kind: "Secret", namespace: "ns" }, "ns/tls"],
    [{ kind: "ConfigMap" }, "InvalidCertificateRef"],
    [{ group: "example.com" }, "InvalidCertificateRef"],
    [{ namespace: "certs" }, "RefNotPermitted"],
  ])("%j gives %s", (reference, expected) => {
    expect(outcome(groupOf(gateway("main", [withRef(reference)])).listeners[0])).toBe(expected);
  });

  test.each([
    ["fits", {}, "certs/tls"],
    ["names the Secret", { to: { name: "tls" } }, "certs/tls"],
    ["names another Secret", { to: { name: "other" } }, "RefNotPermitted"],
    ["is to another kind", { to: { kind: "Service" } }, "RefNotPermitted"],
    ["is to another group", { to: { group: "example.com" } }, "RefNotPermitted"],
    ["is from another kind", { from: { kind: "HTTPRoute" } }, "RefNotPermitted"],
    ["is from another group", { from: { group: "example.com" } }, "RefNotPermitted"],
    ["is from another namespace", { from: { namespace: "other" } }, "RefNotPermitted"],
    ["is in the Gateway's namespace", { home: "ns" }, "RefNotPermitted"],
  ])("with a grant that %s", (_, { from, to, home = "certs" }, expected) => {
    const { spec, ...rest } = grant("Gateway", "ns", "Secret");
    const given = { ...rest, spec: { from: [{ ...spec.from[0], ...from }], to: [{ ...spec.to[0], ...to }] } };
    const group = groupOf(gateway("main", [withRef({ namespace: "certs" })]), inNamespace(home, given));
    expect(outcome(group.listeners[0])).toBe(expected);
  });

  test.each([
    ["Gateway", ["certs/tls", "RefNotPermitted"]],
    ["ListenerSet", ["RefNotPermitted", "certs/tls"]],
  ])("a grant from the kind %s covers only that kind", (kind, expected) => {
    const listener = withRef({ namespace: "certs" });
    const { listeners } = groupOf(
      gateway("main", [listener], sets("Same")),
      listenerSet("extra", [on("a.test", listener)]),
      inNamespace("certs", grant(kind, "ns", "Secret")),
    );
    expect(listeners.map(outcome)).toEqual(expected);
  });
});

describe("ListenerSets", () => {
  test.each([
    [{}, []],
    [sets("None"), []],
    [sets("Same"), ["ns"]],
    [sets("All"), ["blue", "ns", "red"]],
    [sets("Selector", BLUE), ["blue"]],
    [sets("Selector"), []],
  ])("%j allows those of %j", (allowed, expected) => {
    const group = groupOf(
      gateway("main", [], allowed),
      namespace("blue", { team: "blue" }),
      ...["ns", "blue", "red"].map((it) => inNamespace(it, listenerSet("extra", [on(`${it}.test`)], MAIN))),
    );
    expect(group.sets).toHaveLength(3);
    expect(group.listeners.map(({ declaredBy }) => declaredBy.namespace)).toEqual(expected);
  });

  test.each([
    ["the Gateway wins a hostname", [[HTTP]], ["HostnameConflict"]],
    ["the Gateway wins a port", [[{ ...HTTPS, port: 80 }]], ["ProtocolConflict"]],
    ["an earlier set wins", [[HTTPS], [HTTPS]], ["valid", "HostnameConflict"]],
    [
      "a loser leaves its siblings valid",
      [[on("a.test"), TCP, on("b.test")]],
      ["valid", "ProtocolConflict", "valid"],
    ],
    [
      "an unsupported protocol takes no port",
      [[{ ...TCP, port: 443 }], [HTTPS]],
      ["UnsupportedProtocol", "valid"],
    ],
    [
      "neither wins within one set, and a later set then may",
      [[HTTPS, HTTPS], [HTTPS]],
      ["HostnameConflict", "HostnameConflict", "valid"],
    ],
  ])("%s", (_, listeners, expected) => {
    const all = listeners.map((own, at) => listenerSet(`set${at}`, numbered(own)));
    expect(verdicts(groupOf(gateway("main", [HTTP], sets("Same")), all))).toEqual(["valid", ...expected]);
  });

  test("rank by age, and then by namespace and name", () => {
    const set = (home, name, year) =>
      withMetadata(listenerSet(name, [HTTPS], MAIN), {
        namespace: home,
        creationTimestamp: `${year}-01-01T00:00:00Z`,
      });
    const all = [set("b", "a", 2025), set("a", "z", 2025), set("z", "z", 2024), set("a", "b", 2025)];
    const { listeners } = groupOf(gateway("main", [], sets("All")), all);
    expect(listeners.map(({ declaredBy }) => `${declaredBy.namespace}/${declaredBy.name}`)).toEqual([
      "z/z",
      "a/b",
      "a/z",
      "b/a",
    ]);
  });
});

describe("a route", () => {
  /** For each parentRef, the names of its listeners, or the reason why it has none. */
  const attached = ({ routes }) =>
    (routes[0]?.parents ?? []).map(
      ({ refusal, listeners }) => refusal?.code ?? listeners.map((it) => it.split("/").at(-1)).join(),
    );
  const SET = { kind: "ListenerSet", name: "extra" };

  test.each([
    [[{ name: "main" }], ["http,https"]],
    [[{ ...MAIN, sectionName: "https" }], ["https"]],
    [[{ ...MAIN, port: 80 }], ["http"]],
    [[{ ...MAIN, sectionName: "https", port: 80 }], ["NoMatchingParent"]],
    [[{ ...MAIN, port: 81 }], ["NoMatchingParent"]],
    [[SET], ["own"]],
    [[{ ...SET, sectionName: "http" }], ["NoMatchingParent"]],
    [
      [{ ...MAIN, sectionName: "own" }, SET],
      ["NoMatchingParent", "own"],
    ],
    [[{ ...SET, namespace: "barred" }], ["NoMatchingParent"]],
    [[{ name: "other" }, { ...MAIN, namespace: "other" }, { ...MAIN, group: "", kind: "Service" }], []],
  ])("with the parentRefs %j gets %j", (parentRefs, expected) => {
    const own = { ...HTTP, ...FROM_ALL, name: "own", port: 8080 };
    const group = groupOf(
      gateway("main", [HTTP, HTTPS], sets("Same")),
      listenerSet("extra", [own]),
      inNamespace("barred", listenerSet("extra", [own], MAIN)),
      httpRoute("web", {}, { parentRefs }),
    );
    expect(attached(group)).toEqual(expected);
  });

  test.each([
    [undefined, "ns", "http"],
    [undefined, "blue", "NotAllowedByListeners"],
    [{ from: "All" }, "red", "http"],
    [{ from: "Selector", selector: BLUE }, "blue", "http"],
    [{ from: "Selector", selector: BLUE }, "ns", "NotAllowedByListeners"],
    [
      { from: "Selector", selector: { matchLabels: { "kubernetes.io/metadata.name": "red" } } },
      "red",
      "http",
    ],
  ])("under the allowedRoutes %j, from namespace %s, gets %s", (namespaces, home, expected) => {
    const group = groupOf(
      gateway("main", [{ ...HTTP, allowedRoutes: { namespaces } }]),
      namespace("blue", { team: "blue" }),
      inNamespace(home, httpRoute("web", {}, { parentRefs: [MAIN] })),
    );
    expect(attached(group)).toEqual([expected]);
  });

  test.each([
    ["team", "https"],
    ["ns", "NotAllowedByListeners"],
  ])("from namespace %s, where Same means a ListenerSet's namespace, gets %s", (home, expected) => {
    const group = groupOf(
      gateway("main", [HTTP], sets("All")),
      inNamespace("team", listenerSet("extra", [HTTPS], MAIN)),
      inNamespace(home, httpRoute("web", {}, { parentRefs: [{ ...SET, namespace: "team" }] })),
    );
    expect(attached(group)).toEqual([expected]);
  });

  test.each([
    [[HTTP, HTTPS], "https"],
    [[HTTP], "NotAllowedByListeners"],
    [[{ ...HTTPS, allowedRoutes: { kinds: [{ kind: "HTTPRoute" }] } }], "NotAllowedByListeners"],
  ])("of the kind GRPCRoute, on %j, gets %s", (listeners, expected) => {
    expect(attached(groupOf(gateway("main", listeners), grpcRoute("rpc", [])))).toEqual([expected]);
  });

  test.each([
    [undefined, ["a.test"], true],
    ["a.test", [], true],
    ["a.test", ["b.test", "A.test"], true],
    ["a.test", ["b.test"], false],
    ["*.a.test", ["x.y.a.test"], true],
    ["*.a.test", ["a.test"], false],
    ["*.a.test", ["xa.test"], false],
    ["x.a.test", ["*.a.test"], true],
    ["*.x.a.test", ["*.a.test"], true],
    ["a.test", ["*.a.test"], false],
  ])("on a listener for %s, with the hostnames %j, is attached: %s", (hostname, hostnames, fits) => {
    const group = groupOf(gateway("main", [on(hostname)]), httpRoute("web", {}, { hostnames }));
    expect(attached(group)).toEqual([fits ? "http" : "NoMatchingListenerHostname"]);
  });
});

test.each([
  ["gateway.k8s.aws/alb", "alb", [], 1],
  ["gateway.k8s.aws/nlb", "alb", [], 0],
  ["gateway.k8s.aws/alb", "other", [], 0],
  ["gateway.k8s.aws/alb", "other", [model.GATEWAY_FINALIZER], 1],
])(
  "with a class of %s named %s, and the finalizers %j, %i Gateway is claimed",
  (controllerName, name, finalizers, count) => {
    const main = withMetadata(gateway(), { finalizers });
    expect(groupsOf(gatewayClass({ controllerName }, name), main)).toHaveLength(count);
  },
);
