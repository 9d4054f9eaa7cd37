import { keyOf, projectIngress, type Ingress, type RawIngress } from "@albedo/model";
import type { Sandbox } from "@albedo/sandbox";

interface Status {
  readonly state?: string;
  readonly backends?: Readonly<Record<string, { readonly healthy: number; readonly total: number }>>;
  readonly problems?: readonly { readonly message: string }[];
}

export interface Served {
  readonly key: string;
  readonly ingress: Ingress;
  readonly status: Status;
}

export async function listIngresses({ cluster }: Sandbox): Promise<Served[]> {
  return (await cluster.list<RawIngress>("Ingress")).map((raw) => {
    const ingress = projectIngress(raw);
    const status = JSON.parse(String(raw.metadata?.annotations?.["albedo.ingress/status"] ?? "{}")) as Status;
    return { key: keyOf(ingress), ingress, status };
  });
}

export interface Sample {
  readonly hostname: string;
  readonly port: number;
  readonly host: string | undefined;
  readonly path: string;
  readonly protocol: "GRPC" | undefined;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Every host that the Ingress may need a certificate for. */
export function hostsOf({ rules, tlsHosts }: Ingress): string[] {
  return [...rules.flatMap(({ host }) => host || []), ...tlsHosts];
}

/** One request for each of the Ingress's paths, on each port. */
export function samplesOf({ published: [address], rules, defaultBackend, annotations }: Ingress): Sample[] {
  if (!address) return [];
  const isGrpc = annotations["alb.ingress.kubernetes.io/backend-protocol-version"] === "GRPC";
  const literal = (pattern: string): string => pattern.replaceAll(/[*?]/g, "x");
  const routes = rules.flatMap(({ host, paths }) =>
    paths.map(({ path }) => ({ host: host && literal(host), path: literal(path || "/") })),
  );
  if (defaultBackend) routes.push({ host: undefined, path: "/anything-else" });
  return address.ports.flatMap((port) =>
    routes.map(({ host, path }) => ({
      hostname: address.hostname,
      port,
      host: host || undefined,
      // The sandbox's pods have this method in every gRPC service.
      path: isGrpc ? `${path.replace(/\/$/, "")}/Echo` : path,
      protocol: isGrpc ? "GRPC" : undefined,
    })),
  );
}
