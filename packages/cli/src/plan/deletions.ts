// The --delete flag: objects to plan as if they had been deleted.
import { keyOf } from "@albedo/model";
import type { KubeObject, Snapshot } from "@albedo/preview";
import type { Command } from "commander";
import { repeatable } from "../flags/parsers.ts";
import { STDIN } from "../input/files.ts";
import { isGatewayKind } from "../input/gateway-kinds.ts";
import { readManifests, type Manifests } from "../input/manifests.ts";
import type { Note } from "../output/notes.ts";
import { withProgress } from "../output/progress.ts";

type Options = { delete?: string[]; filename?: string[]; namespace: string };

/** Call after `addFileFlags`. Returns a function that reads the files, or gives undefined without `--delete`. */
export function addDeleteFlag(command: Command): () => Promise<Manifests | undefined> {
  const summary =
    "Like -f, but plan as if the objects had been deleted. An object that -f also has is applied.";
  command.option("--delete <path>", summary, repeatable);
  return async () => {
    const { delete: paths, filename, namespace } = command.opts<Options>();
    if (paths === undefined) return undefined;
    if (paths.includes("-") && filename?.includes("-"))
      throw new Error(`Only one of -f and --delete can read ${STDIN}. Give the other a file.`);
    return withProgress("Reading the files to delete", () => readManifests(paths, namespace, "ignore"));
  };
}

/** Warns of objects to delete that the cluster lacks. Without this, a wrong -n would plan no change and look fine. */
export function missingDeletions({ cluster, gateways }: Snapshot, manifests: Manifests): Note[] {
  // With Gateways off, their objects are not even listed.
  const absent = cluster.absentDeletions.filter(({ kind }) => gateways.isServed || !isGatewayKind(kind));
  return absent.map(({ kind, metadata: { namespace, name = "" } = {} }: KubeObject) => {
    const object = `${kind} ${keyOf({ namespace, name })}`;
    return {
      severity: "warning",
      code: "NothingToDelete",
      object,
      ...manifests.positionOf(object),
      message: `The cluster has no ${object}, so deleting it changes nothing.`,
      fix: "If it should exist, check its name, and the namespace that -n gives.",
    };
  });
}
