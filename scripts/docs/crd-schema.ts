import { code } from "../support/markdown.ts";
import { readData } from "../support/project.ts";

export interface Schema {
  readonly description?: string;
  readonly type: string;
  readonly default?: string | number | boolean;
  readonly enum?: readonly string[];
  readonly items?: Schema;
  readonly additionalProperties?: Schema;
  readonly properties?: Readonly<Record<string, Schema>>;
}

interface Version {
  readonly schema: { readonly openAPIV3Schema: { readonly properties: { readonly spec: Schema } } };
}

/** The schema of `spec` in the CRD's first version. */
export function specSchemaIn(file: string): Schema {
  const { spec } = readData(file) as { readonly spec: { readonly versions: readonly [Version] } };
  return spec.versions[0].schema.openAPIV3Schema.properties.spec;
}

export function typeOf({ type, enum: choices, items, properties, additionalProperties }: Schema): string {
  if (choices) return choices.map(code).join(", ");
  if (items) return `list of ${typeOf(items)}`;
  if (additionalProperties) return `map to ${typeOf(additionalProperties)}`;
  return properties ? code(`{${Object.keys(properties).join(", ")}}`) : type;
}
