import { albedosGroups, GROUPS_AT_ONCE, otherNamespaceOfGroup, planFor } from "@albedo/controller";
import type { Deployer, OtherCluster, StackInventory, StackPlan } from "@albedo/deployer";
import {
  compare,
  formatDiagnostic,
  keyOf,
  quotaUse,
  refusalsInLbcGroup,
  refusalsInOthersGroup,
  ingressesOf,
  gatewayStackId,
  isGatewayStack,
  type Group,
  type Quotas,
} from "@albedo/model";
import { difference, mapAsync } from "es-toolkit";
import type { Snapshot } from "@albedo/preview";
import { attachedOrphansIn } from "../connect/attached-records.ts";
import { membersOf } from "../output/names.ts";
import { byCluster, type ServedElsewhere } from "../output/other-clusters.ts";
import { bindingStatus, type BindingStatus } from "./bindings.ts";
import { certificatesOf, type CertificateStatus } from "./certificates.ts";
import { driftOf, type Drift } from "./drift.ts";
import {
  ingressStatus,
  membersOfGateway,
  objectStatuses,
  type IngressStatus,
  type ObjectStatus,
  type Reader,
} from "./members.ts";
import { assertFound, isSelected, ofGateway, type Selectable, type Selection } from "./selection.ts";

export interface GroupStatus extends Drift {
  readonly id: string;
  readonly isOrphan: boolean;
  readonly loadBalancers: readonly {
    readonly name: string;
    readonly arn: string;
    readonly hostname: string;
    readonly scheme: string;
    readonly state: string;
    /** Another ALB has replaced this one, or is about to. */
    readonly isRetiring: boolean;
    /** Present if another tool owns the ALB. `quotas` then counts the owner's rules too. */
    readonly isAttached?: true;
  }[];
  /** `limit` and `free` are absent where the account's quota cannot be read. */
  readonly quotas: Partial<
    Record<keyof Quotas, { readonly used: number; readonly limit?: number; readonly free?: number }>
  >;
  readonly ingresses: readonly IngressStatus[];
  /** Present for a Gateway, as `namespace/name`. It has no `ingresses`. */
  readonly gateway?: string;
  /** That Gateway, its ListenerSets, their listeners, and its routes. */
  readonly objects?: readonly ObjectStatus[];
  /** Absent if it has none. */
  readonly certificates?: readonly CertificateStatus[];
}

export interface Status {
  readonly groups: readonly GroupStatus[];
  readonly bindings: readonly BindingStatus[];
  readonly otherClusters: readonly ServedElsewhere[];
}

interface Query extends Selection {
  readonly checksDrift: boolean;
  readonly showsOrphans: boolean;
}

/** A group or a Gateway that has selected members, and how to read their status. */
interface Selected {
  readonly id: string;
  readonly read: (reader: Reader) => Promise<Pick<GroupStatus, "ingresses" | "gateway" | "objects">>;
}

/** Apart from listing the cluster's resources, reads AWS only for the selected objects. */
export async function gatherStatus(snapshot: Snapshot, deployer: Deployer, query: Query): Promise<Status> {
  const { ingresses, gateways, settings } = snapshot;
  const records = attachedOrphansIn(snapshot);
  const inventories = (await deployer.inventories(settings, records.size > 0 ? records : undefined)).filter(
    ({ isShared }) => !isShared,
  );
  const fact = await deployer.fact("quotas", settings);
  const limits = "value" in fact ? fact.value : {};

  const groups = await albedosGroups({ ...snapshot, deployer });
  const refused = difference([...ingresses.groups().values()], groups).flatMap((it) =>
    refusedBy(it, snapshot),
  );
  const gatewayIds = new Set(gateways.list("Gateway").map(gatewayStackId));
  const isGone = (id: string): boolean =>
    isGatewayStack(id) ? gateways.isServed && !gatewayIds.has(id) : !ingresses.allGroups().has(id);
  const orphaned = inventories.filter(({ id }) => query.showsOrphans && isGone(id));
  const ofGateways = [...gateways.groups().values()].map((group) => ({
    group,
    members: membersOfGateway(group),
  }));
  const bindingObjects = snapshot.bindings
    .all()
    .filter((it) => !settings.besideLbc && snapshot.bindings.serves(it));
  assertFound(query, [
    ...groups.flatMap((group) => ingressesOf(group).map((it) => ({ key: keyOf(it), aliases: [group.id] }))),
    ...refused.flatMap(({ id, ingresses: some }) =>
      some.map(({ ingress }) => ({ key: ingress, aliases: [id] })),
    ),
    ...ofGateways.flatMap(({ group, members }) => members.map(({ id }) => ofGateway(id, group.id))),
    ...orphaned.map(ofOrphan),
    ...bindingObjects.map((it) => ({ key: keyOf(it) })),
  ]);

  const orphans = orphaned
    .filter((it) => isSelected(query, ofOrphan(it)))
    .map((it): GroupStatus => ({
      id: it.id,
      isOrphan: true,
      loadBalancers: loadBalancersOf(it),
      quotas: {},
      ingresses: [],
      ...(isGatewayStack(it.id) && { gateway: membersOf(it.id, []).gateway, objects: [] }),
    }));
  const selected: Selected[] = [
    ...groups.flatMap((group): Selected[] => {
      const some = ingressesOf(group).filter((it) =>
        isSelected(query, { key: keyOf(it), aliases: [group.id] }),
      );
      const read: Selected["read"] = async (reader) => ({
        ingresses: await mapAsync(some, (it) => ingressStatus(it, reader)),
      });
      return some.length > 0 ? [{ id: group.id, read }] : [];
    }),
    ...ofGateways.flatMap(({ group, members }): Selected[] => {
      const some = members.filter(({ id }) => isSelected(query, ofGateway(id, group.id)));
      const read: Selected["read"] = async (reader) => ({
        ingresses: [],
        gateway: keyOf(group.gateway),
        objects: await objectStatuses(some, group, reader),
      });
      return some.length > 0 ? [{ id: group.id, read }] : [];
    }),
  ];
  const elsewhere: OtherCluster[] = [];
  const groupStatus = async ({ id, read }: Selected): Promise<GroupStatus> => {
    // Only a whole reading of the ALB tells whether a Gateway's takeover is held.
    const cachedOnly = !isGatewayStack(id) || snapshot.records.get(id) !== undefined;
    const planned = await planFor({ ...snapshot, deployer }, snapshot.stacks.get(id), { cachedOnly });
    if (planned.otherCluster) elsewhere.push(planned.otherCluster);
    const { spec } = planned.build;
    const quotas = Object.entries<number>(spec ? quotaUse(spec) : {}).map(([name, own]) => {
      const used = own + (planned.attached?.alb?.used[name as keyof Quotas] ?? 0);
      const limit = limits[name as keyof Quotas];
      return [name, { used, limit, free: limit && limit - used }];
    });
    const certificates = await certificatesOf(planned, deployer, settings, snapshot.clock.now());
    return {
      id,
      isOrphan: false,
      loadBalancers: loadBalancersOf(planned.owned, planned),
      quotas: Object.fromEntries(quotas),
      ...(await read({ planned, snapshot, deployer })),
      ...(certificates.length > 0 && { certificates }),
      ...(query.checksDrift && !planned.otherCluster && (await driftOf(id, snapshot, deployer))),
    };
  };
  const pace = { concurrency: GROUPS_AT_ONCE };
  const served = await mapAsync(selected, groupStatus, pace);
  const selectedBindings = bindingObjects.filter((it) => isSelected(query, { key: keyOf(it) }));
  const bindings = await mapAsync(selectedBindings, (it) => bindingStatus(it, snapshot, deployer), pace);
  return {
    groups: [
      ...orphans,
      ...served,
      ...refused.filter((it) =>
        it.ingresses.some(({ ingress }) => isSelected(query, { key: ingress, aliases: [it.id] })),
      ),
    ].toSorted((a, b) => compare(a.id, b.id)),
    bindings: bindings.filter((it) => it !== undefined).toSorted((a, b) => compare(a.binding, b.binding)),
    otherClusters: byCluster(elsewhere),
  };
}

/** A group of LBC's, or of another namespace, is shown only for the Ingresses that ask this controller for a place in it. */
function refusedBy(group: Group, snapshot: Snapshot): GroupStatus[] {
  const namespace = otherNamespaceOfGroup(snapshot, group.id);
  const refusals = namespace ? refusalsInOthersGroup(group, namespace) : refusalsInLbcGroup(group);
  const ingresses = refusals.map((it): IngressStatus => ({
    ingress: it.ingress,
    state: "Invalid",
    backends: {},
    problems: [{ code: it.code, message: formatDiagnostic(it) }],
    holds: [],
  }));
  return ingresses.length > 0
    ? [{ id: group.id, isOrphan: false, loadBalancers: [], quotas: {}, ingresses }]
    : [];
}

function loadBalancersOf(
  { loadBalancers, attached }: Pick<StackInventory, "loadBalancers" | "attached">,
  planned?: StackPlan,
): GroupStatus["loadBalancers"] {
  const staying = Object.values(planned?.plan.handles ?? {});
  return (attached ? [attached] : loadBalancers).map(({ name, handle: arn, hostname, scheme, state }) => ({
    name,
    arn,
    hostname,
    scheme,
    state,
    isRetiring: !attached && planned?.build.spec !== undefined && !staying.includes(arn),
    ...(attached && { isAttached: true }),
  }));
}

function ofOrphan({ id }: StackInventory): Selectable {
  return isGatewayStack(id) ? ofGateway(id, id) : { key: id };
}
