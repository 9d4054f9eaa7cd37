import { describe, expect, test } from "vitest";
import { formatDiagnostic, hostsLostUnderLbc, route } from "../src/index.ts";
import {
  actionPath,
  alb,
  backend,
  BOTH,
  built,
  errors,
  facts,
  ingressClass,
  member,
  path,
  PUBLISHED,
  service,
} from "./fixtures.ts";

const SHOP = "shop.example.com";
const SHARE = "albedo.ingress/share-hosts";
const FIRST = { "group.order": "-10" };
const services = ["shop", "thief", "platform", "other"].map((namespace) => service("web", {}, { namespace }));
const of = (namespace, host, annotations = {}, { paths = [path("/")], name = "app", ...set } = {}) =>
  member(name, annotations, { namespace, host, paths, ...set });
const alsoFor = (config) => ({
  "conditions.web": JSON.stringify([{ field: "host-header", hostHeaderConfig: config }]),
});
const classWith = (annotations) => [ingressClass("alb", { annotations })];

const run =
  (mode) =>
  (ingresses, options = {}) =>
    built(ingresses, { services, id: "shop", ...options, settings: { hostOwnership: mode } });
const [off, warn, enforce] = ["off", "warn", "enforce"].map(run);

/** The namespace whose backend gets the request, or the ALB's own status. */
function who({ spec }, host = SHOP, text = "/", port = 80) {
  const action = route(spec, { host, path: text, port }).actions.at(-1);
  return action.type === "forward" ? action.targets[0].targetGroup.split("/")[0] : action.statusCode;
}
const told = ({ diagnostics }) =>
  diagnostics.map(({ ingress, code }) => `${ingress.split("/")[0]} ${code}`).sort();

const shop = of("shop", SHOP);
const api = of("shop", SHOP, {}, { paths: [path("/api")] });
const thief = of("thief", SHOP, FIRST);

describe("a host that another namespace had first", () => {
  test("is refused, and the taker is told whose it is", () => {
    const result = enforce([shop, thief], { after: enforce([shop]) });
    expect([who(result), result.hosts.unownedHosts()]).toEqual(["shop", undefined]);
    expect(result.diagnostics.map(formatDiagnostic)).toEqual([
      'Ingress thief/app, spec.rules[0].http.paths[0]: The host "shop.example.com" belongs to namespace shop, which had it first. ' +
        "Use another host, or have its owner add thief to the annotation albedo.ingress/share-hosts. " +
        "This Ingress is not served until that is fixed.",
    ]);
  });

  test("is served as ever under warn, with a warning on both sides. Enforcing then leaves the taker's rule out", () => {
    const both = of("thief", SHOP, { ...FIRST, ...alsoFor({ values: ["own.example.com"] }) });
    const warned = warn([shop, both], { after: warn([shop]) });
    expect(warned.spec).toEqual(off([shop, both]).spec);
    expect([told(warned), errors(warned)]).toEqual([
      ["shop HostContested", "shop RuleHidden", "thief HostOwned"],
      [],
    ]);

    const enforced = enforce([shop, both], { after: warned });
    expect([who(enforced), who(enforced, "own.example.com"), told(enforced)]).toEqual([
      "shop",
      "thief",
      ["thief HostOwned"],
    ]);
    expect(enforced.hosts.unownedHosts()).toEqual({ served: {}, leftOut: { thief: [SHOP] } });
  });

  test("is also kept from another stack", () => {
    const elsewhere = (host) => [{ host, member: "shop/app", standing: "holder", sharedWith: [] }];
    expect(told(enforce([thief], { hosts: { elsewhere } }))).toEqual(["thief HostOwned"]);
    expect(who(enforce([shop], { hosts: { elsewhere } }))).toBe("shop");
  });

  test("gets a 404 from an ALB that only DNS would send it to", () => {
    const elsewhere = (host) => [{ host, member: "shop/app", standing: "holder", sharedWith: [] }];
    const named = of("thief", undefined, {}, { rules: [{ host: SHOP }], defaultBackend: backend("web") });
    const result = enforce([named], { hosts: { elsewhere } });
    expect([who(result), who(result, "own.example.com")]).toEqual(["404", "thief"]);
  });

  test("stays its owner's until AWS has dropped the owner's old version", () => {
    const before = enforce([shop]);
    const moved = [of("shop", "new.example.com"), thief];
    const during = enforce(moved, { after: before });
    expect(told(enforce(moved, { after: during, hosts: { previous: before.accepted } }))).toEqual([
      "thief HostOwned",
    ]);
    expect(who(enforce(moved, { after: during }))).toBe("thief");
  });
});

describe("with no record of who was first", () => {
  const created = (ingress, day) => ({ ...ingress, createdAt: `2026-01-0${day}T00:00:00Z` });
  const published = [shop, thief].map((it) => ({ ...it, published: PUBLISHED }));
  const live = (...namespaces) => ({
    live: [alb()],
    hosts: { live: namespaces.map((it) => ({ host: SHOP, member: `${it}/app` })) },
  });

  test("the older of two new Ingresses gets the host, whatever their order", () => {
    expect(who(enforce([created(shop, 1), created(thief, 2)]))).toBe("shop");
    expect(who(enforce([created(shop, 2), created(thief, 1)]))).toBe("thief");
  });

  test("an Ingress that cannot be served does not keep the host from a younger one", () => {
    const large = of("shop", SHOP, {}, { paths: [path("/a"), path("/b")] });
    const tight = { ...facts, quotas: { value: { rules: 1 } } };
    expect(who(enforce([created(large, 1), created(thief, 2)], { facts: tight }))).toBe("thief");
  });

  test("the rules in AWS decide, and not an older Ingress's refused edit", () => {
    const result = enforce([created(published[0], 2), created(published[1], 1)], live("shop"));
    expect([who(result), told(result)]).toEqual(["shop", ["thief HostOwned"]]);
  });

  test("two that AWS serves both keep serving, until an operator names the owner", () => {
    const result = enforce(published, live("shop", "thief"));
    expect(result.spec.listeners).toEqual(off(published, live()).spec.listeners);
    expect(told(result)).toEqual(["shop HostContested", "shop RuleHidden", "thief HostContested"]);
    const classes = classWith({ "albedo.ingress/host-owners": `${SHOP}=shop` });
    expect(who(enforce(published, { after: result, classes }))).toBe("shop");
  });
});

describe("sharing", () => {
  const partner = of("other", SHOP, FIRST, { paths: [path("/pay")] });
  const sharing = of("shop", SHOP, { [SHARE]: "other" });
  const shared = () => enforce([sharing, partner]);

  test("lets the named namespace in, and can be withdrawn", () => {
    expect([who(shared(), SHOP, "/pay"), told(shared())]).toEqual(["other", []]);
    const withdrawn = enforce([shop, partner], { after: shared() });
    expect([who(withdrawn, SHOP, "/pay"), told(withdrawn)]).toEqual(["shop", ["other HostOwned"]]);
  });

  test("cannot be passed on, and a mistyped list withdraws nothing", () => {
    const passing = of("other", SHOP, { ...FIRST, [SHARE]: "thief" }, { paths: [path("/pay")] });
    expect(told(enforce([sharing, passing, thief], { after: shared() }))).toEqual(["thief HostOwned"]);
    const mistyped = enforce([of("shop", SHOP, { [SHARE]: "other;" }), partner], { after: shared() });
    expect([who(mistyped, SHOP, "/pay"), told(mistyped)]).toEqual(["other", ["shop InvalidAnnotation"]]);
  });

  test("can name one host", () => {
    const owner = of("shop", SHOP, {
      [SHARE]: "b.example.com=other",
      ...alsoFor({ values: ["b.example.com"] }),
    });
    const second = of("other", "b.example.com", FIRST, { name: "b", paths: [path("/pay")] });
    const result = enforce([owner, partner, second], { after: enforce([owner]) });
    expect([who(result, SHOP, "/pay"), who(result, "b.example.com", "/pay")]).toEqual(["shop", "other"]);
  });

  test("hands the host to that namespace when the owner leaves", () => {
    const left = enforce([partner], { after: enforce([partner], { after: shared() }) });
    expect([left.hosts.of(SHOP).owners, left.hosts.unownedHosts()]).toEqual([["other"], undefined]);
  });
});

describe("the class's list", () => {
  const classes = classWith({ "albedo.ingress/host-owners": "*.example.com=shop, free.example.com=thief" });

  test("keeps hosts for owners that do not serve them yet", () => {
    expect(errors(enforce([thief], { classes }))).toEqual([
      expect.stringContaining("as the annotation albedo.ingress/host-owners of an IngressClass says"),
    ]);
    const result = enforce([of("thief", undefined)], { classes });
    expect([SHOP, "free.example.com", "other.test"].map((host) => who(result, host))).toEqual([
      "404",
      "thief",
      "thief",
    ]);
  });

  test("binds other classes too, even if one of its entries is mistyped", () => {
    const other = ingressClass("other", {
      annotations: { "albedo.ingress/host-owners": `oops,${SHOP}=shop` },
    });
    expect(told(enforce([thief], { classes: [ingressClass("alb"), other] }))).toEqual(["thief HostOwned"]);
  });

  test("can trust a namespace with every host", () => {
    const deny = {
      "actions.deny":
        '{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "403", "contentType": "text/plain"}}',
    };
    const all = [
      shop,
      of("platform", undefined, { ...FIRST, ...deny }, { paths: [actionPath("/admin", "deny")] }),
    ];
    expect(who(enforce(all), SHOP, "/admin")).toBe("shop");
    const trusted = enforce(all, { classes: classWith({ "albedo.ingress/share-all-hosts": "platform" }) });
    expect([who(trusted, SHOP, "/admin"), told(trusted)]).toEqual(["403", []]);
  });
});

describe("a wider rule", () => {
  const WIDE = [
    ["no host", of("platform", undefined, FIRST)],
    ["a wildcard", of("platform", "*.example.com", FIRST)],
    [
      "a condition's wildcard",
      of("platform", undefined, { ...FIRST, ...alsoFor({ values: ["*o*.example.com"] }) }),
    ],
    [
      "a regular expression",
      of("platform", undefined, { ...FIRST, ...alsoFor({ regexValues: ["example"] }) }),
    ],
    ["a default backend", of("platform", undefined, {}, { rules: [], defaultBackend: backend("web") })],
  ];

  test.each(WIDE)("with %s came first, and keeps only the hosts of nobody", (_, wide) => {
    const result = enforce([wide, api], { after: enforce([wide]) });
    expect([
      who(result, SHOP, "/api"),
      who(result, SHOP, "/other"),
      who(result, "nobody.example.com"),
    ]).toEqual(["shop", "404", "platform"]);
    expect(errors(result)).toEqual([]);
  });

  test.each(WIDE)("with %s changes nothing under warn, and its member is told no host", (_, wide) => {
    const result = warn([wide, api]);
    expect(result.spec).toEqual(off([wide, api]).spec);
    const warning = result.diagnostics.find(({ code }) => code === "MatchesOwnedHost");
    expect([warning.ingress, formatDiagnostic(warning).includes(SHOP)]).toEqual(["platform/app", false]);
  });

  test("behind an owner that serves every path costs no rule and no warning", () => {
    const all = [shop, of("platform", undefined, { "group.order": "10" })];
    expect([enforce(all).spec, told(enforce(all)), told(warn(all))]).toEqual([off(all).spec, [], []]);
  });

  test("does not get the host on a port that the owner does not use", () => {
    const result = enforce([shop, of("platform", undefined, BOTH)]);
    expect([who(result, SHOP, "/", 443), who(result, "other.test", "/", 443)]).toEqual(["404", "platform"]);
  });

  test("is refused if the 404 rules that it needs exceed the quota", () => {
    const tight = { facts: { ...facts, quotas: { value: { rules: 2 } } } };
    const result = enforce([api, of("thief", undefined)], { ...tight, after: enforce([api]) });
    expect(told(result)).toEqual(["thief QuotaExceeded"]);
  });

  test("is refused if too many of an owner's own wide rules would have to be repeated", () => {
    const count = Array.from({ length: 100 }, (_, at) => at);
    const rules = count.flatMap((at) =>
      [`h${at}.example.com`, undefined].map((host) => ({ host, http: { paths: [path(`/${at}`)] } })),
    );
    const large = of("shop", undefined, {}, { rules });
    const result = enforce([large, of("thief", undefined, FIRST)], { after: enforce([large]) });
    expect([told(result), who(result, "h7.example.com", "/9")]).toEqual([["thief TooLarge"], "shop"]);
  });
});

describe("under a cap on rules, the rules that protect hosts", () => {
  const classes = classWith({ "albedo.ingress/max-rules-per-namespace": "4" });
  const capped = (ingresses, before) =>
    enforce(ingresses, { classes, after: before && enforce(before, { classes }) });
  const owner = (namespace, name) => of(namespace, `${name}.test`, {}, { name, paths: [path("/api")] });
  const owners = ["a", "b", "c"].flatMap((it) => [
    owner("shop", `shop-${it}`),
    owner("other", `other-${it}`),
  ]);
  const wide = of("thief", undefined, { "group.order": "10" });
  const fallback = of("platform", undefined, {}, { rules: [], defaultBackend: backend("web") });

  test("are capped for a namespace whose wide rule needs one for each host", () => {
    expect(told(capped([...owners, wide], owners))).toEqual(["thief NamespaceCapExceeded"]);
  });

  test("are capped for an owner whose wide rules would be repeated for its hosts", () => {
    const many = of("shop", "e.test", alsoFor({ values: ["*.a.test", "*.bb.test"] }), {
      paths: [path("/api")],
    });
    const repeated = of("shop", undefined, {}, { name: "wide", paths: [path("/1"), path("/2")] });
    const early = of("thief", undefined, FIRST, { paths: [path("/early")] });
    const result = capped([early, many, repeated], [early, many]);
    expect([result.results.get("shop/wide"), errors(result)]).toEqual([
      "refused",
      [expect.stringMatching(/namespace shop need \d+ extra rules/)],
    ]);
  });

  test("never block the edit of a namespace that is within its cap, nor one that adds none", () => {
    const before = capped([...owners, wide], [wide, ...owners.slice(0, 2)]);
    const reordered = of("thief", undefined, { "group.order": "11" });
    const after = enforce([...owners, reordered], { classes, after: before });
    expect([told(before), told(after)]).toEqual([[], []]);
  });

  test("do not count for a default backend", () => {
    expect(told(capped([...owners, fallback], owners))).toEqual([]);
  });
});

test("no condition can match the Host header under another name", () => {
  const header = { field: "http-header", httpHeaderConfig: { httpHeaderName: "hOsT", values: [SHOP] } };
  const result = enforce([
    shop,
    of("thief", undefined, { ...FIRST, "conditions.web": JSON.stringify([header]) }),
  ]);
  expect(errors(result)).toEqual([expect.stringContaining("other than Host")]);
});

test("an HTTP-01 challenge is answered for the owner, and not for a namespace that has lost the host", () => {
  const url = (namespace) => `/.well-known/acme-challenge/${namespace}`;
  const solverOf = (namespace) =>
    of(
      namespace,
      SHOP,
      {},
      { name: "solver", isSolver: true, paths: [path(url(namespace), "solver", "Exact", 8089)] },
    );
  const solverServices = ["shop", "thief"].map((namespace) => ({
    ...service("solver", {}, { namespace, ports: [{ port: 8089 }] }),
    isSolver: true,
  }));
  const all = [api, thief, of("platform", undefined, FIRST)];
  const result = built([...all, solverOf("shop"), solverOf("thief")], {
    id: "shop",
    services: [...services, ...solverServices],
    settings: { hostOwnership: "enforce", importTlsSecrets: true },
    after: warn(all, { after: warn([api]) }),
  });
  expect([who(result, SHOP, url("shop")), who(result, SHOP, url("thief"))]).toEqual(["shop", "404"]);
  expect(told(result)).toContain("thief ChallengeWaiting");
});

test.each([
  ["plain hosts", [shop, of("other", "*.example.com", { "group.order": "1" })], []],
  ["a host with no dot", [of("shop", "intranet")], [/"intranet", which LBC cannot deploy/]],
  [
    "a strict wildcard",
    [of("shop", "*.example.com", { "albedo.ingress/strict-wildcards": "true" })],
    [/LBC would widen/],
  ],
  ["a protected host", [shop, of("platform", undefined, FIRST)], [/^Ingress shop\/app .* wider rule/]],
])("before a move to LBC: %s", (_, ingresses, reasons) => {
  expect(hostsLostUnderLbc(enforce(ingresses))).toEqual(reasons.map((it) => expect.stringMatching(it)));
});
