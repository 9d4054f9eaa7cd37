import { landingOf, type KubeObject, type RequestOptions, type Sandbox } from "@albedo/sandbox";

export interface Probe extends RequestOptions {
  /** As namespace/name. The request goes to the address in its status. */
  readonly ingress: string;
  /** The app whose pod must answer, or the status that the ALB must. */
  readonly lands: string | number;
}

export interface Ingress extends KubeObject {
  readonly status: { readonly loadBalancer: { readonly ingress?: readonly { readonly hostname: string }[] } };
}

export function keyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** Sends every probe through the data plane, and describes those that land elsewhere. */
export async function misses({ aws, cluster }: Sandbox, probes: readonly Probe[]): Promise<string[]> {
  const ingresses = await cluster.list<Ingress>("Ingress");
  const hostnames = new Map(
    ingresses.map((it) => [keyOf(it), it.status.loadBalancer.ingress?.[0]?.hostname]),
  );
  const found = probes.map(async ({ ingress, lands, ...request }) => {
    const hostname = hostnames.get(ingress);
    const landed = hostname
      ? await aws.request(hostname, request).then(landingOf, (error: Error) => error.message)
      : "no address";
    const { host = "", path = "/" } = request;
    return landed === lands ? [] : [`${ingress} ${host}${path}: expected ${lands}, got ${landed}`];
  });
  return (await Promise.all(found)).flat();
}
