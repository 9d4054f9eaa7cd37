# More Services for the apps of scenario.ts, and the configurations of single Services.

- apiVersion: v1
  kind: Service
  metadata: { name: admin-local, namespace: back-office }
  spec:
    type: LoadBalancer
    loadBalancerClass: example.com/none
    externalTrafficPolicy: Local
    selector: { app: admin }
    ports: [{ name: http, port: 80, targetPort: web }]
- apiVersion: v1
  kind: Service
  metadata: { name: admin-checked, namespace: back-office }
  spec:
    type: NodePort
    selector: { app: admin }
    ports:
      - { name: http, port: 80, targetPort: 8080 }
      - { name: health, port: 81, targetPort: 8081 }
- apiVersion: gateway.k8s.aws/v1
  kind: TargetGroupConfiguration
  metadata: { name: admin-checked, namespace: back-office }
  spec:
    targetReference: { name: admin-checked }
    defaultConfiguration:
      healthCheckConfig: { healthCheckPort: health }
      nodeSelector:
        matchLabels: { kubernetes.io/os: linux }
        matchExpressions: [{ key: example.com/excluded, operator: DoesNotExist }]
- apiVersion: v1
  kind: Service
  metadata: { name: web-h2c, namespace: shop }
  spec:
    selector: { app: web }
    ports: [{ port: 80, targetPort: 8080, appProtocol: kubernetes.io/h2c }]
- apiVersion: v1
  kind: Service
  metadata: { name: web-headless, namespace: shop }
  spec:
    clusterIP: None
    selector: { app: web }
    ports: [{ port: 8080 }]
- apiVersion: v1
  kind: Service
  metadata: { name: web-tuned, namespace: shop }
  spec:
    selector: { app: web }
    ports: [{ port: 80, targetPort: 8080 }]
- apiVersion: gateway.k8s.aws/v1
  kind: TargetGroupConfiguration
  metadata: { name: web-tuned, namespace: shop }
  spec:
    targetReference: { group: "", kind: Service, name: web-tuned }
    defaultConfiguration:
      targetGroupName: web-tuned
      protocol: HTTPS
      protocolVersion: HTTP2
      ipAddressType: ipv4
      enableMultiCluster: true
      targetGroupAttributes:
        - { key: stickiness.enabled, value: "true" }
        - { key: stickiness.type, value: lb_cookie }
      healthCheckConfig:
        healthCheckProtocol: HTTP
        healthCheckPort: "8081"
        healthCheckPath: /ready
        healthCheckInterval: 10
        healthCheckTimeout: 3
        healthyThresholdCount: 2
        unhealthyThresholdCount: 4
        matcher: { httpCode: 200-299 }

# Each route gets the entry that names it most closely.
- apiVersion: gateway.k8s.aws/v1
  kind: TargetGroupConfiguration
  metadata: { name: canary, namespace: shop }
  spec:
    targetReference: { name: canary }
    defaultConfiguration:
      tags: { layer: service, track: canary }
      targetGroupAttributes: [{ key: load_balancing.cross_zone.enabled, value: "true" }]
    routeConfigurations:
      - routeIdentifier: { kind: HTTPRoute }
        targetGroupProps: { tags: { entry: kind } }
      - routeIdentifier: { kind: HTTPRoute, namespace: shop }
        targetGroupProps: { tags: { entry: namespace }, healthCheckConfig: { healthCheckPort: http } }
      - routeIdentifier: { kind: HTTPRoute, namespace: shop }
        targetGroupProps: { tags: { entry: second } }
      - routeIdentifier: { kind: HTTPRoute, namespace: shop, name: matches }
        targetGroupProps:
          tags: { entry: name }
          targetGroupAttributes: [{ key: deregistration_delay.timeout_seconds, value: "5" }]

- apiVersion: gateway.networking.k8s.io/v1
  kind: ReferenceGrant
  metadata: { name: back-office, namespace: shop }
  spec:
    from:
      - { group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: back-office }
      - { group: gateway.networking.k8s.io, kind: GRPCRoute, namespace: back-office }
    to: [{ group: "", kind: Service, name: canary }]

# A target group made elsewhere, which a route names.
- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  metadata: { name: standalone, namespace: shop }
  spec:
    serviceRef: { name: web, port: 80 }
    targetGroupARN: ${OUTSIDE_TARGET_GROUP}
    targetType: ip
