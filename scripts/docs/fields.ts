// The field names of each kind that the commands read: from Kubernetes' published types, from the chart's CRDs, and
// for the Gateway API from the commands' own schemas.
// They are copied to a table because loading the Kubernetes client takes longer than a whole render.
import { readdirSync, readFileSync } from "node:fs";
import * as kubernetes from "@kubernetes/client-node";
import { mapValues } from "es-toolkit";
import { parse } from "yaml";
import { gatewaySpecs, isGatewayKind } from "../../packages/cli/src/input/gateway-kinds.ts";
import type { Fields } from "../../packages/cli/src/input/unknown-fields.ts";
import { kinds } from "../../packages/cli/src/input/kinds.ts";
import { inProject } from "../support/project.ts";

interface PublishedType {
  readonly attributeTypeMap?: readonly { readonly baseName: string; readonly type: string }[];
}

interface Schema {
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly items?: Schema;
  readonly additionalProperties?: Schema;
  readonly type?: string;
  readonly enum?: readonly unknown[];
  readonly required?: readonly string[];
}

interface Definition {
  readonly spec: {
    readonly names: { readonly kind: string };
    readonly versions: readonly { readonly storage: boolean; readonly schema: { openAPIV3Schema: Schema } }[];
  };
}

const CRDS = "charts/albedo/crds";
const CLIENT_TYPE = "node_modules/@kubernetes/client-node/dist/gen/models/V1Ingress.js";

export function fieldsTable(): string {
  const definitions = readdirSync(inProject(CRDS)).map(
    (file) => parse(readFileSync(inProject(`${CRDS}/${file}`), "utf8")) as Definition,
  );
  const schemaOf = (kind: string): Schema | undefined =>
    definitions.find(({ spec }) => spec.names.kind === kind)?.spec.versions.find((it) => it.storage)?.schema
      .openAPIV3Schema;
  const fieldsOfKind = (kind: string): Fields | null => {
    const spec = Object.entries(gatewaySpecs).find(([name]) => name === kind)?.[1];
    const schema = spec
      ? { properties: { spec: spec.toJSONSchema() as Schema, status: {} } }
      : schemaOf(kind);
    if (schema === undefined) return fieldsOfType(`V1${kind}`);
    // The API server adds these three to every CRD.
    const common = { apiVersion: null, kind: null, metadata: fieldsOfType("V1ObjectMeta") };
    return { ...common, ...fieldsOfSchema(schema) };
  };
  const specs = Object.keys(kinds)
    .filter(isGatewayKind)
    .flatMap((kind) => {
      const spec = schemaOf(kind)?.properties?.["spec"];
      return spec ? [[kind, typesIn(spec)] as const] : [];
    });
  const table = {
    kubernetes: /spec version: v(\d+\.\d+)/.exec(readFileSync(inProject(CLIENT_TYPE), "utf8"))?.[1],
    kinds: Object.fromEntries(Object.keys(kinds).map((kind) => [kind, fieldsOfKind(kind)])),
    specs: Object.fromEntries(specs),
  };
  return `${JSON.stringify(table, undefined, 2)}\n`;
}

function fieldsOfType(type: string): Fields | null {
  const published = Reflect.get(kubernetes, type.replace(/^Array<(.*)>$/, "$1")) as PublishedType | undefined;
  const fields = published?.attributeTypeMap?.map(
    (each) => [each.baseName, fieldsOfType(each.type)] as const,
  );
  return fields ? Object.fromEntries(fields) : null;
}

function fieldsOfSchema({ items, properties }: Schema): Fields | null {
  if (items) return fieldsOfSchema(items);
  const fields =
    properties && Object.entries(properties).map(([name, each]) => [name, fieldsOfSchema(each)] as const);
  return fields ? Object.fromEntries(fields) : null;
}

/** Leaves out the descriptions, and the limits on values, which the model explains better. */
function typesIn({ type, enum: choices, required, items, properties, additionalProperties }: Schema): Schema {
  return {
    type,
    enum: choices,
    required,
    items: items && typesIn(items),
    properties: properties && mapValues(properties, typesIn),
    additionalProperties: additionalProperties && typesIn(additionalProperties),
  };
}
