// The annotations with which an IngressClass limits the namespaces that share an ALB.

import { intersection } from "es-toolkit";
import { integer, matching, setOf } from "../../../../spec/syntax.ts";
import { ofClass, type Row } from "../row.ts";

function cap(summary: string, example: string): Row<number, undefined> {
  return ofClass<number>({
    value: integer(0, 100_000),
    strictest: Math.min,
    otherwise: "no cap",
    summary,
    example,
  });
}

function reservation(summary: string): Row<readonly string[], undefined> {
  return ofClass<readonly string[]>({
    value: setOf(matching(/^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/, "the name of a namespace")),
    strictest: intersection,
    otherwise: "every namespace",
    summary: `${summary} An empty value allows no namespace.`,
    example: "platform",
  });
}

export const tenantRows = {
  "albedo.ingress/max-rules-per-namespace": cap(
    "The most rules that one namespace may have on one ALB. See [Caps](shared-alb.md#caps).",
    "20",
  ),
  "albedo.ingress/max-target-groups-per-namespace": cap(
    "The most target groups that one namespace may forward to on one ALB.",
    "10",
  ),
  "albedo.ingress/max-certificates-per-namespace": cap(
    "The most certificates that one namespace may have on one ALB's listeners.",
    "5",
  ),
  "albedo.ingress/max-targets-per-namespace": cap(
    "The most targets that Albedo registers for one namespace on one ALB. Each target group may still have two.",
    "200",
  ),
  "albedo.ingress/reserve-settings-for": reservation(
    "The namespaces that may [change the ALB for everyone](shared-alb.md#reserved-settings).",
  ),
  "albedo.ingress/reserve-arn-forwarding-for": reservation(
    "The namespaces whose actions may forward to a target group by ARN or name.",
  ),
};
