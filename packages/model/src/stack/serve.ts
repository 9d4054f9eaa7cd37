// Decides which version of each member is in force, and assembles the spec from those versions.

import type { AlbSpec, MemberId } from "../spec/alb.ts";
import type { Compaction } from "../spec/compaction.ts";
import type { Accepted, Contribution } from "../spec/contribution.ts";
import type { Diagnostic, Hold } from "../spec/diagnostic.ts";
import type { Member } from "../spec/member.ts";
import { lookUp } from "../spec/text.ts";
import { admit, type Admission, type Versions } from "./admit.ts";
import { assemble } from "./assemble.ts";
import { confinedDraft } from "./attached/hosts.ts";
import { attachedWarnings } from "./attached/warnings.ts";
import { withChallenges } from "./challenges.ts";
import { capWarnings } from "./checks/caps.ts";
import { findingFor } from "./checks/check.ts";
import { runChecks } from "./checks/index.ts";
import { reservationWarnings } from "./checks/reserved.ts";
import { recordable } from "./checks/size.ts";
import { compacted } from "./compaction/compact.ts";
import type { Context } from "./context.ts";
import { IS_IN_FORCE, type Expectation, type Expects } from "./expectations.ts";
import { withCurrentImports } from "./imports.ts";
import { hostFindings } from "./hosts/findings.ts";
import type { HostOwners } from "./hosts/owners.ts";
import { merge, type Merged } from "./merge.ts";
import { offerOf, type Offer } from "./offers.ts";
import { routeListeners } from "./routing.ts";
import { currentLoadBalancer } from "./scheme.ts";
import type { Resolver } from "./source.ts";
import { tightenOnWholeAlb } from "./tighten.ts";
import {
  liveSettingsAs,
  readableGuardsOf,
  unknownIn,
  withoutContested,
  type UnknownSettings,
} from "./unknown-settings.ts";

export type AdmissionResult =
  /** The member's current version is in the spec. */
  | "accepted"
  /** The member's recorded version is in the spec. */
  | "retained"
  /** No version of the member is in the spec, and it owns nothing in AWS. */
  | "refused"
  /** No version is in the spec, but the ALB serves the member, as after a takeover. It may own any live resource. */
  | "unrecorded"
  /** The member is leaving. Its finalizer is removed once AWS has converged. */
  | "released";

export interface Outcome {
  readonly spec?: AlbSpec;
  readonly inForce: Versions;
  readonly findings: readonly (Diagnostic | Hold)[];
  readonly results: ReadonlyMap<MemberId, AdmissionResult>;
  /** Present while a member is unrecorded: the settings that must stay as they are in AWS. */
  readonly unknown?: UnknownSettings;
  /** The guards of members that were already refused when the ALB was created. They go in the record too. */
  readonly guards: Accepted;
  /** Absent with --host-ownership=off. */
  readonly hosts?: HostOwners;
  /** It goes in the record too. */
  readonly compaction?: Compaction;
}

/** `vanished` are recorded versions that stay in force although their members are gone. */
export function serve(
  members: readonly Member[],
  vanished: readonly Contribution[],
  resolver: Resolver,
  given: Context,
  disproved: readonly Expectation[] = [],
): Outcome {
  const confined = (version: Contribution): Contribution => resolver.confine?.(version) ?? version;
  const recorded = new Map(vanished.map((version) => [version.member, confined(version)]));
  const reliedOn = new Set<Expectation>();
  const expects: Expects = (expectation) => {
    if (!disproved.includes(expectation) && resolver.expects(expectation)) reliedOn.add(expectation);
    return reliedOn.has(expectation);
  };
  const offers = members.map((member) => {
    const { id, uid } = member;
    const entry = lookUp(given.accepted, id);
    // Albedo removes an entry when it releases the member. So another UID means a restore from a backup.
    const restored = entry && entry.uid !== uid ? { ...entry, uid } : entry;
    const version = restored && confined(restored);
    if (version) recorded.set(id, version);
    return offerOf(member, version, () => resolver.resolve(id, version, expects), given);
  });

  for (const [id, version] of withRenewals(recorded, given)) recorded.set(id, version);

  const { context, inForce, findings, unrecorded, guards } = admitAll(recorded, offers, given);
  const revised = resolver.revise?.({ inForce, findings });
  if (revised) return serve(members, vanished, revised, given, disproved);
  const known =
    unrecorded.length > 0 ? withoutContested([...inForce.values()], unrecorded, resolver) : undefined;
  const { parent } = context.stack;
  const canServe = parent === undefined ? inForce.size > 0 : inForce.has(parent);
  const merged = canServe ? merge(known?.members ?? inForce.values(), context) : undefined;
  const absent = [...reliedOn].filter((it) => !(merged && IS_IN_FORCE[it](merged.read)));
  if (absent.length > 0) return serve(members, vanished, resolver, given, [...disproved, ...absent]);

  const drafts = offers.flatMap(({ member: { id }, draft }) =>
    draft && inForce.get(id) === recorded.get(id)
      ? [context.attached ? confinedDraft(draft, inForce.get(id), context.attached) : draft]
      : [],
  );
  const listeners = merged ? routeListeners(merged, drafts, context) : [];
  const assembled = merged && assemble(merged, listeners, context);
  const unrecordedDrafts = drafts.filter(({ member }) => unrecorded.includes(member));
  const compact = assembled && compacted(assembled, merged.members, unrecordedDrafts, context);
  const spec = compact?.spec;
  const ofStack = merged
    ? [
        ...existingFailures(merged, context),
        ...capWarnings(inForce, context),
        ...reservationWarnings(inForce, context),
        ...hostFindings(merged, context),
        ...(compact?.warnings ?? []),
        ...attachedWarnings(merged, listeners, context),
        ...(resolver.advise?.(merged, listeners) ?? []),
      ]
    : [];

  const current = offers.flatMap(({ draft }) => draft ?? []);
  const challenged = withChallenges({ spec, merged, inForce, drafts: current }, context);

  const versions = spec ? inForce : recorded;
  const results = offers.map(({ member: { id }, candidate }): [MemberId, AdmissionResult] => {
    const version = versions.get(id);
    if (version) return [id, version === candidate ? "accepted" : "retained"];
    return [id, context.served.has(id) ? "unrecorded" : "refused"];
  });
  return {
    spec: challenged.spec,
    inForce: versions,
    findings: [
      ...offers.flatMap((offer) => offer.findings),
      ...findings,
      ...ofStack.filter(({ ingress }) => inForce.has(ingress)),
      ...listeners.flatMap(({ errors }) => errors),
      ...challenged.warnings,
    ],
    results: new Map(results),
    unknown: merged && known && unknownIn(merged, known, context),
    guards: spec ? guards : {},
    hosts: spec && merged?.hosts,
    compaction: compact?.compaction,
  };
}

/** Gives the recorded versions the certificates that their Secrets have now, if those pass the checks. */
function withRenewals(recorded: Versions, context: Context): Versions {
  const { imports, refused, waiting, stack } = context;
  if (!imports) return new Map();
  const renewed = [...recorded.values()].flatMap((version) => {
    if (refused?.has(version.member) || waiting?.has(version.member)) return [];
    const next = withCurrentImports(version, imports, (arns) => stack.source.settingOf("certificates", arns));
    return next === version ? [] : [next];
  });
  return renewed.length > 0 ? admit(recorded, renewed, context).inForce : new Map();
}

interface StackAdmission extends Admission {
  /** Includes the settings that are assumed for members with no version in force. */
  readonly context: Context;
  /** The members that the ALB serves, but that have no version in force. */
  readonly unrecorded: readonly MemberId[];
  readonly guards: Accepted;
}

function admitAll(recorded: Versions, offers: readonly Offer[], given: Context): StackAdmission {
  const attempt = (context: Context): StackAdmission => {
    const admission = admitWithGuards(recorded, offers, context);
    const left = offers.filter(({ member }) => !admission.inForce.has(member.id));
    const guards = recordable(left.flatMap((offer) => guardsOf(offer, context) ?? []));
    return {
      ...admission,
      context,
      unrecorded: left.map(({ member }) => member.id).filter((id) => context.served.has(id)),
      guards: Object.fromEntries(guards.map((each) => [each.member, each])),
    };
  };

  const plain = attempt(given);
  const assumed = Object.values(plain.guards);
  const [unrecorded] = plain.unrecorded;
  const live = currentLoadBalancer(given);
  if (unrecorded && live) {
    const invalid = offers.filter(
      ({ member, candidate }) => !candidate && plain.unrecorded.includes(member.id),
    );
    return attempt({
      ...given,
      assumed: [...assumed, liveSettingsAs(unrecorded, live)],
      invalidUnrecorded: invalid.map(({ member }) => member.id),
    });
  }
  if (assumed.length === 0 || plain.inForce.size === 0) return plain;
  // Guards that no ALB could have, such as too many CIDRs, must not keep the valid members from being served.
  const context = { ...given, assumed };
  const failuresWith = (it: Context): number => runChecks(merge(plain.inForce.values(), it), it).length;
  return failuresWith(context) > failuresWith(given) ? { ...plain, guards: {} } : { ...plain, context };
}

/** Admits the new versions. A member whose version is held, or that is moving away, then gets just its new guards. */
function admitWithGuards(recorded: Versions, offers: readonly Offer[], context: Context): Admission {
  const candidates = offers.flatMap(({ candidate }) => candidate ?? []);
  const first = admit(recorded, candidates, context);
  const held = new Set(first.findings.filter((it) => !("severity" in it)).map(({ ingress }) => ingress));
  const ofHeld = candidates.flatMap((candidate) => {
    const before = held.has(candidate.member) && recorded.get(candidate.member);
    return before ? [tightenOnWholeAlb(before, candidate, context)] : [];
  });
  const tightened = [
    ...offers.flatMap((offer) => offer.tightened ?? []),
    ...ofHeld.map(({ version }) => version),
  ];
  if (tightened.length === 0) return first;
  const second = admit(first.inForce, tightened, context);
  // A new guard, such as an HTTPS port, may be just what a sibling's refused version lacked.
  const third = admit(second.inForce, candidates, context);
  return {
    inForce: third.inForce,
    findings: [...third.findings, ...second.findings, ...ofHeld.flatMap(({ warnings }) => warnings)],
  };
}

/** A refused member's guards count only if it had them when the ALB was created. Later ones could cut siblings off. */
function guardsOf(
  { member: { id, state, limits }, draft }: Offer,
  { live, accepted, guards = {}, refused, attached }: Context,
): Contribution | undefined {
  if (attached || refused?.has(id) || state === "moving" || state === "deleted") return undefined;
  // These guards apply to the whole ALB, which an operator may have closed to this member.
  if (limits?.settings || limits?.closedToNewcomers) return undefined;
  const isNewStack = live.length === 0 && Object.keys(accepted).length === 0;
  return isNewStack ? draft && readableGuardsOf(draft) : lookUp(guards, id);
}

/** The checks that fail although no edit is to blame: a member left, a flag changed, or something in AWS changed. */
function existingFailures(merged: Merged, context: Context): (Diagnostic | Hold)[] {
  const stopsEveryone = !("ids" in merged.subnets);
  return runChecks(merged, context).flatMap((failure) => {
    const involved = merged.members.filter((version) => failure.partOf(version) !== "");
    const told = stopsEveryone || involved.length === 0 ? merged.members : involved;
    return told.map(({ member }) => findingFor(member, failure, context));
  });
}
