{{- if (.Values.gatewayClass).create }}
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ include "albedo.gatewayClassName" . | quote }}
  labels: {{- include "albedo.labels" . | nindent 4 }}
  annotations: {{- include "albedo.classAnnotations" (.Values.gatewayClass.annotations | default dict) | nindent 4 }}
spec:
  controllerName: gateway.k8s.aws/alb
  {{- with .Values.gatewayClass.parameters }}
  parametersRef:
    group: gateway.k8s.aws
    kind: LoadBalancerConfiguration
    namespace: {{ dir . | quote }}
    name: {{ base . | quote }}
  {{- end }}
{{- end }}
