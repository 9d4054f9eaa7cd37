import { equal, type StackPlan } from "@albedo/deployer";
import type { WatchedStack } from "../sources/watched-stack.ts";
import type { GroupReport } from "../state/results.ts";
import type { Context } from "./context.ts";

export const EMPTY_REPORT: GroupReport = {
  seen: new Map(),
  diagnostics: [],
  holds: [],
  failures: [],
  delays: [],
  notices: [],
  pending: new Map(),
  convergedAt: undefined,
  isPaused: false,
  certificates: [],
  isLbcs: false,
  lacksBackendSecurityGroup: false,
  readSince: 0,
};

/** Publishes the stack's last report, with what `planned` found and with `changes`. */
export function report(
  { results, publish, metrics }: Context,
  stack: WatchedStack,
  changes: Partial<GroupReport>,
  planned?: StackPlan,
): void {
  const { id, versions: seen } = stack;
  const last = results.groupReports.get(id);
  const before = last && !last.isLbcs ? last : EMPTY_REPORT;
  // The problems of an earlier version of a member must not be reported for the current version.
  const isCurrent = ({ ingress }: { readonly ingress: string }): boolean =>
    equal(before.seen.get(ingress), seen.get(ingress));
  const found = planned
    ? findingsOf(planned)
    : {
        diagnostics: last ? before.diagnostics.filter(isCurrent) : stack.knownDiagnostics(),
        holds: before.holds.filter(isCurrent),
      };
  const next = { ...before, ...found, ...stack.detailsOf(planned), ...changes, seen };
  publish.groupReport(id, next);
  if (next.convergedAt !== undefined || seen.size === 0 || next.isLbcs)
    metrics.converged(id, { tookWrites: before.convergedAt === undefined && !next.isLbcs });
}

function findingsOf(planned: StackPlan): Partial<GroupReport> {
  return {
    diagnostics: planned.build.diagnostics,
    holds: planned.build.holds,
    pending: planned.members.pending,
    readSince: planned.readSince,
    lacksBackendSecurityGroup: planned.backendSecurityGroup === "missing",
    isPaused: planned.isPaused,
    certificates: planned.certificates,
    notices: planned.notices,
  };
}
