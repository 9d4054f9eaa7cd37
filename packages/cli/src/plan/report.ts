import type { PlannedStep } from "@albedo/deployer";
import { isGatewayStack, RESOURCE_ID } from "@albedo/model";
import type { Preview, Section, Stage, Subject } from "@albedo/preview";
import { countBy } from "es-toolkit";
import { labelOf } from "../output/names.ts";
import { errorLine, noteLines, type Note } from "../output/notes.ts";
import type { Change } from "./attribution.ts";
import { otherClusterLines, type ServedElsewhere } from "../output/other-clusters.ts";
import {
  bold,
  counted,
  cyan,
  dim,
  green,
  indented,
  magenta,
  paragraphs,
  red,
  table,
  titled,
  yellow,
  type Text,
} from "../output/text.ts";

type Shown = Subject & Omit<Section, "diagnostics">;

/** A whole plan, or its caused or pending part. */
export interface Part extends Pick<Preview, "summary"> {
  readonly sections: readonly Shown[];
  readonly diagnostics: readonly Note[];
}

export interface PlanReport extends Part, Pick<Preview, "orphans" | "errors"> {
  readonly result: "no-changes" | "changes" | "error";
  /** Only with files: the part of the plan that the files cause, and the part that was pending anyway. */
  readonly caused?: Part;
  readonly pending?: Part;
  readonly otherClusters: readonly ServedElsewhere[];
  /** Services in the files that the API server has yet to give a UID or a node port. */
  readonly unappliedServices: readonly string[];
  /** Gateways in the files that the API server has yet to give a UID. Absent if there is none. */
  readonly unappliedGateways?: readonly string[];
}

export const emptyReport: PlanReport = {
  result: "error",
  summary: { add: 0, change: 0, delete: 0, replace: 0, holds: 0, calls: 0 },
  sections: [],
  diagnostics: [],
  errors: [],
  orphans: [],
  otherClusters: [],
  unappliedServices: [],
};

const SIGNS = { add: green("+"), change: yellow("~"), delete: red("-") };
/** Past this many characters, a value's before and after are easier to compare on a line each. */
const LONGEST_INLINE = 60;

export function planLines(report: PlanReport, clusterName: string): Text[] {
  const {
    caused = report,
    pending,
    errors,
    orphans,
    otherClusters,
    unappliedServices,
    unappliedGateways = [],
  } = report;
  const pendingLines = pending ? partLines(pending) : [];
  const causedLines = partLines(caused);
  // What the files cause comes last, where a terminal and a CI log show it.
  const parts =
    pending && pendingLines.length > 0
      ? [
          titled("Pending without these files", paragraphs([pendingLines, countLines("Pending:", pending)])),
          titled("Caused by these files", causedLines),
        ]
      : [causedLines];
  return paragraphs([
    ...parts,
    otherClusterLines(otherClusters, clusterName),
    errors.map(errorLine),
    unappliedServices.map((key) =>
      dim(
        `Service ${key} is not yet as in the files. Its pods and node ports, and the names of its target groups, are known once it is applied.`,
      ),
    ),
    unappliedGateways.map((key) =>
      dim(`Gateway ${key} is new. The name of its ALB is known once it is applied.`),
    ),
    orphans.map((id) =>
      dim(
        isGatewayStack(id)
          ? `${labelOf(id)} has left resources that Albedo does not serve.`
          : `Group ${id} has resources that no Ingress uses.`,
        " They stay; see albedo gc.",
      ),
    ),
    summaryLines(report),
  ]);
}

function partLines({ sections, diagnostics }: Part): Text[] {
  return paragraphs([...sections.map(sectionLines), noteLines(diagnostics)]);
}

function sectionLines(section: Shown): Text[] {
  const { stages, held, holds, warnings } = section;
  const body = paragraphs([
    ...stages.map(stageLines),
    held.flatMap((step) => [...stepLines(step), ...indented([magenta(`Held: ${step.held}`)], 2)]),
    ...holds.map(({ ingress, token, message }) => [
      [bold(magenta("! Hold")), ` on ${labelOf(ingress)}`, token ? [", token ", bold(token)] : ""],
      ...indented(message.split(/(?<=\.) (?=To go ahead)/), 2),
    ]),
    warnings.map((message) => [bold(yellow("warning")), ": ", message]),
  ]);
  return body.length > 0 ? [headingOf(section), ...indented(body)] : [];
}

function headingOf({ type, id, ingresses, routes = [] }: Shown): Text {
  if (type === "cluster") return bold("Shared by the cluster");
  if (type === "targetGroup") return bold(`Target group ${id}`);
  if (type === "secret") return bold(`Secret ${id}`);
  if (isGatewayStack(id)) {
    const named = routes.length > 3 ? counted(routes.length, "route") : routes.join(", ");
    return [bold(labelOf(id)), named && dim(` (${named})`)];
  }
  const others = ingresses.filter((key) => key !== id);
  const names = others.length > 3 ? counted(others.length, "Ingress") : others.join(", ");
  return [bold(id.includes("/") ? "Ingress " : "Group ", id), names && dim(` (${names})`)];
}

function stageLines({ waitsFor, steps }: Stage): Text[] {
  const wait = [cyan("After a wait:"), ...indented(waitsFor.map((reason) => cyan(reason)))];
  return [...(waitsFor.length > 0 ? wait : []), ...merged(steps).flatMap(stepLines)];
}

/** Merges consecutive edits to one listener's rules, so that they print under one heading. */
function merged(steps: readonly PlannedStep[]): PlannedStep[] {
  const all: PlannedStep[] = [];
  for (const step of steps) {
    const last = all.at(-1);
    if (step.kind !== "Routes") all.push(step);
    else if (last?.kind !== step.kind || last.id !== step.id || step.warning)
      all.push({ ...step, action: "change" });
    else {
      const [changes, calls] = [last.changes.concat(step.changes), last.calls.concat(step.calls)];
      all[all.length - 1] = { ...last, changes, calls };
    }
  }
  return all;
}

export function resourceName(kind: string, id: string): string {
  // A group has one of each of these, so their ids say nothing.
  return Object.values<string>(RESOURCE_ID).includes(id) ? kind : `${kind} ${id}`;
}

function stepLines(step: PlannedStep): Text[] {
  const { action, kind, id, resource, replacement, changes, calls, warning } = step;
  const operations = Object.entries(countBy(calls, String)).map(([name, times]) =>
    times > 1 ? `${name} x${times}` : name,
  );
  const mark = replacement ? red(action === "add" ? " (replacement)" : " (replaced)") : "";
  const rows = changes.flatMap((change) => changeRows(change, replacement));
  const details = rows.length === 0 && resource ? [dim(resource)] : table(rows);
  return [
    [SIGNS[action], " ", bold(resourceName(kind, id)), mark, "  ", dim(operations.join(", "))],
    ...indented([...details, warning ? yellow(warning) : undefined], 2),
  ];
}

function changeRows({ field, before, after }: Change, isReplacement: boolean): Text[][] {
  const row = (sign: Text, ...value: readonly Text[]): Text[] => [[sign, " ", field], value];
  const [old, wanted] = [valueText(before), valueText(after)];
  const cause = isReplacement ? red("  # forces replacement") : "";
  if (before === undefined) return [row(SIGNS.add, wanted)];
  if (after === undefined) return [row(SIGNS.delete, old, cause)];
  const isLong = old.length + wanted.length > LONGEST_INLINE || old.includes("->");
  if (isLong && !isReplacement) return [row(SIGNS.delete, old), row(SIGNS.add, wanted)];
  return [row(SIGNS.change, old, yellow(" -> "), wanted, cause)];
}

export function valueText(value: unknown): string {
  if (Array.isArray(value)) return value.length > 0 ? value.map(valueText).join(", ") : "(none)";
  if (typeof value === "object" && value !== null)
    return Object.entries(value)
      .map(([key, item]) => `${key} ${valueText(item)}`)
      .join(", ");
  return typeof value === "string" && value !== "" ? value : (JSON.stringify(value) ?? "");
}

function summaryLines(report: PlanReport): Text[] {
  const { result, caused = report, errors } = report;
  if (result === "no-changes") return [[bold(green("No changes.")), " AWS matches what is asked for."]];
  const failure = red(
    errors.length > 0
      ? "The plan is incomplete, because of the errors above."
      : "The objects with errors above would not be deployed.",
  );
  const counts = countLines("Plan:", caused);
  if (counts.length === 0)
    return [result === "error" ? failure : bold(green("These files cause no change."))];
  const isApprovable = caused.sections.some((section) => section.holds.some(({ token }) => token));
  return [
    ...counts,
    ...(isApprovable ? [dim("To see what approval would lead to, plan with --auto-approve.")] : []),
    ...(result === "error" ? [failure] : []),
  ];
}

/** No line if there is nothing to count. */
function countLines(title: string, { summary }: Part): Text[] {
  const { add, change, delete: deleted, replace, holds, calls } = summary;
  if (add + change + deleted + holds === 0) return [];
  const extras = [
    ...(replace > 0 ? [red(`, ${counted(replace, "replacement")}`)] : []),
    ...(holds > 0 ? [magenta(`, ${counted(holds, "hold")}`)] : []),
  ];
  const actions = ` ${add} to add, ${change} to change, ${deleted} to delete`;
  return [[bold(title), actions, extras, `. ${counted(calls, "AWS call")}.`]];
}
