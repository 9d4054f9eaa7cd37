import type { Context, QueueName } from "@albedo/controller";
import type { Notice, OtherCluster, PlannedStep } from "@albedo/deployer";
import { describeMember, formatDiagnostic, isGatewayStack, keyOf } from "@albedo/model";
import { sumBy, uniq } from "es-toolkit";
import type { Planned, Section, StepLog } from "./aws/step-log.ts";
import type { ManualQueue } from "./manual-queue.ts";

export interface Preview {
  /** A subject with no step, hold, diagnostic or warning has no section. */
  readonly sections: readonly Section[];
  /** The groups and Gateways that have resources which nothing uses. */
  readonly orphans: readonly string[];
  /** One for each group that another cluster's ALB serves. */
  readonly otherClusters: readonly OtherCluster[];
  /** What could not be read or planned. If there are errors, the sections may be incomplete. */
  readonly errors: readonly string[];
  readonly summary: Readonly<Record<PlannedStep["action"] | "replace" | "holds" | "calls", number>>;
}

type Queues = Readonly<Record<QueueName, ManualQueue>>;

const SECTION_ORDER = ["secret", "group", "targetGroup", "cluster"];

export function previewOf(context: Context, log: StepLog, queues: Queues, planned: Planned): Preview {
  const sections = log
    .sections(planned)
    .filter((it) =>
      [it.stages, it.held, it.holds, it.diagnostics, it.warnings].some(({ length }) => length > 0),
    )
    .toSorted(
      (a, b) =>
        SECTION_ORDER.indexOf(a.type) - SECTION_ORDER.indexOf(b.type) ||
        ((a.id ?? "") < (b.id ?? "") ? -1 : 1),
    );
  return {
    sections,
    orphans: [...context.results.orphans]
      .filter((id) => !planned.groups.has(id) && !planned.gateways.has(id))
      .toSorted(),
    otherClusters: log.otherClusters(),
    errors: errorsIn(context, queues),
    summary: summaryOf(sections),
  };
}

export function summaryOf(sections: readonly Section[]): Preview["summary"] {
  const steps = sections.flatMap(({ stages }) => stages.flatMap((stage) => stage.steps));
  const count = (action: PlannedStep["action"]): number => steps.filter((it) => it.action === action).length;
  // A section that has held steps but no hold counts as one hold.
  const holdsIn = ({ holds, held }: Section): number => holds.length || Math.min(held.length, 1);
  return {
    add: count("add"),
    change: count("change"),
    delete: count("delete"),
    replace: steps.filter(({ action, replacement }) => action === "add" && replacement).length,
    holds: sumBy(sections, holdsIn),
    calls: sumBy(steps, ({ calls }) => calls.length),
  };
}

function errorsIn({ results, bindings, settings }: Context, queues: Queues): string[] {
  const about = (subject: string, notices: readonly Pick<Notice, "message">[]): string[] =>
    notices.map(({ message }) => `${subject}: ${message}`);
  const thrown = (noun: string, { errors }: ManualQueue): string[] =>
    [...errors].flatMap(([key, error]) => about(`${noun} ${key}`, [error]));
  const refusedBindings = (settings.besideLbc ? [] : bindings.all())
    .filter((object) => bindings.serves(object) && !results.groupSource(object.spec.targetGroupARN))
    .flatMap((object) =>
      (object.status.conditions ?? []).flatMap(({ status, message }) =>
        status === "False" && message ? [`TargetGroupBinding ${keyOf(object)}: ${message}`] : [],
      ),
    );
  const all = [
    ...[...queues.group.errors].flatMap(([id, error]) => about(nameOf(id), [error])),
    ...[...results.groupReports].flatMap(([id, { failures }]) => about(nameOf(id), failures)),
    ...[...results.groupReports.values()].flatMap((it) =>
      it.isLbcs ? it.diagnostics.map(formatDiagnostic) : [],
    ),
    ...thrown("Target group", queues.targets),
    ...thrown("Secret", queues.import),
    ...[...results.targetsReports.values()].flatMap(({ sources: [first], failures }) =>
      first?.stackId === undefined ? [] : about(nameOf(first.stackId), failures),
    ),
    ...thrown("TargetGroupBinding", queues.binding),
    ...refusedBindings,
    ...about("The cluster", results.clusterReport.failures),
  ];
  return uniq(all).toSorted();
}

function nameOf(stackId: string): string {
  return isGatewayStack(stackId) ? describeMember(stackId) : `Group ${stackId}`;
}
