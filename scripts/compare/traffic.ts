import { landingOf, type KubeObject, type RequestOptions, type Sandbox } from "@albedo/sandbox";

export interface Probe extends RequestOptions {
  /** One of these two, as namespace/name. The request goes to the address in that object's status. */
  readonly ingress?: string;
  readonly gateway?: string;
  /** The app whose pod must answer, or the status that the ALB must. */
  readonly lands: string | number;
}

export interface Ingress extends KubeObject {
  readonly status: { readonly loadBalancer: { readonly ingress?: readonly { readonly hostname: string }[] } };
}

export interface Gateway extends KubeObject {
  readonly status?: { readonly addresses?: readonly { readonly value: string }[] };
}

export function keyOf({ metadata: { namespace, name } }: KubeObject): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Sends every probe through the data plane, and describes those that land elsewhere. */
export async function misses({ aws, cluster }: Sandbox, probes: readonly Probe[]): Promise<string[]> {
  const ingresses = await cluster.list<Ingress>("Ingress");
  const hostnames = new Map(
    ingresses.map((it) => [keyOf(it), it.status.loadBalancer.ingress?.[0]?.hostname]),
  );
  const gateways = probes.some(({ gateway }) => gateway) ? await cluster.list<Gateway>("Gateway") : [];
  const addresses = new Map(gateways.map((it) => [keyOf(it), it.status?.addresses?.[0]?.value]));
  const found = probes.map(async ({ ingress = "", gateway, lands, ...request }) => {
    const hostname = gateway ? addresses.get(gateway) : hostnames.get(ingress);
    const landed = hostname
      ? await aws.request(hostname, request).then(landingOf, (error: Error) => error.message)
      : "no address";
    const { host = "", path = "/" } = request;
    return landed === lands ? [] : [`${gateway ?? ingress} ${host}${path}: expected ${lands}, got ${landed}`];
  });
  return (await Promise.all(found)).flat();
}
