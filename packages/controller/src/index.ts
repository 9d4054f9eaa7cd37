export { runController, type ControllerOptions } from "./controller.ts";
export { dependenciesOf, type ClusterOptions, type Dependencies } from "./dependencies.ts";
export { gatewayTypes } from "./gateway-types.ts";
export { lbcTypes } from "./lbc-types.ts";
export { LBC_LEASE } from "./leases.ts";
export { createLogger, type Logger, type LogLevel } from "./logger.ts";
export type { Context } from "./passes/context.ts";
export { albedosGroups, otherNamespaceOfGroup } from "./passes/manager.ts";
export { planFor } from "./passes/plan-group.ts";
export { GROUPS_AT_ONCE, planFromCache } from "./passes/sweep.ts";
export { permissionsFor, type Permission } from "./permissions.ts";
export {
  listPublishedSettings,
  SETTINGS_LABEL,
  type FoundSettings,
  type PublishedSettings,
} from "./published-settings.ts";
export { targetGroupQueryOf, targetSourceOf } from "./sources/binding/target-source.ts";
export { MoveStore } from "./state/moves.ts";
export type { WebhookOptions } from "./webhook/webhook.ts";
export { CLUSTER, wire, type QueueName } from "./wiring.ts";
export { importsFor } from "./passes/group-imports.ts";
