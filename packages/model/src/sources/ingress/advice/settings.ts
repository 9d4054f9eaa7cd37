// Warnings about annotations that the rest of the group, or a flag, leaves without effect.

import type { Tags } from "../../../spec/alb.ts";
import { isUnmanaged } from "../../../spec/attributes/table.ts";
import type { Contribution } from "../../../spec/contribution.ts";
import type { Diagnostic, Problem } from "../../../spec/diagnostic.ts";
import type { Settings } from "../../../spec/settings.ts";
import { attributesKeyOf, settingsReader, type ReadSetting } from "../../../spec/shared-settings.ts";
import { isIpv6 } from "../../../spec/syntax.ts";
import { lookUp, quote, type TextMap } from "../../../spec/text.ts";
import type { Context } from "../../../stack/context.ts";
import { unmanagedBy, type Merged } from "../../../stack/merge.ts";
import { sharedTags } from "../../../stack/shared-tags.ts";
import { annotationField, unusedAnnotation } from "../annotations/read.ts";
import { annotationOf } from "../annotations/settings.ts";
import { diagnoseIngress } from "../../common/report.ts";

export function settingWarnings(merged: Merged, context: Context): Diagnostic[] {
  const { settings } = context;
  const shared = sharedTags(merged, context);
  const warn = (problemsOf: (version: Contribution, read: ReadSetting) => Problem[]): Diagnostic[] =>
    merged.members.flatMap((version) =>
      problemsOf(version, settingsReader([version.settings], settings)).map((problem) =>
        diagnoseIngress("warning", version.member, problem),
      ),
    );
  return [
    ...warn((version, read) => [
      ...unmanagedKeys(version, read, merged, settings),
      ...unusedSources(read, merged),
      ...overruled(read, merged),
    ]),
    ...warn((_, read) => tagConflicts(read("tags"), shared)),
  ];
}

function unmanagedKeys(
  version: Contribution,
  read: ReadSetting,
  { unmanaged }: Merged,
  settings: Settings,
): Problem[] {
  const ownUnmanaged = unmanagedBy([version], settings);
  const keys = ["attributes" as const, ...version.ports.map(attributesKeyOf)];
  return [
    ...keys.flatMap((key) => leftAlone(annotationOf(key).key, read(key), unmanaged)),
    ...version.targetGroups.flatMap(({ attributes }) =>
      leftAlone("target-group-attributes", attributes, ownUnmanaged),
    ),
  ];
}

function tagConflicts(own: Tags, shared: Tags): Problem[] {
  const lost = Object.keys(own).filter((key) => lookUp(shared, key) !== own[key]);
  if (lost.length === 0) return [];
  return [
    {
      code: "TagConflict",
      field: annotationField("tags"),
      message: `Another Ingress of the group gives ${lost.map((key) => quote(`${key}=${lookUp(shared, key)}`)).join(" and ")}.`,
      fix: "Give both the same value, or use another key.",
      effect: "The ALB has that value, and this Ingress's rules and target groups have its own.",
    },
  ];
}

function leftAlone(annotation: string, declared: TextMap, unmanaged: readonly string[]): Problem[] {
  return Object.keys(declared)
    .filter((key) => isUnmanaged(key, unmanaged))
    .map((key) => ({
      code: "UnmanagedAttribute",
      field: annotationField(annotation),
      message: `The attribute ${quote(key)} is both declared and unmanaged.`,
      fix: "Remove it here, or from albedo.ingress/unmanaged-attributes or --unmanaged-attributes.",
      effect: "It is left as it is in AWS.",
    }));
}

function unusedSources(read: ReadSetting, merged: Merged): Problem[] {
  const code = "UnusedAnnotation";
  if (merged.read("securityGroups").length > 0) {
    return (["inboundCidrs", "prefixLists"] as const)
      .filter((key) => read(key).length > 0)
      .map((key) => annotationOf(key).key)
      .map((name) => ({
        code,
        field: annotationField(name),
        message: `${name} restricts nothing, because the group sets security-groups.`,
        fix: `Put these sources in those security groups and remove ${name}, or remove security-groups.`,
      }));
  }
  if (merged.ipAddressType !== "ipv4" || !read("inboundCidrs").some(isIpv6)) return [];
  const message = "The IPv6 networks in inbound-cidrs admit nobody, because the ALB has only IPv4 addresses.";
  const fix = read("inboundCidrs").every(isIpv6)
    ? "Set ip-address-type to dualstack, or replace them with IPv4 networks. Without any, the ALB is open to all."
    : "Remove them, or set ip-address-type to dualstack.";
  return [{ code, field: annotationField("inbound-cidrs"), message, fix }];
}

function overruled(read: ReadSetting, merged: Merged): Problem[] {
  const problems: Problem[] = [];
  const named = merged.read("namedWebAcl");
  if (named && (read("webAcl") ?? named) !== named) {
    const owner = merged.members.find(({ settings }) => settings.namedWebAcl);
    const reason = `${owner?.member} sets wafv2-acl-name, which gives ${quote(named)}`;
    problems.push(unusedAnnotation("wafv2-acl-arn", reason, "Remove one of them."));
  }
  const group = merged.read("attributes");
  for (const [key, value] of Object.entries(read("attributes"))) {
    if (group[key] === value) continue;
    const reason = `the class's parameters set it to ${quote(group[key] ?? "")}`;
    problems.push(
      unusedAnnotation("load-balancer-attributes", reason, "Remove it.", `The attribute ${quote(key)}`),
    );
  }
  return problems;
}
