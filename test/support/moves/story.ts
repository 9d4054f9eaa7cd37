// A random group of Ingresses, the Gateway that replaces it, and what each should answer. No product code is used.
import { BOTH_PORTS } from "../answers.ts";
import {
  backendRef,
  configuredBy,
  FROM_ALL,
  gateway,
  HTTP,
  httpRoute,
  HTTPS,
  loadBalancerConfiguration,
  rule,
} from "../gateways.ts";
import { ingress } from "../manifests.ts";
import { ADOPTS, HAND_OVER } from "./steps.ts";

const NAMESPACES = ["test", "team"];
export const servicesIn = (namespace) => ["red", "blue"].map((colour) => namespace + colour);
const HOSTS = ["a", "b", "c"].map((name) => `${name}.example.com`);
export const REFUSED = "refused";

const PATHS = ["/x/y", "/x", "/z", "/"];
const OFFICE = "192.0.2.0/24";
const CLIENTS = { office: "192.0.2.7", outside: "10.200.0.7" };

export const PROBES = [80, 443].flatMap((port) =>
  HOSTS.flatMap((host) =>
    [...PATHS, "/xy"].flatMap((path) =>
      Object.values(CLIENTS).map((client) => ({ port, host, path, client })),
    ),
  ),
);

function randomRoutes(random, namespace) {
  const paths = PATHS.filter(() => random.chance(0.5));
  return Object.fromEntries(
    (paths.length > 0 ? paths : ["/"]).map((path) => [path, random.pick(servicesIn(namespace))]),
  );
}

/** An Ingress's login covers only HTTPS, so sites have one only if HTTP is redirected. */
export function randomVersion(random) {
  const redirects = random.chance(0.6);
  const sites = HOSTS.slice(0, 1 + random.below(3)).map((host) => {
    const namespace = random.pick(NAMESPACES);
    const login = redirects && random.chance(0.5);
    return { name: host[0], host, namespace, login, routes: randomRoutes(random, namespace) };
  });
  return { redirects, officeOnly: random.chance(0.4), webAcl: random.chance(0.4), sites };
}

/** With `isExact` the Gateway is to answer as the group does. */
export function translated(random, version) {
  const isExact = random.chance(0.25);
  const changes = (probability) => !isExact && random.chance(probability);
  const redirects = version.redirects || changes(0.4);
  const sites = version.sites.map((site) => ({
    ...site,
    login: redirects && site.login !== changes(0.3),
    routes: changes(0.6) ? randomRoutes(random, site.namespace) : site.routes,
    hasRoutePerPath: random.chance(0.5),
  }));
  return {
    redirects,
    officeOnly: version.officeOnly !== changes(0.3),
    webAcl: version.webAcl !== changes(0.3),
    sites,
  };
}

/** The same version, but for the paths of its first site. */
export function edited(random, version) {
  const [first, ...others] = version.sites;
  return { ...version, sites: [{ ...first, routes: randomRoutes(random, first.namespace) }, ...others] };
}

export function expectedAnswer({ redirects, officeOnly, webAcl, sites }, { port, host, path, client }) {
  if (officeOnly && client !== CLIENTS.office) return { outcome: REFUSED };
  if (redirects && port === 80) return { outcome: "301" };
  const site = sites.find((it) => it.host === host);
  const covers = (prefix) => prefix === "/" || path === prefix || path.startsWith(`${prefix}/`);
  const service = site?.routes[PATHS.find((prefix) => prefix in site.routes && covers(prefix))];
  return service ? { outcome: service, isServed: true, login: site.login, webAcl } : { outcome: "404" };
}

const placed = (object, namespace) => ({ ...object, metadata: { ...object.metadata, namespace } });

/** `aws` has the ARN of the web ACL, and the annotations of `oidc`. */
export function ingressesOf({ redirects, officeOnly, webAcl, sites }, aws, agrees) {
  return sites.map(({ name, host, namespace, login, routes }) => {
    const annotations = {
      "group.name": "shop",
      "listen-ports": BOTH_PORTS,
      "certificate-arn": aws.login["certificate-arn"],
      ...(login && aws.login),
      ...(redirects && { "ssl-redirect": "443" }),
      ...(officeOnly && { "inbound-cidrs": OFFICE }),
      ...(webAcl && { "wafv2-acl-arn": aws.webAcl }),
      ...(agrees && { [HAND_OVER]: "test/main" }),
    };
    const paths = Object.entries(routes).map(([path, service]) => [host + path, service]);
    return placed(ingress(name, Object.fromEntries(paths), annotations), namespace);
  });
}

export function gatewayObjectsOf({ redirects, officeOnly, webAcl, sites }, aws) {
  const parent = { name: "main", namespace: "test" };
  const redirect = {
    type: "RequestRedirect",
    requestRedirect: { scheme: "https", port: 443, statusCode: 301 },
  };
  const routes = sites.flatMap(({ name, host, namespace, login, routes: paths, hasRoutePerPath }) => {
    const filters = login ? [configuredBy("login")] : undefined;
    const rules = Object.entries(paths).map(([path, to]) =>
      rule(path, { filters, backendRefs: [backendRef(to)] }),
    );
    const spec = {
      hostnames: [host],
      parentRefs: [{ ...parent, sectionName: redirects ? "https" : undefined }],
    };
    const parts = hasRoutePerPath ? rules.map((it, at) => [`${name}${at}`, [it]]) : [[name, rules]];
    return parts.map(([routeName, some]) => placed(httpRoute(routeName, some, spec), namespace));
  });
  const onHttp = { parentRefs: [{ ...parent, sectionName: "http" }] };
  return [
    loadBalancerConfiguration("alb", {
      listenerConfigurations: [
        { protocolPort: "HTTPS:443", defaultCertificate: aws.login["certificate-arn"] },
      ],
      sourceRanges: officeOnly ? [OFFICE] : undefined,
      wafV2: webAcl ? { webACL: aws.webAcl } : undefined,
    }),
    ...routes,
    ...(redirects ? [httpRoute("redirect", [{ filters: [redirect] }], onHttp)] : []),
    gateway(
      "main",
      [HTTP, HTTPS].map((it) => ({ ...it, ...FROM_ALL })),
      { configuration: "alb", annotations: ADOPTS },
    ),
  ];
}
