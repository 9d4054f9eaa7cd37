{{- define "albedo.rules.cluster" -}}
- apiGroups: [""]
  resources: [nodes, namespaces]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [list, watch]
- apiGroups: [elbv2.k8s.aws]
  resources: [ingressclassparams]
  verbs: [list, watch]
{{- /* Cluster-wide even with watchNamespace, because a binding in any namespace may rely on a shared node rule. */}}
- apiGroups: [elbv2.k8s.aws]
  resources: [targetgroupbindings]
  verbs: [list, watch]
{{- if .Values.enableLeaderElection }}
{{- /* To see whether another controller leads under the same name in another namespace. */}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: {{ list (include "albedo.ownLease" .) .Values.leaderElectionId | toJson }}
  verbs: [list]
{{- end }}
{{- end }}

{{- define "albedo.rules.ingresses" -}}
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, patch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses/status]
  verbs: [patch]
- apiGroups: [elbv2.k8s.aws]
  resources: [targetgroupbindings]
  verbs: [get, create, patch, delete]
- apiGroups: [elbv2.k8s.aws]
  resources: [targetgroupbindings/status]
  verbs: [patch]
{{- /* A multi-cluster binding's targets are listed beside it, in a ConfigMap that is named after it. */}}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, update, delete]
- apiGroups: [""]
  resources: [pods, services]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  {{- /* A move reads what LBC reports about a group. */}}
  verbs: [create, patch{{ if .Values.besideLbc }}, list{{ end }}]
{{- if .Values.clusterSecretsPermissions.allowAllSecrets }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "albedo.rules.gateway-classes" -}}
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses]
  verbs: [get, list, watch, patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses/status]
  verbs: [patch]
{{- end }}

{{- /* Routes and ListenerSets get no finalizer, so the controller may write only their status. */}}
{{- define "albedo.rules.gateways" -}}
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways]
  verbs: [get, list, watch, patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [listenersets, httproutes, grpcroutes]
  verbs: [get, list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways/status, listenersets/status, httproutes/status, grpcroutes/status]
  verbs: [patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [referencegrants]
  verbs: [list, watch]
- apiGroups: [gateway.k8s.aws]
  resources: [loadbalancerconfigurations, targetgroupconfigurations, listenerruleconfigurations]
  verbs: [get, list, watch, patch]
- apiGroups: [gateway.k8s.aws]
  resources: [listenerruleconfigurations/status]
  verbs: [patch]
{{- end }}

{{- /* Records are named after their groups, so no list of names can cover them. */}}
{{- define "albedo.rules.records" -}}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch, create, update, delete]
{{- end }}

{{- /* RBAC cannot limit create to a name. */}}
{{- define "albedo.rules.lease" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames:
    - {{ include "albedo.ownLease" . | quote }}
    {{- if not .Values.besideLbc }}
    - {{ .Values.leaderElectionId | quote }}
    {{- end }}
  verbs: [get, update]
{{- end }}

{{- define "albedo.rules.webhook-secret" -}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "albedo.webhookName" . | quote }}]
  verbs: [get, update]
{{- end }}

{{- define "albedo.rules.webhook-bundle" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "albedo.webhookName" . | quote }}]
  verbs: [get, patch]
{{- end }}

{{- if .Values.rbac.create }}
{{- /* Each set of rules, with the namespace that it applies in. A set with no namespace is cluster-wide. */}}
{{- $scopes := dict
  "cluster" ""
  "ingresses" .Values.watchNamespace
  "records" (.Values.recordNamespace | default .Release.Namespace)
}}
{{- if include "albedo.servesGateways" . }}
{{- $_ := set $scopes "gateway-classes" "" }}
{{- $_ := set $scopes "gateways" .Values.watchNamespace }}
{{- end }}
{{- if .Values.enableLeaderElection }}
{{- $_ := set $scopes "lease" (.Values.leaderElectionNamespace | default .Release.Namespace) }}
{{- end }}
{{- if include "albedo.issuesCertificate" . }}
{{- $_ := set $scopes "webhook-secret" .Release.Namespace }}
{{- $_ := set $scopes "webhook-bundle" "" }}
{{- end }}
{{- /* Each Secret is watched by its name, which is what lets RBAC limit list and watch to names. */}}
{{- $secrets := dict }}
{{- range concat (.Values.oidcSecrets | default list) (.Values.tlsSecrets | default list) | uniq }}
{{- $rules := print "secrets-" (dir .) }}
{{- $_ := set $scopes $rules (dir .) }}
{{- $_ := set $secrets $rules (append (get $secrets $rules | default list) (base .)) }}
{{- end }}
{{- range $rules, $namespace := $scopes }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- /* Outside the release's namespace, names must not clash with those of another release of the same name. */}}
{{- $name := printf "%s:%s:%s" $.Release.Namespace (include "albedo.fullname" $) $rules }}
{{- $metadata := dict "name" $name "labels" (include "albedo.labels" $ | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- /* Commands learn from this where the records are. No tenant can make a ClusterRoleBinding. */}}
{{- if not $namespace }}{{ $_ := set $metadata "annotations" (dict "albedo.ingress/record-namespace" $scopes.records) }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
{{- if hasKey $secrets $rules }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    {{- if not (has "*" (get $secrets $rules)) }}
    resourceNames: {{ get $secrets $rules | toJson }}
    {{- end }}
    verbs: [list, watch]
{{- else if $.Values.dryRun }}
rules:
  {{- range include (print "albedo.rules." $rules) $ | fromYamlArray }}
  {{- $rule := . }}
  {{- with without .verbs "create" "update" "patch" "delete" }}
  - {{ set $rule "verbs" . | toJson }}
  {{- end }}
  {{- end }}
{{- else }}
rules: {{- include (print "albedo.rules." $rules) $ | nindent 2 }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "albedo.serviceAccountName" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
