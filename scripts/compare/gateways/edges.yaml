# Input that is odd, partly wrong or of no effect. Both controllers must still build the same from it.

- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: edges, namespace: shop }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: edges }
    allowedListeners: { namespaces: { from: Same } }
    listeners:
      - { name: http, port: 80, protocol: HTTP }
      - { name: https, port: 443, protocol: HTTPS }
      - { name: tcp, port: 5432, protocol: TCP }
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: edges, namespace: shop }
  spec:
    scheme: internet-facing
    ipAddressType: dualstack-without-public-ipv4
    enableICMP: true
    tags: { managed-by: someone-else }
    wafV2: { webACL: "" }
    defaultTargetGroupConfiguration: { name: edges }
- apiVersion: gateway.k8s.aws/v1
  kind: TargetGroupConfiguration
  metadata: { name: edges, namespace: shop }
  spec:
    defaultConfiguration:
      targetType: ip
      nodeSelector: { matchLabels: { kubernetes.io/os: linux } }
      tags: { managed-by: someone-else }
      healthCheckConfig: { matcher: { httpCode: "200,204" } }
    routeConfigurations:
      - routeIdentifier: { kind: HTTPRoute, namespace: shop, name: edges }
        targetGroupProps: { protocolVersion: GRPC, healthCheckConfig: { matcher: { grpcCode: "0" } } }
      - routeIdentifier: { kind: HTTPRoute, namespace: shop, name: edges-tls }
        targetGroupProps: { protocolVersion: HTTP1, protocol: HTTPS }
- apiVersion: v1
  kind: Service
  metadata: { name: web-twice, namespace: shop }
  spec:
    selector: { app: web }
    ports:
      - { name: one, port: 80, targetPort: 8080 }
      - { name: two, port: 81, targetPort: 8080 }
- apiVersion: v1
  kind: Service
  metadata: { name: selectorless, namespace: shop }
  spec: { ports: [{ port: 80, targetPort: 8080 }] }
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: edges, namespace: shop }
  spec:
    parentRefs: [&http { name: edges, sectionName: http }]
    rules:
      - matches: [{ path: { value: /same } }, { path: { value: /same/ } }, { path: { value: /same } }]
        backendRefs: &web [{ name: web, port: 80 }]
      - matches: [{ path: { value: /two } }]
        backendRefs: [{ name: web-twice, port: 81 }]
      - matches: [{ path: { value: /one } }]
        backendRefs: [{ name: web-twice, port: 80 }]
      - matches: [{ path: { value: /selectorless } }]
        backendRefs: [{ name: selectorless, port: 80 }]
      - matches: [{ path: { value: /maintenance } }]
        backendRefs: [{ name: api, port: 80 }]
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: retired }
      - matches: [{ path: { value: /weightless } }]
        backendRefs: [{ name: canary, port: 80, weight: 0 }]
      - matches: [{ path: { type: Exact, value: /path-only } }]
        filters:
          - type: RequestRedirect
            requestRedirect: { path: { type: ReplaceFullPath, replaceFullPath: /same } }
      - matches: [{ path: { type: Exact, value: /plain } }]
        filters:
          - { type: RequestRedirect, requestRedirect: { scheme: http, hostname: example.org } }
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: sticky }
      - matches: [{ path: { value: /a:b/~c+d } }, { headers: [{ name: x-LOWER, value: Two Words }] }]
        backendRefs: *web
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: edges-tls, namespace: shop }
  spec:
    parentRefs: [&https { name: edges, sectionName: https }]
    hostnames: ["*.example.com", exact.example.com, example.org]
    rules: [{ backendRefs: [{ name: web-h2c, port: 80 }] }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: GRPCRoute
  metadata: { name: edges, namespace: shop }
  spec:
    parentRefs: [*https]
    hostnames: [rpc.example.com]
    rules:
      - matches: [{ method: { service: shop.Cart } }, { method: { service: shop.Admin } }]
        backendRefs: [{ name: web, port: 80, weight: 3 }, { name: api, port: 80 }]
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: office }
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: office, namespace: shop }
  spec:
    tags: { managed-by: someone-else }
    conditions:
      - { field: source-ip, sourceIPConfig: { values: [203.0.113.0/24] }, matchIndexes: [0] }
      - { field: source-ip, sourceIPConfig: { values: ["2001:db8::/32"] }, matchIndexes: [1] }
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: no-rules, namespace: shop }
  spec: { parentRefs: [*http], hostnames: [no-rules.example.com] }

# Faults that leave the rest of a route served.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: faulty-backends, namespace: shop }
  spec:
    parentRefs: [*http]
    rules:
      - matches: [{ path: { type: Exact, value: /gone } }]
        backendRefs: [{ name: missing, port: 80 }]
      - matches: [{ path: { type: Exact, value: /wrong-port } }]
        backendRefs: [{ name: web, port: 81 }]
      - matches: [{ path: { type: Exact, value: /wrong-kind } }]
        backendRefs: [{ group: example.com, kind: Bucket, name: web }]
      - matches: [{ path: { type: Exact, value: /not-granted } }]
        backendRefs: [{ name: admin, namespace: back-office, port: 80 }]
      - matches: [{ path: { type: Exact, value: /drained } }]
        backendRefs: [{ name: web, port: 80 }, { name: missing, port: 80, weight: 0 }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: faulty-filter, namespace: shop }
  spec:
    parentRefs: [*http]
    rules:
      - matches: [{ path: { type: Exact, value: /unconfigured } }]
        backendRefs: *web
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: missing }

# None of these is attached.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: faulty-namespace, namespace: back-office }
  spec:
    parentRefs: [{ name: edges, namespace: shop }]
    rules: [{ backendRefs: [{ name: admin, port: 80 }] }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: faulty-parents, namespace: shop }
  spec:
    parentRefs: [{ name: edges, sectionName: missing }, { name: hosts, sectionName: org }]
    hostnames: [elsewhere.test]
    rules: [{ backendRefs: *web }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: ListenerSet
  metadata: { name: faulty-namespace, namespace: back-office }
  spec:
    parentRef: { name: edges, namespace: shop }
    listeners: [{ name: http, port: 8081, protocol: HTTP }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: ListenerSet
  metadata: { name: faulty-conflict, namespace: shop }
  spec:
    parentRef: { name: edges }
    listeners: [{ name: http, port: 443, protocol: HTTP }]

# It admits no client, because its only range is of a family that the ALB does not have.
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: other-family, namespace: shop }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: other-family }
    listeners: [{ name: http, port: 80, protocol: HTTP }]
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: other-family, namespace: shop }
  spec: { sourceRanges: ["2001:db8::/32"], enableICMP: true }
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: no-ranges, namespace: shop }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: no-ranges }
    listeners: [{ name: http, port: 80, protocol: HTTP }]
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: no-ranges, namespace: shop }
  spec: { sourceRanges: [], securityGroups: [], loadBalancerSubnets: [], enableICMP: true }
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: unreachable, namespace: shop }
  spec: { parentRefs: [{ name: other-family }, { name: no-ranges }] }

- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: faulty-dry-run, namespace: shop, annotations: { gateway.k8s.aws/dry-run: "true" } }
  spec:
    gatewayClassName: alb
    listeners: [{ name: http, port: 80, protocol: HTTP }]
