// A registered target, and its health as AWS reports it.

export interface Endpoint {
  readonly id: string;
  readonly port: number;
  /** The zone that the target is registered in, or else the zone that it runs in. */
  readonly zone?: string;
}

export interface TargetHealth extends Endpoint {
  readonly state: string;
  readonly reason?: string;
}

/** An IPv6 address has many spellings, and AWS may not use the same one as Kubernetes. */
export function canonicalId(addressOrInstanceId: string): string {
  return addressOrInstanceId.includes(":")
    ? new URL(`http://[${addressOrInstanceId}]`).hostname.slice(1, -1)
    : addressOrInstanceId;
}

export function endpointKey({ id, port }: Endpoint): string {
  return id.includes(":") ? `[${canonicalId(id)}]:${port}` : `${id}:${port}`;
}

/** Tests whether a target is one of `endpoints`. It makes no keys, which for thousands of targets are most of the work. */
export function memberOf(endpoints: readonly Endpoint[]): (target: Endpoint) => boolean {
  const idsByPort = new Map<number, Set<string>>();
  for (const { id, port } of endpoints) {
    if (!idsByPort.has(port)) idsByPort.set(port, new Set());
    idsByPort.get(port)?.add(canonicalId(id));
  }
  return ({ id, port }) => idsByPort.get(port)?.has(canonicalId(id)) ?? false;
}
