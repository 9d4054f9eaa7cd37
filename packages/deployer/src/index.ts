export { RetryLater, equal } from "@albedo/engine";
export type { AwsTransport, CallResult, SendToAws } from "./aws/client.ts";
export { detectLocation } from "./aws/detect.ts";
export { CredentialsError } from "./aws/errors.ts";
export { iamPolicy, importIamPolicy, MANAGED_POLICY_CHARACTERS } from "./aws/iam.ts";
export type { LimitOverride } from "./aws/limits.ts";
export type { Probe } from "./run/probe.ts";
export { services } from "./aws/services.ts";
export { outsideRulesId, type Access } from "./plan/cluster/node-rules.ts";
export type { FoundTargetGroup, TargetGroupQuery } from "./cache/find-target-group.ts";
export type { Priority } from "./aws/scheduler.ts";
export {
  Deployer,
  type DeployerOptions,
  type Observer,
  type PlanOptions,
  type PlanSubject,
} from "./run/deployer.ts";
export type { TargetSource } from "./plan/target-sources.ts";
export type { StackPlan } from "./plan/stack-plan.ts";
export { decodeRecord, encodeRecord, secretsIn, isNewerRecord, type StackRecord } from "./record/record.ts";
export { DRIFT_CORRECTED, failureOf, type Result } from "./run/result.ts";
export type { OtherCluster } from "./plan/policies/other-cluster.ts";
export { withStagedRules } from "./plan/policies/staging.ts";
export type { Records, StackInventory } from "./run/inventories.ts";
export { differencesIn, type Difference } from "./report/differences.ts";
export { targetGroupNamesIn, toPlannedStep, type PlannedStep } from "./report/steps.ts";
export { awaitTurn } from "./run/turns.ts";
export type { Notice } from "./notice.ts";
export { isWrite, type Input, type OperationName } from "./aws/operations.ts";
export { referencesInRequest } from "./aws/references.ts";
export type { Role } from "./aws/roles.ts";
export { SETTLE_MS } from "./cache/cache.ts";
export { Selftest, type SelftestResult } from "./selftest/selftest.ts";
export { controllerIdOf } from "./cache/imported-certificates.ts";
export {
  decodeImportRecord,
  encodeImportRecord,
  importStateOf,
  type ImportRecord,
} from "./record/import-record.ts";
export type { FoundImport } from "./run/imports.ts";
export type { ServedCertificates } from "./run/certificates.ts";
export { isAwaited } from "./plan/policies/vanished.ts";
