// A test may change all three groups while the sandbox runs. Lengthening a delay affects only what happens
// next, and shortening it also ends those under way: Infinity, then 0, holds a state for as long as needed.

export interface Timings {
  /** The length of each second that users configure: health intervals, timeouts, deregistration delays. */
  secondMs: number;
  /** No timeout on a real connection is shorter, or a busy machine would look like a failing target. */
  timeoutFloorMs: number;
  latencyMs: number;
  /** How long reads and dependent writes miss a new resource. Reads miss a new security group rule for as long. */
  readAfterWriteMs: number;
  /** How far a read that meets a `stale` fault may trail any write, whether a create, a change or a delete. */
  staleReadMs: number;
  /** How long the tagging API misses a new resource, or a change of its tags. */
  taggingLagMs: number;
  /** How long the tagging API lists a deleted resource. */
  deadListingMs: number;
  /** How long a new load balancer is `provisioning`. It neither serves nor probes meanwhile. */
  provisioningMs: number;
  /** How long a target group stays in use after the last action that named it has gone. */
  targetGroupLingerMs: number;
  /** How long a load balancer's interfaces outlive it, holding on to its security groups. */
  interfaceLingerMs: number;
  /** How long a target waits for its first probe. */
  registrationMs: number;
  /** How long a rule change takes to reach traffic. */
  rulePropagationMs: number;
  /** How long a draining target still gets new requests. */
  deregistrationLagMs: number;
  /** How long a new web ACL or load balancer cannot be associated. */
  wafUnavailableMs: number;
  /** How long a capacity reservation is pending, and so refuses further changes. */
  capacityPendingMs: number;
  /** How long a certificate stays in use after it has left a listener. */
  certificateLingerMs: number;
  /** How long ListCertificates lists a deleted certificate. */
  deletedCertificateListingMs: number;
  /** How long a certificate refuses a re-import or a deletion after an import, with ConflictException. */
  certificateUpdateMs: number;
  /** How long load balancers go on presenting the certificate that a re-import replaced. */
  reimportPropagationMs: number;
  /** The budget for probing targets whose health is steady. Over the budget, their intervals get longer. */
  steadyProbesPerSecond: number;
}

export const defaultTimings: Readonly<Timings> = {
  secondMs: 10,
  timeoutFloorMs: 3000,
  latencyMs: 0,
  readAfterWriteMs: 0,
  staleReadMs: 0,
  taggingLagMs: 100,
  deadListingMs: 2000,
  provisioningMs: 50,
  targetGroupLingerMs: 50,
  interfaceLingerMs: 100,
  registrationMs: 20,
  rulePropagationMs: 0,
  deregistrationLagMs: 0,
  wafUnavailableMs: 50,
  capacityPendingMs: 50,
  certificateLingerMs: 50,
  deletedCertificateListingMs: 100,
  certificateUpdateMs: 0,
  reimportPropagationMs: 0,
  steadyProbesPerSecond: 200,
};

export interface Quotas {
  loadBalancers: number;
  targetGroups: number;
  listenersPerLoadBalancer: number;
  rulesPerLoadBalancer: number;
  targetGroupsPerLoadBalancer: number;
  targetGroupsPerAction: number;
  certificatesPerLoadBalancer: number;
  targetsPerTargetGroup: number;
  targetsPerLoadBalancer: number;
  registrationsPerTargetId: number;
  valuesPerRule: number;
  valuesPerCondition: number;
  wildcardsPerRule: number;
  rulesPerSecurityGroup: number;
  securityGroupsPerInterface: number;
  loadBalancersPerWebAcl: number;
  capacityUnitsPerLoadBalancer: number;
  importedCertificates: number;
  /** In any 365 days. Deleting a certificate frees none of it. */
  importsPerYear: number;
  /** No page of any listing is longer, whatever the caller asks for. */
  pageSize: number;
}

export const defaultQuotas: Readonly<Quotas> = {
  loadBalancers: 50,
  targetGroups: 3000,
  listenersPerLoadBalancer: 50,
  rulesPerLoadBalancer: 100,
  targetGroupsPerLoadBalancer: 100,
  targetGroupsPerAction: 5,
  certificatesPerLoadBalancer: 25,
  targetsPerTargetGroup: 1000,
  targetsPerLoadBalancer: 1000,
  registrationsPerTargetId: 100,
  valuesPerRule: 5,
  valuesPerCondition: 5,
  wildcardsPerRule: 5,
  rulesPerSecurityGroup: 60,
  securityGroupsPerInterface: 5,
  loadBalancersPerWebAcl: 100,
  capacityUnitsPerLoadBalancer: 15_000,
  importedCertificates: 2500,
  importsPerYear: 5000,
  pageSize: Infinity,
};

/** Behaviour that AWS does not document. Each default is the likelier choice, and a client must work with any. */
export interface Unconfirmed {
  /** Swaps ValidationError and InvalidConfigurationRequest wherever it is unknown which one AWS sends. */
  swapsUnsureErrorCodes: boolean;

  /** When false, the good target group or listener attributes of a failing call are still applied. */
  badAttributeAppliesNone: boolean;
  emptyAttributeListFails: boolean;
  disabledLogsKeepBucket: boolean;
  emptyBucketFails: boolean;
  logPrefixRefusesEdgeSlash: boolean;
  ipv4HidesIgwAttribute: boolean;
  defaultStickinessType: "lb_cookie" | "app_cookie";
  reportsEmptyCookieName: boolean;
  emptyCookieNameFails: boolean;

  drainingTargetsCountToQuota: boolean;
  /** For target groups, listeners and rules. */
  arnsPerDescribe: number;
  defaultPageSize: number;
  maxResultsExcludesIds: boolean;
  ruleQuotaIsPerAddressFamily: boolean;
  /** A listing of several pages has an empty one after its first. */
  taggingHasEmptyPages: boolean;
  taggingEndsWithEmptyToken: boolean;
  bucketPerAction: boolean;
  ec2ThrottleStatus: number;

  tagsOfRepeatedCreate: "ignored" | "applied" | "compared";
  repeatedCreateComparesHealthCheck: boolean;
  deletingMissingTargetGroupSucceeds: boolean;
  timeoutMustBeBelowInterval: boolean;
  unissuedCertificateCode: "UnsupportedCertificate" | "CertificateNotFound";
  removingDefaultCertificateFails: boolean;
  modifyingDefaultRuleFails: boolean;
  /** When false, a failing SetRulePriorities still makes the moves that land on a free number. */
  priorityConflictMovesNone: boolean;
  badTargetRegistersNone: boolean;
  repeatedRegistrationSucceeds: boolean;
  drainingTargetCanReregister: boolean;

  /** Condition values, tags, subnets and security groups come back in any order. */
  shufflesValues: boolean;
  lowerCasesHosts: boolean;
  /** AWS's guide allows only letters after a host's last dot, but users report that `shop.*` works. */
  hostsMayEndInWildcard: boolean;
  /** Some replies carry a duration beside `Enabled: false`. */
  disabledStickinessShowsDuration: boolean;
  omittedOrder: "absent" | "one";
  omittedExtraParams: "absent" | "empty";
  omittedMutualAuthentication: "absent" | "off";
  defaultSslPolicy: string;
  httpListenerShowsSslPolicy: boolean;
  /** When false, a target group names its last load balancer until that is deleted. */
  loadBalancerArnsFollowActions: boolean;
  mergesPermissionSources: boolean;
  addsUserIdToPermissions: boolean;

  regexesAreAnchored: boolean;
  /** When false, a host condition's values ignore only the listener's own port. */
  hostMatchIgnoresPort: boolean;
  hostRewriteIgnoresCase: boolean;
  normalisesPaths: boolean;
  /** When false, a group with nothing but draining targets sends requests to them. */
  allDrainingGives503: boolean;
  /** When false, groups that all weigh 0 share the requests equally. */
  allZeroWeightsGive503: boolean;
  redirectDropsEmptyQuery: boolean;

  /** IAM is also asked for ELB's CreateWebACLAssociation, DeleteWebACLAssociation and GetLoadBalancerWebACL. */
  wafChecksAssociationActions: boolean;
  /** A forward action needs a weight above 0. */
  allZeroWeightsFail: boolean;
  /** An address outside the VPC is deregistered only with a zone that it could be registered with. */
  deregistrationChecksZone: boolean;
  /** When false, an `unhealthy.draining` target turns `draining` once it is deregistered. */
  unhealthyDrainingOutlastsDeregistration: boolean;
  /** ListWebACLs gives a marker even with the empty page that follows its last web ACL. */
  webAclMarkersNeverEnd: boolean;

  /** When false, an RSA key must be in PKCS#8. */
  importTakesPkcs1: boolean;
  /** An ECDSA leaf must be signed with ECDSA, and an RSA leaf with RSA. */
  importNeedsSignersKeyFamily: boolean;
  /** A leaf that is not self-signed is imported only with a chain. */
  importNeedsChain: boolean;
  /** For an import with tags, IAM is also asked for AddTagsToCertificate. */
  importChecksAddTags: boolean;
  expiredCertificateCanBeReimported: boolean;
  reimportsCountToQuota: boolean;
  listenersTakeRsa1024: boolean;
  listenersTakeN2Certificates: boolean;
  /** What it counts for that a certificate has the SNI name itself, where another has only a wildcard. */
  exactCertificateName: "breaks-ties" | "beats-wildcard" | "ignored";
  /** When false, of two certificates that differ only in validity, a listener presents the one that expires first. */
  laterExpiryWins: boolean;
}

export const defaultUnconfirmed: Readonly<Unconfirmed> = {
  swapsUnsureErrorCodes: false,

  badAttributeAppliesNone: true,
  emptyAttributeListFails: true,
  disabledLogsKeepBucket: true,
  emptyBucketFails: true,
  logPrefixRefusesEdgeSlash: true,
  ipv4HidesIgwAttribute: true,
  defaultStickinessType: "lb_cookie",
  reportsEmptyCookieName: true,
  emptyCookieNameFails: true,

  drainingTargetsCountToQuota: true,
  arnsPerDescribe: 20,
  defaultPageSize: 400,
  maxResultsExcludesIds: true,
  ruleQuotaIsPerAddressFamily: true,
  taggingHasEmptyPages: true,
  taggingEndsWithEmptyToken: true,
  bucketPerAction: false,
  ec2ThrottleStatus: 503,

  tagsOfRepeatedCreate: "ignored",
  repeatedCreateComparesHealthCheck: true,
  deletingMissingTargetGroupSucceeds: true,
  timeoutMustBeBelowInterval: true,
  unissuedCertificateCode: "UnsupportedCertificate",
  removingDefaultCertificateFails: true,
  modifyingDefaultRuleFails: true,
  priorityConflictMovesNone: true,
  badTargetRegistersNone: true,
  repeatedRegistrationSucceeds: true,
  drainingTargetCanReregister: true,

  shufflesValues: true,
  lowerCasesHosts: false,
  hostsMayEndInWildcard: true,
  disabledStickinessShowsDuration: true,
  omittedOrder: "absent",
  omittedExtraParams: "absent",
  omittedMutualAuthentication: "off",
  defaultSslPolicy: "ELBSecurityPolicy-2016-08",
  httpListenerShowsSslPolicy: false,
  loadBalancerArnsFollowActions: true,
  mergesPermissionSources: true,
  addsUserIdToPermissions: true,

  regexesAreAnchored: false,
  hostMatchIgnoresPort: true,
  hostRewriteIgnoresCase: true,
  normalisesPaths: true,
  allDrainingGives503: true,
  allZeroWeightsGive503: true,
  redirectDropsEmptyQuery: true,

  wafChecksAssociationActions: false,
  allZeroWeightsFail: false,
  deregistrationChecksZone: true,
  unhealthyDrainingOutlastsDeregistration: true,
  webAclMarkersNeverEnd: false,

  importTakesPkcs1: true,
  importNeedsSignersKeyFamily: false,
  importNeedsChain: false,
  importChecksAddTags: true,
  expiredCertificateCanBeReimported: true,
  reimportsCountToQuota: true,
  listenersTakeRsa1024: true,
  listenersTakeN2Certificates: true,
  exactCertificateName: "breaks-ties",
  laterExpiryWins: true,
};

/**
 * Undocumented behaviour that a promise rests on, so Albedo need not work with the other value. A test sets these
 * among the `unconfirmed` switches, to see that `albedo selftest` notices.
 */
export interface Assumed {
  /** A source-ip condition may hold 0.0.0.0/32. */
  zeroSourceAddressIsValid: boolean;
  /** When false, an action that gives a target group weight 0 does not attach that group to the load balancer. */
  zeroWeightCountsAsUse: boolean;
  /** When false, the targets of a group that only has weight 0 stay `initial`. */
  zeroWeightGetsHealthChecks: boolean;
  /** A regular expression for a host may begin with `(?i)`. */
  hostRegexTakesCaseFlag: boolean;
}

export const defaultAssumed: Readonly<Assumed> = {
  zeroSourceAddressIsValid: true,
  zeroWeightCountsAsUse: true,
  zeroWeightGetsHealthChecks: true,
  hostRegexTakesCaseFlag: true,
};
