# The classes, Gateways and configurations from which both controllers must build the same resources.
# scenario.ts fills in each ${NAME}, and makes the apps.

- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata: { name: alb }
  spec: { controllerName: gateway.k8s.aws/alb }

# No configuration at all, so every default shows.
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: plain.with-a-long-dotted-name, namespace: back-office }
  spec:
    gatewayClassName: alb
    listeners: [{ name: http, port: 80, protocol: HTTP }]

# Named certificates, mutual TLS, networks, attributes and add-ons.
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: public, namespace: shop }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: public }
      labels: { team: shop }
      annotations: { example.com/on-call: shop }
    listeners:
      - { name: http, port: 80, protocol: HTTP, allowedRoutes: { namespaces: { from: All } } }
      - { name: https, port: 443, protocol: HTTPS, allowedRoutes: { namespaces: { from: All } } }
      - { name: verified, port: 8443, protocol: HTTPS }
      - { name: passed, port: 9443, protocol: HTTPS }
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: public, namespace: shop }
  spec:
    scheme: internet-facing
    ipAddressType: dualstack
    ipv4IPAMPoolId: ${IPAM_POOL}
    loadBalancerSubnets:
      - identifier: sandbox-public-us-west-2b
      - identifier: sandbox-public-us-west-2a
      - identifier: sandbox-public-us-west-2c
    sourceRanges: [203.0.113.0/24, 198.51.100.0/24, "2001:db8::/32"]
    securityGroupPrefixes: ["${PREFIX_LIST}"]
    enableICMP: true
    loadBalancerAttributes:
      - { key: idle_timeout.timeout_seconds, value: "120" }
      - { key: access_logs.s3.enabled, value: "true" }
      - { key: access_logs.s3.bucket, value: logs }
    tags: { team: shop, env: prod }
    wafV2: { webACL: "${WEB_ACL}" }
    shieldConfiguration: { enabled: true }
    minimumLoadBalancerCapacity: { capacityUnits: 100 }
    defaultTargetGroupConfiguration: { name: by-ip }
    listenerConfigurations:
      - protocolPort: HTTP:80
        listenerAttributes: [{ key: routing.http.response.server.enabled, value: "false" }]
      - protocolPort: HTTPS:443
        defaultCertificate: ${WILDCARD_CERTIFICATE}
        certificates: ["${LISTED_CERTIFICATE}"]
        sslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
        listenerAttributes:
          - key: routing.http.response.strict_transport_security.header_value
            value: max-age=31536000; includeSubDomains
          - { key: routing.http.response.access_control_allow_methods.header_value, value: "GET,POST" }
      - protocolPort: HTTPS:8443
        certificates: ["${LISTED_CERTIFICATE}", "${WILDCARD_CERTIFICATE}"]
        mutualAuthentication:
          mode: verify
          trustStore: clients
          ignoreClientCertificateExpiry: true
          advertiseTrustStoreCaNames: "on"
      - protocolPort: HTTPS:9443
        defaultCertificate: ${WILDCARD_CERTIFICATE}
        mutualAuthentication: { mode: passthrough }
      - protocolPort: HTTPS:7443
        sslPolicy: ELBSecurityPolicy-TLS13-1-3-2021-06
- apiVersion: gateway.k8s.aws/v1
  kind: TargetGroupConfiguration
  metadata: { name: by-ip, namespace: shop }
  spec:
    defaultConfiguration:
      targetType: ip
      tags: { layer: gateway, default: "yes" }
      targetGroupAttributes: [{ key: deregistration_delay.timeout_seconds, value: "30" }]
      healthCheckConfig: { healthCheckPath: /healthz, healthCheckInterval: 20 }
    routeConfigurations:
      - routeIdentifier: { kind: GRPCRoute }
        targetGroupProps:
          healthCheckConfig: { healthCheckPath: /shop.Cart/Echo, matcher: { grpcCode: 0-12 } }

# Discovered certificates, listeners with hostnames, and a ListenerSet from another namespace.
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: hosts, namespace: shop }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: hosts }
    allowedListeners: { namespaces: { from: All } }
    listeners:
      - { name: http, port: 80, protocol: HTTP }
      - name: com
        port: 443
        protocol: HTTPS
        hostname: "*.example.com"
        # Neither controller reads the Secret, because Albedo runs without --import-tls-secrets.
        tls: { certificateRefs: [{ name: unread }] }
      - { name: org, port: 443, protocol: HTTPS, hostname: example.org }
      - name: any
        port: 8443
        protocol: HTTPS
        allowedRoutes:
          kinds: [{ kind: HTTPRoute }]
          namespaces:
            from: Selector
            selector: { matchLabels: { kubernetes.io/metadata.name: back-office } }
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: hosts, namespace: shop }
  spec:
    loadBalancerName: shop-hosts
    securityGroupPrefixes: ["${PREFIX_LIST}"]
    enableICMP: true
    defaultTargetGroupConfiguration: { name: by-ip }
    # These are for NLBs.
    disableSecurityGroup: false
    enforceSecurityGroupInboundRulesOnPrivateLinkTraffic: "off"
    listenerConfigurations:
      - { protocolPort: "HTTPS:443", alpnPolicy: HTTP2Preferred, mutualAuthentication: { mode: "off" } }
- apiVersion: gateway.networking.k8s.io/v1
  kind: ListenerSet
  metadata: { name: accounts, namespace: back-office }
  spec:
    parentRef: { name: hosts, namespace: shop }
    listeners:
      - { name: net, port: 443, protocol: HTTPS, hostname: account.example.net }
      - { name: http, port: 8080, protocol: HTTP }

# Two classes with a configuration. The Gateways of both have the same one of their own, and the winner differs.
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata: { name: strict }
  spec:
    controllerName: gateway.k8s.aws/alb
    parametersRef:
      { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: strict, namespace: platform }
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata: { name: lenient }
  spec:
    controllerName: gateway.k8s.aws/alb
    parametersRef:
      { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: lenient, namespace: platform }
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: strict, namespace: platform }
  spec: &platform
    scheme: internet-facing
    loadBalancerSubnetsSelector: { kubernetes.io/role/elb: ["1"] }
    sourceRanges: [203.0.113.0/24]
    tags: { owner: platform, audited: "yes" }
    wafV2: { webACL: "${WEB_ACL}" }
    loadBalancerAttributes:
      - { key: routing.http2.enabled, value: "false" }
      - { key: idle_timeout.timeout_seconds, value: "90" }
    defaultTargetGroupConfiguration: { name: platform }
    listenerConfigurations:
      - protocolPort: HTTPS:443
        defaultCertificate: ${WILDCARD_CERTIFICATE}
        sslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: lenient, namespace: platform }
  spec: { <<: *platform, mergingMode: prefer-gateway }
- apiVersion: gateway.k8s.aws/v1
  kind: TargetGroupConfiguration
  metadata: { name: platform, namespace: platform }
  spec:
    defaultConfiguration:
      targetType: ip
      tags: { layer: class, class: "yes" }
      targetGroupAttributes:
        - { key: deregistration_delay.timeout_seconds, value: "10" }
        - { key: load_balancing.algorithm.type, value: least_outstanding_requests }
      healthCheckConfig: { healthCheckPath: /class, healthyThresholdCount: 2 }
    routeConfigurations:
      - routeIdentifier: { kind: HTTPRoute }
        targetGroupProps: { tags: { routes: class } }
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: tenant, namespace: back-office }
  spec:
    # Only the class's mode counts.
    mergingMode: prefer-gateway
    ipAddressType: dualstack
    sourceRanges: [0.0.0.0/0]
    enableICMP: true
    tags: { owner: back-office, cost-centre: "42" }
    shieldConfiguration: { enabled: true }
    loadBalancerAttributes:
      - { key: idle_timeout.timeout_seconds, value: "30" }
      - { key: routing.http.drop_invalid_header_fields.enabled, value: "true" }
    defaultTargetGroupConfiguration: { name: tenant }
    listenerConfigurations:
      - { protocolPort: "HTTPS:443", defaultCertificate: "${LISTED_CERTIFICATE}" }
      - protocolPort: HTTP:80
        listenerAttributes: [{ key: routing.http.response.server.enabled, value: "false" }]
- apiVersion: gateway.k8s.aws/v1
  kind: TargetGroupConfiguration
  metadata: { name: tenant, namespace: back-office }
  spec:
    defaultConfiguration:
      targetType: instance
      nodeSelector: { matchLabels: { kubernetes.io/os: linux } }
      tags: { layer: gateway, gateway: "yes" }
      targetGroupAttributes: [{ key: deregistration_delay.timeout_seconds, value: "20" }]
      healthCheckConfig: { healthCheckPath: /tenant, unhealthyThresholdCount: 5 }
    routeConfigurations:
      - routeIdentifier: { kind: HTTPRoute, namespace: back-office }
        targetGroupProps: { tags: { routes: gateway, tenant-routes: "yes" } }
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: strict, namespace: back-office }
  spec: &tenant
    gatewayClassName: strict
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: tenant }
    listeners:
      - { name: http, port: 80, protocol: HTTP }
      - { name: https, port: 443, protocol: HTTPS }
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: lenient, namespace: back-office }
  spec: { <<: *tenant, gatewayClassName: lenient }
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: class-only, namespace: back-office }
  spec:
    gatewayClassName: strict
    listeners: [{ name: https, port: 443, protocol: HTTPS }]

# The user's own security groups, with the node rules managed and not.
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: own-group, namespace: back-office }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: own-group }
    listeners: [{ name: http, port: 80, protocol: HTTP }]
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: own-group, namespace: back-office }
  spec: { securityGroups: ["${SECURITY_GROUP}"], manageBackendSecurityGroupRules: true }
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: own-rules, namespace: back-office }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: own-rules }
    listeners: [{ name: http, port: 80, protocol: HTTP }]
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: own-rules, namespace: back-office }
  spec: { securityGroups: ["${SECURITY_GROUP}", "${NODE_SECURITY_GROUP}"] }

# Only the prefix list is admitted.
- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  metadata: { name: listed-only, namespace: back-office }
  spec:
    gatewayClassName: alb
    infrastructure:
      parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: listed-only }
    listeners: [{ name: http, port: 80, protocol: HTTP }]
- apiVersion: gateway.k8s.aws/v1
  kind: LoadBalancerConfiguration
  metadata: { name: listed-only, namespace: back-office }
  spec:
    sourceRanges: []
    securityGroupPrefixes: ["${PREFIX_LIST}"]
    shieldConfiguration: { enabled: false }
    minimumLoadBalancerCapacity: { capacityUnits: 0 }
