// Healthy before traffic. AWS probes only attached target groups, so a new one is attached by a rule that matches
// nothing, and its Ingress keeps its previous version until it has a healthy target. Siblings do not wait.
import type { Plan } from "@albedo/engine";
import type { Action, AlbSpec, IngressKey, RuleSpec, TargetGroupSpec } from "@albedo/model";
import type { Stack } from "../group/stack.ts";
import { keptLoadBalancer } from "../kinds/load-balancer.ts";
import { keptTargetGroupArn } from "../kinds/target-group.ts";
import type { Finding } from "../result.ts";
import { mayOverlap } from "../rules/overlap.ts";
import { toWireCondition } from "../rules/wire.ts";
import { quotas } from "../state/catalogues.ts";
import type { Timers } from "./timers.ts";
import { carriersOf, hasHealthyTarget, liveRoutes, NOWHERE, type LiveRoute } from "./traffic.ts";

/** A target group that is about to get requests which a working one answers now. */
export interface Takeover {
  readonly member: IngressKey;
  readonly targetGroup: TargetGroupSpec;
  readonly port: number;
  /** The ARN of the one in service that has the same id, which it replaces. */
  readonly replaces: string | undefined;
}

export interface Staging {
  /** All those of the members that must wait. */
  readonly takeovers: readonly Takeover[];
  readonly notices: readonly Finding[];
  readonly warnings: readonly Finding[];
}

/** `members` are those that are changing, and have a previous version to stay on. */
export async function stagingFor(
  members: ReadonlySet<IngressKey>,
  { spec, plan, stack }: { readonly spec: AlbSpec; readonly plan: Plan; readonly stack: Stack },
  timers: Timers,
): Promise<Staging> {
  const current = keptLoadBalancer(plan, stack.owned);
  const serving = (await liveRoutes(stack)).filter(
    ({ loadBalancer, isStaging }) => loadBalancer === current?.handle && !isStaging,
  );
  const all = await takeoversIn(spec, members, serving, stack, plan);
  // A target group that the ALB cannot take as it now is cannot be attached ahead of the change.
  const attachable = all.filter(
    ({ targetGroup }) => targetGroup.backend.ipAddressType === "ipv4" || current?.ipAddressType !== "ipv4",
  );

  const unready: Takeover[] = [];
  for (const takeover of attachable) {
    const arn = keptTargetGroupArn(plan, takeover.targetGroup.id);
    if (!arn || !(await hasHealthyTarget(stack, arn))) unready.push(takeover);
  }
  const findingFor = (
    code: string,
    { member, targetGroup: { backend } }: Takeover,
    text: string,
  ): Finding => ({
    code,
    message: `Service ${backend.service}:${backend.port} ${text}`,
    askedBy: [member],
  });
  if (unready.length > 0 && !hasRoom(stack, serving, attachable.length)) {
    const text =
      "gets its traffic before it is known to be healthy, as the ALB has no quota left to probe it first.";
    return {
      takeovers: [],
      notices: [],
      warnings: unready.map((it) => findingFor("QuotaForcedOrder", it, text)),
    };
  }

  const { healthDeadlineMs } = stack.settings;
  const waiting = unready.filter(({ targetGroup }) =>
    timers.poll(`health ${targetGroup.name}`, healthDeadlineMs, ""),
  );
  const isWaiting = ({ member }: Takeover): boolean => waiting.some((it) => it.member === member);
  const seconds = healthDeadlineMs / 1000;
  return {
    takeovers: attachable.filter(isWaiting),
    notices: waiting.map((it) =>
      findingFor(
        "Staged",
        it,
        `gets its traffic once it has a healthy target, or in ${seconds} s. Until then the previous routes stay.`,
      ),
    ),
    warnings: unready
      .filter((it) => !isWaiting(it))
      .map((it) =>
        findingFor(
          "HealthDeadlinePassed",
          it,
          `has no healthy target after ${seconds} s, and gets its traffic anyway.`,
        ),
      ),
  };
}

async function takeoversIn(
  spec: AlbSpec,
  members: ReadonlySet<IngressKey>,
  serving: readonly LiveRoute[],
  stack: Stack,
  plan: Plan,
): Promise<Takeover[]> {
  const inService = new Set<string | undefined>(serving.flatMap(({ targetGroups }) => targetGroups));
  const takeovers = new Map<string, Takeover>();
  for (const { port, protocol, rules, defaultActions } of spec.listeners) {
    const rivals = serving.filter((route) => route.port === port && route.protocol === protocol);
    for (const { conditions, actions } of [...rules, { conditions: undefined, actions: defaultActions }]) {
      for (const id of carriersOf(actions).filter((it) => !takeovers.has(it))) {
        if (inService.has(keptTargetGroupArn(plan, id))) continue;
        const targetGroup = spec.targetGroups.find((it) => it.id === id);
        const member = targetGroup?.askedBy.find((it) => members.has(it));
        if (!targetGroup || member === undefined) continue;
        const displaced = rivals.filter((route) =>
          conditions
            ? mayOverlap(conditions.map(toWireCondition), route.conditions)
            : route.conditions.length === 0,
        );
        if (!(await anyWorks(stack, displaced))) continue;
        const replaces = stack.owned.targetGroups.find(
          (it) => it.id === id && inService.has(it.handle),
        )?.handle;
        takeovers.set(id, { member, targetGroup, port, replaces });
      }
    }
  }
  return [...takeovers.values()];
}

/** What cannot be seen to be broken, such as a target group made elsewhere, counts as working. */
async function anyWorks(stack: Stack, routes: readonly LiveRoute[]): Promise<boolean> {
  for (const arn of new Set(routes.flatMap(({ targetGroups }) => targetGroups))) {
    const isOwned = stack.owned.targetGroups.some(({ handle }) => handle === arn);
    if (!isOwned || (await hasHealthyTarget(stack, arn)) !== false) return true;
  }
  return false;
}

function hasRoom({ cloud }: Stack, serving: readonly LiveRoute[], needed: number): boolean {
  const limits = cloud.peek(quotas, cloud.vpcId) ?? {};
  return (
    serving.filter(({ conditions }) => conditions.length > 0).length + needed <= (limits.rules ?? Infinity) &&
    new Set(serving.flatMap(({ targetGroups }) => targetGroups)).size + needed <=
      (limits.targetGroups ?? Infinity)
  );
}

/** Adds the staged target groups, and their rules, to a spec in which their members are at their previous versions. */
export function withStaged(spec: AlbSpec, takeovers: readonly Takeover[]): AlbSpec {
  const staged = new Map(takeovers.map((takeover) => [takeover.targetGroup.id, takeover]));
  // The id now means the new target group, so the previous routes must name the old one by its ARN.
  const pinned = (actions: readonly Action[]): Action[] =>
    actions.map((action) => {
      if (action.type !== "forward") return action;
      const targets = action.targets.map((target) => {
        const arn = "targetGroup" in target ? staged.get(target.targetGroup)?.replaces : undefined;
        return arn === undefined ? target : { arn, weight: target.weight };
      });
      return { ...action, targets };
    });
  return {
    ...spec,
    targetGroups: [
      ...spec.targetGroups.filter(({ id }) => !staged.has(id)),
      ...takeovers.map((it) => it.targetGroup),
    ],
    listeners: spec.listeners.map((listener) => ({
      ...listener,
      defaultActions: pinned(listener.defaultActions),
      rules: [
        ...listener.rules.map((rule) => ({ ...rule, actions: pinned(rule.actions) })),
        ...takeovers.filter(({ port }) => port === listener.port).map(stagingRule),
      ],
    })),
  };
}

// Weight 0 tells the truth to tools that read weights from the rules, as Argo Rollouts does.
function stagingRule({ targetGroup: { id, askedBy } }: Takeover): RuleSpec {
  return {
    askedBy,
    tags: {},
    conditions: [{ field: "source-ip", values: [NOWHERE] }],
    actions: [{ type: "forward", targets: [{ targetGroup: id, weight: 0 }] }],
  };
}
