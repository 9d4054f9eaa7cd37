import { describe, expect, test } from "vitest";
import { certificateWarnings, formatDiagnostic, ingressSource } from "../src/index.ts";
import { alb, built, certificate, codes, errors, facts, member, PUBLISHED, results } from "./fixtures.ts";

const DAY = 86_400_000;
const NOW = Date.UTC(2030, 0, 1);
const HOST = "a.shop.test";
const WILDCARD = { names: ["*.shop.test"] };
const PRIVATE = { type: "private" };
const IMPORTED = { type: "imported" };
const ECDSA = { keyType: "EC_prime256v1" };
const DENIED = { error: "denied", isDenied: true };

const idOf = (arn) => arn.split("/")[1];
const finding = (name, host = HOST, more = {}) =>
  member(name, { "listen-ports": '[{"HTTPS": 443}]' }, { host, ...more });
const naming = (name, ids, host = HOST) =>
  member(name, { "certificate-arn": ids.map(certificate).join() }, { host });
const inAcm = (all) =>
  Object.entries(all).map(([id, { days = 300, ...more }]) => ({
    arn: certificate(id),
    names: [HOST],
    type: "amazon-issued",
    keyType: "RSA_2048",
    notAfter: NOW + days * DAY,
    ...more,
  }));

/** `all` is undefined while ACM fails. The first id in `attached` is the listener's default. `tags` are by id. */
function build(ingresses, all, { mode = "all", attached, after, tags = {}, settings } = {}) {
  const listed = attached?.map(certificate);
  return built(ingresses, {
    after,
    settings: { certificateDiscovery: mode, ...settings },
    facts: { ...facts, certificates: all ? { value: inAcm(all) } : { error: "timeout" } },
    live: listed ? [alb({ listenerCertificates: { 443: { defaultArn: listed[0], listed } } })] : [],
    state: { now: NOW, isSecretImport: (arn) => tags[idOf(arn)] ?? false },
  });
}
const listOf = ({ spec }) => spec?.listeners[0].certificates.map(idOf);
const defaultOf = ({ spec }) => idOf(spec.listeners[0].defaultCertificate);

describe("all", () => {
  const both = { 1: PRIVATE, 2: {} };

  test.each([
    ["a new listener's default is not private", undefined, "2"],
    ["a private default stays", ["1", "2"], "1"],
    ["a public default stays", ["2"], "2"],
  ])("%s", (_, attached, expected) => {
    const result = build([finding("a")], both, { attached });
    expect([listOf(result), defaultOf(result)]).toEqual([["1", "2"], expected]);
  });

  test("a sibling's public certificate becomes the default too, unless the private one is named", () => {
    const all = { 1: PRIVATE, 2: { names: ["b.test"] } };
    expect(defaultOf(build([finding("a"), finding("b", "b.test")], all))).toBe("2");
    expect(defaultOf(build([naming("a", [1]), finding("b", "b.test")], all))).toBe("1");
  });

  test("the default stays while ACM cannot be read, and otherwise follows LBC's order", () => {
    const after = build([finding("a")], both);
    expect(defaultOf(build([finding("a")], undefined, { after, attached: ["2", "1"] }))).toBe("2");
    expect(defaultOf(build([finding("a")], { 1: {}, 2: {} }, { attached: ["2"] }))).toBe("1");
  });
});

describe("best", () => {
  const best = (ingresses, all, options) => build(ingresses, all, { mode: "best", ...options });

  test.each([
    ["Amazon's before an import", { 1: IMPORTED, 2: WILDCARD }],
    ["an import before a private one", { 1: PRIVATE, 2: { ...IMPORTED, days: 5 } }],
    ["an exact name before a wildcard", { 1: WILDCARD, 2: { days: 100 } }],
    ["the latest expiry", { 1: { days: 100 }, 2: {} }],
    ["the lowest ARN", { 3: {}, 2: {} }],
    ["one with over 30 days left", { 1: { days: 20 }, 2: { ...IMPORTED, ...WILDCARD } }],
    ["one that is valid", { 0: { notBefore: NOW + DAY }, 1: { days: -1 }, 2: PRIVATE }],
  ])("takes %s", (_, all) => {
    expect(listOf(best([finding("a")], all))).toEqual(["2"]);
  });

  test("takes one that is on the listener before a later expiry", () => {
    expect(listOf(best([finding("a")], { 1: {}, 2: { days: 100 } }, { attached: ["2"] }))).toEqual(["2"]);
  });

  test("keeps a certificate until it has 30 days left, also at a takeover", () => {
    const after = best([finding("a")], { 2: WILDCARD });
    const withLeft = (days, options) =>
      listOf(
        best([finding("a", HOST, { published: PUBLISHED })], { 1: {}, 2: { ...WILDCARD, days } }, options),
      );
    expect(withLeft(31, { after, attached: ["2"] })).toEqual(["2"]);
    expect(withLeft(31, { attached: ["2"] })).toEqual(["2"]);
    expect(withLeft(30, { after, attached: ["2"] })).toEqual(["1"]);
  });

  test("the default stays when an earlier member joins, and follows a member that lists another first", () => {
    const all = { 1: { names: ["b.test"] }, 2: {} };
    const attached = ["2"];
    expect(defaultOf(best([finding("a", "b.test"), finding("b")], all, { attached }))).toBe("2");
    expect(defaultOf(best([naming("a", [1], "b.test"), finding("b")], all, { attached }))).toBe("2");
    expect(defaultOf(best([naming("a", [1, 2])], all, { attached }))).toBe("1");
  });

  test("a host that a named certificate covers gets its own only when that one leaves", () => {
    const all = { 1: {}, 2: WILDCARD };
    const members = [finding("a"), naming("b", [2], "b.shop.test")];
    const after = best(members, all);
    expect(listOf(after)).toEqual(["2"]);
    for (const acm of [all, undefined]) {
      expect(listOf(best(members, acm, { after, attached: ["2"] }))).toEqual(["2"]);
      expect(listOf(best([finding("a")], acm, { after, attached: ["2"] }))).toEqual(["1"]);
    }
  });

  test("a host may rest on a sibling's certificate that discovery would skip", () => {
    const options = { tags: { 2: true } };
    const all = { 2: { ...WILDCARD, ...IMPORTED } };
    const sibling = naming("b", [2], "b.shop.test");
    const after = best([sibling], all, options);
    expect(results(best([finding("a"), sibling], all, { ...options, after })).a).toBe("accepted");
    expect(results(best([finding("b", "b.shop.test")], all, { ...options, after })).b).toBe("retained");
  });
});

test("off refuses an Ingress that names no certificate, keeps what it has, and does not list ACM", () => {
  const after = build([finding("a")], { 1: {} });
  const result = build([finding("a")], { 1: {} }, { mode: "off", after });
  expect(errors(result)).toEqual([expect.stringMatching(/--certificate-discovery=off.*certificate-arn/)]);
  expect([listOf(result), result.diagnostics[0].recheck]).toEqual([["1"], false]);
  expect(result.uses).not.toContain("certificates");
});

describe.each(["all", "best"])("under %s, an import", (mode) => {
  const [alone, beside] = [{ 1: IMPORTED }, { 1: IMPORTED, 2: PRIVATE }];
  const failed = { error: "timeout", isDenied: false };

  test.each([
    ["from a Secret is skipped", beside, true, {}, ["2"], []],
    ["from a Secret serves no host", alone, true, {}, undefined, ["CertificateNotFound"]],
    ["with unknown tags is skipped", beside, DENIED, {}, ["2"], ["CertificateSkipped"]],
    ["with unknown tags stays attached", alone, failed, { attached: ["1"] }, ["1"], []],
    ["is the last resort if IAM denies its tags", alone, DENIED, {}, ["1"], []],
    ["waits for its tags after another failure", alone, failed, {}, undefined, ["LookupFailed"]],
    [
      "needs its tags where Secrets are imported",
      alone,
      DENIED,
      { settings: { importTlsSecrets: true } },
      undefined,
      ["LookupFailed"],
    ],
  ])("%s", (_, all, answer, options, list, expected) => {
    const result = build([finding("a")], all, { mode, tags: { 1: answer }, ...options });
    expect([listOf(result), codes(result)]).toEqual([list, expected]);
  });
});

describe("an import from a Secret that is attached already", () => {
  const all = { 1: IMPORTED, 2: {} };
  const live = { attached: ["1", "2"], tags: { 1: true } };
  const served = [finding("a", HOST, { published: PUBLISHED })];
  const after = build(served, all);
  const outcomeOf = (result) => [listOf(result), codes(result)];

  test.each([
    ["a takeover", {}],
    ["an upgrade", { after }],
  ])("stays at %s, with a warning", (_, options) => {
    const result = build(served, all, { ...live, ...options });
    expect([...outcomeOf(result), defaultOf(result)]).toEqual([["1", "2"], ["SecretImportAttached"], "1"]);
  });

  test("is not taken by a newcomer", () => {
    expect(outcomeOf(build([finding("a")], all, live))).toEqual([["2"], []]);
  });

  test.each([
    ["under best", { mode: "best" }],
    ["if it was attached because its tags showed late", { tags: { 1: "taggedLate" } }],
  ])("goes %s", (_, options) => {
    expect(outcomeOf(build(served, all, { ...live, after, ...options }))).toEqual([["2"], []]);
  });
});

test("if IAM denies the tags, an import's successor is attached before the import expires", () => {
  const options = { attached: ["1"], tags: { 1: DENIED, 2: DENIED } };
  const withLeft = (days) =>
    listOf(build([finding("a")], { 1: { ...IMPORTED, days }, 2: IMPORTED }, options));
  expect([withLeft(31), withLeft(30)]).toEqual([["1"], ["1", "2"]]);
});

describe("warnings", () => {
  function warningsFor(ingresses, all, options) {
    const members = ingresses.map(({ name, annotations }) => ({
      id: `ns/${name}`,
      namesCertificates: "alb.ingress.kubernetes.io/certificate-arn" in annotations,
    }));
    return certificateWarnings({
      stack: { source: ingressSource, members },
      build: build(ingresses, all, options),
      certificateOf: (arn) => inAcm(all).find((it) => it.arn === arn),
      now: NOW,
    }).map((it) => `${it.code} ${formatDiagnostic(it).replaceAll(certificate(""), "#")}`);
  }
  const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

  test.each([
    [15, []],
    [13, [/^CertificateExpiring Ingress ns\/a.*certificate-arn.*#1 .* expires at 2030-01-14T/]],
    [-1, [/^CertificateExpired .* expired at 2029-12-31T/]],
  ])("with %i days left", (days, expected) => {
    const members = [naming("a", [1]), naming("b", [2], "b.test")];
    expect(warningsFor(members, { 1: { days }, 2: { names: ["b.test"] } })).toEqual(matching(...expected));
  });

  test("a private certificate beside a public one, but only for the same host and if it was discovered", () => {
    expect(warningsFor([finding("a")], { 1: PRIVATE, 2: WILDCARD })).toEqual(
      matching(/^PrivateCertificateAttached .*#1 for "a.shop.test", beside #2/),
    );
    expect(warningsFor([naming("a", [1, 2])], { 1: PRIVATE, 2: {} })).toEqual([]);
    const apart = { 1: PRIVATE, 2: { names: ["b.test"] } };
    expect(warningsFor([finding("a", HOST, { tlsHosts: ["b.test"] })], apart)).toEqual([]);
  });

  test("under best, a sibling's private certificate that makes a public one needless", () => {
    const under = (other) =>
      warningsFor([finding("a"), naming("b", [2], "b.test")], { 1: {}, 2: other }, { mode: "best" });
    expect(under(PRIVATE)).toEqual(
      matching(/^OtherCertificatePreferred .*private certificate #2.* instead of #1/),
    );
    expect(under(IMPORTED)).toEqual([]);
  });

  test.each([
    ["an ECDSA one", {}, { ...WILDCARD, ...ECDSA }, /prefers #2.* ECDSA key, to #1/],
    ["an expired ECDSA one", {}, { ...ECDSA, days: -1 }, /prefers #2.* ECDSA key, to #1/],
    ["an unexpired one", { days: -1 }, {}, /prefers #2.* has not expired, to #1/],
    ["an equal one", {}, { ...WILDCARD, ...PRIVATE }, /could prefer #2.* to #1/],
    ["an RSA one", ECDSA, PRIVATE, undefined],
    ["Amazon's wildcard beside Amazon's exact name", {}, WILDCARD, undefined],
    ["one for another host", {}, { ...ECDSA, names: ["b.test"] }, undefined],
  ])("a sibling's certificate: %s", (_, own, other, expected) => {
    const all = warningsFor([naming("a", [1]), naming("b", [2], "b.test")], { 1: own, 2: other });
    expect(all.filter((it) => it.startsWith("OtherCertificatePreferred"))).toEqual(
      expected ? matching(expected) : [],
    );
  });
});
