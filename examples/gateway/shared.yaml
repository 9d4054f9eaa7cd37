# A platform team's Gateway, with the routes of two teams. The store sends a tenth of its requests to a canary.
apiVersion: v1
kind: Namespace
metadata:
  name: gateway-platform
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata:
  name: public
  namespace: gateway-platform
spec:
  scheme: internet-facing
  defaultTargetGroupConfiguration: { name: pods }
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata:
  name: pods
  namespace: gateway-platform
spec:
  defaultConfiguration: { targetType: ip }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: shared
  namespace: gateway-platform
spec:
  gatewayClassName: alb
  infrastructure:
    parametersRef: { group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: public }
  listeners:
    - name: http
      port: 80
      protocol: HTTP
      hostname: "*.teams.example.com"
      allowedRoutes:
        namespaces:
          from: Selector
          selector:
            matchLabels: { shared-gateway: allowed }
---
apiVersion: v1
kind: Namespace
metadata:
  name: gateway-store
  labels: { shared-gateway: allowed }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: store
  namespace: gateway-store
spec:
  parentRefs: [{ name: shared, namespace: gateway-platform }]
  hostnames: [store.teams.example.com]
  rules:
    # Testers reach the canary with a header.
    - matches:
        - headers: [{ name: X-Canary, value: always }]
      backendRefs: [{ name: canary, port: 80 }]
    - backendRefs:
        - { name: stable, port: 80, weight: 90 }
        - { name: canary, port: 80, weight: 10 }
---
apiVersion: v1
kind: Service
metadata:
  name: stable
  namespace: gateway-store
spec:
  selector: { app: stable }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stable
  namespace: gateway-store
spec:
  selector:
    matchLabels: { app: stable }
  template:
    metadata:
      labels: { app: stable }
    spec:
      containers:
        - name: stable
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=stable]
          ports:
            - containerPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: canary
  namespace: gateway-store
spec:
  selector: { app: canary }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: canary
  namespace: gateway-store
spec:
  selector:
    matchLabels: { app: canary }
  template:
    metadata:
      labels: { app: canary }
    spec:
      containers:
        - name: canary
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=canary]
          ports:
            - containerPort: 8080
---
apiVersion: v1
kind: Namespace
metadata:
  name: gateway-wiki
  labels: { shared-gateway: allowed }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: wiki
  namespace: gateway-wiki
spec:
  parentRefs: [{ name: shared, namespace: gateway-platform }]
  hostnames: [wiki.teams.example.com]
  rules:
    - backendRefs: [{ name: wiki, port: 80 }]
---
apiVersion: v1
kind: Service
metadata:
  name: wiki
  namespace: gateway-wiki
spec:
  selector: { app: wiki }
  ports:
    - { port: 80, targetPort: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
  namespace: gateway-wiki
spec:
  selector:
    matchLabels: { app: wiki }
  template:
    metadata:
      labels: { app: wiki }
    spec:
      containers:
        - name: wiki
          image: traefik/whoami:v1.10.3
          args: [--port=8080, --name=wiki]
          ports:
            - containerPort: 8080
