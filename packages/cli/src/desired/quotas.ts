import {
  DEFAULT_VPC_QUOTAS,
  describeMember,
  describeStack,
  quotaUse,
  vpcQuotaUse,
  withCompactionFirst,
  type AlbSpec,
  type Diagnostic,
  type Quotas,
} from "@albedo/model";
import type { Alb } from "./alb.ts";

/** A new account's quotas for one ALB. Offline commands cannot know whether they have been raised. */
export const DEFAULT_QUOTAS = {
  listeners: { noun: "listeners", limit: 50, isFixed: false },
  rules: { noun: "rules", limit: 100, isFixed: false },
  targetGroups: { noun: "target groups", limit: 100, isFixed: true },
  certificates: { noun: "certificates", limit: 25, isFixed: false },
} as const satisfies Record<keyof Quotas, unknown>;

export const QUOTA_NAMES = Object.keys(DEFAULT_QUOTAS) as (keyof Quotas)[];

/** From this fraction of a quota, its use is highlighted. */
export const NEARLY_FULL = 0.8;

const OF_VPC = [
  ["inboundRules", "inbound rules of one address family in its security group", "use fewer sources or ports"],
  ["securityGroups", "security groups", "name fewer"],
] as const;

const REDUCED_BY_COMPACTION = ["rules", "targetGroups"] as const;

/** `compacted` gives the spec that the group would have with compaction, if it may have that. */
export function quotaWarnings(
  { group, gateway, spec }: Alb,
  compacted: () => AlbSpec | undefined,
): Diagnostic[] {
  const [ofAlb, ofVpc] = [quotaUse(spec), vpcQuotaUse(spec)];
  const ingress = gateway?.id ?? spec.loadBalancer.askedBy.at(-1) ?? "";
  const isOver = (used: Required<Quotas>): boolean =>
    REDUCED_BY_COMPACTION.some((it) => used[it] > DEFAULT_QUOTAS[it].limit);
  const smaller = isOver(ofAlb) && !spec.mergesRules ? compacted() : undefined;
  const compact = smaller && quotaUse(smaller);
  const uses = [
    ...QUOTA_NAMES.map((name) => ({
      ...DEFAULT_QUOTAS[name],
      used: ofAlb[name],
      usedIfCompact: compact && !isOver(compact) && compact[name] < ofAlb[name] ? compact[name] : undefined,
      way: `spread the routes over more ${gateway ? "Gateways" : "groups"}`,
    })),
    ...OF_VPC.map(([name, noun, way]) => {
      return {
        noun,
        way,
        used: ofVpc[name],
        limit: DEFAULT_VPC_QUOTAS[name],
        isFixed: false,
        usedIfCompact: undefined,
      };
    }),
  ];
  return uses
    .filter(({ used, limit }) => used > limit)
    .map(({ isFixed, way, ...use }) => ({
      ...use,
      fix: `${isFixed ? "AWS does not raise it, so" : "Have AWS raise it, or"} ${way}.`,
    }))
    .map(({ noun, used, limit, usedIfCompact, fix }) => ({
      severity: "warning",
      code: "OverDefaultQuota",
      ingress,
      object: describeMember(ingress),
      field: ["spec"],
      message: `The ALB of ${describeStack(group)} has ${used} ${noun}, and AWS's default quota is ${limit}.`,
      fix: usedIfCompact === undefined ? fix : withCompactionFirst(fix, usedIfCompact, "Ingress"),
    }));
}
