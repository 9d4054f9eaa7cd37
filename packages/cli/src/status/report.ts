import type { BackendStatus } from "@albedo/controller";
import { DEFAULT_QUOTAS, NEARLY_FULL, QUOTA_NAMES } from "../desired/quotas.ts";
import { table } from "../output/table.ts";
import { bold, dim, green, indented, magenta, paragraphs, red, yellow, type Text } from "../output/text.ts";
import type { GroupStatus, IngressStatus } from "./gather.ts";

const COLOURS: Readonly<Record<IngressStatus["state"] | BackendStatus["health"], (text: Text) => Text>> = {
  Ready: green,
  Healthy: green,
  Progressing: yellow,
  Degraded: yellow,
  Held: magenta,
  Invalid: red,
  Unhealthy: red,
  Unknown: dim,
};

export function statusLines(groups: readonly GroupStatus[]): Text[] {
  if (groups.length === 0) return ["No Ingress is Albedo's, and this cluster owns no ALB."];
  const ingresses = groups.flatMap(({ id, ingresses: members }) =>
    members.map((it) => ({ ...it, group: id })),
  );
  const headed = (titles: readonly string[], rows: readonly Text[][]): Text[] =>
    rows.length > 0 ? table([titles.map((title) => dim(title)), ...rows]) : [];
  const listed = (title: string, lines: readonly Text[]): Text[] =>
    lines.length > 0 ? [bold(title), ...indented(lines)] : [];
  const quotaTitles = QUOTA_NAMES.map((name) => DEFAULT_QUOTAS[name].noun.toUpperCase());
  return paragraphs([
    headed(["GROUP", "ALB", ...quotaTitles, "HOSTNAME"], groups.flatMap(groupRows)),
    headed(["INGRESS", "GROUP", "STATE", "BACKEND", "TARGETS"], ingresses.flatMap(ingressRows)),
    listed(
      "Holds",
      ingresses.flatMap(({ ingress, holds }) => holds.map(({ message }) => [bold(ingress), ": ", message])),
    ),
    listed(
      "Problems",
      ingresses.flatMap(({ ingress, problems }) =>
        problems.map(({ message }) => [bold(ingress), ": ", message]),
      ),
    ),
    ingresses.some(({ state }) => state === "Unknown")
      ? [dim("Unknown: no Albedo controller has reported on this version of the Ingress.")]
      : [],
  ]);
}

function groupRows({ id, isOrphan, loadBalancers, quotas }: GroupStatus): Text[][] {
  const cells = (isCurrent: boolean): Text[] =>
    QUOTA_NAMES.map((name) => {
      const quota = isCurrent ? quotas[name] : undefined;
      if (quota?.limit === undefined) return String(quota?.used ?? "-");
      const text = `${quota.used}/${quota.limit}`;
      return quota.used >= quota.limit * NEARLY_FULL ? yellow(text) : text;
    });
  if (loadBalancers.length === 0)
    return [[bold(id), yellow(isOrphan ? "orphan" : "none"), ...cells(true), "-"]];
  return loadBalancers.map(({ state, hostname, isRetiring }) => {
    const word = isOrphan ? "orphan" : isRetiring ? "retiring" : state;
    return [bold(id), (word === "active" ? green : yellow)(word), ...cells(!isRetiring), hostname];
  });
}

function ingressRows({
  ingress,
  group,
  state,
  backends,
}: IngressStatus & { readonly group: string }): Text[][] {
  const cells = Object.entries(backends).map(([name, { health, healthy, total, failing = [] }]): Text[] => [
    name,
    [
      COLOURS[health](`${healthy}/${total} healthy`),
      failing.length > 0 ? dim(`  ${failing.join(", ")}`) : "",
    ],
  ]);
  const [first = ["-", "-"], ...rest] = cells;
  return [
    [bold(ingress), group, COLOURS[state](state), ...first],
    ...rest.map((row) => ["", "", "", ...row]),
  ];
}
