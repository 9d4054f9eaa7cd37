import { expect, test } from "vitest";
import { account, fixed, forward, oidc, outcome } from "./account.ts";

const VE = "ValidationError";
const certificates = (...arns) => ({ Certificates: arns.map((CertificateArn) => ({ CertificateArn })) });
const verify = (TrustStoreArn) => ({ MutualAuthentication: { Mode: "verify", TrustStoreArn } });

test.for([
  ["TCP", () => ({ Protocol: "TCP" }), "UnsupportedProtocol"],
  ["a certificate on HTTP", () => ({ Protocol: "HTTP" }), VE],
  ["no certificate", () => ({ Certificates: undefined }), VE],
  ["two certificates", (n) => certificates(n.addCertificate(), n.addCertificate()), "TooManyCertificates"],
  ["an unknown certificate", () => certificates("arn:aws:acm:::certificate/x"), "CertificateNotFound"],
  [
    "an unissued certificate",
    (n) => certificates(n.addCertificate({ issued: false })),
    "UnsupportedCertificate",
  ],
  ["a known policy", () => ({ SslPolicy: "ELBSecurityPolicy-TLS13-1-2-2021-06" }), "ok"],
  ["an unknown policy", () => ({ SslPolicy: "ELBSecurityPolicy-2099-01" }), "SSLPolicyNotFound"],
  ["a trust store", (n) => verify(n.addTrustStore("ca")), "ok"],
  ["an unknown trust store", () => verify("arn"), "TrustStoreNotFound"],
  ["an unready trust store", (n) => verify(n.addTrustStore("ca", { ready: false })), "TrustStoreNotReady"],
  [
    "trust store fields while off",
    () => ({ MutualAuthentication: { Mode: "off", IgnoreClientCertificateExpiry: false } }),
    VE,
  ],
])("a listener with %s", async ([, input, expected]) => {
  const { https, network } = await account();
  expect(await outcome(https(input(network)))).toBe(expected);
});

test("an equal create returns the listener; another is a duplicate, or over the quota", async () => {
  const { balancer, group, listener } = await account({ quotas: { listenersPerLoadBalancer: 1 } });
  const input = { LoadBalancerArn: await balancer(), DefaultActions: [forward(await group())] };
  expect(await listener(input)).toBe(await listener(input));
  expect(await outcome(listener({ ...input, DefaultActions: [fixed()] }))).toBe("DuplicateListener");
  expect(await outcome(listener({ ...input, Port: 81 }))).toBe("TooManyListeners");
});

test("ModifyListener keeps omitted fields, and HTTP drops the TLS ones", async () => {
  const { elb, https, network } = await account();
  const ListenerArn = await https({ MutualAuthentication: { Mode: "passthrough" } });
  const modify = async (input) => (await elb.modifyListener({ ListenerArn, ...input })).Listeners[0];
  expect(await modify({ Port: 8443 })).toMatchObject({
    Port: 8443,
    SslPolicy: "ELBSecurityPolicy-2016-08",
    MutualAuthentication: { Mode: "passthrough" },
    DefaultActions: [fixed()],
  });
  expect((await modify({ MutualAuthentication: { Mode: "off" } })).MutualAuthentication).toEqual({
    Mode: "off",
  });
  const { SslPolicy, Certificates } = await modify({ Protocol: "HTTP" });
  expect([SslPolicy, Certificates]).toEqual([undefined, undefined]);
  expect(await outcome(modify({ Protocol: "HTTPS", ...certificates(network.addCertificate()) }))).toBe(VE);
});

test("a listener cannot go to HTTP while a rule authenticates", async () => {
  const { elb, https, rule } = await account();
  const ListenerArn = await https();
  await rule({ ListenerArn, Actions: [oidc(), { ...fixed(), Order: 2 }] });
  expect(await outcome(elb.modifyListener({ ListenerArn, Protocol: "HTTP" }))).toBe(
    "InvalidLoadBalancerAction",
  );
});

test("the default certificate stays, and is listed again when it is also in the SNI list", async () => {
  const { elb, https, network } = await account({ quotas: { certificatesPerLoadBalancer: 1 } });
  const CertificateArn = network.addCertificate();
  const ListenerArn = await https(certificates(CertificateArn));
  const add = (arn) => outcome(elb.addListenerCertificates({ ListenerArn, ...certificates(arn) }));
  expect(
    await outcome(elb.removeListenerCertificates({ ListenerArn, ...certificates(CertificateArn) })),
  ).toBe("OperationNotPermitted");
  expect([await add(CertificateArn), await add(CertificateArn)]).toEqual(["ok", "ok"]);
  expect(await add(network.addCertificate())).toBe("TooManyCertificates");
  expect((await elb.describeListenerCertificates({ ListenerArn })).Certificates).toEqual([
    { CertificateArn, IsDefault: true },
    { CertificateArn, IsDefault: false },
  ]);
  expect((await elb.describeListeners({ ListenerArns: [ListenerArn] })).Listeners[0].Certificates).toEqual([
    { CertificateArn },
  ]);
});

test("a listener is deleted once", async () => {
  const { elb, listener } = await account();
  const ListenerArn = await listener();
  await elb.deleteListener({ ListenerArn });
  expect(await outcome(elb.deleteListener({ ListenerArn }))).toBe("ListenerNotFound");
});
