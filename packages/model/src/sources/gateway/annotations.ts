// Albedo's own annotations on a Gateway, a ListenerSet or a route. They are rows of the table that Ingresses use.

import type { MemberId } from "../../spec/alb.ts";
import { describeMember } from "../../spec/member.ts";
import type { Annotated } from "../../spec/objects.ts";
import type { Reporter } from "../common/report.ts";
import {
  annotationField,
  nameOf,
  parse,
  unsupportedOrUnknown,
  unusedAnnotation,
} from "../ingress/annotations/read.ts";
import { ALBEDO_PREFIX } from "../ingress/annotations/prefixes.ts";
import { APPROVE } from "../ingress/operations.ts";

const OF_ANY = ["paused", "approve", "refresh"];
const NAMES: Readonly<Record<string, readonly string[]>> = {
  Gateway: [...OF_ANY, "retire-grace", "unmanaged-attributes", "unmanaged-security-groups"],
  ListenerSet: OF_ANY,
  HTTPRoute: [...OF_ANY, "share-hosts", "unmanaged-attributes"],
  GRPCRoute: [...OF_ANY, "share-hosts", "unmanaged-attributes"],
};

/** Reports the annotations that are unknown, misplaced or invalid. */
export function checkAnnotations(
  { kind, annotations }: Annotated & { readonly kind: string },
  report: Reporter,
): void {
  for (const [key, text] of Object.entries(annotations).filter(([each]) => each.startsWith(ALBEDO_PREFIX))) {
    const name = nameOf(key);
    const parsed = name && parse(name, text);
    if (!parsed) report.warn(unsupportedOrUnknown(key));
    else if (!NAMES[kind]?.includes(key.slice(ALBEDO_PREFIX.length)))
      report.warn(unusedAnnotation(key, `Albedo does not read it on the kind ${kind}`, "Remove it."));
    else if ("error" in parsed) {
      const { error, fix = "Correct it." } = parsed;
      report.error({
        code: "InvalidAnnotation",
        field: annotationField(key),
        message: `${key} is wrong: ${error}.`,
        fix,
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
