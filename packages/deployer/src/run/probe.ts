// Finds out which reads IAM allows, by making each one.
import type { Settings } from "@albedo/model";
import type { Cloud } from "../cache/cloud.ts";
import { inVpc } from "../cache/inventory.ts";
import { VPC_QUOTA_CODES } from "../cache/vpc-quotas.ts";
import { isOfClass, type AwsError } from "../aws/errors.ts";
import { iamActionOf, operations, type Input, type OperationName } from "../aws/operations.ts";

export interface Probe {
  readonly action: string;
  readonly verdict: "allowed" | "denied" | "unknown";
  readonly error?: string;
}

/** IAM allows GetCertificate only on a certificate with the cluster's tags, so an absent one cannot show it. */
type Read = Exclude<Extract<OperationName, `${"Describe" | "Get" | "List"}${string}`>, "GetCertificate">;
/** Makes the ARN of a resource in this account that does not exist. IAM checks a call before the service looks it up. */
type Absent = (service: string, resource: string) => string;

const ID = "0".repeat(16);

function requestsFor(vpcId: string, absent: Absent): { readonly [Name in Read]: Input<Name> } {
  const LoadBalancerArn = absent("elasticloadbalancing", `loadbalancer/app/albedo-doctor/${ID}`);
  const ListenerArn = absent("elasticloadbalancing", `listener/app/albedo-doctor/${ID}/${ID}`);
  const TargetGroupArn = absent("elasticloadbalancing", `targetgroup/albedo-doctor/${ID}`);
  const CertificateArn = absent("acm", "certificate/00000000-0000-0000-0000-000000000000");
  const few = { ...inVpc(vpcId), MaxResults: 5 };
  return {
    DescribeLoadBalancers: { PageSize: 1 },
    DescribeLoadBalancerAttributes: { LoadBalancerArn },
    DescribeListeners: { LoadBalancerArn },
    DescribeListenerAttributes: { ListenerArn },
    DescribeRules: { ListenerArn },
    DescribeTargetGroups: { PageSize: 1 },
    DescribeTargetGroupAttributes: { TargetGroupArn },
    DescribeTargetHealth: { TargetGroupArn },
    DescribeListenerCertificates: { ListenerArn },
    DescribeAccountLimits: {},
    DescribeTrustStores: { PageSize: 1 },
    DescribeCapacityReservation: { LoadBalancerArn },
    DescribeTags: { ResourceArns: [LoadBalancerArn] },
    DescribeAvailabilityZones: {},
    DescribeVpcs: { VpcIds: [vpcId] },
    DescribeInstances: few,
    DescribeSubnets: few,
    DescribeRouteTables: few,
    DescribeSecurityGroups: few,
    DescribeNetworkInterfaces: few,
    ListCertificates: { MaxItems: 1 },
    DescribeCertificate: { CertificateArn },
    ListTagsForCertificate: { CertificateArn },
    ListWebACLs: { Scope: "REGIONAL", Limit: 1 },
    GetWebACLForResource: { ResourceArn: LoadBalancerArn },
    GetSubscriptionState: {},
    DescribeProtection: { ResourceArn: LoadBalancerArn },
    GetServiceQuota: { ServiceCode: "vpc", QuotaCode: VPC_QUOTA_CODES.inboundRules },
    GetResources: { ResourceARNList: [TargetGroupArn] },
  };
}

/** Skips the services that the settings switch off. Rejects if the credentials do not work, or the VPC does not exist. */
export async function probeReads(cloud: Cloud, { enableWafv2, enableShield }: Settings): Promise<Probe[]> {
  await cloud.call("DescribeVpcs", { VpcIds: [cloud.vpcId] }).catch((error: unknown) => {
    if (!isOfClass(error, "denied")) throw error;
  });
  // The account's id comes from STS and not from the VPC, because a shared VPC belongs to another account.
  const caller = await cloud.aws.callerArn().catch((error: Error) => error);
  const [, partition, , , account] = caller instanceof Error ? [] : caller.split(":");
  const absent: Absent = (service, resource) =>
    `arn:${partition}:${service}:${cloud.region}:${account}:${resource}`;
  const probe = async (operation: Read, input: Input<Read>): Promise<Probe> => {
    const action = iamActionOf(operation);
    if (caller instanceof Error && JSON.stringify(input).includes("arn:"))
      return { action, verdict: "unknown", error: `STS did not give the account's id: ${caller.message}` };
    try {
      await cloud.call(operation, input);
      return { action, verdict: "allowed" };
    } catch (thrown) {
      const error = thrown as AwsError;
      if (/NotFound$|^WAF(NonexistentItem|UnavailableEntity)$/.test(error.code))
        return { action, verdict: "allowed" };
      return { action, verdict: isOfClass(error, "denied") ? "denied" : "unknown", error: error.message };
    }
  };
  const isOn: Record<string, boolean> = {
    wafv2: enableWafv2,
    shield: enableShield,
    tagging: cloud.usesTaggingApi ?? false,
  };
  const requests = Object.entries(requestsFor(cloud.vpcId, absent)) as [Read, Input<Read>][];
  return Promise.all(
    requests
      .filter(([operation]) => isOn[operations[operation].service] ?? true)
      .map(([operation, input]) => probe(operation, input)),
  );
}
