// Which ALB, listener and rule take a request, as plain data.
import * as model from "@albedo/model";
import type { Alb } from "../desired/alb.ts";
import {
  backendName,
  destinationsOf,
  listenerName,
  redirectTemplate,
  statusOf,
  type Destination,
} from "../desired/words.ts";
import { isIngress, isRoute, membersOf } from "../output/names.ts";
import type { Position } from "../output/notes.ts";
import type { CertificateReport } from "./certificates.ts";
import { gatewayListenerFor, likeliest } from "./choice.ts";
import { missesOf } from "./misses.ts";
import type { UrlRequest } from "./request.ts";

/** A rule, and the place that asked for it. The default rule has no position and no conditions. */
export interface RuleReport
  extends Partial<Position>, Pick<model.RuleSpec, "conditions" | "actions" | "transforms"> {
  readonly listener: string;
  /** From 1, in order of evaluation. */
  readonly position?: number;
  readonly ingress?: string;
  /** On a Gateway's ALB, in place of `ingress`. Such as `HTTPRoute shop/web`. */
  readonly object?: string;
  readonly field?: string;
  /** Present if it belongs to the owner of an attached ALB. The default rule has no priority. */
  readonly owner?: { readonly priority?: number };
}

/** The listener of a Gateway or a ListenerSet that gets a request, and where it is written. */
interface GatewayListenerReport extends Partial<Position> {
  readonly name: string;
  readonly object: string;
  readonly hostname?: string;
  readonly field: string;
}

type Outcome =
  | {
      readonly type: "forward";
      readonly destinations: readonly Destination[];
      /** The host and path that the backend receives, after rewrites. */
      readonly host: string;
      readonly path: string;
      /** Present if a backend's protocol version does not fit the request, which the ALB then answers with 464. */
      readonly mismatch?: string;
    }
  | { readonly type: "redirect"; readonly status: number; readonly location: string }
  | { readonly type: "fixed-response"; readonly status: number; readonly body?: string }
  /** No rule of Albedo's takes the request on an attached ALB, and the owner's rules are not known. */
  | { readonly type: "left-to-owner" }
  /** The request never reaches a rule. */
  | { readonly type: "unreachable"; readonly reason: string };

export interface Explanation {
  readonly group: string | null;
  readonly listener: Pick<model.ListenerSpec, "protocol" | "port"> | null;
  /** Present for an HTTPS listener. */
  readonly certificates?: readonly CertificateReport[];
  readonly rule: RuleReport | null;
  readonly ingress: string | null;
  /** These three are present on a Gateway's ALB. `gateway` is `namespace/name`. */
  readonly gateway?: string;
  readonly gatewayListener?: GatewayListenerReport | null;
  readonly route?: string | null;
  /** Present if host ownership keeps another namespace's rule or default backend from this request's host. */
  readonly ownership?: { readonly host: string; readonly owners: readonly string[] };
  readonly outcome: Outcome;
  /** Each `namespace/service:port` that may get the request. Empty when the ALB answers itself. */
  readonly backends: readonly string[];
  readonly nearMisses: readonly (RuleReport & { readonly reason: string })[];
  /** The other groups whose ALBs serve this host as well. Only DNS decides between them. */
  readonly otherGroups: readonly string[];
}

export type Locate = (origin: model.Origin) => Partial<Position>;

export function explain(albs: readonly Alb[], request: UrlRequest, locate: Locate): Explanation {
  const [alb, ...others] = likeliest(albs, request);
  const otherGroups = others.map(({ group }) => group);
  const ofGateway = alb?.gateway && {
    gateway: membersOf(alb.group, []).gateway,
    gatewayListener: null,
    route: null,
  };
  const unreachable = (reason: string, nearMisses: Explanation["nearMisses"] = []): Explanation => ({
    group: alb?.group ?? null,
    listener: null,
    rule: null,
    ingress: null,
    ...ofGateway,
    backends: [],
    outcome: { type: "unreachable", reason },
    nearMisses,
    otherGroups,
  });
  if (alb === undefined) return unreachable("There is no ALB.");

  const { spec, ownersPriorities } = alb;
  const lacksOwnersRules = spec.attachment !== undefined && !ownersPriorities;
  const report = (listener: model.ListenerSpec, rule?: model.RuleSpec): RuleReport => {
    const isOwners = spec.attachment !== undefined && (!rule || ownersPriorities?.has(rule));
    const origin = isOwners ? undefined : originOf(alb, listener, rule);
    const asker =
      origin &&
      (isIngress(origin.ingress)
        ? { ingress: origin.ingress }
        : { object: model.describeMember(origin.ingress) });
    return {
      listener: listenerName(listener),
      position: rule && listener.rules.indexOf(rule) + 1,
      ...(origin && { ...asker, field: model.formatField(origin.field), ...locate(origin) }),
      ...(isOwners && { owner: { priority: rule && ownersPriorities?.get(rule) } }),
      conditions: rule?.conditions ?? [],
      transforms: rule?.transforms,
      actions: rule?.actions ?? listener.defaultActions,
    };
  };
  const reportMisses = (listener?: model.ListenerSpec, winner?: model.RuleSpec): Explanation["nearMisses"] =>
    missesOf(spec, request, listener, winner).map((miss) => ({
      ...report(miss.listener, miss.rule),
      reason: miss.reason,
    }));

  const routing = model.route(spec, request);
  if (lacksOwnersRules && !routing?.rule) {
    const listener = routing ? { protocol: routing.listener.protocol, port: request.port } : null;
    return {
      ...unreachable("", reportMisses(routing?.listener)),
      listener,
      outcome: { type: "left-to-owner" },
    };
  }
  if (routing === undefined) {
    const reason = `Nothing listens on port ${request.port}. This ALB has ${spec.listeners.map(listenerName).join(" and ") || "no listener"}.`;
    return unreachable(reason, reportMisses());
  }
  const { protocol, port } = routing.listener;
  if (model.admits(spec, request) === false) {
    const sources = model.sourcesOn(spec, port)?.join(", ") || "nobody";
    return unreachable(`The security group drops ${request.sourceIp}. Port ${port} is open to ${sources}.`);
  }
  if (protocol !== request.protocol)
    return unreachable(`Port ${port} speaks ${protocol}, not ${request.protocol}.`);

  const rule = report(routing.listener, routing.rule);
  const outcome = outcomeOf(routing, alb, request);
  const own = gatewayListenerFor(alb, request);
  const destinations = outcome.type === "forward" ? outcome.destinations : [];
  return {
    group: alb.group,
    listener: { protocol, port },
    rule,
    ingress: rule.ingress ?? null,
    ...(ofGateway && {
      ...ofGateway,
      gatewayListener: own
        ? {
            name: own.name,
            object: model.describeObject(own.declaredBy),
            hostname: own.hostname,
            field: model.formatField(own.field),
            ...locate({ ingress: own.member, field: own.field }),
          }
        : null,
      route: (routing.rule?.askedBy.some(isRoute) && rule.object) || null,
    }),
    ownership: ownershipOf(routing, request, alb),
    outcome,
    backends: destinations.flatMap(({ backend, percent }) => (backend && percent > 0 ? [backend] : [])),
    nearMisses: reportMisses(routing.listener, routing.rule),
    otherGroups,
  };
}

function originOf(
  { accepted, gateway }: Alb,
  listener: model.ListenerSpec,
  rule?: model.RuleSpec,
): model.Origin | undefined {
  const own = gateway?.listeners.find(({ member }) => member === rule?.askedBy[0]);
  return own ? { ingress: own.member, field: own.field } : model.originOf(accepted, listener, rule);
}

/** A request that is not marked as gRPC may still be a gRPC call if it is a POST. */
function mismatchOf(
  destinations: readonly Destination[],
  spec: model.AlbSpec,
  { isGrpc, method }: UrlRequest,
): string | undefined {
  const versions = spec.targetGroups
    .filter(({ id }) => destinations.some(({ targetGroup, percent }) => targetGroup === id && percent > 0))
    .map(({ protocolVersion }) => protocolVersion);
  if (isGrpc && versions.includes("HTTP1"))
    return "The backend gets HTTP/1.1, so the ALB cannot pass a gRPC call to it.";
  return method !== "POST" && versions.includes("GRPC")
    ? "The backend takes only gRPC calls. To explain one, pass --grpc."
    : undefined;
}

function ownershipOf({ rule }: model.Routing, request: UrlRequest, { hosts }: Alb): Explanation["ownership"] {
  const owned = hosts?.isEnforced ? hosts.ofRequest(request.host) : undefined;
  if (!owned) return undefined;
  const { host, owners, claims, permitted } = owned;
  const hasOtherClaimant = claims.some(({ member }) => !permitted.has(model.namespaceOf(member)));
  return rule?.isForOwnedHost || hasOtherClaimant ? { host, owners } : undefined;
}

function outcomeOf(
  { listener, actions, request }: model.Routing,
  { spec, retiring = {} }: Alb,
  sent: UrlRequest,
): Outcome {
  const action = actions.at(-1);
  if (action?.type === "fixed-response")
    return { type: action.type, status: statusOf(action), body: action.body };
  if (action?.type !== "redirect")
    return {
      type: "forward",
      destinations: destinationsOf(actions, spec).map((destination) => {
        const old = retiring[destination.targetGroup];
        return old ? { ...destination, backend: backendName(old.backend) } : destination;
      }),
      host: request.host,
      path: request.path,
      mismatch: mismatchOf(destinationsOf(actions, spec), spec, sent),
    };

  const [path = "", ...query] = request.path.split("?");
  const kept: Readonly<Record<string, string>> = {
    protocol: listener.protocol.toLowerCase(),
    host: request.host.replace(/:\d+$/, ""),
    port: String(listener.port),
    path: path.slice(1),
    query: query.join("?"),
  };
  const location = redirectTemplate(action).replace(
    /#\{(\w+)\}/g,
    (whole, name: string) => kept[name] ?? whole,
  );
  return { type: action.type, status: statusOf(action), location: location.replace(/^([^?]*)\?$/, "$1") };
}
