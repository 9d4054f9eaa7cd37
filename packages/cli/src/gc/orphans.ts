import { GROUPS_AT_ONCE } from "@albedo/controller";
import type { Deployer, StackInventory } from "@albedo/deployer";
import {
  hasFinalizer,
  keyOf,
  LBC_PREFIX,
  MANAGERS,
  serviceBehind,
  sharedServiceBehind,
  type Ingress,
} from "@albedo/model";
import { mapAsync } from "es-toolkit";
import type { Snapshot } from "@albedo/preview";
import { argumentOf } from "../output/names.ts";
import type { GatewayUsers } from "./gateways.ts";

const GROUP_NAME = `${LBC_PREFIX}group.name`;

export type Cluster = Snapshot & { readonly gatewayUsers: GatewayUsers };

export interface Orphan {
  /** The name to pass to gc: the group's id, `gateway:NAMESPACE/NAME`, or the name of the backend security group. */
  readonly name: string;
  readonly loadBalancers: readonly Readonly<Record<"name" | "arn" | "hostname", string>>[];
  /** What the orphan has on an ALB that another tool owns, by ARN. That ALB is never deleted. */
  readonly attached?: {
    readonly name: string;
    readonly arn: string;
    readonly rules: readonly string[];
    readonly certificates: readonly string[];
  };
  readonly targetGroups: readonly string[];
  readonly securityGroups: readonly string[];
  /** Only for a TLS Secret, whose name is `secret:NAMESPACE/NAME`: the ARNs of its imports. */
  readonly certificates?: readonly string[];
  /** Above zero, the orphan may still be serving clients. */
  readonly healthyTargets: number;
  /** Why the orphan cannot be deleted. */
  readonly kept?: string;
}

/** `cluster` is undefined with --cluster-gone. Otherwise the controller, not gc, deletes the shared security group. */
export function isOrphan({ id, isShared }: StackInventory, cluster: Cluster | undefined): boolean {
  return (
    !cluster || (!isShared && !cluster.ingresses.allGroups().has(id) && !cluster.gatewayUsers.exists(id))
  );
}

/** `chosen` would be deleted together, so a security group that only they use does not block them. */
export async function describeOrphans(
  chosen: readonly StackInventory[],
  deployer: Deployer,
  cluster: Cluster | undefined,
): Promise<Orphan[]> {
  const judged = await mapAsync(
    chosen,
    async (inventory) => ({
      ...inventory,
      kept:
        (cluster && (whyInUse(inventory, cluster) ?? cluster.gatewayUsers.keepsStack(inventory))) ??
        (await deployer.guardOn(inventory)),
      healthyTargets: await deployer.healthyTargetsIn(inventory),
    }),
    { concurrency: GROUPS_AT_ONCE },
  );
  const going = judged.filter(({ kept }) => !kept).flatMap((it) => it.loadBalancers.map(({ name }) => name));
  return judged.map((it) => {
    const staying = it.otherUsers.filter((name) => !going.includes(name));
    const inUse = staying.length > 0 ? `Its security group is in use by ${staying.join(", ")}.` : undefined;
    return {
      name: argumentOf(it.id),
      loadBalancers: it.loadBalancers.map(({ name, handle: arn, hostname }) => ({ name, arn, hostname })),
      attached: it.attached && {
        name: it.attached.name,
        arn: it.attached.handle,
        rules: it.attached.listeners.flatMap(({ rules }) => rules.map(({ handle }) => handle)),
        certificates: it.attached.listeners.flatMap(({ certificates }) => certificates),
      },
      targetGroups: it.targetGroups.map(({ handle }) => handle),
      securityGroups: [...it.securityGroups, ...it.locks].map(({ handle }) => handle),
      healthyTargets: it.healthyTargets,
      kept: it.kept ?? inUse,
    };
  });
}

/** An Ingress of any class counts: another controller, or another installation of Albedo, may serve that Ingress. */
function whyInUse(
  { id, isShared, loadBalancers, targetGroups }: StackInventory,
  { ingresses, records }: Snapshot,
): string | undefined {
  if (isShared) return "The controller deletes it once nothing uses it.";
  const [member] = ingresses.allGroups().get(id)?.members ?? [];
  if (member) return `Ingress ${keyOf(member.ingress)} exists, and belongs to it.`;

  const sendsClients = ingresses
    .all()
    .find(({ published }) =>
      published.some(({ hostname }) => loadBalancers.some((it) => it.hostname === hostname.toLowerCase())),
    );
  if (sendsClients) return `Ingress ${keyOf(sendsClients)} exists, and its status sends clients to this ALB.`;

  const { ingressClasses, ingressClassParams } = ingresses.classSources();
  const recorded = records.get(id)?.accepted;
  const belongsToGroup = (ingress: Ingress): boolean => {
    const key = keyOf(ingress);
    if (id.includes("/")) return key === id;
    const { className, annotations } = ingress;
    const found = ingressClasses.find(({ name, isDefault }) => (className ? name === className : isDefault));
    const imposed = ingressClassParams.find(({ name }) => name === found?.parameters?.name)?.spec.group?.name;
    const wasMember = recorded
      ? Object.hasOwn(recorded, key)
      : targetGroups.some((it) => serviceBehind(ingress, it.id) ?? sharedServiceBehind(ingress, it.id));
    return wasMember || [imposed, annotations[GROUP_NAME]?.trim()].includes(id);
  };
  // An Ingress that Albedo now serves from another ALB no longer needs this one.
  const hasMoved = (ingress: Ingress): boolean =>
    ingress.published.length > 0 &&
    ingresses.groupIdsOf(keyOf(ingress)).some((other) => {
      const group = ingresses.groups().get(other);
      const isActive = group?.members.some((it) => it.ingress.uid === ingress.uid && it.state === "active");
      return isActive && MANAGERS.some((manager) => hasFinalizer(ingress, manager, other));
    });
  const owner = ingresses.all().find((ingress) => belongsToGroup(ingress) && !hasMoved(ingress));
  return owner && `Ingress ${keyOf(owner)} exists, and may be served by it. Delete that Ingress first.`;
}
