# The platform team's part of one ALB that many teams share. docs/shared-alb.md explains it.
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: shared
spec:
  group: { name: shared }
  namespaceSelector:
    matchLabels: { example.com/shared-alb: "true" }
  scheme: internet-facing
  targetType: ip
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: shared
  annotations:
    albedo.ingress/reserve-settings-for: platform
    albedo.ingress/reserve-arn-forwarding-for: ""
    albedo.ingress/max-rules-per-namespace: "20"
    albedo.ingress/max-target-groups-per-namespace: "10"
    albedo.ingress/max-certificates-per-namespace: "5"
    albedo.ingress/max-targets-per-namespace: "200"
spec:
  controller: ingress.k8s.aws/alb
  parameters: { apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: shared }
---
apiVersion: v1
kind: Namespace
metadata:
  name: platform
  labels: { example.com/shared-alb: "true" }
---
# This Ingress answers the requests that match no team's rule. It also keeps the ALB and its DNS name while no team uses it.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shared
  namespace: platform
  annotations:
    alb.ingress.kubernetes.io/group.order: "-1000"
    alb.ingress.kubernetes.io/load-balancer-attributes: idle_timeout.timeout_seconds=120
    alb.ingress.kubernetes.io/actions.unknown: >-
      {"type": "fixed-response", "fixedResponseConfig": {"statusCode": "404", "contentType": "text/plain", "messageBody": "No such site"}}
spec:
  ingressClassName: shared
  defaultBackend:
    service: { name: unknown, port: { name: use-annotation } }
