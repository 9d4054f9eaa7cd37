// What the controllers are given, and where requests must then land.
import { setTimeout as sleep } from "node:timers/promises";
import { readManifests, type KubeObject, type Sandbox } from "@albedo/sandbox";
import { inProject } from "../../support/project.ts";
import { app, filledIn, oidcSecret, prepareAccount } from "../scenario.ts";
import type { Probe } from "../traffic.ts";

export const API = "gateway.networking.k8s.io";

/** The namespace of the Gateways from which the controllers build different resources. */
export const DEPARTING = "departing";

const SURROUNDINGS: readonly KubeObject[] = [
  ...["shop", "back-office", "platform", DEPARTING].map((name) => ({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name },
  })),
  oidcSecret("shop"),
  ...app("web", 8080),
  ...app("api", 7070, { byName: true }),
  ...app("canary", 8090),
  ...app("admin", 8080, { namespace: "back-office", type: "NodePort" }),
  ...app("search", 3000),
  ...app("reviews", 2000),
];

const OLDEST_ROUTE: KubeObject = {
  apiVersion: `${API}/v1`,
  kind: "HTTPRoute",
  metadata: { name: "tie-z", namespace: "shop" },
  spec: {
    parentRefs: [{ name: "public", sectionName: "http" }],
    hostnames: ["tie.example.com"],
    rules: [{ matches: [{ path: { value: "/aged" } }], backendRefs: [{ name: "canary", port: 80 }] }],
  },
};

/** A creationTimestamp counts whole seconds. */
const AGE_GAP_MS = 1100;

/** Names hash the Gateways' UIDs, so the objects are made once, for both controllers. `crds` is the Gateway API's folder. */
export async function prepare(sandbox: Sandbox, crds: string): Promise<void> {
  const { aws, cluster } = sandbox;
  const values = {
    ...(await prepareAccount(sandbox)),
    IPAM_POOL: aws.network.addIpamPool(),
    NODE_SECURITY_GROUP: aws.network.nodeSecurityGroupId,
  };
  aws.network.addCertificate({ names: ["exact.example.com"] });
  const definitions = await Promise.all([crds, inProject("charts/albedo/crds")].map(readManifests));
  await cluster.apply([...definitions.flat(), ...SURROUNDINGS, OLDEST_ROUTE]);
  await sleep(AGE_GAP_MS);
  for (const file of ["gateways.yaml", "backends.yaml", "routes.yaml", "edges.yaml"])
    await cluster.apply(await filledIn(new URL(file, import.meta.url), values));
}

export function probesOf({ aws }: Sandbox): Probe[] {
  const http = { gateway: "shop/public" };
  const shop = { ...http, host: "shop.example.com" };
  const tie = { ...http, host: "tie.example.com" };
  const www = { ...http, host: "www.example.com", tls: true };
  const rpc = { ...http, host: "rpc.example.com", tls: true };
  const office = { ...http, host: "office.example.com" };
  const call = { tls: true, protocol: "GRPC", path: "/shop.Cart/Echo" } as const;
  const hosts = { gateway: "shop/hosts" };
  const edges = { gateway: "shop/edges" };
  const plain = { gateway: "back-office/plain.with-a-long-dotted-name" };
  const token = aws.signJwt({ issuer: "https://id.example.com", claims: { role: "buyer" } });
  return [
    { ...shop, lands: "web" },
    { ...shop, path: "/api/items", lands: "api" },
    { ...shop, path: "/api/items", method: "POST", lands: "canary" },
    { ...shop, path: "/api/items", headers: { "X-Canary": "always" }, lands: "canary" },
    { ...shop, path: "/items/7", lands: "web" },
    { ...shop, path: "/?beta=1&lang=en", lands: "canary" },
    { ...shop, host: "eu.shop.example.com", path: "/api/old", tls: true, lands: "canary" },
    { ...tie, path: "/aged", lands: "canary" },
    { ...tie, path: "/name", lands: "api" },
    { ...tie, path: "/rule", lands: "web" },
    { ...http, lands: 404 },
    { ...http, path: "/split", lands: "canary" },
    { ...http, path: "/outside", lands: "web" },
    { ...http, path: "/weightless", lands: 500 },
    { ...http, path: "/empty", lands: 500 },
    { ...http, path: "/closed", lands: 403 },
    { ...http, path: "/shut", lands: 404 },
    { ...http, path: "/shut", sourceAddress: "198.51.100.7", lands: 403 },
    { ...http, path: "/retired", lands: 410 },
    { ...http, path: "/secure", lands: 301 },
    { ...http, path: "/moved", lands: 302 },
    { ...http, path: "/full/page", lands: "web" },
    { ...http, path: "/strip/items", lands: "api" },
    { ...www, lands: "web" },
    { ...www, path: "/account", lands: 302 },
    { ...www, path: "/account", headers: { cookie: aws.sessionCookie("shop") }, lands: "api" },
    { ...www, path: "/staff", lands: 401 },
    { ...www, path: "/orders", lands: 401 },
    { ...www, path: "/orders", headers: { authorization: `Bearer ${token}` }, lands: "api" },
    { ...www, path: "/h2c", protocol: "HTTP2", lands: "web" },
    { ...http, host: "ports.example.com", port: 9443, lands: "web" },
    { ...rpc, ...call, lands: "canary" },
    { ...rpc, ...call, headers: { "x-version": "2" }, lands: "api" },
    { ...rpc, path: "/status", lands: "web" },
    { ...office, lands: "admin" },
    { ...office, path: "/granted", lands: "canary" },
    { ...office, ...call, lands: "canary" },
    ...["/gone", "/wrong-port", "/wrong-kind", "/not-granted", "/unconfigured"].map((path) => ({
      ...edges,
      path,
      lands: 500,
    })),
    { ...edges, path: "/drained", lands: "web" },
    { ...edges, path: "/one", lands: "web" },
    { ...edges, path: "/maintenance", lands: 410 },
    { ...hosts, lands: 302 },
    { ...hosts, host: "example.org", tls: true, lands: "web" },
    { ...hosts, host: "api.example.com", path: "/api", tls: true, lands: "api" },
    { ...hosts, host: "office.example.com", port: 8443, lands: "admin" },
    { ...hosts, host: "account.example.net", tls: true, lands: "admin" },
    { ...hosts, port: 8080, lands: "admin" },
    { ...plain, lands: "admin" },
    { ...plain, path: "/local", lands: "admin" },
    ...["strict", "lenient", "own-group", "own-rules"].map((name) => ({
      gateway: `back-office/${name}`,
      lands: "admin",
    })),
    { gateway: "back-office/class-only", tls: true, lands: "admin" },
    { gateway: "back-office/listed-only", sourceAddress: "192.0.2.7", lands: "admin" },
  ];
}

/** Gives two routes a rule that sorts ahead of the others of its host, with a backend on a new port. Gives the probes. */
export async function editRoutes({ cluster }: Sandbox, service: "search" | "reviews"): Promise<Probe[]> {
  const path = `/${service}-results`;
  const rule = { matches: [{ path: { value: path } }], backendRefs: [{ name: service, port: 80 }] };
  for (const key of ["shop/matches", "shop/logins"]) {
    const route = await cluster.get<{ spec: { rules: object[] } }>("HTTPRoute", key);
    await cluster.patch("HTTPRoute", key, { spec: { rules: [...(route?.spec.rules ?? []), rule] } });
  }
  return [
    { gateway: "shop/public", host: "shop.example.com", path, lands: service },
    { gateway: "shop/public", host: "www.example.com", tls: true, path, lands: service },
  ];
}
