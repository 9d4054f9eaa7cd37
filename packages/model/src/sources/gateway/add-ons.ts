// LBC marks on a Gateway which add-ons it has set, and undoes only those. Albedo keeps the same marks, for a takeover
// and for a rollback.

import type { Contribution } from "../../spec/contribution.ts";
import { CAPACITY_UNITS, NO_WEB_ACL, type MemberSettings } from "../../spec/shared-settings.ts";
import type { TextMap } from "../../spec/text.ts";
import type { Gateway } from "./objects.ts";
import { settingsFrom } from "./version.ts";

const PREFIX = "gateway.k8s.aws.addon.";

const IS_ON: Readonly<Record<string, (settings: MemberSettings) => boolean>> = {
  wafv2: ({ webAcl }) => (webAcl?.value ?? NO_WEB_ACL) !== NO_WEB_ACL,
  shield: ({ shield }) => shield?.value ?? false,
  provisionedcapacity: ({ capacity }) => Number(capacity?.value[CAPACITY_UNITS]) > 0,
};

/** The settings that switch off each marked add-on. A configuration's own values go over them. */
export function markedAsOff({ annotations }: Gateway): MemberSettings {
  const isMarked = (name: string): boolean => annotations[PREFIX + name] === "true";
  return settingsFrom({
    webAcl: isMarked("wafv2") ? NO_WEB_ACL : undefined,
    shield: isMarked("shield") ? false : undefined,
    capacity: isMarked("provisionedcapacity") ? { [CAPACITY_UNITS]: "0" } : undefined,
  });
}

/** The annotations to change. A mark is set before its add-on is, and is cleared only once AWS has converged. */
export function addOnMarks(
  { annotations }: Gateway,
  { settings }: Contribution,
  isConverged: boolean,
): TextMap {
  const changes = Object.entries(IS_ON).flatMap(([name, isOn]) => {
    const isMarked = annotations[PREFIX + name] === "true";
    const isDue = isOn(settings) ? !isMarked : isMarked && isConverged;
    return isDue ? [[PREFIX + name, String(!isMarked)] as const] : [];
  });
  return Object.fromEntries(changes);
}
