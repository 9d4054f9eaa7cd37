// Which change wakes which pass. No other file adds a key to these queues.
// `edit` is for work that a user is waiting for, and runs ahead of every `resync`.
import { equal, type Deployer, type TargetSource } from "@albedo/deployer";
import type { PassOutcome, Queue } from "@albedo/kube";
import { keyOf } from "@albedo/model";
import type { Dependencies } from "./dependencies.ts";
import { bindingForLbcPass } from "./passes/binding/beside-lbc.ts";
import { bindingPass } from "./passes/binding/pass.ts";
import { clusterPass } from "./passes/cluster.ts";
import type { Context, IsMet, Pass, Prerequisite, Publish } from "./passes/context.ts";
import { gatesPass } from "./passes/gates.ts";
import { groupPass } from "./passes/group.ts";
import { healthPass } from "./passes/health.ts";
import { importPass } from "./passes/import.ts";
import { statusPass } from "./passes/status.ts";
import { observeTargetsPass } from "./passes/targets-of-lbc.ts";
import { targetsPass } from "./passes/targets.ts";
import { PassResults, type GroupNeeds } from "./state/results.ts";

/** The cluster queue's only key. */
export const CLUSTER = "cluster";

/** For each target group. A cluster pass takes time in proportion to their number, so its CPU use stays steady. */
const CLUSTER_DELAY_MS = 30;

export type QueueName =
  | "group"
  | "targets"
  | "cluster"
  | "binding"
  | "health"
  | "status"
  | "gates"
  | "import";

interface QueueSpec {
  readonly name: QueueName;
  readonly concurrency: number;
  readonly run: (key: string) => Promise<PassOutcome>;
  readonly tenantOf: (key: string) => string;
}

/** Gives each pass a queue, and connects the watches and the published results to the queues. */
export function wire<Made extends Queue>(
  dependencies: Dependencies,
  deployer: Deployer,
  makeQueue: (spec: QueueSpec) => Made,
): { context: Context; queues: Readonly<Record<QueueName, Made>> } {
  const {
    watches,
    view,
    ingresses,
    gateways,
    stacks,
    bindings,
    hosts,
    importRecords,
    settings,
    metrics,
    clock,
  } = dependencies;
  const results = new PassResults(clock.now());

  const queue = (
    name: QueueName,
    concurrency: number,
    pass: Pass,
    tenantOf = (key: string): string => key,
  ): Made => makeQueue({ name, concurrency, tenantOf, run: (key) => run(pass, key) });
  const namespaceIn = (key: string): string => key.slice(0, key.indexOf("/"));
  const namespaceOfBackend = (arn: string): string => results.sourcesOn(arn)[0]?.backend.namespace ?? "";
  // LBC registers all targets and sets all readiness gates, those of Albedo's groups too.
  const passes: Record<"targets" | "binding" | "gates", Pass> = settings.besideLbc
    ? { targets: observeTargetsPass, binding: bindingForLbcPass, gates: async () => ({}) }
    : { targets: targetsPass, binding: bindingPass, gates: gatesPass };
  // A key never runs beside itself, and each resource is written by the passes of one key. Only an adoption needs a lock.
  const queues = {
    group: queue("group", 16, groupPass),
    targets: queue("targets", 32, passes.targets, namespaceOfBackend),
    cluster: queue("cluster", 1, clusterPass),
    binding: queue("binding", 8, passes.binding, namespaceIn),
    health: queue("health", 8, healthPass, namespaceOfBackend),
    status: queue("status", 4, statusPass, namespaceIn),
    gates: queue("gates", 4, passes.gates),
    import: queue("import", 4, importPass, namespaceIn),
  };

  /** The key stays running until its last outcome, so waiting for a prerequisite does not reset its retry delay. */
  async function run(pass: Pass, key: string, met: readonly Prerequisite[] = []): Promise<PassOutcome> {
    const isMet: IsMet = ({ need, arn }) => met.some((it) => it.need === need && it.arn === arn);
    const { waitsFor, ...outcome } = await pass(context, key, isMet);
    if (!waitsFor) return outcome;
    if (waitsFor.need === "bindingsReleased")
      await Promise.all(waitsFor.keys.map((it) => queues.binding.flush(it)));
    else if (waitsFor.need === "secretsImported")
      await Promise.all(waitsFor.keys.map((it) => queues.import.flush(it)));
    else if (waitsFor.need === "targetsWritten") await queues.targets.flush(waitsFor.arn);
    else await queues.cluster.flush(CLUSTER);
    return run(pass, key, [...met, waitsFor]);
  }

  /** Wakes each TargetGroupBinding that the target group has, or should have. */
  const wakeBindingsOn = (arn = ""): void => {
    for (const ref of [...bindings.on(arn), ...results.sourcesOn(arn).map((it) => bindings.refOf(it))])
      queues.binding.resync(keyOf(ref));
  };
  const wakeTargetsOf = (sources: readonly TargetSource[]): void => {
    for (const { arn } of sources) queues.targets.edit(arn);
  };
  // Until every group has been planned once, an import cannot tell which hosts need its certificate, or whether any does.
  const wakeImport = (secret: string): void => {
    if (!early) queues.import.edit(secret);
  };
  const resyncImports = (): void => {
    if (!settings.importTlsSecrets) return;
    for (const secret of [...results.namedSecrets(), ...importRecords.secrets()])
      queues.import.resync(secret);
  };
  /** Returns the target sources that are new or different. */
  const storeNeeds = (id: string, needs: GroupNeeds): TargetSource[] => {
    const used = results.groupNeeds.get(id)?.usesBackendSecurityGroup ?? false;
    const { changed, dropped } = results.setGroupNeeds(id, needs);
    for (const arn of dropped) wakeBindingsOn(arn);
    for (const { secrets, arns } of results.setImportNeeds(id, needs.imports)) {
      const served = arns.flatMap((arn) => importRecords.secretWith(arn) ?? []);
      for (const secret of [...secrets.keys(), ...served]) wakeImport(secret);
    }
    if (dropped.length > 0 || used !== needs.usesBackendSecurityGroup) queues.cluster.edit(CLUSTER);
    return changed;
  };

  // The target groups of a Service or a node are unknown until every group has been planned once.
  // So the changes that come before that are applied again afterwards.
  let early: Map<string, () => TargetSource[]> | undefined = new Map();
  const wakeTargetsNowAndLater = (change: string, affected: () => TargetSource[]): void => {
    wakeTargetsOf(affected());
    early?.set(change, affected);
  };
  const mayShareCluster = ingresses.namespace !== undefined || settings.watchIngressClasses !== undefined;
  const groupChanged = (id: string): void => {
    // Since the last sweep, another controller may have written this group, the backend security group or the node rules.
    const isNew = !results.groupReports.has(id) && results.sourcesOfGroup(id).length === 0;
    if (mayShareCluster && isNew) deployer.refresh(id);
    metrics.changed(id);
    hosts.refresh(id);
    queues.group.edit(id);
  };
  const endpointsChanged = (service: string): void =>
    wakeTargetsNowAndLater(service, () => results.sourcesOfService(service));

  // The first grouping reports every group as changed, so it must happen before there is an observer.
  stacks.ids();
  hosts.startTerm();
  watches.observer = {
    group: groupChanged,
    service(key) {
      for (const id of stacks.idsUsing(key)) groupChanged(id);
      endpointsChanged(key);
    },
    endpoints: endpointsChanged,
    nodes: () =>
      wakeTargetsNowAndLater("nodes", () =>
        results.sources().filter((it) => it.backend.targetType === "instance"),
      ),
    podAtGates: (namespace) => queues.gates.resync(namespace),
    status: (key) => queues.status.resync(key),
    record(id) {
      hosts.refresh(id);
      queues.group.resync(id);
    },
    unreadRecord: (id) => hosts.refresh(id),
    hosts: (id) => queues.group.resync(id),
    move: (id) => queues.group.resync(id),
    tlsSecret: wakeImport,
    binding(key, before, after) {
      if (before?.generation === after?.generation) return queues.binding.resync(key);
      queues.binding.edit(key);
      // The binding's rivals may now win or lose, and the rules that it needed may no longer be needed.
      for (const it of [before, after]) wakeBindingsOn(it?.spec.targetGroupARN);
      if (before?.spec.networking) queues.cluster.edit(CLUSTER);
    },
  };
  for (const { name } of ingresses.classSources().namespaces)
    if (view.podsAtGates(name).length > 0) queues.gates.resync(name);

  const publish: Publish = {
    groupNeeds: (id, needs) => wakeTargetsOf(storeNeeds(id, needs)),

    groupReport(id, report) {
      const before = results.groupReports.get(id);
      if (report.seen.size > 0) results.groupReports.set(id, report);
      else results.groupReports.delete(id);
      for (const key of [...(before?.seen.keys() ?? []), ...report.seen.keys()]) queues.status.resync(key);
      for (const adopter of stacks.adoptersOf(id)) queues.group.resync(adopter);
      const arns = results.sourcesOfGroup(id).map(({ arn }) => arn);
      if (report.readSince > (before?.readSince ?? 0)) {
        for (const arn of arns) queues.health.edit(arn);
        queues.cluster.edit(CLUSTER);
      }
      // AWS starts to check a target only once a rule leads to it, so `unused` targets now have a real state.
      if (report.convergedAt !== undefined && before?.convergedAt === undefined)
        for (const arn of arns)
          if (deployer.knownHealth(arn)?.some(({ state }) => state === "unused")) queues.health.resync(arn);
    },

    standaloneSource(key, source) {
      const before = results.standaloneSources.get(key);
      if (equal(before, source)) return;
      for (const arn of results.setStandaloneSource(key, source)) wakeBindingsOn(arn);
      wakeTargetsOf([before ?? [], source ?? []].flat());
      if (before) queues.cluster.edit(CLUSTER);
    },

    retargeting(arn) {
      results.retargeted.add(arn);
      wakeBindingsOn(arn);
    },

    targetsReport(arn, report) {
      const { access, sources, poll } = report;
      const before = results.targetsReports.get(arn);
      results.targetsReports.set(arn, report);
      if (!equal([access, sources], [before?.access, before?.sources])) {
        // A new grant is urgent, because targets are unreachable without it. Any other change only frees a rule.
        const isUrgent = access.grants.some((it) => !results.countedGrants.has(JSON.stringify(it)));
        if (isUrgent) queues.cluster.edit(CLUSTER);
        else queues.cluster.resyncAt(CLUSTER, clock.now() + results.arns().length * CLUSTER_DELAY_MS);
      }
      wakeBindingsOn(arn);
      for (const { askedBy, backend } of sources) {
        for (const key of askedBy) queues.status.resync(key);
        if (view.podsAtGates(backend.namespace).length > 0) queues.gates.resync(backend.namespace);
      }
      if (poll) queues.health.resyncAt(arn, poll.at, { isUrgent: poll.isUrgent });
    },

    healthRead(arn, startedAt) {
      if (startedAt !== undefined && results.hasSource(arn)) results.healthReadAt.set(arn, startedAt);
      queues.targets.resync(arn);
    },

    healthUnchanged: (arn, { at, isUrgent }) => queues.health.resyncAt(arn, at, { isUrgent }),

    clusterReport(report) {
      const before = results.clusterReport;
      results.clusterReport = report;
      if (equal(report.failures, before.failures)) return;
      for (const key of results.standaloneSources.keys()) queues.binding.resync(key);
      for (const { seen } of results.groupReports.values())
        for (const key of seen.keys()) queues.status.resync(key);
    },

    importRecord(secret, before, after) {
      const seenByGroups = (record: typeof after): unknown => [
        record?.certificates.map(({ arn, digest }) => [arn, digest]),
        record?.failure && { ...record.failure, retryAt: 0 },
      ];
      if (equal(seenByGroups(before), seenByGroups(after))) return;
      for (const { groupId } of results.importNeedsOf(secret, after)) queues.group.edit(groupId);
    },

    cachedPlan(id, { needs, unfinished }) {
      // A group pass may have published newer needs already.
      const changed = needs && !results.groupNeeds.has(id) ? storeNeeds(id, needs) : [];
      if (!unfinished) return;
      queues.group.resync(id);
      // An edit may have been interrupted after it created a target group, but before it registered the targets.
      wakeTargetsOf(changed.filter(({ askedBy }) => askedBy.some((key) => unfinished.includes(key))));
    },

    cachedPlansEnded() {
      for (const affected of early?.values() ?? []) wakeTargetsOf(affected());
      early = undefined;
      resyncImports();
      for (const key of gateways.idsOutsideGroups()) queues.status.resync(key);
    },

    routingChecked(startedAt) {
      if (startedAt !== undefined) metrics.counters.albedo_routing_checks_total.inc();
      hosts.refreshAll();
      results.routingReadAt = startedAt ?? results.routingReadAt;
      queues.cluster.resync(CLUSTER);
    },

    sweepStarted: () => bindings.all().forEach((binding) => queues.binding.resync(keyOf(binding))),
    groupsRead: (ids) => ids.forEach((id) => queues.group.resync(id)),
    sweepEnded() {
      queues.cluster.resync(CLUSTER);
      resyncImports();
      for (const key of gateways.idsOutsideGroups()) queues.status.resync(key);
    },
  };

  const context = { ...dependencies, deployer, results, publish };
  return { context, queues };
}
