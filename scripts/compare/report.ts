import type { Comparison } from "./compare.ts";
import type { Handover } from "./relay.ts";
import type { Difference } from "./snapshot.ts";

/** A rollback's writes are LBC's to choose, so only a stray request counts, and only in the documented one. */
export function hasPassed({ differences, takeover, rollback }: Comparison): boolean {
  const faults = [differences, takeover.writes, takeover.changes, takeover.misses, rollback.misses];
  return faults.every((list) => list.length === 0) && !takeover.overlapped && !rollback.overlapped;
}

export function report(comparison: Comparison): string {
  const { ingresses, resources, differences, takeover, rollback, bareRollback } = comparison;
  const kinds = resources.map((it) => /^(\w+(?: balancer| group)?)/.exec(it)?.[0] ?? it);
  return [
    `Deployment of ${ingresses} Ingresses`,
    ...indented([
      ...counted("resources compared", kinds, tally),
      ...counted("differences", differences, (all) => described(all, "LBC", "Albedo")),
    ]),
    "Takeover",
    ...indented(handoverLines(takeover, "changes to DNS names, priorities, rule tags or addresses")),
    "Rollback",
    ...indented(handoverLines(rollback, "changes other than to priorities")),
    "Rollback with no renumbering",
    ...indented(handoverLines(bareRollback, "changes other than to priorities")),
  ].join("\n");
}

function handoverLines(
  { writes, overlapped, changes, requests, misses }: Handover,
  changesTitle: string,
): string[] {
  const operations = writes.map(({ operation, error }) => (error ? `${operation} (${error})` : operation));
  return [
    `waited for the Lease: ${overlapped ? "no" : "yes"}`,
    ...counted("AWS writes", operations, tally),
    ...counted(changesTitle, changes, (all) => described(all, "before", "after")),
    ...counted(`requests that went astray, of ${requests}`, misses, tally),
  ];
}

export function counted<T>(
  title: string,
  items: readonly T[],
  detail: (items: readonly T[]) => string[],
): string[] {
  return [`${title}: ${items.length}`, ...indented(detail(items))];
}

export function tally(names: readonly string[]): string[] {
  return [...new Set(names)]
    .toSorted()
    .map((name) => `${String(names.filter((it) => it === name).length).padStart(3)} ${name}`);
}

export function described(differences: readonly Difference[], leftName: string, rightName: string): string[] {
  return differences.flatMap(({ resource, field, left = "absent", right = "absent" }) => [
    field ? `${resource}, ${field}` : resource,
    ...indented([
      `${leftName.padEnd(6)} ${less(left, right)}`,
      `${rightName.padEnd(6)} ${less(right, left)}`,
    ]),
  ]);
}

/** Of two lists, the items that both have are left out, unless only their order differs. */
function less(own: string, other: string): string {
  if (!own.startsWith("[") || !other.startsWith("[")) return own;
  const [mine = [], theirs = []] = [own, other].map((list) =>
    (JSON.parse(list) as unknown[]).map((item) => JSON.stringify(item)),
  );
  const rest = mine.filter((item) => !theirs.includes(item));
  if (rest.length === 0 && mine.length === theirs.length) return own;
  const shared = mine.length - rest.length;
  return `[${[...(shared > 0 ? [`${shared} in common`] : []), ...rest].join(", ")}]`;
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
