// How the record stores an Ingress's version. Shared settings are stored as annotation texts, under the key `claims`.

import * as z from "zod";
import { textMapSchema } from "../../spec/alb.ts";
import type { Contribution } from "../../spec/contribution.ts";
import { holdsItsTargets, portsSchema, routingFields, tlsSchema } from "../../stack/schemas.ts";
import { annotationTexts, parseSettings } from "./annotations/settings.ts";

/** Keeps the order of the keys. The record holds a hash of this form for each version that AWS refused. */
export function toJSON(this: Contribution): object {
  const { member: ingress, uid, order, settings, overrides, toJSON: _, ...rest } = this;
  return {
    ingress,
    uid,
    order,
    claims: annotationTexts(settings),
    overrides: overrides && annotationTexts(overrides),
    ...rest,
  };
}

// One unreadable text makes the whole version unreadable, because that setting could be the one that restricts access.
const storedSettings = textMapSchema
  .refine((texts) => Object.keys(parseSettings(texts)).length === Object.keys(texts).length)
  .transform(parseSettings);

const fields = {
  ingress: z.string(),
  uid: z.string(),
  order: z.int(),
  claims: storedSettings,
  overrides: storedSettings.optional(),
  ports: portsSchema.min(1),
  requestedCertificate: z.string().optional(),
  discoveredFor: z.array(z.string()).optional(),
  tls: tlsSchema.optional(),
  sharesHosts: z.array(z.object({ host: z.string().optional(), namespace: z.string() })).optional(),
  ...routingFields,
  compact: z.literal(true).optional(),
};

function versionOf({ ingress, claims, ...rest }: z.output<z.ZodObject<typeof fields>>): Contribution {
  return { member: ingress, settings: claims, ...rest, toJSON };
}

const plainVersion = z.object(fields).transform(versionOf).refine(holdsItsTargets);
const version = z
  .object({ ...fields, untightened: plainVersion.optional(), closedPorts: z.array(z.number()).optional() })
  .transform(versionOf)
  .refine(holdsItsTargets);

export function decode(stored: unknown): Contribution | undefined {
  return version.safeParse(stored).data;
}
