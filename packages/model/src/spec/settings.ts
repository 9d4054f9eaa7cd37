import type { Scheme, Tags, TargetType } from "./alb.ts";

/** The flags that shape the desired state. */
export interface Settings {
  readonly clusterName: string;
  readonly ingressClass: string;
  /** The classes of this controller, where others serve the rest. Absent if it serves all of Albedo's classes. */
  readonly watchIngressClasses?: readonly string[];
  /** LBC runs too. Albedo then has only the groups that it has locked, and LBC registers all targets. */
  readonly besideLbc: boolean;
  /** These two refuse new uses of the annotations that name a class and a group. */
  readonly disableIngressClassAnnotation: boolean;
  readonly disableIngressGroupNameAnnotation: boolean;
  readonly defaultScheme: Scheme;
  readonly defaultTargetType: TargetType;
  readonly defaultSslPolicy: string;
  readonly defaultTags: Tags;
  /** Attribute keys, or prefixes that end in `*`, which other tools own. */
  readonly unmanagedAttributes: readonly string[];
  /** Tag keys that other tools own. No member may set one. */
  readonly externalManagedTags: readonly string[];
  /** Ids or Name tags of security groups that other tools attach to ALBs. */
  readonly unmanagedSecurityGroups: readonly string[];
  /** Which of the certificates that fit a host are attached, for a member that names none. */
  readonly certificateDiscovery: "all" | "best" | "off";
  /** If not empty, discovery finds only certificates from these authorities. */
  readonly allowedCertificateAuthorityArns: readonly string[];
  readonly enableBackendSecurityGroup: boolean;
  /** The id of the backend security group. If it is absent, Albedo creates that group. */
  readonly backendSecurityGroup?: string;
  readonly manageBackendSecurityGroupRules: boolean;
  /** Opens every port of the targets to the ALB, instead of only the ports in use. */
  readonly disableRestrictedSgRules: boolean;
  /** With the cluster's tag, these pick which of an interface's security groups is opened. */
  readonly targetSecurityGroupTags: Tags;
  /** Zero for no limit. */
  readonly maxTargetsPerTargetGroup: number;
  /** Allows targets that are not pods: the addresses of ExternalName Services and of hand-written endpoints. */
  readonly allowExternalTargets: boolean;
  /** Lets members have their TLS Secrets imported into ACM. */
  readonly importTlsSecrets: boolean;
  /** In 365 days, renewals included. 0 means no limit. */
  readonly maxImportsPerNamespace: number;
  /** The SHA-256 fingerprints, in hex, of private authorities whose imports may cover any namespace's hosts. */
  readonly trustedCertificateFingerprints: readonly string[];
  /** Whether a namespace that serves another's host is left alone, warned or stopped. */
  readonly hostOwnership: "off" | "warn" | "enforce";
  readonly enableWafv2: boolean;
  readonly enableShield: boolean;
  readonly tolerateNonExistentBackendService: boolean;
  readonly tolerateNonExistentBackendAction: boolean;
  readonly featureGates: FeatureGates;
  readonly autoApprove: boolean;
  readonly enableStatusAnnotation: boolean;
  /** How long traffic waits for a new target group or ALB to have a healthy target. */
  readonly healthDeadlineMs: number;
  /** How long a change of rules may take to reach every node of an ALB. */
  readonly propagationDelayMs: number;
  /** How long an ALB keeps serving after its clients were pointed elsewhere, in milliseconds. */
  readonly retireGrace: number | "manual";
}

/** LBC's feature gates that apply here, by LBC's names. They have LBC's defaults, except for the last two. */
const defaultFeatureGates = {
  ListenerRulesTagging: true,
  WeightedTargetGroups: true,
  EndpointsFailOpen: true,
  EnableIPTargetType: true,
  SubnetsClusterTagCheck: true,
  SubnetDiscoveryByReachability: true,
  LBCapacityReservation: true,
  ALBSingleSubnet: false,
  EnhancedDefaultBehavior: false,
  EnableDefaultTagsLowPriority: false,
  EnableRGTAPI: true,
  ALBGatewayAPI: false,
};

export type FeatureGates = Readonly<typeof defaultFeatureGates>;

export const defaultSettings: Omit<Settings, "clusterName"> = {
  ingressClass: "alb",
  besideLbc: false,
  disableIngressClassAnnotation: false,
  disableIngressGroupNameAnnotation: false,
  defaultScheme: "internal",
  defaultTargetType: "instance",
  defaultSslPolicy: "ELBSecurityPolicy-2016-08",
  defaultTags: {},
  unmanagedAttributes: [],
  externalManagedTags: [],
  unmanagedSecurityGroups: [],
  certificateDiscovery: "all",
  allowedCertificateAuthorityArns: [],
  enableBackendSecurityGroup: true,
  manageBackendSecurityGroupRules: false,
  disableRestrictedSgRules: false,
  targetSecurityGroupTags: {},
  maxTargetsPerTargetGroup: 0,
  allowExternalTargets: false,
  importTlsSecrets: false,
  maxImportsPerNamespace: 500,
  trustedCertificateFingerprints: [],
  hostOwnership: "warn",
  enableWafv2: true,
  enableShield: true,
  tolerateNonExistentBackendService: true,
  tolerateNonExistentBackendAction: true,
  featureGates: defaultFeatureGates,
  autoApprove: false,
  enableStatusAnnotation: true,
  healthDeadlineMs: 120_000,
  propagationDelayMs: 15_000,
  retireGrace: 600_000,
};
