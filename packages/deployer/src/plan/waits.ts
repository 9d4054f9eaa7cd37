// The policies that make steps wait. If two apply to the same step, the later one gives the reason.
import type { AwsReader } from "../cache/snapshot.ts";
import type { Draft } from "./draft.ts";
import type { PlanContext } from "./input.ts";
import { drainingFor, type Draining } from "./policies/draining.ts";
import { awaitIpv4Targets } from "./policies/ipv4.ts";
import { retirementOf, type Retirement } from "./policies/retirement.ts";
import { awaitNewSecurityGroup } from "./policies/security-group-swap.ts";
import { waitsForCutover, type Staging } from "./policies/staging.ts";
import { awaitUnread } from "./policies/unread.ts";
import { combine, type PolicyResult } from "./policy.ts";
import type { TargetSources } from "./target-sources.ts";
import type { Versions } from "./versions.ts";

type Waiting = Required<PolicyResult> &
  Pick<Draining, "emptying"> &
  Pick<Retirement, "retiring" | "hasOrphan">;

export const NOTHING_WAITS: Waiting = { ...combine([]), emptying: new Set(), retiring: [], hasOrphan: false };

export function waitsOf(
  context: PlanContext,
  aws: AwsReader,
  chosen: Draft,
  { versions, staging, targets }: { versions: Versions; staging: Staging; targets: TargetSources },
): Waiting {
  const draining = drainingFor(context, aws, chosen, targets.sources);
  const retirement = retirementOf(context, aws, chosen.plan, versions.served);
  const all = combine([
    awaitUnread(context, chosen),
    draining,
    retirement,
    waitsForCutover(chosen.plan, staging, versions.changes),
    awaitIpv4Targets(context, chosen),
    awaitNewSecurityGroup(context, aws, chosen),
  ]);
  return {
    ...all,
    emptying: draining.emptying,
    retiring: retirement.retiring,
    hasOrphan: retirement.hasOrphan,
  };
}
