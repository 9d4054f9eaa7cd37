import { landingOf, readManifests } from "@albedo/sandbox";
import { inProject } from "../../scripts/support/project.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { Gateways, HTTP, httpRoute, listenerSet, withGateways } from "../support/gateways.ts";

test("the Gateway examples serve what they say, and the metric counts their objects", async ({ site }) => {
  const objects = await site.clock.standingStill(readManifests(inProject("examples/gateway")));
  site.aws.network.addCertificate({ names: ["account.example.com", "greeter.example.com"] });
  // The examples must work with the default target type.
  await withGateways(site, { "default-target-type": "instance" });
  await site.cluster.apply(objects);
  const count = (kind, state) => site.metric(`albedo_gateway_objects{kind="${kind}",state="${state}"}`);
  const counts = (state) =>
    Promise.all(["Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute"].map((kind) => count(kind, state)));
  await expect.poll(() => counts("Ready"), { interval: 5000 }).toEqual([4, 0, 5, 1]);
  expect(await site.metric("albedo_ingresses")).toBe(0);
  expect((await site.cluster.list("Event")).filter(({ type }) => type === "Warning")).toEqual([]);

  const ask = async (key, options) =>
    site.aws.request((await site.cluster.get("Gateway", key)).status.addresses[0].value, options);
  const lands = async (key, options) => landingOf(await ask(key, options));
  expect(await lands("gateway-hello/hello", { path: "/any" })).toBe("hello");

  const account = { host: "account.example.com", path: "/a?b=c" };
  expect(await ask("gateway-https/secure", account)).toMatchObject({
    status: 301,
    headers: { location: "https://account.example.com:443/a?b=c" },
  });
  expect(await lands("gateway-https/secure", { ...account, tls: true })).toBe("account");

  const team = (name, headers) =>
    lands("gateway-platform/shared", { host: `${name}.teams.example.com`, headers });
  expect(await Promise.all([team("wiki"), team("store", { "X-Canary": "always" }), team("other")])).toEqual([
    "wiki",
    "canary",
    404,
  ]);
  expect(await team("store")).toMatch(/^(stable|canary)$/);
  const { loadBalancers, targetGroups } = site.aws.state();
  const serviceOf = (arn) =>
    /Route-gateway-store-(\w+):/.exec(
      targetGroups.find((it) => it.TargetGroupArn === arn).tags["gateway.k8s.aws.alb/resource"],
    )[1];
  const split = loadBalancers
    .flatMap(({ listeners }) => listeners.flatMap(({ rules }) => rules))
    .map(({ Actions }) => Actions[0].ForwardConfig?.TargetGroups ?? [])
    .find((targets) => targets.length > 1);
  expect(Object.fromEntries(split.map((it) => [serviceOf(it.TargetGroupArn), it.Weight]))).toEqual({
    stable: 90,
    canary: 10,
  });

  const call = { host: "greeter.example.com", tls: true, protocol: "GRPC", path: "/hello.HelloService/Echo" };
  expect(await lands("gateway-grpc/rpc", call)).toBe("greeter");

  // This namespace lacks the label that the shared Gateway asks for.
  const shared = { name: "shared", namespace: "gateway-platform" };
  await site.apply(
    httpRoute("uninvited", { "/": "web" }, { parentRefs: [shared] }),
    listenerSet("more", [HTTP], shared),
  );
  await new Gateways(site).reaches("HTTPRoute", "uninvited", { Accepted: "False NotAllowedByListeners" });
  await new Gateways(site).reaches("ListenerSet", "more", { Accepted: "False NotAllowed" });
  expect([await counts("Invalid"), await counts("Ready")]).toEqual([
    [0, 1, 1, 0],
    [4, 0, 5, 1],
  ]);

  await site.delete("HTTPRoute", "uninvited");
  await site.cluster.delete("GRPCRoute", "gateway-grpc/greeter");
  await expect.poll(() => site.metric("albedo_gateway_objects{")).toBe(10);
});
