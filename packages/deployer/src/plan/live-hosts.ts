// Without a record, a member's own spec cannot tell which hosts it is served on: it may hold an edit that was refused.
// The rules in AWS can, and no tenant can forge those.
import { ownableHostsIn, type HostFacts, type MemberId } from "@albedo/model";
import { groupBy } from "es-toolkit";
import type { AwsReader } from "../cache/snapshot.ts";
import type { PlanContext } from "./input.ts";
import { oldListenersOf } from "./old-routes.ts";

/** `served` are the members that the ALBs are known to serve. Nothing is read if all of them are recorded. */
export function liveHostsOf(
  context: PlanContext,
  aws: AwsReader,
  loadBalancers: readonly { readonly arn: string }[],
  served: ReadonlySet<MemberId>,
): HostFacts["live"] {
  const { stack, settings, recorded } = context;
  const unrecorded = new Set([...served].filter((id) => !Object.hasOwn(recorded.accepted, id)));
  if (settings.hostOwnership === "off" || unrecorded.size === 0) return undefined;
  const rules = loadBalancers
    .flatMap(({ arn }) => oldListenersOf(context, aws, arn))
    .flatMap((it) => it.rules);
  if (!aws.reads.isComplete) return "unread";
  // Under compaction, a target group proves only a namespace. The rule is then of that namespace's members that name the host.
  const naming = groupBy(
    stack.members.flatMap(({ id, namespace, namedHosts = [] }) =>
      namedHosts.map((host) => ({ id, key: `${namespace} ${host}` })),
    ),
    ({ key }) => key,
  );
  const sharersOf = (arn: string, host: string): MemberId[] =>
    naming[`${context.owners.namespaceOfTargetGroup(arn) ?? ""} ${host}`]?.map(({ id }) => id) ?? [];
  return rules.flatMap(({ conditions, targetGroups, owners }) =>
    ownableHostsIn(conditions).flatMap((host) =>
      [...owners(), ...targetGroups.flatMap((arn) => sharersOf(arn, host))].flatMap((member) =>
        unrecorded.has(member) ? [{ host, member }] : [],
      ),
    ),
  );
}
