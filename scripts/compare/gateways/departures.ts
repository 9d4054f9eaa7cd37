// One Gateway for each deliberate difference from LBC. docs/comparison.md lists them under the same names.
import type { KubeObject } from "@albedo/sandbox";
import { app } from "../scenario.ts";
import type { Probe } from "../traffic.ts";
import { API, DEPARTING } from "./scenario.ts";

interface Departure {
  readonly name: string;
  /** By default, one HTTP listener. */
  readonly listeners?: readonly object[];
  /** The rest of the Gateway's spec. */
  readonly spec?: object;
  /** The specs of its routes. Every Gateway also has a route that sends /steady to the app `steady`. */
  readonly routes?: readonly { readonly kind?: string; readonly [field: string]: unknown }[];
  readonly others?: readonly KubeObject[];
  /** Albedo does not accept the Gateway, so there is nothing to approve. */
  readonly isRefused?: true;
  /** A request, and where it lands under each controller. */
  readonly request?: Omit<Probe, "lands"> & { readonly lands: readonly [Probe["lands"], Probe["lands"]] };
}

const HTTP = { name: "http", port: 80, protocol: "HTTP" };
const HTTPS = { name: "https", port: 443, protocol: "HTTPS", hostname: "www.example.com" };
const OWN_API = "gateway.k8s.aws";
export const STEADY_APP = "steady";
const STEADY = [{ name: STEADY_APP, port: 80 }];

function object(group: string, kind: string, name: string, spec: object): KubeObject {
  return { apiVersion: `${group}/v1`, kind, metadata: { name, namespace: DEPARTING }, spec };
}

function oneRule(path: string, rest: object): NonNullable<Departure["routes"]> {
  return [{ rules: [{ matches: [{ path: { value: path } }], backendRefs: STEADY, ...rest }] }];
}

function extension(group: string, kind: string, name: string): object {
  return { filters: [{ type: "ExtensionRef", extensionRef: { group, kind, name } }] };
}

function rewrite(replacePrefixMatch: string): object {
  const path = { type: "ReplacePrefixMatch", replacePrefixMatch };
  return { filters: [{ type: "URLRewrite", urlRewrite: { path } }] };
}

const QUICK_DRAIN = [{ key: "deregistration_delay.timeout_seconds", value: "5" }];

const JWT = {
  type: "jwt-validation",
  jwtValidationConfig: { jwksEndpoint: "https://id.example.com/jwks", issuer: "https://id.example.com" },
};

export const DEPARTURES: readonly Departure[] = [
  { name: "idle-port", listeners: [HTTP, { ...HTTP, name: "idle", port: 8080 }] },
  {
    name: "isolation",
    listeners: [HTTP, { ...HTTP, name: "named", hostname: "named.example.com" }],
    request: { host: "named.example.com", path: "/steady", lands: ["steady", 404] },
  },
  {
    name: "named-and-unnamed",
    listeners: [HTTP, { ...HTTP, name: "named", hostname: "named.example.com" }],
    routes: oneRule("/both", {}),
    request: { path: "/both", lands: [404, "steady"] },
  },
  {
    name: "protocol-conflict",
    listeners: [HTTP, { ...HTTP, name: "first", port: 443 }, HTTPS],
    routes: oneRule("/both", {}),
  },
  {
    name: "bad-kind",
    listeners: [
      HTTP,
      {
        ...HTTP,
        name: "kinds",
        port: 8080,
        allowedRoutes: { kinds: [{ kind: "HTTPRoute" }, { kind: "TCPRoute" }] },
      },
    ],
    routes: oneRule("/both", {}),
  },
  {
    name: "some-unresolved",
    routes: oneRule("/half", { backendRefs: [...STEADY, { name: "missing", port: 80 }] }),
  },
  {
    name: "grpc-unresolved",
    listeners: [HTTP, HTTPS],
    routes: [{ kind: "GRPCRoute", rules: [{ backendRefs: [{ name: "missing", port: 80 }] }] }],
    request: { host: HTTPS.hostname, tls: true, lands: [500, 503] },
  },
  {
    name: "grpc-regex",
    listeners: [HTTP, HTTPS],
    routes: [
      {
        kind: "GRPCRoute",
        rules: [
          { matches: [{ method: { type: "RegularExpression", service: "shop.+" } }], backendRefs: STEADY },
        ],
      },
    ],
    request: {
      host: HTTPS.hostname,
      tls: true,
      protocol: "GRPC",
      path: "/shop.Cart/Echo",
      lands: [404, "steady"],
    },
  },
  {
    name: "star",
    routes: oneRule("", { matches: [{ path: { type: "Exact", value: "/a*" } }] }),
    request: { path: "/abc", lands: ["steady", 404] },
  },
  {
    name: "comma",
    routes: oneRule("", { matches: [{ headers: [{ name: "X-Ring", value: "a,b" }] }] }),
    request: { headers: { "X-Ring": "a" }, lands: ["steady", 404] },
  },
  {
    name: "query-regex",
    routes: oneRule("", {
      matches: [{ queryParams: [{ type: "RegularExpression", name: "v", value: "1" }] }],
    }),
  },
  { name: "prefix-rewrite", routes: oneRule("/old/", rewrite("/new")) },
  { name: "slash-rewrite", routes: oneRule("/old", rewrite("/new/")) },
  { name: "idle-rewrite", routes: oneRule("/old", { ...rewrite("/new"), backendRefs: [] }) },
  {
    name: "repeated-host",
    routes: [{ hostnames: ["a.example.com", "a.example.com"], rules: [{ backendRefs: STEADY }] }],
  },
  {
    name: "unknown-filter",
    routes: oneRule("/guarded", extension("example.com", "Guard", "guard")),
    request: { path: "/guarded", lands: ["steady", 500] },
  },
  {
    name: "timeouts",
    routes: oneRule("/slow", { timeouts: { request: "5s" } }),
    request: { path: "/slow", lands: ["steady", 500] },
  },
  {
    name: "login-over-http",
    routes: oneRule("/guarded", extension(OWN_API, "ListenerRuleConfiguration", "jwt")),
    others: [object(OWN_API, "ListenerRuleConfiguration", "jwt", { actions: [JWT] })],
    request: { path: "/guarded", lands: ["steady", 500] },
  },
  { name: "addresses", isRefused: true, spec: { addresses: [{ value: "192.0.2.1" }] } },
  {
    name: "capacity",
    spec: {
      gatewayClassName: "strict",
      infrastructure: {
        parametersRef: { group: OWN_API, kind: "LoadBalancerConfiguration", name: "capacity" },
      },
    },
    others: [
      object(OWN_API, "LoadBalancerConfiguration", "capacity", {
        minimumLoadBalancerCapacity: { capacityUnits: 100 },
      }),
    ],
  },
  {
    name: "control-port",
    routes: oneRule("/controlled", { backendRefs: [{ name: "controlled", port: 80 }] }),
    others: [
      ...app("controlled", 8080, { namespace: DEPARTING }),
      object(OWN_API, "TargetGroupConfiguration", "controlled", {
        targetReference: { name: "controlled" },
        defaultConfiguration: {
          targetType: "ip",
          targetControlPort: 3000,
          targetGroupAttributes: QUICK_DRAIN,
        },
      }),
    ],
  },
];

export const DEPARTING_OBJECTS: readonly KubeObject[] = [
  ...app("steady", 8080, { namespace: DEPARTING }),
  object(OWN_API, "TargetGroupConfiguration", "steady", {
    targetReference: { name: "steady" },
    defaultConfiguration: { targetType: "ip", targetGroupAttributes: QUICK_DRAIN },
  }),
  ...DEPARTURES.flatMap(({ name, listeners = [HTTP], spec, routes = [], others = [] }) => [
    ...others,
    object(API, "HTTPRoute", `${name}-steady`, {
      parentRefs: [{ name, sectionName: HTTP.name }],
      ...oneRule("/steady", {})[0],
    }),
    ...routes.map(({ kind = "HTTPRoute", ...rest }) =>
      object(API, kind, name, { parentRefs: [{ name }], ...rest }),
    ),
    object(API, "Gateway", name, { gatewayClassName: "alb", listeners, ...spec }),
  ]),
];

/** Where requests land with the rules that this controller builds. */
export function departureProbes(builder: "lbc" | "albedo"): Probe[] {
  return DEPARTURES.flatMap(({ name, request }) => {
    const gateway = `${DEPARTING}/${name}`;
    const steady = { gateway, path: "/steady", lands: STEADY_APP };
    if (!request) return steady;
    return [steady, { ...request, gateway, lands: request.lands[builder === "lbc" ? 0 : 1] }];
  });
}
