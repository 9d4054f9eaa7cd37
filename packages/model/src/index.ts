export { examplePlaceholders } from "./sources/ingress/annotations/examples.ts";
export { annotationField, hasAlbAnnotations } from "./sources/ingress/annotations/read.ts";
export { annotationReference, type AnnotationReference } from "./sources/ingress/annotations/reference.ts";
export { tokenFor } from "./stack/approval.ts";
export {
  labelledGroupOf,
  bindingAsSeenBy,
  looksLikeOutput,
  outputPatch,
  outputSpec,
  inputPatch,
  outputMetadata,
} from "./sources/binding/binding-output.ts";
export {
  inboundRulesOf,
  BINDING_FINALIZER,
  CHECKPOINT_ANNOTATIONS,
  missingDefaults,
  projectTargetGroupBinding,
  type InboundRule,
  type BindingSpec,
  type BindingStatus,
  type RawTargetGroupBinding,
  type TargetGroupBinding,
  type TargetGroupFacts,
} from "./sources/binding/binding.ts";
export { buildStack, staysOnAlb, type Build } from "./stack/build.ts";
export {
  projectIngressClassParams,
  projectNamespace,
  type IngressClassParams,
  type Namespace,
  type RawIngressClassParams,
  type RawNamespace,
} from "./sources/ingress/class-params.ts";
export {
  ALBEDO_CLASS,
  ALBEDO_CONTROLLER,
  attachingClasses,
  classifier,
  CONTROLLER,
  CONTROLLERS,
  type Classification,
  type ClassSources,
} from "./sources/ingress/classes.ts";
export {
  ATTACH,
  capacityOf,
  HIGHEST_PRIORITY,
  isInRange,
  offerTagOf,
  quotasLeft,
  rangeOfferedIn,
  type Attached,
  type Attachment,
  type OwnersAlb,
  type OwnersListener,
  type OwnersRule,
  type PriorityRange,
} from "./spec/attachment.ts";
export { hostsOf } from "./stack/attached/hosts.ts";
export { sourceProblem } from "./stack/attached/members.ts";
export { NO_WEB_ACL } from "./spec/shared-settings.ts";
export { fairOrder, rememberWeakly } from "./spec/collections.ts";
export {
  withPlaceholders,
  idOfTarget,
  targetsIn,
  servingTargetGroupsOf,
  hasAuthentication,
  namedIn,
  NEEDS_HTTPS,
  stricterAuthentication,
  targetGroupsOf,
  UNAUTHENTICATED,
  type Accepted,
  type Contribution,
} from "./spec/contribution.ts";
export { formatDiagnostic, formatField, type Diagnostic, type Hold } from "./spec/diagnostic.ts";
export type {
  Certificate,
  FactName,
  Facts,
  FactTypes,
  LiveLoadBalancer,
  LiveTargetGroup,
  NamedResource,
  Quotas,
  Subnet,
  VpcQuotas,
} from "./spec/facts.ts";
export { DEFAULT_VPC_QUOTAS, quotaUse, vpcQuotaUse } from "./stack/checks/quotas.ts";
export {
  GATE_LABEL,
  gatesFor,
  leadsTo,
  podBackendsOf,
  type NamespaceBackends,
  type PodBackend,
} from "./sources/ingress/gates.ts";
export {
  groupOfGate,
  otherNamespaceOf,
  refusalsInOthersGroup,
  reportedByOthers,
  watchesClass,
} from "./sources/ingress/split.ts";
export { CHALLENGE_PATH } from "./stack/challenges.ts";
export { ingressesOf } from "./sources/ingress/solvers.ts";
export { capsByNamespace, type Cap } from "./spec/tenant-limits.ts";
export { problemsOfClass } from "./sources/ingress/annotations/class.ts";
export { limitsOnGroup } from "./sources/ingress/tenant-limits.ts";
export { disabledAnnotationsOn } from "./sources/ingress/disabled-annotations.ts";
export { assignGroups, emptyGroup, type Group, type IngressMember } from "./sources/ingress/groups.ts";
export {
  backendSecurityGroup,
  loadBalancerName,
  RESOURCE_ID,
  TAG,
  stackIdOf,
  trackingKeys,
  trackingTags,
  type Ownership,
} from "./spec/identity.ts";
export { NEW_TARGET_GROUP_ATTRIBUTES, suitsLoadBalancer } from "./spec/attributes/rows.ts";
export { limits } from "./spec/limits.ts";
export { certificatesByArn, EXPIRY_WARNING_MS, inOrderOfAlb, rankOnAlb } from "./spec/certificates.ts";
export type { ListenerCertificates, SecretImportAnswer } from "./spec/facts.ts";
export { UNDISCOVERED_CERTIFICATE } from "./stack/certificates/discovery.ts";
export { certificateWarnings } from "./stack/certificates/warnings.ts";
export { surveySubnets } from "./stack/subnets.ts";
export {
  keyOf,
  portOf,
  projectEndpointSlice,
  projectNode,
  projectPod,
  type EndpointSlice,
  type Node,
  type Pod,
  type RawEndpointSlice,
  type RawNode,
  type RawObject,
  type RawPod,
  type RawService,
  type Service,
} from "./spec/objects.ts";
export {
  CLASS_ANNOTATION,
  projectIngress,
  projectIngressClass,
  projectService,
  type Ingress,
  type IngressClass,
  type RawIngress,
  type RawIngressClass,
} from "./sources/ingress/objects.ts";
export { LBC_PREFIX } from "./sources/ingress/annotations/prefixes.ts";
export { PAUSED } from "./sources/ingress/operations.ts";
export { originOf, type Origin } from "./sources/ingress/origin.ts";
export { ruleSchema } from "./stack/schemas.ts";
export {
  secretsOf,
  serviceBehind,
  servicePortsOf,
  servicesOf,
  sharedServiceBehind,
} from "./sources/ingress/references.ts";
export {
  admits,
  holds,
  pathAndQuery,
  route,
  sourcesOn,
  type Request,
  type Routing,
} from "./routing/request.ts";
export { hasWildcard, hostOfRegex, hostText, hostValuesOf, ONE_LABEL, regexOfHost } from "./routing/hosts.ts";
export { hostRefusalsIn } from "./sources/ingress/refused-hosts.ts";
export { reachesOverlap, reachOf, reachOfPatterns } from "./routing/reach.ts";
export {
  assumedSecret,
  projectSecret,
  summariseSecret,
  type RawSecret,
  type Secret,
  type SecretReading,
} from "./spec/secrets.ts";
export { defaultSettings, type FeatureGates, type Settings } from "./spec/settings.ts";
export type * from "./spec/alb.ts";
export { backendSchema, NO_SERVICE } from "./spec/alb.ts";
export {
  isIpv6,
  isTidiedFrom,
  parseDuration,
  parseGrace,
  parseList,
  parseMap,
  type Parsed,
} from "./spec/syntax.ts";
export { checkTags } from "./spec/tags.ts";
export { externalEndpointsOf } from "./targets/external-targets.ts";
export { targetsOf, type Target } from "./targets/targets.ts";
export {
  compare,
  INVISIBLE,
  nearest,
  quote,
  sentence,
  shortHash,
  unicodeEscape,
  visible,
} from "./spec/text.ts";
export { NOWHERE } from "./stack/tighten.ts";
export type { UnknownSettings } from "./stack/unknown-settings.ts";
export { commonSources, containsSource, keyOfConditions, overlapsWith } from "./routing/intersect.ts";
export { withinSourceLimits } from "./routing/source-limits.ts";
export { split } from "./routing/split.ts";
export { servedIn } from "./stack/served.ts";
export { build, ingressSource, sizeOf, stackOf } from "./sources/ingress/source.ts";
export type { Member } from "./spec/member.ts";
export type { BuildState } from "./stack/context.ts";
export { decodeVersions, type Source, type Stack, type Words } from "./stack/source.ts";
export * from "./sources/gateway/index.ts";
export { OWNERSHIPS, ownershipsFor, sourceOfStack, sourcesFor, TRACKING_KEYS } from "./sources/index.ts";
export { canonicalId, endpointKey, memberOf, type Endpoint, type TargetHealth } from "./targets/health.ts";
export { backendStatus, type BackendFacts, type BackendStatus } from "./targets/backend-health.ts";
export { decideGate, type GateDecision, type GatedTargetGroup } from "./targets/gates.ts";
export {
  nextHealthPoll,
  repeatHealthPoll,
  unfinishedTargets,
  type HealthPoll,
} from "./targets/health-poll.ts";
export {
  admitBinding,
  invalidBinding,
  targetGroupNotFound,
  type BindingRefusal,
} from "./sources/binding/admission.ts";
export {
  bindingStatusOf,
  isBindingReady,
  serviceProblems,
  type BindingProblem,
} from "./sources/binding/status.ts";
export { gatedBackendOf, type GroupLookup } from "./sources/ingress/gated-backend.ts";
export { isCurrentStatus, parseStatus, STATUS_ANNOTATION, versionOf } from "./sources/ingress/status.ts";
export {
  states,
  statusEvents,
  statusOf,
  type GroupProgress,
  type MemberVersion,
  type State,
  type Status,
  type SeenStatus,
} from "./sources/common/status.ts";
export { LOCK_TAG, lockName, type LockState } from "./spec/lock.ts";
export {
  finalizerOf,
  finalizersFor,
  hasFinalizer,
  MANAGERS,
  type Manager,
} from "./sources/ingress/finalizers.ts";
export {
  asksOnlyForAlbedo,
  isLbcsByFinalizers,
  isNamedByLbc,
  managerOf,
  namedByLbcUntil,
  refusalsInLbcGroup,
  wasAlbedos,
  type LockFacts,
} from "./sources/ingress/handover/manager.ts";
export { obstaclesTo, obstaclesToGateway } from "./sources/ingress/handover/obstacles.ts";
export {
  decodeMoveRequest,
  moveOptionsOf,
  type MoveOptions,
  type MoveRequest,
} from "./sources/ingress/handover/request.ts";
export {
  nextMoveStep,
  startingOver,
  type LbcEvent,
  type MoveStep,
} from "./sources/ingress/handover/steps.ts";
export {
  AWAITS_CERTIFICATE,
  IMPORT_FAILED,
  IMPORT_PREFIX,
  IMPORT_TAG,
  importIdOf,
  isTrusted,
  namesCovering,
  placeholderArnOf,
  readTlsSecret,
  secretOfPlaceholder,
  uncovered,
  UNUSABLE_SECRET,
  type ImportedCertificate,
  type ImportNeeds,
  type Imports,
  type ImportState,
} from "./spec/imports.ts";
export {
  hasRootAmong,
  readChain,
  timeText,
  type CertificateTraits,
  type TlsBundle,
} from "./spec/tls-secret.ts";
export { importNeedsOf } from "./stack/imports.ts";
export { tlsSecretsOf } from "./sources/ingress/resolve/tls-secrets.ts";
export type { HostClaim, UnownedHosts } from "./spec/host-ownership.ts";
export { ownableHostsIn, recordedClaims, type HostFacts } from "./stack/hosts/claims.ts";
export { hostsLostUnderLbc } from "./sources/ingress/handover/hosts.ts";
export { presumedClaims } from "./sources/ingress/host-ownership.ts";
export {
  COMPACT,
  compactionSchema,
  sharedServiceOf,
  sharedTargetGroupsOf,
  type Compaction,
} from "./spec/compaction.ts";
export { ASSUMED_QUOTAS } from "./stack/compaction/compact.ts";
export { withMergedRules, type LiveLayout } from "./stack/compaction/rules.ts";
export { hasAllPlaces, matchOfPlaces, placesOf, type Places } from "./routing/places.ts";
export {
  describeMember,
  describeStack,
  kindOfMember,
  kindOfStack,
  namespaceOf,
  nounOfMember,
} from "./spec/member.ts";
export { withCompactionFirst } from "./stack/compaction/request.ts";
export { ADOPT, HAND_OVER_TO, type AdoptionRequest } from "./spec/adoption.ts";
export { lossesBetween } from "./stack/losses.ts";
export { isOutputOf, relabelling } from "./sources/binding/binding-output.ts";
