# HTTPS, with a redirect from HTTP. Change the hostname to one for which ACM has an issued certificate.
# The certificate is found by that hostname. docs/gateway.md shows how to name one, or to use a Secret.
apiVersion: v1
kind: Namespace
metadata:
  name: gateway-https
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata:
  name: public
  namespace: gateway-https
spec:
  scheme: internet-facing
  defaultTargetGroupConfiguration: { name: pods }
  listenerConfigurations:
    - { protocolPort: "HTTPS:443", sslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06 }
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata:
  name: pods
  namespace: gateway-https
spec:
  defaultConfiguration: { targetType: ip }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: secure
  namespace: gateway-https
spec:
  gatewayClassName: alb
  infrastructure:
    parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: public }
  listeners:
    - { name: http, port: 80, protocol: HTTP }
    - { name: https, port: 443, protocol: HTTPS, hostname: account.example.com }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: to-https
  namespace: gateway-https
spec:
  parentRefs: [{ name: secure, sectionName: http }]
  hostnames: [account.example.com]
  rules:
    - filters:
        - type: RequestRedirect
          requestRedirect: { scheme: https, statusCode: 301 }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: account
  namespace: gateway-https
spec:
  parentRefs: [{ name: secure, sectionName: https }]
  hostnames: [account.example.com]
  rules:
    - backendRefs: [{ name: account, port: 80 }]
---
apiVersion: v1
kind: Service
metadata:
  name: account
  namespace: gateway-https
spec:
  selector: { app: account }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: account
  namespace: gateway-https
spec:
  selector:
    matchLabels: { app: account }
  template:
    metadata:
      labels: { app: account }
    spec:
      containers:
        - name: account
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=account]
          ports:
            - containerPort: 8080
