// The versions of a Gateway and of its tenants' routes, as the tests describe them, and their manifests.
import {
  backendRef,
  configuredBy,
  gateway,
  httpRoute,
  listenerSet,
  loadBalancerConfiguration,
  ruleConfiguration,
} from "../../gateway-manifests.ts";
import { certificateArn, DENY, HOME_GROUP, hostOf, isHttps, PORTS, TENANTS } from "../versions.ts";

/** The tenant that stands for the Gateway, its ListenerSet, its configuration and the ReferenceGrant. */
export const PARENT = "gateway";
export const HOME = "edge";
export const WILDCARD = "*.example.com";
export const OUTSIDE_HOST = "www.example.org";
export const HEADER = { "x-beta": "yes" };
/** A Service of another namespace, which a route may use only under a ReferenceGrant. */
export const LENT = { namespace: "common", name: "lent" };
export const TOTAL_WEIGHT = 10;

export const inNamespace = (namespace, object) => ({
  ...object,
  metadata: { ...object.metadata, namespace },
});
export const matchOf = ({ path, isExact, hasHeader }) =>
  `${isExact ? "=" : ""}${path}${hasHeader ? " beta" : ""}`;

export const plainGateway = {
  tenant: PARENT,
  group: HOME_GROUP,
  /** Each is `{ name, port, hostname, admits, isInSet }`, where `admits` lists namespaces. */
  listeners: [{ name: "l0", port: 80, admits: TENANTS }],
  /** The tenants that may use the lent Service. */
  granted: TENANTS,
  certificate: "edge-0",
  cidrs: undefined,
  webAcl: false,
  scheme: undefined,
};

export function plainRoute(tenant, age) {
  return {
    tenant,
    group: HOME_GROUP,
    /** Lower is older. */
    age,
    hostnames: [hostOf(tenant)],
    /** What its parentRefs narrow the listeners down to. */
    ports: undefined,
    sectionName: undefined,
    /**
     * Its rules. Each is `{ path, isExact, hasHeader, to, canary, source, hasLogin, mistake }`. `to` is a Service or
     * `DENY`, and `canary` is `{ to, weight }`. No two have the same match.
     */
    routes: [{ path: "/", to: "red" }],
    /** The OIDC Secret of the rules that have a login. Only "login" exists. */
    secret: undefined,
    annotations: {},
  };
}

/** Each Service of the rule, with its weight. */
export function sharesOf({ to, canary }) {
  if (to === DENY) return [];
  return canary ? [{ to, weight: TOTAL_WEIGHT - canary.weight }, canary] : [{ to, weight: 1 }];
}

/** What an ALB cannot do. */
export const MISTAKES = {
  "an unsupported filter": {
    filter: { type: "RequestHeaderModifier", requestHeaderModifier: { remove: ["X-Admin"] } },
  },
  "an unsupported field": { fields: { timeouts: { request: "5s" } } },
};

/** A configuration is named after its content and never edited, so that one write makes a whole edit of a route. */
function configurationOf({ tenant, secret }, { to, source, hasLogin }) {
  const name = [hasLogin && secret, to === DENY && DENY, source?.split("/")[1]].filter(Boolean).join("-");
  if (!name) return undefined;
  const issuer = `https://${tenant}.idp.example`;
  const authenticateOIDCConfig = {
    issuer,
    authorizationEndpoint: `${issuer}/authorize`,
    tokenEndpoint: `${issuer}/token`,
    userInfoEndpoint: `${issuer}/userinfo`,
    secret: { name: secret },
  };
  return ruleConfiguration(name, {
    actions: [
      ...(hasLogin ? [{ type: "authenticate-oidc", authenticateOIDCConfig }] : []),
      ...(to === DENY ? [{ type: "fixed-response", fixedResponseConfig: { statusCode: 403 } }] : []),
    ],
    conditions: source ? [{ field: "source-ip", sourceIPConfig: { values: [source] } }] : [],
  });
}

export function routeManifestsOf(version) {
  const { tenant, hostnames, ports = [undefined], sectionName, routes, annotations } = version;
  const configurations = routes.map((it) => configurationOf(version, it));
  const headers = Object.entries(HEADER).map(([name, value]) => ({ name, value }));
  const rules = routes.map((it, at) => ({
    matches: [
      {
        path: { type: it.isExact ? "Exact" : "PathPrefix", value: it.path },
        ...(it.hasHeader && { headers }),
      },
    ],
    filters: [
      configurations[at] && configuredBy(configurations[at].metadata.name),
      MISTAKES[it.mistake]?.filter,
    ].filter(Boolean),
    backendRefs: sharesOf(it).map(({ to, weight }) =>
      backendRef(to, { weight, ...(to === LENT.name && LENT) }),
    ),
    ...MISTAKES[it.mistake]?.fields,
  }));
  const parentRefs = ["Gateway", "ListenerSet"].flatMap((kind) =>
    ports.map((port) => ({ kind, namespace: HOME, name: "main", port, sectionName })),
  );
  const route = httpRoute("web", rules, { parentRefs, hostnames, annotations });
  return [...configurations.filter(Boolean), route].map((it) => inNamespace(tenant, it));
}

/** The ListenerSet is left out if it would have no listener. */
export function gatewayManifestsOf({ listeners, granted, certificate, cidrs, webAcl, scheme }, webAclArn) {
  const [own, ofSet] = [false, true].map((wanted) =>
    listeners.filter(({ isInSet = false }) => isInSet === wanted).map(declared),
  );
  const configuration = loadBalancerConfiguration("main", {
    scheme,
    sourceRanges: cidrs,
    wafV2: webAcl ? { webACL: webAclArn } : undefined,
    defaultTargetGroupConfiguration: { name: "default" },
    listenerConfigurations: PORTS.filter(isHttps).map((port) => ({
      protocolPort: `HTTPS:${port}`,
      defaultCertificate: certificateArn(certificate),
    })),
  });
  const allowedListeners = { namespaces: { from: "Same" } };
  const main = gateway("main", own, { configuration: "main", allowedListeners });
  const from = granted.map((namespace) => ({
    group: main.apiVersion.split("/")[0],
    kind: "HTTPRoute",
    namespace,
  }));
  return [
    {
      apiVersion: main.apiVersion,
      kind: "ReferenceGrant",
      metadata: LENT,
      spec: { from, to: [{ group: "", kind: "Service" }] },
    },
    ...[configuration, main, ...(ofSet.length > 0 ? [listenerSet("main", ofSet)] : [])].map((it) =>
      inNamespace(HOME, it),
    ),
  ];
}

function declared({ name, port, hostname, admits }) {
  const matchExpressions = [{ key: "kubernetes.io/metadata.name", operator: "In", values: admits }];
  const allowedRoutes = { namespaces: { from: "Selector", selector: { matchExpressions } } };
  return { name, port, hostname, protocol: isHttps(port) ? "HTTPS" : "HTTP", allowedRoutes };
}

const joined = (parts, between = " ") => parts.filter(Boolean).join(between);

/** One line for the log. */
export function describeVersion(version) {
  if (version.tenant === PARENT) {
    const { listeners, granted, certificate, cidrs, webAcl, scheme } = version;
    const listener = ({ name, port, hostname, admits, isInSet }) =>
      joined([isInSet && "set's", name, port, hostname, `admits ${admits.join("")}`]);
    const guards = [cidrs?.join(), webAcl && "web ACL", scheme];
    return joined([...listeners.map(listener), `grant ${granted.join("")}`, certificate, ...guards], "; ");
  }
  const { hostnames, ports, sectionName, routes, secret, annotations } = version;
  const rule = (it) =>
    joined([
      matchOf(it),
      it.source && `from ${it.source}`,
      it.hasLogin && `Secret ${secret}`,
      `-> ${it.to}`,
      it.canary && `and ${it.canary.to}*${it.canary.weight}`,
      it.mistake,
    ]);
  const rules = [...routes.slice(0, 8).map(rule), routes.length > 8 && `${routes.length - 8} more`];
  const notes = Object.entries(annotations).map((entry) => entry.join("="));
  return joined(
    [hostnames.join() || "any host", ports && `ports ${ports.join()}`, sectionName, ...rules, ...notes],
    "; ",
  );
}
