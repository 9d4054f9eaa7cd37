import type { AlbSpec } from "@albedo/model";
import { compact, countBy, partition, sumBy, uniq } from "es-toolkit";
import type { Desired, IngressReason, ObjectReason } from "../desired/alb.ts";
import { DEFAULT_QUOTAS, NEARLY_FULL } from "../desired/quotas.ts";
import { answerWords, LEFT_TO_OWNER, listenerName, matchWords, stepsBefore } from "../desired/words.ts";
import { isRoute, titleOf } from "../output/names.ts";
import { noteCounts } from "../output/notes.ts";
import {
  abridged,
  bold,
  counted,
  cyan,
  dim,
  indented,
  joined,
  paragraphs,
  red,
  table,
  titled,
  yellow,
  type Text,
} from "../output/text.ts";
import {
  KNOWN_AT_DEPLOY,
  type AlbReport,
  type Askers,
  type ListenerReport,
  type TargetGroupReport,
} from "./report.ts";

export function albLines(alb: AlbReport, spec: AlbSpec): Text[] {
  const body = paragraphs([
    summaryOf(alb),
    ...alb.listeners.map((listener) =>
      listenerLines(listener, spec, alb.gateway !== undefined || alb.ingresses.length > 1),
    ),
    alb.targetGroups.length === 0 ? [] : backendLines(alb.targetGroups),
  ]);
  const kind = alb.attachment
    ? `attached by ${alb.attachment.object}`
    : `${alb.scheme}, ${alb.ipAddressType}`;
  return [[bold(`ALB ${titleOf(alb.group)}`), `  ${kind}`], ...indented(body)];
}

export function ignoredLines({ ignored, ignoredObjects = [] }: Desired): Text[] {
  return remarkLines("Not Albedo's", [...ignored, ...ignoredObjects]);
}

const ASSUMED_SERVICES = "Services not in the files, assumed to exist";
export const ASSUMED =
  "Assumed to be Albedo's because of ALB annotations, and checked without class parameters";

export function assumedLines({ assumed, assumedObjects = [] }: Desired): Text[] {
  return paragraphs([remarkLines(ASSUMED, assumed), remarkLines("Assumed", assumedObjects)]);
}

function remarkLines(heading: string, remarks: readonly (IngressReason | ObjectReason)[]): Text[] {
  return titled(
    heading,
    table(remarks.map((it) => ["ingress" in it ? it.ingress : it.object, dim(it.reason)])),
  );
}

export function totals({ albs, notes }: Desired): Text {
  const [gateways, groups] = partition(albs, ({ gateway }) => gateway !== undefined);
  const ingresses = sumBy(groups, ({ spec }) => spec.loadBalancer.askedBy.length);
  const routes = uniq(gateways.flatMap(({ spec }) => spec.loadBalancer.askedBy.filter(isRoute)));
  const users = compact([
    ingresses > 0 && counted(ingresses, "Ingress"),
    gateways.length > 0 && `${counted(gateways.length, "Gateway")} with ${counted(routes.length, "route")}`,
  ]);
  const served = compact([counted(albs.length, "ALB"), users.join(" and ")]).join(" for ");
  return [bold(served), ": ", noteCounts(notes), "."];
}

function askerWords({ object, ingresses, ingress = "" }: Askers): string {
  return object ?? abridged(ingresses ?? [ingress]);
}

/** Each label's values, one a line. A label that has none is left out. */
function facts(values: Readonly<Record<string, readonly Text[]>>): Text[] {
  return table(
    Object.entries(values).flatMap(([label, lines]) =>
      lines.map((line, index) => [
        dim(index === 0 ? label : ""),
        line === KNOWN_AT_DEPLOY ? dim(line) : line,
      ]),
    ),
  );
}

function pairs(map: Readonly<Record<string, string>>): string[] {
  return Object.entries(map).map(([key, value]) => `${key} = ${value}`);
}

/** For a setting that is absent, off or on. */
function setting(value: string | number | boolean | null | undefined): string[] {
  return value === undefined ? [] : [value === true ? "on" : String(value || "off")];
}

function summaryOf(alb: AlbReport): Text[] {
  const { ingresses, routes, subnets, quotas } = alb;
  const namedGroups = alb.securityGroups.flatMap((each) => (typeof each === "string" ? [] : each.id));
  return facts({
    Ingresses: compact([abridged(ingresses)]),
    Routes: routes ? [abridged(routes) || "none"] : [],
    Name: [alb.name],
    Subnets: typeof subnets === "string" ? [subnets] : compact([subnets.join(", ")]),
    "Security groups": compact([namedGroups.join(", ")]),
    "Web ACL": setting(alb.webAcl),
    Shield: setting(alb.shield),
    "Capacity units": setting(alb.capacityUnits),
    "IPAM pool": setting(alb.ipamPool),
    "Customer pool": setting(alb.customerOwnedIpv4Pool),
    Compaction: setting(alb.isCompacted),
    Attributes: pairs(alb.attributes),
    Tags: pairs(alb.tags),
    "Quota use": [joined(quotas.filter(({ used }) => used > 0).map(quotaWords), ", ")],
  });
}

function quotaWords({ name, used, defaultLimit }: AlbReport["quotas"][number]): Text {
  const words = `${used} of ${defaultLimit} ${DEFAULT_QUOTAS[name].noun}`;
  return used > defaultLimit ? red(words) : used >= defaultLimit * NEARLY_FULL ? yellow(words) : words;
}

function listenerLines(listener: ListenerReport, spec: AlbSpec, isShared: boolean): Text[] {
  const { sources, rules, defaultActions, mutualAuthentication: mutual } = listener;
  const outcome = (rule: Parameters<typeof stepsBefore>[0]): Text => [
    dim("→ "),
    joined([...stepsBefore(rule), answerWords(rule.actions, spec)], ", then "),
  ];
  const rows = rules.map((rule, index) => {
    const { hosts, rest } = matchWords(rule.conditions);
    const position = dim(String(index + 1).padStart(String(rules.length).length));
    return [position, hosts, rest, outcome(rule), ...(isShared ? [dim(`from ${askerWords(rule)}`)] : [])];
  });
  const fallback = spec.attachment ? dim(`→ ${LEFT_TO_OWNER}`) : outcome({ actions: defaultActions });
  return [
    [bold(listenerName(listener)), sources ? `  open to ${sources.join(", ") || "nobody"}` : ""],
    ...indented([
      ...facts({
        Listeners: (listener.gatewayListeners ?? []).map(({ name, object, hostname }) => [
          name,
          hostname ? ` for ${hostname}` : "",
          object.startsWith("ListenerSet") ? dim(`  of ${object}`) : "",
        ]),
        Certificates: listener.certificates ?? [],
        "TLS policy": setting(listener.sslPolicy),
        "Mutual TLS": setting(
          mutual?.mode === "verify" ? `verify against ${mutual.trustStore}` : mutual?.mode,
        ),
        Attributes: pairs(listener.attributes),
      }),
      ...(rules.length === 0
        ? [["every request  ", fallback]]
        : table([...rows, ["", dim("otherwise"), "", fallback]])),
    ]),
  ];
}

function backendLines(groups: readonly TargetGroupReport[]): Text[] {
  const uses = countBy(groups, ({ backend }) => backend);
  const [heading = "", ...rows] = table([
    [bold("Backend"), ...["Targets", "Protocol", "Port", "Health check"].map((title) => dim(title))],
    ...groups.map(({ backend, targetType, protocol, protocolVersion, port, healthCheck }) => [
      ["  ", cyan(backend)],
      targetType,
      protocolVersion === "HTTP1" ? protocol : `${protocolVersion} over ${protocol}`,
      port === KNOWN_AT_DEPLOY ? dim(port) : String(port),
      healthCheckWords(healthCheck, protocol),
    ]),
  ]);
  const absent = groups.filter(({ isServiceInFiles }) => !isServiceInFiles);
  const services = uniq(absent.map(({ backend }) => backend.replace(/:.*/, "")));
  return [
    heading,
    ...groups.flatMap((group, index) => [
      rows[index] ?? "",
      ...indented(
        [
          uses[group.backend] !== 1 && dim(`for ${group.object ?? `Ingress ${askerWords(group)}`}`),
          ...detailsOf(group),
        ],
        2,
      ),
    ]),
    ...indented([services.length > 0 && dim(`${ASSUMED_SERVICES}: ${abridged(services)}`)]),
  ];
}

function healthCheckWords(check: TargetGroupReport["healthCheck"], usual: string): string {
  const { protocol, path, port, intervalSeconds, successCodes } = check;
  const where = compact([protocol !== usual && protocol, path, port !== "traffic-port" && `on port ${port}`]);
  return `${where.join(" ")} every ${intervalSeconds} s, expects ${successCodes}`;
}

function detailsOf({ nodeLabels, controlPort, multiCluster, attributes }: TargetGroupReport): string[] {
  return [
    ...pairs(nodeLabels).map((label) => `only nodes with ${label}`),
    ...(controlPort === undefined ? [] : [`control port ${controlPort}`]),
    ...(multiCluster ? ["shared with other clusters"] : []),
    ...pairs(attributes),
  ];
}
