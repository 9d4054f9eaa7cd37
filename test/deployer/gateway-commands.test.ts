// plan, status, explain, doctor, gc and move, on the Gateways of a cluster.
import { CertificateFactory } from "@albedo/sandbox";
import { move } from "../support/deployer/beside.ts";
import { onlyWith } from "../support/deployer/commands.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import {
  gateway,
  gatewayClass,
  GATEWAYS_ON,
  HTTP,
  httpRoute,
  HTTPS,
  loadBalancerConfiguration,
  withGateways,
} from "../support/gateways.ts";
import { app, ingress } from "../support/manifests.ts";
import { IMPORT_ON, importsIn, tlsSecret } from "../support/tls-secrets.ts";

const RAW_ID = /\/(Gateway|ListenerSet|\w+Route)\//;
const OFF = { flags: { "feature-gates": "ALBGatewayAPI=false" } };
const web = httpRoute("web", { "/": "web" });
const stray = httpRoute("stray", { "/": "web" }, { parentRefs: [{ name: "main", sectionName: "typo" }] });

const json = async (site, args, options) => (await site.run([...args, "-o", "json"], options)).json;
const callsIn = ({ sections }) =>
  sections.flatMap((it) => it.stages.flatMap(({ steps }) => steps.flatMap((step) => step.calls)));
const findings = async (site, check, options) =>
  (await json(site, ["doctor"], options)).findings
    .filter((it) => it.check === check)
    .map(({ level, message, details = [], fix }) => [`${level}: ${message}`, ...details, fix].join("\n"))
    .join("\n");

/** The API server answers with this status for these kinds, until the returned function is called. */
const refuse = (site, kinds, status) =>
  site.cluster.onRequest(({ kind }) => {
    if (kinds.includes(kind)) throw Object.assign(new Error("refused"), { status });
  });

test("plan shows what Gateway files would do, and which problems are theirs", async ({ site }) => {
  const gateways = await withGateways(site);
  await site.apply(app("web"));
  const fresh = await site.run(["plan"], { objects: [gateway(), web] });
  expect(fresh.exitCode).toBe(2);
  expect(fresh.stdout).toMatch(/^Gateway test\/main \(HTTPRoute test\/web\)[^]*CreateLoadBalancer[^]*is new/);

  const configuration = loadBalancerConfiguration("alb", { scheme: "internal" });
  await gateways.deploy(configuration, gateway("main", [HTTP], { configuration: "alb" }), web);
  await site.apply(stray);
  await site.swept();
  expect(await json(site, ["plan"])).toMatchObject({
    result: "error",
    diagnostics: [{ code: "NoMatchingParent" }],
  });
  const edit = await json(site, ["plan"], { objects: [httpRoute("web", { "/": "web", "/new": "web" })] });
  expect(edit).toMatchObject({
    result: "changes",
    sections: [{ gateway: "test/main", ingresses: [] }],
    caused: { diagnostics: [] },
    pending: { diagnostics: [{ object: "HTTPRoute test/stray" }] },
  });
  expect(callsIn(edit)).toEqual(["CreateRule"]);
  const lost = httpRoute("lost", { "/": "web" }, { parentRefs: [{ name: "mian" }] });
  expect((await json(site, ["plan"], { objects: [stray, lost] })).caused.diagnostics).toMatchObject([
    { code: "NotPlanned", object: "HTTPRoute test/lost", line: 1 },
    { code: "NoMatchingParent", line: 1 },
  ]);

  const held = await site.run(["plan"], {
    objects: [loadBalancerConfiguration("alb", { scheme: "internet-facing" })],
  });
  expect(held.stdout).toMatch(/! Hold on Gateway test\/main, token/);
  expect(held.stdout).not.toMatch(RAW_ID);

  const deleting = (object) =>
    json(site, ["plan", "--delete", "-", "-n", "test"], { input: JSON.stringify(object) });
  expect(callsIn(await deleting(web))).toEqual(expect.arrayContaining(["DeleteRule", "DeleteTargetGroup"]));
  expect(callsIn(await deleting(gateway()))).toContain("DeleteLoadBalancer");
  // Its finalizer keeps a configuration that is in use.
  expect((await deleting(configuration)).caused).toMatchObject({ sections: [], diagnostics: [] });

  const off = await site.run(["plan", "-o", "json"], { ...OFF, objects: [web] });
  expect(off.stderr).toContain(
    "leaves out 1 Gateway (test/main), because the feature gate ALBGatewayAPI is off",
  );
  expect(off.json.diagnostics).toMatchObject([{ code: "GatewaysOff" }]);
});

test("a dry run logs what a Gateway would get, and a route that does not attach", async ({ site }) => {
  await withGateways(site, { "dry-run": "true" });
  await site.apply(app("web"), gateway(), web, stray);
  await expect
    .poll(() => site.controller.output())
    .toMatch(/Would add LoadBalancer[^]*HTTPRoute test\/stray, spec.parentRefs/);
  expect(site.aws.state().loadBalancers).toEqual([]);
});

test("status and explain show a Gateway beside an Ingress of the same name", async ({ site }) => {
  const gateways = await withGateways(site);
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await gateways.deploy(gateway(), web);
  await site.apply(httpRoute("lost", { "/lost": "gone" }));
  await gateways.reaches("HTTPRoute", "lost", { ResolvedRefs: "False BackendNotFound" });
  expect((await json(site, ["status", "httproute:test/lost"])).groups[0].objects).toMatchObject([
    { state: "Degraded", problems: [{ code: "BackendNotFound" }] },
  ]);
  await site.delete("HTTPRoute", "lost");
  await site.apply(stray, gateway("main", [HTTP, { name: "db", port: 5432, protocol: "TCP" }]));
  await site.swept();

  const rows = async (...args) =>
    (await json(site, ["status", ...args])).groups.flatMap(({ ingresses, objects = [] }) => [
      ...ingresses.map((it) => it.ingress),
      ...objects.map(({ object, listener, state }) => [listener?.name ?? object, state].join(" ")),
    ]);
  const all = [
    "Gateway test/main Ready",
    "http Ready",
    "db Invalid",
    "HTTPRoute test/web Ready",
    "HTTPRoute test/stray Invalid",
  ];
  expect((await rows("test/main")).toSorted()).toEqual([...all, "test/main"].toSorted());
  expect((await rows("-n", "test", "gateway:main")).toSorted()).toEqual(all.toSorted());
  expect(await rows("--problems")).toEqual(["db Invalid", "HTTPRoute test/stray Invalid"]);
  expect((await json(site, ["status", "test/web"])).groups).toMatchObject([
    { gateway: "test/main", drift: [], objects: [{ backends: { "web:80": { healthy: 1 } }, problems: [] }] },
  ]);

  await site.patch("Gateway", "main", { metadata: { annotations: { "albedo.ingress/paused": "true" } } });
  await gateways.reaches("Gateway", "main", { Programmed: "False Held" });
  const { LoadBalancerArn } = site.aws
    .state()
    .loadBalancers.find(({ tags }) => tags["gateway.k8s.aws.alb/stack"]);
  await site.elb.modifyLoadBalancerAttributes({
    LoadBalancerArn,
    Attributes: [{ Key: "idle_timeout.timeout_seconds", Value: "5" }],
  });
  const { stdout } = await site.run(["status"]);
  expect(stdout).toMatch(/^Holds\n +Gateway test\/main: [^]*^Drift.*\n +Gateway test\/main\n.*idle_timeout/m);
  expect(stdout).not.toMatch(RAW_ID);

  // The pause keeps this edit from the ALB, and so from the answer.
  await site.apply(httpRoute("web", { "/other": "web" }));
  expect(await json(site, ["explain", `${await gateways.hostname()}/a`])).toMatchObject({
    gateway: "test/main",
    route: "HTTPRoute test/web",
    backends: ["test/web:80"],
  });
  await site.patch("Gateway", "main", { metadata: { annotations: { "albedo.ingress/paused": null } } });
});

test("explain follows an ALB from its Ingress to the Gateway that adopts it", async ({ site }) => {
  const gateways = await withGateways(site);
  await site.deploy(app("web"), ingress("shop", { "/": "web" }));
  await site.annotate("shop", { "albedo.ingress/hand-over-to": "test/main" });
  await site.apply(web, gateway("main", [HTTP], { annotations: { "albedo.ingress/adopt": "test/shop" } }));
  await gateways.reaches("Gateway", "main", { Programmed: "False Held" });
  const answer = () => json(site, ["explain", "a.example.com"]);
  expect(await answer()).toMatchObject({ ingress: "test/shop", otherGroups: [] });

  const token = async () =>
    (await json(site, ["status", "gateway:test/main"])).groups[0].objects[0].holds[0]?.token;
  await site.patch("Gateway", "main", {
    metadata: { annotations: { "albedo.ingress/approve": await token() } },
  });
  await gateways.reaches("Gateway", "main", { Programmed: "True" });
  expect(await answer()).toMatchObject({ route: "HTTPRoute test/web", otherGroups: [] });
});

test("doctor checks the gate against the CRDs, and what a takeover and a rollback would do", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const listenerConfigurations = [
    { protocolPort: "HTTPS:443", defaultCertificate: site.aws.network.addCertificate() },
  ];
  const listeners = [HTTP, { ...HTTPS, tls: { certificateRefs: [{ name: "tls" }] } }];
  await gateways.deploy(
    app("web"),
    loadBalancerConfiguration("alb", { listenerConfigurations }),
    gateway("main", listeners, { configuration: "alb" }),
    httpRoute("web", { "/": "web" }, { parentRefs: [{ name: "main", port: 80 }] }),
  );
  await site.swept();
  await site.stop();
  expect(await findings(site, "lbc-only", OFF)).toMatch(
    /would not serve these Gateways.\nGateway test\/main\n.*ALBGatewayAPI=true/,
  );
  expect(await findings(site, "rollback", { flags: { rollback: true } })).toMatch(
    /^warning: Gateway test\/main .*\nPort 443 has no route/,
  );
  expect(await findings(site, "gateways", { flags: { "beside-lbc": true } })).toMatch(
    /has no effect[^]*leaves 1 Gateway to LBC/,
  );
  const restore = refuse(site, ["HTTPRoute", "TargetGroupConfiguration"], 404);
  expect(await findings(site, "gateways")).toMatch(
    /^error: The HTTPRoute CRD is not installed[^]*crds\/targetgroupconfigurations.yaml$/,
  );
  restore();

  await site.loseRecords();
  const flags = GATEWAYS_ON;
  expect(await findings(site, "gateways", { flags })).toMatch(
    /^ok: Gateways are on[^]*listener https[^]*1 Gateway with no change/,
  );
  await site.apply(web);
  expect(await findings(site, "gateways", { flags })).toMatch(
    /would hold the takeover[^]*kubectl annotate gateway/,
  );
  await site.start({ ...GATEWAYS_ON, "auto-approve": "true" });
});

test("move to LBC checks each Gateway and renumbers its rules, with no Ingress in the cluster", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const priorities = () =>
    site.aws.state().loadBalancers[0].listeners[0].rules.map(({ Priority }) => Priority);
  const paths = { "/a": "web", "/": "web" };
  await gateways.deploy(app("web"), gateway("main", [HTTP]), httpRoute("web", paths));
  await site.apply(gateway("main", [HTTP], { annotations: { "albedo.ingress/paused": "true" } }));
  await gateways.reaches("Gateway", "main", { Programmed: "False Held" });
  const refused = await move(site, "--all", "--to", "lbc");
  expect(refused.exitCode).toBe(1);
  expect(refused.stderr).toMatch(/Gateway test\/main was not moved to LBC.\n.* is held/);

  await gateways.deploy(gateway(), httpRoute("web", paths));
  expect(priorities()).not.toContain("1");
  const { exitCode, stdout } = await move(site, "--all", "--to", "lbc");
  expect([exitCode, priorities()]).toEqual([0, ["1", "2", "default"]]);
  expect(stdout).toContain("Gateway test/main: The Gateway is ready for LBC.");
  expect(stdout).not.toMatch(RAW_ID);

  expect((await move(site, "--all", "--to", "albedo")).stdout).toContain(
    "does not move 1 Gateway (test/main)",
  );
  const requests = (await site.cluster.list("ConfigMap")).filter(({ metadata }) =>
    metadata.name.endsWith("-move"),
  );
  expect(requests).toEqual([]);
});

test("plan fails on a Gateway API object that cannot be read only while Gateways are on", async ({
  site,
}) => {
  await withGateways(site);
  const objects = [{ ...web, apiVersion: "gateway.networking.k8s.io/v1alpha2" }];
  expect((await site.run(["plan"], { objects })).exitCode).toBe(1);
  expect((await site.run(["plan"], { objects, ...OFF })).exitCode).toBe(0);
});

test("gc deletes a Gateway's ALB and import only once it is sure that the Gateway is gone", async ({
  site,
}) => {
  const gateways = await withGateways(site, IMPORT_ON);
  const certificate = await site.clock.standingStill(
    new CertificateFactory(site.clock).leaf(["a.example.com"]),
  );
  const main = gateway("main", [{ ...HTTPS, tls: { certificateRefs: [{ name: "tls" }] } }]);
  await gateways.deploy(app("web"), tlsSecret("tls", certificate), main, web);
  await site.stop();
  const names = ["gateway:test/main", "secret:test/tls"];
  const refusal = async (options, some = names) => {
    const { exitCode, stderr } = await site.run(["gc", ...some, "--yes"], options);
    expect([exitCode, site.aws.state().loadBalancers.length, importsIn(site.aws).length]).toEqual([1, 1, 1]);
    return stderr;
  };

  await site.cluster.apply(gatewayClass({ controllerName: "example.com/mesh" }, "mesh"));
  await site.patch("Gateway", "main", { metadata: { finalizers: null }, spec: { gatewayClassName: "mesh" } });
  expect((await json(site, ["gc"])).orphans).toEqual([]);
  expect(await refusal()).toMatch(/Gateway test\/main exists[^]*Gateway test\/main names its Secret/);
  expect(await refusal(OFF, ["secret:test/tls"])).toContain("Gateway test/main names its Secret");

  await site.delete("Gateway", "main");
  expect(await refusal(OFF)).toContain("owns nothing called gateway:test/main");
  expect(await refusal({ flags: { "beside-lbc": true } })).toContain("owns nothing called gateway:test/main");
  for (const [status, options, some, reason] of [
    [404, {}, names, /is not installed[^]*record names its Secret/],
    [403, {}, names, /refused/],
    [403, OFF, ["secret:test/tls"], /record names its Secret/],
  ]) {
    const restore = refuse(site, ["Gateway"], status);
    expect(await refusal(options, some)).toMatch(reason);
    restore();
  }
  await site.start({ "default-target-type": "ip" });
  await site.swept();
  expect(await refusal({ flags: GATEWAYS_ON }, ["gateway:test/main"])).toContain("ALBGatewayAPI is off");

  await site.restart({ ...GATEWAYS_ON, ...IMPORT_ON });
  await site.swept();
  expect((await site.run(["status"], onlyWith())).stdout).toMatch(/^Gateway test\/main +orphan/m);
  expect((await json(site, ["gc"])).orphans.map(({ name }) => name)).toEqual(names);
  expect(await json(site, ["gc", ...names, "--yes"])).toMatchObject({ errors: [] });
  expect([site.aws.state().loadBalancers, site.aws.state().targetGroups, importsIn(site.aws)]).toEqual([
    [],
    [],
    [],
  ]);
  await site.swept();
  expect(JSON.stringify(await site.records())).not.toContain("Gateway");
});

test("the search for the records' namespace counts the records of Gateways", async ({ bareSite: site }) => {
  const labels = { "albedo.ingress/gateway-record": "true" };
  await site.cluster.apply([
    ...["kube-system", "test"].map((namespace) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { namespace, name: "record", labels },
    })),
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: "albedo", labels: { "helm.sh/chart": "albedo-0.1.0" } },
      subjects: [{ namespace: "test", name: "albedo" }],
    },
  ]);
  expect((await site.run(["explain", "a.example.com"])).stderr).toContain(
    "There are records in kube-system and test.",
  );
});
