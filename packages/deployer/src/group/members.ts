// What one plan means for each member: whether it needs the finalizer, has work left, gets the hostname, or may go.
import { addressOf, type Plan, type Step } from "@albedo/engine";
import { keyOf, unique, type Group, type IngressKey } from "@albedo/model";
import { keptLoadBalancer } from "../kinds/load-balancer.ts";
import { publishable } from "../safety/publishing.ts";
import type { Timers } from "../safety/timers.ts";
import { isGuarding, isRouting } from "../safety/traffic.ts";
import type { Changes } from "./changes.ts";
import { servedIngresses, type Draft } from "./draft.ts";

export interface MemberStates {
  /** They have, or are about to get, something in AWS, and so need the finalizer. */
  readonly owning: readonly IngressKey[];
  /** Their new backends wait for their targets to be healthy. */
  readonly staged: readonly IngressKey[];
  /** Their status may name the ALB. */
  readonly publishable: readonly IngressKey[];
  /** They are leaving, and nothing of theirs is left. */
  readonly releasable: readonly IngressKey[];
  /** Work is left for them. A sibling's trouble does not put a member here. */
  readonly pending: readonly IngressKey[];
}

interface Progress {
  readonly group: Group;
  readonly changes: Changes;
  readonly staged: readonly IngressKey[];
  /** The steps for replaced ALBs. */
  readonly replaced: readonly Plan[];
  /** The addresses of the resources whose last write AWS refused. */
  readonly refused: ReadonlySet<string>;
  /** Something may exist that the listings do not show yet. */
  readonly mayHaveUnseen: boolean;
  readonly timers: Timers;
}

export async function memberStates(draft: Draft, progress: Progress): Promise<MemberStates> {
  const { build, spec, plan, stack } = draft;
  const { group, changes, staged, timers } = progress;
  const current = keptLoadBalancer(plan, stack.owned);
  const isActive = current?.state.startsWith("active") ?? false;
  const served = servedIngresses({ group }, build);
  const everyone = group.members.map(({ ingress }) => keyOf(ingress));
  const released = everyone.filter((key) => build.verdicts.get(key) === "released");
  const steps = [plan, ...progress.replaced].flatMap((it) => it.steps);

  // A guard that AWS refuses keeps back the hostname of the member that names it, but not its siblings' for ever.
  const guards = plan.steps.filter(isGuarding);
  const isGuarded = (key: IngressKey): boolean =>
    !stack.unread.some(isGuarding) &&
    guards.every((step) => progress.refused.has(addressOf(step)) && !changes.causesOf(step).includes(key));
  const canPublish = current && spec && isActive && ![...plan.steps, ...stack.unread].some(isRouting);
  const named = canPublish
    ? await publishable(current, served, { ...draft, spec }, { isGuarded, staged }, timers)
    : [];

  const isInTheWay = (key: IngressKey, step: Step): boolean => {
    if (isRouting(step)) {
      const causes = changes.causesOf(step);
      return causes.length === 0 || causes.some((cause) => !changes.members.has(cause));
    }
    const isIts = step.askedBy.length === 0 || step.askedBy.includes(key);
    return step.action === "delete" && (build.intent === "remove" || (step.kind === "TargetGroup" && isIts));
  };
  const canRelease = !stack.unread.some(isRouting) && (spec !== undefined || !progress.mayHaveUnseen);

  const isElsewhere = served.filter(
    ({ published }) => !published.some((it) => it.hostname === current?.hostname),
  );
  const isNamed = new Set(named);
  return {
    owning: served.map(keyOf),
    staged,
    publishable: named,
    releasable: canRelease ? released.filter((key) => !steps.some((step) => isInTheWay(key, step))) : [],
    pending: unique([
      ...(isActive ? [] : everyone),
      ...steps.flatMap((step) => (step.action === "delete" ? [] : changes.causesOf(step))),
      ...staged,
      ...isElsewhere.map(keyOf).filter((key) => !isNamed.has(key)),
      ...released,
    ]),
  };
}
