// Tests the behaviour of LBC that the lock rests on. Albedo is not running yet, so this script makes each lock itself.
import { EC2 } from "@aws-sdk/client-ec2";
import type { Sandbox } from "@albedo/sandbox";
import type { Findings } from "../findings.ts";
import { STACK_TAG } from "./ownership.ts";
import type { Rig } from "./rig.ts";
import { ingress, served, untilDeleted } from "./shop.ts";
import { waitFor } from "./wait.ts";

type Change = (cluster: Sandbox["cluster"], key: string) => Promise<void>;

const OTHER_CLASS = {
  apiVersion: "networking.k8s.io/v1",
  kind: "IngressClass",
  metadata: { name: "other" },
  spec: { controller: "example.com/other" },
};

const edit: Change = (cluster, key) =>
  cluster.patch("Ingress", key, {
    metadata: { annotations: { "alb.ingress.kubernetes.io/healthcheck-path": "/up" } },
  });
const changeClass: Change = (cluster, key) =>
  cluster.patch("Ingress", key, { spec: { ingressClassName: "other" } });
const dropFinalizer: Change = (cluster, key) =>
  cluster.patch("Ingress", key, { metadata: { finalizers: null } });
const remove: Change = (cluster, key) => cluster.delete("Ingress", key);

/** Without a lock, LBC would apply the first case, and delete the ALB in the others. */
const CASES = [
  { name: "edited", title: "an edit", changes: [edit] },
  { name: "reclassed", title: "a class change", changes: [changeClass] },
  {
    name: "unfinalized",
    title: "a class change and a dropped finalizer",
    changes: [changeClass, dropFinalizer],
  },
  { name: "deleted", title: "the last member's deletion", changes: [remove, dropFinalizer] },
];

export async function testLock({ sandbox, awsWrites }: Rig, findings: Findings): Promise<void> {
  const { aws, cluster, clusterName } = sandbox;
  const ec2 = new EC2(aws.clientConfig);
  await cluster.apply([OTHER_CLASS, ...CASES.map(({ name }) => ingress(name, { "/": "blog" }))]);
  for (const { name, title, changes } of CASES) {
    const key = `shop/${name}`;
    await served(sandbox, name);
    const Tags = [
      { Key: "elbv2.k8s.aws/cluster", Value: clusterName },
      { Key: STACK_TAG, Value: key },
    ];
    const { GroupId = "" } = await ec2.createSecurityGroup({
      GroupName: `lock-${name}`,
      Description: "A lock",
      VpcId: aws.vpcId,
      TagSpecifications: [{ ResourceType: "security-group", Tags }],
    });
    const first = awsWrites.length;
    const written = (): string[] =>
      awsWrites.slice(first).flatMap(({ stack, call }) => (stack === key ? call.operation : []));

    for (const change of changes) {
      await change(cluster, key);
      // Each of LBC's passes lists the stack's security groups once. The first pass may have begun before the change,
      // and the third shows that the second has ended.
      const enough = listingsOf(sandbox, key) + 3;
      await waitFor(
        `LBC's passes after ${title}`,
        () => listingsOf(sandbox, key) >= enough || written().length > 0,
      );
    }
    findings.expectNone(`LBC's writes to a locked stack after ${title}`, written());
    // LBC posts Events only on the members that are still in its class.
    if (changes.includes(edit)) {
      await waitFor(
        "an Event that names the lock",
        async () => written().length > 0 || isNamed(sandbox, GroupId),
      );
      findings.expect("an Event of LBC's names the lock", await isNamed(sandbox, GroupId));
    }

    // This shows that only the lock kept LBC from writing.
    await ec2.deleteSecurityGroup({ GroupId });
    await waitFor(`LBC to act on ${title} once the lock has gone`, () => written().length > 0);
    await cluster.delete("Ingress", key);
    await untilDeleted(sandbox, key);
  }
}

function listingsOf({ aws }: Sandbox, group: string): number {
  const isListing = ({ operation, input }: (typeof aws.calls)[number]): boolean =>
    operation === "DescribeSecurityGroups" && JSON.stringify(input).includes(`"${group}"`);
  return aws.calls.filter(isListing).length;
}

async function isNamed({ cluster }: Sandbox, lockId: string): Promise<boolean> {
  const events = await cluster.list<{ reason: string; message: string }>("Event", { namespace: "shop" });
  return events.some(({ reason, message }) => reason === "FailedDeployModel" && message.includes(lockId));
}
