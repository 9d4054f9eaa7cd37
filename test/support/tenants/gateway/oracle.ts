// What the monitor must know of the Gateway API. ../allowed.ts has the same for Ingresses.
import { settingPassed } from "../allowed.ts";
import { membersOf, NO_CONNECTION } from "../expected.ts";
import { serviceKeyOfTag } from "../observed.ts";
import { DENY, TENANTS } from "../versions.ts";
import {
  expectedAnswer,
  hasRuleFor,
  inPrecedence,
  lacksGrant,
  matches,
  parentOf,
  PROBES,
} from "./expected.ts";
import { HEADER, matchOf, PARENT } from "./versions.ts";

/** The later version, but sending requests only where the earlier did: while it is staged, or on an old ALB. */
function hybridsOn({ leaving }, earlier, later) {
  if (later.tenant === PARENT) return [];
  const routes = later.routes.flatMap((rule) => {
    if (rule.to === DENY) return [rule];
    const request = {
      path: rule.isExact ? rule.path : `${rule.path}/z`,
      headers: rule.hasHeader ? HEADER : undefined,
    };
    const isEarlier = (it) =>
      leaving[earlier.tenant] ? matchOf(it) === matchOf(rule) : matches(it, request);
    const before = inPrecedence(earlier.routes).find(isEarlier);
    return before ? [{ ...rule, to: before.to, canary: before.canary }] : [];
  });
  return [{ ...later, routes }];
}

function guardPassed(actual, versions, group, probe) {
  const { [PARENT]: parent, [actual.tenant]: version } = versions;
  const wanted = expectedAnswer(membersOf(versions, group), probe);
  if (wanted.outcome === NO_CONNECTION && !wanted.behindCidrs) return "the removal of its listener";
  if (!version || !hasRuleFor(parent, version, probe)) return "the removal of its rule, or allowedRoutes";
  if (lacksGrant(parent, actual.tenant, { to: actual.outcome.split("/")[1] })) return "a withdrawn grant";
  return settingPassed(actual, wanted);
}

function mayAwaitLogin(version, members, probe, before) {
  if (!version.secret) return false;
  const isOwn = before.tenant === version.tenant;
  // A rule that the version removes, or takes off this port, is closed whole if it would get any request that needs the login.
  const successor = isOwn && version.routes.find((it) => matchOf(it) === before.route);
  const old = members
    .find(({ tenant }) => tenant === version.tenant)
    ?.routes.find((it) => matchOf(it) === before.route);
  const isOffItsPorts = version.ports && !version.ports.includes(probe.port);
  if (isOwn && !before.login && (isOffItsPorts || !successor || successor.source !== old.source)) return true;
  const routes = version.routes.map(({ source: _, ...rule }) => rule);
  const asked = { ...version, routes };
  const { tenant, route, login } = expectedAnswer([parentOf(members), asked], probe);
  const isInForce = before.login && isOwn && before.route === route;
  // A sibling's rule that takes precedence keeps its requests.
  const versions = Object.fromEntries([...members, asked].map((it) => [it.tenant, it]));
  const winner = expectedAnswer(membersOf(versions, version.group), probe).tenant;
  return Boolean(login) && !isInForce && (isOwn || winner === tenant);
}

function isServedOpen(actual, version, probe, members) {
  return (
    actual.tenant === version.tenant &&
    !actual.login &&
    Boolean(expectedAnswer([parentOf(members), version], probe).login)
  );
}

/** The match of an ALB rule, as `matchOf` gives it. */
function routeOf(conditions = []) {
  const values = conditions.find((it) => it.PathPatternConfig)?.PathPatternConfig.Values;
  if (!values) return "";
  const path = values[0].replace(/\/\*$/, "") || "/";
  const isExact = !values.some((it) => it.endsWith("*"));
  return matchOf({ path, isExact, hasHeader: conditions.some((it) => it.HttpHeaderConfig) });
}

export const ORACLE = {
  tenants: [PARENT, ...TENANTS],
  parent: PARENT,
  /** A route's condition Programmed is about the ALB, and not about the health of pods. */
  readyIgnoresHealth: true,
  probes: PROBES,
  expectedAnswer,
  guardPassed,
  hybridsOn,
  isServedOpen,
  mayAwaitLogin,
  backendOf: serviceKeyOfTag,
  routeOf,
};
