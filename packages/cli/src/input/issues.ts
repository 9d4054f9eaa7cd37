// Turns zod's issues into errors with a message and a fix.
import { formatField, quote } from "@albedo/model";
import { get } from "es-toolkit/compat";
import type { z } from "zod";
import type { Note } from "../output/notes.ts";
import type { Path } from "./positions.ts";
import { usualCauseIn } from "./yaml.ts";

export type FieldError = Pick<Note, "code" | "message" | "fix"> & { readonly field: Path };

const TYPES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "a boolean",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};

export const V1_FIELDS =
  "serviceName and servicePort become service.name and service.port.number, spec.backend becomes spec.defaultBackend, and each path needs a pathType.";

/** With `isSecret`, no value is quoted. */
export function fieldErrorsOf(
  issues: readonly z.core.$ZodIssue[],
  root: unknown,
  isSecret: boolean,
): FieldError[] {
  return issues.flatMap((issue): FieldError[] => {
    const field = issue.path as Path;
    const value: unknown = field.length > 0 ? get(root, field) : root;
    const name = typeof field.at(-1) === "string" ? String(field.at(-1)) : formatField(field.slice(-2));
    const error = (message: string, fix: string, code = "InvalidField"): FieldError[] => [
      { code, field, message, fix },
    ];
    const choices = issue.code === "invalid_value" && issue.values.filter(Boolean).join(", ");

    if (value === undefined || value === null)
      return error(
        `${name} is missing.`,
        choices ? `Set it to one of: ${choices}.` : "Add it, or check its indentation.",
      );
    const isScalar = typeof value !== "object";
    const shown =
      isScalar && !isSecret ? (typeof value === "string" ? quote(value) : JSON.stringify(value)) : undefined;
    // YAML reads an unquoted on or off as a boolean.
    if (choices && typeof value === "boolean")
      return error(
        `${name} is read as a boolean, and Kubernetes takes only text here.`,
        `Put the value in quotes, and use one of: ${choices}.`,
        "UnquotedValue",
      );
    if (issue.code !== "invalid_type") {
      const fix = usualCauseIn(shown ?? "") ?? (choices ? `Use one of: ${choices}.` : issue.message);
      return error(`Kubernetes refuses ${shown ? `${shown} as ${name}` : `this ${name}`}.`, fix);
    }
    const found = TYPES[Array.isArray(value) ? "array" : typeof value];
    const message = `${name} is read as ${found}${shown ? `, ${shown}` : ""}, and Kubernetes takes only ${TYPES[issue.expected]} here.`;
    const code = issue.expected === "string" ? "UnquotedValue" : undefined;
    return error(message, fixForPort(field, value) ?? fixForType(issue.expected, value), code);
  });
}

/** A route names a port only by number. An Ingress's port is a mapping with a number or a name. Quotes would make 80 a name that no Service has. */
function fixForPort(field: Path, value: unknown): string | undefined {
  if (
    /\.backendRefs\[\d+\]\.port$/.test(formatField(field)) &&
    !/^\d+$/.test(JSON.stringify(value).slice(1, -1))
  )
    return "Write the number of the Service's port, such as port: 80.";
  const [port, key] = /\.service\.port(?:\.(name|number))?$/.exec(formatField(field)) ?? [];
  if (port === undefined || (typeof value !== "string" && typeof value !== "number")) return undefined;
  const meant = /^\d+$/.test(String(value)) ? "number" : "name";
  if (key === undefined) return `Write port: { ${meant}: ${value} }.`;
  return key === meant ? undefined : `For a port's ${meant}, write ${meant}: ${value} instead.`;
}

function fixForType(expected: string, value: unknown): string {
  // JSON has double quotes of its own.
  if (expected === "string") return `Put the value in ${typeof value === "object" ? "single " : ""}quotes.`;
  const isQuotedNumber = typeof value === "string" && /^\d+$/.test(value) && expected === "number";
  return isQuotedNumber ? "Take the quotes away." : `Make it ${TYPES[expected]}.`;
}
