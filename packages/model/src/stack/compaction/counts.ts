// What a listener's routes take of the ALB's quotas once they are compacted. Admission counts without assembling a spec.

import { partsOf } from "../../routing/split.ts";
import type { Action, MemberId, RuleSpec } from "../../spec/alb.ts";
import { rememberWeakly } from "../../spec/collections.ts";
import { digestsOf } from "../../spec/compaction.ts";
import type { Contribution, Route } from "../../spec/contribution.ts";
import { mergedValue } from "../../spec/shared-settings.ts";
import { mergedCount } from "./rules.ts";
import { withTargetIds } from "./target-groups.ts";

interface CountedRoute extends Pick<Route, "conditions" | "transforms"> {
  readonly member: MemberId;
  readonly actions: readonly Action[];
}

/** Admission counts the same versions many times, so what depends on one version alone is worked out once. */
const compactedFormOf = rememberWeakly((version: Contribution) => ({
  askedBy: [version.member],
  tags: mergedValue("tags", [version.overrides ?? {}, version.settings]) ?? {},
  shared: rememberWeakly((action: Action) => withTargetIds([action], digestsOf(version))),
}));

/** `members` are the versions that the routes come from. */
export function compactRuleCount(routes: readonly CountedRoute[], members: readonly Contribution[]): number {
  const byMember = new Map(members.map((version) => [version.member, version]));
  const rules = routes.flatMap(({ member, conditions, actions, transforms }): RuleSpec[] => {
    const version = byMember.get(member);
    const {
      askedBy = [member],
      tags = {},
      shared = (it: Action) => [it],
    } = version ? compactedFormOf(version) : {};
    return partsOf(conditions).map((part) => ({
      askedBy,
      tags,
      conditions: part,
      actions: actions.flatMap(shared),
      transforms,
    }));
  });
  return mergedCount(rules);
}

/** By the id of a member's target group, a text that is equal for those that would be shared. */
export function digestsIn(members: readonly Contribution[]): ReadonlyMap<string, string> {
  return new Map(members.flatMap((version) => [...digestsOf(version)]));
}
