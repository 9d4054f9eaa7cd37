// What the model must know of an attached ALB, and what the record keeps of it.

import {
  isInRange,
  NO_WEB_ACL,
  type Attached,
  type MutualAuthentication,
  type OwnersAlb,
  type OwnersListener,
  type OwnersRule,
} from "@albedo/model";
import { sumBy, uniq } from "es-toolkit";
import type { AttachedAlb, AttachedListener } from "../cache/attached.ts";
import { securityGroups, type SecurityGroup } from "../cache/inventory.ts";
import type { Rule } from "../cache/listeners.ts";
import type { AwsReader, AwsSnapshot } from "../cache/snapshot.ts";
import { OFF } from "../kinds/add-on.ts";
import { listenerAttributes } from "../kinds/listener.ts";
import { loadBalancerAttributes } from "../kinds/load-balancer.ts";
import { associatedWebAcl } from "../kinds/web-acl.ts";
import type { StackRecord } from "../record/record.ts";
import { fromWireRule } from "../rules/from-wire.ts";
import { forwardsOf } from "../rules/wire.ts";
import type { Draft } from "./draft.ts";
import type { PlanContext, PlanInput } from "./input.ts";

/** The drift sweep does not read the owner's attributes, which only a warning depends on. */
const SETTINGS_MAX_AGE_MS = 5 * 60_000;

export function attachedFacts(context: PlanContext, aws: AwsReader): Attached | undefined {
  const { attached, recorded } = context;
  if (!attached) return undefined;
  const { attachment, absence } = attached;
  const alb = aws.owned.attached && ownersAlb(context, aws, aws.owned.attached, attached.since);
  return { attachment, absence, alb, lastSourceId: recorded.attachment?.sourceId };
}

/** A setting that takes a call of its own is read only if a member gives it. */
function ownersAlb(
  { stack, settings }: PlanInput,
  aws: AwsReader,
  alb: AttachedAlb,
  since: number,
): OwnersAlb {
  const { handle: arn, name, hostname, scheme, createdAt, subnets, ipAddressType, ipamPool } = alb;
  const isGiven = (...keys: string[]): boolean =>
    keys.some((key) => stack.givenSettings?.some((it) => it === key));
  const valueOf = <Value>(part: { value: Value } | { error: Error } | undefined | false): Value | undefined =>
    part && "value" in part ? part.value : undefined;

  const listed = aws.require(securityGroups, aws.vpcId, isGiven("inboundCidrs", "prefixLists") ? since : 0);
  const groups = alb.securityGroups.map((id) => listed.find(({ handle }) => handle === id));
  const webAcl =
    settings.enableWafv2 && isGiven("webAcl", "namedWebAcl") && aws.attempt(associatedWebAcl, arn, since);
  const listeners = alb.listeners.map((it) => ({
    ...ownersListener(it),
    sources: sourcesOn(it.Port ?? 0, groups),
    attributes: valueOf(
      isGiven(`listenerAttributes.${it.Protocol}-${it.Port}`) &&
        aws.attempt(listenerAttributes, it.handle, aws.startedAt - SETTINGS_MAX_AGE_MS),
    ),
  }));
  return {
    arn,
    name,
    hostname,
    scheme,
    createdAt,
    ipAddressType,
    ipamPool,
    deletionProtected: false,
    subnets: subnets.toSorted(),
    securityGroups: alb.securityGroups.map((id, at) => ({ id, name: groups[at]?.name })),
    listeners,
    listenerCertificates: Object.fromEntries(
      alb.listeners.map(({ Port = 0, Certificates, certificates, ownersCertificates }) => {
        const defaultArn = Certificates?.[0]?.CertificateArn;
        return [
          Port,
          defaultArn ? { defaultArn, listed: [...certificates, ...ownersCertificates] } : undefined,
        ];
      }),
    ),
    used: usedByOwner(alb),
    attributes: valueOf(
      isGiven("attributes") && aws.attempt(loadBalancerAttributes, arn, aws.startedAt - SETTINGS_MAX_AGE_MS),
    ),
    ...(webAcl && {
      webAcl:
        "error" in webAcl
          ? { error: webAcl.error.message }
          : { value: webAcl.value === OFF ? NO_WEB_ACL : webAcl.value },
    }),
  };
}

/** The listener as its owner has it, without what takes further reads. */
function ownersListener(listener: AttachedListener): OwnersListener {
  const { handle, range, rules, Certificates = [], DefaultActions = [] } = listener;
  const inModel = ({
    Conditions = [],
    Actions = [],
    Transforms,
  }: Partial<Rule>): ReturnType<typeof fromWireRule> =>
    fromWireRule(
      { conditions: Conditions, actions: Actions, transforms: Transforms },
      { targetGroupId: () => undefined, secretOf: () => undefined },
    );
  const toOwnersRule = (rule: AttachedListener["ownersRules"][number]): OwnersRule => {
    const { priority, stackId } = rule;
    const ahead = rules.filter((it) => it.priority < priority).length;
    const position =
      "error" in range || isInRange(range.value, priority)
        ? ahead
        : priority < range.value.first
          ? 0
          : Infinity;
    return { ...inModel(rule), priority, position, stackId };
  };
  return {
    arn: handle,
    port: listener.Port ?? 0,
    protocol: listener.Protocol === "HTTPS" ? "HTTPS" : "HTTP",
    range,
    rules: listener.ownersRules.map(toOwnersRule),
    defaultActions: inModel({ Actions: DefaultActions }).actions,
    isTagged: listener.isTagged,
    isInUse: rules.length > 0,
    certificates: [...Certificates.flatMap((it) => it.CertificateArn ?? []), ...listener.ownersCertificates],
    sslPolicy: listener.SslPolicy,
    mutualAuthentication: mutualTlsOf(listener),
  };
}

function mutualTlsOf({ MutualAuthentication: wire = {} }: AttachedListener): MutualAuthentication {
  if (wire.Mode !== "verify") return { mode: wire.Mode === "passthrough" ? "passthrough" : "off" };
  return {
    mode: "verify",
    trustStore: wire.TrustStoreArn ?? "",
    ignoreClientCertificateExpiry: wire.IgnoreClientCertificateExpiry ?? false,
    advertiseTrustStoreCaNames: wire.AdvertiseTrustStoreCaNames ?? "off",
  };
}

function sourcesOn(port: number, groups: readonly (SecurityGroup | undefined)[]): string[] | undefined {
  if (groups.includes(undefined)) return undefined;
  return groups
    .flatMap((group) => group?.permissions ?? [])
    .filter(
      ({ protocol, fromPort = 0, toPort = 0 }) =>
        protocol === "-1" || (["tcp", "6"].includes(protocol) && fromPort <= port && port <= toPort),
    )
    .map(({ source }) => source);
}

export function usedByOwner({ listeners }: AttachedAlb): OwnersAlb["used"] {
  const actions = listeners.flatMap(({ DefaultActions = [], ownersRules }) => [
    ...DefaultActions,
    ...ownersRules.flatMap(({ Actions = [] }) => Actions),
  ]);
  return {
    rules: sumBy(listeners, (it) => it.ownersRules.length),
    targetGroups: uniq(forwardsOf(actions)).length,
    certificates: sumBy(listeners, (it) => it.ownersCertificates.length),
  };
}

/** While the ALB is missing, the record goes on naming the last one, so that the stack never gets an ALB of its own. */
export function attachmentToRecord(
  { attached, recorded, aws }: PlanContext,
  { spec }: Pick<Draft, "spec">,
): StackRecord["attachment"] {
  const arn = aws.owned.attached?.handle ?? recorded.attachment?.arn;
  if (!attached || !arn) return undefined;
  const wanted = typeof spec?.trafficSource === "object" ? spec.trafficSource.id : undefined;
  return { ...attached.attachment, arn, sourceId: spec ? wanted : recorded.attachment?.sourceId };
}

/** What the owner has set that the stack's resources depend on. A step that follows a change of these is not drift. */
export function offersOn({ owned }: AwsSnapshot): unknown {
  return owned.attached?.listeners.map(({ handle, range }) => [handle, range]);
}
