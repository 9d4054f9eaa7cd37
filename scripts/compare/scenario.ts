// What the controllers are given, and where requests must then land.
import { readFile } from "node:fs/promises";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { readManifests, type KubeObject, type Sandbox } from "@albedo/sandbox";
import { inProject } from "../support/project.ts";
import type { Probe } from "./traffic.ts";

export interface Addition {
  readonly manifests: string | readonly KubeObject[];
  readonly probes: readonly Probe[];
}

interface App {
  readonly namespace?: string;
  readonly type?: string;
  /** The Service names the container's port, in place of giving its number. */
  readonly byName?: boolean;
  readonly annotations?: Readonly<Record<string, string>>;
  /** How long a pod goes on serving after it is deleted. */
  readonly preStopSeconds?: number;
}

export function app(name: string, port: number, options: App = {}): KubeObject[] {
  const {
    namespace = "shop",
    type = "ClusterIP",
    byName = false,
    annotations,
    preStopSeconds: seconds,
  } = options;
  const labels = { app: name };
  const lifecycle = seconds && { preStop: { sleep: { seconds } } };
  const container = {
    name,
    image: "example.invalid/app",
    ports: [{ name: "web", containerPort: port }],
    lifecycle,
  };
  const spec = { containers: [container], terminationGracePeriodSeconds: seconds && 2 * seconds };
  const template = { metadata: { labels }, spec };
  const ports = [{ name: "http", port: 80, targetPort: byName ? "web" : port }];
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name, namespace },
      spec: { replicas: 1, selector: { matchLabels: labels }, template },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name, namespace, annotations },
      spec: { type, selector: labels, ports },
    },
  ];
}

export const SANDBOX_OPTIONS = {
  timeScale: 0.01,
  timings: {
    // LBC looks at a provisioning ALB again only after two minutes.
    provisioningMs: 0,
    // On a busy machine, a shorter timeout gives 504 for a request that was routed rightly.
    timeoutFloorMs: 60_000,
  },
  // LBC counts on AWS to return a condition's values in the order in which they were sent.
  unconfirmed: { shufflesValues: false },
};

export const CLASS_AND_NAMESPACES: readonly KubeObject[] = [
  ...["shop", "back-office"].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
  {
    apiVersion: "networking.k8s.io/v1",
    kind: "IngressClass",
    metadata: { name: "alb" },
    spec: { controller: "ingress.k8s.aws/alb" },
  },
];

export function oidcSecret(namespace: string): KubeObject {
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "oidc", namespace },
    stringData: { clientID: "shop", clientSecret: "not-a-real-secret" },
  };
}

/** Names hash the Services' UIDs and node ports, so these are made once, for both controllers. */
const SURROUNDINGS: readonly KubeObject[] = [
  ...CLASS_AND_NAMESPACES,
  oidcSecret("shop"),
  ...app("web", 8080),
  ...app("api", 7070, { byName: true }),
  ...app("canary", 8090, { annotations: { "alb.ingress.kubernetes.io/tags": "track=canary" } }),
  ...app("admin", 8080, { namespace: "back-office", type: "NodePort" }),
  // Each of these ports lies outside the range that those above it open on the nodes.
  ...app("search", 3000),
  ...app("reviews", 2000),
];

/** Prepares the account and the cluster, and gives the manifests for a controller to deploy. */
export async function prepare(sandbox: Sandbox): Promise<string> {
  const values = await prepareAccount(sandbox);
  await sandbox.cluster.apply([...(await readManifests(inProject("charts/albedo/crds"))), ...SURROUNDINGS]);
  return filledIn(new URL("ingresses.yaml", import.meta.url), values);
}

type Values = Readonly<Record<string, string | undefined>>;

/** The file's text, with a value in the place of each ${NAME}. */
export async function filledIn(file: URL, values: Values): Promise<string> {
  const text = await readFile(file, "utf8");
  return text.replace(/\$\{(\w+)\}/g, (whole, name: string) => values[name] ?? whole);
}

/** Makes the AWS resources that the manifests name. */
export async function prepareAccount({ aws }: Sandbox): Promise<Values> {
  const { network } = aws;
  network.addCertificate({ names: ["example.org"] });
  network.addTrustStore("clients");
  network.addLogBucket("logs");
  network.setShieldSubscription(true);
  const { TargetGroups } = await new ElasticLoadBalancingV2(aws.clientConfig).createTargetGroup({
    Name: "outside",
    TargetType: "ip",
    VpcId: aws.vpcId,
    Protocol: "HTTP",
    Port: 80,
  });
  return {
    OUTSIDE_TARGET_GROUP: TargetGroups?.[0]?.TargetGroupArn,
    WILDCARD_CERTIFICATE: network.addCertificate({ names: ["*.example.com"] }),
    LISTED_CERTIFICATE: network.addCertificate({ names: ["account.example.net"] }),
    WEB_ACL: network.addWebAcl("guard"),
    PREFIX_LIST: network.addPrefixList(["192.0.2.0/24"]),
    SECURITY_GROUP: network.addSecurityGroup({ name: "own", ingress: [{ port: 80, from: "0.0.0.0/0" }] }),
  };
}

export function probesOf({ aws }: Sandbox): Probe[] {
  const shop = { ingress: "shop/paths", host: "shop.example.com" };
  const actions = { ingress: "shop/actions" };
  const account = { ingress: "shop/oidc", host: "www.example.com", path: "/account", tls: true };
  const orders = { ingress: "shop/listed", path: "/orders/7", tls: true };
  const storefront = { ingress: "back-office/storefront.with-a-long-dotted-name", host: "old.example.com" };
  const authorization = `Bearer ${aws.signJwt({ issuer: "https://id.example.com" })}`;
  return [
    { ...shop, path: "/", lands: "web" },
    { ...shop, path: "/api/items", lands: "api" },
    { ...shop, path: "/api/old", lands: "canary" },
    { ...shop, path: "/admin", lands: "admin" },
    { ...shop, host: "eu.shop.example.com", lands: "api" },
    { ...shop, host: "eu.shop.example.com", path: "/gone", lands: 503 },
    { ...shop, host: "other.example.com", lands: "web" },
    { ingress: "back-office/node-ports", port: 8080, path: "/admin/users", lands: "admin" },
    { ...actions, path: "/split", lands: "canary" },
    { ...actions, path: "/rollout", lands: "web" },
    { ...actions, path: "/outside", lands: "api" },
    { ...actions, path: "/moved", lands: 302 },
    { ...actions, path: "/closed", method: "POST", lands: 403 },
    { ...actions, path: "/v1/items", lands: "api" },
    { ...actions, path: "/?beta=1", headers: { "X-Canary": "always" }, lands: "canary" },
    { ...actions, path: "/", lands: 404 },
    { ingress: "shop/discovered", host: "www.example.com", lands: 301 },
    { ingress: "shop/discovered", host: "www.example.com", tls: true, lands: "web" },
    { ...account, lands: 302 },
    { ...account, headers: { cookie: aws.sessionCookie() }, lands: "api" },
    {
      ingress: "shop/rpc",
      host: "rpc.example.com",
      tls: true,
      protocol: "GRPC",
      path: "/shop.Cart/Echo",
      lands: "canary",
    },
    { ...orders, lands: 401 },
    { ...orders, headers: { authorization }, lands: "web" },
    { ...storefront, lands: 301 },
    { ...storefront, tls: true, lands: "admin" },
    { ingress: "shop/staff", host: "crew.example.com", path: "/rota", tls: true, lands: 401 },
    { ingress: "shop/attributes", lands: "web" },
    { ingress: "back-office/own-security-group", lands: "admin" },
    { ingress: "shop/classed", lands: "api" },
  ];
}

/** Takes away declarations whose effect LBC does not undo, so that a takeover finds values that nothing declares. */
export async function withdrawDeclarations({ cluster }: Sandbox): Promise<void> {
  const annotate = (ingress: string, name: string, value: string | null): Promise<unknown> =>
    cluster.patch("Ingress", ingress, {
      metadata: { annotations: { [`alb.ingress.kubernetes.io/${name}`]: value } },
    });
  const targetGroups = [
    { serviceName: "web", servicePort: 80, weight: 0 },
    { serviceName: "canary", servicePort: 80, weight: 100 },
  ];
  await annotate(
    "shop/actions",
    "actions.split",
    JSON.stringify({ type: "forward", forwardConfig: { targetGroups } }),
  );
  for (const name of [
    "load-balancer-attributes",
    "target-group-attributes",
    "minimum-load-balancer-capacity",
    "subnets",
  ])
    await annotate("shop/attributes", name, null);
  for (const name of ["wafv2-acl-arn", "shield-advanced-protection"])
    await annotate("shop/discovered", name, null);
  await annotate("shop/listed", "mutual-authentication", null);
}

/** What changes before a rollback: a backend on a new port, ahead of other rules on an HTTP and an HTTPS listener. */
export function additionOf(service: "search" | "reviews"): Addition {
  const path = `/${service}`;
  const backend = { service: { name: service, port: { number: 80 } } };
  const places = [
    { name: `${service}-http`, group: "public.shop", host: "shop.example.com", tls: false },
    { name: `${service}-https`, group: "secure", host: "www.example.com", tls: true },
  ];
  return {
    manifests: places.map(({ name, group, host, tls }) => ({
      apiVersion: "networking.k8s.io/v1",
      kind: "Ingress",
      metadata: {
        name,
        namespace: "shop",
        annotations: {
          "alb.ingress.kubernetes.io/group.name": group,
          "alb.ingress.kubernetes.io/group.order": "-2",
          "alb.ingress.kubernetes.io/listen-ports": JSON.stringify([tls ? { HTTPS: 443 } : { HTTP: 80 }]),
          "alb.ingress.kubernetes.io/target-type": "ip",
        },
      },
      spec: {
        ingressClassName: "alb",
        rules: [{ host, http: { paths: [{ path, pathType: "Prefix", backend }] } }],
      },
    })),
    probes: places.map(({ name, host, tls }) => ({
      ingress: `shop/${name}`,
      host,
      tls,
      path,
      lands: service,
    })),
  };
}
