// The tables of the configuration kinds' fields. The rest of their page is written by hand.
import { readFileSync } from "node:fs";
import { code, table } from "../support/markdown.ts";
import { inProject } from "../support/project.ts";
import { specSchemaIn, typeOf, type Schema } from "./crd-schema.ts";

export const GATEWAY_REFERENCE = "docs/gateway-reference.md";

const TABLE = /(<!-- The fields of (\w+),.*-->)[^]*?(<!-- The end of the fields\. -->)/g;

export function gatewayReferencePage(): string {
  return readFileSync(inProject(GATEWAY_REFERENCE), "utf8").replace(
    TABLE,
    (_, start: string, kind: string, end: string) => {
      const rows = rowsOf("", specSchemaIn(`charts/albedo/crds/${kind.toLowerCase()}s.yaml`), new Map());
      return [start, table(["Field of `spec`", "Type", "Meaning"], rows), end].join("\n\n");
    },
  );
}

/** `listed` has the path of each object that is listed already. The CRDs repeat one by a YAML alias. */
function rowsOf(path: string, schema: Schema, listed: Map<Schema, string>): string[][] {
  const { description, items, default: fallback } = schema;
  const parts = Object.entries((items ?? schema).properties ?? {});
  const earlier = listed.get(schema);
  if (earlier) return [[code(path), "object", `The same fields as ${code(earlier)}.`]];
  if (parts.length > 0) listed.set(schema, path);
  const below = parts.flatMap(([key, child]) =>
    rowsOf(path ? `${path}${items ? "[]" : ""}.${key}` : key, child, listed),
  );
  if (!description) return below;
  const type = below.length === 0 ? typeOf(schema) : items ? "list" : "object";
  const otherwise =
    fallback === undefined || fallback === "" ? "" : ` ${code(String(fallback))} when absent.`;
  return [[code(path), type, description + otherwise], ...below];
}
