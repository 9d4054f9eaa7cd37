// What a team wants, as plain data. The manifests and the invariants both come from this, with no product code.
import { annotated, backend } from "../manifests.ts";

export const NAMESPACE = "shop";
export const CERTIFICATE = "arn:aws:acm:us-west-2:123456789012:certificate/shop";
export const SPARE_CERTIFICATE = "arn:aws:acm:us-west-2:123456789012:certificate/spare";
export const POD_PORT = 8080;
export const MOST_PODS = 3;
export const NODE_PORTS = { red: 30_001, green: 30_002, blue: 30_003 };
export const SERVICES = Object.keys(NODE_PORTS);
export const SECRETS = ["tls-one", "tls-two"];

/** The backends that are annotations: the Services that each needs a target group for, and what answers. */
export const ACTIONS = {
  closed: {
    services: [],
    answer: 418,
    action: { type: "fixed-response", fixedResponseConfig: { contentType: "text/plain", statusCode: "418" } },
  },
  canary: {
    services: ["red", "green"],
    answer: "red",
    action: {
      type: "forward",
      forwardConfig: {
        targetGroups: [
          { serviceName: "red", servicePort: 80, weight: 100 },
          { serviceName: "green", servicePort: 80, weight: 0 },
        ],
        targetGroupStickinessConfig: { enabled: true, durationSeconds: 60 },
      },
    },
  },
};

export const OIDC = {
  issuer: "https://id.example.com",
  authorizationEndpoint: "https://id.example.com/authorize",
  tokenEndpoint: "https://id.example.com/token",
  userInfoEndpoint: "https://id.example.com/userinfo",
  secretName: "oidc",
};

/** In the two objects below, an undefined field means no annotation. */
export const plainIngress = { routes: { "/": "red" }, ports: [80], targetType: "ip" };
const plainAlb = { scheme: "internal" };

export class Scenario {
  /** The keys of the tags that say whose a resource is. */
  tags = { stack: "ingress.k8s.aws/stack", resource: "ingress.k8s.aws/resource" };
  /** By name. */
  ingresses = {};
  /** By group id, the settings that all its members declare. */
  albs = {};
  pods = Object.fromEntries(SERVICES.map((service) => [service, 1]));
  /** By TLS Secret, the key type of each certificate that it has held. */
  secrets = Object.fromEntries(SECRETS.map((name) => [name, ["EC_prime256v1"]]));

  copy() {
    return Object.assign(new this.constructor(), structuredClone(this));
  }

  groupOf(name) {
    const { group } = this.ingresses[name];
    return group ? this.stackOf(group) : `${NAMESPACE}/${name}`;
  }

  /** The id of a named group. */
  stackOf(group) {
    return group;
  }

  targetGroupIdOf(name, service) {
    return `${NAMESPACE}/${name}-${service}:80`;
  }

  hasLogin(name) {
    const { login, ports } = this.ingresses[name];
    return Boolean(login) && ports.includes(443);
  }

  albOf(groupId) {
    return (this.albs[groupId] ??= { ...plainAlb });
  }

  /** By group id, the names of its members. */
  groups() {
    const groups = {};
    for (const name of Object.keys(this.ingresses)) (groups[this.groupOf(name)] ??= []).push(name);
    return groups;
  }

  /** The TLS Secret whose import the Ingress serves, if any. */
  secretOf(name) {
    const { ports, secret } = this.ingresses[name];
    return ports.includes(443) ? secret : undefined;
  }

  /** The longest first, so that the first match is the right one. */
  routesOf(name) {
    return Object.entries(this.ingresses[name].routes).toSorted(([a], [b]) => b.length - a.length);
  }

  /** The Service that should answer, or the status. */
  answerTo({ name, port, path }) {
    const wanted = this.ingresses[name];
    if (!wanted?.ports.includes(port)) return 404;
    const [, to] = this.routesOf(name).find(([prefix]) => path.startsWith(prefix)) ?? [];
    if (!to) return 404;
    return this.hasLogin(name) && port === 443 ? 302 : (ACTIONS[to]?.answer ?? to);
  }

  manifestOf(name, { webAclArn }) {
    const wanted = this.ingresses[name];
    const alb = this.albOf(this.groupOf(name));
    const routes = this.routesOf(name);
    const isSecure = wanted.ports.includes(443);
    const secretName = this.secretOf(name);
    const annotations = {
      "group.name": wanted.group,
      scheme: alb.scheme,
      "ip-address-type": alb.addressType,
      "inbound-cidrs": alb.clients,
      "wafv2-acl-arn": alb.firewall && webAclArn,
      "shield-advanced-protection": alb.shield && "true",
      "load-balancer-attributes": pairs({
        "idle_timeout.timeout_seconds": alb.idleTimeout,
        "access_logs.s3.enabled": alb.logs && "true",
        "access_logs.s3.bucket": alb.logs && "logs",
      }),
      "listen-ports": JSON.stringify(
        wanted.ports.map((port) => ({ [port === 443 ? "HTTPS" : "HTTP"]: port })),
      ),
      "albedo.ingress/import-tls": secretName && "true",
      "certificate-arn":
        isSecure && !secretName ? [CERTIFICATE, ...(alb.spare ? [SPARE_CERTIFICATE] : [])].join() : undefined,
      ...(this.hasLogin(name) && { "auth-type": "oidc", "auth-idp-oidc": JSON.stringify(OIDC) }),
      "target-type": wanted.isBroken ? "neither" : wanted.targetType,
      "healthcheck-path": wanted.healthPath,
      "healthcheck-interval-seconds": "40",
      "target-group-attributes": pairs({
        "deregistration_delay.timeout_seconds": "20",
        "stickiness.enabled": wanted.cookie && "true",
        "stickiness.type": wanted.cookie && "app_cookie",
        "stickiness.app_cookie.cookie_name": wanted.cookie,
      }),
      tags: pairs({ [`owner-of-${name}`]: wanted.owner }),
    };
    for (const [, to] of routes)
      if (ACTIONS[to]) annotations[`actions.${to}`] = JSON.stringify(ACTIONS[to].action);
    const paths = routes.map(([path, to]) => ({
      path,
      pathType: "Prefix",
      backend: backend(to, ACTIONS[to] ? "use-annotation" : 80),
    }));
    return {
      apiVersion: "networking.k8s.io/v1",
      kind: "Ingress",
      metadata: { namespace: NAMESPACE, name, annotations: annotated(annotations) },
      spec: {
        ingressClassName: "alb",
        rules: [{ host: hostOf(name), http: { paths } }],
        ...(secretName && { tls: [{ hosts: [hostOf(name)], secretName }] }),
      },
    };
  }
}

export function hostOf(name) {
  return `${name}.example.com`;
}

function pairs(map) {
  const present = Object.entries(map).filter(([, value]) => value !== undefined);
  return present.map((pair) => pair.join("=")).join() || undefined;
}
