// What each listener does with requests: its members' routes in order, less those that LBC drops.

import { annotationField } from "../annotations/read.ts";
import {
  answersOf,
  hasAuthentication,
  inGroupOrder,
  targetsIn,
  UNAUTHENTICATED,
  unavailable,
  type Answer,
  type Contribution,
  type Route,
} from "../contribution.ts";
import { diagnose, formatField, type Diagnostic, type Problem } from "../diagnostic.ts";
import { hasHttpsPort, isHttps } from "../ports.ts";
import { CLOSED } from "../resolve/authentication.ts";
import { HostIndex } from "../rules/host-index.ts";
import { covers, describeMatch } from "../rules/matches.ts";
import { isLoop, shadows } from "../rules/redirects.ts";
import type { Action, IngressKey } from "../spec.ts";
import { guarded, type Share } from "./guards.ts";
import { needsHttps, type Listener } from "./merge.ts";

interface PlacedRoute extends Route {
  readonly ingress: IngressKey;
  readonly actions: readonly Action[];
}

export interface ListenerRouting {
  readonly listener: Listener;
  readonly routes: readonly PlacedRoute[];
  readonly defaultActions: readonly Action[];
  readonly diagnostics: readonly Diagnostic[];
}

interface OwnedShare extends Share {
  readonly ingress: IngressKey;
  readonly order: number;
  /** Those of the version in force that this listener cannot forward to. */
  readonly unreachable: ReadonlySet<string>;
}

const NOT_FOUND: Action = { type: "fixed-response", statusCode: "404", contentType: "text/plain" };
const NEEDS_HTTPS = unavailable("Backend needs HTTPS");

/** `drafts` are what the members whose current version is not in force ask for. */
export function routingOf(listener: Listener, drafts: readonly Contribution[]): ListenerRouting {
  const { redirectPort } = listener;
  if (redirectPort !== undefined) {
    return {
      listener,
      routes: [],
      defaultActions: [
        { type: "redirect", statusCode: "HTTP_301", protocol: "HTTPS", port: String(redirectPort) },
      ],
      diagnostics: listener.members.flatMap((member) => lostToRedirect(member, redirectPort)),
    };
  }
  const diagnostics: Diagnostic[] = isHttps(listener)
    ? []
    : listener.members.flatMap((each) => servedOpen(each, listener));
  const shares = sharesOf(listener, isHttps(listener) ? drafts : [], diagnostics);
  const placed = shares.flatMap((share) =>
    share.rules.map((route) => ({
      ...route,
      ingress: share.ingress,
      actions: actionsOf(route, share, listener),
    })),
  );
  // A guard takes the default only where no member in force has it.
  const owner =
    listener.members.find(({ defaultBackend }) => defaultBackend) ??
    shares.find(({ defaultBackend }) => defaultBackend);
  const share = shares.find(({ ingress }) => ingress === owner?.ingress);
  return {
    listener,
    routes: survivors(placed, listener, diagnostics),
    defaultActions: share?.defaultBackend ? actionsOf(share.defaultBackend, share, listener) : [NOT_FOUND],
    diagnostics,
  };
}

function sharesOf(
  listener: Listener,
  drafts: readonly Contribution[],
  diagnostics: Diagnostic[],
): OwnedShare[] {
  const shares = new Map(
    listener.members.map((member): [IngressKey, OwnedShare] => {
      const groups = isHttps(listener) ? [] : member.targetGroups.filter(needsHttps);
      const unreachable = new Set(groups.map(({ id }) => id));
      return [member.ingress, { ...member, unreachable }];
    }),
  );
  for (const draft of drafts) {
    const { ingress, order, ports } = draft;
    if (!shares.has(ingress) && !hasHttpsPort(ports, listener.port)) continue;
    const before = shares.get(ingress) ?? { ingress, order, rules: [], unreachable: new Set<string>() };
    const after = { ...before, ...guarded(before, draft, listener) };
    shares.set(ingress, after);
    const hasGuards =
      after.rules.length > before.rules.length || after.defaultBackend !== before.defaultBackend;
    if (hasGuards) diagnostics.push(...notYetAuthenticated(draft));
  }
  return inGroupOrder(shares.values());
}

function actionsOf(
  { action, authentication }: Answer,
  { unreachable }: OwnedShare,
  listener: Listener,
): Action[] {
  if (isHttps(listener)) {
    if (authentication === "unavailable") return [UNAUTHENTICATED];
    return authentication ? [authentication, action] : [action];
  }
  const isUnreachable = targetsIn(action).some(
    (each) => "targetGroup" in each && unreachable.has(each.targetGroup),
  );
  return [isUnreachable ? NEEDS_HTTPS : action];
}

function survivors(
  routes: readonly PlacedRoute[],
  listener: Listener,
  diagnostics: Diagnostic[],
): PlacedRoute[] {
  const kept = new HostIndex<PlacedRoute>();
  for (const route of routes) {
    const earlier = kept.rivalsOf(route);
    const dropped = whyDropped(route, earlier, listener);
    const problem = dropped ?? whyHidden(route, earlier);
    if (problem) diagnostics.push(diagnose("warning", route.ingress, { ...problem, field: route.field }));
    if (!dropped) kept.add(route);
  }
  return kept.all;
}

function isClosed({ actions }: PlacedRoute): boolean {
  return actions[0] === UNAUTHENTICATED;
}

function whyDropped(
  route: PlacedRoute,
  earlier: readonly PlacedRoute[],
  listener: Listener,
): Omit<Problem, "field"> | undefined {
  const dropped = (reason: string, fix: string): Omit<Problem, "field"> => ({
    code: "RuleDropped",
    message: `The rule for ${describeMatch(route.conditions)} is left off port ${listener.port}, ${reason}.`,
    fix,
  });
  if (isLoop(route, listener)) {
    return dropped(
      "where it would redirect to itself",
      "Change the redirect's target. To send HTTP to HTTPS, use the ssl-redirect annotation.",
    );
  }
  // LBC's test also drops rules that are not covered, and a closed path must not fall through.
  if (isClosed(route)) return undefined;
  const redirect = earlier.find((each) => !isClosed(each) && shadows(each, route));
  return redirect && dropped(`because ${describe(redirect)} redirects first`, REORDER);
}

function whyHidden(
  { ingress, conditions }: PlacedRoute,
  earlier: readonly PlacedRoute[],
): Omit<Problem, "field"> | undefined {
  const hider = earlier.find((each) => covers(each.conditions, conditions));
  // An Ingress's own closed rule is there to hide its open one.
  if (hider === undefined || (hider.ingress === ingress && isClosed(hider))) return undefined;
  return {
    code: "RuleHidden",
    message: `The rule for ${describeMatch(conditions)} never matches, because ${describe(hider)} comes first and takes all its requests.`,
    fix: REORDER,
  };
}

const REORDER = "Narrow that rule, or put this one first: by its place in the Ingress, or with group.order.";

function describe({ ingress, field, conditions }: PlacedRoute): string {
  return `the rule for ${describeMatch(conditions)} of Ingress ${ingress} (${formatField(field)})`;
}

function lostToRedirect(member: Contribution, port: number): Diagnostic[] {
  if (member.ports.some(isHttps) || answersOf(member).length === 0) return [];
  return [
    diagnose("warning", member.ingress, {
      code: "RulesLostToRedirect",
      field: annotationField("listen-ports"),
      message: `This Ingress listens only on HTTP, which ssl-redirect sends to port ${port}, so none of its rules is served.`,
      fix: `Add {"HTTPS": ${port}} to listen-ports.`,
    }),
  ];
}

function servedOpen(member: Contribution, listener: Listener): Diagnostic[] {
  // A path that the Ingress redirects, as to HTTPS, shows nothing that needs protecting.
  const isExposed = (answer: Answer | Route): boolean =>
    answer.authentication !== undefined &&
    answer.action.type !== "redirect" &&
    !(
      "conditions" in answer &&
      member.rules.slice(0, member.rules.indexOf(answer)).some((each) => shadows(each, answer))
    );
  if (!answersOf(member).some(isExposed)) return [];
  return [
    diagnose("warning", member.ingress, {
      code: "AuthenticationAbsent",
      field: annotationField("listen-ports"),
      message: `An ALB authenticates only over HTTPS, so port ${listener.port} serves this Ingress to anyone.`,
      fix: "Listen only on HTTPS, or set ssl-redirect.",
    }),
  ];
}

/** Authentication that cannot be built has been reported already. */
function notYetAuthenticated(draft: Contribution): Diagnostic[] {
  if (!hasAuthentication(draft)) return [];
  return [
    diagnose("error", draft.ingress, {
      field: [],
      message: "It asks for authentication that its version in force lacks.",
      fix: "Mend what keeps the current version out.",
      ...CLOSED,
    }),
  ];
}
