import { code, fenced, page, table } from "../support/markdown.ts";
import { readData } from "../support/project.ts";

interface Schema {
  readonly description?: string;
  readonly type?: string | readonly string[];
  readonly enum?: readonly (string | null)[];
  readonly examples?: readonly unknown[];
  readonly properties?: Readonly<Record<string, Schema>>;
  /** Only the values of LBC's chart that Albedo lacks have one. */
  readonly $ref?: string;
  readonly "x-flag"?: string;
}

interface ChartValue {
  /** As `--set` takes it. */
  readonly name: string;
  readonly schema: Schema;
  readonly default: unknown;
}

const SCHEMA = "charts/albedo/values.schema.json";

export function chartValues(): ChartValue[] {
  const walk = (path: readonly string[], schema: Schema, value: unknown): ChartValue[] =>
    schema.properties
      ? Object.entries(schema.properties).flatMap(([key, child]) =>
          walk([...path, key], child, (value as Record<string, unknown> | undefined)?.[key]),
        )
      : [{ name: path.join("."), schema, default: value }];
  return walk([], readData(SCHEMA) as Schema, readData("charts/albedo/values.yaml"));
}

export function valuesPage(): string {
  const values = chartValues();
  const own = values.filter(({ schema }) => !schema.$ref);
  const tableOf = (rows: readonly ChartValue[]): string =>
    table(
      ["Value", "Type", "Default", "Meaning"],
      rows.map((row) => [
        code(row.name),
        typeOf(row.schema),
        show(row.default),
        row.schema.description ?? "",
      ]),
    );
  const ignored = values.filter(({ schema }) => schema.$ref).map(({ name }) => code(name));
  return page(
    "Chart values",
    SCHEMA,
    "To [install](install.md) the chart, you need only the cluster's name and your image:",
    fenced(
      "yaml",
      "clusterName: prod",
      "image:",
      "  repository: 123456789012.dkr.ecr.eu-west-1.amazonaws.com/albedo",
    ),
    "Mistakes stop the install. Helm first lists every misspelt name and wrong type. Once those are fixed, the chart " +
      "lists every value that it refuses.",
    "## Controller",
    "Each of these values sets a flag. If you leave a value unset, the [flag's default](flags.md) applies.",
    tableOf(own.filter(({ schema }) => schema["x-flag"])),
    "## Kubernetes objects",
    tableOf(own.filter(({ schema }) => !schema["x-flag"])),
    "## Values of the AWS Load Balancer Controller",
    "You can reuse a values file from the chart of the AWS Load Balancer Controller (LBC). Change `image` to your build " +
      "of Albedo, and check `resources`, which may be too low. If they are, the notes that Helm prints warn you, and so " +
      "does a comment on the Deployment in the output of `helm template`.",
    `The chart accepts these values but ignores them, and its notes list the ones that you set: ${ignored.join(", ")}.`,
  );
}

function typeOf({ type = [], enum: choices }: Schema): string {
  const names = choices?.map((choice) => code(choice ?? "")) ?? [type].flat();
  return names.filter((name) => name && name !== "null").join(", ");
}

function show(value: unknown): string {
  if (typeof value === "string") return code(value);
  const text = JSON.stringify(value ?? null);
  return ["null", "{}", "[]"].includes(text) ? "" : code(text);
}
