// Gateway API manifests. This file imports nothing, so unit tests can use it.

const API = "gateway.networking.k8s.io";
const OWN_API = "gateway.k8s.aws";

const object = (group, kind, name, spec, metadata) => ({
  apiVersion: `${group}/v1`,
  kind,
  metadata: { name, ...metadata },
  spec,
});

export const gatewayClass = (spec, name = "alb") =>
  object(API, "GatewayClass", name, { controllerName: `${OWN_API}/alb`, ...spec });

export const HTTP = { name: "http", port: 80, protocol: "HTTP" };
export const HTTPS = { name: "https", port: 443, protocol: "HTTPS" };
export const FROM_ALL = { allowedRoutes: { namespaces: { from: "All" } } };

/** `configuration` is the name of its LoadBalancerConfiguration. */
export function gateway(name = "main", listeners = [HTTP], { configuration, annotations, ...spec } = {}) {
  const parametersRef = { group: OWN_API, kind: "LoadBalancerConfiguration", name: configuration };
  const infrastructure = configuration && { parametersRef };
  return object(
    API,
    "Gateway",
    name,
    { gatewayClassName: "alb", listeners, infrastructure, ...spec },
    { annotations },
  );
}

export const listenerSet = (name, listeners, parentRef = { name: "main" }) =>
  object(API, "ListenerSet", name, { parentRef, listeners });

export const backendRef = (name, more) => ({ name, port: 80, ...more });

/** `to` is a Service's name, or the rest of the rule. */
export function rule(prefix, to) {
  const rest = typeof to === "string" ? { backendRefs: [backendRef(to)] } : to;
  return { matches: [{ path: { type: "PathPrefix", value: prefix } }], ...rest };
}

/** `rules` is a list, or maps each prefix to what `rule` takes. The parent is Gateway `main` by default. */
export function httpRoute(name, rules, { annotations, ...spec } = {}) {
  const list = Array.isArray(rules) ? rules : Object.entries(rules).map(([prefix, to]) => rule(prefix, to));
  return object(
    API,
    "HTTPRoute",
    name,
    { parentRefs: [{ name: "main" }], rules: list, ...spec },
    { annotations },
  );
}

export const grpcRoute = (name, rules, spec) => ({ ...httpRoute(name, rules, spec), kind: "GRPCRoute" });

export function grant(fromKind, fromNamespace, toKind = "Service", name = "grant") {
  const from = [{ group: API, kind: fromKind, namespace: fromNamespace }];
  return object(API, "ReferenceGrant", name, { from, to: [{ group: "", kind: toKind }] });
}

export const loadBalancerConfiguration = (name, spec) =>
  object(OWN_API, "LoadBalancerConfiguration", name, spec);
export const targetGroupConfiguration = (name, spec) =>
  object(OWN_API, "TargetGroupConfiguration", name, spec);
export const ruleConfiguration = (name, spec) => object(OWN_API, "ListenerRuleConfiguration", name, spec);

/** The filter that names a ListenerRuleConfiguration. */
export const configuredBy = (name) => ({
  type: "ExtensionRef",
  extensionRef: { group: OWN_API, kind: "ListenerRuleConfiguration", name },
});

/** As `{ Accepted: "True", ResolvedRefs: "False BackendNotFound" }`. A reason that repeats the type is left out. */
export function summary(conditions) {
  return Object.fromEntries(
    conditions.map(({ type, status, reason }) => [type, reason === type ? status : `${status} ${reason}`]),
  );
}
