// Answers ACME HTTP-01 challenges. Each is one rule at the front of port 80, even where that port only redirects.
// Challenges are added after the members have been admitted, and are not recorded. So a challenge cannot make or keep
// an ALB, change a setting, open a port, or take quota from a member's edit.

import { once, partition, pick } from "es-toolkit";
import { coversHost, fitsCondition, hasWildcard, hostConditions } from "../routing/hosts.ts";
import type { Match } from "../routing/matches.ts";
import type { AlbSpec, MemberId, RuleSpec } from "../spec/alb.ts";
import { quotasLeft } from "../spec/attachment.ts";
import { fairOrder, groupBy, rememberWeakly } from "../spec/collections.ts";
import { isSameVersion, type Contribution, type DeclaredTargetGroup } from "../spec/contribution.ts";
import { diagnose, type Diagnostic, type Problem } from "../spec/diagnostic.ts";
import { limits } from "../spec/limits.ts";
import { namespaceOf } from "../spec/member.ts";
import { hasListener } from "../spec/ports.ts";
import { quote } from "../spec/text.ts";
import { admit, type Versions } from "./admit.ts";
import { targetGroupSpecsOf } from "./assemble.ts";
import { hostsOf } from "./attached/hosts.ts";
import { spareRules } from "./blocker-room.ts";
import { quotaUse } from "./checks/quotas.ts";
import type { Context } from "./context.ts";
import { isIpv6Group, type Merged } from "./merge.ts";

export const CHALLENGE_PATH = "/.well-known/acme-challenge/";
/** The code of the warning about a challenge that is not answered. */
export const CHALLENGE_WAITING = "ChallengeWaiting";
const PORT_80 = { port: 80, protocol: "HTTP" } as const;
/** This search follows that for the members, and both together must not hold the event loop for long. */
const MOST_WORK = 3000;

export type Reason = Pick<Problem, "message" | "fix" | "recheck">;

export interface Challenge {
  /** The object that asks for the challenge. It need not be a member. */
  readonly askedBy: MemberId;
  readonly field: Diagnostic["field"];
  readonly host: string;
  /** Like the host, it has no wildcard. */
  readonly path: string;
  readonly targetGroupId: string;
  /** Whether this member of the same namespace names the host now, even in a version that is refused. */
  isNamedBy(member: MemberId): boolean;
  /** `version` is that of a member which has the host. */
  targetGroupLike(version: Contribution): DeclaredTargetGroup | Reason;
}

/** The stack without its challenges. */
interface Served {
  readonly spec: AlbSpec | undefined;
  readonly merged: Merged | undefined;
  readonly inForce: Versions;
  /** The members' current versions, whether or not they are in force. */
  readonly drafts: readonly Contribution[];
}

/** A challenge, and the version of one route that stands for it during admission. */
interface Candidate {
  readonly challenge: Challenge;
  readonly version: Contribution;
}

export function withChallenges(
  served: Served,
  context: Context,
): { readonly spec: AlbSpec | undefined; readonly warnings: readonly Diagnostic[] } {
  const { spec, inForce } = served;
  const warnings: Diagnostic[] = [];
  if (!context.stack.challenges?.length) return { spec, warnings };
  const wait = ({ askedBy, field }: Pick<Challenge, "askedBy" | "field">, reason: Reason): void => {
    const effect = "The challenge is not answered until then.";
    const problem = { ...reason, code: CHALLENGE_WAITING, field, effect };
    warnings.push(diagnose(context.words.kind, "warning", askedBy, problem));
  };

  const { taken, surplus } = withinLimits(context);
  for (const askedBy of new Set(surplus.map((it) => it.askedBy))) wait({ askedBy, field: [] }, TOO_MANY);

  const hostVersionOf = hostVersions(served, context);
  const ids = new Set([...inForce.values()].flatMap((it) => it.targetGroups.map(({ id }) => id)));
  const candidates: Candidate[] = [];
  for (const challenge of taken) {
    const host = hostVersionOf(challenge);
    const found = "message" in host ? host : targetGroupFor(challenge, host, served.merged, context);
    if ("message" in found) wait(challenge, found);
    else if (ids.has(found.id)) wait(challenge, sharedBackend(found));
    else {
      ids.add(found.id);
      candidates.push({ challenge, version: versionOf(challenge, found, candidates.length) });
    }
  }
  for (const { challenge } of spec ? candidates.splice(roomIn(spec, context)) : []) wait(challenge, NO_ROOM);
  if (!spec || candidates.length === 0) return { spec, warnings };

  // A challenge goes through admission like any route of its namespace.
  const admission = admit(
    inForce,
    candidates.map(({ version }) => version),
    context,
    MOST_WORK,
  );
  const findings = groupBy(admission.findings, ({ ingress }) => ingress);
  const [admitted, refused] = partition(candidates, ({ version }) => admission.inForce.has(version.member));
  for (const { challenge, version } of refused)
    for (const it of findings.get(version.member) ?? [])
      wait(challenge, "severity" in it ? pick(it, ["message", "fix", "recheck"]) : NO_ROOM);
  return { spec: withRules(spec, admitted, context), warnings };
}

/** A challenge that is already in AWS goes first: if it lost its rule during a validation, the whole order would fail. */
function withinLimits(context: Context): Record<"taken" | "surplus", Challenge[]> {
  const { stack, refused, isFromRecord, liveTargetGroups = [] } = context;
  const live = new Set(liveTargetGroups.map(({ id }) => id));
  const wanted = (stack.challenges ?? []).filter(({ askedBy }) => isFromRecord || !refused?.has(askedBy));
  const namespaceIn = ({ askedBy }: Challenge): string => namespaceOf(askedBy);
  const liveFirst = (all: Challenge[]): Challenge[] =>
    partition(all, (it) => live.has(it.targetGroupId)).flat();
  const counts = new Map<string, number>();
  const [allowed, surplus] = partition(liveFirst(wanted), (challenge) => {
    const count = (counts.get(namespaceIn(challenge)) ?? 0) + 1;
    counts.set(namespaceIn(challenge), count);
    return count <= limits.challenges.namespace;
  });
  const inTurn = fairOrder(allowed, namespaceIn, () => 1);
  const late = inTurn.splice(limits.challenges.group);
  return { taken: liveFirst(inTurn), surplus: [...surplus, ...late] };
}

/** How many challenges the quotas leave room for. Unlike admission, this counts blockers, which must never lack quota. */
function roomIn(spec: AlbSpec, context: Context): number {
  const used = quotaUse(spec);
  const { targetGroups = Infinity } = quotasLeft(
    context.facts.known("quotas") ?? {},
    context.attached?.alb?.used,
  );
  return Math.max(0, Math.min(spareRules(used.rules, context), targetGroups - used.targetGroups));
}

/** The hosts and wildcards that a version's routes list. */
const hostsIn = rememberWeakly(({ rules }: Contribution) => {
  const all = new Set(rules.flatMap(({ conditions }) => hostsOf(conditions)));
  return { all, wildcards: [...all].filter(hasWildcard) };
});

function covers(version: Contribution, host: string): boolean {
  const { all, wildcards } = hostsIn(version);
  return all.has(host) || wildcards.some((it) => coversHost(it, host));
}

/**
 * Finds the version in force that gives the challenge's namespace its host. Whoever answers a challenge gets a
 * certificate. So a host that no route of the namespace lists exactly must not be one that another namespace serves.
 */
function hostVersions(
  { inForce, drafts }: Served,
  { stack, words }: Context,
): (challenge: Challenge) => Contribution | Reason {
  const byNamespace = groupBy(inForce.values(), ({ member }) => namespaceOf(member));
  const current = once(
    () => new Set(drafts.filter((it) => isSameVersion(it, inForce.get(it.member))).map((it) => it.member)),
  );
  return (challenge) => {
    const { host } = challenge;
    const namespace = namespaceOf(challenge.askedBy);
    const own = (byNamespace.get(namespace) ?? []).filter(({ member }) => challenge.isNamedBy(member));
    const exact = own.find((it) => hostsIn(it).all.has(host));
    if (exact) return exact;
    const found = own.find((it) => current().has(it.member) || covers(it, host));
    if (!found) {
      return {
        message: `No ${words.kind} of namespace ${namespace} has an accepted version with the host ${quote(host)} in group ${stack.id}.`,
        fix: `Fix the ${words.kind} that names the host. Its status says why it is not accepted.`,
      };
    }
    const isOthers = (it: Contribution): boolean => namespaceOf(it.member) !== namespace && covers(it, host);
    if (![...inForce.values()].some(isOthers)) return found;
    return {
      message: `Another namespace serves the host ${quote(host)} in group ${stack.id}, and no rule of namespace ${namespace} lists it.`,
      fix: `Give ${words.kind} ${found.member} a rule for the host, or take the host out of the certificate.`,
    };
  };
}

function targetGroupFor(
  challenge: Challenge,
  version: Contribution,
  merged: Merged | undefined,
  { stack, words }: Context,
): DeclaredTargetGroup | Reason {
  if (!merged || !hasListener(merged.listeners, PORT_80)) {
    return {
      message: `Group ${stack.id} has no HTTP listener on port 80, where an HTTP-01 challenge is checked. A challenge opens no port.`,
      fix: `Add HTTP port 80 to ${words.nameOf("ports")} of ${words.kind} ${version.member}, or use a DNS-01 challenge.`,
    };
  }
  if (!fitsCondition(challenge.host))
    return {
      message: "The host is too long for an ALB condition.",
      fix: "Use a DNS-01 challenge.",
    };
  const found = challenge.targetGroupLike(version);
  if ("message" in found || !isIpv6Group(found) || merged.ipAddressType !== "ipv4") return found;
  return {
    message: `Service ${found.backend.service} has only IPv6 addresses, which an IPv4 ALB cannot reach.`,
    fix: `Set ${words.nameOf("ipAddressType")} to dualstack on ${words.kind} ${version.member}.`,
  };
}

/** It has no settings, and comes after every member, so that it decides nothing which the members share. */
function versionOf(
  { askedBy, field, host, path }: Challenge,
  targetGroup: DeclaredTargetGroup,
  position: number,
): Contribution {
  const conditions: Match = [...hostConditions([host]), { field: "path-pattern", values: [path] }];
  return {
    member: `${askedBy}#${position}`,
    uid: "",
    order: 2 ** 31 + position,
    isChallenge: true,
    settings: {},
    ports: [PORT_80],
    rules: [{ field, conditions, action: { type: "forward", targets: [{ targetGroup: targetGroup.id }] } }],
    targetGroups: [targetGroup],
  };
}

function withRules(spec: AlbSpec, admitted: readonly Candidate[], { settings }: Context): AlbSpec {
  const added = admitted.map(({ challenge: { askedBy }, version }) => {
    const targetGroups = targetGroupSpecsOf({ ...version, member: askedBy }, settings);
    const rules = version.rules.map(({ conditions, action }): RuleSpec => ({
      askedBy: [askedBy],
      tags: targetGroups[0]?.tags ?? {},
      conditions,
      actions: [action],
      isChallenge: true,
    }));
    return { targetGroups, rules };
  });
  // The order of the rules must not depend on which of them are in AWS yet, or a later plan would reorder them.
  const rules = added.flatMap((it) => it.rules);
  rules.sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
  return {
    ...spec,
    targetGroups: [...spec.targetGroups, ...added.flatMap((it) => it.targetGroups)],
    listeners: spec.listeners.map((it) =>
      it.port === PORT_80.port ? { ...it, rules: [...rules, ...it.rules] } : it,
    ),
  };
}

const TOO_MANY: Reason = {
  message: `An ALB answers at most ${limits.challenges.namespace} challenges of one namespace at a time, and ${limits.challenges.group} in all.`,
  fix: "Wait for the others to finish, or delete those that cannot.",
};

const NO_ROOM: Reason = {
  message: "The ALB's quota has no room for this challenge, which takes one rule and one target group.",
  fix: "Wait for other challenges to finish, or move some of the group's members to another group.",
  recheck: true,
};

function sharedBackend({ backend }: DeclaredTargetGroup): Reason {
  return {
    message: `Another path has the target group that Service ${backend.service} would get.`,
    fix: "Give each challenge a Service of its own.",
  };
}
