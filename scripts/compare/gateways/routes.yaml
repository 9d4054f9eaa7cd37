# The routes of gateways.yaml, and their ListenerRuleConfigurations.

# Every type of match, for two hostnames and on two ports.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: matches, namespace: shop }
  spec:
    parentRefs:
      - &http { name: public, sectionName: http }
      - &https { name: public, sectionName: https }
    hostnames: [shop.example.com, "*.shop.example.com"]
    rules:
      - backendRefs: &web [{ name: web, port: 80 }]
      - matches:
          - path: { type: PathPrefix, value: /api/ }
          - path: { value: /v1.0 }
        backendRefs: &api [{ name: api, port: 80 }]
      - matches:
          - path: { type: Exact, value: /api/old }
          - path: { type: RegularExpression, value: "^/items/[0-9]+$" }
          - { path: { value: /api/ }, method: POST }
          - { path: { value: /api/ }, headers: [{ name: X-Canary, value: always }] }
          - headers:
              - { name: User-Agent, type: RegularExpression, value: .+Beta.+ }
              - { name: X-Region, value: eu }
          - queryParams: [{ name: beta, value: "1" }, { name: lang, value: en }]
          - { method: PUT, queryParams: [{ name: v, value: "2" }], headers: [{ name: X-Beta, value: "1" }] }
        backendRefs: &canary [{ name: canary, port: 80 }]

# Ties. scenario.ts makes an older route with the same matches and a higher name.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: tie-b, namespace: shop }
  spec:
    parentRefs: [*http]
    hostnames: [tie.example.com, eit.example.com]
    rules:
      - matches: [{ path: { value: /name } }, { path: { value: /aged } }]
        backendRefs: *web
      - matches: [{ path: { value: /rule } }]
        backendRefs: *web
      - matches: [{ path: { value: /rule } }]
        backendRefs: *api
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: tie-a, namespace: shop }
  spec:
    parentRefs: [*http]
    hostnames: [tie.example.com]
    rules: [{ matches: [{ path: { value: /name } }], backendRefs: *api }]

# Weights, redirects, rewrites and fixed responses, for every host.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: actions, namespace: shop }
  spec:
    parentRefs: [*http]
    rules:
      - matches: [{ path: { type: Exact, value: /split } }]
        backendRefs: [{ name: web, port: 80, weight: 0 }, { name: canary, port: 80, weight: 100 }]
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: sticky }
      - matches: [{ path: { type: Exact, value: /shared } }]
        backendRefs: [{ name: web, port: 80, weight: 999 }, { name: web-headless, port: 8080 }]
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: not-sticky }
      - matches: [{ path: { type: Exact, value: /outside } }]
        backendRefs: [{ kind: TargetGroupName, name: outside }]
      - matches: [{ path: { type: Exact, value: /weightless } }]
        backendRefs: [{ name: api, port: 80, weight: 0 }]
      - matches: [{ path: { type: Exact, value: /empty } }]
      - matches: [{ path: { type: Exact, value: /closed } }, { path: { type: Exact, value: /shut } }]
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: closed }
      - matches: [{ path: { type: Exact, value: /retired } }]
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: retired }
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: filters, namespace: shop }
  spec:
    parentRefs: [*http]
    rules:
      - matches: [{ path: { value: /secure } }]
        filters: [{ type: RequestRedirect, requestRedirect: { scheme: https, statusCode: 301 } }]
      - matches: [{ path: { value: /moved } }]
        filters:
          - type: RequestRedirect
            requestRedirect:
              hostname: new.example.com
              port: 8080
              path: { type: ReplaceFullPath, replaceFullPath: /here }
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: new-query }
      - matches: [{ path: { value: /docs } }]
        filters:
          - type: RequestRedirect
            requestRedirect:
              hostname: docs.example.com
              path: { type: ReplacePrefixMatch, replacePrefixMatch: /manual }
      - matches: [{ path: { value: /host } }]
        backendRefs: *web
        filters: [{ type: URLRewrite, urlRewrite: { hostname: inner.example.com } }]
      - matches: [{ path: { value: /full } }]
        backendRefs: *web
        filters:
          - type: URLRewrite
            urlRewrite:
              hostname: inner.example.com
              path: { type: ReplaceFullPath, replaceFullPath: /index.html }
      - matches: [{ path: { value: /v1.0 } }]
        backendRefs: *api
        filters:
          - type: URLRewrite
            urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: /v2 } }
      - matches: [{ path: { value: /strip } }]
        backendRefs: *api
        filters:
          - type: URLRewrite
            urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: / } }
      - matches: [{ path: { value: /cut } }]
        backendRefs: *api
        filters:
          - type: URLRewrite
            urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: "" } }
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: sticky, namespace: shop }
  spec:
    tags: { rule: sticky }
    actions:
      - type: forward
        forwardConfig: { targetGroupStickinessConfig: { enabled: true, durationSeconds: 200 } }
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: not-sticky, namespace: shop }
  spec:
    actions: [{ type: forward, forwardConfig: { targetGroupStickinessConfig: {} } }]
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: closed, namespace: shop }
  spec:
    conditions:
      - { field: source-ip, sourceIPConfig: { values: [10.0.0.0/8, 198.51.100.0/24] }, matchIndexes: [1] }
    actions:
      - type: fixed-response
        fixedResponseConfig: { statusCode: 403, contentType: application/json, messageBody: '"closed"' }
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: retired, namespace: shop }
  spec:
    conditions: [{ field: source-ip, sourceIPConfig: { values: [203.0.113.0/24] } }]
    actions: [{ type: fixed-response, fixedResponseConfig: { statusCode: 410 } }]
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: new-query, namespace: shop }
  spec:
    actions: [{ type: redirect, redirectConfig: { query: "from=old&#{query}" } }]

# Logins in front of an open path, and backends that speak HTTP/2.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: logins, namespace: shop }
  spec:
    parentRefs: [*https]
    hostnames: [www.example.com]
    rules:
      - backendRefs: *web
      - matches: [{ path: { value: /account } }]
        backendRefs: *api
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: oidc }
      - matches: [{ path: { value: /staff } }]
        backendRefs: *api
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: cognito }
      - matches: [{ path: { value: /orders } }]
        backendRefs: *api
        filters:
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: jwt }
      - matches: [{ path: { value: /login } }]
        filters:
          - { type: RequestRedirect, requestRedirect: { hostname: shop.example.com } }
          - type: ExtensionRef
            extensionRef: { group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: oidc-defaults }
      - matches: [{ path: { value: /h2c } }]
        backendRefs: [{ name: web-h2c, port: 80 }]
      - matches: [{ path: { value: /tuned } }]
        backendRefs: [{ name: web-tuned, port: 80 }]
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: oidc, namespace: shop }
  spec:
    actions:
      - type: authenticate-oidc
        authenticateOIDCConfig:
          <<: &provider
            issuer: https://id.example.com
            authorizationEndpoint: https://id.example.com/authorize
            tokenEndpoint: https://id.example.com/token
            userInfoEndpoint: https://id.example.com/userinfo
            secret: { name: oidc }
          scope: openid email
          sessionCookieName: shop
          sessionTimeout: 3600
          onUnauthenticatedRequest: authenticate
          authenticationRequestExtraParams: { prompt: login }
          useExistingClientSecret: true
      - type: forward
        forwardConfig: { targetGroupStickinessConfig: { enabled: true } }
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: oidc-defaults, namespace: shop }
  spec:
    actions: [{ type: authenticate-oidc, authenticateOIDCConfig: *provider }]
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: cognito, namespace: shop }
  spec:
    actions:
      - type: authenticate-cognito
        authenticateCognitoConfig:
          userPoolArn: arn:aws:cognito-idp:us-west-2:123456789012:userpool/us-west-2_staff
          userPoolClientId: staff
          userPoolDomain: staff
          onUnauthenticatedRequest: deny
- apiVersion: gateway.k8s.aws/v1
  kind: ListenerRuleConfiguration
  metadata: { name: jwt, namespace: shop }
  spec:
    actions:
      - type: jwt-validation
        jwtValidationConfig:
          jwksEndpoint: https://id.example.com/jwks
          issuer: https://id.example.com
          additionalClaims: [{ name: role, format: single-string, values: [buyer] }]

# Its lowest port is HTTP, so its backend gets HTTP/1.1 on every port.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: every-port, namespace: shop }
  spec:
    parentRefs: [{ name: public }]
    hostnames: [ports.example.com]
    rules: [{ backendRefs: [{ name: web-h2c, port: 80 }] }]

# gRPC, whose rules sort among the HTTP rules of the same host.
- apiVersion: gateway.networking.k8s.io/v1
  kind: GRPCRoute
  metadata: { name: rpc, namespace: shop }
  spec:
    parentRefs: [*https]
    hostnames: [rpc.example.com]
    rules:
      - backendRefs: *web
      - matches:
          - method: { service: shop.Cart, method: Echo }
          - method: { method: Ping }
        backendRefs: *canary
      - matches:
          - method: { service: shop.Stock }
          - { method: { service: shop.Cart, method: Echo }, headers: [{ name: x-version, value: "2" }] }
          - headers: [{ name: x-debug, value: "1" }]
        backendRefs: *api
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: rpc, namespace: shop }
  spec:
    parentRefs: [*https]
    hostnames: [rpc.example.com]
    rules:
      - matches:
          - path: { type: Exact, value: /status }
          - path: { type: Exact, value: /a/longer/status }
          - path: { type: Exact, value: /statuses }
          - path: { value: /help }
          - path: { type: RegularExpression, value: ^/v\d$ }
        backendRefs: *web

# Routes from another namespace, with a grant for one Service.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: borrowed, namespace: back-office }
  spec:
    parentRefs: [{ name: public, namespace: shop, sectionName: http }]
    hostnames: [office.example.com]
    rules:
      - backendRefs: &admin [{ name: admin, port: 80 }]
      - matches: [{ path: { value: /granted } }]
        backendRefs: [{ name: canary, namespace: shop, port: 80 }]
      - matches: [{ path: { value: /checked } }]
        backendRefs: &checked [{ name: admin-checked, port: 80 }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: GRPCRoute
  metadata: { name: borrowed, namespace: back-office }
  spec:
    parentRefs: [{ name: public, namespace: shop, sectionName: https }]
    hostnames: [office.example.com]
    rules: [{ backendRefs: [{ name: canary, namespace: shop, port: 80 }] }]

# The routes of Gateway shop/hosts and of its ListenerSet.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: to-https, namespace: shop }
  spec:
    parentRefs: [{ name: hosts, sectionName: http }]
    rules: [{ filters: [{ type: RequestRedirect, requestRedirect: { scheme: https, port: 443 } }] }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: any-host, namespace: shop }
  spec:
    parentRefs: [{ name: hosts, port: 443 }]
    rules: [{ backendRefs: *web }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: some-hosts, namespace: shop }
  spec:
    parentRefs: [{ name: hosts, sectionName: com }, { name: hosts, sectionName: org }]
    hostnames: [api.example.com, example.org, elsewhere.test]
    rules: [{ matches: [{ path: { value: /api } }], backendRefs: *api }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: selected, namespace: back-office }
  spec:
    parentRefs: [{ name: hosts, namespace: shop, sectionName: any }]
    hostnames: [office.example.com, example.org]
    rules: [{ backendRefs: *admin }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: accounts, namespace: back-office }
  spec:
    parentRefs: [{ kind: ListenerSet, name: accounts }]
    rules: [{ backendRefs: *admin }]

# One route on many Gateways, and instance targets with named ports and the Local traffic policy.
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: admin, namespace: back-office }
  spec:
    parentRefs:
      - name: plain.with-a-long-dotted-name
      - name: strict
      - name: lenient
      - name: class-only
      - name: own-group
      - name: own-rules
      - name: listed-only
    rules: [{ backendRefs: *admin }]
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  metadata: { name: node-ports, namespace: back-office }
  spec:
    parentRefs: [{ name: plain.with-a-long-dotted-name }]
    rules:
      - matches: [{ path: { value: /local } }]
        backendRefs: [{ name: admin-local, port: 80 }]
      - matches: [{ path: { value: /checked } }]
        backendRefs: *checked
