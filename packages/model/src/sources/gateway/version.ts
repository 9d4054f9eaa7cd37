// The versions of a Gateway, its listeners and its routes, and how the record stores them.

import * as z from "zod";
import { portSchema, textMapSchema } from "../../spec/alb.ts";
import type { Contribution } from "../../spec/contribution.ts";
import type { MemberSettings } from "../../spec/shared-settings.ts";
import {
  holdsItsTargets,
  isolatesSchema,
  portsSchema,
  routingFields,
  tlsSchema,
} from "../../stack/schemas.ts";
import { readTargetGroupSpec } from "./configuration/target-group.ts";

export interface GatewayVersion extends Contribution {
  /** Of a route: the generation that this version was made from. */
  readonly generation?: number;
  /** Of a route: how many of its rules are invalid and answer 500, and whether that is all of them. */
  readonly dropped?: { readonly rules: number; readonly isAll: boolean };
  /** Of a listener: its certificates, and those of its routes, are found in ACM by their hosts. */
  readonly discovers?: true;
  /**
   * Of the Gateway: the specs of its default TargetGroupConfigurations, the winner first. They are recorded so that routes
   * keep their target groups while the Gateway's configuration is missing or invalid.
   */
  readonly targetGroupDefaults?: readonly object[];
}

/** Members of one kind have the same order, except for the Gateway's own listeners, which follow it one by one. */
export const ORDER = { gateway: 0, listenerSet: 1000, route: 2000 };

const text = z.string();
const texts = z.array(text);

const mutualAuthentication = z.union([
  z.object({ port: portSchema, mode: z.enum(["off", "passthrough"]) }),
  z.object({
    port: portSchema,
    mode: z.literal("verify"),
    trustStore: text,
    ignoreClientCertificateExpiry: z.boolean(),
    advertiseTrustStoreCaNames: z.enum(["on", "off"]),
  }),
]);

const VALUES: Readonly<Record<string, z.ZodType>> = {
  loadBalancerName: text,
  scheme: z.enum(["internal", "internet-facing"]),
  ipAddressType: z.enum(["ipv4", "dualstack", "dualstack-without-public-ipv4"]),
  subnets: texts,
  securityGroups: texts,
  unmanagedSecurityGroups: texts,
  manageBackendRules: z.boolean(),
  customerOwnedIpv4Pool: text,
  ipamPool: text,
  allowsIcmp: z.boolean(),
  attributes: textMapSchema,
  unmanagedAttributes: texts,
  capacity: textMapSchema,
  tags: textMapSchema,
  webAcl: text,
  shield: z.boolean(),
  inboundCidrs: texts,
  prefixLists: texts,
  listenerAttributes: textMapSchema,
  certificates: texts,
  sslPolicy: text,
  mutualAuthentication: z.array(mutualAuthentication),
};

// One unreadable setting makes the whole version unreadable, because that setting could be the one that restricts access.
const settings = z
  .record(text, z.object({ value: z.unknown() }))
  .refine((all) =>
    Object.entries(all).every(
      ([key, { value }]) => VALUES[key.replace(/\..*/, "")]?.safeParse?.(value).success,
    ),
  )
  .transform((all) => all as MemberSettings);

const plainVersion = z.object({
  member: text,
  uid: text,
  order: z.int(),
  settings,
  settingsByPort: z.record(text, settings).optional(),
  ports: portsSchema,
  opensNoPort: z.literal(true).optional(),
  isolates: isolatesSchema.optional(),
  closedPorts: z.array(portSchema).optional(),
  discoveredFor: texts.optional(),
  tls: tlsSchema.optional(),
  sharesHosts: z.array(z.object({ host: text.optional(), namespace: text })).optional(),
  ...routingFields,
  generation: z.int().optional(),
  dropped: z.object({ rules: z.int(), isAll: z.boolean() }).optional(),
  discovers: z.literal(true).optional(),
  targetGroupDefaults: z
    .array(z.record(text, z.unknown()).refine((spec) => !readTargetGroupSpec(spec).error))
    .optional(),
});

const version = plainVersion.extend({ untightened: plainVersion.optional() }).refine(holdsItsTargets);

export function decode(stored: unknown): GatewayVersion | undefined {
  return version.safeParse(stored).data;
}

/** Leaves out the settings that have no value. */
export function settingsFrom(values: {
  readonly [Key in keyof MemberSettings]?: NonNullable<MemberSettings[Key]>["value"];
}): MemberSettings {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, { value }])) as MemberSettings;
}
