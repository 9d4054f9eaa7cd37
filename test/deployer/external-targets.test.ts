// Services whose addresses are not pods': ExternalName, and EndpointSlices that were written by hand.
import { Resolver } from "node:dns/promises";
import { afterEach, beforeEach, vi } from "vitest";
import { binding } from "../support/bindings.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const ALLOWED = { "allow-external-targets": "true" };
const [A, B] = ["192.168.0.7", "192.168.0.8"];

/** What DNS says: addresses, or the code of an error. No query is sent. */
let answer;
beforeEach(() => {
  answer = [A];
  vi.spyOn(Resolver.prototype, "resolve").mockImplementation(async () => {
    if (Array.isArray(answer)) return answer;
    throw Object.assign(new Error(`queryA ${answer}`), { code: answer });
  });
});
afterEach(() => vi.restoreAllMocks());

const service = (spec = {}) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "web" },
  spec: { ports: [{ port: 80, targetPort: 8080 }], ...spec },
});
const named = (externalName) => service({ type: "ExternalName", externalName });
const slice = (...endpoints) => ({
  apiVersion: "discovery.k8s.io/v1",
  kind: "EndpointSlice",
  metadata: { name: "by-hand", labels: { "kubernetes.io/service-name": "web" } },
  addressType: "IPv4",
  ports: [{ name: "", port: 8080 }],
  endpoints: endpoints.map((it) => (typeof it === "string" ? { addresses: [it] } : it)),
});

const main = ingress("main", { "/": "web" });
const targets = (site) =>
  (site.aws.state().targetGroups[0]?.targets ?? [])
    .flatMap(({ id, port, state }) => (state === "draining" ? [] : `${id}:${port}`))
    .toSorted();
const problems = async (site) =>
  ((await site.status("main")).problems ?? []).map(({ code, message }) => `${code}: ${message}`).join("\n");

test.for([
  { what: "a name", objects: [named("db.example.com")] },
  { what: "an address as a name", objects: [named(A)] },
  {
    what: "an endpoint with no pod",
    objects: [service(), slice(A, { addresses: [B], conditions: { ready: false } })],
  },
  {
    what: "an endpoint whose pod does not exist",
    objects: [
      service({ selector: { app: "none" } }),
      slice({ addresses: [A], targetRef: { kind: "Pod", name: "none" } }),
    ],
  },
])("$what is registered only while the operator allows it", async ({ objects }, { site }) => {
  await site.start();
  await site.apply(objects, main);
  await expect
    .poll(() => problems(site))
    .toMatch(/ExternalTargetsNotAllowed: .*web.*--allow-external-targets/);
  expect([targets(site), Resolver.prototype.resolve.mock.calls]).toEqual([[], []]);

  await site.restart(ALLOWED);
  await expect.poll(() => targets(site)).toEqual([`${A}:8080`]);
  await expect.poll(() => problems(site)).not.toContain("ExternalTargets");
  await site.restart();
  await expect.poll(() => targets(site)).toEqual([]);
});

test("a name's targets follow DNS, and stay while DNS does not answer", async ({ site }) => {
  await site.start({ ...ALLOWED, "drift-interval": "1h" });
  await site.apply(named("db.example.com"), main);
  await expect.poll(() => targets(site)).toEqual([`${A}:8080`]);
  answer = [B];
  await expect.poll(() => targets(site)).toEqual([`${B}:8080`]);

  answer = "ETIMEOUT";
  await site.restart(ALLOWED);
  await expect.poll(() => problems(site)).toMatch(/ExternalNameUnresolved: .*db\.example\.com.*ETIMEOUT/);
  expect(targets(site)).toEqual([`${B}:8080`]);
  answer = "ENOTFOUND";
  await expect.poll(() => targets(site)).toEqual([]);
  await expect.poll(() => problems(site)).toMatch(/ExternalNameUnresolved: .*ENOTFOUND/);
});

test("the name of another Service is explained, as an ALB cannot reach a cluster IP", async ({ site }) => {
  await site.start(ALLOWED);
  await site.apply(named("api.other.svc.cluster.local"), main);
  await expect.poll(() => problems(site)).toMatch(/ExternalNameUnresolved: .*namespace other.*group\.name/);
  expect(targets(site)).toEqual([]);
});

test("no security group is opened for an address that is not a pod's", async ({ site, outside }) => {
  const database = outside.securityGroup();
  const [{ instanceId }] = site.cluster.nodes();
  const address = site.aws.compute.assignPodAddress(instanceId, { securityGroupIds: [database] });
  await site.start(ALLOWED);
  await site.apply(service(), slice(address), main);
  await expect.poll(() => targets(site)).toEqual([`${address}:8080`]);
  await site.swept();
  expect(outside.rules(database)).toEqual([]);
});

test("a Service that also has pods stays Ready, with a warning", async ({ site }) => {
  await site.deploy(app("web"), slice({ addresses: [A], targetRef: { kind: "Pod", name: "gone" } }), main);
  expect((await site.events("main")).join()).not.toMatch(/Warning ExternalTargets/);
  await site.apply(slice(A));
  await site.hasEvent("main", /^Warning ExternalTargetsNotAllowed/);
  expect(targets(site)).toHaveLength(1);
});

test("a binding names the flag too, and then uses the endpoint's zone", async ({ site, outside }) => {
  const TargetGroupArn = await outside.targetGroup();
  const Attributes = [{ Key: "load_balancing.cross_zone.enabled", Value: "false" }];
  await site.elb.modifyTargetGroupAttributes({ TargetGroupArn, Attributes });
  const zone = site.aws.network.zones[1];
  await site.deploy(
    service(),
    slice({ addresses: [A], zone }),
    binding("main", { targetGroupARN: TargetGroupArn }),
  );
  await outside.says("main", /--allow-external-targets/);

  await site.restart(ALLOWED);
  await outside.says("main", /^SuccessfullyReconciled/);
  const { TargetHealthDescriptions } = await site.elb.describeTargetHealth({ TargetGroupArn });
  expect(TargetHealthDescriptions).toMatchObject([{ Target: { Id: A, AvailabilityZone: zone } }]);
});

test("in a Service with several slices, a pod's change is seen although its slice stays the same", async ({
  site,
}) => {
  await site.deploy(app("other", { replicas: 2 }));
  const pods = () => site.cluster.list("Pod", { namespace: site.namespace });
  await expect.poll(async () => (await pods()).filter(({ status }) => status?.podIP)).toHaveLength(2);
  const [first, second] = await pods();
  const slices = [first, second].map(({ metadata: { name }, status }) => {
    const written = slice({ addresses: [status.podIP], targetRef: { kind: "Pod", name } });
    return { ...written, metadata: { ...written.metadata, name } };
  });
  await site.apply(service(), ...slices, main);
  await expect.poll(() => targets(site)).toHaveLength(2);

  await site.cluster.delete("Pod", `${site.namespace}/${first.metadata.name}`);
  await expect.poll(() => targets(site)).toEqual([`${second.status.podIP}:8080`]);
});
