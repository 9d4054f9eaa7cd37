import { partition, uniqBy } from "es-toolkit";
import type { BackendStatus } from "@albedo/model";
import { DEFAULT_QUOTAS, NEARLY_FULL, QUOTA_NAMES } from "../desired/quotas.ts";
import { labelOf } from "../output/names.ts";
import {
  bold,
  dim,
  green,
  magenta,
  paragraphs,
  red,
  table,
  titled,
  yellow,
  type Text,
} from "../output/text.ts";
import { resourceName, valueText } from "../plan/report.ts";
import { certificateRow } from "./certificates.ts";
import type { GroupStatus, Status } from "./gather.ts";
import type { MemberStatus, ObjectStatus } from "./members.ts";

const COLOURS: Readonly<Record<MemberStatus["state"] | BackendStatus["health"], (text: Text) => Text>> = {
  Ready: green,
  Healthy: green,
  Progressing: yellow,
  Degraded: yellow,
  Held: magenta,
  Invalid: red,
  Unhealthy: red,
  Unknown: dim,
};

export function statusLines({ groups, bindings }: Status): Text[] {
  const ingresses = groups.flatMap(({ id, ingresses: all }) => all.map((it) => ({ ...it, group: id })));
  const objects = groups.flatMap(({ gateway = "", objects: all = [] }) =>
    all.map((it) => ({ ...it, gateway })),
  );
  const [routes, parents] = partition(objects, ({ object }) => /^\w+Route /.test(object));
  const members = [
    ...ingresses.map((it) => ({ ...it, name: it.ingress })),
    ...objects.map((it) => ({
      ...it,
      name: it.listener ? `${it.object}, listener ${it.listener.name}` : it.object,
    })),
  ];
  const headed = (titles: readonly string[], rows: readonly Text[][]): Text[] =>
    rows.length > 0 ? table([titles.map((title) => dim(title)), ...rows]) : [];
  const about = (name: string, message: string): Text => {
    // A diagnostic about a Gateway API object starts with that object already.
    const object = `${name.split(",")[0]}, `;
    return [bold(name), ": ", message.startsWith(object) ? message.slice(object.length) : message];
  };
  const quotaTitles = QUOTA_NAMES.map((name) => DEFAULT_QUOTAS[name].noun.toUpperCase());
  return paragraphs([
    headed(["GROUP", "ALB", ...quotaTitles, "HOSTNAME"], groups.flatMap(groupRows)),
    headed(
      ["INGRESS", "GROUP", "STATE", "BACKEND", "TARGETS"],
      ingresses.flatMap((it) => backendRows([bold(it.ingress), it.group], it)),
    ),
    headed(["GATEWAY", "LISTENER", "STATE", "PORT", "ROUTES", "HOSTNAME"], parents.map(parentRow)),
    headed(
      ["ROUTE", "GATEWAY", "STATE", "BACKEND", "TARGETS"],
      routes.flatMap((it) => backendRows([bold(it.object), it.gateway], it)),
    ),
    headed(
      ["BINDING", "TARGET GROUP", "STATE", "BACKEND", "TARGETS"],
      bindings.flatMap((it) =>
        backendRows([bold(it.binding), it.targetGroup.split("/")[1] ?? it.targetGroup], it),
      ),
    ),
    headed(
      ["CERTIFICATE", "GROUP", "TYPE", "TIME LEFT", "ARN"],
      groups.flatMap(({ id, certificates = [] }) =>
        certificates.map((it) => certificateRow(labelOf(id), it)),
      ),
    ),
    titled(
      "Holds",
      members.flatMap(({ name, holds }) => holds.map(({ message }) => about(name, message))),
    ),
    titled("Problems", [
      ...members.flatMap(({ name, problems }) => problems.map(({ message }) => about(name, message))),
      ...bindings.flatMap(({ binding, problems }) => problems.map(({ message }) => about(binding, message))),
      ...groups.flatMap(({ id, driftErrors = [] }) =>
        driftErrors.map((message) => about(labelOf(id), `Some drift may not show. ${message}`)),
      ),
    ]),
    titled("Imported TLS Secrets", table(importRows(members))),
    titled("Drift: AWS differs from what Albedo deployed", groups.flatMap(driftLines)),
    [...members, ...bindings].some(({ state }) => state === "Unknown")
      ? [dim("Unknown: no Albedo controller has reported on this version of the object.")]
      : [],
  ]);
}

function parentRow({
  object,
  gateway,
  state,
  listener,
}: ObjectStatus & { readonly gateway: string }): Text[] {
  const set = object.startsWith("ListenerSet") ? object : undefined;
  if (!listener) return [bold(gateway), set ?? "-", COLOURS[state](state)];
  const { name, protocol, port, routes, hostname = "any" } = listener;
  return [
    gateway,
    set ? `${name} of ${set}` : name,
    COLOURS[state](state),
    `${protocol}:${port}`,
    String(routes),
    hostname,
  ];
}

function importRows(members: readonly Pick<MemberStatus, "imports">[]): Text[][] {
  const all = uniqBy(
    members.flatMap(({ imports = [] }) => imports),
    ({ secret }) => secret,
  );
  return all.map(({ secret, arn, expires }) =>
    arn ? [secret, `expires ${expires}`, dim(arn)] : [secret, yellow("not imported yet")],
  );
}

function driftLines({ id, drift = [] }: GroupStatus): Text[] {
  const rows = drift.map(({ kind, id: name, field = "", actual, expected }): Text[] => [
    resourceName(kind, name),
    field,
    expected === undefined
      ? [yellow("only in AWS: "), valueText(actual)]
      : actual === undefined
        ? [yellow("missing from AWS"), field && `: ${valueText(expected)}`]
        : [yellow("in AWS: "), valueText(actual), yellow("; wanted: "), valueText(expected)],
  ]);
  return titled(labelOf(id), table(rows));
}

function groupRows({ id, isOrphan, loadBalancers, quotas, drift = [] }: GroupStatus): Text[][] {
  const cells = (isCurrent: boolean): Text[] =>
    QUOTA_NAMES.map((name) => {
      const quota = isCurrent ? quotas[name] : undefined;
      if (quota?.limit === undefined) return String(quota?.used ?? "-");
      const text = `${quota.used}/${quota.limit}`;
      return quota.used >= quota.limit * NEARLY_FULL ? yellow(text) : text;
    });
  if (loadBalancers.length === 0)
    return [[bold(labelOf(id)), yellow(isOrphan ? "orphan" : "none"), ...cells(true), "-"]];
  return loadBalancers.map(({ state, hostname, isRetiring, isAttached }) => {
    const word = isOrphan ? "orphan" : isRetiring ? "retiring" : drift.length > 0 ? "drifted" : state;
    return [
      bold(labelOf(id)),
      (word === "active" ? green : yellow)(isAttached ? `${word}, attached` : word),
      ...cells(!isRetiring),
      hostname,
    ];
  });
}

function backendRows(
  lead: readonly [Text, Text],
  { state, backends }: Pick<MemberStatus, "state" | "backends">,
): Text[][] {
  const cells = Object.entries(backends).map(([name, { health, healthy, total, failing = [] }]): Text[] => [
    name,
    [
      COLOURS[health](`${healthy}/${total} healthy`),
      failing.length > 0 ? dim(`  ${failing.join(", ")}`) : "",
    ],
  ]);
  const [first = ["-", "-"], ...rest] = cells;
  return [[...lead, COLOURS[state](state), ...first], ...rest.map((row) => ["", "", "", ...row])];
}
