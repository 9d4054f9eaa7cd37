// The most costly inputs that are known for one Gateway.
import { CONFIGURATION_API, GATEWAY_API, GATEWAY_CONTROLLER } from "@albedo/model";
import { range } from "es-toolkit";
import type { Case } from "./cases.ts";

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly uid: string; readonly namespace?: string; readonly name: string };
  readonly spec: object;
}

const MAIN = { namespace: "shop", name: "main" };
const ALL = { namespaces: { from: "All" } };

function object(kind: string, namespace: string | undefined, name: string, spec: object): Manifest {
  const apiVersion = `${kind.endsWith("Configuration") ? CONFIGURATION_API : GATEWAY_API}/v1`;
  return { apiVersion, kind, metadata: { uid: `${kind} ${namespace} ${name}`, namespace, name }, spec };
}

const listener = (name: string, hostname?: string): object => ({
  name,
  port: 80,
  protocol: "HTTP",
  hostname,
  allowedRoutes: ALL,
});
const team = (index: number): string => `team${index % 100}`;
const match = (value: string, more = {}): object => ({ path: { value }, ...more });
const backend = (name: string, more = {}): object => ({ name, port: 80, ...more });
const configuredBy = (name: string): object => ({
  type: "ExtensionRef",
  extensionRef: { group: CONFIGURATION_API, kind: "ListenerRuleConfiguration", name },
});

function route(index: number, rules: readonly object[], more = {}): Manifest {
  return object("HTTPRoute", team(index), `r${index}`, { parentRefs: [MAIN], rules, ...more });
}

function listenerSet(index: number, count: number): Manifest {
  const listeners = range(count).map((at) => listener(`l${at}`, `l${at}.s${index}.example.com`));
  return object("ListenerSet", team(index), `s${index}`, { parentRef: MAIN, listeners });
}

function onGateway(
  name: string,
  children: (edition: number) => Manifest[],
  listeners = [listener("http")],
): Case {
  return {
    name: `Gateway: ${name}`,
    ruleQuota: 200,
    settings: { defaultTargetType: "ip" },
    gatewayObjects: (edition) => [
      object("GatewayClass", undefined, "alb", { controllerName: GATEWAY_CONTROLLER }),
      object("Gateway", MAIN.namespace, MAIN.name, {
        gatewayClassName: "alb",
        listeners,
        allowedListeners: ALL,
      }),
      ...children(edition),
    ],
  };
}

/** The API allows 16 rules with 128 matches in all. */
const largest = (id: string, ofMatch = {}, ofRule = {}): object[] =>
  range(16).map((rule) => ({
    matches: range(8).map((at) => match(`/${id}/${rule}/${at}`, ofMatch)),
    ...ofRule,
  }));
const hostnames = (count: number): object => ({ hostnames: range(count).map((at) => `h${at}.example.com`) });
const expressions = range(16).map((at) => ({
  type: "RegularExpression",
  name: `h${at}`,
  value: `${at}${"(a|b+)[c-z]?".repeat(10)}`,
}));

const plain = (count: number, ofRule: (index: number) => object) => (edition: number) =>
  range(count).map((at) => route(at, [{ matches: [match(`/${edition}/${at}`)], ...ofRule(at) }]));

export const gatewayCases: readonly Case[] = [
  {
    ...onGateway("the largest route that is served", (edition) => [
      route(
        0,
        largest(`${edition}`, {}, { backendRefs: range(5).map((at) => backend(`s${at}`)) }),
        hostnames(4),
      ),
    ]),
    ruleQuota: undefined,
  },
  onGateway("100 routes of 128 matches and 7 hostnames", (edition) =>
    range(100).map((at) => route(at, largest(`${edition}/${at}`), hostnames(7))),
  ),
  onGateway("100 routes of 2,048 regular expressions", (edition) =>
    range(100).map((at) => route(at, largest(`${edition}/${at}`, { headers: expressions }))),
  ),
  onGateway(
    "1,000 routes",
    plain(1000, () => ({ backendRefs: [backend("web")] })),
  ),
  onGateway(
    "5,000 routes",
    plain(5000, () => ({ backendRefs: [backend("web")] })),
  ),
  onGateway(
    "5,000 invalid routes",
    plain(5000, () => ({ retry: { attempts: 2 } })),
  ),
  onGateway("1,000 routes that each add a login with no Secret", (edition) => [
    ...plain(1000, () => ({ filters: edition === 0 ? [] : [configuredBy("login")] }))(0),
    ...range(100).map((at) =>
      object("ListenerRuleConfiguration", team(at), "login", { actions: [{ type: "authenticate-oidc" }] }),
    ),
  ]),
  onGateway("100 routes whose matches split into 100 rules", (edition) => [
    ...range(100).map((at) =>
      route(at, largest(`${edition}/${at}`, {}, { filters: [configuredBy("sources")] })),
    ),
    ...range(100).map((at) => {
      const values = range(290).map((net) => `10.${net >> 8}.${net & 255}.0/24`);
      const conditions = [{ field: "source-ip", sourceIPConfig: { values } }];
      return object("ListenerRuleConfiguration", team(at), "sources", { conditions });
    }),
  ]),
  onGateway(
    "1,000 routes of 16 hostnames on 64 listeners",
    (edition) =>
      range(1000).map((at) => route(at, [{ matches: [match(`/${edition}/${at}`)] }], hostnames(16))),
    range(64).map((at) => ({ ...listener(`l${at}`), port: 1000 + at })),
  ),
  onGateway("2,000 ListenerSets, each with a route, before a catch-all", (edition) => [
    route(2000, [{}]),
    ...range(2000).flatMap((at) => [
      listenerSet(at, 1),
      route(at, [{ matches: [match(`/${edition}`)] }], {
        parentRefs: [{ kind: "ListenerSet", name: `s${at}` }],
      }),
    ]),
  ]),
  onGateway("200 ListenerSets of 64 listeners", (edition) => [
    route(0, [{ matches: [match(`/${edition}`)] }]),
    ...range(200).map((at) => listenerSet(at, 64)),
  ]),
  onGateway("1,000 routes and 5,000 ReferenceGrants", (edition) => [
    ...plain(1000, (at) => ({ backendRefs: [backend(`s${at}x0`, { namespace: "shop" })] }))(edition),
    ...range(5000).map((at) =>
      object("ReferenceGrant", "shop", `g${at}`, {
        from: range(16).map((each) => ({
          group: GATEWAY_API,
          kind: "HTTPRoute",
          namespace: team(at + each),
        })),
        to: range(16).map((each) => ({ group: "", kind: "Service", name: `s${at}x${each}` })),
      }),
    ),
  ]),
];
