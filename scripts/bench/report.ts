import { table } from "../support/markdown.ts";
import type { Figures } from "./measure.ts";

export interface Result {
  readonly size: number;
  readonly albedo: Figures;
  readonly lbc: Figures | undefined;
}

const ROWS: readonly [name: Exclude<keyof Figures, "residentMb">, label: string, decimals: number][] = [
  ["deployCalls", "The first deploy: ELB calls", 0],
  ["deployPeakMb", "The first deploy: peak MB, unthrottled", 0],
  ["verifyCalls", "Verifying after a restart: ELB calls", 0],
  ["verifyWrites", "Verifying after a restart: writes", 0],
  ["verifySeconds", "Verifying after a restart: seconds, unthrottled", 1],
  ["verifyCpuSeconds", "Verifying after a restart: CPU seconds", 1],
  ["pathCalls", "One path added: ELB calls", 0],
  ["editAfterRestartSeconds", "An edit just after a restart: seconds to reach AWS", 1],
  ["idleCpuPercent", "Idle: % of a core", 1],
  ["backgroundCpuPercent", "Background work: % of a core", 1],
  ["backgroundCallsPerSecond", "Background work: ELB calls a second", 2],
  ["registerMedianMs", "EndpointSlice to RegisterTargets: median ms", 0],
  ["registerP99Ms", "EndpointSlice to RegisterTargets: p99 ms", 0],
  ["churnCpuPercent", "Under churn: % of a core", 1],
  ["throttledCalls", "Calls that AWS throttled", 0],
  ["peakMb", "Peak memory: MB", 0],
];

/** A Markdown table. */
export function report({ size, albedo, lbc }: Result): string {
  const rows = ROWS.map(([name, label, decimals]) => {
    const ours = [label, albedo[name].toFixed(decimals)];
    if (!lbc) return ours;
    return [
      ...ours,
      lbc[name].toFixed(decimals),
      albedo[name] > 0 ? (lbc[name] / albedo[name]).toFixed(1) : "-",
    ];
  });
  const memory = albedo.residentMb.map((megabytes) => megabytes.toFixed(0)).join(", ");
  return [
    table([`${size} Ingresses`, "Albedo", ...(lbc ? ["LBC", "LBC / Albedo"] : [])], rows),
    `Albedo's memory after each minute of churn, in MB: ${memory}`,
  ].join("\n\n");
}
