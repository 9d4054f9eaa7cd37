// The rules that the members in force put on a listener, without those that LBC drops around redirects.

import { memoize, sum } from "es-toolkit";
import { rememberWeakly } from "../spec/collections.ts";
import { isRanked, type Contribution, type Route } from "../spec/contribution.ts";
import { namespaceOf } from "../spec/member.ts";
import { isHttps } from "../spec/ports.ts";
import { isLoop, Redirects } from "../routing/redirects.ts";
import { partsOf } from "../routing/split.ts";
import type { MemberId } from "../spec/alb.ts";
import { hostsOf } from "./attached/hosts.ts";
import type { Listener } from "./merge.ts";

export interface OwnedRoute extends Route {
  readonly member: MemberId;
}

export interface KeptRules {
  readonly version: Contribution;
  readonly rules: readonly Route[];
  /** `redirect` is the earlier rule that takes its requests. It is absent for a rule that would redirect to itself. */
  readonly dropped: readonly { readonly route: Route; readonly redirect?: OwnedRoute }[];
}

/** In group order. */
export const keptRulesOn = rememberWeakly((listener: Listener): readonly KeptRules[] => {
  if (listener.redirectPort !== undefined)
    return listener.members.filter((it) => it.isChallenge).map(keptWhole);
  // Where hosts are owned, one namespace's redirect must not make another's rule disappear.
  const redirectsOf = memoize((_namespace: string) => new Redirects<OwnedRoute>());
  return listener.members.map((version) => {
    // No redirect takes the requests of a challenge, and LBC drops no rule where ranks decide the order.
    if (version.isChallenge || isRanked(version)) return keptWhole(version);
    const redirects = redirectsOf(listener.hosts ? namespaceOf(version.member) : "");
    const rules: Route[] = [];
    const dropped: KeptRules["dropped"][number][] = [];
    for (const route of version.rules) {
      // Admission refuses such a route, but a version may have been recorded before its stack was attached.
      if (listener.attached && hostsOf(route.conditions).length === 0) continue;
      // LBC's test also drops rules that are not covered, and a closed path must not fall through.
      const isClosed = isHttps(listener) && route.authentication === "unavailable";
      const redirect = isClosed ? undefined : redirects.shadowing(route);
      if (isLoop(route, listener)) dropped.push({ route });
      else if (redirect) dropped.push({ route, redirect });
      else {
        rules.push(route);
        if (!isClosed && route.action.type === "redirect")
          redirects.add({ ...route, member: version.member });
      }
    }
    return { version, rules, dropped };
  });
});

function keptWhole(version: Contribution): KeptRules {
  return { version, rules: version.rules, dropped: [] };
}

/** The ALB rules that these routes take on one listener. */
export function ruleCount(routes: readonly Route[]): number {
  return sum(routes.map(({ conditions }) => partsOf(conditions).length));
}
