{{/* The controller's arguments. A value that is unset leaves its flag out, so the controller's default holds. */}}
{{- define "albedo.args" -}}
- controller
{{- range $flag, $value := dict
  "cluster-name" .Values.clusterName
  "aws-region" .Values.region
  "aws-vpc-id" .Values.vpcId
  "aws-vpc-tags" .Values.vpcTags
  "ingress-class" .Values.ingressClass
  "disable-ingress-class-annotation" .Values.disableIngressClassAnnotation
  "disable-ingress-group-name-annotation" .Values.disableIngressGroupNameAnnotation
  "watch-namespace" .Values.watchNamespace
  "watch-ingress-classes" .Values.watchIngressClasses
  "default-load-balancer-scheme" .Values.defaultLoadBalancerScheme
  "default-target-type" .Values.defaultTargetType
  "default-ssl-policy" .Values.defaultSSLPolicy
  "default-tags" .Values.defaultTags
  "unmanaged-attributes" .Values.unmanagedAttributes
  "external-managed-tags" .Values.externalManagedTags
  "unmanaged-security-groups" .Values.unmanagedSecurityGroups
  "allowed-certificate-authority-arns" .Values.certDiscovery.allowedCertificateAuthorityARNs
  "tolerate-non-existent-backend-service" .Values.tolerateNonExistentBackendService
  "tolerate-non-existent-backend-action" .Values.tolerateNonExistentBackendAction
  "enable-wafv2" .Values.enableWafv2
  "enable-shield" .Values.enableShield
  "backend-security-group" .Values.backendSecurityGroup
  "disable-restricted-sg-rules" .Values.disableRestrictedSecurityGroupRules
  "service-target-eni-security-group-tags" .Values.serviceTargetENISGTags
  "max-targets-per-target-group" .Values.maxTargetsPerTargetGroup
  "allow-external-targets" .Values.allowExternalTargets
  "certificate-discovery" .Values.certificateDiscovery
  "import-tls-secrets" .Values.importTlsSecrets
  "max-imports-per-namespace" .Values.maxImportsPerNamespace
  "trusted-certificate-fingerprints" .Values.trustedCertificateFingerprints
  "host-ownership" .Values.hostOwnership
  "feature-gates" (include "albedo.featureGates" .)
  "required-secrets-label" .Values.requiredSecretsLabel
  "enable-backend-security-group" .Values.enableBackendSecurityGroup
  "enable-manage-backend-security-group-rules" .Values.enableManageBackendSecurityGroupRules
  "beside-lbc" .Values.besideLbc
  "auto-approve" .Values.autoApprove
  "enable-status-annotation" .Values.enableStatusAnnotation
  "health-deadline" .Values.healthDeadline
  "propagation-delay" .Values.propagationDelay
  "retire-grace" .Values.retireGrace
  "drift-interval" .Values.driftInterval
  "aws-api-endpoints" .Values.awsApiEndpoints
  "aws-api-throttle" .Values.awsApiThrottle
  "record-namespace" .Values.recordNamespace
  "enable-leader-election" .Values.enableLeaderElection
  "leader-election-id" .Values.leaderElectionId
  "leader-election-namespace" .Values.leaderElectionNamespace
  "leader-election-peer-namespaces" .Values.leaderElectionPeerNamespaces
  "metrics-bind-addr" .Values.metricsBindAddr
  "health-probe-bind-addr" .Values.healthProbeBindAddr
  "webhook-name" (ternary (include "albedo.webhookName" .) "" (and .Values.enableWebhook (not .Values.enableCertManager)))
  "webhook-cert-dir" (include "albedo.webhookCertDir" .)
  "webhook-cert-file" .Values.webhookCertFile
  "webhook-key-file" .Values.webhookKeyFile
  "webhook-bind-host" .Values.webhookBindHost
  "webhook-bind-port" .Values.webhookBindPort
  "kube-ca-pem-filepath" .Values.kubeCaPemFilepath
  "enable-pod-readiness-gate-inject" .Values.enablePodReadinessGateInject
  "drain-protection-delay" .Values.drainProtectionDelay
  "dry-run" .Values.dryRun
  "log-level" .Values.logLevel
  "kubeconfig" .Values.kubeconfig
  "context" .Values.kubeconfigContext
}}
{{- with include "albedo.flagText" $value }}
- {{ printf "--%s=%s" $flag . | quote }}
{{- end }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/* A value in the syntax of flags: k=v,k=v for a map and a,b for a list. */}}
{{- define "albedo.flagText" -}}
{{- if kindIs "map" . }}
  {{- $pairs := list }}
  {{- range $key, $value := . }}
    {{- $pair := printf "%s=%s" $key (include "albedo.text" $value) }}
    {{- $pairs = append $pairs (regexReplaceAll `[\\,"]` $pair `\$0`) }}
  {{- end }}
  {{- join "," $pairs }}
{{- else if kindIs "slice" . }}
  {{- join "," . }}
{{- else if not (kindIs "invalid" .) }}
  {{- include "albedo.text" . }}
{{- end }}
{{- end }}

{{/* Helm reads numbers as floats, and toString would turn 12345678 into 1.2345678e+07. */}}
{{- define "albedo.text" -}}
{{- ternary . (toJson .) (kindIs "string" .) }}
{{- end }}
