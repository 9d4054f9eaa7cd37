// Which pods stand behind an `ip` backend, and what their readiness gates are called.

import { uniq, uniqBy } from "es-toolkit";
import type { MemberId } from "../../spec/alb.ts";
import { COMPACT } from "../../spec/compaction.ts";
import { FactReader } from "../../spec/facts.ts";
import { limits } from "../../spec/limits.ts";
import { GATE_PREFIX, keyOf, portOf, type Pod, type Service, type ServicePort } from "../../spec/objects.ts";
import { assumedSecret } from "../../spec/secrets.ts";
import { selects } from "../../spec/selector.ts";
import type { Settings } from "../../spec/settings.ts";
import { compare, shortHash } from "../../spec/text.ts";
import { labelledGroupOf, looksLikeOutput } from "../binding/binding-output.ts";
import type { TargetGroupBinding } from "../binding/binding.ts";
import { memberReader } from "./annotations/class.ts";
import type { ClassSources } from "./classes.ts";
import { joinedGroups } from "./finalizers.ts";
import { assignGroups } from "./groups.ts";
import { successorOf } from "./hand-over.ts";
import type { Ingress } from "./objects.ts";
import { servicePortsOf } from "./references.ts";
import { groupContextOf, type GroupObjects } from "./resolve/context.ts";
import { resolve } from "./resolve/resolve.ts";

/** The label that opts a namespace in, with the value `enabled`. */
export const GATE_LABEL = "elbv2.k8s.aws/pod-readiness-gate-inject";

const LONGEST_GATE_NAME = 63;

/** The objects of one namespace that decide its pods' gates. */
export interface NamespaceBackends {
  readonly services: readonly Service[];
  readonly ingresses: readonly Ingress[];
  readonly bindings: readonly TargetGroupBinding[];
  /** Those of the Gateways' routes, which may be in other namespaces. */
  readonly routeClaims?: readonly ServiceClaim[];
}

export interface ServiceClaim {
  readonly service: string;
  readonly port: number | string;
  readonly claim: Claim;
}

/** A member's or a binding's request for an `ip` target group, which need not exist yet. */
export type Claim = {
  readonly gate: string;
  /** The group is compacted, so the target group may be shared, and may get another name than the gate's. */
  readonly isCompact?: true;
} & (
  | { readonly groupId: string; readonly ingress: MemberId; readonly binding?: undefined }
  /** `groupId` is set where the binding is the output of a group of Ingresses. */
  | { readonly groupId?: string; readonly ingress?: undefined; readonly binding: TargetGroupBinding }
);

/** One port of a Service, and the objects that want its pods as targets. */
export interface PodBackend {
  readonly service: Service;
  readonly port: ServicePort;
  readonly claims: readonly Claim[];
}

type PodFacts = Pick<Pod, "labels" | "namedPorts">;

/** LBC's name for the gate of a TargetGroupBinding, shortened where Kubernetes would refuse the pod for it. */
export function gateNamedAfter(name: string): string {
  if (name.length <= LONGEST_GATE_NAME) return GATE_PREFIX + name;
  const digest = shortHash(name);
  return GATE_PREFIX + name.slice(0, LONGEST_GATE_NAME - digest.length) + digest;
}

/** Every Service port that leads to one of the pods, claimed or not. */
export function podBackendsOf(
  pods: readonly PodFacts[],
  inNamespace: NamespaceBackends,
  classes: ClassSources,
  settings: Settings,
): PodBackend[] {
  // No rollout waits for a solver's pod, and it need not drain. A gate would only delay its challenge.
  const backends = inNamespace.services
    .filter(({ isSolver }) => !(isSolver && settings.importTlsSecrets))
    .flatMap((service) => service.ports.map((port) => ({ service, port, claims: [] as Claim[] })))
    .filter((backend) => pods.some((pod) => leadsTo(backend, pod)));
  const services = new Map(inNamespace.services.map((service) => [service.name, service]));
  const byPort = new Map(backends.map((backend) => [backend.port, backend]));
  const add = (name: string, reference: number | string, claim: Claim): void => {
    const service = services.get(name);
    const port = service && portOf(service, reference);
    if (port) byPort.get(port)?.claims.push(claim);
  };

  for (const binding of inNamespace.bindings) {
    const { serviceRef, targetType } = binding.spec;
    if (binding.deleting || targetType === "instance") continue;
    const groupId = looksLikeOutput(binding) ? labelledGroupOf(binding) : undefined;
    add(serviceRef.name, serviceRef.port, { gate: gateNamedAfter(binding.name), groupId, binding });
  }

  for (const { service, port, claim } of inNamespace.routeClaims ?? []) add(service, port, claim);

  const keys = new Set(backends.map(({ service }) => keyOf(service)));
  const uses = new Map<string, number>();
  const counts = (key: string): boolean =>
    keys.has(key) && (uses.set(key, (uses.get(key) ?? 0) + 1).get(key) ?? 0) <= limits.gatesPerService;
  // Ingresses with a finalizer go first, because the others have no target group yet. One that is handed over gets none.
  const ingresses = inNamespace.ingresses
    .filter((ingress) => !ingress.deleting && !(successorOf(ingress) && joinedGroups(ingress).length === 0))
    .sort((a, b) => Math.sign(b.finalizers.length) - Math.sign(a.finalizers.length))
    .flatMap((ingress) => cutDownTo(counts, ingress) ?? []);
  for (const group of assignGroups({ ...classes, ingresses }, settings).values()) {
    const objects: GroupObjects = {
      // No member is skipped for the size of its group, because an earlier version of it may still be served.
      group: { ...group, members: [] },
      settings,
      service: (_namespace, name) => services.get(name),
      secret: () => assumedSecret,
    };
    const context = groupContextOf(objects, { facts: new FactReader({}), live: [], accepted: {} });
    const isCompact = group.members.some((member) => memberReader(member, group, settings)(COMPACT)) && {
      isCompact: true as const,
    };
    for (const member of group.members) {
      // Even an invalid Ingress counts: an earlier version of it may still be served.
      for (const { name, backend } of resolve(member, undefined, context).draft.targetGroups) {
        const claim = {
          gate: gateNamedAfter(name),
          groupId: group.id,
          ingress: keyOf(member.ingress),
          ...isCompact,
        };
        if (backend.targetType === "ip") add(backend.service, backend.port, claim);
      }
    }
  }
  return backends;
}

/** The annotations that decide an Ingress's group, and its target groups' type and names. */
const NAMING =
  /\/(ingress\.class|group\.name|compact|target-type|backend-protocol(-version)?|target-control-port\..*)$/;

/** Keeps only the parts of the Ingress that decide the names of its target groups. Resolving the whole could take long. */
function cutDownTo(counts: (serviceKey: string) => boolean, ingress: Ingress): Ingress | undefined {
  const paths = servicePortsOf(ingress)
    .filter(({ name }) => counts(keyOf({ namespace: ingress.namespace, name })))
    .slice(0, limits.rulesPerIngress)
    .map((service) => ({ path: "", pathType: "Exact", backend: { service } }));
  if (paths.length === 0) return undefined;
  const annotations = Object.fromEntries(
    Object.entries(ingress.annotations).filter(([key]) => NAMING.test(key)),
  );
  return {
    ...ingress,
    annotations,
    defaultBackend: undefined,
    rules: [{ paths }],
    tlsHosts: [],
    tlsSecrets: undefined,
  };
}

/** A pod that lacks a named target port is left out of that port's endpoints. */
export function leadsTo({ service, port }: Pick<PodBackend, "service" | "port">, pod: PodFacts): boolean {
  const { selector = {} } = service;
  if (Object.keys(selector).length === 0 || !selects({ matchLabels: selector }, pod.labels)) return false;
  return typeof port.targetPort === "number" || pod.namedPorts.some(({ name }) => name === port.targetPort);
}

/**
 * The gates of a new pod. Each is named after the binding that exists, or else after the one that will,
 * so LBC can open it too: while it still leads during a migration, and after a rollback.
 */
export function gatesFor(backends: readonly PodBackend[]): string[] {
  const gates = backends.flatMap(({ claims }) => {
    const bound = new Set(claims.flatMap(({ binding, groupId }) => (binding ? [groupId] : [])));
    const needed = claims.filter(({ binding, groupId }) => binding ?? !bound.has(groupId));
    // A gate waits for all target groups of its backend, so one serves for all the members of a compacted group.
    return uniqBy(needed, ({ isCompact, groupId, gate }) => (isCompact ? groupId : gate)).map(
      ({ gate }) => gate,
    );
  });
  return uniq(gates).sort(compare);
}
