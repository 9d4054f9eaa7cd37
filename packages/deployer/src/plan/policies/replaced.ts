// A replaced ALB serves until its clients have moved, so each new guard must reach it too. No other change is
// applied to it: the edit that makes an ALB private may also drop its login, and the old ALB is still public.
import { plan, type Live, type Plan } from "@albedo/engine";
import {
  commonSources,
  keyOfConditions,
  sourcesOn,
  UNAUTHENTICATED,
  type Action,
  type AlbSpec,
  type ListenerSpec,
} from "@albedo/model";
import type { LoadBalancer, SecurityGroup } from "../../cache/inventory.ts";
import type { AwsReader } from "../../cache/snapshot.ts";
import { awsKinds, kindOf, wantedResources } from "../../kinds/index.ts";
import { digestsByPlace, type WantedDigests } from "../../kinds/routes/client-secrets.ts";
import { wantedRulesIn } from "../../kinds/routes/routes.ts";
import type { Notice } from "../../notice.ts";
import type { Changes } from "../changes.ts";
import { mergedLike } from "../compaction.ts";
import type { Draft } from "../draft.ts";
import type { PlanContext } from "../input.ts";
import {
  answersAlike,
  authenticationOf,
  isForeign,
  isWithdrawn,
  liveSourcesOn,
  NOT_FOUND,
  oldAnswersOn,
  oldListenersOf,
  rulesOf,
  shadowedPartOf,
  withRules,
  type OldListener,
  type Wanted,
} from "../old-routes.ts";
import type { PolicyResult } from "../policy.ts";
import { fittedToLiveAlb, isGuarding, isRouting, seesAllRoutes, usageOf } from "../traffic.ts";
import { orderByTraffic } from "./order.ts";

const EVERYONE = ["0.0.0.0/0", "::/0"];
const NOT_PERMITTED: Action = { type: "fixed-response", statusCode: "500", contentType: "text/plain" };

export interface ReplacedAlb extends PolicyResult {
  readonly name: string;
  /** The steps that put the new guards on the old ALB. */
  readonly plan: Plan;
  readonly wantedDigests: WantedDigests;
}

export function guardReplaced(
  context: PlanContext,
  aws: AwsReader,
  old: LoadBalancer,
  { build: { spec }, live, scope, reads }: Pick<Draft, "build" | "live" | "scope" | "reads">,
  changes: Changes,
): ReplacedAlb | undefined {
  if (!spec) return undefined;
  const listeners = oldListenersOf(context, aws, old.handle);
  const securityGroup = aws.owned.securityGroups.find(({ handle }) => old.securityGroups.includes(handle));
  const permitted = listeners.map((it) => withoutWithdrawn(context, it));
  const unmerged = guardedSpec(context, spec, old, permitted, securityGroup);
  const guarded = mergedLike(
    context,
    aws,
    old.handle,
    { ...unmerged, mergesRules: spec.mergesRules },
    undefined,
  );

  const handles = new Set<unknown>([old.handle, ...listeners.map((it) => it.live.handle)]);
  if (securityGroup) handles.add(securityGroup.handle);
  const parentOf = (it: Live): unknown => (it.spec as Record<string, unknown>)[kindOf(it)?.parent ?? ""];
  const its = live.filter((it) => handles.has(it.handle ?? parentOf(it)));
  const isEdited = (kind: string): boolean =>
    seesAllRoutes(reads) && (isRouting({ kind }) || isGuarding({ kind }));
  // With no recorded keys, no kind removes anything that Albedo once set.
  const addingOnly = { ...scope, recordedKeys: {}, predecessor: undefined };
  const wanted = wantedResources(
    guarded,
    addingOnly,
    awsKinds.filter(({ name }) => isEdited(name)),
  );
  const unchanged = its.filter((it) => it.handle !== undefined && !isEdited(it.kind));
  const desired = fittedToLiveAlb(context, guarded, [...unchanged, ...wanted], its);
  const steps = plan(awsKinds, desired, { live: its, unread: reads.unread });
  return {
    name: old.name,
    plan: orderByTraffic(steps, changes, usageOf(context, aws, old.handle).room),
    wantedDigests: digestsByPlace(wantedRulesIn(wanted)),
    warnings: missingSecurityGroups(old, spec),
  };
}

/** The spec may have given a route another backend, and so does not show that its old one is no longer permitted. */
function withoutWithdrawn(context: PlanContext, listener: OldListener): OldListener {
  const closed = { actions: [NOT_PERMITTED], targetGroups: [], transforms: undefined };
  return {
    ...listener,
    rules: listener.rules.map((it) => (isWithdrawn(context, it) ? { ...it, ...closed } : it)),
  };
}

/** What a user's security groups admit is not known, so putting them on the old ALB might admit more clients. */
function missingSecurityGroups(old: LoadBalancer, { loadBalancer }: AlbSpec): Notice[] {
  const missing = loadBalancer.securityGroups.flatMap((it) =>
    typeof it === "object" && !old.securityGroups.includes(it.id) ? [it.id] : [],
  );
  if (missing.length === 0) return [];
  const message =
    `The old ALB ${old.hostname} keeps its own security groups, and does not get ${missing.join(", ")}. ` +
    "If those limit access, set them on the old ALB in AWS.";
  return [{ code: "GuardNotOnOldAlb", message, askedBy: [] }];
}

function guardedSpec(
  { settings, aws }: PlanContext,
  spec: AlbSpec,
  old: LoadBalancer,
  listeners: readonly OldListener[],
  securityGroup: SecurityGroup | undefined,
): AlbSpec {
  // A member's routes follow it to another port only from a port that it leaves, as from HTTP to HTTPS.
  const isLeft = ({ port, rules }: OldListener, { askedBy }: Pick<Wanted, "askedBy">): boolean => {
    const wanted = spec.listeners.find((it) => it.port === port);
    const redirects =
      wanted?.rules.every((it) => it.isChallenge) && wanted.defaultActions[0]?.type === "redirect";
    const leaves = (key: string): boolean =>
      askedBy.includes(key) && (redirects || !wanted?.askedBy.includes(key));
    return rules.some((rule) => rule.owners().some(leaves));
  };
  const originsOf = (listener: ListenerSpec): OldListener[] => [
    ...listeners.filter(({ port }) => port === listener.port),
    ...listeners.filter(
      (it) =>
        it.port !== listener.port &&
        isLeft(it, listener) &&
        (listener.protocol === "HTTPS" || it.protocol === "HTTP"),
    ),
  ];
  // Routes never move from HTTPS to HTTP, so where the spec gives up HTTPS, the old HTTPS ports stay.
  const [first] = spec.listeners;
  const keptHttps = spec.listeners.some(({ protocol }) => protocol === "HTTPS")
    ? []
    : listeners.filter(
        (it) => it.protocol === "HTTPS" && !spec.listeners.some(({ port }) => port === it.port),
      );

  const kept = [
    ...spec.listeners.map((listener) => ({ listener, like: listener.port })),
    ...(first ? keptHttps.map(({ port }) => ({ listener: { ...first, port }, like: first.port })) : []),
  ].flatMap(({ listener, like }) => {
    const origins = originsOf(listener);
    const [origin] = origins;
    if (!origin) return [];
    const secured = withTls(listener, origin, settings.defaultSslPolicy);
    // A new port's listener is created before that port is opened. Until then, its sources are those of the ports that it replaces.
    const [own = [], ...left] = origins.map(({ port }) => liveSourcesOn(aws.owned, old, port) ?? []);
    const isOpen = origin.port === listener.port && own.length > 0;
    const before = isOpen
      ? own
      : [own, ...left]
          .filter(({ length }) => length > 0)
          .reduce((common, next) => commonSources(next, common), EVERYONE);
    const isKnown = isOpen || [own, ...left].some(({ length }) => length > 0);
    const sources = isKnown ? commonSources(before, wantedSourcesOn(spec, like)) : [];
    return [{ listener: withOldBackends(secured, listeners, isLeft), sources }];
  });
  const inbound = kept.flatMap(({ listener: { port }, sources }) =>
    sources.map((source) => ({ port, source })),
  );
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

/** A new ALB without IPv6 admits no IPv6 client, which says nothing of whom the old one may admit. */
function wantedSourcesOn(spec: AlbSpec, port: number): readonly string[] {
  const sources = sourcesOn(spec, port) ?? EVERYONE;
  return spec.loadBalancer.ipAddressType === "ipv4" && sources.includes("0.0.0.0/0") ? EVERYONE : sources;
}

/** Routes that were served over HTTPS stay so, with their TLS policy and mutual TLS unless the spec names its own. */
function withTls(wanted: ListenerSpec, { protocol, live }: OldListener, defaultPolicy: string): ListenerSpec {
  if (protocol !== "HTTPS") return wanted;
  const { sslPolicy = defaultPolicy, mutualAuthentication } = wanted;
  const {
    Mode,
    TrustStoreArn = "",
    IgnoreClientCertificateExpiry,
    AdvertiseTrustStoreCaNames,
  } = live.MutualAuthentication ?? {};
  const inForce = {
    mode: "verify",
    trustStore: TrustStoreArn,
    ignoreClientCertificateExpiry: IgnoreClientCertificateExpiry ?? false,
    advertiseTrustStoreCaNames: AdvertiseTrustStoreCaNames ?? "off",
  } as const;
  const kept = Mode === "verify" ? inForce : undefined;
  return {
    ...wanted,
    protocol,
    sslPolicy: sslPolicy === defaultPolicy ? live.SslPolicy : sslPolicy,
    defaultCertificate: wanted.defaultCertificate ?? live.Certificates?.[0]?.CertificateArn,
    mutualAuthentication: mutualAuthentication?.mode === "verify" ? mutualAuthentication : kept,
  };
}

function withOldBackends(
  listener: ListenerSpec,
  old: readonly OldListener[],
  isLeft: (source: OldListener, rule: Wanted) => boolean,
): ListenerSpec {
  const answersTo = oldAnswersOn(listener, old, isLeft, (it, rule) => !isForeign(it, rule) && !isClosed(it));
  const samePort = old.find(({ port }) => port === listener.port);
  const guarded = withRules(listener, (rule, position) => {
    if (rule.actions.at(-1)?.type !== "forward" && !isClosed(rule)) return [rule];
    const answers = answersTo(position).parts;
    const parts = answers.length > 0 ? answers : shadowedPartOf(rule, samePort);
    // A route that this ALB never served needs no rule: its requests get no backend either way.
    const served = parts.filter(
      ({ old: before }) => before.conditions.length > 0 || before.actions.at(-1)?.type !== "fixed-response",
    );
    // The old backends stay attached behind the 503, so that the route can open again once its login can be built.
    if (isClosed(rule))
      return [rule, ...served.filter((it) => it.conditions.length > 0 && !authenticationOf(it))];
    // What is left of a route with a login must not fall to a sibling's open rule.
    const isCovered = served.some(
      (it) => keyOfConditions(it.conditions) === keyOfConditions(rule.conditions),
    );
    const login = isCovered ? undefined : authenticationOf(rule);
    return [...served, ...(login ? [{ ...rule, actions: [NOT_FOUND], transforms: undefined }] : [])];
  });

  // A new route that only repeats what a wider rule answers is left out, so that it costs no call and no quota.
  const live = new Set(samePort?.rules.map(({ key }) => key));
  const all = rulesOf(guarded);
  const isNeeded = (rule: Wanted, at: number): boolean =>
    live.has(keyOfConditions(rule.conditions)) ||
    !answersAlike(rule.conditions, [rule], [], all.slice(at + 1));
  return { ...guarded, rules: guarded.rules.filter(isNeeded) };
}

function isClosed({ actions: [action] }: Pick<Wanted, "actions">): boolean {
  return action?.type === "fixed-response" && action.body === UNAUTHENTICATED.body;
}
