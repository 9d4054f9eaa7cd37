// Albedo's own annotations on the Gateway API's objects. They are rows of the table that Ingresses use.

import type { MemberId } from "../../spec/alb.ts";
import { describeMember } from "../../spec/member.ts";
import type { Reporter } from "../common/report.ts";
import {
  annotationField,
  nameOf,
  parse,
  unsupportedOrUnknown,
  unusedAnnotation,
} from "../ingress/annotations/read.ts";
import { ALBEDO_PREFIX, LBC_PREFIX } from "../ingress/annotations/prefixes.ts";
import { annotations } from "../ingress/annotations/table.ts";
import { APPROVE } from "../ingress/operations.ts";
import { describe, type Gateway, type GatewayClass, type GatewayRoute, type ListenerSet } from "./objects.ts";

const ONLY_FOR_INGRESSES = [
  "it is only for Ingresses",
  "Use a LoadBalancerConfiguration, a TargetGroupConfiguration or a ListenerRuleConfiguration instead.",
] as const;

/** Reports the fields that could not be read, and the annotations that are unknown, misplaced or invalid. */
export function checkObject(
  annotated: Gateway | GatewayClass | GatewayRoute | ListenerSet,
  report: Reporter,
): void {
  const { kind } = annotated;
  // A class is no member, so its problems are reported on each of its Gateways.
  const about = kind === "GatewayClass" && { object: describe(annotated) };
  for (const flaw of annotated.flaws ?? []) report.error({ ...flaw, ...about });
  for (const [key, text] of Object.entries(annotated.annotations)) {
    if (key.startsWith(LBC_PREFIX))
      report.warn({ ...unusedAnnotation(key.slice(LBC_PREFIX.length), ...ONLY_FOR_INGRESSES), ...about });
    if (!key.startsWith(ALBEDO_PREFIX)) continue;
    const name = nameOf(key);
    const parsed = name && parse(name, text);
    if (!name || !parsed) report.warn({ ...unsupportedOrUnknown(key), ...about });
    else if (!annotations[name].on.includes(kind)) {
      const fix = `Remove it. It can be on these kinds: ${annotations[name].on.join(", ")}.`;
      report.warn({ ...unusedAnnotation(key, `Albedo does not read it on the kind ${kind}`, fix), ...about });
    } else if ("error" in parsed) {
      const { error, fix = "Correct it." } = parsed;
      report.error({
        code: "InvalidAnnotation",
        field: annotationField(key),
        message: `${key} is wrong: ${error}.`,
        fix,
        ...about,
      });
    }
  }
}

/** The short names, such as `gateway`, are also those of Istio's kinds. */
export function approvalCommand(member: MemberId, token: string): string {
  const [kind = "", namespace, name] = describeMember(member).split(/[ /]/);
  return `kubectl annotate ${kind.toLowerCase()}.gateway.networking.k8s.io ${name} -n ${namespace} --overwrite ${APPROVE}=${token}`;
}

export function classApprovalCommand(className: string, token: string): string {
  return `kubectl annotate gatewayclass ${className} --overwrite ${APPROVE}=${token}`;
}
