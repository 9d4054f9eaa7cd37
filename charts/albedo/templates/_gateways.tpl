{{/* The last --feature-gates in extraArgs, which outranks every value. Empty if there is none. */}}
{{- define "albedo.extraGates" -}}
{{- regexFindAll `--feature-gates[= ]\S*` (join " " (.Values.extraArgs | default list)) -1 | last | default "" }}
{{- end }}

{{/* "true" or "false" if the feature gate ALBGatewayAPI is given by name, and else empty. */}}
{{- define "albedo.gatewayGate" -}}
{{- $gates := include "albedo.extraGates" . | default (include "albedo.flagText" .Values.controllerConfig.featureGates) }}
{{- with regexFindAll `\bALBGatewayAPI\s*=\s*\w+` $gates -1 | last }}{{ regexMatch `(?i)=\s*(1|t|true)$` . }}{{ end }}
{{- end }}

{{/* The value of --feature-gates. */}}
{{- define "albedo.featureGates" -}}
{{- $added := and .Values.enableGateways (not (include "albedo.gatewayGate" .)) | empty | ternary "" "ALBGatewayAPI=true" }}
{{- list (include "albedo.flagText" .Values.controllerConfig.featureGates) $added | compact | join "," }}
{{- end }}

{{/* Empty unless the controller serves Gateways. The same rule as servesGateways in the model. */}}
{{- define "albedo.servesGateways" -}}
{{- if and (or .Values.enableGateways (eq (include "albedo.gatewayGate" .) "true")) (not .Values.besideLbc) }}true{{ end }}
{{- end }}

{{/* With --reuse-values, gatewayClass can be absent. */}}
{{- define "albedo.gatewayClassName" -}}
{{- (.Values.gatewayClass).name | default "alb" }}
{{- end }}
