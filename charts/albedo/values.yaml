# docs/values.md describes every value. Names are those of the AWS Load Balancer Controller's (LBC's) chart
# wherever the meaning is the same.

# The only required value. It marks this cluster's AWS resources, so it must never change.
clusterName:

image:
  # No image is published. Build one from the Dockerfile, push it, and name it here.
  repository: albedo.invalid/albedo
  tag:
  digest:
  pullPolicy: IfNotPresent
imagePullSecrets: []

serviceAccount:
  create: true
  name:
  # For IRSA, set eks.amazonaws.com/role-arn. Pod Identity needs no annotation.
  annotations: {}
  automountServiceAccountToken: true
rbac:
  create: true
# The controller can read no Secret but its webhook's and these, each as namespace/name.
oidcSecrets: []
# The TLS Secrets that it may import, each as namespace/name, or as namespace/* for every Secret there.
tlsSecrets: []
clusterSecretsPermissions:
  allowAllSecrets: false
# Gives the Lease's requests priority at the API server. Defaults to the value of rbac.create.
createFlowSchema:

# See docs/security.md. An empty list of peers allows any address.
networkPolicy:
  enabled: false
  webhookFrom: []
  metricsFrom: []
  apisTo: []
  extraEgress: []

# Run beside LBC, which keeps its classes, its Services and all targets. See docs/install.md.
besideLbc:
albedoClass:
  # Defaults to the value of besideLbc.
  create:
  # The name of an IngressClassParams, such as LBC's.
  parameters:
  annotations: {}
createAdmissionPolicy: true

ingressClass: alb
createIngressClassResource: true
ingressClassConfig:
  default: false
  # Limits on the teams that share an ALB, for example: see docs/shared-alb.md.
  annotations: {}
# The class gets parameters if name or spec is set. See docs/ingress-class-params.md.
ingressClassParams:
  create: true
  name:
  spec: {}

# Serve the Gateway API too, whose CRDs you install yourself. See docs/gateway.md.
enableGateways:
gatewayClass:
  create: false
  name: alb
  # A LoadBalancerConfiguration for all Gateways of the class, as namespace/name.
  parameters:
  annotations: {}

# Readiness gates, drain protection and warnings: see docs/rollouts.md.
enableWebhook: true
enableIngressWarnings: true
enableCertManager: false
webhookNamespaceSelectors:
objectSelector:

# The controller's flags. An empty value leaves the controller's default.
region:
vpcId:
vpcTags:
watchNamespace:
watchIngressClasses:
disableIngressClassAnnotation:
disableIngressGroupNameAnnotation:
defaultLoadBalancerScheme:
defaultTargetType:
defaultSSLPolicy:
defaultTags:
unmanagedAttributes:
externalManagedTags:
unmanagedSecurityGroups:
certDiscovery:
  allowedCertificateAuthorityARNs:
tolerateNonExistentBackendService:
tolerateNonExistentBackendAction:
enableWafv2:
enableShield:
backendSecurityGroup:
disableRestrictedSecurityGroupRules:
serviceTargetENISGTags:
maxTargetsPerTargetGroup:
allowExternalTargets:
certificateDiscovery:
importTlsSecrets:
maxImportsPerNamespace:
trustedCertificateFingerprints:
hostOwnership:
controllerConfig:
  featureGates:
requiredSecretsLabel:
enableBackendSecurityGroup:
enableManageBackendSecurityGroupRules:
autoApprove:
enableStatusAnnotation:
healthDeadline:
propagationDelay:
retireGrace:
driftInterval:
awsApiEndpoints:
awsApiThrottle:
recordNamespace:
enableLeaderElection: true
leaderElectionId: aws-load-balancer-controller-leader
leaderElectionNamespace:
leaderElectionPeerNamespaces:
metricsBindAddr:
healthProbeBindAddr: ":61779"
webhookName:
webhookCertDir:
webhookCertFile:
webhookKeyFile:
webhookBindHost:
webhookBindPort:
kubeCaPemFilepath:
enablePodReadinessGateInject:
drainProtectionDelay:
dryRun:
logLevel:
kubeconfig:
kubeconfigContext:
extraArgs: []

replicaCount: 2
podDisruptionBudget:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
configureDefaultAffinity: true
affinity: {}
topologySpreadConstraints:
nodeSelector: {}
tolerations: []
priorityClassName: system-cluster-critical
runtimeClassName:
hostNetwork: false
dnsPolicy:
updateStrategy: {}
revisionHistoryLimit: 10
terminationGracePeriodSeconds: 15

resources:
  requests:
    cpu: 100m
    # Covers the measured peak with 1,000 Ingresses and 20,000 pods.
    memory: 256Mi
  # No CPU limit: a throttled leader can miss its renewals and lose the Lease.
  limits:
    memory: 1Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

livenessProbe:
  httpGet:
    path: /healthz
    port: health
  # The probes are served only once the region and the VPC have been detected.
  initialDelaySeconds: 30
  timeoutSeconds: 10
readinessProbe:
  httpGet:
    path: /readyz
    port: health
  periodSeconds: 5
  timeoutSeconds: 5

env: {}
envFrom: []
envSecretName:
extraVolumes: []
extraVolumeMounts: []

nameOverride:
fullnameOverride:
additionalLabels: {}
podLabels: {}
podAnnotations: {}
deploymentAnnotations: {}
serviceAnnotations: {}

serviceMonitor:
  enabled: false
  namespace:
  additionalLabels: {}
  interval: 1m
  scrapeTimeout:
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  namespace:
  additionalLabels: {}
grafanaDashboard:
  enabled: false
  namespace:
  labels:
    grafana_dashboard: "1"
