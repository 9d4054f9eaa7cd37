import { patternsMayOverlap } from "@albedo/model";
import type { WireCondition } from "./wire.ts";

/** False only if no request can match both. Regexes, and conditions other than host and path, count as matching all. */
export function mayOverlap(left: readonly WireCondition[], right: readonly WireCondition[]): boolean {
  return (["host-header", "path-pattern"] as const).every((field) => {
    const [ours, theirs] = [patternsOf(left, field), patternsOf(right, field)];
    return ours.some((one) => theirs.some((other) => patternsMayOverlap(one, other)));
  });
}

function patternsOf(conditions: readonly WireCondition[], field: string): string[] {
  const condition = conditions.find(({ Field }) => Field === field);
  const { Values = [] } = condition?.HostHeaderConfig ?? condition?.PathPatternConfig ?? condition ?? {};
  if (Values.length === 0) return ["*"];
  return field === "host-header" ? Values.map((host) => host.toLowerCase()) : Values;
}
