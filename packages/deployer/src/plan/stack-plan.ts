import type { Plan } from "@albedo/engine";
import type { Attached, Build, Certificate, Hold } from "@albedo/model";
import type { OwnedResources } from "../cache/discovery.ts";
import { listeners } from "../cache/listeners.ts";
import type { Reads } from "../cache/snapshot.ts";
import type { ManagedKeys } from "../kinds/managed-keys.ts";
import { liveRoutesIn } from "../kinds/routes/routes.ts";
import type { LiveRoutes } from "../kinds/routes/types.ts";
import type { Notice } from "../notice.ts";
import type { StackRecord } from "../record/record.ts";
import type { Draft } from "./draft.ts";
import type { PlanInput } from "./input.ts";
import type { MemberStates } from "./members.ts";
import type { OtherCluster } from "./policies/other-cluster.ts";
import type { Attempt } from "./refusals.ts";
import type { TargetSource } from "./target-sources.ts";

/** What a plan has found in AWS. */
interface Summary {
  readonly stackId: string;
  readonly owned: OwnedResources;
  /** The rules that AWS has on each listener. */
  readonly liveRules: readonly LiveRoutes[];
  /** No read from before this time, on the monotonic clock, was used. */
  readonly readSince: number;
  /** What is wrong in AWS that no step can fix. */
  readonly faults: readonly Notice[];
  /** Whether the stack uses the cluster's backend security group, and if so whether that exists yet. */
  readonly backendSecurityGroup: "unused" | "missing" | "present";
  /** The ALB that the spec describes, once it exists. */
  readonly loadBalancer?: {
    readonly arn: string;
    readonly hostname: string;
    readonly isActive: boolean;
    readonly ports: readonly number[];
  };
  /** The ARN of that ALB, while AWS is still provisioning it. */
  readonly provisioning?: string;
}

/** The result of `planStack`. */
export interface StackPlan extends Summary {
  readonly build: Build;
  /** Present if the stack uses an ALB that another tool owns. */
  readonly attached?: Attached;
  /** The certificates on the stack's listeners, as far as ACM has been read. A plan from the cache alone has none. */
  readonly certificates?: readonly Certificate[];
  readonly plan: Plan;
  readonly reads: Reads;
  /** To be saved before the plan is applied. Undefined when nothing is left to remember. */
  readonly record: StackRecord | undefined;
  /** Another stack's record, to be saved after this one's and before the plan is applied. An undefined `record` deletes it. */
  readonly formerRecord?: { readonly stackId: string; readonly record: StackRecord | undefined };
  /** The record's managed keys without those that the reads show to be gone from AWS. Absent if there is no such key. */
  readonly settledKeys: ManagedKeys | undefined;
  /** The members are as the record had them, so any step is the correction of drift or the end of earlier work. */
  readonly keepsRecord: boolean;
  /** A member has changed since the record was saved, or the record shows an edit that was begun and not finished. */
  readonly hasOpenEdit: boolean;
  readonly ownsAnything: boolean;
  /** The stack has an ALB that no member points at, and that will not be deleted. */
  readonly hasOrphan: boolean;
  readonly isPaused: boolean;
  /** The ALB is not taken over yet, so no Secret may be imported for it. */
  readonly isTakingOver: boolean;
  /** The stack has a lock against LBC, or is to get one. */
  readonly isLocked: boolean;
  /** Those of the build's holds that are about values from before a takeover. */
  readonly inheritedHolds: readonly Hold[];
  readonly otherCluster?: OtherCluster;
  /** What is being waited for. */
  readonly notices: readonly Notice[];
  /** What is done without the usual care. */
  readonly warnings: readonly Notice[];
  readonly targetSources: readonly TargetSource[];
  readonly members: MemberStates;
  readonly attempt: Attempt;
  /** Nothing is left to do, except for deleting what is no longer in use. */
  readonly isConverged: boolean;
  /** A digest of all that the plan wants of AWS. */
  digestOfDesired(this: void): string;
  /** When to plan again. Set while something is being waited for. */
  readonly nextAt?: number;
}

export function summaryOf(input: PlanInput, { spec, live, current }: Draft): Summary {
  const { stack, aws, recordProblem } = input;
  const faults = live.flatMap(({ fault }) => fault ?? []);
  if (recordProblem !== undefined)
    faults.unshift({ code: "RecordUnreadable", message: recordProblem, askedBy: [] });
  if (current?.state === "failed" && !input.attached) {
    const message = `AWS could not provision ${current.handle}. Check its subnets, then delete it in AWS; Albedo will make another.`;
    faults.push({ code: "ProvisioningFailed", message, askedBy: [] });
  }
  const usesBackendGroup = spec?.loadBalancer.securityGroups.includes("backend");
  const ports = input.attached
    ? spec?.listeners.map(({ port }) => port)
    : current && aws.peek(listeners, current.handle)?.flatMap(({ Port }) => Port ?? []);
  return {
    stackId: stack.id,
    owned: aws.owned,
    liveRules: liveRoutesIn(live),
    readSince: aws.policy.since,
    faults,
    backendSecurityGroup: usesBackendGroup ? (input.backendSecurityGroup ? "present" : "missing") : "unused",
    loadBalancer: current &&
      ports && {
        arn: current.handle,
        hostname: current.hostname,
        isActive: current.state.startsWith("active"),
        ports: ports.toSorted((a, b) => a - b),
      },
    provisioning: current?.state === "provisioning" ? current.handle : undefined,
  };
}
