import { Command } from "commander";
import { classFieldOf, desiredByFiles } from "../desired/files.ts";
import { addControllerFlags, addOutputFlag, FILE_SETTINGS, withDefaults } from "../flags/commands.ts";
import { addFileFlags } from "../input/flags.ts";
import { addExamples } from "../output/help.ts";
import { hasErrors, noteLines } from "../output/notes.ts";
import { print, printJson, printRaw } from "../output/print.ts";
import { paragraphs } from "../output/text.ts";
import { diagramOf } from "../render/diagram.ts";
import { githubAnnotation, workflowCommand } from "../render/github.ts";
import { reportOn } from "../render/report.ts";
import { albLines, ASSUMED, assumedLines, ignoredLines, totals } from "../render/text.ts";

export function renderCommand(): Command {
  const command = new Command("render").description(
    "Show the ALBs that Ingresses and Gateways in files ask for, and what is wrong with them. Needs no cluster and no AWS.",
  );
  const readFiles = addFileFlags(command);
  const readFormat = addOutputFlag(command, ["text", "json", "mermaid", "github"]);
  command.option("--strict", "Exit with 1 on warnings too.");
  const readFlags = addControllerFlags(command, FILE_SETTINGS);
  addExamples(command, {
    "A folder of manifests": "albedo render -f manifests/",
    "A Helm chart, failing on warnings too": "helm template shop ./chart | albedo render -f - --strict",
    "A diagram of the cluster's Ingresses":
      "kubectl get ingress,service -A -o yaml | albedo render -f - -o mermaid",
    "The cluster's Gateways":
      "kubectl get gatewayclasses,gateways,httproutes,referencegrants,services -A -o yaml | albedo render -f -",
    "Annotations on a pull request": "albedo render -f manifests/ -o github",
  });

  return command.action(async ({ strict }: { strict?: true }) => {
    const { settings } = withDefaults(readFlags());
    const manifests = await readFiles();
    if (manifests === undefined)
      throw new Error("Name a file or folder with -f, or standard input with -f -.");
    const desired = desiredByFiles(manifests, settings);
    const { albs, notes, ignored, assumed, ignoredObjects, assumedObjects } = desired;
    if (hasErrors(notes) || (strict && notes.length > 0)) process.exitCode = 1;

    switch (readFormat()) {
      case "text": {
        const blocks = albs.map((alb) => albLines(reportOn(alb, desired, settings), alb.spec));
        const remarks = [assumedLines(desired), ignoredLines(desired), noteLines(notes)];
        return print(paragraphs([...blocks, ...remarks, [totals(desired)]]));
      }
      case "json": {
        const loadBalancers = albs.map((alb) => reportOn(alb, desired, settings));
        return printJson({
          loadBalancers,
          assumed,
          ignored,
          assumedObjects,
          ignoredObjects,
          diagnostics: notes,
        });
      }
      case "mermaid":
        printRaw(diagramOf(albs));
        return print(paragraphs([assumedLines(desired), noteLines(notes)]), process.stderr);
      case "github": {
        const notices = assumed.map(({ ingress, reason }) => {
          const subject = manifests.place(classFieldOf(ingress));
          return workflowCommand("notice", subject, subject.object, [`${reason} ${ASSUMED}.`]);
        });
        const ofObjects = (assumedObjects ?? []).map(({ object, reason }) =>
          workflowCommand("notice", manifests.positionOf(object) ?? {}, object, [reason]),
        );
        printRaw([...notices, ...ofObjects, ...notes.map(githubAnnotation)]);
        return print([totals(desired)]);
      }
    }
  });
}
