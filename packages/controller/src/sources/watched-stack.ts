// All that the group pass knows of a Kubernetes API, such as Ingress.
import type { StackPlan, StackRecord } from "@albedo/deployer";
import type { Diagnostic, MemberId, MemberVersion, SecretReading, Stack } from "@albedo/model";
import type { Subject } from "../events.ts";
import type { GroupReport } from "../state/results.ts";

/** The objects of one ALB as the watches showed them at one moment, and the writes to those objects. */
export interface WatchedStack {
  readonly id: string;
  readonly hasMembers: boolean;
  /** The stack whose ALB this one asks for, once a member of that stack has agreed. */
  readonly former?: WatchedStack;
  /** By its key in the status queue, the version of each object that is told how the plan went. */
  readonly versions: ReadonlyMap<string, MemberVersion>;
  /** The TLS Secrets that the members ask to have imported. */
  tlsSecrets(): readonly string[];
  /** Reads and watches the Secrets of logins. The record is asked for last, as it may change meanwhile. */
  read(
    recordOf: () => StackRecord | undefined,
  ): Promise<{ stack: Stack; secrets: Map<string, SecretReading> }>;
  /** What the objects' status says already, for as long as no plan has been made. */
  knownDiagnostics(): Diagnostic[];
  /** What the source adds to a report. `planned` is undefined if planning failed. */
  detailsOf(planned: StackPlan | undefined): Partial<GroupReport>;
  /** The objects that get an Event about these members. None stands for the whole stack. */
  subjectsOf(members: readonly MemberId[]): Subject[];

  /** `add` runs before the writes to AWS, and `remove` after them. */
  editFinalizers(member: MemberId, verb: "add" | "remove", planned: StackPlan): Promise<void>;
  publish(member: MemberId, planned: StackPlan): Promise<void>;
  unpublish(member: MemberId, hostnames: readonly string[]): Promise<void>;
  /** Nothing of the member is left in AWS. */
  release(member: MemberId): Promise<void>;
}
