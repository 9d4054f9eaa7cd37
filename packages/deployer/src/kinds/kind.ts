// What a resource kind declares. Code outside this folder goes by these declarations, never by a kind's name.
import {
  defineKind,
  type AnyKind,
  type Describable,
  type Desired,
  type Kind,
  type Live,
  type Step,
} from "@albedo/engine";
import type { AlbSpec, Ownership, Resource, Settings, Tags, UnknownSettings } from "@albedo/model";
import type { AttachedAlb } from "../cache/attached.ts";
import type { Cloud } from "../cache/cloud.ts";
import type { LoadBalancer } from "../cache/inventory.ts";
import type { AwsReader } from "../cache/snapshot.ts";
import type { Notice } from "../notice.ts";
import type { StackRecord } from "../record/record.ts";
import type { ActionOptions } from "../rules/wire.ts";
import type { ManagedKeys } from "./managed-keys.ts";
import type { Owners } from "./owners.ts";
import type { KnownSecrets } from "./routes/client-secrets.ts";

export type Trait =
  /** It decides where requests go. */
  | "routesTraffic"
  /** It decides who can reach the ALB. A hostname is published only once such resources are in place. */
  | "guardsTraffic"
  /** Other members' steps may wait for it, so a version whose step AWS refuses is rolled back. */
  | "blocksOthers"
  /** It has a name, and discovery finds it in a listing. Each other kind lives in one of these. */
  | "listedByName"
  /** It may have values from before a takeover, and changing those needs approval. */
  | "inheritsValues"
  /** It is a list of rules that each belong to one member, or to a few, and its steps run in order. */
  | "holdsRules"
  /** It is a set of attributes, which other tools often change too. */
  | "holdsAttributes"
  /** It is a set of attributes to which every member may add. */
  | "sharedByMembers"
  /** It has targets, which must drain before it is deleted. */
  | "holdsTargets"
  /** A stack has it on an ALB that another tool owns too. */
  | "attaches";

/** What a step does to requests. `plan/policies/order.ts` orders the steps by it. */
export interface TrafficEffect {
  readonly type:
    /** A listener or a certificate is added. */
    | "listens"
    /** A rule or a default action is written. */
    | "routes"
    /** Clients are admitted to a port that was closed. */
    | "opens"
    /** Fewer clients are admitted, or they are checked more strictly. */
    | "restricts"
    /** More clients are admitted, or they are checked less strictly. */
    | "widens"
    /** A rule or a certificate is removed. */
    | "removes"
    /** A port stops serving. */
    | "closes";
  /** Absent when it affects every port. */
  readonly ports?: readonly number[];
  /** The written rule passes requests to a backend. */
  readonly forwards?: boolean;
  /** The port that the written action redirects to. */
  readonly redirectsTo?: number;
  /** What becomes of the client addresses that the ALB's security groups admit. */
  readonly sources?: "added" | "removed" | "replaced";
  /** The port serves the other members without this step. */
  readonly isOptional?: boolean;
}

/** How many listeners and rules a step adds to the ALB. A negative number frees quota. */
export interface QuotaUse {
  readonly listeners?: number;
  readonly rules?: number;
}

/** What other tools put on an ALB. */
export interface Extras {
  readonly tags: Tags;
  readonly attributes: Readonly<Record<string, string>>;
  readonly webAcl: string | undefined;
  readonly shield: boolean;
}

/** What a kind needs, beside the spec, to say which resources are wanted. */
export interface WantedScope extends ActionOptions {
  readonly settings: Settings;
  /** What Albedo set in earlier plans, and so may remove. */
  readonly recordedKeys: ManagedKeys;
  /** The keys of the tracking tags of the stack that the ALB was adopted from, once those may be removed. */
  readonly formerTagKeys?: readonly string[];
  /** The salt for digests of client secrets. */
  readonly salt: string;
  readonly ownership: Ownership;
  /** The tags that prove ownership of the resource with this id. */
  identity(resourceId: string): Tags;
  /** The ALB whose clients this one is about to get. */
  readonly predecessor: { readonly arn: string; readonly extras: Extras } | undefined;
  /** Absent until the cluster's pass has made it. */
  readonly backendSecurityGroup: string | undefined;
  /** The id of the stack's lock against LBC, if the ALB is to bear it. */
  readonly lock?: string;
  readonly hasDensePriorities?: boolean;
  /** Present if wanted or live rules may be merged. A live one may hold routes of the `unrecorded` members. */
  readonly compaction?: { readonly unrecorded: readonly string[] };
  /** The ALB of another tool's that the spec is for. */
  readonly attached?: AttachedAlb;
}

/** What a kind needs, beside the snapshot, to describe its live resources. */
export interface LiveScope {
  readonly stackId: string;
  readonly settings: Settings;
  readonly owners: Owners;
  /** A setting that other tools may make too is read only where Albedo has set it, or is about to. */
  readonly recordedKeys: ManagedKeys;
  readonly wantedKeys: ManagedKeys;
  readonly inherited: StackRecord["inherited"];
  readonly secrets: KnownSecrets;
}

/** What a kind can go by when its wanted resources depend on an ALB that already serves. */
export interface ServingScope {
  readonly spec: AlbSpec;
  readonly live: readonly Live[];
  readonly loadBalancer: LoadBalancer;
  /** The ALB has its own security group, and keeps it. That group keeps a new port closed until its rules are there. */
  readonly keepsManagedGroup: boolean;
  readonly ruleQuota: number | undefined;
}

export interface WantedResource<Spec = object> extends Desired<Spec> {
  /** The keys and values that Albedo sets on it, where other tools may set others. */
  readonly manages?: ManagedKeys;
}

export interface LiveResource<Spec = object> extends Live<Spec> {
  /** What is wrong with it that no step can fix. */
  readonly fault?: Notice;
}

interface Declarations<Wanted, Input, Found> {
  readonly traits: readonly Trait[];
  /** For a kind that is a part of another, that kind's name. Messages about held values use it. */
  readonly partOf?: string;
  /** `input` is that of a move. */
  effectOf?(step: Step, input: Input | undefined): TrafficEffect | undefined;
  quotaUseOf?(step: Step): QuotaUse;
  /** Gives a function that fits each wanted resource to an ALB that already serves. */
  adjustTo?(scope: ServingScope): (wanted: Desired<Wanted>) => Desired<Wanted>;
  /** Takes from the live resource whatever a member with no known version may have set. */
  keepUnknown?(wanted: Wanted, live: Found, unknown: UnknownSettings): Wanted;
  /** Keeps the live items that may be such a member's. `explained` are the target groups that are not that member's. */
  keepForeign?(
    spec: Wanted | Found,
    explained: readonly string[],
    compaction?: WantedScope["compaction"],
  ): Wanted;
  /** For a kind that lives in a listener: what is wanted of an attached listener that no member uses. */
  emptied?(live: Found): Wanted;
}

/** An engine kind that can also say what a stack wants of it, and what AWS has. */
export interface AwsKind extends AnyKind<Cloud>, Declarations<object, unknown, object> {
  wanted(spec: AlbSpec, scope: WantedScope): WantedResource[];
  live(aws: AwsReader, scope: LiveScope): LiveResource[];
}

interface Sides<Wanted, Found> {
  wanted(spec: AlbSpec, scope: WantedScope): Omit<WantedResource<Wanted>, "kind">[];
  live(
    aws: AwsReader,
    scope: LiveScope,
  ): (Omit<LiveResource<Found>, "kind" | "owned"> & { readonly owned?: false })[];
}

/** `Wanted` describes a resource that the spec asks for, `Found` one that AWS has, and `Input` what a move receives. */
export function defineAwsKind<Wanted extends object, Input = never, Found extends object = Wanted>(
  definition: Kind<Cloud, Wanted, Input, Found> & Sides<Wanted, Found> & Declarations<Wanted, Input, Found>,
): AwsKind {
  const kind = definition.name;
  return {
    // Sound because a kind is given only the resources and inputs that bear its name.
    ...(defineKind(definition) as AwsKind),
    wanted: (spec, scope) => definition.wanted(spec, scope).map((wanted) => ({ kind, ...wanted })),
    live: (aws, scope) => definition.live(aws, scope).map((live) => ({ kind, owned: true, ...live })),
  };
}

/** The resources of one kind, for the parts (tags, attributes) that each of them has. */
export interface Family<Wanted extends Resource = Resource> extends Describable {
  /** Whether all members use the same resources, as against each having its own. */
  readonly isShared: boolean;
  wanted(spec: AlbSpec): (Wanted & { readonly id: string })[];
  found(aws: AwsReader): readonly { readonly id: string; readonly handle: string }[];
  /** A stack has them on an ALB that another tool owns too. */
  readonly attaches?: boolean;
  /** Where this is false, their tags are neither read nor written. */
  isTagged?(settings: Settings): boolean;
}
