// Where requests go now.
import type { Action, AlbSpec } from "@albedo/model";
import type { Stack } from "../group/stack.ts";
import { foundListeners } from "../kinds/listener.ts";
import { flatMapAsync } from "../lists.ts";
import { forwardsOf, type WireCondition } from "../rules/wire.ts";
import { targetHealth } from "../state/health.ts";
import { rules } from "../state/listeners.ts";

/** No connection can come from here, so a rule with this source attaches a target group and gives it no traffic. */
export const NOWHERE = "0.0.0.0/32";

export interface LiveRoute {
  readonly loadBalancer: string;
  readonly port: number;
  readonly protocol: string;
  /** None for a default action. */
  readonly conditions: readonly WireCondition[];
  readonly targetGroups: readonly string[];
  readonly isStaging: boolean;
}

export function isRouting({ kind }: { readonly kind: string }): boolean {
  return kind === "Listener" || kind === "Routes";
}

/** False when a listener or its rules could not be read. That no route is seen then proves nothing. */
export function seesAllRoutes({ unread }: Stack): boolean {
  return !unread.some(isRouting);
}

export async function liveRoutes(stack: Stack): Promise<LiveRoute[]> {
  return flatMapAsync(await foundListeners(stack), async (listener) => {
    const { LoadBalancerArn: loadBalancer = "", Port: port = 0, Protocol: protocol = "" } = listener;
    const found = (await stack.read(rules, listener.handle)) ?? [];
    return [...found, { Conditions: [], Actions: listener.DefaultActions }].map(
      ({ Conditions = [], Actions = [] }) => ({
        loadBalancer,
        port,
        protocol,
        conditions: Conditions,
        targetGroups: forwardsOf(Actions),
        isStaging: Conditions.some(({ SourceIpConfig }) => SourceIpConfig?.Values?.join() === NOWHERE),
      }),
    );
  });
}

/** Undefined when it could not be read. */
export async function hasHealthyTarget(stack: Stack, arn: string): Promise<boolean | undefined> {
  return (await stack.read(targetHealth, arn))?.some(({ state }) => state === "healthy");
}

/** The ids of the managed target groups to which the actions give a share of the requests. */
export function carriersOf(actions: readonly Action[]): string[] {
  return actions
    .flatMap((action) => (action.type === "forward" ? action.targets : []))
    .flatMap((target) => ("targetGroup" in target && target.weight !== 0 ? [target.targetGroup] : []));
}

export function carriersIn({ listeners }: AlbSpec): string[] {
  return carriersOf(
    listeners.flatMap((it) => [...it.defaultActions, ...it.rules.flatMap((rule) => rule.actions)]),
  );
}
