import type {
  Attached,
  Build,
  Hold,
  HostFacts,
  Imports,
  Member,
  MoveOptions,
  SecretReading,
  Settings,
  Stack,
} from "@albedo/model";
import type { OwnedResources } from "../cache/discovery.ts";
import type { AwsSnapshot } from "../cache/snapshot.ts";
import type { Owners } from "../kinds/owners.ts";
import type { StackRecord } from "../record/record.ts";
import type { StackRefusals } from "./refusals.ts";

/** What the cluster says about one stack. */
export interface StackInput {
  readonly stack: Stack;
  readonly settings: Settings;
  /** By `namespace/name`, the Secrets that the members or their recorded versions name. */
  readonly secrets: ReadonlyMap<string, SecretReading>;
  readonly record: StackRecord | undefined;
  /** Present if TLS Secrets are imported. */
  readonly imports?: Imports;
  /** Why the stored record cannot be read, if it cannot. The stack is then paused. */
  readonly recordProblem?: string;
  /** Every member stays as the record has it, as in a pause. Such a plan is for comparing, and holds every step. */
  readonly asRecorded?: boolean;
  readonly move?: MoveOptions;
  /** The claims to a host in other stacks. */
  readonly hostClaims?: HostFacts["elsewhere"];
  /** The plan of the stack whose ALB this one asks for. Present only while that stack's passes wait for this one. */
  readonly former?: {
    readonly build: Build;
    readonly attached?: Attached;
    readonly isPaused: boolean;
    readonly hasOpenEdit: boolean;
  };
  /** Another stack's record, which tells what Albedo itself set on the ALB that a member comes from. */
  recordOf?(this: void, stackId: string): StackRecord | undefined;
}

/** Resources that the record names, and that the listings may not show yet. */
export interface UnconfirmedCreates {
  /** The names of creates that may or may not have taken effect. */
  readonly begun: readonly string[];
  /** The names that an earlier listing showed. */
  readonly made: readonly string[];
  /** When reads will show them, if they exist. */
  readonly until: number;
}

/** How a stack stands to the ALB of another tool's that it uses. The ALB itself is among the snapshot's `owned`. */
export interface StackAttachment extends Pick<Attached, "attachment" | "absence"> {
  /** `attachment` is the record's, and the operator now asks for another ALB or for none. */
  readonly isOutdated: boolean;
  /** No read of the ALB from before this time, on the monotonic clock, counts. */
  readonly since: number;
}

/** All that a plan depends on. The same input always gives the same plan. */
export interface PlanInput extends StackInput {
  /** In milliseconds since the epoch. */
  readonly now: number;
  readonly aws: AwsSnapshot;
  readonly attached?: StackAttachment;
  /** The ALBs of all this cluster's stacks. */
  readonly clusterLoadBalancers: OwnedResources["loadBalancers"];
  /** The resources of all this cluster's stacks. */
  readonly cluster?: OwnedResources;
  /** Present while the rules of an adopted ALB are replaced. `recorded` is the record, with what the former stack's adds. */
  readonly adoption?: { readonly recorded: StackRecord; readonly hadLogin: boolean };
  readonly formerTagKeys?: readonly string[];
  /** Absent until the cluster's pass has made it. */
  readonly backendSecurityGroup: string | undefined;
  readonly refusals: StackRefusals;
  readonly unconfirmedCreates: UnconfirmedCreates | undefined;
  /** The salt for digests of client secrets: the record's, or a new one. */
  readonly salt: string;
  /** By ARN, the digests of the client secrets that were sent after the record was saved. */
  readonly sentDigests: ReadonlyMap<string, string>;
}

/** The input, with what every policy would otherwise derive from it. */
export interface PlanContext extends PlanInput {
  /** The record, or an empty one. */
  readonly recorded: StackRecord;
  readonly owners: Owners;
}

export function idsOf(members: readonly Member[]): string[] {
  return members.map(({ id }) => id);
}

/** With no members nothing is made, published or released. */
export function withoutMembers(input: PlanInput, holds: readonly Hold[]): PlanInput {
  const { stack } = input;
  const resolver: Stack["resolver"] = (context) => ({
    ...stack.resolver(context),
    explain: () => [...holds],
  });
  return { ...input, stack: { ...stack, members: [], challenges: [], resolver }, record: undefined };
}
