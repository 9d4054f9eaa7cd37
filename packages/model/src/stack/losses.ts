// What the clients of an ALB would lose if it went from one spec to another. It is for a warning, so it may name too much.

import { uniq } from "es-toolkit";
import { overlapsWith } from "../routing/intersect.ts";
import { describeMatch } from "../routing/matches.ts";
import { sourcesOn } from "../routing/request.ts";
import type { AlbSpec, ListenerSpec, RuleSpec } from "../spec/alb.ts";
import { lostGuards, type Access } from "./access.ts";

type Rule = Pick<RuleSpec, "conditions" | "actions">;

const REDIRECT = "the redirect to HTTPS";

/** Each as a noun phrase. */
export function lossesBetween(before: AlbSpec, after: AlbSpec): string[] {
  const isOpen = (spec: AlbSpec, { port }: ListenerSpec): boolean =>
    spec.listeners.some((it) => it.port === port);
  return uniq([
    ...lostGuards(accessIn(before), accessIn(after)).map(({ text }) => text),
    ...after.listeners.flatMap((now) =>
      // A new port is compared with all the old ones, since it may offer the same routes.
      before.listeners
        .filter(({ port }) => port === now.port || !isOpen(before, now))
        .flatMap((old) => lossesOn(old, now)),
    ),
    ...before.listeners.flatMap((old) => (isOpen(after, old) ? [] : `port ${old.port}`)),
  ]);
}

function accessIn(spec: AlbSpec): Access {
  const { scheme, webAcl, shield, securityGroups } = spec.loadBalancer;
  return {
    scheme,
    webAcl: webAcl ?? undefined,
    hasShield: shield === true,
    securityGroups: securityGroups.flatMap((it) => (typeof it === "object" ? it.id : [])),
    ports: spec.listeners.map((listener) => {
      const { port, protocol, sslPolicy, mutualAuthentication: mutualTls } = listener;
      const sources = sourcesOn(spec, port) ?? [];
      const rules = rulesOn(listener);
      return {
        port,
        protocol,
        sources: sources.includes("0.0.0.0/0") ? [] : sources,
        redirects: protocol === "HTTP" && rules.some(redirectsToHttps) && !rules.some(forwards),
        sslPolicy,
        trustStore: mutualTls?.mode === "verify" ? mutualTls.trustStore : undefined,
      };
    }),
  };
}

function lossesOn(before: ListenerSpec, after: ListenerSpec): string[] {
  const [oldRules, newRules] = [rulesOn(before), rulesOn(after)];
  const isSamePort = before.port === after.port;
  return oldRules.flatMap((old, position) => {
    const earlier = oldRules.slice(0, position).map(({ conditions }) => conditions);
    const { overlaps = [] } =
      isSamePort || hasLogin(old) ? overlapsWith(old.conditions, newRules, earlier) : {};
    // A new port that refuses a request takes nothing away.
    return overlaps.flatMap(({ old: now }) => ((isSamePort || forwards(now)) && lossOf(old, now)) || []);
  });
}

/** `now` gets some of the requests that `old` got. */
function lossOf(old: Rule, now: Rule): string | undefined {
  const requests = old.conditions.length > 0 ? describeMatch(old.conditions) : "requests that match no rule";
  const answer = old.actions.at(-1);
  if (!forwards(now)) {
    if (now.actions.at(-1)?.type !== "fixed-response") return undefined;
    return forwards(old) ? `the backend of ${requests}` : redirectsToHttps(old) ? REDIRECT : undefined;
  }
  if (hasLogin(old) && !hasLogin(now)) return `the login on ${requests}`;
  if (redirectsToHttps(old)) return REDIRECT;
  if (answer?.type === "fixed-response" && old.conditions.length > 0)
    return `the answer ${answer.statusCode} to ${requests}`;
  return limitsSources(old) && !limitsSources(now) ? `the limit of ${requests}` : undefined;
}

function rulesOn({ rules, defaultActions }: ListenerSpec): Rule[] {
  return [...rules, { conditions: [], actions: defaultActions }];
}

function forwards({ actions }: Rule): boolean {
  return actions.at(-1)?.type === "forward";
}

function redirectsToHttps({ actions }: Rule): boolean {
  return actions.some((it) => it.type === "redirect" && it.protocol === "HTTPS");
}

function hasLogin({ actions }: Rule): boolean {
  return actions.some((it) =>
    "onUnauthenticatedRequest" in it ? it.onUnauthenticatedRequest !== "allow" : it.type === "jwt-validation",
  );
}

function limitsSources({ conditions }: Rule): boolean {
  return conditions.some(({ field }) => field === "source-ip");
}
