import { differences, normalised } from "../../scripts/compare/snapshot.ts";
import { expect, test } from "../support/deployer/fixture.ts";
import { buildLbcEstate, CHECKPOINT, ROUTES, shopRules } from "../support/lbc-estate.ts";
import { backend } from "../support/manifests.ts";

const BINDING = "TargetGroupBinding";
const SHOP = { host: "shop.example.com", tls: true };
const SERVED = [301, "web", "admin", 302, "account"];

function landings(site) {
  const session = { headers: { cookie: site.aws.sessionCookie() } };
  return Promise.all([
    site.lands("shop", "/", { ...SHOP, tls: false }),
    site.lands("shop", "/", SHOP),
    site.lands("shop", "/admin", SHOP),
    site.lands("shop", "/account", SHOP),
    site.lands("shop", "/account", { ...SHOP, ...session }),
  ]);
}

/** AWS but for targets' health, and the parts of the cluster's objects that LBC reads. */
async function estate(site) {
  const { targetGroups, ...aws } = site.aws.state();
  const { metadata, status } = await site.get("Ingress", "shop");
  const bindings = await site.cluster.list(BINDING);
  return {
    ...aws,
    targetGroups: targetGroups.map((it) => ({
      ...it,
      targets: it.targets.map(({ id, port }) => `${id}:${port}`),
    })),
    ingress: { finalizers: metadata.finalizers, status },
    bindings: bindings.map(({ metadata: { name, uid, labels, annotations, finalizers }, spec }) => {
      return { name, uid, labels, annotations, finalizers, spec };
    }),
  };
}

const named = (list, name) =>
  list.find((it) => (it.LoadBalancerName ?? it.TargetGroupName ?? it.name) === name);
const httpsRules = ({ loadBalancers }) =>
  loadBalancers.find(({ Type }) => Type === "application").listeners.find(({ Port }) => Port === 443).rules;

test("LBC's estate is taken over with no write, can be edited, and is deleted without harm to others", async ({
  site,
}) => {
  const { source, targetGroups } = await buildLbcEstate(site, { withNlbs: true });
  await expect.poll(() => landings(site)).toEqual(SERVED);
  const found = await estate(site);

  const { json: plan } = await site.run(["plan", "-o", "json"]);
  expect(plan).toMatchObject({ result: "no-changes", errors: [], orphans: [] });

  // The first start has no record to go by, and the second has Albedo's own.
  for (const start of ["first", "second"]) {
    await site.restart();
    expect(await landings(site)).toEqual(SERVED);
    await site.reaches("shop", "Ready");
    await site.swept();
    expect(site.written(), `the writes of the ${start} start`).toEqual([]);
    expect(await estate(site)).toEqual(found);
    expect(await landings(site)).toEqual(SERVED);
  }
  expect((await site.status("shop")).problems).toMatchObject([{ code: "NotSupported" }]);

  // LBC's priorities leave no gap, so an insert must move rules. They keep their ARNs and tags.
  await site.patch("Ingress", "shop", { spec: { rules: shopRules({ "/admin/help": "web", ...ROUTES }) } });
  await expect.poll(() => site.lands("shop", "/admin/help", SHOP)).toBe("web");
  await site.reaches("shop", "Ready");
  expect(site.written()).toEqual(["SetRulePriorities", "CreateRule"]);
  expect(httpsRules(await estate(site)).slice(1)).toMatchObject(
    httpsRules(found).map(({ RuleArn, tags }) => ({ RuleArn, tags })),
  );
  expect(await landings(site)).toEqual(SERVED);

  // Targets follow pods, for the NLB too. A checkpoint that stayed would make LBC skip them after a rollback.
  for (const name of ["web", "broker"]) {
    await site.patch("Deployment", name, { spec: { replicas: 2 } });
    const { name: bound } = targetGroups[name];
    await expect.poll(() => named(site.aws.state().targetGroups, bound).targets).toHaveLength(2);
    await expect
      .poll(async () => (await site.get(BINDING, bound)).metadata.annotations?.[CHECKPOINT])
      .toBeUndefined();
  }

  // AWS refuses to delete an ALB that an NLB sends to, and Albedo does not clear the way.
  const before = await estate(site);
  await site.delete("Ingress", "shop");
  await site.hasEvent(
    "shop",
    /^Warning .*Network Load Balancer sends to it through target group frontend-443/,
  );
  expect(await landings(site)).toEqual(SERVED);
  const { TargetGroupArn: frontend, targets } = named(site.aws.state().targetGroups, "frontend-443");
  await site.elb.deregisterTargets({ TargetGroupArn: frontend, Targets: [{ Id: targets[0].id, Port: 443 }] });
  await site.isGone("shop");
  await expect.poll(() => site.nodeRules()).toMatchObject([{ source, fromPort: 5672, toPort: 5672 }]);
  await site.swept();
  const broker = targetGroups.broker.name;
  expect(await site.footprint()).toEqual([
    "broker",
    "frontend",
    broker,
    "frontend-443",
    "k8s-traffic-sandbox-0a1b2c3d4e",
    `node rule from ${source}`,
  ]);
  const left = site.aws.state();
  expect(left.loadBalancers).toEqual(before.loadBalancers.filter(({ Type }) => Type === "network"));
  expect(named(left.targetGroups, broker).targets.map(({ state }) => state)).not.toContain("draining");
  expect((await site.cluster.list(BINDING)).map(({ metadata }) => metadata.name)).toEqual([broker]);

  // With its last users gone, the backend security group goes too: the fixture checks that nothing is left.
  await site.delete(BINDING, broker);
  await expect.poll(() => site.cluster.list(BINDING)).toEqual([]);
  for (const { LoadBalancerArn } of left.loadBalancers)
    await site.elb.deleteLoadBalancer({ LoadBalancerArn });
  for (const { TargetGroupArn } of left.targetGroups)
    await expect.poll(() => site.elb.deleteTargetGroup({ TargetGroupArn })).toBeDefined();
});

test("what LBC tolerates costs no write either: undeclared stickiness, and a default that SNI does not list", async ({
  site,
}) => {
  const { certificate } = await buildLbcEstate(site, { listsDefault: false });
  const rule = () => httpsRules(site.aws.state()).find(({ Priority }) => Priority === "3");
  const stickiness = () => rule().Actions[0].ForwardConfig.TargetGroupStickinessConfig;
  const TargetGroupStickinessConfig = { Enabled: true, DurationSeconds: 200 };
  const ForwardConfig = { ...rule().Actions[0].ForwardConfig, TargetGroupStickinessConfig };
  const plain = await normalised(site.sandbox);
  const stick = () =>
    site.elb.modifyRule({ RuleArn: rule().RuleArn, Actions: [{ Type: "forward", ForwardConfig }] });
  await stick();
  const { ListenerArn } = site.loadBalancer().listeners.find(({ Port }) => Port === 443);
  await site.patch("Ingress", "shop", { spec: { defaultBackend: backend("web") } });
  await site.elb.modifyListener({ ListenerArn, DefaultActions: [{ Type: "forward", ForwardConfig }] });
  // The comparison with a real LBC must be able to see such a thing.
  expect(differences(plain, await normalised(site.sandbox))).toMatchObject([
    { resource: expect.stringMatching(/^listener .*:443$/), field: "DefaultActions" },
    { resource: expect.stringMatching(/^rule .*:443 #3$/), field: "Actions" },
  ]);

  await site.start();
  await site.reaches("shop", "Held");
  await site.restart();
  await site.swept();
  const { holds } = await site.status("shop");
  expect(site.written()).toEqual([]);
  expect(holds).toMatchObject([
    { message: expect.stringMatching(/stickiness\[.*\/\*.*\]=200s on Listener 443/) },
  ]);

  // The old default is listed before it makes way, so that its hosts never get another's certificate.
  const newDefault = site.aws.network.addCertificate({ names: ["other.example.org"] });
  await site.annotate("shop", { "certificate-arn": `${newDefault},${certificate}` });
  await expect
    .poll(() => site.written())
    .toEqual(["AddListenerCertificates", "AddListenerCertificates", "ModifyListener"]);
  expect(stickiness()).toEqual(TargetGroupStickinessConfig);

  await site.annotate("shop", { "albedo.ingress/approve": holds[0].token });
  await site.reaches("shop", "Ready");
  expect(site.written().slice(3).toSorted()).toEqual(["ModifyListener", "ModifyRule"]);
  expect(JSON.stringify(site.loadBalancer().listeners)).not.toContain('"Enabled":true');

  // From here on it is drift like any other.
  await site.annotate("shop", { "albedo.ingress/approve": null });
  await stick();
  await expect.poll(() => stickiness().Enabled).toBe(false);
});

test("an Ingress that is invalid when Albedo arrives loses nothing, and its targets follow its pods", async ({
  site,
}) => {
  const { targetGroups } = await buildLbcEstate(site);
  // Its rules and target groups are then more than even a valid version would ask for.
  await site.patch("Ingress", "shop", { spec: { rules: shopRules({ "/": "web" }) } });
  await site.annotate("shop", { "healthcheck-interval-seconds": "soon" });
  const found = await estate(site);

  await site.start();
  await site.reaches("shop", "Invalid");
  await site.swept();
  expect(site.written()).toEqual([]);
  expect(await estate(site)).toEqual(found);
  expect(await landings(site)).toEqual(SERVED);

  await site.patch("Deployment", "web", { spec: { replicas: 2 } });
  await expect
    .poll(() => named(site.aws.state().targetGroups, targetGroups.web.name).targets)
    .toHaveLength(2);
  expect(site.written()).toEqual(["RegisterTargets"]);

  await site.annotate("shop", { "healthcheck-interval-seconds": null });
  await expect
    .poll(() => site.cluster.list(BINDING))
    .toMatchObject([{ metadata: { name: targetGroups.web.name } }]);
  expect(await site.lands("shop", "/admin", SHOP)).toBe("web");
});

test("Albedo waits for LBC's Lease, and takes over without a write when LBC lets go", async ({ site }) => {
  const name = "aws-load-balancer-controller-leader";
  const heldBy = (holderIdentity) =>
    site.apply({
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { name },
      spec: { holderIdentity, leaseDurationSeconds: 600 },
    });
  await buildLbcEstate(site);
  await heldBy("lbc-1");
  await site.start({ "enable-leader-election": "true", "leader-election-namespace": site.namespace });
  await expect
    .poll(() => site.controller.output())
    .toContain(`Waiting for lbc-1, which holds the Lease ${site.namespace}/${name}`);
  expect([site.calls(), await site.status("shop")]).toEqual([[], {}]);

  await heldBy("");
  await site.reaches("shop", "Ready");
  await site.swept();
  expect(site.written()).toEqual([]);
});

test("a login whose Secret cannot be had at a takeover keeps working, and nothing is written", async ({
  site,
}) => {
  await buildLbcEstate(site);
  const { data } = await site.get("Secret", "oidc");
  await site.delete("Secret", "oidc");
  await site.start();
  await site.reaches("shop", "Invalid");
  await site.swept();
  expect(await landings(site)).toEqual(SERVED);

  await site.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "oidc" }, data });
  await site.reaches("shop", "Ready");
  expect(site.written()).toEqual([]);
});
