// Finds the Kubernetes objects in a parsed document, and validates them.
import { keyOf, nearest, quote, type RawObject } from "@albedo/model";
import { isGatewayKind } from "./gateway-kinds.ts";
import type { Note, Position } from "../output/notes.ts";
import { fieldErrorsOf, V1_FIELDS, type FieldError } from "./issues.ts";
import { ALSO_SERVED, CLUSTER_SCOPED, isKindName, kinds, type KindName, type ObjectOf } from "./kinds.ts";
import { inputLimits } from "./limits.ts";
import type { Path } from "./positions.ts";
import { unknownFieldsIn, type UnknownField } from "./unknown-fields.ts";
import { isUnservedKind, unservedObject, type Unserved } from "./unserved-kinds.ts";
import { isMapping, type Document, type Mapping } from "./yaml.ts";

/** An object of a kind that shapes an ALB. */
export interface Manifest {
  /** As a diagnostic names it, such as `Service shop/web`. */
  readonly id: string;
  readonly object: ObjectOf<KindName>;
  /** As written, with its namespace filled in. */
  readonly raw: RawObject & { readonly apiVersion: string; readonly kind: string };
  readonly locate: (field: Path) => Position;
}

/** What one value in a document turned out to be. */
export type Found =
  | {
      readonly sort: "ours";
      readonly kind?: KindName;
      readonly manifest?: Manifest;
      readonly problems: readonly Note[];
    }
  | { readonly sort: "unrelated"; readonly unserved?: Unserved }
  /** Not a Kubernetes object at all, such as a chart's values. Whether that is a problem depends on the file. */
  | { readonly sort: "stray"; readonly problems: () => readonly Note[] };

/** Whether an unknown field is an error, a warning or ignored. The names are those of kubectl's `--validate`. */
export const VALIDATIONS = ["strict", "warn", "ignore"] as const;

export interface Reading {
  /** The namespace of objects that name none. */
  readonly namespace: string;
  readonly validate: (typeof VALIDATIONS)[number];
}

/** The keys of what Helm prints before a chart from a registry. */
const HELM_PREAMBLE = "Pulled,Digest";
const REMOVED_VERSIONS = ["extensions/v1beta1", "networking.k8s.io/v1beta1"];
const NOT_A_LIST: FieldError = {
  code: "NotAnObject",
  field: ["kind"],
  message: "This looks like a List, but its kind or its items are misspelt.",
  fix: "Use kind List, with the objects under items.",
};

export function objectsIn({ value, locate }: Document, reading: Reading): Iterable<Found> {
  function* visit(item: unknown, at: Path, implied: Mapping): Generator<Found> {
    if (Array.isArray(item)) {
      for (const [index, each] of item.entries()) yield* visit(each, [...at, index], implied);
    } else if (item !== null && item !== undefined) {
      const raw = { ...implied, ...(isMapping(item) && item) };
      const { apiVersion, kind } = raw;
      if (typeof kind === "string" && kind.endsWith("List") && "items" in raw) {
        // The API server leaves the kind out of the items of an IngressList.
        const ofItems = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -4) };
        yield* visit(raw["items"], [...at, "items"], ofItems);
      } else if (Object.keys(raw).join() !== HELM_PREAMBLE) {
        yield readObject(raw, reading, (field) => locate([...at, ...field]));
      }
    }
  }
  return visit(value, [], {});
}

function readObject(raw: Mapping, { namespace, validate }: Reading, locate: Manifest["locate"]): Found {
  const { apiVersion, kind } = raw;
  const notes = (errors: readonly FieldError[], object?: string, isWarning = false): Note[] =>
    errors.map(({ code, field, message, fix }) => {
      const severity = isWarning ? "warning" : "error";
      return { severity, code, field, message, fix, object, ...locate(field) };
    });

  if (typeof kind !== "string" || typeof apiVersion !== "string") {
    const lacking = typeof kind === "string" ? "apiVersion" : "kind";
    const message = `This is not a Kubernetes object: it has no ${lacking}.`;
    const fix = "Give it an apiVersion, a kind and metadata, or check their spelling.";
    const problems = (): Note[] => notes([{ code: "NotAnObject", field: [], message, fix }]);
    const isMeant = (typeof kind === "string" && isKindName(kind)) || ("metadata" in raw && "spec" in raw);
    return isMeant ? { sort: "ours", problems: problems() } : { sort: "stray", problems };
  }
  if (apiVersion === "v1" && nearest(kind.normalize("NFKC"), ["List"]))
    return { sort: "ours", problems: notes([NOT_A_LIST]) };
  const written = isMapping(raw["metadata"]) ? raw["metadata"] : {};
  if (isUnservedKind(apiVersion, kind)) {
    const own = { kind, namespace: textOf(written["namespace"] || namespace), name: textOf(written["name"]) };
    return { sort: "unrelated", unserved: unservedObject(raw, own, locate) };
  }
  const name = kindMeantBy(apiVersion, kind.normalize("NFKC"));
  // A Secret that SOPS has encrypted is decrypted on its way to the cluster, so its real content is not known.
  if (name === undefined || (name === "Secret" && "sops" in raw)) return { sort: "unrelated" };

  const { apiVersion: current, schema } = kinds[name];
  const isNamespaced = !CLUSTER_SCOPED.includes(name);
  const metadata = { ...written, namespace: isNamespaced ? written["namespace"] || namespace : undefined };
  const scope = isNamespaced ? textOf(metadata.namespace) : undefined;
  const id = `${name} ${keyOf({ namespace: scope, name: textOf(written["name"]) })}`;
  if (kind !== name || ![current, ALSO_SERVED[name]].includes(apiVersion))
    return { sort: "ours", kind: name, problems: notes([unserved(name, kind, apiVersion)], id) };

  const pruned = isGatewayKind(name) && { spec: withoutNulls(raw["spec"] ?? undefined) };
  const whole = { ...raw, ...pruned, apiVersion: current, metadata };
  const unknown: UnknownField[] = [];
  for (const each of validate === "ignore" ? [] : unknownFieldsIn(name, raw)) {
    if (unknown.push(each) === inputLimits.errors) break;
  }
  const refused = validate === "strict" ? unknown : [];
  const parsed = schema.safeParse(whole);
  const issues = parsed.error?.issues.slice(0, inputLimits.errors) ?? [];
  const invalid = unexplained(fieldErrorsOf(issues, whole, name === "Secret"), refused);
  const problems = [...notes(unknown, id, validate === "warn"), ...notes(invalid, id)];
  if (!parsed.success || refused.length > 0) return { sort: "ours", kind: name, problems };
  const manifest = { id, object: parsed.data, raw: whole as Manifest["raw"], locate };
  return { sort: "ours", kind: name, manifest, problems };
}

/** The API server removes each field of a custom resource whose value is null. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isMapping(value)) return value;
  const given = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(given.map(([key, each]) => [key, withoutNulls(each)]));
}

/** Drops the errors that a misspelt field explains, so that the field is not also reported as missing. */
function unexplained(errors: readonly FieldError[], unknown: readonly UnknownField[]): FieldError[] {
  const misspelt = unknown.flatMap(({ field, meant }) =>
    meant === undefined ? [] : [field.with(-1, meant)],
  );
  const missing = new Set(misspelt.map((field) => field.join()));
  const incomplete = new Set(misspelt.map((field) => field.slice(0, -1).join()));
  return errors.filter(
    ({ field }) =>
      !incomplete.has(field.join()) && !field.some((_, end) => missing.has(field.slice(0, end + 1).join())),
  );
}

/** Tolerates a misspelt kind or apiVersion. Kinds of the same name in other API groups, as in Knative and Istio, do not match. */
function kindMeantBy(apiVersion: string, kind: string): KindName | undefined {
  const names = Object.keys(kinds).filter(isKindName);
  const named = names.find((each) => each.toLowerCase() === kind.toLowerCase());
  if (named === undefined) {
    const ofVersion = names.filter((each) =>
      [kinds[each].apiVersion, ALSO_SERVED[each]].includes(apiVersion),
    );
    return nearest(kind, ofVersion) as KindName | undefined;
  }
  const isKubernetes =
    /^(?:(?:[^./]*|(?:gateway\.)?networking\.(?!istio)[^./]*\.io|(?:elbv2|gateway)\.k8s\.aws)\/)?[^/]*$/i.test(
      apiVersion,
    );
  return isKubernetes || nearest(apiVersion, [kinds[named].apiVersion]) ? named : undefined;
}

function unserved(name: KindName, kind: string, apiVersion: string): FieldError {
  const fix = `Use apiVersion ${kinds[name].apiVersion} and kind ${name}.`;
  const field = [kind === name ? "apiVersion" : "kind"];
  if (name.startsWith("Ingress") && REMOVED_VERSIONS.includes(apiVersion)) {
    const message = `Kubernetes 1.22 removed ${name} from ${apiVersion}.`;
    const renames = name === "Ingress" ? ` There, ${V1_FIELDS}` : "";
    return { code: "RemovedApiVersion", field, message, fix: fix + renames };
  }
  const message = `There is no kind ${quote(kind)} in ${quote(apiVersion)}.`;
  return { code: "UnknownApiVersion", field, message, fix };
}

function textOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value).slice(0, 253) : "(unnamed)";
}
