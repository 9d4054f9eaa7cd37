// What Albedo remembers about the import of one TLS Secret. If it is lost, the certificates are found again by their tags.
import {
  AWAITS_CERTIFICATE,
  IMPORT_FAILED,
  readTlsSecret,
  type ImportedCertificate,
  type ImportState,
  type SecretReading,
} from "@albedo/model";
import { attempt } from "es-toolkit";
import * as z from "zod";

const VERSION = 1;

/** Times are in milliseconds since the epoch. */
export interface RecordedCertificate extends ImportedCertificate {
  readonly importedAt: number;
  readonly unusedSince?: number;
}

export interface ImportRecord {
  /** The first is the one to serve. The others are deleted once no stack has them. */
  readonly certificates: readonly RecordedCertificate[];
  /** When each of the last year's imports was made. */
  readonly imports: readonly number[];
  /** An import that may or may not have taken effect. It is the last of `imports`. */
  readonly intent?: { readonly digest: string; readonly at: number };
  /** Why the certificate with this digest has not been imported. */
  readonly failure?: {
    readonly digest: string;
    readonly retryAt: number;
    readonly message: string;
    readonly fix: string;
  };
  /** The digest of a certificate that ACM refused as a renewal of the current one. */
  readonly notRenewable?: string;
}

export const emptyImportRecord: ImportRecord = { certificates: [], imports: [] };

const texts = z.array(z.string());
const schema: z.ZodType<ImportRecord> = z.object({
  certificates: z.array(
    z.object({
      arn: z.string(),
      digest: z.string(),
      fingerprints: texts,
      names: texts,
      keyType: z.string(),
      usages: texts,
      notBefore: z.number(),
      notAfter: z.number(),
      isPublic: z.boolean(),
      importedAt: z.number(),
      unusedSince: z.number().optional(),
    }),
  ),
  imports: z.array(z.number()),
  intent: z.object({ digest: z.string(), at: z.number() }).optional(),
  failure: z
    .object({ digest: z.string(), retryAt: z.number(), message: z.string(), fix: z.string() })
    .optional(),
  notRenewable: z.string().optional(),
});

export function encodeImportRecord(record: ImportRecord): string {
  // Parsing puts the keys in one order, so that equal records have equal texts.
  return JSON.stringify({ version: VERSION, ...schema.parse(record) });
}

/** Undefined if the text is damaged, and "newer" if a later release wrote it. */
export function decodeImportRecord(text: string): ImportRecord | "newer" | undefined {
  const [, stored] = attempt((): { version?: unknown } | null => JSON.parse(text));
  if (typeof stored?.version === "number" && stored.version > VERSION) return "newer";
  return schema.safeParse(stored).data;
}

/** What the stacks that name the Secret are told. */
export function importStateOf(
  secret: string,
  reading: SecretReading,
  record: ImportRecord | undefined,
  now: number,
): ImportState {
  const { certificates, failure } = record ?? emptyImportRecord;
  const [current, ...others] = certificates;
  const state = { current, replaced: others.filter(({ notAfter }) => notAfter > now) };
  const wanted = readTlsSecret(secret, reading, now);
  if ("code" in wanted) {
    const { validAt: _, ...problem } = wanted;
    return { ...state, problem };
  }
  const { digest } = wanted.traits;
  if (digest === current?.digest) return state;
  if (digest === failure?.digest) {
    const message = `Secret ${secret} has not been imported. ${failure.message}`;
    return { ...state, problem: { code: IMPORT_FAILED, message, fix: failure.fix } };
  }
  const message = `Secret ${secret} is being imported into ACM.`;
  return current
    ? state
    : { ...state, isUnderWay: true, problem: { code: AWAITS_CERTIFICATE, message, fix: "Wait a moment." } };
}
