// What Albedo must remember about a stack, because AWS cannot tell it. Later releases must read every version of this format.
import {
  backendSchema,
  compactionSchema,
  decodeVersions,
  keyOf,
  ruleSchema,
  type Accepted,
  type Attachment,
  type UnownedHosts,
  type Compaction,
  type OidcAuthentication,
  type RuleSpec,
  type Source,
  type TargetGroupSpec,
} from "@albedo/model";
import { uniq } from "es-toolkit";
import * as z from "zod";

const VERSION = 1;

type EntryTexts = Readonly<Record<string, string>>;
type Lists = Readonly<Record<string, readonly string[]>>;

export interface SecretDigests {
  readonly salt: string;
  /** By ARN, the secret that a rule or listener has. By position, the secret about to be sent to one with no ARN yet. */
  readonly digests: Readonly<Record<string, string>>;
}

export interface StackRecord {
  /** Each member's last accepted version. */
  readonly accepted: Accepted;
  /** The version before that one, for a member whose change or departure is not yet wholly in AWS. */
  readonly previous: Accepted;
  /** The members that have never had a version wholly in AWS. */
  readonly newcomers: readonly string[];
  /** When each wait began, in milliseconds since the epoch. */
  readonly timers: Readonly<Record<string, number>>;
  /** The names of the stack's load balancers, target groups and security groups, which a stale listing may lack. */
  readonly listed?: readonly string[];
  /** By `Kind/id`, the keys that Albedo set on resources where other tools may set keys too. */
  readonly claims: Lists;
  /** For each set of attributes that Albedo has made or looked at, the keys whose reset awaits approval. */
  readonly inherited: Lists;
  readonly clientSecrets?: SecretDigests;
  /** By ARN, the target groups that are no longer wanted but still exist, and so may still serve. Those of challenges are here from the start. */
  readonly retiring: Readonly<Record<string, RetiringTargetGroup>>;
  /** Present if another tool owns the ALB: what the operator asked for, and the ARN and the id that those names gave. */
  readonly attachment?: Attachment & { readonly arn: string; readonly sourceId?: string };
  readonly compaction?: Compaction;
  /** The guards of members that were already refused when the ALB was created. */
  readonly guards?: Accepted;
  /** The hosts that these versions name, and that another namespace had first. */
  readonly unownedHosts?: UnownedHosts;
  /** The rules that AWS has in place of accepted ones whose backends are not yet healthy. `explain` reads them. */
  readonly staged?: readonly StagedRule[];
  /** By member, the version that AWS refuses, so that a restart does not try it again on live traffic. */
  readonly refused?: Readonly<Record<string, RefusedVersion>>;
  /** Present while the stack adopts the ALB of the stack `from`. `untaggedAt` is when that stack's tags were all gone. */
  readonly adoption?: { readonly from: string; readonly isUntagging?: boolean; readonly untaggedAt?: number };
  /** The stack that is adopting this one's ALB. */
  readonly handedOverTo?: string;
  /** Beside LBC: until when a member gave LBC a reason to visit the stack. `doctor` tells from it whether LBC still retries. */
  readonly namedByLbcUntil?: number | "now";
  /**
   * The entries of `accepted` and `previous` that this release cannot read, as JSON text. They are stored apart,
   * because release 0.1.0 drops the whole record if either part holds one.
   */
  readonly unreadable?: { readonly accepted?: EntryTexts; readonly previous?: EntryTexts };
}

export interface RefusedVersion {
  /** A digest of the version. */
  readonly version: string;
  /** The names of the version's target groups. */
  readonly targetGroups: readonly string[];
  /** `subject` is a digest of the rule's conditions, or of the value that was written. */
  readonly call: Readonly<Record<"kind" | "id" | "label" | "subject", string>>;
  readonly message: string;
  /** How many rules the ALB had when AWS said that it was full. Used if the quota cannot be read. */
  readonly ruleLimit?: number;
  /** AWS refused the call because of a quota, so the same call may pass when it is made alone. */
  readonly isOverQuota?: boolean;
}

export interface StagedRule {
  readonly port: number;
  /** The key of the accepted rule's conditions. It is empty for the default action. */
  readonly match: string;
  /** The rules that AWS has instead. One with no conditions is the default action. */
  readonly rules: readonly Omit<RuleSpec, "tags">[];
}

export type RetiringTargetGroup = Pick<TargetGroupSpec, "backend" | "askedBy"> & {
  readonly healthCheck: Pick<TargetGroupSpec["healthCheck"], "port">;
};

export const emptyRecord: StackRecord = {
  accepted: {},
  previous: {},
  newcomers: [],
  timers: {},
  claims: {},
  inherited: {},
  retiring: {},
};

export function isUnderWay({
  previous,
  newcomers,
  timers,
  retiring,
  compaction,
  adoption,
}: StackRecord): boolean {
  if (adoption || (compaction && compaction.phase !== "on")) return true;
  return [previous, newcomers, timers, retiring].some((part) => Object.keys(part).length > 0);
}

/** The OIDC logins of the recorded versions. */
export function loginsIn(record: StackRecord | undefined): OidcAuthentication[] {
  return [record?.previous, record?.accepted]
    .flatMap((versions) => Object.values(versions ?? {}))
    .flatMap(({ rules, defaultBackend }) => [...rules, defaultBackend])
    .map((answer) => answer?.authentication)
    .filter((it) => typeof it === "object" && it.type === "authenticate-oidc");
}

/** A member may have stopped naming these Secrets while rules of its recorded version still have to be written. */
export function secretsIn(record: StackRecord | undefined): string[] {
  return uniq(loginsIn(record).map(({ secret }) => keyOf(secret)));
}

const retiringSchema = z.object({
  askedBy: z.array(z.string()),
  healthCheck: z.object({ port: z.union([z.number(), z.literal("traffic-port")]) }),
  backend: backendSchema,
});

const refusedSchema = z.object({
  version: z.string(),
  targetGroups: z.array(z.string()),
  call: z.object({ kind: z.string(), id: z.string(), label: z.string(), subject: z.string() }),
  message: z.string(),
  ruleLimit: z.number().optional(),
  isOverQuota: z.boolean().optional(),
});

const attachmentSchema = z.object({
  object: z.string(),
  loadBalancer: z.string(),
  sourceSecurityGroup: z.string().optional(),
  allowedHosts: z.array(z.string()).optional(),
  arn: z.string(),
  sourceId: z.string().optional(),
});

const anyMap = z.record(z.string(), z.unknown());
const names = z.array(z.string());

/** A map that loses only those entries that do not fit `value`. */
function entriesOf<Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> {
  return anyMap.catch({}).transform((stored) =>
    Object.fromEntries(
      Object.entries(stored).flatMap(([key, entry]) => {
        const parsed = value.safeParse(entry);
        return parsed.success ? [[key, parsed.data]] : [];
      }),
    ),
  );
}

// Every part but `version` and `accepted` needs a fallback, so that damage to one part cannot cost the others.
// Each fallback is what a stack without a record has, which makes Albedo wait longer and delete less.
const schema = z.object({
  version: z.literal(VERSION),
  accepted: anyMap,
  previous: anyMap.catch({}),
  unreadable: z
    .object({ accepted: entriesOf(z.string()), previous: entriesOf(z.string()) })
    .catch({ accepted: {}, previous: {} }),
  newcomers: names.catch([]),
  timers: entriesOf(z.number()),
  listed: names.optional().catch(undefined),
  claims: entriesOf(names),
  inherited: entriesOf(names),
  clientSecrets: z
    .object({ salt: z.string(), digests: entriesOf(z.string()) })
    .optional()
    .catch(undefined),
  retiring: entriesOf(retiringSchema),
  refused: entriesOf(refusedSchema).optional(),
  namedByLbcUntil: z
    .union([z.number(), z.literal("now")])
    .optional()
    .catch(undefined),
  adoption: z
    .object({ from: z.string(), isUntagging: z.boolean().optional(), untaggedAt: z.number().optional() })
    .optional()
    .catch(undefined),
  handedOverTo: z.string().optional().catch(undefined),
  attachment: attachmentSchema.optional().catch(undefined),
  unownedHosts: z
    .object({ served: entriesOf(names), leftOut: entriesOf(names) })
    .optional()
    .catch(undefined),
  compaction: compactionSchema.optional().catch(undefined),
  guards: anyMap.optional().catch(undefined),
  staged: z
    .array(z.object({ port: z.number(), match: z.string(), rules: z.array(ruleSchema) }))
    .optional()
    .catch(undefined),
});

/** Keys are sorted, so equal records have equal texts. */
export function encodeRecord(record: StackRecord): string {
  return JSON.stringify({ version: VERSION, ...record }, (_, value: unknown) =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).toSorted(([left], [right]) => (left < right ? -1 : 1)))
      : value,
  );
}

/** Undefined when the text is not a record that this release can read at all. */
export function decodeRecord(text: string, source: Source): StackRecord | undefined {
  const parsed = schema.safeParse(parseJson(text));
  if (!parsed.success) return undefined;
  const { version: _, unreadable: setAside, ...parts } = parsed.data;
  const accepted = decodeEntries(source, parts.accepted, setAside.accepted);
  const previous = decodeEntries(source, parts.previous, setAside.previous);
  const unreadable = withoutEmptyParts({ accepted: accepted.unreadable, previous: previous.unreadable });
  return {
    ...parts,
    guards: decodeVersions(source, parts.guards),
    accepted: accepted.readable,
    previous: previous.readable,
    ...(unreadable && { unreadable }),
  };
}

/** Whether a later release wrote this text, in a format that this one does not know. */
export function isNewerRecord(text: string): boolean {
  return z.object({ version: z.number().gt(VERSION) }).safeParse(parseJson(text)).success;
}

/** An unreadable entry is kept until its member has an accepted version again, or has left the stack. */
export function stillUnreadable(
  { unreadable }: StackRecord,
  accepted: Accepted,
  members: readonly string[],
): StackRecord["unreadable"] {
  const kept = (texts: EntryTexts = {}): EntryTexts =>
    Object.fromEntries(
      Object.entries(texts).filter(([key]) => members.includes(key) && !Object.hasOwn(accepted, key)),
    );
  return withoutEmptyParts({ accepted: kept(unreadable?.accepted), previous: kept(unreadable?.previous) });
}

/** Entries that were set aside are tried again, because another release may have set them aside. */
function decodeEntries(
  source: Source,
  stored: Readonly<Record<string, unknown>>,
  setAside: EntryTexts,
): { readonly readable: Accepted; readonly unreadable: EntryTexts } {
  const retried = Object.entries(setAside).map(([key, text]) => [key, parseJson(text) ?? text] as const);
  const readable: Record<string, Accepted[string]> = {};
  const unreadable: Record<string, string> = {};
  for (const [key, entry] of new Map<string, unknown>([...retried, ...Object.entries(stored)])) {
    const version = source.decode(entry);
    if (version?.member === key) readable[key] = version;
    else unreadable[key] = JSON.stringify(entry);
  }
  return { readable, unreadable };
}

function withoutEmptyParts(parts: Record<"accepted" | "previous", EntryTexts>): StackRecord["unreadable"] {
  const filled = Object.entries(parts).filter(([, texts]) => Object.keys(texts).length > 0);
  return filled.length > 0 ? Object.fromEntries(filled) : undefined;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
