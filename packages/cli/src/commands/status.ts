import { Command } from "commander";
import { locateCluster, withCluster } from "../cluster.ts";
import { clusterFlags, modelFlags, settingsOf } from "../flags.ts";
import { addOnlineFlags, deployerOptionsOf, readingAws } from "../online.ts";
import { addOutputFlag } from "../output/format.ts";
import { addExamples } from "../output/help.ts";
import { print, printJson } from "../output/print.ts";
import { gatherStatus } from "../status/gather.ts";
import { statusLines } from "../status/report.ts";

export function statusCommand(): Command {
  const command = new Command("status").description(
    "List the ALBs and Ingresses, with target health, quota use and holds.",
  );
  const readFormat = addOutputFlag(command, ["text", "json"]);
  const readFlags = addOnlineFlags(command, modelFlags, clusterFlags);
  addExamples(command, {
    "See the whole cluster": "albedo status --cluster-name prod --aws-vpc-id vpc-0123abcd",
    "Name the Ingresses that are not ready": `albedo status --cluster-name prod --aws-vpc-id vpc-0123abcd -o json | jq -r '.groups[].ingresses[] | select(.state != "Ready") | .ingress'`,
  });

  return command.action(async () => {
    const flags = readFlags();
    const settings = settingsOf(flags);
    const all = await readingAws(await deployerOptionsOf(flags, settings), async (deployer) =>
      withCluster(await locateCluster(flags, settings), [], (snapshot) => gatherStatus(snapshot, deployer)),
    );
    // Seen from one namespace, every other namespace's ALB would look like an orphan.
    const groups = all.filter(({ isOrphan }) => !isOrphan || !flags["watch-namespace"]);
    if (readFormat() === "json") printJson({ groups });
    else print(statusLines(groups));
  });
}
