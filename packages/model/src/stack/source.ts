// All that the model and the deployer know of a Kubernetes API, such as Ingress.

import { isPlainObject } from "es-toolkit";
import type { AdoptionRequest } from "../spec/adoption.ts";
import type { Backend, MemberId, Scheme } from "../spec/alb.ts";
import type { Attachment } from "../spec/attachment.ts";
import type { Accepted, Contribution } from "../spec/contribution.ts";
import type { Diagnostic, Hold } from "../spec/diagnostic.ts";
import type { HostRules } from "../spec/host-ownership.ts";
import type { Ownership } from "../spec/identity.ts";
import type { Member } from "../spec/member.ts";
import type { Setting, SettingKey } from "../spec/shared-settings.ts";
import type { Admission } from "./admit.ts";
import type { Challenge } from "./challenges.ts";
import type { Context } from "./context.ts";
import type { Expects } from "./expectations.ts";
import type { Merged } from "./merge.ts";
import type { RoutedListener } from "./routing.ts";
import type { Outcome } from "./serve.ts";

export interface Source {
  readonly ownership: Ownership;
  /** The label of the ConfigMaps that hold its stacks' records. */
  readonly recordLabel: string;
  /** An ALB that has no record is taken over only if nothing would change, or once the stack's parent approves. */
  readonly holdsTakeover?: boolean;
  readonly words: Words;
  /** Reads one version from the record. Undefined if this release cannot read it. */
  decode(stored: unknown): Contribution | undefined;
  /** A value that the model has worked out for a member, exactly as `decode` will later give it back. */
  settingOf<Key extends SettingKey>(key: Key, value: Setting<Key>["value"]): Setting<Key>;
}

/** A part of a member that a diagnostic can point at. */
export type Topic =
  | SettingKey
  | "name"
  | "class"
  | "spec"
  | "settings"
  | "ports"
  | "order"
  | "compact"
  | "routes"
  | "tls"
  | "defaultBackend"
  | "protocolVersion";

/** The source's terms, for the model's messages. */
export interface Words {
  /** The members' Kubernetes kind. If they have several, a word for most of them. */
  readonly kind: string;
  /** The codes of the errors about a setting that is wrong, and about one that differs between members. */
  readonly invalidCode: string;
  readonly conflictCode: string;
  /** What users call the topic's field, such as `ssl-redirect`. */
  nameOf(topic: Topic): string;
  fieldOf(topic: Topic): Diagnostic["field"];
  /** Where an operator names the owners of hosts, and where an owner shares them. */
  readonly hostOwners: string;
  readonly shareHosts: string;
  /** A word for any one member, and one for all of them. */
  readonly member: string;
  readonly members: string;
  /** These four are clauses that tell the user what to do. */
  readonly useAnotherAlb: string;
  readonly addCertificate: string;
  readonly nameSubnets: string;
  addHttpsPort(port: number): string;
  /** For values from before a takeover: what declares attributes, as what, in which field, and how to keep two kinds. */
  readonly inherited: Readonly<Record<"declarer" | "declared" | "attributes" | "keepStickiness", string>> & {
    readonly keepPunctuation?: string;
  };
}

/** One load balancer and the objects that share it. */
export interface Stack {
  readonly source: Source;
  /** Unique across sources. */
  readonly id: string;
  readonly members: readonly Member[];
  /**
   * The member that stands for the load balancer itself, if one does. Its settings count on every listener, and nothing is
   * served without it. It alone may pause the load balancer, approve its replacement, or have it deleted.
   */
  readonly parent?: MemberId;
  /** The names of new resources. By default they follow from `id`. */
  readonly names?: { loadBalancer(scheme: Scheme): string; readonly securityGroup: string };
  /** The ports on which the parent asks for verified client certificates, even in a version that is not in force. */
  readonly mutualTlsPorts?: readonly number[];
  /** Present if the stack asks for another stack's ALB, in place of a new one. */
  readonly adopts?: AdoptionRequest;
  /** The ACME challenges for the members' hosts. */
  readonly challenges?: readonly Challenge[];
  /** The approval tokens that an operator has given for all members at once. */
  readonly operatorApprovals: readonly string[];
  /** The ALB that an operator wants the stack to use, in place of one of its own. */
  readonly attachment?: Attachment;
  /** Whether an operator wants compaction while these members are served. Undefined if that is left to them. With "unknown", it stays as it is. */
  compactionByOperator?(served: readonly { readonly member: MemberId }[]): boolean | "unknown" | undefined;
  /** For an attached stack, the shared settings that any member gives. Only those are read from the ALB. */
  readonly givenSettings?: readonly SettingKey[];
  readonly hostRules?: HostRules;
  /** The hosts of `hostRules` that no other namespace may get on this ALB, even before their owners serve them. */
  readonly protectedHosts?: readonly string[];
  /** Roughly how many rules the members ask for. It tells how long a plan will take. */
  readonly size: number;
  /** Called once for each build. */
  resolver(context: Context): Resolver;
  /** The command by which a user approves a held change for this member. */
  approvalCommand(member: MemberId, token: string): string;
  /** The command by which an operator approves this member's held change for all members. */
  operatorApprovalCommand(member: MemberId, token: string): string;
  /** Whether the member still has the right to send requests to this backend. By default it has. */
  mayForward?(member: MemberId, backend: Backend): boolean;
  /** The members that name a backend which a target group with this id could stand for. */
  possibleOwnersOf(targetGroupId: string): readonly MemberId[];
  /** The backend of an invalid member's target group. Undefined if its targets cannot be told without a valid version. */
  backendOf(
    member: MemberId,
    targetGroupId: string,
  ): Pick<Backend, "namespace" | "service" | "port" | "nodeLabels"> | undefined;
}

/** Turns a stack's members into contributions, and explains the outcome in the source's terms. */
export interface Resolver {
  /** `expects` tells whether the ALB is expected to have a setting, which a sibling may be the one to ask for. */
  resolve(member: MemberId, recorded: Contribution | undefined, expects: Expects): Resolved;
  /** A recorded version without what its member no longer has the right to. Gives the version itself if that is nothing. */
  confine?(version: Contribution): Contribution;
  /** A resolver to start again with, if some members were resolved on the premise of a version that was not admitted. */
  revise?(admission: Admission): Resolver | undefined;
  /** Whether any member, valid or not, asks for the setting. */
  readonly expects: Expects;
  /** The values that these invalid members give for a setting, or "unreadable" if one of the values cannot be read. */
  valuesGivenBy<Key extends SettingKey>(
    members: readonly MemberId[],
    key: Key,
  ): readonly Setting<Key>["value"][] | "unreadable";
  /** A clause that tells how to switch deletion protection off by an edit, or else in AWS. */
  howToUnprotect(member: MemberId, version: Contribution | undefined): string;
  /** Warnings about what the accepted versions ask for to no effect. */
  advise?(merged: Merged, listeners: readonly RoutedListener[]): Diagnostic[];
  /** Gives the outcome's findings, with whatever only the source can add to them. */
  explain?(outcome: Outcome): (Diagnostic | Hold)[];
}

export interface Resolved {
  /** As much as could be read of the member. Even an invalid draft tells which paths need authentication. */
  readonly draft: Contribution;
  /** The version that may replace the recorded one. Absent if the member is invalid. */
  readonly candidate?: Contribution;
  readonly diagnostics: readonly Diagnostic[];
}

/** Undefined if any version is unreadable, or is stored under another member's id. */
export function decodeVersions(source: Source, stored: unknown): Accepted | undefined {
  if (!isPlainObject(stored)) return undefined;
  const entries = Object.entries(stored).map(([id, entry]) => [id, source.decode(entry)] as const);
  const isReadable = entries.every(([id, version]) => version?.member === id);
  return isReadable ? (Object.fromEntries(entries) as Accepted) : undefined;
}
