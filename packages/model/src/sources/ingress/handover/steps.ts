// The next step of a group's move. It follows from the request and the lock alone, so a move can be interrupted at any point.
import type { LockState } from "../../../spec/lock.ts";
import { keyOf } from "../../../spec/objects.ts";
import { hasFinalizer } from "../finalizers.ts";
import type { Group } from "../groups.ts";
import { managerOf, type LockFacts } from "./manager.ts";
import type { MoveProgress, MoveRequest } from "./request.ts";

export interface LbcEvent {
  readonly reason: string;
  readonly message: string;
  /** When it last happened, in milliseconds since the epoch. */
  readonly at: number;
}

export interface MoveFacts extends LockFacts {
  readonly group: Group;
  /** The request is for a Gateway that exists. `group` is then empty, and there is never a lock. */
  readonly isGateway?: boolean;
  readonly besideLbc: boolean;
  readonly now: number;
  /** How long AWS's reads may trail its writes. */
  readonly settleMs: number;
  /** When this process became the leader. */
  readonly leadsSince: number;
  /** Since when its passes over the group have found nothing to do. If this is undefined, `failures` may say why. */
  readonly convergedAt: number | undefined;
  readonly failures: readonly string[];
  readonly isPaused: boolean;
  /** The group had members in this process's last pass over it. */
  readonly hadMembers: boolean;
  /** These two cost calls, so they are absent until a step `needs` them. */
  readonly obstacles?: readonly string[];
  readonly events?: readonly LbcEvent[];
  /** Why the Events could not be listed. `events` is then empty. */
  readonly eventsError?: string;
}

/** The controller carries out the fields in this order. */
export interface MoveStep {
  readonly needs?: "obstacles" | "events";
  readonly progress?: MoveProgress;
  /** Removes Albedo's finalizers. With `ifUnchanged`, the move starts over if a member has been edited meanwhile. */
  readonly removesFinalizers?: "always" | "ifUnchanged";
  readonly lock?: LockState | "deleted";
  readonly deletesRecord?: boolean;
  readonly deletesRequest?: boolean;
  /** The text for the members' status. Each new text is an edit of those Ingresses, which wakes LBC. */
  readonly wakeUp?: string;
  /** Albedo must not write to the group, whatever its lock says. */
  readonly staysAway?: boolean;
  /** When to look again. */
  readonly nextAt?: number;
}

const ADOPTING = "Albedo is taking the group over.";
const RELEASING = "Releasing the lock, and waiting for LBC to deploy the group, which deletes the lock.";
const POLL_MS = 2000;
/** Kubernetes can hold a repeated Event back for five minutes. */
const PROOF_DEADLINE_MS = 10 * 60_000;

export function nextMoveStep(request: MoveRequest | undefined, facts: MoveFacts): MoveStep {
  const { group, besideLbc } = facts;
  if (group.members.length === 0 && !facts.isGateway)
    return request && hasOutlivedGroup(request, facts) ? { deletesRequest: true } : {};
  if (!request || request.progress?.stage === "refused") return isAbandoned(facts) ? { lock: "deleted" } : {};
  if (request.progress?.stage === "standing") return besideLbc ? endOfStanding(request, facts) : {};
  return request.to === "albedo" ? toAlbedo(request, facts) : toLbc(request, facts);
}

/** Such a request would move a later group of the same name. */
function hasOutlivedGroup({ progress }: MoveRequest, facts: MoveFacts): boolean {
  const { besideLbc, hadMembers, lock, isEmpty } = facts;
  if (progress?.stage === "standing" && !besideLbc) return false;
  // A group that has resources, and never had a member here, may be served by an installation that watches another namespace.
  return hadMembers || (isEmpty && !lock);
}

function toAlbedo(request: MoveRequest, facts: MoveFacts): MoveStep {
  const { group, lock, besideLbc, obstacles, now } = facts;
  // Without LBC beside it, Albedo holds LBC's Lease, so the lock needs no proof.
  if (!besideLbc || managerOf(group, facts) === "albedo") return adopt(request, facts);
  if (lock?.state === "released") {
    return refuse(facts, [
      `LBC has yet to delete the lock ${lock.handle} of an earlier move. If LBC cannot deploy the group, fix the cause that its Events name, ` +
        "or take that security group off the ALB and delete it.",
    ]);
  }
  if (lock && request.progress?.stage === "adopting") return { lock: "held" };
  if (lock && request.progress) return prove(request, request.progress, lock.handle, facts);
  if (!obstacles) return { needs: "obstacles" };
  if (obstacles.length > 0) return refuse(facts, obstacles);
  const messages = ["Locked the group against LBC. Waiting until every read of AWS shows the lock."];
  return { progress: { stage: "proving", since: now, messages }, lock: "pending" };
}

/** LBC runs one pass of a group at a time. So once a pass has failed on the lock, no earlier pass can still be writing. */
function prove(
  { isUnproven }: MoveRequest,
  progress: MoveProgress,
  lockId: string,
  facts: MoveFacts,
): MoveStep {
  const { group, events, now, settleMs } = facts;
  // Before this time, a pass of LBC's may miss the lock although an earlier pass saw it.
  const visibleAt = progress.since + settleMs;
  if (now < visibleAt) return { nextAt: visibleAt };
  const adopting: MoveStep = {
    progress: { stage: "adopting", since: now, messages: [ADOPTING] },
    lock: "held",
  };
  // LBC posts Events only on the members in its class.
  if (!group.members.some(({ state, inAlbedoClass }) => state === "active" && !inAlbedoClass))
    return adopting;
  if (!events) return { needs: "events" };

  const recent = events.filter(({ at }) => at >= visibleAt);
  if (recent.some(({ reason, message }) => reason === "FailedDeployModel" && message.includes(lockId)))
    return adopting;
  const unbuilt = recent.find(({ reason }) => reason === "FailedBuildModel");
  if (unbuilt && isUnproven) return adopting;
  if (unbuilt)
    return refuse(facts, [
      `LBC cannot build this group, so it never meets the lock. Fix that, or pass --unproven. LBC says: ${unbuilt.message}`,
    ]);
  if (now >= visibleAt + PROOF_DEADLINE_MS)
    return refuse(facts, [
      unreadEvents(facts)[0] ??
        "In ten minutes LBC did not report that the lock stops it. Check that LBC runs with the same cluster name and VPC, and run albedo doctor.",
    ]);
  const messages = [
    "Waiting for LBC to report that the lock stops it. If LBC has posted many Events on this group lately, that takes up to five minutes.",
    ...unreadEvents(facts),
  ];
  return wakeLbc({ ...progress, messages }, visibleAt, facts);
}

function unreadEvents({ eventsError }: MoveFacts): string[] {
  return eventsError
    ? [`Albedo cannot read LBC's Events. Run albedo doctor to check its RBAC. The cause: ${eventsError}`]
    : [];
}

/** The group's own pass adds the finalizers and attaches the lock. A paused ALB gets the lock when the pause ends. */
function adopt({ progress }: MoveRequest, facts: MoveFacts): MoveStep {
  const { lock, isEmpty, convergedAt, isPaused, failures, besideLbc, now } = facts;
  const isSettled = convergedAt !== undefined || (isPaused && failures.length === 0);
  const isDone = progress?.stage === "adopting" && isSettled && (lock?.state === "held" || isEmpty);
  if (isDone) return besideLbc ? { deletesRequest: true } : stand(facts, "The group is locked against LBC.");
  const since = progress?.stage === "adopting" ? progress.since : now;
  return { progress: { stage: "adopting", since, messages: [ADOPTING, ...failures] }, nextAt: now + POLL_MS };
}

function toLbc({ progress }: MoveRequest, facts: MoveFacts): MoveStep {
  const { group, lock, besideLbc, obstacles, leadsSince, convergedAt, now, settleMs } = facts;
  const isReleasing = progress?.stage === "releasing";
  if (besideLbc && (managerOf(group, facts) === "lbc" || (isReleasing && !lock)))
    return afterRelease(progress, facts);

  // LBC must not read the priorities from before the renumbering, which a crash or a lost reply can put long after the
  // start of this stage. And after a crash, a read may not show the release yet.
  const quietSince = isReleasing ? 0 : (convergedAt ?? leadsSince);
  const settledAt = progress ? Math.max(progress.since, quietSince) + settleMs : now;
  if (now < settledAt) return { nextAt: settledAt, staysAway: isReleasing };
  if (!obstacles) return { needs: "obstacles" };
  if (obstacles.length > 0) return refuse(facts, obstacles);
  if (!progress) {
    const messages = ["Numbering the rules as LBC does, and waiting until every read of AWS shows that."];
    return { progress: { stage: "renumbering", since: now, messages }, nextAt: now + settleMs };
  }
  // The last pass failed although nothing is left to do, so a write may have only just taken effect.
  if (!isReleasing && convergedAt === undefined) return { nextAt: now + settleMs };
  if (!besideLbc) return stand(facts, `The ${facts.isGateway ? "Gateway" : "group"} is ready for LBC.`);
  return {
    progress: { stage: "releasing", since: now, messages: [RELEASING] },
    removesFinalizers: "ifUnchanged",
    lock: "released",
  };
}

/** The progress of a move to LBC after Albedo has failed to remove a finalizer, as it does while LBC's webhooks are down. */
export function startingOver(cause: string, now: number): MoveProgress {
  const message = `Albedo could not remove its finalizers, so it keeps the lock and will try again. The cause: ${cause}`;
  return { stage: "renumbering", since: now, messages: [message] };
}

function afterRelease(progress: MoveProgress | undefined, facts: MoveFacts): MoveStep {
  const { lock, events, now } = facts;
  const forgets = { removesFinalizers: "always", deletesRecord: true, staysAway: true } as const;
  if (!lock) return { ...forgets, deletesRequest: true };
  if (lock.state === "pending") return isAbandoned(facts) ? { lock: "deleted" } : refuse(facts, []);
  if (!events) return { needs: "events" };
  const since = progress?.stage === "releasing" ? progress.since : now;
  const failures = events.filter(({ at, message }) => at >= since && !message.includes(lock.handle));
  const messages = [
    RELEASING,
    ...failures.slice(-1).map(({ message }) => `LBC says: ${message}`),
    ...unreadEvents(facts),
  ];
  return { ...forgets, ...wakeLbc({ stage: "releasing", since, messages }, since, facts) };
}

/** Albedo now runs beside LBC, so the lock decides whose the group is. */
function endOfStanding({ to }: MoveRequest, { lock }: MoveFacts): MoveStep {
  return { deletesRecord: to === "lbc" && !lock, deletesRequest: true };
}

/** LBC's own retries can be 1,000 s apart, so it is woken again and again. */
function wakeLbc(progress: MoveProgress, since: number, { now, settleMs }: MoveFacts): MoveStep {
  const times = 1 + Math.floor((now - since) / Math.max(settleMs, POLL_MS));
  return { progress, wakeUp: `${progress.messages[0]} This is try ${times}.`, nextAt: now + POLL_MS };
}

function stand({ now }: MoveFacts, message: string): MoveStep {
  return { progress: { stage: "standing", since: now, messages: [message] } };
}

/** A pending lock is deleted with the refusal, unless that would let LBC delete a member's rules. */
function refuse(facts: MoveFacts, reasons: readonly string[]): MoveStep {
  const { lock, group, now } = facts;
  const left = lock?.state === "pending" ? membersThatLeftLbc(group) : [];
  const kept = left.map(
    (key) =>
      `Ingress ${key} has left LBC's class, so the lock stays, and neither controller changes the ALB. Put that class back, or finish the move to Albedo.`,
  );
  return {
    progress: { stage: "refused", since: now, messages: [...reasons, ...kept] },
    lock: isAbandoned(facts) ? "deleted" : undefined,
  };
}

function isAbandoned(facts: MoveFacts): boolean {
  const { lock, group, besideLbc } = facts;
  const isPending = besideLbc && lock?.state === "pending" && managerOf(group, facts) === "lbc";
  return isPending && membersThatLeftLbc(group).length === 0;
}

function membersThatLeftLbc({ id, members }: Group): string[] {
  return members.flatMap(({ ingress, inAlbedoClass }) =>
    inAlbedoClass && hasFinalizer(ingress, "lbc", id) ? [keyOf(ingress)] : [],
  );
}
