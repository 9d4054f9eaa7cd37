// The rules of one route, as far as they can be read without any other object.

import { uniqBy } from "es-toolkit";
import { rememberWeakly } from "../../../spec/collections.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { integer, portNumber } from "../../../spec/syntax.ts";
import { anyText, fields, listOf, optional, scalar, someText, type Shape } from "../../common/json.ts";
import { fieldAt, forbidden, read, unread, UNSUPPORTED, withDefault } from "../fields.ts";
import type { GatewayRoute } from "../objects.ts";
import { filter, type Filter } from "./filters.ts";
import { MATCHES, type RuleMatch } from "./matches.ts";

type Placed<T> = T & { readonly field: Problem["field"]; readonly index: number };

export interface BackendReference {
  readonly field: Problem["field"];
  readonly group: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly port?: number;
  readonly weight: number;
}

export interface RouteRule {
  readonly field: Problem["field"];
  /** Those that an ALB can have. */
  readonly matches: readonly Placed<RuleMatch>[];
  readonly filters: readonly Placed<Filter>[];
  readonly backends: readonly BackendReference[];
  readonly errors: readonly Problem[];
  readonly warnings: readonly Problem[];
}

const items = withDefault(listOf(unread), []);

const parts = fields({
  name: unread,
  matches: items,
  filters: items,
  backendRefs: items,
  timeouts: unread,
  retry: unread,
  sessionPersistence: unread,
});

const IMPOSSIBLE = {
  timeouts: forbidden(
    "asks for timeouts of one rule, which an ALB does not have",
    "Remove it. The load balancer attribute idle_timeout.timeout_seconds sets one for the whole ALB.",
  ),
  retry: forbidden("asks for retries, which an ALB does not make"),
  sessionPersistence: forbidden(
    "asks for session persistence in a form that an ALB does not have",
    "Remove it, and set the attribute stickiness.enabled in a TargetGroupConfiguration.",
  ),
};

const backend = fields({
  group: withDefault(anyText, ""),
  kind: withDefault(someText, "Service"),
  namespace: optional(someText),
  name: someText,
  port: optional(scalar(portNumber)),
  weight: withDefault(scalar(integer(0, 1_000_000)), 1),
  filters: unread,
});

const backendFilters = forbidden(
  "has filters for one backend, which an ALB cannot apply",
  "Remove them, or give the backend a rule of its own and put them there.",
);

export const rulesOf = rememberWeakly((route: GatewayRoute): readonly RouteRule[] =>
  route.rules.map((rule, at) => ruleOf(rule, `spec.rules[${at}]`, route)),
);

/** The Services that the route names, whether or not it may use them. */
export const servicesOfRoute = rememberWeakly((route: GatewayRoute): readonly BackendReference[] =>
  uniqBy(
    rulesOf(route)
      .flatMap(({ backends }) => backends)
      .filter(isService),
    keyOf,
  ),
);

export function isService({ group, kind }: BackendReference): boolean {
  return group === "" && kind === "Service";
}

function ruleOf(written: unknown, path: string, route: GatewayRoute): RouteRule {
  const errors: Problem[] = [];
  const warnings: Problem[] = [];
  const attempt = <T>(shape: Shape<T>, value: unknown, at: string): T | undefined => {
    const reading = read(shape, value, { code: UNSUPPORTED, path: at });
    if (reading.error) errors.push(reading.error);
    else warnings.push(...reading.warnings);
    return reading.value;
  };
  // Each item is read alone, so that a rule with a bad filter still has its matches.
  const each = <T extends object>(shape: Shape<T>, values: readonly unknown[], name: string): Placed<T>[] =>
    values.flatMap((value, index) => {
      const at = `${path}.${name}[${index}]`;
      const item = attempt(shape, value, at);
      return item ? [{ ...item, field: fieldAt(at), index }] : [];
    });

  const field = fieldAt(path);
  const rule = attempt(parts, written, path);
  if (!rule) return { field, matches: [], filters: [], backends: [], errors, warnings };
  for (const name of ["timeouts", "retry", "sessionPersistence"] as const)
    attempt(IMPOSSIBLE[name], rule[name], `${path}.${name}`);
  const matches = each(MATCHES[route.kind], rule.matches.length > 0 ? rule.matches : [{}], "matches");
  const filters = each(filter, rule.filters, "filters");
  const backends = each(backend, rule.backendRefs, "backendRefs").map(({ filters: own, index, ...it }) => {
    attempt(backendFilters, own, `${path}.backendRefs[${index}].filters`);
    return { ...it, namespace: it.namespace ?? route.namespace };
  });
  errors.push(...misfits(filters, matches, route));
  return { field, matches, filters, backends, errors, warnings };
}

function misfits(
  filters: RouteRule["filters"],
  matches: RouteRule["matches"],
  route: GatewayRoute,
): Problem[] {
  const slotOf = ({ type }: Filter): string => (type === "ExtensionRef" ? type : "routing");
  return filters.flatMap((it, at): Problem[] => {
    const { field, type, newPrefix } = it;
    const earlier = filters.slice(0, at).find((other) => slotOf(other) === slotOf(it));
    if (earlier) {
      const message = `A rule cannot have this ${type} filter beside its ${earlier.type} filter.`;
      return [{ code: "IncompatibleFilters", field, message, fix: "Keep one of them." }];
    }
    if (route.kind === "GRPCRoute" && type !== "ExtensionRef")
      return [{ code: UNSUPPORTED, field, message: `A GRPCRoute has no filter ${type}.`, fix: "Remove it." }];
    if (newPrefix === undefined || matches.every(({ prefix }) => prefix !== undefined)) return [];
    const message = "ReplacePrefixMatch needs each match of its rule to have a path of the type PathPrefix.";
    return [{ code: UNSUPPORTED, field, message, fix: "Use PathPrefix, or use ReplaceFullPath." }];
  });
}
