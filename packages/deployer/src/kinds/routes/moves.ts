// Turns each edit of a listener's rules into a move, with the words that plans and Events show for it.
import type { Change, Move } from "@albedo/engine";
import { namespaceOf } from "@albedo/model";
import { describeRule } from "../../rules/describe.ts";
import type { Edit } from "../../rules/transition.ts";
import { forwardsOf, targetGroupsIn, type RuleContent } from "../../rules/wire.ts";
import { writable, type DigestedRule } from "./client-secrets.ts";
import { partialEdit, placesBeyond, placesIn } from "./merged.ts";
import type { LiveRoutes, LiveRule, WantedRoutes, WantedRule } from "./types.ts";
import type { RuleWrite } from "./writes.ts";

function contentOf({ conditions, actions, transforms, digest }: DigestedRule): DigestedRule {
  return { conditions, actions, transforms, digest };
}

function changeOf(field: string, live: DigestedRule, wanted: DigestedRule): Change {
  const [before, after] = [describeRule(live), describeRule(wanted)];
  if (before !== after) return { field, before, after };
  const difference = live.digest === wanted.digest ? "other settings" : "a new client secret";
  return { field, before, after: `${after}, with ${difference}` };
}

export function toMove(
  edit: Edit<LiveRule, WantedRule>,
  before: LiveRoutes,
  after: WantedRoutes,
): Move<RuleWrite> {
  const { listener, port } = after;
  const ownersOf = (rule: RuleContent): readonly string[] | undefined => {
    const owners = before.owners?.ofRule(rule);
    return owners?.length ? owners : undefined;
  };
  // A change is posted in the namespace of the member that asks for it, which must not learn another's hosts and backends.
  // The members of one namespace share their target groups under compaction.
  const maySee = (member: string, owner: string): boolean =>
    member === owner || (after.compaction !== undefined && namespaceOf(member) === namespaceOf(owner));
  const textFor = (askedBy: readonly string[] | undefined, rule: RuleContent, text: unknown): unknown =>
    askedBy && ownersOf(rule)?.every((owner) => !askedBy.some((member) => maySee(member, owner)))
      ? "a route of another Ingress"
      : text;
  const changeFor = (
    field: string,
    live: DigestedRule,
    wanted: DigestedRule,
    askedBy?: readonly string[],
  ): Change => {
    const change = changeOf(field, live, wanted);
    const shown =
      forwardsOf(wanted.actions).length > 0 ? textFor(askedBy, wanted, change.after) : change.after;
    return { field, before: textFor(askedBy, live, change.before), after: shown };
  };
  const move = (input: RuleWrite, changes: Change[], askedBy?: readonly string[]): Move<RuleWrite> => ({
    label: input.operation,
    changes,
    input,
    references: "actions" in input ? targetGroupsIn(input.actions) : [],
    askedBy,
  });

  switch (edit.type) {
    case "create": {
      const { wanted, priority } = edit;
      const content = contentOf(writable(wanted));
      const { tags: own, resourceTag } = wanted;
      const tags = own && resourceTag ? { ...own, [resourceTag]: `${port}:${priority}` } : own;
      const text = describeRule(content);
      const shown = forwardsOf(content.actions).length > 0 ? textFor(wanted.askedBy, content, text) : text;
      const changes = [{ field: `rule ${priority}`, after: shown }];
      return move({ operation: "CreateRule", listener, priority, ...content, tags }, changes, wanted.askedBy);
    }
    case "modify": {
      const { live, wanted } = edit;
      const content = contentOf(writable(wanted, live));
      const resetTransforms = Boolean(live.transforms?.length) && !wanted.transforms?.length;
      const partial = after.compaction && partialEdit(live, wanted, before.owners);
      return move(
        { operation: "ModifyRule", listener, rule: live.handle, ...content, resetTransforms },
        partial?.changes ?? [changeFor(`rule ${live.priority}`, live, content, wanted.askedBy)],
        partial?.askedBy ?? wanted.askedBy,
      );
    }
    case "reorder": {
      const shifts = edit.shifts.map(({ live, from, to }) => ({ rule: live?.handle, from, to }));
      const changes = shifts.map(({ from, to }) => ({ field: "priority", before: from, after: to }));
      return move({ operation: "SetRulePriorities", listener, shifts }, changes);
    }
    case "default": {
      const { actions, digest } = after.defaultRule;
      const loadBalancer = before.loadBalancer ?? "";
      const askedBy = after.defaultAskedBy ?? ownersOf(before.defaultRule);
      return move(
        { operation: "ModifyListener", listener, loadBalancer, actions, digest },
        [changeFor("default", before.defaultRule, after.defaultRule, askedBy)],
        askedBy,
      );
    }
    case "delete": {
      const changes = [{ field: `rule ${edit.live.priority}`, before: describeRule(edit.live) }];
      return move(
        { operation: "DeleteRule", listener, rule: edit.live.handle },
        changes,
        ownersOf(edit.live),
      );
    }
  }
}

/** A rule that a widening has hidden gets no request, so its deletion waits for nothing else. */
export function toWidening(
  edit: Edit<LiveRule, WantedRule>,
  before: LiveRoutes,
  after: WantedRoutes,
): Move<RuleWrite> {
  const { input, ...move } = toMove(edit, before, after);
  return { ...move, input: { ...input, ...(edit.type === "delete" && { makesRoom: true }) } };
}

/** A narrowing that ends a route is ordered among other steps as the deletion of a rule is. */
export function toNarrowings(
  edits: readonly Edit<LiveRule, WantedRule>[],
  before: LiveRoutes,
  after: WantedRoutes,
): Move<RuleWrite>[] {
  const wanted = placesIn(edits.length > 0 ? after.wanted : []);
  return edits.map((edit) => {
    const { input, ...move } = toMove(edit, before, after);
    const removes =
      edit.type === "modify" && placesBeyond(edit.live, edit.wanted).some(([key]) => !wanted.has(key));
    return { ...move, input: { ...input, ...(removes && { removes }) } };
  });
}
