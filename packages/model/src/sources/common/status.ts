// A member's state and the reasons for it, and the Events that repeat them.

import { groupBy, rememberWeakly, uniqueBy } from "../../spec/collections.ts";
import { formatDiagnostic, type Diagnostic, type Hold } from "../../spec/diagnostic.ts";
import { AWAITS_CERTIFICATE, IMPORT_FAILED, UNUSABLE_SECRET } from "../../spec/imports.ts";
import { visible } from "../../spec/text.ts";
import { CHALLENGE_WAITING } from "../../stack/challenges.ts";
import {
  backendStatus,
  healthProblem,
  type BackendFacts,
  type BackendStatus,
} from "../../targets/backend-health.ts";

export const states = ["Ready", "Progressing", "Degraded", "Held", "Invalid"] as const;
export type State = (typeof states)[number];

type Problem = Pick<Diagnostic, "code" | "message">;

/** Health checks in Flux match the start of the annotation, so `state` and `observedGeneration` must stay first. */
export interface Status {
  readonly state: State;
  readonly observedGeneration: number;
  /** The checksum of the annotations that were seen. Release 0.1.0 wrote none. */
  readonly observedAnnotations?: number;
  readonly backends: Readonly<Record<string, BackendStatus>>;
  readonly problems: readonly Problem[];
  readonly holds: readonly { readonly token?: string; readonly message: string }[];
}

/** What is known of a status that was written earlier. */
export type SeenStatus = Omit<Status, "problems" | "holds">;

export interface MemberVersion {
  readonly uid: string;
  readonly generation: number;
  /** The checksum of the annotations, because editing one does not raise the generation. */
  readonly annotations: number;
}

/** A problem of some members of a group. An empty `askedBy` means all of them. */
type GroupProblem = Problem & { readonly askedBy: readonly string[] };

/** How far a group's ALB has got, and what is in the way. */
export interface GroupProgress {
  /** The version of each member that was planned. */
  readonly seen: ReadonlyMap<string, MemberVersion>;
  readonly diagnostics: readonly Diagnostic[];
  readonly holds: readonly Hold[];
  readonly failures: readonly GroupProblem[];
  readonly delays: readonly GroupProblem[];
  /** What the plan is waiting for. */
  readonly notices: readonly GroupProblem[];
  /** For each member whose own changes are not finished, the reason. */
  readonly pending: ReadonlyMap<string, string>;
  /** When the ALB was first seen active with nothing left to do (monotonic ms). */
  readonly convergedAt: number | undefined;
}

export interface StatusInput {
  readonly version: MemberVersion;
  /** One for each group that the member belongs to. */
  readonly reports: readonly GroupProgress[];
  readonly backends: readonly BackendFacts[];
  /** The failures to register the member's targets, or to open their security groups. */
  readonly failures: readonly Problem[];
  /** A change to the member's rules may not have reached every node of the ALB yet. */
  readonly isPropagating: boolean;
}

const IN_PROGRESS = "InProgress";
/** Problems that are part of a normal change, so their Events are not Warnings. */
const NORMAL_CODES = new Set([IN_PROGRESS, "Staged", "Retiring", AWAITS_CERTIFICATE]);
const MOST_PROBLEMS_LISTED = 20;
/** Warnings that mean a path is answering 503, or a certificate is missing or not being renewed. */
const OUTAGE_CODES = new Set([
  "ServiceNotFound",
  "ActionNotFound",
  "BackendNotFound",
  "InvalidKind",
  "RefNotPermitted",
  "InvalidCertificateRef",
  UNUSABLE_SECRET,
  IMPORT_FAILED,
]);

const byMember = rememberWeakly((all: readonly { readonly ingress: string }[]) =>
  groupBy(all, ({ ingress }) => ingress),
);

/** One member's diagnostics or holds. A stack may have thousands, and each member asks for its own. */
export function findingsOf<T extends { readonly ingress: string }>(
  member: string,
  all: readonly T[],
): readonly T[] {
  return (byMember(all).get(member) ?? []) as T[];
}

/** The state is the most serious one that has a reason. With no reason at all, the member is `Ready`. */
export function statusOf(key: string, input: StatusInput): Status {
  const { version, reports } = input;
  const concernsMember = ({ askedBy }: GroupProblem): boolean =>
    askedBy.length === 0 || askedBy.includes(key);
  const diagnostics = reports
    .flatMap((report) => findingsOf(key, report.diagnostics))
    .map((it) => ({ code: it.code, message: formatDiagnostic(it), isError: it.severity === "error" }));
  const delays = reports.flatMap((report) => report.delays).filter(concernsMember);
  const holds = [
    ...reports.flatMap((report) => findingsOf(key, report.holds)),
    ...delays.filter(({ code }) => code === "Held"),
  ].map((hold) => ({ token: "token" in hold ? hold.token : undefined, message: visible(hold.message) }));
  const backends = input.backends.map((facts) => ({ ...facts, status: backendStatus(facts) }));
  const serving = backends.filter(({ isStandby }) => !isStandby);
  const pending = reports.flatMap((report) => report.pending.get(key) ?? []);
  const awaited = diagnostics.filter(({ code }) => code === AWAITS_CERTIFICATE);
  const notices = reports.flatMap((report) => report.notices).filter(concernsMember);

  const errors = diagnostics.filter(({ isError }) => isError);
  const faults = [
    ...reports.flatMap((report) => report.failures).filter(concernsMember),
    ...input.failures,
    ...diagnostics.filter(({ code }) => OUTAGE_CODES.has(code)),
    // Until the member's own changes are made, its targets may fail for that reason alone.
    ...(pending.length + awaited.length > 0 ? [] : serving)
      .filter(({ status }) => status.health === "Degraded" || status.health === "Unhealthy")
      .map(({ name, status }) => healthProblem(name, status)),
  ];
  const waits = [
    ...pending,
    ...(diagnostics.some(({ code }) => code === CHALLENGE_WAITING)
      ? ["An HTTP-01 challenge is waiting."]
      : []),
    ...(input.isPropagating ? ["The change is reaching the ALB's nodes."] : []),
    ...serving
      .filter(({ status: { health, healthy, total } }) => health === "Unknown" || healthy < total)
      .map(({ name }) => `Waiting for the targets of ${name} to be healthy.`),
  ].map((message) => ({ code: IN_PROGRESS, message }));

  const reasons = { Invalid: errors, Held: holds, Degraded: faults, Progressing: [...awaited, ...waits] };
  const state =
    (["Invalid", "Held", "Degraded", "Progressing"] as const).find((it) => reasons[it].length > 0) ?? "Ready";
  // The reasons for the state come first, so that the limit on the list never cuts them off.
  const problems = [
    ...errors,
    ...faults,
    ...(state === "Progressing" ? reasons.Progressing : []),
    ...delays.filter(({ code }) => code === "Stuck"),
    ...notices,
    ...diagnostics,
  ].map(({ code, message }) => ({ code, message: visible(message) }));
  return {
    state,
    observedGeneration: version.generation,
    observedAnnotations: version.annotations,
    backends: Object.fromEntries(
      backends
        .map(({ name, status }) => [name, status] as const)
        .toSorted(([left], [right]) => (left < right ? -1 : 1)),
    ),
    problems: distinct(problems),
    holds: distinct(holds),
  };
}

function distinct<Item extends { readonly message: string }>(items: readonly Item[]): Item[] {
  return uniqueBy(items, ({ message }) => message).slice(0, MOST_PROBLEMS_LISTED);
}

export interface StatusEvent extends Problem {
  readonly type: "Normal" | "Warning";
  /** The Event describes a condition that goes on, so repeats are rate-limited. */
  readonly isLasting: boolean;
}

/**
 * `kubectl describe` truncates the status annotation, so everything in it is also sent as an Event.
 * Progress is reported only if it `isSlow`: a quick change needs no Event.
 */
export function statusEvents(
  before: SeenStatus | undefined,
  status: Status,
  isSlow: boolean,
  kind = "Ingress",
): StatusEvent[] {
  const events: StatusEvent[] = [];
  for (const [name, backend] of Object.entries(status.backends)) {
    const { health } = backend;
    if (health === "Unknown" || health === before?.backends[name]?.health) continue;
    const type = health === "Healthy" ? "Normal" : "Warning";
    events.push({ type, ...healthProblem(name, backend), isLasting: false });
  }
  // Events outlast their causes, so Ready tells a reader that the earlier Warnings no longer apply.
  if (status.state === "Ready" && before?.state !== "Ready")
    events.push({
      type: "Normal",
      code: "Ready",
      message: `The ALB serves this version of the ${kind}.`,
      isLasting: false,
    });
  for (const { code, message } of status.problems) {
    if (code === IN_PROGRESS && !isSlow) continue;
    events.push({ type: NORMAL_CODES.has(code) ? "Normal" : "Warning", code, message, isLasting: true });
  }
  for (const { message } of status.holds)
    events.push({ type: "Warning", code: "Held", message, isLasting: true });
  return events;
}
