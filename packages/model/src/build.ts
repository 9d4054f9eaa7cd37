// One group's pass through the model: resolve each member, admit what fits, assemble the spec.

import { uniqueBy } from "./collections.ts";
import type { Context } from "./context.ts";
import type { Accepted, Contribution } from "./contribution.ts";
import { diagnose, formatDiagnostic, type Diagnostic, type Hold } from "./diagnostic.ts";
import {
  FactReader,
  type FactName,
  type Facts,
  type LiveLoadBalancer,
  type LiveTargetGroup,
} from "./facts.ts";
import { admit, type Versions } from "./group/admit.ts";
import { adviceOn } from "./group/advice.ts";
import { assemble } from "./group/assemble.ts";
import type { Objection } from "./group/fault.ts";
import { faultsOf } from "./group/faults.ts";
import { merge, type Merged } from "./group/merge.ts";
import { finalVersion, protectionHold, withoutProtectionDefault } from "./group/protection.ts";
import { routingsOf } from "./group/routing.ts";
import type { Group, Member } from "./groups.ts";
import { keyOf, type Service } from "./objects.ts";
import { isHttps } from "./ports.ts";
import { unreadMembers } from "./resolve/input-size.ts";
import { resolve } from "./resolve/resolve.ts";
import { targetGroupIds } from "./resolve/target-group-ids.ts";
import type { SecretLookup } from "./secrets.ts";
import type { Settings } from "./settings.ts";
import type { AlbSpec, IngressKey } from "./spec.ts";
import { compare, lookUp } from "./text.ts";

export interface BuildInput {
  readonly group: Group;
  service(namespace: string, name: string): Service | undefined;
  /** Undefined means that it does not exist. Without a cluster to ask, give `assumedSecret`. */
  secret(namespace: string, name: string): SecretLookup;
  readonly settings: Settings;
  readonly facts: Facts;
  readonly live: readonly LiveLoadBalancer[];
  readonly liveTargetGroups?: readonly LiveTargetGroup[];
  readonly accepted: Accepted;
  /** Members that stay as recorded for now, even if they are leaving. */
  readonly waiting?: ReadonlySet<IngressKey>;
  /** Members whose current version AWS refuses. */
  readonly refused?: ReadonlySet<IngressKey>;
  /** Members that are known to serve nothing yet, although they may bear the finalizer. */
  readonly newcomers?: ReadonlySet<IngressKey>;
}

export type Verdict =
  /** Its current version is in the spec. */
  | "accepted"
  /** Its recorded version is. */
  | "retained"
  /** Nothing of it is, and it owns nothing. */
  | "refused"
  /** Nothing of it is, but it may own live things: it bears the finalizer, and the group has an ALB. */
  | "unaccounted"
  /** It is leaving. Its finalizer goes once AWS has converged. */
  | "released";

export interface Build {
  /** Make AWS match `spec`, delete all that the group owns, or touch nothing. */
  readonly intent: "serve" | "remove" | "leave";
  readonly spec?: AlbSpec;
  readonly diagnostics: readonly Diagnostic[];
  readonly holds: readonly Hold[];
  /** The next record. */
  readonly accepted: Accepted;
  readonly verdicts: ReadonlyMap<IngressKey, Verdict>;
  /** The facts that it looked for and found absent. Until there is none, the result is unchecked. */
  readonly wants: readonly FactName[];
  /** Every fact that it looked for. */
  readonly uses: readonly FactName[];
}

interface Outcome extends Pick<Build, "spec" | "verdicts"> {
  readonly inForce: Versions;
  readonly objections: readonly Objection[];
}

interface Offer {
  /** The version that a member puts forward, if it has a valid one. */
  readonly candidate?: Contribution;
  /** What it asks for, valid or not. */
  readonly draft?: Contribution;
  readonly objections: readonly Objection[];
}

const EFFECTS: Readonly<Record<Verdict, string | undefined>> = {
  accepted: undefined,
  retained: "Its last accepted version stays in force.",
  refused: "This Ingress is not served until that is mended.",
  unaccounted: "What it may already have in AWS is kept.",
  released: undefined,
};

export function contextOf(input: BuildInput): Context {
  return {
    group: input.group,
    waiting: input.waiting ?? new Set(),
    refused: input.refused ?? new Set(),
    newcomers: input.newcomers ?? new Set(),
    settings: input.settings,
    facts: new FactReader(input.facts),
    live: input.live.toSorted((a, b) => a.createdAt - b.createdAt || compare(a.arn, b.arn)),
    unread: unreadMembers(input),
    targetGroupIdOf: targetGroupIds(input.group, input.accepted, input.liveTargetGroups ?? []),
    service: (namespace, name) => input.service(namespace, name),
    secret: (namespace, name) => input.secret(namespace, name),
  };
}

export function build(input: BuildInput): Build {
  const context = contextOf(input);
  const { intent, spec, inForce, objections, verdicts } = decide(input.accepted, context);
  const diagnostics = objections
    .filter((objection) => "severity" in objection)
    .map((diagnostic) => withEffect(diagnostic, verdicts.get(diagnostic.ingress)));
  return {
    intent,
    spec,
    diagnostics: uniqueBy(diagnostics, (each) => each.ingress + formatDiagnostic(each)),
    holds: objections.filter((objection) => !("severity" in objection)),
    accepted:
      intent === "leave"
        ? input.accepted
        : Object.fromEntries([...inForce].sort(([a], [b]) => compare(a, b))),
    verdicts,
    wants: context.facts.wants,
    uses: context.facts.uses,
  };
}

function decide(accepted: Accepted, context: Context): Outcome & Pick<Build, "intent"> {
  const { members } = context.group;
  const leaving = members.filter((member) => isReleased(member, context));
  const staying = members.filter((member) => !leaving.includes(member));
  const served = serve(staying, accepted, context);
  const released = leaving.map(({ ingress }) => [keyOf(ingress), "released"] as const);
  const outcome = { ...served, verdicts: new Map([...released, ...served.verdicts]) };
  if (outcome.spec) return { ...outcome, intent: "serve" };

  const isVacated =
    leaving.length > 0 && [...served.verdicts.values()].every((verdict) => verdict === "refused");
  if (!isVacated) return { ...outcome, intent: "leave" };
  if (!context.live.some(({ deletionProtected }) => deletionProtected))
    return { ...outcome, intent: "remove" };

  const deleted = leaving.filter(({ standing }) => standing === "deleted");
  const guarded = serve(deleted, accepted, context);
  return {
    intent: guarded.spec ? "serve" : "leave",
    spec: guarded.spec && withoutProtectionDefault(guarded.spec),
    inForce: guarded.inForce,
    objections: [
      ...outcome.objections,
      ...guarded.objections,
      ...deleted.map(({ ingress }) => protectionHold(keyOf(ingress))),
    ],
    verdicts: new Map([...outcome.verdicts, ...guarded.verdicts]),
  };
}

/** A mover is served by its old ALB for as long as its status sends clients there. */
function isReleased(member: Member, { live, waiting }: Context): boolean {
  if (waiting.has(keyOf(member.ingress))) return false;
  if (member.standing !== "moving") return member.standing === "deleted";
  if (member.hold) return false;
  const published = member.ingress.published.map(({ hostname }) => hostname);
  return member.to === undefined || !live.some(({ hostname }) => published.includes(hostname));
}

function serve(members: readonly Member[], accepted: Accepted, context: Context): Outcome {
  const recorded = new Map<IngressKey, Contribution>();
  const offers: Offer[] = [];
  const objections: Objection[] = [];
  for (const member of members) {
    const key = keyOf(member.ingress);
    const entry = lookUp(accepted, key);
    // An Ingress that was recreated under the same name inherits nothing.
    const version = entry?.uid === member.ingress.uid ? entry : undefined;
    if (version) recorded.set(key, version);
    const offer = offerOf(member, version, context);
    offers.push(offer);
    objections.push(...offer.objections);
  }

  const candidates = offers.flatMap(({ candidate }) => candidate ?? []);
  const ruling = admit(recorded, candidates, context);
  objections.push(...ruling.objections);
  const merged = ruling.inForce.size > 0 ? merge(ruling.inForce.values(), context) : undefined;
  const isInForce = (version?: Contribution): boolean =>
    version !== undefined && ruling.inForce.get(version.ingress) === version;
  const drafts = offers.flatMap(({ candidate, draft }) => (draft && !isInForce(candidate) ? [draft] : []));
  const routings = merged ? routingsOf(merged, drafts, context) : [];
  const spec = merged && assemble(merged, routings, context);
  if (merged) objections.push(...standingFaults(merged, context), ...adviceOn(merged, context));
  objections.push(...routings.flatMap(({ diagnostics }) => diagnostics));

  const inForce = spec ? ruling.inForce : recorded;
  const verdicts = members.map(({ ingress }): [IngressKey, Verdict] => {
    const key = keyOf(ingress);
    const version = inForce.get(key);
    if (version) return [key, candidates.includes(version) ? "accepted" : "retained"];
    const mayOwnSomething =
      context.live.length > 0 &&
      !context.newcomers.has(key) &&
      ingress.finalizers.includes(context.group.finalizer);
    return [key, mayOwnSomething ? "unaccounted" : "refused"];
  });
  return { spec, inForce, objections, verdicts: new Map(verdicts) };
}

function offerOf(member: Member, recorded: Contribution | undefined, context: Context): Offer {
  if (member.standing === "moving" || member.standing === "unclear") {
    const objection =
      member.standing === "moving" ? member.hold : diagnose("error", keyOf(member.ingress), member.problem);
    // Only over HTTPS could its recorded version serve openly what it now wants authenticated.
    const draft = recorded?.ports.some(isHttps) ? resolve(member, recorded, context).draft : undefined;
    return { draft, objections: objection ? [objection] : [] };
  }
  const { draft, isOffered, diagnostics } = resolve(member, recorded, context);
  const key = keyOf(member.ingress);
  // Waiting is no failure: the recorded version is served as it is, with no guard against the new one.
  if (context.waiting.has(key)) return { objections: diagnostics };
  const version = member.standing === "deleted" ? finalVersion(draft, recorded) : draft;
  return {
    draft,
    candidate: isOffered && !context.refused.has(key) ? version : undefined,
    objections: diagnostics,
  };
}

/** Faults that no edit brought about: a member left, a flag changed, or AWS did. */
function standingFaults(merged: Merged, context: Context): Objection[] {
  const stopsEveryone = !("ids" in merged.subnets);
  return faultsOf(merged, context).flatMap(({ partOf, objection }) => {
    const involved = merged.members.filter((member) => partOf(member) !== "");
    return (stopsEveryone || involved.length === 0 ? merged.members : involved).map(({ ingress }) =>
      objection(ingress),
    );
  });
}

function withEffect(diagnostic: Diagnostic, verdict: Verdict | undefined): Diagnostic {
  const effect = diagnostic.severity === "error" && verdict ? EFFECTS[verdict] : undefined;
  if (effect === undefined) return diagnostic;
  return {
    ...diagnostic,
    effect: diagnostic.effect === undefined ? effect : `${effect} ${diagnostic.effect}`,
  };
}
