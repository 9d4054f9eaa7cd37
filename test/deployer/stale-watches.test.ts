import { binding } from "../support/bindings.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";
import { keepRequesting } from "../support/traffic.ts";

const ELECTED = { "enable-leader-election": "true" };
const rolled = app("web", { replicas: 2, podAnnotations: { revision: "2" } });
const targetsOf = (site) =>
  site.aws
    .state()
    .targetGroups.flatMap(({ targets }) => targets.filter(({ state }) => state === "healthy"))
    .map(({ id }) => id)
    .toSorted();

async function followsRollout(site) {
  const pods = async () => site.cluster.list("Pod", { namespace: site.namespace });
  await expect
    .poll(async () => (await pods()).map((it) => it.metadata.annotations?.revision))
    .toEqual(["2", "2"]);
  const addresses = async () => (await pods()).map(({ status }) => status.podIP).toSorted();
  await expect.poll(async () => String(targetsOf(site)) === String(await addresses())).toBe(true);
}

test("a standby whose watches were silent during a rollout takes over without a write", async ({ site }) => {
  const leader = await site.start(ELECTED);
  await site.deploy(app("web", { replicas: 2 }), ingress("main", { "/": "web" }));
  const standby = await site.start(ELECTED);
  standby.network.silence();
  await site.apply(rolled);
  await followsRollout(site);
  site.mark();
  await leader.stop();
  await site.swept();
  expect(site.written()).toEqual([]);
});

test("targets follow a rollout that only the watch of EndpointSlices reports", async ({ site }) => {
  await site.deploy(app("web", { replicas: 2 }), ingress("main", { "/": "web" }));
  site.controller.network.silence("Pod");
  await site.apply(rolled);
  await followsRollout(site);
});

test("a path that moves to a Service which the watch has not reported drops no request", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const traffic = await keepRequesting(site, "main");
  site.controller.network.silence("Service");
  await site.apply(app("next"), ingress("main", { "/": "next" }));
  await expect.poll(() => site.lands("main")).toBe("next");
  expect((await traffic.stop()).filter((landing) => typeof landing === "number")).toEqual([]);
});

test("renaming a Service's port deregisters nothing while its EndpointSlices still have the old name", async ({
  site,
}) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  site.controller.network.silence("EndpointSlice");
  site.mark();
  await site.apply(app("web", { service: { ports: [{ name: "http", port: 80, targetPort: 8080 }] } }));
  await site.swept();
  expect(site.written()).toEqual([]);
});

const [, service] = app("web");
const newService = { service: { ...service, metadata: { name: "alias" } }, ref: { name: "alias", port: 80 } };
const newPort = {
  service: { ...service, spec: { ...service.spec, ports: [{ port: 81, targetPort: 8080 }] } },
  ref: { name: "web", port: 81 },
};

test.for([
  { to: "Service", kind: "Service", ...newService },
  { to: "Service", kind: "EndpointSlice", ...newService },
  { to: "port", kind: "Service", ...newPort },
])(
  "a binding that moves to a new $to keeps its targets while the watch of each $kind is silent",
  async ({ kind, service: next, ref }, { bareSite: site }) => {
    const group = { Name: "own", TargetType: "ip", Protocol: "HTTP", Port: 80, VpcId: site.aws.vpcId };
    const [{ TargetGroupArn }] = (await site.elb.createTargetGroup(group)).TargetGroups;
    await site.deploy(app("web"), binding("own", { targetGroupARN: TargetGroupArn }));
    await expect.poll(() => site.written()).toEqual(["RegisterTargets"]);
    site.controller.network.silence(kind);
    await site.apply(next);
    await site.clock.sleep(1000);
    await site.apply(binding("own", { targetGroupARN: TargetGroupArn, serviceRef: ref }));
    await site.swept();
    expect(site.written()).toEqual(["RegisterTargets"]);
  },
);
