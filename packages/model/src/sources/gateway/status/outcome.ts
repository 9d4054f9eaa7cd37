// What one plan of a Gateway found, as far as the status of its objects needs it.

import type { MemberId } from "../../../spec/alb.ts";
import type { Diagnostic, Problem } from "../../../spec/diagnostic.ts";
import { secretLookupIn, type SecretReading } from "../../../spec/secrets.ts";
import type { Build } from "../../../stack/build.ts";
import { findingsOf, type GroupProgress } from "../../common/status.ts";
import type { GatewayGroup } from "../groups.ts";
import { idOf, type Gateway, type GatewayRoute, type ListenerSet } from "../objects.ts";
import { unresolvedIn, type Referenced } from "../routes/references.ts";
import { configurationsInUse } from "../uses.ts";
import type { GatewayVersion } from "../version.ts";
import { ruleConfigurationStatusOf, type RuleConfigurationStatus } from "./class.ts";
import { lookupsOf } from "./lookups.ts";

export interface GatewayOutcome {
  /** The objects as they were planned. */
  readonly group: GatewayGroup;
  /** By route. */
  readonly unresolved: ReadonlyMap<MemberId, readonly Problem[]>;
  /** By id, those that the routes use. */
  readonly ruleConfigurations: ReadonlyMap<string, RuleConfigurationStatus>;
  /** These two are empty if the plan failed. */
  readonly results: Build["results"];
  readonly accepted: Readonly<Record<MemberId, GatewayVersion>>;
  readonly loadBalancer?: { readonly arn: string; readonly hostname: string; readonly isActive: boolean };
}

/** A Gateway's last plan, and how far applying it has got. */
export interface GatewayProgress extends GroupProgress {
  readonly gateway: GatewayOutcome;
}

export function outcomeOf(
  referenced: Referenced,
  secrets: ReadonlyMap<string, SecretReading>,
  planned: { readonly build: Build; readonly loadBalancer?: GatewayOutcome["loadBalancer"] } | undefined,
): GatewayOutcome {
  const { group } = referenced;
  const rules = planned
    ? configurationsInUse(group).filter(({ kind }) => kind === "ListenerRuleConfiguration")
    : [];
  return {
    group,
    unresolved: new Map(group.routes.map(({ route }) => [idOf(route), unresolvedIn(route, referenced)])),
    ruleConfigurations: new Map(
      rules.map((it) => [idOf(it), ruleConfigurationStatusOf(it, secretLookupIn(secrets))]),
    ),
    results: planned?.build.results ?? new Map(),
    accepted: planned?.build.accepted ?? {},
    loadBalancer: planned?.loadBalancer,
  };
}

/** Whether the plan was made from this version of the object. */
export function hasPlanned({ group }: GatewayOutcome, object: Gateway | ListenerSet | GatewayRoute): boolean {
  const planned = lookupsOf(group).objects.get(idOf(object));
  return planned?.uid === object.uid && planned.generation === object.generation;
}

/** The report as if these members were the one member `id`, and there were no other. */
export function asOneMember(
  report: GroupProgress,
  id: MemberId,
  members: readonly MemberId[],
): GroupProgress {
  const findings = <T extends { readonly ingress: MemberId }>(all: readonly T[]): T[] =>
    members.flatMap((member) => findingsOf(member, all)).map((it) => ({ ...it, ingress: id }));
  const problems = (all: GroupProgress["failures"]): GroupProgress["failures"] =>
    all
      .filter(({ askedBy }) => askedBy.length === 0 || askedBy.some((it) => members.includes(it)))
      .map((it) => ({ ...it, askedBy: [] }));
  const reason = members.map((member) => report.pending.get(member)).find(Boolean);
  return {
    ...report,
    diagnostics: findings(report.diagnostics),
    holds: findings(report.holds),
    failures: problems(report.failures),
    delays: problems(report.delays),
    notices: problems(report.notices),
    pending: new Map(reason === undefined ? [] : [[id, reason]]),
  };
}

export function errorsOf(member: MemberId, { diagnostics }: GroupProgress): Diagnostic[] {
  return findingsOf(member, diagnostics).filter(({ severity }) => severity === "error");
}

/** Without the errors of its Gateway, which the model repeats for each member that they keep back. */
export function ownErrorsOf(member: MemberId, report: GatewayProgress): Diagnostic[] {
  const errors = errorsOf(member, report);
  const ofGateway = errors.length > 0 ? errorsOf(report.gateway.group.id, report) : [];
  return errors.filter(({ message }) => !ofGateway.some((it) => it.message === message));
}

/** False if the plan failed, or deletes the ALB. It then tells nothing about which objects are valid. */
export function hasJudged({ gateway: { group, results } }: GatewayProgress): boolean {
  return (results.get(group.id) ?? "released") !== "released";
}
