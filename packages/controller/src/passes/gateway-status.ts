// The status pass for Gateway API objects and their configuration objects. The model decides what each status says.
import * as model from "@albedo/model";
import type { WatchedObject } from "../sources/gateway/objects.ts";
import type { GroupReport } from "../state/results.ts";
import type { Context, Outcome } from "./context.ts";
import { emitStatusEvents, memberStatusOf } from "./member-status.ts";

type Report = GroupReport & model.GatewayProgress;

/** `key` is `namespace/kind/name`. */
export async function gatewayStatusPass(context: Context, key: string): Promise<Outcome> {
  const { gateways, results } = context;
  const watched = gateways.get(key);
  // A listener's key leads to the object that declares it, which has a key of its own.
  if (!watched || model.idOfGatewayObject(watched.object) !== key) {
    for (const byMember of [results.reroutedAt, results.gatewayStatuses]) byMember.delete(key);
    return {};
  }
  const { object } = watched;
  if (object.kind === "GatewayClass") return classPass(context, { ...watched, object });
  if ("spec" in object) return configurationPass(context, { ...watched, object });
  if ("rules" in object) return routePass(context, { ...watched, object });
  return listenersPass(context, { ...watched, object });
}

async function classPass(context: Context, watched: WatchedObject<model.GatewayClass>): Promise<Outcome> {
  const { gateways, gatewayWriter, ingresses } = context;
  const { object } = watched;
  if (!model.isOwnClass(object)) return {};
  // Under --watch-namespace, a Gateway that this controller cannot see may be using the class.
  await keepWhileInUse(context, object, { mayRelease: ingresses.namespace === undefined || object.deleting });
  await gatewayWriter.editStatus<model.ClassStatus>(watched, (before) =>
    model.classStatusOf(object, gateways.configurations(), before, nowOf(context), ingresses.namespace),
  );
  return {};
}

async function configurationPass(
  context: Context,
  watched: WatchedObject<model.Configuration>,
): Promise<Outcome> {
  const { object } = watched;
  await keepWhileInUse(context, object, { mayRelease: true });
  const statuses = reportsOn(context, object).map(({ gateway }) =>
    gateway.ruleConfigurations.get(model.idOfGatewayObject(object)),
  );
  const status = statuses.find((it) => it?.observedGeneration === object.generation);
  await context.gatewayWriter.editStatus(watched, () => status);
  return {};
}

async function keepWhileInUse(
  { gateways, gatewayWriter }: Context,
  object: model.GatewayClass | model.Configuration,
  { mayRelease }: { readonly mayRelease: boolean },
): Promise<void> {
  const finalizers = [model.finalizerInUse(object)];
  const isInUse = gateways.groupsWith(model.idOfGatewayObject(object)).length > 0;
  if (isInUse && !object.deleting) await gatewayWriter.editMetadata(object, { add: finalizers });
  if (!isInUse && mayRelease) await gatewayWriter.editMetadata(object, { remove: finalizers });
}

async function listenersPass(
  context: Context,
  watched: WatchedObject<model.Gateway | model.ListenerSet>,
): Promise<Outcome> {
  const { object } = watched;
  const key = model.idOfGatewayObject(object);
  if (object.kind === "ListenerSet" && context.gateways.groupsWith(key).length === 0) {
    context.results.gatewayStatuses.delete(key);
    await context.gatewayWriter.editStatus<model.GatewayStatus>(watched, (before) =>
      model.detachedSetStatusOf(object, before, nowOf(context)),
    );
    return {};
  }
  const [report] = reportsOn(context, object).filter((it) => model.hasPlanned(it.gateway, object));
  if (!report) return {};
  const { id, gatewayClass, listeners } = report.gateway.group;
  if (gatewayClass && !model.isOwnClass(gatewayClass)) return {};
  const isChanged = await context.gatewayWriter.editStatus<model.GatewayStatus>(watched, (before) =>
    object.kind === "Gateway"
      ? model.gatewayStatusOf(report, before, nowOf(context))
      : model.listenerSetStatusOf(object, report, before, nowOf(context)),
  );
  const own = listeners.filter(({ declaredBy }) => declaredBy.uid === object.uid).map(({ member }) => member);
  const progress = model.asOneMember(report, id, object.kind === "Gateway" ? [id, ...own] : own);
  return announce(context, object, memberStatusOf(context, id, [], [progress]), isChanged);
}

async function routePass(context: Context, watched: WatchedObject<model.GatewayRoute>): Promise<Outcome> {
  const { gateways, gatewayWriter, ingresses, results } = context;
  const { object: route } = watched;
  const key = model.idOfGatewayObject(route);
  const reports = reportsOn(context, route).filter((it) => model.hasPlanned(it.gateway, route));
  const attached = reports.filter(({ gateway }) =>
    gateway.group.routes.some((it) => it.route.uid === route.uid && model.isRouteAttached(it)),
  );
  const ids = attached.map(({ gateway }) => gateway.group.id);
  const { status, propagatedAt, isPropagating } = memberStatusOf(context, key, ids, attached);
  const awaited = gateways
    .groupsWith(key)
    .filter(({ id }) => !reports.some(({ gateway }) => gateway.group.id === id));
  const isChanged = await gatewayWriter.editStatus<{ parents: readonly model.ParentStatus[] }>(
    watched,
    (before) => ({
      parents: model.routeParentsOf(
        route,
        { reports, awaited, watchNamespace: ingresses.namespace, isPropagating },
        before?.parents,
        nowOf(context),
      ),
    }),
  );
  if (attached.length > 0) return announce(context, route, { status, propagatedAt }, isChanged);
  results.gatewayStatuses.delete(key);
  return {};
}

/** Sends the Events. After a restart, a status that is as it was stored brings no news. */
function announce(
  context: Context,
  object: model.Gateway | model.ListenerSet | model.GatewayRoute,
  { status, propagatedAt }: { readonly status: model.Status; readonly propagatedAt: number },
  isChanged: boolean,
): Outcome {
  const { results, gatewayWriter, clock } = context;
  const key = model.idOfGatewayObject(object);
  const last = results.gatewayStatuses.get(key);
  const since = last?.status.state === status.state ? last.since : clock.now();
  results.gatewayStatuses.set(key, { status, since, kind: object.kind });
  const before = last?.status ?? (isChanged ? undefined : status);
  return emitStatusEvents(context, gatewayWriter.subjectOf(object), { before, status, since, propagatedAt });
}

function reportsOn({ gateways, results }: Context, object: WatchedObject["object"]): Report[] {
  return gateways
    .groupsWith(model.idOfGatewayObject(object))
    .map(({ id }) => results.groupReports.get(id))
    .filter((report): report is Report => report?.gateway !== undefined);
}

/** The API server stores no fraction of a second. */
function nowOf({ clock }: Context): string {
  return new Date(clock.now()).toISOString().replace(/\.\d+Z$/, "Z");
}
