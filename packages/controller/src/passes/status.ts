import { equal, type Notice } from "@albedo/deployer";
import { parseStatus, statusEvents, statusOf, type BackendFacts } from "@albedo/model";
import type { GroupReport } from "../state/results.ts";
import type { Context, Outcome } from "./context.ts";

/** Progress that takes longer than this gets Events. */
const SLOW_MS = 60_000;
/** Kubernetes deletes an Event an hour after its last update. */
const RENEW_EVENTS_MS = 30 * 60_000;

/** Writes what the other passes found about one Ingress to its status annotation and its Events. */
export async function statusPass(context: Context, key: string): Promise<Outcome> {
  const { ingresses, ingressWriter, results, events, settings, clock } = context;
  const watched = ingresses.get(key);
  const groupIds = ingresses.groupIdsOf(key);
  if (!watched || groupIds.length === 0 || ingresses.isReportedByOthers(key)) {
    for (const byIngress of [results.reroutedAt, results.ingressStates]) byIngress.delete(key);
    ingressWriter.forget(key);
    return {};
  }
  const reports = groupIds.flatMap((id) => results.groupReports.get(id) ?? []);
  const version = reports[0]?.seen.get(key);
  const agreeing = reports.filter(({ seen }) => equal(seen.get(key), version));
  // Some group has not reported on this version yet. Its report will wake this pass again.
  if (version?.uid !== watched.uid || agreeing.length < groupIds.length) return {};

  const isToldBy = ({ pending, diagnostics }: GroupReport): boolean =>
    pending.has(key) || diagnostics.some(({ ingress }) => ingress === key);
  if (reports.every((report) => report.isLbcs && !isToldBy(report))) {
    results.ingressStates.delete(key);
    await ingressWriter.removeStatus(watched.ingress, watched.status);
    return {};
  }

  const now = clock.now();
  const propagatedAt = (results.reroutedAt.get(key) ?? -Infinity) + settings.propagationDelayMs;
  const status = statusOf(key, {
    version,
    reports,
    ...targetResultsOf(context, key),
    isPropagating: now < propagatedAt,
  });
  const last = results.ingressStates.get(key);
  const since = last?.state === status.state ? last.since : now;
  results.ingressStates.set(key, { state: status.state, since });
  const slowAt = status.state === "Progressing" ? since + SLOW_MS : Infinity;

  const text = JSON.stringify(status);
  const current = ingressWriter.currentStatus(watched.ingress, watched.status);
  for (const { type, code, message, isLasting } of statusEvents(parseStatus(current), status, now >= slowAt))
    events.emit(watched, type, code, message, { isLasting });
  const wakesLbc = reports.some(({ isLbcs, pending }) => isLbcs && pending.has(key));
  if (text !== current) await ingressWriter.writeStatus(watched.ingress, text, watched.status, wakesLbc);
  const renewAt = status.problems.length + status.holds.length > 0 ? now + RENEW_EVENTS_MS : Infinity;
  return { nextAt: Math.min(...[propagatedAt, slowAt, renewAt].filter((time) => time > now)) };
}

/** The Ingress's backends, and the failures of the targets and cluster passes that affect them. */
function targetResultsOf(
  { ingresses, results, deployer }: Context,
  key: string,
): { backends: BackendFacts[]; failures: Notice[] } {
  const failures: Notice[] = [];
  const backends: BackendFacts[] = [];
  const securityGroups = new Set<string | undefined>();
  let isWaitingOnCluster = false;
  for (const id of ingresses.groupIdsOf(key)) {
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
