import { isDeepStrictEqual } from "node:util";
import { equal, type Access, type ImportRecord, type Notice, type TargetSource } from "@albedo/deployer";
import { SecondaryIndex } from "@albedo/kube";
import {
  isGatewayStack,
  type Certificate,
  type Endpoint,
  type GatewayOutcome,
  type GroupProgress,
  type HealthPoll,
  type ImportNeeds,
  type State,
  type Status,
} from "@albedo/model";
import { Turns } from "./turns.ts";

/** What a group's plan needs from the other passes. */
export interface GroupNeeds {
  readonly sources: readonly TargetSource[];
  readonly usesBackendSecurityGroup: boolean;
  /** Present if TLS Secrets are imported. */
  readonly imports?: ImportNeeds;
}

export interface GroupReport extends GroupProgress {
  readonly isPaused: boolean;
  /** Present for a Gateway. */
  readonly gateway?: GatewayOutcome;
  /** The certificates on the group's listeners. */
  readonly certificates?: readonly Certificate[];
  /** The group is LBC's, so only the members that this report names get a status. */
  readonly isLbcs: boolean;
  readonly lacksBackendSecurityGroup: boolean;
  /** When a user last asked for a refresh (monotonic ms). Reads that began earlier do not count. */
  readonly readSince: number;
}

export interface TargetsReport {
  /** The target sources as the pass saw them. */
  readonly sources: readonly TargetSource[];
  readonly isWaiting: boolean;
  /** How many targets did not fit under the limit. */
  readonly omitted: number;
  readonly failures: readonly Notice[];
  readonly access: Access;
  /** The keys of the targets that fail their health checks by design. */
  readonly idle: ReadonlySet<string>;
  readonly poll: HealthPoll | undefined;
  /** Beside LBC, the targets that LBC should register. */
  readonly expectedOfLbc?: readonly Endpoint[];
}

export interface ClusterReport {
  readonly failures: readonly Notice[];
  /** Set while AWS makes a step wait: when the wait began, and when to try again (epoch ms). */
  readonly wait?: { readonly since: number; readonly until: number };
}

/** Why a readiness gate is closed, since when (monotonic ms), and the condition that was last written for it. */
export interface GateState {
  readonly reason: string;
  readonly since: number;
  written?: { readonly status: string; readonly reason: string; readonly message: string };
}

type GroupImports = ImportNeeds & { readonly groupId: string };

/** What the passes have found, for each other and for their own next run. It lasts for one term of leadership. */
export class PassResults {
  /** When the term began (epoch ms). */
  readonly startedAt: number;
  /** By group id. */
  readonly turns = new Turns();
  readonly groupReports = new Map<string, GroupReport>();
  /** The groups that have resources in AWS which no Ingress uses. */
  readonly orphans = new Set<string>();
  /** By member, when a write last changed where its requests go (epoch ms). */
  readonly reroutedAt = new Map<string, number>();
  /** By Ingress, its state and since when it has had that state (epoch ms). */
  readonly ingressStates = new Map<string, { readonly state: State; readonly since: number }>();
  /** The same for each Gateway, ListenerSet and route. Their conditions do not hold the whole status. */
  readonly gatewayStatuses = new Map<
    string,
    { readonly kind: string; readonly status: Status; readonly since: number }
  >();
  readonly targetsReports = new Map<string, TargetsReport>();
  /** By target group ARN, when the last read of its health began (monotonic ms). */
  readonly healthReadAt = new Map<string, number>();
  /** When the last check of routing began that could read every group (monotonic ms). */
  routingReadAt: number | undefined;
  /** The target groups whose targets this leader has changed. */
  readonly retargeted = new Set<string>();
  /** By namespace, then by pod UID and gate. */
  readonly gates = new Map<string, ReadonlyMap<string, GateState>>();
  /** The security groups that targets have been seen in. */
  readonly openedGroups = new Set<string>();
  /** The grants that the latest cluster pass started with, as JSON. */
  countedGrants: ReadonlySet<string> = new Set();
  /** The same for the latest cluster pass that has ended, even if AWS refused some. */
  writtenGrants: ReadonlySet<string> = new Set();
  /** By ARN, the grants that a new target group needs before its first targets are registered. */
  readonly firstGrants = new Map<string, Access["grants"]>();
  clusterReport: ClusterReport = { failures: [] };
  /** A group that needs nothing, or has not been planned, has no entry. Write it with `setGroupNeeds`. */
  readonly groupNeeds = new Map<string, GroupNeeds>();
  /** By the key of the TargetGroupBinding. Write it with `setStandaloneSource`. */
  readonly standaloneSources = new Map<string, TargetSource>();
  /** By Secret, the warnings that its last pass gave. */
  readonly importWarnings = new Map<string, readonly string[]>();
  /** By group id. */
  readonly #importNeeds = new Map<string, GroupImports>();
  readonly #importNeedsByName = new SecondaryIndex<GroupImports>(({ secrets, arns }) => [
    ...secrets.keys(),
    ...arns,
  ]);
  readonly #byArn = new SecondaryIndex<TargetSource>(({ arn }) => [arn]);
  readonly #byName = new SecondaryIndex<TargetSource>(({ backend, name }) => [
    `${backend.namespace}/${name}`,
  ]);
  readonly #byService = new SecondaryIndex<TargetSource>(({ backend }) => [
    `${backend.namespace}/${backend.service}`,
  ]);

  constructor(startedAt: number) {
    this.startedAt = startedAt;
  }

  /** Returns the sources that are new or different, and the target groups that are left with no source. */
  setGroupNeeds(groupId: string, needs: GroupNeeds): { changed: TargetSource[]; dropped: string[] } {
    const before = this.sourcesOfGroup(groupId);
    const changed = needs.sources.filter((source) => !equal(source, this.groupSource(source.arn)));
    if (needs.sources.length > 0 || needs.usesBackendSecurityGroup) this.groupNeeds.set(groupId, needs);
    else this.groupNeeds.delete(groupId);
    return { changed, dropped: this.#replace(before, needs.sources) };
  }

  /** Returns the group's needs before and after, or none if they are the same. */
  setImportNeeds(groupId: string, needs: ImportNeeds | undefined): ImportNeeds[] {
    const before = this.#importNeeds.get(groupId);
    const after = needs && needs.secrets.size + needs.arns.length > 0 ? { ...needs, groupId } : undefined;
    if (isDeepStrictEqual(before, after)) return [];
    if (before) this.#importNeedsByName.delete(before);
    this.#importNeeds.delete(groupId);
    if (after) {
      this.#importNeeds.set(groupId, after);
      this.#importNeedsByName.add(after);
    }
    return [before ?? [], after ?? []].flat();
  }

  /** The needs of the groups that name the Secret, or that serve one of the record's certificates. */
  importNeedsOf(secret: string, record?: ImportRecord): GroupImports[] {
    const names = [secret, ...(record?.certificates ?? []).map(({ arn }) => arn)];
    return [...new Set(names.flatMap((name) => this.#importNeedsByName.get(name)))];
  }

  namedSecrets(): string[] {
    return [...this.#importNeeds.values()].flatMap(({ secrets }) => [...secrets.keys()]);
  }

  /** Returns the target groups that are left with no source. */
  setStandaloneSource(key: string, source: TargetSource | undefined): string[] {
    const before = this.standaloneSources.get(key);
    if (source) this.standaloneSources.set(key, source);
    else this.standaloneSources.delete(key);
    return this.#replace(before ? [before] : [], source ? [source] : []);
  }

  get needsBackendSecurityGroup(): boolean {
    return [...this.groupNeeds.values()].some((needs) => needs.usesBackendSecurityGroup);
  }

  /** The source of a target group that belongs to a stack. */
  groupSource(arn: string | undefined): TargetSource | undefined {
    return ofStackAmong(this.#byArn.get(arn ?? ""));
  }

  /** `key` is `namespace/name`, with the name of the target group. */
  groupSourceNamed(key: string): TargetSource | undefined {
    return ofStackAmong(this.#byName.get(key));
  }

  /** The target groups that have a source. */
  arns(): string[] {
    return this.#byArn.values();
  }

  /** A target group has several sources only if all are multi-cluster bindings. A group's source overrides any other. */
  sourcesOn(arn: string): TargetSource[] {
    const ofGroup = this.groupSource(arn);
    return ofGroup ? [ofGroup] : this.#byArn.get(arn);
  }

  sources(): TargetSource[] {
    return this.arns().flatMap((arn) => this.sourcesOn(arn));
  }

  sourcesOfGroup(groupId: string): readonly TargetSource[] {
    return this.groupNeeds.get(groupId)?.sources ?? [];
  }

  sourcesOfService(key: string): TargetSource[] {
    return this.#byService.get(key).filter((source) => this.sourcesOn(source.arn).includes(source));
  }

  hasSource(arn: string): boolean {
    return this.#byArn.get(arn).length > 0;
  }

  #replace(before: readonly TargetSource[], after: readonly TargetSource[]): string[] {
    for (const index of [this.#byArn, this.#byName, this.#byService]) {
      for (const source of before) index.delete(source);
      for (const source of after) index.add(source);
    }
    const dropped = before.map(({ arn }) => arn).filter((arn) => !this.hasSource(arn));
    for (const arn of dropped)
      for (const byArn of [this.targetsReports, this.healthReadAt, this.retargeted, this.firstGrants])
        byArn.delete(arn);
    return dropped;
  }
}

/** Just after a Gateway has adopted a group's ALB, both have sources for its target groups. */
function ofStackAmong(sources: readonly TargetSource[]): TargetSource | undefined {
  const adopted = sources.length > 1 && sources.find(({ stackId = "" }) => isGatewayStack(stackId));
  return adopted || sources.find(isOfGroup);
}

function isOfGroup({ stackId }: TargetSource): boolean {
  return stackId !== undefined;
}
