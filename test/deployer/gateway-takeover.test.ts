// A Gateway whose ALB Albedo has no record of. A lost record stands in for an ALB that LBC built.
import { CertificateFactory } from "@albedo/sandbox";
import { approval, heldToken } from "../support/moves/steps.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import {
  gateway,
  GATEWAYS_ON,
  HTTP,
  httpRoute,
  HTTPS,
  loadBalancerConfiguration,
  withGateways,
} from "../support/gateways.ts";
import { app } from "../support/manifests.ts";
import { IMPORT_ON, importsIn, tlsSecret } from "../support/tls-secrets.ts";

const OTHER_PORT = { ...HTTP, name: "other", port: 8080 };

/** Builds the ALB, and leaves no controller and no record. */
async function unrecorded(site, objects = [gateway()], flags = {}) {
  const gateways = await withGateways(site, flags);
  await gateways.deploy(app("web"), ...objects, httpRoute("web", { "/": "web" }));
  await site.stop();
  await site.loseRecords();
  site.mark();
  return gateways;
}

test("a takeover that changes nothing needs nothing", async ({ site }) => {
  const gateways = await unrecorded(site);
  await site.start(GATEWAYS_ON);
  await expect.poll(() => site.records()).toHaveLength(1);
  expect(site.written()).toEqual([]);
  await gateways.deploy(httpRoute("web", { "/a": "web" }));
  expect(await gateways.lands("/")).toBe(404);
});

test("a takeover that would change the ALB is held, until one approval of that change", async ({ site }) => {
  const gateways = await unrecorded(site);
  const Attributes = [{ Key: "idle_timeout.timeout_seconds", Value: "90" }];
  const { LoadBalancerArn } = site.loadBalancer();
  await site.elb.modifyLoadBalancerAttributes({ LoadBalancerArn, Attributes });
  await site.apply(gateway("main", [HTTP, OTHER_PORT]));
  await site.start(GATEWAYS_ON);
  const token = await heldToken(gateways);
  expect(await gateways.message("Gateway", "main", "Programmed")).toMatch(
    /would change it: create the listener on port 8080; .*idle_timeout.timeout_seconds from "90" to "60".* run albedo plan\./,
  );
  // The differences can name other namespaces' hosts.
  await expect
    .poll(() => gateways.message("HTTPRoute", "web", "Programmed"))
    .toBe("Gateway test/main is held, and its status says why.");

  await site.apply(app("web", { replicas: 2 }));
  await expect.poll(() => site.aws.state().targetGroups[0].targets).toHaveLength(2);
  await site.restart(GATEWAYS_ON);
  await site.swept();
  expect(await heldToken(gateways)).toBe(token);
  const { stdout } = await site.run(["plan"], { flags: GATEWAYS_ON });
  expect(stdout).toContain(`approve=${token}`);
  expect(stdout).toMatch(/Listener 8080/);
  expect([site.written(), await site.records()]).toEqual([["RegisterTargets"], []]);

  // The token is for that change alone.
  await site.apply(httpRoute("web", { "/a": "web" }));
  await expect.poll(() => heldToken(gateways)).not.toBe(token);
  await site.patch("Gateway", "main", approval(token));
  await site.swept();
  expect(site.written()).toEqual(["RegisterTargets"]);

  await site.cluster.patch("GatewayClass", "alb", approval(await heldToken(gateways)));
  await gateways.reaches("Gateway", "main", { Programmed: "True" });
  expect(site.written()).toContain("ModifyLoadBalancerAttributes");
  expect(await gateways.lands("/a", { port: 8080 })).toBe("web");
});

test("no Secret is imported before the approval, and an earlier import is no difference", async ({
  site,
}) => {
  site.aws.network.addCertificate({ names: ["shop.example.com"] });
  const listener = { ...HTTPS, hostname: "shop.example.com" };
  const gateways = await unrecorded(site, [gateway("main", [listener])]);
  const leaf = await site.clock.standingStill(new CertificateFactory(site.clock).leaf(["shop.example.com"]));
  const named = { ...listener, tls: { certificateRefs: [{ name: "tls" }] } };
  await site.apply(tlsSecret("tls", leaf), gateway("main", [named]));
  await site.start({ ...GATEWAYS_ON, ...IMPORT_ON });
  const token = await heldToken(gateways);
  await site.swept();
  expect(await gateways.message("Gateway", "main", "Programmed")).toContain(
    "import Secret test/tls into ACM",
  );
  expect(site.written()).toEqual([]);

  await site.patch("Gateway", "main", approval(token));
  const served = () => site.loadBalancer().listeners[0].Certificates[0].CertificateArn;
  await expect.poll(() => importsIn(site.aws).some((it) => it.CertificateArn === served())).toBe(true);
  await gateways.reaches("Gateway", "main", { Programmed: "True" });
  await site.swept();

  await site.stop();
  await site.deleteAll("ConfigMap");
  site.mark();
  await site.start({ ...GATEWAYS_ON, ...IMPORT_ON });
  await expect.poll(() => site.records()).toHaveLength(1);
  expect(site.written()).toEqual([]);
});

test("neither a failed read nor an invalid Gateway lets a takeover through, and a held Gateway can be deleted", async ({
  site,
}) => {
  const gateways = await unrecorded(site);
  await site.apply(httpRoute("web", { "/a": "web" }), gateway("main", [HTTP], { configuration: "alb" }));
  await site.start(GATEWAYS_ON);
  await gateways.reaches("Gateway", "main", { Accepted: "False InvalidParameters" });
  await site.stop();

  site.aws.faults.inject({ operation: "DescribeRules" });
  await site.apply(loadBalancerConfiguration("alb", {}));
  await site.start(GATEWAYS_ON);
  await gateways.reaches("Gateway", "main", { Accepted: "True" });
  await site.clock.sleep(60_000);
  expect(await site.records()).toEqual([]);
  site.aws.faults.clear();
  await heldToken(gateways);
  expect([site.written(), await gateways.lands("/")]).toEqual([[], "web"]);

  await site.delete("Gateway", "main");
  await expect.poll(() => site.aws.state().loadBalancers).toEqual([]);
});
