// An operator's caps on what each namespace has on the ALB. Use is counted from the members' own versions, so it does
// not depend on which rules or target groups they end up sharing. The deployer caps targets, which follow pods.

import { sumBy } from "es-toolkit";
import { rememberWeakly } from "../../spec/collections.ts";
import {
  answersOf,
  idOfTarget,
  redirectsToHttps,
  targetsIn,
  type Contribution,
} from "../../spec/contribution.ts";
import { diagnose, type Diagnostic, type Problem } from "../../spec/diagnostic.ts";
import { namespaceOf } from "../../spec/member.ts";
import { isHttps } from "../../spec/ports.ts";
import { capsByNamespace, type Cap } from "../../spec/tenant-limits.ts";
import type { Versions } from "../admit.ts";
import type { Context } from "../context.ts";
import { ruleCount } from "../kept-rules.ts";
import type { Merged } from "../merge.ts";
import { routesOn } from "../routing.ts";
import type { Stack } from "../source.ts";
import { errorOn } from "./check.ts";

const NOUNS = { rules: "rules", targetGroups: "target groups", certificates: "certificates" } as const;
type Measure = keyof typeof NOUNS;
const MEASURES = Object.keys(NOUNS) as Measure[];

/** A held or moving member's new guards can split its rules. They must not wait, but must not lift the cap either. */
const ROOM_FOR_GUARDS = 2;

const capsOf = rememberWeakly(({ members }: Stack) =>
  MEASURES.map((measure) => ({ measure, caps: capsByNamespace(members, measure) })).filter(
    ({ caps }) => caps.size > 0,
  ),
);

const useOf = rememberWeakly((version: Contribution) => {
  const secure = version.ports.filter(isHttps);
  const rules = ruleCount(version.rules);
  const { tls, settings } = version;
  // A Secret counts once from the start, so that neither its first import nor a renewal can pass the cap.
  const certificates = tls
    ? [...tls.secrets, ...(tls.discovered ?? [])]
    : (settings.certificates?.value ?? []);
  return {
    httpsRules: rules * secure.length,
    httpRules: rules * (version.ports.length - secure.length),
    targetGroups: answersOf(version).flatMap(({ action }) => targetsIn(action).map(idOfTarget)),
    // AWS counts a certificate once for each listener that has it.
    certificates: secure.flatMap(({ port }) => certificates.map((it) => `${port} ${it}`)),
  };
});

interface NamespaceUse {
  httpsRules: number;
  httpRules: number;
  /** These two tell how often the namespace names each item. */
  readonly targetGroups: Map<string, number>;
  readonly certificates: Map<string, number>;
}

/** What each namespace uses, kept current as versions come and go. */
class Usage {
  readonly #byNamespace = new Map<string, NamespaceUse>();
  readonly #isAttached: boolean;
  #redirecting = 0;

  constructor(versions: Versions, { attached }: Context) {
    this.#isAttached = attached !== undefined;
    for (const version of versions.values()) this.#count(version, 1);
  }

  replace(old: Contribution | undefined, next: Contribution | undefined): void {
    if (old) this.#count(old, -1);
    if (next) this.#count(next, 1);
  }

  of(namespace: string, measure: Measure): number {
    const use = this.#byNamespace.get(namespace);
    if (use === undefined) return 0;
    if (measure !== "rules") return use[measure].size;
    // An HTTP listener that redirects has no rules, unless another tool owns it.
    return use.httpsRules + (this.#redirecting > 0 && !this.#isAttached ? 0 : use.httpRules);
  }

  #count(version: Contribution, sign: 1 | -1): void {
    const namespace = namespaceOf(version.member);
    const total = this.#byNamespace.get(namespace) ?? {
      httpsRules: 0,
      httpRules: 0,
      targetGroups: new Map<string, number>(),
      certificates: new Map<string, number>(),
    };
    this.#byNamespace.set(namespace, total);
    const use = useOf(version);
    total.httpsRules += sign * use.httpsRules;
    total.httpRules += sign * use.httpRules;
    for (const measure of ["targetGroups", "certificates"] as const) {
      for (const item of use[measure]) {
        const times = (total[measure].get(item) ?? 0) + sign;
        if (times > 0) total[measure].set(item, times);
        else total[measure].delete(item);
      }
    }
    if (redirectsToHttps(version)) this.#redirecting += sign;
  }
}

/**
 * Takes the candidates in order, and refuses each that would raise its namespace's use past a cap. A version that raises
 * nothing always fits, so a namespace that is over a lowered cap can still edit.
 */
export function overCaps(
  inForce: Versions,
  candidates: readonly Contribution[],
  context: Context,
): Diagnostic[] {
  const capped = capsOf(context.stack);
  if (capped.length === 0 || context.ignoresTenantLimits) return [];
  const usage = new Usage(inForce, context);
  return candidates.flatMap((candidate) => {
    // A full cap must not block a renewal. Challenges have a limit of their own, and use only spare quota.
    if (candidate.isChallenge) return [];
    const namespace = namespaceOf(candidate.member);
    const before = inForce.get(candidate.member);
    const countsBefore = capped.map(({ measure }) => usage.of(namespace, measure));
    usage.replace(before, candidate);
    const errors = capped.flatMap(({ measure, caps }, at) => {
      const cap = caps.get(namespace);
      const count = usage.of(namespace, measure);
      const room = (cap?.most ?? Infinity) * (candidate.untightened ? ROOM_FOR_GUARDS : 1);
      if (!cap || count <= Math.max(room, countsBefore[at] ?? 0)) return [];
      const claim = `With this version, namespace ${namespace} would have ${count}`;
      return errorOn(candidate.member, problemOf(claim, measure, cap, context), context);
    });
    if (errors.length > 0) usage.replace(candidate, before);
    return errors;
  });
}

/**
 * Host ownership adds rules that no version has, and one wide route can need some for every host on the ALB. They are capped
 * apart from a namespace's own rules, because another namespace's edit can raise their number.
 */
export function overCapOfAddedRules(
  merged: Merged,
  edits: readonly Contribution[],
  before: () => Merged | undefined,
  context: Context,
): Diagnostic[] {
  const { caps } = capsOf(context.stack).find(({ measure }) => measure === "rules") ?? {};
  if (!caps || !merged.hosts?.isEnforced || context.ignoresTenantLimits) return [];
  return edits.flatMap(({ member, isChallenge, untightened }) => {
    const namespace = namespaceOf(member);
    const addedIn = (it: Merged | undefined): number =>
      sumBy(it?.listeners ?? [], (listener) => routesOn(listener).addedRules?.get(namespace) ?? 0);
    const cap = caps.get(namespace);
    const count = addedIn(merged);
    if (!cap || isChallenge || untightened || count <= cap.most || count <= addedIn(before())) return [];
    const claim = `To keep hosts with their owners, this version would make namespace ${namespace} need ${count} extra`;
    const fix = "Give each rule an exact host, serve / on each host, or ask an operator to raise the cap.";
    return errorOn(member, { ...problemOf(claim, "rules", cap, context), fix }, context);
  });
}

/** Tells each member of a namespace that is over a cap, as it is when the cap is lowered. */
export function capWarnings(inForce: Versions, context: Context): Diagnostic[] {
  const capped = capsOf(context.stack);
  if (capped.length === 0) return [];
  const usage = new Usage(inForce, context);
  return [...inForce.keys()].flatMap((member) =>
    capped.flatMap(({ measure, caps }) => {
      const namespace = namespaceOf(member);
      const cap = caps.get(namespace);
      const count = usage.of(namespace, measure);
      if (!cap || count <= cap.most) return [];
      return diagnose(context.words.kind, "warning", member, {
        ...problemOf(`Namespace ${namespace} has ${count}`, measure, cap, context),
        effect: "They keep serving, but an edit that adds one is refused.",
      });
    }),
  );
}

function problemOf(
  claim: string,
  measure: Measure,
  { most, origin }: Cap,
  { stack, words }: Context,
): Problem {
  return {
    code: "NamespaceCapExceeded",
    field: words.fieldOf("spec"),
    message: `${claim} ${NOUNS[measure]} in group ${stack.id}, and ${origin} allows ${most}.`,
    fix: "Use fewer in this namespace, or ask an operator to raise the cap.",
  };
}
