// What a listener's routes take of the ALB's quotas once they are compacted. Admission counts without assembling a spec.

import { partsOf } from "../../routing/split.ts";
import type { Action, MemberId, RuleSpec } from "../../spec/alb.ts";
import { digestsOf } from "../../spec/compaction.ts";
import type { Contribution, Route } from "../../spec/contribution.ts";
import { mergedValue } from "../../spec/shared-settings.ts";
import { mergedCount } from "./rules.ts";
import { withTargetIds } from "./target-groups.ts";

interface CountedRoute extends Pick<Route, "conditions" | "transforms"> {
  readonly member: MemberId;
  readonly actions: readonly Action[];
}

const NO_TAGS = {};

/** `members` are the versions that the routes come from. */
export function compactRuleCount(routes: readonly CountedRoute[], members: readonly Contribution[]): number {
  const digests = digestsIn(members);
  const tags = new Map(
    members.map(({ member, settings, overrides = {} }) => [
      member,
      mergedValue("tags", [overrides, settings]),
    ]),
  );
  const rules = routes.flatMap(({ member, conditions, actions, transforms }): RuleSpec[] => {
    const rule = {
      askedBy: [member],
      tags: tags.get(member) ?? NO_TAGS,
      actions: withTargetIds(actions, digests),
      transforms,
    };
    return partsOf(conditions).map((part) => ({ ...rule, conditions: part }));
  });
  return mergedCount(rules);
}

/** By the id of a member's target group, a text that is equal for those that would be shared. */
export function digestsIn(members: readonly Contribution[]): ReadonlyMap<string, string> {
  return new Map(members.flatMap((version) => [...digestsOf(version)]));
}
