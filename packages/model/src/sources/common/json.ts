// JSON annotations as LBC reads them: field names in any case, null for absent, unknown fields ignored.
// Trailing commas, line breaks in strings and quoted numbers are unambiguous, so they pass too.

import { limits } from "../../spec/limits.ts";
import { typed, type Parsed, type Parser, type Warning } from "../../spec/syntax.ts";
import { lookUp, nearest, quote, type TextMap } from "../../spec/text.ts";

/** Reads one JSON value, which is undefined when absent, or calls `refuse`. */
export type Shape<T> = (value: unknown, place: Place) => T;

export interface Place {
  readonly path: string;
  readonly warnings: Warning[];
}

export type Fields<Shapes> = {
  readonly [Key in keyof Shapes]: Shapes[Key] extends Shape<infer T> ? T : never;
};

const MOST_WARNINGS = 5;

/** A string, a bracket, or a comma with nothing after it. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{}]|,(?=\s*(?:[\]}]|$))/gs;

export class Refusal extends Error {
  readonly path: string;
  readonly flaw: string;
  readonly fix: string | undefined;

  constructor(path: string, flaw: string, fix: string | undefined) {
    super(`${path || "it"} ${flaw}`);
    this.path = path;
    this.flaw = flaw;
    this.fix = fix;
  }
}

/** `flaw` completes a sentence about the value at this place. */
export function refuse({ path }: Place, flaw: string, fix?: string): never {
  throw new Refusal(path, flaw, fix);
}

export function readJson(text: string): Parsed<unknown> {
  let depth = 0;
  let deepest = 0;
  const strict = text.replace(TOKEN, (token) => {
    if (token === "[" || token === "{") deepest = Math.max(deepest, ++depth);
    if (token === "]" || token === "}") depth--;
    return token === "," ? " " : token.replace(/[\t\n\r]/g, (space) => JSON.stringify(space).slice(1, -1));
  });
  if (deepest > limits.jsonDepth) return { error: `it nests deeper than ${limits.jsonDepth} levels` };
  try {
    return { value: JSON.parse(strict) };
  } catch (error) {
    const position = /at position (\d+)/.exec(String(error))?.[1];
    const near = position === undefined ? "" : strict.slice(Number(position), Number(position) + 20);
    return { error: near === "" ? "it is not valid JSON" : `it is not valid JSON at ${quote(near)}` };
  }
}

export function json<T>(shape: Shape<T>): Parser<T> {
  return typed("JSON", (text) => {
    const parsed = readJson(text);
    if ("error" in parsed) return parsed;
    const warnings: Warning[] = [];
    try {
      return { value: shape(parsed.value ?? undefined, { path: "", warnings }), warnings };
    } catch (error) {
      if (error instanceof Refusal) return { error: error.message, fix: error.fix };
      throw error;
    }
  });
}

export function scalar<T>(parser: Parser<T>): Shape<T> {
  return (value, place) => {
    if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") {
      return refuseKind(value, place, "a single value");
    }
    const parsed = parser(String(value));
    if ("error" in parsed) return refuse(place, `is wrong: ${parsed.error}`, parsed.fix);
    place.warnings.push(...(parsed.warnings ?? []).slice(0, MOST_WARNINGS - place.warnings.length));
    return parsed.value;
  };
}

export const anyText: Shape<string> = scalar((value) => ({ value }));

export const someText: Shape<string> = (value, place) => anyText(value, place) || refuse(place, "is empty");

export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value, place) => (value === undefined ? undefined : shape(value, place));
}

/** For an annotation that is a list. Templates write `null` for an empty one, and LBC reads it so. */
export function orNull<T>(list: Shape<readonly T[]>): Shape<readonly T[]> {
  return (value, place) => {
    if (value !== undefined) return list(value, place);
    place.warnings.push({
      code: "UnusedAnnotation",
      message: "The value null has no effect.",
      fix: "Remove the annotation.",
    });
    return [];
  };
}

/** For a field where the empty string means the same as none. */
export function omissible<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value, place) => optional(shape)(value === "" ? undefined : value, place);
}

export function listOf<T>(item: Shape<T>, { least = 0, most = Infinity } = {}): Shape<readonly T[]> {
  return (value, place) => {
    if (!Array.isArray(value)) return refuseKind(value, place, "a list");
    if (value.length < least) return refuse(place, "is empty");
    if (value.length > most) return refuse(place, `has ${value.length} entries, and AWS takes only ${most}`);
    return value.map((each: unknown, index) =>
      item(each ?? undefined, { ...place, path: `${place.path}[${index}]` }),
    );
  };
}

/** An object whose keys are the user's own, so that their case counts. */
export function mapOf<T>(item: Shape<T>): Shape<Readonly<Record<string, T>>> {
  return (value, place) =>
    Object.fromEntries(
      entriesOf(value, place).map(([key, each]) => [key, item(each, inside(place, quote(key)))]),
    );
}

export const textMap: Shape<TextMap> = mapOf(anyText);

/** An absent field is left out of the result. */
export function fields<Shapes extends Record<string, Shape<unknown>>>(shapes: Shapes): Shape<Fields<Shapes>> {
  const names = Object.keys(shapes);
  const known = new Set(names.map((name) => name.toLowerCase()));
  return (value, place) => {
    const entries = entriesOf(value, place);
    for (const [key] of entries.filter(([each]) => !known.has(each.toLowerCase()))) {
      if (place.warnings.length < MOST_WARNINGS) place.warnings.push(unknownField(key, place, names));
    }
    const read = Object.entries(shapes).map(
      ([name, shape]) => [name, shape(fieldOf(entries, name), inside(place, name))] as const,
    );
    return Object.fromEntries(read.filter(([, each]) => each !== undefined)) as Fields<Shapes>;
  };
}

/** An object with a single field, read as that field's value. */
export function under<T>(name: string, shape: Shape<T>): Shape<T> {
  return convert(fields({ [name]: shape }), (given) => given[name] as T);
}

/** An object whose field `tag` picks the shape of its other fields. The result keeps the tag. */
export function variant<Tag extends string, Shapes extends Record<string, Shape<object>>>(
  tag: Tag,
  shapes: Shapes,
): Shape<{ [Kind in keyof Shapes]: Record<Tag, Kind> & ReturnType<Shapes[Kind]> }[keyof Shapes]> {
  const kinds = Object.keys(shapes);
  return (value, place) => {
    const entries = entriesOf(value, place);
    const kind = anyText(fieldOf(entries, tag), inside(place, tag));
    const shape = lookUp(shapes, kind);
    const others = Object.fromEntries(entries.filter(([key]) => key.toLowerCase() !== tag));
    if (shape) return { [tag]: kind, ...shape(others, place) } as never;
    const meant = nearest(kind, kinds);
    const fix =
      meant === undefined ? `Use ${kinds.map(quote).join(" or ")}.` : `Did you mean ${quote(meant)}?`;
    return refuse(inside(place, tag), `is the unknown ${quote(kind)}`, fix);
  };
}

/** Feeds a shape's value to a further step, which may refuse it. */
export function convert<T, U>(shape: Shape<T>, step: (value: T, place: Place) => U): Shape<U> {
  return (value, place) => step(shape(value, place), place);
}

function entriesOf(value: unknown, place: Place): [string, unknown][] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    return refuseKind(value, place, "an object");
  }
  return Object.entries(value).filter(([, each]) => each !== null);
}

function fieldOf(entries: readonly (readonly [string, unknown])[], name: string): unknown {
  return entries.findLast(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

function inside(place: Place, name: string): Place {
  return { ...place, path: place.path === "" ? name : `${place.path}.${name}` };
}

function refuseKind(value: unknown, place: Place, kind: string): never {
  return refuse(place, value === undefined ? "is missing" : `is not ${kind}`);
}

function unknownField(key: string, { path }: Place, names: readonly string[]): Warning {
  const meant = nearest(key, names);
  return {
    code: "UnknownField",
    message: `The field ${quote(key)}${path && ` in ${path}`} has no effect.`,
    fix: meant === undefined ? "Remove it." : `Did you mean ${meant}?`,
  };
}
