// What the other passes have found about one member, and the Events that tell of it.
import type { Notice } from "@albedo/deployer";
import {
  statusEvents,
  statusOf,
  type BackendFacts,
  type GroupProgress,
  type MemberVersion,
  type SeenStatus,
  type Status,
} from "@albedo/model";
import type { Subject } from "../events.ts";
import type { Context, Outcome } from "./context.ts";

/** Progress that takes longer than this gets Events. */
const SLOW_MS = 60_000;
/** Kubernetes deletes an Event an hour after its last update. */
const RENEW_EVENTS_MS = 30 * 60_000;

const ANY_VERSION: MemberVersion = { uid: "", generation: 0, annotations: 0 };

/** `propagatedAt` is when the last change to the member's rules has reached every node of the ALB (epoch ms). */
export function memberStatusOf(
  context: Context,
  key: string,
  groupIds: readonly string[],
  reports: readonly GroupProgress[],
  version = ANY_VERSION,
): { status: Status; propagatedAt: number; isPropagating: boolean } {
  const { results, settings, clock } = context;
  const propagatedAt = (results.reroutedAt.get(key) ?? -Infinity) + settings.propagationDelayMs;
  const isPropagating = clock.now() < propagatedAt;
  const status = statusOf(key, {
    version,
    reports,
    ...targetResultsOf(context, key, groupIds),
    isPropagating,
  });
  return { status, propagatedAt, isPropagating };
}

interface StatusChange {
  readonly before: SeenStatus | undefined;
  readonly status: Status;
  /** Since when the member has had this state (epoch ms). */
  readonly since: number;
  readonly propagatedAt: number;
}

/** The outcome says when the status or its Events are next due. */
export function emitStatusEvents(
  { events, clock }: Context,
  subject: Subject,
  { before, status, since, propagatedAt }: StatusChange,
): Outcome {
  const now = clock.now();
  const slowAt = status.state === "Progressing" ? since + SLOW_MS : Infinity;
  for (const { type, code, message, isLasting } of statusEvents(
    before,
    status,
    now >= slowAt,
    subject.type?.kind,
  ))
    events.emit(subject, type, code, message, { isLasting });
  const renewAt = status.problems.length + status.holds.length > 0 ? now + RENEW_EVENTS_MS : Infinity;
  return { nextAt: Math.min(...[propagatedAt, slowAt, renewAt].filter((time) => time > now)) };
}

/** The member's backends, and the failures of the targets and cluster passes that affect them. */
function targetResultsOf(
  { ingresses, results, deployer }: Context,
  key: string,
  groupIds: readonly string[],
): { backends: BackendFacts[]; failures: Notice[] } {
  const failures: Notice[] = [];
  const backends: BackendFacts[] = [];
  const securityGroups = new Set<string | undefined>();
  let isWaitingOnCluster = false;
  for (const id of groupIds) {
    const {
      convergedAt = Infinity,
      readSince = 0,
      lacksBackendSecurityGroup,
    } = results.groupReports.get(id) ?? {};
    if (lacksBackendSecurityGroup) isWaitingOnCluster = true;
    for (const { arn, backend, askedBy, retiring, isChallenge, isStandby = false } of results.sourcesOfGroup(
      id,
    )) {
      if (retiring || !askedBy.includes(key)) continue;
      const report = results.targetsReports.get(arn);
      failures.push(...(report?.failures ?? []));
      for (const { group } of report?.access.grants ?? []) securityGroups.add(group);
      // cert-manager starts and deletes the pod of a challenge, which is no fault of an Ingress that it edits in place.
      if (isChallenge && !ingresses.get(key)?.ingress.isSolver) continue;
      const readAt = results.healthReadAt.get(arn) ?? 0;
      const known = report && readAt >= readSince ? deployer.knownHealth(arn) : undefined;
      // Until LBC has registered the first target, the backend's health is unknown, not bad.
      const awaitsLbc = known?.length === 0 && Boolean(report?.expectedOfLbc?.length);
      backends.push({
        name: `${backend.service}:${backend.port}`,
        targets: awaitsLbc ? undefined : known,
        idle: report?.idle ?? new Set(),
        isStandby,
        isAttached: readAt > convergedAt,
      });
    }
  }
  const ofCluster = results.clusterReport.failures.filter(
    (it) => isWaitingOnCluster || securityGroups.has(it.resource),
  );
  return { backends, failures: [...failures, ...ofCluster] };
}
