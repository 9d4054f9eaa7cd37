import { earliest } from "@albedo/clock";
import {
  RetryLater,
  failureOf,
  type Access,
  type Notice,
  type Result,
  type TargetSource,
} from "@albedo/deployer";
import { endpointKey, nextHealthPoll, targetsOf, type InboundRule, type Target } from "@albedo/model";
import { warnMembers, type Context, type IsMet, type Outcome } from "./context.ts";
import { externalTargetsOf, type ExternalTargets } from "./external-targets.ts";

/** The targets that one source asks for. */
interface Demand {
  readonly source: TargetSource;
  readonly inboundRules: readonly InboundRule[];
  /** Pods or nodes. */
  readonly targets: readonly Target[];
  /** No security group is opened for these: their interfaces belong to something else, such as a database. */
  readonly external: ExternalTargets;
}

type Progress = Partial<Pick<Result, "changes" | "failures" | "nextAt" | "recheckAt"> & { omitted: number }>;

/** Registers and deregisters the targets of one target group, for all of its sources. */
export async function targetsPass(context: Context, arn: string, isMet: IsMet): Promise<Outcome> {
  const { deployer, results, publish, view, settings, log, clock } = context;
  for (const { backend, leaving } of results.sourcesOn(arn))
    if (!leaving) await view.confirmMissingEndpoints(backend);
  const sources = results.sourcesOn(arn);
  const [first] = sources;
  if (!first) return {};
  const failsOpen = settings.featureGates.EndpointsFailOpen;
  const demands = await Promise.all(
    sources.map(async (source) => ({
      source,
      inboundRules: source.inboundRules,
      targets: source.leaving ? [] : targetsOf(source.backend, view, { failsOpen }),
      external: await externalTargetsOf(context, source),
    })),
  );
  const isShared = sources.every(({ backend }) => backend.multiCluster);
  const previous = results.targetsReports.get(arn);
  const findAccess = (): Promise<Access> =>
    deployer.accessFor({
      arn,
      demands,
      external: demands.flatMap(({ external }) => external.targets),
      isShared,
      groupTags: settings.targetSecurityGroupTags,
      previous: previous?.access,
    });

  // A target that fails its first health check needs several passes to recover, so a new target group's node rules go first.
  // Later pods mostly need the same rules, and must not wait for EC2.
  const waitsFor = { need: "rulesWritten" } as const;
  if (!previous && !isMet(waitsFor) && deployer.knownHealth(arn)?.length === 0) {
    const { grants } = await findAccess();
    if (results.hasSource(arn) && grants.some((it) => !results.writtenGrants.has(JSON.stringify(it)))) {
      results.firstGrants.set(arn, grants);
      return { waitsFor };
    }
  }

  const progress = await converge(context, first, demands, isShared).catch((error: Error): Progress =>
    error instanceof RetryLater ? { nextAt: error.until } : { failures: [failureOf(error)] },
  );
  const access = await findAccess();
  // The group pass may have deleted the target group meanwhile.
  if (!results.hasSource(arn)) return {};

  const { changes = [], omitted = 0, nextAt, recheckAt } = progress;
  const errors: Notice[] = [
    ...(progress.failures ?? []),
    ...access.errors.map((message) => ({ code: "TargetUnreachable", message, askedBy: [] })),
  ];
  const failures = [...errors, ...demands.flatMap((demand) => reportExternal(context, demand))];
  const about = first.stackId === undefined ? { targetGroup: arn } : { ingresses: first.askedBy };
  for (const { message } of changes) log.info(message, about);
  for (const { message } of errors) log.error(message, about);
  if (omitted > 0 && omitted !== previous?.omitted)
    log.warn(`--max-targets-per-target-group leaves ${omitted} of the targets unregistered.`, about);

  const targets = joined(demands.map((demand) => demand.targets));
  const atGates = new Set(
    sources.flatMap(({ backend }) => view.podsAtGates(backend.namespace).map(({ uid }) => uid)),
  );
  const idle = new Set(targets.filter((it) => it.idle).map(endpointKey));
  const gated = new Set(targets.filter(({ podUid = "" }) => atGates.has(podUid)).map(endpointKey));
  const isDrainAwaited =
    first.leaving === true || failures.some(({ code }) => code === "TargetQuotaExceeded");
  const health = { targets: deployer.knownHealth(arn) ?? [], idle, gated, isDrainAwaited };
  const poll = nextHealthPoll(health, previous?.poll, clock.now());
  publish.targetsReport(arn, {
    sources,
    isWaiting: nextAt !== undefined,
    omitted,
    failures,
    access,
    idle,
    poll,
  });
  const dnsRechecks = demands.map(({ external }) => external.recheckAt);
  return { retry: errors.length > 0, nextAt: earliest([nextAt, recheckAt, ...dnsRechecks]) };
}

/** `flat` and `flatMap` take milliseconds for thousands of targets. */
function joined(lists: readonly (readonly Target[])[]): Target[] {
  return ([] as Target[]).concat(...lists);
}

/** Missing external targets are a failure if the Service has no other target. If it has pods, they get only a warning. */
function reportExternal(
  context: Context,
  { source, targets, external: { problem, mayBeTransient } }: Demand,
): Notice[] {
  if (!problem) return [];
  if (targets.length === 0) return [problem];
  if (!mayBeTransient) warnMembers(context, source, problem.code, problem.message);
  return [];
}

async function converge(
  context: Context,
  first: TargetSource,
  demands: readonly Demand[],
  isShared: boolean,
): Promise<Progress> {
  const { deployer, results, publish, bindings, multiClusterTargets, settings } = context;
  if (demands.some(({ external }) => external.isUnknown)) return {};
  const wantedBy = ({ targets, external }: Demand): Target[] => [...targets, ...external.targets];
  const shared = await Promise.all(
    (isShared ? demands : []).map(async (demand) => ({
      list: await multiClusterTargets.read(bindings.refOf(demand.source)),
      wanted: wantedBy(demand),
    })),
  );
  const plan = await deployer.planTargets(first, {
    wanted: joined(demands.map(wantedBy)),
    removable: isShared ? shared.flatMap(({ list }) => list.targets) : undefined,
    limit: settings.maxTargetsPerTargetGroup,
    stackSources: first.stackId === undefined ? [] : results.sourcesOfGroup(first.stackId),
  });
  if (plan.steps.length > 0) publish.retargeting(first.arn);

  // A target is listed before it is registered and until it is deregistered, so a crash cannot leave one unlisted.
  await Promise.all(shared.map(({ list, wanted }) => list.save([...list.targets, ...wanted])));
  const result = await deployer.applyTargets(first, plan);
  if (result.outcomes.every(({ status }) => status === "done"))
    await Promise.all(shared.map(({ list, wanted }) => list.save(wanted)));
  return { ...result, omitted: plan.omitted };
}
