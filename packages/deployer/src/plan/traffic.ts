// Where requests go now.
import type { Desired, Live } from "@albedo/engine";
import { capacityOf, quotasLeft, servingTargetGroupsOf, type AlbSpec, type Quotas } from "@albedo/model";
import { quotas } from "../cache/catalogues.ts";
import { servingLoadBalancers } from "../cache/discovery.ts";
import { targetHealth } from "../cache/health.ts";
import type { LoadBalancer } from "../cache/inventory.ts";
import type { AwsReader, Reads } from "../cache/snapshot.ts";
import { rulesOn, usedListeners } from "../kinds/attached.ts";
import { adjustedTo, hasTrait } from "../kinds/index.ts";
import { forwardsOf } from "../rules/wire.ts";
import { usedByOwner } from "./attached.ts";
import type { PlanInput } from "./input.ts";

interface LiveRoute {
  readonly loadBalancer: string;
  readonly isDefault: boolean;
  readonly targetGroups: readonly string[];
}

/** How many more listeners and rules an ALB may have. */
export type Room = Required<Pick<Quotas, "listeners" | "rules">>;

export interface Usage {
  readonly rules: number;
  /** The ARNs of the target groups that the ALB's rules name. */
  readonly targetGroups: ReadonlySet<unknown>;
  readonly room: Room;
}

export function isRouting(subject: { readonly kind: string }): boolean {
  return hasTrait(subject, "routesTraffic");
}

export function isGuarding(subject: { readonly kind: string }): boolean {
  return hasTrait(subject, "guardsTraffic");
}

/** False when a listener or its rules could not be read. That no route is seen then proves nothing. */
export function seesAllRoutes({ unread }: Reads): boolean {
  return !unread.some(isRouting);
}

/** The quotas of one ALB that are the stack's to use. Where the rule quota cannot be read, AWS's latest refusal tells it. */
export function quotasOf({ aws, refusals }: PlanInput): Quotas {
  const { attached } = aws.owned;
  const known = quotasLeft(aws.peek(quotas, aws.vpcId) ?? {}, attached && usedByOwner(attached));
  const refusedAt = [...refusals.byMember.values()].findLast((it) => it.ruleLimit !== undefined)?.ruleLimit;
  return { ...known, rules: known.rules ?? refusedAt };
}

/** How many rules the stack may have on a listener, apart from quotas. */
export function capacityOn({ aws }: PlanInput, port: number): number {
  const attached = aws.owned.attached?.listeners.find(({ Port }) => Port === port);
  return attached ? capacityOf({ range: attached.range, rules: attached.ownersRules }) : Infinity;
}

/** Each rule and default action of the stack's ALBs. */
export function liveRoutes(aws: AwsReader): LiveRoute[] {
  return usedListeners(aws).flatMap(({ handle, LoadBalancerArn = "", DefaultActions }) => {
    const found = rulesOn(aws, handle) ?? [];
    return [...found, { Actions: DefaultActions }].map(({ Actions = [] }, position) => ({
      loadBalancer: LoadBalancerArn,
      isDefault: position === found.length,
      targetGroups: forwardsOf(Actions),
    }));
  });
}

export function usageOf(input: PlanInput, aws: AwsReader, loadBalancer: string): Usage {
  const routes = liveRoutes(aws).filter((route) => route.loadBalancer === loadBalancer);
  const listeners = routes.filter(({ isDefault }) => isDefault).length;
  const { rules: mostRules = Infinity, listeners: mostListeners = Infinity } = quotasOf(input);
  const used = routes.length - listeners;
  return {
    rules: used,
    targetGroups: new Set(routes.flatMap(({ targetGroups }) => targetGroups)),
    room: { listeners: mostListeners - listeners, rules: mostRules - used },
  };
}

/** Undefined when it could not be read. */
export function hasHealthyTarget(aws: AwsReader, arn: string): boolean | undefined {
  return aws.read(targetHealth, arn)?.some(({ state }) => state === "healthy");
}

export function servingTargetGroupsIn({ listeners }: AlbSpec): string[] {
  return servingTargetGroupsOf(
    listeners.flatMap((it) => [...it.defaultActions, ...it.rules.flatMap((rule) => rule.actions)]),
  );
}

/** The ALB that the spec describes, if it exists. */
export function liveAlbOf({ aws }: PlanInput, spec: AlbSpec): LoadBalancer | undefined {
  return servingLoadBalancers(aws.owned).find(({ scheme }) => scheme === spec.loadBalancer.scheme);
}

/** Lets each kind adjust its wanted resources, if the spec's ALB already exists and so may be serving. */
export function fittedToLiveAlb(
  input: PlanInput,
  spec: AlbSpec,
  wanted: readonly Desired[],
  live: readonly Live[],
): readonly Desired[] {
  const { securityGroups } = input.aws.owned;
  const loadBalancer = liveAlbOf(input, spec);
  if (!loadBalancer) return wanted;
  const hasManagedGroup = securityGroups.some(({ handle }) => loadBalancer.securityGroups.includes(handle));
  const keepsManagedGroup = hasManagedGroup && spec.securityGroup !== undefined;
  return adjustedTo(
    { spec, live, loadBalancer, keepsManagedGroup, ruleQuota: quotasOf(input).rules },
    wanted,
  );
}
