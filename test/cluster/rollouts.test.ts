import { POD_ANNOTATIONS } from "@albedo/sandbox";
import { expect } from "vitest";
import { answer } from "../support/answers.ts";
import { binding } from "../support/bindings.ts";
import { app, ingress } from "../support/manifests.ts";
import { keepRequesting } from "../support/traffic.ts";
import { DRAIN, GATES, gatesOf, pod, service, test } from "../support/webhook.ts";

const BROKEN = { [POD_ANNOTATIONS.status]: "500" };
const UNGATED = "albedo_pods_without_readiness_gate";

const isReady = ({ status }) => status.conditions?.some((it) => it.type === "Ready" && it.status === "True");
const gateStates = async (site, name) => Object.values(await gatesOf(site, name));
const mend = (site, name) =>
  site.patch("Pod", name, { metadata: { annotations: { [POD_ANNOTATIONS.status]: null } } });

/** Replaces 20 pods under requests. Gives how often each outcome was seen, and the fewest healthy targets. */
async function rollingUpdate(site) {
  const { aws, cluster, namespace } = site;
  const version = (number) => app("web", { replicas: 20, podAnnotations: { version: String(number) } });
  const versions = async () =>
    (await cluster.list("Pod", { namespace, labelSelector: "app=web" })).map(
      (it) => isReady(it) && it.metadata.annotations.version,
    );
  const healthy = () =>
    aws
      .state()
      .targetGroups.find(({ TargetGroupName }) => TargetGroupName.includes("-web-"))
      .targets.filter(({ state }) => state === "healthy").length;
  const runs = async (number) => {
    await expect.poll(versions, { timeout: 60_000, interval: 250 }).toEqual(Array(20).fill(String(number)));
    await expect.poll(healthy).toBe(20);
  };

  Object.assign(aws.timings, { rulePropagationMs: 200, deregistrationLagMs: 1000, registrationMs: 1000 });
  const main = ingress("main", { "/api": "api", "/": "web" }, { "healthcheck-interval-seconds": "60" });
  // A pod is protected only if its Ingress and its Service are there first.
  await site.deploy(app("api"), main, version(1).toReversed());
  await runs(1);

  const outcomes = {};
  const send = async (lands, path) => {
    const outcome = `${path} ${await lands(path).catch(({ message }) => message)}`;
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  };
  const hostname = await site.hostname("main");
  let fewestHealthy = Infinity;
  const stopCounting = aws.onCall(async ({ operation }) => {
    fewestHealthy = Math.min(fewestHealthy, healthy());
    // On a busy machine the steady requests may all miss the moment when old pods are still targets.
    for (let count = 0; operation === "DeregisterTargets" && count < 40; count++)
      await send((path) => answer(site, hostname, { path }), "/");
  });
  const traffic = await keepRequesting(site, "main", (lands, count) =>
    send(lands, count % 10 === 0 ? "/api" : "/"),
  );
  await site.apply(version(2));
  await runs(2).finally(stopCounting);
  await traffic.stop();
  return { outcomes, fewestHealthy };
}

test("a rolling update of 20 pods loses no request", async ({ site, webhook, annotate }) => {
  // The sandbox's kubelet runs a hundred times as fast, and a busy machine may be seconds late to deregister.
  await webhook.start({ "drain-protection-delay": "800s" });
  await webhook.optIn({ ...GATES, ...DRAIN });
  const result = await rollingUpdate(site);
  await annotate(JSON.stringify(result));
  expect(Object.keys(result.outcomes).toSorted()).toEqual(["/ web", "/api api"]);
  // A Deployment's default maxUnavailable is a quarter.
  expect(result.fewestHealthy).toBeGreaterThanOrEqual(15);
});

test("without gates and drain protection, the same update fails requests", async ({
  site,
  webhook,
  annotate,
}) => {
  await webhook.start();
  const result = await rollingUpdate(site);
  await annotate(JSON.stringify(result));
  expect(Object.keys(result.outcomes)).toContainEqual(expect.stringMatching(/^\/ 50[24]$/));
});

test("a pod that is applied right after its Service and Ingress waits for its target's health", async ({
  site,
  webhook,
}) => {
  await webhook.start();
  await webhook.optIn(GATES);
  const lift = site.aws.faults.inject({ operation: "CreateTargetGroup" });
  await site.apply(service("web"), ingress("main", { "/": "web" }), pod("web", { annotations: BROKEN }));
  await expect.poll(() => gateStates(site, "web")).toEqual(["False NotBuilt"]);
  expect(site.aws.state().targetGroups).toEqual([]);

  lift();
  await expect.poll(() => gateStates(site, "web")).toEqual(["False Target.ResponseCodeMismatch"]);
  expect(isReady(await site.get("Pod", "web"))).toBe(false);

  await mend(site, "web");
  const [{ TargetGroupName }] = site.aws.state().targetGroups;
  await expect.poll(() => gatesOf(site, "web")).toEqual({ [TargetGroupName]: "True Healthy" });
  await expect.poll(async () => isReady(await site.get("Pod", "web"))).toBe(true);
  expect(await site.get("TargetGroupBinding", TargetGroupName)).toBeDefined();
  expect(site.controller.output()).not.toMatch(/forbidden/i);
});

test("the metric counts pods that were made before their namespace opted in", async ({ site, webhook }) => {
  await webhook.start();
  await site.deploy(
    service("web"),
    ingress("main", { "/": "web" }),
    pod("early", { app: "web" }),
    pod("job"),
  );
  expect(await site.metric(UNGATED)).toBe(0);
  await webhook.optIn(GATES);
  await site.apply(pod("late", { app: "web" }));
  await expect.poll(() => gateStates(site, "late")).toEqual(["True Healthy"]);
  await expect.poll(() => site.metric(UNGATED)).toBe(1);
  await site.delete("Pod", "early");
  await expect.poll(() => site.metric(UNGATED)).toBe(0);
});

test("no gate stays shut for a target group that is gone, unused or never made", async ({
  site,
  webhook,
  outside,
}) => {
  // No sweep comes to the rescue.
  await webhook.start({ "drift-interval": "1h" });
  await webhook.optIn(GATES);
  const [lost, unused] = [await outside.targetGroup(), await outside.targetGroup()];
  const bound = (name, targetGroupARN) => binding(name, { targetGroupARN, serviceRef: { name, port: 80 } });
  const names = ["deleted", "retyped", "invalid", "lost", "unused"];
  await outside.bind(names.map(service), bound("lost", lost), bound("unused", unused));
  await site.patch("Service", "retyped", { spec: { type: "NodePort" } });
  await site.elb.deleteTargetGroup({ TargetGroupArn: lost });
  await site.apply(
    ingress("deleted", { "/": "deleted" }),
    ingress(
      "retyped",
      { "/": "retyped" },
      { "target-group-attributes": "deregistration_delay.timeout_seconds=0" },
    ),
    ingress("invalid", { "/": "invalid" }, { scheme: "sideways" }),
    names.map((name) => pod(name, { annotations: BROKEN })),
  );
  for (const name of ["deleted", "retyped"])
    await expect.poll(() => gateStates(site, name)).toEqual(["False Target.ResponseCodeMismatch"]);

  await site.delete("Ingress", "deleted");
  await site.annotate("retyped", { "target-type": "instance" });
  const all = async () =>
    Object.fromEntries(await Promise.all(names.map(async (name) => [name, await gateStates(site, name)])));
  await expect.poll(all).toEqual({
    deleted: ["True NoTargetGroup"],
    retyped: ["True NoTargetGroup"],
    invalid: ["True NotServed"],
    lost: ["True NotServed"],
    unused: ["True NotInUse"],
  });
});

test("a full target group does not stall a rollout", async ({ site, webhook }) => {
  await webhook.start({ "max-targets-per-target-group": "1" });
  await webhook.optIn(GATES);
  await site.deploy(service("web"), ingress("main", { "/": "web" }), pod("old", { app: "web" }));
  await expect.poll(() => gateStates(site, "old")).toEqual(["True Healthy"]);
  await site.apply(pod("new", { app: "web" }));
  await expect.poll(() => gateStates(site, "new")).toEqual(["True TargetGroupFull"]);
});
