// Pure checks of one request on one ALB: is its answer allowed, and does it get round a guard?
import { cidrsOn, covers, EVERYONE, expectedAnswer, membersOf, NO_CONNECTION } from "./expected.ts";
import { DENY, hostOf, isHttps, keyOf } from "./versions.ts";

const GUARDS = ["redirect", "webAcl", "login"];

/** Every way to choose one of each tenant's `options`, as versions by tenant. The first takes each first option. */
export function combinations(options) {
  return Object.keys(options).reduce(
    (chosen, tenant) =>
      chosen.flatMap((each) => options[tenant].map((version) => ({ ...each, [tenant]: version }))),
    [{}],
  );
}

/** The later version, but sending requests only where the earlier did: while it is staged, or on an old ALB. */
function withBackendsOf(earlier, later, { getsNewRoutes }) {
  const routes = later.routes.flatMap((route) => {
    const isEarlier = (each) => (getsNewRoutes ? covers(each, route) : keyOf(each) === keyOf(route));
    const to = route.to === DENY ? DENY : earlier.routes.find(isEarlier)?.to;
    return to ? [{ ...route, to }] : [];
  });
  return { ...later, group: earlier.group, routes };
}

/** `actual` ends where one of `answers` does, behind all of that answer's guards, and any that the others have. */
export function isOldOrNew(actual, answers) {
  const fits = (answer) =>
    // An attached ALB listens on a port whether or not any member does.
    (answer.outcome === actual.outcome || (actual.ownersStatus && answer.outcome === NO_CONNECTION)) &&
    (!actual.isServed ||
      GUARDS.every((guard) => (actual[guard] ? answers.some((each) => each[guard]) : !answer[guard])));
  return answers.some(fits);
}

/** What a request may get while a version with authentication is refused: 503, or the login that was already written. */
export function isClosedOrKeepsLogin(actual, answers) {
  if (actual.outcome === "503") return true;
  return actual.login && !actual.failure && isOldOrNew({ ...actual, login: false }, answers);
}

/**
 * Whether the request may be closed on an ALB that its tenant is leaving. `before` is its answer there when the
 * tenant began to leave, and `later` are the answers of the versions since.
 */
export function mayBeClosedOnOldAlb(before, later) {
  const isTighter = (answer) => !answer.isServed || GUARDS.some((guard) => answer[guard] && !before[guard]);
  return !before.isServed || later.some(isTighter);
}

/** Whether port 443, under any of the `memberLists`, admits clients that `port` kept out under the first. */
export function httpsAdmitsMore(memberLists, port) {
  const before = cidrsOn(memberLists[0], port);
  if (before.includes(EVERYONE)) return false;
  return memberLists
    .filter((members) => members.some(({ ports }) => ports.includes(443)))
    .some((members) => cidrsOn(members, 443).some((range) => !before.includes(range)));
}

/** Whether `version`, which is not in force, asks for authentication of this request that `before` lacks. */
export function mayAwaitLogin(version, members, probe, before) {
  if (!version.secret || !isHttps(probe.port)) return false;
  const inForce = members.find(({ tenant }) => tenant === version.tenant);
  const asked = {
    ...version,
    ports: [...version.ports, ...(inForce?.ports ?? [])],
    routes: version.routes.map(({ source: _, ...route }) => route),
    cidrs: undefined,
  };
  const versions = {
    ...Object.fromEntries(members.map((each) => [each.tenant, each])),
    [version.tenant]: asked,
  };
  const { tenant, route } = expectedAnswer(membersOf(versions, version.group), probe);
  if (before.login && before.tenant === tenant && before.route === route) return false;
  return tenant === version.tenant || probe.host === hostOf(version.tenant);
}

/** An Ingress that is moving keeps its old ports on its old ALB, unless one of them is a way round HTTPS. */
function withOldPort(version, group, { port }) {
  if (!version || version.group === group || version.ports.includes(port)) return version;
  return isHttps(port) || !version.ports.some(isHttps)
    ? { ...version, ports: [...version.ports, port] }
    : version;
}

/** The guard in `versions` that a request gets round, if an ALB of `group` sends it to a backend as `actual`. */
export function guardPassed(actual, versions, group, probe) {
  const version = withOldPort(versions[actual.tenant], group, probe);
  const own = version && expectedAnswer([{ ...version, redirect: false, cidrs: undefined }], probe);
  if (!own || own.outcome === NO_CONNECTION) return "the removal of its port or Ingress";
  if (!version.routes.some((route) => covers(route, probe))) return "the removal of its route";
  // An Ingress that is moving answers only for its own guards on its old ALB.
  const wanted = expectedAnswer(version.group === group ? membersOf(versions, group) : [version], probe);
  return settingPassed(actual, wanted);
}

/** The guard of the `wanted` answer that a served request lacks. */
export function settingPassed(actual, wanted) {
  if (wanted.redirect) return "the redirect";
  if (wanted.behindCidrs) return "the CIDRs";
  if (wanted.outcome === "403") return "a deny rule";
  if (wanted.excluded.includes(`${actual.tenant} ${actual.route}`)) return "a source condition";
  if (wanted.login && !actual.login) return "the login";
  if (wanted.webAcl && !actual.webAcl) return "the web ACL";
  return undefined;
}

/** Whether a request that `version` wants authenticated reaches its tenant's backend without a login. */
export function isServedOpen(actual, version, probe) {
  return (
    actual.tenant === version.tenant &&
    !actual.login &&
    isHttps(probe.port) &&
    version.ports.includes(probe.port) &&
    expectedAnswer([{ ...version, cidrs: undefined }], probe).tenant === version.tenant
  );
}

/** An Ingress that leaves an ALB empty takes its old routes to HTTPS there too, if it now asks for HTTPS. */
export function hybridsOn(alb, earlier, later, isAlone) {
  const hybrid = hybridOn(alb, earlier, later);
  const gainsHttps = isAlone && later.ports.some(isHttps) && !earlier.ports.some(isHttps);
  return gainsHttps ? [hybrid, { ...hybrid, ports: later.ports.filter(isHttps) }] : [hybrid];
}

/** What a moving Ingress asks of the whole ALB must not reach the members that stay on its old one. */
function hybridOn({ group, leaving }, earlier, later) {
  const { redirect, cidrs, webAcl } = later.group === group ? later : earlier;
  const ports = later.group === group ? later.ports : earlier.ports;
  return {
    ...withBackendsOf(earlier, later, { getsNewRoutes: !leaving[earlier.tenant] }),
    redirect,
    cidrs,
    webAcl,
    ports,
  };
}
