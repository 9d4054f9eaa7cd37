import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { seeds } from "../../../test/support/seeds.ts";
import { projectIngressClassParams } from "../src/index.ts";
import {
  actionPath,
  alb,
  albClass,
  backend,
  BOTH,
  built,
  certificate,
  codes,
  errors,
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
  warnings,
} from "./fixtures.ts";

const RULES = "albedo.ingress/max-rules-per-namespace";
const SETTINGS = "albedo.ingress/reserve-settings-for";
const ARNS = "albedo.ingress/reserve-arn-forwarding-for";
const LEGACY = { "kubernetes.io/ingress.class": "alb" };
const reference = { apiGroup: "elbv2.k8s.aws", kind: "IngressClassParams", name: "shared" };
const services = ["ns", "other", "platform"].flatMap((namespace) =>
  ["web", "api"].map((name) => service(name, {}, { namespace })),
);

const sharedClass = (annotations, name = "shared") =>
  ingressClass(name, { parameters: reference, annotations });
const tenant = (name, annotations, options) =>
  ingress(name, annotations, { className: "shared", ...options });
const paths = (count, prefix = "p") => Array.from({ length: count }, (_, at) => path(`/${prefix}${at}`));

/** Builds group `shop`, whose class has these annotations. */
function under(annotations, ingresses, { spec, classes = [albClass], ...options } = {}) {
  const parameters = [
    projectIngressClassParams({ metadata: { name: "shared" }, spec: { group: { name: "shop" }, ...spec } }),
  ];
  const all = [...classes, sharedClass(annotations)];
  return built(ingresses, { id: "shop", services, parameters, classes: all, ...options });
}

describe("caps", () => {
  const two = [tenant("a", {}, { paths: paths(2, "a") }), tenant("b", {}, { paths: paths(1, "b") })];

  test.each([
    [1, 403],
    [2, "web"],
  ])("let a moving member's guards double its rules, and no more: %i deny rules", (count, answer) => {
    const deny = JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "403" } });
    const options = {
      live: [alb()],
      id: "shop",
      classes: [ingressClass("alb", { annotations: { [RULES]: "1" } })],
    };
    const served = { finalizers: [FINALIZER], published: PUBLISHED };
    const sibling = member("b", {}, { ...served, namespace: "other" });
    const after = built([member("a", {}, served), sibling], { ...options, services });
    const denied = paths(count, "a/").map((it) => actionPath(it.path, "deny"));
    const moving = member(
      "a",
      { "group.name": "next", "actions.deny": deny },
      { ...served, paths: [...denied, path("/a")] },
    );
    expect(lands(built([moving, sibling], { ...options, services, after }), "/a/0")).toBe(answer);
  });

  test("count a namespace's Ingresses together, and refuse only the edit that grows", () => {
    const after = under({ [RULES]: "3" }, two);
    const edited = [
      tenant("a", {}, { paths: paths(2, "x") }),
      tenant("b", {}, { paths: paths(2, "b") }),
      tenant("c", {}, { namespace: "other", paths: paths(3) }),
    ];
    const result = under({ [RULES]: "3" }, edited, { after });
    expect(results(result)).toEqual({ a: "accepted", b: "retained", c: "accepted" });
    expect(errors(result)).toEqual([
      expect.stringContaining(
        `would have 4 rules in group shop, and ${RULES} of IngressClass shared allows 3`,
      ),
    ]);
  });

  test("let rules move between a namespace's Ingresses in one step", () => {
    const swapped = [tenant("a", {}, { paths: paths(1, "a") }), tenant("b", {}, { paths: paths(2, "b") })];
    const after = under({ [RULES]: "3" }, swapped);
    expect(under({ [RULES]: "3" }, two, { after }).diagnostics).toEqual([]);
  });

  test("take nothing away when lowered, and pass an edit that adds nothing", () => {
    const after = under({}, two);
    const lowered = under({ [RULES]: "1" }, two, { after });
    expect(lowered.spec).toEqual(after.spec);
    expect(codes(lowered)).toEqual(["NamespaceCapExceeded", "NamespaceCapExceeded"]);
    expect(errors(lowered)).toEqual([]);
    const edited = [two[0], tenant("b", {}, { paths: paths(1, "x") }), tenant("c")];
    expect(results(under({ [RULES]: "1" }, edited, { after }))).toEqual({
      a: "accepted",
      b: "accepted",
      c: "refused",
    });
  });

  test("count no rules on a port that redirects, and do not blame whoever ends the redirect", () => {
    const platform = (set) => tenant("p", { ...BOTH, ...set }, { namespace: "platform" });
    const team = tenant("a", BOTH, { paths: paths(2) });
    expect(results(under({ [RULES]: "2" }, [team]))).toEqual({ a: "refused" });
    const after = under({ [RULES]: "2" }, [team, platform({ "ssl-redirect": "443" })]);
    expect(after.diagnostics).toEqual([]);
    const result = under({ [RULES]: "2" }, [team, platform()], { after });
    expect([results(result), codes(result)]).toEqual([
      { a: "accepted", p: "accepted" },
      ["NamespaceCapExceeded"],
    ]);
  });

  test("count distinct target groups and certificates", () => {
    const groups = { "albedo.ingress/max-target-groups-per-namespace": "1" };
    expect(errors(under(groups, [tenant("a", {}, { paths: paths(3) })]))).toEqual([]);
    expect(errors(under(groups, [tenant("a", {}, { paths: [path("/a"), path("/b", "api")] })]))).toEqual([
      expect.stringContaining("2 target groups"),
    ]);
    const third = tenant("c", { "certificate-arn": certificate("second") });
    const certificates = { "albedo.ingress/max-certificates-per-namespace": "1" };
    expect(results(under(certificates, [tenant("a", HTTPS), tenant("b", HTTPS), third]))).toEqual({
      a: "accepted",
      b: "accepted",
      c: "refused",
    });
  });

  test.each([
    ["another class", member("a", {}, { paths: paths(2) })],
    ["the class annotation", member("a", LEGACY, { paths: paths(2), className: undefined })],
  ])("bind a member that joins by %s", (_way, joining) => {
    const classes = [ingressClass("alb", { annotations: { [RULES]: "50" } })];
    expect(errors(under({ [RULES]: "1" }, [joining], { classes }))).toEqual([
      expect.stringContaining("IngressClass shared allows 1"),
    ]);
  });

  test("of a member's own class bind it, and no sibling", () => {
    const classes = [ingressClass("alb", { annotations: { [RULES]: "1" } })];
    const members = [
      member("a", {}, { paths: paths(2) }),
      tenant("b", {}, { namespace: "other", paths: paths(2) }),
    ];
    expect(results(under({}, members, { classes }))).toEqual({ a: "refused", b: "accepted" });
  });

  test.each([
    [{ [RULES]: "many" }, '"many" is not a whole number'],
    [{ "albedo.ingress/max-rule-per-namespace": "9" }, `Did you mean ${RULES}?`],
    [{ "albedo.ingres/max-rules-per-namespace": "9" }, `Did you mean ${RULES}?`],
    [{ [SETTINGS]: "Platform" }, "the name of a namespace"],
  ])("%j keeps every member as it was", (annotations, text) => {
    const after = under({}, two);
    const result = under(annotations, [two[0], tenant("b", {}, { paths: paths(5) })], { after });
    expect(result.spec).toEqual(after.spec);
    expect(errors(result)[0]).toMatch(/^IngressClass shared, /);
    expect(errors(result)[0]).toContain(text);
  });

  test("do not keep a refused edit's login from closing its paths", () => {
    const after = under({ [RULES]: "1" }, [tenant("a", HTTPS, { paths: paths(1) })]);
    const login = {
      "auth-type": "cognito",
      "auth-idp-cognito": JSON.stringify({
        userPoolARN: "arn:aws:cognito-idp:eu-west-1:111122223333:userpool/eu-west-1_a",
        userPoolClientID: "client",
        userPoolDomain: "domain",
      }),
    };
    const result = under({ [RULES]: "1" }, [tenant("a", { ...HTTPS, ...login }, { paths: paths(2) })], {
      after,
    });
    expect(codes(result)).toContain("NamespaceCapExceeded");
    expect([after, result].map((it) => lands(it, "/p0", { port: 443 }))).toEqual(["web", 503]);
  });

  test("count what a namespace asks for, whatever compaction shares", () => {
    const members = ["a", "b", "c"].map((name) =>
      tenant(name, {}, { host: `${name}.test`, paths: [path("/")] }),
    );
    const result = under({ [RULES]: "2", "albedo.ingress/compact": "true" }, members);
    expect(results(result)).toEqual({ a: "accepted", b: "accepted", c: "refused" });
    expect(result.spec.targetGroups).toHaveLength(1);
  });

  test("count a Secret that is to be imported, even before it exists", () => {
    const importing = (name, secret) =>
      tenant(
        name,
        { "albedo.ingress/import-tls": "true" },
        { tlsSecrets: [{ name: secret, hosts: [], index: 0 }] },
      );
    const members = [importing("a", "one"), importing("b", "one"), importing("c", "two")];
    const cap = { "albedo.ingress/max-certificates-per-namespace": "1" };
    expect(errors(under(cap, members, { settings: { importTlsSecrets: true } }))).toEqual([
      expect.stringMatching(/^Ingress ns\/c.*2 certificates/),
    ]);
  });

  test("let a namespace at its cap answer a challenge, but give its label no other route", () => {
    const solver = (text) =>
      tenant("solver", {}, { host: "shop.test", paths: [path(text, "api", "Exact")], isSolver: true });
    const answerTo = (text) => {
      const members = [tenant("a", {}, { host: "shop.test" }), solver(text)];
      const caps = { [RULES]: "1", [SETTINGS]: "", "albedo.ingress/max-target-groups-per-namespace": "1" };
      return lands(under(caps, members, { settings: { importTlsSecrets: true } }), text);
    };
    expect(["/.well-known/acme-challenge/token", "/more"].map(answerTo)).toEqual(["api", 404]);
  });

  test("on targets get a warning beside LBC", () => {
    const cap = { "albedo.ingress/max-targets-per-namespace": "5" };
    expect(warnings(under(cap, [tenant("a")], { settings: { besideLbc: true } }))).toEqual([
      expect.stringContaining("LBC registers the targets"),
    ]);
  });
});

describe("reserved settings", () => {
  const reserved = { [SETTINGS]: "platform" };
  const platform = (set, options) => tenant("p", set, { namespace: "platform", ...options });

  test.each([
    [{ "load-balancer-attributes": "idle_timeout.timeout_seconds=5" }],
    [{ "inbound-cidrs": "10.0.0.0/8" }],
    [{ ...BOTH, "ssl-redirect": "443" }],
    [{ tags: "a=b" }],
    [{ "listener-attributes.HTTP-80": "routing.http.response.server.enabled=false" }],
    [{ "listen-ports": '[{"HTTP": 8080}]' }],
    [{ "listen-ports": '[{"HTTP": 443}]' }],
    [{ "group.order": "-1" }],
    [{ "albedo.ingress/compact": "true" }],
    [{}, { defaultBackend: backend("web") }],
  ])("%j %j is for the named namespaces, and stays where it was in force", (set, options = {}) => {
    const alone = under(reserved, [platform()]);
    const refused = under(reserved, [platform(), tenant("a", set, options)]);
    expect(codes(refused)).toEqual(["SettingReserved"]);
    expect(refused.spec).toEqual(alone.spec);
    expect(errors(under(reserved, [platform(set, options)]))).toEqual([]);

    const after = under({}, [tenant("a", set, options)]);
    const edited = under(reserved, [tenant("a", set, { ...options, paths: paths(2) })], { after });
    expect(results(edited)).toEqual({ a: "accepted" });
    expect(codes(edited)).toContain("SettingReserved");
  });

  test("a setting in force can be removed, but not changed or spread to another port", () => {
    const cidrs = { "inbound-cidrs": "10.0.0.0/8" };
    const after = under({}, [tenant("a", cidrs)]);
    const outcomes = [{}, { "inbound-cidrs": "10.0.0.0/9" }, { ...cidrs, ...BOTH }].map(
      (set) => results(under(reserved, [tenant("a", set)], { after })).a,
    );
    expect(outcomes).toEqual(["accepted", "retained", "retained"]);
  });

  test("a tenant may use the class's settings, certificates, a later order and the platform's ports", () => {
    const ports = { ...HTTPS, "listen-ports": '[{"HTTPS": 8443}]' };
    const spec = { scheme: "internal", inboundCIDRs: ["10.0.0.0/8"], tags: [{ key: "a", value: "b" }] };
    const team = tenant("a", { ...ports, scheme: "internal", "group.order": "5" });
    expect(under(reserved, [team, platform(ports)], { spec }).diagnostics).toEqual([]);
  });

  test("a tenant can neither join by another class nor change to one, which would drop the class's attributes", () => {
    const spec = { loadBalancerAttributes: [{ key: "idle_timeout.timeout_seconds", value: "5" }] };
    const after = under(reserved, [tenant("a"), platform()], { spec });
    const result = under(reserved, [member("a"), member("b", LEGACY), platform()], { spec, after });
    expect(results(result)).toEqual({ a: "retained", b: "refused", p: "accepted" });
    expect(result.spec).toEqual(after.spec);
  });

  test("a namespace must be in the list of each class that names the group", () => {
    const classes = [sharedClass({ [SETTINGS]: "ns" }, "second")];
    expect(errors(under({ [SETTINGS]: "ns, platform" }, [platform({ tags: "a=b" })], { classes }))).toEqual([
      expect.stringContaining(
        `only the namespace ns may set tags, because of ${SETTINGS} of IngressClass second`,
      ),
    ]);
  });
});

describe("forwarding by ARN", () => {
  const arn = (name) =>
    `arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/${name}/0123456789abcdef`;
  const forwarding = (target, options) =>
    tenant(
      "a",
      { "actions.to": JSON.stringify({ type: "forward", forwardConfig: { targetGroups: [target] } }) },
      { paths: [actionPath("/", "to")], ...options },
    );

  test("is for the named namespaces, and stays where it was in force", () => {
    const [one, another] = ["one", "another"].map((name) => ({ targetGroupARN: arn(name) }));
    expect(codes(under({ [ARNS]: "" }, [forwarding(one)]))).toEqual(["ArnForwardingReserved"]);
    const after = under({ [ARNS]: "ns" }, [forwarding(one)]);
    expect([results(after), codes(after)]).toEqual([{ a: "accepted" }, []]);
    const outcomes = [one, another].map(
      (target) => results(under({ [ARNS]: "" }, [forwarding(target, { host: "a.test" })], { after })).a,
    );
    expect(outcomes).toEqual(["accepted", "retained"]);
  });

  test("covers a target group's name", () => {
    const facts = { targetGroups: { value: [{ name: "one", arn: arn("one") }] } };
    expect(codes(under({ [ARNS]: "" }, [forwarding({ targetGroupName: "one" })], { facts }))).toEqual([
      "ArnForwardingReserved",
    ]);
  });
});

describe.each([
  ["disableIngressGroupNameAnnotation", {}],
  ["disableIngressClassAnnotation", LEGACY],
])("%s", (flag, set) => {
  const settings = { [flag]: true };

  test("refuses a newcomer, even with a copied finalizer, and lets a served member edit", () => {
    const after = built([member("a", set)]);
    const members = [member("a", set, { paths: paths(2) }), member("b", set, { finalizers: [FINALIZER] })];
    const result = built(members, { after, settings, live: [alb()] });
    expect([results(result), codes(result)]).toEqual([
      { a: "accepted", b: "refused" },
      ["AnnotationDisabled"],
    ]);
  });

  test("lets a member be taken over", () => {
    const result = built([member("a", set, { published: PUBLISHED })], { settings, live: [alb()] });
    expect([results(result), codes(result)]).toEqual([{ a: "accepted" }, []]);
  });
});

test("disableIngressClassAnnotation keeps a served member from shedding its class's parameters", () => {
  const settings = { disableIngressClassAnnotation: true };
  const after = under({}, [tenant("a")], { settings });
  expect(codes(under({}, [member("a", LEGACY)], { settings, after }))).toEqual(["AnnotationDisabled"]);
});

test.for(seeds(1))(
  "no edits raise a namespace past a cap, change the ALB or stop a sibling, seed %i",
  (seed) => {
    const namespaces = ["ns", "other"];
    const settings = [
      {},
      {},
      BOTH,
      HTTPS,
      { tags: "a=b" },
      { ...BOTH, "ssl-redirect": "443" },
      { "group.order": "-5" },
    ];
    const edit = fc.record({ rules: fc.integer({ min: 1, max: 4 }), set: fc.constantFrom(...settings) });
    const step = fc.record({
      cap: fc.integer({ min: 2, max: 9 }),
      edits: fc.array(edit, { minLength: 5, maxLength: 5 }),
    });
    const rulesOf = ({ spec }, namespace) =>
      spec.listeners
        .flatMap(({ rules }) => rules)
        .filter(({ askedBy }) => askedBy[0].startsWith(`${namespace}/`)).length;

    const property = fc.property(fc.array(step, { minLength: 2, maxLength: 5 }), (steps) => {
      const platform = (at) => tenant("p", BOTH, { namespace: "platform", paths: [path(`/platform${at}`)] });
      let after = under({}, [platform(-1)]);
      for (const [at, { cap, edits }] of steps.entries()) {
        const members = edits.map(({ rules, set }, index) =>
          tenant(`m${index}`, set, { namespace: namespaces[index % 2], paths: paths(rules, `m${index}-`) }),
        );
        const limits = { [RULES]: String(cap), [SETTINGS]: "platform" };
        const result = under(limits, [platform(at), ...members], { after });
        for (const namespace of namespaces)
          expect(rulesOf(result, namespace)).toBeLessThanOrEqual(Math.max(cap, rulesOf(after, namespace)));
        expect(results(result).p).toBe("accepted");
        expect(Object.keys(result.accepted)).toEqual(expect.arrayContaining(Object.keys(after.accepted)));
        expect(result.spec.loadBalancer.tags).toEqual(after.spec.loadBalancer.tags);
        expect(lands(result, `/platform${at}`)).toBe("web");
        expect(under(limits, [platform(at), ...members], { after: result }).spec).toEqual(result.spec);
        after = result;
      }
    });
    fc.assert(property, { seed, numRuns: 10 });
  },
);
