// TargetGroupBindings where the API server has a part: CRD versions, schemas and the deletion of a namespace.
import { startSandbox } from "@albedo/sandbox";
import { expect, onTestFinished } from "vitest";
import { admit, binding, FINALIZER, KIND, networking, test } from "../support/bindings.ts";
import { crds } from "../support/crds.ts";
import { CHECKPOINT } from "../support/lbc-estate.ts";
import { albClass, app, ingress } from "../support/manifests.ts";
import { Site } from "../support/site.ts";

const scale = (site, name, replicas) => site.patch("Deployment", name, { spec: { replicas } });
const bindingsIn = (site) => site.cluster.list(KIND, { namespace: site.namespace });
const shareOf = async (site, name) => (await site.get("ConfigMap", `aws-lbc-targets-${name}`))?.data.targets;
const isGone = (site, name) => expect.poll(() => site.get(KIND, name)).toBeUndefined();

/** A namespace's deletion waits out half of its pods' grace period. */
function hasty(name) {
  const [deployment, service] = app(name);
  deployment.spec.template.spec.terminationGracePeriodSeconds = 0;
  return [deployment, service];
}

async function theOutput(site) {
  await expect.poll(() => bindingsIn(site)).toHaveLength(1);
  return (await bindingsIn(site))[0];
}

test("a binding registers the nodes that its selector picks, in either API version", async ({
  site,
  outside,
}) => {
  const { arn, source, lands } = await outside.alb({ TargetType: "instance" });
  const [first, second] = site.cluster.nodes();
  const nodeSelector = {
    matchLabels: { "kubernetes.io/os": "linux" },
    matchExpressions: [{ key: "kubernetes.io/hostname", operator: "NotIn", values: [first.name] }],
  };
  const spec = { targetGroupARN: arn, ...networking(admit(source)) };
  const old = { ...binding("main", spec), apiVersion: "elbv2.k8s.aws/v1alpha1" };
  await outside.bind(app("web", { type: "NodePort" }), old);
  expect(outside.targets(arn)).toHaveLength(2);
  await outside.bind(binding("main", { ...spec, nodeSelector }));
  expect(outside.targets(arn)).toEqual([second.instanceId]);
  await expect.poll(lands).toBe("web");
});

test("a binding shares a multi-cluster target group, even as its namespace goes", async ({
  site,
  outside,
}) => {
  const arn = await outside.targetGroup();
  const foreign = { Id: "192.168.0.9", Port: 80, AvailabilityZone: "all" };
  await site.elb.registerTargets({ TargetGroupArn: arn, Targets: [foreign] });
  const shared = (name) =>
    binding(name, { targetGroupARN: arn, multiClusterTargetGroup: true, serviceRef: { name, port: 80 } });
  await outside.bind(hasty("web"), hasty("api"), shared("web"), shared("api"));
  const [[web], [api]] = [await outside.addresses("web"), await outside.addresses("api")];
  await expect.poll(() => new Set(outside.targets(arn))).toEqual(new Set([web, api, foreign.Id]));
  expect(await shareOf(site, "web")).toBe(`${web}:8080`);

  await site.stop();
  await site.delete(KIND, "web");
  await site.start();
  await isGone(site, "web");
  expect([outside.targets(arn), await shareOf(site, "web")]).toEqual([[api, foreign.Id], undefined]);

  await site.delete("ConfigMap", "aws-lbc-targets-api");
  await site.cluster.delete("Namespace", site.namespace);
  await isGone(site, "api");
  expect(outside.targets(arn)).toEqual([foreign.Id]);
});

test("an Ingress's binding is taken over from LBC unchanged, until its checkpoint is stale", async ({
  site,
}) => {
  await site.deploy(hasty("web"), ingress("main", { "/": "web" }, { "group.name": "shop" }));
  const made = await theOutput(site);
  await site.stop();
  await site.patch(KIND, made.metadata.name, { metadata: { finalizers: null } });
  await site.delete(KIND, made.metadata.name);
  // LBC keeps a binding's name when the name that it would give the target group changes.
  const name = "k8s-test-web-0123456789";
  const labels = { "ingress.k8s.aws/stack": "shop" };
  await site.apply(
    binding(name, made.spec, { labels, finalizers: [FINALIZER], annotations: { [CHECKPOINT]: "a/b" } }),
  );
  const before = await bindingsIn(site);

  site.mark();
  await site.start();
  await site.swept();
  expect([await bindingsIn(site), site.written()]).toEqual([before, []]);

  await scale(site, "web", 2);
  await expect.poll(async () => (await site.get(KIND, name)).metadata.annotations).toBeUndefined();
  await site.cluster.delete("Namespace", site.namespace);
  await isGone(site, name);
  await site.isGone("main");
  expect(await bindingsIn(site)).toEqual([]);
});

test("without the CRDs Ingresses are served, and bindings follow when they can", async () => {
  const sandbox = await startSandbox({ timeScale: 0.01 });
  const site = new Site(sandbox, "default");
  onTestFinished(() => site.stop().then(() => sandbox.close()));
  await site.deploy(albClass, app("web"), app("api"), ingress("main", { "/": "web" }));
  expect(await site.lands("main")).toBe("web");

  const refusing = structuredClone(crds.find(({ spec }) => spec.names.kind === KIND));
  refusing.spec.versions[0].schema.openAPIV3Schema.required = ["impossible"];
  await sandbox.cluster.apply(refusing);
  await site.hasEvent("main", /^Warning BindingNotWritten: .*Traffic is not affected/);
  await site.deploy(ingress("main", { "/": "api" }));
  expect(await site.lands("main")).toBe("api");

  await sandbox.cluster.apply(crds);
  await expect.poll(() => bindingsIn(site)).toMatchObject([{ spec: { serviceRef: { name: "api" } } }]);
});
