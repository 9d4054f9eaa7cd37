// Presents the former stack's resources, and what its record knows of them, as the adopting stack's own.
import {
  hasAuthentication,
  targetGroupsOf,
  type AlbSpec,
  type Backend,
  type MemberId,
  type TargetGroupSpec,
} from "@albedo/model";
import { ofStack, type OwnedResources } from "../../cache/discovery.ts";
import type { AwsSnapshot, Planning } from "../../cache/snapshot.ts";
import { mergeKeys, type ManagedKeys } from "../../kinds/managed-keys.ts";
import { Owners } from "../../kinds/owners.ts";
import { emptyRecord, type StackRecord } from "../../record/record.ts";
import { idsOf, type PlanInput } from "../input.ts";
import { withLiveSettings } from "../policies/unrecorded.ts";
import { chooseVersions } from "../versions.ts";

type LiveTargetGroup = OwnedResources["targetGroups"][number];

export function hasOwnTags({ stack }: PlanInput, { identity }: LiveTargetGroup): boolean {
  return stack.source.ownership.stackTag in identity;
}

/** `spec` is what the stack would be if a new scheme needed no approval. */
export function* withFormerResources(
  input: PlanInput,
  from: string,
): Planning<{ readonly input: PlanInput; readonly spec: AlbSpec | undefined }> {
  const { stack, settings, record, cluster, aws } = input;
  const former = input.recordOf?.(from) ?? emptyRecord;
  const owned = cluster ? joined(aws.owned, ofStack(cluster, from)) : aws.owned;
  const untagged = owned.targetGroups.filter((it) => !hasOwnTags(input, it));
  const retiring = { ...backendsIn(input, former, untagged), ...record?.retiring };
  const recorded = { ...(record ?? { ...emptyRecord, clientSecrets: former.clientSecrets }), retiring };
  const adopted: PlanInput = {
    ...input,
    aws: withOwned(aws, owned),
    salt: recorded.clientSecrets?.salt ?? input.salt,
    // A route has no earlier version to go back to. So a call that AWS refuses is tried again, and the old rule stays.
    refusals: { ...input.refusals, byMember: new Map() },
    adoption: { recorded, hadLogin: Object.values(former.accepted).some(hasAuthentication) },
  };

  const owners = new Owners(owned.targetGroups, recorded, stack);
  const asking = { ...adopted, recorded, owners, settings: { ...settings, autoApprove: true } };
  const { spec } = (yield* chooseVersions(asking, aws.policy.since)).build;
  const wanted = (spec?.targetGroups ?? []).filter(
    ({ id }) => !owned.targetGroups.some((it) => it.id === id),
  );
  const ids = reusedIds(input, wanted, untagged, retiring);
  const targetGroups = owned.targetGroups.map((it) => ({ ...it, id: ids.get(it) ?? it.id }));
  const claims = record?.claims ?? translated(former, ids, idsOf(stack.members));
  return {
    spec,
    input: {
      ...adopted,
      aws: withOwned(aws, { ...owned, targetGroups }),
      adoption: adopted.adoption && { ...adopted.adoption, recorded: { ...recorded, claims } },
    },
  };
}

function joined(own: OwnedResources, former: OwnedResources): OwnedResources {
  return {
    loadBalancers: [...own.loadBalancers, ...former.loadBalancers],
    targetGroups: [...own.targetGroups, ...former.targetGroups],
    securityGroups: [...own.securityGroups, ...former.securityGroups],
    locks: former.locks,
  };
}

function withOwned(aws: AwsSnapshot, owned: OwnedResources): AwsSnapshot {
  const { clusterName, vpcId, policy, startedAt } = aws;
  return { clusterName, vpcId, policy, startedAt, owned, find: aws.find.bind(aws), peek: aws.peek.bind(aws) };
}

/** No member of this stack asked for these target groups, but they follow their pods for as long as they exist. */
function backendsIn(
  { stack }: PlanInput,
  former: StackRecord,
  live: readonly LiveTargetGroup[],
): StackRecord["retiring"] {
  const recorded = targetGroupsOf(former.accepted);
  return Object.fromEntries(
    live.flatMap((group) => {
      const { handle, id, TargetType } = group;
      const named = stack.adopts?.backendOf(id);
      const known =
        former.retiring[handle] ??
        recorded.find((it) => it.id === id && it.backend.targetType === TargetType) ??
        (named && withLiveSettings(named, group));
      if (!known) return [];
      return [
        [handle, { backend: known.backend, healthCheck: { port: known.healthCheck.port }, askedBy: [] }],
      ];
    }),
  );
}

/** Gives each wanted target group an old one that can become it. A route prefers that of the Ingress with its name. */
function reusedIds(
  { stack }: PlanInput,
  wanted: readonly TargetGroupSpec[],
  old: readonly LiveTargetGroup[],
  backends: StackRecord["retiring"],
): Map<LiveTargetGroup, string> {
  const keyOf = (backend: Backend | undefined, ...settings: unknown[]): string => {
    const port = backend && (stack.adopts?.portOf(backend) ?? backend.port);
    const { namespace, service, targetType, ipAddressType } = backend ?? {};
    return JSON.stringify([namespace, service, port, targetType, ipAddressType, ...settings]);
  };
  const keys = new Map(
    old.map((it) => {
      const { handle, Protocol, ProtocolVersion = "HTTP1", TargetControlPort } = it;
      return [it, keyOf(backends[handle]?.backend, Protocol, ProtocolVersion, TargetControlPort)];
    }),
  );
  const isNamesake = ({ id }: LiveTargetGroup, { askedBy, backend }: TargetGroupSpec): boolean =>
    askedBy.some((it) => id.startsWith(`${backend.namespace}/${it.split("/").at(-1)}-${backend.service}:`));
  const ids = new Map<LiveTargetGroup, string>();
  const left = new Set(wanted);
  for (const isPreferred of [isNamesake, () => true]) {
    for (const spec of left) {
      const key = keyOf(spec.backend, spec.protocol, spec.protocolVersion, spec.controlPort);
      const found = old.find((it) => !ids.has(it) && keys.get(it) === key && isPreferred(it, spec));
      if (!found) continue;
      ids.set(found, spec.id);
      left.delete(spec);
    }
  }
  return ids;
}

/** The tags and add-ons that the former stack set, under this stack's ids. Any route may end up with any old rule. */
function translated(
  { claims, accepted }: StackRecord,
  reused: ReadonlyMap<LiveTargetGroup, string>,
  members: readonly MemberId[],
): ManagedKeys {
  const ids = new Map([...reused].map(([{ id }, newId]) => [id, newId]));
  return mergeKeys(
    Object.entries(claims).flatMap(([subject, keys]) => {
      const slash = subject.indexOf("/");
      const id = subject.slice(slash + 1);
      const newIds = Object.hasOwn(accepted, id) ? members : [ids.get(id) ?? id];
      return newIds.map((newId) => ({ [`${subject.slice(0, slash)}/${newId}`]: keys }));
    }),
  );
}
