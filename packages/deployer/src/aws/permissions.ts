// The types with which an operation declares what IAM must allow.

/** ARN patterns, without `arn:partition:`. They match no load balancer other than an ALB. */
export const resourceTypes = {
  loadBalancer: "elasticloadbalancing:*:*:loadbalancer/app/*",
  targetGroup: "elasticloadbalancing:*:*:targetgroup/*",
  listener: "elasticloadbalancing:*:*:listener/app/*",
  rule: "elasticloadbalancing:*:*:listener-rule/app/*",
  securityGroup: "ec2:*:*:security-group/*",
  vpc: "ec2:*:*:vpc/*",
  protection: "shield::*:protection/*",
  certificate: "acm:*:*:certificate/*",
} as const;

export type ResourceType = keyof typeof resourceTypes;

/**
 * What the policy demands of a resource's tags.
 * - `new`: the call creates the resource, with the cluster tag. Tagging is allowed as part of this call.
 * - `owned`: the resource bears the cluster tag.
 * - `offered`: the listener is `owned`, or its owner offers it to this cluster with a tag.
 * - `retag`: the resource bears the cluster tag, and the call leaves that tag alone.
 * - `shared`: the resource is `owned`, or was made elsewhere and is `notExcluded`.
 * - `notExcluded`: the resource lacks the tag albedo.ingress/exclude.
 * - `any`: nothing, as AWS offers no tag condition for the action. docs/iam.md lists each such write.
 */
export type TagRule = "new" | "owned" | "offered" | "retag" | "shared" | "notExcluded" | "any";

/** `account` is for reads, and for the actions that IAM cannot limit to the ALB that they change. */
export type Needs = "account" | Readonly<Partial<Record<ResourceType, TagRule>>>;

export type Condition = Readonly<Record<string, Readonly<Record<string, string | readonly string[]>>>>;

export interface IndirectAction {
  readonly reason: string;
  /** `account` when absent. */
  readonly needs?: Needs;
  readonly condition?: Condition;
}

/** Albedo never calls these. AWS does, with Albedo's credentials, while it serves another call. */
export const indirectActions: Readonly<Record<string, IndirectAction>> = {
  "iam:CreateServiceLinkedRole": {
    reason: "An account's first CreateLoadBalancer creates the role that ELB works under.",
    condition: { StringEquals: { "iam:AWSServiceName": "elasticloadbalancing.amazonaws.com" } },
  },
  "ec2:DescribeAccountAttributes": { reason: "CreateLoadBalancer reads the account's network settings." },
  "ec2:DescribeAddresses": { reason: "CreateLoadBalancer reads the account's Elastic IP addresses." },
  "ec2:DescribeInternetGateways": {
    reason: "CreateLoadBalancer checks that an internet-facing ALB's VPC has a gateway.",
  },
  "ec2:DescribeVpcPeeringConnections": {
    reason: "RegisterTargets checks addresses that lie in a peered VPC.",
  },
  "ec2:DescribeCoipPools": { reason: "CreateLoadBalancer checks a customer-owned address pool." },
  "ec2:GetCoipPoolUsage": { reason: "CreateLoadBalancer checks that such a pool has free addresses." },
  "ec2:DescribeIpamPools": { reason: "CreateLoadBalancer and ModifyIpPools check an IPAM pool." },
  "cognito-idp:DescribeUserPoolClient": {
    reason: "A rule that authenticates with Cognito reads its app client.",
  },
  "elasticloadbalancing:SetWebAcl": { reason: "WAF attaches a web ACL to the ALB, or detaches it." },
  "elasticloadbalancing:CreateWebACLAssociation": {
    reason: "WAF attaches a web ACL, where AWS checks this newer action.",
    needs: { loadBalancer: "owned" },
  },
  "elasticloadbalancing:DeleteWebACLAssociation": {
    reason: "WAF detaches a web ACL, where AWS checks this newer action.",
    needs: { loadBalancer: "owned" },
  },
  "elasticloadbalancing:GetLoadBalancerWebACL": {
    reason: "GetWebACLForResource reads the ALB's web ACL, where AWS checks this newer action.",
  },
  "wafv2:GetWebACL": { reason: "GetWebACLForResource returns the web ACL itself." },
  "ec2:GetSecurityGroupsForVpc": {
    reason: "CreateLoadBalancer and SetSecurityGroups check that the groups can be used in the VPC.",
  },
};
