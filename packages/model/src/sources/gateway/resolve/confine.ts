// A permission that is withdrawn ends at once, even for a version that is kept because its member is invalid or paused.

import { hostValuesOf } from "../../../routing/hosts.ts";
import type { Backend, MemberId } from "../../../spec/alb.ts";
import { rememberWeakly } from "../../../spec/collections.ts";
import { idOfTarget, isSameVersion, targetsIn, type Route } from "../../../spec/contribution.ts";
import { kindOfMember, namespaceOf } from "../../../spec/member.ts";
import { isGranted } from "../grants.ts";
import type { GatewayGroup } from "../groups.ts";
import { admits, listenerFor, takesHostsFrom, type ChildRoute } from "../parents.ts";
import { settingsFrom, type GatewayVersion } from "../version.ts";
import type { GatewayContext } from "./context.ts";
import { errorResponseOf } from "./rule.ts";

export function mayForward(
  { grants }: GatewayGroup,
  member: MemberId,
  { namespace, service }: Backend,
): boolean {
  return isGranted(grants, referrerOf(member), { kind: "Service", namespace, name: service });
}

/** Without the hosts and ports whose listeners no longer admit the route, and the backends that it may no longer use. */
export function confineRoute(
  version: GatewayVersion,
  child: ChildRoute,
  { group, settings }: Pick<GatewayContext, "group" | "settings">,
): GatewayVersion {
  const { route } = child;
  const { gateway, grants, listeners } = group;
  const takesHosts = takesHostsFrom(route, settings, gateway);
  const withdrawn = new Set(
    version.targetGroups.filter((it) => !mayForward(group, version.member, it.backend)).map(({ id }) => id),
  );
  const isWithdrawn = ({ action }: Route): boolean =>
    targetsIn(action).some((target) => {
      if (!("arn" in target)) return withdrawn.has(target.targetGroup);
      const name = target.arn.split("/").at(-2) ?? target.arn;
      return !isGranted(grants, route, { kind: "TargetGroupName", namespace: gateway.namespace, name });
    });

  const placed = version.rules.flatMap((rule) => {
    const [host] = rule.conditions.flatMap((it) => hostValuesOf(it).patterns);
    const ports = version.ports.filter(({ port, protocol }) => {
      const listener = listenerFor(listeners, port, host, (it) => takesHosts(it) || admits(it, child));
      return (
        (rule.ports?.includes(port) ?? true) && listener?.protocol === protocol && admits(listener, child)
      );
    });
    return ports.length > 0 ? [{ rule, ports }] : [];
  });
  const ports = version.ports.filter((port) => placed.some((it) => it.ports.includes(port)));
  const rules = placed.map(({ rule, ports: own }): Route => ({
    ...rule,
    ports: own.length < ports.length ? own.map(({ port }) => port) : undefined,
    ...(isWithdrawn(rule) && { action: errorResponseOf(route), transforms: undefined }),
  }));
  const [wasUsed, isUsed] = [forwardedBy(version.rules), forwardedBy(rules)];
  const staysIdle = (id: string): boolean => rules.length > 0 && !wasUsed.has(id) && !withdrawn.has(id);
  const confined = {
    ...version,
    ports,
    rules,
    targetGroups: version.targetGroups.filter(({ id }) => isUsed.has(id) || staysIdle(id)),
  };
  return isSameVersion(confined, version) ? version : confined;
}

function forwardedBy(rules: readonly Route[]): Set<string> {
  return new Set(rules.flatMap(({ action }) => targetsIn(action).map(idOfTarget)));
}

/** Without a port that is now another protocol's. The kept version would otherwise keep that port's listeners out. */
export function confineListener(version: GatewayVersion, context: GatewayContext): GatewayVersion {
  const protocols = protocolsOf(context.group);
  const isTaken = version.ports.some(({ port, protocol }) => (protocols.get(port) ?? protocol) !== protocol);
  return withGrantedSecrets(isTaken ? { ...version, ports: [], isolates: undefined } : version, context);
}

const protocolsOf = rememberWeakly(
  ({ listeners }: GatewayGroup) =>
    new Map(listeners.filter(({ refusal }) => !refusal).map(({ port, protocol }) => [port, protocol])),
);

/** Without the Secrets that the listener may no longer use, and their certificates. */
function withGrantedSecrets(version: GatewayVersion, { group, imports }: GatewayContext): GatewayVersion {
  const { member, tls, settings } = version;
  const withdrawn = (tls?.secrets ?? []).filter((key) => {
    const [namespace = "", name = ""] = key.split("/");
    return !isGranted(group.grants, referrerOf(member), { kind: "Secret", namespace, name });
  });
  if (!tls || withdrawn.length === 0) return version;
  const states = withdrawn.flatMap((key) => imports?.stateOf(key) ?? []);
  const arns = states.flatMap(({ current, replaced }) => [current?.arn, ...replaced.map(({ arn }) => arn)]);
  const certificates = (settings.certificates?.value ?? []).filter((arn) => !arns.includes(arn));
  const secrets = tls.secrets.filter((key) => !withdrawn.includes(key));
  return {
    ...version,
    settings: settingsFrom({ certificates: certificates.length > 0 ? certificates : undefined }),
    tls: secrets.length > 0 ? { ...tls, secrets } : undefined,
    ...(certificates.length === 0 && { opensNoPort: true }),
  };
}

function referrerOf(member: MemberId): { kind: string; namespace: string } {
  return { kind: kindOfMember(member), namespace: namespaceOf(member) };
}
