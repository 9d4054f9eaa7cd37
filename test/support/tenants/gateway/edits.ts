// The edits of a route and of a Gateway. Each takes a version and returns the next, which may equal it or be unacceptable.
import { GUARDS as OF_INGRESS } from "../edits.ts";
import {
  DENY,
  hostOf,
  isHttps,
  LATE_SERVICE,
  NARROW,
  PATHS,
  PORTS,
  SERVICES,
  SHARED_HOST,
  TENANTS,
  WIDE,
} from "../versions.ts";
import { LENT, matchOf, TOTAL_WEIGHT, WILDCARD } from "./versions.ts";

const MATCHES = [
  ...[...PATHS, ...PATHS].map((path) => ({ path })),
  { path: "/c", isExact: true },
  { path: "/a", hasHeader: true },
  { path: "/", hasHeader: true },
];

function withRules(version, routes) {
  const hasLogin = routes.some((it) => it.hasLogin);
  return { ...version, routes, secret: hasLogin ? (version.secret ?? "login") : undefined };
}

/** The order of a route's rules decides nothing, so the rule goes to any place. */
function withRule(version, rule, random) {
  const others = version.routes.filter((it) => matchOf(it) !== matchOf(rule));
  return withRules(version, others.toSpliced(random.below(others.length + 1), 0, rule));
}

/** An edit that gives one of the rules the fields that `draw` gives. */
const ofAnyRule = (draw) => (version, random) => {
  const rule = random.pick(version.routes);
  const changed = { ...rule, ...draw(random, rule) };
  const others = withRules(
    version,
    version.routes.filter((it) => it !== rule),
  );
  return withRule({ ...others, secret: version.secret }, changed, random);
};

/** An ALB has no login on HTTP. */
function onHttps(version) {
  const ports = (version.ports ?? PORTS).filter(isHttps);
  return { ...version, ports: ports.length > 0 ? ports : PORTS.filter(isHttps) };
}

export const GUARDS = {
  login: (version, random) => onHttps(ofAnyRule(() => ({ hasLogin: true }))(version, random)),
  "a new path with a login": (version, random) =>
    onHttps(
      withRule(version, { ...random.pick(MATCHES), to: random.pick(SERVICES), hasLogin: true }, random),
    ),
  "deny rule": (version, random) => withRule(version, { ...random.pick(MATCHES), to: DENY }, random),
  "source condition": ofAnyRule((random) => ({ source: random.pick([NARROW, WIDE]) })),
};

export const ROUTE_EDITS = {
  route: (version, random) =>
    withRule(version, { ...random.pick(MATCHES), to: random.pick(SERVICES) }, random),
  backend: ofAnyRule((random) => ({ to: random.pick(SERVICES), canary: undefined })),
  "route removed"(version, random) {
    return withRules(version, version.routes.toSpliced(random.below(version.routes.length), 1));
  },
};

export const toLentService = ofAnyRule(() => ({ to: LENT.name, canary: undefined }));
export const toLateService = ofAnyRule(() => ({ to: LATE_SERVICE }));

/** Under --host-ownership=enforce the API's precedence holds only among a host's owners, so routes keep to their own. */
export function editsFor({ keepsToOwnHosts }) {
  const hostnamesOf = ({ tenant }, random) => [
    [hostOf(tenant)],
    [SHARED_HOST],
    [hostOf(tenant), SHARED_HOST],
    ...(keepsToOwnHosts ? [] : [[], [WILDCARD], [hostOf(random.pick(TENANTS))]]),
  ];
  return {
    ...GUARDS,
    ...ROUTE_EDITS,
    match: ofAnyRule((random) => ({ isExact: undefined, hasHeader: undefined, ...random.pick(MATCHES) })),
    hostnames: (version, random) => ({ ...version, hostnames: random.pick(hostnamesOf(version, random)) }),
    weights: ofAnyRule((random, { canary }) => ({
      canary: { to: canary?.to ?? random.pick(SERVICES), weight: random.pick([0, 1, 5, TOTAL_WEIGHT]) },
    })),
    "a backend of another namespace": toLentService,
    parentRefs: (version, random) => ({
      ...version,
      ports: random.pick([undefined, undefined, [random.pick(PORTS)], [80, 443]]),
      sectionName: random.pick([undefined, undefined, `l${random.below(3)}`]),
    }),
    "guard removed": ofAnyRule((random) => random.pick([{ hasLogin: undefined }, { source: undefined }])),
  };
}

const without = (items, item) => items.filter((it) => it !== item);

const ofAnyListener = (draw) => (version, random) => {
  const chosen = random.pick(version.listeners);
  const listeners = version.listeners.flatMap((it) => (it === chosen ? draw(it, random) : it));
  return { ...version, listeners };
};

const anyHostname = (random) =>
  random.pick([undefined, undefined, WILDCARD, SHARED_HOST, hostOf(random.pick(["b", "c", "d"]))]);

const withListener = (isInSet) => (version, random) => {
  const names = new Set(version.listeners.map(({ name }) => name));
  const name = Array.from({ length: names.size + 1 }, (_, at) => `l${at}`).find((it) => !names.has(it));
  const admits = random.chance(0.3) ? without(TENANTS, random.pick(TENANTS)) : TENANTS;
  const listener = { name, port: random.pick(PORTS), hostname: anyHostname(random), admits, isInSet };
  return { ...version, listeners: [...version.listeners, listener] };
};

/** Each takes the tenant that loses a right. */
export const WITHDRAWALS = {
  "a grant is withdrawn": (version, tenant) => ({ ...version, granted: without(version.granted, tenant) }),
  "allowedRoutes is withdrawn": (version, tenant, random) => {
    const only = random.chance(0.5) && random.pick(version.listeners);
    const withdrawn = (it) => (only && it !== only ? it : { ...it, admits: without(it.admits, tenant) });
    return { ...version, listeners: version.listeners.map(withdrawn) };
  },
};

export const GATEWAY_GUARDS = {
  sourceRanges: OF_INGRESS["inbound-cidrs"],
  "web ACL": OF_INGRESS["web ACL"],
  ...Object.fromEntries(
    Object.entries(WITHDRAWALS).map(([name, edit]) => [
      name,
      (version, random) => edit(version, random.pick(TENANTS), random),
    ]),
  ),
};

export const LISTENER_ADDITIONS = {
  "listener added": withListener(false),
  "listener added by a ListenerSet": withListener(true),
};

/** Each changes one object, as two objects cannot be edited at the same instant. */
export const GATEWAY_EDITS = {
  ...GATEWAY_GUARDS,
  ...LISTENER_ADDITIONS,
  "listener removed": ofAnyListener(() => []),
  "ListenerSet removed": (version) => ({
    ...version,
    listeners: version.listeners.filter((it) => !it.isInSet),
  }),
  "port changed": ofAnyListener((it, random) => ({ ...it, port: random.pick(PORTS) })),
  "listener's hostname changed": ofAnyListener((it, random) => ({ ...it, hostname: anyHostname(random) })),
  "allowedRoutes is widened": ofAnyListener((it) => ({ ...it, admits: TENANTS })),
  "a grant is given": (version) => ({ ...version, granted: TENANTS }),
  certificate: (version, random) => ({ ...version, certificate: `edge-${random.below(3)}` }),
  "Gateway's guard removed": (version, random) => ({
    ...version,
    ...random.pick([{ cidrs: undefined }, { webAcl: false }]),
  }),
};

/** Whether the API accepts the version whole. */
export function isSound({ listeners, routes, secret, ports }) {
  if (listeners) {
    const places = new Set(listeners.map(({ port, hostname }) => `${port} ${hostname}`));
    return places.size === listeners.length && listeners.some(({ isInSet }) => !isInSet);
  }
  const fitsCanary = ({ to, canary }) => !canary || ![canary.to, DENY, LENT.name].includes(to);
  return routes.length > 0 && routes.every(fitsCanary) && (!secret || Boolean(ports?.every(isHttps)));
}
