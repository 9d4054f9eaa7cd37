// Which of a listener's routes can match the requests of an owned host.

import { memoize } from "es-toolkit";
import { coversHost, hostValuesOf, ownableHost } from "../../routing/hosts.ts";
import { covers, type Match } from "../../routing/matches.ts";
import { compileRegex } from "../../routing/patterns.ts";
import { endsOfHost, endsOverlap, type Ends } from "../../routing/reach.ts";
import { append, withFields } from "../../spec/collections.ts";
import { namespaceOf } from "../../spec/member.ts";
import type { OwnedRoute } from "../kept-rules.ts";
import type { OwnedHost } from "./owners.ts";

/** One host value of a route. A route with no host has the value `*`. */
export interface HostValue {
  /** The route's index. */
  readonly at: number;
  readonly namespace: string;
  /** With `regex`, this is `*`: a tenant's own regular expression may match any host, if only with some port. */
  readonly pattern: string;
  readonly regex?: string;
  readonly ends: Ends;
  /** The host that the value names. */
  readonly named?: OwnedHost;
  /** The route has no other condition. */
  readonly takesAllPaths: boolean;
}

/** What trying a regular expression costs, if comparing two patterns costs 1. */
export const REGEX_STEPS = 50;

export class RouteIndex {
  /** The values that may match more than the host which they name, in order. */
  readonly wide: HostValue[] = [];
  readonly #naming = new Map<OwnedHost, HostValue[]>();
  readonly #compiled = memoize((source: string) => compileRegex(source, { ignoreCase: true }));

  constructor(routes: readonly OwnedRoute[], hosts: ReadonlyMap<string, OwnedHost>) {
    for (const [at, { member, conditions }] of routes.entries()) {
      const route = {
        at,
        namespace: namespaceOf(member),
        takesAllPaths: covers(withoutHosts(conditions), []),
      };
      const condition = conditions.find(({ field }) => field === "host-header");
      const { patterns, regexes } = condition ? hostValuesOf(condition) : { patterns: ["*"], regexes: [] };
      for (const regex of regexes)
        this.wide.push(withFields(route, { pattern: "*", regex, ends: endsOfHost("*") }));
      for (const pattern of patterns) {
        const owned = hosts.get(ownableHost(pattern) ?? "");
        // A blocker can have a wildcard that is wider than the strict one in force.
        const named = owned && coversHost(owned.pattern, pattern) ? owned : undefined;
        const value = withFields(route, { pattern, ends: endsOfHost(pattern), named });
        if (named) append(this.#naming, named, value);
        if (!named || !value.ends.isLiteral) this.wide.push(value);
      }
    }
  }

  /** In order. */
  naming(host: OwnedHost): readonly HostValue[] {
    return this.#naming.get(host) ?? [];
  }

  /** Whether a value's regular expression matches an exact host, as a browser would send it to this port. */
  matches({ regex = "" }: HostValue, { host }: OwnedHost, port: number): boolean {
    return [host, `${host}:${port}`].some((text) => this.#compiled(regex).matcher(text).find());
  }
}

export function withoutHosts(conditions: Match): Match {
  return conditions.filter(({ field }) => field !== "host-header");
}

/** Whether one of the `wide` values may match requests of the host. A value that names a more specific host has its own. */
export function mayReach({ named, ends }: HostValue, host: OwnedHost): boolean {
  return (named === undefined || named.rank < host.rank) && endsOverlap(ends, host.ends);
}

export function takesAllOf({ takesAllPaths, regex, pattern }: HostValue, host: OwnedHost): boolean {
  return takesAllPaths && regex === undefined && coversHost(pattern, host.pattern);
}
