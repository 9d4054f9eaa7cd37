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
  isCurrentStatus,
  timeText,
  type Group,
  type Ingress,
  type Quotas,
  type BackendStatus,
} from "@albedo/model";
import { difference, mapAsync, pick } from "es-toolkit";
import type { Snapshot } from "@albedo/preview";
import { attachedOrphansIn } from "../connect/attached-records.ts";
import { byCluster, type ServedElsewhere } from "../output/other-clusters.ts";
import { bindingStatus, type BindingStatus } from "./bindings.ts";
import { certificatesOf, type CertificateStatus } from "./certificates.ts";
import { driftOf, type Drift } from "./drift.ts";
import { healthOf } from "./health.ts";
import { reportedStatus, type ReportedStatus } from "./reported.ts";
import { assertFound, isSelected, type Selection } from "./selection.ts";

export interface IngressStatus extends Pick<ReportedStatus, "problems" | "holds"> {
  readonly ingress: string;
  /** As the controller reports it. Unknown if it has not reported on this version. */
  readonly state: ReportedStatus["state"] | "Unknown";
  readonly backends: Readonly<Record<string, BackendStatus>>;
  /** Present if its TLS Secrets are imported. `arn` and `expires` are absent until the first import. */
  readonly imports?: readonly { readonly secret: string; readonly arn?: string; readonly expires?: string }[];
}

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

/** Apart from listing the cluster's resources, reads AWS only for the selected objects. */
export async function gatherStatus(snapshot: Snapshot, deployer: Deployer, query: Query): Promise<Status> {
  const { ingresses, settings } = snapshot;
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
  const orphaned = inventories.filter(({ id }) => query.showsOrphans && !ingresses.allGroups().has(id));
  const bindingObjects = snapshot.bindings
    .all()
    .filter((it) => !settings.besideLbc && snapshot.bindings.serves(it));
  assertFound(query, [
    ...groups.flatMap((group) => ingressesOf(group).map((it) => ({ key: keyOf(it), groupId: group.id }))),
    ...refused.flatMap(({ id, ingresses: some }) =>
      some.map(({ ingress }) => ({ key: ingress, groupId: id })),
    ),
    ...orphaned.map(({ id }) => ({ key: id })),
    ...bindingObjects.map((it) => ({ key: keyOf(it) })),
  ]);

  const orphans = orphaned
    .filter(({ id }) => isSelected(query, id))
    .map((it): GroupStatus => ({
      id: it.id,
      isOrphan: true,
      loadBalancers: loadBalancersOf(it),
      quotas: {},
      ingresses: [],
    }));
  const selectedIn = (group: Group): Ingress[] =>
    ingressesOf(group).filter((it) => isSelected(query, keyOf(it), group.id));
  const elsewhere: OtherCluster[] = [];
  const groupStatus = async (group: Group): Promise<GroupStatus> => {
    const planned = await planFor({ ...snapshot, deployer }, snapshot.stacks.ofGroup(group), {
      cachedOnly: true,
    });
    if (planned.otherCluster) elsewhere.push(planned.otherCluster);
    const { spec } = planned.build;
    const quotas = Object.entries<number>(spec ? quotaUse(spec) : {}).map(([name, own]) => {
      const used = own + (planned.attached?.alb?.used[name as keyof Quotas] ?? 0);
      const limit = limits[name as keyof Quotas];
      return [name, { used, limit, free: limit && limit - used }];
    });
    const certificates = await certificatesOf(planned, deployer, settings, snapshot.clock.now());
    return {
      id: group.id,
      isOrphan: false,
      loadBalancers: loadBalancersOf(planned.owned, planned),
      quotas: Object.fromEntries(quotas),
      ingresses: await Promise.all(
        selectedIn(group).map((it) => ingressStatus(it, planned, snapshot, deployer)),
      ),
      ...(certificates.length > 0 && { certificates }),
      ...(query.checksDrift && !planned.otherCluster && (await driftOf(group, snapshot, deployer))),
    };
  };
  const pace = { concurrency: GROUPS_AT_ONCE };
  const selectedGroups = groups.filter((it) => selectedIn(it).length > 0);
  const served = await mapAsync(selectedGroups, groupStatus, pace);
  const selectedBindings = bindingObjects.filter((it) => isSelected(query, keyOf(it)));
  const bindings = await mapAsync(selectedBindings, (it) => bindingStatus(it, snapshot, deployer), pace);
  return {
    groups: [
      ...orphans,
      ...served,
      ...refused.filter((it) => it.ingresses.some(({ ingress }) => isSelected(query, ingress, it.id))),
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

async function ingressStatus(
  ingress: Ingress,
  { targetSources, build }: StackPlan,
  snapshot: Snapshot,
  deployer: Deployer,
): Promise<IngressStatus> {
  const key = keyOf(ingress);
  const own = targetSources.filter(({ askedBy, retiring }) => !retiring && askedBy.includes(key));
  const healths = await Promise.all(own.map((it) => healthOf(it, snapshot, deployer)));
  const backends = Object.fromEntries(healths.toSorted(([a], [b]) => compare(a, b)));

  const imports = build.accepted[key]?.tls?.secrets.map((secret) => {
    const [current] = snapshot.importRecords.get(secret)?.certificates ?? [];
    return { secret, ...(current && { arn: current.arn, expires: timeText(current.notAfter) }) };
  });
  const known = { backends, ...(imports && { imports }) };

  const reported = reportedStatus(snapshot.ingresses.get(key)?.status);
  if (reported && isCurrentStatus(reported, ingress))
    return { ingress: key, state: reported.state, ...known, ...pick(reported, ["problems", "holds"]) };
  const problems = build.diagnostics
    .filter((it) => it.ingress === key)
    .map((it) => ({ code: it.code, message: formatDiagnostic(it) }));
  const holds = build.holds.filter((it) => it.ingress === key).map((it) => pick(it, ["token", "message"]));
  return { ingress: key, state: "Unknown", ...known, problems, holds };
}
