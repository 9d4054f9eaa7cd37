// Keeps requests on the backends that serve them now, behind the guards of the new version.
// Staging does this for a few rules while a new backend is not healthy yet, and a replaced ALB does it for all its rules.
import {
  keyOfConditions,
  overlapsWith,
  reachesOverlap,
  reachOf,
  stricterAuthentication,
  withinSourceLimits,
  type Action,
  type Authentication,
  type ListenerSpec,
  type MemberId,
  type RuleSpec,
} from "@albedo/model";
import type { AttachedListener } from "../cache/attached.ts";
import type { OwnedResources } from "../cache/discovery.ts";
import type { LoadBalancer } from "../cache/inventory.ts";
import type { Listener } from "../cache/listeners.ts";
import type { AwsReader } from "../cache/snapshot.ts";
import { attachedListener, rulesOn, usedListeners } from "../kinds/attached.ts";
import { actionsKey } from "../rules/canonical.ts";
import { fromWireCondition, fromWireRule, type Routed } from "../rules/from-wire.ts";
import {
  forwardsOf,
  matchesNothing,
  toWireAction,
  toWireTransform,
  type RuleContent,
} from "../rules/wire.ts";
import type { PlanContext } from "./input.ts";

export interface OldRule extends Routed {
  readonly key: string;
  /** The ARNs of the target groups that it forwards to. */
  readonly targetGroups: readonly string[];
  readonly owners: () => readonly MemberId[];
  /** If it stands for an attached listener's default action and later rules: the conditions of those that forward. */
  readonly forwardedByOwner?: readonly Routed["conditions"][];
}

export interface OldListener {
  readonly port: number;
  readonly protocol: string;
  readonly live: Listener;
  /** In order of evaluation, with the default action last. Rules that match no request are left out. */
  readonly rules: readonly OldRule[];
  /** Merged rules are listed by their parts. Rules that share no request may then be in another order than the spec's. */
  readonly isCompacted?: boolean;
}

/** A rule of a spec. The default action is one with no conditions. */
export type Wanted = Omit<RuleSpec, "tags"> & Partial<Pick<RuleSpec, "tags">>;

interface Part extends Wanted {
  readonly old: OldRule;
}

export interface OldAnswers {
  /** The parts of the wanted rule's requests, each with the answer that it gets now. */
  readonly parts: readonly Part[];
  /** False if some of its requests are missing from `parts`, because no ALB conditions describe them. */
  readonly isExact: boolean;
}

/** Comparing more pairs of rules than this would hold up the event loop. No ALB within AWS's usual quotas has as many. */
const MOST_PAIRS = 50_000;

/** `targetGroupId` gives the id under which the spec wants a live target group. Unread listeners are left out. */
export function oldListenersOf(
  { owners, adoption }: PlanContext,
  aws: AwsReader,
  loadBalancer: string,
  targetGroupId: (arn: string) => string | undefined = () => undefined,
): OldListener[] {
  const toOldRule = (content: RuleContent): OldRule => {
    const rule = fromWireRule(content, { targetGroupId, secretOf: owners.secretOf.bind(owners) });
    const targetGroups = forwardsOf(content.actions);
    // On an adopted ALB, the route that has a rule's target group now need not be the one that gets the rule's requests.
    let found: readonly MemberId[] | undefined = adoption && [];
    return {
      ...rule,
      key: keyOfConditions(rule.conditions),
      targetGroups,
      owners: () => (found ??= owners.ofRule(content)),
    };
  };
  const listeners = usedListeners(aws).filter((it) => it.LoadBalancerArn === loadBalancer);
  return listeners.flatMap((live) => {
    const found = rulesOn(aws, live.handle);
    if (!found) return [];
    const contents = found
      .filter(({ Conditions = [] }) => !matchesNothing(Conditions))
      .toSorted((left, right) => left.priority - right.priority)
      .flatMap(({ Conditions = [], Actions = [], Transforms }) =>
        owners.partsOf({ conditions: Conditions, actions: Actions, transforms: Transforms }),
      );
    const attached = attachedListener(aws.owned, live.handle);
    const last = attached
      ? ownersDefault(attached)
      : toOldRule({ conditions: [], actions: live.DefaultActions ?? [] });
    const all = [...contents.map(toOldRule), last];
    return [
      {
        port: live.Port ?? 0,
        protocol: live.Protocol ?? "",
        live,
        rules: all,
        isCompacted: owners.isCompacted,
      },
    ];
  });
}

/** No rule may copy an action of the owner's, so the old answer is given as the 404 that the spec has in its place. */
function ownersDefault({ DefaultActions = [], ownersRules, range }: AttachedListener): OldRule {
  const later = ownersRules.filter(({ priority }) => "value" in range && priority >= range.value.first);
  const forwardedByOwner = [...later, { Conditions: [], Actions: DefaultActions }]
    .filter(({ Actions = [] }) => forwardsOf(Actions).length > 0)
    .map(({ Conditions = [] }) => Conditions.map(fromWireCondition));
  return {
    conditions: [],
    key: keyOfConditions([]),
    actions: [NOT_FOUND],
    targetGroups: [],
    owners: () => [],
    forwardedByOwner,
  };
}

/** The listener's rules in order, and then its default action. */
export function rulesOf({ rules: wanted, defaultActions, askedBy }: ListenerSpec): Wanted[] {
  return [...wanted, { conditions: [], actions: defaultActions, askedBy }];
}

/**
 * Gives a function that tells what answers the requests of the listener's rule at a position.
 * Where this port forwards none of them, the member's own routes on one of the `otherPorts` count instead, as when
 * an edit moves it from HTTP to HTTPS. Old rules that fail `counts` are taken not to exist.
 */
export function oldAnswersOn(
  listener: ListenerSpec,
  old: readonly OldListener[],
  otherPorts: (source: OldListener, rule: Wanted) => boolean,
  counts: (old: OldRule, rule: Wanted) => boolean = () => true,
): (position: number) => OldAnswers {
  const wanted = rulesOf(listener);
  const positions = new Map(
    wanted.map((rule, at) => [keyOfConditions(rule.conditions), at] as const).reverse(),
  );
  // An HTTP listener can neither authenticate nor reach an HTTP/2 backend.
  const usable = old.filter(({ protocol }) => listener.protocol === "HTTPS" || protocol === "HTTP");
  const own = usable.find(({ port }) => port === listener.port);
  const oldRulesFor = new Map<OldListener, (position: number) => readonly OldRule[]>();
  let pairs = 0;

  const answersFrom = (source: OldListener, position: number): OldAnswers => {
    const rule = wanted[position] as Wanted;
    const oldRulesAt =
      oldRulesFor.get(source) ??
      withinSourceLimits(wanted, source.rules, ({ actions }) => actions, closedPartOf);
    oldRulesFor.set(source, oldRulesAt);
    const reachable = oldRulesAt(position).filter(
      (it) => (positions.get(it.key) ?? position) >= position && counts(it, rule),
    );
    const first = source.isCompacted
      ? reachable.find(({ conditions }) => reachesOverlap(reachOf(conditions), reachOf(rule.conditions)))
      : reachable[0];
    if (first && positions.get(first.key) === position)
      return { parts: [partOf(rule, rule.conditions, first)], isExact: true };
    pairs += reachable.length + position;
    if (pairs > MOST_PAIRS) return { parts: [], isExact: false };
    const earlier = wanted.slice(0, position).map(({ conditions }) => conditions);
    const { overlaps, isExact } = overlapsWith(rule.conditions, reachable, earlier);
    return {
      parts: overlaps.map(({ conditions, old: before }) => partOf(rule, conditions, before)),
      isExact,
    };
  };

  return (position) => {
    const rule = wanted[position] as Wanted;
    const here = own ? answersFrom(own, position) : { parts: [], isExact: true };
    if (here.parts.some(({ old: before }) => before.targetGroups.length > 0)) return here;
    for (const source of usable.filter((it) => it !== own && otherPorts(it, rule))) {
      const { parts, isExact } = answersFrom(source, position);
      const ours = parts.filter(
        ({ old: before }) =>
          before.targetGroups.length > 0 && before.owners().some((owner) => rule.askedBy.includes(owner)),
      );
      if (ours.length > 0) return { parts: ours, isExact };
    }
    return here;
  };
}

function closedPartOf({ owners }: OldRule, conditions: OldRule["conditions"]): OldRule {
  return { conditions, key: "closed", actions: [NOT_FOUND], targetGroups: [], owners };
}

/** A rule that an earlier one shadows gets no request, but it must stay for when that earlier rule goes. */
export function shadowedPartOf(rule: Wanted, listener: OldListener | undefined): Part[] {
  const key = keyOfConditions(rule.conditions);
  const own = listener?.rules.find(
    (it) => it.key === key && it.targetGroups.length > 0 && !isForeign(it, rule),
  );
  return own && rule.conditions.length > 0 ? [partOf(rule, rule.conditions, own)] : [];
}

/** Whether the old rule is known to be another member's. */
export function isForeign(old: OldRule, { askedBy }: Wanted): boolean {
  const owners = old.owners();
  return owners.length > 0 && !owners.some((owner) => askedBy.includes(owner));
}

/** Whether the rule forwards to a backend that its member has lost the right to use. */
export function isWithdrawn({ stack, owners }: PlanContext, { targetGroups }: OldRule): boolean {
  return targetGroups.some((arn) => {
    const backend = stack.mayForward && owners.backendOf(arn);
    return backend && owners.ofTargetGroup(arn).some((member) => !stack.mayForward?.(member, backend));
  });
}

function partOf(rule: Wanted, conditions: RuleSpec["conditions"], old: OldRule): Part {
  const authentication = stricterAuthentication(authenticationOf(rule), authenticationOf(old));
  return {
    askedBy: rule.askedBy,
    conditions,
    actions: [...(authentication ? [authentication] : []), ...old.actions.slice(-1)],
    ...(old.transforms && { transforms: old.transforms }),
    old,
  };
}

/** Whether the rules `behind` a match would give its requests just the answers that `parts` give. */
export function answersAlike(
  match: Routed["conditions"],
  parts: readonly Routed[],
  before: readonly Routed[],
  behind: readonly Routed[],
): boolean {
  const earlier = before.map(({ conditions }) => conditions);
  const { overlaps, isExact } = overlapsWith(match, behind, earlier);
  const keysOf = (all: readonly Routed[]): string =>
    all.map((it) => keyOfConditions(it.conditions) + answerKey(it)).join();
  return isExact && keysOf(overlaps.map(({ conditions, old }) => ({ ...old, conditions }))) === keysOf(parts);
}

function answerKey({ actions, transforms }: Routed): string {
  const options = { hasWeights: true, clientSecret: () => undefined };
  return actionsKey(
    actions.map((action) => toWireAction(action, options)),
    transforms?.map(toWireTransform),
  );
}

/** The sources that the ALB's own security group admits on a port. Undefined if it has no such group. */
export function liveSourcesOn(
  owned: OwnedResources,
  loadBalancer: LoadBalancer,
  port: number,
): string[] | undefined {
  const group = owned.securityGroups.find(({ handle }) => loadBalancer.securityGroups.includes(handle));
  return group?.permissions.flatMap(({ fromPort, source }) => (fromPort === port ? [source] : []));
}

export function authenticationOf({
  actions,
}: {
  readonly actions: readonly Action[];
}): Authentication | undefined {
  return actions.length > 1 ? (actions[0] as Authentication) : undefined;
}

/** The listener with each rule, and its default action, replaced by what `replace` gives for it. */
export function withRules(
  listener: ListenerSpec,
  replace: (rule: Wanted, position: number) => readonly Wanted[],
): ListenerSpec {
  const all = rulesOf(listener).flatMap((rule, position) =>
    replace(rule, position).map(({ askedBy, conditions, actions, transforms }) => ({
      askedBy,
      tags: rule.tags ?? listener.tags,
      conditions,
      actions,
      ...(transforms && { transforms }),
    })),
  );
  return {
    ...listener,
    rules: all.filter(({ conditions }) => conditions.length > 0),
    defaultActions: all.find(({ conditions }) => conditions.length === 0)?.actions ?? [NOT_FOUND],
  };
}

export const NOT_FOUND: Action = { type: "fixed-response", statusCode: "404", contentType: "text/plain" };
