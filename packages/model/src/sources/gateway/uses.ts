// The Services, Secrets and configuration objects that a Gateway's ALB depends on.

import { uniq } from "es-toolkit";
import { rememberWeakly } from "../../spec/collections.ts";
import { keyOf } from "../../spec/objects.ts";
import { defaultConfigurationOf, layersOf } from "./configuration/layers.ts";
import { parametersOf } from "./configuration/load-balancer.ts";
import { secretOfRule } from "./configuration/rule.ts";
import { configurationsOfService } from "./configuration/target-group.ts";
import { isGranted } from "./grants.ts";
import type { GatewayGroup } from "./groups.ts";
import type { Configuration } from "./objects.ts";
import { isAttached } from "./parents.ts";
import { findRuleConfiguration } from "./routes/references.ts";
import { rulesOf, servicesOfRoute } from "./routes/rules.ts";

/** Each Secret takes a watch. An ALB holds 25 certificates by default. */
const MOST_SECRETS_PER_NAMESPACE = 100;

/** Each as `namespace/name`. Those of routes that are not attached count too, for their status. */
export const servicesOfGateway = rememberWeakly(({ routes }: GatewayGroup): readonly string[] =>
  uniq(routes.flatMap(({ route }) => servicesOfRoute(route).map(keyOf))),
);

export const configurationsInUse = rememberWeakly((group: GatewayGroup): readonly Configuration[] => {
  const routes = group.routes.filter(isAttached).map(({ route }) => route);
  const named = [
    ...[group.gatewayClass, group.gateway].map((object) => object && parametersOf(object, group)),
    ...layersOf(group).map((layer) => defaultConfigurationOf(layer, group)),
    ...routes.flatMap((route) => [
      ...rulesOf(route).map((rule) => findRuleConfiguration(rule, route, group)),
      ...servicesOfRoute(route)
        .filter((service) => isGranted(group.grants, route, service))
        .map((service) => configurationsOfService(group, service)[0]),
    ]),
  ];
  return uniq(named.filter((it) => it !== undefined && "spec" in it));
});

export function oidcSecretsOf(group: GatewayGroup): string[] {
  const rules = configurationsInUse(group).filter(({ kind }) => kind === "ListenerRuleConfiguration");
  return uniq(rules.flatMap((it) => secretOfRule(it) ?? []));
}

export function tlsSecretsOfGateway({ listeners }: GatewayGroup): string[] {
  const counts = new Map<string, number>();
  const hasRoom = (namespace: string): boolean =>
    (counts.set(namespace, (counts.get(namespace) ?? 0) + 1).get(namespace) ?? 0) <=
    MOST_SECRETS_PER_NAMESPACE;
  const valid = listeners.filter(({ refusal }) => !refusal);
  return uniq(
    valid.flatMap(({ declaredBy, secrets }) =>
      secrets.filter(() => hasRoom(declaredBy.namespace)).map(({ key }) => key),
    ),
  );
}
