// The fields of a TargetGroupConfiguration, and how several of those combine for one route's backend.

import { maxBy } from "es-toolkit";
import { targetGroupAttributes } from "../../../spec/attributes/rows.ts";
import { attributeMap } from "../../../spec/attributes/table.ts";
import { groupBy, rememberWeakly } from "../../../spec/collections.ts";
import { keyOf, type Service } from "../../../spec/objects.ts";
import { selectorProblems } from "../../../spec/selector.ts";
import { boolean, integer, oneOf, portNumber } from "../../../spec/syntax.ts";
import {
  anyText,
  convert,
  fields,
  listOf,
  omissible,
  optional,
  refuse,
  scalar,
  someText,
} from "../../common/json.ts";
import { healthCheckPath, healthCheckPort, loadBalancerName, successCodes } from "../../common/values.ts";
import {
  attributeList,
  INVALID_PARAMETERS,
  labelSelector,
  read,
  tagMap,
  unread,
  withDefault,
  type Reading,
} from "../fields.ts";
import type { GatewayGroup } from "../groups.ts";
import { describe, type Configuration, type GatewayRoute } from "../objects.ts";

const protocol = optional(scalar(oneOf("HTTP", "HTTPS")));

const healthCheck = fields({
  healthCheckProtocol: optional(scalar((text) => oneOf("HTTP", "HTTPS")(text.toUpperCase()))),
  healthCheckPort: omissible(scalar(healthCheckPort)),
  healthCheckPath: omissible(scalar(healthCheckPath)),
  healthCheckInterval: optional(scalar(integer(5, 300))),
  healthCheckTimeout: optional(scalar(integer(2, 120))),
  healthyThresholdCount: optional(scalar(integer(2, 10))),
  unhealthyThresholdCount: optional(scalar(integer(2, 10))),
  matcher: optional(
    fields({ httpCode: omissible(scalar(successCodes)), grpcCode: omissible(scalar(successCodes)) }),
  ),
});

const nodeSelector = convert(labelSelector, (selector, place) => {
  const [problem] = selectorProblems(selector);
  return problem === undefined ? selector : refuse(place, "is not a valid selector", problem);
});

const properties = fields({
  // A target group's name follows the same rules as an ALB's.
  targetGroupName: omissible(scalar(loadBalancerName)),
  targetType: optional(scalar(oneOf("instance", "ip"))),
  protocol,
  protocolVersion: optional(scalar((text) => oneOf("HTTP1", "HTTP2", "GRPC")(text.toUpperCase()))),
  healthCheckConfig: optional(healthCheck),
  targetGroupAttributes: optional(attributeList(attributeMap(targetGroupAttributes))),
  tags: optional(tagMap),
  enableMultiCluster: optional(scalar(boolean)),
  nodeSelector: optional(nodeSelector),
  targetControlPort: optional(scalar(portNumber)),
  ipAddressType: unread,
});

const routeConfiguration = fields({
  routeIdentifier: fields({ kind: someText, namespace: omissible(someText), name: omissible(someText) }),
  targetGroupProps: optional(properties),
});

const spec = fields({
  targetReference: optional(fields({ group: optional(anyText), kind: optional(someText), name: someText })),
  defaultConfiguration: optional(properties),
  routeConfigurations: withDefault(listOf(routeConfiguration), []),
});

export type TargetGroupProperties = Partial<ReturnType<typeof properties>>;
export type TargetGroupFields = ReturnType<typeof spec>;

/** For a spec that the record holds, which was valid when it was accepted. */
export const readTargetGroupSpec = rememberWeakly((written: object): Reading<TargetGroupFields> =>
  read(spec, written, { code: INVALID_PARAMETERS, path: "spec" }),
);

export const readTargetGroupConfiguration = rememberWeakly((it: Configuration): Reading<TargetGroupFields> =>
  read(spec, it.spec, { code: INVALID_PARAMETERS, object: describe(it), path: "spec" }),
);

// The reference is read apart from the rest, so that an invalid configuration is reported and not passed over.
const byService = rememberWeakly((configurations: readonly Configuration[]) =>
  groupBy(
    configurations.filter(({ kind }) => kind === "TargetGroupConfiguration"),
    ({ namespace, spec: written }) => {
      const target = (written as Partial<TargetGroupFields>).targetReference;
      const { value: name } = read(someText, target?.name, { code: INVALID_PARAMETERS, path: "" });
      return name && (target?.kind ?? "Service") === "Service" ? keyOf({ namespace, name }) : undefined;
    },
  ),
);

/** Oldest first. Only the first counts. */
export function configurationsOfService(
  { configurations }: GatewayGroup,
  service: Pick<Service, "namespace" | "name">,
): readonly Configuration[] {
  return byService(configurations).get(keyOf(service)) ?? [];
}

/** `defaults` are the Gateway's, the winner first. Only the winner's routeConfigurations count. */
export function propertiesFor(
  route: GatewayRoute,
  ofService: TargetGroupFields | undefined,
  [winner, other]: readonly TargetGroupFields[],
): TargetGroupProperties {
  const layers = [
    other?.defaultConfiguration,
    ...[winner, ofService].flatMap((it) => [it?.defaultConfiguration, it && entryFor(route, it)]),
  ];
  return layers.reduce<TargetGroupProperties>(
    (below, above = {}) => ({
      ...below,
      ...above,
      tags: { ...below.tags, ...above.tags },
      targetGroupAttributes: { ...below.targetGroupAttributes, ...above.targetGroupAttributes },
    }),
    {},
  );
}

/** The entry that names the route most closely. The first wins a tie. */
function entryFor(
  route: GatewayRoute,
  { routeConfigurations }: TargetGroupFields,
): TargetGroupProperties | undefined {
  const fitting = routeConfigurations.filter(({ routeIdentifier: { kind, namespace, name } }) => {
    if (kind !== route.kind) return false;
    return namespace === undefined
      ? name === undefined
      : namespace === route.namespace && (name ?? route.name) === route.name;
  });
  return maxBy(fitting, ({ routeIdentifier }) => Object.keys(routeIdentifier).length)?.targetGroupProps;
}
