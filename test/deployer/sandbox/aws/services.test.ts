import { ACM } from "@aws-sdk/client-acm";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { Shield } from "@aws-sdk/client-shield";
import { STS } from "@aws-sdk/client-sts";
import { WAFV2 } from "@aws-sdk/client-wafv2";
import { expect, test } from "vitest";
import { account, forward, outcome, times } from "./account.ts";

const client = (Client, aws, more = {}) => new Client({ ...aws.clientConfig, maxAttempts: 1, ...more });

test("a web ACL can be associated only once WAF knows of the load balancer", async () => {
  const { aws, network, balancer } = await account({ timings: { wafUnavailableMs: Infinity } });
  const waf = client(WAFV2, aws);
  const [WebACLArn, ResourceArn] = [network.addWebAcl("edge"), await balancer()];
  const associate = (arn) => outcome(waf.associateWebACL({ WebACLArn: arn, ResourceArn }));
  expect(await associate(WebACLArn)).toBe("WAFUnavailableEntity");
  aws.timings.wafUnavailableMs = 0;
  expect(await associate(`${WebACLArn}0`)).toBe("WAFNonexistentItem");
  expect(await associate(WebACLArn)).toBe("ok");
  const { WebACL } = await waf.getWebACLForResource({ ResourceArn });
  expect([WebACL.ARN, aws.state().loadBalancers[0].webAclArn]).toEqual([WebACLArn, WebACLArn]);
  expect((await waf.getWebACL({ Scope: "REGIONAL", Name: "edge", Id: WebACL.Id })).WebACL).toEqual(WebACL);
  await waf.disassociateWebACL({ ResourceArn });
  await waf.disassociateWebACL({ ResourceArn });
  expect((await waf.getWebACLForResource({ ResourceArn })).WebACL).toBeUndefined();

  const create = (Name) => outcome(waf.createWebACL({ ...WebACL, Name, Scope: "REGIONAL" }));
  expect([await create("edge"), await create("inner")]).toEqual(["WAFDuplicateItem", "ok"]);
  const { NextMarker } = await waf.listWebACLs({ Scope: "REGIONAL", Limit: 1 });
  expect((await waf.listWebACLs({ Scope: "REGIONAL", NextMarker })).WebACLs).toMatchObject([
    { Name: "inner" },
  ]);
});

test("Shield protects a load balancer once, and only with a subscription", async () => {
  const { aws, network, balancer } = await account();
  const shield = client(Shield, aws);
  const ResourceArn = await balancer();
  const create = () => outcome(shield.createProtection({ Name: "by hand", ResourceArn }));
  expect((await shield.getSubscriptionState({})).SubscriptionState).toBe("INACTIVE");
  expect(await create()).toBe("ResourceNotFound");
  network.setShieldSubscription(true);
  expect([await create(), await create()]).toEqual(["ok", "ResourceAlreadyExists"]);
  const { Protection } = await shield.describeProtection({ ResourceArn });
  expect(aws.state().loadBalancers[0].protection).toEqual({ id: Protection.Id, name: "by hand" });
  await shield.deleteProtection({ ProtectionId: Protection.Id });
  expect(await outcome(shield.describeProtection({ ResourceArn }))).toBe("ResourceNotFound");
});

test("the authorize hook hears of the resources that these services act on", async () => {
  const heard = {};
  const authorize = async ({ operation }, resources) =>
    void (heard[operation] = resources.map(({ arn }) => arn));
  const { aws, network, balancer } = await account({ authorize });
  const [WebACLArn, ResourceArn, CertificateArn] = [
    network.addWebAcl("a"),
    await balancer(),
    network.addCertificate(),
  ];
  network.setShieldSubscription(true);
  await client(WAFV2, aws).associateWebACL({ WebACLArn, ResourceArn });
  await client(ACM, aws).describeCertificate({ CertificateArn });
  const { ProtectionId } = await client(Shield, aws).createProtection({ Name: "a", ResourceArn });
  await client(Shield, aws).deleteProtection({ ProtectionId });
  expect(heard).toMatchObject({
    AssociateWebACL: [WebACLArn, ResourceArn],
    DescribeCertificate: [CertificateArn],
    DeleteProtection: [`arn:aws:shield::${aws.accountId}:protection/${ProtectionId}`],
  });
});

test("only the assumed role sees another account's target group", async () => {
  const { aws, network, elb, group } = await account();
  const RoleArn = network.addRole({ externalId: "agreed" });
  const [ours, theirs] = [await group(), await group()];
  network.giveTargetGroup(theirs, RoleArn);
  const assume = (ExternalId) =>
    client(STS, aws).assumeRole({ RoleArn, RoleSessionName: "test", ExternalId });
  expect(await outcome(assume("other"))).toBe("AccessDenied");
  const { AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey } = (await assume("agreed")).Credentials;
  expect(aws.calls.at(-1)).toMatchObject({ service: "sts", write: false });
  const assumed = client(ElasticLoadBalancingV2, aws, { credentials: { accessKeyId, secretAccessKey } });
  expect((await assumed.describeTargetGroups({})).TargetGroups).toMatchObject([{ TargetGroupArn: theirs }]);
  expect(aws.calls.at(-1).accessKeyId).toBe(accessKeyId);
  expect((await elb.describeTargetGroups({})).TargetGroups).toMatchObject([{ TargetGroupArn: ours }]);
  expect(await outcome(elb.describeTargetHealth({ TargetGroupArn: theirs }))).toBe("TargetGroupNotFound");
});

test("trust stores are found by name", async () => {
  const { network, elb } = await account();
  const TrustStoreArn = network.addTrustStore("ca");
  expect((await elb.describeTrustStores({ Names: ["ca"] })).TrustStores).toMatchObject([{ TrustStoreArn }]);
  expect(await outcome(elb.describeTrustStores({ Names: ["ca", "other"] }))).toBe("TrustStoreNotFound");
});

test("a capacity reservation is pending at first, and decreases twice a day", async () => {
  const { aws, elb, balancer } = await account({ timings: { capacityPendingMs: Infinity } });
  const LoadBalancerArn = await balancer();
  const modify = (input) => outcome(elb.modifyCapacityReservation({ LoadBalancerArn, ...input }));
  const reserve = (CapacityUnits) => modify({ MinimumLoadBalancerCapacity: { CapacityUnits } });
  expect([await reserve(99), await reserve(300)]).toEqual(["ValidationError", "ok"]);
  expect(await reserve(400)).toBe("CapacityReservationPending");
  aws.timings.capacityPendingMs = 0;
  expect(await elb.describeCapacityReservation({ LoadBalancerArn })).toMatchObject({
    MinimumLoadBalancerCapacity: { CapacityUnits: 300 },
    CapacityReservationState: times(3, () => ({
      State: { Code: "provisioned" },
      EffectiveCapacityUnits: 100,
    })),
  });
  expect(await modify({ ResetCapacityReservation: true })).toBe("ok");
  expect(aws.state().loadBalancers[0].capacityUnits).toBeUndefined();
  expect([await reserve(300), await reserve(200)]).toEqual(["ok", "ok"]);
  expect(await reserve(100)).toBe("CapacityDecreaseRequestsLimitExceeded");
  expect(aws.state().loadBalancers[0].capacityUnits).toBe(200);
});

test("an IPAM pool must exist, and fits only a public load balancer", async () => {
  const { aws, network, elb, balancer } = await account();
  const IpamPools = { Ipv4IpamPoolId: network.addIpamPool() };
  expect(await outcome(balancer({ IpamPools, Scheme: "internal" }))).toBe("InvalidConfigurationRequest");
  const LoadBalancerArn = await balancer({ IpamPools });
  const modify = (input) => outcome(elb.modifyIpPools({ LoadBalancerArn, ...input }));
  expect(await modify({ IpamPools: { Ipv4IpamPoolId: "ipam-pool-0" } })).toBe("ValidationError");
  expect(aws.state().loadBalancers[0].IpamPools).toEqual(IpamPools);
  await modify({ RemoveIpamPools: ["ipv4"] });
  expect(aws.state().loadBalancers[0].IpamPools).toBeUndefined();
});

test("an ALB behind a Network Load Balancer keeps itself and its listener", async () => {
  const { elb, balancer, group, listener, register, deregister } = await account();
  const LoadBalancerArn = await balancer();
  const front = await group({ TargetType: "alb", Protocol: "TCP", Port: 80 });
  await listener({
    LoadBalancerArn: await balancer({ Type: "network" }),
    Protocol: "TCP",
    DefaultActions: [forward(front)],
  });
  expect(await outcome(register(front, LoadBalancerArn))).toBe("ValidationError");
  const ListenerArn = await listener({ LoadBalancerArn });
  await register(front, LoadBalancerArn);
  expect(await outcome(elb.deleteListener({ ListenerArn }))).toBe("ResourceInUse");
  expect(await outcome(elb.deleteLoadBalancer({ LoadBalancerArn }))).toBe("ResourceInUse");
  await deregister(front, LoadBalancerArn);
  expect(await outcome(elb.deleteLoadBalancer({ LoadBalancerArn }))).toBe("ok");
});

test("a customer-owned pool and a target control port are checked and kept", async () => {
  const { aws, balancer, group } = await account();
  expect(await outcome(balancer({ CustomerOwnedIpv4Pool: "pool" }))).toBe("ValidationError");
  expect(await outcome(group({ Protocol: "TCP", TargetControlPort: 3000 }))).toBe("ValidationError");
  await balancer({ CustomerOwnedIpv4Pool: "ipv4pool-coip-1" });
  await group({ TargetControlPort: 3000 });
  expect(aws.state()).toMatchObject({
    loadBalancers: [{ CustomerOwnedIpv4Pool: "ipv4pool-coip-1" }],
    targetGroups: [{ TargetControlPort: 3000 }],
  });
});
