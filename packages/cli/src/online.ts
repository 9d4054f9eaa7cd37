// What the commands that read AWS have in common.
import { Rehearsal, type ReadOnlyOptions } from "@albedo/deployer";
import type { Settings } from "@albedo/model";
import type { Command } from "commander";
import { awsOf } from "./aws.ts";
import { addFlags, type FlagTable, type ValuesOf } from "./flag.ts";
import { awsFlags, controllerFlags } from "./flags.ts";
import { acceptIgnoredFlags } from "./lbc.ts";
import { withProgress } from "./output/progress.ts";
import { counted } from "./output/text.ts";

export type OnlineFlags = ValuesOf<typeof controllerFlags>;

/**
 * Takes all of the controller's flags, so that its arguments can be pasted.
 * `--help` shows those of AWS, and the tables and single flags in `shown`.
 */
export function addOnlineFlags(
  command: Command,
  ...shown: readonly (FlagTable | keyof OnlineFlags)[]
): () => OnlineFlags {
  const names = [awsFlags, ...shown].flatMap((it) => (typeof it === "string" ? it : Object.keys(it)));
  const read = addFlags(command, controllerFlags);
  acceptIgnoredFlags(command);
  for (const option of command.options) {
    const name = option.name();
    if (name in controllerFlags && !names.includes(name)) option.hideHelp();
  }
  return read;
}

export async function deployerOptionsOf(
  flags: OnlineFlags,
  { clusterName }: Settings,
): Promise<ReadOnlyOptions> {
  // Someone is waiting for every call.
  return { ...(await awsOf(flags)), clusterName, priority: "edit" };
}

/** Lends `use` a deployer that cannot write. */
export async function readingAws<Result>(
  options: ReadOnlyOptions,
  use: (deployer: Rehearsal) => Promise<Result>,
): Promise<Result> {
  let calls = 0;
  const deployer = new Rehearsal({ ...options, onCall: () => calls++ });
  const label = (): string =>
    calls === 0 ? "Reading the cluster" : `Reading AWS: ${counted(calls, "call")} so far`;
  try {
    return await withProgress(label, () => use(deployer));
  } finally {
    deployer.close();
  }
}
