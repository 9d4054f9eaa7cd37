// Keeps members from taking the requests of an attached ALB's owner. Every route must name its hosts, and may not
// share requests with a rule of the owner's that names the same host and comes after the range.

import { attempt } from "es-toolkit";
import { coversHost, hasWildcard, hostText } from "../../routing/hosts.ts";
import { intersect } from "../../routing/intersect.ts";
import { patternsIn, type Match } from "../../routing/matches.ts";
import { reachesOverlap, reachOf, reachOfPatterns } from "../../routing/reach.ts";
import { holds } from "../../routing/request.ts";
import { ATTACH, type Attached, type OwnersRule } from "../../spec/attachment.ts";
import type { Contribution, Route } from "../../spec/contribution.ts";
import type { Problem } from "../../spec/diagnostic.ts";
import { quote } from "../../spec/text.ts";
import { ownersListenerOn } from "./listeners.ts";

type Reason = Pick<Problem, "message" | "fix">;

export function hostsOf(conditions: Match): string[] {
  return patternsIn(conditions, "host-header").plain.map((host) => host.toLowerCase());
}

/** Why no member may serve these hosts, whatever the owner's rules are. */
export function hostProblem(conditions: Match, { attachment, alb }: Attached): Reason | undefined {
  const { object, allowedHosts } = attachment;
  const hosts = hostsOf(conditions);
  if (hosts.length === 0) {
    const hasRegex = patternsIn(conditions, "host-header").regexes.length > 0;
    return {
      message: `This path ${hasRegex ? "matches hosts by a regular expression" : "has no host"}, so it could take requests from the ALB's owner.`,
      fix: hasRegex ? "List the hosts instead." : "Give its rule a host.",
    };
  }
  const refused = hosts.find((host) =>
    allowedHosts
      ? !allowedHosts.some((it) => coversHost(it, host))
      : hasWildcard(host) || host === alb?.hostname,
  );
  if (refused === undefined) return undefined;
  return {
    message: allowedHosts
      ? `${object} allows only the hosts ${allowedHosts.join(", ")}, and not ${quote(hostText(refused))}.`
      : `The host ${quote(hostText(refused))} could take requests from the ALB's owner.`,
    fix: `Use another host, or have an operator list this one in the annotation ${ATTACH.allowedHosts} of ${object}.`,
  };
}

/**
 * A rule of the owner's that would lose requests to these conditions. A rule that names no host does not count: like
 * the default action, it gets what nobody else asks for. Nor does a host that `exempt` lists word for word.
 */
export function displacedRule(
  conditions: Match,
  port: number,
  { attachment, alb }: Attached,
  exempt = attachment.allowedHosts,
): OwnersRule | undefined {
  const { range, rules = [] } = ownersListenerOn(alb, port) ?? {};
  const hosts = hostsOf(conditions).filter((host) => hasWildcard(host) || !exempt?.includes(host));
  if (!range || "error" in range || hosts.length === 0) return undefined;
  const reach = reachOfPatterns(hosts, patternsIn(conditions, "path-pattern").plain);
  return rules.find(({ priority, conditions: theirs }) => {
    const named = theirs.find(({ field }) => field === "host-header");
    if (priority < range.value.first || !named || !reachesOverlap(reach, reachOf(theirs))) return false;
    // A reach takes a regular expression to match every host, so a plain host is tried against the expression itself.
    const mayMatch = (host: string): boolean =>
      hasWildcard(host) || attempt(() => holds(named, { port, host, path: "/" }))[1] !== false;
    return hosts.some(mayMatch);
  });
}

/**
 * A refused version's paths get blockers, which must not take the owner's requests either. A path that the member may
 * not have is cut down to the requests that its version in force already gets.
 */
export function confinedDraft(
  draft: Contribution,
  inForce: Contribution | undefined,
  attached: Attached,
): Contribution {
  const ports = [...draft.ports, ...(inForce?.ports ?? [])];
  const rules = draft.rules.flatMap((route): Route[] => {
    const { conditions } = route;
    if (
      !hostProblem(conditions, attached) &&
      !ports.some(({ port }) => displacedRule(conditions, port, attached))
    )
      return [route];
    const reach = reachOf(conditions);
    const shared = route.authentication
      ? inForce?.rules.filter((own) => reachesOverlap(reach, reachOf(own.conditions)))
      : [];
    return (shared ?? []).flatMap((own) => {
      const common = intersect(conditions, own.conditions);
      return common === "none"
        ? []
        : [{ ...route, conditions: common === "unknown" ? own.conditions : common }];
    });
  });
  return { ...draft, rules, defaultBackend: undefined };
}
