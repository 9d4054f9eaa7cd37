// DNS decides which ALB a request reaches. explain does not ask DNS, so it picks the likeliest ALB.
import {
  hasWildcard,
  holds,
  hostValuesOf,
  listenerFor,
  route,
  type GatewayGroup,
  type Request,
  type RuleSpec,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import type { Alb } from "../desired/alb.ts";
import type { UrlRequest } from "./request.ts";

type Criterion = (alb: Alb, request: UrlRequest) => boolean;

/** In order of importance: a later criterion only breaks a tie. */
const HOST_CRITERIA: readonly Criterion[] = [
  ({ hostnames }, { hostname }) => hostnames.includes(hostname),
  (alb, request) => rulesOf(alb).some((rule) => hostsIn(rule, request).some((host) => !hasWildcard(host))),
  (alb, request) => rulesOf(alb).some((rule) => hostsIn(rule, request).length > 0),
];

const REQUEST_CRITERIA: readonly Criterion[] = [
  ({ spec }, request) => hostsIn(route(spec, request)?.rule, request).length > 0,
  ({ spec }, request) => route(spec, request)?.rule !== undefined,
  ({ spec }, request) => route(spec, request)?.actions.at(-1)?.type === "forward",
  ({ spec }, request) => spec.listeners.some(({ port }) => route(spec, { ...request, port })?.rule),
  (alb, request) => gatewayListenerFor(alb, request)?.hostname !== undefined,
  ({ spec }, request) => route(spec, request) !== undefined,
];

/** The likeliest ALB first, then the others that DNS might point at. */
export function likeliest(albs: readonly Alb[], request: UrlRequest): readonly Alb[] {
  const narrowed = (left: readonly Alb[], criterion: Criterion): readonly Alb[] => {
    const showing = left.filter((alb) => criterion(alb, request));
    return showing.length > 0 ? showing : left;
  };
  const forHost = HOST_CRITERIA.reduce(narrowed, albs);
  const best = REQUEST_CRITERIA.reduce(narrowed, forHost);
  // If the host rules out no ALB, list only those that best match the request.
  return forHost === albs ? best : uniq([...best, ...forHost]);
}

/** The listener of the Gateway or of a ListenerSet that the request belongs to. */
export function gatewayListenerFor(
  { gateway }: Alb,
  { port, host }: Pick<Request, "port" | "host">,
): GatewayGroup["listeners"][number] | undefined {
  return gateway && listenerFor(gateway.listeners, port, host.replace(/:\d+$/, "").toLowerCase());
}

function rulesOf({ spec }: Alb): RuleSpec[] {
  return spec.listeners.flatMap(({ rules }) => rules);
}

/** The patterns and regular expressions of the rule's host condition, if the request meets it. */
function hostsIn(rule: RuleSpec | undefined, request: UrlRequest): string[] {
  return (rule?.conditions ?? [])
    .filter((each) => each.field === "host-header" && holds(each, request))
    .map(hostValuesOf)
    .flatMap(({ patterns, regexes }) => [...patterns, ...regexes]);
}
