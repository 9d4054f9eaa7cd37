// A version that AWS refuses would block its siblings' steps, so its member goes back to its previous one.
import { equal, type Outcome, type Step } from "@albedo/engine";
import type { Contribution, IngressKey } from "@albedo/model";
import { AwsError } from "../aws/errors.ts";
import type { GroupRecord } from "../group/record.ts";

export interface Refusal {
  readonly version: Contribution | undefined;
  readonly message: string;
  /** When the version is tried again: what AWS lacked may have been provided. */
  readonly until: number;
  readonly times: number;
}

/** The kinds that other steps wait for. A failed attribute or tag blocks nothing, and is simply retried. */
const BLOCKING_KINDS = new Set([
  "SecurityGroupRules",
  "LoadBalancer",
  "TargetGroup",
  "Listener",
  "Certificates",
  "Routes",
]);
/** These say that the cache was wrong, not the version. */
const STALE = /^(Rule|Listener|LoadBalancer)NotFound$|^PriorityInUse$|^DuplicateListener$|^InvalidPermission/;
const FIRST_RETRY_MS = 5000;
const SLOWEST_RETRY_MS = 5 * 60_000;

export function isBlocking({ kind, action }: Pick<Step, "kind"> & Partial<Step>): boolean {
  return BLOCKING_KINDS.has(kind) && action !== "delete";
}

function isRefusal(error: Error): boolean {
  return !(error instanceof AwsError) || (error.refused && !error.denied && !STALE.test(error.code));
}

/** Kept in memory: after a restart, trying once more finds it out again. */
export class Refusals {
  readonly #byGroup = new Map<string, Map<IngressKey, Refusal>>();

  of(groupId: string): ReadonlyMap<IngressKey, Refusal> {
    return this.#byGroup.get(groupId) ?? new Map();
  }

  /** Returns the outcomes, each failure narrowed to the members whose change caused it. */
  note(groupId: string, record: GroupRecord | undefined, outcomes: readonly Outcome[]): Outcome[] {
    const { accepted = {}, previous = {}, newcomers = [] } = record ?? {};
    const isChanging = (key: IngressKey): boolean => Object.hasOwn(previous, key) || newcomers.includes(key);
    const now = Date.now();
    const known = new Map([...this.of(groupId)].filter(([, { until }]) => until + SLOWEST_RETRY_MS > now));

    const narrowed = outcomes.map((outcome): Outcome => {
      if (outcome.status !== "failed") return outcome;
      const { step, error } = outcome;
      const declarers = step.askedBy.filter((key) => declares(accepted[key], step));
      const changers = step.askedBy.filter(
        (key) => isBlocking(step) && isChanging(key) && mayCause(step, previous[key], accepted[key]),
      );
      const suspects = changers.length > 0 ? changers : declarers;
      if (suspects.length === 0) return outcome;
      // With nothing else to serve, there is nothing to go back to.
      const hasFallback = Object.keys(accepted).some(
        (key) => !newcomers.includes(key) || !suspects.includes(key),
      );
      const refused = isRefusal(error) && hasFallback ? changers : [];
      for (const [turn, key] of refused.entries()) {
        const last = known.get(key);
        const times = last && equal(last.version, accepted[key]) ? last.times + 1 : 1;
        // Several suspects come back one by one, so that the innocent get through.
        const delay =
          suspects.length > 1 ? FIRST_RETRY_MS * (1 + turn / 2) : FIRST_RETRY_MS * 2 ** (times - 1);
        known.set(key, {
          version: accepted[key],
          message: error.message,
          until: now + Math.min(SLOWEST_RETRY_MS, delay),
          times,
        });
      }
      return { ...outcome, step: { ...step, askedBy: suspects } };
    });
    if (known.size > 0) this.#byGroup.set(groupId, known);
    else this.#byGroup.delete(groupId);
    return narrowed;
  }
}

/** Every member asks for what the group shares, but an edit of paths or backends alone changes none of it. */
function mayCause({ kind }: Step, before?: Contribution, after?: Contribution): boolean {
  const shared = (it?: Contribution): unknown => [it?.claims, it?.overrides, it?.ports, it?.defaultBackend];
  return kind === "Routes" || kind === "TargetGroup" || !equal(shared(before), shared(after));
}

/** Whether the member's annotations name a key or a value that the step sets. */
function declares(version: Contribution | undefined, { changes }: Step): boolean {
  const claims = Object.values(version?.claims ?? {}).join("\n");
  return changes.some(
    ({ field, after }) =>
      claims.includes(field) ||
      (typeof after === "string" && after.startsWith("arn:") && claims.includes(after)),
  );
}
