import { sumBy } from "es-toolkit";
import { Comparisons } from "../../routing/comparisons.ts";
import { keyOfMatch } from "../../routing/matches.ts";
import { CLOSED, type Contribution } from "../../spec/contribution.ts";
import type { Diagnostic } from "../../spec/diagnostic.ts";
import { isHttps } from "../../spec/ports.ts";
import type { Versions } from "../admit.ts";
import { EVERYTHING, takesFromSibling } from "../blocker-placement.ts";
import { SMALL_EDIT, spareRules, STEPS_PER_ALB } from "../blocker-room.ts";
import type { Context } from "../context.ts";
import { keptRulesOn, ruleCount } from "../kept-rules.ts";
import type { Merged } from "../merge.ts";
import { keptRuleCount } from "../routing.ts";
import { errorOn } from "./check.ts";
import { sizeOf } from "./size.ts";

/**
 * A version whose only error is its authentication is accepted, with those paths closed. This check refuses the
 * version if the closed paths would take siblings' requests or much of the quota. The paths then get blockers instead.
 */
export function costlyClosedPaths(
  merged: Merged,
  edits: readonly Contribution[],
  inForce: Versions,
  context: Context,
): Diagnostic[] {
  const suspects = edits.filter(
    ({ ports, rules }) =>
      ports.some(isHttps) && rules.some(({ authentication }) => authentication === "unavailable"),
  );
  if (suspects.length === 0) return [];
  const problem = {
    code: CLOSED.code,
    field: context.words.fieldOf("routes"),
    fix: "Fix the authentication.",
  };
  const used = sumBy(merged.listeners, (it) => keptRuleCount(it, merged));
  return suspects.flatMap((candidate) => {
    const before = inForce.get(candidate.member);
    const served = new Set(before?.rules.map(({ conditions }) => keyOfMatch(conditions)));
    const added = candidate.rules.filter(
      ({ authentication, conditions }) =>
        authentication === "unavailable" && !served.has(keyOfMatch(conditions)),
    );
    const listeners = merged.listeners.filter((each) => isHttps(each) && each.members.includes(candidate));
    const growth = Math.min(
      ruleCount(added) * listeners.length,
      sizeOf(candidate).rulesOnAllPorts - (before ? sizeOf(before).rulesOnAllPorts : 0),
    );
    const refuse = (message: string): Diagnostic =>
      errorOn(candidate.member, { ...problem, message }, context);
    if (growth > Math.max(SMALL_EDIT, spareRules(Math.max(0, used - growth), context) / 2))
      return refuse(
        `The paths whose authentication cannot be built would take ${growth} rules of the group's quota.`,
      );

    const comparisons = new Comparisons(STEPS_PER_ALB / 10 / suspects.length);
    const isTaking =
      added.length > 0 &&
      listeners.some((listener) => {
        const later = keptRulesOn(listener)
          .slice(listener.members.indexOf(candidate) + 1)
          .flatMap(({ rules }) => rules);
        if (listener.members.some((each) => each !== candidate && each.defaultBackend))
          later.push(EVERYTHING);
        return added.some(({ conditions }) => takesFromSibling(conditions, later, comparisons));
      });
    return isTaking
      ? refuse(
          `A path whose authentication cannot be built would take requests that another ${context.words.kind} serves.`,
        )
      : [];
  });
}
