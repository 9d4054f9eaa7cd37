// A pause freezes the ALB, so that a person can change it by hand. An annotation or a tag on the ALB asks for one.
import {
  describeMember,
  kindOfMember,
  PAUSED,
  sourceOfStack,
  sourcesFor,
  type Hold,
  type MemberId,
  type Tags,
} from "@albedo/model";
import { servingLoadBalancers } from "../../cache/discovery.ts";
import type { AwsReader } from "../../cache/snapshot.ts";
import { elbTags } from "../../cache/tags.ts";
import type { PlanInput } from "../input.ts";
import type { PolicyResult } from "../policy.ts";
import { holdsOfChangedAttachment, withdrawnOffer } from "./consent.ts";

/** No watch reports that a tag has been taken off. */
const TAG_POLL_MS = 15_000;
const EFFECT = "Targets still follow pods; nothing else is written or deleted.";

export interface Pause extends PolicyResult {
  /** Why the whole stack is paused, if it is. */
  readonly reason?: string;
  /** One for each member that stays as the record has it. */
  readonly holds: readonly Hold[];
}

/** The ALB's tags count as read no earlier than `tagsSince`. */
export function pauseOf(
  input: PlanInput,
  aws: AwsReader,
  served: ReadonlySet<MemberId>,
  tagsSince: number,
): Pause {
  const { members, source, parent, challenges = [] } = input.stack;
  const everyone = new Set([...members.map(({ id }) => id), ...challenges.map(({ askedBy }) => askedBy)]);
  const pausing = (reason: string): Pause => ({
    reason,
    holds: [...everyone].map((id) => ({ ingress: id, message: reason })),
  });
  if (input.recordProblem !== undefined) return pausing(input.recordProblem);
  if (input.asRecorded) return pausing("This plan only compares.");
  const successor = input.record?.handedOverTo;
  if (successor !== undefined && !sourcesFor(input.settings).includes(sourceOfStack(successor)))
    return pausing(
      `This ALB is moving to ${describeMember(successor)}, but Gateways are switched off. ${EFFECT} Switch them on to finish the move.`,
    );

  const withdrawn = withdrawnOffer(aws.owned);
  if (withdrawn) return { ...pausing(withdrawn), timers: [{ until: input.now + TAG_POLL_MS }] };

  const asking = members.filter(({ requests }) => requests.pause);
  const isUnanimous = asking.length === members.length && served.size === 0;
  const pauser = asking.find(({ id, limits }) =>
    parent === undefined ? !limits?.settings && (isUnanimous || served.has(id)) : id === parent,
  );
  if (pauser)
    return pausing(
      `The annotation ${PAUSED} on ${parent === undefined ? pauser.id : describeMember(parent)} pauses this ALB. ${EFFECT} Remove it to resume.`,
    );

  const tagged = servingLoadBalancers(aws.owned).find(({ handle }) =>
    [tagsSince, aws.startedAt - TAG_POLL_MS].every((since) =>
      hasPauseTag(aws.require(elbTags, handle, since)),
    ),
  );
  if (tagged) {
    const reason = `The tag ${PAUSED} on ${tagged.name} pauses this ALB. ${EFFECT} Remove it to resume.`;
    return { ...pausing(reason), timers: [{ until: input.now + TAG_POLL_MS }] };
  }

  const changed = holdsOfChangedAttachment(input);
  if (changed.length > 0) return { holds: changed };

  // A member that the ALB does not serve may not pause it. It is kept out, or else joining would give it that right.
  // A member that may not change the ALB for others pauses only itself.
  const holds = asking.flatMap(({ id, state, limits }) => {
    const kind = kindOfMember(id, source.words.kind);
    const cause = limits?.settings ? `, because of ${limits.settings.origin}` : "";
    const message = served.has(id)
      ? `The annotation ${PAUSED} pauses only this ${kind}${cause}. Remove it to resume.`
      : `The annotation ${PAUSED} keeps this ${kind} from being added to its ALB. Remove it to go ahead.`;
    return state === "active" ? [{ ingress: id, message }] : [];
  });
  return { holds };
}

export function hasPauseTag({ [PAUSED]: value }: Tags): boolean {
  return value !== undefined && !/^\s*(0|f|false|no|off)\s*$/i.test(value);
}
