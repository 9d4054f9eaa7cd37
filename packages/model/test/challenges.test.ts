// cert-manager's HTTP-01 challenges. Any tenant can write the solver's label, so most cases ask what it must not give.
import { describe, expect, test } from "vitest";
import {
  assignGroups,
  gatesFor,
  podBackendsOf,
  projectPod,
  quotaUse,
  reportedByOthers,
} from "../src/index.ts";
import {
  actionPath,
  alb,
  albClass,
  BOTH,
  built,
  codes,
  errors,
  facts,
  FINALIZER,
  HTTPS,
  ingress,
  ingressClass,
  lands,
  member,
  path,
  PUBLISHED,
  results,
  service,
  settings,
  warnings,
} from "./fixtures.ts";

const HOST = "shop.test";
const ON = { importTlsSecrets: true };
const REDIRECT = { ...BOTH, "ssl-redirect": "443" };
const LOGIN = {
  "auth-type": "cognito",
  "auth-idp-cognito": JSON.stringify({
    userPoolARN: "arn:aws:cognito-idp:eu-west-1:111122223333:userpool/x",
    userPoolClientID: "id",
    userPoolDomain: "x",
  }),
};

const url = (token) => `/.well-known/acme-challenge/${token}`;
const challengePath = (token, pathType = "Exact") => path(url(token), `solver-${token}`, pathType, 8089);
const solver = (token, options = {}, annotations = {}) =>
  ingress(`solver-${token}`, annotations, {
    host: HOST,
    paths: [challengePath(token)],
    isSolver: true,
    ...options,
  });
const solverService = (token, spec = {}) => ({
  ...service(`solver-${token}`, {}, { type: "NodePort", ports: [{ port: 8089, nodePort: 30_089 }], ...spec }),
  isSolver: true,
});
const shop = (annotations = {}, options = {}) =>
  member("shop", annotations, { host: HOST, paths: [path("/")], ...options });
const webs = ["ns", "other"].map((namespace) =>
  service("web", {}, { namespace, ports: [{ port: 80, targetPort: 8080, nodePort: 30_080 }] }),
);

function build(ingresses, { services = [solverService("a")], ...options } = {}) {
  return built(ingresses, {
    id: "shop",
    ...options,
    services: [...webs, ...services],
    settings: { ...ON, ...options.settings },
  });
}

const groupsOf = (ingresses, flags = {}, ingressClasses = [albClass]) =>
  assignGroups({ ingresses, ingressClasses }, { ...settings, ...ON, ...flags });
const placesOf = (groups) =>
  [...groups].flatMap(([id, { solvers = [] }]) => solvers.map(({ ingress: { name } }) => `${name} in ${id}`));
const challengeGroups = ({ spec }) => spec.targetGroups.filter(({ backend }) => backend.port === 8089);

/** The spec without the rules and target groups of challenges. */
const rest = ({ spec }) => ({
  ...spec,
  targetGroups: spec.targetGroups.filter(({ backend }) => backend.port !== 8089),
  listeners: spec.listeners.map((it) => ({ ...it, rules: it.rules.filter((rule) => !rule.isChallenge) })),
});

describe("a solver", () => {
  const moved = JSON.stringify({
    type: "redirect",
    redirectConfig: { host: "x.test", statusCode: "HTTP_301" },
  });

  test.for([
    ["a plain Ingress", [shop()]],
    ["ssl-redirect and a login", [shop({ ...REDIRECT, ...LOGIN })]],
    ["the lowest group.order", [shop({ "group.order": "-1000" })]],
    [
      "a redirect of the whole host",
      [shop({ "actions.moved": moved }, { paths: [actionPath("/", "moved")] })],
    ],
    ["a sibling that alone has port 80", [shop(HTTPS), member("side", {}, { namespace: "other" })]],
    ["a wildcard host", [shop({}, { host: "*.test" })]],
    ["a strict wildcard", [shop({ "albedo.ingress/strict-wildcards": "true" }, { host: "*.test" })]],
    ["a host that is only in spec.tls", [shop({}, { host: "www.test", tlsHosts: [HOST] })]],
  ])("is first on port 80 with %s, and changes nothing else", ([, ingresses]) => {
    const [before, after] = [build(ingresses), build(ingresses.concat(solver("a")))];
    expect(lands(after, url("a"))).toBe("solver-a");
    expect(after.spec.listeners[0].rules[0].askedBy).toEqual(["ns/solver-a"]);
    expect(rest(after)).toEqual(before.spec);
    expect([after.accepted, after.results, after.diagnostics]).toEqual([
      before.accepted,
      before.results,
      before.diagnostics,
    ]);
  });

  test("is the one exception to the redirect, and gets round no login", () => {
    const result = build([shop({ ...REDIRECT, ...LOGIN }), solver("a")]);
    expect([url("b"), `${url("a")}/x`, "/"].map((it) => lands(result, it))).toEqual(
      Array(3).fill("redirect"),
    );
    expect(lands(result, url("a"), { host: "other.test" })).toBe("redirect");
    expect(lands(result, url("a"), { port: 443 })).toBe("authenticate-cognito");
  });

  test.for([
    ["ip", 8089],
    ["instance", 30_089],
  ])("has the host's target type %s, its tags, and none of its other settings", ([targetType, port]) => {
    const own = {
      ...REDIRECT,
      "target-type": targetType,
      "backend-protocol": "HTTPS",
      "backend-protocol-version": "GRPC",
      "healthcheck-path": "/health",
      tags: "team=shop",
    };
    const result = build([shop(own), solver("a")]);
    expect(challengeGroups(result)).toMatchObject([
      {
        port,
        protocol: "HTTP",
        protocolVersion: "HTTP1",
        backend: { targetType },
        healthCheck: { protocol: "HTTP", path: "/", successCodes: "200" },
        attributes: { declared: { "deregistration_delay.timeout_seconds": "0" } },
        tags: { team: "shop" },
      },
    ]);
    expect(result.spec.listeners[0].rules[0].tags).toEqual({ team: "shop" });
  });

  test("may have the legacy class annotation, and the path type that cert-manager used to write", () => {
    const legacy = solver(
      "a",
      { className: undefined, paths: [challengePath("a", "ImplementationSpecific")] },
      { "kubernetes.io/ingress.class": "alb" },
    );
    const result = build([shop(), legacy]);
    expect([lands(result, url("a")), codes(result)]).toEqual(["solver-a", []]);
  });

  test("may have a host with no dot", () => {
    const result = build([shop(REDIRECT, { host: "shop" }), solver("a", { host: "shop" })]);
    expect(["shop", "shops"].map((host) => lands(result, url("a"), { host }))).toEqual([
      "solver-a",
      "redirect",
    ]);
  });

  test("is answered while the host's latest edit is refused", () => {
    const after = build([shop()]);
    const result = build([shop({ scheme: "nonsense" }), solver("a")], { after, live: [alb()] });
    expect([results(result), lands(result, url("a"))]).toEqual([{ shop: "retained" }, "solver-a"]);
  });

  test("joins each group of its own namespace that has its host, and has no group of its own", () => {
    const groups = groupsOf([
      shop(),
      ingress("lone", {}, { host: HOST }),
      ingress("unrelated", {}, { host: "www.test" }),
      ingress("foreign", {}, { host: HOST, namespace: "other" }),
      ingress("gone", {}, { host: HOST, deleting: true, finalizers: ["ingress.k8s.aws/resources"] }),
      solver("a"),
    ]);
    expect(new Set(placesOf(groups))).toEqual(new Set(["solver-a in ns/lone", "solver-a in shop"]));
    expect(groups.has("ns/solver-a")).toBe(false);
  });

  test("of another controller's class is left alone", () => {
    const classes = [albClass, ingressClass("nginx", { controller: "k8s.io/ingress-nginx" })];
    expect(placesOf(groupsOf([shop(), solver("a", { className: "nginx" })], {}, classes))).toEqual([]);
  });

  test("is served, and reported on, by the controller that has the host's class", () => {
    const ingresses = [shop({}, { className: "edge" }), solver("a")];
    const seenBy = (name) =>
      groupsOf(ingresses, { watchIngressClasses: [name] }, [albClass, ingressClass("edge")]);
    expect(placesOf(seenBy("edge"))).toEqual(["solver-a in shop"]);
    expect(["edge", "alb"].map((it) => reportedByOthers(seenBy(it).values()).has("ns/solver-a"))).toEqual([
      false,
      true,
    ]);
  });

  test("is an ordinary Ingress without --import-tls-secrets", () => {
    const off = { settings: { importTlsSecrets: false } };
    expect(lands(build([shop(), solver("a")], off), url("a"))).toBe("web");
    expect(lands(build([shop(), solver("a")], { ...off, id: "ns/solver-a" }), url("a"))).toBe("solver-a");
  });

  test("has a pod that gets no readiness gate", () => {
    const labels = { solver: "a" };
    const objects = {
      services: [solverService("a", { selector: labels })],
      ingresses: [solver("a"), shop({}, { paths: [challengePath("a")] })],
      bindings: [],
    };
    const pods = [projectPod({ metadata: { namespace: "ns", labels } })];
    const gates = (flags) =>
      gatesFor(podBackendsOf(pods, objects, { ingressClasses: [albClass] }, { ...settings, ...flags }));
    expect([gates(ON).length, gates({}).length]).toEqual([0, 2]);
  });
});

describe("a challenge that cannot be answered says why", () => {
  test.for([
    ["no port 80", [shop(HTTPS)], {}, /no HTTP listener on port 80.*listen-ports of Ingress ns\/shop/],
    ["no Service", [shop()], { services: [] }, /Service ns\/solver-a does not exist/],
    [
      "no node port",
      [shop({ "target-type": "instance" })],
      { services: [solverService("a", { type: "ClusterIP", ports: [{ port: 8089 }] })] },
      /has no node port. Set serviceType to NodePort/,
    ],
    [
      "IPv6 alone",
      [shop()],
      { services: [solverService("a", { ipFamilies: ["IPv6"] })] },
      /only IPv6 addresses/,
    ],
    [
      "no rule quota",
      [shop(REDIRECT)],
      { facts: { ...facts, quotas: { value: { rules: 1 } } } },
      /quota has no room/,
    ],
    [
      "no target group quota",
      [shop(REDIRECT)],
      { facts: { ...facts, quotas: { value: { targetGroups: 1 } } } },
      /quota has no room/,
    ],
  ])("%s", ([, ingresses, options, message]) => {
    const result = build(ingresses.concat(solver("a")), options);
    expect(result.spec).toEqual(build(ingresses, options).spec);
    expect(result.diagnostics).toMatchObject([{ ingress: "ns/solver-a", code: "ChallengeWaiting" }]);
    expect(warnings(result)[0]).toMatch(message);
  });

  test("no Ingress of its namespace has its host", () => {
    const result = build([shop({}, { namespace: "other" }), solver("a")], { id: "ns/solver-a" });
    expect(result.intent).toBe("leave");
    expect(warnings(result)).toEqual([expect.stringMatching(/No Ingress of namespace ns .* "shop.test"/)]);
  });
});

describe("the label gives a tenant nothing", () => {
  const victim = member("victim", {}, { namespace: "other", host: HOST, paths: [path("/")] });

  test.for([
    ["another path", { paths: [path("/admin", "solver-a", "Exact", 8089)] }],
    ["a second path", { paths: [challengePath("a"), path("/admin")] }],
    ["a prefix", { paths: [challengePath("a", "Prefix")] }],
    ["a wildcard in the token", { paths: [path(url("*"), "solver-a", "ImplementationSpecific", 8089)] }],
    ["a way out of the folder", { paths: [path(url("../../admin"), "solver-a", "Exact", 8089)] }],
    ["a wildcard host", { host: "*.test" }],
    ["no host", { host: undefined }],
    ["an action", { paths: [actionPath(url("a"), "deny", "Exact")] }],
    ["a default backend", { defaultBackend: path("/").backend }],
  ])("a solver with %s is refused", ([, options]) => {
    const ingresses = [shop(), solver("a", options)];
    expect(build(ingresses).spec).toEqual(build([shop()]).spec);
    const own = build(ingresses, { id: "ns/solver-a" });
    expect([own.intent, codes(own), errors(own).length]).toEqual(["leave", ["InvalidSolver"], 1]);
  });

  test("its annotations change no setting, port, source or group, and pause nothing", () => {
    const annotations = {
      "group.name": "elsewhere",
      scheme: "internet-facing",
      "listen-ports": '[{"HTTP": 8080}]',
      "inbound-cidrs": "0.0.0.0/0",
      tags: "owner=me",
      "conditions.solver-a": '[{"field":"host-header","hostHeaderConfig":{"values":["x.test"]}}]',
      "albedo.ingress/paused": "true",
    };
    const host = shop({ "inbound-cidrs": "10.0.0.0/8" });
    const result = build([host, solver("a", {}, annotations)]);
    expect(result.spec).toEqual(build([host, solver("a")]).spec);
    expect([codes(result), result.holds]).toEqual([["UnusedAnnotation"], []]);
    expect([...groupsOf([host, solver("a", {}, annotations)]).keys()]).toEqual(["shop"]);
  });

  test("a host in an edit that was refused gets no answer", () => {
    const after = build([victim, shop({}, { host: "mine.test" })]);
    const result = build([victim, shop({ scheme: "nonsense" }), solver("a")], { after, live: [alb()] });
    expect(challengeGroups(result)).toEqual([]);
    expect(warnings(result)).toEqual([
      expect.stringMatching(/No Ingress of namespace ns has an accepted version/),
    ]);
  });

  test.for([
    ["spec.tls", { host: "mine.test", tlsHosts: [HOST] }],
    ["a wildcard", { host: "*.test" }],
    ["a rule without paths", { rules: [{ host: HOST }] }],
  ])("naming another namespace's host by %s gets no answer", ([, options]) => {
    const result = build([victim, shop({ "group.order": "10" }, options), solver("a")]);
    expect(challengeGroups(result)).toEqual([]);
    expect(warnings(result)).toContainEqual(expect.stringMatching(/Another namespace serves the host/));
  });

  test("it does not keep an ALB whose last Ingress is deleted", () => {
    const leaving = shop({}, { deleting: true, finalizers: [FINALIZER], published: PUBLISHED });
    expect(build([leaving, solver("a")], { after: build([shop()]), live: [alb()] }).intent).toBe("remove");
  });

  test("an Ingress that is served keeps its ALB when it gets the label", () => {
    const after = build([shop()]);
    const labelled = shop({}, { isSolver: true, finalizers: [FINALIZER], published: PUBLISHED });
    const result = build([labelled], { after, live: [alb()] });
    expect([result.accepted, result.diagnostics]).toEqual([after.accepted, []]);
  });

  test("a namespace gets ten challenges at a time, and those in AWS keep their places", () => {
    const tokens = "abcdefghijkl".split("");
    const options = { services: tokens.map((it) => solverService(it)) };
    const [last] = challengeGroups(build([shop(), solver("l")], options));
    const result = build([shop(), ...tokens.map((it) => solver(it))], {
      ...options,
      liveTargetGroups: [last],
    });
    expect(tokens.filter((it) => lands(result, url(it)) === "web")).toEqual(["j", "k"]);
    expect(result.diagnostics.map((it) => it.ingress)).toEqual(["ns/solver-j", "ns/solver-k"]);
  });

  test("as many challenges are answered as fit, and a member's edit goes before them", () => {
    const tokens = "abc".split("");
    const options = {
      services: tokens.map((it) => solverService(it)),
      facts: { ...facts, quotas: { value: { rules: 3 } } },
    };
    const solvers = tokens.map((it) => solver(it));
    const after = build([shop(), ...solvers], options);
    expect([challengeGroups(after).length, quotaUse(after.spec).rules]).toEqual([2, 3]);
    const result = build([shop(), member("side", {}, { namespace: "other" }), ...solvers], {
      ...options,
      after,
    });
    expect([challengeGroups(result).length, results(result).side]).toEqual([1, "accepted"]);
  });
});

describe("with host ownership", () => {
  const ENFORCE = { settings: { hostOwnership: "enforce" } };
  const other = (annotations, options) =>
    member("other", annotations, { namespace: "other", paths: [path("/")], ...options });

  test.for(["warn", "enforce"])(
    "under %s, a challenge of the owner or of a namespace that shares the host changes nothing else",
    (mode) => {
      const options = { settings: { hostOwnership: mode } };
      const owner = other({ "albedo.ingress/share-hosts": "ns" }, { host: HOST, paths: [path("/theirs")] });
      for (const first of [
        [shop(REDIRECT)],
        [shop({}, { paths: [path("/cart")] }), other({ "group.order": "-1" })],
        [owner],
      ]) {
        const ingresses = first.includes(owner) ? [owner, shop()] : first;
        const state = { ...options, after: build(first, options), live: [alb()] };
        const [before, after] = [build(ingresses, state), build(ingresses.concat(solver("a")), state)];
        expect(lands(after, url("a"))).toBe("solver-a");
        expect([rest(after), after.diagnostics]).toEqual([before.spec, before.diagnostics]);
      }
    },
  );

  test("a namespace that got another's host before it was enforced gets no answer", () => {
    const owner = other({}, { host: HOST });
    const listed = ingressClass("alb", { annotations: { "albedo.ingress/host-owners": `${HOST}=other` } });
    const state = { classes: [listed], after: build([owner, shop()], { classes: [listed] }), live: [alb()] };
    const result = build([owner, shop(), solver("a")], { ...state, ...ENFORCE });
    expect(challengeGroups(result)).toEqual([]);
    expect(warnings(result)).toContainEqual(expect.stringMatching(/solver-a.*belongs to namespace other/));
  });

  test("nor does a host in spec.tls whose owner has no rule in the group", () => {
    const classes = [ingressClass("alb", { annotations: { "albedo.ingress/host-owners": `${HOST}=other` } })];
    const result = build([shop({}, { host: undefined, tlsHosts: [HOST] }), solver("a")], {
      classes,
      ...ENFORCE,
    });
    expect(challengeGroups(result)).toEqual([]);
    expect(warnings(result)).toContainEqual(expect.stringMatching(/solver-a.*belongs to namespace other/));
  });
});

test("in a compacted group, a challenge takes the last rule and target group of the quota", () => {
  const compact = { ...REDIRECT, "albedo.ingress/compact": "true" };
  const members = ["shop", "b", "c"].map((name) =>
    member(name, compact, { host: `${name}.test`, paths: [path("/")] }),
  );
  const options = { facts: { ...facts, quotas: { value: { rules: 2, targetGroups: 2 } } } };
  const [before, after] = [build(members, options), build(members.concat(solver("a")), options)];
  expect([lands(after, url("a")), codes(after)]).toEqual(["solver-a", []]);
  expect(quotaUse(after.spec)).toMatchObject({ rules: 2, targetGroups: 2 });
  expect([rest(after), after.compaction]).toEqual([before.spec, before.compaction]);
});

describe("edit-in-place", () => {
  const own = {
    ...REDIRECT,
    ...LOGIN,
    "conditions.solver-a": '[{"field":"source-ip","sourceIpConfig":{"values":["10.0.0.0/8"]}}]',
    "backend-protocol": "HTTPS",
  };
  const edited = shop(own, { paths: [challengePath("a"), path("/")] });

  test("the path is a challenge, and no edit of the Ingress", () => {
    const [before, after] = [build([shop(own)]), build([edited])];
    expect(lands(after, url("a"))).toBe("solver-a");
    expect(after.spec.listeners[0].rules[0].conditions.map(({ field }) => field)).toEqual([
      "host-header",
      "path-pattern",
    ]);
    expect(challengeGroups(after)).toMatchObject([{ protocol: "HTTP", askedBy: ["ns/shop"] }]);
    expect([rest(after), after.accepted]).toEqual([before.spec, before.accepted]);
  });

  test("so is a rule that cert-manager adds for a host which has none", () => {
    const rules = [
      { host: "www.test", http: { paths: [path("/")] } },
      { host: HOST, http: { paths: [challengePath("a")] } },
    ];
    expect(lands(build([shop(REDIRECT, { rules })]), url("a"))).toBe("solver-a");
  });

  test("once its Service is deleted, the path gets no rule", () => {
    const left = shop(own, { paths: [path(url("a"), "cm-acme-http-solver-x", "Exact", 8089), path("/")] });
    expect(build([left]).spec).toEqual(build([shop(own)]).spec);
  });

  test.for([
    ["to a Service without the label", { services: [{ ...solverService("a"), isSolver: undefined }] }],
    ["without --import-tls-secrets", { settings: { importTlsSecrets: false } }],
  ])("the same path %s is an ordinary one", ([, options]) => {
    const result = build([edited], options);
    expect(lands(result, url("a"))).toBe("redirect");
    expect(result.accepted["ns/shop"].rules).toHaveLength(2);
  });
});
