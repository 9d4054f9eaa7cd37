// What a Gateway's ALB must answer, by the Gateway API's rules of attachment and precedence. It runs no product code.
// `members` is a list of versions: the Gateway's, and those of its routes.
import { EVERYONE, isIn, NO_CONNECTION, outcomeOf } from "../expected.ts";
import { CLIENTS, DENY, hostOf, isHttps, MISSING_SECRET, PORTS, SHARED_HOST } from "../versions.ts";
import { HEADER, LENT, matchOf, OUTSIDE_HOST, PARENT, sharesOf } from "./versions.ts";

const HOSTS = [...["a", "b", "c", "d", "e"].map(hostOf), SHARED_HOST, OUTSIDE_HOST];
const REQUESTS = [
  ...["/a/b/x", "/a/x", "/c", "/c/x", "/p0"].map((path) => ({ path })),
  { path: "/a/x", headers: HEADER },
];

export const PROBES = PORTS.flatMap((port) =>
  HOSTS.flatMap((host) =>
    REQUESTS.flatMap((it) =>
      CLIENTS.map((client) => ({ ...it, port, host, client, request: JSON.stringify([host, it, client]) })),
    ),
  ),
);

export const parentOf = (members) => members.find(({ tenant }) => tenant === PARENT);
const routesAmong = (members) => members.filter(({ tenant }) => tenant !== PARENT);

/** Whether a hostname, which may be a wildcard or absent, stands for all that `host` stands for. */
function includes(hostname, host) {
  if (!hostname || hostname === host) return true;
  return hostname.startsWith("*") && Boolean(host?.endsWith(hostname.slice(1)));
}

/** Higher for a hostname that takes precedence. */
const specificity = (hostname) => (hostname ? hostname.length + (hostname.startsWith("*") ? 0 : 1000) : 0);

function listenerFor({ listeners }, port, host) {
  return listeners
    .filter((it) => it.port === port && includes(it.hostname, host))
    .toSorted((a, b) => specificity(b.hostname) - specificity(a.hostname))[0];
}

/** The hostnames that a route has on a listener. None if it is not attached there. */
export function hostnamesOn({ name, port, hostname, admits }, { tenant, hostnames, ports, sectionName }) {
  const isNamed = (ports?.includes(port) ?? true) && name === (sectionName ?? name);
  if (!isNamed || !admits.includes(tenant)) return [];
  if (hostnames.length === 0) return [hostname];
  return hostnames.flatMap((own) =>
    includes(hostname, own) ? [own] : includes(own, hostname) ? [hostname] : [],
  );
}

/** Each port and hostname for which a route can get requests. */
export function placesOf(parent, version) {
  return parent.listeners.flatMap((listener) =>
    hostnamesOn(listener, version)
      .filter((host) => listenerFor(parent, listener.port, host) === listener)
      .map((host) => ({ port: listener.port, host })),
  );
}

export function matches({ path: own, isExact, hasHeader }, { path, headers }) {
  const fitsPath = isExact ? path === own : own === "/" || `${path}/`.startsWith(`${own}/`);
  return fitsPath && (!hasHeader || headers !== undefined);
}

const rankOf = ({ isExact, path, hasHeader }) => (isExact ? 1000 : 0) + 2 * path.length + (hasHeader ? 1 : 0);
export const inPrecedence = (rules) => rules.toSorted((a, b) => rankOf(b) - rankOf(a));

/** The rules that match a request on a listener, whoever the client is. The first has precedence. */
function rulesFor(members, listener, probe) {
  const found = routesAmong(members).flatMap((version) => {
    const hostnames = hostnamesOn(listener, version).filter((it) => includes(it, probe.host));
    if (hostnames.length === 0) return [];
    const ofHost = Math.max(...hostnames.map(specificity));
    return version.routes.filter((rule) => matches(rule, probe)).map((rule) => ({ version, rule, ofHost }));
  });
  // `members` are in alphabetical order, and the sort is stable.
  return found.toSorted(
    (a, b) => b.ofHost - a.ofHost || rankOf(b.rule) - rankOf(a.rule) || a.version.age - b.version.age,
  );
}

/** Versions never change, so each answer is kept under the versions that give it. */
const remembered = { next: new WeakMap() };

/** As in ../expected.ts. An error that stands for a withdrawn grant has `isWithdrawn`. */
export function expectedAnswer(members, probe) {
  let node = remembered;
  for (const version of members) {
    if (!node.next.has(version)) node.next.set(version, { next: new WeakMap(), answers: new Map() });
    node = node.next.get(version);
  }
  if (!node.answers.has(probe)) node.answers.set(probe, answerOf(members, probe));
  return node.answers.get(probe);
}

function answerOf(members, probe) {
  const { listeners, cidrs = [EVERYONE] } = parentOf(members);
  if (!listeners.some(({ port }) => port === probe.port)) return { outcome: NO_CONNECTION };
  const answer = listenerAnswer(members, probe);
  return cidrs.some((range) => isIn(range, probe.client))
    ? answer
    : { outcome: NO_CONNECTION, behindCidrs: answer };
}

function listenerAnswer(members, probe) {
  const parent = parentOf(members);
  const listener = listenerFor(parent, probe.port, probe.host);
  const excluded = [];
  for (const { version, rule } of listener ? rulesFor(members, listener, probe) : []) {
    const { tenant, secret } = version;
    if (rule.source && !isIn(rule.source, probe.client)) {
      excluded.push(`${tenant} ${matchOf(rule)}`);
      continue;
    }
    const found = { tenant, route: matchOf(rule), excluded, login: Boolean(rule.hasLogin) };
    if (rule.mistake || (rule.hasLogin && secret === MISSING_SECRET)) return { ...found, outcome: "500" };
    if (rule.to === DENY) return { ...found, outcome: "403" };
    if (lacksGrant(parent, tenant, rule)) return { ...found, outcome: "500", isWithdrawn: true };
    const shares = sharesOf(rule).filter(({ weight }) => weight > 0);
    const outcome = outcomeOf(shares.map(({ to, weight }) => ({ backend: `${tenant}/${to}`, weight })));
    return { ...found, outcome, isServed: true, webAcl: parent.webAcl };
  }
  return { outcome: "404", excluded };
}

export const lacksGrant = ({ granted }, tenant, { to }) => to === LENT.name && !granted.includes(tenant);

/** Whether the route has a rule for the request on any listener that could get it, isolated or not. */
export function hasRuleFor(parent, version, probe) {
  return parent.listeners.some((it) => it.port === probe.port && rulesFor([version], it, probe).length > 0);
}

/** Each rule of each route, once for each port and hostname. */
function rulesOf(members) {
  return routesAmong(members).flatMap((version) =>
    placesOf(parentOf(members), version).flatMap((place) =>
      version.routes.map((rule) => ({ ...place, version, rule })),
    ),
  );
}

function backendsOf(members): string[] {
  const all = rulesOf(members)
    .filter(({ version, rule }) => !lacksGrant(parentOf(members), version.tenant, rule))
    .flatMap(({ version, rule }) => sharesOf(rule).map(({ to }) => `${version.tenant}/${to}`));
  return [...new Set(all)];
}

const portsOf = ({ listeners }): number[] => [...new Set(listeners.map(({ port }) => port))];

/** By the sandbox's names for the quotas. A listener with a hostname may need a rule for its 404, and is counted as one. */
export function quotaUse(members) {
  const parent = parentOf(members);
  return {
    rulesPerLoadBalancer:
      rulesOf(members).length + parent.listeners.filter(({ hostname }) => hostname).length,
    targetGroupsPerLoadBalancer: backendsOf(members).length,
    listenersPerLoadBalancer: portsOf(parent).length,
  };
}

/** As in ../expected.ts. */
export function valuesSent(members) {
  const parent = parentOf(members);
  const { listeners, certificate, cidrs = [EVERYONE], webAcl } = parent;
  return new Set([
    ...portsOf(parent).flatMap((port) => [
      `listener ${port}`,
      ...(isHttps(port) ? [`certificate ${certificate}`] : []),
      ...cidrs.map((range) => `permission ${port} ${range}`),
    ]),
    ...listeners.flatMap(({ hostname }) => (hostname ? [`route ${hostname}/`] : [])),
    ...rulesOf(members).flatMap(({ host, version, rule }) => [
      ...(host ? [`route ${host}${rule.path}`] : []),
      ...(host && rule.source ? [`source ${host}${rule.path} ${rule.source}`] : []),
      ...(rule.hasLogin ? [`login ${version.tenant}`] : []),
    ]),
    ...backendsOf(members).map((backend) => `backend ${backend}`),
    ...(webAcl ? ["webAcl"] : []),
  ]);
}
