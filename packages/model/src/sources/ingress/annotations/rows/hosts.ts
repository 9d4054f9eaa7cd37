// The annotations that say which namespaces may serve a host.

import type { HostGrant } from "../../../../spec/host-ownership.ts";
import { all, matching, parseList, refine, type Parsed, type Parser } from "../../../../spec/syntax.ts";
import { quote } from "../../../../spec/text.ts";
import { kubernetesHost } from "../../../common/conditions.ts";
import { ofClass, ofIngress, ROUTE_KINDS } from "../row.ts";

export const SHARE_HOSTS = "albedo.ingress/share-hosts";
export const HOST_OWNERS = "albedo.ingress/host-owners";
export const SHARE_ALL_HOSTS = "albedo.ingress/share-all-hosts";

const MOST_SHARES = 50;
const MOST_OWNERS = 1000;

const namespaceName = matching(/^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/, "the name of a namespace");

function grant(item: string): Parsed<HostGrant> {
  const equals = item.indexOf("=");
  const namespace = namespaceName(item.slice(equals + 1).trim());
  if ("error" in namespace) return namespace;
  if (equals < 0) return { value: { namespace: namespace.value } };
  const host = kubernetesHost(item.slice(0, equals).trim());
  return "error" in host ? host : { value: { host: host.value, namespace: namespace.value } };
}

function owner(item: string): Parsed<Required<HostGrant>> {
  const parsed = grant(item);
  if ("error" in parsed) return parsed;
  const { host, namespace } = parsed.value;
  if (host !== undefined) return { value: { host, namespace } };
  return {
    error: `${quote(item)} is not host=namespace`,
    fix: 'Repeat the host for each of its owners, as in "shop.example.com=shop,shop.example.com=payments".',
  };
}

function listOf<T>(item: (text: string) => Parsed<T>, most: number): Parser<readonly T[]> {
  return refine(parseList, (items): Parsed<readonly T[]> =>
    items.length > most ? { error: `it has over ${most} entries`, fix: "Use fewer." } : all(items.map(item)),
  );
}

export const hostRows = {
  [SHARE_HOSTS]: ofIngress({
    on: ["Ingress", ...ROUTE_KINDS],
    value: listOf(grant, MOST_SHARES),
    summary:
      "The namespaces that may also serve this Ingress's hosts. `host=namespace` shares one host. See [Hosts](hosts.md#share-a-host).",
    forGateways: "The namespaces that may also serve this route's hosts.",
    example: "payments,api.example.com=search",
  }),
  [HOST_OWNERS]: ofClass<readonly Required<HostGrant>[]>({
    on: ["IngressClass", "GatewayClass"],
    value: listOf(owner, MOST_OWNERS),
    strictest: (one, other) => [...one, ...other],
    summary:
      "Gives hosts to namespaces in the whole cluster, whoever served them first. A wildcard gives every host under it. See [Hosts](hosts.md#name-the-owners).",
    forGateways: "Gives hosts to namespaces. It binds the routes of every Gateway.",
    example: "shop.example.com=shop,*.search.example.com=search",
  }),
  [SHARE_ALL_HOSTS]: ofClass<readonly string[]>({
    on: ["IngressClass", "GatewayClass"],
    value: listOf(namespaceName, MOST_SHARES),
    strictest: (one, other) => [...one, ...other],
    summary: "The namespaces that may serve every host in the cluster, such as a platform team's.",
    forGateways: "The namespaces that may serve every host.",
    example: "platform",
  }),
};
