// The status of each member of an ALB: an Ingress, or a Gateway, a ListenerSet, a listener or a route.
import type { Deployer, StackPlan } from "@albedo/deployer";
import * as model from "@albedo/model";
import type { Snapshot } from "@albedo/preview";
import { pick } from "es-toolkit";
import { isUnresolved } from "../desired/words.ts";
import { conditionsForParents, conditionsIn, reportedIn } from "./conditions.ts";
import { healthOf } from "./health.ts";
import { reportedStatus, type ReportedStatus } from "./reported.ts";

export interface MemberStatus extends Pick<ReportedStatus, "problems" | "holds"> {
  /** As the controller reports it. Unknown if it has not reported on this version. */
  readonly state: ReportedStatus["state"] | "Unknown";
  readonly backends: Readonly<Record<string, model.BackendStatus>>;
  /** Present if its TLS Secrets are imported. `arn` and `expires` are absent until the first import. */
  readonly imports?: readonly { readonly secret: string; readonly arn?: string; readonly expires?: string }[];
}

export interface IngressStatus extends MemberStatus {
  readonly ingress: string;
}

export interface ObjectStatus extends MemberStatus {
  /** Such as `HTTPRoute shop/web`. */
  readonly object: string;
  /** Present if this is the status of one listener of the object. */
  readonly listener?: Readonly<{
    name: string;
    protocol: string;
    port: number;
    hostname?: string;
    routes: number;
  }>;
}

export interface Reader {
  readonly planned: StackPlan;
  readonly snapshot: Snapshot;
  readonly deployer: Deployer;
}

/** One row of a Gateway's status. */
export interface GatewayMember {
  readonly id: string;
  readonly object: model.Gateway | model.ListenerSet | model.GatewayRoute;
  readonly listener?: model.GatewayGroup["listeners"][number];
}

export function membersOfGateway({
  id,
  gateway,
  sets,
  listeners,
  routes,
}: model.GatewayGroup): GatewayMember[] {
  return [
    ...[gateway, ...sets.map(({ set }) => set)].flatMap((object) => [
      { id: object === gateway ? id : model.idOfGatewayObject(object), object },
      ...listeners
        .filter(({ declaredBy }) => declaredBy === object)
        .map((listener) => ({ id: listener.member, object, listener })),
    ]),
    ...routes.map(({ route }) => ({ id: model.idOfGatewayObject(route), object: route })),
  ];
}

export async function ingressStatus(ingress: model.Ingress, reader: Reader): Promise<IngressStatus> {
  const key = model.keyOf(ingress);
  const own = await plannedStatus(key, reader.planned.build.diagnostics, reader);
  const reported = reportedStatus(reader.snapshot.ingresses.get(key)?.status);
  const isCurrent = reported && model.isCurrentStatus(reported, ingress);
  return { ingress: key, ...own, ...(isCurrent && pick(reported, ["state", "problems", "holds"])) };
}

/** Conditions have no room for warnings, tokens or health. Those come from this command's own plan. */
export function objectStatuses(
  members: readonly GatewayMember[],
  group: model.GatewayGroup,
  reader: Reader,
): Promise<ObjectStatus[]> {
  const diagnostics = model.gatewayDiagnostics(group, reader.planned.build.diagnostics);
  const parentIds = new Set(
    [group.gateway, ...group.sets.map(({ set }) => set)].map(model.idOfGatewayObject),
  );
  const statusOf = async ({ id, object, listener }: GatewayMember): Promise<ObjectStatus> => {
    const own = await plannedStatus(id, diagnostics, reader);
    const { status } = reader.snapshot.gateways.get(model.idOfGatewayObject(object)) ?? {};
    const conditions =
      "rules" in object
        ? conditionsForParents(status, object.namespace, parentIds)
        : conditionsIn(status, listener?.name);
    const { state, reason } = reportedIn(conditions, object.generation);
    // Only the controller knows of a failed AWS call, or of a change in progress.
    const known = [...diagnostics.filter(({ ingress }) => ingress === id), ...own.holds];
    const news = reason && !known.some(({ message }) => reason.message.includes(message)) ? [reason] : [];
    const routes = group.routes.filter(({ parents }) =>
      parents.some((it) => it.listeners.includes(id)),
    ).length;
    return {
      object: model.describeObject(object),
      listener: listener && { ...pick(listener, ["name", "protocol", "port", "hostname"]), routes },
      ...own,
      state: state === "Ready" && isFailing(own) ? "Degraded" : state,
      ...(state === "Held"
        ? { holds: own.holds.length > 0 ? own.holds : news.map(({ message }) => ({ message })) }
        : { problems: [...own.problems, ...news] }),
    };
  };
  return Promise.all(members.map(statusOf));
}

/** Health is read from AWS, so it can be newer than the reported state. */
export function isFailing({ backends }: Pick<MemberStatus, "backends">): boolean {
  return Object.values(backends).some(({ health }) => health === "Degraded" || health === "Unhealthy");
}

async function plannedStatus(
  id: string,
  diagnostics: readonly model.Diagnostic[],
  { planned: { targetSources, build }, snapshot, deployer }: Reader,
): Promise<MemberStatus> {
  const sources = targetSources.filter((it) => !it.retiring && !isUnresolved(it) && it.askedBy.includes(id));
  const healths = await Promise.all(
    sources.map(async (source) => {
      const [name, health] = await healthOf(source, snapshot, deployer);
      const { namespace } = source.backend;
      return [namespace === model.namespaceOf(id) ? name : `${namespace}/${name}`, health] as const;
    }),
  );
  const imports = build.accepted[id]?.tls?.secrets.map((secret) => {
    const [current] = snapshot.importRecords.get(secret)?.certificates ?? [];
    return { secret, ...(current && { arn: current.arn, expires: model.timeText(current.notAfter) }) };
  });
  return {
    state: "Unknown",
    backends: Object.fromEntries(healths.toSorted(([a], [b]) => model.compare(a, b))),
    ...(imports && { imports }),
    problems: diagnostics
      .filter((it) => it.ingress === id)
      .map((it) => ({ code: it.code, message: model.formatDiagnostic(it) })),
    holds: build.holds.filter((it) => it.ingress === id).map((it) => pick(it, ["token", "message"])),
  };
}
