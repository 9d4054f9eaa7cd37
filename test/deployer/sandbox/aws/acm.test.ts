import { createPrivateKey, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:tls";
import { realClock } from "@albedo/clock";
import { CertificateFactory } from "@albedo/sandbox";
import { ACM, KeyAlgorithm, paginateListCertificates } from "@aws-sdk/client-acm";
import { describe, expect, onTestFinished, test } from "vitest";
import { Iam } from "../../../support/iam.ts";
import { account, outcome, pairs, record, times } from "./account.ts";

const DAY = 86_400_000;
const NAMES = ["a.example.com"];
const client = (Client, aws, more = {}) => new Client({ ...aws.clientConfig, maxAttempts: 1, ...more });
const fieldsOf = ({ cert, key, chain }) => ({
  Certificate: Buffer.from(cert),
  PrivateKey: Buffer.from(key),
  CertificateChain: chain ? Buffer.from(chain) : undefined,
});

/** An account whose date a test can move on, with a root and an intermediate authority. */
async function acmAccount(options = {}) {
  let ahead = 0;
  const clock = { ...realClock, now: () => realClock.now() + ahead };
  const context = await account({ clock, ...options });
  const acm = client(ACM, context.aws);
  const factory = new CertificateFactory(clock);
  const root = await factory.authority("Root");
  const issuer = await factory.authority("Issuing", { issuer: root });
  const leaf = (more = {}) => factory.leaf(more.names ?? NAMES, { issuer, ...more });
  const send = (made, more = {}) => acm.importCertificate({ ...fieldsOf(made), ...more });
  const load = async (made, more) => (await send(made, more)).CertificateArn;
  /** "ok", or the error's name and message. */
  const answer = (made, more) =>
    send(made, more).then(
      () => "ok",
      (error) => `${error.name}: ${error.message}`,
    );
  const listed = async (input = { Includes: { keyTypes: Object.values(KeyAlgorithm) } }) =>
    (await acm.listCertificates(input)).CertificateSummaryList.map(({ CertificateArn }) => CertificateArn);
  const passDays = (days) => (ahead += days * DAY);
  return { ...context, acm, factory, root, issuer, leaf, load, answer, listed, passDays };
}

test("ACM lists by status and key type, in pages, with at most 100 names a summary", async () => {
  const { aws, network } = await account({ quotas: { pageSize: 1 } });
  const acm = client(ACM, aws);
  const many = network.addCertificate({ names: times(101, (n) => `n${n}.example.com`) });
  const pending = network.addCertificate({ issued: false });
  const curved = network.addCertificate({ keyType: "EC_prime256v1", authorityArn: "arn:aws:acm-pca:::ca" });
  const list = async (input) => {
    const all = [];
    for await (const page of paginateListCertificates({ client: acm }, input))
      all.push(...page.CertificateSummaryList);
    return all;
  };
  const arns = async (input) => (await list(input)).map(({ CertificateArn }) => CertificateArn);
  expect(await arns({})).toEqual([many, pending]);
  expect(await arns({ Includes: { keyTypes: ["EC_prime256v1"] } })).toEqual([curved]);
  expect(await list({ CertificateStatuses: ["ISSUED"] })).toMatchObject([
    { SubjectAlternativeNameSummaries: { length: 100 }, HasAdditionalSubjectAlternativeNames: true },
  ]);
  network.setCertificateStatus(many, "EXPIRED");
  const describe = async (CertificateArn) => (await acm.describeCertificate({ CertificateArn })).Certificate;
  expect(await describe(many)).toMatchObject({ Status: "EXPIRED", SubjectAlternativeNames: { length: 101 } });
  expect(await describe(curved)).toMatchObject({
    Type: "PRIVATE",
    CertificateAuthorityArn: "arn:aws:acm-pca:::ca",
  });
});

test("a listing hides certificates with no domain, and those of ACME and of the N2 roots, unless asked", async () => {
  const { aws, network, leaf, load, listed, https } = await acmAccount();
  const nameless = await load(await leaf({ names: [], subject: "O=Example", keyType: "RSA_1024" }));
  const acme = network.addCertificate({ acme: true });
  const n2 = network.addCertificate({ rootHierarchy: "N2_AMAZON_MANAGED" });
  const short = network.addCertificate({ keyType: "RSA_1024" });
  expect(await listed({})).toEqual([short]);
  expect(await listed()).toEqual([nameless, short]);
  expect(await listed({ CertificateKeyPairOrigins: ["ACME"] })).toEqual([acme]);
  expect(await listed({ RootHierarchyTypes: ["N2_AMAZON_MANAGED"] })).toEqual([n2]);

  const attach = (...arns) =>
    Promise.all(arns.map((CertificateArn) => outcome(https({ Certificates: [{ CertificateArn }] }))));
  expect(await attach(n2, short)).toEqual(["ok", "ok"]);
  Object.assign(aws.unconfirmed, { listenersTakeRsa1024: false, listenersTakeN2Certificates: false });
  expect(await attach(nameless, acme, n2, short)).toEqual(times(4, () => "UnsupportedCertificate"));
});

describe("a first import", () => {
  test("keeps the leaf, the chain and the tags, and a repeat makes a second certificate", async () => {
    const { acm, leaf, load } = await acmAccount();
    const made = await leaf({ names: ["a.example.com", "*.b.example.com"] });
    const CertificateArn = await load(made, { Tags: pairs({ team: "shop" }) });
    expect(await load(made)).not.toBe(CertificateArn);
    expect(await acm.getCertificate({ CertificateArn })).toMatchObject({
      Certificate: made.cert,
      CertificateChain: made.chain,
    });
    expect((await acm.describeCertificate({ CertificateArn })).Certificate).toMatchObject({
      Type: "IMPORTED",
      Status: "ISSUED",
      SubjectAlternativeNames: ["a.example.com", "*.b.example.com"],
      KeyUsages: [{ Name: "DIGITAL_SIGNATURE" }, { Name: "KEY_ENCIPHERMENT" }],
      ExtendedKeyUsages: [{ Name: "TLS_WEB_SERVER_AUTHENTICATION" }],
      NotAfter: new Date(new X509Certificate(made.cert).validTo),
    });
    await acm.addTagsToCertificate({ CertificateArn, Tags: pairs({ a: "1", b: "2" }) });
    await acm.removeTagsFromCertificate({ CertificateArn, Tags: pairs({ a: "other", b: undefined }) });
    expect(record((await acm.listTagsForCertificate({ CertificateArn })).Tags)).toEqual({
      team: "shop",
      a: "1",
    });
    const Tags = times(49, (n) => ({ Key: `k${n}` }));
    expect(await outcome(acm.addTagsToCertificate({ CertificateArn, Tags }))).toBe("TooManyTags");
  });

  test("takes each supported key and form of chain", async () => {
    const { factory, leaf, answer } = await acmAccount();
    const good = await leaf();
    const accepted = [
      await leaf({ keyType: "EC_secp384r1", keyFormat: "sec1" }),
      await leaf({ keyType: "EC_secp521r1" }),
      await leaf({ keyType: "RSA_2048", keyFormat: "pkcs1" }),
      await leaf({ subject: "" }),
      await factory.leaf(NAMES),
      { ...good, chain: good.chain + good.root },
      { ...good, chain: "" },
    ];
    for (const made of accepted) expect(await answer(made)).toBe("ok");
  });

  test("refuses a bad key, leaf, chain or tag", async () => {
    const { aws, network, factory, leaf, answer } = await acmAccount();
    const [good, selfSigned] = [await leaf(), await factory.leaf(NAMES)];
    const locked = { type: "pkcs8", format: "pem", cipher: "aes-128-cbc", passphrase: "hush" };
    const refused = [
      ["does not match", { ...good, key: selfSigned.key }],
      ["encrypted", { ...good, key: createPrivateKey(good.key).export(locked) }],
      ["5120 bytes", { ...good, key: good.key.padEnd(5121, "\n") }],
      ["algorithm is not supported", await leaf({ keyType: "ED25519" })],
      ["algorithm is not supported", await leaf({ keyType: "RSA_1536" })],
      ["PEM", { ...good, cert: new X509Certificate(good.cert).raw }],
      ["more than one", { ...good, cert: good.cert + good.chain }],
      ["expired", await leaf({ days: -1 })],
      ["not valid yet", await leaf({ notBefore: aws.clock.now() + DAY })],
      ["a name and an issuer", await leaf({ names: [] })],
      ["a name and an issuer", await factory.leaf(NAMES, { subject: "" })],
      ["Could not validate", { ...good, chain: good.cert + good.chain }],
      ["Could not validate", { ...selfSigned, chain: selfSigned.cert }],
      ["Could not validate", { ...good, chain: good.root + good.chain }],
      ["Could not validate", { ...good, chain: (await factory.authority("Issuing")).cert }],
      ["chain is not in a valid PEM", { ...good, chain: good.chain.replace(/\n$/, " \n") }],
      ["from 1 to 50 tags", good, { Tags: [] }],
      ["valid characters", good, { Tags: pairs({ a: "*" }) }],
    ];
    for (const [reason, made, more] of refused) {
      const refusal = await answer(made, more);
      expect(refusal).toMatch(/^ValidationException/);
      expect(refusal).toMatch(reason);
    }
    expect(await answer(good, { Tags: pairs({ "aws:a": "" }) })).toMatch(/^InvalidTagException/);
    expect(network.certificates()).toEqual([]);
  });

  test("is stricter under the other reading of each switch", async () => {
    const { aws, factory, leaf, answer } = await acmAccount();
    const rsa = await leaf({ keyType: "RSA_1024", keyFormat: "pkcs1" });
    for (const [name, made] of [
      ["importTakesPkcs1", rsa],
      ["importNeedsSignersKeyFamily", rsa],
      ["importNeedsChain", { ...rsa, chain: "" }],
    ]) {
      expect(await answer(made)).toBe("ok");
      aws.unconfirmed[name] = !aws.unconfirmed[name];
      expect(await answer(made)).toMatch(/^ValidationException/);
      expect(await answer(await factory.leaf(NAMES))).toBe("ok");
      aws.unconfirmed[name] = !aws.unconfirmed[name];
    }
  });
});

describe("a re-import", () => {
  const both = { extendedKeyUsages: ["serverAuth", "clientAuth"] };
  const signing = { keyUsages: ["digitalSignature"] };
  const rsa = { keyType: "RSA_1024" };

  test("may change only what ACM's guide allows", async () => {
    const { leaf, load, answer } = await acmAccount();
    for (const [before, after, expected] of [
      [{ names: ["a.io", "b.io"] }, { names: ["b.io", "c.io"] }, "^ok"],
      [signing, both, "^ok"],
      [both, signing, "^ok"],
      [{}, { names: ["b.io"] }, "none of the domain names"],
      [{}, rsa, "has a key of"],
      [{}, { keyType: "EC_secp384r1" }, "has a key of"],
      [rsa, { ...rsa, ...signing }, "missing one or more Key Usages"],
      [{}, { keyUsages: [] }, "missing one or more Key Usages"],
      [both, { extendedKeyUsages: ["clientAuth"] }, "missing one or more Extended Key Usages"],
      [{ keyUsages: [] }, {}, "has Key Usages"],
      [{ extendedKeyUsages: [] }, {}, "has Extended Key Usages"],
    ]) {
      const CertificateArn = await load(await leaf(before));
      expect(await answer(await leaf(after), { CertificateArn })).toMatch(new RegExp(expected));
    }
  });

  test("keeps the ARN and the tags, takes no tags, and waits for the last import", async () => {
    const { aws, network, leaf, load, answer } = await acmAccount({
      timings: { certificateUpdateMs: Infinity },
    });
    const CertificateArn = await load(await leaf(), { Tags: pairs({ team: "shop" }) });
    const next = await leaf();
    expect(await answer(next, { CertificateArn })).toMatch(/^ConflictException/);
    aws.timings.certificateUpdateMs = 0;
    expect(await answer(next, { CertificateArn, Tags: [] })).toMatch("Tagging is not permitted");
    expect(await answer(next, { CertificateArn: `${CertificateArn}0` })).toMatch(/^ResourceNotFound/);
    expect(await load(next, { CertificateArn })).toBe(CertificateArn);
    expect(network.certificates()).toMatchObject([{ cert: next.cert, tags: { team: "shop" } }]);
    expect(await answer(next, { CertificateArn: network.addCertificate() })).toMatch("Only an imported");
  });

  test("revives an expired certificate, unless the switch says otherwise", async () => {
    const { aws, leaf, load, answer, listed, passDays } = await acmAccount();
    const CertificateArn = await load(await leaf({ keyType: "RSA_1024" }));
    passDays(91);
    expect(await listed({ CertificateStatuses: ["EXPIRED"] })).toEqual([CertificateArn]);
    const next = await leaf({ keyType: "RSA_1024" });
    aws.unconfirmed.expiredCertificateCanBeReimported = false;
    expect(await answer(next, { CertificateArn })).toMatch("An expired certificate");
    aws.unconfirmed.expiredCertificateCanBeReimported = true;
    await load(next, { CertificateArn });
    expect(await listed({ CertificateStatuses: ["ISSUED"] })).toEqual([CertificateArn]);
  });
});

test("imports have a quota at a time, a quota in a year, and a rate", async () => {
  const quotas = { importedCertificates: 1, importsPerYear: 2 };
  const { aws, acm, leaf, load, answer, passDays } = await acmAccount({ quotas });
  const made = await leaf({ days: 400 });
  const CertificateArn = await load(made);
  expect(await answer(made)).toMatch(/^LimitExceededException: .* 1 imported/);
  await load(made, { CertificateArn });
  expect(await answer(made, { CertificateArn })).toMatch(/^LimitExceededException: .* last year/);
  aws.unconfirmed.reimportsCountToQuota = false;
  await load(made, { CertificateArn });
  await acm.deleteCertificate({ CertificateArn });
  expect(await answer(made)).toMatch(/^LimitExceededException: .* last year/);
  passDays(365);
  aws.setThrottling(true);
  aws.clock.monotonic = () => 0;
  expect([await answer(made), await answer(made)]).toEqual(["ok", "ThrottlingException: Rate exceeded"]);
});

test("reads, use and listings each lag behind", async () => {
  const timings = {
    readAfterWriteMs: Infinity,
    certificateLingerMs: Infinity,
    deletedCertificateListingMs: Infinity,
  };
  const { aws, acm, elb, listener, leaf, load, listed } = await acmAccount({ timings });
  const CertificateArn = await load(await leaf());
  const read = () => outcome(acm.describeCertificate({ CertificateArn }));
  const remove = () => outcome(acm.deleteCertificate({ CertificateArn }));
  expect([await read(), await listed()]).toEqual(["ResourceNotFound", []]);
  aws.timings.readAfterWriteMs = 0;

  const ListenerArn = await listener({ Protocol: "HTTPS", Certificates: [{ CertificateArn }] });
  expect(await remove()).toBe("ResourceInUse");
  await elb.deleteListener({ ListenerArn });
  expect(await remove()).toBe("ResourceInUse");
  aws.timings.certificateLingerMs = 0;
  expect([await remove(), await read(), await listed()]).toEqual([
    "ok",
    "ResourceNotFound",
    [CertificateArn],
  ]);
  aws.timings.deletedCertificateListingMs = 0;
  expect(await listed()).toEqual([]);
});

test("IAM sees the request's tags on a first import, and the certificate's tags afterwards", async () => {
  const iam = new Iam();
  const allow = (Action, key) => ({
    Effect: "Allow",
    Action,
    Resource: "arn:aws:acm:*:*:certificate/*",
    Condition: { StringEquals: { [`${key}/team`]: "shop" } },
  });
  iam.policy = {
    Version: "2012-10-17",
    Statement: [
      allow("acm:ImportCertificate", "aws:RequestTag"),
      allow(["acm:ImportCertificate", "acm:GetCertificate", "acm:DeleteCertificate"], "aws:ResourceTag"),
    ],
  };
  const { aws, leaf, load } = await acmAccount({ authorize: iam.authorize });
  const acm = client(ACM, aws, { credentials: { accessKeyId: "albedo-test", secretAccessKey: "any" } });
  const made = await leaf();
  const Tags = pairs({ team: "shop" });
  const send = (more) => outcome(acm.importCertificate({ ...fieldsOf(made), ...more }));
  expect([await send({}), await send({ Tags })]).toEqual(["AccessDenied", "AccessDenied"]);
  expect(iam.takeDenials().at(-1)).toMatch("acm:AddTagsToCertificate");
  aws.unconfirmed.importChecksAddTags = false;
  expect(await send({ Tags })).toBe("ok");
  for (const [CertificateArn, expected] of [
    [await load(made, { Tags }), "ok"],
    [await load(made), "AccessDenied"],
  ]) {
    expect(await send({ CertificateArn })).toBe(expected);
    expect(await outcome(acm.getCertificate({ CertificateArn }))).toBe(expected);
    expect(await outcome(acm.deleteCertificate({ CertificateArn }))).toBe(expected);
  }
});

describe("a listener", () => {
  /** A listener whose default certificate is for another name. */
  async function listening(options) {
    const context = await acmAccount(options);
    const { aws, elb, https, load, leaf, root } = context;
    const ListenerArn = await https({ SslPolicy: "ELBSecurityPolicy-TLS13-1-2-2021-06" });
    const attach = async (more) => {
      const made = await leaf(more);
      const CertificateArn = await load(made);
      await elb.addListenerCertificates({ ListenerArn, Certificates: [{ CertificateArn }] });
      return { ...made, CertificateArn };
    };
    /** The leaf that a client gets if it trusts only the root. */
    const handshake = async (more = {}) => {
      const { port } = new URL(aws.listenerUrl(aws.state().loadBalancers[0].DNSName, 443));
      const socket = connect({ host: "127.0.0.1", port, ca: root.cert, servername: NAMES[0], ...more });
      onTestFinished(() => void socket.destroy());
      await once(
        socket.on("error", () => {}),
        "secureConnect",
      );
      return socket.getPeerX509Certificate().toString();
    };
    return { ...context, attach, handshake };
  }

  test("presents an import with its chain, and a re-import once that has propagated", async () => {
    const { aws, leaf, load, attach, handshake } = await listening({
      timings: { reimportPropagationMs: Infinity },
    });
    const { CertificateArn, cert } = await attach({ keyType: "RSA_2048" });
    const next = await leaf({ keyType: "RSA_2048" });
    await load(next, { CertificateArn });
    expect(await handshake()).toBe(cert);
    aws.timings.reimportPropagationMs = 0;
    expect(await handshake()).toBe(next.cert);
    await load({ ...next, chain: "" }, { CertificateArn });
    await expect(handshake()).rejects.toThrow("unable to verify the first certificate");
  });

  test("prefers ECDSA, then unexpired, the stronger hash, the longer key and the later expiry", async () => {
    const { aws, attach, handshake, passDays } = await listening();
    const rsa = await attach({ keyType: "RSA_2048", hash: "SHA-512", days: 900 });
    let best;
    for (const better of [
      { days: 50 },
      { days: 60 },
      { days: 40, keyType: "EC_secp384r1" },
      { days: 10, hash: "SHA-384" },
    ]) {
      best = await attach(better);
      expect(await handshake()).toBe(best.cert);
    }
    expect(await handshake({ sigalgs: "rsa_pss_rsae_sha256", rejectUnauthorized: false })).toBe(rsa.cert);
    const chosen = () => aws.inspect()[0].listeners[0].certificateFor(NAMES[0]);
    passDays(11);
    expect(chosen()).not.toBe(best.CertificateArn);
    passDays(100);
    expect(chosen()).toBe(best.CertificateArn);
  });

  test("weighs an exact name and the validity as the switches say", async () => {
    const { aws, attach, handshake } = await listening();
    const exact = await attach({ days: 10 });
    const wildcard = await attach({ names: ["*.example.com"], days: 20 });
    const under = (switches) => Object.assign(aws.unconfirmed, switches) && handshake();
    expect(await under({})).toBe(exact.cert);
    expect(await under({ exactCertificateName: "ignored" })).toBe(wildcard.cert);
    expect(await under({ laterExpiryWins: false })).toBe(exact.cert);
    const stronger = await attach({ names: ["*.example.com"], keyType: "EC_secp384r1" });
    expect(await under({ exactCertificateName: "breaks-ties" })).toBe(stronger.cert);
    expect(await under({ exactCertificateName: "beats-wildcard" })).toBe(exact.cert);
  });
});
