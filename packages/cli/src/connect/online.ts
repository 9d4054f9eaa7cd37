// What the commands that read AWS have in common.
import { ownershipsFor } from "@albedo/model";
import { Simulation, type ReadOnlyOptions } from "@albedo/preview";
import type { Command } from "commander";
import { awsOf } from "./aws.ts";
import { addControllerFlags, CLUSTER_FLAGS } from "../flags/commands.ts";
import type { FlagTexts } from "../flags/table.ts";
import { withProgress } from "../output/progress.ts";
import { counted } from "../output/text.ts";
import type { Setup } from "./setup.ts";

export function addOnlineFlags(command: Command): () => FlagTexts {
  return addControllerFlags(command, {
    "Which cluster:": CLUSTER_FLAGS,
    "If no controller has published its settings:": ["cluster-name", "aws-region", "aws-vpc-id"],
  });
}

export async function deployerOptionsOf({ flags, settings, clock }: Setup): Promise<ReadOnlyOptions> {
  // A person is waiting for the command, so none of its calls is background work.
  return {
    ...(await awsOf(flags, clock)),
    clock,
    clusterName: settings.clusterName,
    ownerships: ownershipsFor(settings),
    priority: "edit",
  };
}

/** Calls `use` with a deployer that cannot write, and shows progress meanwhile. */
export async function readingAws<Result>(
  { settings, controller }: Setup,
  options: ReadOnlyOptions,
  use: (simulation: Simulation) => Promise<Result>,
): Promise<Result> {
  let calls = 0;
  const simulation = new Simulation({ ...options, onCall: () => calls++ });
  const { deployer } = simulation;
  const label = (): string =>
    calls === 0 ? "Reading the cluster" : `Reading AWS: ${counted(calls, "call")} so far`;
  const checkAndUse = async (): Promise<Result> => {
    // The VPC came from the cluster, but the credentials may be for another account. Every AWS listing would then be empty.
    const subnets = controller && (await deployer.fact("subnets", settings));
    if (subnets && "value" in subnets && subnets.value.length === 0) {
      throw new Error(
        `These AWS credentials see no subnet of ${options.vpcId} in ${options.region}. ` +
          "Use credentials for the cluster's account, as with AWS_PROFILE.",
      );
    }
    return use(simulation);
  };
  return withProgress(label, checkAndUse).finally(() => deployer.close());
}
