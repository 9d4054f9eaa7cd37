import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const podsOf = (site) => site.cluster.list("Pod", { namespace: site.namespace });

function answer(site, pods, status) {
  const patch = { metadata: { annotations: { [POD_ANNOTATIONS.status]: String(status) } } };
  return Promise.all(pods.map(({ metadata }) => site.patch("Pod", metadata.name, patch)));
}

function shows(site, state, backend) {
  return expect.poll(() => site.status("main")).toMatchObject({ state, backends: { "web:80": backend } });
}

test("every target counts, and at most five of the failing ones are named", async ({ site }) => {
  await site.deploy(app("web", { replicas: 7 }), ingress("main", { "/": "web" }));
  await shows(site, "Ready", { health: "Healthy", healthy: 7, total: 7 });
  const pods = await podsOf(site);
  const nameOf = ({ status }) => `${status.podIP}:8080 Target.ResponseCodeMismatch`;

  await answer(site, pods.slice(-1), 503);
  await shows(site, "Degraded", { health: "Degraded", healthy: 6, total: 7, failing: [nameOf(pods.at(-1))] });

  await answer(site, pods, 503);
  const failing = pods.map(nameOf).toSorted().slice(0, 5);
  await shows(site, "Degraded", { health: "Unhealthy", healthy: 0, total: 7, failing });
});

test("each change of health is an Event, even one that has happened before", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  const pods = await podsOf(site);
  const timesOf = async (wanted) =>
    (await site.cluster.list("Event", { namespace: site.namespace }))
      .filter(({ reason }) => reason === wanted)
      .reduce((sum, { count }) => sum + count, 0);
  await expect.poll(() => timesOf("BackendHealthy")).toBe(1);
  // The backend may have been seen without a target before its pod was ready.
  const before = await timesOf("BackendUnhealthy");

  for (const round of [1, 2]) {
    await answer(site, pods, 503);
    await expect.poll(() => timesOf("BackendUnhealthy")).toBe(before + round);
    await answer(site, pods, 200);
    await expect.poll(() => timesOf("BackendHealthy")).toBe(1 + round);
  }
  await site.hasEvent(
    "main",
    `^Warning BackendUnhealthy: web:80 has 0 healthy of 1 .* ${pods[0].status.podIP}:8080`,
  );
});

test("under externalTrafficPolicy Local, only the nodes that run a pod count", async ({ site }) => {
  const service = { externalTrafficPolicy: "Local" };
  await site.deploy(
    app("web", { type: "NodePort", service }),
    ingress("main", { "/": "web" }, { "target-type": "instance" }),
  );
  const statesInAws = () => site.aws.state().targetGroups[0].targets.map(({ state }) => state);
  await expect.poll(() => statesInAws().toSorted()).toEqual(["healthy", "unhealthy"]);
  await expect.poll(() => site.metric('albedo_targets{state="unhealthy"}')).toBe(1);
  await shows(site, "Ready", { health: "Healthy", healthy: 1, total: 1 });

  const pods = await podsOf(site);
  const { instanceId } = site.cluster.nodes().find(({ name }) => name === pods[0].spec.nodeName);
  await answer(site, pods, 503);
  await shows(site, "Degraded", {
    health: "Unhealthy",
    total: 1,
    failing: [expect.stringContaining(instanceId)],
  });
});

test("targets in transition are polled without a sweep, and the status they give causes no group pass", async ({
  site,
}) => {
  site.aws.timings.registrationMs = Infinity;
  await site.start({ "drift-interval": "1h" });
  await site.apply(app("web"), ingress("main", { "/": "web" }));
  await expect.poll(() => site.hostname("main")).toBeDefined();
  await shows(site, "Progressing", { health: "Unknown", healthy: 0, total: 1 });
  // Once the status is back, the controller's watch has passed every earlier write to the Ingress.
  const watchCaughtUp = async (state) => {
    await site.annotate("main", { "albedo.ingress/status": null });
    await site.reaches("main", state);
  };
  await watchCaughtUp("Progressing");
  site.mark();
  await expect.poll(() => site.calls("DescribeTargetHealth").length).toBeGreaterThanOrEqual(2);
  const groupPasses = () => site.metric('albedo_passes_total{name="group"');
  const before = await groupPasses();
  expect(before).toBeGreaterThan(0);

  site.aws.timings.registrationMs = 0;
  await shows(site, "Ready", { health: "Healthy", healthy: 1 });
  await watchCaughtUp("Ready");
  expect(await groupPasses()).toBe(before);
});

test("at rest, health is read once in each sweep and never between", async ({ site }) => {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  site.mark();
  // A sweep starts by listing the load balancers. A poll may still be due from the time of transition.
  const readsPerSweep = () =>
    site
      .calls()
      .map(({ operation }) => ({ DescribeLoadBalancers: "|", DescribeTargetHealth: "h" })[operation])
      .join("");
  for (let sweep = 0; sweep < 4; sweep++) await site.swept();
  expect(readsPerSweep()).toMatch(/^h?(\|h){4,}$/);
});
