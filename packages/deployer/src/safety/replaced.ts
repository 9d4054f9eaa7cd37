// A replaced ALB serves until its clients have moved, so each new guard must reach it too. Nothing else does: the edit
// that makes an ALB private may well drop its login, and the old ALB is still public.
import { plan, type Desired, type Live, type Plan } from "@albedo/engine";
import {
  commonSources,
  keyOfConditions,
  UNAUTHENTICATED,
  type AlbSpec,
  type ListenerSpec,
} from "@albedo/model";
import type { Draft } from "../group/draft.ts";
import { Memory } from "../group/memory.ts";
import type { Stack } from "../group/stack.ts";
import { kindOf, stackKinds } from "../kinds/index.ts";
import type { LoadBalancer, SecurityGroup } from "../state/inventory.ts";
import {
  answersAlike,
  authenticationOf,
  oldAnswersOn,
  oldListenersOf,
  rulesOf,
  withRules,
  type OldListener,
  type Wanted,
} from "./old-routes.ts";
import { sequence } from "./sequence.ts";
import { isGuarding, isRouting, seesAllRoutes } from "./traffic.ts";

/** The steps that put the spec's guards on the old ALB. */
export async function guardReplaced(
  old: LoadBalancer,
  spec: AlbSpec,
  { stack, live, scope }: Draft,
): Promise<Plan> {
  const listeners = await oldListenersOf(stack, old.handle);
  const securityGroup = stack.owned.securityGroups.find(({ handle }) => old.securityGroups.includes(handle));
  const guarded = guardedSpec(spec, old, listeners, securityGroup, stack);

  const handles = new Set<unknown>([old.handle, ...listeners.map((it) => it.live.handle)]);
  if (securityGroup) handles.add(securityGroup.handle);
  const parentOf = (it: Live): unknown => (it.spec as Record<string, unknown>)[kindOf(it)?.parent ?? ""];
  const its = live.filter((it) => handles.has(it.handle ?? parentOf(it)));
  const isEdited = (kind: string): boolean =>
    seesAllRoutes(stack) && (isRouting({ kind }) || isGuarding({ kind }));
  // With an empty memory, no kind removes anything that Albedo once set.
  const addingOnly = { ...scope, memory: new Memory({}), extras: undefined };
  const desired: Desired[] = [
    ...its.filter((it) => it.handle !== undefined && !isEdited(it.kind)),
    ...stackKinds.filter(({ name }) => isEdited(name)).flatMap((kind) => kind.desire(guarded, addingOnly)),
  ];
  return plan(stackKinds, sequence(desired, its, guarded, stack), { live: its, unread: stack.unread });
}

function guardedSpec(
  spec: AlbSpec,
  old: LoadBalancer,
  listeners: readonly OldListener[],
  securityGroup: SecurityGroup | undefined,
  { settings }: Stack,
): AlbSpec {
  // A member's routes follow it to another port only from a port that it leaves, as from HTTP to HTTPS.
  const isLeft = (port: number, { askedBy }: Pick<Wanted, "askedBy">): boolean => {
    const wanted = spec.listeners.find((it) => it.port === port);
    const redirects = wanted?.rules.length === 0 && wanted.defaultActions[0]?.type === "redirect";
    return redirects || !askedBy.every((key) => wanted?.askedBy.includes(key));
  };
  const sourceOf = (listener: ListenerSpec): OldListener | undefined =>
    listeners.find(({ port }) => port === listener.port) ??
    listeners.find(
      (it) => isLeft(it.port, listener) && (listener.protocol === "HTTPS" || it.protocol === "HTTP"),
    );

  const kept = spec.listeners.flatMap((listener) => {
    const source = sourceOf(listener);
    if (!source) return [];
    const secured = withTls(listener, source, settings.defaultSslPolicy);
    return [{ listener: withOldBackends(secured, listeners, isLeft), source }];
  });
  const sourcesOn = ({ port }: OldListener): string[] =>
    (securityGroup?.permissions ?? []).flatMap((it) => (it.fromPort === port ? [it.source] : []));
  const inbound = kept.flatMap(({ listener, source }) => {
    const { port } = listener;
    // A new port's listener is created before that port is opened. Until then, the port that is left says who may come.
    const origins = [source, ...listeners.filter((it) => isLeft(it.port, listener))];
    const before = origins.map(sourcesOn).find(({ length }) => length > 0) ?? [];
    const after = spec.securityGroup?.inbound.flatMap((it) => (it.port === port ? [it.source] : []));
    const sources = !after || after.includes("0.0.0.0/0") ? before : commonSources(before, after);
    return sources.map((admitted) => ({ port, source: admitted }));
  });
  const { webAcl, shield, askedBy } = spec.loadBalancer;
  return {
    loadBalancer: {
      ...spec.loadBalancer,
      scheme: old.scheme,
      webAcl: webAcl ?? undefined,
      shield: shield || undefined,
    },
    securityGroup: securityGroup && { name: securityGroup.name, description: "", tags: {}, askedBy, inbound },
    targetGroups: [],
    listeners: kept.map(({ listener }) => listener),
  };
}

/** An HTTPS port stays HTTPS, and keeps its TLS policy and mutual TLS unless the spec names its own. */
function withTls(
  wanted: ListenerSpec,
  { port, protocol, live }: OldListener,
  defaultPolicy: string,
): ListenerSpec {
  if (port !== wanted.port || protocol !== "HTTPS") return wanted;
  const { sslPolicy = defaultPolicy, mutualAuthentication } = wanted;
  return {
    ...wanted,
    protocol,
    sslPolicy: sslPolicy === defaultPolicy ? live.SslPolicy : sslPolicy,
    defaultCertificate: wanted.defaultCertificate ?? live.Certificates?.[0]?.CertificateArn,
    mutualAuthentication: mutualAuthentication?.mode === "verify" ? mutualAuthentication : undefined,
  };
}

function withOldBackends(
  listener: ListenerSpec,
  old: readonly OldListener[],
  isLeft: (port: number, rule: Wanted) => boolean,
): ListenerSpec {
  const answersTo = oldAnswersOn(listener, old, isLeft);
  const guarded = withRules(listener, (rule, position) => {
    if (rule.actions.at(-1)?.type !== "forward") return [rule];
    const { parts, isExact } = answersTo(position);
    // A route that this ALB never served needs no rule: its requests get no backend either way.
    const served = parts.filter(
      ({ old: before }) => before.conditions.length + before.targetGroups.length > 0,
    );
    const closed = !isExact && authenticationOf(rule) ? [{ ...rule, actions: [UNAUTHENTICATED] }] : [];
    return [...served, ...closed];
  });

  // A new route that only repeats what a wider rule answers is left out, so that it costs no call and no quota.
  const live = new Set(old.find(({ port }) => port === listener.port)?.rules.map(({ key }) => key));
  const all = rulesOf(guarded);
  const isNeeded = (rule: Wanted, at: number): boolean =>
    live.has(keyOfConditions(rule.conditions)) ||
    !answersAlike(rule.conditions, [rule], [], all.slice(at + 1));
  return { ...guarded, rules: guarded.rules.filter(isNeeded) };
}
