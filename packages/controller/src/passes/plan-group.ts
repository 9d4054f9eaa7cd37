import { type PlanOptions, type StackPlan } from "@albedo/deployer";
import {
  kindOfStack,
  isGatewayStack,
  moveOptionsOf,
  namedByLbcUntil,
  type MoveOptions,
  type Settings,
} from "@albedo/model";
import type { WatchedStack } from "../sources/watched-stack.ts";
import type { HostLookup } from "../state/hosts.ts";
import type { GroupNeeds } from "../state/results.ts";
import type { Context } from "./context.ts";
import { importNeedsIn, importsFor } from "./group-imports.ts";

const MOST_ATTEMPTS = 5;

type PlanningContext = Pick<
  Context,
  | "deployer"
  | "settings"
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
  watched: WatchedStack,
  { asRecorded, move: given, hosts = context.hosts.lookupFor(watched.id), ...options }: Options = {},
): Promise<StackPlan> {
  const { deployer, settings, ingresses, records, moves, clock } = context;
  const own = watched.former && records.peek(watched.id);
  const former =
    watched.former && (!own || own.adoption)
      ? await planFor(context, watched.former, { cachedOnly: true })
      : undefined;
  const recordOf = records.get.bind(records);
  const imports = await importsFor(context, watched, recordOf(watched.id));
  const { stack, secrets } = await watched.read(() => recordOf(watched.id));
  const record = { record: recordOf(watched.id), recordProblem: records.problemWith(watched.id), recordOf };
  const asked = given ?? moveOptionsOf(moves.get(watched.id), moves.all(), settings.besideLbc);
  // A lock keeps LBC away only from a group of Ingresses.
  const move = isGatewayStack(watched.id) ? { ...asked, lock: "never" as const } : asked;
  const planned = await deployer.planStack(
    { stack, settings, secrets, imports, ...record, asRecorded, move, former, hostClaims: hosts?.elsewhere },
    options,
  );
  if (!settings.besideLbc || !planned.record || record.recordProblem) return planned;
  const until = namedByLbcUntil(ingresses.group(watched.id), record.record?.namedByLbcUntil, clock.now());
  return { ...planned, record: { ...planned.record, namedByLbcUntil: until } };
}

/** For a plan that will be applied. Groups are planned side by side, and only one of them may be first with a host. */
export async function planAndClaimHosts(
  context: PlanningContext,
  watched: WatchedStack,
  options?: PlanOptions,
): Promise<StackPlan> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const hosts = context.hosts.lookupFor(watched.id);
    const planned = await planFor(context, watched, { ...options, hosts });
    if (!hosts || hosts.commit(planned.record)) return planned;
  }
  const kind = kindOfStack(watched.id);
  throw new Error(`Other ${kind}s kept changing their claims to this ${kind}'s hosts. It is tried again.`);
}

export function needsOf(planned: StackPlan, { importTlsSecrets }: Settings): GroupNeeds {
  return {
    sources: planned.targetSources,
    usesBackendSecurityGroup: planned.backendSecurityGroup !== "unused",
    ...(importTlsSecrets && { imports: importNeedsIn(planned) }),
  };
}
