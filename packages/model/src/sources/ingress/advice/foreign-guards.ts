// Warns about an annotation that asks another controller to limit access, unless the ALB has an equivalent guard.

import { answersOf, type Contribution } from "../../../spec/contribution.ts";
import type { Diagnostic } from "../../../spec/diagnostic.ts";
import { keyOf } from "../../../spec/objects.ts";
import { hasPort, isHttps } from "../../../spec/ports.ts";
import { allowedSources, NO_WEB_ACL, webAclOf } from "../../../spec/shared-settings.ts";
import type { Listener, Merged } from "../../../stack/merge.ts";
import { foreignGuardOf, foreignGuards, type ForeignGuard } from "../annotations/foreign-guards.ts";
import { fullName } from "../annotations/read.ts";
import type { Group } from "../groups.ts";
import { diagnoseIngress } from "../../common/report.ts";

/** `listeners` are those that carry the member's rules. */
type Test = (member: Contribution, listeners: readonly Listener[], merged: Merged) => boolean;

const IS_REPLACED: Readonly<Record<ForeignGuard, Test>> = {
  authentication: (member) => answersOf(member).some(({ authentication }) => authentication !== undefined),
  clientCertificates: (_member, listeners) =>
    listeners.some(({ port, read }) =>
      read("mutualAuthentication").some((entry) => entry.port === port && entry.mode !== "off"),
    ),
  allowList: ({ rules }, listeners, merged) =>
    merged.read("securityGroups").length > 0 ||
    rules.some(({ conditions }) => conditions.some(({ field }) => field === "source-ip")) ||
    listeners.every(({ read }) => allowedSources(read).length > 0),
  firewall: (_member, _listeners, { read }) => (webAclOf(read) || NO_WEB_ACL) !== NO_WEB_ACL,
  httpsOnly: (_member, listeners) => listeners.every(isHttps),
  tlsPolicy: (_member, listeners) =>
    listeners.some(({ members }) =>
      members.some(({ settings, overrides }) => settings.sslPolicy ?? overrides?.sslPolicy),
    ),
  extensions: (...input) =>
    (["authentication", "allowList", "firewall"] as const).some((guard) => IS_REPLACED[guard](...input)),
};

export function guardsNotInForce(merged: Merged, group: Group): Diagnostic[] {
  const versions = new Map(merged.members.map((version) => [version.member, version]));
  return group.members.flatMap(({ ingress }) => {
    const member = versions.get(keyOf(ingress));
    if (member === undefined || ingress.foreignGuards === undefined) return [];
    const listeners = merged.listeners.filter(
      ({ port, redirectPort }) => redirectPort === undefined && hasPort(member.ports, port),
    );
    // One warning for each kind is enough, as one annotation replaces all those of a kind.
    const byKind = new Map(ingress.foreignGuards.toReversed().map((key) => [foreignGuardOf(key), key]));
    return [...byKind].flatMap(([guard, key]) => {
      if (guard === undefined || IS_REPLACED[guard](member, listeners, merged)) return [];
      const { asksFor, instead } = foreignGuards[guard];
      return diagnoseIngress("warning", keyOf(ingress), {
        code: "GuardNotInForce",
        field: ["metadata", "annotations", key],
        message: `This annotation asks another ingress controller for ${asksFor}. An ALB does not act on it.`,
        fix: `Use ${fullName(instead)}, or remove this annotation if the guard is not needed.`,
        effect: "The Ingress is served without that guard.",
      });
    });
  });
}
