import type { Deployer, ImportRecord, TargetSource } from "@albedo/deployer";
import type { PassOutcome } from "@albedo/kube";
import type { HealthPoll } from "@albedo/model";
import type { Dependencies } from "../dependencies.ts";
import type { ClusterReport, GroupNeeds, GroupReport, PassResults, TargetsReport } from "../state/results.ts";

/** The results that passes publish. `wiring.ts` stores each one, and wakes the passes that depend on it. */
export interface Publish {
  groupNeeds(id: string, needs: GroupNeeds): void;
  groupReport(id: string, report: GroupReport): void;
  /** Undefined means that the standalone TargetGroupBinding is no longer served. */
  standaloneSource(key: string, source: TargetSource | undefined): void;
  /** The target group's targets are about to be changed. */
  retargeting(arn: string): void;
  targetsReport(arn: string, report: TargetsReport): void;
  /** `startedAt` is undefined if the read failed, or covered only some targets. */
  healthRead(arn: string, startedAt: number | undefined): void;
  /** A poll found no change, so no pass is needed before the next poll. */
  healthUnchanged(arn: string, next: HealthPoll): void;
  clusterReport(report: ClusterReport): void;
  /** The record of a Secret's import, before and after a pass. */
  importRecord(secret: string, before: ImportRecord | undefined, after: ImportRecord | undefined): void;
  /** `unfinished` is set if the group has work left, and names the members whose edits were interrupted. */
  cachedPlan(
    id: string,
    plan: { needs: GroupNeeds | undefined; unfinished: readonly string[] | undefined },
  ): void;
  cachedPlansEnded(): void;
  /** `startedAt` is undefined if some group could not be read. */
  routingChecked(startedAt: number | undefined): void;
  sweepStarted(): void;
  groupsRead(ids: readonly string[]): void;
  sweepEnded(): void;
}

export interface Context extends Dependencies {
  readonly deployer: Deployer;
  readonly results: PassResults;
  readonly publish: Publish;
}

/** Work that another pass must have tried, successfully or not, before this pass can go on. */
export type Prerequisite =
  | {
      readonly need: "backendSecurityGroup" | "sharedResourcesDeleted" | "rulesWritten";
      readonly arn?: never;
    }
  | { readonly need: "rulesRevoked" | "targetsWritten"; readonly arn: string }
  | {
      readonly need: "bindingsReleased" | "secretsImported";
      readonly keys: readonly string[];
      readonly arn?: never;
    };

/** A pass that returns `waitsFor` is run again from its start once that work has been tried. */
export type Outcome = PassOutcome & { readonly waitsFor?: Prerequisite };

/** Whether an earlier run of this pass waited for the same `need` and `arn`. Each is waited for once, so the runs end. */
export type IsMet = (prerequisite: Prerequisite) => boolean;

export type Pass = (context: Context, key: string, isMet: IsMet) => Promise<Outcome>;

/** Sends a Warning to each member that uses the target group. */
export function warnMembers(
  { stacks, events }: Context,
  { askedBy }: TargetSource,
  code: string,
  message: string,
): void {
  for (const subject of askedBy.flatMap((key) => stacks.subjectOf(key) ?? []))
    events.emit(subject, "Warning", code, message);
}
