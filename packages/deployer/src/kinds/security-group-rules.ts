import type { IpPermission } from "@aws-sdk/client-ec2";
import { ComeBack, type Handle, type Kind, type Move, type Resolved } from "@albedo/engine";
import { RESOURCE_ID } from "@albedo/model";
import { hasCode } from "../aws/errors.ts";
import { listing, without } from "../lists.ts";
import { FORCED_ORDER } from "../rules/quota.ts";
import type { Cloud } from "../state/cloud.ts";
import { securityGroups, type Permission } from "../state/inventory.ts";
import { theSecurityGroup } from "./security-group.ts";
import { defineStackKind } from "./stack-kind.ts";

interface RulesSpec {
  readonly group: Handle;
  readonly permissions: readonly Permission[];
}

interface RulesEdit extends RulesSpec {
  readonly operation: "AuthorizeSecurityGroupIngress" | "RevokeSecurityGroupIngress";
  /** What may be revoked first, if the group has no room. */
  readonly expendable?: readonly Permission[];
}

/** Also a rule's identity, which in AWS leaves out the description. */
export function describePermission({ protocol, fromPort, toPort, source }: Permission): string {
  const ports = fromPort === toPort ? (fromPort ?? "all") : `${fromPort}-${toPort}`;
  return `${protocol} ${ports} from ${source}`;
}

function toWire({ protocol, fromPort, toPort, source, description: Description }: Permission): IpPermission {
  const range = { IpProtocol: protocol, FromPort: fromPort, ToPort: toPort };
  if (source.startsWith("sg-")) return { ...range, UserIdGroupPairs: [{ GroupId: source, Description }] };
  if (source.startsWith("pl-")) return { ...range, PrefixListIds: [{ PrefixListId: source, Description }] };
  if (source.includes(":")) return { ...range, Ipv6Ranges: [{ CidrIpv6: source, Description }] };
  return { ...range, IpRanges: [{ CidrIp: source, Description }] };
}

export const securityGroupRules: Kind<Cloud, RulesSpec, RulesEdit> = {
  name: "SecurityGroupRules",
  parent: "group",
  fields: { group: { change: "replace" }, permissions: { change: "update" } },
  // AWS refuses to delete a security group that a rule names as its source.
  references: ({ permissions }) => permissions.map(({ source }) => source),
  initial: ({ group }) => ({ group, permissions: [] }),

  expand(live, { group, permissions: wanted }) {
    const edit = (
      operation: RulesEdit["operation"],
      side: string,
      permissions: Permission[],
    ): Move<RulesEdit> => ({
      label: operation,
      changes: permissions.map((permission) => ({
        field: "inbound",
        [side]: describePermission(permission),
      })),
      input: { operation, group, permissions },
    });
    const added = without(wanted, live.permissions, describePermission);
    const removed = without(live.permissions, wanted, describePermission);
    // A rule that is only being widened must not go unless that is sure to make room for its successor.
    const expendable =
      removed.length >= added.length ? removed : without(removed, added, ({ source }) => source);
    const grant = edit("AuthorizeSecurityGroupIngress", "after", added);
    // Granting first means that traffic which both versions admit is never refused in between.
    const moves = [
      { ...grant, input: { ...grant.input, expendable } },
      edit("RevokeSecurityGroupIngress", "before", removed),
    ];
    return [moves.filter(({ changes }) => changes.length > 0)];
  },

  async move(cloud, { expendable = [], ...edit }) {
    await write(cloud, edit).catch(async (error: unknown) => {
      if (!hasCode(error, "RulesPerSecurityGroupLimitExceeded") || expendable.length === 0) throw error;
      await write(cloud, {
        operation: "RevokeSecurityGroupIngress",
        group: edit.group,
        permissions: expendable,
      });
      throw new ComeBack(Date.now(), FORCED_ORDER);
    });
  },
};

async function write(cloud: Cloud, { operation, group, permissions }: Resolved<RulesEdit>): Promise<void> {
  const added = operation === "AuthorizeSecurityGroupIngress" ? permissions : [];
  await cloud.write(
    operation,
    { GroupId: group, IpPermissions: permissions.map(toWire) },
    {
      table: securityGroups,
      key: cloud.vpcId,
      update: (all) =>
        listing.edit(all, group, (live) => ({
          permissions: [...without(live.permissions, permissions, describePermission), ...added],
        })),
    },
  );
}

const id = RESOURCE_ID.securityGroup;

/** The inbound rules of the ALB's own group. All of them are Albedo's. */
export const inboundRules = defineStackKind<RulesSpec, RulesEdit>({
  ...securityGroupRules,
  desire({ securityGroup: wanted }) {
    if (!wanted) return [];
    const permissions = wanted.inbound.map(({ port, source }) => ({
      protocol: "tcp",
      fromPort: port,
      toPort: port,
      source,
    }));
    return [{ id, askedBy: wanted.askedBy, spec: { group: theSecurityGroup, permissions } }];
  },
  observe: async (stack) =>
    stack.owned.securityGroups.map(({ handle, permissions }) => ({
      id,
      spec: { group: handle, permissions },
    })),
});
