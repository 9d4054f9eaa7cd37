// The LoadBalancerConfigurations that count for one Gateway, and the default TargetGroupConfigurations that they name.

import type { Problem } from "../../../spec/diagnostic.ts";
import { Report } from "../../common/report.ts";
import { INVALID_PARAMETERS } from "../fields.ts";
import { findConfiguration, type GatewayGroup } from "../groups.ts";
import { describe, type Configuration } from "../objects.ts";
import { configurationsOf, readLoadBalancerConfiguration, type LoadBalancerFields } from "./load-balancer.ts";
import { readTargetGroupConfiguration } from "./target-group.ts";

export interface Layer {
  readonly configuration: Configuration;
  readonly fields: LoadBalancerFields;
}

/** The valid ones, the winner first. */
export function layersOf(group: GatewayGroup, report = new Report(group.id)): Layer[] {
  return configurationsOf(group).flatMap((found): Layer[] => {
    if ("code" in found) report.error(found);
    if ("code" in found) return [];
    const { value: fields, error, warnings = [] } = readLoadBalancerConfiguration(found);
    for (const warning of warnings) report.warn(warning);
    if (error) report.error(error);
    return fields ? [{ configuration: found, fields }] : [];
  });
}

/** The TargetGroupConfiguration that a layer names as the default. */
export function defaultConfigurationOf(
  { configuration, fields }: Layer,
  group: GatewayGroup,
): Configuration | Problem | undefined {
  const name = fields.defaultTargetGroupConfiguration;
  if (name === undefined) return undefined;
  const reference = { kind: "TargetGroupConfiguration", namespace: configuration.namespace, name } as const;
  return (
    findConfiguration(group, reference) ?? {
      code: INVALID_PARAMETERS,
      object: describe(configuration),
      field: ["spec", "defaultTargetGroupConfiguration", "name"],
      message: `${describe(reference)} does not exist.`,
      fix: "Create it, or correct the name.",
    }
  );
}

/** The spec of that TargetGroupConfiguration, if it is valid. */
export function defaultsOf(layer: Layer, group: GatewayGroup, report: Report): object | undefined {
  const found = defaultConfigurationOf(layer, group);
  if (found && "code" in found) report.error(found);
  if (!found || "code" in found) return undefined;
  const { value, error, warnings = [] } = readTargetGroupConfiguration(found);
  for (const warning of warnings) report.warn(warning);
  if (error) report.error(error);
  if (value?.targetReference) report.error({ ...NOT_A_DEFAULT, object: describe(found) });
  return value && found.spec;
}

const NOT_A_DEFAULT = {
  code: INVALID_PARAMETERS,
  field: ["spec", "targetReference"],
  message:
    "A LoadBalancerConfiguration names this object as the default for all Services, so it cannot name one.",
  fix: "Remove the field.",
};
