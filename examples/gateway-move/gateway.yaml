# After the move: a Gateway that adopts the ALB of ingresses.yaml. It needs a GatewayClass named alb.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: main
  namespace: shop
  annotations:
    albedo.ingress/adopt: shop
spec:
  gatewayClassName: alb
  infrastructure:
    parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: main }
  listeners:
    - { name: http, port: 80, protocol: HTTP }
    - { name: https, port: 443, protocol: HTTPS }
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata:
  name: main
  namespace: shop
spec:
  scheme: internet-facing
  defaultTargetGroupConfiguration: { name: defaults }
---
# An Ingress's health check defaults, which differ from a Gateway's.
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata:
  name: defaults
  namespace: shop
spec:
  defaultConfiguration:
    targetType: ip
    healthCheckConfig:
      healthyThresholdCount: 2
      unhealthyThresholdCount: 2
      matcher: { httpCode: "200" }
---
# A healthCheckConfig replaces the default one as a whole.
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata:
  name: api
  namespace: shop
spec:
  targetReference: { name: api }
  defaultConfiguration:
    healthCheckConfig:
      healthCheckPath: /healthz
      healthyThresholdCount: 2
      unhealthyThresholdCount: 2
      matcher: { httpCode: "200" }
---
# In place of ssl-redirect.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: redirect
  namespace: shop
spec:
  parentRefs: [{ name: main, sectionName: http }]
  rules:
    - filters:
        - type: RequestRedirect
          requestRedirect: { scheme: https, port: 443, statusCode: 301 }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
  namespace: shop
spec:
  parentRefs: [{ name: main, sectionName: https }]
  hostnames: [market.example.com]
  rules:
    - backendRefs: [{ name: web, port: 80 }]
---
# In place of defaultBackend.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: default
  namespace: shop
spec:
  parentRefs: [{ name: main, sectionName: https }]
  rules:
    - backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: api
  namespace: shop
spec:
  parentRefs: [{ name: main, sectionName: https }]
  hostnames: [orders.example.com]
  rules:
    - matches: [{ path: { type: PathPrefix, value: /v1 } }]
      backendRefs: [{ name: api, port: 80 }]
