import { equal } from "@albedo/deployer";
import { kindOfMember, parseStatus } from "@albedo/model";
import type { GroupReport } from "../state/results.ts";
import type { Context, Outcome } from "./context.ts";
import { gatewayStatusPass } from "./gateway-status.ts";
import { emitStatusEvents, memberStatusOf } from "./member-status.ts";

export function statusPass(context: Context, key: string): Promise<Outcome> {
  return kindOfMember(key) === "Ingress" ? ingressStatusPass(context, key) : gatewayStatusPass(context, key);
}

/** Writes what the other passes found about one Ingress to its status annotation and its Events. */
async function ingressStatusPass(context: Context, key: string): Promise<Outcome> {
  const { ingresses, ingressWriter, results, clock } = context;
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

  const { status, propagatedAt } = memberStatusOf(context, key, groupIds, reports, version);
  const last = results.ingressStates.get(key);
  const since = last?.state === status.state ? last.since : clock.now();
  results.ingressStates.set(key, { state: status.state, since });

  const text = JSON.stringify(status);
  const current = ingressWriter.currentStatus(watched.ingress, watched.status);
  const outcome = emitStatusEvents(context, watched, {
    before: parseStatus(current),
    status,
    since,
    propagatedAt,
  });
  const wakesLbc = reports.some(({ isLbcs, pending }) => isLbcs && pending.has(key));
  if (text !== current) await ingressWriter.writeStatus(watched.ingress, text, watched.status, wakesLbc);
  return outcome;
}
