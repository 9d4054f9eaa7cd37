// The schemas of values that several kinds have.
import * as z from "zod";

/** Kubernetes takes null for absent. */
export function optional<Schema extends z.ZodType>(
  schema: Schema,
): z.ZodType<z.output<Schema> | undefined, unknown> {
  return schema.nullish().transform((value) => value ?? undefined) as z.ZodType<z.output<Schema> | undefined>;
}

export const text = optional(z.string());
export const listOf = <Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema>[] | undefined> =>
  optional(z.array(schema));
const textOrEmpty = z.preprocess((value) => (value === null ? "" : value), z.string());
export const textMap = optional(z.record(z.string(), textOrEmpty));
export const portNumber = z
  .int()
  .min(1, "Use a port from 1 to 65535.")
  .max(65_535, "Use a port from 1 to 65535.");
export const portReference = z.union([z.int(), z.string()], "Use a port's number or name.");

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const dnsName = (pattern: string, longest: number, fix: string): z.ZodString =>
  z
    .string()
    .max(longest, { error: `Use at most ${longest} characters.`, abort: true })
    .regex(new RegExp(`^(${pattern})$`), fix);
export const label = dnsName(LABEL, 63, 'Use lower-case letters and digits, with only "-" between them.');
export const subdomain = dnsName(
  `${LABEL}(\\.${LABEL})*`,
  253,
  'Use lower-case letters and digits, with only "-" or "." between them.',
);
export const host = dnsName(
  `|(\\*\\.)?${LABEL}(\\.${LABEL})*`,
  253,
  "Use a DNS name in lower case, such as shop.example.com or *.example.com, with no scheme or port.",
).refine((name) => !/^\d+(\.\d+){3}$/.test(name), "Use a DNS name, not an address.");

export const metadata = z.object({
  name: subdomain,
  namespace: optional(label),
  uid: text,
  generation: optional(z.int()),
  creationTimestamp: text,
  deletionTimestamp: text,
  finalizers: listOf(z.string()),
  labels: textMap,
  annotations: textMap,
});

export const texts = listOf(z.string());
export const selector = optional(
  z.object({
    matchLabels: textMap,
    matchExpressions: listOf(z.object({ key: z.string(), operator: z.string(), values: texts })),
  }),
);
