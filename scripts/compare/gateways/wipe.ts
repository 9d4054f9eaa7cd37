// Removes all that a stopped controller has made. Deleting the Gateways would change their UIDs, and so every name.
import { EC2 } from "@aws-sdk/client-ec2";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { Sandbox } from "@albedo/sandbox";
import { mapValues, omit } from "es-toolkit";
import { untilNone } from "../controllers.ts";
import { keyOf } from "../traffic.ts";
import { KINDS, listAll } from "./objects.ts";

export async function wipe(sandbox: Sandbox): Promise<void> {
  await wipeCluster(sandbox);
  // AWS refuses a delete until the resource's last user is gone.
  await untilNone(() =>
    wipeAccount(sandbox).then(
      () => [],
      (error: Error) => [error.message],
    ),
  );
}

async function wipeCluster(sandbox: Sandbox): Promise<void> {
  const { cluster } = sandbox;
  for (const object of await listAll(sandbox, KINDS)) {
    const written = omit(object.metadata.annotations ?? {}, ["gateway.k8s.aws/dry-run"]);
    const annotations = mapValues(written, () => null);
    await cluster.patch(object.kind, keyOf(object), { metadata: { annotations, finalizers: null } });
    if (object.status)
      await cluster.patch(object.kind, keyOf(object), { status: null }, { subresource: "status" });
  }
  for (const binding of await cluster.list("TargetGroupBinding")) {
    await cluster.patch(binding.kind, keyOf(binding), { metadata: { finalizers: null } });
    if (binding.metadata.labels) await cluster.delete(binding.kind, keyOf(binding));
  }
  for (const map of await cluster.list("ConfigMap"))
    if (/^(albedo|aws-lbc-targets)-/.test(map.metadata.name)) await cluster.delete(map.kind, keyOf(map));
}

async function wipeAccount({ aws }: Sandbox): Promise<void> {
  const [elb, ec2] = [new ElasticLoadBalancingV2(aws.clientConfig), new EC2(aws.clientConfig)];
  const { loadBalancers, targetGroups, securityGroups } = aws.state();
  const isMade = ({ tags }: { tags: object }): boolean => "elbv2.k8s.aws/cluster" in tags;
  for (const { LoadBalancerArn } of loadBalancers) await elb.deleteLoadBalancer({ LoadBalancerArn });
  for (const { TargetGroupArn } of targetGroups.filter(isMade))
    await elb.deleteTargetGroup({ TargetGroupArn });
  const { nodeSecurityGroupId: nodes } = aws.network;
  const [{ IpPermissions: permissions = [] } = {}] =
    (await ec2.describeSecurityGroups({ GroupIds: [nodes] })).SecurityGroups ?? [];
  const IpPermissions = permissions.filter(({ IpProtocol }) => IpProtocol === "tcp");
  if (IpPermissions.length > 0) await ec2.revokeSecurityGroupIngress({ GroupId: nodes, IpPermissions });
  for (const { GroupId } of securityGroups.filter(isMade)) await ec2.deleteSecurityGroup({ GroupId });
}
