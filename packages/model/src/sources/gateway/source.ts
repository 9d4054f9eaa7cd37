// Presents a Gateway and its routes as a stack. The rest of the model, and the deployer, know a Gateway only by this file.

import { once, sumBy } from "es-toolkit";
import { groupBy } from "../../spec/collections.ts";
import { secretLookupIn, type SecretReading } from "../../spec/secrets.ts";
import type { Settings } from "../../spec/settings.ts";
import type { Setting } from "../../spec/shared-settings.ts";
import type { Source, Stack } from "../../stack/source.ts";
import type { Group } from "../ingress/groups.ts";
import { listedHostsOf } from "../ingress/host-ownership.ts";
import { approvalsOf } from "../ingress/operations.ts";
import { adoptionRequestOf } from "./adoption.ts";
import { approvalCommand, classApprovalCommand } from "./annotations.ts";
import { mutualTlsPortsOf } from "./configuration/load-balancer.ts";
import { isOwnClass, type GatewayGroup } from "./groups.ts";
import {
  GATEWAY_OWNERSHIP,
  namesOf,
  prefixOfTargetGroupId,
  targetGroupId,
  targetGroupIdPrefix,
} from "./identity.ts";
import { membersOf, type RecordedMembers } from "./members.ts";
import { idOf, type GatewayRoute } from "./objects.ts";
import { isAttached } from "./parents.ts";
import { mayForward } from "./resolve/confine.ts";
import type { GatewayInputs } from "./resolve/context.ts";
import { resolverOf } from "./resolve/resolver.ts";
import { findBackend, type Referenced, type ServiceBackend } from "./routes/references.ts";
import { rulesOf } from "./routes/rules.ts";
import { decode } from "./version.ts";
import { GATEWAY_WORDS } from "./words.ts";

export const gatewaySource: Source = {
  ownership: GATEWAY_OWNERSHIP,
  recordLabel: "albedo.ingress/gateway-record",
  words: GATEWAY_WORDS,
  holdsTakeover: true,
  decode,
  settingOf: (key, value) => ({ value }) as Setting<typeof key>,
};

export interface GatewayLookups extends Pick<Referenced, "service"> {
  readonly settings: Settings;
  /** By `namespace/name`, each Secret that `oidcSecretsOf` names. With no cluster to ask, give `assumedSecret` for each. */
  readonly secrets: ReadonlyMap<string, SecretReading> | GatewayInputs["secret"];
  readonly recorded?: RecordedMembers;
  /** The group that `adoptedGroupOf` names. */
  readonly former?: Group;
}

export function gatewayStackOf(
  group: GatewayGroup,
  { settings, service, secrets, recorded, former }: GatewayLookups,
): Stack {
  const { gateway, gatewayClass, hostRules } = group;
  const inputs: GatewayInputs = {
    group,
    service,
    secret: typeof secrets === "function" ? secrets : secretLookupIn(secrets),
  };
  const routes = group.routes.filter(isAttached).map(({ route }) => route);
  const byPrefix = once(() => groupBy(routes, (route) => targetGroupIdPrefix(gateway, route)));
  const routesFor = (id: string): readonly GatewayRoute[] => byPrefix().get(prefixOfTargetGroupId(id)) ?? [];
  const backendFor = (route: GatewayRoute, id: string): ServiceBackend | undefined =>
    rulesOf(route)
      .flatMap(({ backends }) => backends.map((reference) => findBackend(reference, route, inputs)))
      .filter((found) => "service" in found)
      .find((found) => targetGroupId(gateway, route, found.service, found.port) === id);
  return {
    source: gatewaySource,
    id: group.id,
    parent: group.id,
    adopts: adoptionRequestOf(inputs, former, settings),
    names: namesOf(settings.clusterName, gateway),
    mutualTlsPorts: mutualTlsPortsOf(group),
    members: membersOf(group, settings, recorded),
    operatorApprovals: isOwnClass(gatewayClass) ? approvalsOf(gatewayClass, settings) : [],
    ...(hostRules && {
      hostRules,
      protectedHosts: isOwnClass(gatewayClass) ? listedHostsOf(gatewayClass) : [],
    }),
    size:
      group.listeners.length +
      sumBy(routes, ({ rules, hostnames }) => 1 + rules.length * Math.max(1, hostnames.length)),
    // The id of a Gateway with a long name is cut.
    approvalCommand: (member, token) => approvalCommand(member === group.id ? idOf(gateway) : member, token),
    operatorApprovalCommand: (_, token) => classApprovalCommand(gateway.className, token),
    mayForward: (member, backend) => mayForward(group, member, backend),
    possibleOwnersOf: (id) => routesFor(id).map(idOf),
    backendOf(member, id) {
      const route = routesFor(id).find((it) => idOf(it) === member);
      const found = route && backendFor(route, id);
      return (
        found && {
          namespace: found.service.namespace,
          service: found.service.name,
          port: found.port.port,
          nodeLabels: {},
        }
      );
    },
    resolver: (context) => resolverOf({ ...context, ...inputs }),
  };
}

/** For the id of a Gateway that is gone. Its ALB is an orphan, and is left alone. */
export function emptyGatewayStack(id: string): Stack {
  const never = (): never => {
    throw new Error(`${id} has no members.`);
  };
  return {
    source: gatewaySource,
    id,
    parent: id,
    members: [],
    operatorApprovals: [],
    size: 0,
    approvalCommand,
    operatorApprovalCommand: never,
    possibleOwnersOf: () => [],
    backendOf: () => undefined,
    resolver: () => ({
      resolve: never,
      expects: () => false,
      valuesGivenBy: () => [],
      howToUnprotect: never,
    }),
  };
}
