// A version of a tenant's Ingress, as the tests describe it, and its manifest. A tenant's name is usually its namespace.
import { annotated, backend } from "../manifests.ts";

export const TENANTS = ["a", "b", "c", "d", "e"];
export const HOME_GROUP = "front";
export const OTHER_GROUP = "back";
export const SHARED_HOST = "shared.example.com";
export const PATHS = ["/a/b", "/a", "/c", "/"];
export const PORTS = [80, 443, 8080, 8443];
export const SERVICES = ["red", "green", "blue"];
/** The Service whose pods can be unhealthy. */
export const LATE_SERVICE = "late";
export const DENY = "deny";
export const MISSING_SECRET = "missing";

/** One client in the narrow range, one only in the wide range, and one in neither. */
export const CLIENTS = ["203.0.113.10", "203.0.113.200", "198.51.100.7"];
export const NARROW = "203.0.113.0/25";
export const WIDE = "203.0.113.0/24";

export const hostOf = (tenant) => `${tenant}.example.com`;
export const isHttps = (port) => port % 1000 === 443;
export const keyOf = ({ host, path }) => host + path;
export const certificateArn = (name) => `arn:aws:acm:us-west-2:123456789012:certificate/${name}`;

/** Whether the version asks for the ALB that another tool owns. */
export const isAttached = ({ group, attachedGroup }) => group === attachedGroup;

/** In a story with compaction, all tenants but the last share a namespace, and each Ingress is named after its tenant. */
export const sharedNamespaceOf = (tenant) => (tenant === "e" ? "e" : "b");

export const objectOf = (tenant, sharesNamespace) =>
  sharesNamespace
    ? { namespace: sharedNamespaceOf(tenant), name: tenant }
    : { namespace: tenant, name: "web" };

export const tenantOf = ({ namespace, name }) => (name === "web" ? namespace : name);

/**
 * The tenants of a shared namespace use the same Services on their own hosts, where the host tells whose a request is.
 * Any other route has a Service of the tenant's own.
 */
export function serviceOf({ tenant, sharesNamespace }, { host, to }) {
  const isCommon = host === hostOf(tenant) && SERVICES.includes(to);
  return !sharesNamespace || isCommon ? to : `${to}-of-${tenant}`;
}

/** As `namespace/service`. */
export const serviceKeyOf = (version, route) =>
  `${objectOf(version.tenant, version.sharesNamespace).namespace}/${serviceOf(version, route)}`;

export function plainVersion(tenant, group, { attachedGroup, sharesNamespace }) {
  return {
    tenant,
    group,
    sharesNamespace,
    /** The story's attached group, if it has one. */
    attachedGroup,
    ports: [80],
    /** In order. Each is `{ host, path, to, source }`, where `to` is a Service or `DENY`. */
    routes: [{ host: hostOf(tenant), path: "/", to: "red" }],
    /** Certificates are named only when a port is HTTPS. */
    certificates: [`${tenant}-0`],
    /** The name of the OIDC Secret. Only "login" exists. */
    secret: undefined,
    redirect: false,
    cidrs: undefined,
    webAcl: false,
    scheme: undefined,
    /** Further annotations, which override those made from the fields above. */
    annotations: {},
    finalizers: [],
  };
}

/** A route with a source condition gets an action of its own, because conditions belong to a backend's name. */
function backendOf({ to, source }, position) {
  if (to !== DENY && !source) return { backend: backend(to), annotations: {} };
  const name = source ? `limited-${position}` : DENY;
  const action =
    to === DENY
      ? { type: "fixed-response", fixedResponseConfig: { contentType: "text/plain", statusCode: "403" } }
      : { type: "forward", forwardConfig: { targetGroups: [{ serviceName: to, servicePort: 80 }] } };
  const conditions = [{ field: "source-ip", sourceIpConfig: { values: [source] } }];
  return {
    backend: backend(name, "use-annotation"),
    annotations: {
      [`actions.${name}`]: JSON.stringify(action),
      ...(source && { [`conditions.${name}`]: JSON.stringify(conditions) }),
    },
  };
}

function loginAnnotations({ tenant, secret }) {
  const issuer = `https://${tenant}.idp.example`;
  return {
    "auth-type": "oidc",
    "auth-idp-oidc": JSON.stringify({
      issuer,
      authorizationEndpoint: `${issuer}/authorize`,
      tokenEndpoint: `${issuer}/token`,
      userInfoEndpoint: `${issuer}/userinfo`,
      secretName: secret,
    }),
  };
}

export function manifestOf(version, webAclArn) {
  const { tenant, group, ports, routes, certificates, secret, redirect, cidrs, webAcl, scheme } = version;
  const backends = routes.map((route, at) =>
    backendOf({ ...route, to: route.to === DENY ? DENY : serviceOf(version, route) }, at),
  );
  const annotations = {
    "group.name": group,
    "target-type": "ip",
    // Each health check is a real request, and frequent ones would take most of a seed's time.
    "healthcheck-interval-seconds": "300",
    "target-group-attributes": "deregistration_delay.timeout_seconds=20",
    "listen-ports": JSON.stringify(ports.map((port) => ({ [isHttps(port) ? "HTTPS" : "HTTP"]: port }))),
    ...(ports.some(isHttps) && { "certificate-arn": certificates.map(certificateArn).join() }),
    ...(secret && loginAnnotations(version)),
    ...(redirect && { "ssl-redirect": "443" }),
    ...(cidrs && { "inbound-cidrs": cidrs.join() }),
    ...(webAcl && { "wafv2-acl-arn": webAclArn }),
    ...(scheme && { scheme }),
    ...Object.assign({}, ...backends.map((each) => each.annotations)),
    ...version.annotations,
  };
  const rules = routes.map(({ host, path }, at) => ({
    host,
    http: { paths: [{ path, pathType: "Prefix", backend: backends[at].backend }] },
  }));
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: {
      ...objectOf(tenant, version.sharesNamespace),
      annotations: annotated(annotations),
      ...(version.finalizers.length > 0 && { finalizers: version.finalizers }),
    },
    spec: { ingressClassName: isAttached(version) ? "shared" : "alb", rules },
  };
}

/** One line for the log. */
export function describeVersion(version) {
  const { group, ports, routes, certificates, secret, redirect, cidrs, webAcl, scheme } = version;
  const route = (each) => `${keyOf(each)}${each.source ? ` from ${each.source}` : ""} -> ${each.to}`;
  const first = (items, count) =>
    [...items.slice(0, count), ...(items.length > count ? [`${items.length - count} more`] : [])].join(", ");
  return [
    `group ${group}`,
    `ports ${ports.join()}`,
    first(routes.map(route), 8),
    ports.some(isHttps) && `certificates ${first(certificates, 3)}`,
    secret && `OIDC Secret ${secret}`,
    redirect && "ssl-redirect",
    cidrs && `inbound-cidrs ${first(cidrs, 3)}`,
    webAcl && "web ACL",
    scheme,
    ...Object.entries(version.annotations).map((entry) => entry.join("=")),
    ...version.finalizers,
  ]
    .filter(Boolean)
    .join("; ");
}
