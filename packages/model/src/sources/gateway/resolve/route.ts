// The version of one route, and whether its recorded version stays instead.

import { sumBy, uniqBy } from "es-toolkit";
import { keyOfMatch } from "../../../routing/matches.ts";
import { groupBy } from "../../../spec/collections.ts";
import type { DeclaredTargetGroup, Route } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { quote } from "../../../spec/text.ts";
import type { Expects } from "../../../stack/expectations.ts";
import type { Resolved } from "../../../stack/source.ts";
import { isOpen, isServerError } from "../../../stack/blockers.ts";
import { kubernetesHost } from "../../common/conditions.ts";
import { Report } from "../../common/report.ts";
import { declared } from "../../ingress/annotations/read.ts";
import { SHARE_HOSTS } from "../../ingress/annotations/rows/hosts.ts";
import { checkObject } from "../annotations.ts";
import { asksForLogin } from "../configuration/rule.ts";
import { UNSUPPORTED } from "../fields.ts";
import { intersect } from "../hostnames.ts";
import { describe, idOf, type GatewayRoute } from "../objects.ts";
import {
  attachedListeners,
  hostsByPort,
  listenerFor,
  takesHostsFrom,
  type ChildRoute,
  type PortHosts,
} from "../parents.ts";
import { findRuleConfiguration } from "../routes/references.ts";
import { rulesOf } from "../routes/rules.ts";
import { ORDER, settingsFrom, type GatewayVersion } from "../version.ts";
import { certificatesOfRoute } from "./certificates.ts";
import { NO_ROUTES, type ChildContext } from "./context.ts";
import { buildRule, type BuiltRule } from "./route-rules.ts";

/** The ports and hosts of the listeners that the route is attached to, and that have a certificate if they need one. */
export function placesOf(child: ChildRoute, { group, settings, versionOf }: ChildContext): PortHosts[] {
  return hostsByPort(child, group.listeners, {
    isServed: (listener) => !versionOf(listener)?.opensNoPort,
    takesHosts: takesHostsFrom(child.route, settings, group.gateway),
  });
}

/** `tooLarge` is present if the route is not to be read at all. */
export function resolveRoute(
  child: ChildRoute,
  recorded: GatewayVersion | undefined,
  context: ChildContext & { readonly expects: Expects },
  tooLarge: Problem | undefined,
): Resolved {
  const { route } = child;
  const member = idOf(route);
  const report = new Report(member);
  const own = {
    member,
    uid: route.uid,
    order: ORDER.route,
    generation: route.generation,
    opensNoPort: true,
  } as const;
  const empty = { ...own, settings: {}, ports: [], ...NO_ROUTES };
  if (tooLarge) {
    report.error(tooLarge);
    const draft = { ...empty, ...(recorded && closedForNewLogin(route, recorded, context)) };
    return { draft, diagnostics: report.diagnostics };
  }

  checkObject(route, report);
  for (const problem of hostnameProblems(route)) report.error(problem);
  for (const problem of hostsOfOtherListeners(child, context)) report.warn(problem);
  const places = placesOf(child, context).map(withValidHosts);
  const seeker = { member, recorded, field: ["spec", "hostnames"], report };
  const certificates = certificatesOfRoute(places, seeker, context);
  const isValid = report.errorCodes.size === 0;
  const [lowestPort] = places;
  if (!lowestPort)
    return { draft: empty, candidate: isValid ? empty : undefined, diagnostics: report.diagnostics };

  const ofRules = { ...context, route, lowestPort };
  const built = rulesOf(route).map((rule, at) => buildRule(rule, at, places, ofRules, report));
  const routes = built.flatMap((it) => it.routes);
  const targetGroups = built.flatMap((it) => it.targetGroups);
  const clash = clashAmong(targetGroups);
  if (clash) report.error(clash);
  const invalid = built.filter((it) => it.isInvalid);
  const isAll = built.length > 0 && built.every((it) => it.isServedNowhere);
  const sharesHosts = declared(SHARE_HOSTS, [route.annotations]);
  const unmanagedAttributes = declared("albedo.ingress/unmanaged-attributes", [route.annotations]);
  const candidate: GatewayVersion = {
    ...own,
    settings: settingsFrom({ unmanagedAttributes }),
    ...certificates,
    ports: routes.length > 0 ? places.map(({ port, protocol }) => ({ port, protocol })) : [],
    ...(sharesHosts?.length && { sharesHosts }),
    rules: routes.map(({ lacksLogin: _, ...it }) => it),
    targetGroups: uniqBy(targetGroups, ({ id }) => id),
    ...((invalid.length > 0 || isAll) && { dropped: { rules: invalid.length, isAll } }),
  };
  const rules = routes.map(({ lacksLogin, ...it }) =>
    lacksLogin ? { ...it, authentication: "unavailable" as const } : it,
  );
  return {
    draft: { ...candidate, rules },
    candidate: isValid && !clash && !fallsBack(recorded, candidate, invalid) ? candidate : undefined,
    diagnostics: report.diagnostics,
  };
}

/** The matches of a route that is too large are not read. So if more of them ask for a login than before, any may be meant. */
function closedForNewLogin(
  route: GatewayRoute,
  { ports, rules }: GatewayVersion,
  { group }: ChildContext,
): Pick<GatewayVersion, "ports" | "rules"> | undefined {
  const asked = sumBy(rulesOf(route), (rule) => {
    const found = findRuleConfiguration(rule, route, group);
    return found && "spec" in found && asksForLogin(found) ? rule.matchCount : 0;
  });
  const guarded = rules.filter((it) => !isOpen(it));
  if (asked <= uniqBy(guarded, ({ field }) => field.join()).length) return undefined;
  return { ports, rules: rules.map((it) => (isOpen(it) ? { ...it, authentication: "unavailable" } : it)) };
}

/** The recorded version stays if the new one has more invalid rules, or if one of those would end a match that works. */
function fallsBack(
  recorded: GatewayVersion | undefined,
  candidate: GatewayVersion,
  invalid: readonly BuiltRule[],
): boolean {
  if (invalid.length === 0 || !recorded?.rules.length || recorded.dropped?.isAll) return false;
  if (invalid.length > (recorded.dropped?.rules ?? 0)) return true;
  const keysOf = (routes: readonly Route[]): string[] => routes.map((it) => keyOfMatch(it.conditions));
  const workingIn = ({ rules }: GatewayVersion): Set<string> =>
    new Set(keysOf(rules.filter((it) => !isServerError(it))));
  const [before, after] = [workingIn(recorded), workingIn(candidate)];
  return keysOf(invalid.flatMap(({ routes }) => routes)).some((key) => before.has(key) && !after.has(key));
}

/** An id joins namespaces and names with hyphens, and a TargetGroupConfiguration can give many backends one name. */
function clashAmong(targetGroups: readonly DeclaredTargetGroup[]): Problem | undefined {
  const serviceOf = ({ backend }: DeclaredTargetGroup): string => `${backend.namespace}/${backend.service}`;
  const distinct = uniqBy(targetGroups, (it) => `${it.id} ${serviceOf(it)}`);
  for (const key of ["id", "name"] as const) {
    const [one, other] =
      [...groupBy(distinct, (it) => it[key]).values()].find(({ length }) => length > 1) ?? [];
    if (!one || !other) continue;
    return {
      code: "TargetGroupConflict",
      field: ["spec", "rules"],
      message: `The backends ${serviceOf(one)}:${one.backend.port} and ${serviceOf(other)}:${other.backend.port} both get the target group ${key} ${one[key]}.`,
      fix:
        key === "id"
          ? "Rename one of the Services, or give it a route of its own."
          : "Remove targetGroupName from the TargetGroupConfiguration, or give each backend a name of its own.",
    };
  }
  return undefined;
}

/** The API gives a host's requests to the most specific listener, even if no route is attached to that one. */
function hostsOfOtherListeners(
  { route, parents }: ChildRoute,
  { group: { gateway, listeners }, settings }: ChildContext,
): Problem[] {
  const attached = attachedListeners(parents, listeners);
  const takesHosts = takesHostsFrom(route, settings, gateway);
  return route.hostnames.flatMap((host, at) => {
    const taker = attached
      .filter(({ hostname }) => intersect(hostname, [host]).includes(host))
      .map(({ port }) => listenerFor(listeners, port, host, (it) => attached.includes(it) || takesHosts(it)))
      .find((it) => it && !attached.includes(it));
    if (!taker) return [];
    return {
      code: "UnusedField",
      field: ["spec", "hostnames", at],
      message: `On port ${taker.port}, the requests for ${quote(host)} go to listener ${taker.name} of ${describe(taker.declaredBy)}, to which this route is not attached.`,
      fix: "Attach the route to that listener, or remove the hostname.",
    };
  });
}

function hostnameProblems({ hostnames }: GatewayRoute): Problem[] {
  return hostnames.flatMap((hostname, at) => {
    const parsed = kubernetesHost(hostname);
    if ("value" in parsed) return [];
    return [
      {
        code: UNSUPPORTED,
        field: ["spec", "hostnames", at],
        message: `This field is wrong: ${parsed.error}.`,
        fix: parsed.fix ?? "",
      },
    ];
  });
}

/** The draft of a route with a bad hostname still tells which paths of its other hosts need a login. */
function withValidHosts(place: PortHosts): PortHosts {
  return {
    ...place,
    hosts: new Map(
      [...place.hosts].filter(([host]) => host === undefined || "value" in kubernetesHost(host)),
    ),
  };
}
