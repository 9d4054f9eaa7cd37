// Gateways through the built executable, with only the chart's rights, on a real API server.
import { X509Certificate } from "node:crypto";
import { realClock } from "@albedo/clock";
import { CertificateFactory, installGatewayCrds, landingOf, POD_ANNOTATIONS } from "@albedo/sandbox";
import { expect } from "vitest";
import { gatewayCrds } from "../support/crds.ts";
import {
  backendRef,
  configuredBy,
  gateway,
  gatewayClass,
  Gateways,
  grpcRoute,
  HTTP,
  httpRoute,
  HTTPS,
  listenerSet,
  loadBalancerConfiguration,
  ruleConfiguration,
  summary,
  targetGroupConfiguration,
} from "../support/gateways.ts";
import { app } from "../support/manifests.ts";
import { IMPORT_ON, importsIn, tlsSecret } from "../support/tls-secrets.ts";
import { GATES, gatesOf, pod, test } from "../support/webhook.ts";

const HOST = "rpc.example.com";
const SERVED = { Accepted: "True", Programmed: "True" };
const CONFIGURATIONS = gatewayCrds.map(({ spec }) => spec.names.kind);

test("a Gateway serves HTTP and gRPC, gates new pods, and leaves nothing behind", async ({
  site,
  webhook,
}) => {
  const { aws, cluster, namespace } = site;
  const gateways = new Gateways(site);
  site.hasGateways = true;
  await Promise.all([installGatewayCrds(cluster), cluster.apply(gatewayCrds)]);
  await cluster.apply(gatewayClass());
  await webhook.start(
    { "feature-gates": "ALBGatewayAPI=true", ...IMPORT_ON },
    { enableGateways: true, tlsSecrets: [`${namespace}/tls`] },
  );

  const certificate = await new CertificateFactory(realClock).leaf([HOST]);
  const closed = { type: "fixed-response", fixedResponseConfig: { statusCode: 403 } };
  const rpc = { matches: [{ method: { service: "shop.Cart" } }], backendRefs: [backendRef("rpc")] };
  await gateways.deploy(
    app("web"),
    app("rpc"),
    tlsSecret("tls", certificate),
    targetGroupConfiguration("pods", { defaultConfiguration: { targetType: "ip" } }),
    loadBalancerConfiguration("alb", { defaultTargetGroupConfiguration: { name: "pods" } }),
    ruleConfiguration("closed", { actions: [closed] }),
    gateway("main", [HTTP], { configuration: "alb", allowedListeners: { namespaces: { from: "Same" } } }),
    listenerSet("secure", [{ ...HTTPS, hostname: HOST, tls: { certificateRefs: [{ name: "tls" }] } }]),
    httpRoute("web", { "/": "web", "/admin": { filters: [configuredBy("closed")] } }),
    grpcRoute("rpc", [rpc], { parentRefs: [{ kind: "ListenerSet", name: "secure" }] }),
  );

  await expect.poll(() => gateways.lands("/")).toBe("web");
  expect(await gateways.lands("/admin")).toBe(403);
  const hostname = await gateways.hostname();
  const call = () =>
    aws.request(hostname, { tls: true, protocol: "GRPC", host: HOST, path: "/shop.Cart/Echo" });
  await expect.poll(async () => landingOf(await call())).toBe("rpc");
  const reply = await call();
  expect(reply).toMatchObject({ grpcStatus: 0, certificateArn: importsIn(aws)[0].CertificateArn });
  expect(new X509Certificate(reply.certificate).serialNumber).toBe(
    new X509Certificate(certificate.cert).serialNumber,
  );

  await gateways.reaches("Gateway", "main", SERVED);
  await gateways.reaches("ListenerSet", "secure", SERVED);
  await gateways.reaches("HTTPRoute", "web", { ...SERVED, ResolvedRefs: "True" });
  await gateways.reaches("GRPCRoute", "rpc", { ...SERVED, ResolvedRefs: "True" });
  expect(summary((await cluster.get("GatewayClass", "alb")).status.conditions)).toEqual({ Accepted: "True" });
  await expect
    .poll(() => site.get("ListenerRuleConfiguration", "closed"))
    .toMatchObject({ status: { accepted: true } });
  const finalizers = async () => {
    const lists = await Promise.all(["GatewayClass", ...CONFIGURATIONS].map((kind) => cluster.list(kind)));
    return lists.flat().flatMap(({ metadata }) => metadata.finalizers ?? []);
  };
  await expect.poll(finalizers).toHaveLength(4);

  await webhook.optIn(GATES);
  await site.apply(pod("new", { app: "web", annotations: { [POD_ANNOTATIONS.status]: "500" } }));
  const gates = async () => Object.values(await gatesOf(site, "new"));
  await expect.poll(gates).toEqual(["False Target.ResponseCodeMismatch"]);
  await site.patch("Pod", "new", { metadata: { annotations: { [POD_ANNOTATIONS.status]: null } } });
  await expect.poll(gates).toEqual([expect.stringMatching(/^True /)]);

  // The imported certificate stays for an hour, in case its Secret is named again.
  await site.expectCleanDeletion();
  await expect.poll(finalizers).toEqual([]);
  await expect.poll(() => cluster.list("TargetGroupBinding")).toEqual([]);
  await expect.poll(async () => (await site.get("HTTPRoute", "web")).status.parents).toEqual([]);
  expect(site.controller.output()).not.toMatch(/forbidden/i);
});
