// Kubernetes conditions, as the Gateway API uses them.

import { union } from "es-toolkit";
import { describeMember } from "../../../spec/member.ts";
import { formatDiagnostic, type Problem } from "../../../spec/diagnostic.ts";
import { visible } from "../../../spec/text.ts";

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason: string;
  readonly message: string;
  readonly observedGeneration?: number;
  readonly lastTransitionTime?: string;
}

export type Conditions = readonly Condition[] | undefined;

/** The types that Albedo writes. It keeps the conditions of any other type. */
const OWN_TYPES = new Set(["Accepted", "Programmed", "ResolvedRefs", "Conflicted", "PartiallyInvalid"]);
const LONGEST_MESSAGE = 4096;
const MOST_MESSAGES = 5;

export function condition(
  type: string,
  isTrue: boolean,
  reason: string,
  messages: string | readonly string[],
): Condition {
  const all = [messages].flat();
  const more = all.length > MOST_MESSAGES ? ` There are ${all.length - MOST_MESSAGES} more.` : "";
  const message = visible(all.slice(0, MOST_MESSAGES).join(" ") + more).slice(0, LONGEST_MESSAGE);
  return { type, status: isTrue ? "True" : "False", reason, message };
}

export function messageOf(id: string, problem: Problem): string {
  return formatDiagnostic({
    ...problem,
    severity: "error",
    ingress: id,
    object: problem.object ?? describeMember(id),
  });
}

/** True if there is no problem. Otherwise the first problem's code is the reason. */
export function resolvedRefs(id: string, problems: readonly Problem[]): Condition {
  const messages = problems.map((problem) => messageOf(id, problem));
  return condition(
    "ResolvedRefs",
    !problems[0],
    problems[0]?.code ?? "ResolvedRefs",
    messages[0] ? messages : "All references are resolved.",
  );
}

export function findCondition(conditions: Conditions, type: string): Condition | undefined {
  return conditions?.find((it) => it.type === type);
}

/** No controller has judged the object yet. */
export function unknown(type: string, message: string): Condition {
  return { type, status: "Unknown", reason: "Pending", message };
}

export function isOwnCondition({ type }: Condition): boolean {
  return OWN_TYPES.has(type);
}

/** The conditions to store. `now` is the time of those whose status changes, in the API server's format. */
export function updated(
  before: Conditions,
  wanted: readonly Condition[],
  generation: number,
  now: string,
): Condition[] {
  const own = wanted.map((it) => {
    const old = findCondition(before, it.type);
    const lastTransitionTime = (old?.status === it.status && old.lastTransitionTime) || now;
    return { observedGeneration: generation, ...it, lastTransitionTime };
  });
  // Each condition keeps its position, or two controllers could reorder the list for ever.
  const inPlace = (before ?? []).flatMap((old) =>
    isOwnCondition(old) ? (findCondition(own, old.type) ?? []) : old,
  );
  return union(inPlace, own);
}
