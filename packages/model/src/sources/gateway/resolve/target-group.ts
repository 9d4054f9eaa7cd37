// Builds the target group for one Service port that one route uses.

import { NO_SERVICE, type Backend, type HealthCheck } from "../../../spec/alb.ts";
import { ALGORITHM, targetGroupAttributes } from "../../../spec/attributes/rows.ts";
import { attributeProblems } from "../../../spec/attributes/table.ts";
import type { DeclaredTargetGroup } from "../../../spec/contribution.ts";
import type { Problem } from "../../../spec/diagnostic.ts";
import { keyOf, portOf, type ServicePort } from "../../../spec/objects.ts";
import { isHttps, type ListenPort } from "../../../spec/ports.ts";
import { checkTags, externalTagsIn, withDefaultTags } from "../../../spec/tags.ts";
import { quote } from "../../../spec/text.ts";
import type { Expects } from "../../../stack/expectations.ts";
import type { Reporter } from "../../common/report.ts";
import {
  configurationsOfService,
  propertiesFor,
  readTargetGroupConfiguration,
  readTargetGroupSpec,
  type TargetGroupProperties,
} from "../configuration/target-group.ts";
import { UNSUPPORTED } from "../fields.ts";
import { GATEWAY_OWNERSHIP, targetGroupId, targetGroupName } from "../identity.ts";
import { describe, type GatewayRoute } from "../objects.ts";
import type { ServiceBackend } from "../routes/references.ts";
import type { ChildContext } from "./context.ts";

export interface RouteContext extends ChildContext {
  readonly route: GatewayRoute;
  /** The route's lowest port decides the protocol version for all of its ports, as in LBC. */
  readonly lowestPort: ListenPort;
  readonly expects: Expects;
}

type Refuse = (message: string, fix: string, code?: string) => void;

const IN_CONFIGURATION = "in a TargetGroupConfiguration";

/** The result counts only if no error was reported. `field` is the backendRef's. */
export function resolveTargetGroup(
  found: ServiceBackend,
  field: Problem["field"],
  context: RouteContext,
  report: Reporter,
): DeclaredTargetGroup {
  const { service, port } = found;
  const { route, settings, group, lowestPort, expects } = context;
  const properties = propertiesOf(found, field, context, report);
  const refuse: Refuse = (message, fix, code = UNSUPPORTED) => report.error({ code, field, message, fix });
  const {
    targetType = settings.defaultTargetType,
    protocol = "HTTP",
    nodeSelector,
    targetControlPort,
  } = properties;
  const number = numberOf(port, targetType);
  if (targetType === "instance" && number === undefined) {
    refuse(
      `The target type is instance, but port ${port.port} of ${service.type} Service ${keyOf(service)} has no node port.`,
      `Make it a NodePort Service, or set targetType to ip ${IN_CONFIGURATION}.`,
      "NoNodePort",
    );
  }

  const natural = route.kind === "GRPCRoute" ? "GRPC" : port.isH2c ? "HTTP2" : "HTTP1";
  const wantedVersion = properties.protocolVersion ?? natural;
  const protocolVersion = isHttps(lowestPort) ? wantedVersion : "HTTP1";
  if (protocolVersion !== wantedVersion) {
    report.warn({
      code: "UnusedField",
      field,
      message: `Service ${keyOf(service)} gets HTTP/1.1, because an ALB sends ${wantedVersion} only behind an HTTPS listener.`,
      fix: "Attach the route only to HTTPS listeners.",
    });
  }

  const selector = targetType === "instance" ? nodeSelector : undefined;
  const hasIpv6 =
    service.ipFamilies.includes("IPv6") && (!service.ipFamilies.includes("IPv4") || expects("dualStack"));
  const backend: Backend = {
    namespace: service.namespace,
    service: service.name,
    port: port.port,
    targetType,
    ipAddressType: hasIpv6 ? "ipv6" : "ipv4",
    nodeLabels: selector?.matchLabels ?? {},
    ...(selector?.matchExpressions.length && { nodeExpressions: selector.matchExpressions }),
    ...(properties.enableMultiCluster && { multiCluster: true }),
  };
  const fixed = {
    protocol,
    protocolVersion,
    ...(targetControlPort && { controlPort: targetControlPort }),
    backend,
  };
  const owners = { clusterName: settings.clusterName, gateway: group.gateway, route };
  const targetGroup = {
    id: targetGroupId(group.gateway, route, service, port),
    name: properties.targetGroupName ?? targetGroupName(owners, number ?? port.targetPort, fixed),
    // A named port has no single number, so each target is registered with its own. LBC then gives the group port 1.
    port: number ?? 1,
    ...fixed,
    healthCheck: healthCheckOf(properties, fixed, healthCheckPortOf(found, properties, targetType, refuse)),
    attributes: properties.targetGroupAttributes ?? {},
    tags: properties.tags ?? {},
  };
  checkAgainstAws(targetGroup, context, refuse);
  return targetGroup;
}

/** Gets the share of the backends that cannot be found. The API wants those requests to fail, not to go to the others. */
export function emptyTargetGroup(
  { route, group, settings }: RouteContext,
  protocolVersion: DeclaredTargetGroup["protocolVersion"],
): DeclaredTargetGroup {
  const { namespace } = route;
  const backend = {
    namespace,
    service: NO_SERVICE,
    port: 1,
    targetType: "ip",
    ipAddressType: "ipv4",
    nodeLabels: {},
  } as const;
  const fixed = { protocol: "HTTP", protocolVersion, backend } as const;
  return {
    id: targetGroupId(
      group.gateway,
      route,
      { namespace, name: "_unresolved" },
      { targetPort: protocolVersion },
    ),
    name: targetGroupName({ clusterName: settings.clusterName, gateway: group.gateway, route }, 1, fixed),
    port: 1,
    ...fixed,
    healthCheck: healthCheckOf({}, fixed, "traffic-port"),
    attributes: {},
    tags: {},
  };
}

function propertiesOf(
  { service }: ServiceBackend,
  field: Problem["field"],
  { route, group, parent }: RouteContext,
  report: Reporter,
): TargetGroupProperties {
  const [own, second] = configurationsOfService(group, service);
  const { value, error, warnings = [] } = own ? readTargetGroupConfiguration(own) : {};
  if (error) report.error(error);
  for (const warning of warnings) report.warn(warning);
  if (own && second) {
    const message = `${describe(second)} has no effect, because the older ${own.name} is for Service ${keyOf(service)} too.`;
    report.warn({ code: "UnusedField", field, message, fix: "Keep one of them." });
  }
  const defaults = (parent?.targetGroupDefaults ?? []).flatMap(
    (spec) => readTargetGroupSpec(spec).value ?? [],
  );
  return propertiesFor(route, value, defaults);
}

/** The port that targets of this type listen on. Undefined for a named targetPort, which each pod resolves. */
function numberOf(
  { nodePort, targetPort }: ServicePort,
  targetType: Backend["targetType"],
): number | undefined {
  if (targetType === "instance") return nodePort;
  return typeof targetPort === "number" ? targetPort : undefined;
}

function healthCheckOf(
  { healthCheckConfig: given }: TargetGroupProperties,
  { protocol, protocolVersion }: Pick<DeclaredTargetGroup, "protocol" | "protocolVersion">,
  port: HealthCheck["port"],
): HealthCheck {
  const isGrpc = protocolVersion === "GRPC";
  return {
    protocol: given?.healthCheckProtocol ?? protocol,
    port,
    path: given?.healthCheckPath ?? (isGrpc ? "/AWS.ALB/healthcheck" : "/"),
    successCodes: isGrpc ? (given?.matcher?.grpcCode ?? "12") : (given?.matcher?.httpCode ?? "200-399"),
    intervalSeconds: given?.healthCheckInterval ?? 15,
    timeoutSeconds: given?.healthCheckTimeout ?? 5,
    healthyThreshold: given?.healthyThresholdCount ?? 3,
    unhealthyThreshold: given?.unhealthyThresholdCount ?? 3,
  };
}

function healthCheckPortOf(
  { service }: ServiceBackend,
  { healthCheckConfig }: TargetGroupProperties,
  targetType: Backend["targetType"],
  refuse: Refuse,
): HealthCheck["port"] {
  const wanted = healthCheckConfig?.healthCheckPort ?? "traffic-port";
  if (typeof wanted === "number" || wanted === "traffic-port") return wanted;
  const named = portOf(service, wanted);
  const port = named && numberOf(named, targetType);
  if (port !== undefined) return port;
  const lack = named
    ? `no ${targetType === "instance" ? "node port" : "numeric targetPort"} for it`
    : "no port of that name";
  refuse(
    `healthCheckPort is ${quote(wanted)}, but Service ${keyOf(service)} has ${lack}.`,
    `Set traffic-port or a number ${IN_CONFIGURATION}.`,
  );
  return "traffic-port";
}

/** AWS's rules that span several fields, which may come from different configurations. */
function checkAgainstAws(group: DeclaredTargetGroup, { settings }: RouteContext, refuse: Refuse): void {
  const { backend, protocolVersion, controlPort, attributes } = group;
  const { timeoutSeconds, intervalSeconds, successCodes } = group.healthCheck;
  if (timeoutSeconds >= intervalSeconds) {
    refuse(
      `healthCheckTimeout is ${timeoutSeconds}, which is not below the healthCheckInterval of ${intervalSeconds}.`,
      `Lower the timeout, or raise the interval, ${IN_CONFIGURATION}.`,
    );
  }
  const [lowest, highest] = protocolVersion === "GRPC" ? [0, 99] : [200, 499];
  if (successCodes.split(/[,-]/).some((code) => Number(code) < lowest || Number(code) > highest))
    refuse(
      `The health check's matcher is ${quote(successCodes)}.`,
      `Set codes from ${lowest} to ${highest} ${IN_CONFIGURATION}.`,
    );
  if (backend.targetType === "ip" && !settings.featureGates.EnableIPTargetType)
    refuse(
      "The target type is ip, but the feature gate EnableIPTargetType is off.",
      "Use instance, or switch the gate on.",
    );
  if (
    controlPort !== undefined &&
    (backend.targetType !== "ip" || (attributes[ALGORITHM] ?? "round_robin") !== "round_robin")
  )
    refuse(
      "targetControlPort works only with ip targets and the round_robin algorithm.",
      `Change those ${IN_CONFIGURATION}, or remove it.`,
    );

  const tags = checkTags(withDefaultTags(group.tags, settings), GATEWAY_OWNERSHIP);
  if ("error" in tags) refuse(`With the default tags, ${tags.error}.`, tags.fix ?? "Remove some.");
  const input = { subject: group, declared: attributes, unmanaged: settings.unmanagedAttributes };
  const others = [
    externalTagsIn(group.tags, settings) ?? [],
    attributeProblems(targetGroupAttributes, input),
  ].flat();
  for (const { message, fix } of others) refuse(`In the TargetGroupConfiguration: ${message}`, fix);
}
