// From a document's value to the Kubernetes objects in it.
import { keyOf, quote, type RawObject } from "@albedo/model";
import type { Note, Position } from "../output/notes.ts";
import { flawsOf, V1_FIELDS, type Flaw } from "./issues.ts";
import { isKindName, kinds, type KindName, type ObjectOf } from "./kinds.ts";
import { inputLimits } from "./limits.ts";
import type { Path } from "./positions.ts";
import type { Document } from "./yaml.ts";

/** An object of a kind that shapes an ALB. */
export type Manifest = {
  [Name in KindName]: {
    readonly kind: Name;
    /** As a diagnostic names it, such as `Service shop/web`. */
    readonly id: string;
    readonly object: ObjectOf<Name>;
    /** As written, with its namespace filled in. */
    readonly raw: RawObject & { readonly apiVersion: string; readonly kind: string };
    readonly locate: (field: Path) => Position;
  };
}[KindName];

/** What one value in a document turned out to be. */
export type Found =
  | { readonly sort: "ours"; readonly manifest?: Manifest; readonly problems: readonly Note[] }
  | { readonly sort: "unrelated" }
  /** Not a Kubernetes object at all, such as a chart's values. Whether that is a problem depends on the file. */
  | { readonly sort: "stray"; readonly problems: () => readonly Note[] };

type Mapping = Readonly<Record<string, unknown>>;

/** The keys of what Helm prints before a chart from a registry. */
const HELM_PREAMBLE = "Pulled,Digest";
const REMOVED_VERSIONS = ["extensions/v1beta1", "networking.k8s.io/v1beta1"];

export function objectsIn({ value, locate }: Document, namespace: string): Iterable<Found> {
  function* visit(item: unknown, at: Path, implied: Mapping): Generator<Found> {
    if (Array.isArray(item)) {
      for (const [index, each] of item.entries()) yield* visit(each, [...at, index], implied);
    } else if (item !== null && item !== undefined) {
      const raw = { ...implied, ...(isMapping(item) && item) };
      const { apiVersion, kind } = raw;
      if (typeof kind === "string" && kind.endsWith("List") && "items" in raw) {
        // The API server leaves the kind out of the items of an IngressList.
        yield* visit(
          raw["items"],
          [...at, "items"],
          kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -4) },
        );
      } else if (Object.keys(raw).join() !== HELM_PREAMBLE) {
        yield examine(raw, namespace, (field) => locate([...at, ...field]));
      }
    }
  }
  return visit(value, [], {});
}

function examine(raw: Mapping, namespace: string, locate: Manifest["locate"]): Found {
  const { apiVersion, kind } = raw;
  const notes = (flaws: readonly Flaw[], object?: string): Note[] =>
    flaws.map((flaw) => ({ severity: "error", ...flaw, object, ...locate(flaw.field) }));

  if (typeof kind !== "string" || typeof apiVersion !== "string") {
    const lacking = typeof kind === "string" ? "apiVersion" : "kind";
    const flaw = {
      code: "NotAnObject",
      field: [],
      message: `This is not a Kubernetes object: it has no ${lacking}.`,
      fix: "Give it an apiVersion, a kind and metadata, or check their spelling.",
    };
    const isMeant = (typeof kind === "string" && isKindName(kind)) || ("metadata" in raw && "spec" in raw);
    return isMeant
      ? { sort: "ours", problems: notes([flaw]) }
      : { sort: "stray", problems: () => notes([flaw]) };
  }
  const name = Object.keys(kinds).find((each) => each.toLowerCase() === kind.toLowerCase()) ?? "";
  // Knative has a Service and an Ingress of its own.
  if (!isKindName(name) || !isKubernetes(apiVersion)) return { sort: "unrelated" };

  const { apiVersion: current, alsoServed, isNamespaced, schema, project } = kinds[name];
  const written = isMapping(raw["metadata"]) ? raw["metadata"] : {};
  const metadata = { ...written, namespace: isNamespaced ? written["namespace"] || namespace : undefined };
  const identity = {
    name: textOf(written["name"]),
    namespace: isNamespaced ? textOf(metadata.namespace) : undefined,
  };
  const id = `${name} ${keyOf(identity)}`;
  if (kind !== name || ![current, ...alsoServed].includes(apiVersion))
    return { sort: "ours", problems: notes([unserved(name, kind, apiVersion)], id) };

  const parsed = schema.safeParse({ ...raw, metadata });
  if (!parsed.success)
    return {
      sort: "ours",
      problems: notes(
        flawsOf(parsed.error.issues.slice(0, inputLimits.errors), { ...raw, metadata }, name === "Secret"),
        id,
      ),
    };
  const object = (project as (raw: unknown) => unknown)(parsed.data);
  return {
    sort: "ours",
    manifest: { kind: name, id, object, raw: { ...raw, apiVersion: current, metadata }, locate } as Manifest,
    problems: [],
  };
}

function isKubernetes(apiVersion: string): boolean {
  return /^(?:(?:[^./]*|networking\.[^./]*\.io|elbv2\.k8s\.aws)\/)?[^/]*$/i.test(apiVersion);
}

function unserved(name: KindName, kind: string, apiVersion: string): Flaw {
  const fix = `Use apiVersion ${kinds[name].apiVersion} and kind ${name}.`;
  const field = [kind === name ? "apiVersion" : "kind"];
  if (name.startsWith("Ingress") && REMOVED_VERSIONS.includes(apiVersion)) {
    const message = `Kubernetes 1.22 removed ${name} from ${apiVersion}.`;
    return {
      code: "RemovedApiVersion",
      field,
      message,
      fix: name === "Ingress" ? `${fix} There, ${V1_FIELDS}` : fix,
    };
  }
  return {
    code: "UnknownApiVersion",
    field,
    message: `There is no kind ${quote(kind)} in ${quote(apiVersion)}.`,
    fix,
  };
}

function textOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value).slice(0, 253) : "(unnamed)";
}

function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
