import { realClock } from "@albedo/clock";
import { Command } from "commander";
import { addOnlineFlags } from "../connect/online.ts";
import { setupFromCluster } from "../connect/setup.ts";
import { addOutputFlag } from "../flags/commands.ts";
import { addFileFlags } from "../input/flags.ts";
import { addExamples } from "../output/help.ts";
import { hasErrors } from "../output/notes.ts";
import { print, printJson } from "../output/print.ts";
import { addDeleteFlag } from "../plan/deletions.ts";
import { makePlan } from "../plan/make.ts";
import { emptyReport, planLines, type PlanReport } from "../plan/report.ts";

const EXIT_CODES = { "no-changes": 0, error: 1, changes: 2 };

export function planCommand(clock = realClock): Command {
  const command = new Command("plan")
    .summary("Show what the controller would change in AWS.")
    .description(
      "Show what the controller would change in AWS, and write nothing. With -f, as if the files had been applied.\n" +
        "Exits with 0 for no changes, 2 for changes or holds, and 1 for an error.",
    );
  const readFiles = addFileFlags(command);
  const readDeleted = addDeleteFlag(command);
  const readFormat = addOutputFlag(command, ["text", "json"]);
  const readFlags = addOnlineFlags(command);
  addExamples(command, {
    "What does the controller still have to do?": "albedo plan",
    "Before a takeover: what would Albedo change?":
      "albedo plan --cluster-name prod --aws-vpc-id vpc-0123abcd",
    "What will this pull request do?": "helm template shop chart/ | albedo plan -f - -n shop",
    "The same, including the objects that the pull request removes":
      "albedo plan -f manifests/ --delete main/manifests/",
    "What would switching Gateways on do?": "albedo plan --feature-gates=ALBGatewayAPI=true",
    "What would follow if every hold were approved?": "albedo plan --auto-approve",
  });

  const show = (report: PlanReport, clusterName = ""): void => {
    if (readFormat() === "json") printJson(report);
    else print(planLines(report, clusterName));
    process.exitCode = EXIT_CODES[report.result];
  };

  return command.action(async () => {
    const files = { deleted: await readDeleted(), applied: await readFiles() };
    const problems = [files.applied, files.deleted].flatMap((it) => it?.problems ?? []);
    // Stop here: a plan without the unreadable objects would describe a different change.
    if (hasErrors(problems)) return show({ ...emptyReport, diagnostics: problems });

    const setup = await setupFromCluster(readFlags(), clock);
    show(await makePlan(setup, files), setup.settings.clusterName);
  });
}
