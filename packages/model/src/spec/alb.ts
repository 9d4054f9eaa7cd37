// The desired state of one stack's ALB. Plain data: it is printed, recorded and compared.
// The parts that the record stores are declared as schemas. A new field in one must be optional: older records lack it.

import * as z from "zod";
import type { Attachment } from "./attachment.ts";
import type { TextMap } from "./text.ts";

type Frozen<T> = { readonly [Key in keyof T]: Frozen<T[Key]> };
type Of<Schema> = Frozen<z.output<Schema>>;

const text = z.string();
const texts = z.array(text);
export const portSchema = z.int().min(1).max(65_535);
export const protocolSchema = z.enum(["HTTP", "HTTPS"]);

// z.record drops the key `__proto__`, which is a legal tag key.
export const textMapSchema = z.custom<TextMap>(
  (value) =>
    typeof value === "object" &&
    value !== null &&
    !Array.isArray(value) &&
    Object.values(value).every((each) => typeof each === "string"),
  "Expected a map of strings",
);

/** Unique across sources. An Ingress's is `namespace/name`, and any other starts with `namespace/kind/name`. */
export type MemberId = string;
export type Tags = Readonly<Record<string, string>>;
export type Scheme = "internal" | "internet-facing";
export type TargetType = Backend["targetType"];
export type Protocol = Of<typeof protocolSchema>;

export interface AlbSpec {
  /**
   * Present when another tool owns the ALB. The stack then has only its target groups, and its listeners' `rules` and
   * `certificates`. The rest describes the ALB as far as it is known, and is never written.
   */
  readonly attachment?: Attachment;
  readonly loadBalancer: LoadBalancerSpec;
  /** Absent when the user brings their own security groups. */
  readonly securityGroup?: SecurityGroupSpec;
  /** The security group that the targets must allow in. Absent when the user writes those rules. */
  readonly trafficSource?: "backend" | "managed" | { readonly id: string };
  readonly targetGroups: readonly TargetGroupSpec[];
  /** By ascending port. */
  readonly listeners: readonly ListenerSpec[];
  /** The listeners have each member's own rules, and AWS is to have what `withMergedRules` makes of those. */
  readonly mergesRules?: true;
}

export interface Resource {
  readonly askedBy: readonly MemberId[];
  /** User and default tags. `trackingTags` gives the rest. */
  readonly tags: Tags;
}

/** The three maps share no key, and hold no unmanaged key. */
export interface Attributes {
  readonly declared: Readonly<Record<string, string>>;
  /** Every other known key. Enforced only where AWS reports the key. */
  readonly defaults: Readonly<Record<string, string>>;
  /** Declared keys that Albedo does not know. */
  readonly passthrough: Readonly<Record<string, string>>;
}

export interface LoadBalancerSpec extends Resource {
  readonly name: string;
  readonly scheme: Scheme;
  readonly ipAddressType: "ipv4" | "dualstack" | "dualstack-without-public-ipv4";
  readonly subnets: readonly string[];
  readonly securityGroups: readonly ("managed" | "backend" | { readonly id: string })[];
  /** Ids of security groups that other tools attach. Albedo neither attaches nor detaches them. */
  readonly unmanagedSecurityGroups: readonly string[];
  readonly attributes: Attributes;
  /** Counts only when the ALB is created. */
  readonly customerOwnedIpv4Pool?: string;

  // Each of these is absent when no member asks, which differs from asking for it to be off.
  /** The id of an IPAM pool, or null for off. */
  readonly ipamPool?: string | null;
  /** Reserved capacity units, or 0 for off. */
  readonly capacityUnits?: number;
  /** The ARN of a WAFv2 web ACL, or null for off. */
  readonly webAcl?: string | null;
  readonly shield?: boolean;
}

export interface SecurityGroupSpec extends Resource {
  readonly name: string;
  readonly description: string;
  /** TCP. A source is a canonical CIDR or a prefix list id. */
  readonly inbound: readonly { readonly port: number; readonly source: string }[];
  /** The CIDRs that may send the ICMP messages of path MTU discovery. */
  readonly icmpSources?: readonly string[];
}

/** No Service can have this name. Its target group stays empty, so that its share of the requests gets 503. */
export const NO_SERVICE = "(unresolved)";

/** Where a target group's targets come from. */
export const backendSchema = z.object({
  namespace: text,
  service: text,
  /** The Service port as the member wrote it. */
  port: z.union([z.int(), text]),
  targetType: z.enum(["instance", "ip"]),
  ipAddressType: z.enum(["ipv4", "ipv6"]),
  nodeLabels: textMapSchema,
  /** Narrows the nodes further. */
  nodeExpressions: z.array(z.object({ key: text, operator: text, values: texts.optional() })).optional(),
  /** Other clusters register targets too, and those must stay. Absent means false. */
  multiCluster: z.boolean().optional(),
});

export const targetGroupSchema = z.object({
  /** The value of the resource tag. It starts with the member's id and a hyphen, unless members share it. */
  id: text,
  name: text,
  port: portSchema,
  protocol: protocolSchema,
  protocolVersion: z.enum(["HTTP1", "HTTP2", "GRPC"]),
  /** The port of the target optimizer's agent. */
  controlPort: portSchema.optional(),
  backend: backendSchema,
  healthCheck: z.object({
    protocol: protocolSchema,
    port: z.union([portSchema, z.literal("traffic-port")]),
    path: text,
    successCodes: text,
    intervalSeconds: z.int(),
    timeoutSeconds: z.int(),
    healthyThreshold: z.int(),
    unhealthyThreshold: z.int(),
  }),
  attributes: textMapSchema,
  tags: textMapSchema,
});

export type Backend = Of<typeof backendSchema>;
export type HealthCheck = TargetGroupSpec["healthCheck"];

export interface TargetGroupSpec extends Resource, Omit<Of<typeof targetGroupSchema>, "attributes" | "tags"> {
  readonly attributes: Attributes;
}

export interface ListenerSpec extends Resource {
  readonly port: number;
  readonly protocol: Protocol;
  /** This field and the next two are present on HTTPS listeners. */
  readonly sslPolicy?: string;
  readonly defaultCertificate?: string;
  /** The SNI list, by ARN. It includes the default certificate. */
  readonly certificates?: readonly string[];
  /** Absent when no member asks, which differs from mode `off`. */
  readonly mutualAuthentication?: MutualAuthentication;
  readonly attributes: Attributes;
  /** In order of evaluation. The deployer picks the priorities. */
  readonly rules: readonly RuleSpec[];
  readonly defaultActions: readonly Action[];
}

export type MutualAuthentication =
  | { readonly mode: "off" | "passthrough" }
  | {
      readonly mode: "verify";
      /** An ARN. */
      readonly trustStore: string;
      readonly ignoreClientCertificateExpiry: boolean;
      readonly advertiseTrustStoreCaNames: "on" | "off";
    };

export interface RuleSpec extends Resource {
  readonly conditions: readonly Condition[];
  /** At most one `Authentication`, then the action that answers. */
  readonly actions: readonly Action[];
  /** Absent when there is none. */
  readonly transforms?: readonly Transform[];
  /** Host ownership put the rule here, ahead of another namespace's wider rule. */
  readonly isForOwnedHost?: true;
  /** The rule answers an ACME challenge. It is first on port 80, is exempt from the redirect, and is never staged. */
  readonly isChallenge?: true;
  /** Present if compaction made this rule out of several. */
  readonly mergedFrom?: readonly RuleSpec[];
}

const regex = z.boolean().optional();
const queryPair = z.object({ key: text.optional(), value: text });

/** A condition holds when any of its values matches. With `regex`, the values are AWS's `RegexValues`. */
export const conditionSchema = z.discriminatedUnion("field", [
  z.object({ field: z.enum(["host-header", "path-pattern"]), values: texts, regex }),
  z.object({ field: z.literal("http-header"), name: text, values: texts, regex }),
  z.object({ field: z.enum(["http-request-method", "source-ip"]), values: texts }),
  z.object({ field: z.literal("query-string"), values: z.array(queryPair) }),
]);

export type Condition = Of<typeof conditionSchema>;
export type QueryPair = Of<typeof queryPair>;

/** AWS takes one of each type in a rule, and one rewrite in each. */
export const transformSchema = z.object({
  type: z.enum(["url-rewrite", "host-header-rewrite"]),
  regex: text,
  replace: text,
});

export type Transform = Of<typeof transformSchema>;

const weight = z.int().optional();

export const actionSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("forward"),
    /** Each is a `TargetGroupSpec.id`, or the ARN of a target group that is not Albedo's to manage. */
    targets: z.array(z.union([z.object({ targetGroup: text, weight }), z.object({ arn: text, weight })])),
    /** Absent when the member does not mention stickiness. If enabled, it has a duration. */
    stickiness: z.object({ enabled: z.boolean(), durationSeconds: z.int().optional() }).optional(),
  }),
  z.object({
    type: z.literal("redirect"),
    statusCode: z.enum(["HTTP_301", "HTTP_302"]),
    // An absent part stays as the request has it.
    protocol: text.optional(),
    host: text.optional(),
    port: text.optional(),
    path: text.optional(),
    query: text.optional(),
  }),
  z.object({
    type: z.literal("fixed-response"),
    statusCode: text,
    contentType: text.optional(),
    body: text.optional(),
  }),
]);

const session = z.object({
  onUnauthenticatedRequest: z.enum(["authenticate", "allow", "deny"]),
  scope: text,
  sessionCookieName: text,
  /** In seconds. */
  sessionTimeout: z.int(),
  extraParams: textMapSchema,
});

export const authenticationSchema = z.discriminatedUnion("type", [
  session.extend({
    type: z.literal("authenticate-oidc"),
    issuer: text,
    authorizationEndpoint: text,
    tokenEndpoint: text,
    userInfoEndpoint: text,
    clientId: text,
    /** Where the client secret is. A recorded version may name a Secret that has since gone. */
    secret: z.object({ namespace: text, name: text }),
  }),
  session.extend({
    type: z.literal("authenticate-cognito"),
    userPoolArn: text,
    userPoolClientId: text,
    userPoolDomain: text,
  }),
  z.object({
    type: z.literal("jwt-validation"),
    jwksEndpoint: text,
    issuer: text,
    additionalClaims: z.array(
      z.object({
        name: text,
        format: z.enum(["single-string", "string-array", "space-separated-values"]),
        values: texts,
      }),
    ),
  }),
]);

export type Action = Of<typeof actionSchema> | Authentication;
export type Forward = Extract<Action, { type: "forward" }>;
export type ForwardTarget = Forward["targets"][number];
export type Redirect = Extract<Action, { type: "redirect" }>;
export type FixedResponse = Extract<Action, { type: "fixed-response" }>;

export type Authentication = Of<typeof authenticationSchema>;
export type Session = Of<typeof session>;
export type OidcAuthentication = Extract<Action, { type: "authenticate-oidc" }>;
export type JwtValidation = Extract<Action, { type: "jwt-validation" }>;
