import type { ClusterOptions } from "@albedo/controller";
import type { KubeClient } from "@albedo/kube";
import type { Deployer, Probe, StackInventory, StackPlan } from "@albedo/deployer";
import type { GatewayGroup, Group } from "@albedo/model";
import type { ReadOnlyOptions, Snapshot } from "@albedo/preview";
import type { Setup } from "../connect/setup.ts";
import type { RunningLbc } from "./running-lbc.ts";

export type Finding = { readonly message: string; readonly details?: readonly string[] } & (
  | { readonly level: "ok" }
  | { readonly level: "warning" | "error" | "unchecked"; readonly fix: string }
);

/** The plan of a group or of a Gateway. A Gateway's `group` is empty. */
export type GroupPlan = StackPlan & { readonly group: Group; readonly gateway?: GatewayGroup };

/** What the checks read. Each function reads once, on first use. If a read fails, the checks that need it are `unchecked`. */
export interface CheckContext extends Setup {
  /** As `namespace/name`. */
  readonly serviceAccount: string | undefined;
  readonly controllerNamespace: string;
  /** Read-only. */
  readonly client: () => Promise<KubeClient>;
  /** The user passed --rollback. */
  readonly plansRollback: boolean;
  /** True if the cluster shows signs of LBC, or the user passed --rollback. */
  readonly involvesLbc: () => Promise<boolean>;
  readonly runningLbc: () => Promise<RunningLbc>;
  /** The region, VPC and endpoints. */
  readonly location: () => Promise<ReadOnlyOptions>;
  readonly options: () => Promise<ClusterOptions>;
  readonly cluster: () => Promise<Snapshot>;
  /** Read-only. */
  readonly aws: () => Promise<Deployer>;
  readonly probes: () => Promise<Probe[]>;
  /** Every stack of the cluster in AWS, LBC's too, and the backend security group that either controller made. */
  readonly stacks: () => Promise<StackInventory[]>;
  readonly plans: () => Promise<GroupPlan[]>;
}

export type Check = (context: CheckContext) => Promise<Finding[]>;

export function ok(message: string): Finding {
  return { level: "ok", message };
}

export function orOk(findings: readonly Finding[], message: string): Finding[] {
  return findings.length > 0 ? [...findings] : [ok(message)];
}

/** A warning that lists `details`, or none if there is nothing to list. */
export function warnOf(details: readonly string[], message: string, fix: string): Finding[] {
  return details.length > 0 ? [{ level: "warning", message, details, fix }] : [];
}

export function unchecked(message: string): Finding {
  return { level: "unchecked", message, fix: "Fix that, and run doctor again." };
}
