// Which version of each member goes into this plan. The model knows what is valid; this file knows what AWS is ready for.
import {
  describeMember,
  nounOfMember,
  servedIn,
  type Accepted,
  type Build,
  type BuildState,
  type Diagnostic,
  type MemberId,
} from "@albedo/model";
import { withReads, type Planning } from "../cache/snapshot.ts";
import type { StackRecord } from "../record/record.ts";
import { attachedFacts } from "./attached.ts";
import { buildWithFacts } from "./build.ts";
import { Changes } from "./changes.ts";
import type { PlanContext } from "./input.ts";
import { liveHostsOf } from "./live-hosts.ts";
import { liveLoadBalancers } from "./live-load-balancers.ts";
import { pauseOf, type Pause } from "./policies/pause.ts";
import { membersInGracePeriod } from "./policies/retirement.ts";
import { vanishedMembers, type Vanished } from "./policies/vanished.ts";
import type { PolicyResult } from "./policy.ts";
import { digestOf, type Refusal } from "./refusals.ts";

export interface Versions {
  readonly build: Build;
  readonly changes: Changes;
  /** The members that the ALB is known to serve. */
  readonly served: ReadonlySet<MemberId>;
  /** The members that stay on their previous version, because AWS refuses their current one. */
  readonly refusals: ReadonlyMap<MemberId, Refusal>;
  /** What `build` was built from, for a caller that needs a variant of it. */
  readonly state: Omit<BuildState, "facts">;
  readonly pause: Pause;
  readonly vanished: Vanished;
  readonly moving: PolicyResult;
}

/** The ALB's tags count as read no earlier than `tagsSince`, since one of them can pause the stack. */
export function* chooseVersions(context: PlanContext, tagsSince: number): Planning<Versions> {
  const { stack, recorded, aws: snapshot } = context;
  const vanished = vanishedMembers(context);
  const { own, attached } = yield* withReads(snapshot, (aws) => ({
    own: liveLoadBalancers(context, aws),
    attached: attachedFacts(context, aws),
  }));
  const membership = {
    live: attached?.alb ? [{ ...attached.alb, securityGroups: undefined }] : own,
    attached,
    attachedAlbOf: (id: string) => context.recordOf?.(id)?.attachment?.arn,
    owners: context.owners.members(),
    newcomers: new Set(recorded.newcomers),
    vanished: vanished.members,
    guards: recorded.guards,
    compaction: recorded.compaction,
    versionsOf: context.recordOf && ((id: string) => context.recordOf?.(id)?.accepted),
  };
  const served = servedIn({ stack, accepted: recorded.accepted, ...membership });
  const { live } = yield* withReads(snapshot, (aws) => ({
    live: liveHostsOf(context, aws, membership.live, served),
  }));
  const hosts = {
    previous: { ...recorded.accepted, ...recorded.previous },
    unownedHosts: recorded.unownedHosts,
    live,
    elsewhere: context.hostClaims,
  };
  const evidence = { ...membership, hosts };
  const pause = yield* withReads(snapshot, (aws) => pauseOf(context, aws, served, tagsSince));

  // A member whose version AWS refused starts from the version before that one.
  const known = pause.reason ? [] : [...context.refusals.byMember].filter(([, { isLifted }]) => !isLifted);
  const withNoFallback = known.flatMap(([id, { hasNoFallback }]) => (hasNoFallback ? [id] : []));
  const accepted = rolledBack(
    { ...recorded, newcomers: [...recorded.newcomers, ...withNoFallback] },
    new Set(known.map(([id]) => id)),
  );
  const paused = pause.holds.map(({ ingress }) => ingress);
  const asked = yield* buildWithFacts(context, { ...evidence, accepted, waiting: new Set(paused) });

  // A member that has moved to another ALB keeps its routes here for a while.
  const moving = yield* withReads(snapshot, (aws) =>
    membersInGracePeriod(context, aws, asked, served, accepted),
  );
  const state = { ...evidence, accepted, waiting: new Set([...paused, ...moving.members]) };
  const wanted = moving.members.length > 0 ? yield* buildWithFacts(context, state) : asked;

  // A refusal covers only the version that was refused, so an edit is tried at once.
  const refusals = new Map(
    known.filter(([id, { version }]) => version === digestOf(wanted.accepted[id] ?? wanted.guards[id])),
  );
  const refused = new Set(refusals.keys());
  const withoutBlockers = new Set([...refusals].flatMap(([id, it]) => (it.refusesBlockers ? [id] : [])));
  const chosen =
    refused.size > 0 ? yield* buildWithFacts(context, { ...state, refused, withoutBlockers }) : wanted;
  const diagnostics = [...refusals].map(([id, refusal]) =>
    refusedByAws(stack.source.words.kind, id, refusal),
  );
  return {
    build: { ...chosen, diagnostics: [...chosen.diagnostics, ...diagnostics] },
    changes: new Changes(
      lastDeployed(recorded),
      { ...chosen.guards, ...chosen.accepted },
      attached !== undefined,
      context.adoption,
    ),
    served,
    refusals,
    state,
    pause,
    vanished,
    moving,
  };
}

/** The versions that were last wholly in AWS. */
function lastDeployed(record: StackRecord): Accepted {
  // AWS can refuse an invalid member's guards only while the ALB is being built for its first members.
  const isBuilt = Object.keys(record.accepted).some((id) => !record.newcomers.includes(id));
  return { ...(isBuilt && record.guards), ...rolledBack(record, new Set(Object.keys(record.accepted))) };
}

function rolledBack({ accepted, previous, newcomers }: StackRecord, ids: ReadonlySet<MemberId>): Accepted {
  return Object.fromEntries(
    Object.entries(accepted).flatMap(([id, version]) => {
      if (!ids.has(id)) return [[id, version]];
      return newcomers.includes(id) ? [] : [[id, previous[id] ?? version]];
    }),
  );
}

function refusedByAws(kind: string, ingress: MemberId, { message }: Refusal): Diagnostic {
  return {
    severity: "error",
    code: "RefusedByAws",
    ingress,
    object: describeMember(ingress, kind),
    field: [],
    message: `AWS refused this version. ${message}`,
    fix: `Fix the ${nounOfMember(ingress, kind)}, or provide what AWS lacks: the refused call is tried again from time to time.`,
    effect: "Its last accepted version, if it has one, stays in force.",
  };
}
