import * as acm from "@aws-sdk/client-acm";
import * as ec2 from "@aws-sdk/client-ec2";
import * as elb from "@aws-sdk/client-elastic-load-balancing-v2";
import * as tagging from "@aws-sdk/client-resource-groups-tagging-api";
import * as serviceQuotas from "@aws-sdk/client-service-quotas";
import * as shield from "@aws-sdk/client-shield";
import * as wafv2 from "@aws-sdk/client-wafv2";
import type { limits } from "./limits.ts";
import type { Needs } from "./permissions.ts";
import { services, type ServiceName } from "./services.ts";

const row = <Command>(service: ServiceName, limit: keyof typeof limits, Command: Command, needs: Needs) =>
  ({ service, limit, Command, needs }) as const;

const ELB_TAGGING: Needs = { loadBalancer: "retag", targetGroup: "retag", listener: "retag", rule: "retag" };

/** Every call that Albedo can make. After a change here, `npm run generate` rewrites the IAM policies. */
export const operations = {
  DescribeLoadBalancers: row("elb", "elbRead", elb.DescribeLoadBalancersCommand, "account"),
  DescribeLoadBalancerAttributes: row("elb", "elbRead", elb.DescribeLoadBalancerAttributesCommand, "account"),
  DescribeListeners: row("elb", "elbRead", elb.DescribeListenersCommand, "account"),
  DescribeListenerAttributes: row("elb", "elbRead", elb.DescribeListenerAttributesCommand, "account"),
  DescribeRules: row("elb", "elbRead", elb.DescribeRulesCommand, "account"),
  DescribeTargetGroups: row("elb", "elbRead", elb.DescribeTargetGroupsCommand, "account"),
  DescribeTargetGroupAttributes: row("elb", "elbRead", elb.DescribeTargetGroupAttributesCommand, "account"),
  DescribeTargetHealth: row("elb", "elbRead", elb.DescribeTargetHealthCommand, "account"),
  DescribeListenerCertificates: row("elb", "elbRead", elb.DescribeListenerCertificatesCommand, "account"),
  DescribeAccountLimits: row("elb", "elbRead", elb.DescribeAccountLimitsCommand, "account"),
  DescribeTrustStores: row("elb", "elbRead", elb.DescribeTrustStoresCommand, "account"),
  DescribeCapacityReservation: row("elb", "elbRead", elb.DescribeCapacityReservationCommand, "account"),
  DescribeTags: row("elb", "elbRead", elb.DescribeTagsCommand, "account"),

  CreateLoadBalancer: row("elb", "elbIntensive", elb.CreateLoadBalancerCommand, { loadBalancer: "new" }),
  SetSubnets: row("elb", "elbIntensive", elb.SetSubnetsCommand, { loadBalancer: "owned" }),

  SetSecurityGroups: row("elb", "elbWrite", elb.SetSecurityGroupsCommand, { loadBalancer: "owned" }),
  SetIpAddressType: row("elb", "elbWrite", elb.SetIpAddressTypeCommand, { loadBalancer: "owned" }),
  ModifyLoadBalancerAttributes: row("elb", "elbWrite", elb.ModifyLoadBalancerAttributesCommand, {
    loadBalancer: "owned",
  }),
  ModifyCapacityReservation: row("elb", "elbWrite", elb.ModifyCapacityReservationCommand, {
    loadBalancer: "owned",
  }),
  ModifyIpPools: row("elb", "elbWrite", elb.ModifyIpPoolsCommand, { loadBalancer: "owned" }),
  DeleteLoadBalancer: row("elb", "elbWrite", elb.DeleteLoadBalancerCommand, { loadBalancer: "owned" }),
  CreateTargetGroup: row("elb", "elbWrite", elb.CreateTargetGroupCommand, { targetGroup: "new" }),
  ModifyTargetGroup: row("elb", "elbWrite", elb.ModifyTargetGroupCommand, { targetGroup: "owned" }),
  ModifyTargetGroupAttributes: row("elb", "elbWrite", elb.ModifyTargetGroupAttributesCommand, {
    targetGroup: "owned",
  }),
  DeleteTargetGroup: row("elb", "elbWrite", elb.DeleteTargetGroupCommand, { targetGroup: "owned" }),
  CreateListener: row("elb", "elbWrite", elb.CreateListenerCommand, { loadBalancer: "owned" }),
  ModifyListener: row("elb", "elbWrite", elb.ModifyListenerCommand, { listener: "owned" }),
  ModifyListenerAttributes: row("elb", "elbWrite", elb.ModifyListenerAttributesCommand, {
    listener: "owned",
  }),
  AddListenerCertificates: row("elb", "elbWrite", elb.AddListenerCertificatesCommand, {
    listener: "offered",
  }),
  RemoveListenerCertificates: row("elb", "elbWrite", elb.RemoveListenerCertificatesCommand, {
    listener: "offered",
  }),
  DeleteListener: row("elb", "elbWrite", elb.DeleteListenerCommand, { listener: "owned" }),
  CreateRule: row("elb", "elbWrite", elb.CreateRuleCommand, { listener: "offered" }),
  ModifyRule: row("elb", "elbWrite", elb.ModifyRuleCommand, { rule: "owned" }),
  SetRulePriorities: row("elb", "elbWrite", elb.SetRulePrioritiesCommand, { rule: "any" }),
  DeleteRule: row("elb", "elbWrite", elb.DeleteRuleCommand, { rule: "owned" }),
  AddTags: row("elb", "elbWrite", elb.AddTagsCommand, ELB_TAGGING),
  RemoveTags: row("elb", "elbWrite", elb.RemoveTagsCommand, ELB_TAGGING),

  RegisterTargets: row("elb", "elbTargets", elb.RegisterTargetsCommand, { targetGroup: "shared" }),
  DeregisterTargets: row("elb", "elbTargets", elb.DeregisterTargetsCommand, { targetGroup: "shared" }),

  DescribeAvailabilityZones: row("ec2", "ec2Read", ec2.DescribeAvailabilityZonesCommand, "account"),
  DescribeVpcs: row("ec2", "ec2Read", ec2.DescribeVpcsCommand, "account"),
  DescribeInstances: row("ec2", "ec2Read", ec2.DescribeInstancesCommand, "account"),
  DescribeSubnets: row("ec2", "ec2Read", ec2.DescribeSubnetsCommand, "account"),
  DescribeRouteTables: row("ec2", "ec2Read", ec2.DescribeRouteTablesCommand, "account"),
  DescribeSecurityGroups: row("ec2", "ec2Read", ec2.DescribeSecurityGroupsCommand, "account"),
  DescribeNetworkInterfaces: row("ec2", "ec2Read", ec2.DescribeNetworkInterfacesCommand, "account"),

  CreateSecurityGroup: row("ec2", "ec2Write", ec2.CreateSecurityGroupCommand, {
    securityGroup: "new",
    vpc: "notExcluded",
  }),
  DeleteSecurityGroup: row("ec2", "ec2Write", ec2.DeleteSecurityGroupCommand, { securityGroup: "owned" }),
  AuthorizeSecurityGroupIngress: row("ec2", "ec2Write", ec2.AuthorizeSecurityGroupIngressCommand, {
    securityGroup: "shared",
  }),
  RevokeSecurityGroupIngress: row("ec2", "ec2Write", ec2.RevokeSecurityGroupIngressCommand, {
    securityGroup: "shared",
  }),
  // Only `albedo selftest` makes this call, so the controller's policy allows it on no resource.
  RevokeSecurityGroupEgress: row("ec2", "ec2Write", ec2.RevokeSecurityGroupEgressCommand, {}),

  CreateTags: row("ec2", "ec2Tags", ec2.CreateTagsCommand, { securityGroup: "retag" }),
  DeleteTags: row("ec2", "ec2Tags", ec2.DeleteTagsCommand, { securityGroup: "retag" }),

  ListCertificates: row("acm", "acmRead", acm.ListCertificatesCommand, "account"),
  DescribeCertificate: row("acm", "acmRead", acm.DescribeCertificateCommand, "account"),
  ListTagsForCertificate: row("acm", "acmRead", acm.ListTagsForCertificateCommand, "account"),
  GetCertificate: row("acm", "acmRead", acm.GetCertificateCommand, { certificate: "owned" }),
  ImportCertificate: row("acm", "acmImport", acm.ImportCertificateCommand, { certificate: "owned" }),
  DeleteCertificate: row("acm", "acmRead", acm.DeleteCertificateCommand, { certificate: "owned" }),

  ListWebACLs: row("wafv2", "wafList", wafv2.ListWebACLsCommand, "account"),
  GetWebACLForResource: row("wafv2", "wafLookUp", wafv2.GetWebACLForResourceCommand, "account"),
  AssociateWebACL: row("wafv2", "wafWrite", wafv2.AssociateWebACLCommand, "account"),
  DisassociateWebACL: row("wafv2", "wafWrite", wafv2.DisassociateWebACLCommand, "account"),

  GetSubscriptionState: row("shield", "shield", shield.GetSubscriptionStateCommand, "account"),
  DescribeProtection: row("shield", "shield", shield.DescribeProtectionCommand, "account"),
  CreateProtection: row("shield", "shield", shield.CreateProtectionCommand, "account"),
  DeleteProtection: row("shield", "shield", shield.DeleteProtectionCommand, { protection: "notExcluded" }),

  GetServiceQuota: row("serviceQuotas", "quotaRead", serviceQuotas.GetServiceQuotaCommand, "account"),

  GetResources: row("tagging", "taggingRead", tagging.GetResourcesCommand, "account"),
} as const;

export type OperationName = keyof typeof operations;
type CommandOf<Name extends OperationName> = InstanceType<(typeof operations)[Name]["Command"]>;
export type Input<Name extends OperationName> = CommandOf<Name>["input"];
export type Output<Name extends OperationName> = Awaited<
  ReturnType<ReturnType<CommandOf<Name>["resolveMiddleware"]>>
>["output"];

export function isWrite(operation: string): boolean {
  return !/^(Describe|Get|List)/.test(operation);
}

/** Only --import-tls-secrets makes these calls, and they have a policy of their own. */
export function isForImports(operation: OperationName): boolean {
  const { needs } = operations[operation];
  return needs !== "account" && needs.certificate !== undefined;
}

export function iamActionOf(operation: OperationName): string {
  return `${services[operations[operation].service].iamPrefix}:${operation}`;
}
