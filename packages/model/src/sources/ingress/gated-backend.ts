// Matches the target groups that Ingresses and TargetGroupBindings ask for with those that exist.

import type { Backend } from "../../spec/alb.ts";
import { describeMember } from "../../spec/member.ts";
import { keyOf, portOf } from "../../spec/objects.ts";
import {
  notBuilt,
  opensSoon,
  UNREAD,
  type GatedBackend,
  type GateDecision,
  type GatedTargetGroup,
} from "../../targets/gates.ts";
import { isRefused } from "../binding/status.ts";
import { gateNamedAfter, type Claim, type PodBackend } from "./gates.ts";
import type { GroupProgress } from "../common/status.ts";

interface ExistingTargetGroup extends GatedTargetGroup {
  readonly arn: string;
  readonly backend: Backend;
  readonly askedBy: readonly string[];
  readonly leaving?: boolean;
}

/** Undefined for a group that does not exist. Until a group `isPlanned`, a missing target group proves nothing. */
export type GroupLookup = (
  id: string,
) => { isPlanned: boolean; report: GroupProgress | undefined } | undefined;

/** `ofService` holds the target groups of all ports of the backend's Service. */
export function gatedBackendOf(
  { service, port, claims }: PodBackend,
  ofService: readonly ExistingTargetGroup[],
  groupOf: GroupLookup,
): GatedBackend {
  const existing = ofService.filter(({ backend }) => portOf(service, backend.port) === port);
  const takesPods = ({ targetType, ipAddressType }: Backend): boolean =>
    targetType === "ip" && service.ipFamilies.some((it) => it.toLowerCase() === ipAddressType);
  return {
    gates: [...claims.map(({ gate }) => gate), ...existing.map(({ name }) => gateNamedAfter(name))],
    targetGroups: existing.filter(({ leaving, backend }) => !leaving && takesPods(backend)),
    missing: claims
      .filter((claim) => !existing.some((it) => fulfils(it, claim)))
      .map((claim) => decideWithoutTargetGroup(claim, groupOf)),
  };
}

function fulfils({ arn, name, backend, askedBy }: ExistingTargetGroup, { ingress, binding }: Claim): boolean {
  if (binding) return arn === binding.spec.targetGroupARN || name === binding.name;
  return backend.targetType === "ip" && askedBy.includes(ingress);
}

function decideWithoutTargetGroup({ groupId, ingress, binding }: Claim, groupOf: GroupLookup): GateDecision {
  const notServed = (subject: string): GateDecision =>
    opensSoon("NotServed", `${subject} has no target group for this pod. Its status says why.`);
  if (groupId === undefined)
    return binding && isRefused(binding) ? notServed(`TargetGroupBinding ${keyOf(binding)}`) : UNREAD;
  const group = groupOf(groupId);
  if (group && !group.isPlanned) return UNREAD;
  if (!group || ingress === undefined) return notServed(`Group ${groupId}`);

  const { report } = group;
  const isInvalid = report?.diagnostics.some((it) => it.ingress === ingress && it.severity === "error");
  const isSettled = report?.convergedAt !== undefined && report.seen.has(ingress);
  return isInvalid || isSettled ? notServed(describeMember(ingress)) : notBuilt(groupId);
}
