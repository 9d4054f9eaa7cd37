// Finds fields that a kind does not have. kubectl refuses them, and older versions of kubectl drop them silently.
import { formatField, nearest, quote } from "@albedo/model";
import published from "./fields.json" with { type: "json" };
import { isGatewayKind } from "./gateway-kinds.ts";
import { V1_FIELDS, type FieldError } from "./issues.ts";
import type { KindName } from "./kinds.ts";
import type { Path } from "./positions.ts";
import { isMapping, usualCauseIn, type Mapping } from "./yaml.ts";

/** Maps each field to its own fields, or to those of its items. Null means a scalar, or a map with any keys. */
export interface Fields {
  readonly [name: string]: Fields | null;
}

export interface UnknownField extends FieldError {
  /** The known field that was probably meant. */
  readonly meant?: string;
}

const FIELDS: Readonly<Record<KindName, Fields>> = published.kinds;
const REMOVED_FROM_INGRESS = /\.backend\.service(?:Name|Port)$|^spec\.backend$/;

export function* unknownFieldsIn(kind: KindName, object: Mapping): Generator<UnknownField> {
  function* visit(value: unknown, fields: Fields | null, at: Path): Generator<UnknownField> {
    if (fields === null) return;
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) yield* visit(item, fields, [...at, index]);
    } else if (isMapping(value)) {
      for (const [key, child] of Object.entries(value)) {
        if (Object.hasOwn(fields, key)) yield* visit(child, fields[key] ?? null, [...at, key]);
        else yield unknownField(kind, [...at, key], Object.keys(fields), value);
      }
    }
  }
  // The status of an exported object was written by its cluster, which may be newer than the table.
  const isExported = isMapping(object["metadata"]) && "uid" in object["metadata"];
  yield* visit(object, { ...FIELDS[kind], ...(isExported && { status: null }) }, []);
}

function unknownField(kind: KindName, field: Path, known: readonly string[], parent: Mapping): UnknownField {
  const key = String(field.at(-1));
  const message = `${formatField(field.slice(0, -1)) || `The kind ${kind}`} has no field ${quote(key)}.`;
  const error = { code: "UnknownField", field, message };
  if (kind === "Ingress" && REMOVED_FROM_INGRESS.test(formatField(field)))
    return { ...error, fix: `In networking.k8s.io/v1, ${V1_FIELDS}` };
  const cause = usualCauseIn(key);
  if (cause) return { ...error, fix: cause };

  const meant = nearest(key, known);
  if (meant !== undefined && !Object.hasOwn(parent, meant))
    return { ...error, meant, fix: `Did you mean ${meant}?` };
  const home = homeOf(kind, field);
  if (home) return { ...error, fix: `It belongs ${home}. Check its indentation.` };
  if (meant) return { ...error, fix: `Did you mean ${meant}? That is there too, so merge the two.` };
  const release = isGatewayKind(kind) ? "this release of Albedo" : `Kubernetes ${published.kubernetes}`;
  return {
    ...error,
    fix: `Remove it, or check its spelling. If it is newer than ${release}, pass --validate=warn.`,
  };
}

/** The nearest other place that has a field of this name. */
function homeOf(kind: KindName, field: Path): string | undefined {
  const steps = field.filter((step) => typeof step === "string");
  const key = steps.pop() ?? "";
  // Only annotations and labels have a prefix.
  if (key.includes("/"))
    return steps.length > 0 && steps[0] !== "metadata" ? undefined : "under metadata.annotations";
  const distanceTo = (place: readonly string[]): number => {
    const shared = steps.filter((_, end) => steps.slice(0, end + 1).every((step, at) => step === place[at]));
    return steps.length + place.length - 2 * shared.length;
  };
  const [closest] = placesOf(key, { ...FIELDS[kind], status: null }, []).sort(
    (a, b) => distanceTo(a) - distanceTo(b),
  );
  if (closest === undefined) return undefined;
  return closest.length === 0 ? "at the top level" : `under ${closest.join(".")}`;
}

function placesOf(key: string, fields: Fields, at: readonly string[]): (readonly string[])[] {
  const below = Object.entries(fields).flatMap(([name, child]) =>
    child ? placesOf(key, child, [...at, name]) : [],
  );
  return Object.hasOwn(fields, key) ? [at, ...below] : below;
}
