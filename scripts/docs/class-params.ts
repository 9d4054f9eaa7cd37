import { code, fenced, page, table } from "../support/markdown.ts";
import { specSchemaIn, typeOf, type Schema } from "./crd-schema.ts";

const CRD = "charts/albedo/crds/ingressclassparams.yaml";

/** A field with no description of its own is listed by its parts. */
function rowsOf(path: readonly string[], schema: Schema | undefined): string[][] {
  const name = path.join(".");
  if (schema?.description) return [[code(name), typeOf(schema), schema.description]];
  if (!schema?.properties) throw new Error(`${CRD} has no description of spec.${name}.`);
  return Object.entries(schema.properties).flatMap(([key, child]) => rowsOf([...path, key], child));
}

export function classParamsPage(): string {
  return page(
    "IngressClassParams",
    CRD,
    "To give every Ingress of a class the same settings, create an IngressClassParams and name it in the IngressClass:",
    fenced(
      "yaml",
      "apiVersion: elbv2.k8s.aws/v1beta1",
      "kind: IngressClassParams",
      "metadata: { name: private }",
      "spec:",
      "  scheme: internal",
      "  inboundCIDRs: [10.0.0.0/8]",
      "---",
      "apiVersion: networking.k8s.io/v1",
      "kind: IngressClass",
      "metadata: { name: private }",
      "spec:",
      "  controller: ingress.k8s.aws/alb",
      "  parameters: { apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: private }",
    ),
    "For the chart's own class, put the `spec` in the [chart value](values.md) `ingressClassParams.spec`. The kind is that of " +
      "the AWS Load Balancer Controller (LBC), and has the same fields. Albedo's further settings are " +
      "[annotations on the IngressClass](annotations.md#the-ingressclass). [Share one ALB](shared-alb.md) uses both.",
    "## Fields of `spec`",
    "Every field is optional, and an empty string or list counts as absent. A field takes the same values as the " +
      "[annotation](annotations.md) that it names. An Ingress whose annotation is replaced by another value gets a warning.",
    table(["Field", "Type", "Meaning"], rowsOf([], specSchemaIn(CRD))),
    "## Where they do not apply",
    [
      "- **An Ingress with the annotation `kubernetes.io/ingress.class` gets no parameters,** as with LBC. The exception is a class of the controller `albedo.ingress/alb`.",
      "- **An Ingress of another class can join the group** with `group.name`. [Close both ways in](shared-alb.md#who-can-join).",
      "- **In a group of several classes,** `loadBalancerAttributes`, `minimumLoadBalancerCapacity` and `ipamConfiguration` count only in the class of the group's first member. `listeners` counts in that of the first member on the port.",
    ].join("\n"),
    "If the parameters are missing or invalid, the class's Ingresses get the error `InvalidClassParameters`. They keep " +
      "their last accepted versions, and nothing is deleted.",
  );
}
