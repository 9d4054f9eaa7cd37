// Files, folders and standard input, read as `kubectl apply -f` would.
import { isDeepStrictEqual } from "node:util";
import { describeMember, type Diagnostic } from "@albedo/model";
import { placeOf, type Note, type Position } from "../output/notes.ts";
import { Files, STDIN } from "./files.ts";
import { isGatewayKind } from "./gateway-kinds.ts";
import type { KindName, ObjectOf } from "./kinds.ts";
import { InputError, inputLimits, LimitError } from "./limits.ts";
import { objectsIn, type Manifest, type Reading } from "./objects.ts";
import type { Unserved } from "./unserved-kinds.ts";
import { documentsIn, Parser, type Document } from "./yaml.ts";

/** The objects that shape an ALB, as the model takes them. An object that has an error is left out. */
export class Manifests {
  readonly problems: Note[] = [];
  /** Those of the Gateway API's objects. They are kept apart, because such an object may be another controller's. */
  readonly gatewayProblems: Note[] = [];
  readonly unserved: Unserved[] = [];
  readonly #byId = new Map<string, Manifest>();

  of<Name extends KindName>(...kinds: readonly Name[]): ObjectOf<Name>[] {
    return [...this.#byId.values()].flatMap((each) =>
      kinds.includes(each.raw.kind as Name) ? [each.object as ObjectOf<Name>] : [],
    );
  }

  /** `object` is such as `Service shop/web`. */
  has(object: string): boolean {
    return this.#byId.has(object);
  }

  /** The objects as they would be sent to the API server. */
  get raw(): Manifest["raw"][] {
    return [...this.#byId.values()].map(({ raw }) => raw);
  }

  /** Where a field is written, if the object (such as `Service shop/web`) came from a file. */
  positionOf(object: string, field: Diagnostic["field"] = []): Position | undefined {
    return this.#byId.get(object)?.locate(field);
  }

  /** Adds the file and line, if the diagnostic's object or its member came from a file. */
  place<Placed extends Pick<Diagnostic, "object" | "field" | "ingress">>(
    diagnostic: Placed,
  ): Placed & Pick<Note, "file" | "line"> {
    const { object, field, ingress } = diagnostic;
    return { ...diagnostic, ...(this.positionOf(object, field) ?? this.positionOf(describeMember(ingress))) };
  }

  add(manifest: Manifest): void {
    const earlier = this.#byId.get(manifest.id);
    this.#byId.set(manifest.id, manifest);
    if (earlier === undefined || isDeepStrictEqual(earlier.object, manifest.object)) return;
    (isGatewayKind(manifest.raw.kind) ? this.gatewayProblems : this.problems).push({
      severity: "warning",
      code: "DuplicateObject",
      object: manifest.id,
      ...manifest.locate([]),
      message: `${manifest.id} is also defined at ${placeOf(earlier.locate([]))}, differently.`,
      effect: "This one counts, as it is read last.",
      fix: "Remove or rename one.",
    });
  }
}

/** `-` is standard input. Objects that name no namespace get `namespace`. Bad input is reported in `problems`. */
export async function readManifests(
  paths: readonly string[],
  namespace = "default",
  validate: Reading["validate"] = "strict",
): Promise<Manifests> {
  const manifests = new Manifests();
  const [files, parser] = [new Files(), new Parser()];
  let objects = 0;
  let errors = 0;
  let gatewayErrors = 0;

  const report = (error: Note): void => {
    manifests.problems.push(error);
    if (error.severity === "warning" || ++errors < inputLimits.errors) return;
    const message = `Reading stopped after ${errors} errors.`;
    throw new LimitError({ file: error.file ?? "" }, message, "Fix those first.");
  };
  // These errors do not stop the reading, because their objects may be another controller's.
  const reportOfGateways = (note: Note): void => {
    if (note.severity === "warning" || ++gatewayErrors <= inputLimits.errors)
      manifests.gatewayProblems.push(note);
  };
  const take = (document: Document, isNamed: boolean): void => {
    let isOurs = false;
    for (const found of objectsIn(document, { namespace, validate })) {
      if (found.sort === "stray") {
        // A folder also holds files that were never meant for Kubernetes.
        if (isNamed) found.problems().forEach(report);
        continue;
      }
      objects++;
      if (found.sort === "unrelated") {
        if (found.unserved) manifests.unserved.push(found.unserved);
        continue;
      }
      isOurs = true;
      if (found.manifest) manifests.add(found.manifest);
      if (!isGatewayKind(found.kind)) found.problems.forEach(report);
      else found.problems.forEach(reportOfGateways);
    }
    if ((isOurs || document.hidesObject) && document.warning) manifests.problems.push(document.warning);
  };
  const reportAndContinue = (error: unknown): void => {
    if (!(error instanceof InputError) || error instanceof LimitError) throw error;
    report(error.note);
  };

  const empty: string[] = [];
  const readFile = async (file: string): Promise<void> => {
    const isNamed = file === STDIN || paths.includes(file);
    const before = objects + manifests.problems.length;
    for (const source of documentsIn(file, await files.read(file))) {
      try {
        for (const document of parser.parse(source)) take(document, isNamed);
      } catch (error) {
        reportAndContinue(error);
      }
    }
    if (isNamed && objects + manifests.problems.length === before) empty.push(file);
  };
  const readPath = async (path: string): Promise<void> => {
    for (const file of files.list(path)) await readFile(file).catch(reportAndContinue);
  };

  try {
    for (const path of paths) await readPath(path).catch(reportAndContinue);
  } catch (error) {
    if (!(error instanceof LimitError)) throw error;
    return refusal(...manifests.problems, error.note);
  }
  if (objects > 0 || manifests.problems.length > 0) {
    manifests.problems.push(...empty.map(emptyFile));
    return manifests;
  }
  // Empty input is an error, because it usually means that the command before the pipe failed.
  return refusal({
    severity: "error",
    code: "NoObjects",
    message: `There is no Kubernetes object in ${paths.map((path) => (path === "-" ? STDIN : path)).join(" or ")}.`,
    fix: "Give YAML or JSON manifests. In a folder, their names must end in .yaml, .yml or .json.",
  });
}

function emptyFile(file: string): Note {
  return {
    severity: "warning",
    code: "NoObjects",
    file,
    message: "This file holds no Kubernetes object.",
    fix: "Check the command that wrote it, or leave it out.",
  };
}

function refusal(...notes: readonly Note[]): Manifests {
  const manifests = new Manifests();
  manifests.problems.push(...notes);
  return manifests;
}
