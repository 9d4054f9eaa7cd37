// What each IAM policy lets the controller's role do to an ALB that someone else owns.
import { readFileSync } from "node:fs";
import { iamPolicy } from "@albedo/deployer";
import { readManifests } from "@albedo/sandbox";
import { EC2 } from "@aws-sdk/client-ec2";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { describe } from "vitest";
import policy from "../../iam-policy.json" with { type: "json" };
import { inProject } from "../../scripts/support/project.ts";
import { answer as landing } from "../support/answers.ts";
import { answer, OFFER_TAG, onHost, Owner, OWNER } from "../support/attached.ts";
import { attached, SHOP, test } from "../support/deployer/attached.ts";
import { besideLbc, locks } from "../support/deployer/beside.ts";
import { expect } from "../support/deployer/fixture.ts";
import { lbcPolicy } from "../support/iam-lbc.ts";
import { allows } from "../support/iam.ts";
import { app } from "../support/manifests.ts";

const CLUSTER_TAG = "elbv2.k8s.aws/cluster";

/** The shipped file, filled in as docs/iam.md says. */
function attachPolicy(cluster, alb) {
  const text = readFileSync(inProject("iam-policy-attach.json"), "utf8");
  return JSON.parse(text.replaceAll("CLUSTER_NAME", cluster).replaceAll("ALB_NAME", alb));
}

describe("on a listener that the cluster does not own", () => {
  const named = iamPolicy({ partition: "aws", clusterName: "prod" });
  const variants = {
    shared: policy,
    named,
    strict: iamPolicy({ partition: "aws", clusterName: "prod", isStrict: true }),
    attach: attachPolicy("prod", "front"),
  };
  const all = Object.keys(variants);
  const OFFER = "albedo.ingress/attach/prod";
  const offered = { [OFFER]: "100-199" };
  const marked = { ...offered, "albedo.ingress/attach": "true" };
  const prefixed = (prefix, tags) =>
    Object.fromEntries(Object.entries(tags).map(([key, value]) => [`aws:${prefix}/${key}`, value]));
  const request = (operation, borne, sent) => ({
    action: `elasticloadbalancing:${operation}`,
    resource: "arn:aws:elasticloadbalancing:us-west-2:123456789012:listener/app/front/1/2",
    context: {
      ...prefixed("ResourceTag", borne),
      ...(sent && { "aws:TagKeys": Object.keys(sent) }),
      ...(operation === "AddTags" && prefixed("RequestTag", sent)),
    },
  });
  const allowing = async (...args) => {
    const verdicts = await Promise.all(all.map((name) => allows(variants[name], request(...args))));
    return all.filter((_, at) => verdicts[at]);
  };
  // The role could add the cluster tag, or the owner may have copied it from an ALB of LBC's.
  const ours = { [CLUSTER_TAG]: "prod" };

  test.for(["CreateRule", "AddListenerCertificates", "RemoveListenerCertificates"])(
    "%s needs the offer, where the policy names the cluster",
    async (operation) => {
      expect(await allowing(operation, offered)).toEqual(all);
      expect(await allowing(operation, marked)).toEqual(all);
      expect(await allowing(operation, { "albedo.ingress/attach/test": "1-9" })).toEqual(["shared"]);
      expect(await allowing(operation, { "albedo.ingress/exclude": "" })).toEqual([]);
    },
  );

  test.for(["ModifyListener", "ModifyListenerAttributes", "DeleteListener"])(
    "%s is denied, even with the cluster tag or LBC's policy",
    async (operation) => {
      expect(await allowing(operation, offered)).toEqual([]);
      expect(await allowing(operation, { ...offered, ...ours })).toEqual(["shared"]);
      expect(await allowing(operation, { ...marked, ...ours })).toEqual([]);

      const withLbc = { ...named, Statement: [...named.Statement, ...lbcPolicy.Statement] };
      expect(await allows(withLbc, request(operation, ours))).toBe(true);
      expect(await allows(withLbc, request(operation, { ...offered, ...ours }))).toBe(false);
    },
  );

  test("the cluster tag cannot be added", async () => {
    expect(await allowing("AddTags", offered, ours)).toEqual(["shared"]);
    expect(await allowing("AddTags", marked, ours)).toEqual([]);
  });

  test("a new rule's tags are allowed, should AWS check them on the listener", async () => {
    const tagging = request("AddTags", marked, ours);
    const context = { ...tagging.context, "elasticloadbalancing:CreateAction": "CreateRule" };
    for (const name of all) expect(await allows(variants[name], { ...tagging, context }), name).toBe(true);
  });

  test("no offer can be made, widened or withdrawn", async () => {
    expect(await allowing("AddTags", {}, { ...ours, [OFFER]: "1-50000" })).toEqual([]);
    for (const operation of ["AddTags", "RemoveTags"]) {
      expect(await allowing(operation, { ...offered, ...ours }, { team: "shop" })).toEqual(["shared"]);
      expect(await allowing(operation, { ...offered, ...ours }, { [OFFER]: "1-50000" })).toEqual([]);
    }
  });
});

test("the policy for attaching allows these writes and no other", () => {
  const allowed = attachPolicy("prod", "front")
    .Statement.filter(({ Effect }) => Effect === "Allow")
    .flatMap(({ Action }) => Action.map((action) => action.split(":")[1]));
  const writes = `
    CreateTargetGroup ModifyTargetGroup ModifyTargetGroupAttributes DeleteTargetGroup RegisterTargets DeregisterTargets
    CreateRule ModifyRule SetRulePriorities DeleteRule AddListenerCertificates RemoveListenerCertificates
    CreateSecurityGroup DeleteSecurityGroup AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress
    AddTags RemoveTags CreateTags DeleteTags`;
  expect(new Set(allowed.filter((name) => !/^(Describe|Get|List)/.test(name)))).toEqual(
    new Set(writes.match(/\w+/g)),
  );
});

// The fixture fails a test in which IAM denies a call, or which leaves anything of Albedo's behind.
describe("under the policy for attaching", () => {
  const lands = (site, owner, path, port = 443) => landing(site, owner.hostname, { host: SHOP, path, port });

  test("a group is created, changes its backend, order and certificate, and is deleted", async ({
    site,
    owner,
    iam,
  }) => {
    iam.policy = attachPolicy(site.sandbox.clusterName, OWNER);
    const [first, second] = [0, 1].map(() => site.aws.network.addCertificate({ names: [SHOP] }));
    const shop = (to, certificate, more) =>
      attached("shop", { [`${SHOP}/`]: to }, { "certificate-arn": certificate, "group.order": "2", ...more });
    const cart = (order) =>
      attached(
        "cart",
        { [`${SHOP}/cart`]: "web" },
        { "certificate-arn": owner.sniCertificate, "group.order": order },
      );
    await site.deploy(app("web"), app("new"), shop("web", first, { tags: "old=1" }), cart("1"));
    expect(await lands(site, owner, "/")).toBe("web");

    await site.deploy(shop("new", first, { tags: "old=1" }));
    expect([await lands(site, owner, "/"), await lands(site, owner, "/cart")]).toEqual(["new", "web"]);

    await site.apply(cart("3"));
    await expect.poll(() => lands(site, owner, "/cart")).toBe("new");

    await site.deploy(shop("new", second, { tags: "new=1", "healthcheck-path": "/healthz" }));
    await expect.poll(() => owner.certificates(443)).toEqual(new Set([second, owner.sniCertificate]));

    await site.deleteAll("Ingress");
    await expect.poll(() => site.footprint()).toEqual([owner.name]);
    await expect.poll(() => site.nodeRules()).toEqual([]);
    const needed = `
      CreateTargetGroup ModifyTargetGroup DeleteTargetGroup RegisterTargets DeregisterTargets AddTags RemoveTags
      CreateRule ModifyRule SetRulePriorities DeleteRule AddListenerCertificates RemoveListenerCertificates
      AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress`;
    const used = new Set([...iam.used].map((action) => action.split(":")[1]));
    expect(needed.match(/\w+/g).filter((name) => !used.has(name))).toEqual([]);
  });

  test("beside LBC, the group's lock is made and deleted", async ({ site, owner, iam }) => {
    iam.policy = attachPolicy(site.sandbox.clusterName, OWNER);
    await besideLbc(site);
    await site.deploy(app("web"), attached("shop", { [`${SHOP}/`]: "web" }));
    expect([locks(site).length, await lands(site, owner, "/", 80)]).toEqual([1, "web"]);
    await site.delete("Ingress", "shop");
    await site.isGone("shop");
    expect(locks(site)).toEqual([]);
  });

  test("the Terraform example's Ingress is served", async ({ site, owner, iam }) => {
    iam.policy = attachPolicy(site.sandbox.clusterName, OWNER);
    const example = (file) => inProject(`examples/terraform-alb/${file}`);
    const objects = await site.clock.standingStill(readManifests(example("kubernetes.yaml")));
    const { annotations } = objects.find(({ kind }) => kind === "IngressClass").metadata;
    // The test's ALB and security group stand in for those of main.tf.
    for (const [key, type] of [
      ["albedo.ingress/attach", "aws_lb"],
      ["albedo.ingress/source-security-group", "aws_security_group"],
    ]) {
      const declared = new RegExp(`resource "${type}" "\\w+" {\\s+name += "${annotations[key]}"`);
      expect(readFileSync(example("main.tf"), "utf8")).toMatch(declared);
      annotations[key] = OWNER;
    }
    objects.find(({ kind }) => kind === "Ingress").spec.rules[0].host = SHOP;
    site.aws.network.addCertificate({ names: [SHOP] });
    await site.start();
    await site.cluster.apply(objects);
    const there = await site.inNamespace("terraform-alb");
    await there.reaches("shop", "Ready");
    expect((await there.status("shop")).problems).toEqual([]);
    expect([await lands(site, owner, "/", 80), await lands(site, owner, "/")]).toEqual([301, "web"]);
    await there.delete("Ingress", "shop");
    await there.isGone("shop");
  });
});

test("under the policy for attaching, AWS refuses the role's writes to what is the owner's", async ({
  site,
  iam,
}) => {
  const owner = await Owner.build(site);
  const TargetGroupArn = await owner.forwardByDefault();
  const RuleArn = await owner.addRule(443, 20, onHost("api.owner.example"), answer(200));
  await owner.offer(80, undefined);
  iam.policy = attachPolicy(site.sandbox.clusterName, OWNER);
  const config = {
    ...site.aws.clientConfig,
    credentials: { accessKeyId: "albedo-by-hand", secretAccessKey: "secret" },
  };
  const [elb, ec2] = [new ElasticLoadBalancingV2(config), new EC2(config)];
  const [LoadBalancerArn, ListenerArn, GroupId] = [owner.arn, owner.listeners[443], owner.securityGroup];
  const Tags = [{ Key: CLUSTER_TAG, Value: site.sandbox.clusterName }];
  const rule = { Priority: 100, Conditions: onHost(SHOP), Actions: answer(418), Tags };
  const IpPermissions = [
    { IpProtocol: "tcp", FromPort: 1, ToPort: 9000, IpRanges: [{ CidrIp: "0.0.0.0/0" }] },
  ];
  const before = owner.snapshot();

  for (const [client, call, input] of [
    [elb, "createLoadBalancer", { Name: "own", Subnets: site.aws.network.publicSubnetIds, Tags }],
    [elb, "setSecurityGroups", { LoadBalancerArn, SecurityGroups: [GroupId] }],
    [elb, "deleteLoadBalancer", { LoadBalancerArn }],
    [elb, "createListener", { LoadBalancerArn, Port: 81, Protocol: "HTTP", DefaultActions: answer(418) }],
    [elb, "modifyListener", { ListenerArn, DefaultActions: answer(418) }],
    [elb, "deleteListener", { ListenerArn }],
    [elb, "addTags", { ResourceArns: [ListenerArn], Tags: [{ Key: OFFER_TAG, Value: "1-50000" }] }],
    [elb, "removeTags", { ResourceArns: [ListenerArn], TagKeys: [OFFER_TAG] }],
    [elb, "createRule", { ...rule, ListenerArn: owner.listeners[80] }],
    [elb, "modifyRule", { RuleArn, Actions: answer(418) }],
    [elb, "deleteRule", { RuleArn }],
    ...[LoadBalancerArn, ListenerArn, RuleArn, TargetGroupArn].map((arn) => [
      elb,
      "addTags",
      { ResourceArns: [arn], Tags },
    ]),
    [elb, "deregisterTargets", { TargetGroupArn, Targets: [{ Id: "10.0.0.9" }] }],
    [elb, "deleteTargetGroup", { TargetGroupArn }],
    [ec2, "revokeSecurityGroupIngress", { GroupId, IpPermissions }],
    [ec2, "createTags", { Resources: [GroupId], Tags }],
  ]) {
    await expect(client[call](input), `the call ${JSON.stringify(call)}`).rejects.toThrow("not authorized");
    expect(iam.takeDenials()).toHaveLength(1);
  }
  expect(owner.snapshot()).toEqual(before);

  // docs/iam.md says that IAM cannot stop these.
  await elb.createRule({ ...rule, ListenerArn, Priority: 1 });
  await elb.setRulePriorities({ RulePriorities: [{ RuleArn, Priority: 21 }] });
  await elb.removeListenerCertificates({
    ListenerArn,
    Certificates: [{ CertificateArn: owner.sniCertificate }],
  });
});
