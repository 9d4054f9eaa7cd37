{{- define "albedo.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "albedo.fullname" -}}
{{- $name := include "albedo.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "albedo.selectorLabels" -}}
app.kubernetes.io/name: {{ include "albedo.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "albedo.labels" -}}
{{- $own := include "albedo.selectorLabels" . | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .Chart.AppVersion }}
{{- $_ := set $own "app.kubernetes.io/managed-by" .Release.Service }}
{{- $_ := set $own "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63) }}
{{- merge $own (.Values.additionalLabels | default dict) | toYaml }}
{{- end }}

{{/* The chart's labels and some more. Takes a list: the root, then the further labels. */}}
{{- define "albedo.labelsWith" -}}
{{- merge (include "albedo.labels" (first .) | fromYaml) (last . | default dict) | toYaml }}
{{- end }}

{{- define "albedo.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (ternary (include "albedo.fullname" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{- define "albedo.image" -}}
{{- with .Values.image }}
{{- $name := printf "%s:%s" .repository (.tag | default $.Chart.AppVersion) }}
{{- /* A published chart names its release's image by digest. That digest is right for no other repository or tag. */}}
{{- $released := index $.Chart.Annotations "albedo.ingress/image" }}
{{- if .digest }}{{ $name }}@{{ .digest }}{{ else }}{{ ternary $released $name (hasPrefix (print $name "@") $released) }}{{ end }}
{{- end }}
{{- end }}

{{- define "albedo.healthPort" -}}
{{- trimPrefix ":" .Values.healthProbeBindAddr }}
{{- end }}

{{- define "albedo.webhookPort" -}}
{{- .Values.webhookBindPort | default 9443 }}
{{- end }}

{{/* Empty when metrics are switched off. */}}
{{- define "albedo.metricsPort" -}}
{{- $address := include "albedo.flagText" .Values.metricsBindAddr | default ":8080" }}
{{- if ne $address "0" }}{{ splitList ":" $address | last }}{{ end }}
{{- end }}

{{/* The same name as in packages/controller/src/leases.ts. */}}
{{- define "albedo.ownLease" -}}
albedo-leader{{ if ne .Values.leaderElectionId "aws-load-balancer-controller-leader" }}-{{ .Values.leaderElectionId }}{{ end }}
{{- end }}

{{/* Empty unless the chart makes the IngressClass albedo. */}}
{{- define "albedo.createsOwnClass" -}}
{{- $create := (.Values.albedoClass).create }}
{{- if kindIs "bool" $create | ternary $create .Values.besideLbc }}true{{ end }}
{{- end }}

{{/* Empty unless the chart makes the admission policies. With --reuse-values, createAdmissionPolicy can be absent. */}}
{{- define "albedo.createsPolicy" -}}
{{- if and .Values.besideLbc (ne (toString .Values.createAdmissionPolicy) "false") }}true{{ end }}
{{- end }}

{{/* The name of the parameters of the class that ingressClass names. Empty unless a name or a spec is given, as in LBC's chart. */}}
{{- define "albedo.parametersName" -}}
{{- with .Values.ingressClassParams }}{{ if or .name .spec }}{{ .name | default $.Values.ingressClass }}{{ end }}{{ end }}
{{- end }}
