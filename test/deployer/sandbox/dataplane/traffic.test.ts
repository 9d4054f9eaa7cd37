import { expect, test } from "vitest";
import { fixed, pairs, redirect, times, weighted } from "../aws/account.ts";
import { site } from "./site.ts";

test("a request reaches its target unchanged, with the forwarded headers", async () => {
  const { pod, request } = await site();
  await pod("web");
  const { body } = await request({ method: "PUT", path: "/a/../b?c=%20", body: "data" });
  expect(JSON.parse(body)).toMatchObject({
    method: "PUT",
    url: "/a/../b?c=%20",
    body: "data",
    headers: {
      "x-forwarded-for": "203.0.113.10",
      "x-forwarded-proto": "http",
      "x-forwarded-port": "80",
      "x-amzn-trace-id": expect.stringMatching(/^Root=1-/),
    },
  });
  expect(body).not.toContain("sandbox");
});

const XFF = "x-forwarded-for";
const mode = (value) => ({ "routing.http.xff_header_processing.mode": value });

test.for([
  [80, "host", "A.io.:80", "a.io"],
  [8000, "host", "a.io", "a.io:8000"],
  [8000, "host", "a.io:1", "a.io:1"],
  [80, "host", "A.io:80", "A.io:80", { "routing.http.preserve_host_header.enabled": "true" }],
  [80, XFF, "192.0.2.1", "192.0.2.1, 203.0.113.10"],
  [80, XFF, "192.0.2.1", "192.0.2.1", mode("preserve")],
  [80, XFF, "192.0.2.1", undefined, mode("remove")],
  [
    80,
    XFF,
    "192.0.2.1",
    expect.stringMatching(/\.10:\d+$/),
    { "routing.http.xff_client_port.enabled": "true" },
  ],
])("on port %i, %s: %s arrives as %s", async ([port, name, sent, received, attributes]) => {
  const { pod, request, configure } = await site({ port });
  await pod("web");
  if (attributes) await configure(attributes);
  expect(JSON.parse((await request({ headers: { [name]: sent } })).body).headers[name]).toEqual(received);
});

test.for([
  [{ Protocol: "HTTPS", Port: "443" }, "/a?b=c", "https://a.io:443/a?b=c"],
  [{ Protocol: "HTTPS", Port: "443" }, "/a", "https://a.io:443/a"],
  [
    { Host: "www.#{host}", Path: "/new/#{path}", Query: "was=#{port}" },
    "/a",
    "http://www.a.io:80/new/a?was=80",
  ],
])("the redirect %j sends %s to %s", async ([parts, from, location]) => {
  const { route, request } = await site();
  await route(redirect(parts));
  expect(await request({ host: "a.io", path: from })).toMatchObject({ status: 301, headers: { location } });
});

test("listener attributes shape both the load balancer's responses and the target's", async () => {
  const { elb, ListenerArn, rule, pod, request } = await site();
  await pod("web");
  await rule({ ListenerArn, Actions: [fixed("418", { MessageBody: "tea" })] });
  expect(await request({ path: "/a" })).toMatchObject({
    status: 418,
    body: "tea",
    headers: { server: "awselb/2.0" },
  });
  const Attributes = pairs({
    "routing.http.response.server.enabled": "false",
    "routing.http.response.x_frame_options.header_value": "DENY",
  });
  await elb.modifyListenerAttributes({ ListenerArn, Attributes });
  for (const { headers } of [await request({ path: "/a" }), await request()]) {
    expect([headers.server, headers["x-frame-options"]]).toEqual([undefined, "DENY"]);
  }
});

test.for([
  [
    { a: 3, b: 1, empty: 0 },
    { a: 15, b: 5 },
  ],
  [
    { a: 1, b: 0, empty: 1 },
    { a: 10, 503: 10 },
  ],
  [{ a: 0, b: 0, empty: 0 }, { 503: 20 }],
])("the weights %j land as %j", async ([weights, expected]) => {
  const { group, pod, route, landings } = await site();
  const arns = { a: await group(), b: await group(), empty: await group() };
  for (const name of ["a", "b"]) await pod(name, { arn: arns[name] });
  await route(
    weighted(Object.fromEntries(Object.entries(weights).map(([name, weight]) => [arns[name], weight]))),
  );
  expect(await landings(20)).toEqual(expected);
});

test("only healthy targets are used, until none is", async () => {
  const { pod, expectHealth, landings } = await site();
  const [good, bad] = [await pod("good"), await pod("bad", { health: () => 500 })];
  await expectHealth(good, "healthy");
  expect(await landings(4)).toEqual({ good: 4 });
  good.health = bad.health;
  await expectHealth(good, "unhealthy Target.ResponseCodeMismatch");
  expect(await landings(4)).toEqual({ good: 2, bad: 2 });
});

test.for([
  ["is not listening", 502, (_, web) => web.unplug()],
  ["resets the connection", 502, (_, web) => (web.handle = (response) => response.destroy())],
  ["is behind a closed security group", 504, (s) => s.guard("192.0.2.0/24")],
  [
    "stays silent",
    504,
    (s, web) => {
      s.aws.timings.timeoutFloorMs = 0;
      web.handle = () => {};
    },
  ],
  ["is draining", 503, (s, web) => s.deregister(s.TargetGroupArn, web.id)],
])("a lone target that %s gives %i", async ([, status, change]) => {
  const s = await site();
  await change(s, await s.pod("web"));
  expect((await s.request()).status).toBe(status);
});

test.for([
  [405, { method: "TRACE" }],
  [463, { headers: { [XFF]: times(31, (n) => `192.0.2.${n}`).join(", ") } }],
  [400, { path: `/${"a".repeat(16 * 1024)}` }],
])("an unacceptable request gets %i", async ([status, input]) => {
  expect((await (await site()).request(input)).status).toBe(status);
});

test.for([
  { secondMs: 60_000, status: 200 },
  { secondMs: 0.01, status: 502 },
])(
  "a request in flight gets $status when its target drains at $secondMs ms a second",
  async ({ secondMs, status }) => {
    const { aws, TargetGroupArn, pod, request, deregister } = await site();
    const held = [];
    const web = await pod("web", { handle: (response) => held.push(response) });
    const reply = request();
    await expect.poll(() => held.length).toBe(1);
    aws.timings.secondMs = secondMs;
    await deregister(TargetGroupArn, web.id);
    if (status === 200) held[0].end();
    expect((await reply).status).toBe(status);
  },
);

test("a draining target gets new requests until the deregistration lag ends", async () => {
  const timings = { secondMs: 60_000, deregistrationLagMs: Infinity };
  const { aws, TargetGroupArn, pod, deregister, landings } = await site({ timings });
  await deregister(TargetGroupArn, (await pod("web")).id);
  expect(await landings(1)).toEqual({ web: 1 });
  aws.timings.deregistrationLagMs = 0;
  expect(await landings(1)).toEqual({ 503: 1 });
});

test("a rule change reaches traffic after the propagation lag", async () => {
  const { aws, route, landings } = await site();
  await route(fixed("401"));
  aws.timings.rulePropagationMs = Infinity;
  await route(fixed("402"));
  expect(await landings(1)).toEqual({ 401: 1 });
  aws.timings.rulePropagationMs = 0;
  expect(await landings(1)).toEqual({ 402: 1 });
});

test("a client gets through only to an active load balancer that admits its address", async () => {
  const { aws, request } = await site({ timings: { provisioningMs: Infinity } });
  await expect(request()).rejects.toThrow("closed the connection");
  aws.timings.provisioningMs = 0;
  expect((await request({ sourceAddress: "203.0.113.99" })).status).toBe(503);
  await expect(request({ sourceAddress: "198.51.100.1" })).rejects.toThrow("closed the connection");
});

test("a listener's port opens and closes with it", async () => {
  const { aws, elb, DNSName, ListenerArn, request } = await site();
  const url = aws.listenerUrl(DNSName, 80);
  expect((await fetch(url)).status).toBe(503);
  await elb.deleteListener({ ListenerArn });
  expect(aws.listenerUrl(DNSName, 80)).toBeUndefined();
  await expect(request()).rejects.toThrow("has a listener on port 80");
});
