{{- /* Ingresses still name a class after an uninstall or a change of besideLbc, and the next controller needs it to serve them. */}}
{{- define "albedo.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false
{{- end }}

{{- /* A class's annotations. Takes the operator's, whose values may be numbers, booleans or lists too. */}}
{{- define "albedo.classAnnotations" -}}
{{- $all := include "albedo.keep" . | fromYaml }}
{{- range $name, $value := . }}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $all $name (include "albedo.flagText" $value) }}{{ end }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{- $parameters := include "albedo.parametersName" . }}
{{- if and $parameters (ne (toString .Values.ingressClassParams.create) "false") }}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: {{ quote $parameters }}
  labels: {{- include "albedo.labels" . | nindent 4 }}
  annotations: {{- include "albedo.keep" . | nindent 4 }}
spec: {{ toJson (.Values.ingressClassParams.spec | default dict) }}
{{- end }}
{{- if and .Values.createIngressClassResource (not .Values.besideLbc) }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ .Values.ingressClass | quote }}
  labels: {{- include "albedo.labels" . | nindent 4 }}
  annotations:
    {{- include "albedo.classAnnotations" (.Values.ingressClassConfig.annotations | default dict) | nindent 4 }}
    {{- if .Values.ingressClassConfig.default }}
    ingressclass.kubernetes.io/is-default-class: "true"
    {{- end }}
spec:
  controller: ingress.k8s.aws/alb
  {{- with $parameters }}
  parameters:
    apiGroup: elbv2.k8s.aws
    kind: IngressClassParams
    name: {{ quote . }}
  {{- end }}
{{- end }}
{{- if include "albedo.createsOwnClass" . }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: albedo
  labels: {{- include "albedo.labels" . | nindent 4 }}
  annotations: {{- include "albedo.classAnnotations" ((.Values.albedoClass).annotations | default dict) | nindent 4 }}
spec:
  controller: albedo.ingress/alb
  {{- with (.Values.albedoClass).parameters }}
  parameters:
    apiGroup: elbv2.k8s.aws
    kind: IngressClassParams
    name: {{ quote . }}
  {{- end }}
{{- end }}
