import { targetGroupAttributes } from "../../../../spec/attributes/rows.ts";
import { attributeMap } from "../../../../spec/attributes/table.ts";
import { noKeys } from "../../../../spec/shared-settings.ts";
import { boolean, integer, oneOf, parseMap, portNumber } from "../../../../spec/syntax.ts";
import { examplePlaceholders as example, onHttps } from "../examples.ts";
import { ofBackend } from "../row.ts";
import { healthCheckPath, healthCheckPort, successCodes } from "../../../common/values.ts";

export const targetGroupRows = {
  "target-type": ofBackend({
    value: oneOf("instance", "ip"),
    default: (settings) => settings.defaultTargetType,
    flag: "--default-target-type",
    summary: "Whether requests go to node ports (instance) or straight to pods (ip).",
    example: "ip",
  }),
  "backend-protocol": ofBackend({
    value: oneOf("HTTP", "HTTPS"),
    default: () => "HTTP",
    summary: "The protocol between the ALB and the targets: HTTP or HTTPS.",
    example: "HTTPS",
  }),
  "backend-protocol-version": ofBackend({
    value: oneOf("HTTP1", "HTTP2", "GRPC"),
    default: () => "HTTP1",
    summary: "The protocol version between the ALB and the targets. HTTP2 and GRPC need an HTTPS listener.",
    example: "GRPC",
    exampleNeeds: onHttps,
  }),
  "healthcheck-protocol": ofBackend({
    value: oneOf("HTTP", "HTTPS"),
    otherwise: "the backend's",
    summary: "The protocol of health checks: HTTP or HTTPS.",
    example: "HTTP",
  }),
  "healthcheck-port": ofBackend({
    value: healthCheckPort,
    default: () => "traffic-port",
    summary: "The port of health checks: traffic-port, a number, or the name of a Service port.",
    example: "8081",
  }),
  "healthcheck-path": ofBackend({
    value: healthCheckPath,
    otherwise: "/, or /AWS.ALB/healthcheck for GRPC",
    summary: "The path of health checks.",
    example: "/healthz",
  }),
  "success-codes": ofBackend({
    value: successCodes,
    otherwise: "200, or 12 for GRPC",
    summary: "The status codes of a passed health check.",
    example: "200-299",
  }),
  "healthcheck-interval-seconds": ofBackend({
    value: integer(5, 300),
    default: () => 15,
    summary: "The time between health checks of one target.",
    example: "10",
  }),
  "healthcheck-timeout-seconds": ofBackend({
    value: integer(2, 120),
    default: () => 5,
    summary: "The time that a health check may take. It must be below the interval.",
    example: "3",
  }),
  "healthy-threshold-count": ofBackend({
    value: integer(2, 10),
    default: () => 2,
    summary: "The passes in a row after which an unhealthy target is healthy again.",
    example: "3",
  }),
  "unhealthy-threshold-count": ofBackend({
    value: integer(2, 10),
    default: () => 2,
    summary: "The failures in a row after which a target is unhealthy.",
    example: "3",
  }),
  "target-group-attributes": ofBackend({
    value: attributeMap(targetGroupAttributes),
    default: noKeys,
    summary: "Attributes of the target groups. A key that is removed returns to its default.",
    example: "deregistration_delay.timeout_seconds=30",
  }),
  "target-node-labels": ofBackend({
    value: parseMap,
    default: noKeys,
    summary: "Limits instance targets to the nodes that have all these labels.",
    example: "kubernetes.io/os=linux",
    exampleNeeds: { "target-type": "instance" },
  }),
  "multi-cluster-target-group": ofBackend({
    value: boolean,
    default: () => false,
    summary:
      "Leaves alone the targets that other clusters register. It is on if either the Ingress or the Service says so.",
    example: "true",
  }),
  "target-control-port.*": ofBackend({
    value: portNumber,
    summary:
      "The port of the target optimizer's agent, for the ip targets that the suffix names as service.port.",
    example: "3000",
    exampleSuffix: `${example.service}.80`,
    exampleNeeds: { "target-type": "ip" },
  }),
};
