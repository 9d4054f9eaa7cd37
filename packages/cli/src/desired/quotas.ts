import { quotaUse, type Diagnostic, type Quotas } from "@albedo/model";
import type { Alb } from "./alb.ts";

/** What AWS gives a new account, for one ALB. Only AWS can tell whether they have been raised. */
export const DEFAULT_QUOTAS = {
  listeners: { noun: "listeners", limit: 50, isFixed: false },
  rules: { noun: "rules", limit: 100, isFixed: false },
  targetGroups: { noun: "target groups", limit: 100, isFixed: true },
  certificates: { noun: "certificates", limit: 25, isFixed: false },
} as const satisfies Record<keyof Quotas, unknown>;

export const QUOTA_NAMES = Object.keys(DEFAULT_QUOTAS) as (keyof Quotas)[];

/** The share of a quota from which its use stands out. */
export const NEARLY_FULL = 0.8;

export function quotaWarnings({ group, spec }: Alb): Diagnostic[] {
  const used = quotaUse(spec);
  const ingress = spec.loadBalancer.askedBy.at(-1) ?? "";
  return QUOTA_NAMES.filter((name) => used[name] > DEFAULT_QUOTAS[name].limit).map((name) => {
    const { noun, limit, isFixed } = DEFAULT_QUOTAS[name];
    return {
      severity: "warning",
      code: "OverDefaultQuota",
      ingress,
      object: `Ingress ${ingress}`,
      field: ["spec"],
      message: `The ALB of group ${group} has ${used[name]} ${noun}, and AWS's default quota is ${limit}.`,
      fix: `${isFixed ? "AWS does not raise it, so" : "Have AWS raise it, or"} spread the routes over more groups.`,
    };
  });
}
