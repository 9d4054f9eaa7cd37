// The Gateway API's kinds and LBC's configuration objects, and what the API server would refuse in them.
// Each schema names every field of its kind, experimental ones too, because `fields.json` is generated from it.
import * as model from "@albedo/model";
import * as z from "zod";
import published from "./fields.json" with { type: "json" };
import { host, label, metadata, portNumber, subdomain } from "./values.ts";

// A null is removed before these schemas see it, as the API server removes it from a custom resource.
const text = z.string().optional();
const number = z.int().optional();
const texts = z.array(z.string()).optional();
const textMap = z.record(z.string(), z.string()).optional();
const choice = <const Value extends string>(...values: [Value, ...Value[]]): z.ZodType<Value | undefined> =>
  z.enum(values).optional();
const upTo = <Schema extends z.ZodType>(most: number, item: Schema): z.ZodArray<Schema> =>
  z.array(item).max(most, `The Gateway API allows ${most} entries here. Use fewer.`);
const hostname = host.refine(Boolean, "Write a hostname, or remove the field.");

const reference = z.object({
  group: text,
  kind: text,
  namespace: label.optional(),
  name: z.string().min(1, "Write a name."),
});
const typedReference = reference.extend({ group: z.string(), kind: z.string() });
const localReference = typedReference.omit({ namespace: true });

const selector = z.object({
  matchLabels: textMap,
  matchExpressions: z.array(z.object({ key: z.string(), operator: z.string(), values: texts })).optional(),
});

const listener = z
  .object({
    name: subdomain,
    port: portNumber,
    protocol: z.string(),
    hostname: hostname.optional(),
    tls: z
      .object({
        mode: choice("Terminate", "Passthrough"),
        certificateRefs: upTo(64, reference).optional(),
        options: textMap,
      })
      .refine(
        ({ mode, certificateRefs = [], options = {} }) =>
          mode === "Passthrough" || certificateRefs.length + Object.keys(options).length > 0,
        "Add certificateRefs. For a certificate in ACM, remove tls.",
      )
      .optional(),
    allowedRoutes: z
      .object({
        namespaces: z
          .object({ from: choice("All", "Selector", "Same"), selector: selector.optional() })
          .optional(),
        kinds: upTo(8, z.object({ group: text, kind: z.string() })).optional(),
      })
      .optional(),
  })
  .refine(({ protocol, tls }) => protocol !== "HTTP" || !tls, {
    path: ["tls"],
    error: "Remove it, or use the protocol HTTPS.",
  });

const listeners = upTo(64, listener)
  .min(1, "Add a listener.")
  .superRefine((all, context) => {
    for (const [at, { name }] of all.entries())
      if (all.findIndex((it) => it.name === name) < at)
        context.addIssue({
          code: "custom",
          path: [at, "name"],
          message: "Give each listener a name of its own.",
        });
  });

const clientValidation = z.object({
  validation: z.object({ caCertificateRefs: z.array(typedReference), mode: text }).optional(),
});

const gateway = z.object({
  gatewayClassName: subdomain,
  listeners,
  addresses: z.array(z.object({ type: text, value: text })).optional(),
  allowedListeners: z
    .object({
      namespaces: z
        .object({ from: choice("All", "Selector", "Same", "None"), selector: selector.optional() })
        .optional(),
    })
    .optional(),
  infrastructure: z
    .object({ labels: textMap, annotations: textMap, parametersRef: localReference.optional() })
    .optional(),
  tls: z
    .object({
      backend: z.object({ clientCertificateRef: reference.optional() }).optional(),
      frontend: z
        .object({
          default: clientValidation,
          perPort: z.array(z.object({ port: portNumber, tls: clientValidation })).optional(),
        })
        .optional(),
    })
    .optional(),
  defaultScope: text,
});

const pathModifier = z
  .object({
    type: z.enum(["ReplaceFullPath", "ReplacePrefixMatch"]),
    replaceFullPath: text,
    replacePrefixMatch: text,
  })
  .optional();

/** An ALB cannot apply these filters, and the model says so whatever they hold. */
const impossible = z.unknown().optional();

const filters = upTo(
  16,
  z.object({
    type: z.string(),
    requestRedirect: z
      .object({
        scheme: choice("http", "https"),
        hostname: text,
        port: portNumber.optional(),
        path: pathModifier,
        statusCode: number,
      })
      .optional(),
    urlRewrite: z.object({ hostname: text, path: pathModifier }).optional(),
    extensionRef: localReference.optional(),
    requestHeaderModifier: impossible,
    responseHeaderModifier: impossible,
    requestMirror: impossible,
    cors: impossible,
    externalAuth: impossible,
  }),
).optional();

const backend = reference
  .extend({ port: portNumber.optional(), weight: number, filters })
  .refine(({ group, kind = "Service", port }) => Boolean(group) || kind !== "Service" || port !== undefined, {
    path: ["port"],
  });

const valueType = choice("Exact", "RegularExpression");
const valueMatches = upTo(16, z.object({ type: valueType, name: z.string(), value: z.string() })).optional();

const ruleFields = {
  name: text,
  filters,
  backendRefs: upTo(16, backend).optional(),
  sessionPersistence: impossible,
};

const httpRule = z
  .object({
    ...ruleFields,
    matches: upTo(
      64,
      z.object({
        path: z.object({ type: choice("PathPrefix", "Exact", "RegularExpression"), value: text }).optional(),
        headers: valueMatches,
        queryParams: valueMatches,
        method: choice("GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"),
      }),
    ).optional(),
    timeouts: impossible,
    retry: impossible,
  })
  .refine((rule) => !rule.backendRefs?.length || !rule.filters?.some((it) => it.requestRedirect), {
    path: ["backendRefs"],
    error: "Remove it. A rule that redirects has no backends.",
  });

const grpcRule = z.object({
  ...ruleFields,
  matches: upTo(
    64,
    z.object({
      method: z
        .object({ type: valueType, service: text, method: text })
        .refine(({ service, method }) => service ?? method, "Set service or method, or both.")
        .optional(),
      headers: valueMatches,
    }),
  ).optional(),
});

const parentRefs = upTo(
  32,
  reference.extend({ sectionName: subdomain.optional(), port: portNumber.optional() }),
);
const routeFields = {
  parentRefs: parentRefs.optional(),
  hostnames: upTo(16, hostname).optional(),
  useDefaultGateways: text,
};

/** The `spec` of each kind of the Gateway API. */
export const gatewaySpecs = {
  GatewayClass: z.object({
    controllerName: z.string(),
    description: text,
    parametersRef: typedReference.optional(),
  }),
  Gateway: gateway,
  ListenerSet: z.object({ parentRef: reference, listeners }),
  HTTPRoute: z.object({ ...routeFields, rules: upTo(16, httpRule).optional() }),
  GRPCRoute: z.object({ ...routeFields, rules: upTo(16, grpcRule).optional() }),
  ReferenceGrant: z.object({
    from: upTo(16, z.object({ group: z.string(), kind: z.string(), namespace: label })).min(
      1,
      "Add an entry.",
    ),
    to: upTo(16, z.object({ group: z.string(), kind: z.string(), name: text })).min(1, "Add an entry."),
  }),
};

const addresses = z.object({ addresses: z.array(z.object({ value: text })) });

interface Kind<Projected> {
  readonly apiVersion: string;
  readonly schema: z.ZodType<Projected>;
}

function kindOf<Spec, Projected>(
  spec: z.ZodType<Spec>,
  project: (raw: model.RawObject & { spec: Spec }) => Projected,
  group = model.GATEWAY_API,
): Kind<Projected> {
  const object = z.object({ metadata, spec, status: addresses.optional().catch(undefined) });
  return { apiVersion: `${group}/v1`, schema: object.transform((raw) => project(raw as never)) };
}

/** The types are those of the chart's CRD. The model checks the values. */
function configuration(kind: model.Configuration["kind"]): Kind<model.Configuration> {
  const spec = z.lazy(() => z.fromJSONSchema(published.specs[kind] as never)) as z.ZodType<object>;
  return kindOf(spec.optional(), (raw) => model.projectConfiguration(kind, raw), model.CONFIGURATION_API);
}

export const gatewayKinds = {
  GatewayClass: kindOf(gatewaySpecs.GatewayClass, model.projectGatewayClass),
  Gateway: kindOf(gatewaySpecs.Gateway, model.projectGateway),
  ListenerSet: kindOf(gatewaySpecs.ListenerSet, model.projectListenerSet),
  HTTPRoute: kindOf(gatewaySpecs.HTTPRoute, (raw) => model.projectRoute("HTTPRoute", raw)),
  GRPCRoute: kindOf(gatewaySpecs.GRPCRoute, (raw) => model.projectRoute("GRPCRoute", raw)),
  ReferenceGrant: kindOf(gatewaySpecs.ReferenceGrant, model.projectReferenceGrant),
  LoadBalancerConfiguration: configuration("LoadBalancerConfiguration"),
  TargetGroupConfiguration: configuration("TargetGroupConfiguration"),
  ListenerRuleConfiguration: configuration("ListenerRuleConfiguration"),
};

export function isGatewayKind(kind: string | undefined): boolean {
  return Object.hasOwn(gatewayKinds, kind ?? "");
}
