// An ALB's quotas are counted before any write, so that the member that would exceed one is refused, and no other.

import { mapValues, memoize, once, sum } from "es-toolkit";
import { MOST_VALUES, partsOf } from "../../routing/split.ts";
import type {
  Action,
  AlbSpec,
  ListenerSpec,
  LoadBalancerSpec,
  RuleSpec,
  SecurityGroupSpec,
} from "../../spec/alb.ts";
import { quotasLeft } from "../../spec/attachment.ts";
import { rememberWeakly } from "../../spec/collections.ts";
import { answersOf, idOfTarget, targetsIn, type Contribution } from "../../spec/contribution.ts";
import type { Quotas, VpcQuotas } from "../../spec/facts.ts";
import { isHttps } from "../../spec/ports.ts";
import { isIpv6 } from "../../spec/syntax.ts";
import { securityOf, tlsOf } from "../assemble.ts";
import { digestsIn } from "../compaction/counts.ts";
import { mayBeSuggested, withCompactionFirst } from "../compaction/request.ts";
import { withMergedRules } from "../compaction/rules.ts";
import type { Context } from "../context.ts";
import { lacksCertificate, type Listener, type Merged } from "../merge.ts";
import { albRuleCount, routesOn } from "../routing.ts";
import { describeStack } from "../../spec/member.ts";
import { sentence } from "../../spec/text.ts";
import type { Topic, Words } from "../source.ts";
import type { Check, CheckFailure } from "./check.ts";
import { sizeOf } from "./size.ts";

/** The parts of a spec that quotas count. */
interface CountedParts {
  readonly loadBalancer: Pick<LoadBalancerSpec, "securityGroups" | "ipAddressType">;
  readonly securityGroup?: Pick<SecurityGroupSpec, "inbound" | "icmpSources">;
  /** Present under compaction: the number of merged rules, and a key that is equal for target groups that are shared. */
  readonly compact?: { rules(): number; targetGroupKeys(): ReadonlyMap<string, string> };
  readonly listeners: readonly (Pick<
    ListenerSpec,
    "defaultActions" | "certificates" | "mutualAuthentication"
  > & {
    readonly rules: readonly Pick<RuleSpec, "actions">[];
  })[];
}

interface Counted {
  readonly noun: string;
  readonly topic?: Topic;
  readonly fix: (words: Words) => string;
  readonly used: (spec: CountedParts) => number;
  /** An upper bound on what one version adds to `used`. If the bounds fit, the exact count is skipped. */
  readonly atMost: (version: Contribution) => number;
}

const RAISE: Counted["fix"] = (words) => `Ask AWS to raise the quota, or ${words.useAnotherAlb}.`;
const FIXED: Counted["fix"] = (words) => `AWS does not raise this quota. ${sentence(words.useAnotherAlb)}`;

const OF_ALB: Readonly<Record<keyof Quotas, Counted>> = {
  listeners: {
    noun: "listeners",
    fix: RAISE,
    used: ({ listeners }) => listeners.length,
    atMost: ({ ports, opensNoPort }) => (opensNoPort ? 0 : ports.length),
  },
  rules: {
    noun: "rules",
    fix: RAISE,
    used: ({ listeners, compact }) => compact?.rules() ?? sum(listeners.map(({ rules }) => rules.length)),
    atMost: (version) => (version.rules.length > 0 || version.isolates ? sizeOf(version).rulesOnAllPorts : 0),
  },
  targetGroups: {
    noun: "target groups",
    fix: FIXED,
    used: ({ listeners, compact }) =>
      targetCount(
        listeners.flatMap((it) => [...it.defaultActions, ...it.rules.flatMap(({ actions }) => actions)]),
        compact?.targetGroupKeys(),
      ),
    atMost: (version) => targetCount(answersOf(version).map(({ action }) => action)),
  },
  certificates: {
    noun: "certificates in its listeners' lists",
    fix: RAISE,
    // AWS exempts a default certificate, but each listener's list holds it again, and that entry is taken to count.
    used: ({ listeners }) => sum(listeners.map(({ certificates = [] }) => certificates.length)),
    atMost: (version) =>
      version.ports.length * itemsIn(version, "certificates") +
      sum(Object.values(version.settingsByPort ?? {}).map((it) => it.certificates?.value.length ?? 0)),
  },
};

const OF_VPC: Readonly<Record<keyof VpcQuotas, Counted>> = {
  inboundRules: {
    noun: "inbound rules of one address family in its security group",
    topic: "inboundCidrs",
    fix: () =>
      "Each source takes a rule for each port. Use fewer of either, or ask AWS to raise the quota of rules per security group.",
    used: inboundRulesOf,
    atMost: (version) =>
      version.ports.length * (itemsIn(version, "inboundCidrs") + itemsIn(version, "prefixLists") || 1),
  },
  securityGroups: {
    noun: "security groups",
    topic: "securityGroups",
    fix: () => "Name fewer, or ask AWS to raise the quota of security groups per network interface.",
    used: ({ loadBalancer }) => loadBalancer.securityGroups.length,
    // The backend security group may be added to those that are named.
    atMost: (version) => itemsIn(version, "securityGroups") && itemsIn(version, "securityGroups") + 1,
  },
};

const COUNTED = {
  ...OF_ALB,
  ...OF_VPC,
  verifyingListeners: {
    noun: "listeners that verify client certificates",
    topic: "mutualAuthentication",
    fix: FIXED,
    used: ({ listeners }) => listeners.filter((each) => each.mutualAuthentication?.mode === "verify").length,
    atMost: ({ settings }) =>
      (settings.mutualAuthentication?.value ?? []).filter(({ mode }) => mode === "verify").length,
  } satisfies Counted as Counted,
};

type QuotaName = keyof typeof COUNTED;
const NAMES = Object.keys(COUNTED) as QuotaName[];

/** A new account's quotas. No account has less, so the real quotas are read only for a stack that needs more. */
export const DEFAULT_VPC_QUOTAS = { inboundRules: 60, securityGroups: 5 } as const satisfies VpcQuotas;
/** The highest quotas that AWS grants. */
const HIGHEST_VPC_QUOTAS = { inboundRules: 1000, securityGroups: 16 } as const satisfies VpcQuotas;
const VERIFYING_LISTENERS = 2;

export function quotaUse(spec: AlbSpec): Required<Quotas> {
  const inAws = withMergedRules(spec);
  return mapValues(OF_ALB, ({ used }) => used(inAws));
}

export function vpcQuotaUse(spec: AlbSpec): Required<VpcQuotas> {
  return mapValues(OF_VPC, ({ used }) => used(spec));
}

export const quotasExceeded: Check = (merged, context) => {
  const { facts, stack, words, attached } = context;
  const byOwner: Partial<Record<QuotaName, number>> = attached?.alb?.used ?? {};
  const lowest = {
    ...quotasLeft(facts.known("quotas") ?? {}, byOwner),
    ...DEFAULT_VPC_QUOTAS,
    verifyingListeners: VERIFYING_LISTENERS,
  };
  const bounds = merged.members.map(boundsOf);
  const partsIn = rememberWeakly((versions: Merged) => countedPartsOf(versions, context));
  return NAMES.flatMap((name): CheckFailure[] => {
    const least = lowest[name] ?? Infinity;
    // Host ownership adds rules that no single version accounts for. So do a parent's CIDRs, on other members' ports.
    const isBounded =
      name === "rules" ? !merged.hosts?.isEnforced : name !== "inboundRules" || stack.parent === undefined;
    if (isBounded && sum(bounds.map((bound) => bound[name])) <= least) return [];
    const { noun, topic = "spec", fix, used } = COUNTED[name];
    const countIn = (versions: Merged): number => used(partsIn(versions));
    const count = countIn(merged);
    if (count <= least) return [];
    const known = isOfVpc(name) ? facts.known("vpcQuotas")?.[name] : least;
    const quota = known ?? (isOfVpc(name) ? HIGHEST_VPC_QUOTAS[name] : Infinity);
    if (count <= quota) return [];
    const limit =
      known === undefined
        ? `AWS allows at most ${quota}`
        : byOwner[name]
          ? `the ${byOwner[name]} of its owner leave room for ${quota} in this account's quota`
          : `this account's quota is ${quota}`;
    const message = `The ALB of ${describeStack(stack.id)} would have ${count} ${noun}, and ${limit}.`;
    const field = words.fieldOf(topic);
    const usual = fix(words);
    const problem = { code: "QuotaExceeded", field, message, fix: usual, recheck: true };
    const advice = once((): string => {
      // Counting merged rules is slow, and needless if even full rules would be too many.
      if (name === "rules" && count > quota * MOST_VALUES) return usual;
      if (!isReducedByCompaction(name) || !mayBeSuggested(merged, context)) return usual;
      const compactUse = compactUseOf(merged, context);
      const fits = REDUCED.every((it) => compactUse(it) <= (lowest[it] ?? Infinity));
      return fits ? withCompactionFirst(usual, compactUse(name), words.kind) : usual;
    });
    const partOf = (version: Contribution): string => String(boundsOf(version)[name] || "");
    return [{ partOf, problem, advice, isWorseThan: (before) => count > countIn(before) }];
  });
};

/** Target groups come first, because they are quick to count and often decide the matter. */
const REDUCED = ["targetGroups", "rules"] as const;
type Reduced = (typeof REDUCED)[number];

function isReducedByCompaction(name: QuotaName): name is Reduced {
  return REDUCED.some((it) => it === name);
}

function compactUseOf(merged: Merged, context: Context): (name: Reduced) => number {
  const parts = countedPartsOf({ ...merged, isCompact: true }, context);
  return memoize((name: Reduced) => OF_ALB[name].used(parts));
}

/** Assembling a whole spec for each attempt would take several times as long. Blockers are not counted. */
function countedPartsOf(merged: Merged, context: Context): CountedParts {
  const { securityGroup, securityGroups } = securityOf(merged, context);
  const listeners = merged.listeners.filter((listener) => !lacksCertificate(listener));
  const compact = {
    rules: () => sum(listeners.map((it) => albRuleCount(it, merged))),
    targetGroupKeys: () => digestsIn(merged.members),
  };
  return {
    ...(merged.isCompact && { compact }),
    loadBalancer: { securityGroups, ipAddressType: merged.ipAddressType },
    securityGroup,
    listeners: listeners.map((listener) => ({
      ...(isHttps(listener) && tlsOf(listener, context.settings)),
      get defaultActions() {
        return routesOn(listener).defaultActions;
      },
      get rules() {
        return albRulesOn(listener);
      },
    })),
  };
}

const albRulesOn = rememberWeakly((listener: Listener) =>
  routesOn(listener).routes.flatMap((route) => partsOf(route.conditions).map(() => route)),
);

const boundsOf = rememberWeakly((version: Contribution) =>
  mapValues(COUNTED, ({ atMost }) => atMost(version)),
);

function isOfVpc(name: QuotaName): name is keyof VpcQuotas {
  return name in OF_VPC;
}

function targetCount(actions: readonly Action[], keys?: ReadonlyMap<string, string>): number {
  const ids = actions.flatMap(targetsIn).map(idOfTarget);
  return new Set(keys ? ids.map((id) => keys.get(id) ?? id) : ids).size;
}

function itemsIn(
  { settings, overrides }: Contribution,
  key: "certificates" | "inboundCidrs" | "prefixLists" | "securityGroups",
): number {
  return sum([settings, overrides].map((it) => it?.[key]?.value.length ?? 0));
}

/**
 * AWS counts each address family apart. A prefix list counts as its greatest number of entries, in its own family.
 * Neither is read, so each list is taken to be one rule of whichever family has room.
 */
function inboundRulesOf({ securityGroup, loadBalancer }: CountedParts): number {
  const { inbound = [], icmpSources = [] } = securityGroup ?? {};
  const sources = [...inbound.map(({ source }) => source), ...icmpSources];
  if (loadBalancer.ipAddressType === "ipv4") return sources.length;
  const ipv6 = sources.filter(isIpv6).length;
  const ipv4 = sources.filter((source) => !isIpv6(source) && !source.startsWith("pl-")).length;
  return Math.max(ipv4, ipv6, Math.ceil(sources.length / 2));
}
