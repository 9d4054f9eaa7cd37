import { expect, test } from "../support/deployer/fixture.ts";
import { app, backend, ingress, oidc, secret } from "../support/manifests.ts";

const HTTPS = { "listen-ports": '[{"HTTPS":443}]' };
const tls = (host, more = {}) => ({ tls: true, host, ...more });

const request = async (site, name, options) => site.aws.request(await site.hostname(name), options);
const listenerOn = (site, port) => site.loadBalancer().listeners.find(({ Port }) => Port === port);

test("each host gets its discovered certificate, and a replacement comes before the old one goes", async ({
  site,
}) => {
  const { network } = site.aws;
  const shop = network.addCertificate({ names: ["shop.sni.example"], keyType: "EC_prime256v1" });
  // A summary holds a hundred names, so this one's match shows only in its details.
  const fillers = Array.from({ length: 100 }, (_, at) => `n${at}.filler.example`);
  const blog = network.addCertificate({ names: [...fillers, "*.blog.example"] });
  const annotations = { "listen-ports": '[{"HTTP":80},{"HTTPS":443}]', "ssl-redirect": "443" };
  await site.deploy(
    app("web"),
    ingress("main", { "shop.sni.example/": "web", "my.blog.example/": "web" }, annotations),
  );

  expect(await request(site, "main", tls("shop.sni.example"))).toMatchObject({
    status: 200,
    certificateArn: shop,
  });
  expect(await request(site, "main", tls("my.blog.example"))).toMatchObject({
    status: 200,
    certificateArn: blog,
  });
  expect(await request(site, "main", { host: "shop.sni.example", path: "/cart?id=1" })).toMatchObject({
    status: 301,
    headers: { location: "https://shop.sni.example:443/cart?id=1" },
  });
  expect(new Set(listenerOn(site, 443).certificates)).toEqual(new Set([shop, blog]));
  expect(new Set(site.calls("DescribeCertificate").map(({ input }) => input.CertificateArn))).toEqual(
    new Set([blog]),
  );

  // A running controller could discover the new certificate before it is named.
  await site.stop();
  const renewed = network.addCertificate({ names: ["shop.sni.example"] });
  const policy = "ELBSecurityPolicy-TLS13-1-2-2021-06";
  site.mark();
  await site.annotate("main", { "certificate-arn": `${renewed},${blog}`, "ssl-policy": policy });
  await site.start();
  await expect
    .poll(() => site.written())
    .toEqual(["ModifyListener", "AddListenerCertificates", "RemoveListenerCertificates"]);
  expect(listenerOn(site, 443)).toMatchObject({
    SslPolicy: policy,
    Certificates: [{ CertificateArn: renewed }],
  });
  expect((await request(site, "main", tls("shop.sni.example"))).certificateArn).toBe(renewed);
});

test("discovery keeps to the allowed authorities", async ({ site }) => {
  const authority = (id) => `arn:aws:acm-pca:us-west-2:123456789012:certificate-authority/${id}`;
  const [allowed] = [authority(1), authority(2), undefined].map((authorityArn) =>
    site.aws.network.addCertificate({ names: ["private.example"], authorityArn }),
  );
  await site.start({ "allowed-certificate-authority-arns": authority(1) });
  await site.deploy(app("web"), ingress("main", { "private.example/": "web" }, HTTPS));
  expect(listenerOn(site, 443).certificates).toEqual([allowed]);
});

test("mutual TLS goes with its annotation, and stays where someone else set it", async ({ site }) => {
  const { network } = site.aws;
  const store = network.addTrustStore("clients");
  const annotations = {
    "certificate-arn": network.addCertificate(),
    "mutual-authentication": '[{"port":443,"mode":"verify","trustStore":"clients"}]',
  };
  await site.deploy(app("web"), ingress("main", { "/": "web" }, annotations));
  const clientCertificate = await network.issueClientCertificate(store);
  expect(await site.lands("main", "/", { tls: true, clientCertificate })).toBe("web");
  await expect(site.lands("main", "/", { tls: true })).rejects.toThrow("closed the connection");

  site.mark();
  await site.annotate("main", { "mutual-authentication": null });
  await expect.poll(() => site.lands("main", "/", { tls: true })).toBe("web");
  await site.reaches("main", "Ready");
  const { ListenerArn } = listenerOn(site, 443);
  await site.elb.modifyListener({ ListenerArn, MutualAuthentication: { Mode: "passthrough" } });
  await site.swept();
  expect(site.written()).toEqual(["ModifyListener"]);
});

test("a port goes from HTTP to gRPC over HTTPS, and back", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }, { "listen-ports": '[{"HTTP":8443}]' }));
  await site.annotate("main", {
    "listen-ports": '[{"HTTPS":8443}]',
    "certificate-arn": site.aws.network.addCertificate(),
    "backend-protocol-version": "GRPC",
  });
  await expect
    .poll(() => request(site, "main", { port: 8443, tls: true, protocol: "GRPC", path: "/shop.Cart/Echo" }))
    .toMatchObject({ grpcStatus: 0, body: expect.stringContaining('"httpVersion":"2.0"') });

  const plain = {
    "listen-ports": '[{"HTTP":8443}]',
    "certificate-arn": null,
    "backend-protocol-version": null,
  };
  await site.annotate("main", plain);
  await expect.poll(() => site.lands("main", "/", { port: 8443, tls: false })).toBe("web");
  expect(site.writes().filter(({ operation, error }) => operation.endsWith("Listener") && error)).toEqual([]);
});

test("a rotated client secret is one write for each rule that uses it, and shows nowhere", async ({
  site,
}) => {
  const main = ingress(
    "main",
    { "/a": "web" },
    { ...oidc(site), "use-regex-path-match": "true" },
    { defaultBackend: backend("web") },
  );
  main.spec.rules[0].http.paths.push({
    path: "/^/b/[0-9]+$",
    pathType: "ImplementationSpecific",
    backend: backend("web"),
  });
  await site.deploy(secret("hunter-1"), app("web"), main);
  expect(await site.lands("main", "/b/7", { tls: true })).toBe(302);
  expect(await site.lands("main", "/b/7", { tls: true, headers: { cookie: site.aws.sessionCookie() } })).toBe(
    "web",
  );

  const sent = () =>
    site
      .writes()
      .filter(({ error }) => !error)
      .map(({ operation, input }) => {
        const [login] = input.Actions ?? input.DefaultActions ?? [];
        return `${operation} ${login?.AuthenticateOidcConfig?.ClientSecret}`;
      });
  const rotationTo = (value) =>
    ["ModifyRule", "ModifyRule", "ModifyListener"].map((name) => `${name} ${value}`);

  // The pass fails midway, with an error that quotes the secret.
  site.mark();
  site.aws.faults.inject({
    operation: "ModifyRule",
    when: ({ Conditions }) => JSON.stringify(Conditions).includes("RegexValues"),
    times: 1,
    error: { code: "ValidationError", message: "Value 'hunter-2' is refused", status: 400 },
  });
  await site.apply(secret("hunter-2"));
  await expect.poll(sent).toEqual(rotationTo("hunter-2"));
  await site.swept();
  expect(sent()).toEqual(rotationTo("hunter-2"));
  const told = JSON.stringify([await site.events("main"), await site.records(), site.controller.output()]);
  expect(told).toContain("a new client secret");
  expect(told).toContain("Value '(secret)' is refused");
  expect(told).not.toContain("hunter");

  await site.stop();
  await site.apply(secret("hunter-3"));
  site.mark();
  await site.start();
  await site.swept();
  expect(sent()).toEqual(rotationTo("hunter-3"));

  // Without a record, as at a takeover.
  await site.stop();
  await site.loseRecords();
  site.mark();
  await site.start();
  await site.swept();
  expect(site.written()).toEqual([]);
});
