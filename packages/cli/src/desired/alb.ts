import type { StackRecord } from "@albedo/deployer";
import {
  compare,
  gatewayDiagnostics,
  type Accepted,
  type AlbSpec,
  type Build,
  type Diagnostic,
  type GatewayGroup,
  type MemberId,
  type RuleSpec,
  type Stack,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import type { Note } from "../output/notes.ts";

/** The ALB of one group or one Gateway, as the model wants it. */
export interface Alb {
  /** The stack's id. */
  readonly group: string;
  readonly gateway?: GatewayGroup;
  readonly spec: AlbSpec;
  readonly accepted: Accepted;
  readonly hosts?: Build["hosts"];
  /** By ARN, the target groups that no member asks for any more, but that may still get requests. */
  readonly retiring?: StackRecord["retiring"];
  /** Present if `spec` also has the listeners and rules of an attached ALB's owner. It gives each such rule's priority. */
  readonly ownersPriorities?: ReadonlyMap<RuleSpec, number>;
  /** The DNS names in its members' status. */
  readonly hostnames: readonly string[];
}

/** The ALBs that a set of files, or a cluster, asks for. */
export interface Desired {
  readonly albs: readonly Alb[];
  readonly notes: readonly Note[];
  /** The Ingresses that Albedo would leave alone. */
  readonly ignored: readonly IngressReason[];
  /** The Ingresses that are assumed to be Albedo's because of their annotations. Empty when a cluster was read. */
  readonly assumed: readonly IngressReason[];
  /** The same two lists for the Gateway API's objects. Each is absent if it would be empty. */
  readonly ignoredObjects?: readonly ObjectReason[];
  readonly assumedObjects?: readonly ObjectReason[];
}

export interface ObjectReason {
  /** Such as `Gateway shop/main`. */
  readonly object: string;
  readonly reason: string;
}

export interface Requested {
  readonly stack: Stack;
  readonly gateway?: GatewayGroup;
}

export interface Built extends Requested {
  readonly build: Build;
  readonly retiring?: Alb["retiring"];
}

export interface IngressReason {
  readonly ingress: MemberId;
  readonly reason: string;
}

/** The generated name of a Gateway's ALB is derived from the Gateway's UID, which only the cluster can give. */
export function hasMadeUpName({ gateway, accepted, group }: Alb): boolean {
  return gateway?.gateway.uid === "" && !accepted[group]?.settings.loadBalancerName;
}

export function diagnosticsOf({ gateway, build }: Pick<Built, "gateway" | "build">): readonly Diagnostic[] {
  return gateway ? gatewayDiagnostics(gateway, build.diagnostics) : build.diagnostics;
}

export function albsOf(built: readonly Built[]): Alb[] {
  return built
    .flatMap(({ stack, gateway, build: { spec, accepted, hosts }, retiring }) => {
      const hostnames = uniq(stack.members.flatMap((it) => it.hostnames).map((it) => it.toLowerCase()));
      return spec ? [{ group: stack.id, gateway, spec, accepted, hosts, retiring, hostnames }] : [];
    })
    .sort((a, b) => compare(a.group, b.group));
}
