// The model's entry point for one stack: resolve each member, admit the versions that fit, and assemble the spec.

import { compact, partition } from "es-toolkit";
import type { AlbSpec, MemberId } from "../spec/alb.ts";
import { DELETION_PROTECTION } from "../spec/attributes/rows.ts";
import { isUnmanaged } from "../spec/attributes/table.ts";
import { groupBy, uniqueBy, withFields } from "../spec/collections.ts";
import type { Accepted } from "../spec/contribution.ts";
import { formatDiagnostic, type Diagnostic, type Hold } from "../spec/diagnostic.ts";
import type { FactName } from "../spec/facts.ts";
import { kindOfMember, nounOfMember, type Member } from "../spec/member.ts";
import type { Settings } from "../spec/settings.ts";
import { compare, lookUp } from "../spec/text.ts";
import type { Versions } from "./admit.ts";
import { contextOf, type BuildState, type Context } from "./context.ts";
import { hostOwnersOf } from "./hosts/owners.ts";
import { unmanagedOnAlb } from "./merge.ts";
import { serve, type AdmissionResult, type Outcome } from "./serve.ts";
import type { Resolver, Stack, Words } from "./source.ts";

export interface Build extends Pick<
  Outcome,
  "spec" | "hosts" | "results" | "guards" | "unknown" | "compaction"
> {
  /** Make AWS match `spec`, delete all that the stack owns, or touch nothing. */
  readonly intent: "serve" | "remove" | "leave";
  readonly diagnostics: readonly Diagnostic[];
  readonly holds: readonly Hold[];
  /** The versions to record. */
  readonly accepted: Accepted;
  /** The facts that the build needed and was not given. Until there is none, the result is provisional. */
  readonly wants: readonly FactName[];
  /** Every fact that the build needed. */
  readonly uses: readonly FactName[];
  /** Ids that the fact `securityGroups` lacks. The caller adds those that another VPC has, and builds again. */
  readonly unlistedSecurityGroups: readonly string[];
}

export function buildStack(stack: Stack, settings: Settings, state: BuildState): Build {
  const context = contextOf(stack, settings, state);
  const resolver = stack.resolver(context);
  const outcome = decide(resolver, context);
  const { intent, spec, inForce, results, guards, unknown } = outcome;
  const { compaction } = spec ? outcome : state;
  const findings = resolver.explain?.(outcome) ?? outcome.findings;
  const diagnostics = findings
    .filter((finding) => "severity" in finding)
    .map((diagnostic) => withEffect(diagnostic, results.get(diagnostic.ingress), context.words));
  return {
    intent,
    spec,
    diagnostics: withoutRepeats(diagnostics),
    holds: findings.filter((finding) => !("severity" in finding)),
    accepted:
      intent === "leave"
        ? state.accepted
        : Object.fromEntries([...inForce].sort(([a], [b]) => compare(a, b))),
    hosts: outcome.hosts ?? hostOwnersOf([...inForce.values()], context),
    results,
    guards,
    unknown,
    ...(compaction && { compaction }),
    wants: context.facts.wants,
    uses: context.facts.uses,
    unlistedSecurityGroups: [...context.facts.unlistedSecurityGroups],
  };
}

/** Formatting is slow for thousands of refused members, and needless for a member that has one diagnostic. */
function withoutRepeats(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const byMember = groupBy(diagnostics, ({ ingress }) => ingress);
  return uniqueBy(diagnostics, (each) =>
    byMember.get(each.ingress)?.length === 1 ? each.ingress : each.ingress + formatDiagnostic(each),
  );
}

function decide(resolver: Resolver, context: Context): Outcome & Pick<Build, "intent"> {
  const { stack, live, served, newcomers, owners } = context;
  const [leaving, staying] = partition(stack.members, (member) => isReleased(member, context));
  const vanished = [...(context.vanished ?? [])].flatMap((id) => lookUp(context.accepted, id) ?? []);
  const ofStaying = serve(staying, staying.length > 0 ? vanished : [], resolver, context);
  const released = leaving.map(({ id }) => [id, "released"] as const);
  const outcome = { ...ofStaying, results: new Map([...released, ...ofStaying.results]) };
  if (outcome.spec) return { ...outcome, intent: "serve" };

  // Anyone can copy a stack's finalizer onto an object. Deleting that object must not delete an orphaned ALB.
  const mayRemove = ({ id }: Member): boolean =>
    id === stack.id ||
    (stack.parent === undefined &&
      (live.length === 0 || [served, newcomers, owners].some((ids) => ids?.has(id))));
  const isEmpty = leaving.some(mayRemove) && [...ofStaying.results.values()].every((it) => it === "refused");
  if (!isEmpty) return { ...outcome, intent: "leave" };
  if (!live.some(({ deletionProtected }) => deletionProtected)) return { ...outcome, intent: "remove" };

  // A protected ALB keeps serving its deleted members until someone switches the protection off.
  const deleted = leaving.filter(({ state }) => state === "deleted");
  const kept = serve(deleted, [], resolver, context);
  return {
    ...kept,
    intent: kept.spec ? "serve" : "leave",
    spec: kept.spec && withoutProtectionDefault(kept.spec),
    guards: {},
    findings: [
      ...outcome.findings,
      ...kept.findings,
      ...deleted
        .filter(({ id }) => id === (stack.parent ?? id))
        .map(({ id }) => protectionHold(id, kept.inForce, resolver, context)),
    ],
    results: new Map([...outcome.results, ...kept.results]),
  };
}

/** A moving member is served by its old ALB for as long as its status sends clients there. */
function isReleased(member: Member, context: Context): boolean {
  const { id, state, hold, to, hostnames } = member;
  const { live, waiting } = context;
  if (waiting?.has(id)) return false;
  if (state !== "moving") return state === "deleted";
  if (hold) return false;
  return (
    to === undefined ||
    staysOnAlb(member, context) ||
    !live.some(({ hostname }) => hostnames.includes(hostname))
  );
}

/** Whether the member has joined another stack on the same attached ALB. Its hostname then never changes. */
export function staysOnAlb(
  { id, to }: Member,
  { attached, attachedAlbOf, versionsOf }: Pick<BuildState, "attached" | "attachedAlbOf" | "versionsOf">,
): boolean {
  if (to === undefined || !attached?.alb || attachedAlbOf?.(to) !== attached.alb.arn) return false;
  return Object.hasOwn(versionsOf?.(to) ?? {}, id);
}

function protectionHold(id: MemberId, inForce: Versions, resolver: Resolver, context: Context): Hold {
  const remedy = isUnmanaged(DELETION_PROTECTION, unmanagedOnAlb([...inForce.values()], context))
    ? "switch the protection off in AWS. Albedo does not manage that attribute here."
    : resolver.howToUnprotect(id, inForce.get(id));
  const reason =
    id === context.stack.parent
      ? `The ALB of this ${kindOfMember(id)} has deletion protection, so both stay.`
      : `This is the last ${context.words.kind} of an ALB that has deletion protection, so both stay.`;
  return { ingress: id, message: `${reason} To delete them, ${remedy}` };
}

/** Enforcing the default would switch off a protection that was set by hand, and the ALB would then be deleted. */
function withoutProtectionDefault(spec: AlbSpec): AlbSpec {
  const { attributes } = spec.loadBalancer;
  const { [DELETION_PROTECTION]: _protection, ...defaults } = attributes.defaults;
  return { ...spec, loadBalancer: { ...spec.loadBalancer, attributes: { ...attributes, defaults } } };
}

/** Adds to an error what happens to its member meanwhile. */
function withEffect(
  diagnostic: Diagnostic,
  result: AdmissionResult | undefined,
  { kind }: Words,
): Diagnostic {
  if (diagnostic.severity !== "error" || !result || result === "accepted" || result === "released")
    return diagnostic;
  const effect = {
    retained: "Its last accepted version stays in force.",
    refused: `This ${nounOfMember(diagnostic.ingress, kind)} is not served until that is fixed.`,
    unrecorded: "What it may already have in AWS is kept.",
  }[result];
  return withFields(diagnostic, { effect: compact([effect, diagnostic.effect]).join(" ") });
}
