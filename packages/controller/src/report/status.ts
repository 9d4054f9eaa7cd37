import { endpointKey, type Finding, type TargetHealth } from "@albedo/deployer";
import { formatDiagnostic } from "@albedo/model";
import type { GroupReport } from "../ledger.ts";

export const STATUS_ANNOTATION = "albedo.ingress/status";

export const states = ["Ready", "Progressing", "Degraded", "Held", "Invalid"] as const;
export type State = (typeof states)[number];

export interface BackendStatus {
  readonly health: "Healthy" | "Degraded" | "Unhealthy" | "Unknown";
  readonly healthy: number;
  readonly total: number;
  readonly failing?: readonly string[];
}

export interface Status {
  readonly state: State;
  readonly observedGeneration: number;
  readonly backends: Readonly<Record<string, BackendStatus>>;
  readonly problems: readonly { readonly code: string; readonly message: string }[];
  readonly holds: readonly { readonly token?: string; readonly message: string }[];
}

export interface BackendFacts {
  readonly name: string;
  /** Undefined until they have been read. */
  readonly targets: readonly TargetHealth[] | undefined;
  readonly idle: ReadonlySet<string>;
  /** Whether they were read after the rules were in place. Before that, `unused` is no fault. */
  readonly isAttached: boolean;
  /** It gets no requests, as a canary of weight 0, so nothing about it is a fault. */
  readonly isStandby: boolean;
}

const FAILING_NAMED = 5;
const PROBLEMS_NAMED = 20;
/** Warnings that mean a path is answering 503. */
const OUTAGE_CODES = new Set(["ServiceNotFound", "ActionNotFound"]);

export function backendStatus({ targets, idle, isAttached, isStandby }: BackendFacts): BackendStatus {
  if (!targets) return { health: "Unknown", healthy: 0, total: 0 };
  const counted = targets.filter(
    (target) => !target.state.endsWith("draining") && !idle.has(endpointKey(target)),
  );
  const healthy = counted.filter(({ state }) => state === "healthy").length;
  const failing = counted
    .filter(
      ({ state }) =>
        state !== "healthy" && state !== "initial" && ((isAttached && !isStandby) || state !== "unused"),
    )
    .map((target) => `${endpointKey(target)} ${target.reason ?? target.state}`)
    .toSorted();
  const counts = { healthy, total: counted.length };
  if (failing.length > 0) {
    return {
      health: healthy > 0 ? "Degraded" : "Unhealthy",
      ...counts,
      failing: failing.slice(0, FAILING_NAMED),
    };
  }
  return {
    health: healthy > 0 ? "Healthy" : counted.length === 0 && !isStandby ? "Unhealthy" : "Unknown",
    ...counts,
  };
}

export function statusOf(
  key: string,
  reports: readonly GroupReport[],
  backendFacts: readonly BackendFacts[],
  otherFailures: readonly Finding[],
): Status {
  const concernsIt = ({ askedBy }: Finding): boolean => askedBy.length === 0 || askedBy.includes(key);
  const diagnostics = reports
    .flatMap((report) => report.diagnostics)
    .filter(({ ingress }) => ingress === key);
  const failures = [...reports.flatMap((report) => report.failures).filter(concernsIt), ...otherFailures];
  const delays = reports.flatMap((report) => report.delays).filter(concernsIt);
  const notices = reports.flatMap((report) => report.notices).filter(concernsIt);
  const holds = [
    ...reports.flatMap((report) => report.holds).filter(({ ingress }) => ingress === key),
    ...delays.filter(({ code }) => code === "Held"),
  ].map((hold) => ({ token: "token" in hold ? hold.token : undefined, message: hold.message }));
  const problems = [
    ...diagnostics.map((diagnostic) => ({ code: diagnostic.code, message: formatDiagnostic(diagnostic) })),
    ...failures.map(({ code, message }) => ({ code, message })),
    ...delays.filter(({ code }) => code === "Stuck").map(({ code, message }) => ({ code, message })),
    ...notices.filter(({ code }) => code !== "Staged").map(({ code, message }) => ({ code, message })),
  ];
  const backends = backendFacts.map((facts) => [facts.name, backendStatus(facts)] as const);
  const carriers = backendFacts.filter(({ isStandby }) => !isStandby).map(backendStatus);
  const isPending = reports.some(({ pending }) => pending.has(key));

  const conditions: Record<Exclude<State, "Ready">, boolean> = {
    Invalid: diagnostics.some(({ severity }) => severity === "error"),
    Held: holds.length > 0,
    Degraded:
      failures.length > 0 ||
      diagnostics.some(({ code }) => OUTAGE_CODES.has(code)) ||
      (!isPending && carriers.some(({ health }) => health === "Degraded" || health === "Unhealthy")),
    Progressing:
      isPending || carriers.some(({ health, healthy, total }) => health === "Unknown" || healthy < total),
  };
  return {
    state:
      (["Invalid", "Held", "Degraded", "Progressing"] as const).find((state) => conditions[state]) ?? "Ready",
    observedGeneration: Math.min(...reports.map(({ seen }) => seen.get(key)?.generation ?? 0)),
    backends: Object.fromEntries(backends.toSorted(([left], [right]) => (left < right ? -1 : 1))),
    problems: distinct(problems),
    holds: distinct(holds),
  };
}

function distinct<Item extends { readonly message: string }>(items: readonly Item[]): Item[] {
  return [...new Map(items.map((item) => [item.message, item])).values()].slice(0, PROBLEMS_NAMED);
}

/** Anyone can edit an annotation, so anything unexpected reads as no status. */
export function parseStatus(
  text: string | undefined,
): Pick<Status, "backends" | "observedGeneration"> | undefined {
  try {
    const { backends, observedGeneration } = JSON.parse(text ?? "") as Status;
    return { backends: { ...backends }, observedGeneration };
  } catch {
    return undefined;
  }
}
