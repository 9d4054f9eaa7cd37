// The Gateway API's hostnames. `*.example.com` covers any number of labels, as it does on an ALB. Undefined covers all.

import type { Rank } from "../../spec/contribution.ts";

export type Hostname = string | undefined;

function covers(wide: Hostname, narrow: Hostname): boolean {
  if (wide === undefined || wide === narrow) return true;
  return wide.startsWith("*.") && (narrow?.endsWith(wide.slice(1)) ?? false);
}

/** The hosts that a route with these hostnames gets on a listener. */
export function intersect(listener: Hostname, hostnames: readonly string[]): Hostname[] {
  if (hostnames.length === 0) return [listener];
  return hostnames.flatMap((own): Hostname[] =>
    covers(listener, own) ? [own] : covers(own, listener) ? [listener] : [],
  );
}

/** Whether `intersect` gives any host. */
export function overlaps(listener: Hostname, hostnames: readonly string[]): boolean {
  return hostnames.length === 0 || hostnames.some((own) => covers(listener, own) || covers(own, listener));
}

/** Exact before wildcard before none, then more dots, then more characters. A host ranks before all that cover it. */
export function rankOfHost(host: Hostname): Rank {
  if (host === undefined) return [2, 0, 0];
  return [Number(host.startsWith("*")), descending(host.split(".").length), descending(host.length)];
}

/** For a rank in which the higher count goes first. JSON would turn -0 into 0. */
export function descending(count: number): number {
  return 0 - count;
}
