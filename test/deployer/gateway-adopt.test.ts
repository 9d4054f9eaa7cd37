// The move of a group of Ingresses to a Gateway, on the same ALB. gateway-adopt-seeds.test.ts adds faults and crashes.
import { CertificateFactory, readManifests } from "@albedo/sandbox";
import { inProject } from "../../scripts/support/project.ts";
import {
  ADOPTS,
  approval,
  approve,
  HAND_OVER,
  heldToken,
  loginConfiguration,
  moved,
  says,
  tracesOfGroup,
} from "../support/moves/steps.ts";
import { afterEachWrite, answer, BOTH_PORTS } from "../support/answers.ts";
import { locks, move } from "../support/deployer/beside.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { MINUTE } from "../support/deployer/site.ts";
import {
  backendRef,
  configuredBy,
  gateway,
  gatewayClass,
  Gateways,
  GATEWAYS_ON,
  HTTP,
  httpRoute,
  HTTPS,
  loadBalancerConfiguration,
  withGateways,
} from "../support/gateways.ts";
import { BROKEN, OFFICE } from "../support/guards.ts";
import { app, ingress, oidc, secret } from "../support/manifests.ts";
import { GATE_PREFIX, gatesOf, pod } from "../support/webhook.ts";
import { IMPORT_ON, importing, importsIn, tlsSecret } from "../support/tls-secrets.ts";

const IN_GROUP = { "group.name": "shop" };
const AGREES = { ...IN_GROUP, [HAND_OVER]: "test/main" };

const adopting = (listeners = [HTTP], more = {}) =>
  gateway("main", listeners, { annotations: ADOPTS, ...more });
const holdOf = async (site, name) => (await site.status(name))?.holds[0]?.message;
const targetCounts = (site) => site.aws.state().targetGroups.map(({ targets }) => targets.length);

test("the examples move to a Gateway on the same ALB, with no request astray", async ({ site: root }) => {
  const site = await root.inNamespace("shop");
  const example = (name) =>
    site.clock.standingStill(readManifests(inProject(`examples/gateway-move/${name}`)));
  site.aws.network.addCertificate({ names: ["market.example.com"] });
  site.aws.network.addCertificate({ names: ["orders.example.com"] });
  await withGateways(root);
  const gateways = new Gateways(site);
  await site.deploy(app("web"), app("api"), await example("ingresses.yaml"));
  const hostname = await site.hostname("web");
  const { targetGroups } = site.aws.state();
  const requests = [
    { host: "market.example.com" },
    { host: "market.example.com", tls: true },
    { host: "orders.example.com", tls: true, path: "/v1/a" },
    { host: "orders.example.com", tls: true, path: "/v2" },
  ];
  const answers = () => Promise.all(requests.map((it) => answer(site, hostname, it)));
  const { outcomes, stop } = await afterEachWrite(site, answers);

  site.mark();
  site.aws.timings.taggingLagMs = 60 * MINUTE;
  await site.apply(await example("gateway.yaml"));
  for (const name of ["web", "api"]) await site.annotate(name, { [HAND_OVER]: "shop/main" });
  const token = await heldToken(gateways);
  expect(await says(gateways, /is ready to adopt the ALB of group shop/)).not.toContain("would lose");
  const { stdout } = await site.run(["plan"], { flags: GATEWAYS_ON });
  expect(stdout).toContain(`approve=${token}`);
  expect(stdout).toMatch(/default.*redirect.*404/s);
  expect([site.written(), await gateways.hostname()]).toEqual([[], undefined]);

  await site.patch("Gateway", "main", approval(token));
  await moved(site);
  await gateways.reaches("Gateway", "main", { Programmed: "True" });
  stop();
  expect([...outcomes, await answers()]).toEqual(Array(2).fill([301, "web", "api", "web"]));
  expect([await gateways.hostname(), await site.hostname("web")]).toEqual([hostname, hostname]);
  expect(site.aws.state().targetGroups).toEqual(
    expect.arrayContaining(
      targetGroups.map(({ TargetGroupArn }) => expect.objectContaining({ TargetGroupArn })),
    ),
  );
  expect(site.written()).not.toContain("ModifyTargetGroup");
  await expect.poll(() => holdOf(site, "web")).toMatch(/builds nothing.* It is safe to delete\./);
  const reasons = (await site.cluster.list("Event")).map(({ reason }) => reason);
  expect(reasons.filter((it) => /Drift|Conflict|Failed/.test(it))).toEqual([]);

  site.mark();
  await site.deleteAll("Ingress");
  await site.restart(GATEWAYS_ON);
  await site.swept();
  expect([site.written(), await site.cluster.list("Ingress")]).toEqual([[], []]);
});

test("a Gateway says what it waits for and builds nothing, while the group is served and edited", async ({
  site,
}) => {
  const gateways = await withGateways(site, { "auto-approve": "true" });
  await site.apply(app("web"), adopting(), httpRoute("web", { "/": "web" }));
  await says(gateways, /cannot adopt the ALB of group shop yet\. No Ingress of that group has agreed\./);
  await site.apply(ingress("a", { "/a": "web" }, AGREES));
  await says(gateways, /The group has no ALB/);
  await expect.poll(() => holdOf(site, "a")).toMatch(/builds nothing.* remove that annotation\./);
  expect(site.written()).toEqual([]);

  await site.deploy(ingress("b", { "/b": "web" }, IN_GROUP), ingress("a", { "/a": "web" }, AGREES));
  await says(gateways, /Ingress test\/b has not agreed\. Give it the annotation \S+=test\/main\./);
  await site.apply(gateway("rival", [HTTP], { annotations: ADOPTS }));
  await site.annotate("b", AGREES);
  await heldToken(gateways);

  const obstacles = [
    [{ "albedo.ingress/paused": "true" }, /The group is paused/],
    [{ "healthcheck-port": "none at all" }, /Ingress test\/b is invalid/],
    [{ "albedo.ingress/compact": "true" }, /The group is compacted/],
  ];
  for (const [annotations, pattern] of obstacles) {
    await site.annotate("b", annotations);
    await says(gateways, pattern);
    await site.annotate("b", { [Object.keys(annotations)[0]]: null });
  }
  await site.apply(httpRoute("web", { "/": "typo" }));
  await says(gateways, /HTTPRoute test\/web has a reference that cannot be resolved/);
  await site.apply(httpRoute("web", { "/": { retry: { attempts: 2 } } }));
  await says(gateways, /HTTPRoute test\/web is invalid/);
  await site.apply(
    httpRoute("web", { "/": "web" }),
    loadBalancerConfiguration("alb", { scheme: "internet-facing" }),
    adopting([HTTP], { configuration: "alb" }),
  );
  await says(gateways, /That ALB is internal, but the Gateway is internet-facing\. Set scheme to internal/);

  // An approval does not outlast the consent.
  await site.apply(loadBalancerConfiguration("alb", {}));
  const token = await heldToken(gateways);
  await site.annotate("b", { [HAND_OVER]: null });
  await says(gateways, /has not agreed/);
  await site.patch("Gateway", "main", approval(token));
  await site.deploy(ingress("a", { "/c": "web" }, AGREES));
  await says(gateways, /No Ingress of that group has agreed/, "rival");
  await site.deleteAll("Gateway");
  await site.swept();
  expect([await site.lands("a", "/c"), await site.lands("a", "/")]).toEqual(["web", 404]);
  expect(JSON.stringify([site.loadBalancer(), await site.records()])).not.toMatch(/gateway/i);
});

test("the hold names each guard that would be lost, and the move removes what the group had set", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const login = oidc(site);
  const guards = {
    ...login,
    ...OFFICE,
    "listen-ports": BOTH_PORTS,
    "ssl-redirect": "443",
    "ssl-policy": "ELBSecurityPolicy-TLS13-1-2-2021-06",
    "wafv2-acl-arn": site.aws.network.addWebAcl("acl"),
    "mutual-authentication": JSON.stringify([
      { port: 443, mode: "verify", trustStore: site.aws.network.addTrustStore("clients") },
    ]),
    tags: "team=shop",
  };
  await site.deploy(
    app("web"),
    secret("s"),
    ingress("a", { "/a": "web", "/b": "web" }, { ...IN_GROUP, ...guards }),
  );
  await site.annotate("a", AGREES);
  const listenerConfigurations = [
    { protocolPort: "HTTPS:443", defaultCertificate: login["certificate-arn"] },
  ];
  await site.apply(
    loadBalancerConfiguration("alb", { listenerConfigurations }),
    adopting([HTTP, HTTPS], { configuration: "alb" }),
    httpRoute("web", { "/a": "web" }),
  );
  const [, lost] = /would lose (.*?)\. Meanwhile/.exec(await says(gateways, /would lose/));
  expect(lost.split("; ").map((it) => it.replace(/ arn:.*/, ""))).toEqual([
    "the web ACL",
    "the limit to clients in 192.0.2.0/24",
    "the redirect to HTTPS",
    "the TLS policy ELBSecurityPolicy-TLS13-1-2-2021-06",
    "mutual TLS against",
    expect.stringMatching(/^the login on .*\/a/),
    expect.stringMatching(/^the backend of .*\/b/),
  ]);

  await approve(gateways);
  await moved(site);
  expect(await gateways.lands("/a", { tls: true })).toBe("web");
  expect(JSON.stringify([site.loadBalancer(), site.aws.state().targetGroups])).not.toMatch(/"team"|webacl\//);
});

test("after the switch the group stays out, old backends follow their pods, and a later group gets its own ALB", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await site.deploy(app("old"), app("new", BROKEN), ingress("a", { "/": "old" }, IN_GROUP));
  const { DNSName } = site.loadBalancer();
  await site.annotate("a", AGREES);
  await site.apply(adopting(), httpRoute("web", { "/": "new" }));
  await approve(gateways);
  await expect.poll(() => holdOf(site, "a")).toMatch(/is moving to Gateway test\/main/);

  // Neither side can take the move back, and nobody can join.
  await site.annotate("a", { [HAND_OVER]: null });
  await site.patch("Gateway", "main", { metadata: { annotations: { "albedo.ingress/adopt": null } } });
  await site.apply(ingress("late", { "/late": "old" }, IN_GROUP));
  await expect.poll(() => holdOf(site, "late")).toMatch(/is moving to Gateway/);
  await site.restart(GATEWAYS_ON);
  await site.apply(app("old", { replicas: 2 }));
  await expect.poll(() => targetCounts(site)).toEqual([2, 1]);
  expect((await site.run(["gc", "-o", "json"], { flags: GATEWAYS_ON })).json.orphans).toEqual([]);

  site.mark();
  await site.restart();
  await expect.poll(() => holdOf(site, "a")).toMatch(/but Gateways are switched off/);
  await site.apply(app("old", { replicas: 3 }));
  await expect.poll(() => targetCounts(site)).toEqual([3, 1]);
  expect([site.written(), await answer(site, DNSName.toLowerCase())]).toEqual([["RegisterTargets"], "old"]);

  await site.restart(GATEWAYS_ON);
  await site.apply(app("new"));
  await site.reaches("a", "Ready");
  expect([await site.lands("a"), await gateways.lands()]).toEqual(["old", "new"]);
  const [first, second] = site.aws.state().loadBalancers;
  expect([first.DNSName, await site.hostname("a")]).toEqual([DNSName, second.DNSName.toLowerCase()]);
  expect(JSON.stringify(first)).not.toContain("ingress.k8s.aws");
  expect(JSON.stringify(second)).not.toContain("gateway.k8s.aws");

  await site.annotate("a", AGREES);
  await site.patch("Gateway", "main", { metadata: { annotations: ADOPTS } });
  await expect
    .poll(async () => (await site.cluster.list("Event")).map(({ message }) => message))
    .toContainEqual(expect.stringMatching(/^Gateway test\/main already has an ALB/));
});

test("a move keeps the group's import and host, drops its lock, and survives the loss of both records", async ({
  site,
}) => {
  const flags = { ...GATEWAYS_ON, ...IMPORT_ON, "host-ownership": "enforce" };
  const host = "shop.example.com";
  const gateways = await withGateways(site, flags);
  const leaf = await site.clock.standingStill(new CertificateFactory(site.clock).leaf([host]));
  const https = { "listen-ports": '[{"HTTPS":443}]' };
  await site.deploy(app("web"), tlsSecret("tls", leaf), importing("a", [host], { ...IN_GROUP, ...https }));
  await move(site, "--all", "--to", "albedo");
  expect(locks(site)).toHaveLength(1);
  const other = await site.inNamespace("other");
  await other.apply(ingress("rival", { [`${host}/`]: "web" }));
  await other.reaches("rival", "Invalid");

  await site.annotate("a", AGREES);
  const listener = { ...HTTPS, tls: { certificateRefs: [{ name: "tls" }] } };
  await site.apply(adopting([listener]), httpRoute("web", { "/": "web" }, { hostnames: [host] }));
  const lift = site.aws.faults.inject({ operation: "ModifyTargetGroup" });
  await approve(gateways);
  await expect.poll(() => site.loadBalancer().tags).toHaveProperty(["gateway.k8s.aws.alb/stack"]);
  await site.stop();
  await site.loseRecords();
  lift();
  await site.start(flags);
  await says(gateways, /has no record of the ALB/);
  await approve(gateways);
  await moved(site);

  await site.clock.sleep(90_000);
  expect(await gateways.lands("/", { tls: true, host })).toBe("web");
  expect([importsIn(site.aws).length, locks(site), (await other.status("rival")).state]).toEqual([
    1,
    [],
    "Invalid",
  ]);
  expect(site.written().filter((it) => /^(Create|Delete)TargetGroup/.test(it))).toEqual([
    "CreateTargetGroup",
  ]);
});

test("where an operator reserves the ALB's settings only the class approves, and no pod waits for the Gateway", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await site.deploy(app("web"), ingress("a", { "/": "web" }, IN_GROUP));
  const annotations = { "albedo.ingress/reserve-settings-for": "platform" };
  await site.cluster.patch("IngressClass", "alb", { metadata: { annotations } });
  await site.annotate("a", AGREES);
  await site.apply(adopting(), httpRoute("web", { "/": "web" }));
  await says(gateways, /an operator must run: kubectl annotate gatewayclass alb/);
  await approve(gateways);
  const gates = [GATE_PREFIX + site.aws.state().targetGroups[0].TargetGroupName];
  const opens = async (name) => {
    await site.apply(pod(name, { app: "web", gates }));
    await expect.poll(async () => Object.values(await gatesOf(site, name))).toEqual(["True Healthy"]);
  };
  await opens("before");
  expect(await gateways.hostname()).toBeUndefined();

  await site.cluster.patch("GatewayClass", "alb", approval(await heldToken(gateways)));
  await moved(site);
  await opens("after");
});

test("a client secret whose reply was lost during the move is sent once more", async ({ site }) => {
  const gateways = await withGateways(site);
  const login = oidc(site);
  await site.deploy(
    app("old"),
    app("new"),
    secret("s"),
    ingress("a", { "/": "old" }, { ...IN_GROUP, ...login }),
  );
  await site.annotate("a", AGREES);
  const listenerConfigurations = [
    { protocolPort: "HTTPS:443", defaultCertificate: login["certificate-arn"] },
  ];
  await site.apply(
    loginConfiguration(),
    loadBalancerConfiguration("alb", { listenerConfigurations }),
    adopting([HTTPS], { configuration: "alb" }),
    httpRoute("web", { "/": { filters: [configuredBy("login")], backendRefs: [backendRef("new")] } }),
  );
  site.aws.timings.secondMs = 100;
  site.aws.faults.inject({ operation: "ModifyRule", effect: "lose-reply", times: 1 });
  await approve(gateways);
  await moved(site);
  expect(site.calls("ModifyRule")).toHaveLength(2);
});

test("deleting the Gateway during the move deletes all that the group had, and releases the group", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  await site.deploy(app("old"), app("new", BROKEN), ingress("a", { "/": "old" }, IN_GROUP));
  await site.annotate("a", AGREES);
  await site.apply(adopting(), httpRoute("web", { "/": "new" }));
  await approve(gateways);
  await expect.poll(() => targetCounts(site)).toEqual([1, 1]);
  await site.delete("Gateway", "main");
  await expect.poll(() => site.footprint()).toEqual([]);
  await moved(site);
  await expect.poll(() => holdOf(site, "a")).toMatch(/builds nothing.* remove that annotation/);
});

test("a switch that is interrupted between its two records has not happened", async ({ site }) => {
  const gateways = await withGateways(site);
  await site.deploy(app("web"), ingress("a", { "/": "web" }, IN_GROUP));
  await site.annotate("a", AGREES);
  await site.apply(adopting(), httpRoute("web", { "/": "web" }));
  await heldToken(gateways);
  site.mark();
  const refusal = { status: 403, message: "Not now." };
  const stop = site.cluster.onRequest(({ verb, kind, name }) => {
    if (kind === "ConfigMap" && verb === "update" && name.startsWith("albedo-shop-")) throw refusal;
  });
  await approve(gateways);
  await expect.poll(() => tracesOfGroup(site)).toContain("test/Gateway/main");
  await site.delete("Gateway", "main");
  await expect.poll(() => site.get("Gateway", "main")).toBeUndefined();
  stop();
  expect(site.written()).toEqual([]);
  await site.deploy(ingress("a", { "/a": "web" }, AGREES));
  expect(await site.lands("a", "/a")).toBe("web");
});

test("an Ingress cannot give its ALB a Gateway's tags, and is told when Gateways are off", async ({
  site,
}) => {
  await site.cluster.apply(gatewayClass());
  await site.deploy(app("web"), ingress("a", { "/": "web" }, IN_GROUP));
  await site.annotate("a", AGREES);
  await site.hasEvent("a", /hand-over-to cannot move the ALB, because Gateways are switched off/);
  await site.annotate("a", { tags: "gateway.k8s.aws.alb/stack=test/main" });
  await site.hasEvent("a", /the tag key "gateway.k8s.aws.alb\/stack" is reserved/);
  expect(await site.lands("a")).toBe("web");
});
