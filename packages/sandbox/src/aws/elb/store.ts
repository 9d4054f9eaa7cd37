import { EventEmitter } from "node:events";
import type * as sdk from "@aws-sdk/client-elastic-load-balancing-v2";
import { startCertificateLinger } from "../acm/store.ts";
import type { NetworkInterface, SecurityGroup, Subnet, Vpc } from "../ec2/store.ts";
import type { Protection } from "../shield.ts";
import type { Span } from "../timers.ts";
import type { WebAcl } from "../waf.ts";
import type { Resource, World } from "../world.ts";

/** One past the highest priority that a rule can have. */
export const DEFAULT_PRIORITY = 50_001;

export interface Attributed {
  readonly attributes: Map<string, string>;
}

export interface LoadBalancer extends Resource, Attributed {
  readonly name: string;
  readonly dnsName: string;
  readonly type: "application" | "network";
  readonly scheme: sdk.LoadBalancerSchemeEnum;
  readonly vpc: Vpc;
  readonly provisioning: Span;
  ipAddressType: sdk.IpAddressType;
  subnets: readonly Subnet[];
  securityGroups: readonly SecurityGroup[];
  interfaces: readonly NetworkInterface[];
  readonly listeners: Set<Listener>;
  /** The target groups that the load balancer's actions name. */
  readonly targetGroups: Set<TargetGroup>;
  readonly unknownToWaf: Span;
  readonly customerOwnedPool: string | undefined;
  ipamPool: string | undefined;
  reservation?: Reservation;
  webAcl?: WebAcl;
  protection?: Protection;
}

interface Reservation {
  /** 0 after a reset. */
  readonly units: number;
  readonly decreases: number;
  readonly modifiedAt: Date;
  readonly pending: Span;
}

export interface ListenerSettings {
  readonly port: number;
  readonly protocol: sdk.ProtocolEnum;
  readonly sslPolicy: string | undefined;
  readonly defaultCertificate: string | undefined;
  readonly alpnPolicy: string[] | undefined;
  readonly mutualAuthentication: sdk.MutualAuthenticationAttributes | undefined;
}

export interface Listener extends Resource, Attributed {
  readonly loadBalancer: LoadBalancer;
  settings: ListenerSettings;
  /** The SNI list. */
  readonly certificates: Set<string>;
  /** By priority, the default rule included. */
  readonly rules: Map<number, Rule>;
}

/** Its lists are replaced and never edited, so the data plane can hold on to old ones. */
export interface Rule extends Resource {
  readonly listener: Listener;
  priority: number;
  conditions: sdk.RuleCondition[];
  actions: sdk.Action[];
  transforms: sdk.RuleTransform[];
}

export interface HealthCheck {
  readonly protocol: sdk.ProtocolEnum;
  readonly port: string;
  readonly path: string | undefined;
  readonly intervalSeconds: number;
  readonly timeoutSeconds: number;
  readonly healthyThreshold: number;
  readonly unhealthyThreshold: number;
  readonly matcher: sdk.Matcher | undefined;
}

export interface TargetGroupSettings {
  readonly protocol: sdk.ProtocolEnum;
  readonly protocolVersion: string | undefined;
  readonly port: number;
  readonly targetType: "ip" | "instance" | "alb";
  readonly ipAddressType: sdk.TargetGroupIpAddressTypeEnum;
  readonly controlPort: number | undefined;
}

export interface TargetGroup extends Resource, Attributed {
  readonly name: string;
  readonly vpc: Vpc;
  readonly settings: TargetGroupSettings;
  healthCheck: HealthCheck;
  readonly targets: Map<string, Target>;
  readonly draining: Set<Target>;
  /** The rules whose actions name this target group. */
  readonly users: Set<Rule>;
  loadBalancer?: LoadBalancer;
  released?: { readonly lingers: Span; readonly by: LoadBalancer };
}

export interface Target {
  readonly group: TargetGroup;
  readonly id: string;
  readonly port: number;
  readonly zone: string;
  /** What probing has found so far. Absent until the first probe. */
  probed?: sdk.TargetHealth;
  drain?: { readonly stillServes: Span; readonly cancel: () => void };
}

interface Changes {
  /** The listener was created, or its rules changed. */
  listener: [Listener];
  listenerDeleted: [Listener];
  /** The target was registered or began to drain, or its group came into use or went out of use. */
  target: [Target];
  targetRemoved: [Target];
}

export function targetKey({ id, port }: Pick<Target, "id" | "port">): string {
  return `${id} ${port}`;
}

export function targetGroupArnsOf(actions: readonly sdk.Action[], includesZeroWeight = true): string[] {
  return actions
    .flatMap(({ ForwardConfig }) => ForwardConfig?.TargetGroups ?? [])
    .filter(({ Weight }) => includesZeroWeight || Weight !== 0)
    .flatMap(({ TargetGroupArn }) => TargetGroupArn ?? []);
}

/** Holds ELB's resources and keeps the links between them consistent. Only the handlers validate. */
export class ElbStore {
  readonly changes = new EventEmitter<Changes>();
  readonly loadBalancers = new Map<string, LoadBalancer>();
  readonly loadBalancersByName = new Map<string, LoadBalancer>();
  readonly targetGroups = new Map<string, TargetGroup>();
  readonly targetGroupsByName = new Map<string, TargetGroup>();
  readonly listeners = new Map<string, Listener>();
  readonly rules = new Map<string, Rule>();
  readonly targetsById = new Map<string, Set<Target>>();
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  /** `path` is the ARN's resource part, without the random id at its end. */
  newResource(path: string): Resource {
    const world = this.#world;
    return world.newResource(world.arn("elasticloadbalancing", `${path}/${world.random.hex(16)}`));
  }

  /** The ports on which Network Load Balancers' groups have this load balancer as a target. */
  portsTargetedOn({ arn }: LoadBalancer): number[] {
    return [...(this.targetsById.get(arn) ?? [])].filter(({ drain }) => !drain).map(({ port }) => port);
  }

  deleteLoadBalancer(loadBalancer: LoadBalancer): void {
    for (const listener of loadBalancer.listeners) this.deleteListener(listener);
    for (const held of loadBalancer.interfaces) this.#world.ec2.deleteInterfaceLater(held);
    this.loadBalancers.delete(loadBalancer.arn);
    this.loadBalancersByName.delete(loadBalancer.name);
    this.#world.tagIndex.markDeleted(loadBalancer);
  }

  deleteTargetGroup(group: TargetGroup): void {
    for (const target of group.targets.values()) this.#removeTarget(target);
    this.targetGroups.delete(group.arn);
    this.targetGroupsByName.delete(group.name);
    this.#world.tagIndex.markDeleted(group);
  }

  deleteListener(listener: Listener): void {
    startCertificateLinger(this.#world, listener);
    for (const rule of listener.rules.values()) this.#removeRule(rule);
    listener.loadBalancer.listeners.delete(listener);
    this.listeners.delete(listener.arn);
    this.#world.tagIndex.markDeleted(listener);
    this.changes.emit("listenerDeleted", listener);
  }

  addRule(listener: Listener, parts: Pick<Rule, "priority" | "conditions" | "actions" | "transforms">): Rule {
    const path = listener.arn.replace(/^.*:listener\//, "listener-rule/");
    const rule: Rule = { ...this.newResource(path), listener, ...parts, actions: [] };
    this.rules.set(rule.arn, rule);
    listener.rules.set(rule.priority, rule);
    this.updateRule(rule, parts);
    return rule;
  }

  updateRule(rule: Rule, parts: Partial<Pick<Rule, "conditions" | "actions" | "transforms">>): void {
    rule.conditions = parts.conditions ?? rule.conditions;
    rule.transforms = parts.transforms ?? rule.transforms;
    if (parts.actions) this.#setActions(rule, parts.actions);
    this.changes.emit("listener", rule.listener);
  }

  /** All at once, so that rules can swap places. */
  moveRules(moves: ReadonlyMap<Rule, number>): void {
    for (const rule of moves.keys()) rule.listener.rules.delete(rule.priority);
    for (const [rule, priority] of moves) {
      rule.priority = priority;
      rule.listener.rules.set(priority, rule);
    }
    for (const listener of new Set(Array.from(moves.keys(), (rule) => rule.listener))) {
      this.changes.emit("listener", listener);
    }
  }

  deleteRule(rule: Rule): void {
    this.#removeRule(rule);
    this.changes.emit("listener", rule.listener);
  }

  /** Adds a target, or takes back one that is draining. */
  register(wanted: Target): void {
    const { group, id } = wanted;
    const target = group.targets.get(targetKey(wanted)) ?? wanted;
    if (target !== wanted && !target.drain) return;
    target.drain?.cancel();
    target.drain = undefined;
    target.probed = undefined;
    group.draining.delete(target);
    group.targets.set(targetKey(target), target);
    this.targetsById.set(id, (this.targetsById.get(id) ?? new Set<Target>()).add(target));
    this.changes.emit("target", target);
  }

  deregister(target: Target): void {
    if (target.drain) return;
    const { timers, timings } = this.#world;
    const delayMs =
      Number(target.group.attributes.get("deregistration_delay.timeout_seconds")) * timings.secondMs;
    if (delayMs === 0) {
      this.#removeTarget(target);
      return;
    }
    target.drain = {
      stillServes: this.#world.begin("deregistrationLagMs"),
      cancel: timers.after(delayMs, () => this.#removeTarget(target)),
    };
    target.group.draining.add(target);
    this.changes.emit("target", target);
  }

  #removeTarget(target: Target): void {
    target.drain?.cancel();
    target.group.targets.delete(targetKey(target));
    target.group.draining.delete(target);
    const namesakes = this.targetsById.get(target.id);
    namesakes?.delete(target);
    if (namesakes?.size === 0) this.targetsById.delete(target.id);
    this.changes.emit("targetRemoved", target);
  }

  #removeRule(rule: Rule): void {
    this.#setActions(rule, []);
    rule.listener.rules.delete(rule.priority);
    this.rules.delete(rule.arn);
    this.#world.tagIndex.markDeleted(rule);
  }

  #setActions(rule: Rule, actions: sdk.Action[]): void {
    const { loadBalancer } = rule.listener;
    const after = new Set(targetGroupArnsOf(actions, this.#world.unconfirmed.zeroWeightCountsAsUse));
    for (const arn of new Set([...targetGroupArnsOf(rule.actions), ...after])) {
      const group = this.targetGroups.get(arn);
      if (!group) continue;
      if (after.has(arn)) group.users.add(rule);
      else group.users.delete(rule);
      const used = group.users.size > 0;
      if (used === (group.loadBalancer !== undefined)) continue;
      group.loadBalancer = used ? loadBalancer : undefined;
      group.released = used
        ? undefined
        : { lingers: this.#world.begin("targetGroupLingerMs"), by: loadBalancer };
      if (used) loadBalancer.targetGroups.add(group);
      else loadBalancer.targetGroups.delete(group);
      for (const target of group.targets.values()) this.changes.emit("target", target);
    }
    rule.actions = actions;
  }
}
