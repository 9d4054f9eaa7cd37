// Presents a group of Ingresses as a stack. The rest of the model, and the deployer, know an Ingress only by this file.

import { sum, uniq } from "es-toolkit";
import type { MemberId } from "../../spec/alb.ts";
import { COMPACT } from "../../spec/compaction.ts";
import type { Member } from "../../spec/member.ts";
import { keyOf } from "../../spec/objects.ts";
import { secretLookupIn, type SecretReading } from "../../spec/secrets.ts";
import type { Settings } from "../../spec/settings.ts";
import type { SettingKey } from "../../spec/shared-settings.ts";
import { buildStack, type Build } from "../../stack/build.ts";
import type { BuildState } from "../../stack/context.ts";
import type { Source, Stack } from "../../stack/source.ts";
import { withClassAdvice } from "./advice/class-params.ts";
import { guardsNotInForce } from "./advice/foreign-guards.ts";
import { withNameAdvice } from "./advice/name.ts";
import { routeWarnings } from "./advice/routes.ts";
import { settingWarnings } from "./advice/settings.ts";
import { classValue } from "./annotations/class.ts";
import { fullName, textsOf } from "./annotations/read.ts";
import { settingKeyOf, settingOf, valuesOn } from "./annotations/settings.ts";
import { joinedGroups } from "./finalizers.ts";
import type { Group, IngressMember } from "./groups.ts";
import { handOverWarnings, successorOf } from "./hand-over.ts";
import { namedHostsOf, protectedHostsOf } from "./host-ownership.ts";
import { INGRESS_OWNERSHIP } from "./identity.ts";
import { approvalCommand, classApprovalCommand, requestsOf } from "./operations.ts";
import { howToUnprotect } from "./protection.ts";
import { decode } from "./record.ts";
import { recognisedBackend, serviceBehind } from "./references.ts";
import { Report } from "../common/report.ts";
import { separateChallenges } from "./resolve/challenges.ts";
import { groupContextOf, type GroupObjects } from "./resolve/context.ts";
import { classTextsOf } from "./resolve/parameters.ts";
import { resolve } from "./resolve/resolve.ts";
import { tenantLimitsOf } from "./tenant-limits.ts";
import { INGRESS_WORDS } from "./words.ts";

export const ingressSource: Source = {
  ownership: INGRESS_OWNERSHIP,
  recordLabel: "albedo.ingress/record",
  words: INGRESS_WORDS,
  decode,
  settingOf,
};

interface Lookups extends Pick<GroupObjects, "settings" | "service"> {
  /** By `namespace/name`, each Secret that `secretsOf` names for a member. Or a function that looks one up. */
  readonly secrets: ReadonlyMap<string, SecretReading> | GroupObjects["secret"];
}

export function stackOf(group: Group, { settings, service, secrets }: Lookups): Stack {
  const secret = typeof secrets === "function" ? secrets : secretLookupIn(secrets);
  return stackFrom({ group, settings, service, secret });
}

/** Builds a group for a caller that deploys nothing, and so needs no stack. */
export function build({ group, settings, service, secret, ...state }: GroupObjects & BuildState): Build {
  const attached = group.attachment && { attachment: group.attachment };
  return buildStack(stackFrom({ group, settings, service, secret }), settings, { attached, ...state });
}

function stackFrom(given: GroupObjects): Stack {
  const { group, challenges, diagnostics: ofSolvers } = separateChallenges(given);
  const objects = { ...given, group };
  const { settings, service } = objects;
  const byId = new Map(group.members.map((member) => [keyOf(member.ingress), member]));
  const named = (id: MemberId): IngressMember => {
    const member = byId.get(id);
    if (!member) throw new Error(`Ingress ${id} is not in group ${group.id}.`);
    return member;
  };
  return {
    source: ingressSource,
    id: group.id,
    members: group.members.map((member) => {
      const limits = tenantLimitsOf(member, group, settings);
      return { ...memberOf(member, settings), ...(limits && { limits }) };
    }),
    challenges,
    operatorApprovals: group.classApprovals ?? [],
    ...(group.attachment && { attachment: group.attachment, givenSettings: settingsGivenIn(group) }),
    ...(group.hostRules && { hostRules: group.hostRules, protectedHosts: protectedHostsOf(group) }),
    compactionByOperator: (served) =>
      compactionByClass(group, (name) =>
        served.some((it) => byId.get(it.member)?.ingressClass?.name === name),
      ),
    size: sizeOf(group),
    approvalCommand,
    operatorApprovalCommand: (id, token) => classApprovalCommand(byId.get(id)?.ingress.className, token),
    // A target group's id starts with its Ingress's key and a hyphen.
    possibleOwnersOf: (id) =>
      Array.from(id.matchAll(/-/g), ({ index }) => id.slice(0, index)).filter(
        (key) => byId.has(key) && serviceBehind(named(key).ingress, id),
      ),
    backendOf: (member, id) => recognisedBackend(named(member).ingress, id, service),
    resolver(context) {
      const ofGroup = groupContextOf(objects, context);
      return {
        resolve: (id, recorded, expects) => resolve(named(id), recorded, { ...ofGroup, expects }),
        expects: ofGroup.expects,
        valuesGivenBy: (ids, key) => valuesOn(ids.map(named), key),
        howToUnprotect: (id, version) => howToUnprotect(named(id), version),
        advise: (merged, listeners) => [
          ...guardsNotInForce(merged, group),
          ...(context.attached ? [] : settingWarnings(merged, context)),
          ...listeners.flatMap((listener) => routeWarnings(listener, merged)),
        ],
        explain: (outcome) =>
          [
            ...(context.attached ? outcome.findings : withNameAdvice(outcome, context)),
            ...ofSolvers,
            ...handOverWarnings(group, settings),
          ].map((it) => ("severity" in it ? withClassAdvice(it, byId.get(it.ingress)) : it)),
      };
    },
  };
}

/**
 * A class that is missing or unreadable does not switch compaction off. A class that does not name the group counts only
 * if one of its Ingresses is served, or else a refused newcomer could switch compaction by its choice of class.
 */
function compactionByClass(
  { classes = [], hasNoClassOfItsOwn, members }: Group,
  isServed: (className: string) => boolean,
): boolean | "unknown" | undefined {
  const counted = classes.filter(({ name }) => !hasNoClassOfItsOwn || isServed(name));
  const given = classValue(COMPACT, counted);
  if (given) return "unreadable" in given ? "unknown" : given.value;
  return members.every(({ state }) => state !== "active") ? "unknown" : undefined;
}

function settingsGivenIn({ members }: Group): SettingKey[] {
  const keys = members.flatMap(({ ingress, parameters }) => {
    const { imposed, overrides } = classTextsOf(parameters, new Report(keyOf(ingress)));
    return Object.keys({ ...textsOf(ingress), ...imposed, ...overrides });
  });
  return uniq(keys).flatMap((key) => settingKeyOf(key) ?? []);
}

/** Counts members and paths, and 50 characters of annotations as one more. */
export function sizeOf({ members }: Group): number {
  return sum(
    members.map(({ ingress: { rules, annotations } }) => {
      const characters = sum(Object.values(annotations).map((text) => text.length));
      return 1 + sum(rules.map(({ paths }) => paths.length)) + characters / 50;
    }),
  );
}

function memberOf(
  { ingress, parameters, inAlbedoClass: _, ingressClass: _class, ...membership }: IngressMember,
  settings: Settings,
): Member {
  const handsOverTo = successorOf(ingress);
  return {
    id: keyOf(ingress),
    uid: ingress.uid,
    namespace: ingress.namespace,
    ...membership,
    ...(handsOverTo && { handsOverTo }),
    joined: joinedGroups(ingress, settings.besideLbc ? ["albedo"] : undefined),
    hostnames: ingress.published.map(({ hostname }) => hostname),
    ...(settings.hostOwnership !== "off" && {
      namedHosts: namedHostsOf(ingress),
      createdAt: ingress.createdAt,
    }),
    setsTags: Boolean(parameters?.spec.tags ?? ingress.annotations[fullName("tags")]),
    ...((parameters?.spec.certificateArn?.length ||
      ingress.annotations[fullName("certificate-arn")]?.trim()) && {
      namesCertificates: true,
    }),
    requests: requestsOf(ingress, settings),
  };
}
