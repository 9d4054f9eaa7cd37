import { expect, test } from "../support/deployer/fixture.ts";
import { app, ingress } from "../support/manifests.ts";

const IDLE = "idle_timeout.timeout_seconds";
const DELAY = "deregistration_delay.timeout_seconds";
const SERVER = "routing.http.response.server.enabled";
const HTTP2 = "routing.http2.enabled";

const set = (Key, Value) => ({ Attributes: [{ Key, Value }] });

function found(site) {
  const { attributes, listeners } = site.loadBalancer();
  const [targetGroup] = site.aws.state().targetGroups;
  return [attributes[IDLE], targetGroup.attributes[DELAY], listeners[0].attributes[SERVER]];
}

/** Leaves a served Ingress with no controller and no record, and one attribute set by hand on each resource. */
async function inherit(site) {
  await site.deploy(app("web"), ingress("main", { "/": "web" }));
  await site.stop();
  await site.loseRecords();
  const { LoadBalancerArn, listeners } = site.loadBalancer();
  const [{ TargetGroupArn }] = site.aws.state().targetGroups;
  await site.elb.modifyLoadBalancerAttributes({ LoadBalancerArn, ...set(IDLE, "900") });
  await site.elb.modifyTargetGroupAttributes({ TargetGroupArn, ...set(DELAY, "5") });
  await site.elb.modifyListenerAttributes({ ListenerArn: listeners[0].ListenerArn, ...set(SERVER, "false") });
  site.mark();
}

test("attributes found at a takeover are held until approved, while all else goes on", async ({ site }) => {
  await inherit(site);
  await site.start();
  await site.swept();
  const { state, holds } = await site.status("main");
  expect([state, holds.length, site.written()]).toEqual(["Held", 1, []]);
  for (const part of [`${IDLE}=900`, `${DELAY}=5`, `${SERVER}=false`, "unmanaged-attributes", holds[0].token])
    expect(holds[0].message).toContain(part);

  await site.restart();
  const { LoadBalancerArn } = site.loadBalancer();
  await site.elb.modifyLoadBalancerAttributes({ LoadBalancerArn, ...set(HTTP2, "false") });
  await expect.poll(() => site.loadBalancer().attributes[HTTP2]).toBe("true");
  await site.apply(ingress("main", { "/new": "web", "/": "web" }));
  await expect.poll(() => site.written()).toEqual(["ModifyLoadBalancerAttributes", "CreateRule"]);
  await expect.poll(() => site.status("main")).toMatchObject({ state: "Held", holds });
  expect(found(site)).toEqual(["900", "5", "false"]);

  // The old token was for all three, so it does not fit what is left.
  await site.annotate("main", {
    "load-balancer-attributes": `${IDLE}=900`,
    "albedo.ingress/unmanaged-attributes": DELAY,
    "albedo.ingress/approve": holds[0].token,
  });
  await expect.poll(async () => (await site.status("main")).holds[0].token).not.toBe(holds[0].token);
  const [left] = (await site.status("main")).holds;
  expect(left.message.match(/[\w.]+(?==\w+ on )/g)).toEqual([SERVER]);

  await site.annotate("main", { "albedo.ingress/approve": left.token });
  await site.reaches("main", "Ready");
  expect(found(site)).toEqual(["900", "5", "true"]);

  // Once declared, an attribute is Albedo's.
  await site.annotate("main", { "load-balancer-attributes": null });
  await expect.poll(() => found(site)).toEqual(["60", "5", "true"]);
});

test("--auto-approve resets them", async ({ site }) => {
  await inherit(site);
  await site.start({ "auto-approve": "true" });
  await expect.poll(() => found(site)).toEqual(["60", "300", "true"]);
});

test("another tool's security group and tag, and a frontend NLB, are left alone", async ({ site }) => {
  const { network, vpcId } = site.aws;
  const [theirs, stray, mine] = ["theirs", "stray", "mine"].map((name) =>
    network.addSecurityGroup({ name, ingress: [{ port: 80, from: "0.0.0.0/0" }] }),
  );
  await site.deploy(app("web"), ingress("main", { "/": "web" }, { tags: "owner=shop" }));
  await site.stop();
  const { LoadBalancerArn, SecurityGroups, tags } = site.loadBalancer();
  const tagged = (id) =>
    Object.entries({ ...tags, "ingress.k8s.aws/resource": id }).map(([Key, Value]) => ({ Key, Value }));
  const { LoadBalancers } = await site.elb.createLoadBalancer({
    Name: "frontend",
    Type: "network",
    Scheme: "internal",
    Subnets: network.privateSubnetIds,
    Tags: tagged("FrontendNlb"),
  });
  const { TargetGroups } = await site.elb.createTargetGroup({
    Name: "frontend",
    TargetType: "alb",
    Protocol: "TCP",
    Port: 80,
    VpcId: vpcId,
    Tags: tagged("FrontendNlb-tg-TCP-80"),
  });
  await site.elb.setSecurityGroups({ LoadBalancerArn, SecurityGroups: [...SecurityGroups, theirs, stray] });
  await site.annotate("main", { tags: null });

  site.mark();
  await site.start({ "unmanaged-security-groups": theirs, "external-managed-tags": "owner" });
  await site.swept();
  const alb = () => site.aws.state().loadBalancers.find(({ Type }) => Type === "application");
  expect(site.written()).toEqual(["SetSecurityGroups"]);
  expect(new Set(alb().SecurityGroups)).toEqual(new Set([...SecurityGroups, theirs]));
  await site.annotate("main", { "security-groups": mine });
  await expect.poll(() => new Set(alb().SecurityGroups)).toEqual(new Set([mine, theirs]));

  await site.delete("Ingress", "main");
  await expect.poll(() => site.footprint()).toEqual(["frontend", "frontend"]);
  await site.elb.deleteLoadBalancer({ LoadBalancerArn: LoadBalancers[0].LoadBalancerArn });
  await site.elb.deleteTargetGroup({ TargetGroupArn: TargetGroups[0].TargetGroupArn });
});
