// What AWS cannot tell about a group. Later releases must read every version of this format.
import { acceptedSchema, type Accepted, type TargetGroupSpec } from "@albedo/model";
import * as z from "zod";

const VERSION = 1;

type Lists = Readonly<Record<string, readonly string[]>>;

export interface SecretDigests {
  readonly salt: string;
  /** What each rule or listener holds, by ARN; and what it is about to be sent, by its place, as it may have no ARN yet. */
  readonly digests: Readonly<Record<string, string>>;
}

export interface GroupRecord {
  /** Each member's last accepted version. */
  readonly accepted: Accepted;
  /** The version before that one, for a member whose accepted version is not yet wholly in AWS. */
  readonly previous: Accepted;
  /** The members that have never had a version wholly in AWS. */
  readonly newcomers: readonly string[];
  /** When each wait began, in milliseconds since the epoch. */
  readonly timers: Readonly<Record<string, number>>;
  /** The names of its load balancers, target groups and security groups, which a stale listing may lack. */
  readonly listed?: readonly string[];
  /** What Albedo set where others may set things too, by `Kind/id`. */
  readonly claims: Lists;
  /** For each set of attributes that Albedo has made or looked at, the keys whose reset awaits approval. */
  readonly inherited: Lists;
  readonly clientSecrets?: SecretDigests;
  /** By ARN, the target groups that are no longer wanted but still exist, and so may still serve. */
  readonly retiring: Readonly<Record<string, RetiringTargetGroup>>;
}

export type RetiringTargetGroup = Pick<TargetGroupSpec, "backend" | "askedBy"> & {
  readonly healthCheck: Pick<TargetGroupSpec["healthCheck"], "port">;
};

export const emptyRecord: GroupRecord = {
  accepted: {},
  previous: {},
  newcomers: [],
  timers: {},
  claims: {},
  inherited: {},
  retiring: {},
};

export function isUnderWay({ previous, newcomers, timers, retiring }: GroupRecord): boolean {
  return [previous, newcomers, timers, retiring].some((part) => Object.keys(part).length > 0);
}

const retiringSchema = z.object({
  askedBy: z.array(z.string()),
  healthCheck: z.object({ port: z.union([z.number(), z.literal("traffic-port")]) }),
  backend: z.object({
    namespace: z.string(),
    service: z.string(),
    port: z.union([z.number(), z.string()]),
    targetType: z.enum(["instance", "ip"]),
    ipAddressType: z.enum(["ipv4", "ipv6"]),
    nodeLabels: z.record(z.string(), z.string()),
    multiCluster: z.boolean().optional(),
  }),
});

const schema = z.object({
  version: z.literal(VERSION),
  accepted: acceptedSchema,
  previous: acceptedSchema,
  newcomers: z.array(z.string()),
  timers: z.record(z.string(), z.number()),
  listed: z.array(z.string()).optional(),
  claims: z.record(z.string(), z.array(z.string())),
  inherited: z.record(z.string(), z.array(z.string())),
  clientSecrets: z.object({ salt: z.string(), digests: z.record(z.string(), z.string()) }).optional(),
  retiring: z.record(z.string(), retiringSchema),
});

/** Keys are sorted, so equal records have equal texts. */
export function encodeRecord(record: GroupRecord): string {
  return JSON.stringify({ version: VERSION, ...record }, (_, value: unknown) =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).toSorted(([left], [right]) => (left < right ? -1 : 1)))
      : value,
  );
}

/** Undefined when the text is not a record that this release can read. */
export function decodeRecord(text: string): GroupRecord | undefined {
  try {
    const { version: _, ...record } = schema.parse(JSON.parse(text));
    return record;
  } catch {
    return undefined;
  }
}
