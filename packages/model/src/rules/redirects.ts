// LBC drops two kinds of rule around redirects. Dropping the same ones keeps a takeover from changing routes.

import type { Route } from "../contribution.ts";
import type { ListenPort } from "../ports.ts";
import type { Redirect } from "../spec.ts";
import { patternsIn } from "./matches.ts";

/** AWS refuses such a redirect, whatever it does to the query. */
export function goesNowhere(redirect: Redirect, listener: ListenPort): boolean {
  return staysOn(listener, redirect) && keeps(redirect.host, "#{host}") && keeps(redirect.path, "/#{path}");
}

/** Whether the rule redirects to a request that it would match again. */
export function isLoop({ conditions, action }: Route, listener: ListenPort): boolean {
  if (action.type !== "redirect") return false;
  const paths = patternsIn(conditions, "path-pattern");
  return (
    paths.regexes.length === 0 &&
    staysOn(listener, action) &&
    keeps(action.host?.toLowerCase(), "#{host}", ...patternsIn(conditions, "host-header").plain) &&
    keeps(action.path, "/#{path}", ...paths.plain) &&
    keeps(action.query, "#{query}")
  );
}

/** LBC's test, flaws included: it compares texts, and takes a regular expression for hosts as "any host". */
export function shadows(earlier: Route, later: Route): boolean {
  if (earlier.action.type !== "redirect") return false;
  if (earlier.conditions.some(({ field }) => field !== "host-header" && field !== "path-pattern"))
    return false;
  const hostsOf = ({ conditions }: Route): readonly string[] => patternsIn(conditions, "host-header").plain;
  const pathsOf = ({ conditions }: Route): readonly string[] =>
    Object.values(patternsIn(conditions, "path-pattern")).flat();
  return (
    includesAll(hostsOf(earlier), hostsOf(later)) &&
    (pathsOf(earlier).includes("/*") || includesAll(pathsOf(earlier), pathsOf(later)))
  );
}

/** An empty list stands for everything. */
function includesAll(wide: readonly string[], narrow: readonly string[]): boolean {
  return wide.length === 0 || (narrow.length > 0 && narrow.every((value) => wide.includes(value)));
}

function staysOn({ port, protocol }: ListenPort, redirect: Redirect): boolean {
  return keeps(redirect.port, "#{port}", String(port)) && keeps(redirect.protocol, "#{protocol}", protocol);
}

function keeps(part: string | undefined, ...same: readonly string[]): boolean {
  return part === undefined || same.includes(part);
}
