import { readdirSync } from "node:fs";
import { partition } from "es-toolkit";
import { inProject, readData } from "../../scripts/support/project.ts";

const DIRECTORY = "charts/albedo/crds";

const all = readdirSync(inProject(DIRECTORY)).map((file) => readData(`${DIRECTORY}/${file}`));

/** The chart's CustomResourceDefinitions: those that configure Gateways, and the rest. */
export const [gatewayCrds, crds] = partition(all, ({ spec }) => spec.group === "gateway.k8s.aws");

/** A CRD that takes any content. */
export function customKind(group, kind, scope, annotations) {
  const plural = kind.toLowerCase() + (kind.endsWith("s") ? "es" : "s");
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const name = group.startsWith("gateway") ? "v1" : "v1beta1";
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, annotations },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, schema }],
    },
  };
}
