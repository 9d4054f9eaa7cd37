// Warnings about routes that are never served, or that are served without their authentication.

import { CoverIndex } from "../../../routing/cover-index.ts";
import { describeMatch } from "../../../routing/matches.ts";
import { Redirects, upgradeOf } from "../../../routing/redirects.ts";
import type { MemberId } from "../../../spec/alb.ts";
import { append, rememberWeakly } from "../../../spec/collections.ts";
import {
  answersOf,
  NOT_FOUND,
  UNAUTHENTICATED,
  type Answer,
  type Contribution,
  type Route,
} from "../../../spec/contribution.ts";
import { formatField, type Diagnostic } from "../../../spec/diagnostic.ts";
import { limits } from "../../../spec/limits.ts";
import { hasHttpsPort, isHttps } from "../../../spec/ports.ts";
import { isBlocker } from "../../../stack/blockers.ts";
import { keptRulesOn, type KeptRules, type OwnedRoute } from "../../../stack/kept-rules.ts";
import type { Listener, Merged } from "../../../stack/merge.ts";
import type { PlacedRoute, RoutedListener } from "../../../stack/routing.ts";
import { annotationField } from "../annotations/read.ts";
import { diagnoseIngress } from "../../common/report.ts";
import { httpsPortFor, listenPortsWithHttps } from "./listen-ports.ts";
import { fixForHidden } from "./reorder.ts";

export function routeWarnings({ listener, routes }: RoutedListener, merged: Merged): Diagnostic[] {
  const { redirectPort, members } = listener;
  if (redirectPort !== undefined) return members.flatMap((version) => lostToRedirect(version, redirectPort));
  return [
    ...(isHttps(listener) ? [] : members.flatMap((version) => servedOpen(version, listener))),
    ...keptRulesOn(listener).flatMap((kept) => droppedRules(kept, listener, merged)),
    ...hiddenRules(routes),
  ];
}

/** Before ssl-redirect existed, users redirected to HTTPS with a first rule. The rules behind it need no warning. */
function isDroppedOnPurpose(
  { route, redirect }: KeptRules["dropped"][number],
  { ports }: Contribution,
  { listeners }: Merged,
): boolean {
  if (upgradeOf(route)) return ports.some((port) => !isHttps(port));
  const upgrade = redirect && upgradeOf(redirect);
  return listeners.some((it) => isHttps(it) && it.port === upgrade?.port && keptRoutesOn(it).has(route));
}

const keptRoutesOn = rememberWeakly(
  (listener: Listener) => new Set(keptRulesOn(listener).flatMap(({ rules }) => rules)),
);

function droppedRules({ version, dropped }: KeptRules, { port }: Listener, merged: Merged): Diagnostic[] {
  const unintended = dropped.filter((each) => !isDroppedOnPurpose(each, version, merged));
  return unintended.slice(0, limits.diagnosticsPerMember).map(({ route, redirect }) => {
    const upgrade = redirect && upgradeOf(redirect);
    const lacksPort = upgrade && !hasHttpsPort(version.ports, upgrade.port);
    const reason = redirect
      ? `because ${describe(redirect)} redirects first`
      : "where it would redirect to itself";
    return diagnoseIngress("warning", version.member, {
      code: "RuleDropped",
      field: route.field,
      message: `The rule for ${describeMatch(route.conditions)} is left off port ${port}, ${reason}.`,
      fix: redirect
        ? lacksPort
          ? `Add {"HTTPS": ${upgrade.port}} to listen-ports, so that the rule is served there.`
          : fixForHidden({ ...route, member: version.member }, redirect)
        : "Change the redirect's target. To send HTTP to HTTPS, use the ssl-redirect annotation.",
    });
  });
}

function hiddenRules(routes: readonly PlacedRoute[]): Diagnostic[] {
  const earlier = new CoverIndex<PlacedRoute>();
  const found = new Map<MemberId, Diagnostic[]>();
  for (const route of routes) {
    const { member, field, conditions } = route;
    const isWritten = !isBlocker(route) && route.action !== NOT_FOUND;
    const isWanted = isWritten && (found.get(member)?.length ?? 0) < limits.diagnosticsPerMember;
    const hider = isWanted ? earlier.coverOf(conditions) : undefined;
    earlier.add(route);
    // An Ingress's own closed rule is there to hide its open one.
    if (hider === undefined || (hider.member === member && hider.actions[0] === UNAUTHENTICATED)) continue;
    const message = `The rule for ${describeMatch(conditions)} never matches, because ${describe(hider)} comes first and takes all its requests.`;
    const fix = fixForHidden(route, hider);
    append(found, member, diagnoseIngress("warning", member, { code: "RuleHidden", field, message, fix }));
  }
  return [...found.values()].flat();
}

function describe({ member, field, conditions }: OwnedRoute): string {
  return `the rule for ${describeMatch(conditions)} of Ingress ${member} (${formatField(field)})`;
}

function lostToRedirect(version: Contribution, port: number): Diagnostic[] {
  if (version.ports.some(isHttps) || answersOf(version).length === 0) return [];
  return [
    diagnoseIngress("warning", version.member, {
      code: "RulesLostToRedirect",
      field: annotationField("listen-ports"),
      message: `This Ingress listens only on HTTP, which ssl-redirect sends to port ${port}, so none of its rules is served.`,
      fix: `Set ${listenPortsWithHttps(version.ports, port)}.`,
    }),
  ];
}

function servedOpen(version: Contribution, listener: Listener): Diagnostic[] {
  // A path that the Ingress redirects, as to HTTPS, shows nothing that needs protecting.
  const redirects = new Redirects<Route>();
  const isExposed = (answer: Answer | Route): boolean => {
    if (answer.action.type !== "redirect")
      return answer.authentication !== undefined && !("conditions" in answer && redirects.shadowing(answer));
    if ("conditions" in answer) redirects.add(answer);
    return false;
  };
  if (version.tls?.authenticatesOn || !answersOf(version).some(isExposed)) return [];
  const ports = version.ports.some(isHttps) ? "" : `${listenPortsWithHttps(version.ports)} and `;
  return [
    diagnoseIngress("warning", version.member, {
      code: "AuthenticationAbsent",
      field: annotationField("listen-ports"),
      message: `An ALB authenticates only over HTTPS, so port ${listener.port} serves this Ingress to anyone.`,
      fix: `Listen only on HTTPS, or set ${ports}ssl-redirect to "${httpsPortFor(version.ports)}", which redirects the whole group.`,
    }),
  ];
}
