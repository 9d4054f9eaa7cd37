// A class's parameters as annotation texts, so that one table parses, checks and merges both.

import type { Problem } from "../../../spec/diagnostic.ts";
import { CAPACITY_UNITS } from "../../../spec/shared-settings.ts";
import { formatMap } from "../../../spec/syntax.ts";
import type { ClassAnnotations } from "../annotations/class.ts";
import { annotationField, check, nameOf, type Texts } from "../annotations/read.ts";
import type { IngressClassParams, Pairs } from "../class-params.ts";
import { Report, type Reporter } from "../../common/report.ts";

export interface ClassTexts {
  /** Each replaces the annotation, on the Ingress and on its Services. */
  readonly imposed: Texts;
  /** Each is merged into the annotation, and wins where both have a key. */
  readonly added: Texts;
  /** These win over every member's annotations, but only the first member's class counts. Absent without parameters. */
  readonly overrides?: Texts;
  readonly subnetTags?: Readonly<Record<string, readonly string[]>>;
  /** The parameter that supplies an annotation's value, if there is one. */
  readonly placeOf: (key: string) => Partial<Pick<Problem, "object" | "field">>;
  /** Reports an annotation's problems on the parameter that supplied its value. */
  readonly reporterFor: (key: string, report: Reporter) => Reporter;
}

type Field = readonly [key: string, field: string, text: string | undefined];

export function classTextsOf(
  parameters: IngressClassParams | undefined,
  report: Report,
  { imposed, objects }: Omit<ClassAnnotations, "defaults"> = { imposed: {}, objects: {} },
): ClassTexts {
  const places = new Map<string, Partial<Pick<Problem, "object" | "field">>>(
    Object.keys(imposed).map((key) => [key, { object: objects[key], field: annotationField(key) }]),
  );
  const placeOf: ClassTexts["placeOf"] = (key) => places.get(key) ?? {};
  const reporterFor: ClassTexts["reporterFor"] = (key, to) => ({
    error: (problem) => to.error({ ...problem, ...placeOf(key), code: "InvalidClassParameters" }),
    warn: (problem) => to.warn({ ...problem, ...placeOf(key) }),
  });
  if (parameters === undefined) return { imposed, added: {}, placeOf, reporterFor };
  const { name, spec } = parameters;

  function textsOf(fields: readonly Field[]): Texts {
    const texts: [string, string][] = [];
    for (const [key, field, text] of fields) {
      if (!text || places.has(key)) continue;
      places.set(key, { object: `IngressClassParams ${name}`, field: ["spec", ...field.split(".")] });
      texts.push([key, text]);
    }
    return Object.fromEntries(texts);
  }

  /** Checks at once the texts that are always recorded. Imposed texts are checked later, like annotations. */
  function checkedTextsOf(fields: readonly Field[]): Texts {
    const texts = textsOf(fields);
    for (const [key, text] of Object.entries(texts)) {
      const row = nameOf(key);
      if (row) check(row, { key, text }, reporterFor(key, report));
    }
    return texts;
  }

  const units = spec.minimumLoadBalancerCapacity?.capacityUnits;
  const subnetTags = spec.subnets?.tags ?? {};
  return {
    imposed: {
      ...imposed,
      ...textsOf([
        ["group.name", "group.name", spec.group?.name],
        ["load-balancer-name", "loadBalancerName", spec.loadBalancerName],
        ["scheme", "scheme", spec.scheme],
        ["ip-address-type", "ipAddressType", spec.ipAddressType],
        ["ssl-policy", "sslPolicy", spec.sslPolicy],
        ["ssl-redirect", "sslRedirectPort", spec.sslRedirectPort],
        ["certificate-arn", "certificateArn", spec.certificateArn?.join(",")],
        ["inbound-cidrs", "inboundCIDRs", spec.inboundCIDRs?.join(",")],
        ["security-group-prefix-lists", "prefixListsIDs", spec.prefixListsIDs?.join(",")],
        ["security-group-prefix-lists", "PrefixListsIDs", spec.PrefixListsIDs?.join(",")],
        ["subnets", "subnets.ids", spec.subnets?.ids?.join(",")],
        ["target-type", "targetType", spec.targetType],
        ["wafv2-acl-arn", "wafv2AclArn", spec.wafv2AclArn],
        ["wafv2-acl-name", "wafv2AclName", spec.wafv2AclName],
      ]),
    },
    added: checkedTextsOf([["tags", "tags", mapOf(spec.tags)]]),
    overrides: checkedTextsOf([
      ["load-balancer-attributes", "loadBalancerAttributes", mapOf(spec.loadBalancerAttributes)],
      [
        "minimum-load-balancer-capacity",
        "minimumLoadBalancerCapacity",
        typeof units === "number" ? `${CAPACITY_UNITS}=${units}` : "",
      ],
      ["ipam-ipv4-pool-id", "ipamConfiguration.ipv4IPAMPoolId", spec.ipamConfiguration?.ipv4IPAMPoolId],
      ...(spec.listeners ?? []).map(({ protocol, port, listenerAttributes }): Field => [
        `listener-attributes.${protocol}-${port}`,
        "listeners",
        mapOf(listenerAttributes),
      ]),
    ]),
    subnetTags: Object.keys(subnetTags).length > 0 && !places.has("subnets") ? subnetTags : undefined,
    placeOf,
    reporterFor,
  };
}

function mapOf(pairs: Pairs | undefined): string {
  return formatMap(Object.fromEntries((pairs ?? []).map(({ key = "", value = "" }) => [key, value])));
}
