import type { StackRecord } from "@albedo/deployer";
import {
  compare,
  type Accepted,
  type AlbSpec,
  type Build,
  type Group,
  type MemberId,
  type RuleSpec,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import type { Note } from "../output/notes.ts";

/** One group's ALB, as the model wants it. */
export interface Alb {
  readonly group: string;
  readonly spec: AlbSpec;
  readonly accepted: Accepted;
  readonly hosts?: Build["hosts"];
  /** By ARN, the target groups that no Ingress asks for any more, but that may still get requests. */
  readonly retiring?: StackRecord["retiring"];
  /** Present if `spec` also has the listeners and rules of an attached ALB's owner. It gives each such rule's priority. */
  readonly ownersPriorities?: ReadonlyMap<RuleSpec, number>;
  /** The DNS names in its Ingresses' status. */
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
}

export interface IngressReason {
  readonly ingress: MemberId;
  readonly reason: string;
}

export function albsOf(
  built: readonly { readonly group: Group; readonly build: Build; readonly retiring?: Alb["retiring"] }[],
): Alb[] {
  return built
    .flatMap(({ group, build: { spec, accepted, hosts }, retiring }) => {
      const published = group.members.flatMap(({ ingress }) => ingress.published);
      const hostnames = uniq(published.map(({ hostname }) => hostname.toLowerCase()));
      return spec ? [{ group: group.id, spec, accepted, hosts, retiring, hostnames }] : [];
    })
    .sort((a, b) => compare(a.group, b.group));
}
