// Resolves the members of one Gateway: first the Gateway, then its listeners, then the routes on those.

import { memoize, once } from "es-toolkit";
import type { MemberId } from "../../../spec/alb.ts";
import { DELETION_PROTECTION } from "../../../spec/attributes/rows.ts";
import { lookUp } from "../../../spec/text.ts";
import type { Resolved, Resolver } from "../../../stack/source.ts";
import type { GatewayListener } from "../listeners.ts";
import { idOf } from "../objects.ts";
import { isAttached } from "../parents.ts";
import type { GatewayVersion } from "../version.ts";
import { confineListener, confineRoute } from "./confine.ts";
import { NO_ROUTES, type ChildContext, type GatewayContext } from "./context.ts";
import { resolveGateway } from "./gateway.ts";
import { withPlace } from "./findings.ts";
import { unreadListeners, unreadRoutes } from "./input-size.ts";
import { keptListenersIn, withKeptListeners, type KeptListeners } from "./kept-listeners.ts";
import { resolveListener } from "./listener.ts";
import { resolveRoute } from "./route.ts";

export function resolverOf(context: GatewayContext, kept: KeptListeners = new Map()): Resolver {
  const { accepted } = context;
  const group = withKeptListeners(context.group, kept);
  const listeners = new Map(
    context.group.listeners.filter(({ refusal }) => !refusal).map((it) => [it.member, it]),
  );
  const routes = new Map(group.routes.filter(isAttached).map((it) => [idOf(it.route), it]));
  const confine = (version: GatewayVersion): GatewayVersion => {
    const child = routes.get(version.member);
    return child ? confineRoute(version, child, { ...context, group }) : confineListener(version, context);
  };
  const recordedOf = (member: MemberId): GatewayVersion | undefined => {
    const version = lookUp(accepted, member);
    return version && confine(version);
  };

  const gateway = once(() => resolveGateway(context));
  const excess = once(() => unreadListeners([...listeners.values()], accepted));
  const resolvedListener = memoize((it: GatewayListener): Resolved =>
    resolveListener(it, recordedOf(it.member), ofChildren(), excess().get(it.member)),
  );
  const ofChildren = once((): ChildContext => ({
    ...context,
    group,
    parent: gateway().candidate ?? recordedOf(group.id),
    versionOf: (it) =>
      (kept.has(it.member) ? undefined : resolvedListener(listeners.get(it.member) ?? it).candidate) ??
      recordedOf(it.member),
  }));
  const unread = once(() => unreadRoutes([...routes.values()], ofChildren()));

  return {
    confine,
    revise(admission) {
      const more = keptListenersIn(group, admission);
      return more.size > 0 ? resolverOf(context, new Map([...kept, ...more])) : undefined;
    },
    resolve(id, recorded, expects) {
      const [listener, child] = [listeners.get(id), routes.get(id)];
      if (id === group.id) return gateway();
      if (listener) {
        const resolved = resolvedListener(listener);
        const { why } = kept.get(id) ?? {};
        return why ? { draft: resolved.draft, diagnostics: [...resolved.diagnostics, ...why] } : resolved;
      }
      if (child) return resolveRoute(child, recorded, { ...ofChildren(), expects }, unread().get(id));
      // The member is gone, and is resolved only because the ALB has deletion protection.
      const draft = { member: id, uid: recorded?.uid ?? "", order: 0, settings: {}, ports: [], ...NO_ROUTES };
      return { draft, candidate: draft, diagnostics: [] };
    },
    expects: (it) =>
      it === "dualStack" && (ofChildren().parent?.settings.ipAddressType?.value ?? "ipv4") !== "ipv4",
    // Only the Gateway gives shared settings, and nothing is served while it has no version.
    valuesGivenBy: () => [],
    howToUnprotect: (_, version) =>
      version?.settings.attributes?.value[DELETION_PROTECTION] === "true"
        ? `set ${DELETION_PROTECTION} to false in the loadBalancerAttributes of its LoadBalancerConfiguration.`
        : "switch the protection off in AWS.",
    explain: ({ findings }) => findings.map((it) => withPlace(it, group, listeners.get(it.ingress))),
  };
}
