import type { LogLevel } from "@albedo/controller";
import { defaultSettings as defaults, TRACKING_KEYS, type Settings } from "@albedo/model";
import { gates } from "./lbc.ts";
import {
  bindAddress,
  count,
  delay,
  duration,
  endpoints,
  fingerprints,
  grace,
  limitOverrides,
  list,
  map,
  matching,
  oneOf,
  portNumber,
  tags,
  text,
} from "./parsers.ts";
import { toggle, type FlagTable, type ValuesOf } from "./table.ts";

const namespace = matching(/^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$/, "the name of one namespace");

/** The flags that shape the desired state. */
export const modelFlags = {
  "cluster-name": {
    parse: matching(/^[\w.:/=+@-]{1,256}$/, "the cluster's name: letters, digits and _.:/=+@-"),
    required: true,
    summary: "The value of the tag that marks this cluster's AWS resources.",
  },
  "ingress-class": {
    parse: text,
    default: defaults.ingressClass,
    summary:
      "The kubernetes.io/ingress.class annotation to serve. When empty, Ingresses with no class are served too.",
  },
  "watch-ingress-classes": {
    parse: list,
    default: "",
    summary:
      "Serve these IngressClasses only, and leave the others to other controllers. The controller that lists alb also serves standalone TargetGroupBindings.",
  },
  "disable-ingress-class-annotation": toggle(
    defaults.disableIngressClassAnnotation,
    "Refuse new uses of the annotation kubernetes.io/ingress.class. Ingresses that are served with it keep it.",
  ),
  "disable-ingress-group-name-annotation": toggle(
    defaults.disableIngressGroupNameAnnotation,
    "Refuse new uses of the annotation group.name. Ingresses that are served with it keep it.",
  ),
  "default-load-balancer-scheme": {
    parse: oneOf(["internal", "internet-facing"]),
    default: defaults.defaultScheme,
    summary: "The scheme of an ALB whose Ingresses or Gateway set none: internal or internet-facing.",
  },
  "default-target-type": {
    parse: oneOf(["instance", "ip"]),
    default: defaults.defaultTargetType,
    summary: "The target type when no annotation sets one: instance or ip.",
  },
  "default-ssl-policy": {
    parse: matching(/^\S+$/, "the name of an ELB security policy"),
    default: defaults.defaultSslPolicy,
    summary: "The TLS policy of HTTPS listeners when no annotation sets one.",
  },
  "default-tags": {
    parse: tags,
    default: "",
    summary: "Tags for every AWS resource, as key=value,key=value.",
  },
  "unmanaged-attributes": {
    parse: list,
    default: "",
    summary: "Attribute keys that other tools own, or prefixes such as access_logs.s3.*.",
  },
  "external-managed-tags": {
    parse: list,
    default: "",
    summary: "Tag keys that other tools own. Albedo never removes one, and no Ingress may set one.",
  },
  "unmanaged-security-groups": {
    parse: list,
    default: "",
    summary: "Ids or Name tags of security groups that other tools attach to ALBs. They stay attached.",
  },
  "certificate-discovery": {
    parse: oneOf(["all", "best", "off"]),
    default: defaults.certificateDiscovery,
    summary:
      "Which certificates an Ingress or a Gateway's listener gets if it names none: all that fit its hosts, the best one for each host, or off for none.",
  },
  "allowed-certificate-authority-arns": {
    parse: list,
    default: "",
    summary: "Discover only certificates that these private authorities issued.",
  },
  "tolerate-non-existent-backend-service": toggle(
    defaults.tolerateNonExistentBackendService,
    "Answer 503 on a path whose Service does not exist, rather than refuse the Ingress.",
  ),
  "tolerate-non-existent-backend-action": toggle(
    defaults.tolerateNonExistentBackendAction,
    "Answer 503 on a path whose actions annotation does not exist, rather than refuse the Ingress.",
  ),
  "enable-wafv2": toggle(
    defaults.enableWafv2,
    "Manage web ACLs. If false, Albedo never calls WAFv2, and leaves existing associations alone.",
  ),
  "enable-shield": toggle(
    defaults.enableShield,
    "Manage Shield protections. If false, Albedo never calls Shield, and leaves existing protections alone.",
  ),
  "backend-security-group": {
    parse: matching(/^(sg-[0-9a-z]+)?$/, "a security group id such as sg-0123abcd"),
    summary: "An existing security group to share among the ALBs, in place of one that Albedo makes.",
  },
  "disable-restricted-sg-rules": toggle(
    defaults.disableRestrictedSgRules,
    "Open every TCP port of nodes and pods to the ALBs, rather than the range in use.",
  ),
  "service-target-eni-security-group-tags": {
    parse: map,
    default: "",
    summary:
      "Extra tags that pick the security group to open, when a target's network interface has several.",
  },
  "max-targets-per-target-group": {
    parse: count,
    default: String(defaults.maxTargetsPerTargetGroup),
    summary:
      "Register no more targets than this in a target group, draining ones included. 0 means no limit.",
  },
  "allow-external-targets": toggle(
    defaults.allowExternalTargets,
    "Register the addresses of ExternalName Services, and of endpoints that name no pod. Whoever can write a Service can then expose any address that an ALB can reach.",
  ),
  "import-tls-secrets": toggle(
    defaults.importTlsSecrets,
    "Import TLS Secrets into ACM: those of the Ingresses that have albedo.ingress/import-tls, and those in a Gateway's certificateRefs. It needs iam-policy-import.json.",
  ),
  "max-imports-per-namespace": {
    parse: count,
    default: String(defaults.maxImportsPerNamespace),
    summary:
      "The most imports of one namespace's TLS Secrets in 365 days, renewals included. By default ACM allows an account 5,000. 0 means no limit.",
  },
  "trusted-certificate-fingerprints": {
    parse: fingerprints,
    default: "",
    summary:
      "The SHA-256 fingerprints of private authorities. An imported certificate under one of these, or under a public root, may cover other namespaces' hosts.",
  },
  "host-ownership": {
    parse: oneOf(["off", "warn", "enforce"]),
    default: defaults.hostOwnership,
    summary:
      "What happens when a namespace serves a host that another had first: off, warn or enforce. With enforce, only a host's owner gets its requests.",
  },
  "enable-backend-security-group": toggle(
    defaults.enableBackendSecurityGroup,
    "Give all ALBs one shared security group, so that nodes need a single rule rather than one for each ALB.",
  ),
  "enable-manage-backend-security-group-rules": toggle(
    defaults.manageBackendSecurityGroupRules,
    "Also open nodes and pods to ALBs that use security groups of your own.",
  ),
  "beside-lbc": toggle(
    defaults.besideLbc,
    "Run beside LBC. Albedo serves the class albedo and the groups that were moved to it, and LBC registers all targets.",
  ),
  "auto-approve": toggle(
    defaults.autoApprove,
    "Replace ALBs, and reset attributes found at a takeover, without waiting for approval.",
  ),
  "enable-status-annotation": toggle(
    defaults.enableStatusAnnotation,
    "Write each Ingress's state to its annotation albedo.ingress/status. Events and the hostname are written either way.",
  ),
  "health-deadline": {
    parse: delay,
    default: `${defaults.healthDeadlineMs / 60_000}m`,
    summary: "How long traffic waits for a new target group or ALB to have a healthy target.",
  },
  "propagation-delay": {
    parse: delay,
    default: `${defaults.propagationDelayMs / 1000}s`,
    summary:
      "How long a rule change may take to reach every node of an ALB. Albedo waits this long before it drains an old target group or reports Ready.",
  },
  "retire-grace": {
    parse: grace,
    default: `${Number(defaults.retireGrace) / 60_000}m`,
    summary:
      "How long an old ALB keeps serving after the hostname has changed. With manual, the old ALB stays until a second approval.",
  },
  "feature-gates": { parse: gates, default: "", summary: "LBC's feature gates, as Name=true,Name=false." },
} as const satisfies FlagTable;

export function settingsOf(flags: ValuesOf<typeof modelFlags>): Settings {
  const { "external-managed-tags": externalManagedTags, "default-tags": defaultTags } = flags;
  const taken = externalManagedTags.find((key) =>
    [...TRACKING_KEYS, ...Object.keys(defaultTags)].includes(key),
  );
  if (taken) throw new Error(`Albedo sets the tag ${taken}. Take it out of --external-managed-tags.`);
  if (flags["enable-manage-backend-security-group-rules"] && !flags["enable-backend-security-group"]) {
    throw new Error("--enable-manage-backend-security-group-rules needs --enable-backend-security-group.");
  }
  const watchIngressClasses = flags["watch-ingress-classes"];
  const isSplit = watchIngressClasses.length > 0;
  if (isSplit && flags["beside-lbc"])
    throw new Error("--watch-ingress-classes does not work with --beside-lbc. Remove one of them.");
  if (isSplit && flags["ingress-class"] === "") {
    throw new Error(
      "With --watch-ingress-classes, an empty --ingress-class cannot serve the Ingresses that have no class. Remove it, and mark one IngressClass as the default.",
    );
  }
  return {
    clusterName: flags["cluster-name"],
    ingressClass: flags["ingress-class"],
    ...(isSplit && { watchIngressClasses }),
    disableIngressClassAnnotation: flags["disable-ingress-class-annotation"],
    disableIngressGroupNameAnnotation: flags["disable-ingress-group-name-annotation"],
    defaultScheme: flags["default-load-balancer-scheme"],
    defaultTargetType: flags["default-target-type"],
    defaultSslPolicy: flags["default-ssl-policy"],
    defaultTags,
    externalManagedTags,
    unmanagedAttributes: flags["unmanaged-attributes"],
    enableBackendSecurityGroup: flags["enable-backend-security-group"],
    manageBackendSecurityGroupRules: flags["enable-manage-backend-security-group-rules"],
    unmanagedSecurityGroups: flags["unmanaged-security-groups"],
    certificateDiscovery: flags["certificate-discovery"],
    allowedCertificateAuthorityArns: flags["allowed-certificate-authority-arns"],
    backendSecurityGroup: flags["backend-security-group"] || undefined,
    disableRestrictedSgRules: flags["disable-restricted-sg-rules"],
    targetSecurityGroupTags: flags["service-target-eni-security-group-tags"],
    maxTargetsPerTargetGroup: flags["max-targets-per-target-group"],
    allowExternalTargets: flags["allow-external-targets"],
    importTlsSecrets: flags["import-tls-secrets"],
    maxImportsPerNamespace: flags["max-imports-per-namespace"],
    trustedCertificateFingerprints: flags["trusted-certificate-fingerprints"],
    hostOwnership: flags["host-ownership"],
    enableWafv2: flags["enable-wafv2"],
    enableShield: flags["enable-shield"],
    tolerateNonExistentBackendService: flags["tolerate-non-existent-backend-service"],
    tolerateNonExistentBackendAction: flags["tolerate-non-existent-backend-action"],
    featureGates: flags["feature-gates"].honoured,
    besideLbc: flags["beside-lbc"],
    autoApprove: flags["auto-approve"],
    enableStatusAnnotation: flags["enable-status-annotation"],
    healthDeadlineMs: flags["health-deadline"],
    propagationDelayMs: flags["propagation-delay"],
    retireGrace: flags["retire-grace"],
  };
}

export const awsFlags = {
  "aws-region": {
    parse: matching(/^[a-z]+(-[a-z]+)+-\d+$/, "a region such as eu-west-1"),
    summary:
      "The AWS region. By default it comes from AWS_DEFAULT_REGION, AWS_REGION, instance metadata, or the label of the Node named in NODENAME.",
  },
  "aws-vpc-id": {
    parse: matching(/^vpc-[0-9a-z]+$/, "a VPC id such as vpc-0123abcd"),
    summary:
      "The cluster's VPC. By default it comes from --aws-vpc-tags, instance metadata, or the Node named in NODENAME.",
  },
  "aws-vpc-tags": {
    parse: map,
    default: "",
    summary: "Tags that match the cluster's VPC and no other, as key=value,key=value.",
  },
  "aws-api-endpoints": {
    parse: endpoints,
    default: "",
    summary: "Custom AWS endpoints, by SDK service id, as EC2=URL,STS=URL,...",
  },
  "aws-api-throttle": {
    parse: limitOverrides,
    default: "",
    summary:
      "Override AWS's published call rates for the matching operations, as SERVICE:REGEX=RATE:BURST,...",
  },
} as const satisfies FlagTable;

export const clusterFlags = {
  kubeconfig: {
    parse: text,
    summary: "A kubeconfig file. Defaults to KUBECONFIG, the pod's ServiceAccount, or ~/.kube/config.",
  },
  context: { parse: text, summary: "The kubeconfig's context to use. Defaults to its current-context." },
  "watch-namespace": { parse: namespace, summary: "Serve this namespace only." },
  "required-secrets-label": {
    parse: matching(/^([\w./-]+=[\w.-]*)?$/, "one label, as key=value"),
    summary: "Read only the Secrets that have this label, as key=value.",
  },
  "record-namespace": {
    parse: namespace,
    summary:
      "The namespace of the controller's records and settings. Defaults to POD_NAMESPACE, or kube-system. Commands also look in the namespace that the chart chose.",
  },
} as const satisfies FlagTable;

export const processFlags = {
  "dry-run": toggle(
    false,
    "Log what would be done, and write nothing to AWS or the cluster. A dry run takes no Lease and serves no webhook.",
  ),
  "drift-interval": {
    parse: duration,
    default: "5m",
    summary: "How often AWS is read again, to correct changes made there.",
  },
  "enable-leader-election": toggle(true, "Write only while holding a Lease."),
  "leader-election-id": {
    parse: matching(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/, "a Lease name"),
    default: "aws-load-balancer-controller-leader",
    summary:
      "The name of the Lease that Albedo shares with LBC, so that the two never write at once. Another name is also added to that of Albedo's own Lease, albedo-leader.",
  },
  "leader-election-namespace": {
    parse: namespace,
    summary: "The Lease's namespace. Defaults to POD_NAMESPACE, or kube-system.",
  },
  "leader-election-peer-namespaces": {
    parse: (text: string) => list(text).filter(Boolean).map(namespace),
    summary:
      "Also stand by while a Lease of the same name is held in one of these namespaces. kube-system and POD_NAMESPACE always count.",
  },
  "metrics-bind-addr": {
    parse: bindAddress,
    default: ":8080",
    summary: "The address that serves /metrics. 0 turns it off.",
  },
  "health-probe-bind-addr": {
    parse: bindAddress,
    default: ":61779",
    summary: "The address that serves /healthz and /readyz. 0 turns it off.",
  },
  "log-level": {
    parse: oneOf<LogLevel>(["debug", "info", "warn", "error"]),
    default: "info",
    summary: "debug, info, warn or error.",
  },
} as const satisfies FlagTable;

export const webhookFlags = {
  "webhook-name": {
    parse: matching(/^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?)?$/, "the name of a webhook configuration"),
    summary:
      "Issue and renew the webhook's certificate, for the webhook configurations of this name. The certificate is kept in a Secret of the same name, in POD_NAMESPACE or kube-system.",
  },
  "webhook-cert-dir": {
    parse: text,
    summary:
      "Serve the certificate in this directory instead. If neither flag is set, Albedo looks in k8s-webhook-server/serving-certs under the temporary directory, and runs no webhook if it finds no certificate.",
  },
  "webhook-cert-file": {
    parse: text,
    default: "tls.crt",
    summary: "The certificate's file name in --webhook-cert-dir.",
  },
  "webhook-key-file": {
    parse: text,
    default: "tls.key",
    summary: "The key's file name in --webhook-cert-dir.",
  },
  "webhook-bind-host": { parse: text, summary: "The address that the webhook listens on. Defaults to all." },
  "webhook-bind-port": {
    parse: portNumber,
    default: "9443",
    summary: "The webhook's port. 0 takes a free one.",
  },
  "kube-ca-pem-filepath": {
    parse: text,
    summary: "Answer only webhook clients that have a certificate from the authority in this file.",
  },
  "enable-pod-readiness-gate-inject": toggle(
    true,
    "Give new pods readiness gates. Albedo opens existing gates either way.",
  ),
  "drain-protection-delay": {
    parse: duration,
    default: "30s",
    summary: "How long a pod with drain protection keeps serving after it is deleted.",
  },
} as const satisfies FlagTable;

export const controllerFlags = {
  ...modelFlags,
  ...awsFlags,
  ...clusterFlags,
  ...processFlags,
  ...webhookFlags,
};

export type Flags = ValuesOf<typeof controllerFlags>;
