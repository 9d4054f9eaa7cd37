import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { gatesFor, originOf, podBackendsOf, quotaUse, route, withMergedRules } from "../src/index.ts";
import {
  actionPath,
  alb,
  albClass,
  backend,
  BOTH,
  built,
  codes,
  errors,
  facts,
  HTTPS,
  ingressClass,
  lands,
  member,
  path,
  results,
  service,
  settings,
  warnings,
} from "./fixtures.ts";

const ON = { "albedo.ingress/compact": "true" };
const OFF = { "albedo.ingress/compact": "false" };
const classWith = (annotations) => ({ classes: [ingressClass("alb", { annotations })] });
const withQuotas = (value) => ({ facts: { ...facts, quotas: { value } } });
const DEFAULTS = withQuotas({ rules: 100, targetGroups: 100 });

const site = (name, annotations = {}, options = {}) =>
  member(name, annotations, { host: `${name}.test`, paths: [path("/")], ...options });
const sites = (count, annotations) =>
  range(count).map((at) => site(`s${String(at).padStart(3, "0")}`, annotations));
const rulesOf = ({ spec }, live) =>
  withMergedRules(spec, live).listeners[0].rules.map(({ conditions }) =>
    conditions.map((it) => it.values.map(String).join()).join(" "),
  );
const layoutOf = ({ spec }, more = {}) => ({
  rulesOn: () => withMergedRules(spec).listeners[0].rules,
  isCrowded: () => false,
  ...more,
});
const fixed = (body) =>
  JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "200", messageBody: body } });

test("rules that have room for one value, but not for a Prefix path's two, do not stop the merging", () => {
  const paths = range(100).map((at) => path(`/p${at}`));
  expect(rulesOf(built([site("a", ON, { host: undefined, paths })]))).toHaveLength(50);
});

describe("who switches compaction on", () => {
  test.for([
    { who: "nobody", own: {}, ofClass: {}, rules: 2 },
    { who: "one member", own: ON, ofClass: {}, rules: 1 },
    { who: "the class", own: {}, ofClass: ON, rules: 1 },
    { who: "the class, against a member", own: OFF, ofClass: ON, rules: 1 },
    { who: "a member, against the class", own: ON, ofClass: OFF, rules: 2 },
  ])("$who", ({ own, ofClass, rules }) => {
    expect(rulesOf(built([site("a", own), site("b")], classWith(ofClass)))).toHaveLength(rules);
  });

  test("a refused newcomer cannot", () => {
    expect(built([site("a"), site("b", { ...ON, scheme: "sideways" })]).compaction).toBeUndefined();
  });

  test.for([
    { ofClass: ON, own: {}, rules: 2 },
    { ofClass: OFF, own: ON, rules: 1 },
  ])("nor can its class, with $ofClass", ({ ofClass, own, rules }) => {
    const classes = [albClass, ingressClass("other", { annotations: ofClass })];
    const newcomer = site("c", { scheme: "sideways" }, { className: "other" });
    const result = built([site("a", own), site("b"), newcomer], { classes });
    expect([results(result).c, rulesOf(result).length]).toEqual(["refused", rules]);
  });

  test("nor can a member with no record, if the setting is reserved", () => {
    const isOnWith = (annotations) =>
      built([site("a"), site("b", { ...ON, scheme: "sideways" })], {
        ...classWith(annotations),
        live: [alb()],
        owners: new Set(["ns/a", "ns/b"]),
      }).compaction !== undefined;
    expect([isOnWith({}), isOnWith({ "albedo.ingress/reserve-settings-for": "platform" })]).toEqual([
      true,
      false,
    ]);
  });

  test.for([
    {
      what: "the member that asks becomes invalid",
      first: ON,
      own: { scheme: "sideways" },
      before: {},
      now: {},
    },
    {
      what: "the class's value is unreadable",
      before: classWith(ON),
      now: classWith({ "albedo.ingress/compact": "yes" }),
    },
    { what: "the class is gone", before: classWith(ON), now: { classes: [] } },
  ])("it stays on when $what", ({ first, own, before, now }) => {
    const after = built([site("a", first), site("b")], before);
    const joined = { finalizers: ["group.ingress.k8s.aws/shop"] };
    expect(rulesOf(built([site("a", own, joined), site("b", {}, joined)], { ...now, after }))).toEqual([
      "a.test,b.test",
    ]);
  });
});

describe("target groups", () => {
  const services = [
    service(
      "web",
      {},
      {
        ports: [
          { port: 80, targetPort: 8080, nodePort: 30080 },
          { port: 81, targetPort: 8081 },
        ],
      },
    ),
    service("api"),
    service("web", {}, { namespace: "other" }),
  ];

  test.for([
    [{ "healthcheck-path": "/ready" }],
    [{ "backend-protocol": "HTTPS" }],
    [{ "target-type": "instance" }],
    [{ "target-group-attributes": "slow_start.duration_seconds=30" }],
    [{ "albedo.ingress/unmanaged-attributes": "stickiness.*" }],
    [{ "multi-cluster-target-group": "true" }],
    [{ tags: "team=b" }],
    [{}, { paths: [path("/", "api")] }],
    [{}, { paths: [path("/", "web", "Prefix", 81)] }],
    [{}, { namespace: "other" }],
  ])("a backend with %j %j is not shared", ([annotations, options]) => {
    const { spec } = built([site("a", ON), site("b"), site("c", annotations, options)], { services });
    expect(spec.targetGroups.map(({ askedBy }) => askedBy.length)).toEqual([2, 1]);
  });

  test("a multi-cluster one keeps its id, because other clusters know its ARN", () => {
    const { spec } = built(sites(2, { ...ON, "multi-cluster-target-group": "true" }));
    expect(spec.targetGroups.map(({ id }) => id)).toEqual(["ns/s000-web:80", "ns/s001-web:80"]);
  });

  test("a shared one's id and name do not depend on its members", () => {
    const [one, other] = [["a", "b"], ["c"]].map(
      (names) => built(names.map((it) => site(it, ON))).spec.targetGroups,
    );
    expect(one).toMatchObject([{ id: other[0].id, name: other[0].name }]);
  });

  test("a member's existing one is adopted, and stays with the others when that member changes or leaves", () => {
    const plain = built([site("a"), site("b")]);
    const own = plain.spec.targetGroups[0];
    const on = built([site("a"), site("b", ON)], { after: plain, liveTargetGroups: plain.spec.targetGroups });
    expect(on.spec.targetGroups).toMatchObject([{ id: own.id, name: own.name, askedBy: ["ns/a", "ns/b"] }]);

    const later = { after: on, liveTargetGroups: [own] };
    expect(built([site("b", ON)], later).spec.targetGroups).toMatchObject([{ id: own.id, name: own.name }]);
    expect(
      built([site("a", { "healthcheck-path": "/ready" }), site("b", ON)], later).spec.targetGroups,
    ).toMatchObject([
      { id: expect.stringMatching(/^ns\/\.shared-/), askedBy: ["ns/a"] },
      { id: own.id, askedBy: ["ns/b"], healthCheck: { path: "/" } },
    ]);
  });

  test("a member that turns multi-cluster takes its target group back, and the others get a new one", () => {
    const plain = built([site("a"), site("b")]);
    const liveTargetGroups = plain.spec.targetGroups.slice(0, 1);
    const after = built([site("a"), site("b", ON)], { after: plain, liveTargetGroups });
    const members = [site("a", { "multi-cluster-target-group": "true" }), site("b", ON)];
    expect(built(members, { after, liveTargetGroups }).spec.targetGroups).toMatchObject([
      { id: expect.stringMatching(/^ns\/\.shared-/), askedBy: ["ns/b"] },
      { id: "ns/a-web:80", askedBy: ["ns/a"] },
    ]);
  });

  test("a pod gets one readiness gate for all the members that share its Service", () => {
    const gatesWith = (annotations) => {
      const objects = {
        services: [service("web", {}, { selector: { app: "web" } })],
        ingresses: sites(3, annotations),
        bindings: [],
      };
      return gatesFor(
        podBackendsOf(
          [{ labels: { app: "web" }, namedPorts: [] }],
          objects,
          { ingressClasses: [albClass] },
          settings,
        ),
      );
    };
    expect([gatesWith({}).length, gatesWith(ON).length]).toEqual([3, 1]);
  });
});

describe("rules", () => {
  const on = (ingresses, options) => built(ingresses, { ...classWith(ON), ...options });
  const COGNITO = {
    "auth-type": "cognito",
    "auth-idp-cognito": JSON.stringify({
      userPoolARN: "arn:aws:cognito-idp:eu-west-1:111122223333:userpool/eu-west-1_x",
      userPoolClientID: "id",
      userPoolDomain: "x",
    }),
  };

  test.for([
    {
      what: "hosts merge up to five values",
      ingresses: "abcdef".split("").map((it) => site(it)),
      rules: ["a.test,b.test,c.test,d.test,e.test", "f.test"],
    },
    {
      what: "a path's values count",
      ingresses: "abcd".split("").map((it) => site(it, {}, { paths: [path("/x")] })),
      rules: ["a.test,b.test,c.test /x,/x/*", "d.test /x,/x/*"],
    },
    {
      what: "paths of one host merge",
      ingresses: [site("a", {}, { paths: [path("/x"), path("/y")] })],
      rules: ["a.test /x,/x/*,/y,/y/*"],
    },
    {
      what: "wildcards are limited to five",
      ingresses: [
        member(
          "a",
          {},
          { paths: ["/*/*/a", "/*/*/b", "/*/*/c"].map((it) => path(it, "web", "ImplementationSpecific")) },
        ),
      ],
      rules: ["/*/*/a,/*/*/b", "/*/*/c"],
    },
    {
      what: "a /* stays if it is the only condition",
      ingresses: [site("a", {}, { host: undefined })],
      rules: ["/*"],
    },
    {
      what: "other tags keep rules apart",
      ingresses: [
        site("a", { "actions.x": fixed("x") }, { paths: [actionPath("/", "x")] }),
        site("b", { "actions.x": fixed("x"), tags: "a=b" }, { paths: [actionPath("/", "x")] }),
      ],
      rules: ["a.test", "b.test"],
    },
    {
      what: "namespaces keep rules apart",
      ingresses: ["ns", "other"].map((namespace) =>
        site(namespace, { "actions.x": fixed("x") }, { namespace, paths: [actionPath("/", "x")] }),
      ),
      rules: ["ns.test", "other.test"],
    },
    {
      what: "a login keeps rules apart",
      ingresses: [site("a", HTTPS), site("b", { ...HTTPS, ...COGNITO }), site("c", HTTPS)],
      rules: ["a.test,c.test", "b.test"],
    },
    {
      what: "a rule does not pass one that overlaps it",
      ingresses: [
        site("a"),
        site("b", { "actions.x": fixed("x") }, { host: "*.test", paths: [actionPath("/x", "x")] }),
        site("c"),
      ],
      rules: ["a.test", "*.test /x,/x/*", "c.test"],
    },
  ])("$what", ({ ingresses, rules }) => {
    expect(rulesOf(on(ingresses))).toEqual(rules);
  });

  test("adding or removing a member changes one rule, wherever it sorts", () => {
    const all = sites(8);
    for (const one of all) {
      const [few, more] = [on(all.filter((it) => it !== one)), on(all)];
      for (const [before, after] of [
        [few, more],
        [more, few],
      ]) {
        const old = rulesOf(before).map((it) => it.split(",").sort().join());
        const changed = rulesOf(after, layoutOf(before)).filter(
          (it) => !old.includes(it.split(",").sort().join()),
        );
        expect(changed).toHaveLength(1);
      }
    }
  });

  test("rules that deletions left partly empty are merged again only once the ALB is crowded", () => {
    const all = sites(20);
    const [before, after] = [on(all), on(all.filter((_, at) => at % 5 < 2))];
    expect(rulesOf(after, layoutOf(before))).toHaveLength(4);
    expect(rulesOf(after, layoutOf(before, { isCrowded: () => true }))).toHaveLength(2);
  });

  test("a request is traced to the member that asked for its host", () => {
    const { spec, accepted } = on([site("a"), site("b"), site("c", {}, { defaultBackend: backend("web") })]);
    const ingressAt = (host) => {
      const { listener, rule } = route(spec, { host, port: 80, path: "/" });
      return originOf(accepted, listener, rule).ingress;
    };
    expect(["b.test", "other.test"].map(ingressAt)).toEqual(["ns/b", "ns/c"]);
  });

  test("a path whose new login cannot be built is closed, although the members would not fit uncompacted", () => {
    const all = sites(120, HTTPS);
    const edited = site("s007", { ...HTTPS, ...COGNITO, scheme: "sideways" });
    const result = on(all.with(7, edited), { ...DEFAULTS, after: on(all, DEFAULTS) });
    const merged = { spec: withMergedRules(result.spec) };
    expect(["s007.test", "s008.test"].map((host) => lands(merged, "/", { host, port: 443 }))).toEqual([
      503,
      "web",
    ]);
  });
});

describe("quotas", () => {
  const LONG = {
    ...ON,
    ...BOTH,
    "certificate-arn": "arn:aws:acm:eu-west-1:111122223333:certificate/0f3a8c52-7d1e-4b6a-9c40-5e2d81b7a9f3",
    "ssl-redirect": "443",
    scheme: "internet-facing",
    "healthcheck-path": "/healthz",
  };
  const customer = (at, annotations) =>
    member(
      `customer-${1000 + at}-storefront`,
      { ...LONG, ...annotations },
      {
        namespace: "storefronts",
        host: `customer-${1000 + at}.shops.example.com`,
        paths: [path("/", "storefront-web")],
        uid: `0f3a8c52-7d1e-4b6a-9c40-5e2d81b7${1000 + at}`,
      },
    );

  test("400 Ingresses with a host each fit the default quotas, and leave room for more and for edits", () => {
    const options = { ...DEFAULTS, services: [service("storefront-web", {}, { namespace: "storefronts" })] };
    const all = range(400).map((at) => customer(at));
    const first = built(all, options);
    expect(first.diagnostics[0]).toBeUndefined();
    expect(quotaUse(first.spec)).toMatchObject({ rules: 80, targetGroups: 1 });

    const more = [
      ...all.with(0, customer(0, { "success-codes": "200-299" })),
      ...range(400, 450).map((at) => customer(at)),
    ];
    const second = built(more, { ...options, after: first });
    expect(second.diagnostics[0]).toBeUndefined();
    expect(quotaUse(second.spec)).toMatchObject({ rules: 91, targetGroups: 2 });
  });

  const SMALL = withQuotas({ rules: 4, targetGroups: 4 });
  const refusal = (newcomer, ingresses = sites(4), options = {}) =>
    errors(
      built([...ingresses, newcomer], {
        ...SMALL,
        ...options,
        after: built(ingresses, { ...SMALL, ...options }),
      }),
    ).join("\n");

  test("a quota error suggests compaction, and following the suggestion admits the member", () => {
    expect(refusal(site("z"))).toContain(
      'would have 5 rules, and this account\'s quota is 4. Set albedo.ingress/compact to "true" on this Ingress or on its class, and the group needs only 1. Or ask AWS',
    );
    expect(refusal(site("z", ON))).toBe("");
  });

  test.for([
    {
      when: "the backends differ",
      ingresses: range(4).map((at) => site(`s${at}`, { "healthcheck-path": `/${at}` })),
    },
    {
      when: "only the target groups would fit",
      ingresses: range(4).map((at) => site(`s${at}`, {}, { paths: [path(`/${at}`)] })),
    },
    { when: "the class forbids it", options: classWith(OFF) },
    { when: "it is on already", ingresses: sites(20, ON) },
  ])("it does not when $when", ({ ingresses, options }) => {
    const text = refusal(site("z"), ingresses, options);
    expect(text).toContain("quota is 4");
    expect(text).not.toContain("compact");
  });

  test.for([
    { quotas: { rules: 7 }, lack: "need 8 rules, and has room for 7" },
    { quotas: { targetGroups: 6 }, lack: "need 7 target groups, and has room for 6" },
    { quotas: { targets: 69 }, lack: "need 70 targets, and has room for 69" },
  ])("compaction stays on if the ALB would $lack", ({ quotas, lack }) => {
    const after = built(sites(5, ON));
    const liveTargetGroups = after.spec.targetGroups.map((it) => ({ ...it, targets: 10 }));
    const stuck = built(sites(6), { after, liveTargetGroups, ...withQuotas(quotas) });
    expect(new Set(Object.values(results(stuck)))).toEqual(new Set(["accepted"]));
    expect(new Set(codes(stuck))).toEqual(new Set(["CompactionStillOn"]));
    expect(warnings(stuck)[0]).toContain(lack);
    expect(rulesOf(stuck)).toHaveLength(2);

    const off = built(sites(5), { after, liveTargetGroups, ...withQuotas(quotas) });
    expect([off.compaction.phase, rulesOf(off).length, codes(off)]).toEqual(["switchingOff", 5, []]);
  });
});
