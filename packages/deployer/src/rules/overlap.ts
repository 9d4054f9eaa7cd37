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

// Whatever matches a pattern begins with the text before its first wildcard, and ends with that after its last.
function patternsMayOverlap(one: string, other: string): boolean {
  const [ours, theirs] = [one.split(/[*?]/), other.split(/[*?]/)];
  const fits = (outer: string[], inner: string[]): boolean =>
    (outer[0] ?? "").startsWith(inner[0] ?? "") && (outer.at(-1) ?? "").endsWith(inner.at(-1) ?? "");
  if (ours.length === 1) return theirs.length === 1 ? one === other : fits(ours, theirs);
  if (theirs.length === 1) return fits(theirs, ours);
  const [head = "", otherHead = "", tail = "", otherTail = ""] = [
    ours[0],
    theirs[0],
    ours.at(-1),
    theirs.at(-1),
  ];
  return (
    (head.startsWith(otherHead) || otherHead.startsWith(head)) &&
    (tail.endsWith(otherTail) || otherTail.endsWith(tail))
  );
}
