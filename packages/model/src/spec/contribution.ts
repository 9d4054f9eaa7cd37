import { pick } from "es-toolkit";
import type {
  Action,
  Authentication,
  FixedResponse,
  Forward,
  ForwardTarget,
  MemberId,
  Redirect,
  RuleSpec,
  Tags,
  TargetGroupSpec,
} from "./alb.ts";
import type { Diagnostic } from "./diagnostic.ts";
import type { HostGrant } from "./host-ownership.ts";
import { isHttps, type ListenPort } from "./ports.ts";
import { entriesOf, type MemberSettings } from "./shared-settings.ts";
import { compare, lookUp, type TextMap } from "./text.ts";

/**
 * One version of a member: what it adds to its ALB, with every reference resolved. The record keeps the last accepted
 * version, so that the member is still served while a newer version is refused.
 */
export interface Contribution {
  readonly member: MemberId;
  readonly uid: string;
  /** Members with a lower order have their routes first. Ties go by id. */
  readonly order: number;
  readonly settings: MemberSettings;
  /** Settings that an operator imposes. Only the first member's count, and they win over every member's `settings`. */
  readonly overrides?: MemberSettings;
  /** By port, settings that count only on that listener. They replace the same keys of `settings`. */
  readonly settingsByPort?: Readonly<Record<string, MemberSettings>>;
  readonly ports: readonly ListenPort[];
  /** The member opens none of its `ports`. It is served on those that another member opens. */
  readonly opensNoPort?: true;
  /** Requests that match this, and no route up to its rank, get 404 in place of a later route's answer. */
  readonly isolates?: Required<Pick<Route, "field" | "conditions" | "rank">>;
  /** The ARN of the member's certificate, if LBC requested that certificate. Albedo uses it and never deletes it. */
  readonly requestedCertificate?: string;
  /** Under `--certificate-discovery=best`, the hosts for which the member's certificates were discovered. */
  readonly discoveredFor?: readonly string[];
  /** Present if the member's certificates are imported. `settings` has the ARNs that the Secrets stood for. */
  readonly tls?: {
    /** Each as `namespace/name`. */
    readonly secrets: readonly string[];
    readonly hosts: readonly string[];
    /** The certificates of the hosts that no Secret covers. */
    readonly discovered?: readonly string[];
    /** An ALB cannot authenticate on HTTP. So there, a path with authentication redirects to this HTTPS port. */
    readonly authenticatesOn?: number;
  };
  /** In order of precedence. */
  readonly rules: readonly Route[];
  readonly defaultBackend?: Answer;
  readonly targetGroups: readonly DeclaredTargetGroup[];
  /** The namespaces that may also serve the member's hosts. */
  readonly sharesHosts?: readonly HostGrant[];
  /** The member asks for the whole stack to be compacted. */
  readonly compact?: true;
  /** The ports that a held or moving member no longer serves. Its CIDRs stay on those ports until it has left. */
  readonly closedPorts?: readonly number[];
  /** Present while a held or moving member's new guards are applied: its version without those guards. */
  readonly untightened?: Contribution;
  /** It is no member's version, but stands for an ACME challenge while that is checked. It is never recorded. */
  readonly isChallenge?: true;
  /** Gives the form that is recorded, hashed and measured, if that differs. `Source.decode` is the inverse. */
  readonly toJSON?: (this: Contribution) => object;
}

/** What one member puts on one listener. */
export type ListenerRoutes = Pick<Contribution, "rules" | "defaultBackend">;

/** What the ALB does with a request. */
export interface Answer {
  readonly action: Forward | Redirect | FixedResponse;
  /** Applies only on HTTPS listeners. With "unavailable", it could not be built, and those listeners answer 503. */
  readonly authentication?: Authentication | "unavailable";
}

/** One path. It may take several ALB rules, or be left off a listener. */
export interface Route extends Answer, Pick<RuleSpec, "conditions" | "transforms"> {
  /** The path's field in the member. */
  readonly field: Diagnostic["field"];
  /** Orders the routes of all members together, lowest first. Without ranks, the members' order decides. */
  readonly rank?: Rank;
  /** Present if the route is on only some of its member's ports. */
  readonly ports?: readonly number[];
  /** Present if its rules get these in place of the member's tags. */
  readonly tags?: Tags;
}

/** Compared item by item. */
export type Rank = readonly (string | number)[];

/** A target group without default attributes and default tags, which are added later so that a change of flags applies to recorded versions too. */
export interface DeclaredTargetGroup extends Omit<TargetGroupSpec, "askedBy" | "attributes"> {
  readonly attributes: TextMap;
}

/** By member, the last accepted version. */
export type Accepted = Readonly<Record<MemberId, Contribution>>;

/** The answer of a broken route. The route keeps its rule, so its requests do not fall through to another member's rule. */
export function unavailable(body: string): FixedResponse {
  return { type: "fixed-response", statusCode: "503", contentType: "text/plain", body };
}

export const NOT_FOUND: FixedResponse = {
  type: "fixed-response",
  statusCode: "404",
  contentType: "text/plain",
};
export const UNAUTHENTICATED = unavailable("Authentication is unavailable");
export const NEEDS_HTTPS = unavailable("Backend needs HTTPS");

/** The only error that need not refuse a version: the paths that lack their authentication answer 503 instead. */
export const CLOSED = {
  code: "AuthenticationUnavailable",
  effect: "Over HTTPS, requests that would go unauthenticated are answered with 503.",
};

export function inGroupOrder<T extends Pick<Contribution, "member" | "order">>(members: Iterable<T>): T[] {
  return [...members].sort((a, b) => a.order - b.order || compare(a.member, b.member));
}

/** Whether ranks, and not the order of the members, decide where these routes go. */
export function isRanked({ rules }: Pick<Contribution, "rules">): boolean {
  return rules[0]?.rank !== undefined;
}

export function compareRanks(one: Rank, other: Rank): number {
  let at = 0;
  while (at < one.length && one[at] === other[at]) at++;
  if (at >= one.length || at >= other.length) return one.length - other.length;
  return (one[at] as string | number) < (other[at] as string | number) ? -1 : 1;
}

/** Routes with no rank keep their order, behind any that have one. */
export function inRankOrder<T extends Pick<Route, "rank">>(routes: readonly T[]): readonly T[] {
  if (!routes.some(({ rank }) => rank)) return routes;
  return routes.toSorted((a, b) => compareRanks(a.rank ?? [Infinity], b.rank ?? [Infinity]));
}

/** The version with only the routes and settings that it has on one listener. */
export function versionOn(port: number, version: Contribution): Contribution {
  const { settings, settingsByPort, rules } = version;
  if (!settingsByPort && !rules.some(({ ports }) => ports)) return version;
  return {
    ...version,
    settings: { ...settings, ...settingsByPort?.[port] },
    settingsByPort: undefined,
    rules: rules.filter(({ ports }) => ports?.includes(port) ?? true),
  };
}

/** Compares as JSON does, since a recorded version has lost its undefined properties and the order of its keys. */
export const isSameVersion: (one: Contribution, other: Contribution | undefined) => boolean = isSameJson;

function isSameJson(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (typeof one !== "object" || typeof other !== "object" || one === null || other === null) return false;
  const [ours, theirs] = [one, other] as [Record<string, unknown>, Record<string, unknown>];
  return (
    Object.keys(ours).every((key) => isSameJson(ours[key], lookUp(theirs, key))) &&
    Object.keys(theirs).every((key) => Object.hasOwn(ours, key) || theirs[key] === undefined)
  );
}

export function answersOf({ rules, defaultBackend }: ListenerRoutes): readonly (Answer | Route)[] {
  return defaultBackend ? [...rules, defaultBackend] : rules;
}

/** Whether any of the version's answers has authentication that could be built. */
export function hasAuthentication(version: Contribution): boolean {
  return answersOf(version).some(({ authentication }) => typeof authentication === "object");
}

/** The authentication for a route whose new and old version must both be respected. */
export function stricterAuthentication<T extends Answer["authentication"]>(wanted: T, old: T): T {
  return wanted === undefined || (admitsAnyone(wanted) && old !== undefined) ? old : wanted;
}

function admitsAnyone(authentication: Answer["authentication"]): boolean {
  return (
    typeof authentication === "object" &&
    "onUnauthenticatedRequest" in authentication &&
    authentication.onUnauthenticatedRequest === "allow"
  );
}

/** The attribute and tag keys, and the ARNs, ids, names and CIDRs, that a version's shared settings name. */
export function namedIn({ settings, overrides = {}, settingsByPort = {} }: Contribution): string[] {
  return [settings, overrides, ...Object.values(settingsByPort)]
    .flatMap(entriesOf)
    .flatMap(([, { value }]) => {
      if (typeof value === "object" && !Array.isArray(value)) return Object.keys(value);
      const items: unknown[] = [value].flat();
      return items
        .map((item) => (typeof item === "object" && item && "trustStore" in item ? item.trustStore : item))
        .filter((item) => typeof item === "string");
    });
}

/** The redirect with AWS's placeholder for each part that is copied from the request. */
export function withPlaceholders(redirect: Redirect): Required<Redirect> {
  const {
    protocol = "#{protocol}",
    host = "#{host}",
    port = "#{port}",
    path = "/#{path}",
    query = "#{query}",
  } = redirect;
  return { ...redirect, protocol, host, port, path, query };
}

export function targetsIn(action: Action): readonly ForwardTarget[] {
  return action.type === "forward" ? action.targets : [];
}

/** The ids of the managed target groups to which the actions give a share of the requests. */
export function servingTargetGroupsOf(actions: readonly Action[]): string[] {
  return actions
    .flatMap(targetsIn)
    .flatMap((target) => ("targetGroup" in target && target.weight !== 0 ? [target.targetGroup] : []));
}

export function idOfTarget(target: ForwardTarget): string {
  return "arn" in target ? target.arn : target.targetGroup;
}

/** While HTTP is redirected to HTTPS, a member that listens only on HTTP has no rules, and so no target groups. */
export function servedMembers(members: readonly Contribution[]): readonly Contribution[] {
  return members.some(redirectsToHttps)
    ? members.filter((it) => it.isChallenge || it.ports.some(isHttps))
    : members;
}

export function redirectsToHttps({ settings }: Contribution): boolean {
  return settings.sslRedirect !== undefined;
}

export function targetGroupsOf(
  accepted: Accepted,
): readonly Pick<TargetGroupSpec, "id" | "backend" | "healthCheck" | "controlPort" | "askedBy">[] {
  return servedMembers(inGroupOrder(Object.values(accepted))).flatMap(({ member, targetGroups }) =>
    targetGroups.map((group) => ({
      ...pick(group, ["id", "backend", "healthCheck", "controlPort"]),
      askedBy: [member],
    })),
  );
}
