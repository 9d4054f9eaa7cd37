{{- $name := include "albedo.fullname" . }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "albedo.labels" . | nindent 4 }}
  {{- with .Values.serviceAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  clusterIP: None
  selector: {{- include "albedo.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ include "albedo.metricsPort" . }}
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ quote $name }}
  namespace: {{ .Values.serviceMonitor.namespace | default .Release.Namespace | quote }}
  labels: {{- include "albedo.labelsWith" (list . .Values.serviceMonitor.additionalLabels) | nindent 4 }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels: {{- include "albedo.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- range $field := list "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- with get $.Values.serviceMonitor $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $name }}
  namespace: {{ .Values.prometheusRule.namespace | default .Release.Namespace | quote }}
  labels: {{- include "albedo.labelsWith" (list . .Values.prometheusRule.additionalLabels) | nindent 4 }}
spec:
  {{- $release := printf "job=%q, namespace=%q" $name .Release.Namespace }}
  {{- $groups := list }}
  {{- range (.Files.Get "alerts.yaml" | replace `job="albedo"` $release | fromYaml).groups }}
  {{- if or (ne .name "albedo-gateways") (include "albedo.servesGateways" $) }}{{ $groups = append $groups . }}{{ end }}
  {{- end }}
  {{- dict "groups" $groups | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard" $name | quote }}
  namespace: {{ .Values.grafanaDashboard.namespace | default .Release.Namespace | quote }}
  labels: {{- include "albedo.labelsWith" (list . .Values.grafanaDashboard.labels) | nindent 4 }}
data:
  albedo.json: | {{- .Files.Get "dashboards/albedo.json" | nindent 4 }}
  {{- if include "albedo.servesGateways" . }}
  albedo-gateways.json: | {{- .Files.Get "dashboards/albedo-gateways.json" | nindent 4 }}
  {{- end }}
{{- end }}
