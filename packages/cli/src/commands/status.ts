import { realClock } from "@albedo/clock";
import { servesGateways } from "@albedo/model";
import { Command } from "commander";
import { locateCluster, withCluster } from "../connect/cluster.ts";
import { tellOfUnservedGateways } from "../connect/gateways.ts";
import { addOnlineFlags, deployerOptionsOf, readingAws } from "../connect/online.ts";
import { setupFromCluster } from "../connect/setup.ts";
import { addOutputFlag } from "../flags/commands.ts";
import { addExamples } from "../output/help.ts";
import { otherClusterLines } from "../output/other-clusters.ts";
import { print, printJson } from "../output/print.ts";
import { paragraphs } from "../output/text.ts";
import { gatherStatus } from "../status/gather.ts";
import { onlyProblems } from "../status/problems.ts";
import { statusLines } from "../status/report.ts";

interface Options {
  readonly namespace?: string;
  readonly problems?: true;
  readonly drift: boolean;
}

const NO_STATES =
  "The status annotation is off, so each Ingress's state is Unknown. Failed AWS calls and changes in progress show only in its Events.";

export function statusCommand(clock = realClock): Command {
  const command = new Command("status")
    .description(
      "List the ALBs, Ingresses, Gateways, routes and bindings, with target health, quota use, holds and drift.",
    )
    .argument(
      "[names...]",
      "Only these: a group, or an object as NAMESPACE/NAME. To choose among kinds, write gateway:NAMESPACE/NAME or httproute:NAMESPACE/NAME.",
    )
    .option("-n, --namespace <name>", "Only this namespace's objects.")
    .option(
      "--problems",
      "Only objects that are not Ready, have a warning or a failing target, have drifted or are orphans.",
    )
    .option("--no-drift", "Skip the check for drift, which takes most of the AWS calls.");
  const readFormat = addOutputFlag(command, ["text", "json"]);
  const readFlags = addOnlineFlags(command);
  addExamples(command, {
    "What needs attention?": "albedo status --problems",
    "One Ingress": "albedo status shop/web",
    "One Gateway, with its listeners and routes": "albedo status gateway:shop/main",
    "Name the Ingresses that are not ready": `albedo status -o json | jq -r '.groups[].ingresses[] | select(.state != "Ready") | .ingress'`,
  });

  return command.action(async (names: string[], { namespace, problems, drift }: Options) => {
    const setup = await setupFromCluster(readFlags(), clock);
    const { flags, settings } = setup;
    // Seen from one namespace, every other namespace's ALB would look like an orphan.
    const query = { names, namespace, checksDrift: drift, showsOrphans: !flags["watch-namespace"] };
    const all = await readingAws(setup, await deployerOptionsOf(setup), async ({ deployer }) =>
      withCluster(await locateCluster(setup), {}, async (snapshot) => {
        await tellOfUnservedGateways(snapshot);
        return gatherStatus(snapshot, deployer, query);
      }),
    );
    if (!settings.enableStatusAnnotation) print([NO_STATES], process.stderr);
    const status = problems ? onlyProblems(all, settings) : all;
    if (readFormat() === "json") return printJson(status);

    const lines = paragraphs([
      statusLines(status),
      otherClusterLines(status.otherClusters, settings.clusterName),
    ]);
    if (lines.length > 0) print(lines);
    else if (all.groups.length + all.bindings.length > 0) print(["No problems."]);
    else if (namespace)
      print([`No Ingress, Gateway, route or TargetGroupBinding in ${namespace} is Albedo's.`]);
    else
      print([
        `No Ingress${servesGateways(settings) ? " or Gateway" : ""} is Albedo's, and this cluster owns no ALB.`,
      ]);
  });
}
