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

function patternsMayOverlap(one: string, other: string): boolean {
  const [ours, theirs] = [endsOf(one), endsOf(other)];
  const fits = (text: string, { head, tail }: Ends): boolean => text.startsWith(head) && text.endsWith(tail);
  if (!ours) return theirs ? fits(one, theirs) : one === other;
  if (!theirs) return fits(other, ours);
  return (
    (ours.head.startsWith(theirs.head) || theirs.head.startsWith(ours.head)) &&
    (ours.tail.endsWith(theirs.tail) || theirs.tail.endsWith(ours.tail))
  );
}

/** What every match of a pattern begins and ends with. */
interface Ends {
  readonly head: string;
  readonly tail: string;
}

/** Undefined for a pattern without wildcards. */
function endsOf(pattern: string): Ends | undefined {
  const [head = "", ...rest] = pattern.split(/[*?]/);
  const tail = rest.at(-1);
  return tail === undefined ? undefined : { head, tail };
}
