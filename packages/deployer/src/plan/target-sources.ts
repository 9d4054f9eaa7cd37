import {
  capsByNamespace,
  servingTargetGroupsOf,
  sharedTargetGroupsOf,
  targetGroupsOf,
  type Cap,
  type InboundRule,
  type Backend,
} from "@albedo/model";
import type { Role } from "../aws/roles.ts";
import type { OwnedResources } from "../cache/discovery.ts";
import { keptLoadBalancer } from "../kinds/load-balancer.ts";
import { theSecurityGroup } from "../kinds/security-group.ts";
import { keptTargetGroupArn } from "../kinds/target-group.ts";
import type { RetiringTargetGroup, StackRecord } from "../record/record.ts";
import type { Draft } from "./draft.ts";
import type { PlanInput } from "./input.ts";
import { servingTargetGroupsIn } from "./traffic.ts";

/** All that is needed to keep one live target group's targets current, for a stack or a TargetGroupBinding. */
export interface TargetSource {
  readonly arn: string;
  /** The stack that owns the target group. Absent for a standalone TargetGroupBinding. */
  readonly stackId?: string;
  /** The standalone TargetGroupBinding's name, or else the target group's. */
  readonly name: string;
  /** For a stack's target group, the ARN of the ALB that it serves or is to serve, once that exists. */
  readonly loadBalancer?: string;
  readonly protocol: string | undefined;
  readonly vpcId: string | undefined;
  /** The role that reaches a target group in another account. */
  readonly role?: Role;
  readonly backend: Backend;
  readonly inboundRules: readonly InboundRule[];
  readonly askedBy: readonly string[];
  readonly retiring: boolean;
  /** The cap on all targets of the backend's namespace in this stack. */
  readonly cap?: Cap;
  /** No rule gives it a share of the requests, so its health is no fault. */
  readonly isStandby?: boolean;
  /** It answers an HTTP-01 challenge.. */
  readonly isChallenge?: true;
  /** Its targets are to be deregistered, as it is about to be deleted, or its TargetGroupBinding no longer names it. */
  readonly leaving?: boolean;
}

export interface TargetSources {
  readonly sources: readonly TargetSource[];
  readonly retiring: StackRecord["retiring"];
}

/** A target group follows its pods for as long as it exists, wanted or not: a rule may still point at it. */
export function targetSourcesOf(
  input: PlanInput,
  { spec, plan }: Pick<Draft, "spec" | "plan">,
  record: Pick<StackRecord, "accepted" | "compaction" | "retiring">,
): TargetSources {
  const {
    aws: { owned },
    backendSecurityGroup,
    settings: { disableRestrictedSgRules },
  } = input;
  // An attached stack with no spec is being removed, and its targets must stay reachable until its rules are gone.
  const wantedSource = spec ? trafficSourceOf(input, { spec, plan }) : input.record?.attachment?.sourceId;
  const senders = trafficSources(wantedSource, owned, backendSecurityGroup);
  const shared = record.compaction && sharedTargetGroupsOf(Object.values(record.accepted), record.compaction);
  const recorded = [...(shared ?? []), ...targetGroupsOf(record.accepted)];
  const wantedById = new Map(spec?.targetGroups.map((wanted) => [wanted.id, wanted]));
  const serving = new Set(spec && servingTargetGroupsIn(spec));
  const challenges = (spec?.listeners ?? []).flatMap(({ rules }) => rules.filter((it) => it.isChallenge));
  const ofChallenges = new Set(servingTargetGroupsOf(challenges.flatMap(({ actions }) => actions)));
  const kept = keptLoadBalancer(plan, owned)?.handle;
  const replaced = owned.loadBalancers.find(({ handle }) => handle !== kept)?.handle;
  const caps = capsByNamespace(input.stack.members, "targets");
  const sources: TargetSource[] = [];
  const retiring: Record<string, RetiringTargetGroup> = {};

  for (const live of owned.targetGroups) {
    const { id, stackId, handle: arn, TargetType } = live;
    const wanted = keptTargetGroupArn(plan, id) === arn ? wantedById.get(id) : undefined;
    const known =
      wanted ??
      record.retiring[arn] ??
      recorded.find((it) => it.id === id && it.backend.targetType === TargetType);
    if (!known) continue;
    const { backend, askedBy, healthCheck } = known;
    const extraPorts = [healthCheck.port, live.TargetControlPort].filter((port) => typeof port === "number");
    const ports: InboundRule["port"][] = disableRestrictedSgRules ? ["all"] : ["traffic", ...extraPorts];
    sources.push({
      arn,
      stackId,
      name: live.TargetGroupName ?? "",
      loadBalancer: wanted ? kept : (replaced ?? kept),
      protocol: live.Protocol,
      vpcId: live.VpcId,
      backend,
      inboundRules: senders.flatMap((source) => ports.map((port) => ({ source, protocol: "tcp", port }))),
      askedBy,
      retiring: !wanted,
      ...(caps.has(backend.namespace) && { cap: caps.get(backend.namespace) }),
      isStandby: !serving.has(id),
      ...(ofChallenges.has(id) && { isChallenge: true }),
    });
    // No version holds a challenge's backend, so it is recorded here before the challenge ends.
    if (!wanted || ofChallenges.has(id))
      retiring[arn] = { backend, askedBy, healthCheck: { port: healthCheck.port } };
  }
  return { sources, retiring };
}

/** The security group that targets are to admit, once it exists. */
export function trafficSourceOf(
  { backendSecurityGroup: backend }: PlanInput,
  { spec, plan: { handles } }: Pick<Draft, "spec" | "plan">,
): string | undefined {
  const source = spec?.trafficSource;
  if (typeof source === "object") return source.id;
  return source && { backend, managed: handles[theSecurityGroup.address] }[source];
}

// Targets keep admitting the security group that a live ALB sends from, until the ALB no longer has that group.
function trafficSources(
  wanted: string | undefined,
  owned: OwnedResources,
  backend: string | undefined,
): string[] {
  const candidates = [wanted, backend, ...owned.securityGroups.map(({ handle }) => handle)];
  const inUse = owned.loadBalancers.map(({ securityGroups }) =>
    candidates.find((source) => source !== undefined && securityGroups.includes(source)),
  );
  return [...new Set([wanted, ...inUse])].filter((source) => source !== undefined).toSorted();
}
