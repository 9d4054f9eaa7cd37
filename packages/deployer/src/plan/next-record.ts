// The record that is saved before a plan is applied. Where the plan has not read everything, it forgets nothing.
import { equal, type Plan } from "@albedo/engine";
import { type MemberId } from "@albedo/model";
import { uniq } from "es-toolkit";
import { namesIn } from "../cache/discovery.ts";
import type { Reads } from "../cache/snapshot.ts";
import { keysStillInUse, mergeKeys, type ManagedKeys } from "../kinds/managed-keys.ts";
import { digestsOf, digestsToRecord, type WantedDigests } from "../kinds/routes/client-secrets.ts";
import { liveRulesIn } from "../kinds/routes/routes.ts";
import { stillUnreadable, type StackRecord } from "../record/record.ts";
import { withinConfigMap } from "../record/size.ts";
import { attachmentToRecord } from "./attached.ts";
import { compactionToRecord } from "./compaction.ts";
import type { Draft } from "./draft.ts";
import { idsOf, type PlanContext } from "./input.ts";
import type { Staging } from "./policies/staging.ts";
import { unrecordedIn } from "./policies/unrecorded.ts";
import { isBlocking, refusalsToRecord } from "./refusals.ts";
import type { TargetSources } from "./target-sources.ts";
import { startsOf, type Timer } from "./timers.ts";
import type { Versions } from "./versions.ts";

interface Decisions extends Draft {
  readonly versions: Versions;
  readonly staging: Staging;
  readonly targets: TargetSources;
  readonly replaced: readonly { readonly wantedDigests: WantedDigests }[];
  readonly timers: readonly Timer[];
  readonly releasable: readonly MemberId[];
}

/** `plan` and `reads` are those of the whole plan, which has more steps than the draft. */
export function nextRecord(
  context: PlanContext,
  decisions: Decisions,
  plan: Plan,
  { isComplete }: Reads,
): { readonly record: StackRecord; readonly settledKeys: ManagedKeys | undefined } {
  const { stack, recorded, unconfirmedCreates, salt } = context;
  const { build, staging, wantedKeys } = decisions;
  const digests = [
    ...decisions.replaced.toReversed().map(({ wantedDigests }) => digestsOf(wantedDigests, [])),
    digestsOf(decisions.wantedDigests, liveRulesIn(decisions.live)),
  ].reduce((all, some) => ({ ...all, ...some }));
  const record = withinConfigMap({
    accepted: build.accepted,
    ...fallbacksOf(context, decisions),
    attachment: attachmentToRecord(context, decisions),
    compaction: compactionToRecord(build.compaction, { ...decisions, isStaged: staging.spec !== undefined }),
    guards: Object.keys(build.guards).length > 0 ? build.guards : undefined,
    unownedHosts: build.hosts?.unownedHosts(),
    staged: staging.rules.length > 0 ? staging.rules : undefined,
    refused: refusalsToRecord(decisions.versions.refusals),
    unreadable: stillUnreadable(recorded, build.accepted, idsOf(stack.members)),
    listed: uniq([...namesIn(context.aws.owned).values(), ...(unconfirmedCreates?.made ?? [])]).toSorted(),
    claims: mergeKeys([wantedKeys, recorded.claims]),
    inherited: decisions.inherited,
    clientSecrets: digestsToRecord(recorded.clientSecrets ?? { salt, digests: {} }, digests, isComplete),
    retiring: decisions.targets.retiring,
    timers: { ...(isComplete ? {} : recorded.timers), ...startsOf(decisions.timers) },
  });

  const seesEverything = isComplete && !unconfirmedCreates && unrecordedIn(build).length === 0;
  const settled = seesEverything
    ? mergeKeys([wantedKeys, keysStillInUse(recorded.claims, plan)])
    : record.claims;
  return { record, settledKeys: equal(settled, record.claims) ? undefined : settled };
}

/**
 * Until a member's change is wholly in AWS, the record keeps the version before it: to go back to, and to tell whose
 * the old rules are. A member that has never had a version wholly in AWS is listed as a newcomer instead.
 */
function fallbacksOf(
  { stack, recorded }: PlanContext,
  { build, plan, reads, staging, releasable, versions: { changes, served } }: Decisions,
): Pick<StackRecord, "previous" | "newcomers"> {
  const everyone = new Set(idsOf(stack.members));
  const gone = new Set(idsOf(stack.members.filter(({ isGone }) => isGone)));
  const recordedNewcomers = new Set(recorded.newcomers);
  const isNewcomer = (id: MemberId): boolean =>
    recordedNewcomers.has(id) || (everyone.has(id) && !served.has(id));
  const concerned = plan.steps
    .filter(isBlocking)
    .flatMap((step) => [...step.askedBy, ...changes.causesOf(step)]);
  const busy = new Set([...staging.members, ...concerned]);
  const isUnfinished = (id: MemberId): boolean => busy.has(id) || reads.unread.some(isBlocking);

  const previous = Object.entries({ ...recorded.accepted, ...recorded.previous }).filter(([id, earlier]) => {
    const version = build.accepted[id];
    if (version) return !equal(earlier, version) && isUnfinished(id) && !isNewcomer(id);
    // The member has left the spec, but its resources may still be there.
    return (
      everyone.has(id) && build.results.get(id) === "released" && !(gone.has(id) && releasable.includes(id))
    );
  });
  const newcomers = [...build.results].flatMap(([id, result]) => {
    const isStillNew =
      result === "refused" ? recordedNewcomers.has(id) : result !== "released" && isUnfinished(id);
    return isNewcomer(id) && isStillNew ? [id] : [];
  });
  return { previous: Object.fromEntries(previous), newcomers: newcomers.toSorted() };
}
