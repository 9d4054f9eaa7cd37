import { createPrivateKey, X509Certificate } from "node:crypto";
import { inspect } from "node:util";
import { expect, test } from "vitest";
import { CertificateFactory } from "../../sandbox/src/certificate-factory.ts";
import { importIdOf, projectSecret, readTlsSecret } from "../src/index.ts";

const HOST = "shop.example.com";
const factory = new CertificateFactory();
const root = await factory.authority("Root");
const issuer = await factory.authority("Issuer", { issuer: root });
const stranger = await factory.authority("Issuer");
const { cert, key } = await factory.leaf([HOST, "*.Shop.example.com"], { issuer });
const leafWith = (options, names = [HOST]) => factory.leaf(names, { issuer, ...options });
const filesOf = (made) => ({ "tls.crt": made.cert + made.chain, "tls.key": made.key });

const GOOD = { "tls.crt": cert + issuer.cert, "tls.key": key, "ca.crt": root.cert };
const secretOf = (files) =>
  projectSecret({ metadata: { namespace: "ns", name: "tls" }, stringData: { ...GOOD, ...files } });
const read = (files) => readTlsSecret("ns/tls", secretOf(files), Date.now());
const eachFile = (edit) => Object.fromEntries(Object.entries(GOOD).map(([name, text]) => [name, edit(text)]));
const keyAs = (options) => createPrivateKey(key).export({ format: "pem", ...options });
const LOCKED = { cipher: "aes-128-cbc", passphrase: "example" };

test("a Secret gives its leaf, its chain up to the root, and what decides about a renewal", () => {
  const { leaf, chain, traits } = read();
  expect([leaf, ...chain].join("")).toBe(cert + issuer.cert + root.cert);
  expect(traits).toMatchObject({
    names: [HOST, "*.shop.example.com"],
    keyType: "ECDSA P-256",
    usages: ["1.3.6.1.5.5.7.3.1"],
    notAfter: Date.parse(new X509Certificate(cert).validTo),
  });
});

test.for([
  ["CRLF", eachFile((text) => text.replaceAll("\n", "\r\n"))],
  ["a byte order mark", eachFile((text) => `\uFEFF${text}`)],
  ["trailing spaces", eachFile((text) => text.replaceAll("\n", " \t\n"))],
  ["indentation", eachFile((text) => text.replace(/^/gm, "    "))],
  ["no last newline", eachFile((text) => text.trim())],
  ["text around the blocks", eachFile((text) => `Bag Attributes\n  localKeyID: 01\n${text}\n# end\n`)],
  ["files joined with no newline", { "tls.crt": cert.trim() + issuer.cert }],
  ["a reversed chain", { "tls.crt": root.cert + issuer.cert + cert }],
  ["repeated certificates", { "tls.crt": cert + cert + issuer.cert + root.cert + issuer.cert }],
  ["the intermediate in ca.crt", { "tls.crt": cert, "ca.crt": root.cert + issuer.cert }],
  ["a look-alike of the issuer", { "tls.crt": cert + stranger.cert + issuer.cert }],
  ["the key in tls.crt too", { "tls.crt": key + cert + issuer.cert }],
  ["a SEC1 key", { "tls.key": keyAs({ type: "sec1" }) }],
])("a Secret with %s gives the same certificate", ([, files]) => {
  expect(read(files).traits).toEqual(read().traits);
});

test.for([stranger.cert, "nonsense", ""])(
  "a ca.crt that does not continue the chain is left out (%#)",
  (text) => {
    expect(read({ "ca.crt": text }).chain.join("")).toBe(issuer.cert);
  },
);

test("a server's certificate cannot pass for an authority", async () => {
  const server = await leafWith();
  const forged = await factory.leaf(["bank.example"], { issuer: server });
  expect(read({ "tls.crt": forged.cert + server.cert + issuer.cert, "tls.key": forged.key }).chain).toEqual(
    [],
  );
});

test.for([
  ["swapped files", { "tls.crt": key, "tls.key": cert }, /tls.crt holds a private key/],
  ["base64 twice", { "tls.crt": btoa(cert) }, /holds no PEM certificate.*only once/],
  ["a certificate that is cut short", { "tls.crt": cert.slice(0, 200) }, /damaged or cut short/],
  ["a key that is cut short", { "tls.key": key.slice(0, 100) }, /key in tls.key is damaged/],
  ["no key", { "tls.key": "" }, /holds no PEM private key/],
  ["an encrypted key", { "tls.key": keyAs({ type: "pkcs8", ...LOCKED }) }, /encrypted.*openssl pkey/],
  ["an encrypted SEC1 key", { "tls.key": keyAs({ type: "sec1", ...LOCKED }) }, /encrypted/],
  ["another certificate's key", { "tls.key": (await leafWith()).key }, /does not match/],
  ["an Ed25519 key", filesOf(await leafWith({ keyType: "ED25519" })), /does not take .* ed25519/],
  ["no name", filesOf(await leafWith({}, [])), /names no host/],
  ["an expired certificate", filesOf(await leafWith({ days: -1 })), /expired at 2/],
  ["a future certificate", filesOf(await leafWith({ notBefore: Date.now() + 1e8 })), /not valid before 2/],
  ["a bundle of roots", { "tls.crt": cert + root.cert.repeat(30) }, /more than 20 certificates/],
  ["a huge file", { "ca.crt": "x".repeat(300_000) }, /over 256 KiB/],
  ["no tls.crt", { "tls.crt": undefined }, /has no tls.crt/],
])("a Secret with %s is refused", ([, files, reason]) => {
  const { code, message, fix } = read(files);
  expect([code, `${message} ${fix}`]).toEqual(["TlsSecretUnusable", expect.stringMatching(reason)]);
});

test("an empty Secret, which is made for an issuer to fill, is waited for", () => {
  expect(read({ "tls.crt": "", "tls.key": "" }).code).toBe("WaitingForCertificate");
});

test.for([
  [{ error: "Forbidden", isForbidden: true }, "TlsSecretUnusable", /Helm value tlsSecrets/],
  [{ error: "It does not exist, or lacks the label a=b" }, "WaitingForCertificate", /lacks the label a=b/],
])("a Secret that cannot be read (%#) gets its own advice", ([reading, code, advice]) => {
  const { message, fix, ...problem } = readTlsSecret("ns/tls", reading, 0);
  expect([problem.code, `${message} ${fix}`]).toEqual([code, expect.stringMatching(advice)]);
});

test("printing a Secret, or its checked form, shows no key", () => {
  for (const value of [secretOf(), read()])
    for (const text of [JSON.stringify(value), inspect(value, { depth: 9 })])
      expect(text).not.toContain(key.split("\n")[2]);
});

test("the longest names fit a tag, and stay distinct", () => {
  const ids = ["a", "b"].map((end) => importIdOf(`${"n".repeat(63)}/${"s".repeat(252)}${end}`));
  expect([ids[0].length, new Set(ids).size]).toEqual([256, 2]);
});
