// A listener's rules and default action are one resource, because the order of their edits decides where requests go.
import { addressOf, type Change, type Desired, type Live, type Move, type Step } from "@albedo/engine";
import { servingTargetGroupsOf, type RuleSpec } from "@albedo/model";
import { uniq } from "es-toolkit";
import { InputError } from "../../aws/errors.ts";
import type { AttachedListener } from "../../cache/attached.ts";
import { elbTags } from "../../cache/tags.ts";
import { actionsKey, matchKey } from "../../rules/canonical.ts";
import type { OfferedRange } from "../../rules/priorities.ts";
import { FORCED_ORDER, transitionWithin } from "../../rules/quota.ts";
import { transitionInRange } from "../../rules/range.ts";
import { resizing, withoutResizing } from "../../rules/resize.ts";
import { renumber, type Edit, type Keyed } from "../../rules/transition.ts";
import {
  forwardsOf,
  targetGroupsIn,
  toWireAction,
  toWireCondition,
  toWireTransform,
  type RuleContent,
} from "../../rules/wire.ts";
import { attachedListener, listenerOn, rulesOn, usedListeners } from "../attached.ts";
import { defineAwsKind, type ServingScope, type WantedScope } from "../kind.ts";
import { defaultRuleOf } from "../listener.ts";
import { managedKeys, mergeKeys } from "../managed-keys.ts";
import type { Reset } from "../reset.ts";
import { removableTags, retag, retagMoves, type Retag } from "../tags.ts";
import {
  digestHeldBy,
  digestOfSecret,
  keepingLogin,
  writable,
  type DigestedRule,
  type RuleOnPort,
} from "./client-secrets.ts";
import { keepForeignRules } from "./foreign-rules.ts";
import { setInheritedAside } from "./inherited-actions.ts";
import { dropsWantedPlace } from "./merged.ts";
import { toMove, toNarrowings, toWidening } from "./moves.ts";
import { tryRule, type RuleTrial } from "./trial.ts";
import type { LiveRoutes, LiveRule, WantedRoutes, WantedRule } from "./types.ts";
import { writeRule, type RuleWrite } from "./writes.ts";

const NAME = "Routes";
const NO_ROOM = {
  impossible:
    "The ALB has no rule quota left to make this edit without opening a denied, redirected or authenticated path for a moment. " +
    "Raise the quota, or change one such rule at a time.",
};

const NO_ROOM_IN_RANGE = {
  impossible:
    "The range of priorities that the ALB's owner offers, or the ALB's rule quota, has too little room to make this edit safely. " +
    "Have the owner widen the range in the listener's tag, raise the quota, or change one rule at a time.",
};

const NO_ROOM_TO_MERGE = {
  impossible:
    "The ALB has too few spare rules to rearrange its compacted rules without dropping requests, so they stay as they are. " +
    "Raise the rule quota, or remove some paths first.",
};

function effectOf({ actions, transforms, digest = "" }: DigestedRule): string {
  return actionsKey(actions, transforms) + digest;
}

function keyed<Rule extends DigestedRule>(rule: Rule): Rule & Keyed {
  return { ...rule, match: matchKey(rule.conditions), effect: effectOf(rule) };
}

function areEqual(left: DigestedRule, right: DigestedRule): boolean {
  return effectOf(left) === effectOf(right) && matchKey(left.conditions) === matchKey(right.conditions);
}

/** On an attached listener, only its tags tell a rule from the owner's. */
function areRulesTagged({ settings, attached }: Pick<WantedScope, "settings" | "attached">): boolean {
  return settings.featureGates.ListenerRulesTagging || attached !== undefined;
}

/** A listener that is no longer offered has an empty range. */
function rangeOf({ range, ownersRules }: AttachedListener): OfferedRange {
  const { first, last } = "value" in range ? range.value : { first: 1, last: 0 };
  return { first, last, skipped: ownersRules.map(({ priority }) => priority) };
}

/** The keys under which the record lists the rule's tags. They must not change when a member joins or leaves a merged rule. */
function taggersOf(rule: RuleSpec): string[] {
  return (rule.mergedFrom ?? [rule]).map(({ askedBy }) => askedBy.join());
}

function toWantedRule(rule: RuleSpec, scope: WantedScope): WantedRule {
  // A rule's resource tag holds the priority that the rule was created with. The tag is never updated, so it is not compared.
  const { resourceTag } = scope.ownership;
  const { [resourceTag]: _, ...identity } = scope.identity("");
  const content = {
    conditions: rule.conditions.map(toWireCondition),
    actions: rule.actions.map((action) => toWireAction(action, scope)),
    transforms: rule.transforms?.map(toWireTransform),
  };
  const isTagged = areRulesTagged(scope);
  return {
    ...content,
    digest: digestOfSecret(content.actions, scope.salt),
    tags: isTagged ? { ...rule.tags, ...identity } : undefined,
    resourceTag,
    removableTags: isTagged ? uniq(taggersOf(rule).flatMap((key) => removableTags(scope, NAME, key))) : [],
    askedBy: rule.askedBy,
    parts: rule.mergedFrom?.map(({ conditions, askedBy }) => ({
      conditions: conditions.map(toWireCondition),
      askedBy,
    })),
  };
}

/** How many rules a listener may add before it deletes any: what it grows by, and an even share of the spare quota. */
function ruleRoom({
  spec: { listeners },
  live,
  loadBalancer,
  ruleQuota = Infinity,
}: ServingScope): (port: number) => number {
  const own = liveRoutesIn(live).filter((it) => it.loadBalancer === loadBalancer.handle);
  const counts = new Map(own.map((it) => [it.port, it.rules.length]));
  const growth = new Map(
    listeners.map((it) => [it.port, Math.max(0, it.rules.length - (counts.get(it.port) ?? 0))]),
  );
  const spare = [...counts.values(), ...growth.values()].reduce((left, used) => left - used, ruleQuota);
  return (port) => (growth.get(port) ?? 0) + Math.max(0, Math.floor(spare / listeners.length));
}

function specsIn<Spec>(resources: readonly (Desired | Live)[]): Spec[] {
  return resources.flatMap(({ kind, spec }) => (kind === NAME ? [spec as Spec] : []));
}

export function liveRoutesIn(live: readonly Live[]): LiveRoutes[] {
  return specsIn(live);
}

/** Each rule and default action among the wanted resources. */
export function wantedRulesIn(wanted: readonly Desired[]): RuleOnPort[] {
  return specsIn<WantedRoutes>(wanted).flatMap(({ port, defaultRule, wanted: listed }) =>
    [defaultRule, ...listed].map((rule) => ({ port, rule })),
  );
}

/** Each rule and default action among the live resources. A default action has its listener's ARN. */
export function liveRulesIn(live: readonly Live[]): (RuleOnPort & { readonly arn: string })[] {
  return liveRoutesIn(live).flatMap(({ listener, port, defaultRule, rules: listed }) => [
    { arn: listener as string, port, rule: defaultRule },
    ...listed.map((rule) => ({ arn: rule.handle, port, rule })),
  ]);
}

/** The rule or default action that the step writes, if it writes one. */
export function ruleWriteIn({ kind, input }: Step): RuleTrial["trial"] | undefined {
  const write = input as RuleWrite;
  return kind === NAME && "actions" in write ? write : undefined;
}

export const routes = defineAwsKind<
  WantedRoutes,
  RuleWrite | (RuleWrite & Reset) | RuleTrial | Retag | typeof NO_ROOM,
  LiveRoutes
>({
  name: NAME,
  traits: ["routesTraffic", "blocksOthers", "holdsRules", "inheritsValues", "attaches"],
  partOf: "Listener",
  describe: (port) => `the rules on port ${port}`,
  parent: "listener",
  uses: ["TargetGroup"],
  fields: { listener: { change: "replace" }, port: { change: "ignore" }, defaultRule: { change: "update" } },
  references: (spec) => [
    ...[spec.defaultRule, ...("rules" in spec ? spec.rules : spec.wanted)].flatMap(({ actions }) =>
      targetGroupsIn(actions),
    ),
    // A live rule that is kept without being wanted may forward to any of these.
    ...(("wanted" in spec && spec.explained) || []),
  ],

  wanted: (spec, scope) =>
    spec.listeners.map((listener) => {
      const { port, askedBy } = listener;
      const defaultRule = { conditions: [], ...defaultRuleOf(listener, scope) };
      const wanted = listener.rules.map((rule) => toWantedRule(rule, scope));
      const backends = servingTargetGroupsOf(listener.defaultActions);
      const defaultAskedBy = spec.targetGroups.find(({ id }) => backends.includes(id))?.askedBy;
      const tagged = areRulesTagged(scope) ? listener.rules : [];
      const manages = mergeKeys(
        tagged.flatMap((it) => taggersOf(it).map((key) => managedKeys(NAME, key, Object.keys(it.tags)))),
      );
      const routing = {
        port,
        defaultRule,
        defaultAskedBy,
        wanted,
        isDense: scope.hasDensePriorities,
        compaction: scope.compaction,
        identity:
          scope.compaction && toWantedRule({ askedBy: [], tags: {}, conditions: [], actions: [] }, scope),
      };
      return { id: String(port), askedBy, manages, spec: { listener: listenerOn(port, scope), ...routing } };
    }),

  adjustTo(scope) {
    const roomOn = ruleRoom(scope);
    return (wanted) => ({ ...wanted, spec: { ...wanted.spec, room: roomOn(wanted.spec.port) } });
  },

  live: (aws, { settings, owners, secrets, inherited }) =>
    usedListeners(aws).flatMap((listener) => {
      const {
        id,
        handle,
        Port: port = 0,
        DefaultActions = [],
        LoadBalancerArn: loadBalancer = "",
      } = listener;
      const found = rulesOn(aws, handle, NAME);
      if (!found) return [];
      const digested = (arn: string, rule: RuleContent): DigestedRule => ({
        ...rule,
        digest: digestHeldBy(arn, { port, rule }, secrets),
      });
      const liveRules = found.map(({ handle: arn, priority, Conditions = [], Actions = [], Transforms }) => ({
        ...digested(arn, { conditions: Conditions, actions: Actions, transforms: Transforms }),
        handle: arn,
        priority,
        tags: areRulesTagged({ settings, attached: aws.owned.attached }) ? aws.read(elbTags, arn) : undefined,
      }));
      const attached = attachedListener(aws.owned, handle);
      const defaultRule = digested(handle, { conditions: [], actions: attached ? [] : DefaultActions });
      const history = { owners, inherited: inherited[addressOf({ kind: NAME, id })] };
      return [
        {
          id,
          spec: {
            listener: handle,
            port,
            defaultRule,
            rules: liveRules,
            loadBalancer,
            range: attached && rangeOf(attached),
            ...history,
          },
        },
      ];
    }),

  initial: ({ listener, port, defaultRule }) => ({
    listener,
    port,
    defaultRule: writable(defaultRule),
    rules: [],
  }),

  emptied: ({ listener, port, defaultRule }) => ({ listener, port, defaultRule, wanted: [] }),

  expand(before, desired) {
    const defaultRule = keepingLogin(writable(desired.defaultRule, before.defaultRule), before.defaultRule);
    const after = { ...desired, defaultRule };
    const found = before.rules.map(keyed);
    const byMatch = new Map(
      found.toSorted((a, b) => b.priority - a.priority).map((rule) => [rule.match, rule]),
    );
    const matched = new Set<string>();
    const wanted = after.wanted.map((rule) => {
      const match = matchKey(rule.conditions);
      const sameMatch = byMatch.get(match);
      const isFirst = !matched.has(match);
      matched.add(match);
      return keyed(keepingLogin(writable(rule, sameMatch), isFirst ? sameMatch : undefined));
    });
    const { inherited, range } = before;
    const live = found.map((rule) => {
      const plain = setInheritedAside(rule, wanted, inherited, areEqual);
      return plain.resets ? keyed(plain) : plain;
    });
    const liveDefault = setInheritedAside(before.defaultRule, [after.defaultRule], inherited, areEqual);
    const { explained, compaction } = after;
    const listed = explained ? keepForeignRules(wanted, live, explained, before, after) : wanted;
    const resized = (compaction ? resizing : withoutResizing)<(typeof live)[number], WantedRule & Keyed>(
      live,
      listed,
    );
    const room = (after.room ?? Infinity) + live.length - resized.live.length;
    const fallback = {
      live: before.defaultRule,
      changes: effectOf(liveDefault) !== effectOf(after.defaultRule),
    };
    const { edits, kept, early, isLossless, entry } = range
      ? transitionInRange(range, room, resized.live, resized.wanted)
      : { ...transitionWithin(room, resized.live, resized.wanted, fallback), entry: undefined };
    if (compaction && !isLossless && early && dropsWantedPlace(early, listed))
      return [[{ label: "CreateRule", changes: [], input: NO_ROOM_TO_MERGE }]];
    if (!early) return [[{ label: "CreateRule", changes: [], input: range ? NO_ROOM_IN_RANGE : NO_ROOM }]];
    const forced = early.map((rule) => {
      const { input, ...move } = toMove({ type: "delete", live: rule }, before, after);
      return {
        ...move,
        input: { ...input, makesRoom: true },
        warning: isLossless ? undefined : FORCED_ORDER,
      };
    });
    const retags = [...kept].map(([{ tags = {}, removableTags: removable, askedBy }, old]) =>
      retagMoves(old.tags ?? tags, { resource: old.handle, tags, removable }).map((move) => ({
        ...move,
        askedBy,
      })),
    );
    const resetBy = (
      edit: Edit<LiveRule, WantedRule>,
      changes?: readonly Change[],
    ): Move<RuleWrite & Reset>[][] => {
      if (!changes) return [];
      const { input, ...move } = toMove(edit, before, after);
      return [[{ ...move, changes, input: { ...input, resource: before.listener, isInherited: true } }]];
    };
    const resets = [
      ...[...kept].flatMap(([rule, old]) =>
        rule.effect === old.effect ? resetBy({ type: "modify", live: old, wanted: rule }, old.resets) : [],
      ),
      ...resetBy({ type: "default" }, liveDefault.resets),
    ];
    // The other edits need gaps between the priorities, so the rules are renumbered once those are done.
    const all =
      after.isDense && !range && forced.length + edits.length === 0 && !compaction
        ? renumber<LiveRule, WantedRule>(live)
        : edits;
    const first = entry ? [toMove(entry, before, after)] : [];
    const widenings = resized.first.map((edit) => toWidening(edit, before, after));
    const narrowings = toNarrowings(resized.last(kept), before, after);
    const others = all.map((edit) => toMove(edit, before, after));
    return [[...widenings, ...first, ...forced, ...others, ...narrowings], ...retags, ...resets];
  },

  keepUnknown(wanted, live, { defaultActions }) {
    const forwards = forwardsOf(live.defaultRule.actions);
    const isExplained = forwards.length > 0 && forwards.every((arn) => wanted.explained?.includes(arn));
    const isUnknown = defaultActions.includes(wanted.port) && !isExplained;
    return isUnknown ? { ...wanted, defaultRule: live.defaultRule } : wanted;
  },

  keepForeign: (spec, explained, compaction) =>
    "wanted" in spec
      ? { ...spec, explained }
      : {
          listener: spec.listener,
          port: spec.port,
          defaultRule: spec.defaultRule,
          wanted: [],
          explained,
          compaction,
        },

  quotaUseOf: ({ label }) => ({ rules: Number(label === "CreateRule") - Number(label === "DeleteRule") }),

  effectOf({ id }, input) {
    // A delete that makes room must come first, whatever else waits.
    if (!input || !("operation" in input) || "isInherited" in input || "makesRoom" in input) return undefined;
    const ports = [Number(id)];
    if (input.operation === "DeleteRule" || "removes" in input) return { type: "removes", ports };
    const redirect =
      "actions" in input ? input.actions.find((it) => it.RedirectConfig)?.RedirectConfig : undefined;
    const forwards = !("actions" in input) || input.actions.some(({ Type }) => Type === "forward");
    return { type: "routes", ports, forwards, redirectsTo: Number(redirect?.Port) || undefined };
  },

  async move(cloud, input) {
    if ("impossible" in input) throw new InputError(input.impossible);
    if ("trial" in input) return tryRule(cloud, input);
    await ("operation" in input ? writeRule(cloud, input) : retag(cloud, input));
  },
});
