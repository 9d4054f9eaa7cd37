// Separates the changes that the files cause from those that were pending anyway, by comparing two plans.
import type { PlannedStep } from "@albedo/deployer";
import { describeMember, formatDiagnostic } from "@albedo/model";
import type { Section } from "@albedo/preview";
import { countBy } from "es-toolkit";

type Side = "caused" | "pending";
export type Change = PlannedStep["changes"][number];

/** One side of `planned`. A diagnostic about a member in the files counts as caused, even if the baseline has it too. */
export function sideOf(
  side: Side,
  planned: readonly Section[],
  baseline: readonly Section[],
  isInFiles: (object: string) => boolean,
): Section[] {
  const earlier = new Map(baseline.map((it) => [`${it.type} ${it.id}`, it]));
  const only = <T>(items: readonly T[], keyOf: (item: T) => string, before: readonly T[] = []): T[] => {
    const known = new Set(before.map(keyOf));
    return items.filter((it) => known.has(keyOf(it)) === (side === "pending"));
  };
  const sections = planned.map((section): Section => {
    const before = earlier.get(`${section.type} ${section.id}`);
    const onlySteps = stepFilter(side, before?.stages.flatMap(({ steps }) => steps) ?? []);
    const ofOthers = before?.diagnostics.filter(({ ingress }) => !isInFiles(describeMember(ingress)));
    return {
      ...section,
      stages: section.stages
        .map(({ waitsFor, steps }) => ({ waitsFor, steps: steps.flatMap(onlySteps) }))
        .filter(({ steps }) => steps.length > 0),
      held: section.held.flatMap(stepFilter(side, before?.held ?? [])),
      holds: only(section.holds, (it) => `${it.ingress} ${it.token ?? it.message}`, before?.holds),
      warnings: only(section.warnings, String, before?.warnings),
      diagnostics: only(section.diagnostics, (it) => `${it.ingress} ${formatDiagnostic(it)}`, ofOthers),
    };
  });
  return sections.filter((it) =>
    [it.stages, it.held, it.holds, it.warnings, it.diagnostics].some(({ length }) => length > 0),
  );
}

/**
 * Each change in the baseline marks one equal change as pending. A step with both pending and caused changes, as when two
 * Ingresses set attributes of one ALB, is shown on both sides. Its calls count as caused, unless the step is a create.
 */
function stepFilter(side: Side, before: readonly PlannedStep[]): (step: PlannedStep) => PlannedStep[] {
  // Each key is JSON text, so none can be the name of a property that every object has.
  const left = countBy(before.flatMap(keysOf), (key) => key);
  const take = (key: string): Side => ((left[key] = (left[key] ?? 0) - 1) >= 0 ? "pending" : "caused");

  return (step) => {
    const sides = keysOf(step).map(take);
    if (!sides.includes(side)) return [];
    if (sides.every((it) => it === side)) return [step];
    const changes = step.changes.filter((_, at) => sides[at] === side);
    const hasCalls = side === (step.action === "add" ? "pending" : "caused");
    return [hasCalls ? { ...step, changes } : { ...step, changes, action: "change", calls: [] }];
  };
}

/** One key for each change, or one for a step with none. Keys omit rule priorities, which vary between plans. */
function keysOf({ action, kind, id, resource, changes }: PlannedStep): string[] {
  const keyOf = ({ field, before, after }: Partial<Change>): string =>
    JSON.stringify([
      action,
      kind,
      id,
      resource,
      field?.replace(/^(part of )?rule \d+$/, "rule"),
      before,
      after,
    ]);
  return changes.length > 0 ? changes.map(keyOf) : [keyOf({})];
}
