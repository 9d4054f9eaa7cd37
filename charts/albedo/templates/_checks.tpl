{{/* Checks the values for which the schema cannot give a clear error, and fails with every reason at once. */}}
{{- define "albedo.check" -}}
{{- with include "albedo.refusals" . }}
  {{- fail (print "These values cannot be installed:" .) }}
{{- end }}
{{- end }}

{{- define "albedo.refusals" -}}
{{- if not .Values.clusterName }}
- clusterName is required. Add --set clusterName=NAME, with the name of your cluster.
{{- end }}
{{- $image := base (include "albedo.image" .) }}
{{- if and (regexMatch "aws-(load-balancer|alb-ingress)-controller" $image) (not (contains "albedo" $image)) }}
- image.repository is {{ .Values.image.repository }}, which names LBC's image. Set image.repository and image.tag to your build of Albedo. If this is that build, put "albedo" in its tag.
{{- end }}
{{- if and (not .Values.enableLeaderElection) (gt (int .Values.replicaCount) 1) }}
- Without leader election, replicas would undo each other's changes. Set replicaCount=1, or enableLeaderElection=true.
{{- end }}
{{- if and .Values.serviceMonitor.enabled (not (include "albedo.metricsPort" .)) }}
- serviceMonitor.enabled needs metrics, which metricsBindAddr=0 switches off. Unset one of them.
{{- end }}
{{- if and .Values.prometheusRule.enabled (not .Values.serviceMonitor.enabled) }}
- prometheusRule.enabled needs the series that the ServiceMonitor collects. Set serviceMonitor.enabled=true.
{{- end }}
{{- if and (include "albedo.createsPolicy" .) (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version) }}
- besideLbc needs Kubernetes 1.30 for its admission policy, and this is {{ .Capabilities.KubeVersion.Version }}. Without the policy, LBC deletes the ALB of an Ingress whose class is changed to albedo before albedo move. Upgrade the cluster, or accept that risk with createAdmissionPolicy=false.
{{- end }}
{{- if and .Values.besideLbc .Values.enableWebhook (not .Values.enableIngressWarnings) (not (include "albedo.hasNativeSleep" .)) }}
- With besideLbc and without enableIngressWarnings, the webhook has nothing to do before Kubernetes 1.30. Set enableWebhook=false.
{{- end }}
{{- if and .Values.besideLbc .Values.watchIngressClasses }}
- watchIngressClasses does not work with besideLbc. Unset one of them.
{{- end }}
{{- if and (eq .Values.ingressClass "albedo") (or .Values.besideLbc (include "albedo.createsOwnClass" .)) }}
- ingressClass is albedo, which is the name of Albedo's own class. Set ingressClass to the name of LBC's class, such as alb.
{{- end }}
{{- if and .Values.besideLbc (include "albedo.parametersName" .) }}
- ingressClassParams is for LBC's class, which this chart leaves alone with besideLbc. Remove it. To give the class albedo LBC's parameters, put their name in albedoClass.parameters.
{{- end }}
{{- with (.Values.ingressClassParams).spec }}
{{- /* The API server would drop a misspelt field, such as one that limits access. */}}
{{- $version := first ($.Files.Get "crds/ingressclassparams.yaml" | fromYaml).spec.versions }}
{{- range include "albedo.unknownFields" (list "ingressClassParams.spec" . $version.schema.openAPIV3Schema.properties.spec) | splitList " " | compact }}
- {{ . }} is not a field of IngressClassParams. Check its spelling in docs/ingress-class-params.md.
{{- end }}
{{- end }}
{{- if and .Values.ingressClassConfig.annotations (or .Values.besideLbc (not .Values.createIngressClassResource)) }}
- ingressClassConfig.annotations would be lost, because the chart does not create the class {{ .Values.ingressClass }}. Annotate that class yourself, or use albedoClass.annotations for the class albedo.
{{- end }}
{{- if and (.Values.albedoClass).annotations (not (include "albedo.createsOwnClass" .)) }}
- albedoClass.annotations would be lost, because the chart does not create the class albedo. Set albedoClass.create=true.
{{- end }}
{{- $gate := include "albedo.gatewayGate" . }}
{{- if and .Values.enableGateways .Values.besideLbc }}
- enableGateways does not work with besideLbc, where Gateways stay LBC's. Unset one of them.
{{- else if and (kindIs "bool" .Values.enableGateways) $gate (ne (toString .Values.enableGateways) $gate) }}
- enableGateways is {{ .Values.enableGateways }}, but the feature gate ALBGatewayAPI is {{ $gate }}. Remove one of them.
{{- else if and .Values.enableGateways (not $gate) (include "albedo.extraGates" .) }}
- enableGateways would be lost, because extraArgs has --feature-gates. Move those gates to controllerConfig.featureGates.
{{- end }}
{{- with .Values.gatewayClass }}
{{- if and .create (not (include "albedo.servesGateways" $)) }}
- gatewayClass.create makes a class that this release would not serve. {{ if $.Values.besideLbc }}With besideLbc, unset it{{ else }}Set enableGateways=true{{ end }}.
{{- end }}
{{- if and (or .parameters .annotations) (not .create) }}
- gatewayClass.parameters and gatewayClass.annotations would be lost, because the chart does not create the class. Set gatewayClass.create=true.
{{- end }}
{{- if and .parameters $.Values.watchNamespace (ne (dir (toString .parameters)) (toString $.Values.watchNamespace)) }}
- gatewayClass.parameters is outside watchNamespace, where the controller cannot read it. Name a LoadBalancerConfiguration in {{ $.Values.watchNamespace }}.
{{- end }}
{{- end }}
{{- end }}

{{/* The paths of the fields that a schema lacks, each after a space. Takes a list: a path, its value and its schema. */}}
{{- define "albedo.unknownFields" -}}
{{- $path := index . 0 }}
{{- $value := index . 1 }}
{{- $schema := index . 2 }}
{{- if and (kindIs "slice" $value) $schema.items }}
  {{- range $value }}{{ include "albedo.unknownFields" (list $path . $schema.items) }}{{ end }}
{{- else if and (kindIs "map" $value) $schema.properties }}
  {{- range $key, $child := $value }}
    {{- if hasKey $schema.properties $key }}
      {{- include "albedo.unknownFields" (list (print $path "." $key) $child (get $schema.properties $key)) }}
    {{- else }}
      {{- print " " $path "." $key }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* One line for each value that can be installed, but is likely to cause trouble. */}}
{{- define "albedo.warnings" -}}
{{- with ((.Values.resources).limits).memory }}
{{- if lt (include "albedo.quantity" . | float64) (include "albedo.quantity" "512Mi" | float64) }}
resources.limits.memory is {{ include "albedo.text" . }}. Albedo was measured at about 125 MB with 100 Ingresses, 230 MB with 1,000 and 350 MB with 3,000, so it may be killed for lack of memory. Set 512Mi or more.
{{- end }}
{{- end }}
{{- with ((.Values.resources).limits).cpu }}
{{- if lt (include "albedo.quantity" . | float64) 1.0 }}
resources.limits.cpu is {{ include "albedo.text" . }}. A throttled leader can miss its renewals and lose the Lease. Remove the limit, or set 1 or more.
{{- end }}
{{- end }}
{{- if regexMatch `^v[23]\.\d+\.\d+$` (.Values.image.tag | default "") }}
image.tag is {{ .Values.image.tag }}, which looks like a version of LBC. Set the tag of your build of Albedo.
{{- end }}
{{- if and .Values.besideLbc (not (include "albedo.createsPolicy" .)) }}
createAdmissionPolicy is false. If an Ingress's class is changed to albedo before albedo move, LBC deletes its ALB.
{{- end }}
{{- if and (include "albedo.servesGateways" .) .Values.importTlsSecrets .Values.rbac.create (not (or .Values.tlsSecrets .Values.clusterSecretsPermissions.allowAllSecrets)) }}
importTlsSecrets is set, but the controller may read no TLS Secret. List the Secrets of certificateRefs in tlsSecrets.
{{- end }}
{{- if (.Values.networkPolicy).enabled }}
{{- if .Values.hostNetwork }}
networkPolicy.enabled is set, but most network plugins apply no NetworkPolicy to a pod with hostNetwork.
{{- end }}
{{- if and (or (.Values.env).HTTPS_PROXY (.Values.env).https_proxy) (not .Values.networkPolicy.extraEgress) }}
env names a proxy, which the NetworkPolicy blocks unless its port is 443. Allow it in networkPolicy.extraEgress.
{{- end }}
{{- end }}
{{- end }}

{{/* The values of LBC's chart that are set, and have no effect here. */}}
{{- define "albedo.ignoredValues" -}}
{{- $values := .Values }}
{{- $found := list }}
{{- range list
  "albGatewayMaxConcurrentReconciles" "nlbGatewayMaxConcurrentReconciles"
  "autoscaling" "awsMaxRetries" "certManagement" "certManager" "cluster" "creator"
  "enableEndpointSlices"
  "globalAcceleratorMaxConcurrentReconciles" "globalAcceleratorMaxExponentialBackoffDelay"
  "enableServiceMutatorWebhook" "enableWaf"
  "ingressMaxConcurrentReconciles" "keepTLSSecret" "lbStabilizationMonitorInterval"
  "loadBalancerClass" "podMutatorWebhookConfig" "serviceMaxConcurrentReconciles"
  "serviceMutatorWebhookConfig" "syncPeriod" "targetgroupbindingMaxConcurrentReconciles"
  "targetgroupbindingMaxExponentialBackoffDelay" "targetgroupbindingRequeueDuration"
  "webhookConfig" "webhookTLS" }}
  {{- if and (hasKey $values .) (not (kindIs "invalid" (get $values .))) }}
    {{- $found = append $found . }}
  {{- end }}
{{- end }}
{{- join ", " $found }}
{{- end }}
