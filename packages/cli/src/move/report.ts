import { describeStack, keyOf, kindOfStack, type Group, type Manager } from "@albedo/model";
import { upperFirst } from "es-toolkit";
import { labelOf } from "../output/names.ts";
import { errorLine } from "../output/notes.ts";
import { abridged, bold, counted, dim, indented, type Text } from "../output/text.ts";
import type { Endings } from "./follow.ts";
import { GATEWAYS_STAY, managerByFinalizers } from "./groups.ts";

export const NAMES = { albedo: "Albedo", lbc: "LBC" };

export interface Served {
  readonly groups: ReadonlyMap<string, Group>;
  /** The ids of the Gateways that have an ALB of Albedo's. */
  readonly gateways: readonly string[];
}

export function introLines(groups: readonly Group[], gateways: readonly string[], to: Manager): Text[] {
  const andGateways = gateways.length > 0 ? ` and ${counted(gateways.length, "Gateway")}` : "";
  return [
    `${counted(groups.length, "group")}${andGateways} to move to ${NAMES[to]}. Each keeps its ALB, DNS name and target groups.`,
    ...indented([
      ...groups.map(({ id, members }) => [
        bold(id),
        dim(`  ${members.map((it) => keyOf(it.ingress)).join(", ")}`),
      ]),
      ...gateways.map((id) => bold(labelOf(id))),
    ]),
  ];
}

export function gatewayLines(gateways: readonly string[], besideLbc: boolean): Text[] {
  if (gateways.length === 0) return [];
  const next = besideLbc
    ? GATEWAYS_STAY
    : "Once LBC runs, all Gateways are LBC's. See what that would change with: albedo doctor --rollback";
  return [`This does not move ${counted(gateways.length, "Gateway")} (${abridged(gateways)}). ${next}`];
}

/** The groups and Gateways are as they are after the moves. */
interface Situation extends Served {
  readonly to: Manager;
  readonly besideLbc: boolean;
}

export function endLines(
  ids: readonly string[],
  { refusals, standing }: Endings,
  { to, besideLbc, groups, gateways }: Situation,
): { readonly lines: Text[]; readonly errors: Text[] } {
  const exists = (id: string): boolean => groups.has(id) || gateways.includes(id);
  const reasonsOf = (id: string): readonly string[] | undefined => {
    const group = groups.get(id);
    if (!exists(id)) return undefined;
    const hasArrived = besideLbc && group ? managerByFinalizers(group) === to : standing.has(id);
    return (
      refusals.get(id) ??
      (hasArrived ? undefined : ["Its request was deleted before the move had ended. Run this again."])
    );
  };
  return {
    lines: ids.flatMap((id) => {
      if (!exists(id)) return [`${labelOf(id)}: The ${kindOfStack(id)} no longer exists.`];
      return besideLbc && !reasonsOf(id) ? [`${id}: The group is now ${NAMES[to]}'s.`] : [];
    }),
    errors: ids.flatMap((id) => {
      const reasons = reasonsOf(id);
      return reasons
        ? [errorLine(`${upperFirst(describeStack(id))} was not moved to ${NAMES[to]}.`), ...indented(reasons)]
        : [];
    }),
  };
}

export function adviceAfter(to: Manager, besideLbc: boolean): string {
  if (!besideLbc) {
    return to === "albedo"
      ? "Every group is locked, and new ones will be too. You can now set besideLbc, and then start LBC."
      : "Albedo keeps the rules numbered for LBC from now on. You can now start LBC, and then stop Albedo.";
  }
  return to === "albedo"
    ? "When it suits you, change the class of these Ingresses to albedo. Until then LBC posts Warning Events on them."
    : "LBC applies all edits of these Ingresses from now on.";
}
