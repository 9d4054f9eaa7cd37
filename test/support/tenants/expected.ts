// What an ALB with given members must answer, and how much of each quota it uses. This file follows
// docs/annotations.md and runs no product code. `members` is a list of versions, in group order.
import { BlockList } from "node:net";
import {
  CLIENTS,
  DENY,
  hostOf,
  isAttached,
  isHttps,
  keyOf,
  MISSING_SECRET,
  PORTS,
  serviceKeyOf,
  serviceOf,
  SHARED_HOST,
  TENANTS,
} from "./versions.ts";

export const NO_CONNECTION = "no connection";
export const EVERYONE = "0.0.0.0/0";
const HOSTS = [...TENANTS.map(hostOf), SHARED_HOST];
const PROBED_PATHS = ["/a/b/x", "/a/x", "/c", "/x", "/p0"];

export const PROBES = PORTS.flatMap((port) =>
  HOSTS.flatMap((host) =>
    PROBED_PATHS.flatMap((path) =>
      CLIENTS.map((client) => ({ port, host, path, client, request: `${host}${path} ${client}` })),
    ),
  ),
);

export const describeProbe = ({ port, host, path, client, headers }) =>
  `${isHttps(port) ? "https" : "http"}://${host}:${port}${path}${headers ? " with the header" : ""} from ${client}`;

/**
 * An answer's `outcome` is `NO_CONNECTION`, a status, or a backend as `tenant/service`, and then `isServed` is true.
 * `login`, `webAcl` and `redirect` say which of those the request met on its way.
 */
export function describeAnswer({ outcome, redirect, webAcl, login, failure }) {
  const guards = [redirect && "redirect", webAcl && "web ACL", login && "login"].filter(Boolean);
  return [...guards, failure ? `${outcome} (${failure})` : outcome].join(" > ");
}

/** The outcome of a forward. Weights count only if there are several backends. */
export function outcomeOf(shares) {
  if (shares.length === 1) return shares[0].backend;
  return shares
    .map(({ backend, weight }) => `${backend}*${weight}`)
    .toSorted()
    .join("+");
}

const clientsByRange = new Map();

export function isIn(range, client) {
  if (!clientsByRange.has(range)) {
    const [network, length] = range.split("/");
    const list = new BlockList();
    list.addSubnet(network, Number(length));
    clientsByRange.set(range, new Set(CLIENTS.filter((each) => list.check(each))));
  }
  return clientsByRange.get(range).has(client);
}

export function covers(route, { host, path }) {
  return route.host === host && (route.path === "/" || `${path}/`.startsWith(`${route.path}/`));
}

export const membersOf = (versions, group) =>
  Object.keys(versions)
    .toSorted()
    .map((tenant) => versions[tenant])
    .filter((version) => version?.group === group);

const listeningOn = (members, port) => members.filter(({ ports }) => ports.includes(port));
export const cidrsOn = (members, port) =>
  listeningOn(members, port).find(({ cidrs }) => cidrs)?.cidrs ?? [EVERYONE];
const isRedirected = (members, port) => !isHttps(port) && members.some(({ redirect }) => redirect);
const hostsOn = (members, port) => [
  ...new Set(listeningOn(members, port).flatMap(({ routes }) => routes.map(({ host }) => host))),
];
const portsOf = (members): number[] => [...new Set(members.flatMap(({ ports }) => ports))];
export const schemeOf = (members) => members.find(({ scheme }) => scheme)?.scheme ?? "internal";

/**
 * The answer also has the `tenant` and `route` that give it, and the routes that `excluded` this client. A client
 * that inbound-cidrs keeps out has `behindCidrs`, the answer that it would get otherwise.
 */
export function expectedAnswer(members, probe) {
  const { port, client } = probe;
  const listening = listeningOn(members, port);
  if (listening.length === 0) return { outcome: NO_CONNECTION };
  if (!cidrsOn(members, port).some((range) => isIn(range, client)))
    return { outcome: NO_CONNECTION, behindCidrs: listenerAnswer(members, probe) };
  return listenerAnswer(members, probe);
}

function listenerAnswer(members, probe) {
  const { port, client } = probe;
  const isTheirs = !members.some(isAttached) || hostsOn(members, port).includes(probe.host);
  if (isRedirected(members, port) && isTheirs)
    return { ...expectedAnswer(members, { ...probe, port: 443 }), redirect: true };
  const excluded = [];
  for (const { tenant, routes, secret } of listeningOn(members, port)) {
    for (const route of routes) {
      if (!covers(route, probe)) continue;
      if (route.source && !isIn(route.source, client)) {
        excluded.push(`${tenant} ${keyOf(route)}`);
        continue;
      }
      const found = { tenant, route: keyOf(route), excluded, login: Boolean(secret) && isHttps(port) };
      if (found.login && secret === MISSING_SECRET) return { ...found, outcome: "503" };
      if (route.to === DENY) return { ...found, outcome: "403" };
      const webAcl = members.some((member) => member.webAcl);
      return { ...found, outcome: `${tenant}/${route.to}`, isServed: true, webAcl };
    }
  }
  return { outcome: "404", excluded };
}

/** Whether the members agree on what they share. */
export function agree(members) {
  const isUnanimous = (values) => new Set(values.filter(Boolean).map(String)).size <= 1;
  return (
    isUnanimous(members.map(({ scheme }) => scheme)) &&
    portsOf(members).every((port) => isUnanimous(listeningOn(members, port).map(({ cidrs }) => cidrs)))
  );
}

/** Each route of each member, once for each listener that carries it. */
function rulesOf(members) {
  return portsOf(members)
    .filter((port) => !isRedirected(members, port))
    .flatMap((port) =>
      listeningOn(members, port).flatMap((member) => member.routes.map((route) => ({ port, member, route }))),
    );
}

export function backendsOf(members): string[] {
  const forwards = rulesOf(members).filter(({ route }) => route.to !== DENY);
  return [...new Set(forwards.map(({ member, route }) => `${member.tenant}/${serviceOf(member, route)}`))];
}

const certificatesOn = (members, port): string[] =>
  isHttps(port) ? [...new Set(listeningOn(members, port).flatMap(({ certificates }) => certificates))] : [];

/** The number of pods that a Service has, unless a step scales it. */
export const PODS = 2;

/** By the sandbox's names for the quotas. */
export function quotaUse(members) {
  const ports = portsOf(members);
  // On an attached ALB, a redirect takes a rule for each host.
  const counts = ports.map((port) =>
    isRedirected(members, port) && members.some(isAttached)
      ? hostsOn(members, port).length
      : rulesOf(members).filter((rule) => rule.port === port).length,
  );
  return {
    rulesPerLoadBalancer: counts.reduce((sum, count) => sum + count, 0),
    /** Not a quota of AWS's: the size of the range that the owner of an attached ALB offers. */
    rulesPerListener: Math.max(0, ...counts),
    targetGroupsPerLoadBalancer: backendsOf(members).length,
    listenersPerLoadBalancer: ports.length,
    certificatesPerLoadBalancer: ports.flatMap((port) => certificatesOn(members, port)).length,
    rulesPerSecurityGroup: ports.flatMap((port) => cidrsOn(members, port)).length,
    targetsPerLoadBalancer: backendsOf(members).length * PODS,
  };
}

/** The values from these members that reach AWS, any of which AWS could refuse. faults.ts finds them in calls. */
export function valuesSent(members) {
  const ports = portsOf(members);
  const isOwnAlb = !members.some(isAttached);
  return new Set([
    ...ports.flatMap((port) => [
      ...(isOwnAlb ? [`listener ${port}`] : []),
      ...(isRedirected(members, port) ? ["redirect"] : []),
      ...certificatesOn(members, port).map((name) => `certificate ${name}`),
      ...(isOwnAlb ? cidrsOn(members, port).map((range) => `permission ${port} ${range}`) : []),
    ]),
    ...rulesOf(members).flatMap(({ port, member, route }) => [
      `route ${keyOf(route)}`,
      ...(route.source ? [`source ${keyOf(route)} ${route.source}`] : []),
      ...(route.to === DENY ? [] : [`backend ${serviceKeyOf(member, route)}`]),
      ...(member.secret && isHttps(port) ? [`login ${member.tenant}`] : []),
    ]),
    ...(members.some(({ webAcl }) => webAcl) ? ["webAcl"] : []),
  ]);
}
