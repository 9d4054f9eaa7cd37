// Reads the limits that bind one Ingress from its classes and the controller's flags.

import { uniq } from "es-toolkit";
import type { Problem } from "../../spec/diagnostic.ts";
import { keyOf } from "../../spec/objects.ts";
import type { Settings } from "../../spec/settings.ts";
import type { SettingKey } from "../../spec/shared-settings.ts";
import type { Cap, Capped, Reservation, TenantLimits } from "../../spec/tenant-limits.ts";
import { classesBinding, classValue } from "./annotations/class.ts";
import { textsOf, unusedAnnotation } from "./annotations/read.ts";
import { tenantRows } from "./annotations/rows/tenants.ts";
import { settingKeyOf } from "./annotations/settings.ts";
import { disabledAnnotationsOn } from "./disabled-annotations.ts";
import type { Group, IngressMember } from "./groups.ts";
import { CLASS_ANNOTATION, type IngressClass } from "./objects.ts";
import { Report } from "../common/report.ts";
import { classTextsOf } from "./resolve/parameters.ts";

const CAPS = {
  rules: "albedo.ingress/max-rules-per-namespace",
  targetGroups: "albedo.ingress/max-target-groups-per-namespace",
  certificates: "albedo.ingress/max-certificates-per-namespace",
  targets: "albedo.ingress/max-targets-per-namespace",
} as const satisfies Record<Capped, string>;
const SETTINGS = "albedo.ingress/reserve-settings-for";
const ARN_FORWARDING = "albedo.ingress/reserve-arn-forwarding-for";

/** Undefined if nothing limits the member. */
export function tenantLimitsOf(
  member: IngressMember,
  group: Group,
  flags: Settings,
): TenantLimits | undefined {
  // A moving member's own class is that of its new group.
  const classes = member.state === "moving" ? (group.classes ?? []) : classesBinding(member, group);
  const closedToNewcomers = closedWayOf(member, flags);
  if (classes.length === 0) return closedToNewcomers && { closedToNewcomers };

  const caps = capsOf(classes);
  const settings = reservationOf(SETTINGS, member, classes);
  const arnForwarding = reservationOf(ARN_FORWARDING, member, classes);
  const isOfOtherClass =
    !group.hasNoClassOfItsOwn &&
    classValue(SETTINGS, group.classes) !== undefined &&
    member.state === "active" &&
    !member.parameters?.spec.group?.name;
  if (!caps && !settings && !arnForwarding && !closedToNewcomers) return undefined;
  return {
    caps,
    settings: settings && {
      ...settings,
      own: ownSettingsOf(member),
      ...(isOfOtherClass && { otherClass: true }),
    },
    arnForwarding,
    closedToNewcomers,
  };
}

function capsOf(classes: readonly IngressClass[]): TenantLimits["caps"] {
  const caps = Object.entries(CAPS).flatMap(([capped, name]): [string, Cap][] => {
    const given = classValue(name, classes);
    if (given === undefined) return [];
    if ("value" in given) return [[capped, { most: given.value, origin: `${name} of ${given.object}` }]];
    // An unreadable cap already refuses every edit. Only targets can grow without one.
    const origin = `the unreadable ${name} of ${given.unreadable.object}`;
    return capped === "targets" ? [[capped, { most: 0, origin }]] : [];
  });
  return caps.length > 0 ? Object.fromEntries(caps) : undefined;
}

/** An unreadable reservation already refuses every edit, and must not end the pause of a namespace that it meant to name. */
function reservationOf(
  name: typeof SETTINGS | typeof ARN_FORWARDING,
  { ingress }: IngressMember,
  classes: readonly IngressClass[],
): Reservation | undefined {
  const given = classValue(name, classes);
  if (!given || "unreadable" in given || given.value.includes(ingress.namespace)) return undefined;
  const strict = classes.find((it) => {
    const own = classValue(name, [it]);
    return own && "value" in own && !own.value.includes(ingress.namespace);
  });
  return { namespaces: given.value, origin: `${name} of IngressClass ${strict?.name}` };
}

function ownSettingsOf({ ingress, parameters }: IngressMember): SettingKey[] {
  const { imposed, subnetTags } = classTextsOf(parameters, new Report(keyOf(ingress)));
  return Object.keys(textsOf(ingress))
    .filter((key) => !(key in imposed) && !(key === "subnets" && subnetTags))
    .flatMap((key) => settingKeyOf(key) ?? []);
}

function closedWayOf(
  { ingress, parameters }: IngressMember,
  flags: Settings,
): TenantLimits["closedToNewcomers"] {
  const [problem] = disabledAnnotationsOn(ingress, flags);
  // Parameters that name the group outrank group.name, and an Ingress with the class annotation has no parameters.
  if (!problem || parameters?.spec.group?.name) return undefined;
  return {
    problem,
    dropsOverrides: CLASS_ANNOTATION in ingress.annotations && flags.disableIngressClassAnnotation,
  };
}

/** The limits that classes put on the group, each as `NAME of IngressClass CLASS`. LBC enforces none of them. */
export function limitsOnGroup({ classes, members }: Group): string[] {
  const all = uniq([...(classes ?? []), ...members.flatMap(({ ingressClass }) => ingressClass ?? [])]);
  return all.flatMap(({ name, annotations }) =>
    Object.keys(tenantRows).flatMap((key) => (key in annotations ? `${key} of IngressClass ${name}` : [])),
  );
}

/** Warnings about limits that cannot be enforced. */
export function unenforcedLimits(member: IngressMember, group: Group, { besideLbc }: Settings): Problem[] {
  const given = besideLbc && classValue(CAPS.targets, classesBinding(member, group));
  if (!given || "unreadable" in given) return [];
  const reason = "LBC registers the targets while Albedo runs beside it";
  const fix = "Remove it, and limit the namespace's pods with a ResourceQuota.";
  return [{ ...unusedAnnotation(CAPS.targets, reason, fix), object: given.object }];
}
