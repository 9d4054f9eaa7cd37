import { once } from "node:events";
import { connect } from "node:tls";
import { WAFV2 } from "@aws-sdk/client-wafv2";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { EchoServers } from "../../../../packages/sandbox/src/cluster/echo.ts";
import { POD_ANNOTATIONS } from "../../../../packages/sandbox/src/cluster/pod.ts";
import { startListenerMap } from "../../../../packages/sandbox/src/dataplane/listener-map.ts";
import { HttpServer } from "../../../../packages/sandbox/src/http-server.ts";
import { fixed, forward, oidc, pairs, path, weighted } from "../aws/account.ts";
import { site } from "./site.ts";

/** A site whose listener is HTTPS, and whose pods are the cluster's own echo servers. */
async function secureSite() {
  const s = await site({ port: 443 });
  const { aws, elb, network, ListenerArn } = s;
  const fallback = network.addCertificate();
  const listen = (input) => elb.modifyListener({ ListenerArn, ...input });
  await listen({
    Protocol: "HTTPS",
    SslPolicy: "ELBSecurityPolicy-TLS13-1-2-2021-06",
    Certificates: [{ CertificateArn: fallback }],
  });
  async function echo(name, arn = s.TargetGroupArn, image = "web") {
    const annotations = {};
    const servers = new EchoServers({
      metadata: { name, namespace: "shop", annotations },
      spec: { containers: [{ image }] },
    });
    await servers.start();
    onTestFinished(() => servers.kill());
    const id = aws.compute.assignPodAddress(s.node.instanceId);
    s.ports.set(`${id}:8080`, servers.locate(8080));
    await s.register(arn, id);
    return { id, annotations, servers };
  }
  const seen = async (input) => JSON.parse((await s.request(input)).body);
  return { ...s, fallback, listen, echo, seen };
}

describe("TLS", () => {
  test("the SNI name picks the certificate", async () => {
    const { elb, network, ListenerArn, fallback, request } = await secureSite();
    const arns = {
      fallback,
      wildcard: network.addCertificate({ names: ["*.a.io"] }),
      expired: network.addCertificate({ names: ["old.a.io"] }),
      rsa: network.addCertificate({ names: ["b.io", "c.io"] }),
      curved: network.addCertificate({ names: ["c.io"], keyType: "EC_prime256v1" }),
    };
    for (const CertificateArn of Object.values(arns)) {
      await elb.addListenerCertificates({ ListenerArn, Certificates: [{ CertificateArn }] });
    }
    network.setCertificateStatus(arns.expired, "EXPIRED");
    const expected = {
      "x.a.io": "wildcard",
      "old.a.io": "wildcard",
      "a.io": "fallback",
      "x.y.a.io": "fallback",
      "B.io:443": "rsa",
      "c.io": "curved",
      "192.0.2.1": "fallback",
    };
    for (const [host, name] of Object.entries(expected)) {
      expect([host, (await request({ host })).certificateArn]).toEqual([host, arns[name]]);
    }
  });

  test("a client that trusts the sandbox's root verifies the listener, within the policy's versions", async () => {
    const { aws, network, DNSName, listen } = await secureSite();
    const { port } = new URL(aws.listenerUrl(DNSName, 443));
    const ca = await network.rootCertificate();
    const version = async () => {
      const socket = connect({ host: "127.0.0.1", port, ca, servername: "sandbox.invalid" });
      onTestFinished(() => void socket.destroy());
      await once(
        socket.on("error", () => {}),
        "secureConnect",
      );
      return socket.getProtocol();
    };
    expect(await version()).toBe("TLSv1.3");
    await listen({ SslPolicy: "ELBSecurityPolicy-2016-08" });
    expect(await version()).toBe("TLSv1.2");
  });

  test("a client must speak the listener's protocol", async () => {
    const { request, configure, listen } = await secureSite();
    expect((await request({ tls: false })).status).toBe(400);
    await configure({ "routing.http2.enabled": "false" });
    await expect(request({ protocol: "HTTP2" })).rejects.toThrow("closed the connection");
    await listen({ Protocol: "HTTP" });
    await expect(request({ tls: true })).rejects.toThrow("closed the connection");
  });

  test("verify admits only current certificates of the trust store", async () => {
    const { elb, network, ListenerArn, listen, echo, seen, request } = await secureSite();
    await echo("web");
    const TrustStoreArn = network.addTrustStore("staff");
    await listen({ MutualAuthentication: { Mode: "verify", TrustStoreArn } });
    const good = await network.issueClientCertificate(TrustStoreArn, { name: "ann" });
    const expired = await network.issueClientCertificate(TrustStoreArn, { expired: true });
    const foreign = await network.issueClientCertificate(network.addTrustStore("other"));
    for (const clientCertificate of [undefined, expired, foreign]) {
      await expect(request({ clientCertificate })).rejects.toThrow("closed the connection");
    }
    const Attributes = pairs({
      "routing.http.request.x_amzn_mtls_clientcert_issuer.header_name": "X-Issuer",
    });
    await elb.modifyListenerAttributes({ ListenerArn, Attributes });
    expect((await seen({ clientCertificate: good, protocol: "HTTP2" })).headers).toMatchObject({
      "x-amzn-mtls-clientcert-subject": "CN=ann",
      "x-issuer": "CN=staff",
    });
    await listen({
      MutualAuthentication: { Mode: "verify", TrustStoreArn, IgnoreClientCertificateExpiry: true },
    });
    expect((await request({ clientCertificate: expired })).status).toBe(200);
  });

  test("passthrough admits everyone, and hands the certificate to the target", async () => {
    const { network, listen, echo, seen } = await secureSite();
    await echo("web");
    await listen({ MutualAuthentication: { Mode: "passthrough" } });
    const clientCertificate = await network.issueClientCertificate(network.addTrustStore("any"));
    const passed = async (input) => (await seen(input)).headers["x-amzn-mtls-clientcert"];
    expect(await passed({})).toBeUndefined();
    expect(decodeURI(await passed({ clientCertificate })).trim()).toBe(clientCertificate.cert.trim());
  });
});

describe("an echo-basic pod", () => {
  const IMAGE = "example.com/gateway-api/echo-basic:v1";

  async function echoBasicSite() {
    const s = await secureSite();
    const web = await s.echo("web", undefined, IMAGE);
    const dial = (path) => {
      const url = s.aws.listenerUrl(s.DNSName, 443).replace("https", "wss") + path;
      return new WebSocket(url, { rejectUnauthorized: false });
    };
    const open = async () => {
      const socket = dial("/ws");
      await once(socket, "open");
      return socket;
    };
    return { ...s, web, dial, open };
  }

  test("answers in the form that the conformance suite reads", async () => {
    const { seen, group, route, echo } = await echoBasicSite();
    expect(await seen({ host: "a.io", method: "PUT", path: "/a?b", headers: { color: "red" } })).toEqual({
      path: "/a?b",
      host: "a.io",
      method: "PUT",
      proto: "HTTP/1.1",
      headers: expect.objectContaining({ color: ["red"] }),
      namespace: "shop",
      pod: "web",
    });
    const arn = await group({ Protocol: "HTTPS" });
    await route(forward(arn));
    await echo("secure", arn, IMAGE);
    expect((await seen()).tls).toEqual({ version: "TLSv1.3" });
  });

  test("echoes WebSocket messages through the ALB, until the client closes", async () => {
    const socket = await (await echoBasicSite()).open();
    for (const message of ["text", Buffer.alloc(300_000, 7)]) {
      socket.send(message);
      const [data, isBinary] = await once(socket, "message");
      expect([data.equals(Buffer.from(message)), isBinary]).toEqual([true, message !== "text"]);
    }
    socket.close(1000);
    expect((await once(socket, "close"))[0]).toBe(1000);
  });

  test.for([
    ["its pod dies", ({ web }) => web.servers.kill()],
    [
      "its target has drained",
      ({ elb, TargetGroupArn, web }) => elb.deregisterTargets({ TargetGroupArn, Targets: [{ Id: web.id }] }),
    ],
  ])("loses a WebSocket when %s", async ([, end]) => {
    const s = await echoBasicSite();
    const socket = await s.open();
    const [[code]] = await Promise.all([once(socket, "close"), end(s)]);
    expect(code).toBe(1006);
  });

  test("loses a WebSocket that is idle for the ALB's timeout", async () => {
    const { configure, open } = await echoBasicSite();
    await configure({ "idle_timeout.timeout_seconds": "1" });
    expect((await once(await open(), "close"))[0]).toBe(1006);
  });

  test("leaves a WebSocket request that is not upgraded its ordinary answer", async () => {
    const { dial, route } = await echoBasicSite();
    await expect(once(dial("/other"), "open")).rejects.toThrow("Unexpected server response: 200");
    await route(fixed());
    await expect(once(dial("/ws"), "open")).rejects.toThrow("Unexpected server response: 404");
  });
});

test("an offer to upgrade to another protocol is ignored, and the body still arrives", async () => {
  const { pod, request } = await site();
  await pod("web");
  const headers = { connection: "upgrade", upgrade: "h2c" };
  const echoed = JSON.parse((await request({ method: "POST", headers, body: "data" })).body);
  expect([echoed.body, echoed.headers.upgrade]).toEqual(["data", undefined]);
});

test("the listener map gives another process the loopback address of a name and port", async () => {
  const { aws, DNSName } = await site();
  const map = await startListenerMap(aws);
  onTestFinished(() => map.close());
  const find = (address) => fetch(`${map.url}/${address}`);
  expect(`http://${await (await find(`${DNSName.toUpperCase()}:80`)).text()}`).toBe(
    aws.listenerUrl(DNSName, 80),
  );
  for (const unknown of [`${DNSName}:81`, "example.com:80", DNSName])
    expect((await find(unknown)).status).toBe(404);
});

describe("backends", () => {
  test.for([
    ["HTTP", "HTTP1", "1.1", [200, 200, 464]],
    ["HTTPS", "HTTP1", "1.1", [200, 200, 464]],
    ["HTTP", "HTTP2", "2.0", [464, 200, 200]],
    ["HTTPS", "HTTP2", "2.0", [464, 200, 200]],
    ["HTTP", "GRPC", "2.0", [464, 464, 200]],
    ["HTTPS", "GRPC", "2.0", [464, 464, 200]],
  ])("%s %s is reached over HTTP/%s, and gives HTTP/1.1, HTTP/2 and gRPC %j", async (row) => {
    const [Protocol, ProtocolVersion, httpVersion, statuses] = row;
    const { group, route, echo, request, expectHealth } = await secureSite();
    const arn = await group({ Protocol, ProtocolVersion, HealthCheckProtocol: Protocol });
    await route(forward(arn));
    const web = await echo("web", arn);
    await expectHealth(web, "healthy");
    const replies = [];
    for (const protocol of ["HTTP1", "HTTP2", "GRPC"]) {
      replies.push(await request({ protocol, host: "a.io", path: "/shop.Cart/Echo" }));
    }
    expect(replies.map(({ status }) => status)).toEqual(statuses);
    for (const { body } of replies.filter(({ status }) => status === 200)) {
      expect(JSON.parse(body)).toMatchObject({
        httpVersion,
        tls: Protocol === "HTTPS",
        headers: { host: "a.io" },
      });
    }
    web.annotations[POD_ANNOTATIONS.status] = "503";
    await expectHealth(web, "unhealthy Target.ResponseCodeMismatch");
    await web.servers.drain();
    expect((await request({ protocol: "HTTP2", method: "POST" })).status).toBe(502);
  });

  test("a gRPC call's status reaches the client", async () => {
    const { group, route, echo, request } = await secureSite();
    const arn = await group({ ProtocolVersion: "GRPC" });
    await route(forward(arn));
    await echo("web", arn);
    const call = (method) => request({ protocol: "GRPC", path: method });
    expect(await call("/shop.Cart/Add")).toMatchObject({ grpcStatus: 12, headers: { "sandbox-pod": "web" } });
    expect((await call("/grpc.health.v1.Health/Check")).grpcStatus).toBe(0);
  });

  test.for([
    ["HTTP1", "HTTP1"],
    ["HTTP2", "HTTP1"],
    ["HTTP2", "HTTP2"],
  ])("an %s reply fails when its %s target dies halfway", async ([protocol, ProtocolVersion]) => {
    const { aws, node, ports, group, route, register, request } = await secureSite();
    const arn = await group({ ProtocolVersion });
    await route(forward(arn));
    const server = new HttpServer({
      speaksCleartextHttp2: true,
      handle: ({ url }, response) =>
        url === "/health"
          ? response.end()
          : response.write("half", () => setImmediate(() => void server.kill())),
    });
    await server.listen();
    onTestFinished(() => server.kill());
    const id = aws.compute.assignPodAddress(node.instanceId);
    ports.set(`${id}:8080`, server.port);
    await register(arn, id);
    expect(
      await request({ protocol }).then(
        ({ status }) => status,
        () => "cut",
      ),
    ).toBeOneOf(["cut", 502]);
  });

  test.for([{ Protocol: "HTTPS", HealthCheckProtocol: "HTTPS" }, { ProtocolVersion: "HTTP2" }])(
    "a plain HTTP/1.1 server fails in a group with %j",
    async (input) => {
      const { group, route, pod, request, expectHealth } = await secureSite();
      const arn = await group(input);
      await route(forward(arn));
      await expectHealth(await pod("plain", { arn }), "unhealthy Target.FailedHealthChecks");
      expect((await request({ protocol: "HTTP2" })).status).toBe(502);
    },
  );
});

describe("authentication", () => {
  const cognito = {
    Type: "authenticate-cognito",
    Order: 1,
    AuthenticateCognitoConfig: {
      UserPoolArn: "arn:aws:cognito-idp:eu-west-1:123456789012:userpool/p",
      UserPoolClientId: "web",
      UserPoolDomain: "shop",
    },
  };
  const login = (more) => oidc({ ClientSecret: "hush", ...more });

  test.for([
    [302, "https://id.example.com/authorize?client_id=web&redirect_uri=https%3A%2F%2Fa.io%2F", login()],
    [302, "https://shop.auth.eu-west-1.amazoncognito.com/oauth2/authorize?client_id=web", cognito],
    [401, undefined, login({ OnUnauthenticatedRequest: "deny", SessionCookieName: "id" }), "id"],
    [200, undefined, login({ OnUnauthenticatedRequest: "allow" })],
  ])("a stranger gets %i %s, and a session passes", async ([status, location, action, name]) => {
    const { aws, TargetGroupArn, route, echo, request, seen } = await secureSite();
    await echo("web");
    await route(action, { ...forward(TargetGroupArn), Order: 2 });
    const reply = await request({ host: "a.io", headers: { cookie: aws.sessionCookie("other") } });
    expect([reply.status, reply.headers.location?.slice(0, location?.length)]).toEqual([status, location]);
    const { headers } = await seen({ headers: { cookie: `a=b; ${aws.sessionCookie(name)}` } });
    expect(headers["x-amzn-oidc-identity"]).toBe("sandbox-user");
  });

  test("JWT validation checks the signature, issuer, expiry and claims", async () => {
    const { aws, route, request } = await secureSite();
    const JwtValidationConfig = {
      JwksEndpoint: "https://id.example.com/keys",
      Issuer: "id",
      AdditionalClaims: [{ Name: "scope", Format: "space-separated-values", Values: ["read"] }],
    };
    await route({ Type: "jwt-validation", Order: 1, JwtValidationConfig }, { ...fixed("200"), Order: 2 });
    const token = (claims, issuer = "id") =>
      aws.signJwt({ issuer, claims: { scope: "read write", ...claims } });
    const statuses = [];
    for (const each of [
      token(),
      "",
      `${token()}x`,
      token({}, "other"),
      token({ exp: 1 }),
      token({ scope: "write" }),
    ]) {
      statuses.push((await request({ headers: { authorization: `Bearer ${each}` } })).status);
    }
    expect(statuses).toEqual([200, 401, 401, 401, 401, 401]);
  });

  test("a web ACL that blocks by default gives 403", async () => {
    const { aws, network, LoadBalancerArn: ResourceArn, request } = await secureSite();
    const WebACLArn = network.addWebAcl("shut", { blocks: true });
    await new WAFV2(aws.clientConfig).associateWebACL({ WebACLArn, ResourceArn });
    expect((await request()).status).toBe(403);
  });
});

test("transforms rewrite what the target sees", async () => {
  const { aws, ListenerArn, TargetGroupArn, rule, echo, seen, request } = await secureSite();
  await echo("web");
  const Transforms = [
    { Type: "url-rewrite", UrlRewriteConfig: { Rewrites: [{ Regex: "^/api(.*)$", Replace: "$1" }] } },
    {
      Type: "host-header-rewrite",
      HostHeaderRewriteConfig: { Rewrites: [{ Regex: "^(.+)\\.io$", Replace: "$1.svc" }] },
    },
  ];
  await rule({ ListenerArn, Conditions: [path("/*")], Actions: [forward(TargetGroupArn)], Transforms });
  expect(await seen({ host: "a.io", path: "/api/b?c" })).toMatchObject({
    path: "/b?c",
    headers: { host: "a.svc" },
  });
  expect(await seen({ host: "a.com", path: "/b" })).toMatchObject({ path: "/b", headers: { host: "a.com" } });
  expect((await request({ path: "/apiary" })).status).toBe(500);

  const shouted = { host: "a.IO", path: "/API/b" };
  expect(await seen(shouted)).toMatchObject({ path: "/API/b", headers: { host: "a.svc" } });
  aws.unconfirmed.hostRewriteIgnoresCase = false;
  expect(await seen(shouted)).toMatchObject({ headers: { host: "a.io" } });
});

describe("stickiness", () => {
  const cookieFrom = ({ headers }) => headers["set-cookie"].map((line) => line.split(";")[0]).join("; ");
  const names = async (request, headers) => {
    const found = new Set();
    for (let sent = 0; sent < 4; sent++) found.add(JSON.parse((await request({ headers })).body).name);
    return [...found].sort((a, b) => a.localeCompare(b));
  };

  test("holds a client to its target group", async () => {
    const { group, pod, route, request } = await site();
    const [a, b] = [await group(), await group()];
    await pod("a", { arn: a });
    await pod("b", { arn: b });
    await route(weighted({ [a]: 1, [b]: 1 }, { Enabled: true, DurationSeconds: 600 }));
    const first = await request();
    expect(cookieFrom(first)).toMatch(/^AWSALBTG=.+; AWSALBTGCORS=/);
    expect(await names(request, { cookie: cookieFrom(first) })).toEqual([JSON.parse(first.body).name]);
    expect(await names(request, {})).toEqual(["a", "b"]);
  });

  test.for([
    ["lb_cookie", "AWSALB="],
    ["app_cookie", "AWSALBAPP-0="],
  ])("by %s holds a client to its target while that serves", async ([type, name]) => {
    const { elb, TargetGroupArn, pod, request, deregister, expectHealth } = await site();
    const Attributes = pairs({
      "stickiness.enabled": "true",
      "stickiness.type": type,
      "stickiness.app_cookie.cookie_name": "id",
    });
    await elb.modifyTargetGroupAttributes({ TargetGroupArn, Attributes });
    const start = (who) =>
      pod(who, {
        handle: (response) => response.setHeader("set-cookie", "id=1").end(JSON.stringify({ name: who })),
      });
    const [a, b] = [await start("a"), await start("b")];
    for (const each of [a, b]) await expectHealth(each, "healthy");
    const cookie = cookieFrom(await request());
    expect(cookie).toContain(name);
    expect(await names(request, { cookie })).toEqual(["a"]);
    await deregister(TargetGroupArn, a.id);
    expect(await names(request, { cookie })).toEqual(["b"]);
  });
});
