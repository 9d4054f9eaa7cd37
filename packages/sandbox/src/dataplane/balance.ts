import type { TargetGroupTuple } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { LoadBalancer, Target, TargetGroup } from "../aws/elb/store.ts";
import { whyUnused } from "../aws/elb/targets.ts";
import type { World } from "../aws/world.ts";
import type { Stickiness } from "./stickiness.ts";

/** Chooses a target group by weight, and one of its targets in turn, unless a cookie has chosen. */
export class Balancer {
  readonly #world: World;
  readonly #turns = new WeakMap<TargetGroup, number>();
  readonly #credits = new WeakMap<TargetGroupTuple, number>();

  constructor(world: World) {
    this.#world = world;
  }

  /** An empty or unhealthy group keeps its share: there is no failover between groups. */
  chooseGroup(tuples: readonly TargetGroupTuple[], stickiness: Stickiness): TargetGroup | undefined {
    const held = stickiness.groupArn();
    const tuple = tuples.find(({ TargetGroupArn }) => TargetGroupArn === held) ?? this.#byWeight(tuples);
    return this.#world.elb.targetGroups.get(tuple?.TargetGroupArn ?? "");
  }

  chooseTarget(loadBalancer: LoadBalancer, group: TargetGroup, stickiness: Stickiness): Target | undefined {
    const targets = servingTargets(this.#world, loadBalancer, group);
    const held = stickiness.targetIn(group);
    if (held && targets.includes(held)) return held;
    const turn = this.#turns.get(group) ?? 0;
    this.#turns.set(group, turn + 1);
    return targets[turn % targets.length];
  }

  /** Smooth weighted round robin, so that a few requests already show the weights exactly. */
  #byWeight(tuples: readonly TargetGroupTuple[]): TargetGroupTuple | undefined {
    const { unconfirmed } = this.#world;
    const equal = !unconfirmed.allZeroWeightsGive503 && tuples.every(({ Weight }) => Weight === 0);
    const creditOf = (tuple: TargetGroupTuple): number => this.#credits.get(tuple) ?? 0;
    let total = 0;
    let richest: TargetGroupTuple | undefined;
    for (const tuple of tuples) {
      const weight = equal ? 1 : (tuple.Weight ?? 1);
      total += weight;
      this.#credits.set(tuple, creditOf(tuple) + weight);
      if (weight > 0 && (!richest || creditOf(tuple) > creditOf(richest))) richest = tuple;
    }
    if (!richest) return undefined;
    this.#credits.set(richest, creditOf(richest) - total);
    return richest;
  }
}

/** The targets among which the load balancer shares the group's requests. */
export function servingTargets(
  world: World,
  loadBalancer: LoadBalancer,
  { targets, attributes }: TargetGroup,
): Target[] {
  const usable = [...targets.values()].filter((target) => !whyUnused(world, target, loadBalancer));
  const current = usable.filter(({ drain }) => drain?.stillServes() ?? true);
  if (current.length === 0) return world.unconfirmed.allDrainingGives503 ? [] : usable;
  const healthy = current.filter(({ probed }) => probed?.State === "healthy");
  const minimum = (unit: string): number =>
    Number(attributes.get(`target_group_health.unhealthy_state_routing.minimum_healthy_targets.${unit}`));
  const failsOpen =
    healthy.length < minimum("count") || (100 * healthy.length) / current.length < minimum("percentage");
  return failsOpen ? current : healthy;
}
