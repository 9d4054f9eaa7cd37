// The rules of one route, as far as they can be read without any other object.

import { once, uniqBy } from "es-toolkit";
import { rememberWeakly } from "../../../spec/collections.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { integer, portNumber } from "../../../spec/syntax.ts";
import { anyText, fields, listOf, optional, scalar, someText, type Shape } from "../../common/json.ts";
import { fieldAt, forbidden, impossible, read, unread, UNSUPPORTED, withDefault } from "../fields.ts";
import type { GatewayRoute, RouteKind } from "../objects.ts";
import { filter, loginHintsIn, type Filter, type LoginHints } from "./filters.ts";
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

interface Findings {
  readonly errors: readonly Problem[];
  readonly warnings: readonly Problem[];
}

export interface RouteRule extends Findings {
  readonly field: Problem["field"];
  readonly matchCount: number;
  /** Gives those that an ALB can have. Checking a regular expression is slow, so matches are read only when needed. */
  readonly readMatches: () => Findings & { readonly matches: readonly PlacedMatch[] };
  readonly filters: readonly Placed<Filter>[];
  readonly backends: readonly BackendReference[];
  /** Present if the rule has errors. */
  readonly loginHints?: LoginHints;
}

export type PlacedMatch = Placed<RuleMatch>;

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
  // These two have defaults, so even an empty one asks for something.
  retry: optional(impossible("retry requests", "Remove it.")),
  sessionPersistence: optional(
    impossible(
      "keep sessions for one rule in this way",
      "Remove it, and set the attribute stickiness.enabled in a TargetGroupConfiguration.",
    ),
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

/** Reads the fields of one rule one by one, so that a rule with a bad filter still has its matches. */
class RuleReader implements Findings {
  readonly errors: Problem[] = [];
  readonly warnings: Problem[] = [];
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  one<T>(shape: Shape<T>, value: unknown, at = ""): T | undefined {
    const reading = read(shape, value, { code: UNSUPPORTED, path: this.#path + at });
    if (reading.error) this.errors.push(reading.error);
    else this.warnings.push(...reading.warnings);
    return reading.value;
  }

  each<T extends object>(shape: Shape<T>, values: readonly unknown[], name: string): Placed<T>[] {
    return values.flatMap((value, index) => {
      const at = `.${name}[${index}]`;
      const item = this.one(shape, value, at);
      return item ? [{ ...item, field: fieldAt(this.#path + at), index }] : [];
    });
  }
}

function ruleOf(written: unknown, path: string, { kind, namespace }: GatewayRoute): RouteRule {
  const reader = new RuleReader(path);
  const rule = reader.one(parts, written);
  for (const name of ["timeouts", "retry", "sessionPersistence"] as const)
    reader.one(IMPOSSIBLE[name], rule?.[name], `.${name}`);
  const filters = reader.each(filter, rule?.filters ?? [], "filters");
  const backends = reader.each(backend, rule?.backendRefs ?? [], "backendRefs");
  for (const it of backends) reader.one(backendFilters, it.filters, `.backendRefs[${it.index}].filters`);
  const errors = [...reader.errors, ...misfits(filters, kind)];
  const allFilters = [rule?.filters ?? [], ...backends.map((it) => it.filters ?? [])].flat();
  const matches = rule?.matches.length === 0 ? [{}] : (rule?.matches ?? []);
  return {
    field: fieldAt(path),
    matchCount: matches.length,
    readMatches: once(() => matchesOf(matches, filters, path, kind)),
    filters,
    backends: backends.map(({ filters: _, index: _at, ...it }) => ({
      ...it,
      namespace: it.namespace ?? namespace,
    })),
    errors,
    warnings: reader.warnings,
    ...(errors.length > 0 && { loginHints: loginHintsIn(allFilters) }),
  };
}

function matchesOf(
  written: readonly unknown[],
  filters: RouteRule["filters"],
  path: string,
  kind: RouteKind,
): ReturnType<RouteRule["readMatches"]> {
  const reader = new RuleReader(path);
  const matches = reader.each(MATCHES[kind], written, "matches");
  const { errors, warnings } = reader;
  const replacing = filters.find(({ newPrefix }) => newPrefix !== undefined);
  if (replacing && kind === "HTTPRoute" && matches.some(({ prefix }) => prefix === undefined)) {
    errors.push({
      code: UNSUPPORTED,
      field: replacing.field,
      message: "ReplacePrefixMatch needs each match of its rule to have a path of the type PathPrefix.",
      fix: "Use PathPrefix, or use ReplaceFullPath.",
    });
  }
  return { matches, errors, warnings };
}

/** A rule takes one ExtensionRef, and one redirect or rewrite. */
function misfits(filters: RouteRule["filters"], kind: RouteKind): Problem[] {
  const extension = filters.find(({ configuration }) => configuration);
  const routing = filters.find(({ configuration }) => !configuration);
  return filters.flatMap((it): Problem[] => {
    const { field, type, configuration } = it;
    if (kind === "GRPCRoute" && !configuration)
      return [{ code: UNSUPPORTED, field, message: `A GRPCRoute has no filter ${type}.`, fix: "Remove it." }];
    const first = configuration ? extension : routing;
    if (it === first) return [];
    const message = `A rule cannot have this ${type} filter beside its ${first?.type} filter.`;
    return [{ code: "IncompatibleFilters", field, message, fix: "Keep one of them." }];
  });
}
