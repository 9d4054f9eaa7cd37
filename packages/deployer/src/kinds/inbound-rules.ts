// The inbound rules of the ALB's own security group. All of them are Albedo's.
import type { Move, Step } from "@albedo/engine";
import { containsSource, isIpv6, RESOURCE_ID } from "@albedo/model";
import { uniq } from "es-toolkit";
import type { Permission } from "../cache/inventory.ts";
import {
  grant,
  revoke,
  securityGroupRules,
  updateOf,
  type RulesEdit,
  type RulesSpec,
} from "./security-group-rules.ts";
import { theSecurityGroup } from "./security-group.ts";
import { defineAwsKind, type TrafficEffect } from "./kind.ts";

interface InboundEdit extends RulesEdit {
  readonly effect: TrafficEffect["type"];
}

const id = RESOURCE_ID.securityGroup;

// For ICMP, EC2 takes the type and the code in place of the ports.
const FRAGMENTATION_NEEDED = { protocol: "icmp", fromPort: 3, toPort: 4 };
const PACKET_TOO_BIG = { protocol: "icmpv6", fromPort: 2, toPort: 0 };

function onPortOf(permission: Permission, others: readonly Permission[]): Permission[] {
  return others.filter(({ fromPort }) => fromPort === permission.fromPort);
}

export const inboundRules = defineAwsKind<RulesSpec, InboundEdit>({
  ...securityGroupRules,
  traits: ["guardsTraffic", "blocksOthers"],

  wanted({ securityGroup: wanted }) {
    if (!wanted) return [];
    const permissions = wanted.inbound.map(({ port, source }) => ({
      protocol: "tcp",
      fromPort: port,
      toPort: port,
      source,
    }));
    const icmp = (wanted.icmpSources ?? []).map((source) => ({
      ...(isIpv6(source) ? PACKET_TOO_BIG : FRAGMENTATION_NEEDED),
      source,
    }));
    const spec = { group: theSecurityGroup, permissions: [...permissions, ...icmp] };
    return [{ id, askedBy: wanted.askedBy, spec }];
  },

  live: (aws) =>
    aws.owned.securityGroups.map(({ handle, permissions }) => ({
      id,
      spec: { group: handle, permissions },
    })),

  // Each effect has calls of its own, because narrower CIDRs must not wait for a new port's listener and rules.
  expand({ permissions: live }, { group, permissions: wanted }) {
    const update = updateOf(live, wanted);
    const effectOfGrant = (added: Permission): InboundEdit["effect"] => {
      const present = onPortOf(added, live);
      if (present.length === 0) return "opens";
      return present.some(({ source }) => containsSource(source, added.source)) ? "restricts" : "widens";
    };
    const effectOfRevoke = (removed: Permission): InboundEdit["effect"] => {
      const staying = onPortOf(removed, wanted);
      if (staying.length === 0) return "closes";
      return staying.some(({ source }) => containsSource(source, removed.source)) ? "widens" : "restricts";
    };
    // A grant comes before its revoke, so that clients whom both versions admit are never refused in between.
    return (["restricts", "widens", "opens", "closes"] as const).map((effect) =>
      [
        ...grant(
          group,
          update.added.filter((it) => effectOfGrant(it) === effect),
          update,
        ),
        ...revoke(
          group,
          update.removed.filter((it) => effectOfRevoke(it) === effect),
        ),
      ].map((move): Move<InboundEdit> => ({ ...move, input: { ...move.input, effect } })),
    );
  },

  keepUnknown({ group, permissions: wanted }, { permissions: live }, { sources }) {
    const isKnown = (it: Permission): boolean => !sources.includes(it.fromPort ?? 0);
    const declared = wanted.filter((it) => isKnown(it) || onPortOf(it, live).length === 0);
    return { group, permissions: [...declared, ...live.filter((it) => onPortOf(it, declared).length === 0)] };
  },

  effectOf: (_, input) =>
    input && {
      type: input.effect,
      sources: input.operation === "AuthorizeSecurityGroupIngress" ? "added" : "removed",
      ports: uniq(input.permissions.map(({ fromPort = 0 }) => fromPort)),
    },
});

/** Steps that find out whether a grant's sources fit the quota. They grant UDP, which no ALB takes, and revoke it again. */
export function trialOfGrant(step: Step): Step[] {
  const { group, permissions: wanted } = step.input as RulesEdit;
  const permissions = wanted.map((it) => ({ ...it, protocol: "udp" }));
  const moves = [...grant(group, permissions, { added: [], removed: [] }), ...revoke(group, permissions)];
  return moves.map((move, at) => ({ ...step, ...move, after: at === 0 ? [] : [0] }));
}
