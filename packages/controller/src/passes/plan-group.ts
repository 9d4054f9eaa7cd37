import { secretsIn, type PlanOptions, type StackPlan } from "@albedo/deployer";
import {
  moveOptionsOf,
  namedByLbcUntil,
  stackOf,
  type Group,
  type MoveOptions,
  type Settings,
} from "@albedo/model";
import type { HostLookup } from "../state/hosts.ts";
import type { GroupNeeds } from "../state/results.ts";
import type { Context } from "./context.ts";
import { importNeedsIn, importsFor } from "./group-imports.ts";

const MOST_ATTEMPTS = 5;

type PlanningContext = Pick<
  Context,
  | "deployer"
  | "settings"
  | "view"
  | "ingresses"
  | "records"
  | "hosts"
  | "moves"
  | "clock"
  | "secrets"
  | "importRecords"
  | "isController"
>;

interface Options extends PlanOptions {
  readonly hosts?: HostLookup;
  readonly asRecorded?: boolean;
  /** By default, what the requests of `albedo move` ask for. */
  readonly move?: MoveOptions;
}

/** Gathers a group's Services, Secrets and record, and asks the deployer for its plan. */
export async function planFor(
  context: PlanningContext,
  group: Group,
  { asRecorded, move: given, hosts = context.hosts.lookupFor(group.id), ...options }: Options = {},
): Promise<StackPlan> {
  const { deployer, settings, view, ingresses, records, moves, clock } = context;
  await ingresses.confirmMissingServices(group);
  const recordOf = records.get.bind(records);
  const secrets = await ingresses.secretsOf(group, secretsIn(recordOf(group.id)));
  const imports = await importsFor(context, group, recordOf(group.id));
  const stack = stackOf(group, { settings, service: view.service, secrets });
  const record = { record: recordOf(group.id), recordProblem: records.problemWith(group.id), recordOf };
  const move = given ?? moveOptionsOf(moves.get(group.id), moves.all(), settings.besideLbc);
  const planned = await deployer.planStack(
    { stack, settings, secrets, imports, ...record, asRecorded, move, hostClaims: hosts?.elsewhere },
    options,
  );
  if (!settings.besideLbc || !planned.record || record.recordProblem) return planned;
  const until = namedByLbcUntil(group, record.record?.namedByLbcUntil, clock.now());
  return { ...planned, record: { ...planned.record, namedByLbcUntil: until } };
}

/** For a plan that will be applied. Groups are planned side by side, and only one of them may be first with a host. */
export async function planAndClaimHosts(
  context: PlanningContext,
  group: Group,
  options?: PlanOptions,
): Promise<StackPlan> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const hosts = context.hosts.lookupFor(group.id);
    const planned = await planFor(context, group, { ...options, hosts });
    if (!hosts || hosts.commit(planned.record)) return planned;
  }
  throw new Error("Other groups kept changing their claims to this group's hosts. It is tried again.");
}

export function needsOf(planned: StackPlan, { importTlsSecrets }: Settings): GroupNeeds {
  return {
    sources: planned.targetSources,
    usesBackendSecurityGroup: planned.backendSecurityGroup !== "unused",
    ...(importTlsSecrets && { imports: importNeedsIn(planned) }),
  };
}
