// Which member owns a live target group or rule. An id's prefix is no proof, as one member's name can begin another's.
import {
  hostsOf,
  keyOfConditions,
  namespaceOf,
  NEEDS_HTTPS,
  sharedServiceOf,
  sharedTargetGroupsOf,
  split,
  UNAUTHENTICATED,
  type Action,
  type Backend,
  type Contribution,
  type Stack,
  type MemberId,
  type OidcAuthentication,
} from "@albedo/model";
import { once, uniq } from "es-toolkit";
import { actionsKey } from "../rules/canonical.ts";
import { fromWireCondition } from "../rules/from-wire.ts";
import { forwardsOf, inOrder, toWireAction, type RuleContent } from "../rules/wire.ts";
import { loginsIn, type StackRecord } from "../record/record.ts";
import { RecordedPlaces } from "./recorded-places.ts";

interface TargetGroup {
  readonly handle: string;
  readonly id: string;
}

interface RecordedRoute {
  readonly version: Contribution;
  readonly route: Contribution["rules"][number];
}

export class Owners {
  /** Live rules may be merged, and target groups shared. */
  readonly isCompacted: boolean;
  readonly #targetGroups: ReadonlyMap<string, TargetGroup>;
  readonly #record: StackRecord | undefined;
  readonly #stack: Pick<Stack, "possibleOwnersOf"> | undefined;
  readonly #versions: readonly Contribution[];
  readonly #possibleOwners = new Map<string, readonly MemberId[]>();
  readonly #places = once(() => new RecordedPlaces(this.#versions));
  #logins: readonly OidcAuthentication[] | undefined;
  #byId: ReadonlyMap<string, readonly MemberId[]> | undefined;
  #byMatch: ReadonlyMap<string, readonly RecordedRoute[]> | undefined;

  constructor(
    targetGroups: readonly TargetGroup[],
    record: StackRecord | undefined,
    stack?: Pick<Stack, "possibleOwnersOf">,
  ) {
    this.#targetGroups = new Map(targetGroups.map((it) => [it.handle, it]));
    this.#record = record;
    this.isCompacted = record?.compaction !== undefined || targetGroups.some(({ id }) => sharedServiceOf(id));
    this.#stack = stack;
    this.#versions = [record?.previous, record?.accepted].flatMap((it) => Object.values(it ?? {}));
  }

  /** By the record, or else by the backends that the members name. None if neither tells. */
  ofTargetGroup(arn: string): readonly MemberId[] {
    const id = this.#targetGroups.get(arn)?.id;
    if (id === undefined) return [];
    this.#byId ??= this.#indexTargetGroups();
    const recorded = this.#byId.get(id);
    if (recorded) return recorded;
    return this.#record?.retiring[arn]?.askedBy ?? this.#possibleOwnersOf(arn);
  }

  /** Where the target group's targets come from, by the record. */
  backendOf(arn: string): Backend | undefined {
    const id = this.#targetGroups.get(arn)?.id;
    const recorded = this.#versions.flatMap(({ targetGroups }) => targetGroups).find((it) => it.id === id);
    return (this.#record?.retiring[arn] ?? recorded)?.backend;
  }

  /** A target group's id starts with the id of its member, which rules out owners but cannot prove one. */
  mayOwnTargetGroup(member: MemberId, arn: string): boolean {
    if (this.mayBeShared(arn)) return this.namespaceOfTargetGroup(arn) === namespaceOf(member);
    const owners = this.ofTargetGroup(arn);
    if (owners.length > 0) return owners.includes(member);
    return this.#targetGroups.get(arn)?.id.startsWith(`${member}-`) ?? false;
  }

  /** Whether any member of its namespace may be using the target group. A lost record no longer tells which ones are shared. */
  mayBeShared(arn: string): boolean {
    const id = this.#targetGroups.get(arn)?.id;
    return id !== undefined && (this.#record?.compaction !== undefined || sharedServiceOf(id) !== undefined);
  }

  /** The namespace that one of the stack's target groups was made for. */
  namespaceOfTargetGroup(arn: string): string | undefined {
    return this.#targetGroups.get(arn)?.id.split("/")[0];
  }

  /** A live rule, or the rules that it was merged from. */
  partsOf(rule: RuleContent): RuleContent[] {
    return this.isCompacted ? this.#places().partsOf(rule) : [rule];
  }

  /** The members that have a recorded route for one of the rule's hosts and paths, and that use its target groups. */
  ofPlacesIn(rule: RuleContent): MemberId[] {
    const { conditions, actions } = rule;
    const members =
      conditions.length > 0
        ? this.#places().membersIn(rule)
        : this.#versions.flatMap(({ member, defaultBackend }) => (defaultBackend ? [member] : []));
    if (forwardsOf(actions).length === 0) return conditions.length > 0 ? uniq(members) : [];
    const users = forwardsOf(actions).flatMap((arn) => this.ofTargetGroup(arn));
    return uniq(members).filter((member) => users.includes(member));
  }

  /** By the target groups that it forwards to, or else by the recorded routes that have its conditions. */
  ofRule(rule: RuleContent): readonly MemberId[] {
    const byPlace = this.isCompacted ? this.ofPlacesIn(rule) : [];
    if (byPlace.length > 0) return byPlace;
    const { conditions, actions } = rule;
    const byBackend = uniq(forwardsOf(actions).flatMap((arn) => this.ofTargetGroup(arn)));
    // LBC gives two members one target group when their ids clash. Then only the conditions tell whose a rule is.
    const sharers = forwardsOf(actions).flatMap((arn) => this.#possibleOwnersOf(arn));
    const isShared = sharers.some((key) => !byBackend.includes(key));
    if ((byBackend.length > 0 && !isShared) || conditions.length === 0) return byBackend;
    const byMatch = uniq(this.#routesWith(conditions).map(({ version }) => version.member));
    if (isShared) return uniq([...byBackend, ...byMatch.filter((key) => sharers.includes(key))]);
    return byMatch.length > 0 ? byMatch : this.#ofWholeHost({ conditions, actions });
  }

  /** Whether a recorded version explains this redirect or fixed response. Two members may have the same conditions. */
  explainsAnswer({ conditions, actions }: RuleContent, port: number): boolean {
    if (isBareNotFound(actions) && this.#ofWholeHost({ conditions, actions }).length > 0) return true;
    const live = actionsKey(inOrder(actions).slice(-1));
    const isLive = (action: Action): boolean =>
      action.type !== "forward" &&
      actionsKey([toWireAction(action, { hasWeights: true, clientSecret: () => undefined })]) === live;
    return this.#routesWith(conditions).some(
      ({ version, route }) =>
        version.ports.some((it) => it.port === port) &&
        (actions.length === 1 || route.authentication !== undefined) &&
        [route.action, UNAUTHENTICATED, NEEDS_HTTPS].some(isLive),
    );
  }

  /** The members that own a target group, or that the record names outside its accepted versions. */
  members(): Set<MemberId> {
    const { previous = {}, unreadable } = this.#record ?? {};
    return new Set([
      ...Object.keys({ ...previous, ...unreadable?.accepted }),
      ...[...this.#targetGroups.keys()].flatMap((arn) => this.ofTargetGroup(arn)),
    ]);
  }

  /** The Secret that a recorded version uses for this OIDC client. */
  secretOf(issuer: string, clientId: string): OidcAuthentication["secret"] | undefined {
    this.#logins ??= loginsIn(this.#record);
    return this.#logins.find((it) => it.issuer === issuer && it.clientId === clientId)?.secret;
  }

  /** The members that name a backend which this target group could stand for. */
  #possibleOwnersOf(arn: string): readonly MemberId[] {
    const id = this.#targetGroups.get(arn)?.id;
    if (id === undefined) return [];
    const possibleOwners = this.#possibleOwners.get(id) ?? this.#stack?.possibleOwnersOf(id) ?? [];
    this.#possibleOwners.set(id, possibleOwners);
    return possibleOwners;
  }

  /**
   * The 404 of an owned host is a rule for that whole host, and so is a redirect to HTTPS on an attached ALB.
   * Such a rule is of the members that have routes there.
   */
  #ofWholeHost({ conditions, actions }: RuleContent): readonly MemberId[] {
    if (conditions.length !== 1 || !(this.#record?.attachment || isBareNotFound(actions))) return [];
    const hosts = hostsOf(conditions.map(fromWireCondition));
    const hasHost = ({ rules }: Contribution): boolean =>
      rules.some((it) => hostsOf(it.conditions).some((host) => hosts.includes(host)));
    return uniq(this.#versions.filter(hasHost).map(({ member }) => member));
  }

  #indexTargetGroups(): Map<string, readonly MemberId[]> {
    const compaction = this.#record?.compaction;
    const shared = compaction ? sharedTargetGroupsOf(this.#versions, compaction) : [];
    return new Map<string, readonly MemberId[]>([
      ...this.#versions.flatMap(({ member, targetGroups }) =>
        targetGroups.map(({ id }) => [id, [member]] as const),
      ),
      ...shared.map(({ id, askedBy }) => [id, askedBy] as const),
    ]);
  }

  #routesWith(conditions: RuleContent["conditions"]): readonly RecordedRoute[] {
    this.#byMatch ??= this.#indexMatches();
    return this.#byMatch.get(keyOfConditions(conditions.map(fromWireCondition))) ?? [];
  }

  #indexMatches(): Map<string, RecordedRoute[]> {
    const index = new Map<string, RecordedRoute[]>();
    for (const version of this.#versions) {
      for (const route of version.rules) {
        const parts = split(route.conditions);
        for (const key of "value" in parts ? parts.value.map(keyOfConditions) : [])
          index.set(key, [...(index.get(key) ?? []), { version, route }]);
      }
    }
    return index;
  }
}

function isBareNotFound([action, ...others]: RuleContent["actions"]): boolean {
  const { StatusCode, MessageBody } = action?.FixedResponseConfig ?? {};
  return others.length === 0 && StatusCode === "404" && !MessageBody;
}
