// The conditions of classes, Gateways, listeners, ListenerSets and routes.
import { describe, expect, test } from "vitest";
import * as model from "../../src/index.ts";
import {
  backendRef,
  built,
  configuredBy,
  gateway,
  gatewayClass,
  HTTP,
  httpRoute,
  HTTPS,
  inNamespace,
  listenerSet,
  loadBalancerConfiguration,
  objectsOf,
  service,
  summary,
  withMetadata,
} from "./fixtures.ts";

const [THEN, NOW] = ["2025-01-01T00:00:00Z", "2026-01-01T00:00:00Z"];
const [GATEWAY, LISTENER, ROUTE] = ["ns/Gateway/main", "ns/Gateway/main/http", "ns/HTTPRoute/web"];
const TCP = { name: "tcp", port: 9000, protocol: "TCP" };
const SETS = { allowedListeners: { namespaces: { from: "Same" } } };
const TYPO = { annotations: { "albedo.ingress/paused": "maybe" } };
const RETRIED = { retry: { attempts: 2 }, backendRefs: [backendRef("web")] };
const FOREIGN = { type: "example.com/Audited", status: "True", reason: "Done", message: "" };
const WEB = httpRoute("web", { "/": "web" });
const TRUE = { Accepted: "True", Programmed: "True" };

const tls = (reference) => ({ ...HTTPS, tls: { certificateRefs: [{ name: "tls", ...reference }] } });
const edited = (manifest, generation = 2) => withMetadata(manifest, { generation });
const find = (conditions, type) => conditions.find((it) => it.type === type);

/** A Gateway whose address is published. */
const main = (listeners, spec) => ({
  ...gateway("main", listeners, spec),
  status: { addresses: [{ value: "main.elb.test" }] },
});

const build = (manifests, options) =>
  built([service("web"), ...manifests], { facts: { certificates: { value: [] } }, ...options });

/** Every status of the first Gateway. `before` is an earlier result, and `progress` changes the report. */
function statusOf(manifests, { before, progress, ...options } = {}) {
  const result = build(manifests, { after: before?.result, ...options });
  const report = { ...result.report, ...progress?.(result.report) };
  const [set, route] = [result.group.sets[0]?.set, result.group.routes[0]?.route];
  const now = before ? NOW : THEN;
  const parents =
    route && model.routeParentsOf(route, { reports: [report], awaited: [] }, before?.parents, now);
  return {
    result,
    gateway: { ...before?.gateway, ...model.gatewayStatusOf(report, before?.gateway, now) },
    set: set && { ...before?.set, ...model.listenerSetStatusOf(set, report, before?.set, now) },
    parents,
    route: parents?.[0].conditions,
  };
}

const pending = (...members) => ({ pending: new Map(members.map((it) => [it, "It is under way."])) });
const failing = { failures: [{ code: "DeployFailed", message: "AWS is down.", askedBy: [] }] };
const held = { holds: [{ ingress: GATEWAY, message: "Approve it." }] };
const provisioning = ({ gateway: it }) => ({
  gateway: { ...it, loadBalancer: { ...it.loadBalancer, isActive: false } },
});
const unplanned = ({ gateway: { group } }) => ({
  ...failing,
  diagnostics: [],
  gateway: model.outcomeOf({ group, service: () => undefined }, new Map(), undefined),
});
const withSecret = (state) => ({
  settings: { importTlsSecrets: true },
  imports: { stateOf: () => ({ replaced: [], ...state }), withArn: () => undefined },
});
const NO_SECRET = withSecret({ problem: { code: "WaitingForCertificate", message: "No Secret.", fix: "" } });

describe("a GatewayClass", () => {
  const parametersRef = {
    group: "gateway.k8s.aws",
    kind: "LoadBalancerConfiguration",
    namespace: "ns",
    name: "alb",
  };
  const classStatus = (reference, spec, before, watchNamespace) => {
    const manifests = [gatewayClass({ parametersRef: reference }), loadBalancerConfiguration("alb", spec)];
    const { gatewayClasses, configurations } = objectsOf(manifests);
    return model.classStatusOf(gatewayClasses[0], configurations, before, NOW, watchNamespace);
  };

  test.each([
    ["no parameters", undefined, {}, "True"],
    ["valid parameters", parametersRef, {}, "True"],
    ["invalid parameters", parametersRef, { scheme: "public" }, "False InvalidParameters"],
    ["missing parameters", { ...parametersRef, name: "typo" }, {}, "False InvalidParameters"],
    ["parameters of another kind", { ...parametersRef, kind: "ConfigMap" }, {}, "False InvalidParameters"],
    [
      "parameters with no namespace",
      { ...parametersRef, namespace: undefined },
      {},
      "False InvalidParameters",
    ],
  ])("with %s", (_, reference, spec, Accepted) => {
    expect(summary(classStatus(reference, spec).conditions)).toEqual({ Accepted });
  });

  test("lists its features by name, in order", () => {
    const names = classStatus().supportedFeatures.map(({ name }) => name);
    expect(names).toContain("HTTPRoute");
    expect(names).toEqual(names.toSorted());
  });

  test("gets its verdict from the controller that can read its parameters", () => {
    const blind = classStatus(parametersRef, {}, undefined, "other");
    expect(blind.conditions).toMatchObject([
      { status: "False", message: expect.stringContaining("--watch-namespace") },
    ]);
    const seeing = classStatus(parametersRef, {}, blind, "ns");
    expect(summary(seeing.conditions)).toEqual({ Accepted: "True" });
    expect(classStatus(parametersRef, {}, seeing, "other")).toBeUndefined();
  });
});

describe("a Gateway", () => {
  const DRY_RUN = { annotations: { "gateway.k8s.aws/dry-run": "true" } };

  test.each([
    ["that is served", [main()], "True", "True"],
    ["with no address yet", [gateway()], "True", "False Pending"],
    ["with a bad route", [main(), httpRoute("web", { "/": RETRIED })], "True", "True"],
    ["with one bad listener", [main([HTTP, TCP])], "True ListenersNotValid", "True"],
    ["with only a bad listener", [main([TCP])], "False ListenersNotValid", "False Invalid"],
    [
      "whose only good listener is a set's",
      [main([TCP], SETS), listenerSet("extra", [HTTP])],
      "True ListenersNotValid",
      "True",
    ],
    [
      "whose only listener has no certificate",
      [main([tls({ namespace: "other" })])],
      "True",
      "False Invalid",
    ],
    [
      "with a missing configuration",
      [gateway("main", [HTTP], { configuration: "typo" })],
      "False InvalidParameters",
      "False Invalid",
    ],
    [
      "that asks for an address",
      [gateway("main", [HTTP], { addresses: [{ value: "10.0.0.1" }] })],
      "False UnsupportedAddress",
      "False Invalid",
    ],
    ["in a dry run", [gateway("main", [HTTP], DRY_RUN)], "True", "False Pending"],
  ])("%s", (_, manifests, Accepted, Programmed) => {
    expect(summary(statusOf(manifests).gateway.conditions)).toEqual({ Accepted, Programmed });
  });

  test("gives the ALB's ARN as the message of Programmed", () => {
    expect(find(statusOf([main()]).gateway.conditions, "Programmed").message).toBe("arn:alb/1");
  });

  test("replaces the schema's defaults in place, and keeps other conditions and the times of unchanged ones", () => {
    const { report } = build([edited(main())]);
    const conditions = [
      FOREIGN,
      { type: "Programmed", status: "Unknown", reason: "Pending", lastTransitionTime: THEN },
      {
        type: "Accepted",
        status: "True",
        reason: "Accepted",
        observedGeneration: 1,
        lastTransitionTime: THEN,
      },
    ];
    expect(model.gatewayStatusOf(report, { conditions }, NOW).conditions).toMatchObject([
      FOREIGN,
      { type: "Programmed", status: "True", observedGeneration: 2, lastTransitionTime: NOW },
      { type: "Accepted", status: "True", observedGeneration: 2, lastTransitionTime: THEN },
    ]);
  });

  test("lists its own listeners alone, each with its accepted routes", () => {
    const { listeners } = statusOf([
      main([{ ...HTTP, hostname: "a.test" }, tls({ namespace: "other" }), TCP], SETS),
      listenerSet("extra", [{ ...HTTP, name: "extra", port: 81 }]),
      WEB,
      httpRoute("shadowed", { "/": "web" }),
      httpRoute("unresolved", { "/gone": "gone" }),
      httpRoute("elsewhere", { "/": "web" }, { hostnames: ["b.test"] }),
      httpRoute("invalid", { "/bad": RETRIED }, { parentRefs: [{ name: "main", port: 80 }] }),
    ]).gateway;
    expect(listeners.map((it) => [it.name, it.attachedRoutes, it.supportedKinds.length])).toEqual([
      ["http", 3, 1],
      ["https", 4, 2],
      ["tcp", 0, 0],
    ]);
  });
});

describe("a listener", () => {
  const VALID = { ...TRUE, ResolvedRefs: "True", Conflicted: "False NoConflicts" };
  const refused = (reason) => ({ Accepted: `False ${reason}`, Programmed: "False Invalid" });
  const unresolved = (reason) => ({ ResolvedRefs: `False ${reason}`, Programmed: "False Invalid" });
  const conflicted = (reason) => ({
    Accepted: `False ${reason}`,
    Programmed: `False ${reason}`,
    Conflicted: `True ${reason}`,
  });
  const importing = withSecret({
    isUnderWay: true,
    problem: { code: "WaitingForCertificate", message: "", fix: "" },
  });
  const kinds = [{ kind: "TCPRoute" }, { kind: "HTTPRoute" }];

  test.each([
    ["that is valid", [HTTP], {}, {}],
    ["for TCP", [TCP], {}, refused("UnsupportedProtocol")],
    [
      "that passes TLS through",
      [{ ...HTTPS, tls: { mode: "Passthrough" } }],
      {},
      refused("UnsupportedValue"),
    ],
    ["for HTTPS with nothing to find a certificate by", [HTTPS], {}, refused("UnsupportedValue")],
    ["with a rival's hostname", [HTTP, { ...HTTP, name: "rival" }], {}, conflicted("HostnameConflict")],
    ["with a rival's port", [HTTP, { ...HTTPS, port: 80 }], {}, conflicted("ProtocolConflict")],
    [
      "with one bad kind",
      [{ ...HTTP, allowedRoutes: { kinds } }],
      {},
      { ResolvedRefs: "False InvalidRouteKinds" },
    ],
    [
      "with an imported Secret",
      [tls()],
      { imported: { "ns/tls": { arn: "arn:cert", names: ["a.test"] } } },
      {},
    ],
    ["whose Secret is being imported", [tls()], importing, { Programmed: "False Pending" }],
    ["whose Secret is missing", [tls()], NO_SECRET, unresolved("InvalidCertificateRef")],
    ["that names a ConfigMap", [tls({ kind: "ConfigMap" })], NO_SECRET, unresolved("InvalidCertificateRef")],
    ["whose Secret is not granted", [tls({ namespace: "other" })], NO_SECRET, unresolved("RefNotPermitted")],
  ])("%s", (_, listeners, options, expected) => {
    const [{ conditions }] = statusOf([main(listeners), httpRoute("web", { "/": "gone" })], options).gateway
      .listeners;
    expect(summary(conditions)).toEqual({ ...VALID, ...expected });
  });

  test("with imports off, names the flag only if it has no other certificate", () => {
    const [alone] = statusOf([main([tls()])]).gateway.listeners;
    expect(find(alone.conditions, "ResolvedRefs")).toMatchObject({
      reason: "InvalidCertificateRef",
      message: expect.stringContaining("--import-tls-secrets"),
    });
    const listenerConfigurations = [
      { protocolPort: "HTTPS:443", defaultCertificate: "arn:aws:acm:us-west-2:123456789012:certificate/a" },
    ];
    const configured = [
      main([tls()], { configuration: "alb" }),
      loadBalancerConfiguration("alb", { listenerConfigurations }),
    ];
    expect(summary(statusOf(configured).gateway.listeners[0].conditions)).toEqual(VALID);
  });

  test("is not blamed for its Gateway's fault", () => {
    const [{ conditions }] = statusOf([gateway()], { facts: { subnets: { value: [] } } }).gateway.listeners;
    expect(summary(conditions)).toEqual({ ...VALID, Programmed: "False Invalid" });
  });
});

describe("a ListenerSet", () => {
  const OWN = { ...HTTP, name: "own", port: 81 };
  const extra = listenerSet("extra", [OWN]);
  const both = (reason) => ({ Accepted: `False ${reason}`, Programmed: `False ${reason}` });

  test.each([
    ["that is served", [main([HTTP], SETS), extra], TRUE, 1, 1],
    [
      "on an ALB with no address",
      [gateway("main", [HTTP], SETS), extra],
      { ...TRUE, Programmed: "False Pending" },
      1,
      1,
    ],
    ["with one conflicted listener", [main([HTTP], SETS), listenerSet("extra", [HTTP, OWN])], TRUE, 2, 1],
    [
      "with only a conflicted listener",
      [main([HTTP], SETS), listenerSet("extra", [HTTP])],
      both("ListenersNotValid"),
      1,
      0,
    ],
    [
      "with only a refused certificate",
      [main([HTTP], SETS), listenerSet("extra", [tls({ namespace: "other" })])],
      both("ListenersNotValid"),
      1,
      0,
    ],
    [
      "that is not allowed",
      [
        main([HTTP], SETS),
        inNamespace("team", listenerSet("extra", [OWN], { name: "main", namespace: "ns" })),
      ],
      both("NotAllowed"),
      0,
      0,
    ],
    [
      "of a refused Gateway",
      [gateway("main", [HTTP], { ...SETS, configuration: "typo" }), extra],
      both("ParentNotAccepted"),
      1,
      0,
    ],
  ])("%s", (_, manifests, expected, listed, attached) => {
    const { set, gateway: parent } = statusOf(manifests);
    expect(summary(set.conditions)).toEqual(expected);
    expect([set.listeners.length, parent.attachedListenerSets]).toEqual([listed, attached]);
  });

  test("stays accepted after an invalid edit, as its last version is still served", () => {
    const before = statusOf([main([HTTP], SETS), extra]);
    const { set } = statusOf([main([HTTP], SETS), withMetadata(extra, TYPO)], { before });
    for (const { conditions } of [set, ...set.listeners])
      expect(summary(conditions)).toMatchObject({ Accepted: "True", Programmed: "False Invalid" });
  });

  test("loses Albedo's status with its Gateway, but keeps another controller's", () => {
    const { set, result } = statusOf([main([HTTP], SETS), extra]);
    const detached = (before) => model.detachedSetStatusOf(result.group.sets[0].set, before, NOW);
    expect(summary(detached(set).conditions)).toEqual({
      Accepted: "Unknown Pending",
      Programmed: "Unknown Pending",
    });
    expect(detached(set).listeners).toEqual([]);
    expect(detached({ conditions: [{ ...FOREIGN, type: "Accepted" }] })).toBeUndefined();
  });
});

describe("a route", () => {
  const VALID = { ...TRUE, ResolvedRefs: "True" };
  const to = (more) => httpRoute("web", { "/": { backendRefs: [backendRef("web", more)] } });
  const unresolved = (reason) => ({
    ...VALID,
    ResolvedRefs: `False ${reason}`,
    Programmed: "False Degraded",
  });
  const detached = (reason) => ({ Accepted: `False ${reason}`, ResolvedRefs: "True" });
  const invalid = (reason) => ({ ...detached(reason), Programmed: "False Invalid" });
  const PARTIAL = { ...VALID, PartiallyInvalid: "True UnsupportedValue", Programmed: "False Invalid" };
  const filters = [
    { type: "RequestRedirect", requestRedirect: { hostname: "b.test" } },
    { type: "URLRewrite", urlRewrite: { hostname: "b.test" } },
  ];
  const WRONG_PORT = { parentRefs: [{ name: "main", port: 81 }] };

  test.each([
    ["that is served", WEB, VALID],
    ["with no backend", httpRoute("web", { "/": {} }), VALID],
    ["to a missing Service", to({ name: "gone" }), unresolved("BackendNotFound")],
    ["to a missing port", to({ port: 81 }), unresolved("BackendNotFound")],
    ["to an unknown kind", to({ kind: "Bucket" }), unresolved("InvalidKind")],
    ["to another namespace", to({ namespace: "other" }), unresolved("RefNotPermitted")],
    [
      "with a missing configuration",
      httpRoute("web", { "/": { filters: [configuredBy("gone")] } }),
      unresolved("BackendNotFound"),
    ],
    ["for no listener", httpRoute("web", { "/": "web" }, WRONG_PORT), detached("NoMatchingParent")],
    [
      "for no listener and no Service",
      httpRoute("web", { "/": "gone" }, WRONG_PORT),
      { ...detached("NoMatchingParent"), ResolvedRefs: "False BackendNotFound" },
    ],
    [
      "for another host",
      httpRoute("web", { "/": "web" }, { hostnames: ["b.test"] }),
      detached("NoMatchingListenerHostname"),
    ],
    [
      "of another namespace",
      inNamespace("team", httpRoute("web", { "/": {} }, { parentRefs: [{ name: "main", namespace: "ns" }] })),
      detached("NotAllowedByListeners"),
    ],
    ["whose only rule is bad", httpRoute("web", { "/": RETRIED }), invalid("UnsupportedValue")],
    ["that redirects and rewrites", httpRoute("web", { "/": { filters } }), invalid("IncompatibleFilters")],
    ["with one bad rule", httpRoute("web", { "/": "web", "/bad": RETRIED }), PARTIAL],
  ])("%s", (_, route, expected) => {
    expect(summary(statusOf([main([{ ...HTTP, hostname: "a.test" }]), route]).route)).toEqual(expected);
  });

  test("says whether it dropped a rule or fell back, until it is valid again", () => {
    const partly = edited(httpRoute("web", { "/": "web", "/bad": RETRIED }), 3);
    const told = ({ route }) => [
      find(route, "Accepted").observedGeneration,
      find(route, "PartiallyInvalid")?.message,
    ];
    expect(told(statusOf([main(), partly]))).toEqual([
      3,
      expect.stringMatching(/^Dropped Rule: .*rules\[1\]\.retry/),
    ]);
    const before = statusOf([main(), edited(WEB)]);
    const fallen = statusOf([main(), partly], { before });
    expect(told(fallen)).toEqual([2, expect.stringMatching(/^Fall Back: .*rules\[1\]\.retry/)]);
    expect(told(statusOf([main(), edited(WEB, 4)], { before: fallen }))).toEqual([4, undefined]);
    const recreated = withMetadata(partly, { uid: "new", generation: 1 });
    expect(told(statusOf([main(), recreated], { before }))[0]).toBe(1);
  });

  test("is accepted, but not programmed, on a listener with no certificate", () => {
    expect(summary(statusOf([main([tls()]), WEB], NO_SECRET).route)).toEqual({
      ...VALID,
      Programmed: "False Pending",
    });
  });

  test("is not blamed for its Gateway's fault", () => {
    const before = statusOf([main(), WEB]);
    const { route } = statusOf([main(), WEB], { before, facts: { subnets: { value: [] } } });
    expect(summary(route)).toEqual({ ...VALID, Programmed: "False Invalid" });
    expect(find(route, "Programmed").message).toMatch(/^Gateway ns\/main: .*subnets/);
  });
});

test("a route is not programmed if other listeners get all of its hosts", () => {
  const parentRefs = [{ name: "main", sectionName: "http" }];
  const { route } = statusOf([
    main([HTTP, { ...HTTP, name: "shop", hostname: "shop.test" }]),
    httpRoute("web", { "/": "web" }, { hostnames: ["shop.test"], parentRefs }),
  ]);
  expect(summary(route)).toMatchObject({ Accepted: "True", Programmed: "False Invalid" });
});

describe("a route's entries", () => {
  const entry = (parentRef, controllerName = model.GATEWAY_CONTROLLER) => ({
    parentRef,
    controllerName,
    conditions: [FOREIGN],
  });
  const entriesOf = (parentRefs, before, { isPlanned = true, watchNamespace } = {}) => {
    const { report, group } = build([
      main([HTTP, { ...HTTP, name: "alt", port: 81 }]),
      httpRoute("web", { "/": "web" }, { parentRefs }),
    ]);
    const facts = { reports: isPlanned ? [report] : [], awaited: isPlanned ? [] : [group], watchNamespace };
    return model.routeParentsOf(group.routes[0].route, facts, before, NOW);
  };
  const MAIN = { name: "main" };

  test("echo each parentRef, with its group and kind", () => {
    const parentRefs = [
      { ...MAIN, sectionName: "http" },
      { ...MAIN, namespace: "ns", port: 81 },
    ];
    expect(entriesOf(parentRefs).map(({ parentRef }) => parentRef)).toEqual(
      parentRefs.map((it) => ({ group: model.GATEWAY_API, kind: "Gateway", ...it })),
    );
  });

  test("keep their places among other controllers', and go with their parentRefs", () => {
    const [first, last] = [entry(MAIN, "example.com/mesh"), entry({ name: "theirs" }, "gateway.k8s.aws/nlb")];
    const entries = entriesOf(
      [MAIN],
      [first, entry({ name: "old" }), entry({ ...MAIN, namespace: "ns" }), last],
    );
    expect(entries).toEqual([
      first,
      expect.objectContaining({ controllerName: model.GATEWAY_CONTROLLER }),
      last,
    ]);
    expect(entries[1].conditions).toContainEqual(FOREIGN);
  });

  test("stay until the Gateway has planned the edit, even if that names another listener", () => {
    const before = [entry({ ...MAIN, sectionName: "http" })];
    const parentRefs = [{ ...MAIN, sectionName: "alt" }];
    expect(entriesOf(parentRefs, before, { isPlanned: false })).toEqual(before);
    expect(entriesOf(parentRefs, before)).toMatchObject([{ parentRef: parentRefs[0] }]);
  });

  test("stay if their parent is outside the watched namespace", () => {
    const outside = entry({ ...MAIN, namespace: "other" });
    expect(entriesOf([MAIN], [outside], { watchNamespace: "ns" })).toContainEqual(outside);
    expect(entriesOf([MAIN], [outside])).not.toContainEqual(outside);
  });
});

describe("Programmed", () => {
  const ALL = [GATEWAY, LISTENER, ROUTE];
  const states = ({ gateway: { conditions, listeners }, route }) =>
    [conditions, listeners[0].conditions, route].map((it) => find(it, "Programmed").reason);
  const OK = "Programmed";

  test.each([
    ["the ALB is provisioning", provisioning, ["Pending", "Pending", "Pending"]],
    ["the listener is being created", () => pending(LISTENER, ROUTE), ["Pending", "Pending", "Pending"]],
    ["the route is staged", () => pending(ROUTE), [OK, OK, "Pending"]],
    [
      "the listener's failure keeps the address back",
      ({ gateway: it }) => ({
        ...pending(...ALL),
        failures: [{ ...failing.failures[0], askedBy: [LISTENER] }],
        gateway: { ...it, loadBalancer: { ...it.loadBalancer, hostname: "unpublished.elb.test" } },
      }),
      ["Degraded", "Degraded", "Pending"],
    ],
    ["a call fails", () => ({ ...pending(...ALL), ...failing }), ["Degraded", "Degraded", "Degraded"]],
  ])("of new objects, while %s", (_, progress, expected) => {
    expect(states(statusOf([main(), WEB], { progress }))).toEqual(expected);
  });

  test.each([
    ["another object's edit is applied", () => pending(...ALL), [OK, OK, OK]],
    ["a call fails that they do not need", () => failing, [OK, OK, OK]],
    ["no plan can be made", unplanned, [OK, OK, OK]],
    ["a call fails that the route needs", () => ({ ...pending(ROUTE), ...failing }), [OK, OK, "Degraded"]],
    ["the Gateway's own edit is held", () => held, ["Held", OK, OK]],
    ["the Gateway's hold keeps the route back", () => ({ ...held, ...pending(ROUTE) }), ["Held", OK, "Held"]],
    ["the ALB is being made again", provisioning, ["Pending", "Pending", "Pending"]],
  ])("of programmed objects, while %s", (_, progress, expected) => {
    const before = statusOf([main(), WEB]);
    expect(states(statusOf([main(), WEB], { before, progress }))).toEqual(expected);
  });

  test("of an edited object waits for that edit", () => {
    const options = { before: statusOf([main(), WEB]), progress: () => pending(...ALL) };
    expect(states(statusOf([main(), edited(WEB)], options))).toEqual([OK, OK, "Pending"]);
    expect(states(statusOf([edited(main()), WEB], options))).toEqual(["Pending", "Pending", OK]);
  });

  test("ends when the Gateway is deleted", () => {
    const deleted = withMetadata(main(), { deletionTimestamp: NOW });
    const { gateway: parent, route } = statusOf([deleted, WEB], { before: statusOf([main(), WEB]) });
    for (const conditions of [parent.conditions, route])
      expect(summary(conditions)).toMatchObject({ Accepted: "True", Programmed: "False Pending" });
  });
});

describe("while no plan can be made", () => {
  test("a verdict stays", () => {
    const manifests = [
      main([HTTP, tls()], SETS),
      listenerSet("extra", [HTTP]),
      httpRoute("web", { "/": RETRIED }),
    ];
    const before = statusOf(manifests, NO_SECRET);
    const {
      gateway: parent,
      set,
      parents,
    } = statusOf(manifests, { ...NO_SECRET, before, progress: unplanned });
    expect([parent, set, parents]).toEqual([before.gateway, before.set, before.parents]);
  });

  test("a new object is not accepted yet, and says why", () => {
    const { gateway: parent, route } = statusOf([gateway(), WEB], { progress: unplanned });
    for (const conditions of [parent.conditions, route]) {
      expect(summary(conditions)).toEqual({ Accepted: "Unknown Pending", Programmed: "False Degraded" });
      expect(find(conditions, "Programmed").message).toBe("AWS is down.");
    }
  });

  test("an edited route stays accepted at its old generation", () => {
    const moved = edited(httpRoute("web", { "/": "web" }, { parentRefs: [{ name: "main", port: 80 }] }));
    const { route } = statusOf([main(), moved], { before: statusOf([main(), WEB]), progress: unplanned });
    expect(find(route, "Accepted")).toMatchObject({ status: "True", observedGeneration: 1 });
    expect(find(route, "Programmed")).toMatchObject({ reason: "Degraded", observedGeneration: 2 });
  });
});
