// Reads the fields of a custom resource with the shapes of `common/json.ts`.

import type { Problem } from "../../spec/diagnostic.ts";
import { formatMap, type Parser } from "../../spec/syntax.ts";
import { checkTags } from "../../spec/tags.ts";
import type { TextMap } from "../../spec/text.ts";
import {
  anyText,
  convert,
  fields,
  listOf,
  optional,
  Refusal,
  refuse,
  scalar,
  someText,
  textMap,
  type Place,
  type Shape,
} from "../common/json.ts";
import { GATEWAY_OWNERSHIP } from "./identity.ts";

/** The code of a problem in a route or a listener, and in a configuration object. Both are reasons of the API. */
export const UNSUPPORTED = "UnsupportedValue";
export const INVALID_PARAMETERS = "InvalidParameters";

export type Reading<T> =
  | { readonly value: T; readonly warnings: readonly Problem[]; readonly error?: undefined }
  | { readonly error: Problem; readonly value?: undefined; readonly warnings?: undefined };

interface Origin extends Pick<Problem, "code" | "object"> {
  /** Such as `spec.rules[0]`. */
  readonly path: string;
}

export function read<T>(shape: Shape<T>, value: unknown, { path, ...about }: Origin): Reading<T> {
  const place: Place = { path, warnings: [] };
  try {
    const result = shape(value ?? undefined, place);
    return {
      value: result,
      warnings: place.warnings.map((it) => ({ ...about, ...it, field: fieldAt(path) })),
    };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { flaw, fix = "Correct it." } = error;
    return { error: { ...about, field: fieldAt(error.path), message: `This field ${flaw}.`, fix } };
  }
}

export function fieldAt(path: string): Problem["field"] {
  return [...path.matchAll(/("(?:[^"\\]|\\.)*")|\[(\d+)\]|[^.[]+/g)].map(([step, quoted, index]) =>
    quoted ? (JSON.parse(quoted) as string) : index ? Number(index) : step,
  );
}

/** An optional field that has a default. */
export function withDefault<T>(shape: Shape<T>, fallback: NoInfer<T>): Shape<T> {
  return convert(optional(shape), (value) => value ?? fallback);
}

/** A field that is read elsewhere, or that rightly has no effect on an ALB. */
export const unread: Shape<unknown> = (value) => value;

/** A field or a filter that asks for something an ALB cannot do. */
export function impossible(what: string, fix: string): Shape<never> {
  return (_, place) => refuse(place, `asks to ${what}, which an ALB cannot do`, fix);
}

/** A field that must be absent or empty. `flaw` completes "This field ...". */
export function forbidden(flaw: string, fix = "Remove it."): Shape<undefined> {
  return (value, place) => {
    const isEmpty = !value || (typeof value === "object" && Object.keys(value).length === 0);
    return isEmpty ? undefined : refuse(place, flaw, fix);
  };
}

export const labelSelector = fields({
  matchLabels: withDefault(textMap, {}),
  matchExpressions: withDefault(
    listOf(fields({ key: someText, operator: someText, values: optional(listOf(anyText)) })),
    [],
  ),
});

export const tagMap: Shape<TextMap> = convert(textMap, (tags, place) => {
  const checked = checkTags(tags, GATEWAY_OWNERSHIP);
  return "error" in checked ? refuse(place, `is wrong: ${checked.error}`, checked.fix) : checked.value;
});

/** A list of `{key, value}`, checked by the parser of the same attributes' annotation. */
export function attributeList(parser: Parser<TextMap>): Shape<TextMap> {
  return convert(listOf(fields({ key: someText, value: withDefault(anyText, "") })), (entries, place) =>
    scalar(parser)(formatMap(Object.fromEntries(entries.map(({ key, value }) => [key, value]))), place),
  );
}
