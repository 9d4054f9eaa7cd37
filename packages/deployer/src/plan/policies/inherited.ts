// Inherited values date from before a takeover: either no member declares them, or LBC sent them with stray commas,
// quotes or spaces that Albedo removes.
// Changing one needs approval.
import { addressOf, keepSteps, type Desired, type Live, type Plan, type Step } from "@albedo/engine";
import { isTidiedFrom, tokenFor, type Hold, type Words } from "@albedo/model";
import { hasTrait, kindOf } from "../../kinds/index.ts";
import type { Reset } from "../../kinds/reset.ts";
import type { StackRecord } from "../../record/record.ts";
import type { PlanContext } from "../input.ts";
import { hasApproved, holdForApproval } from "../policy.ts";
import { isTakingOver } from "./takeover.ts";

type Inherited = StackRecord["inherited"];

interface Sides {
  readonly desired: readonly Desired[];
  readonly live: readonly Live[];
  readonly isComplete: boolean;
}

const LISTED = 20;

/**
 * Takes the resets that lack approval out of the plan, so that the rest converges as if they were not there.
 * Each member answers only for the resources that it asked for.
 */
export function holdInherited(
  context: PlanContext,
  plan: Plan,
  sides: Sides,
): { readonly plan: Plan; readonly holds: readonly Hold[]; readonly inherited: Inherited } {
  // A takeover that is held as a whole needs no second approval.
  const resets = isTakingOver(context)
    ? []
    : plan.steps.filter((step) => canInherit(step) && (step.input as Partial<Reset>).isInherited);
  const requests = context.stack.members.flatMap((member) => {
    const own = resets.filter(({ askedBy }) => askedBy.includes(member.id));
    return own.length > 0 ? [{ member, own, token: tokenOf(own) }] : [];
  });
  const approved = requests.filter(({ member, token }) => hasApproved(context, member, token));
  const held = resets.filter((step) => !approved.some(({ own }) => own.includes(step)));
  const holds = requests.flatMap(({ member, own }) => {
    const left = own.filter((step) => held.includes(step));
    return left.length > 0
      ? [
          holdForApproval(context, member.id, {
            token: tokenOf(left),
            reason: explain(left, context.stack.source.words),
          }),
        ]
      : [];
  });
  return {
    plan: keepSteps(plan, (step) => !held.includes(step)),
    holds,
    inherited: toRecord(plan, sides, context.recorded.inherited, held),
  };
}

// An approved key leaves the record before it is written, so a reset that fails is retried like any drift.
function toRecord({ deferred }: Plan, sides: Sides, recorded: Inherited, held: readonly Step[]): Inherited {
  const live = new Set(sides.live.map(addressOf));
  const kept = Object.entries(recorded).filter(([address]) => !sides.isComplete || live.has(address));
  const seen = sides.desired
    .filter(canInherit)
    .map(addressOf)
    .filter((address) => !deferred.includes(address))
    .map((address) => [address, held.filter((step) => addressOf(step) === address).flatMap(keysOf)] as const);
  return Object.fromEntries([...kept, ...seen]);
}

function canInherit(subject: { readonly kind: string }): boolean {
  return hasTrait(subject, "inheritsValues");
}

function keysOf({ changes }: Step): string[] {
  return changes.map(({ field }) => field);
}

function tokenOf(resets: readonly Step[]): string {
  return tokenFor(
    ...resets.map((step) => JSON.stringify([(step.input as Reset).resource, step.changes])).toSorted(),
  );
}

function explain(resets: readonly Step[], { inherited: words }: Words): string {
  const found = resets.flatMap((step) => {
    const { id, changes } = step;
    const name = kindOf(step)?.partOf;
    const subject = name === id ? name : `${name} ${id}`;
    return changes.map(({ field, before, after }) => {
      const isTidied = isTidiedFrom(String(after), String(before));
      const text = isTidied
        ? `${field} on ${subject} from ${JSON.stringify(before)} to ${JSON.stringify(after)}`
        : `${field}=${String(before)} on ${subject} (default ${JSON.stringify(after)})`;
      return { text, isTidied, isOfRule: hasTrait(step, "holdsRules") };
    });
  });
  const listed = (some: typeof found): string =>
    some
      .slice(0, LISTED)
      .map(({ text }) => text)
      .join(", ") + (some.length > LISTED ? `, and ${some.length - LISTED} more` : "");
  const undeclared = found.filter(({ isTidied }) => !isTidied);
  const tidied = found.filter(({ isTidied }) => isTidied);
  return [
    undeclared.length > 0 &&
      `These attributes were already set when Albedo took over, and no ${words.declarer} declares them, so they would be reset: ` +
        `${listed(undeclared)}. ` +
        `To keep one, declare it in ${words.attributes}, or name it in albedo.ingress/unmanaged-attributes.`,
    undeclared.some(({ isOfRule }) => isOfRule) && `To keep a rule's stickiness, ${words.keepStickiness}.`,
    tidied.length > 0 &&
      "When Albedo took over, AWS had these values with a trailing comma, quotes, spaces or leading zeros. " +
        `Albedo reads ${words.declared} without those, so it would change ${listed(tidied)}.`,
    tidied.some(({ isOfRule }) => !isOfRule) && words.keepPunctuation,
  ]
    .filter(Boolean)
    .join(" ");
}
