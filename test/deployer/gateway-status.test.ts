// What the controller writes to Gateway API objects, and which it leaves alone. The model's tests have each condition.
import { BESIDE } from "../support/deployer/beside.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import {
  backendRef,
  configuredBy,
  gateway,
  gatewayClass,
  Gateways,
  GATEWAYS_ON,
  grant,
  HTTP,
  httpRoute,
  listenerSet,
  loadBalancerConfiguration,
  ruleConfiguration,
  summary,
  targetGroupConfiguration,
  withGateways,
} from "../support/gateways.ts";
import { app, ingress } from "../support/manifests.ts";

const KINDS =
  /^(Gateway|ListenerSet|\w+Route|ReferenceGrant|(LoadBalancer|TargetGroup|ListenerRule)Configuration)/;
const FOREIGN = { type: "example.com/Audited", status: "True", reason: "Done", message: "" };
const ANSWER = { actions: [{ type: "fixed-response", fixedResponseConfig: { statusCode: 204 } }] };
const NOT_FOUND = { status: 404, message: "the server could not find the requested resource" };

/** A route with no backend, which needs no pod. */
const route = (name, parentRefs = [{ name: "main" }]) =>
  httpRoute(name, { [`/${name}`]: {} }, { parentRefs });
const setStatus = (site, kind, name, status) =>
  site.cluster.patch(kind, `test/${name}`, { status }, { subresource: "status" });
const parentsOf = async (site, name) =>
  ((await site.get("HTTPRoute", name)).status?.parents ?? []).map(
    ({ parentRef, conditions }) => `${parentRef.name} ${summary(conditions).Programmed}`,
  );

/** Gives a function that lists the controller's writes to Gateway API objects from now on. */
function writesFrom({ cluster }) {
  const start = cluster.requests.length;
  return () =>
    cluster.requests
      .slice(start)
      .filter(({ verb, kind }) => verb === "patch" && KINDS.test(kind))
      .map(({ kind, name }) => `${kind} ${name}`);
}

/** The names of the objects whose Programmed condition stops being true, or that lose their Accepted, from now on. */
function lapsesFrom({ cluster }) {
  const names = new Set();
  const trueIn = (object) =>
    [object?.status, object?.status?.listeners, object?.status?.parents]
      .flat()
      .flatMap((it) => it?.conditions ?? [])
      .filter(({ type, status }) => /^(Accepted|Programmed)$/.test(type) && status === "True").length;
  cluster.onChange(({ kind, before, after }) => {
    if (KINDS.test(kind) && after && trueIn(after) < trueIn(before)) names.add(after.metadata.name);
  });
  return names;
}

test("two Gateways share a route's status with another controller, and each entry goes with its parent", async ({
  site,
}) => {
  const theirs = { parentRef: { name: "theirs" }, controllerName: "example.com/mesh", conditions: [FOREIGN] };
  const parentRefs = ["theirs", "main", "second"].map((name) => ({ name }));
  const sets = { allowedListeners: { namespaces: { from: "Same" } } };
  await site.apply(gateway("main", [HTTP], sets), route("web", parentRefs));
  await setStatus(site, "HTTPRoute", "web", { parents: [theirs] });
  await setStatus(site, "Gateway", "main", { conditions: [FOREIGN] });
  const gateways = await withGateways(site);
  await gateways.deploy(gateway("second"), listenerSet("extra", [{ ...HTTP, port: 81 }]));
  const entries = async () => (await parentsOf(site, "web")).slice(1).toSorted();
  await expect.poll(entries).toEqual(["main True", "second True"]);
  expect((await site.get("Gateway", "main")).status.conditions[0]).toEqual(FOREIGN);

  const writes = writesFrom(site);
  await site.swept();
  await site.restart(GATEWAYS_ON);
  await site.swept();
  expect(writes()).toEqual([]);

  await site.apply(route("web", parentRefs.slice(0, 2)));
  await expect.poll(entries).toEqual(["main True"]);
  await site.delete("Gateway", "main");
  await expect.poll(async () => (await site.get("HTTPRoute", "web")).status.parents).toEqual([theirs]);
  await gateways.reaches("ListenerSet", "extra", { Accepted: "Unknown Pending" });
});

test("Programmed stays true while other objects change or fail, and through a restart without AWS", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const retried = httpRoute("bad", { "/bad": { retry: { attempts: 2 } } });
  await site.apply(retried);
  await gateways.deploy(
    app("web"),
    gateway("main", [HTTP], { allowedListeners: { namespaces: { from: "Same" } } }),
    route("old"),
  );
  const lapses = lapsesFrom(site);

  const lift = site.aws.faults.inject({ operation: "CreateRule" });
  await site.apply(httpRoute("new", { "/longer/path": "web" }));
  await gateways.reaches("HTTPRoute", "new", { Accepted: "True", Programmed: "False Degraded" });
  lift();
  await gateways.reaches("HTTPRoute", "new", { Programmed: "True" });
  await gateways.deploy(listenerSet("extra", [{ ...HTTP, port: 81 }]));

  const restore = site.aws.faults.inject({
    operation: /^Describe(Rules|Subnets|AccountLimits|SecurityGroups)$/,
  });
  await site.restart(GATEWAYS_ON);
  await site.apply(route("late"));
  await gateways.reaches("HTTPRoute", "late", { Accepted: "Unknown Pending", Programmed: "False Degraded" });
  expect(summary(await gateways.conditions("HTTPRoute", "bad")).Accepted).toBe("False UnsupportedValue");
  restore();
  await gateways.reaches("HTTPRoute", "late", { Accepted: "True", Programmed: "True" });
  expect([...lapses]).toEqual([]);
});

test("a Gateway beyond the account's quota of ALBs is valid, and waits", async ({ site }) => {
  const gateways = await withGateways(site);
  const lift = site.aws.faults.inject({
    operation: "CreateLoadBalancer",
    error: { code: "TooManyLoadBalancers", message: "Too many.", status: 400 },
  });
  await site.apply(gateway(), route("web"));
  await gateways.reaches("Gateway", "main", { Accepted: "True", Programmed: "False NoResources" });
  lift();
  await gateways.reaches("Gateway", "main", { Programmed: "True" });
});

test("a class and its configurations have finalizers while they are in use, on older CRDs", async ({
  site,
}) => {
  site.cluster.onRequest(({ kind, version, body }) => {
    // These CRDs have only v1beta1 of some kinds, and no supportedFeatures.
    delete body?.status?.supportedFeatures;
    if (/Grant$|Configuration$/.test(kind) && KINDS.test(kind) && version === "v1") throw NOT_FOUND;
  });
  const gateways = await withGateways(site);
  const team = await site.inNamespace("team");
  await team.apply(
    app("web"),
    grant("HTTPRoute", "test"),
    targetGroupConfiguration("own", { targetReference: { name: "web" } }),
  );
  await gateways.deploy(
    loadBalancerConfiguration("own", {}),
    ruleConfiguration("own", ANSWER),
    gateway("main", [HTTP], { configuration: "own" }),
    httpRoute("web", {
      "/": { backendRefs: [backendRef("web", { namespace: "team" })] },
      "/empty": { filters: [configuredBy("own")] },
    }),
  );
  await expect.poll(() => Promise.all(["/", "/empty"].map((it) => gateways.lands(it)))).toEqual(["web", 204]);
  const kinds = [
    "GatewayClass",
    "LoadBalancerConfiguration",
    "TargetGroupConfiguration",
    "ListenerRuleConfiguration",
  ];
  const finalizers = async () =>
    (await Promise.all(kinds.map((kind) => site.cluster.list(kind))))
      .flat()
      .flatMap((it) => it.metadata.finalizers ?? []);
  const all = [
    "gatewayclass",
    "loadbalancerconfigurations",
    "targetgroupconfigurations",
    "listenerruleconfigurations",
  ].map((it) => `gateway.k8s.aws/${it}`);
  await expect.poll(finalizers).toEqual(all);
  expect((await site.get("ListenerRuleConfiguration", "own")).status).toMatchObject({ accepted: true });
  await site.swept();
  const writes = writesFrom(site);
  await site.swept();
  expect(writes()).toEqual([]);

  await site.cluster.delete("GatewayClass", "alb");
  await site.delete("LoadBalancerConfiguration", "own");
  await site.delete("HTTPRoute", "web");
  await expect.poll(finalizers).toEqual(all.slice(0, 2));
  await gateways.reaches("Gateway", "main", { Accepted: "True", Programmed: "True" });
  await site.delete("Gateway", "main");
  await expect.poll(finalizers).toEqual([]);
  expect(await site.cluster.list("GatewayClass")).toEqual([]);
});

test("without the CRDs Ingresses are served, and Gateways start once those are installed", async ({
  site,
}) => {
  const install = site.cluster.onRequest(({ kind }) => {
    if (KINDS.test(kind)) throw NOT_FOUND;
  });
  await site.start(GATEWAYS_ON);
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  expect(await site.lands("main")).toBe("web");

  install();
  const gateways = await withGateways(site);
  await gateways.deploy(gateway(), httpRoute("web", { "/": "web" }));
  expect(await gateways.lands()).toBe("web");
});

test("a Gateway gets nothing while it lacks its class or is a dry run, and keeps its ALB if either comes later", async ({
  site,
}) => {
  const gateways = await withGateways(site);
  const inClass = (gatewayClassName, dryRun) =>
    gateway("main", [HTTP], { gatewayClassName, annotations: { "gateway.k8s.aws/dry-run": dryRun } });
  await site.cluster.apply(gatewayClass({ controllerName: "gateway.k8s.aws/nlb" }, "nlb"));
  const writes = writesFrom(site);
  await site.apply(
    inClass("later", "true"),
    gateway("nlb", [HTTP], { gatewayClassName: "nlb" }),
    route("web"),
    route("tcp", [{ name: "nlb" }]),
  );
  await site.swept();
  expect(writes().filter((it) => it !== "GatewayClass alb")).toEqual([]);

  await site.cluster.apply(gatewayClass({}, "later"));
  await gateways.reaches("Gateway", "main", { Accepted: "True", Programmed: "False Pending" });
  expect(await gateways.message("Gateway", "main", "Programmed")).toContain("gateway.k8s.aws/dry-run");
  await site.swept();
  expect([site.written(), (await site.get("Gateway", "main")).metadata.finalizers]).toEqual([[], undefined]);

  await gateways.deploy(inClass("later", "false"), route("web"));
  site.mark();
  await site.apply(inClass("typo", "true"));
  await gateways.reaches("Gateway", "main", { Accepted: "False InvalidParameters" });
  await gateways.reaches("HTTPRoute", "web", { Accepted: "True" });
  await gateways.deploy(inClass("later", "true"), route("web"));
  expect(site.written()).toEqual([]);
});

test("with --watch-namespace, what belongs to other namespaces is left alone", async ({ site }) => {
  const other = await site.inNamespace("other");
  const outside = { name: "main", namespace: "other" };
  const entry = {
    parentRef: outside,
    controllerName: "gateway.k8s.aws/alb",
    conditions: [{ ...FOREIGN, type: "Programmed" }],
  };
  await other.apply(gateway(), route("web"));
  await site.apply(route("web", [outside, { name: "own" }]));
  await setStatus(site, "HTTPRoute", "web", { parents: [entry] });
  const gateways = await withGateways(site, { "watch-namespace": "test" });
  await gateways.deploy(gateway("own"));
  await expect.poll(() => parentsOf(site, "web")).toEqual(["main True Done", "own True"]);

  await site.delete("Gateway", "own");
  await expect.poll(() => parentsOf(site, "web")).toEqual(["main True Done"]);
  expect([await new Gateways(other).conditions("Gateway", "main"), await parentsOf(other, "web")]).toEqual([
    [],
    [],
  ]);
  const { metadata } = await site.cluster.get("GatewayClass", "alb");
  expect(metadata.finalizers).toEqual(["gateway.k8s.aws/gatewayclass"]);
});

test("beside LBC, nothing of a Gateway is touched", async ({ bareSite: site }) => {
  const gateways = await withGateways(site);
  await gateways.deploy(app("web"), gateway(), httpRoute("web", { "/": "web" }));
  await site.swept();
  await site.stop();

  const [start, footprint] = [site.cluster.requests.length, await site.footprint()];
  site.mark();
  await site.start({ ...GATEWAYS_ON, ...BESIDE });
  await site.apply(httpRoute("web", { "/new": "web" }), gateway("second"));
  await site.delete("Gateway", "main");
  await site.swept();
  const isTouching = ({ kind, verb }) =>
    KINDS.test(kind) || (kind === "TargetGroupBinding" && !/^(get|list|watch)$/.test(verb));
  expect(site.cluster.requests.slice(start).filter(isTouching)).toEqual([]);
  expect([site.written(), await site.footprint()]).toEqual([[], footprint]);
});
