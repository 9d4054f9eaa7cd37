export { addOnMarks } from "./add-ons.ts";
export { adoptedGroupOf, isInvitedBy } from "./adoption.ts";
export { routeClaimsIn } from "./gates.ts";
export { isGranted } from "./grants.ts";
export {
  assignGateways,
  isOwnClass,
  servesGateways,
  type GatewayGroup,
  type GatewayObjects,
} from "./groups.ts";
export { GATEWAY_FINALIZER, gatewayStackId, isGatewayStack } from "./identity.ts";
export { DRY_RUN_ANNOTATION, presumedGatewayClaims } from "./members.ts";
export {
  CONFIGURATION_API,
  describe as describeObject,
  GATEWAY_API,
  GATEWAY_CONTROLLER,
  idOf as idOfGatewayObject,
  type Configuration,
  type Gateway,
  type GatewayClass,
  type GatewayRoute,
  type ListenerSet,
  type ReferenceGrant,
} from "./objects.ts";
export { isAttached as isRouteAttached, listenerFor, parentIdOf } from "./parents.ts";
export {
  projectConfiguration,
  projectGateway,
  projectGatewayClass,
  projectListenerSet,
  projectReferenceGrant,
  projectRoute,
} from "./projections.ts";
export { gatewayDiagnostics } from "./refusals.ts";
export { unresolvedIn } from "./routes/references.ts";
export { rulesOf as rulesOfRoute, servicesOfRoute } from "./routes/rules.ts";
export { emptyGatewayStack, gatewaySource, gatewayStackOf } from "./source.ts";
export { classStatusOf, finalizerInUse, type ClassStatus } from "./status/class.ts";
export {
  detachedSetStatusOf,
  gatewayStatusOf,
  listenerSetStatusOf,
  type GatewayStatus,
} from "./status/gateway.ts";
export {
  asOneMember,
  hasPlanned,
  outcomeOf,
  type GatewayOutcome,
  type GatewayProgress,
} from "./status/outcome.ts";
export { refusedIn } from "./status/refused.ts";
export { routeParentsOf, type ParentStatus } from "./status/route.ts";
export { configurationsInUse, oidcSecretsOf, servicesOfGateway, tlsSecretsOfGateway } from "./uses.ts";
