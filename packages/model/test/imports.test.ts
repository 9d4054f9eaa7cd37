import { expect, test } from "vitest";
import { importNeedsOf } from "../src/index.ts";
import {
  actionPath,
  built,
  certificate,
  codes,
  errors,
  ingressClass,
  lands,
  member,
  results,
  service,
} from "./fixtures.ts";

const IMPORT = { "albedo.ingress/import-tls": "true" };
const LOGIN = {
  "auth-type": "cognito",
  "auth-idp-cognito": JSON.stringify({
    userPoolARN: "arn:aws:cognito-idp:eu-west-1:111122223333:userpool/pool",
    userPoolClientID: "client",
    userPoolDomain: "login",
  }),
};

/** An Ingress that serves one host in the namespace of its name, with the Secret `tls` there. */
const tenant = (namespace, host, annotations = IMPORT) =>
  member(namespace, annotations, { namespace, host, tlsSecrets: [{ name: "tls", hosts: [host], index: 0 }] });

/** `imported` has each namespace's certificate. */
function build(ingresses, imported, { settings, ...options } = {}) {
  const all = Object.entries(imported).map(([namespace, traits]) => ({
    secret: `${namespace}/tls`,
    arn: certificate(namespace),
    fingerprints: [namespace, "root"],
    ...traits,
  }));
  const imports = {
    stateOf: (secret) => ({ current: all.find((it) => it.secret === secret), replaced: [] }),
    withArn: (arn) => all.find((it) => it.arn === arn),
  };
  const services = ingresses.map(({ namespace }) => service("web", {}, { namespace }));
  return built(ingresses, {
    imports,
    services,
    settings: { importTlsSecrets: true, ...settings },
    ...options,
  });
}

const listenersOf = ({ spec }) =>
  spec.listeners.map(({ port, certificates = [] }) => [port, ...certificates]);

test("a class can ask for imports, and an Ingress can decline or name a certificate", () => {
  const classes = [ingressClass("alb", { annotations: IMPORT })];
  const listeners = (annotations) =>
    listenersOf(build([tenant("a", "a.test", annotations)], { a: { names: ["a.test"] } }, { classes }));
  expect(listeners({})).toEqual([[80], [443, certificate("a")]]);
  expect(listeners({ "albedo.ingress/import-tls": "false" })).toEqual([[80]]);
  expect(listeners({ "certificate-arn": certificate("own") })).toEqual([[443, certificate("own")]]);
});

test("before the first import, ssl-redirect stays a redirect", () => {
  const result = build([tenant("a", "a.test", { ...IMPORT, "ssl-redirect": "443" })], {});
  expect([errors(result), listenersOf(result), lands(result, "/a", { host: "a.test" })]).toEqual([
    [],
    [[80]],
    "redirect",
  ]);
});

test("a named certificate keeps serving until the import that replaces it exists", () => {
  const after = build([tenant("a", "a.test", { "certificate-arn": certificate("old") })], {});
  const waiting = build([tenant("a", "a.test")], {}, { after });
  expect(listenersOf(waiting)).toEqual([[80], [443, certificate("old")]]);
  const done = build([tenant("a", "a.test")], { a: { names: ["a.test"] } }, { after: waiting });
  expect(listenersOf(done)).toEqual([[80], [443, certificate("a")]]);
});

test("a login in an edit that is refused closes port 80 too", () => {
  const imported = { a: { names: ["a.test"] } };
  const after = build([tenant("a", "a.test")], imported);
  const result = build([tenant("a", "a.test", { ...IMPORT, ...LOGIN, scheme: "oops" })], imported, { after });
  expect([80, 443].map((port) => lands(result, "/a", { host: "a.test", port }))).toEqual(["redirect", 503]);
});

test.for([
  { sibling: "b.test", names: ["a.test"], is: "accepted" },
  { sibling: "b.test", names: ["a.test", "b.test"], is: "refused" },
  { sibling: "b.test", names: ["*.test"], is: "refused" },
  { sibling: "x.b.test", names: ["*.test"], is: "accepted" },
  { sibling: "*.b.test", names: ["a.test", "x.y.b.test"], is: "refused" },
  { sibling: "*.test", names: ["a.test"], is: "accepted" },
  { sibling: "b.test", names: ["*.test"], isPublic: true, is: "accepted" },
  { sibling: "b.test", names: ["*.test"], trusted: ["root"], is: "accepted" },
])("beside $sibling, a certificate for $names is $is", ({ sibling, trusted = [], is, ...traits }) => {
  const incumbent = tenant("b", sibling, { "certificate-arn": certificate("own") });
  const after = build([incumbent], {});
  const settings = { trustedCertificateFingerprints: trusted, hostOwnership: "off" };
  const result = build([tenant("a", "a.test"), incumbent], { a: traits }, { after, settings });
  expect(results(result)).toEqual({ a: is, b: "accepted" });
  expect(codes(result).includes("UntrustedCertificate")).toBe(is === "refused");
});

test("a newcomer's host cannot take a serving certificate off the listener", () => {
  const imported = { a: { names: ["*.test"] } };
  const after = build([tenant("a", "a.test")], imported);
  const newcomer = tenant("b", "b.test", { "certificate-arn": certificate("own") });
  expect(results(build([tenant("a", "a.test"), newcomer], imported, { after }))).toEqual({
    a: "accepted",
    b: "refused",
  });
});

test("a host's listed owner gets in, and the certificate that covers its host leaves the listener", () => {
  const classes = [ingressClass("alb", { annotations: { "albedo.ingress/host-owners": "b.test=b" } })];
  const imported = { a: { names: ["*.test"] } };
  const after = build([tenant("a", "a.test")], imported, { classes });
  const both = [tenant("a", "a.test"), tenant("b", "b.test", { "certificate-arn": certificate("own") })];
  const result = build(both, imported, { after, classes });
  expect([results(result).b, listenersOf(result)]).toEqual(["accepted", [[80], [443, certificate("own")]]]);
  expect(errors(result)).toEqual([expect.stringMatching(/^Ingress a\/a.*is left off/)]);

  const narrowed = build(both, { a: { names: ["a.test"] } }, { after: result, classes });
  expect([errors(narrowed), listenersOf(narrowed)[1]]).toEqual([[], [443, ...["a", "own"].map(certificate)]]);
});

const NAMED = { "certificate-arn": certificate("own") };
const REGEX = JSON.stringify([
  { field: "host-header", hostHeaderConfig: { regexValues: ["^b\\d\\.test$"] } },
]);
const PAGE = JSON.stringify({ type: "fixed-response", fixedResponseConfig: { statusCode: "404" } });
const WITHOUT_HOST = {
  "a rule with no host": member("b", NAMED, { namespace: "b" }),
  "a host regex": member("b", { ...NAMED, "conditions.web": REGEX }, { namespace: "b" }),
  "a fixed 404": member(
    "b",
    { ...NAMED, "actions.no": PAGE },
    { namespace: "b", paths: [actionPath("/", "no")] },
  ),
  "a host in spec.tls alone": { ...tenant("b", "a.test"), rules: member("b").rules, tlsHosts: ["a.test"] },
};

test.for([
  { sibling: "a rule with no host", names: ["a.test", "a"], is: "accepted" },
  { sibling: "a rule with no host", names: ["a.test", "b1.test"], is: "refused" },
  { sibling: "a host regex", names: ["a.test", "b1.test"], is: "refused" },
  { sibling: "a fixed 404", names: ["a.test", "b1.test"], is: "accepted" },
  { sibling: "a host in spec.tls alone", names: ["a.test"], is: "refused" },
])("beside $sibling, a certificate for $names is $is", ({ sibling, names, is }) => {
  const after = build([WITHOUT_HOST[sibling]], {});
  const result = build([tenant("a", "a.test"), WITHOUT_HOST[sibling]], { a: { names } }, { after });
  expect(results(result)).toEqual({ a: is, b: "accepted" });
});

test("a serving certificate does not keep a rule with no host out", () => {
  const imported = { a: { names: ["a.test", "b1.test"] } };
  const after = build([tenant("a", "a.test")], imported);
  const result = build([tenant("a", "a.test"), WITHOUT_HOST["a rule with no host"]], imported, { after });
  expect([results(result).b, listenersOf(result)[1]]).toEqual([
    "accepted",
    expect.arrayContaining([certificate("a")]),
  ]);
});

test.for([
  { why: "nothing refuses it", secrets: ["a/tls"] },
  { why: "it is invalid", own: { scheme: "oops" }, secrets: [] },
  { why: "it is over a cap", ofClass: { "albedo.ingress/max-certificates-per-namespace": "0" }, secrets: [] },
])("an Ingress has the Secrets $secrets imported if $why", ({ own, ofClass, secrets }) => {
  const classes = [ingressClass("alb", { annotations: ofClass })];
  const { accepted } = build([tenant("a", "a.test", { ...IMPORT, ...own })], {}, { classes });
  expect([...importNeedsOf(Object.values(accepted), [], false).secrets.keys()]).toEqual(secrets);
});

test.for([
  { hostOwnership: "warn", owner: "refused", serves: "a" },
  { hostOwnership: "enforce", owner: "accepted", serves: "own" },
])(
  "under $hostOwnership, a listed owner is $owner on a host that another serves",
  ({ hostOwnership, owner, serves }) => {
    const imported = { a: { names: ["b.test"] } };
    const after = build([tenant("a", "b.test")], imported);
    const classes = [ingressClass("alb", { annotations: { "albedo.ingress/host-owners": "b.test=b" } })];
    const both = [tenant("a", "b.test"), tenant("b", "b.test", NAMED)];
    const result = build(both, imported, { after, classes, settings: { hostOwnership } });
    expect([results(result).b, listenersOf(result)[1]]).toEqual([owner, [443, certificate(serves)]]);
  },
);

test("naming an import by its ARN does not get round the check", () => {
  const incumbent = tenant("b", "b.test", NAMED);
  const naming = tenant("a", "a.test", { "certificate-arn": certificate("a") });
  const result = build([naming, incumbent], { a: { names: ["*.test"] } }, { after: build([incumbent], {}) });
  expect([results(result).a, codes(result)]).toEqual([
    "refused",
    expect.arrayContaining(["UntrustedCertificate"]),
  ]);
});

test.for(["b.test", "*.test"])("a certificate for %s cannot keep a listed host from its owner", (name) => {
  const classes = [ingressClass("alb", { annotations: { "albedo.ingress/host-owners": "b.test=b" } })];
  const options = { classes, settings: { hostOwnership: "enforce" } };
  const result = build([tenant("a", "a.test")], { a: { names: ["a.test", name] } }, options);
  expect(codes(result)).toContain("UntrustedCertificate");
});
